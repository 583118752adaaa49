//! Version 1 of a recording's frames. `docs/inspector.md` is the specification.

use super::stored::{StoredError, StoredInfo, StoredMessage, StoredOptions, StoredPlayer};
use crate::model::convert::{operations, take};
use crate::{Error, Fields, Id, Millis, Name, Schema, Target, Value, Wire};

operations! {
    /// One thing that happened in a room.
    pub(in crate::room) enum Change {
        Room = "room" { info: StoredInfo },
        Fields = "fields" { fields: Schema },
        Player = "player" { player: StoredPlayer },
        Left = "left" { id: Id, reason: StoredError },
        /// An entity whole: it is new, or its description changed.
        Entity = "entity" {
            id: Id, kind: Name, owner: Option<Id>, options: StoredOptions,
            time: Millis, rest: bool, teleport: bool, set: Fields,
        },
        Set = "set" { id: Id, time: Millis, rest: bool, teleport: bool, set: Fields, remove: Vec<Name> },
        Despawn = "despawn" { id: Id },
        Message = "message" { message: StoredMessage, to: Target },
    }
}

/// What changed in a room at one moment, in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// Room time.
    pub time: Millis,
    /// It holds the whole room, so that playing can start here.
    pub key: bool,
    pub(in crate::room) changes: Vec<Change>,
}

impl Wire for Frame {
    fn to_value(&self) -> Value {
        let key = self.key.then_some(("key", true.into()));
        Value::map([("time", self.time.into())].into_iter().chain(key).chain([("changes", self.changes.to_value())]))
    }

    /// Changes of a kind that this version does not know are left out.
    fn from_value(value: &Value) -> crate::Result<Self> {
        let time = take::<Option<Millis>>(value, "time")?.filter(|time| (0.0..1e15).contains(time));
        let changes = take::<Vec<Value>>(value, "changes")?;
        Ok(Self {
            time: time.ok_or_else(|| Error::invalid("expected a frame with a time"))?,
            key: take(value, "key")?,
            changes: changes.iter().filter_map(|change| Change::read(change).transpose()).collect::<Result<_, _>>()?,
        })
    }
}
