//! What a JavaScript engine gives the core: one function from a value to a value.

use crate::model::convert::record;
use crate::{Error, Fields, MaybeSend, Name, Result, RoomOptions, Schema, Value, Wire};

/// A game's script in its engine.
pub trait Script: MaybeSend {
    /// Runs a hook, and returns its [`pack`]ed outcome. An error means that the script was stopped in mid-course.
    fn call(&self, request: Value) -> Result<Value>;
}

record! {
    /// What must be known of a script before it runs.
    pub struct Description {
        /// Ticks a second.
        pub hz: u32,
        /// The version of the state that it keeps.
        pub version: u32,
        /// The field declarations.
        pub fields: Schema,
        /// The furthest back that lag compensation looks, in milliseconds.
        pub max_rewind: f64,
        /// The numbers of the hooks that it has. No other is called.
        pub hooks: Vec<u32>,
        /// What every room of the game has.
        pub room: RoomOptions,
        /// What a player's saved data starts as, if players have any.
        pub saved: Option<Fields>,
        /// Each queue's keys, by its name.
        pub queues: Fields,
        /// The messages that go on to other players.
        pub relay: Vec<Name>,
        /// The commands that players have, unless `allow` is a hook.
        pub grants: Vec<Name>,
        /// The kinds that `step` advances.
        pub predict: Vec<Name>,
        /// Tells these rules from others.
        pub fingerprint: String,
    }
}

/// An outcome as one value: `[result]`, or `[null, error]`.
pub fn pack(outcome: Result<Value>) -> Value {
    outcome.map_or_else(|error| vec![Value::Null, error.to_value()], |value| vec![value]).into()
}

/// The reverse of [`pack`]. `Null` stands for `[null]`.
pub fn unpack(packed: &Value) -> Result<Value> {
    match packed.as_list().unwrap_or_default() {
        [_, error, ..] => Err(Error::from_value(error)?),
        parts => Ok(parts.first().cloned().unwrap_or_default()),
    }
}
