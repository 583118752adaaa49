//! Runs the rules, a tick at a time, wherever they are hosted.

use std::collections::VecDeque;

use super::decisions::{self, Decision};
use super::duty::{Commit, Duty, Papers, Snapshot};
use super::hooks::{RuleEvent, Rules};
use super::hosting::Hosting;
use super::inputs::{InputQueue, Turn};
use super::lobby::Command;
use super::movement::MaybeSend;
use super::simulate::{move_avatar, step_world};
use super::world::World;
use crate::model::Meta;
use crate::model::command::{InputCommand, period, ticks, time_of};
use crate::model::id::ENGINE;
use crate::model::limits::INPUT_BACKLOG;
use crate::model::schema::INPUT_ACK;
use crate::{
    Blend, Code, Error, FieldPatch, Fields, Id, IdSet, Map, Millis, Name, Phase, Player, Presence, Request, Result,
    RoomTime, SHARED, Update, Value, Wire, Writer,
};

/// Ticks that are later than this are skipped, though players keep their credit for them.
const CATCH_UP: Millis = 250.0;

/// A tick in which nothing happened is still committed this often, to show that the runner is running.
const HEARTBEAT: Millis = 250.0;

/// The same error is reported at most this often, and at most so many different ones meanwhile.
const REPEAT: Millis = 5000.0;
const DISTINCT_ERRORS: usize = 16;

/// What a dedicated room hands its duties to: a [`Runner`], or something that stands for one on another thread.
pub trait RunsRules: MaybeSend {
    /// Takes one piece of work from the room.
    fn accept(&mut self, now: RoomTime, duty: Duty);

    /// Runs a tick if one is due. Gives its commit, or an error in the rules; call it until `None`.
    fn poll(&mut self, now: RoomTime) -> Option<Result<Commit>>;

    /// When [`poll`](Self::poll) will next have something.
    fn due_at(&self) -> RoomTime;
}

/// One spell of running a room's rules, from a snapshot until the room appoints anew.
#[derive(Default)]
struct Term {
    number: u64,
    /// How many counted duties the room's rules have dealt with, and how many commits this term has made.
    consumed: u64,
    commits: u64,
    duties: Vec<Duty>,
    inputs: Map<Id, InputQueue>,
    /// The entities that have moved and not come to rest.
    moving: IdSet,
}

/// Runs [`Rules`] on a copy of the room. A dedicated room has one; a client that hosts is given one.
pub struct Runner {
    rules: Box<dyn Rules>,
    /// The kinds that `step` advances.
    predicted: Vec<Name>,
    world: World,
    term: Term,
    /// `NEVER` between terms.
    tick_at: RoomTime,
    committed_at: RoomTime,
    outcomes: VecDeque<Result<Commit>>,
    /// What is left to hand out of a large commit.
    parts: Vec<Value>,
    reported: Map<String, RoomTime>,
    /// A fatal error has ended the rules.
    broken: bool,
}

impl RunsRules for Runner {
    fn accept(&mut self, now: RoomTime, duty: Duty) {
        match duty {
            Duty::Start { snapshot } => self.start(now, snapshot),
            Duty::Stop {} => {
                (self.tick_at, self.world, self.term) = (RoomTime::NEVER, World::default(), Term::default())
            }
            _ if self.tick_at == RoomTime::NEVER => {}
            Duty::Room { info } => self.world.info = info,
            Duty::Refusals { refusals } => self.world.set_refusals(refusals),
            Duty::Input { command } => self.queue_input(now, command),
            Duty::LooseInput { command } => {
                if self.term.inputs.get(&command.player).is_some_and(|queue| queue.expects(command.seq)) {
                    self.queue_input(now, command);
                }
            }
            // One for an avatar whose join is still to be dealt with waits behind that.
            Duty::Write { update, commits } if !self.is_joining(update.id) => self.take_owners_write(update, commits),
            Duty::Patch { id, patch, commits } if !self.is_joining(id) => self.take_owners_patch(id, &patch, commits),
            duty => self.term.duties.push(duty),
        }
    }

    fn poll(&mut self, now: RoomTime) -> Option<Result<Commit>> {
        while self.outcomes.is_empty() && self.due_at() <= now {
            let hz = self.world.info.hz;
            let tick = ticks(self.tick_at.millis() + period(hz) / 2.0, hz) + ticks(now - self.tick_at - CATCH_UP, hz);
            (self.world.now, self.tick_at) = (time_of(tick, hz), time_of(tick + 1, hz));
            self.tick(tick, period(hz));
        }
        self.outcomes.pop_front()
    }

