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

#[cfg(feature = "json")]
impl Frame {
    /// The JSON text of its value form.
    pub fn to_json(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(64 + 96 * self.changes.len());
        entry(&mut out, "{\"time\":", &Value::from(self.time));
        out.extend_from_slice(if self.key { b",\"key\":true,\"changes\":[" } else { b",\"changes\":[" });
        for (index, change) in self.changes.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            change.write_json(&mut out);
        }
        out.extend_from_slice(b"]}");
        out
    }
}

#[cfg(feature = "json")]
impl Change {
    /// Nearly every change is a move, and building its value first would cost more than all the rest of recording.
    fn write_json(&self, out: &mut Vec<u8>) {
        let is_plain = |name: &Name| name.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_');
        match self {
            Self::Set { id, time, rest: false, teleport: false, set, remove }
                if remove.is_empty() && !set.is_empty() && set.iter().all(|(name, _)| is_plain(name)) =>
            {
                entry(out, "{\"op\":\"set\",\"id\":", id);
                entry(out, ",\"time\":", &Value::from(*time));
                for (index, (name, value)) in set.iter().enumerate() {
                    out.extend_from_slice(if index == 0 { b",\"set\":{\"" } else { b",\"" });
                    out.extend_from_slice(name.as_bytes());
                    entry(out, "\":", value);
                }
                out.extend_from_slice(b"}}");
            }
            other => entry(out, "", &other.to_value()),
        }
    }
}

#[cfg(feature = "json")]
fn entry(out: &mut Vec<u8>, lead: &str, value: &impl serde::Serialize) {
    out.extend_from_slice(lead.as_bytes());
    crate::model::value::json::write(out, value);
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

#[cfg(all(test, feature = "json"))]
mod tests {
    use super::*;
    use crate::fields;

    #[test]
    fn a_frames_text_is_that_of_its_value() {
        let sets = [
            fields! { "x" => 1.25, "hat_2" => fields! { "say" => "\"hi\"" } },
            fields! { "a \"b\"" => 1 },
            fields! { "$bytes" => "AA==" },
            fields! {},
        ];
        let mut changes = vec![Change::Despawn { id: Id(3) }];
        for (set, flags) in sets.iter().flat_map(|set| [0, 1, 2, 4].map(|flags| (set.clone(), flags))) {
            let remove = if flags == 4 { vec!["y".into()] } else { Vec::new() };
            changes.push(Change::Set {
                id: Id(1 << 40),
                time: 12.0,
                rest: flags == 1,
                teleport: flags == 2,
                set,
                remove,
            });
        }
        for (key, changes) in [(false, changes), (true, Vec::new())] {
            let frame = Frame { time: 50.0, key, changes };
            assert_eq!(String::from_utf8(frame.to_json()).unwrap(), frame.to_value().to_json());
        }
    }
}
