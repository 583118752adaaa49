//! Snapshot interpolation: what one remote entity looks like at a render time.

use std::collections::VecDeque;

use super::easing::{Easing, nudge};
use super::timeline::{MARGIN, Motion, Timeline};
use crate::model::blend;
use crate::model::schema::Kind;
use crate::model::time::RenderClock;
use crate::store::record::{FIRST_GAP, usual_gap};
use crate::{Blend, Fields, Millis, RenderTime, RoomTime, Update};

/// Samples kept ahead of render time. When nothing draws, as in a hidden tab, older ones are folded in.
const SAMPLES: usize = 128;

/// How far past its last sample an entity is carried on.
const EXTRAPOLATION: Millis = 250.0;

/// The most that a slow entity is drawn behind its owner's others.
const SLOWEST: Millis = 3000.0;

const AXES: [(&str, &str); 3] = [("x", "vx"), ("y", "vy"), ("z", "vz")];

struct Sample {
    /// When it is drawn.
    time: RenderTime,
    update: Update,
    /// Nothing is drawn between the sample before and this one.
    jump: bool,
}

/// One entity's samples around render time.
pub(super) struct Track {
    /// The entity as of the last sample that render time has passed.
    base: Fields,
    base_time: RenderTime,
    base_rest: bool,
    /// Per millisecond, from the last two samples: for entities that send no velocity.
    velocity: [f64; 3],
    ahead: VecDeque<Sample>,
    /// The time of the newest sample that moved it.
    moved_at: RenderTime,
    gap: Option<Millis>,
    /// What this entity's delay has beyond its owner's.
    extra: Millis,
    /// How long it stays at its last sample before it is carried on. Until word that it has stopped is overdue, it may have.
    patience: Millis,
    /// What was drawn last.
    time: RenderTime,
    /// What was drawn past the last sample, before easing.
    guess: Option<Fields>,
    easing: Easing<RenderClock>,
}

impl Track {
    pub fn new(state: &Fields) -> Self {
        Self {
            base: state.clone(),
            base_time: RenderTime::LONG_AGO,
            base_rest: true,
            velocity: [0.0; 3],
            ahead: VecDeque::new(),
            moved_at: RenderTime::LONG_AGO,
            gap: None,
            extra: 0.0,
            patience: f64::INFINITY,
            time: RenderTime::LONG_AGO,
            guess: None,
            easing: Easing::default(),
        }
    }

    /// Forgets every sample and shows `state`.
    pub fn restart(&mut self, state: &Fields) {
        *self = Self { gap: self.gap, ..Self::new(state) };
    }

    /// Shows this client's own write at once, on an entity that is otherwise drawn in the past.
    pub fn overwrite(&mut self, update: &Update) {
        update.apply_to(&mut self.base);
        for Sample { update: older, .. } in &mut self.ahead {
            older.omit(&|name| update.has(name));
        }
    }

    /// Adds a sample. Returns its timing if it moved the entity.
    pub fn push(&mut self, mut update: Update, jump: bool, kind: Kind) -> Option<Motion> {
        let (last, rested) = self.ahead.back().map_or((self.base_time, self.base_rest), |s| (s.time, s.update.rest));
        // An update without a time was overtaken, and says nothing about motion.
        update.rest = if update.time.is_some() { update.rest } else { rested };
        let time = update.time.map_or(last, |time| RenderTime::at(time).max(last));
        let moved = time > last && update.set.iter().any(|(name, _)| kind.blend(name) != Blend::Step);
        if moved && rested {
            let hold = Update { rest: true, ..Update::default() };
            self.ahead.push_back(Sample {
                time: last.max(time - self.gap.unwrap_or(FIRST_GAP)),
                update: hold,
                jump: false,
            });
        }
        if moved {
            self.moved_at = time;
        }
        let gap = (moved && !rested).then_some(time - last);
        if let Some(gap) = gap {
            self.gap = Some(usual_gap(self.gap, gap.min(SLOWEST)));
        }
        match self.ahead.back_mut() {
            Some(back) if back.time == time => {
                back.update.merge(&update);
                (back.update.rest, back.jump) = (update.rest, back.jump || jump);
            }
            _ => self.ahead.push_back(Sample { time, update, jump }),
        }
        while self.ahead.len() > SAMPLES {
            self.pass();
        }
        moved.then_some(Motion { stamp: RoomTime::at(time.millis()), gap, usual: self.gap.unwrap_or(FIRST_GAP) })
    }

