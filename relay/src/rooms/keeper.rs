//! One room's dealings with the database: taking its players' saved data, saving, and the last save.
//!
//! A room comes here once it has something that must last, and from then on its checkpoint is written with its saved
//! data, scores and posts in one transaction. It has one transaction under way at a time, and never waits for it. A save
//! that fails is repeated as it is before any later one, since nobody knows whether it was carried out.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use baton_internal::room::{Records, Urgency, Waking};
use baton_internal::{Code, Error, Millis, Room};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;
use tracing::{error, info, info_span, warn};

use super::handle::{Command, Commands};
use super::joining::Refusal;
use super::saver::{LAST_TRIES, SOON, with_rest};
use crate::metrics::{Flag, Metrics};
use crate::names::{GameName, RoomName};
use crate::storage::{
    Archive, Failure, Fence, RoomRow, RoomWrite, Save, Taken, Unavailable, log_set_aside, unix_millis,
};

/// How long a join waits for its saved data. It is enough for the lease of a dead relay's room to lapse.
const PATIENCE: Millis = 10_000.0;
/// The wait before a player's data is asked for again doubles from the first to the last.
const ASK_AGAIN: (Millis, Millis) = (25.0, 400.0);
/// The wait after a save has failed.
const RETRY: Millis = 500.0;
/// The longest that a large room makes another wait for a player, in order to save less often.
const LONGEST_REST: Millis = 3000.0;

const UNREACHABLE: Unavailable = Unavailable::Later("the relay cannot reach its database");

/// A room, and the identity whose saved data it is to let go of.
pub(crate) type Ask = (RoomName, String);

/// The database, as all rooms of a game use it.
pub(crate) struct Lasting {
    pub game: GameName,
    pub archive: Arc<dyn Archive>,
    /// Between saves.
    pub interval: Millis,
    /// How long a room that was cut off in play waits for its players, before it is woken to see them off.
    pub lifetime: Millis,
    pub metrics: Arc<Metrics>,
    /// An ask that finds it full is dropped, and made again.
    pub asks: mpsc::Sender<Ask>,
}

pub(super) struct Keeper {
    lasting: Arc<Lasting>,
    fence: Arc<Fence>,
    /// The room has something in the database, or for it.
    active: bool,
    /// The database has the room's checkpoint, or has had it.
    stored: bool,
    /// Every identity whose row may name this room.
    held: BTreeSet<String>,
    waits: BTreeMap<String, Wait>,
    /// The address that the room counts against, if it persists.
    address: Option<String>,
    over_quota: bool,
    saves: i64,
    /// The number of the last save that somebody waits for.
    wanted: i64,
    unconfirmed: Option<Arc<Save>>,
    under_way: Option<oneshot::Receiver<Outcome>>,
    save_at: Millis,
    /// The earliest time for a save that is wanted soon, and for one that is wanted now.
    not_before: (Millis, Millis),
    took_last: bool,
    players: usize,
    unsaved: Flag,
}

struct Wait {
    until: Millis,
    /// Never, while the room still has to save the player's last visit.
    ask_at: Millis,
    gap: Millis,
}

enum Outcome {
    Saved(Result<bool, Failure>),
    Took(Vec<String>, Result<Vec<Taken>, Failure>),
}

/// Why a room is saved.
#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Playing,
    /// The relay is stopping, and the room's players will be back.
    Stopping,
    /// It has ended, or is going to sleep.
    Empty,
}

