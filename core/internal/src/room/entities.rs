//! The room's store, and what the room keeps beside it in order to send it.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::alarm::Alarm;
use super::patch_log::PatchLog;
use super::replicate::chunk::ChunkCache;
use super::replicate::sent_trend::SentTrend;
use crate::model::Meta;
use crate::store::{self, Store};
use crate::{Audience, Id, Limits, Map, Millis, Name, RoomTime, Schema, Update};

/// How long the room waits for a writer that stamps its samples to say "at rest" itself.
const REST_PATIENCE: Millis = 1000.0;

/// How far an entity had come at some time.
#[derive(Clone, Copy, Default)]
pub(super) struct Version {
    pub count: u64,
    pub described: u64,
    pub shape: u64,
}

/// What the room keeps beside each entity.
#[derive(Default)]
pub(super) struct Sending {
    /// What packed updates call it: a small number, used again once it is despawned.
    pub handle: u32,
    /// As of the last flush that had news of it.
    pub flushed: Version,
    pub last_writer: Option<Id>,
    /// It belongs to the host because it is the host, and moves on with the role.
    pub follows_host: bool,
    /// The audiences that its spawner had declared for itself, where they are not the room's.
    pub private: Box<[(Name, Audience)]>,
    pub chunks: RefCell<ChunkCache>,
    pub trend: SentTrend,
    pub patches: Option<Box<PatchLog>>,
    /// Whether it is in [`Entities::changed`].
    listed: bool,
}

pub(super) type Entity = store::Entity<Sending>;

impl Entity {
    pub fn version(&self) -> Version {
        Version { count: self.record.count(), described: self.described, shape: self.record.progress().shape }
    }
}

/// Reading goes through the store.
pub(super) struct Entities {
    store: Store<Sending>,
    /// Entities that changed since the last flush.
    changed: Vec<Id>,
    /// Entities that are not at rest, and how long to wait for their writer to say so itself.
    moving: Map<Id, Millis>,
    rest_alarm: Alarm,
    /// The last epoch that any entity was given.
    epoch: u64,
    free_handles: BinaryHeap<Reverse<u32>>,
}

impl std::ops::Deref for Entities {
    type Target = Store<Sending>;

    fn deref(&self) -> &Store<Sending> {
        &self.store
    }
}

impl Entities {
    pub fn new(schema: Schema, limits: Limits, epoch: u64) -> Self {
        let (changed, moving, rest_alarm, free_handles) = Default::default();
        Self { store: Store::new(schema, limits), changed, moving, rest_alarm, epoch, free_handles }
    }

    /// For changes of description and of declarations, and for transactions that are undone.
    pub fn store_mut(&mut self) -> &mut Store<Sending> {
        &mut self.store
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn next_epoch(&mut self) -> u64 {
        self.epoch += 1;
        self.epoch
    }

    pub fn insert(&mut self, time: RoomTime, id: Id, meta: Meta, payer: Option<Id>) {
        let handle = self.free_handles.pop().map_or(self.len() as u32, |handle| handle.0);
        self.store.insert(time, id, meta, payer, Sending { handle, ..Sending::default() });
        self.mark_flushed(id);
    }

    pub fn remove(&mut self, id: Id) {
        self.free_handles.extend(self.store.get(id).map(|entity| Reverse(entity.data.handle)));
        self.moving.swap_remove(&id);
        self.store.remove(id);
    }

    /// Stores a checked update. Returns true if it made the entity forget its removals.
    pub fn write(&mut self, now: RoomTime, update: &Update, writer: Option<Id>) -> bool {
        let Some((rested, floor)) = self.get(update.id).map(|entity| (entity.record.progress().rest, entity.floor))
        else {
            return false;
        };
        let Some(entity) = self.store.write(update, update.time.map_or(now, RoomTime::at)) else { return false };
        let forgot_removals = entity.floor != floor;
        let patience = if update.time.is_some() { REST_PATIENCE } else { 0.0 };
        match entity.record.rests_at() {
            Some(at) => {
                self.moving.extend(rested.then_some((update.id, patience)));
                self.rest_alarm.set(at + patience);
            }
            None if !rested => drop(self.moving.swap_remove(&update.id)),
            None => {}
        }
        if let Some(sending) = self.store.data_mut(update.id) {
            sending.last_writer = writer;
            self.changed.extend((!std::mem::replace(&mut sending.listed, true)).then_some(update.id));
        }
        forgot_removals
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn take_changed(&mut self) -> Vec<Id> {
        let next = Vec::with_capacity(self.changed.len());
        std::mem::replace(&mut self.changed, next)
    }

    /// Notes that an entity's changes are being flushed, and returns how it was at the flush before.
    pub fn mark_flushed(&mut self, id: Id) -> Option<Version> {
        let version = self.get(id)?.version();
        let sending = self.store.data_mut(id)?;
        sending.listed = false;
        Some(std::mem::replace(&mut sending.flushed, version))
    }

    pub fn rests_at(&self) -> RoomTime {
        self.rest_alarm.at()
    }

    /// Says "at rest" for writers that cannot, such as plain peers, and for those that fell silent. With `all`, for everyone.
    pub fn bring_to_rest(&mut self, now: RoomTime, all: bool) {
        self.rest_alarm.take(now);
        let deadline = |(&id, &patience): (&Id, &Millis)| {
            let entity = self.store.get(id)?;
            Some((id, entity.data.last_writer, entity.record.rests_at()? + patience))
        };
        for (id, writer, at) in self.moving.iter().filter_map(deadline).collect::<Vec<_>>() {
            if all || self.rest_alarm.is_due(now, at) {
                self.write(now, &Update { id, rest: true, ..Update::default() }, writer);
            }
        }
    }
}
