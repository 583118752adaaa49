//! Carries each change to an entity to the parts that hold something of it.

use super::Client;
use super::events::ClientEvent;
use super::interpolator::Arrival;
use crate::model::Meta;
use crate::model::schema::INPUT_ACK;
use crate::wire::events::Sync;
use crate::{Blend, Id, LocalTime, PLAYER_KIND, Result, SHARED, Update};

impl Client {
    /// Applies an entity's ordered news: that it is in view, a new description, or values that an event needs.
    pub(super) fn on_sync(&mut self, now: LocalTime, frame: u64, sync: Sync) -> Result {
        self.replica.learn_shape(&sync)?;
        let Sync { mut update, patches, meta, full, spawned, done, .. } = sync;
        done.into_iter().for_each(|done| self.outbox.confirm_shared(done));
        let id = update.id;
        self.note_change(id);
        self.make_way(id);
        if let Some(parent) = meta.as_ref().and_then(|meta| meta.options.parent).filter(|_| !spawned) {
            self.cues.reveal(parent, &mut self.replica, &mut self.events);
        }
        let Some((owner, was_stale)) = self.replica.entity(id).map(|entity| (entity.owner(), entity.stale)) else {
            // Without `full`, this is late news of something that this client has despawned.
            if let Some(meta) = meta.filter(|_| full) {
                self.on_entry(now, meta, update, spawned);
            }
            return Ok(());
        };
        for patch in &patches {
            let held = update.set.get(&patch.field).or(self.replica.find(id)?.confirmed().get(&patch.field));
            // One that does not fit followed a value that was lost in a cut. The field comes whole next.
            if let Ok(value) = patch.applied(held) {
                update.set.put(&patch.field, value);
            }
        }
        let described = meta.is_some_and(|meta| self.describe(id, meta));
        if full {
            self.outbox.discard(id);
            self.replica.complete(&mut update);
        } else if self.requests.channel.drop_stale(frame, &mut update) {
            (update.time, update.teleports) = (None, None);
        }
        self.on_update(now, update);
        if let Some((entity, _)) =
            self.replica.entity_mut(id).filter(|(entity, _)| was_stale || entity.owner() != owner)
        {
            self.interpolator.snap(entity);
        }
        if described {
            self.cues.reveal(id, &mut self.replica, &mut self.events);
        }
        if described && self.entity(id).is_some() {
            self.events.emit(ClientEvent::Owner(id));
        }
        Ok(())
    }

    /// Adds an entity. The game hears of one that was `spawned` somewhere when the view has got to that moment.
    fn on_entry(&mut self, now: LocalTime, meta: Meta, mut update: Update, spawned: bool) {
        let (id, stamp, kind) = (update.id, update.time, self.replica.schema().kind(&meta.kind));
        let has_place = update.names().any(|name| kind.blend(name) != Blend::Step);
        self.reveal_named(&update);
        if !spawned || &*meta.kind == PLAYER_KIND || self.replica.is_syncing() {
            self.replica.insert(meta, &mut update, spawned, &mut self.events);
            return self.sample(now, update, false);
        }
        self.replica.insert_waiting(meta, &mut update);
        self.sample(now, update, false);
        let start = stamp.filter(|_| has_place).and_then(|stamp| self.interpolator.start(now, id, stamp));
        self.cues.spawn_at(start.unwrap_or(now), id);
        self.play_cues(now);
    }

    pub(super) fn on_despawn(&mut self, now: LocalTime, id: Id) {
        self.note_change(id);
        let Some((entity, _)) = self.replica.entity_mut(id) else { return };
        entity.despawned = true;
        // An avatar goes with its player, who leaves next. What is predicted is drawn ahead, and so past its end.
        let at_once = entity.kind() == PLAYER_KIND || entity.confirmed.is_some();
        let end = if at_once { now } else { self.interpolator.end(now, id) };
        self.cues.despawn_at(end, id, entity.options().parent);
        self.play_cues(now);
    }

    /// Ends a despawned entity that is still being drawn, since its id is needed again.
    pub(super) fn make_way(&mut self, id: Id) {
        if self.replica.entity(id).is_some_and(|entity| entity.despawned) {
            self.remove_entity(id, true);
        }
    }

    fn reveal_named(&mut self, update: &Update) {
        update.values().for_each(|value| self.cues.reveal_named(value, &mut self.replica, &mut self.events));
    }

    /// Gives an entity a new description, and says whether its owner, role or parent changed.
    pub(super) fn describe(&mut self, id: Id, meta: Meta) -> bool {
        self.outbox.set_epoch(id, meta.epoch);
        let change = self.replica.describe(id, meta);
        if let Some((entity, _)) = self.replica.entity_mut(id).filter(|_| change.changed_hands) {
            self.outbox.forget(id);
            self.interpolator.forget(id);
            self.interpolator.snap(entity);
        }
        change.changed_hands || change.changed_parent
    }

    pub(super) fn on_update(&mut self, now: LocalTime, mut update: Update) {
        let id = update.id;
        self.note_change(id);
        self.reveal_named(&update);
        let Some((entity, _)) = self.replica.entity_mut(id) else { return };
        let teleported = update.teleports.is_some_and(|count| std::mem::replace(&mut entity.teleports, count) != count);
        update.set.remove(INPUT_ACK);
        let Some(confirmed) = &mut entity.confirmed else {
            self.replica.change(&update, &mut self.events);
            return self.sample(now, update, teleported);
        };
        update.apply_to(confirmed);
        if id == SHARED {
            let state = self.outbox.shared_over(confirmed);
            self.replica.replace(id, state, &mut self.events);
        }
    }

    fn note_change(&mut self, id: Id) {
        self.predictor.iter_mut().for_each(|predictor| predictor.note_change(id, self.replica.me()));
    }

    fn sample(&mut self, now: LocalTime, update: Update, teleported: bool) {
        let (fastest, authority) = (self.clock.least_lateness(), self.replica.authority());
        if let Some(entity) = self.replica.entity(update.id) {
            let kind = self.replica.schema().kind(entity.kind());
            self.interpolator.sample(Arrival { now, fastest, authority, teleported }, entity, kind, update);
        }
    }

    pub(super) fn remove_entity(&mut self, id: Id, despawned: bool) {
        self.note_change(id);
        self.cues.reveal(id, &mut self.replica, &mut self.events);
        self.cues.forget(id);
        self.requests.channel.forget(id);
        self.outbox.forget(id);
        self.interpolator.forget(id);
        self.replica.remove(id, despawned, &mut self.events);
    }

    /// Applies this client's own write to its copy.
    pub(super) fn show_write(&mut self, update: &Update) {
        let Some((entity, _)) = self.replica.entity_mut(update.id) else { return };
        entity.confirmed.iter_mut().for_each(|confirmed| update.apply_to(confirmed));
        self.predictor.iter_mut().for_each(|predictor| predictor.note_write(update));
        if !entity.is_immediate() {
            self.interpolator.overwrite(entity, update);
        }
        self.replica.change(update, &mut self.events);
    }

    /// Tells the game of the spawns and despawns that the view has got to by `now`.
    pub(super) fn play_cues(&mut self, now: LocalTime) {
        while let Some(id) = self.cues.poll(now, &mut self.replica, &mut self.events) {
            self.remove_entity(id, true);
        }
    }

    pub(super) fn round_stopped_fields(&mut self, now: LocalTime) {
        self.fractions.sweep(now, &self.replica).iter().for_each(|update| self.show_write(update));
    }
}