impl Lasting {
    /// Takes a room for this relay. With the keeper comes its checkpoint, if the database has one.
    pub(super) async fn claim(
        self: &Arc<Self>,
        name: &RoomName,
    ) -> Result<(Keeper, Option<(Vec<u8>, Waking)>), Unavailable> {
        let fence = Arc::new(Fence { room: name.to_string(), number: (crate::random() >> 1) as i64 });
        let claimed = self.archive.claim(&fence).await.map_err(|error| {
            // An outage is logged once, and not for each join.
            if !self.archive.is_failing() {
                warn!(room = name.as_str(), %error, "cannot read the room from the database");
            }
            UNREACHABLE
        })?;
        let row = claimed.unwrap_or_default();
        let active = row.checkpoint.is_some() || !row.players.is_empty();
        let keeper = Keeper {
            lasting: self.clone(),
            fence,
            active,
            stored: row.checkpoint.is_some(),
            held: row.players.iter().map(|(identity, _)| identity.clone()).collect(),
            waits: BTreeMap::new(),
            address: row.address,
            over_quota: false,
            saves: 0,
            wanted: 0,
            unconfirmed: None,
            under_way: None,
            // A last checkpoint stops being exact once the room plays on, so it is replaced at once.
            save_at: if active { 0.0 } else { f64::INFINITY },
            not_before: (0.0, 0.0),
            took_last: false,
            players: 0,
            unsaved: Flag::new(&self.metrics.unsaved_rooms),
        };
        let loaded = |(identity, taken)| if let Taken::Data(fields) = taken { Some((identity, fields)) } else { None };
        let players = row.players.into_iter().filter_map(loaded).collect();
        let waking = Waking { slept: (unix_millis() - row.saved_at) as f64, players };
        Ok((keeper, row.checkpoint.map(|checkpoint| (checkpoint, waking))))
    }
}

impl Keeper {
    /// Whether the room's checkpoint belongs in the database, and whether it has got there.
    pub fn standing(&self) -> Option<bool> {
        self.active.then_some(self.stored)
    }

    /// Whether rooms that persist take more bytes than they may, so that this one must not grow.
    pub fn is_over_quota(&self) -> bool {
        self.over_quota
    }

    pub fn opened_from(&mut self, address: Option<String>) {
        self.address = address;
    }

    /// Deals with a checkpoint that cannot be loaded. It is set aside only if the room was `asked` for.
    pub async fn reject(&mut self, why: &Error, asked: bool) -> Result<(), Unavailable> {
        let (archive, fence) = (self.lasting.archive.clone(), self.fence.clone());
        if !asked {
            warn!(room = fence.room, reason = why.message, "cannot wake the room");
            let _ = archive.save(&fence, &self.leave_as_it_is()).await;
            return Err(Unavailable::Unloadable);
        }
        let outcome = archive.set_aside(&fence).await;
        info_span!("loading", room = fence.room).in_scope(|| log_set_aside(&why.message, &outcome));
        outcome.map(|_| self.lasting.metrics.checkpoints.set_aside.inc()).map_err(|_| UNREACHABLE)
    }

    /// When to call [`tend`](Self::tend) if nothing else happens.
    pub fn due_at(&self) -> Millis {
        let (idle, mut at) = (self.under_way.is_none(), f64::INFINITY);
        for wait in self.waits.values() {
            at = at.min(if idle && self.unconfirmed.is_none() { wait.ask_at.min(wait.until) } else { wait.until });
        }
        if idle { at.min(self.save_at) } else { at }
    }

    /// Whether the room is safe to drop once it has been saved again.
    pub fn is_settled(&self) -> bool {
        !self.unsaved.is_raised()
    }

    /// Brings the next save forward, and returns its number. It holds all that has happened so far.
    pub fn save_soon(&mut self) -> i64 {
        self.save_at = self.save_at.min(self.not_before.1);
        self.wanted = self.saves + 1;
        self.wanted
    }

    /// Whether the database is known to have taken the latest save.
    pub fn is_confirmed(&self) -> bool {
        self.unconfirmed.is_none()
    }

    /// The number of the latest save that has been begun.
    pub fn saves(&self) -> i64 {
        self.saves
    }

    pub fn has_saved(&self, number: i64) -> bool {
        self.saves - i64::from(self.unconfirmed.is_some()) >= number
    }