    fn due_at(&self) -> RoomTime {
        match self.outcomes.is_empty() {
            false => RoomTime::ZERO,
            true if self.broken => RoomTime::NEVER,
            true => self.tick_at,
        }
    }
}

impl Runner {
    /// A runner that waits to be appointed.
    pub fn new(rules: Box<dyn Rules>) -> Self {
        let (world, term, committed_at, outcomes, parts, reported) = Default::default();
        Self {
            predicted: rules.predict(),
            rules,
            world,
            term,
            tick_at: RoomTime::NEVER,
            committed_at,
            outcomes,
            parts,
            reported,
            broken: false,
        }
    }

    fn start(&mut self, now: RoomTime, mut snapshot: Snapshot) {
        let (hz, idle, committed) = (snapshot.info.hz, snapshot.idle, snapshot.tick);
        let first = ticks(now.millis(), hz).max(committed + 1);
        // A term that follows a refused commit keeps the rhythm, so no tick runs twice.
        self.tick_at = if self.tick_at == RoomTime::NEVER { time_of(first, hz) } else { self.tick_at };
        self.term = Term { number: snapshot.term, consumed: snapshot.consumed, ..Term::default() };
        let mut applied = Vec::new();
        for update in snapshot.entities.iter_mut().map(|entity| &mut entity.update) {
            applied.extend(update.set.remove(INPUT_ACK).and_then(|count| Some((update.id, count.as_u64()?))));
            self.term.moving.extend((!update.rest).then_some(update.id));
        }
        let inputs = std::mem::take(&mut snapshot.inputs);
        self.world = World::restore(now, snapshot, self.rules.max_rewind());
        for (player, count) in applied {
            let mut queue =
                InputQueue::resumed(count, self.world.notes.get(&player), Some(committed).filter(|&it| it > 0));
            queue.owe(now, idle, hz);
            self.term.inputs.insert(player, queue);
        }
        inputs.into_iter().for_each(|command| self.queue_input(now, command));
    }

    fn queue_input(&mut self, now: RoomTime, mut command: InputCommand) {
        // `step` takes one command from each player and waits for nobody, so a command without a tick is due at once.
        command.paced &= self.predicted.is_empty();
        // No honest lead is this long, so the tick was counted at another rate: that of rules which have been replaced.
        let furthest = ticks(now.millis() + INPUT_BACKLOG, self.world.info.hz);
        command.tick = command.tick.map(|tick| if tick > furthest { 0 } else { tick });
        command.tick = command.tick.or((!self.predicted.is_empty()).then_some(0));
        self.term.inputs.entry(command.player).or_default().push(now, command, self.world.info.hz);
    }

    fn is_joining(&self, id: Id) -> bool {
        id.is_player() && self.world.store.get(id).is_none()
    }

    fn take_owners_patch(&mut self, id: Id, patch: &FieldPatch, commits: u64) {
        let Some((past, fields, _)) = self.world.store.data_with_fields(id) else { return };
        if let Some(value) = past.contested.owners_value(fields, patch, commits) {
            self.take_owners_write(patch.write(id, value), commits);
        }
    }

    fn take_owners_write(&mut self, mut update: Update, commits: u64) {
        let Some(past) = self.world.store.data_mut(update.id).filter(|past| past.born <= commits) else { return };
        past.contested.reconcile(&mut update, commits);
        let time = update.time.map_or(self.world.now, RoomTime::at);
        self.world.store.write(&update, time);
        self.world.sample(update.id, time, false);
        self.world.mark_stale(update.id);
    }

