//! What all peers share while the room sends.

use std::collections::VecDeque;

use super::meter::Meter;
use super::shared_updates::SharedUpdates;
use crate::channel::Queued;
use crate::room::connections::ConnId;
use crate::{Id, IdSet, Map, RoomTime};

/// All that an entity's event depends on, for a peer that does not own it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct NewsKey {
    pub id: Id,
    /// The change counts that it leads from and to. It starts from none if it is full.
    pub counts: (Option<u64>, u64),
    /// The entity's count of descriptions, if it has one.
    pub described: Option<u64>,
    pub spawned: bool,
    pub binary: bool,
    pub by_patch: bool,
}

#[derive(Default)]
pub(super) struct Fanout {
    /// For each entity, the peers that hold it. A change costs one step for each of them and none for the rest.
    pub watchers: Map<Id, Vec<Id>>,
    pub shared_updates: SharedUpdates,
    /// The last event for an entity, and whether updates depend on it. It is encoded once for all who need the same.
    pub last_news: Option<(NewsKey, (Queued, bool))>,
    /// Connections that may have something to send.
    pub ready: VecDeque<ConnId>,
    /// When state that had to wait can next go.
    pub retry_at: RoomTime,
    pub backlog_bytes: usize,
    /// The peers that are not keeping up with their reliable events.
    pub congested: IdSet,
    /// The player whose request is being carried out, and the work that it has caused for others so far.
    pub cause: Option<Id>,
    pub work: usize,
    pub meter: Option<Box<Meter>>,
}

impl Fanout {
    /// Has the next flush come as soon as the send interval allows.
    pub fn retry_soon(&mut self) {
        self.retry_at = RoomTime::ZERO;
    }

    pub fn unwatch(&mut self, entity: Id, peer: Id) {
        if let Some(watchers) = self.watchers.get_mut(&entity) {
            watchers.retain(|&watcher| watcher != peer);
        }
    }
}
