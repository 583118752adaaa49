//! Lag compensation: where an entity was when a player saw it.

use std::collections::VecDeque;

use crate::model::blend;
use crate::model::schema::Kind;
use crate::model::value::same_name;
use crate::{Blend, Fields, Millis, Name, RoomTime, Value};

/// Samples of one entity: five seconds, the furthest that rules may look back, at 200 ticks a second.
const SAMPLES: usize = 1024;

/// The samples that an entity which moves has room for at first: the default of half a second, at 30 ticks a second.
const USUAL_SAMPLES: usize = 18;

#[derive(Clone, Copy)]
struct Sample {
    time: RoomTime,
    /// Where its values begin, counted from the first that the history ever had, and for how many names it has one.
    start: u32,
    names: u16,
    jump: bool,
}

/// The fields that blend, as players have been sent them. All samples' values share one ring, so a sample allocates nothing.
#[derive(Default)]
pub(super) struct History {
    /// Every field that has blended. Declarations bound their number.
    names: Vec<Name>,
    samples: VecDeque<Sample>,
    values: VecDeque<Option<Value>>,
    /// How many values have left the ring. It wraps around, as each `start` does.
    forgotten: u32,
}

impl History {
    /// Keeps an entity that has been at rest in its place until `time`.
    pub fn hold(&mut self, time: RoomTime) {
        if let Some(&last) = self.samples.back().filter(|last| last.time < time) {
            self.samples.push_back(Sample { time, jump: false, ..last });
        }
    }

    /// Adds a sample, and forgets those that are not needed to look back by `kept`.
    pub fn push(&mut self, time: RoomTime, state: &Fields, kind: Kind, jump: bool, kept: Millis) {
        let time = self.samples.back().map_or(time, |last| last.time.max(time));
        while self.samples.get(1).is_some_and(|second| second.time < time - kept) || self.samples.len() >= SAMPLES {
            self.samples.pop_front();
        }
        while self.samples.front().is_some_and(|first| first.start != self.forgotten) {
            self.values.pop_front();
            self.forgotten = self.forgotten.wrapping_add(1);
        }
        if (3..USUAL_SAMPLES).contains(&self.samples.len()) {
            self.samples.reserve_exact(USUAL_SAMPLES - self.samples.len());
            self.values.reserve_exact((USUAL_SAMPLES * self.names.len()).saturating_sub(self.values.len()));
        }
        let first = self.values.len();
        self.values.resize(first + self.names.len(), None);
        for (name, value) in state.iter().filter(|(name, _)| kind.blend(name) != Blend::Step) {
            match self.names.iter().position(|known| same_name(known, name)) {
                Some(place) => self.values[first + place] = Some(value.clone()),
                None => {
                    self.names.push(name.clone());
                    self.values.push_back(Some(value.clone()));
                }
            }
        }
        let (start, names) = (self.forgotten.wrapping_add(first as u32), self.names.len() as u16);
        self.samples.push_back(Sample { time, start, names, jump });
    }

    pub fn at(&self, time: RoomTime, kind: Kind) -> Fields {
        let after = self.samples.partition_point(|sample| sample.time <= time);
        let Some(from) = self.samples.get(after.saturating_sub(1)) else { return Fields::new() };
        let mut fields = self.fields(from);
        if let Some(to) = self.samples.get(after).filter(|to| !to.jump && to.time > from.time) {
            blend::toward(&mut fields, &self.fields(to), (time - from.time) / (to.time - from.time), kind);
        }
        fields
    }

    fn fields(&self, sample: &Sample) -> Fields {
        let values = self.values.range(sample.start.wrapping_sub(self.forgotten) as usize..).take(sample.names.into());
        let held = self.names.iter().zip(values).filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        Fields::listed(held.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields;

    #[test]
    fn it_looks_back_while_fields_come_and_go_and_old_samples_leave() {
        let state = |n: u32| {
            if n % 7 < 3 {
                fields! { "x" => n }
            } else {
                fields! { "hat" => 1, "y" => n, "x" => n }
            }
        };
        let mut history = History { forgotten: u32::MAX - 50, ..History::default() };
        for n in 0..100 {
            let time = |n: u32| RoomTime::at(f64::from(n) * 10.0);
            history.hold(time(n) - 5.0);
            history.push(time(n), &state(n), Kind::default(), false, 50.0);
            for past in n.saturating_sub(5)..=n {
                let mut expected = state(past);
                expected.remove("hat");
                assert_eq!(history.at(time(past), Kind::default()), expected);
            }
            assert!(history.values.len() <= 2 * 8);
        }
    }
}
