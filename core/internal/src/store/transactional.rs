//! The store itself. A `check_…` method says whether a change may be made, and its twin makes it.

use std::sync::Arc;

use super::checks::FieldLimits;
use super::quota::{Quota, Usage};
use super::record::{Edit, Progress, Record};
use super::tree::{Entity, Tree};
use crate::model::Meta;
use crate::model::schema::{Kind, is_reserved};
use crate::model::time::RoomClock;
use crate::model::value::shared_name;
use crate::{
    Error, FieldPatch, Fields, Id, Limits, Name, Relevancy, Result, RoomTime, Schema, SpawnOptions, Update, Value,
};

/// Removed fields that an entity remembers. Beyond it, peers that are behind get the entity whole.
const REMOVALS: usize = 64;

/// What an entity with no fields counts for against the room's state.
const ENTITY_BYTES: usize = 32;

/// The size of one player's saved data.
const SAVED_BYTES: usize = 256 << 10;

/// How to take back one step of a transaction.
enum Undo<T> {
    Field(Id, Edit),
    Written { id: Id, progress: Progress<RoomClock>, bytes: usize },
    Inserted(Id),
    Removed { place: usize, entity: Box<Entity<T>> },
    Described(Id, Box<Meta>),
}

/// Where a transaction began.
pub(crate) struct Savepoint(usize);

/// A room's entities, under its declarations and limits. Reading goes through [`Tree`].
pub(crate) struct Store<T> {
    tree: Tree<T>,
    schema: Schema,
    limits: Limits,
    quota: Quota,
    /// The highest change count of any despawned entity. A key that comes back starts above it, so that
    /// a late acknowledgement for its earlier life means nothing.
    retired: u64,
    /// How many transactions are open, and all that they have done.
    depth: usize,
    undo: Vec<Undo<T>>,
}

impl<T> std::ops::Deref for Store<T> {
    type Target = Tree<T>;

    fn deref(&self) -> &Tree<T> {
        &self.tree
    }
}

/// The room's own fields take nothing from the game.
fn field_bytes(name: &str, value: Option<&Value>) -> usize {
    value.filter(|_| !is_reserved(name)).map_or(0, |value| name.len() + value.weight())
}

/// Whether one value is a clone of the other. Unlike `==`, it never looks inside them.
fn is_clone(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Str(a), Value::Str(b)) => Arc::ptr_eq(a, b),
        (Value::Bytes(a), Value::Bytes(b)) => Arc::ptr_eq(a, b),
        (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
        (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
        _ => a == b,
    }
}

/// The bytes that a field gives up and takes when its value changes. What two lists or objects share at their
/// ends is left out of both, so a patch costs no walk through all that it leaves alone.
fn resized(name: &str, old: Option<&Value>, new: Option<&Value>) -> (usize, usize) {
    fn middles<T>(
        old: &[T],
        new: &[T],
        shared: impl Fn(&T, &T) -> bool,
        weight: impl Fn(&T) -> usize,
    ) -> (usize, usize) {
        let start = old.iter().zip(new).take_while(|(old, new)| shared(old, new)).count();
        let (old, new) = (&old[start..], &new[start..]);
        let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| shared(old, new)).count();
        let middle = |items: &[T]| items[..items.len() - end].iter().map(&weight).sum();
        (middle(old), middle(new))
    }
    match old.zip(new).filter(|_| !is_reserved(name)) {
        Some((Value::List(old), Value::List(new))) => middles(old, new, is_clone, Value::weight),
        Some((Value::Map(old), Value::Map(new))) => middles(
            old,
            new,
            |a, b| Arc::ptr_eq(&a.0, &b.0) && is_clone(&a.1, &b.1),
            |(key, value)| key.len() + value.weight(),
        ),
        _ => (field_bytes(name, old), field_bytes(name, new)),
    }
}

fn usage<T>(entity: &Entity<T>) -> Usage {
    Usage { entities: entity.id.is_spawned().into(), bytes: entity.bytes }
}

fn bytes(bytes: usize) -> Usage {
    Usage { entities: 0, bytes }
}

