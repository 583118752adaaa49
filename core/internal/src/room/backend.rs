//! What a room remembers of a game's own server.

use crate::{Result, RoomTime, Value};

#[derive(Default)]
pub(super) struct Backend {
    /// Until when the room stays open with nobody in it.
    pub reserved_until: Option<RoomTime>,
    /// The same, whoever comes and goes meanwhile.
    pub kept_until: Option<RoomTime>,
    /// The identities that it is kept for, who pass its lock.
    pub awaited: Vec<String>,
    /// The number of the last call to the rules.
    pub calls: u64,
    pub answers: Vec<(u64, Result<Value>)>,
}

impl Backend {
    pub fn awaits(&self, identity: Option<&String>) -> bool {
        identity.is_some_and(|identity| self.awaited.contains(identity))
    }

    /// Once the whole party is back from its match, the room ends with its last player again.
    pub fn note_return(&mut self, identity: Option<&String>) {
        if self.awaits(identity) {
            self.awaited.retain(|awaited| Some(awaited) != identity);
            if self.awaited.is_empty() {
                (self.kept_until, self.reserved_until) = (None, None);
            }
        }
    }

    pub fn note_answer(&mut self, call: u64, answer: Result<Value>) {
        // A host's commit can name any call, but none is ever made to a host.
        self.answers.extend((1..=self.calls).contains(&call).then_some((call, answer)));
    }
}
