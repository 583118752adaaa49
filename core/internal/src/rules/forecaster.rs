//! Runs the rules ahead of the authority, on a world of what one player can see.
//!
//! The world holds the last confirmed tick, and all that is foreseen is one open transaction on it. When the authority
//! confirms another tick, that is undone, the news is written, and the ticks since are replayed.

use super::effects::{Dated, Effects};
use super::forecast::{Confirmation, Forecast, Question, Setting, Sighting};
use super::hooks::Rules;
use super::inputs::InputQueue;
use super::simulate::{move_avatar, step_world};
use super::stepping::Ended;
use super::world::World;
use crate::model::Meta;
use crate::model::command::{InputCommand, ticks, time_of};
use crate::model::limits::INPUT_BACKLOG;
use crate::model::note::{Note, Noted};
use crate::store::{Savepoint, Store};
use crate::{
    Error, Fields, Id, IdSet, Limits, Map, Message, Millis, Name, PLAYER_KIND, Player, Request, Schema, Update, Value,
    Wire,
};

/// The furthest that `step` runs ahead of the last confirmed tick. It covers two slow links in a row, as in a
/// hosted room, with a resend on each. `move` alone is cheap, and goes as far as the authority would catch up.
const MOST_AHEAD: Millis = 1500.0;

/// For how long after its tick a wrongly guessed effect may still turn out right.
const DOUBT: Millis = 500.0;

/// What is foreseen beyond the confirmed tick.
struct Run {
    transaction: Savepoint,
    /// The notes of the confirmed tick, which no transaction covers.
    notes: Map<Id, Note>,
    alone: bool,
    /// The ticks at which it began, and that it has reached.
    first: u64,
    tick: u64,
    inputs: Map<Id, InputQueue>,
    effects: Vec<Dated>,
    /// The entities that it has spawned, and the fields that those of its last tick began with.
    spawned: IdSet,
    origins: Map<Id, Fields>,
    /// Those that its last tick despawned.
    ended: Vec<Ended>,
}

/// Predicts with [`Rules`].
pub(crate) struct Forecaster {
    rules: Box<dyn Rules>,
    kinds: Vec<Name>,
    world: World,
    me: Id,
    players: Vec<Player>,
    /// The last confirmed tick, and the last of this player's commands in it.
    confirmed: u64,
    applied: u64,
    /// The newest tick that has been run. Running it again is a replay.
    newest: u64,
    /// The same of this player's commands, since one that is late moves on to a newer tick.
    newest_command: u64,
    run: Option<Run>,
    effects: Effects,
}

impl Forecaster {
    /// One that has yet to be told of the room.
    pub fn new(rules: Box<dyn Rules>) -> Self {
        let (kinds, world, me, players, effects) =
            (rules.predict(), World::default(), Id(0), Vec::new(), Effects::default());
        Self {
            rules,
            kinds,
            world,
            me,
            players,
            confirmed: 0,
            applied: 0,
            newest: 0,
            newest_command: 0,
            run: None,
            effects,
        }
    }

    pub fn answer(&mut self, Question { confirmations, writes, commands, tick, alone, twice }: Question) -> Forecast {
        let (mut forecast, mut heard) = (Forecast::default(), Vec::new());
        let goes_on = self.run.as_ref().is_some_and(|run| run.alone == alone && run.tick <= tick);
        if !goes_on || !confirmations.is_empty() || !writes.is_empty() {
            self.rewind();
        }
        confirmations.into_iter().for_each(|confirmation| self.confirm(confirmation, &mut heard));
        writes.iter().for_each(|update| self.write(update));
        // Both go back when the room has come back from a checkpoint.
        self.newest = self.newest.min(tick);
        self.newest_command = self.newest_command.min(commands.last().map_or(self.applied, |last| last.seq));
        if tick > 0 {
            if twice {
                forecast.errors.extend(self.find_impurity(&commands, tick, alone));
            }
            let mut run = self.run.take().unwrap_or_else(|| self.begin(&commands, tick, alone));
            self.queue_commands(&mut run, &commands);
            while self.advance(&mut run, tick, &mut forecast) {}
            forecast.entities = self.sightings(&run);
            self.newest = self.newest.max(run.tick);
            self.run = Some(run);
        }
        let foreseen = self.run.as_ref().map_or(&[][..], |run| &run.effects);
        let forget_before = self.confirmed.saturating_sub(ticks(DOUBT, self.world.info.hz));
        forecast.effects.extend(self.effects.settle(&heard, foreseen, forget_before));
        forecast
    }

    fn rewind(&mut self) {
        if let Some(Run { transaction, notes, .. }) = self.run.take() {
            self.world.store.undo(transaction).into_iter().for_each(|id| self.world.mark_stale(id));
            self.world.notes = notes;
        }
    }

