//! Changes to entities and their fields.

use super::World;
use crate::model::Meta;
use crate::rules::duty::Commit;
use crate::rules::stepping::Ended;
use crate::store::sight::Viewer;
use crate::{
    Blend, Error, FieldPatch, Fields, Id, Relevancy, Request, Result, SpawnOptions, Update, Value, Writer, keyed_id,
};

impl World {
    /// Writes fields. For an impulse, write a velocity that `movement` applies.
    ///
    /// A tick serves everyone, so there a write that cannot be stored is logged and left out, and is no error,
    /// unless it is to saved data.
    pub fn set(&mut self, id: Id, fields: Fields) -> Result {
        self.write(Update::new(id, fields), false)
    }

    /// Like [`set`](Self::set), and nobody draws the entity between its old and its new place.
    pub fn teleport(&mut self, id: Id, fields: Fields) -> Result {
        self.write(Update::new(id, fields), true)
    }

    /// Removes fields.
    pub fn remove(&mut self, id: Id, fields: &[&str]) -> Result {
        let remove = fields.iter().map(|&field| field.into()).collect();
        self.write(Update { id, remove, ..Update::default() }, false)
    }

    /// Adds to a number; a missing field counts as 0.
    pub fn add(&mut self, id: Id, field: &str, amount: f64) -> Result {
        match crate::model::value::sum(self.fields(id).get(field), amount) {
            Ok(sum) => self.set(id, Fields::new().with(field, sum)),
            Err(error) => self.refuse(id, error.within(field)),
        }
    }

    /// Appends to a list; a missing field counts as an empty one. Players are sent only the new items.
    pub fn push(&mut self, id: Id, field: &str, items: impl IntoIterator<Item: Into<Value>>) -> Result {
        self.apply_patch(id, FieldPatch::pushing(field, items.into_iter().map(Into::into).collect()))
    }

    /// Sets and removes keys of an object, or places of a list, in the same way. A missing field counts as an empty object.
    ///
    /// Places are written as numbers, such as `"3"`, and count as before the patch. Later items close a gap.
    pub fn patch(&mut self, id: Id, field: &str, set: Fields, remove: &[&str]) -> Result {
        self.apply_patch(id, FieldPatch::changing(field, set, remove))
    }

    /// Spawns an entity. With a key that is in use, returns the entity that has it.
    pub fn spawn(&mut self, kind: &str, state: Fields, options: SpawnOptions) -> Result<Id> {
        options.check(kind)?;
        self.check_predicted(kind)?;
        let id = options.key.as_deref().map_or_else(|| self.next_id(kind, &options.relevancy), keyed_id);
        if self.store.get(id).is_some() {
            return Ok(id);
        }
        let mut update = Update::new(id, state);
        let given = self.stepping.is_some().then(|| update.clone());
        let owner = self.store.check_spawn(kind, &mut update, &options, None).or_else(|error| {
            // In a tick the entity is spawned with none of its fields, if they alone are at fault.
            update.set = Fields::new();
            let owner = self.store.check_spawn(kind, &mut update, &options, None).map_err(|_| error.clone())?;
            self.refuse(id, error.within(kind)).map(|()| owner)
        })?;
        let meta = Meta { kind: kind.into(), owner, epoch: 0, options: options.clone() };
        self.journal(Request::Spawn { id, kind: meta.kind.clone(), set: update.set.clone(), time: None, options })?;
        self.counters.spawned += 1;
        self.insert(meta, &update);
        given.filter(|_| !update.set.is_empty()).into_iter().for_each(|given| self.write_exact(&given));
        Ok(id)
    }

    /// Despawns an entity and its children.
    pub fn despawn(&mut self, id: Id) -> Result {
        self.store.check_movable(id)?;
        self.check_predicted(&self.store.find(id)?.meta.kind)?;
        self.journal(Request::Despawn { id })?;
        for member in self.store.family(id).into_iter().rev() {
            if let Some((stepping, entity)) = self.stepping.as_mut().zip(self.store.get(member)) {
                let (meta, fields, teleports) =
                    (entity.meta.clone(), entity.fields().clone(), entity.record.progress().teleports);
                stepping.ended.push(Ended { id: member, meta, fields, teleports });
                stepping.exact.swap_remove(&member);
            }
            self.store.remove(member);
        }
        Ok(())
    }

    /// Makes a player, or with `None` nobody, the owner of an entity. The rules keep the authority.
    pub fn give(&mut self, id: Id, to: Option<Id>) -> Result {
        self.store.check_movable(id)?;
        if let Some(player) = to.filter(|&to| self.player(to).is_none_or(|player| player.spectator)) {
            return Err(Error::no_player(player));
        }
        self.journal(Request::Give { id, to })?;
        self.store.transfer(id, None, to);
        Ok(())
    }

    /// Puts an entity under another, whose owner becomes its own, or with `None` takes it from its parent.
    pub fn set_parent(&mut self, id: Id, parent: Option<Id>) -> Result {
        let owner = self.store.check_move(id, parent)?;
        self.journal(Request::Parent { id, parent })?;
        self.store.transfer(id, parent, owner);
        Ok(())
    }

