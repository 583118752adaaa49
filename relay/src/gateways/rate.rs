//! A limit on what a peer may send that its room never sees, such as pings.

use std::time::{Duration, Instant};

/// Counts within one second at a time.
pub(super) struct PerSecond {
    since: Instant,
    count: u32,
}

impl PerSecond {
    pub fn new() -> Self {
        Self { since: Instant::now(), count: 0 }
    }

    /// Counts one more, and says whether this second has had no more than `most`.
    pub fn allows(&mut self, most: u32) -> bool {
        if self.since.elapsed() >= Duration::from_secs(1) {
            *self = Self::new();
        }
        self.count += 1;
        self.count <= most
    }
}
