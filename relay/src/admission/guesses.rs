//! Slows down the guessing of a room's password.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use crate::names::RoomName;

const WINDOW: Duration = Duration::from_secs(60);
/// Past this many guessers, further ones share an allowance with their site, and past twice as many all share one. So
/// many addresses gain little.
const MAX_GUESSERS: usize = 64;

/// Wrong passwords given to one room in the current minute, by address.
///
/// Counting by room alone would let one stranger lock everybody out. As it is, that takes at least 65 sites.
#[derive(Clone)]
pub(crate) struct Guesses {
    allowed: u32,
    since: Instant,
    wrong: HashMap<Option<IpAddr>, u32>,
}

impl Guesses {
    pub fn new(allowed_per_minute: u32, now: Instant) -> Self {
        Self { allowed: allowed_per_minute, since: now, wrong: HashMap::new() }
    }

    /// Whether a password from this address may be checked at all.
    pub fn may_try(&mut self, address: Option<IpAddr>, now: Instant) -> bool {
        if self.is_over(now) {
            *self = Self::new(self.allowed, now);
        }
        self.wrong.get(&self.guesser(address)).is_none_or(|&wrong| wrong < self.allowed)
    }

    pub fn count_wrong(&mut self, address: Option<IpAddr>) {
        *self.wrong.entry(self.guesser(address)).or_default() += 1;
    }

    fn is_over(&self, now: Instant) -> bool {
        now - self.since >= WINDOW
    }

    fn guesser(&self, address: Option<IpAddr>) -> Option<IpAddr> {
        let subscriber = super::addresses::subscriber(address?);
        let has_place =
            |&(guesser, most): &(IpAddr, usize)| self.wrong.len() < most || self.wrong.contains_key(&Some(guesser));
        let choices = [(subscriber, MAX_GUESSERS), (site(subscriber), 2 * MAX_GUESSERS)];
        choices.into_iter().find(has_place).map(|(guesser, _)| guesser)
    }
}

/// The counts of rooms that have gone to sleep in the middle of a minute.
///
/// Only a room that has been guessed at is here, and a guess keeps a room awake for some seconds. So the limit on
/// open rooms bounds these too.
#[derive(Default)]
pub(super) struct SleepersGuesses {
    rooms: HashMap<RoomName, Guesses>,
    pruned_at: Option<Instant>,
}

impl SleepersGuesses {
    pub fn put(&mut self, room: RoomName, guesses: Guesses, now: Instant) {
        if self.pruned_at.is_none_or(|at| now - at >= WINDOW) {
            self.rooms.retain(|_, guesses| !guesses.is_over(now));
            self.pruned_at = Some(now);
        }
        if !guesses.wrong.is_empty() && !guesses.is_over(now) {
            self.rooms.insert(room, guesses);
        }
    }

    pub fn take(&mut self, room: &RoomName) -> Option<Guesses> {
        self.rooms.remove(room)
    }
}

/// One home or office may have a whole IPv6 /48, and so pass for 65,536 subscribers.
fn site(subscriber: IpAddr) -> IpAddr {
    match subscriber {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 80 << 80).into(),
        v4 => v4,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guesser_waits_out_the_minute_and_others_do_not() {
        let start = Instant::now();
        let at = |text: &str| Some(text.parse().unwrap());
        let mut guesses = Guesses::new(2, start);
        guesses.count_wrong(at("2001:db8::1"));
        assert!(guesses.may_try(at("2001:db8::1"), start));
        guesses.count_wrong(at("2001:db8::2"));
        assert!(!guesses.may_try(at("2001:db8::3"), start));
        assert!(guesses.may_try(at("192.0.2.1"), start));
        assert!(guesses.may_try(at("2001:db8::1"), start + WINDOW));
    }

    #[test]
    fn many_addresses_share_one_allowance() {
        let now = Instant::now();
        let mut guesses = Guesses::new(2, now);
        let mut checked = 0;
        for host in 0..=255 {
            let address = Some([192, 0, 2, host].into());
            if guesses.may_try(address, now) {
                guesses.count_wrong(address);
                checked += 1;
            }
        }
        assert_eq!(checked, 2 * MAX_GUESSERS + 2);
    }

    #[test]
    fn one_site_cannot_use_up_the_allowance_of_others() {
        let now = Instant::now();
        let mut guesses = Guesses::new(2, now);
        let at = |site, subnet| Some([0x2001, 0xdb8, site, subnet, 0, 0, 0, 1].into());
        (0..1000).for_each(|subnet| guesses.count_wrong(at(1, subnet)));
        assert!(!guesses.may_try(at(1, 1000), now));
        assert!(guesses.may_try(at(2, 7), now) && guesses.may_try(Some([192, 0, 2, 1].into()), now));
    }
}