impl<T> Store<T> {
    pub fn new(schema: Schema, limits: Limits) -> Self {
        Self { tree: Tree::new(), schema, limits, quota: Quota::default(), retired: 0, depth: 0, undo: Vec::new() }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn kind(&self, entity: &Entity<T>) -> Kind<'_> {
        self.schema.kind(&entity.meta.kind)
    }

    /// What the store's user keeps beside an entity. No transaction takes changes to it back.
    pub fn data_mut(&mut self, id: Id) -> Option<&mut T> {
        self.tree.get_mut(id).map(|entity| &mut entity.data)
    }

    /// The same, with the entity's fields and their declarations.
    pub fn data_with_fields(&mut self, id: Id) -> Option<(&mut T, &Fields, Kind<'_>)> {
        let Entity { data, record, meta, .. } = self.tree.get_mut(id)?;
        Some((data, record.fields(), self.schema.kind(&meta.kind)))
    }

    pub fn heed_memory(&mut self, is_short: impl FnOnce() -> bool) -> bool {
        self.quota.heed_memory(is_short)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.quota.is_overdrawn(&self.limits)
    }

    /// Nobody is sent the rules' own state, so only its size is limited.
    pub fn field_limits(&self, id: Id) -> FieldLimits {
        let fields = if id.is_rules_own() { usize::MAX } else { self.limits.fields };
        FieldLimits { fields, nesting: self.limits.nesting }
    }

    /// Checks a new entity with the fields of `update`, and rounds them. Returns the owner of its parent.
    pub fn check_spawn(
        &self,
        kind: &str,
        update: &mut Update,
        options: &SpawnOptions,
        payer: Option<Id>,
    ) -> Result<Option<Id>> {
        options.check(kind)?;
        if self.get(update.id).is_some() {
            return Err(Error::invalid(format!("the id {} is in use", update.id)));
        }
        let owner = options.parent.map(|parent| self.check_parent(update.id, parent)).transpose()?.flatten();
        self.check_fields(kind, update, payer, Usage { entities: 1, bytes: ENTITY_BYTES })?;
        Ok(owner)
    }

    /// Checks a write, and rounds its values.
    pub fn check_write(&self, update: &mut Update) -> Result {
        let entity = self.find(update.id)?;
        self.check_fields(&entity.meta.kind, update, entity.payer, Usage::default())
    }

    /// The same for a patch. Returns the write that it amounts to.
    pub fn check_patch(&self, id: Id, patch: &mut FieldPatch) -> Result<Update> {
        let entity = self.find(id)?;
        let value = self.field_limits(id).check_patch(self.kind(entity), entity.fields(), patch)?;
        let (freed, taken) = resized(&patch.field, entity.fields().get(&patch.field), Some(&value));
        self.quota.check(entity.payer, bytes(taken.saturating_sub(freed)), &self.limits)?;
        Ok(patch.write(id, value))
    }

    /// Checks the first fields of an avatar that is about to be made.
    pub fn check_avatar(&self, update: &mut Update) -> Result {
        self.check_fields(crate::PLAYER_KIND, update, Some(update.id), bytes(ENTITY_BYTES))
    }

    fn check_fields(&self, kind: &str, update: &mut Update, payer: Option<Id>, more: Usage) -> Result {
        static NONE: Fields = Fields::new();
        let current = self.get(update.id).map_or(&NONE, Entity::fields);
        self.field_limits(update.id).check(self.schema.kind(kind), current, update)?;
        let held = |name: &Name| field_bytes(name, current.get(name));
        let check = |grown| match update.id.is_saved().then(|| self.get(update.id)).flatten() {
            Some(saved) if grown > 0 && saved.bytes + grown > SAVED_BYTES => {
                Err(Error::limit("the size of a player's saved data in bytes", SAVED_BYTES))
            }
            _ => self.quota.check(payer, Usage { bytes: more.bytes + grown, ..more }, &self.limits),
        };
        let growth = update.set.iter().map(|(name, value)| field_bytes(name, Some(value)).saturating_sub(held(name)));
        check(growth.sum()).or_else(|_| {
            // What the write frees counts only now, because that takes finding the names that it repeats.
            let last: Fields = update.set.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
            let touched: Fields = update.names().map(|name| (name.clone(), Value::Null)).collect();
            let added: usize = last.iter().map(|(name, value)| field_bytes(name, Some(value))).sum();
            check(added.saturating_sub(touched.iter().map(|(name, _)| held(name)).sum()))
        })
    }