    fn confirm(&mut self, confirmation: Confirmation, heard: &mut Vec<Dated>) {
        let Confirmation { confirmed, entities, gone, effects, setting } = confirmation;
        setting.into_iter().for_each(|setting| self.adopt(setting));
        (self.confirmed, self.applied) = (confirmed.tick, confirmed.input);
        heard.extend(effects.into_iter().map(|effect| (confirmed.tick, effect)));
        for id in gone {
            self.world.store.remove(id);
            self.world.notes.swap_remove(&id);
            self.world.mark_stale(id);
        }
        for Sighting { update, meta, .. } in entities {
            let (id, meta) = (update.id, meta.unwrap_or_default());
            match self.world.store.get(id).map(|entity| entity.meta == meta) {
                None => self.world.insert(meta, &Update::new(id, Fields::new())),
                Some(false) => self.world.store.describe(id, |old| *old = meta),
                Some(true) => {}
            }
            self.write(&Update {
                teleports: update.teleports,
                ..Update::between(id, self.world.fields(id), update.set)
            });
        }
        let notes = Vec::<Noted>::from_value(&confirmed.notes).unwrap_or_default();
        self.world.notes.extend(notes.into_iter().map(|noted| (noted.id, noted.note)));
    }

    fn adopt(&mut self, Setting { me, info, schema, players, limits }: Setting) {
        if self.me == Id(0) {
            let limits = Limits { fields: limits.fields, nesting: limits.nesting, ..Limits::default() };
            // The room's own limits on entities and state are the authority's to keep.
            self.world.store = Store::new(Schema::new(), Limits { entities: 1 << 24, state_bytes: 1 << 30, ..limits });
            let shared = Meta { kind: crate::SHARED_KIND.into(), ..Default::default() };
            self.world.insert(shared, &Update::default());
        }
        if schema != *self.world.store.schema() {
            self.world.store.declare(schema).into_iter().for_each(|id| self.world.mark_stale(id));
        }
        (self.me, self.world.info, self.players) = (me, info, players);
    }

    fn write(&mut self, update: &Update) {
        self.world.store.write(update, self.world.now);
        self.world.mark_stale(update.id);
    }

