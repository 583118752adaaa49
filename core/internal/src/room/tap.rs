//! Turns what happens in a room into frames. Playing them into another room rebuilds the first, which serves
//! three ends: the inspector surveys that room to show the past, a seek takes its key frame, and watchers join it as a replay.

use std::collections::VecDeque;

use super::entities::Entity;
use super::formats::recording::{Change, Frame};
use super::state::State;
use crate::model::id::ENGINE;
use crate::model::schema::is_reserved;
use crate::wire::events::Event;
use crate::{Id, Map, Message, Millis, Name, Player, RoomInfo, RoomTime, SHARED, Schema, Target, Update, Value, Wire};

/// Lines in the inspector's list of events, and the weight of a payload that is shown in one.
const LOG_LINES: usize = 200;
const LOG_PAYLOAD: usize = 400;

/// A line in the inspector's list of events.
pub(super) struct Line {
    /// `None` until its frame is taken.
    pub time: Option<Millis>,
    pub what: &'static str,
    pub who: Name,
    pub subject: Name,
    pub detail: Value,
}

#[derive(Default)]
pub(super) struct Tap {
    changes: Vec<Change>,
    /// For each entity, the counts of changes and of descriptions that the frames so far hold.
    known: Map<Id, (u64, u64)>,
    info: RoomInfo,
    schema: Schema,
    names: Map<Id, Name>,
    log: VecDeque<Line>,
}

/// The engine's bookkeeping is left out: it holds the rules' random seed. So is saved data, which its player may
/// ask to have deleted.
fn is_recorded(id: Id) -> bool {
    id != ENGINE && !id.is_saved()
}

fn is_game_field(field: &str) -> bool {
    !is_reserved(field)
}

/// What the list of events calls a player.
fn label(player: &Player) -> Name {
    match (player.name.as_str(), player.slot) {
        ("", 0) => "A spectator".into(),
        (name, 0) => format!("{name} (spectator)").into(),
        ("", slot) => format!("Player {slot}").into(),
        (name, slot) => format!("{name} (slot {slot})").into(),
    }
}

fn whole(entity: &Entity, teleport: bool) -> Change {
    let (meta, Update { id, set, rest, time, .. }) =
        (entity.meta.clone(), entity.record.since(entity.id, 0, &is_game_field));
    let time = time.unwrap_or(0.0).round();
    Change::Entity { id, kind: meta.kind, owner: meta.owner, options: meta.options.into(), time, rest, teleport, set }
}

/// The whole room, parents before their children.
pub(super) fn key_frame(now: RoomTime, state: &State) -> Frame {
    let mut changes = vec![
        Change::Room { info: state.info().clone().into() },
        Change::Fields { fields: state.entities.schema().clone() },
    ];
    changes.extend(state.roster.players().map(|player| Change::Player { player: player.clone().into() }));
    changes
        .extend(state.entities.top_down().filter(|entity| is_recorded(entity.id)).map(|entity| whole(entity, false)));
    Frame { time: now.millis().floor(), key: true, changes }
}

impl Tap {
    pub fn new(state: &State) -> Self {
        Self {
            known: state.entities.iter().map(|entity| (entity.id, (entity.record.count(), entity.described))).collect(),
            info: state.info().clone(),
            schema: state.entities.schema().clone(),
            names: state.roster.players().map(|player| (player.id, label(player))).collect(),
            ..Self::default()
        }
    }

    /// What has changed since the last call.
    pub fn take_frame(&mut self, now: RoomTime, state: &State) -> Option<Frame> {
        let time = now.millis().floor();
        self.room(state);
        for line in self.log.iter_mut().rev().take_while(|line| line.time.is_none()) {
            line.time = Some(time);
        }
        (!self.changes.is_empty()).then(|| {
            let next = Vec::with_capacity(self.changes.len().min(256));
            Frame { time, key: false, changes: std::mem::replace(&mut self.changes, next) }
        })
    }

    pub fn log(&self) -> impl Iterator<Item = &Line> {
        self.log.iter()
    }

    fn name(&self, player: Option<Id>) -> Name {
        player.map_or_else(Name::default, |id| self.names.get(&id).cloned().unwrap_or("A player who has left".into()))
    }

    fn note(&mut self, what: &'static str, who: Option<Id>, subject: impl Into<Name>, detail: Value) {
        if self.log.len() == LOG_LINES {
            self.log.pop_front();
        }
        self.log.push_back(Line { time: None, what, who: self.name(who), subject: subject.into(), detail });
    }

    /// A join changes the room's state and declarations without an event, so these are compared.
    fn room(&mut self, state: &State) {
        if self.info != *state.info() {
            if self.info.phase != state.info().phase {
                self.note("phase", None, state.info().phase.as_str(), Value::Null);
            }
            self.info = state.info().clone();
            self.changes.push(Change::Room { info: state.info().clone().into() });
        }
        if self.schema != *state.entities.schema() {
            self.schema = state.entities.schema().clone();
            self.changes.push(Change::Fields { fields: state.entities.schema().clone() });
        }
    }

    pub fn entity(&mut self, state: &State, id: Id) {
        let Some(entity) = state.entities.get(id).filter(|_| is_recorded(id)) else { return };
        let record = entity.record.progress();
        let Some((count, described)) = self.known.insert(id, (record.count, entity.described)) else {
            if id.is_spawned() {
                self.note("spawn", entity.meta.owner, entity.meta.kind.clone(), Value::Null);
            }
            return self.changes.push(whole(entity, false));
        };
        let teleport = record.teleported > count;
        if described != entity.described || count < entity.floor {
            self.changes.push(whole(entity, teleport));
        } else if count < record.count {
            let Update { set, remove, rest, .. } = entity.record.since(id, count, &is_game_field);
            if !set.is_empty() || !remove.is_empty() || teleport || record.rested > count {
                self.changes.push(Change::Set { id, time: record.time.millis().round(), rest, teleport, set, remove });
            }
        }
    }

    pub fn despawn(&mut self, state: &State, id: Id) {
        self.entity(state, id);
        self.known.swap_remove(&id);
        self.changes.push(Change::Despawn { id });
        if let Some(entity) = state.entities.get(id).filter(|_| id.is_spawned()) {
            self.note("despawn", entity.meta.owner, entity.meta.kind.clone(), Value::Null);
        }
    }

    pub fn event(&mut self, state: &State, event: &Event) {
        match event {
            Event::Player { player } => {
                if self.names.insert(player.id, label(player)).is_none() {
                    self.note("join", Some(player.id), "", Value::Null);
                }
                self.changes.push(Change::Player { player: player.clone().into() });
            }
            Event::Left { id, reason } => {
                self.note("leave", Some(*id), reason.code.as_str(), reason.message.as_str().into());
                self.names.swap_remove(id);
                self.changes.push(Change::Left { id: *id, reason: reason.clone().into() });
            }
            _ => self.room(state),
        }
    }

    /// A message follows the state that it must be seen with, as on the wire.
    pub fn message(&mut self, state: &State, message: &Message, to: Target) {
        for id in [message.entity, message.from, Some(SHARED)].into_iter().flatten() {
            self.entity(state, id);
        }
        let receiver = if let Target::Player(id) = to { self.name(Some(id)).into() } else { to.to_value() };
        let weight = message.payload.weight();
        let payload =
            if weight > LOG_PAYLOAD { format!("(about {weight} bytes)").into() } else { message.payload.clone() };
        self.note("message", message.from, message.name.clone(), Value::list([receiver, payload]));
        self.changes.push(Change::Message { message: message.clone().into(), to });
    }
}
