//! Keeping apart players whose declared `fields` conflict, since a match's room would refuse one of them.
//!
//! Declarations are no part of a pool, because they may differ and yet agree, as a page's and a Godot game's often do.
//! So a conflict is found as a match's joins arrive. That match is called off, its players are marked with what they
//! have declared, and from then on they meet only those with the same mark or with none.

use std::collections::{BTreeMap, BTreeSet};

use baton_internal::{Result, Schema, Wire};

use super::entry::Key;

/// How long those without a mark stand in one line before they go on to the next, in milliseconds.
const TURN: i64 = 1000;

/// Tells declarations apart. There is none for a join that declares nothing, and so conflicts with nobody.
pub(super) fn mark_of(fields: &Schema) -> Option<Key> {
    (*fields != Schema::new()).then(|| Key::digest(&fields.to_value()))
}

/// What the joins of one match have declared so far.
#[derive(Default)]
pub(super) struct Declared<Player> {
    merged: Schema,
    pub marks: Vec<(Player, Key)>,
}

impl<Player> Declared<Player> {
    /// The error names a field that is declared in two ways.
    pub fn add(&mut self, player: Player, mark: Key, fields: &Schema) -> Result {
        let is_new = self.marks.iter().all(|(_, earlier)| *earlier != mark);
        self.marks.push((player, mark));
        if is_new {
            self.merged = self.merged.merged(fields)?;
        }
        Ok(())
    }
}

/// Deals one pool's candidates into lines by their players' marks.
pub(super) fn split<'a, T>(now: i64, candidates: impl Iterator<Item = (BTreeSet<&'a Key>, T)>) -> Vec<Vec<T>> {
    let mut by_marks = BTreeMap::<_, Vec<T>>::new();
    candidates.for_each(|(marks, candidate)| by_marks.entry(marks).or_default().push(candidate));
    let unmarked = by_marks.remove(&BTreeSet::new()).unwrap_or_default();
    let mut lines: Vec<_> = by_marks.into_values().collect();
    if lines.is_empty() {
        return vec![unmarked];
    }
    let turn = (now / TURN) as usize % lines.len();
    lines[turn].extend(unmarked);
    lines
}
