//! The room as the rules see it, and the transactions in which they change it.

mod edit;
mod services;
mod simulation;

use super::contested::Contested;
use super::duty::{Commit, Papers, Refusals, Snapshot};
use super::history::History;
use super::journal::Journal;
use super::stepping::Stepping;
use super::timers::Timers;
use crate::model::Meta;
use crate::model::id::{ENGINE, WORLD_STATE};
use crate::model::note::Note;
use crate::model::schema::NOTE;
use crate::store::{Entity, Store};
use crate::{
    Error, Fields, Id, IdSet, Limits, Map, Millis, Name, Player, Request, Result, RoomInfo, RoomTime, SHARED, Schema,
    SpawnOptions, Update, Value, Wire, saved_id,
};

/// What the runner keeps beside each entity.
#[derive(Default)]
pub(super) struct Past {
    pub history: History,
    pub contested: Contested,
    /// The commit that spawned it. What its owner wrote before that was for an earlier entity with its key.
    pub born: u64,
}

/// An entity as the rules see it, with every field.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Thing<'a> {
    /// Its id.
    pub id: Id,
    /// Its kind.
    pub kind: &'a str,
    /// The player it belongs to.
    pub owner: Option<Id>,
    /// Its key, parent, relevancy and the like.
    pub options: &'a SpawnOptions,
    /// Its fields.
    pub state: &'a Fields,
}

/// An entity as one player saw it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Seen {
    /// Its id.
    pub id: Id,
    /// Its kind.
    pub kind: Name,
    /// The fields that blend, as they were drawn; the others as they are now.
    pub state: Fields,
}

/// The numbers that most ticks change. They are written to [`ENGINE`] once, when the tick ends.
#[derive(Clone, Copy, Default)]
struct Counters {
    random: u64,
    spawned: u64,
}

/// The rules' own copy of the room. What they do to it in one tick reaches the room as one step.
///
/// A change that the room could not take is refused here, where it is made.
pub struct World {
    pub(super) now: RoomTime,
    pub(super) info: RoomInfo,
    pub(super) players: Map<Id, Player>,
    pub(super) papers: Map<Id, Papers>,
    /// Set while the rules are told of a leave.
    pub(super) leave_reason: Option<Error>,
    /// For each player, the room time at which it was last drawing the others.
    pub(super) seen: Map<Id, Millis>,
    pub(super) store: Store<Past>,
    pub(super) journal: Journal,
    /// The entities' notes. They are not in its store, and no transaction takes a change to them back.
    pub(super) notes: Map<Id, Note>,
    /// The entities whose notes have changed, and are not in the journal yet.
    edited_notes: IdSet,
    /// Set while `step` runs.
    pub(super) stepping: Option<Stepping>,
    /// The players whose commands the last `step` could not bear.
    pub(super) left_out: Vec<Id>,
    pub(super) record_refusals: Refusals,
    max_rewind: Millis,
    counters: Counters,
    timers: Timers,
    /// Set while a hook serves everyone. Values that cannot be stored are then listed here, and the hook goes on.
    pub(super) refusals: Option<Vec<Error>>,
    /// The error of a method that has no result to carry it. It fails the running hook.
    failure: Option<Error>,
    /// Entities that changed by anything but the running hook; `None` stands for all of them.
    stale: Option<IdSet>,
}

impl Default for World {
    fn default() -> Self {
        Self::new(RoomTime::ZERO, RoomInfo::default(), Store::new(Schema::new(), Limits::default()), 0.0)
    }
}

fn thing(entity: &Entity<Past>) -> Thing<'_> {
    let Meta { kind, owner, options, .. } = &entity.meta;
    Thing { id: entity.id, kind, owner: *owner, options, state: entity.fields() }
}

impl World {
    /// Room time in seconds. It stands still within a tick.
    pub fn time(&self) -> f64 {
        self.now.millis() / 1000.0
    }

    /// The room's own state. What the rules ask of it shows from the next tick.
    pub fn info(&self) -> &RoomInfo {
        &self.info
    }

    /// The players with a seat, in the order of joining.
    pub fn players(&self) -> impl Iterator<Item = &Player> {
        self.players.values().filter(|player| !player.spectator)
    }

    /// A player or a spectator.
    pub fn player(&self, id: Id) -> Option<&Player> {
        self.players.get(&id)
    }

    /// The `data` of a player's join; `Null` if it gave none. It is the player's own word.
    pub fn data(&self, player: Id) -> Value {
        self.papers.get(&player).map(|papers| papers.data.clone()).unwrap_or_default()
    }

    /// All that a player's signed token says; `Null` without one.
    pub fn claims(&self, player: Id) -> Value {
        self.papers.get(&player).map(|papers| papers.claims.clone()).unwrap_or_default()
    }

