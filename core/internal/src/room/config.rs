use super::ledger::Keeping;
use crate::{Limits, Millis};

/// How a room behaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RoomConfig {
    /// What it accepts.
    pub limits: Limits,
    /// The average gap between frames of state in a busy room. A quiet one forwards at once.
    pub send_interval: Millis,
    pub(crate) keeping: Keeping,
    pub(crate) standalone: bool,
}

impl Default for RoomConfig {
    fn default() -> Self {
        Self { limits: Limits::default(), send_interval: 16.0, keeping: Keeping::default(), standalone: false }
    }
}

/// The methods of a [`RoomConfig`] that `baton-core` leaves out.
pub trait Internals {
    /// Says what becomes of saved data, scores and posts.
    fn set_keeping(&mut self, keeping: Keeping);
}

impl Internals for RoomConfig {
    fn set_keeping(&mut self, keeping: Keeping) {
        self.keeping = keeping;
    }
}
