//! What `move` and `step` need: notes, unrounded numbers, and ids that every page can foresee.

use super::World;
use crate::model::id::SPAWNED_IDS;
use crate::model::note::{Note, SECRET};
use crate::model::schema::NOTE;
use crate::{Fields, Id, Relevancy, Request, Result, SendOptions, Update, Value, Wire};

impl World {
    /// An entity's fields as the last `move` or `step` left them.
    pub(in crate::rules) fn unrounded(&self, id: Id) -> Fields {
        match self.notes.get(&id).zip(self.store.get(id)) {
            Some((note, entity)) => note.unrounded(entity.fields(), self.store.kind(entity)),
            None => self.stored(id).clone(),
        }
    }

    /// Lets the running `step` read back a write as it was `given`, within its ranges.
    pub(super) fn write_exact(&mut self, given: &Update) {
        let Some((stepping, entity)) = self.stepping.as_mut().zip(self.store.get(given.id)) else { return };
        let kind = self.store.kind(entity);
        if kind.rounds() {
            let exact = stepping.exact.entry(given.id).or_insert_with(|| entity.fields().clone());
            given.set.iter().for_each(|(name, value)| drop(exact.put(name, kind.get(name).limited(value))));
            given.remove.iter().for_each(|name| drop(exact.remove(name)));
        }
    }

    /// Notes what rounding took from the `result` of a `move` or a `step`.
    pub(in crate::rules) fn keep_exact(&mut self, id: Id, result: &Fields) {
        let Some(entity) = self.store.get(id) else { return };
        let exact = Note::exact_part(result, entity.fields(), self.store.kind(entity));
        self.edit_note(id, |note| std::mem::replace(&mut note.exact, exact) != note.exact);
    }

    /// Changes an entity's note. `edit` says whether it has made a difference.
    pub(in crate::rules) fn edit_note(&mut self, id: Id, edit: impl FnOnce(&mut Note) -> bool) {
        let changed = match self.notes.get_mut(&id) {
            Some(note) => edit(note),
            None => {
                let mut note = Note::default();
                edit(&mut note) && self.store.get(id).is_some() && self.notes.insert(id, note).is_none()
            }
        };
        self.edited_notes.extend(changed.then_some(id));
    }

    /// Puts the notes that have changed in the commit, which no limit may refuse. Call it between hooks.
    pub(in crate::rules) fn write_notes(&mut self) {
        for id in self.edited_notes.drain(..) {
            if let Some(note) = self.notes.get(&id).filter(|_| self.store.get(id).is_some()) {
                let update = Update::new(id, Fields::new().with(NOTE, note.to_value()));
                self.journal.push_own(Request::Write { update });
            }
        }
    }

    /// For a forecast, which commits nothing.
    pub(in crate::rules) fn forget_note_edits(&mut self) {
        self.edited_notes.clear();
    }

    pub(super) fn check_predicted(&self, kind: &str) -> Result {
        self.stepping.as_ref().map_or(Ok(()), |stepping| stepping.check_kind(kind))
    }

    pub(super) fn next_id(&mut self, kind: &str, relevancy: &Relevancy) -> Id {
        let Some(stepping) = &mut self.stepping else { return Id(SPAWNED_IDS.start + self.counters.spawned) };
        let before = stepping.cause.get().and_then(|player| self.notes.get(&player)).map(|note| &note.spawns);
        let is_secret = !matches!(relevancy, Relevancy::Always | Relevancy::Distance(_));
        let count = if is_secret { format!("{SECRET}{kind}") } else { kind.to_owned() };
        loop {
            let id = stepping.next_id(&count, before);
            if self.store.get(id).is_none() {
                return id;
            }
        }
    }

    pub(crate) fn is_stepping(&self) -> bool {
        self.stepping.is_some()
    }

    /// Takes what the running `step` does next to be this player's doing.
    pub(crate) fn blame(&self, player: Option<Id>) {
        self.stepping.iter().for_each(|stepping| stepping.cause.set(player.filter(|id| self.players.contains_key(id))));
    }

    pub(crate) fn effect(&mut self, name: &str, payload: Value) -> Result {
        self.send(name, payload, SendOptions { effect: true, ..SendOptions::to(crate::Target::All) })
    }
}