    /// A player's saved data. Write it as the entity [`saved_id(player)`](crate::saved_id).
    ///
    /// It is `None` for a spectator, and in a room that persists for an away player whose data is in another room.
    pub fn saved(&self, player: Id) -> Option<&Fields> {
        self.store.get(saved_id(player)).map(Entity::fields)
    }

    /// While the rules are told that a player is leaving: why.
    pub fn leave_reason(&self) -> Option<&Error> {
        self.leave_reason.as_ref()
    }

    /// The spawned entities: not avatars, the shared state or [`WORLD_STATE`].
    pub fn entities(&self) -> impl Iterator<Item = Thing<'_>> {
        self.store.iter().filter(|entity| entity.id.is_spawned()).map(thing)
    }

    /// Any entity.
    pub fn entity(&self, id: Id) -> Option<Thing<'_>> {
        self.store.get(id).map(thing)
    }

    /// Any entity's fields; none if there is no such entity.
    pub fn fields(&self, id: Id) -> &Fields {
        self.stepping.as_ref().and_then(|stepping| stepping.exact.get(&id)).unwrap_or_else(|| self.stored(id))
    }

    /// The shared state, which every player sees. Write it as [`SHARED`].
    pub fn shared(&self) -> &Fields {
        self.fields(SHARED)
    }

    /// The state that only the rules see. Write it as [`WORLD_STATE`].
    pub fn state(&self) -> &Fields {
        self.fields(WORLD_STATE)
    }

    /// Avatars and entities as `player` was drawing them when it sent its latest command or message,
    /// but no further back than `Rules::max_rewind`. Its own avatar is as it is now.
    pub fn as_seen_by(&self, player: Id) -> Vec<Seen> {
        let claimed = self.seen.get(&player).map_or(self.now, |&seen| RoomTime::at(seen));
        let time = claimed.min(self.now).max(self.now - self.max_rewind);
        let rewind = |entity: &Entity<Past>| {
            let mut state = entity.fields().clone();
            if entity.id != player {
                Update::new(entity.id, entity.data.history.at(time, self.store.kind(entity))).apply_to(&mut state);
            }
            Seen { id: entity.id, kind: entity.meta.kind.clone(), state }
        };
        self.store.iter().filter(|entity| entity.id.is_spawned() || entity.id.is_player()).map(rewind).collect()
    }
}

/// What the runner and the boundary to scripts need.
impl World {
    fn new(now: RoomTime, info: RoomInfo, store: Store<Past>, max_rewind: Millis) -> Self {
        let (players, seen, journal, counters, timers) = Default::default();
        let (papers, leave_reason, refusals, failure, stale) = Default::default();
        Self {
            now,
            info,
            players,
            papers,
            leave_reason,
            seen,
            store,
            journal,
            notes: Map::default(),
            edited_notes: IdSet::default(),
            stepping: None,
            left_out: Vec::new(),
            record_refusals: Refusals::default(),
            max_rewind,
            counters,
            timers,
            refusals,
            failure,
            stale,
        }
    }

    pub(super) fn restore(now: RoomTime, snapshot: Snapshot, max_rewind: Millis) -> Self {
        let limits = snapshot.limits();
        let mut world = Self::new(now, snapshot.info, Store::new(snapshot.schema, limits), max_rewind);
        world.players = snapshot.players.into_iter().map(|player| (player.id, player)).collect();
        world.papers = snapshot.papers.into_iter().map(|papers| (papers.player, papers)).collect();
        for mut entity in snapshot.entities {
            let note = entity.update.set.remove(NOTE).and_then(|note| Note::from_value(&note).ok());
            world.insert(entity.meta, &entity.update);
            world.notes.extend(note.map(|note| (entity.update.id, note)));
        }
        world.set_refusals(snapshot.refusals);
        let counter = |name| world.fields(ENGINE).get(name).and_then(Value::as_u64).unwrap_or(0);
        world.counters = Counters { random: counter("random"), spawned: counter("spawned") };
        world.timers = Timers::index(world.fields(ENGINE));
        world
    }

    pub(super) fn set_refusals(&mut self, refusals: Refusals) {
        self.store.heed_memory(|| refusals.growth);
        self.record_refusals = refusals;
    }

    /// Runs `hook` as a transaction, which may be inside another: if it fails, nothing that it did remains.
    pub(crate) fn attempt<T>(&mut self, hook: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.attempt_unless(hook, |_| false)
    }

