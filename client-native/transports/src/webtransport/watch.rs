//! When a client uses a WebTransport session, and when it leaves it. It does no IO.
//!
//! Each of the client's datagrams has its time as a stamp, and each of the relay's repeats the last stamp that it got.
//! So a newer stamp proves both directions at once. `web/lib/watch.js` is the same for pages.

use baton_core::Millis;

/// While something is unanswered, a datagram leaves at least this often: a little slower than a 20 Hz game's.
const PROBE: Millis = 60.0;
/// The same while the session is not in use.
const SLOW_PROBE: Millis = 250.0;

/// Three lost datagrams in a row at worst, and less than the 250 ms for which motion is extrapolated.
const SILENCE: Millis = 200.0;
/// A session that is silent for this long is given up for a new one.
const DEAD: Millis = 5000.0;

/// How long the WebSocket is kept to after a failure. It doubles with each, so that a flapping link is left alone.
const HOLD: (Millis, Millis) = (1000.0, 30_000.0);

/// How often something crosses the idle WebSocket. Proxies close one after 55 s or more.
const KEEP_ALIVE: Millis = 15_000.0;

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    Probe,
    /// Also repeated, to keep the WebSocket open.
    UseWebTransport,
    UseSocket,
    GiveUp,
}

pub(super) struct Watch {
    /// While the session is in use: since when, and when that is next said again.
    used: Option<(Millis, Millis)>,
    hold: Millis,
    held_until: Millis,
    /// The newest stamp that has come back, and the time up to which one must.
    answered: Millis,
    wanted: Millis,
    rtt: Millis,
    /// How long an answer is overdue. Time in which the client did not run is left out.
    silence: Millis,
    polled_at: Millis,
    sent_at: Millis,
}

pub(super) fn stamp(now: Millis) -> u32 {
    now as u64 as u32
}

impl Watch {
    pub fn new(now: Millis) -> Self {
        let (now, long_ago) = (now.floor(), now.floor() - SLOW_PROBE);
        Self {
            used: None,
            hold: HOLD.0,
            held_until: now,
            answered: long_ago,
            wanted: long_ago,
            rtt: 0.0,
            silence: 0.0,
            polled_at: now,
            sent_at: long_ago,
        }
    }

    /// Notes that the session has carried something, of which the relay should hear in a datagram.
    pub fn expect_answer(&mut self, now: Millis) {
        if self.used.is_some() && !self.is_waiting() {
            (self.silence, self.polled_at) = (-self.rtt - PROBE, now);
        }
        self.wanted = now.floor();
    }

    pub fn sent_datagram(&mut self, now: Millis) {
        self.sent_at = now;
    }

    /// Takes the stamp in one of the relay's datagrams.
    pub fn heard(&mut self, now: Millis, echo: u32) {
        let age = f64::from(stamp(now).wrapping_sub(echo));
        if now.floor() - age > self.answered {
            (self.answered, self.rtt) = (now.floor() - age, age.min(DEAD));
            (self.silence, self.polled_at) = (self.silence.min(0.0), now);
        }
    }

    fn is_waiting(&self) -> bool {
        self.wanted > self.answered
    }

    /// What is due. Call it until `None`.
    pub fn poll(&mut self, now: Millis) -> Option<Action> {
        let passed = now - std::mem::replace(&mut self.polled_at, now);
        match self.used {
            None => {
                self.silence += passed.min(SLOW_PROBE);
                if self.answered >= self.held_until {
                    (self.used, self.wanted) = (Some((now, now + KEEP_ALIVE)), self.answered);
                    return Some(Action::UseWebTransport);
                } else if self.silence > DEAD {
                    return Some(Action::GiveUp);
                }
            }
            Some((since, repeat_at)) => {
                self.silence += if self.is_waiting() { passed.min(PROBE) } else { 0.0 };
                if self.silence > SILENCE {
                    let hold = if now - since > HOLD.1 { HOLD.0 } else { self.hold };
                    (self.used, self.held_until, self.hold) = (None, now + hold, (2.0 * hold).min(HOLD.1));
                    return Some(Action::UseSocket);
                } else if now >= repeat_at {
                    self.used = Some((since, now + KEEP_ALIVE));
                    return Some(Action::UseWebTransport);
                }
            }
        }
        (now >= self.deadline()).then(|| {
            self.sent_at = now;
            Action::Probe
        })
    }

    /// When to poll if nothing else happens.
    pub fn deadline(&self) -> Millis {
        match self.used {
            None => self.sent_at + SLOW_PROBE,
            Some(_) if self.is_waiting() => self.sent_at + PROBE,
            Some((_, repeat_at)) => repeat_at,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// The moves of a client that sends every `gap`, over a link that `works` at some times, up to `end`.
    fn moves(rtt: u32, gap: u32, end: u32, works: impl Fn(u32) -> bool) -> Vec<(u32, Action)> {
        let (mut watch, mut echoes, mut moves) = (Watch::new(0.0), VecDeque::new(), Vec::new());
        for time in 0..end {
            let (now, mut sent) = (f64::from(time), false);
            while let Some((_, echo)) = echoes.pop_front_if(|(at, _)| *at <= time) {
                watch.heard(now, echo);
            }
            if time % gap == 0 && watch.used.is_some() {
                watch.expect_answer(now);
                watch.sent_datagram(now);
                sent = true;
            }
            while let Some(action) = watch.poll(now) {
                match action {
                    Action::Probe => sent = true,
                    Action::GiveUp => return moves.into_iter().chain([(time, action)]).collect(),
                    _ => moves.push((time, action)),
                }
            }
            echoes.extend((sent && works(time)).then_some((time + rtt, time)));
        }
        moves
    }

    #[test]
    fn a_slow_link_is_kept_whether_the_game_is_busy_or_idle() {
        for gap in [16, 50, 300, 1000] {
            assert_eq!(moves(600, gap, 10_000, |_| true), [(600, Action::UseWebTransport)], "every {gap} ms");
        }
    }

    #[test]
    fn a_cut_is_noticed_a_round_trip_and_a_fifth_of_a_second_later() {
        let moves = moves(100, 10, 10_000, |time| time <= 1000);
        assert_eq!(moves, [(100, Action::UseWebTransport), (1301, Action::UseSocket), (6101, Action::GiveUp)]);
    }

    #[test]
    fn a_link_that_flaps_is_tried_ever_more_seldom() {
        let moves = moves(20, 10, 120_000, |time| time % 1000 < 600);
        let falls = moves.iter().filter(|(_, action)| *action == Action::UseSocket).count();
        assert!((6..=9).contains(&falls), "{moves:?}");
    }

    #[test]
    fn a_client_that_stood_still_does_not_blame_the_link() {
        let mut watch = Watch::new(0.0);
        watch.heard(10.0, 0);
        assert_eq!(watch.poll(10.0), Some(Action::UseWebTransport));
        watch.expect_answer(20.0);
        assert_eq!([watch.poll(3000.0), watch.poll(3000.0)], [Some(Action::Probe), None]);
    }
}
