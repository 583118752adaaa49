//! An entity's fields with the count at which each last changed: the source of every delta.
//!
//! A receiver is known to hold some count, and an update is every field newer than that, as absolute
//! values. Diffing against the last value sent or acknowledged would be simpler, and goes wrong on
//! a lossy link when a field changes and changes back. The room and the owner both send this way.

use crate::model::schema::Kind;
use crate::model::time::{Clock, Time};
use crate::{Blend, Fields, Id, Millis, Name, Update, Value};

/// The usual gap between an entity's samples, until it has been measured.
pub(crate) const FIRST_GAP: Millis = 50.0;

/// A longer gap between samples is a pause, not a slow sender.
const LONGEST_GAP: Millis = 300.0;

/// How a record has changed as a whole. Its times are on the clock `C`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Progress<C> {
    /// Grows with every change.
    pub count: u64,
    /// Grows when a field is added or removed.
    pub shape: u64,
    /// When the fields that blend held their values.
    pub time: Time<C>,
    pub rest: bool,
    pub teleports: u32,
    /// The count at the last teleport.
    pub teleported: u64,
    /// The count when it last came to rest.
    pub rested: u64,
    gap: Option<Millis>,
    moved_at: Time<C>,
}

/// What one write did to one field, so that it can be taken back.
pub(crate) enum Edit {
    Replaced { place: usize, old: Value, changed: u64 },
    Added { name: Name, removed: Option<u64> },
    Removed { place: usize, name: Name, old: Value, changed: u64 },
}

pub(crate) struct Record<C> {
    fields: Fields,
    /// For each of `fields`, the count at which it last changed.
    changed: Vec<u64>,
    /// Fields that are gone, and since which count. A removal is sent like any other change.
    removed: Vec<(Name, u64)>,
    progress: Progress<C>,
}

impl<C: Clock> Record<C> {
    /// A record with no fields, at rest, whose changes are counted on from `count`.
    pub fn new(time: Time<C>, teleports: u32, count: u64) -> Self {
        let moved_at = Time::LONG_AGO;
        let progress =
            Progress { count, shape: 0, time, rest: true, teleports, teleported: 0, rested: 0, gap: None, moved_at };
        Self { fields: Fields::new(), changed: Vec::new(), removed: Vec::new(), progress }
    }

    pub fn fields(&self) -> &Fields {
        &self.fields
    }

    pub fn progress(&self) -> &Progress<C> {
        &self.progress
    }

    pub fn count(&self) -> u64 {
        self.progress.count
    }

    /// Every field, with the count at which it last changed.
    pub fn changes(&self) -> impl Iterator<Item = (&Name, &Value, u64)> {
        self.fields.iter().zip(&self.changed).map(|((name, value), changed)| (name, value, *changed))
    }

    /// The count at which a field last changed.
    pub fn changed_at(&self, name: &str) -> Option<u64> {
        self.fields.position(name).map(|place| self.changed[place])
    }

    /// Drops a field with no word to any receiver, who gets its changes in another way.
    pub fn forget(&mut self, name: &str) {
        if let Some(place) = self.fields.position(name) {
            self.fields.remove_at(place);
            self.changed.remove(place);
        }
    }

    /// Applies `update` as of `time`, and says whether anything changed.
    pub fn write(&mut self, update: &Update, time: Time<C>, kind: Kind) -> bool {
        self.write_noting(update, time, kind, &mut |_, _, _| {})
    }

    /// The same, and calls `note` with each changed field's name, its new value and what became of the old one.
    pub(super) fn write_noting(
        &mut self,
        update: &Update,
        time: Time<C>,
        kind: Kind,
        note: &mut dyn FnMut(&Name, Option<&Value>, Edit),
    ) -> bool {
        let next = self.progress.count + 1;
        let (mut changed, mut moved, mut reshaped) = (false, false, false);
        let sets = update.set.iter().map(|(name, value)| (name, Some(value)));
        for (name, value) in sets.chain(update.remove.iter().map(|name| (name, None))) {
            let Some(edit) = self.edit(name, value, next) else { continue };
            changed = true;
            moved |= kind.blend(name) != Blend::Step;
            reshaped |= !matches!(edit, Edit::Replaced { .. });
            note(name, value, edit);
        }
        let progress = &mut self.progress;
        if let Some(teleports) = update.teleports.filter(|&count| count != progress.teleports) {
            (progress.teleports, progress.teleported) = (teleports, next);
            (changed, moved) = (true, true);
        }
        // A change of colour between two positions must not shift the time of the first.
        if moved || (changed && progress.rest) {
            progress.time = progress.time.max(time);
        }
        if moved {
            let gap = progress.time - progress.moved_at;
            if gap > 0.0 && gap <= LONGEST_GAP {
                progress.gap = Some(usual_gap(progress.gap, gap));
            }
            (progress.moved_at, progress.rest) = (progress.time, false);
        }
        if update.rest && !progress.rest {
            (progress.rest, progress.rested, changed) = (true, next, true);
        }
        progress.count += u64::from(changed);
        progress.shape += u64::from(reshaped);
        changed
    }

