//! What the script's mirror holds, so that it is sent only what differs from the world.
//!
//! Values are shared with the store, so this copy is cheap to keep and to compare.

use super::boundary::{Patch, updates};
use super::lists::Call;
use super::patch;
use crate::model::convert::expected;
use crate::model::id::ENGINE;
use crate::{FieldPatch, Fields, Id, Map, Name, PLAYER_KIND, Player, Result, RoomInfo, Update, Value, World};

/// The write that an assignment stands for, and whether its entity is constrained. `None` if the entity is gone.
pub(super) type Noted = Option<(Update, bool)>;

#[derive(Default)]
struct Held {
    kind: Name,
    constrained: bool,
    owner: Option<Id>,
    parent: Option<Id>,
    fields: Fields,
    player: Option<Box<Player>>,
    /// A player's data and claims.
    papers: Option<Box<(Value, Value)>>,
}

#[derive(Default)]
pub(super) struct Mirror {
    /// False until the script has been sent the world, and whenever it may have missed a part.
    known: bool,
    time: Option<f64>,
    info: Option<RoomInfo>,
    entities: Map<Id, Held>,
    /// What the script has not been handed yet.
    updates: Vec<Value>,
    /// The names and the rows of a `numbers` update behind those. Most entities that change have the same few numbers
    /// changed, and an update for each would cost the script more than the hook.
    numbers: (Vec<Name>, Vec<Value>),
}

impl Mirror {
    /// Has the next hook come with all of the world.
    pub fn distrust(&mut self) {
        self.known = false;
    }

    pub fn take_updates(&mut self) -> Value {
        self.end_numbers();
        if self.updates.is_empty() { Value::Null } else { Value::List(self.updates.drain(..).collect()) }
    }

    /// Brings in all that has changed since the last hook.
    pub fn catch_up(&mut self, world: &mut World) {
        match world.take_stale().filter(|_| self.known) {
            Some(stale) => stale.into_iter().for_each(|id| self.refresh(world, id)),
            None => {
                *self = Self { known: true, ..Self::default() };
                self.push(updates::reset());
                world.ids().for_each(|id| self.refresh(world, id));
            }
        }
        if self.time.replace(world.time()) != Some(world.time()) {
            self.push(updates::time(&world.time()));
        }
        if self.info.as_ref() != Some(world.info()) {
            self.info = Some(world.info().clone());
            self.push(updates::room(world.info()));
        }
    }

    /// Brings in all that has changed in one entity, or one player.
    pub fn refresh(&mut self, world: &World, id: Id) {
        self.describe(world, id);
        let (Some(held), mut changes) = (self.entities.get_mut(&id), Vec::with_capacity(6)) else { return };
        patch::catch_up(&mut held.fields, world.fields(id), &mut changes);
        self.push_fields(id, changes);
    }

    /// The same, but for its fields.
    pub fn describe(&mut self, world: &World, id: Id) {
        let (entity, player) = (world.entity(id).filter(|_| id != ENGINE), world.player(id));
        let (kind, key, owner, parent) = match entity {
            Some(entity) => (entity.kind, &entity.options.key, entity.owner, entity.options.parent),
            None if player.is_some() => (PLAYER_KIND, &None, None, None),
            None => return self.forget(id),
        };
        // A key can pass to an entity of another kind, and a page that predicts can unseat a player and keep its avatar.
        if self.entities.get(&id).is_some_and(|held| *held.kind != *kind || (held.player.is_some() && player.is_none()))
        {
            self.forget(id);
        }
        let new = !self.entities.contains_key(&id);
        let held = self.entities.entry(id).or_insert_with(|| Held {
            kind: kind.into(),
            constrained: world.constrains(kind),
            ..Held::default()
        });
        let moved = new || (held.owner, held.parent) != (owner, parent);
        (held.owner, held.parent) = (owner, parent);
        let described = moved.then(|| updates::entity(&id, &held.kind, key, &owner, &parent, &held.constrained));
        let seated = player.filter(|&player| held.player.as_deref() != Some(player)).map(|player| {
            held.player = Some(Box::new(player.clone()));
            updates::player(player)
        });
        let papers = player.map(|_| (world.data(id), world.claims(id)));
        let papers = papers.filter(|papers| held.papers.as_deref() != Some(papers)).map(|papers| {
            let (data, claims) = &**held.papers.insert(Box::new(papers));
            updates::papers(&id, data, claims)
        });
        described.into_iter().chain(seated).chain(papers).for_each(|update| self.push(update));
    }