    /// Decides who is sent an entity or an avatar. [`Relevancy::Players`] decides player by player.
    pub fn set_relevancy(&mut self, id: Id, relevancy: Relevancy) -> Result {
        self.store.check_relevancy(id, &relevancy)?;
        if self.store.find(id)?.meta.options.relevancy != relevancy {
            self.journal(Request::Relevancy { id, relevancy: relevancy.clone() })?;
            self.store.describe(id, |meta| meta.options.relevancy = relevancy);
        }
        Ok(())
    }

    pub(crate) fn write(&mut self, mut update: Update, teleport: bool) -> Result {
        let entity = self.store.find(update.id)?;
        let id = entity.id;
        self.check_predicted(&entity.meta.kind)?;
        let given = (self.stepping.is_some() && self.store.kind(entity).rounds()).then(|| update.clone());
        update.teleports = teleport.then(|| entity.record.progress().teleports.wrapping_add(1));
        match self.store_write(update) {
            Ok(()) => given.into_iter().for_each(|given| self.write_exact(&given)),
            Err(error) => self.refuse(id, error)?,
        }
        Ok(())
    }

    pub(crate) fn apply_patch(&mut self, id: Id, patch: FieldPatch) -> Result {
        let declared = self.store.kind(self.store.find(id)?).get(&patch.field);
        // What moves or is predicted is sampled and compared whole.
        let whole = self.stepping.is_some() || declared.blend_of(&patch.field) != Blend::Step;
        let contested = declared.writer == Writer::Owner;
        let stored = match patch.is_empty() {
            true => Ok(()),
            false if whole => match patch.applied(self.fields(id).get(&patch.field)) {
                Ok(value) => return self.write(patch.write(id, value), false),
                Err(error) => Err(error),
            },
            false => self.store_patch(id, patch, contested),
        };
        stored.or_else(|error| self.refuse(id, error))
    }

    fn store_patch(&mut self, id: Id, mut patch: FieldPatch, contested: bool) -> Result {
        let update = self.store.check_patch(id, &mut patch)?;
        let same_field = |it: &Request| matches!(it, Request::Patch { id: other, patch: it, .. } if *other == id && it.field == patch.field);
        if contested
            && !self.journal.iter().any(same_field)
            && let Some((past, fields, _)) = self.store.data_with_fields(id)
        {
            past.contested.begin_patches(&patch.field, fields.get(&patch.field).cloned());
        }
        self.journal(Request::Patch { id, epoch: None, patch })?;
        self.store.write(&update, self.now);
        Ok(())
    }

    /// Stores a write whole, or changes nothing.
    pub(in crate::rules) fn store_write(&mut self, mut update: Update) -> Result {
        self.store.check_write(&mut update)?;
        let current = self.stored(update.id);
        update.set.retain(|name, value| current.get(name) != Some(value));
        update.remove.retain(|name| current.get(name).is_some() || update.set.get(name).is_some());
        if update.names().next().is_some() || update.teleports.is_some() {
            let most = Commit::most_weight(self.store.limits());
            if let Request::Write { update } = self.journal.push(Request::Write { update }, most)? {
                self.store.write(update, self.now);
            }
        }
        Ok(())
    }

    /// What becomes of a value for entity `id` that cannot be stored: it fails the hook, unless that serves everyone.
    /// Saved data is never left out, since the rest of the hook may be the other half of a trade.
    pub(crate) fn refuse(&mut self, id: Id, error: Error) -> Result {
        if id.is_saved() {
            return Err(error);
        }
        let kind = self.store.get(id).map(|entity| entity.meta.kind.clone());
        self.tolerate(kind.map_or(error.clone(), |kind| error.clone().within(&kind))).map_err(|_| error)?;
        self.mark_stale(id);
        Ok(())
    }

    /// Has an error logged if the running hook serves everyone and can go on. Otherwise it hands the error back.
    pub(crate) fn tolerate(&mut self, error: Error) -> Result {
        match &mut self.refusals {
            Some(refusals) if error.code != crate::Code::Closed => {
                refusals.extend((refusals.len() < 16).then_some(error))
            }
            _ => return Err(error),
        }
        Ok(())
    }

    /// Shows an entity to `shown`, and to those of `undecided` whom its own relevancy lets see it. It keeps that
    /// relevancy, and goes back to it when `undecided` is `None`, which stands for everyone.
    pub(crate) fn decide_relevancy(&mut self, id: Id, mut shown: Vec<Id>, undecided: Option<&[Id]>) -> Result {
        let Some(entity) = self.store.get(id) else { return Ok(()) };
        let (had, own) = match &entity.meta.options.relevancy {
            Relevancy::Decided { players, own } => (Some(players), &**own),
            own => (None, own),
        };
        let Some(undecided) = undecided else {
            return if had.is_some() { self.set_relevancy(id, own.clone()) } else { Ok(()) };
        };
        let team_of = |player: Id| self.players.get(&player).map(|player| &player.team);
        shown.extend(undecided.iter().filter(|&&player| {
            let in_view = had.is_some_and(|had| had.contains(&player));
            Viewer { store: &self.store, id: player, team_of }.sees(entity, own, in_view)
        }));
        if had == Some(&shown) {
            return Ok(());
        }
        self.set_relevancy(id, Relevancy::Decided { players: shown, own: Box::new(own.clone()) })
    }
}
