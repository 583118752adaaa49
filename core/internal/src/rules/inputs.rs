//! A player's commands, at the authority and on a page that predicts.
//!
//! A command that names a tick is held from that tick on. One that comes late counts from the next tick, together with
//! all others that are due by then, so no queue can stand. Only a tap keeps a tick to itself, unless taps come
//! as fast as ticks take them.
//!
//! An avatar that only `move` moves meets nothing, so it can wait. If its commands are paced, one for every tick, late
//! ones are caught up with when they come, and its player is never corrected for them.
//!
//! A command that names no tick is one step. Each tick earns one credit and each step costs one, so flooding or a fast
//! clock gains nothing, and a missing step is waited for.
//!
//! In each case a player who has been silent for a second takes steps with no input, so that nobody stops time. So does
//! one who has fallen two seconds behind in some other way, such as by skipping ticks.

use std::collections::VecDeque;

use crate::model::command::{InputCommand, period, ticks, time_of};
use crate::model::limits::INPUT_BACKLOG;
use crate::model::note::Note;
use crate::{Fields, Millis, RoomTime, Value};

/// A command is held for this long with no other behind it, and unused credit is kept for as long.
const SILENCE: Millis = 1000.0;

/// An honest page skips a tick now and then, so one in so many may go without a step.
const FORGIVEN: u64 = 10;

/// Steps that have been more than the credit for this long would stay so, and delay all later ones for good.
const STANDING: Millis = 400.0;

/// So many may stand in line all the same: a changed command leaves a tick early.
const SLACK: usize = 2;

/// Taps that share a tick stop being added once they have this many fields between them.
const MERGED_FIELDS: usize = 64;

/// A player with no step for this long is no longer timed by its steps.
const PAUSE: Millis = 400.0;

#[derive(Default)]
pub(super) struct InputQueue {
    /// Each with the time at which it came.
    queue: VecDeque<(InputCommand, RoomTime)>,
    /// The number of the last command queued; 0 before the first.
    last: u64,
    /// The last tick that was taken.
    taken: Option<u64>,
    /// Whether it has given a real command yet. From then on its time never stands still.
    commanded: bool,
    /// How many fewer steps than ticks it has taken since, less those that have been forgiven.
    behind: u64,

    /// Whether its commands name ticks.
    holds: bool,
    held: Value,
    seen: Option<Millis>,
    /// For how many ticks no command has been due.
    quiet: u64,
    /// Since which tick more than [`SLACK`] commands have been due, with no fewer than this many.
    overdue: Option<(u64, usize)>,
    /// Whether the last command that it took was paced, and the last tick for which it has taken a step.
    paced: bool,
    stepped: u64,

    credit: u64,
    /// After the rules themselves stood still, all credit is kept until this time, for steps still under way.
    owed_until: RoomTime,
    /// Since when more than [`SLACK`] steps have been waiting for credit.
    standing_since: Option<RoomTime>,
    /// The room time of the last step. Steps arrive in bunches but were made evenly,
    /// so stamping samples with this rather than the tick's time keeps motion smooth for others.
    stamp: Option<RoomTime>,
}

/// One step of one player.
#[derive(Default)]
pub(super) struct Turn {
    pub command: Value,
    pub seen: Option<Millis>,
    /// The number of the last command that it takes from the queue, and how early the latest of them came.
    pub seq: Option<u64>,
    pub early: Option<Millis>,
    /// The player has been silent for too long, and the command is empty. Or it has given none yet, and that is `Null`.
    pub idle: bool,
}

impl Turn {
    fn idle() -> Self {
        Self { command: Fields::new().into(), idle: true, ..Self::default() }
    }
}