    fn edit(&mut self, name: &Name, value: Option<&Value>, count: u64) -> Option<Edit> {
        match (self.fields.position(name), value) {
            (Some(place), Some(value)) => {
                let held = Some(self.fields.value_at(place)).filter(|held| **held != *value)?;
                let changed = std::mem::replace(&mut self.changed[place], count);
                Some(Edit::Replaced { place, old: std::mem::replace(held, value.clone()), changed })
            }
            (None, Some(value)) => {
                self.fields.push(name.clone(), value.clone());
                self.changed.push(count);
                Some(Edit::Added { name: name.clone(), removed: self.forget_removal(name) })
            }
            (Some(place), None) => {
                self.removed.push((name.clone(), count));
                let (old, changed) = (self.fields.remove_at(place), self.changed.remove(place));
                Some(Edit::Removed { place, name: name.clone(), old, changed })
            }
            (None, None) => None,
        }
    }

    fn forget_removal(&mut self, name: &str) -> Option<u64> {
        let place = self.removed.iter().rposition(|(removed, _)| **removed == *name)?;
        Some(self.removed.remove(place).1)
    }

    /// Notes that a field which the record never had is gone, for a receiver that has it from elsewhere.
    pub fn note_removal(&mut self, name: &Name) {
        self.forget_removal(name);
        self.progress.count += 1;
        self.removed.push((name.clone(), self.progress.count));
    }

    /// How many removals it remembers.
    pub fn removals(&self) -> usize {
        self.removed.len()
    }

    pub fn forget_removals(&mut self) {
        self.removed = Vec::new();
    }

    /// Rounds the values to new declarations. It counts as no change: whoever holds them rounds its own.
    pub fn round(&mut self, kind: Kind) {
        kind.round(&mut self.fields);
    }

    /// When a moving entity counts as stopped, if no new sample has come by then.
    pub fn rests_at(&self) -> Option<Time<C>> {
        let Progress { rest, moved_at, gap, .. } = self.progress;
        (!rest).then(|| moved_at + rest_wait(gap.unwrap_or(FIRST_GAP)))
    }

    /// The update for a receiver that holds `baseline`, with the fields that `wanted` lets through.
    pub fn since(&self, id: Id, baseline: u64, wanted: &dyn Fn(&str) -> bool) -> Update {
        let Progress { time, rest, teleports, teleported, .. } = self.progress;
        let (mut set, mut remove) = (Vec::new(), Vec::new());
        for (name, value, changed) in self.changes() {
            if changed > baseline && wanted(name) {
                set.push((name.clone(), value.clone()));
            }
        }
        for (name, changed) in &self.removed {
            if *changed > baseline && wanted(name) {
                remove.push(name.clone());
            }
        }
        let teleports = (teleported > baseline).then_some(teleports);
        Update { id, time: Some(time.millis()), epoch: None, rest, teleports, set: Fields::listed(set), remove }
    }
}

#[cfg(feature = "room")]
impl<C: Clock> Record<C> {
    /// Takes back the latest edit that has not been taken back yet.
    pub(super) fn undo(&mut self, edit: Edit) {
        match edit {
            Edit::Replaced { place, old, changed } => {
                (*self.fields.value_at(place), self.changed[place]) = (old, changed)
            }
            Edit::Added { name, removed } => {
                self.fields.remove(&name);
                self.changed.pop();
                self.removed.extend(removed.map(|count| (name, count)));
            }
            Edit::Removed { place, name, old, changed } => {
                self.forget_removal(&name);
                self.fields.insert_at(place, name, old);
                self.changed.insert(place, changed);
            }
        }
    }

    pub(super) fn progress_mut(&mut self) -> &mut Progress<C> {
        &mut self.progress
    }
}

/// How long a writer whose samples are `gap` apart waits for another before it says "at rest".
pub(crate) fn rest_wait(gap: Millis) -> Millis {
    1.5 * gap + 10.0
}

/// Follows the gap between samples. One long gap moves the estimate only a little.
pub(crate) fn usual_gap(usual: Option<Millis>, gap: Millis) -> Millis {
    usual.map_or(gap, |usual| usual + (gap.min(2.0 * usual) - usual) / if gap > usual { 8.0 } else { 4.0 })
}