    pub fn check_relevancy(&self, id: Id, relevancy: &Relevancy) -> Result {
        relevancy.check()?;
        self.find(id)?;
        if id.is_player() || id.is_spawned() {
            Ok(())
        } else {
            Err(Error::invalid("the relevancy of shared state is fixed"))
        }
    }

    /// Adds an entity with no fields yet.
    pub fn insert(&mut self, time: RoomTime, id: Id, mut meta: Meta, payer: Option<Id>, data: T) {
        // A snapshot comes from another machine, and may name an id twice. The first keeps it.
        if self.tree.get(id).is_some() {
            return;
        }
        meta.kind = shared_name(&meta.kind);
        let record = Record::new(time, 0, self.retired);
        let entity =
            Entity { id, meta, children: Vec::new(), record, described: 0, floor: 0, payer, bytes: ENTITY_BYTES, data };
        self.place(self.len(), entity);
        self.note(|| Undo::Inserted(id));
    }

    /// Applies a write as of `time`. Returns the entity if anything changed.
    pub fn write(&mut self, update: &Update, time: RoomTime) -> Option<&Entity<T>> {
        let (id, entity) = (update.id, self.tree.get_mut(update.id)?);
        let (progress, before) = (*entity.record.progress(), entity.bytes);
        let mut undo = (self.depth > 0).then_some(&mut self.undo);
        let changed =
            entity.record.write_noting(update, time, self.schema.kind(&entity.meta.kind), &mut |name, new, edit| {
                let old =
                    if let Edit::Replaced { old, .. } | Edit::Removed { old, .. } = &edit { Some(old) } else { None };
                let (freed, taken) = resized(name, old, new);
                entity.bytes = entity.bytes + taken - freed;
                if let Some(undo) = &mut undo {
                    undo.push(Undo::Field(id, edit));
                }
            });
        if !changed {
            return None;
        }
        self.quota.change(entity.payer, bytes(before), bytes(entity.bytes));
        match undo {
            Some(undo) => undo.push(Undo::Written { id, progress, bytes: before }),
            None => trim(entity),
        }
        Some(entity)
    }

    /// Removes one entity. Its children must go first.
    pub fn remove(&mut self, id: Id) {
        if let Some((place, entity)) = self.take(id) {
            self.retired = self.retired.max(entity.record.count());
            self.note(|| Undo::Removed { place, entity: Box::new(entity) });
        }
    }

    /// Changes an entity's description. A parent that it then names must have been checked.
    pub fn describe(&mut self, id: Id, edit: impl FnOnce(&mut Meta)) {
        let Some(entity) = self.tree.get_mut(id) else { return };
        entity.described += 1;
        let mut meta = entity.meta.clone();
        edit(&mut meta);
        if let Some(old) = self.tree.describe(id, meta) {
            self.note(|| Undo::Described(id, Box::new(old)));
        }
    }

    /// Puts an entity under `parent`, and gives it and all below it to `owner`. Returns that family.
    pub fn transfer(&mut self, id: Id, parent: Option<Id>, owner: Option<Id>) -> Vec<Id> {
        let family = self.family(id);
        for &member in &family {
            self.describe(member, |meta| {
                meta.owner = owner;
                meta.options.parent = if member == id { parent } else { meta.options.parent };
            });
        }
        family
    }