impl InputQueue {
    /// For a player whose commands up to number `applied` are in the state of tick `taken`, and whose avatar has `note`.
    pub fn resumed(applied: u64, note: Option<&Note>, taken: Option<u64>) -> Self {
        let (held, paced) = note.map(|note| (note.held.clone(), note.paced)).unwrap_or_default();
        // A held command makes up for the ticks that nobody ran. Steps have credit for them instead.
        let taken = taken.filter(|_| held != Value::Null);
        // Silence leaves an empty command behind, so one counts as silence until the player gives another.
        let quiet = if held.as_map().is_some_and(<[_]>::is_empty) { u64::MAX } else { 0 };
        let holds = paced || held != Value::Null;
        let commanded = held != Value::Null || note.is_some_and(|note| note.commanded);
        Self { last: applied, taken, commanded, holds, held, quiet, paced, ..Self::default() }
    }

    /// Gives credit for the time in which nobody ran the rules.
    pub fn owe(&mut self, now: RoomTime, idle: Millis, hz: u32) {
        (self.credit, self.owed_until) = (ticks(idle.min(INPUT_BACKLOG), hz), now + SILENCE);
        self.stepped = ticks(now.millis() - idle - SILENCE, hz);
    }

    pub fn push(&mut self, now: RoomTime, command: InputCommand, hz: u32) {
        if command.seq <= self.last {
            return;
        }
        if command.tick.is_some() != self.holds {
            let Self { taken, commanded, behind, .. } = *self;
            let (holds, stepped) = (!self.holds, taken.unwrap_or(0));
            *self = Self { holds, paced: holds && command.paced, taken, commanded, behind, stepped, ..Self::default() };
        }
        self.last = command.seq;
        self.queue.drain(..self.queue.len().saturating_sub(ticks(INPUT_BACKLOG, hz) as usize));
        self.queue.push_back((command, now));
    }

    /// Whether command number `seq` is the one after the last that was queued.
    pub fn expects(&self, seq: u64) -> bool {
        self.last.checked_add(1) == Some(seq)
    }

