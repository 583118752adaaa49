//! How far ahead of the room this player's ticks run, steered by the rules' reports of how early its commands come.

use crate::model::limits::INPUT_BACKLOG;
use crate::model::sorted::in_order;
use crate::{LocalTime, Millis};

/// The slowest command of each such interval is remembered, for so many intervals: about 25 seconds.
const INTERVAL: Millis = 200.0;
const INTERVALS: usize = 128;

/// The most that is allowed for stalls, beyond the usual way. TCP takes about a round trip and a half to resend a
/// packet, and up to [`MOST_SPARE`] of that is allowed for.
fn spare(usual: Millis) -> Millis {
    (100.0 + 1.5 * usual).min(MOST_SPARE)
}
const MOST_SPARE: Millis = 600.0;

/// A command that takes this much longer than usual has met a stall.
const STALL: Millis = 40.0;

/// Two seconds of a command for every tick show a link that loses one packet in twenty.
const LEARNING_INTERVALS: usize = 10;

/// How long commands take to reach the rules.
#[derive(Clone, Copy)]
struct Ways {
    median: Millis,
    second_slowest: Millis,
    slowest: Millis,
}

#[derive(Default)]
pub(super) struct Lead {
    /// How long commands took to reach the rules, and when the last interval began.
    transits: Vec<Millis>,
    began_at: LocalTime,
    measured: Option<Ways>,
}

impl Lead {
    pub fn observe(&mut self, now: LocalTime, transit: Millis) {
        match self.transits.last_mut().filter(|_| now - self.began_at < INTERVAL * 0.75) {
            Some(slowest) => *slowest = slowest.max(transit),
            None => {
                if self.transits.len() == INTERVALS {
                    self.transits.remove(0);
                }
                self.transits.push(transit);
                self.began_at = now;
                self.measure();
            }
        }
    }

    fn measure(&mut self) {
        let sorted = in_order(&self.transits);
        if let [.., second_slowest, slowest] = sorted[..] {
            self.measured = Some(Ways { median: sorted[(sorted.len() - 1) / 2], second_slowest, slowest });
        }
    }

    /// Whether too little is known of the link, so that every tick should have a command to measure it by.
    pub fn is_learning(&self) -> bool {
        self.transits.len() < LEARNING_INTERVALS
    }

    /// Whether a command has lately been held up.
    pub fn has_stalled(&self) -> bool {
        self.measured.is_some_and(|ways| ways.slowest - ways.median > STALL)
    }

    /// The lead that gets most commands there for their tick. `estimate` serves until there are reports.
    pub fn usual(&self, estimate: Millis) -> Millis {
        self.measured.map_or(estimate, |ways| ways.median).clamp(0.0, INPUT_BACKLOG)
    }

    /// The same for nearly all of them. A single stall is forgiven, so that it costs a good link nothing afterwards.
    pub fn safe(&self, estimate: Millis, period: Millis) -> Millis {
        let safe = |Ways { median, second_slowest, slowest }| {
            let way = if second_slowest - median > STALL { slowest } else { second_slowest };
            way.min(median + spare(median))
        };
        self.measured.map_or(estimate, safe).clamp(0.0, INPUT_BACKLOG) + period / 2.0 + 10.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stall_is_forgiven_and_a_second_is_allowed_for_until_it_is_forgotten() {
        let (mut lead, mut now) = (Lead::default(), 0.0);
        let mut after = |transits: &[Millis]| {
            for &transit in transits {
                now += INTERVAL;
                lead.observe(LocalTime::at(now), transit);
            }
            lead.safe(0.0, 20.0)
        };
        assert_eq!([after(&[50.0, 50.0, 900.0]), after(&[200.0]), after(&[50.0; INTERVALS])], [70.0, 245.0, 70.0]);
    }
}