    /// Notes that no sample will follow. Returns the render time at which its motion ends, if it has any left.
    pub fn end(&mut self) -> Option<RenderTime> {
        let last = self.ahead.back_mut().map_or(&mut self.base_rest, |last| &mut last.update.rest);
        *last = true;
        (self.moved_at > RenderTime::LONG_AGO).then_some(self.moved_at + self.extra)
    }

    /// Makes the next sample the base.
    fn pass(&mut self) {
        let Some(Sample { time, update, jump }) = self.ahead.pop_front() else { return };
        if jump {
            (self.velocity, self.guess, self.easing) = ([0.0; 3], None, Easing::default());
        } else if time > self.base_time {
            let way = |axis| Some(update.set.get(axis)?.as_f64()? - self.base.get(axis)?.as_f64()?);
            // A game that catches up writes two whole steps in one instant, which is no speed to go on at.
            let span = (time - self.base_time).max(self.gap.unwrap_or(FIRST_GAP) / 2.0);
            self.velocity = AXES.map(|(axis, _)| way(axis).unwrap_or(0.0) / span);
        }
        update.apply_to(&mut self.base);
        (self.base_time, self.base_rest) = (time, update.rest);
    }

    /// Draws `time`, and says whether that took a guess.
    fn draw(&mut self, time: RenderTime, kind: Kind, drawn: &mut Fields) -> bool {
        while self.ahead.front().is_some_and(|next| next.time <= time) {
            self.pass();
        }
        drawn.clone_from(&self.base);
        let since = time - self.base_time;
        match self.ahead.front() {
            Some(next) if !next.jump && since > 0.0 && since.is_finite() => {
                blend::toward(drawn, &next.update.set, since / (next.time - self.base_time), kind);
            }
            None if !self.base_rest && since > self.patience => {
                for ((axis, speed), seen) in AXES.into_iter().zip(self.velocity) {
                    let velocity =
                        self.base.get(speed).and_then(|speed| speed.as_f64()).map_or(seen, |speed| speed / 1000.0);
                    if kind.blend(axis) == Blend::Linear {
                        nudge(drawn, axis, velocity * (since - self.patience).min(EXTRAPOLATION));
                    }
                }
                return true;
            }
            _ => {}
        }
        false
    }

    /// Draws the timeline's present, and says whether a later one may look different.
    pub fn advance(&mut self, timeline: &Timeline, kind: Kind, drawn: &mut Fields) -> bool {
        // The longer its gaps, the more they vary.
        let needed = self.gap.map_or(0.0, |gap| gap + MARGIN + 0.25 * (gap - FIRST_GAP).max(0.0));
        let wanted = (needed - timeline.lead()).clamp(0.0, SLOWEST);
        let elapsed = (timeline.render_time() - self.extra - self.time).clamp(0.0, 100.0);
        self.extra += (wanted - self.extra).max(-0.1 * elapsed).min(0.5 * elapsed);
        self.patience = self.gap.map_or(f64::INFINITY, |gap| (timeline.patience(gap) - self.extra).max(0.0));
        let time = self.time.max(timeline.render_time() - self.extra);
        if self.guess.is_some() && !self.ahead.is_empty() && time - self.time < EXTRAPOLATION {
            // News has come. Draw the last frame again with it, and let the difference fade.
            self.draw(self.time, kind, drawn);
            if let Some(guess) = &self.guess {
                self.easing.absorb(self.time, guess, drawn, kind);
            }
        }
        let guessed = self.draw(time, kind, drawn);
        self.guess = guessed.then(|| drawn.clone());
        self.easing.apply(time, drawn);
        self.time = time;
        !self.ahead.is_empty() || !self.base_rest || self.easing.is_active()
    }
}