    /// Brings in these fields of one entity.
    pub fn refresh_fields(&mut self, world: &World, id: Id, names: &[Name]) {
        let Some(held) = self.entities.get_mut(&id) else { return };
        let (current, mut changes) = (world.fields(id), Vec::with_capacity(3 * names.len()));
        names.iter().for_each(|name| patch::catch_up_field(&mut held.fields, name, current.get(name), &mut changes));
        self.push_fields(id, changes);
    }

    /// Brings in just what `change` has done to a field that held `before`. Returns false if the field must come whole.
    pub fn follow_patch(&mut self, world: &World, id: Id, change: &FieldPatch, before: Option<Value>) -> bool {
        let (name, held) = (&change.field, self.entities.get_mut(&id).filter(|held| !held.constrained));
        let (Some(held), Some(before), Some(after)) = (held, before, world.fields(id).get(name)) else { return false };
        let inside = patch::of_change(change, &before, after);
        let Some(inside) = inside.filter(|_| held.fields.get(name) == Some(&before) && before != *after) else {
            return false;
        };
        held.fields.put(name, after.clone());
        self.push_fields(id, vec![name.clone().into(), patch::INSIDE.into(), inside]);
        true
    }

    /// Notes a patch that the script has made to its mirror.
    pub fn note_patch(&mut self, id: Id, patch: &Patch) -> Result<Noted> {
        self.note(id, |fields| patch::apply(id, fields, patch))
    }

    /// The same for some numbers of one entity: rows of its id, a name and a number.
    pub fn note_numbers(&mut self, id: Id, rows: &[[Value; 3]]) -> Result<Noted> {
        self.note(id, |fields| {
            let mut set = Fields::listed(Vec::with_capacity(rows.len()));
            for [_, name, number] in rows {
                let Value::Str(name) = name else { return Err(expected("a field's name")) };
                fields.put(name, number.clone());
                set.put(name, number.clone());
            }
            Ok(Update::new(id, set))
        })
    }

    fn note(&mut self, id: Id, change: impl FnOnce(&mut Fields) -> Result<Update>) -> Result<Noted> {
        let Some(held) = self.entities.get_mut(&id) else { return Ok(None) };
        let constrained = held.constrained;
        change(&mut held.fields).map(|update| Some((update, constrained))).inspect_err(|_| self.distrust())
    }

    fn forget(&mut self, id: Id) {
        if self.entities.swap_remove(&id).is_some() {
            self.push(updates::gone(&id));
        }
    }

    fn push_fields(&mut self, id: Id, changes: Vec<Value>) {
        let rows = changes.as_chunks::<3>().0;
        let is_number = |[name, action, value]: &[Value; 3]| {
            *action == Value::Int(patch::SET) && value.as_f64().is_some() && name.as_str() != Some("__proto__")
        };
        if !rows.iter().all(is_number) {
            return self.push(updates::fields(&id, &changes.into()));
        }
        let names = || rows.iter().filter_map(|[name, ..]| if let Value::Str(name) = name { Some(name) } else { None });
        if !rows.is_empty() {
            if !names().eq(&self.numbers.0) {
                self.end_numbers();
                self.numbers.0.extend(names().cloned());
            }
            self.numbers.1.extend([id.into()].into_iter().chain(rows.iter().map(|[.., number]| number.clone())));
        }
    }

    fn end_numbers(&mut self) {
        let (names, rows) = &mut self.numbers;
        if !rows.is_empty() {
            let update = updates::numbers(names, rows);
            self.updates.extend([update.number.into(), update.arguments]);
            names.clear();
            rows.clear();
        }
    }

    fn push(&mut self, update: Call) {
        self.end_numbers();
        self.updates.extend([update.number.into(), update.arguments]);
    }
}
