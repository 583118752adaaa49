//! Slows down the search for rooms by trying codes.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::addresses::public_subscriber;
use crate::names::RoomName;

const WINDOW: Duration = Duration::from_secs(60);
/// Codes that are remembered in all. Past it, an address that has tried few may still go on, and others may not.
const MOST_CODES: usize = 200_000;
const FEW: usize = 2;

/// The different codes that each public address has tried in the current minute.
///
/// Right ones count too: with `create`, every guess gets a room. A class that joins one room tries one code.
pub(crate) struct CodeGuesses {
    allowed: usize,
    since: Instant,
    tried: HashMap<IpAddr, HashSet<RoomName>>,
    count: usize,
}

impl CodeGuesses {
    pub fn new(allowed_per_minute: usize, now: Instant) -> Self {
        Self { allowed: allowed_per_minute, since: now, tried: HashMap::new(), count: 0 }
    }

    /// Counts a try, and says whether its answer may tell if the room is there.
    pub(super) fn may_try(&mut self, address: Option<IpAddr>, room: &RoomName, now: Instant) -> bool {
        let Some(subscriber) = public_subscriber(address).filter(|_| room.is_code()) else { return true };
        if now - self.since >= WINDOW {
            *self = Self::new(self.allowed, now);
        }
        let allowed = if self.count < MOST_CODES { self.allowed } else { self.allowed.min(FEW) };
        let tried = self.tried.entry(subscriber).or_default();
        if tried.len() < allowed {
            self.count += usize::from(tried.insert(room.clone()));
        }
        tried.contains(room)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_so_many_codes_a_minute_and_any_number_of_names() {
        let start = Instant::now();
        let mut guesses = CodeGuesses::new(2, start);
        let mut may_try = |address: &str, room: &str, now| {
            guesses.may_try(address.parse().ok(), &RoomName::parse(&Default::default(), room).unwrap().unwrap(), now)
        };
        let rooms = ["FFFF001", "FFFF002", "FFFF003", "ffff-001", "den"];
        assert_eq!(rooms.map(|room| may_try("2001:db8::1", room, start)), [true, true, false, true, true]);
        assert!(!may_try("2001:db8::2", "FFFF004", start));
        assert!(may_try("192.0.2.1", "FFFF004", start) && may_try("2001:db8::1", "FFFF004", start + WINDOW));
    }
}
