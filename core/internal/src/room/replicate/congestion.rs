//! Whose fault it is when a peer's reliable events pile up: a sender's that floods, or the peer's that does not read.
//!
//! A sender is held back once it has more than its share waiting for some peer. The share is small while that peer
//! reads, so that a flood delays it little, and large while it is away or stalled, so that it delays nobody else.

use crate::{Id, Limits, Millis, RoomTime};

/// The slowest that a peer with a full backlog may read: a third of a poor mobile link.
const BYTES_PER_MILLI: f64 = 16.0;

/// A peer that is further behind that rate than this is not reading.
const HICCUP: Millis = 1500.0;

/// A backlog this many times the limit ends the seat without waiting.
const HOPELESS: usize = 64;

/// A trusted server's backlog of this many times the limit holds back everyone. Shares alone add up to [`HOPELESS`]
/// among enough senders, and the room would end with its server.
const CROWDED: usize = 8;

/// The record of one spell of congestion, from a quarter of the backlog limit until the backlog is below that again.
#[derive(Default)]
pub(super) struct Congestion {
    /// The weight that each sender has added meanwhile.
    added: Vec<(Id, usize)>,
    /// Up to when its reading has kept to the rate, and the bytes that it had counted at the last look.
    read: Option<(RoomTime, usize)>,
    stalled: bool,
}

impl Congestion {
    pub fn begins_at(backlog_bytes: usize) -> usize {
        backlog_bytes / 4
    }

    pub fn add(&mut self, sender: Id, weight: usize) {
        match self.added.iter_mut().find(|(other, _)| *other == sender) {
            Some((_, added)) => *added += weight,
            None => self.added.push((sender, weight)),
        }
    }

    pub fn holds_back(&self, sender: Id, backlog_bytes: usize) -> bool {
        self.added_by(sender) > if self.stalled { 2 * backlog_bytes } else { Self::share(backlog_bytes) }
    }

    pub fn holds_back_everyone(server_backlog: usize, backlog_bytes: usize) -> bool {
        server_backlog / CROWDED >= backlog_bytes
    }

    /// What each sender may add while the peer reads.
    pub fn share(backlog_bytes: usize) -> usize {
        backlog_bytes / 8
    }

    pub fn added_by(&self, sender: Id) -> usize {
        self.added.iter().find(|(other, _)| *other == sender).map_or(0, |(_, added)| *added)
    }

    pub fn is_stalled(&self) -> bool {
        self.stalled
    }

    /// Takes how many bytes the peer has counted in all, and says how far behind the rate it is. Time away is not held against it.
    pub fn observe(&mut self, now: RoomTime, acked_bytes: usize, connected: bool) -> Millis {
        let (until, before) = self.read.filter(|_| connected).unwrap_or((now, acked_bytes));
        let until = now.min(until + acked_bytes.wrapping_sub(before) as f64 / BYTES_PER_MILLI);
        (self.read, self.stalled) = (Some((until, acked_bytes)), !connected || now - until > HICCUP);
        now - until
    }

    /// Whether a peer that is so far `behind`, and whose oldest event has this weight, has lost its seat.
    /// No player should wait for a spectator, so that has less time.
    pub fn is_fatal(behind: Millis, backlog: usize, oldest: usize, spectator: bool, limits: &Limits) -> bool {
        let patience = limits.backlog_time / if spectator { 8.0 } else { 1.0 } + oldest as f64 / BYTES_PER_MILLI;
        backlog / HOPELESS > limits.backlog_bytes || (backlog >= limits.backlog_bytes && behind > patience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sender_over_its_share_is_held_and_only_while_the_peer_reads() {
        let (mut congestion, [flooder, other]) = (Congestion::default(), [Id(1), Id(2)]);
        congestion.add(flooder, 200);
        congestion.add(other, 100);
        congestion.observe(RoomTime::ZERO, 0, true);
        assert_eq!(congestion.observe(RoomTime::at(2000.0), 40_000, true), 0.0);
        assert_eq!([flooder, other].map(|sender| congestion.holds_back(sender, 1000)), [true, false]);
        assert_eq!(congestion.observe(RoomTime::at(5000.0), 56_000, true), 2000.0);
        assert!(!congestion.holds_back(flooder, 1000));
    }
}
