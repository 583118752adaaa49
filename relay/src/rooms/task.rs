//! One room's task. It reads its own sockets, feeds the core's [`Room`], and writes what comes out.
//!
//! A task for each connection is the usual shape, and costs two queues and two wake-ups a message.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use baton_internal::{ConnId, Error, Millis, Room, Transmit};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep_until};
use tracing::{debug, error};

use super::connections::{OpenConnection, Ready};
use super::directory::Directory;
use super::errand::Errand;
use super::errands::Errands;
use super::handle::{Command, Commands};
use super::joining::{JoinPolicy, Refusal};
use super::keeper::Keeper;
use super::opening::{Opened, RoomSetup, open};
use super::pace::{Pace, Ticks};
use super::reporter::Reporter;
use super::rules_thread::RulesThread;
use super::saver::{Pause, Saver};
use crate::connection::{Inbound, Outbound, come_back, peer_left, restarting};
use crate::metrics::Meter;
use crate::names::RoomName;
use crate::recording::Observer;

/// Sockets that are read, or written, in a row. Going back and forth between the kernel's code and the
/// room's for each one keeps neither in the processor's cache.
const BATCH: usize = 16;
/// Reads and writes before other rooms have theirs: about a millisecond.
const SLICE: usize = 64;
/// Connections for each thread from which saving work is worth an event's wait for the next round.
const BUSY: usize = 200;
/// How long a room that a join or a look has woken stays awake. Waking reads its whole checkpoint and sleeping writes
/// it, and anybody who knows its name can ask.
const AWAKE: Millis = 3000.0;

struct Task {
    room: Room,
    policy: Box<dyn JoinPolicy>,
    keeper: Option<Keeper>,
    errands: Errands,
    reporter: Reporter,
    connections: BTreeMap<ConnId, OpenConnection>,
    ready: Arc<Ready>,
    pace: Pace,
    origin: Instant,
    /// The room was asleep before `origin`.
    was_woken: bool,
    awake_until: Option<Millis>,
    /// Reads and writes since the task last waited.
    work: usize,
    meter: Meter,
    /// Set when the relay is stopping, which waits to hear whether the room was saved.
    stop: Option<oneshot::Sender<bool>>,
}

/// Frees the name of a room whose task has stopped, or has panicked.
struct NameGuard<'a>(&'a Directory, &'a RoomName);

impl Drop for NameGuard<'_> {
    fn drop(&mut self) {
        self.0.remove(self.1);
        if std::thread::panicking() {
            error!(room = self.1.as_str(), "the room has crashed");
        }
    }
}

pub(super) async fn run(
    setup: Arc<RoomSetup>,
    directory: Arc<Directory>,
    name: RoomName,
    mut commands: Commands,
    mut asked: bool,
) {
    let guard = NameGuard(&directory, &name);
    loop {
        // Nothing is known of the commands that cause a further opening. One that asks is refused, and tried again.
        match open(&setup, &name, std::mem::take(&mut asked)).await {
            Ok(opened) => {
                let reporter =
                    Reporter::new(name.clone(), directory.clone(), setup.metrics.clone(), setup.on_failure.clone());
                if play(&setup, opened, reporter, &mut commands).await.is_break() {
                    return;
                }
            }
            Err(unavailable) => {
                while let Ok(command) = commands.try_recv() {
                    command.refuse(Refusal::Unavailable(unavailable.clone()));
                }
            }
        }
        if directory.retire(&name, &commands) {
            // The name may already be another task's.
            return std::mem::forget(guard);
        }
    }
}