    /// Another room, or the operator, wants a player's saved data.
    pub fn release(&mut self, room: &mut Room, now: Millis, identity: &str) {
        room.release(now, identity);
        if self.held.contains(identity) && !room.held_players().contains(identity) {
            self.save_at = self.save_at.min(self.not_before.1);
        }
    }

    /// Takes in what the database has answered and starts what is due, which has `waker` woken when it is done.
    /// It breaks if another relay has taken the room.
    pub fn tend(&mut self, room: &mut Room, now: Millis, waker: &Waker) -> ControlFlow<()> {
        match self.under_way.as_mut().map(oneshot::Receiver::try_recv) {
            Some(Ok(outcome)) => self.settle(room, now, outcome)?,
            Some(Err(TryRecvError::Closed)) => self.under_way = None,
            Some(Err(TryRecvError::Empty)) | None => {}
        }
        room.set_outbox_full(now, self.lasting.archive.is_outbox_full());
        self.active = self.active || room.lasts();
        if !self.active || room.has_failed() {
            return ControlFlow::Continue(());
        }
        self.review_waits(room, now);
        let players = room.players().count();
        let has_others = std::mem::replace(&mut self.players, players) != players;
        self.save_at = self.save_at.min(match room.urgency() {
            urgency if urgency == Urgency::Now || self.wanted > self.saves => self.not_before.1,
            urgency if urgency == Urgency::Soon || has_others => (now + SOON.0).max(self.not_before.0),
            _ => now + self.lasting.interval.max(self.not_before.0 - now),
        });
        if self.under_way.is_some() {
            return ControlFlow::Continue(());
        }
        let is_due = |(identity, wait): (&String, &Wait)| (now >= wait.ask_at).then(|| identity.clone());
        let wanted: Vec<_> = self.waits.iter().filter_map(is_due).collect();
        // When both are due they take turns, so that a slow database starves neither.
        if !wanted.is_empty() && self.unconfirmed.is_none() && (now < self.save_at || !self.took_last) {
            self.start_take(wanted, waker);
        } else if now >= self.save_at && room.is_ending() {
            // What `leave` and `close` do is saved with the room's end, or a crash would keep them from ever running.
            self.save_at = now + SOON.0;
        } else if now >= self.save_at {
            self.start_save(room, now, waker);
        }
        ControlFlow::Continue(())
    }

    /// Follows who waits for saved data, and refuses those who have waited too long.
    fn review_waits(&mut self, room: &mut Room, now: Millis) {
        let mut earlier = std::mem::take(&mut self.waits);
        for (identity, ready) in room.wanted_players() {
            let new = Wait { until: now + PATIENCE, ask_at: now, gap: ASK_AGAIN.0 };
            let mut wait = earlier.remove(&identity).unwrap_or(new);
            if now >= wait.until {
                warn!(room = self.fence.room, identity, "a player's saved data did not come in time");
                room.supply(now, &identity, Err(not_loaded("just now: try again later")));
                continue;
            }
            wait.ask_at = if !ready {
                f64::INFINITY
            } else if wait.ask_at.is_finite() {
                wait.ask_at
            } else {
                now
            };
            self.waits.insert(identity, wait);
        }
    }

    fn start(&mut self, waker: &Waker, work: impl Future<Output = Outcome> + Send + 'static) {
        let ((done, outcome), waker) = (oneshot::channel(), waker.clone());
        self.under_way = Some(outcome);
        tokio::spawn(async move {
            let _ = done.send(work.await);
            waker.wake();
        });
    }

    fn start_take(&mut self, identities: Vec<String>, waker: &Waker) {
        self.held.extend(identities.iter().cloned());
        self.took_last = true;
        let (archive, fence) = (self.lasting.archive.clone(), self.fence.clone());
        let wake_at = unix_millis() + self.lasting.lifetime as i64;
        self.start(waker, async move {
            let taken = archive.take(&fence, &identities, wake_at).await;
            Outcome::Took(identities, taken)
        });
    }

