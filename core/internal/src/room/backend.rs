//! What a room remembers of a game's own server.

use crate::{Result, RoomTime, Value};

#[derive(Default)]
pub(super) struct Backend {
    /// Until when the room stays open with nobody in it.
    pub reserved_until: Option<RoomTime>,
    /// The same, whoever comes and goes meanwhile.
    pub kept_until: Option<RoomTime>,
    /// The number of the last call to the rules.
    pub calls: u64,
    pub answers: Vec<(u64, Result<Value>)>,
}

impl Backend {
    pub fn note_answer(&mut self, call: u64, answer: Result<Value>) {
        // A host's commit can name any call, but none is ever made to a host.
        self.answers.extend((1..=self.calls).contains(&call).then_some((call, answer)));
    }
}