/// Returns when the room is empty, is asleep or has become another relay's, and with `Break` when the relay stops.
async fn play(
    setup: &RoomSetup,
    Opened { room, mut saver, keeper }: Opened,
    reporter: Reporter,
    commands: &mut Commands,
) -> ControlFlow<()> {
    let pace = Pace::new(setup.config.send_interval);
    let mut task = Task {
        was_woken: room.persists(),
        awake_until: None,
        room,
        policy: (setup.policy)(&reporter.name),
        keeper,
        errands: Errands::default(),
        reporter,
        connections: BTreeMap::new(),
        ready: Arc::default(),
        origin: pace.origin(),
        pace,
        work: 0,
        meter: setup.metrics.meter(&setup.game),
        stop: None,
    };
    task.give_rules_a_thread();
    let mut observer = Observer::new(setup.recorder.clone(), &setup.game, &mut task.room, &setup.config, 0.0);
    let mut timer = pin!(sleep_until(task.origin));
    let (mut woken, waker) = (Vec::new(), Waker::from(task.ready.clone()));
    loop {
        let due = task.pace.round_at().or_else(|| task.room.poll_timeout()).filter(|_| !task.is_dozing());
        let due = due.unwrap_or(f64::MAX).min(observer.due_at()).min(1e12);
        let save_at = saver.as_ref().map_or(due, Saver::due_at).min(task.keeper.as_ref().map_or(due, Keeper::due_at));
        let deadline =
            task.origin + Duration::from_secs_f64(due.min(save_at).min(task.awake_until.unwrap_or(due)) / 1000.0);
        if timer.deadline() != deadline {
            timer.as_mut().reset(deadline);
        }
        let listening = !task.pace.is_in_rounds();
        let command = poll_fn(|cx| {
            let command = if let Poll::Ready(command) = commands.poll_recv(cx) { command } else { None };
            let called = timer.as_mut().poll(cx).is_ready() || command.is_some();
            let stirred = task.ready.poll_take(cx, called || listening, &mut woken).is_ready();
            if called || stirred {
                return Poll::Ready(command);
            }
            task.work = 0;
            Poll::Pending
        })
        .await;

        let now = task.now();
        task.pace.wake(now, due);
        if task.pace.take_round(now) {
            woken.clear();
            woken.extend(task.connections.keys());
        }
        let all_read = task.read(&mut woken).await;
        if let Some(command) = command {
            task.obey(command);
        }
        if let Some(saver) = saver.as_ref().filter(|saver| !saver.may_play()) {
            if task.stop.is_none() {
                match saver.pause(commands).await {
                    // What peers have sent meanwhile is read first, or they would count as silent.
                    Pause::Over => continue,
                    Pause::Lost => {
                        task.close_all(&come_back("the room has moved to another relay"));
                        return ControlFlow::Continue(());
                    }
                    Pause::Stop(done) => task.obey(Command::Stop(done)),
                }
            }
            task.close_all(&restarting());
        }
        let now = task.now();
        observer.play(&mut task.room, now);
        task.write().await;
        observer.record(&mut task.room, now);
        task.review(now, &*setup.load, all_read);
        let over_quota = task.keeper.as_ref().is_some_and(Keeper::is_over_quota);
        task.room.limit_growth(now, over_quota, &setup.is_short_of_memory);
        task.awake_until.take_if(|until| now >= *until);
        if task.stop.is_some() || (task.is_over() && commands.is_empty()) {
            break;
        }
        let now = task.now();
        if task.keeper.as_mut().is_some_and(|keeper| keeper.tend(&mut task.room, now, &waker).is_break()) {
            task.close_all(&come_back("the room has moved to another relay"));
            return ControlFlow::Continue(());
        }
        task.errands.tend(&mut task.room, task.keeper.as_mut());
        if let Some(saver) = &mut saver {
            saver.defer(task.keeper.as_ref().and_then(Keeper::standing));
            saver.tend(&task.room, task.now());
        }
    }
    let earlier_saves = task.keeper.as_ref().map_or(0, Keeper::saves);
    let mut saved = task.finish_in_database(saver.as_mut(), commands).await;
    if saved {
        std::mem::take(&mut task.errands).finish(&mut task.room, earlier_saves);
    }
    if let Some(saver) = saver {
        let now = task.now();
        saved &= saver.finish(task.room, now).await;
    }
    let Some(done) = task.stop else { return ControlFlow::Continue(()) };
    // The relay ends once it has every answer, and its recorder must have this room's last lines by then.
    drop(observer);
    let _ = done.send(saved);
    ControlFlow::Break(())
}

impl Task {
    fn now(&self) -> Millis {
        self.origin.elapsed().as_secs_f64() * 1000.0
    }