    fn start_save(&mut self, room: &mut Room, now: Millis, waker: &Waker) {
        self.took_last = false;
        let save = match self.unconfirmed.clone() {
            Some(save) => save,
            None => {
                let (save, rest) = with_rest(|| Arc::new(self.make(room, now, Occasion::Playing)));
                let rest = rest.min(self.lasting.lifetime / 2.0);
                self.not_before = (now + rest.max(SOON.1), now + rest.min(LONGEST_REST));
                self.save_at = now + rest.max(self.lasting.interval);
                self.unconfirmed.insert(save).clone()
            }
        };
        let (archive, fence) = (self.lasting.archive.clone(), self.fence.clone());
        self.start(waker, async move { Outcome::Saved(archive.save(&fence, &save).await) });
    }

    fn make(&mut self, room: &mut Room, now: Millis, occasion: Occasion) -> Save {
        if room.has_failed() {
            return self.leave_as_it_is();
        }
        let (at, Lasting { interval, lifetime, .. }) = (unix_millis(), &*self.lasting);
        let wakes_in = match occasion {
            _ if !room.persists() => *lifetime,
            // Nobody need wake a room that goes on being saved.
            Occasion::Playing => room.wakes_in(now).max(2.0 * interval + SOON.1).min(*lifetime),
            Occasion::Stopping => room.wakes_in(now).min(*lifetime),
            Occasion::Empty => room.wakes_in(now),
        };
        let row = room.checkpoint(now).map(|checkpoint| RoomRow {
            checkpoint,
            identities: room.seated_players().into_iter().collect(),
            persists: room.persists(),
            asleep: occasion == Occasion::Empty,
            address: self.address.clone().filter(|_| room.persists()),
            wake_at: at + wakes_in.ceil() as i64,
        });
        let stays = occasion == Occasion::Playing || occasion == Occasion::Stopping && row.is_some();
        let kept = if stays { room.held_players() } else { BTreeSet::new() };
        let released = self.held.extract_if(.., |identity| !kept.contains(identity)).collect();
        let Records { mut players, scores, posts } = room.take_records(now);
        players.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.saves += 1;
        let room = row.map_or(RoomWrite::Remove, RoomWrite::Replace);
        Save { number: self.saves, at, room, players, released, scores, posts }
    }

    /// For a room that these rules cannot play. Better ones may yet, from the last save, which agrees with itself.
    fn leave_as_it_is(&mut self) -> Save {
        self.saves += 1;
        let (at, released) = (unix_millis(), std::mem::take(&mut self.held).into_iter().collect());
        let room = RoomWrite::Keep { wake_at: at + self.lasting.lifetime as i64 };
        Save { number: self.saves, at, room, released, ..Save::default() }
    }

    fn settle(&mut self, room: &mut Room, now: Millis, outcome: Outcome) -> ControlFlow<()> {
        self.under_way = None;
        match outcome {
            Outcome::Saved(Err(Failure::Fenced)) | Outcome::Took(_, Err(Failure::Fenced)) => {
                warn!(room = self.fence.room, "given up: another relay has taken the room in the database");
                return ControlFlow::Break(());
            }
            Outcome::Saved(saved) => {
                let was_failing = self.unsaved.is_raised();
                if !self.note_save(saved) {
                    (self.save_at, self.not_before) = (now + RETRY, (now + RETRY, now + RETRY));
                } else if was_failing {
                    self.save_at = now;
                }
            }
            Outcome::Took(identities, taken) => {
                let mut taken = taken.inspect_err(|error| self.log_failed_take(error)).into_iter().flatten();
                identities.into_iter().for_each(|identity| self.note_take(room, now, identity, taken.next()));
            }
        }
        ControlFlow::Continue(())
    }

