//! A change to one entity's fields.

use super::convert::record;
use crate::{Fields, Id, Millis, Name, Value};

record! {
    /// New values of one entity's fields. They are absolute, so an update may be repeated or skipped.
    #[allow(missing_docs, reason = "only the core looks inside")]
    pub struct Update {
        pub id: Id,
        /// When the values held, on the sender's clock.
        pub time: Option<Millis>,
        /// From an owner: the epoch it wrote under.
        pub epoch: Option<u64>,
        /// The entity has stopped: no sample is overdue.
        pub rest: bool,
        /// How often it has jumped. When this changes, nothing is drawn in between.
        pub teleports: Option<u32>,
        pub set: Fields,
        pub remove: Vec<Name>,
    }
}

impl Update {
    pub fn new(id: Id, set: Fields) -> Self {
        Self { id, set, ..Self::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.set.iter().map(|(name, _)| name).chain(&self.remove)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.set.iter().map(|(_, value)| value)
    }

    pub fn apply_to(&self, state: &mut Fields) {
        for (name, value) in self.set.iter() {
            state.put(name, value.clone());
        }
        for name in &self.remove {
            state.remove(name);
        }
    }

    /// Whether it sets or removes this field.
    pub fn has(&self, field: &str) -> bool {
        self.set.get(field).is_some() || self.remove.iter().any(|name| **name == *field)
    }

    /// Leaves out the `chosen` fields, whether it sets or removes them.
    pub fn omit(&mut self, chosen: &dyn Fn(&Name) -> bool) {
        self.set.retain(|name, _| !chosen(name));
        self.omit_removals(chosen);
    }

    pub fn omit_removals(&mut self, chosen: &dyn Fn(&Name) -> bool) {
        self.remove.retain(|name| !chosen(name));
    }

    /// Adds the fields of a `later` update.
    pub fn merge(&mut self, later: &Self) {
        later.apply_to(&mut self.set);
        self.omit_removals(&|name| later.has(name));
        later.remove.iter().for_each(|name| self.remove.push(name.clone()));
    }

    /// Makes it remove each of the fields `before` that it does not set, and no other.
    pub fn remove_others(&mut self, before: &Fields) {
        self.remove = Vec::new();
        for (name, _) in before.iter().filter(|(name, _)| self.set.get(name).is_none()) {
            self.remove.push(name.clone());
        }
    }

    /// Leaves out what would not change the fields `before`.
    pub fn omit_unchanged(&mut self, before: &Fields) {
        self.set.retain(|name, value| before.get(name) != Some(value));
        self.omit_removals(&|name| before.get(name).is_none());
    }

    /// The update that turns the fields `before` into `after`.
    pub fn between(id: Id, before: &Fields, after: Fields) -> Self {
        let mut update = Self::new(id, after);
        update.remove_others(before);
        update.omit_unchanged(before);
        update
    }
}
