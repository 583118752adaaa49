//! What was sent and what was seen of it.
//!
//! A move's `x` is its number within the room, so the traffic needs no field for measuring and an
//! observer needs to know nothing of ids. A message holds its number, and each server numbers a room's bullets in
//! the order of firing.

use hdrhistogram::Histogram;
use tokio::time::Instant;

use super::Load;

/// Positions run from 100.00 to 999.99, and then repeat.
const FIRST: usize = 10_000;
const PLACES: usize = 90_000;

/// Decoding everything for everyone would cost the generator more than the server. Every ninth
/// player does, which in rooms of 8 is one in each place of the order of writing.
pub fn is_observer(player: usize) -> bool {
    player.is_multiple_of(9)
}

/// A move, a message or a shot.
#[derive(Clone, Copy)]
struct Sent {
    by: usize,
    at: Instant,
    counts: bool,
}

struct Room {
    moves: Vec<Sent>,
    events: Vec<Sent>,
    observers: u64,
}

/// How one kind of traffic has reached the observers.
pub struct Reach {
    /// Each should reach every observer in its room but its maker.
    pub expected: u64,
    /// In microseconds, from a write to an observer's read.
    pub latency: Histogram<u64>,
}

impl Reach {
    fn new() -> Self {
        Self { expected: 0, latency: histogram() }
    }

    fn note(&mut self, Sent { by, at, counts }: Sent, observer: usize, now: Instant) {
        if counts && by != observer {
            self.latency += (now - at).as_micros() as u64;
        }
    }
}

fn histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are within its precision")
}

pub struct Tally {
    load: Load,
    rooms: Vec<Room>,
    /// For each observer and each player in its room: one more than the newest move seen.
    newest: Vec<Vec<usize>>,
    pub moving: bool,
    pub counting: bool,

    pub moves: Reach,
    /// Messages, or shots.
    pub events: Reach,
    /// The ends of bullets that observers have seen, warm-up included.
    pub despawns: u64,
    pub bytes: u64,
    /// In microseconds, from when a turn was due to its write.
    pub lag: Histogram<u64>,
}

impl Tally {
    pub fn new(load: Load) -> Self {
        let observers = |room: usize| (room * load.players..).take(load.players).filter(|&n| is_observer(n)).count();
        let room = |room| Room { moves: Vec::new(), events: Vec::new(), observers: observers(room) as u64 };
        Self {
            load,
            rooms: (0..load.rooms).map(room).collect(),
            newest: (0..load.total()).map(|n| vec![0; if is_observer(n) { load.players } else { 0 }]).collect(),
            moving: false,
            counting: false,
            moves: Reach::new(),
            events: Reach::new(),
            despawns: 0,
            bytes: 0,
            lag: histogram(),
        }
    }

    /// Whether a player is to act on the turn that was `due`.
    pub fn take_turn(&mut self, due: Instant) -> bool {
        if self.counting {
            self.lag += due.elapsed().as_micros() as u64;
        }
        self.moving && self.load.hz > 0
    }

    /// Where `player` moves to.
    pub fn next_move(&mut self, player: usize) -> [f64; 2] {
        let (sent, expected, room) = self.send(player);
        let number = room.moves.len();
        room.moves.push(sent);
        self.moves.expected += expected;
        [number, 7 * number].map(|n| (FIRST + n % PLACES) as f64 / 100.0)
    }

    /// The number of a message or a shot of `player`'s.
    pub fn next_event(&mut self, player: usize) -> usize {
        let (sent, expected, room) = self.send(player);
        let number = room.events.len();
        room.events.push(sent);
        self.events.expected += expected;
        number
    }

    fn send(&mut self, player: usize) -> (Sent, u64, &mut Room) {
        let room = &mut self.rooms[player / self.load.players];
        let expected = if self.counting { room.observers - u64::from(is_observer(player)) } else { 0 };
        (Sent { by: player, at: Instant::now(), counts: self.counting }, expected, room)
    }

    pub fn received(&mut self, bytes: usize) {
        self.bytes += if self.counting { bytes as u64 } else { 0 };
    }

    pub fn saw_move(&mut self, observer: usize, x: f64, now: Instant) {
        let moves = &self.rooms[observer / self.load.players].moves;
        let place = ((x * 100.0).round() as usize).wrapping_sub(FIRST);
        let Some(since) = moves.len().checked_sub(place.saturating_add(1)) else { return };
        let number = place + since / PLACES * PLACES;
        let newest = &mut self.newest[observer][moves[number].by % self.load.players];
        if number >= *newest {
            *newest = number + 1;
            self.moves.note(moves[number], observer, now);
        }
    }

    pub fn saw_event(&mut self, observer: usize, number: usize, now: Instant) {
        if let Some(&sent) = self.rooms[observer / self.load.players].events.get(number) {
            self.events.note(sent, observer, now);
        }
    }
}
