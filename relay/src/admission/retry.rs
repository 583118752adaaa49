//! Trying again while a room, or a game's queues, are between two relays.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::rooms::Registry;

/// The wait between tries doubles from the first to the last.
const FIRST_WAIT: Duration = Duration::from_millis(25);
const LAST_WAIT: Duration = Duration::from_millis(400);

pub(super) struct Retry {
    deadline: Instant,
    wait: Duration,
}

impl Retry {
    pub fn within(patience: Duration) -> Self {
        Self { deadline: Instant::now() + patience, wait: FIRST_WAIT }
    }

    /// Waits for the next try. Returns false at once if the time is up, or this relay is stopping.
    pub async fn pause(&mut self, rooms: &Registry) -> bool {
        if Instant::now() >= self.deadline || rooms.directory.is_stopping() {
            return false;
        }
        sleep(self.wait).await;
        self.wait = (2 * self.wait).min(LAST_WAIT);
        true
    }
}