    /// Takes on new declarations and rounds what is stored to them. Returns the entities whose fields they touch.
    pub fn declare(&mut self, schema: Schema) -> Vec<Id> {
        let old = std::mem::replace(&mut self.schema, schema);
        let mut touched = self.ids();
        touched.retain(|&id| {
            let Some(entity) = self.tree.get_mut(id) else { return false };
            let (before, kind) = (old.kind(&entity.meta.kind), self.schema.kind(&entity.meta.kind));
            if entity.fields().iter().all(|(name, _)| before.get(name) == kind.get(name)) {
                return false;
            }
            entity.record.round(kind);
            let rounded = entity.fields().iter().map(|(name, value)| field_bytes(name, Some(value))).sum::<usize>();
            let unrounded = std::mem::replace(&mut entity.bytes, ENTITY_BYTES + rounded);
            self.quota.change(entity.payer, bytes(unrounded), bytes(entity.bytes));
            let progress = entity.record.progress_mut();
            (progress.count, progress.shape) = (progress.count + 1, progress.shape + 1);
            entity.floor = progress.count;
            true
        });
        touched
    }

    /// Fills a new entity with what another store held of it: its fields, and the removals that it remembered.
    pub fn restore(&mut self, update: &Update, forgot_removals: bool) {
        self.write(update, RoomTime::at(update.time.unwrap_or(0.0)));
        let Some(entity) = self.tree.get_mut(update.id) else { return };
        update.remove.iter().for_each(|name| entity.record.note_removal(name));
        let progress = entity.record.progress_mut();
        progress.count += 1;
        progress.rested = progress.count;
        entity.floor = if forgot_removals { progress.count } else { 0 };
    }

    /// Starts a transaction, which may be inside another. End it with [`keep`](Self::keep) or [`undo`](Self::undo).
    pub fn begin(&mut self) -> Savepoint {
        self.depth += 1;
        Savepoint(self.undo.len())
    }

    /// Ends a transaction. What it did stays, unless a transaction around it is undone.
    pub fn keep(&mut self, _transaction: Savepoint) {
        self.depth -= 1;
        if self.depth == 0 {
            for step in self.undo.drain(..) {
                if let Undo::Written { id, .. } = step {
                    self.tree.get_mut(id).into_iter().for_each(trim);
                }
            }
        }
    }

    /// Ends a transaction by taking back all that it did. Returns the entities that it had touched.
    pub fn undo(&mut self, transaction: Savepoint) -> Vec<Id> {
        self.depth -= 1;
        self.undo.split_off(transaction.0).into_iter().rev().filter_map(|step| self.take_back(step)).collect()
    }

    fn take_back(&mut self, step: Undo<T>) -> Option<Id> {
        match step {
            Undo::Field(id, edit) => {
                self.tree.get_mut(id)?.record.undo(edit);
                None
            }
            Undo::Written { id, progress, bytes: before } => {
                let entity = self.tree.get_mut(id)?;
                *entity.record.progress_mut() = progress;
                self.quota.change(entity.payer, bytes(std::mem::replace(&mut entity.bytes, before)), bytes(before));
                Some(id)
            }
            Undo::Inserted(id) => self.take(id).map(|_| id),
            Undo::Removed { place, entity } => {
                let id = entity.id;
                self.place(place, *entity);
                Some(id)
            }
            Undo::Described(id, meta) => {
                self.tree.get_mut(id)?.described -= 1;
                self.tree.describe(id, *meta).map(|_| id)
            }
        }
    }

    fn note(&mut self, step: impl FnOnce() -> Undo<T>) {
        if self.depth > 0 {
            self.undo.push(step());
        }
    }

    fn place(&mut self, place: usize, entity: Entity<T>) {
        self.quota.change(entity.payer, Usage::default(), usage(&entity));
        self.tree.insert(place, entity);
    }

    fn take(&mut self, id: Id) -> Option<(usize, Entity<T>)> {
        let (place, entity) = self.tree.remove(id)?;
        self.quota.change(entity.payer, usage(&entity), Usage::default());
        Some((place, entity))
    }
}

