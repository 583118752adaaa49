//! What a simulation needs to know of an entity besides its fields.

use super::convert::record;
use super::schema::Kind;
use crate::{Audience, Fields, Id, Millis, Value};

/// Starts the name under which spawns that only some may see are counted. Other players are not sent such a count.
pub(crate) const SECRET: char = '$';

/// The most that an entity's unrounded values may weigh: about fifty numbers. Further ones go on from their rounded values.
pub(crate) const EXACT_BYTES: usize = 1 << 10;

record! {
    /// The room keeps it as the entity's field `$step`, so it is part of every checkpoint and snapshot.
    /// No game sees that field. A client that predicts is sent its part of it with each confirmed tick.
    pub(crate) struct Note {
        /// The unrounded values of the fields that rounding has changed.
        pub exact: Fields,
        /// For an avatar: the command that its player holds, and whether other players may know it.
        pub held: Value,
        pub public: bool,
        /// For an avatar: its player sends a command for every tick, and holds none.
        pub paced: bool,
        /// For an avatar whose player holds no command: it has given one before.
        pub commanded: bool,
        /// For an avatar: how many entities of each kind its player's input has spawned.
        pub spawns: Fields,
        /// For an avatar: what its player is told as [`Confirmed::early`].
        pub early: Option<Millis>,
    }
}

record! {
    /// What a client that predicts needs to know of a tick, besides the fields of its entities.
    pub(crate) struct Confirmed {
        pub tick: u64,
        /// The number of the last of its commands that the rules have applied.
        pub input: u64,
        /// How long before its tick that command reached the rules. Negative if it was late.
        pub early: Option<Millis>,
        /// A list of the [`Noted`] that have changed. Only a client that predicts reads it.
        pub notes: Value,
    }
}

record! {
    pub(crate) struct Noted {
        pub id: Id,
        pub note: Note,
    }
}

impl Note {
    /// The `stored` fields as a simulation goes on from them. One that something else has written since stays as it is.
    pub fn unrounded(&self, stored: &Fields, kind: Kind) -> Fields {
        let mut fields = stored.clone();
        for (name, value) in self.exact.iter().filter(|(name, value)| rounds_to(value, stored, name, kind)) {
            fields.put(name, value.clone());
        }
        fields
    }

    /// What rounding took from a simulation's `result` when it became `stored`.
    pub fn exact_part(result: &Fields, stored: &Fields, kind: Kind) -> Fields {
        let (mut exact, mut weight) = (Fields::new(), 0);
        for (name, value) in result.iter().filter(|(name, _)| kind.get(name).step.is_some()) {
            let value = kind.get(name).limited(value);
            if stored.get(name) != Some(&value) && rounds_to(&value, stored, name, kind) {
                weight += name.len() + value.weight() + 8;
                if weight > EXACT_BYTES {
                    break;
                }
                exact.put(name, value);
            }
        }
        exact
    }

    /// The part that a viewer may know. `shows` says which of the entity's fields it is sent.
    pub fn shown(mut self, to_owner: bool, input: Kind, shows: impl Fn(&str) -> bool) -> Self {
        self.exact.retain(|name, _| shows(name));
        if !to_owner {
            let is_open = |name: &str| matches!(input.get(name).audience, Audience::All | Audience::Others);
            self.spawns.retain(|name, _| !name.starts_with(SECRET));
            self.held = match self.held.as_map() {
                _ if !self.public => Value::Null,
                Some(held) => held.iter().filter(|(name, _)| is_open(name)).cloned().collect::<Fields>().into(),
                None => self.held,
            };
        }
        Self { public: false, paced: false, early: None, ..self }
    }
}

fn rounds_to(value: &Value, stored: &Fields, name: &str, kind: Kind) -> bool {
    kind.get(name).conform(value).is_ok_and(|rounded| stored.get(name) == Some(&rounded))
}