    /// Seats the players whose avatars are in view, or this one `alone`.
    fn seat_players(&mut self, alone: bool) {
        let world = &mut self.world;
        let in_view = |player: &&Player| world.store.get(player.id).is_some() && (!alone || player.id == self.me);
        let players: Map<Id, Player> = self.players.iter().filter(in_view).map(|it| (it.id, it.clone())).collect();
        if players != world.players {
            let old = std::mem::replace(&mut world.players, players);
            old.keys()
                .chain(world.players.keys())
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| world.mark_stale(id));
        }
    }

    fn begin(&mut self, commands: &[InputCommand], goal: u64, alone: bool) -> Run {
        self.seat_players(alone);
        let world = &mut self.world;
        let queue =
            |id: Id| InputQueue::resumed(if id == self.me { self.applied } else { 0 }, world.notes.get(&id), None);
        let inputs = world.players.keys().map(|&id| (id, queue(id))).collect();
        // Paced commands are waited for, so the avatar is as of the last one, whichever tick has been confirmed.
        let waited_for = self.kinds.is_empty()
            && world.notes.get(&self.me).is_none_or(|note| note.held == Value::Null)
            && commands.first().is_none_or(|first| first.paced);
        let before_first = commands.first().and_then(|first| first.tick).map_or(goal, |first| first.saturating_sub(1));
        let tick = if waited_for { before_first } else { self.confirmed };
        let (notes, transaction) = (world.notes.clone(), world.store.begin());
        let (effects, spawned, origins, ended) = Default::default();
        Run { transaction, notes, alone, first: tick, tick, inputs, effects, spawned, origins, ended }
    }

    /// Gives the run those of this player's `commands` that it does not have yet.
    fn queue_commands(&self, run: &mut Run, commands: &[InputCommand]) {
        if let Some(own) = run.inputs.get_mut(&self.me) {
            commands.iter().for_each(|command| own.push(self.world.now, command.clone(), self.world.info.hz));
        }
    }

    /// Runs one more tick, unless the run has reached its cap, or `goal` with all this player's commands taken.
    fn advance(&mut self, run: &mut Run, goal: u64, forecast: &mut Forecast) -> bool {
        let (hz, rules, world) = (self.world.info.hz, &*self.rules, &mut self.world);
        // Late taps take a tick each. Stopping before the last of them would take back what it has caused.
        let has_more = run.inputs.get(&self.me).is_some_and(|own| !own.is_empty());
        let most = ticks(if self.kinds.is_empty() { INPUT_BACKLOG } else { MOST_AHEAD }, hz);
        if (run.tick >= goal && !has_more) || run.tick - run.first >= most {
            return false;
        }
        run.tick += 1;
        world.now = time_of(run.tick, hz);
        let (replay, mut errors, mut inputs) = (run.tick <= self.newest, Vec::new(), Map::default());
        let moves_others = self.kinds.iter().any(|kind| **kind == *PLAYER_KIND);
        for (&player, queue) in &mut run.inputs {
            let Some(turn) = queue.take(run.tick, hz, false).pop() else { continue };
            let (command, own) = (world.store.schema().clamp_input(&turn.command), player == self.me);
            let repeated = turn.seq.map_or(replay, |seq| seq <= self.newest_command);
            self.newest_command = self.newest_command.max(turn.seq.unwrap_or(0));
            if (own || moves_others) && turn.command != Value::Null {
                let moved = move_avatar(rules, world, player, &command, repeated || !own);
                errors.extend(moved.unwrap_or_else(Some).filter(|_| own && !turn.idle));
            }
            inputs.insert(player, command);
        }
        if !self.kinds.is_empty() {
            let stepped = step_world(rules, world, run.tick, &self.kinds, inputs);
            run.ended = stepped.ended;
            errors.extend(stepped.errors);
        }
        // The game heard of a failure when the tick first ran.
        forecast.errors.extend(errors.into_iter().filter(|_| !replay));
        run.origins.clear();
        world.forget_note_edits();
        for request in world.journal.take() {
            match request {
                Request::Send { name, payload, options, .. } => {
                    let message =
                        Message { name, payload, authority: true, entity: options.entity, ..Message::default() };
                    if options.effect { run.effects.push((run.tick, message)) } else { forecast.effects.push(message) }
                }
                Request::Spawn { id, set, .. } => {
                    run.spawned.insert(id);
                    run.origins.insert(id, set);
                }
                _ => {}
            }
        }
        true
    }

    fn sightings(&self, run: &Run) -> Vec<Sighting> {
        let is_predicted = |id: Id, kind: &Name| id == self.me || (!run.alone && self.kinds.contains(kind));
        let sighting = |id: Id, meta: &Meta, fields: &Fields, teleports: u32, ends: bool| {
            is_predicted(id, &meta.kind).then(|| Sighting {
                update: Update { teleports: Some(teleports), ..Update::new(id, fields.clone()) },
                meta: run.spawned.contains(&id).then(|| meta.clone()),
                origin: run.origins.get(&id).cloned(),
                ends,
            })
        };
        let store = &self.world.store;
        let living =
            store.iter().filter_map(|it| sighting(it.id, &it.meta, it.fields(), it.record.progress().teleports, false));
        // A key can pass to a new entity within the tick.
        let ended = run.ended.iter().filter(|it| store.get(it.id).is_none());
        living.chain(ended.filter_map(|it| sighting(it.id, &it.meta, &it.fields, it.teleports, true))).collect()
    }

    /// Runs the ticks up to `goal` twice, and names the first field that differs.
    fn find_impurity(&mut self, commands: &[InputCommand], goal: u64, alone: bool) -> Option<Error> {
        // All of it counts as a replay, and none as the first run of a command.
        let before = (self.newest, self.newest_command);
        (self.newest, self.newest_command) = (u64::MAX, u64::MAX);
        let [first, second] = [(); 2].map(|()| {
            self.rewind();
            let (mut run, mut film) = (self.begin(commands, goal, alone), Vec::new());
            self.queue_commands(&mut run, commands);
            while self.advance(&mut run, goal, &mut Forecast::default()) {
                let entity = |it: Sighting| {
                    let kind = self.world.entity(it.update.id).map(|thing| Name::from(thing.kind)).unwrap_or_default();
                    (it.update.id, (kind, it.update.set))
                };
                film.push((run.tick, self.sightings(&run).into_iter().map(entity).collect::<Map<_, _>>()));
            }
            self.run = Some(run);
            film
        });
        self.rewind();
        (self.newest, self.newest_command) = before;
        let ((tick, first), (_, second)) = first.into_iter().zip(second).find(|(first, second)| first != second)?;
        let (id, (kind, _)) = first.iter().chain(&second).find(|(id, _)| first.get(*id) != second.get(*id))?;
        let difference = match first.get(id).zip(second.get(id)) {
            Some(((_, a), (_, b))) => {
                let (name, _) = a.iter().chain(b.iter()).find(|(name, _)| a.get(name) != b.get(name))?;
                let [a, b] = [a, b].map(|fields| fields.get(name).cloned().unwrap_or_default());
                format!("{kind}.{name} of entity {id} was {a:?} and then {b:?}")
            }
            None => format!("{kind} {id} existed only once"),
        };
        Some(Error::invalid(format!(
            "the rules are not pure: tick {tick} ran twice from the same state, and {difference}"
        )))
    }
}