    fn tick(&mut self, tick: u64, period: Millis) {
        let consumed_before = self.term.consumed;
        let told = self.world.fields(ENGINE).get("phase").map(|phase| Phase::from_value(phase).unwrap_or_default());
        if told.is_none() {
            self.raise(RuleEvent::Open);
        }
        // Commands go first: a shot is fired from where its player had walked to.
        let (driven, inputs) = self.drive(tick);
        for duty in std::mem::take(&mut self.term.duties) {
            let counted = duty.is_counted();
            self.fulfil(duty);
            self.term.consumed += u64::from(counted);
        }
        let phase = self.world.info.phase;
        if told != Some(phase) {
            self.world.remember(Fields::new().with("phase", phase.to_value()));
        }
        if told.unwrap_or_default() != phase {
            self.raise(RuleEvent::Phase(phase));
        }
        for timer in self.world.take_due_timers() {
            self.raise(RuleEvent::Timer { name: timer.name, payload: timer.payload });
        }
        let is_closing = |world: &World| world.journal.iter().any(|request| matches!(request, Request::Close { .. }));
        if !is_closing(&self.world) {
            if !self.predicted.is_empty() && !self.broken {
                let stepped = step_world(&*self.rules, &mut self.world, tick, &self.predicted, inputs);
                stepped.errors.into_iter().for_each(|error| self.report(error));
            }
            self.world.refusals = Some(Vec::new());
            self.raise(RuleEvent::Tick { dt: period / 1000.0 });
            self.world.refusals.take().into_iter().flatten().for_each(|error| self.report(error));
        }
        if is_closing(&self.world) {
            self.raise(RuleEvent::Close);
            self.tick_at = RoomTime::NEVER;
        }

        let (now, mut requests) = (self.world.now, self.world.take_requests());
        self.stamp(&mut requests, period, &driven);
        let (scores, posts) = self.world.journal.take_records();
        let worth_sending = requests.len() + scores.len() + posts.len() > 0
            || self.term.consumed > consumed_before
            || now - self.committed_at >= HEARTBEAT;
        if worth_sending && !self.broken {
            (self.committed_at, self.term.commits) = (now, self.term.commits + 1);
            let Term { number: term, consumed, .. } = self.term;
            self.outcomes.push_back(Ok(Commit { term, consumed, tick, requests, scores, posts, ..Commit::default() }));
        }
    }

    /// Runs a hook as a transaction. `None` if it failed, which is reported.
    fn run<T>(&mut self, hook: impl FnOnce(&dyn Rules, &mut World) -> Result<T>) -> Option<T> {
        let outcome = (!self.broken).then(|| self.world.attempt(|world| hook(&*self.rules, world)))?;
        outcome.map_err(|error| self.report(error)).ok()
    }

    fn raise(&mut self, event: RuleEvent) {
        self.run(|rules, world| rules.on(world, event));
    }

    fn report(&mut self, error: Error) {
        let now = self.world.now;
        self.broken |= error.code == Code::Closed;
        self.reported.retain(|_, at| now - *at < REPEAT);
        if self.broken || (self.reported.len() < DISTINCT_ERRORS && !self.reported.contains_key(&error.message)) {
            self.reported.insert(error.message.clone(), now);
            self.outcomes.push_back(Err(error));
        }
    }

    /// Moves each player by the commands that are due. Returns the players who had some, and for `step` each one's last command.
    fn drive(&mut self, tick: u64) -> (IdSet, Map<Id, Value>) {
        let (hz, public) = (self.world.info.hz, !self.predicted.is_empty());
        let (mut driven, mut inputs) = (IdSet::default(), Map::default());
        for player in self.world.players().map(|player| player.id).collect::<Vec<_>>() {
            let Some(queue) = self.term.inputs.get_mut(&player) else { continue };
            // An avatar alone can make up for ticks that nobody ran. A world in which things meet cannot.
            let turns = queue.take(tick, hz, !public);
            let (given, paced) = (queue.held().clone(), queue.is_paced());
            let commanded = queue.has_commanded() && given == Value::Null;
            let held = self.world.store.schema().clamp_input(&given);
            let early = turns.iter().filter_map(|turn| turn.early).reduce(f64::min);
            self.world.edit_note(player, |note| {
                let new = (held.clone(), public, paced, commanded, early.or(note.early));
                let old = (&note.held, note.public, note.paced, note.commanded, note.early);
                let changed = old != (&new.0, new.1, new.2, new.3, new.4);
                (note.held, note.public, note.paced, note.commanded, note.early) = new;
                changed
            });
            for mut turn in turns {
                driven.extend((!turn.idle).then_some(player));
                let schema = self.world.store.schema();
                turn.command = if turn.command == given { held.clone() } else { schema.clamp_input(&turn.command) };
                inputs.extend(public.then(|| (player, turn.command.clone())));
                self.apply(player, turn);
            }
            self.world.write_notes();
        }
        (driven, inputs)
    }

    /// Takes a turn whose command has been clamped.
    fn apply(&mut self, player: Id, Turn { command, seen, seq, idle, .. }: Turn) {
        // The count goes first, so that no message can carry the new position to the owner without it.
        if let Some(seq) = seq {
            let count = Update::new(player, Fields::new().with(INPUT_ACK, seq));
            self.world.journal.push_own(Request::Write { update: count });
        }
        if self.broken || (idle && command == Value::Null) {
            return;
        }
        if !idle {
            self.note_seen(player, seen);
        }
        match move_avatar(&*self.rules, &mut self.world, player, &command, false) {
            Ok(refusal) if !idle => {
                refusal.into_iter().for_each(|error| self.report(error));
                self.raise(RuleEvent::Input { player, command });
            }
            Err(error) if !idle || error.code == Code::Closed => self.report(error),
            // A game need not expect an empty command, so what it makes of one is not held against it.
            _ => {}
        }
    }