    fn give_rules_a_thread(&mut self) {
        let (span, ready) = (self.reporter.name.span(), self.ready.clone());
        self.room.wrap_runner(|runner| Box::new(RulesThread::new(runner, span, ready.into())));
    }

    /// Whether only [`AWAKE`] keeps it from sleeping. Its rules stand still then, or a stranger could have them tick.
    fn is_dozing(&self) -> bool {
        self.awake_until.is_some() && self.room.can_sleep(self.now())
    }

    /// A room that the database has failed to take stays awake, so that its players can still come back to it.
    fn is_over(&self) -> bool {
        let may_sleep = self.awake_until.is_none() && self.keeper.as_ref().is_some_and(Keeper::is_settled);
        self.room.is_empty() || may_sleep && self.room.can_sleep(self.now())
    }

    /// False if something is lost.
    async fn finish_in_database(&mut self, mut saver: Option<&mut Saver>, commands: &mut Commands) -> bool {
        let Some(mut keeper) = self.keeper.take() else { return true };
        keeper.review(&self.room);
        let Some(stored) = keeper.standing() else { return true };
        if let Some(saver) = saver.as_mut().filter(|_| !stored && self.room.is_empty() && !self.room.has_failed()) {
            saver.discard().await;
        }
        let now = self.now();
        let saved = keeper.finish(&mut self.room, now, commands, &mut self.stop).await;
        saver.into_iter().for_each(|saver| saver.defer(keeper.standing()));
        if !keeper.is_confirmed() {
            self.errands = Errands::default();
        }
        if self.room.persists() && self.stop.is_none() {
            debug!(room = self.room.info().name, "asleep");
        }
        saved
    }

    fn review(&mut self, now: Millis, load: &dyn Fn() -> usize, all_read: bool) {
        let busy = || load() >= BUSY * Handle::current().metrics().num_workers();
        let polled = self.pace.is_in_rounds();
        let ticks = self.room.tick_period().map(|period| Ticks { next: self.room.next_tick(), period });
        self.pace.review(now, self.connections.len(), ticks, all_read && self.room.can_wait(), busy);
        if polled != self.pace.is_in_rounds() {
            self.connections.values_mut().for_each(|open| open.set_polled(!polled));
            self.meter.in_rounds.set(!polled);
        }
        self.room.set_send_interval(self.pace.send_interval());
    }

    /// Returns false if a peer had more to say than its turn allows.
    async fn read(&mut self, woken: &mut Vec<ConnId>) -> bool {
        let (mut all_read, mut inbox) = (true, Vec::new());
        for batch in woken.chunks(BATCH) {
            inbox.reserve(batch.len());
            for &connection in batch {
                let Some(open) = self.connections.get_mut(&connection) else { continue };
                if open.blocked {
                    self.room.set_writable(connection, open.flush());
                }
                all_read &= open.take_turn(|inbound| inbox.push((connection, inbound)));
            }
            self.work += inbox.len().max(batch.len());
            let now = self.now();
            inbox.drain(..).for_each(|(connection, inbound)| self.handle(now, connection, inbound));
            self.share().await;
        }
        woken.clear();
        all_read
    }

    fn handle(&mut self, now: Millis, connection: ConnId, inbound: Inbound) {
        match inbound {
            Inbound::Message(bytes) => {
                self.pace.heard();
                self.meter.received.inc_by(bytes.len() as u64);
                self.room.handle_message(now, connection, &bytes);
            }
            Inbound::Pong => self.room.handle_pong(now, connection),
            Inbound::Gone { clean } => {
                self.room.handle_disconnect(now, connection, clean);
                self.close(connection, peer_left());
            }
            Inbound::Fault(error) => {
                self.room.handle_disconnect(now, connection, true);
                self.close(connection, error);
            }
        }
    }