    fn log_failed_take(&self, error: &Failure) {
        if self.waits.values().any(|wait| wait.gap == ASK_AGAIN.0) {
            warn!(room = self.fence.room, %error, "cannot load a player's saved data");
        }
    }

    fn note_take(&mut self, room: &mut Room, now: Millis, identity: String, taken: Option<Taken>) {
        match taken {
            Some(Taken::Data(fields)) => return room.supply(now, &identity, Ok(fields)),
            Some(Taken::Damaged) => {
                error!(room = self.fence.room, identity, "a player's saved data is not a JSON object");
                return room.supply(now, &identity, Err(not_loaded("because it is damaged")));
            }
            Some(Taken::HeldBy(holder)) => {
                self.held.remove(&identity);
                if let Some(holder) = RoomName::parse(&self.lasting.game, &holder)
                    .ok()
                    .flatten()
                    .filter(|_| self.waits.contains_key(&identity))
                {
                    let _ = self.lasting.asks.try_send((holder, identity.clone()));
                }
            }
            None => {}
        }
        if let Some(wait) = self.waits.get_mut(&identity) {
            (wait.ask_at, wait.gap) = (now + wait.gap, (2.0 * wait.gap).min(ASK_AGAIN.1));
        }
    }

    /// Returns whether it worked.
    fn note_save(&mut self, saved: Result<bool, Failure>) -> bool {
        let (room, counts) = (self.fence.room.as_str(), &self.lasting.metrics.checkpoints);
        if saved.is_ok() { &counts.saved } else { &counts.failed }.inc();
        match (self.unsaved.set(saved.is_err()), &saved) {
            (true, Err(error)) => error!(room, %error, "cannot save the room in the database"),
            (true, Ok(_)) => info!(room, "can save the room in the database again"),
            (false, _) => {}
        }
        let Ok(over_quota) = saved else { return false };
        self.stored |= self.unconfirmed.take().is_some_and(|save| !matches!(save.room, RoomWrite::Keep { .. }));
        self.over_quota = over_quota;
        true
    }

    /// Notes whatever a room that is about to be finished has for the database.
    pub fn review(&mut self, room: &Room) {
        self.active = self.active || room.lasts();
    }

    /// Saves the room for the last time. It tries for as long as that takes, and tells joins to come back, unless the
    /// relay is to `stop`. False if something is lost.
    pub async fn finish(
        &mut self,
        room: &mut Room,
        now: Millis,
        commands: &mut Commands,
        stop: &mut Option<oneshot::Sender<bool>>,
    ) -> bool {
        // The room's time and the clock's are read together.
        let last = Arc::new(self.make(room, now, if stop.is_some() { Occasion::Stopping } else { Occasion::Empty }));
        if let Some(under_way) = self.under_way.take()
            && let Ok(Outcome::Saved(saved @ Ok(_))) = under_way.await
        {
            self.note_save(saved);
        }
        let mut stopped_at = stop.as_ref().map(|_| Instant::now());
        for save in self.unconfirmed.take().into_iter().chain([last]) {
            self.unconfirmed = Some(save.clone());
            loop {
                let saved = self.lasting.archive.save(&self.fence, &save).await;
                if matches!(saved, Err(Failure::Fenced)) {
                    self.unconfirmed = Some(save);
                    return true;
                } else if self.note_save(saved) {
                    break;
                } else if stopped_at.is_some_and(|at| at.elapsed() > LAST_TRIES.0) {
                    return false;
                }
                sleep(Duration::from_secs_f64(RETRY / 1000.0)).await;
                while let Ok(command) = commands.try_recv() {
                    match command {
                        Command::Stop(done) => (*stop, stopped_at) = (Some(done), Some(Instant::now())),
                        other => other.refuse(Refusal::Unavailable(UNREACHABLE)),
                    }
                }
            }
        }
        true
    }
}

fn not_loaded(why: &str) -> Error {
    Error::new(Code::Refused, format!("this player's saved data cannot be loaded {why}"))
}