    fn note_seen(&mut self, player: Id, seen: Option<Millis>) {
        match seen {
            Some(seen) => self.world.seen.insert(player, seen),
            None => self.world.seen.swap_remove(&player),
        };
    }

    fn fulfil(&mut self, duty: Duty) {
        let known = |id: Id| self.world.player(id).is_some();
        match duty {
            Duty::Join { player, papers, opens, trial: true, .. } => {
                self.decide("join", |rules, world| decisions::try_out(rules, world, &player, &papers, opens));
            }
            Duty::Join { player, papers, opens, saved, .. } => self.admit(player, papers, opens, saved),
            Duty::Return { player, papers } if known(player.id) => self.renew(&player, papers),
            Duty::Saved { player, saved } if known(player.id) => {
                self.world.journal.push_own(Request::Pass { duty: self.term.consumed });
                self.world.set_saved(player.id, saved);
            }
            Duty::Player { player } if known(player.id) => {
                let (id, away, seated) = (player.id, player.presence == Presence::Away, !player.spectator);
                let was_away = self.world.players.insert(id, player).is_some_and(|old| old.presence == Presence::Away);
                self.world.mark_stale(id);
                if away != was_away && seated {
                    self.term.inputs.get_mut(&id).filter(|_| away).into_iter().for_each(InputQueue::release);
                    self.raise(if away { RuleEvent::Away(id) } else { RuleEvent::Back(id) });
                }
            }
            Duty::Leave { player, reason } => {
                if known(player.id) && !player.spectator {
                    self.world.leave_reason = Some(reason);
                    self.raise(RuleEvent::Leave(player.id));
                    self.world.leave_reason = None;
                }
                self.world.release(player.id);
                self.term.inputs.swap_remove(&player.id);
            }
            Duty::Command { player, request } if known(player) => {
                if let Some(command) = request.and_then(|request| Command::of(request, player)) {
                    self.decide(command.name(), |rules, world| decisions::command(rules, world, player, &command));
                }
            }
            Duty::Message { message, seen, .. } => {
                if let Some(sender) = message.from.filter(|&sender| known(sender)) {
                    self.note_seen(sender, seen);
                    self.decide(&message.name, |rules, world| decisions::message(rules, world, sender, &message));
                }
            }
            Duty::Backend { call, name, payload } => self.answer_backend(call, &name, &payload),
            Duty::Write { update, commits } => self.take_owners_write(update, commits),
            Duty::Patch { id, patch, commits } => self.take_owners_patch(id, &patch, commits),
            Duty::Close {} => self.world.journal.push_own(Request::Close { reason: String::new() }),
            // The first four are of a player whom the rules did not admit, and the others are never queued.
            Duty::Player { .. } | Duty::Command { .. } | Duty::Saved { .. } | Duty::Return { .. } => {}
            Duty::Refusals { .. } => {}
            Duty::Start { .. } | Duty::Stop {} | Duty::Room { .. } | Duty::Input { .. } | Duty::LooseInput { .. } => {}
        }
    }

    /// Answers the duty at hand, and says whether it was let through. A hook that fails refuses it.
    fn decide(&mut self, what: &str, hook: impl FnOnce(&dyn Rules, &mut World) -> Result<Decision>) -> bool {
        let failed = || Decision::Refuse(Error::new(Code::Failed, format!("the rules failed to handle \"{what}\"")));
        let decision = self.run(hook).unwrap_or_else(failed);
        let passed = matches!(decision, Decision::Pass);
        decision.into_request(self.term.consumed).into_iter().for_each(|request| self.world.journal.push_own(request));
        passed
    }

    fn answer_backend(&mut self, call: u64, name: &str, payload: &Value) {
        let nesting = self.world.store.limits().nesting;
        let answer = self.run(|rules, world| {
            let answer = rules.backend(world, name, payload)?;
            answer.as_ref().map_or(Ok(()), |answer| answer.check(nesting)).map(|()| answer)
        });
        let (payload, error) = match answer {
            Some(Some(answer)) => (answer, None),
            Some(None) => (Value::Null, Some(Error::new(Code::Missing, "the rules have no `backend`"))),
            None => (Value::Null, Some(Error::new(Code::Failed, format!("the rules failed to handle \"{name}\"")))),
        };
        self.world.journal.push_own(Request::Reply { to: SHARED, call, payload, error });
    }