fn trim<T>(entity: &mut Entity<T>) {
    if entity.record.removals() > REMOVALS {
        entity.record.forget_removals();
        entity.floor = entity.record.count();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Code, fields};

    const FIRST: u64 = 1 << 33;

    fn spawn(store: &mut Store<()>, id: Id, set: Fields, parent: Option<Id>, payer: Option<Id>) -> Result {
        let (mut update, options) = (Update::new(id, set), SpawnOptions { parent, ..SpawnOptions::default() });
        store.check_spawn("thing", &mut update, &options, payer)?;
        store.insert(RoomTime::ZERO, id, Meta { options, ..Meta::default() }, payer, ());
        store.write(&update, RoomTime::ZERO);
        Ok(())
    }

    fn change(store: &mut Store<()>, random: &mut fastrand::Rng) {
        let [id, other] = [(); 2].map(|()| Id(FIRST + random.u64(..8)));
        let name = ["x", "a", "b", "c"][random.usize(..4)];
        let update = match random.u8(..6) {
            0 => return drop(spawn(store, id, fields! { name => 1 }, random.bool().then_some(other), Some(Id(1)))),
            1 => return store.family(id).into_iter().rev().for_each(|member| store.remove(member)),
            2 if store.check_move(id, Some(other)).is_ok() => {
                return drop(store.transfer(id, Some(other), Some(Id(2))));
            }
            3 => Update { id, remove: vec![name.into()], ..Update::default() },
            _ => Update::new(id, fields! { name => "#".repeat(random.usize(..9)) }),
        };
        store.write(&update, RoomTime::at(random.f64()));
    }

    fn picture(store: &Store<()>) -> Vec<String> {
        let describe = |entity: &Entity<()>| {
            let (mut children, mut update) = (entity.children.clone(), entity.record.since(entity.id, 0, &|_| true));
            children.sort();
            update.remove.sort();
            let counts: Vec<_> = entity.record.changes().map(|(.., changed)| changed).collect();
            let progress = (entity.record.progress(), entity.described, entity.bytes);
            format!("{:?} {children:?} {update:?} {counts:?} {progress:?}", entity.meta)
        };
        store.iter().map(describe).collect()
    }

    #[test]
    fn an_undone_transaction_leaves_no_trace() {
        let (mut store, mut random) = (Store::new(Schema::new(), Limits::default()), fastrand::Rng::with_seed(1));
        for _ in 0..500 {
            (0..5).for_each(|_| change(&mut store, &mut random));
            let (before, outer) = (picture(&store), store.begin());
            (0..10).for_each(|_| change(&mut store, &mut random));
            let inner = store.begin();
            (0..10).for_each(|_| change(&mut store, &mut random));
            store.keep(inner);
            store.undo(outer);
            assert_eq!(picture(&store), before);
        }
    }

    #[test]
    fn a_full_store_still_has_each_payers_share() {
        let mut store = Store::new(Schema::new(), Limits { entities: 1024, ..Limits::default() });
        let mut ids = (FIRST..).map(Id);
        let mut fill =
            |payer| ids.by_ref().take_while(|&id| spawn(&mut store, id, fields! {}, None, payer).is_ok()).count();
        assert_eq!([Some(Id(1)), Some(Id(2)), Some(Id(1)), None].map(&mut fill), [1024, 2, 0, 0]);
    }

    #[test]
    fn a_resize_skips_the_items_that_are_shared_and_compares_no_others() {
        let [a, b, c] = [(); 3].map(|()| Value::list([0; 10]));
        let resize = |old: &[&Value], new: &[&Value]| {
            let [old, new] = [old, new].map(|items| Value::list(items.iter().copied().cloned()));
            resized("f", Some(&old), Some(&new))
        };
        assert_eq!(resize(&[&a, &b, &c], &[&b, &c]), (44, 0));
        assert_eq!(resize(&[&a, &b], &[&a, &c]), (44, 44));
    }

    #[test]
    fn what_a_write_frees_counts_once() {
        let mut store = Store::new(Schema::new(), Limits { state_bytes: 1100, ..Limits::default() });
        let (id, text) = (Id(FIRST), |length| Value::from("#".repeat(length)));
        spawn(&mut store, id, fields! { "a" => text(1000) }, None, None).unwrap();
        let replace =
            |length| Update { remove: vec!["a".into(); 2], ..Update::new(id, fields! { "b" => text(length) }) };
        assert_eq!(store.check_write(&mut replace(1000)), Ok(()));
        assert_eq!(store.check_write(&mut replace(2000)).unwrap_err().code, Code::Limit);
    }
}
