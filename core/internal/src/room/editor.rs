//! Makes a change to the room's entities, and has everyone told. Whether it may be made has been decided before.

use super::broadcast::Broadcast;
use super::state::State;
use crate::model::Meta;
use crate::model::id::BLOCK;
use crate::store::Authority;
use crate::wire::events::Event;
use crate::{
    Audience, FieldPatch, Id, Name, Player, Relevancy, Result, RoomTime, SHARED, Schema, SpawnOptions, Update, Writer,
};

pub(super) struct Editor<'a> {
    pub now: RoomTime,
    pub state: &'a mut State,
    pub broadcast: &'a mut Broadcast,
}

/// In these methods `by` is the player who asked, or `None` for the rules.
impl Editor<'_> {
    pub fn spawn(&mut self, by: Option<Id>, kind: Name, mut update: Update, options: SpawnOptions) {
        let (id, entities) = (update.id, &mut self.state.entities);
        let owner = options.parent.map_or(by, |parent| entities.get(parent).and_then(|parent| parent.meta.owner));
        // The spawner of an entity without a key has its values, and may already be writing under epoch 0.
        let spawner = by.filter(|_| options.key.is_none());
        let epoch = if spawner.is_some() { 0 } else { entities.next_epoch() };
        entities.insert(update.time.map_or(self.now, RoomTime::at), id, Meta { kind, owner, epoch, options }, by);
        update.rest = true;
        entities.write(self.now, &update, spawner);
        self.keep_private(by, id);
        if let Some(spawner) = spawner {
            self.state.roster.seat_mut(spawner).into_iter().for_each(|seat| seat.spawned = id.0 % BLOCK);
            self.broadcast.replicator.confirm_spawn(self.state, spawner, id);
        }
        self.broadcast.described(self.state, id, true);
    }

    pub fn spawn_avatar(&mut self, player: Id, relevancy: Relevancy) {
        let mut meta = Meta::avatar(player);
        meta.options.relevancy = relevancy;
        self.state.entities.insert(self.now, player, meta, Some(player));
        self.keep_private(Some(player), player);
        self.broadcast.described(self.state, player, true);
    }

    /// Gives a new entity the audiences that its spawner alone has declared. They hide nothing of anyone else's.
    fn keep_private(&mut self, spawner: Option<Id>, id: Id) {
        let State { roster, entities, .. } = &mut *self.state;
        let Some((seat, entity)) = spawner.and_then(|spawner| roster.seat(spawner)).zip(entities.get(id)) else {
            return;
        };
        let declared =
            seat.fields.kind(&entity.meta.kind).iter().map(|(field, declared)| (field.clone(), declared.audience));
        let private = declared
            .filter(|(field, audience)| ![Audience::All, entities.kind(entity).get(field).audience].contains(audience))
            .collect();
        if let Some(sending) = entities.store_mut().data_mut(id) {
            sending.private = private;
        }
    }

    pub fn write(&mut self, by: Option<Id>, update: &Update) {
        let forgot_removals = self.state.entities.write(self.now, update, by.filter(|_| update.id != SHARED));
        // Without rules an owner has made every write and every removal itself.
        if self.state.authority() == Authority::Rules
            && let Some(entity) = self.state.entities.get(update.id).filter(|entity| entity.meta.owner.is_some())
        {
            let kind = self.state.entities.kind(entity);
            let contested = by.is_none() && update.names().any(|field| kind.get(field).writer == Writer::Owner);
            if contested || forgot_removals {
                self.overrule(update.id);
            }
        }
    }

    /// Returns the write that the patch amounts to.
    pub fn patch(&mut self, by: Option<Id>, id: Id, patch: FieldPatch) -> Result<Update> {
        let entity = self.state.entities.find(id)?;
        let (old, from) = (entity.fields().get(&patch.field), entity.record.changed_at(&patch.field));
        let update = patch.write(id, patch.applied(old)?);
        self.write(by, &update);
        let entity = self.state.entities.find(id)?;
        let (counts, bytes) = (from.zip(entity.record.changed_at(&patch.field)), entity.bytes());
        if let Some(counts) = counts.filter(|(from, to)| from != to && !id.is_rules_own())
            && let Some(sending) = self.state.entities.store_mut().data_mut(id)
        {
            sending.patches.get_or_insert_default().push(counts, patch, bytes);
        }
        Ok(update)
    }

    /// Starts a new epoch: the owner is sent the room's values, and its writes under way are dropped.
    fn overrule(&mut self, id: Id) {
        let epoch = self.state.entities.next_epoch();
        self.describe(id, |meta| meta.epoch = epoch);
    }

    pub fn describe(&mut self, id: Id, edit: impl FnOnce(&mut Meta)) {
        self.state.entities.store_mut().describe(id, edit);
        self.broadcast.described(self.state, id, false);
    }

    /// Puts right the copy of a player whose request about entity `id` was not carried out.
    pub fn correct(&mut self, player: Id, id: Id, spawned: bool) {
        if self.state.entities.get(id).is_some_and(|entity| entity.meta.owner == Some(player)) {
            self.overrule(id);
        } else if !self.broadcast.replicator.correct(self.state, player, id) && spawned {
            self.broadcast.replicator.push(player, &Event::Despawn { id });
        }
    }

    pub fn despawn(&mut self, id: Id) {
        for member in self.state.entities.family(id).into_iter().rev() {
            if self.state.entities.get(member).is_some() {
                self.broadcast.despawning(self.state, member);
                self.state.entities.remove(member);
            }
        }
    }

    /// To a player, or else to the host. Under rules that is to nobody.
    pub fn give(&mut self, id: Id, to: Option<Id>) {
        let to_host = to.is_none() && self.state.authority() == Authority::Owners;
        self.transfer(id, None, if to_host { self.state.info().host } else { to }, to_host);
    }

    /// Gives an entity to a player who claims it, unless it has left the `epoch` that the player saw. Returns whether
    /// the player has it now.
    pub fn claim(&mut self, player: Id, id: Id, epoch: Option<u64>) -> Result<bool> {
        let meta = &self.state.entities.find(id)?.meta;
        let (owns, first) = (meta.owner == Some(player), epoch.is_none_or(|epoch| epoch == meta.epoch));
        if first && !owns {
            self.give(id, Some(player));
        }
        Ok(owns || first)
    }

    pub fn set_parent(&mut self, id: Id, parent: Option<Id>) {
        let owner = self.state.entities.get(parent.unwrap_or(id)).and_then(|entity| entity.meta.owner);
        self.transfer(id, parent, owner, false);
    }

    fn transfer(&mut self, id: Id, parent: Option<Id>, owner: Option<Id>, follows_host: bool) {
        let entities = &mut self.state.entities;
        let Some(old_owner) = entities.get(id).map(|entity| entity.meta.owner) else { return };
        // All change before any is announced, so that nobody sees a child through a half-moved parent.
        let family = entities.store_mut().transfer(id, parent, owner);
        for &member in &family {
            entities
                .store_mut()
                .data_mut(member)
                .into_iter()
                .for_each(|it| it.follows_host = follows_host && member == id);
            if old_owner != owner {
                let epoch = entities.next_epoch();
                entities.store_mut().describe(member, |meta| meta.epoch = epoch);
                old_owner.into_iter().for_each(|old| self.broadcast.replicator.forget_updates(old, member));
            }
        }
        family.into_iter().for_each(|member| self.broadcast.described(self.state, member, false));
    }

    /// Clears away what a player who has left had, but for what outlives it.
    pub fn release(&mut self, player: Id) {
        if !self.state.entities.is_overdrawn() {
            self.state.entities.orphans(player).into_iter().for_each(|id| self.give(id, None));
        }
        self.state.entities.owned_by(player).into_iter().for_each(|id| self.despawn(id));
    }

    /// Hands a new host what belonged to the old one as host.
    pub fn move_orphans(&mut self) {
        let orphans = self.state.entities.iter().filter(|entity| entity.data.follows_host);
        orphans.map(|entity| entity.id).collect::<Vec<_>>().into_iter().for_each(|id| self.give(id, None));
    }

    /// Takes on a joiner's declarations, as far as every other player has made them too. The rest stay its own,
    /// so nobody can round, clamp or hide what others write.
    pub fn offer(&mut self, player: &Player, fields: &Schema) {
        let (roster, schema) = (&self.state.roster, self.state.entities.schema());
        let agreed = fields.filtered(|kind, field, declared| {
            let agrees =
                |other: Id| roster.seat(other).is_some_and(|seat| seat.fields.kind(kind).get(field) == declared);
            !player.spectator
                && roster.players().all(|other| roster.only_watches(other) || other.id == player.id || agrees(other.id))
        });
        schema.merged(&agreed).into_iter().for_each(|merged| self.declare(merged));
    }

    /// Takes on new declarations, and brings what is stored in line with them.
    pub fn declare(&mut self, schema: Schema) {
        let touched = self.begin_declaring(schema);
        self.finish_declaring(touched);
    }

    /// The first half of that. Returns the entities that it touches, which nobody has been sent anew yet.
    pub fn begin_declaring(&mut self, schema: Schema) -> Vec<Id> {
        if schema == *self.state.entities.schema() {
            return Vec::new();
        }
        let touched = self.state.entities.store_mut().declare(schema.clone());
        for &id in &touched {
            // They hold values from before the rounding.
            self.state.entities.store_mut().data_mut(id).into_iter().for_each(|sending| sending.patches = None);
        }
        self.broadcast.event(self.state, &Event::Fields { fields: schema });
        touched
    }

    pub fn finish_declaring(&mut self, mut touched: Vec<Id>) {
        touched.retain(|&id| self.state.entities.get(id).is_some());
        touched.into_iter().for_each(|id| self.broadcast.described(self.state, id, false));
    }
}
