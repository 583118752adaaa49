//! Finds a field by its name.

use super::{Name, Value, same_name};

type Entries = [(Name, Value)];

/// Up to this many fields, searching a list is faster than a hash table.
pub(super) const UNINDEXED: usize = 64;

fn search(entries: &Entries, name: &str) -> Option<usize> {
    entries.iter().position(|(other, _)| same_name(other, name))
}

/// Where each name is, once there are many. Players may choose the names, so it keeps the standard hasher.
#[cfg(feature = "room")]
#[derive(Clone, Default)]
#[allow(clippy::box_collection, reason = "most fields have no index, and are smaller for it")]
pub(super) struct Index(Option<Box<std::collections::HashMap<Name, usize>>>);

#[cfg(feature = "room")]
impl Index {
    pub const NONE: Self = Self(None);

    pub fn find(&self, entries: &Entries, name: &str) -> Option<usize> {
        self.0.as_ref().map_or_else(|| search(entries, name), |places| places.get(name).copied())
    }

    /// Follows `entries`, which have just got the one at `place`.
    pub fn note_insert(&mut self, entries: &Entries, place: usize) {
        if entries.len() > UNINDEXED || self.0.is_some() {
            let first = if self.0.is_some() { place } else { 0 };
            self.0.get_or_insert_default().extend(entries[first..].iter().map(|(name, _)| name.clone()).zip(first..));
        }
    }

    /// Follows `entries`, which have just lost `name` from `place`.
    pub fn note_removal(&mut self, entries: &Entries, place: usize, name: &str) {
        if let Some(places) = &mut self.0 {
            places.remove(name);
            if place < entries.len() {
                places.values_mut().for_each(|later| *later -= usize::from(*later > place));
            }
        }
    }
}

/// Only the rules' own state has thousands of fields, so a client without rules does not download the index.
#[cfg(not(feature = "room"))]
#[derive(Clone, Default)]
pub(super) struct Index;

#[cfg(not(feature = "room"))]
impl Index {
    pub const NONE: Self = Self;

    pub fn find(&self, entries: &Entries, name: &str) -> Option<usize> {
        search(entries, name)
    }

    pub fn note_insert(&mut self, _: &Entries, _: usize) {}

    pub fn note_removal(&mut self, _: &Entries, _: usize, _: &str) {}
}