    /// The same, but nothing remains either if `is_undone` says so of the hook's answer.
    pub(super) fn attempt_unless<T>(
        &mut self,
        hook: impl FnOnce(&mut Self) -> Result<T>,
        is_undone: impl FnOnce(&T) -> bool,
    ) -> Result<T> {
        let transaction = self.store.begin();
        let (extent, counters, last_timer) = (self.journal.extent(), self.counters, self.timers.last_number());
        let outer_failure = self.failure.take();
        let outcome = hook(self);
        let outcome = std::mem::replace(&mut self.failure, outer_failure).map_or(outcome, Err);
        if outcome.as_ref().is_ok_and(|answer| !is_undone(answer)) {
            self.store.keep(transaction);
            return outcome;
        }
        self.store.undo(transaction).into_iter().for_each(|id| self.mark_stale(id));
        self.journal.truncate(extent);
        self.counters = counters;
        if self.timers.last_number() != last_timer {
            self.timers = Timers::index(self.fields(ENGINE));
        }
        outcome
    }

    /// Every player and spectator in the order of joining, and then every entity.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id> {
        self.players.keys().copied().chain(self.store.iter().map(|entity| entity.id))
    }

    /// An entity and all that are under it.
    pub(crate) fn family(&self, id: Id) -> Vec<Id> {
        self.store.family(id)
    }

    /// Whether a number that is written to an entity of this kind may be rounded or refused.
    pub(crate) fn constrains(&self, kind: &str) -> bool {
        self.store.schema().kind(kind).constrains()
    }

    /// Puts a player's saved data in the store, or with `None` takes it out.
    pub(super) fn set_saved(&mut self, player: Id, saved: Option<Fields>) {
        let id = saved_id(player);
        match saved {
            Some(fields) => self.insert(Meta::saved(player), &Update::new(id, fields)),
            None => {
                self.journal.push_own(Request::Despawn { id });
                self.store.remove(id);
            }
        }
        self.mark_stale(id);
    }

    pub(super) fn journal(&mut self, request: Request) -> Result {
        self.journal.push(request, Commit::most_weight(self.store.limits())).map(drop)
    }

    /// The entities that have changed since the last call by anything but a hook's own calls: by their owners, by
    /// movement, by a join or a leave, or by a transaction that was undone. `None` stands for all of them.
    pub(crate) fn take_stale(&mut self) -> Option<IdSet> {
        self.stale.replace(IdSet::default())
    }

    pub(crate) fn mark_stale(&mut self, id: Id) {
        let most = 2 * self.store.len() + 64;
        self.stale.take_if(|stale| stale.insert(id) && stale.len() > most);
    }

    pub(super) fn insert(&mut self, meta: Meta, update: &Update) {
        self.notes.swap_remove(&update.id);
        self.store.insert(self.now, update.id, meta, None, Past::default());
        self.store.write(update, self.now);
        self.sample(update.id, self.now, true);
    }

    /// Keeps where an entity is at `time`, for lag compensation.
    pub(super) fn sample(&mut self, id: Id, time: RoomTime, jump: bool) {
        if let Some((past, fields, kind)) = self.store.data_with_fields(id).filter(|_| !id.is_rules_own()) {
            past.history.push(time, fields, kind, jump, self.max_rewind);
        }
    }

    /// Clears away what a player who has left had, but for what outlives it.
    pub(super) fn release(&mut self, player: Id) {
        self.store.owned_by(player).into_iter().for_each(|id| self.mark_stale(id));
        for id in self.store.orphans(player) {
            self.journal.push_own(Request::Give { id, to: None });
            self.store.transfer(id, None, None);
        }
        for id in self.store.owned_by(player) {
            if self.store.get(id).is_some() {
                self.journal.push_own(Request::Despawn { id });
                self.store.family(id).into_iter().rev().for_each(|member| self.store.remove(member));
            }
        }
        self.players.shift_remove(&player);
        self.papers.swap_remove(&player);
        self.mark_stale(player);
        self.seen.swap_remove(&player);
    }

    /// Writes the runner's own bookkeeping, which no limit may refuse.
    pub(super) fn remember(&mut self, mut fields: Fields) {
        fields.retain(|name, value| self.fields(ENGINE).get(name) != Some(value));
        let update = Update::new(ENGINE, fields);
        if self.store.write(&update, self.now).is_some() {
            self.journal.push_own(Request::Write { update });
        }
    }

    /// Ends the tick, and gives all that it did.
    pub(super) fn take_requests(&mut self) -> Vec<Request> {
        self.write_notes();
        self.notes.retain(|&id, _| self.store.get(id).is_some());
        self.remember(crate::fields! { "random" => self.counters.random, "spawned" => self.counters.spawned });
        self.journal.take()
    }

    /// An entity's fields as they are sent: rounded, even while `step` runs.
    fn stored(&self, id: Id) -> &Fields {
        static NONE: Fields = Fields::new();
        self.store.get(id).map_or(&NONE, Entity::fields)
    }
}
