//! Runs the room's rules on this player's machine, while the room has it as host.

use crate::{Fields, Hosting, Result, RoomTime, Value};

/// Makes up for rounding between clocks, so that a tick that was due by the deadline is due when it is polled.
const MARGIN: f64 = 1e-6;

#[derive(Default)]
pub(super) struct Host {
    /// It may come after the first duties, which then wait for it.
    rules: Option<Box<dyn Hosting>>,
    duties: Vec<Value>,
}

impl Host {
    pub fn set_rules(&mut self, rules: Box<dyn Hosting>) {
        self.rules = Some(rules);
    }

    pub fn has_rules(&self) -> bool {
        self.rules.is_some()
    }

    pub fn waiting_duties(&self) -> usize {
        self.duties.len()
    }

    pub fn push(&mut self, duty: Value) {
        self.duties.push(duty);
    }

    /// Ends this player's term. A room that has been restarted does not know of it, and so never would.
    pub fn resign(&mut self) {
        self.duties = Vec::new();
        self.push(Fields::new().with("op", "stop").into());
    }

    pub fn deadline(&self) -> RoomTime {
        match &self.rules {
            Some(_) if !self.duties.is_empty() => RoomTime::LONG_AGO,
            rules => rules.as_ref().and_then(|rules| rules.poll_timeout()).map_or(RoomTime::NEVER, RoomTime::at),
        }
    }

    /// Hands the rules their duties.
    pub fn catch_up(&mut self, now: RoomTime) {
        if let Some(rules) = &mut self.rules {
            std::mem::take(&mut self.duties).iter().for_each(|duty| rules.handle_duty(now.millis() + MARGIN, duty));
        }
    }

    /// The next commit for the room, or an error in the rules.
    pub fn poll(&mut self, now: RoomTime) -> Option<Result<Value>> {
        self.rules.as_mut()?.poll_commit(now.millis() + MARGIN)
    }
}
