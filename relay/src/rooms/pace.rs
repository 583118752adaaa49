//! When a room takes its turns.
//!
//! In a turn a room reads what has come, does what is due and writes what results. While the relay has time to spare,
//! anything that comes starts a turn. On a busy relay a lively room takes them in *rounds*: one each send interval, and
//! one at each tick of its rules. That spares the kernel a wake-up and a write for each message, and brings the room into
//! the processor's cache once rather than once for each player.

use std::sync::LazyLock;
use std::time::Duration;

use baton_internal::Millis;
use tokio::time::Instant;

/// How late an idle runtime's timers fire.
const TIMER_GRAIN: Millis = 2.0;
/// The most that one late wake-up counts for. The interval widens to at most twice this.
const LATEST: Millis = 100.0;
/// How long a room counts messages before it decides whether to work in rounds.
const REVIEW: Millis = 1000.0;
/// A read that finds nothing costs about a quarter of a wake-up.
const LEAST_MESSAGES_PER_READ: f64 = 0.25;
/// Rounds start only at this many points in an interval, so that one wake-up serves several rooms.
const SLOTS: f64 = 8.0;
/// Rooms start their clocks at multiples of this, so that at 20, 30 or 60 ticks a second their ticks share wake-ups too.
const CLOCK_GRAIN: Millis = 1000.0 / 120.0;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The next tick of a room's own rules, unless one is running, and the time between two.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    pub next: Option<Millis>,
    pub period: Millis,
}

pub(super) struct Pace {
    configured: Millis,
    /// When the room's clock was at 0, counted from [`EPOCH`].
    origin: Millis,
    /// How late the room's deadlines have lately been met, and when its last turn began.
    lateness: Millis,
    turn_at: Millis,
    /// Messages since the last review.
    heard: usize,
    reviewed_at: Millis,
    round_at: Option<Millis>,
    ticks: Option<Ticks>,
}

impl Pace {
    pub fn new(send_interval: Millis) -> Self {
        let now = EPOCH.elapsed().as_secs_f64() * 1000.0;
        Self::starting_at(now - now % CLOCK_GRAIN, send_interval)
    }

    fn starting_at(origin: Millis, configured: Millis) -> Self {
        Self {
            configured,
            origin,
            lateness: 0.0,
            turn_at: 0.0,
            heard: 0,
            reviewed_at: 0.0,
            round_at: None,
            ticks: None,
        }
    }

    /// A moment just past from which the room is to count its time.
    pub fn origin(&self) -> Instant {
        *EPOCH + Duration::from_secs_f64(self.origin / 1000.0)
    }

    /// Begins a turn of a room whose deadline was `due`. On an overloaded thread every room is late, so all of them
    /// send less often.
    pub fn wake(&mut self, now: Millis, due: Millis) {
        let late = now - due.max(std::mem::replace(&mut self.turn_at, now));
        if late >= 0.0 {
            self.lateness += ((late - TIMER_GRAIN).clamp(0.0, LATEST) - self.lateness) / 8.0;
        }
    }

    pub fn heard(&mut self) {
        self.heard += 1;
    }

    pub fn is_in_rounds(&self) -> bool {
        self.round_at.is_some()
    }

    /// When the next round is, if the room works in rounds.
    pub fn round_at(&self) -> Option<Millis> {
        let at = self.round_at?;
        Some(self.tick_round().unwrap_or(at - (self.origin + at) % (self.configured / SLOTS).max(1.0)))
    }

    /// The next tick, if it comes before the next round or so soon after that it takes its place.
    fn tick_round(&self) -> Option<Millis> {
        let latest = self.round_at? + self.interval() / 2.0;
        self.ticks?.next.filter(|&tick| tick <= latest)
    }

    /// Whether a round is due. If so, it plans the next.
    pub fn take_round(&mut self, now: Millis) -> bool {
        let Some(at) = self.tick_round().or(self.round_at).filter(|_| self.round_at() <= Some(now)) else {
            return false;
        };
        // A round that was only just missed keeps its rhythm.
        self.round_at = Some(if now - at < self.interval() { at } else { now } + self.interval());
        true
    }