    fn admit(&mut self, player: Player, papers: Papers, opens: bool, saved: Option<Fields>) {
        if !self.decide("join", |rules, world| decisions::admit(rules, world, &player, &papers, opens)) {
            return;
        }
        let (id, seated) = (player.id, !player.spectator);
        self.world.players.insert(id, player);
        self.world.papers.insert(id, papers);
        self.world.mark_stale(id);
        if seated {
            if self.world.store.get(id).is_none() {
                self.world.insert(Meta::avatar(id), &Update::new(id, Fields::new()));
            }
            saved.into_iter().for_each(|saved| self.world.set_saved(id, Some(saved)));
            self.raise(RuleEvent::Join(id));
        }
    }

    /// The seat is the player's whatever `admit` says, but what it would refuse must not come in this way.
    fn renew(&mut self, player: &Player, mut papers: Papers) {
        if !self.decide("join", |rules, world| decisions::try_out(rules, world, player, &papers, false)) {
            papers.data = self.world.data(player.id);
        }
        self.world.papers.insert(player.id, papers);
        self.world.mark_stale(player.id);
    }

    /// Dates a tick's writes, keeps them for lag compensation, and adds what has come to rest.
    fn stamp(&mut self, requests: &mut Vec<Request>, period: Millis, driven: &IdSet) {
        let (world, Term { inputs, moving, commits, .. }) = (&mut self.world, &mut self.term);
        let now = world.now;
        let commanded_at = |id: Id| id.is_player().then(|| inputs.get(&id)?.stamp(now)).flatten();
        let rounded = |time: RoomTime| (time.millis() * 10.0).round() / 10.0;
        let usual = rounded(now);
        let time_of = |id: Id| commanded_at(id).map_or(usual, rounded);
        // For each entity that moved: whether it jumped.
        let mut moved: Map<Id, bool> = Map::with_capacity_and_hasher(moving.len(), Default::default());
        for request in requests.iter_mut() {
            match request {
                Request::Spawn { id, time, .. } => {
                    *time = Some(time_of(*id));
                    world.store.data_mut(*id).into_iter().for_each(|past| past.born = *commits + 1);
                }
                Request::Write { update } => {
                    update.time = Some(time_of(update.id));
                    let Some((past, _, kind)) = world.store.data_with_fields(update.id) else { continue };
                    for name in update.names().filter(|name| kind.get(name).writer == Writer::Owner) {
                        let value = update.set.get(name).filter(|_| !update.remove.contains(name));
                        past.contested.note_write(name, value, *commits + 1);
                    }
                    if update.teleports.is_some() || update.names().any(|name| kind.blend(name) != Blend::Step) {
                        *moved.entry(update.id).or_default() |= update.teleports.is_some();
                    }
                }
                Request::Patch { id, patch, .. } => {
                    if let Some((past, _, kind)) = world.store.data_with_fields(*id)
                        && kind.get(&patch.field).writer == Writer::Owner
                    {
                        past.contested.note_patch(patch, *commits + 1);
                    }
                }
                _ => {}
            }
        }
        for (&id, &jump) in &moved {
            let time = RoomTime::at(time_of(id));
            if let Some(past) = world.store.data_mut(id).filter(|_| moving.insert(id)) {
                past.history.hold(time - period);
            }
            world.sample(id, time, jump);
        }
        moving.retain(|&id| {
            // An avatar whose next command is merely late has not stopped.
            let goes_on = moved.contains_key(&id) || (commanded_at(id).is_some() && !driven.contains(&id));
            let exists = world.store.get(id).is_some();
            if exists && !goes_on {
                let update = Update { id, rest: true, time: Some(time_of(id)), ..Update::default() };
                requests.push(Request::Write { update });
            }
            exists && goes_on
        });
    }
}

impl Hosting for Runner {
    fn handle_duty(&mut self, now: Millis, duty: &Value) {
        match Duty::read(duty) {
            Ok(duty) => duty.into_iter().for_each(|duty| self.accept(RoomTime::at(now), duty)),
            Err(error) => self.report(error),
        }
    }

    fn poll_commit(&mut self, now: Millis) -> Option<Result<Value>> {
        if self.parts.is_empty() {
            match self.poll(RoomTime::at(now))? {
                Ok(commit) => self.parts = commit.into_parts(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.parts.pop().map(Ok)
    }

    fn poll_timeout(&self) -> Option<Millis> {
        Some(if self.parts.is_empty() { self.due_at().millis() } else { 0.0 }).filter(|at| at.is_finite())
    }
}