    /// The command that the player holds; `Null` if it holds none.
    pub fn held(&self) -> &Value {
        if self.paced { &Value::Null } else { &self.held }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn has_commanded(&self) -> bool {
        self.commanded
    }

    pub fn is_paced(&self) -> bool {
        self.paced
    }

    /// Lets go of the held command, as for a player whose connection is gone.
    pub fn release(&mut self) {
        self.quiet = u64::MAX;
    }

    /// The steps to take at `tick`. With `catch_up` they include those of ticks that nobody ran.
    pub fn take(&mut self, tick: u64, hz: u32, catch_up: bool) -> Vec<Turn> {
        let missed = self.taken.replace(tick).filter(|_| catch_up).map_or(0, |taken| tick.saturating_sub(taken + 1));
        let now = time_of(tick, hz);
        if missed > 0 {
            self.owed_until = now + SILENCE;
        }
        let kept = ticks(if now < self.owed_until { INPUT_BACKLOG } else { SILENCE }, hz);
        let mut turns = if self.holds {
            self.take_ticks(tick, missed.min(ticks(INPUT_BACKLOG, hz)), kept, hz)
        } else if self.last > 0 {
            self.take_steps(now, 1 + missed, kept, hz)
        } else {
            Vec::new()
        };
        self.commanded |= turns.iter().any(|turn| !turn.idle);
        if self.commanded {
            let (most, due) = (kept + ticks(SILENCE, hz), u64::from(!tick.is_multiple_of(FORGIVEN)));
            turns.extend((turns.is_empty() && self.behind >= most).then(Turn::idle));
            self.behind = (self.behind + due).saturating_sub(turns.len() as u64).min(most);
        }
        turns
    }

    /// Takes a step for each tick up to `tick`. A held command makes up for `missed` ticks. After a paced one the next
    /// is waited for, going back no more than `kept` ticks.
    fn take_ticks(&mut self, tick: u64, missed: u64, kept: u64, hz: u32) -> Vec<Turn> {
        let (mut turns, oldest) = (Vec::new(), tick.saturating_sub(kept));
        if !self.paced {
            self.stepped = tick.saturating_sub(missed + 1);
        }
        loop {
            let mut due = self.stepped + 1;
            if self.paced {
                due = self.queue.front().map_or(u64::MAX, |(next, _)| next.tick.unwrap_or(0).max(due).max(oldest));
            }
            if due > tick {
                break;
            }
            turns.extend(self.take_held(due, hz));
            (self.stepped, self.stamp) = (due, self.paced.then(|| time_of(due, hz)));
        }
        if (1..oldest).contains(&self.stepped) {
            self.stepped = oldest;
            turns.push(Turn::idle());
        }
        turns
    }

    fn take_held(&mut self, tick: u64, hz: u32) -> Option<Turn> {
        let (mut turn, mut once) = (Turn::default(), Fields::new());
        self.quiet = self.quiet.saturating_add(1);
        self.seen = self.seen.map(|seen| seen + period(hz));
        let merges = self.is_standing(tick, hz);
        while let Some((next, came)) = self.queue.pop_front_if(|(next, _)| {
            let needs_this_tick = turn.seq.is_some() && (!once.is_empty() || releases(&self.held, &next.command));
            next.tick <= Some(tick) && (merges || !needs_this_tick)
        }) {
            let early = next.tick.filter(|&tick| tick > 0).map(|tick| (time_of(tick, hz) - came).round());
            (turn.seq, turn.early) = (Some(next.seq), early.into_iter().chain(turn.early).reduce(f64::min));
            (self.held, self.seen, self.quiet, self.paced) = (next.command, next.seen, 0, next.paced);
            if once.len() < MERGED_FIELDS {
                next.once.iter().for_each(|(name, value)| drop(once.put(name, value.clone())));
            }
        }
        if self.held == Value::Null && !self.commanded {
            return turn.seq.is_some().then_some(Turn { idle: true, ..turn });
        }
        if self.held == Value::Null || self.quiet > ticks(SILENCE, hz) {
            (self.held, self.quiet) = (Fields::new().into(), u64::MAX);
            return Some(Turn { seq: turn.seq, early: turn.early, ..Turn::idle() });
        }
        let command = if once.is_empty() {
            self.held.clone()
        } else {
            self.held.as_map().unwrap_or_default().iter().cloned().chain(once.into_entries()).collect::<Fields>().into()
        };
        Some(Turn { command, seen: self.seen, ..turn })
    }

    /// Whether commands have been waiting behind taps for a while, and their line has grown no shorter.
    fn is_standing(&mut self, tick: u64, hz: u32) -> bool {
        let due = self.queue.iter().take_while(|(next, _)| next.tick <= Some(tick)).count();
        let standing = self.overdue.filter(|&(_, least)| due >= least);
        self.overdue = (due > SLACK).then(|| standing.unwrap_or((tick, due)));
        self.overdue
            .take_if(|(since, _)| tick.saturating_sub(*since) >= ticks(STANDING, hz).max(SLACK as u64 * 2))
            .is_some()
    }

    fn take_steps(&mut self, now: RoomTime, passed: u64, kept: u64, hz: u32) -> Vec<Turn> {
        let credit = self.credit + passed;
        let count = credit.min(self.queue.len() as u64);
        self.credit = (credit - count).min(kept);
        if count == 0 && credit > kept {
            return vec![Turn::idle()];
        }
        let step =
            |(InputCommand { seq, command, seen, .. }, _)| Turn { command, seen, seq: Some(seq), ..Turn::default() };
        let taken = self.queue.drain(..count as usize).map(step).collect();
        self.drop_standing(now);
        if count > 0 {
            let even = self.stamp.map(|stamp| stamp + count as f64 * period(hz));
            self.stamp =
                Some(even.filter(|&even| now - even < PAUSE).map_or(now, |even| now.min(even + (now - even) / 200.0)));
        }
        taken
    }

    /// Repeats of a command go first, so that a tap among them is kept.
    fn drop_standing(&mut self, now: RoomTime) {
        self.standing_since = (self.queue.len() > SLACK).then(|| self.standing_since.unwrap_or(now));
        if self.standing_since.take_if(|since| now - *since >= STANDING).is_some() {
            let mut commands = Vec::from(std::mem::take(&mut self.queue));
            commands.reverse();
            commands.dedup_by(|older, newer| older.0.command == newer.0.command);
            self.queue = commands.into_iter().take(2 * SLACK).rev().collect();
        }
    }

    /// The time that this player's avatar is stamped with, while its steps flow.
    pub fn stamp(&self, now: RoomTime) -> Option<RoomTime> {
        self.stamp.filter(|&stamp| now - stamp < PAUSE)
    }
}

/// Whether `next` lets go of a button that is down in `held`.
fn releases(held: &Value, next: &Value) -> bool {
    held.as_map().unwrap_or_default().iter().any(|(name, value)| *value == Value::Bool(true) && next.get(name) != value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields;

    #[test]
    fn late_commands_count_at_once_but_every_tap_and_press_gets_a_tick() {
        let mut queue = InputQueue::default();
        let commands = [
            (fields! { "dx" => 1 }, fields! {}),
            (fields! { "dx" => 2 }, fields! { "jump" => true }),
            (fields! { "dx" => 3, "fire" => true }, fields! {}),
            (fields! { "dx" => 4 }, fields! {}),
            (fields! { "dx" => 5 }, fields! {}),
        ];
        for (seq, (command, once)) in (1..).zip(commands) {
            let command = InputCommand { seq, tick: Some(seq), command: command.into(), once, ..Default::default() };
            (0..2).for_each(|_| queue.push(RoomTime::at(950.0), command.clone(), 10));
        }
        let expected =
            [fields! { "dx" => 2, "jump" => true }, fields! { "dx" => 3, "fire" => true }, fields! { "dx" => 5 }];
        assert_eq!([10, 11, 12].map(|tick| queue.take(tick, 10, true).remove(0).command), expected.map(Value::from));
        let later = queue.take(23, 10, true);
        assert_eq!(later.iter().map(|turn| turn.command.number("dx")).sum::<f64>(), 50.0);
        assert!(later[10].idle);
    }

    #[test]
    fn no_order_of_commands_hastens_a_players_time_or_slows_it_by_over_a_tenth() {
        for seed in 0..200 {
            let (mut queue, mut random, mut seq) = (InputQueue::default(), fastrand::Rng::with_seed(seed), 1);
            let real = Value::from(fields! { "dx" => 1 });
            queue.push(time_of(100, 10), InputCommand { seq, command: real.clone(), ..Default::default() }, 10);
            let (mut steps, rarity) = (0, random.u32(1..8));
            for tick in 100..400 {
                steps +=
                    queue.take(tick, 10, true).iter().filter(|turn| !turn.idle || turn.command != Value::Null).count();
                while random.u32(..=rarity) == 0 {
                    seq += 1;
                    let command = if random.bool() { real.clone() } else { Value::Null };
                    let (named, paced) = (random.bool().then(|| tick + random.u64(..30)), random.u8(..8) > 0);
                    let command = InputCommand { seq, tick: named, paced, command, ..Default::default() };
                    queue.push(time_of(tick, 10), command, 10);
                }
                assert!(steps as u64 <= tick - 99, "seed {seed}: {steps} steps by tick {tick}");
            }
            // It may end two seconds behind.
            assert!(steps >= 250, "seed {seed}: {steps} steps in 300 ticks");
        }
    }

    #[test]
    fn under_a_new_runner_an_empty_command_stops_no_time() {
        let note = Note { paced: true, commanded: true, ..Note::default() };
        let mut queue = InputQueue::resumed(7, Some(&note), Some(99));
        queue.push(time_of(100, 10), InputCommand { seq: 8, tick: Some(100), ..Default::default() }, 10);
        assert!((100..110).all(|tick| queue.take(tick, 10, true)[0].command == Fields::new().into()));
    }
}