    /// Ends a turn, and starts or ends rounds. Without `can_wait` they end at once; `busy` is asked only now and then.
    pub fn review(&mut self, now: Millis, peers: usize, ticks: Option<Ticks>, can_wait: bool, busy: impl Fn() -> bool) {
        let (elapsed, interval) = (now - self.reviewed_at, self.interval());
        (self.ticks, self.round_at) = (ticks, self.round_at.filter(|_| can_wait));
        if elapsed >= REVIEW {
            let reads = peers as f64 * elapsed / ticks.map_or(interval, |ticks| ticks.period.min(interval));
            let pays = self.heard as f64 >= LEAST_MESSAGES_PER_READ * reads && interval <= 2.0 * LATEST;
            self.round_at = (peers > 0 && can_wait && pays && busy()).then(|| self.round_at.unwrap_or(now + interval));
            (self.heard, self.reviewed_at) = (0, now);
        }
    }

    /// What the room itself is to wait between frames. Rounds do the waiting for it, unless ticks make them come too soon.
    pub fn send_interval(&self) -> Millis {
        let spaced = self.ticks.is_none_or(|ticks| ticks.period >= 0.95 * self.interval());
        if self.is_in_rounds() && spaced { 0.0 } else { self.interval() }
    }

    fn interval(&self) -> Millis {
        self.configured.max(2.0 * self.lateness)
    }
}

#[cfg(test)]
mod tests {
    use super::{Pace, Ticks};

    #[test]
    fn the_interval_widens_under_overload_and_comes_back() {
        let (mut pace, mut now) = (Pace::new(16.0), 0.0);
        let mut after = |wakes, late| {
            for _ in 0..wakes {
                now += 10_000.0;
                pace.wake(now, now - late);
            }
            pace.send_interval()
        };
        assert_eq!(after(50, 1.0), 16.0);
        assert!((70.0..80.0).contains(&after(50, 40.0)));
        assert!(after(50, 5000.0) <= 200.0);
        assert_eq!(after(50, 1.0), 16.0);
    }

    #[test]
    fn rounds_are_for_a_lively_room_that_can_wait_on_a_busy_relay() {
        let after_a_second = |interval, messages, can_wait, busy| {
            let mut pace = Pace::starting_at(0.0, interval);
            (0..messages).for_each(|_| pace.heard());
            pace.review(1000.0, 8, None, can_wait, || busy);
            pace
        };
        assert_eq!(after_a_second(50.0, 160, true, false).round_at(), None);
        assert_eq!(after_a_second(50.0, 160, false, true).round_at(), None);
        assert_eq!(after_a_second(50.0, 8, true, true).round_at(), None);
        assert_eq!(after_a_second(0.0, 160, true, true).round_at(), None);
        assert_eq!(after_a_second(1000.0, 160, true, true).round_at(), None);

        let mut pace = after_a_second(50.0, 160, true, true);
        assert!(!pace.take_round(1049.0) && pace.take_round(1053.0));
        assert_eq!((pace.round_at(), pace.send_interval()), (Some(1100.0), 0.0));
        pace.review(1054.0, 8, None, false, || true);
        assert_eq!((pace.round_at(), pace.send_interval()), (None, 50.0));
    }

    #[test]
    fn each_tick_has_a_round_and_the_interval_bounds_the_gaps() {
        let rounds = |interval, period: f64| {
            let (mut pace, mut tick, mut rounds) = (Pace::starting_at(0.0, interval), 1000.0 + period, Vec::new());
            (0..1000).for_each(|_| pace.heard());
            for now in (1000..=1080).map(f64::from) {
                rounds.extend(pace.take_round(now).then_some(now as u32 - 1000));
                tick += if now >= tick { period } else { 0.0 };
                pace.review(now, 8, Some(Ticks { next: Some(tick), period }), true, || true);
            }
            (rounds, pace.send_interval())
        };
        assert_eq!(rounds(16.0, 34.0), (vec![16, 34, 50, 68], 0.0));
        assert_eq!(rounds(32.0, 34.0), (vec![34, 68], 0.0));
        assert_eq!(rounds(50.0, 20.0), (vec![20, 40, 60, 80], 50.0));
    }
}