    async fn write(&mut self) {
        // The time stands still, so that a room that is slow to write still gets back to reading.
        let now = self.now();
        let (mut sent, mut batch, is_dozing) = (0, Vec::new(), self.is_dozing());
        while !is_dozing && let Some((connection, transmit)) = self.room.poll_transmit(now) {
            // A peer is given at most two packets before its connection can say that it is full.
            let again = batch.contains(&connection);
            let Some(open) = self.connections.get_mut(&connection) else { continue };
            match transmit {
                Transmit::Packet(packet) => {
                    sent += packet.bytes.len() as u64;
                    open.connection.send(Outbound::Packet(packet));
                }
                Transmit::Ping => open.connection.send(Outbound::Ping),
                Transmit::Close(why) => self.close(connection, why),
                _ => {}
            }
            batch.push(connection);
            if again || batch.len() == BATCH {
                self.flush(&mut batch).await;
            }
        }
        self.flush(&mut batch).await;
        self.meter.sent.inc_by(sent);
        let flush = (sent > 0).then(|| self.now() - now);
        self.meter.turn(now, flush);
        if self.reporter.report(&mut self.room, now) {
            self.policy.seats_freed(&self.room);
        }
    }

    async fn flush(&mut self, batch: &mut Vec<ConnId>) {
        self.work += batch.len();
        for connection in batch.drain(..) {
            if self.connections.get_mut(&connection).is_some_and(|open| !open.flush()) {
                self.room.set_writable(connection, false);
            }
        }
        self.share().await;
    }

    fn obey(&mut self, command: Command) {
        let now = self.now();
        self.work += 1;
        if self.was_woken && now < AWAKE && matches!(command, Command::Join(..) | Command::Errand(Errand::Read, _)) {
            self.awake_until = Some(AWAKE);
            // It is no longer listed among the rooms that sleep.
            self.reporter.entered(&self.room, now, None);
        }
        match command {
            Command::Run(job) => job(&mut self.room, now),
            Command::Errand(errand, reply) => {
                if let Errand::KeepOpen { address } = errand
                    && let Err(error) = self.policy.keep_open(address)
                {
                    return drop(reply.send(Err(Refusal::Denied(error))));
                }
                let opens = matches!(errand, Errand::Open { .. });
                self.errands.start(&mut self.room, now, errand, reply);
                if opens && !self.room.is_empty() {
                    self.reporter.entered(&self.room, now, None);
                }
            }
            Command::Release(identity, _) => {
                self.keeper.iter_mut().for_each(|keeper| keeper.release(&mut self.room, now, &identity));
            }
            #[cfg(feature = "dev")]
            Command::ReplaceRules(rules, done) => {
                let replaced = self.reporter.name.span().in_scope(|| self.room.replace_rules(now, rules));
                let replaced = replaced.map(|()| self.give_rules_a_thread());
                // A room that has been closed needs none.
                let _ = done.send(if self.room.is_empty() { Ok(()) } else { replaced });
            }
            Command::Stop(done) => {
                self.room.close(now, &restarting());
                self.stop = Some(done);
            }
            Command::Join(applicant, refuse) => {
                let opener = applicant.application.hello.as_ref().filter(|_| self.room.is_empty());
                let persisted = self.room.info().persist;
                match self.policy.enter(&mut self.room, now, &applicant.application) {
                    Ok(id) => {
                        if let Some(keeper) = self.keeper.as_mut().filter(|_| !persisted && self.room.info().persist) {
                            keeper.opened_from(self.policy.payer(applicant.application.address));
                        }
                        self.reporter.entered(&self.room, now, opener);
                        let mut open = OpenConnection::new(id, *applicant, &self.ready);
                        open.set_polled(self.pace.is_in_rounds());
                        self.connections.insert(id, open);
                    }
                    Err(error) => drop(refuse.send((applicant, Refusal::Denied(error)))),
                }
            }
        }
    }

    fn close(&mut self, id: ConnId, why: Error) {
        if let Some(open) = self.connections.remove(&id) {
            self.reporter.closed(&why);
            open.connection.close(why);
        }
    }

    /// With not another word from the room, which may no longer be this relay's to speak for.
    fn close_all(&mut self, why: &Error) {
        while let Some((&connection, _)) = self.connections.first_key_value() {
            self.close(connection, why.clone());
        }
    }

    /// Lets a quiet room on this thread go ahead of a busy one.
    async fn share(&mut self) {
        if self.work >= SLICE {
            self.work = 0;
            yield_now().await;
        }
    }
}
