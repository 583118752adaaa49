//! What one client holds of each entity, and the events that bring it up to date. `frames.rs` has the updates.

use std::collections::VecDeque;

use super::fanout::{Fanout, NewsKey};
use super::session::Session;
use super::shared_updates::SharedUpdates;
use super::sight::Sight;
use crate::channel::{Queued, Receipts};
use crate::room::entities::{Entity, Version};
use crate::room::formats::checkpoint::{SavedKnown, SavedSession};
use crate::room::state::State;
use crate::wire::events::{Event, Sync};
use crate::wire::frame::FrameWriter;
use crate::{Encoding, Fields, Id, IdSet, Map, Relevancy, RoomTime, SHARED, Wire};

/// One entity as the client is known to hold it.
#[derive(Default)]
pub(super) struct Known {
    /// Its `count` is the baseline that the next update starts from.
    pub version: Version,
    owner: bool,
    epoch: u64,
    /// The number of the event that an update depends on.
    pub gate: u64,
    /// When it was last sent an update, and the earliest time for the next.
    pub sent_at: RoomTime,
    pub due_at: RoomTime,
    /// Whether it is in [`Holdings::dirty`].
    pub queued: bool,
    /// The change count up to which a client that predicts has its note.
    pub noted: u64,
}

impl Known {
    /// Whether the client's idea of the entity is out of date in a way that only an event can mend.
    pub fn needs_event(&self, entity: &Entity) -> bool {
        self.is_outdated(entity) || self.missed_removals(entity)
    }

    fn is_outdated(&self, entity: &Entity) -> bool {
        (self.version.described, self.version.shape) != (entity.described, entity.record.progress().shape)
    }

    fn missed_removals(&self, entity: &Entity) -> bool {
        !self.owner && self.version.count < entity.floor
    }
}

/// Why an entity goes in the lane.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    /// Something in the lane needs the entity's newest values.
    Order,
    Spawn,
    /// The client spawned it, and has the values.
    OwnSpawn,
    /// The client's copy may be wrong.
    Correction,
    /// The link has room for state. The window bounds this, so it is no part of the backlog.
    Flush,
}

/// A spawn or a change of description that could not be sent at once.
struct Postponed {
    spawned: bool,
    cause: Option<Id>,
}

/// What [`Holdings`] needs in order to send.
pub(super) struct Outlet<'a> {
    pub state: &'a State,
    pub session: &'a mut Session,
    pub fanout: &'a mut Fanout,
}

#[derive(Default)]
pub(super) struct Holdings {
    pub(super) known: Map<Id, Known>,
    /// Entities that may have come into view.
    pub(super) entering: IdSet,
    /// Known entities with news.
    pub(super) dirty: VecDeque<Id>,
    /// What happened while the client was away or far behind. It goes as state does, or before the next message.
    postponed: Map<Id, Postponed>,
    /// [`Fanout::shared_updates`] has news for it.
    offered: bool,
    /// The flush since which the client has been sent all of those on this connection, and so knows their trends.
    taken_since: Option<u64>,
    /// It has changed shared state, and waits to hear the outcome.
    owed: bool,
}

impl Holdings {
    pub fn holds(&self, id: Id) -> bool {
        self.known.contains_key(&id)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.known.keys().copied()
    }

    pub fn has_news(&self) -> bool {
        self.offered || !self.dirty.is_empty() || !self.entering.is_empty()
    }

    /// Notes that an entity may have news for the client.
    pub fn mark(&mut self, id: Id) {
        match self.known.get_mut(&id) {
            Some(known) if known.queued => {}
            Some(known) => {
                known.queued = true;
                self.dirty.push_back(id);
            }
            None => drop(self.entering.insert(id)),
        }
    }

    /// Notes that an entity has changed since the flush at which its count was `flushed`.
    pub fn mark_changed(&mut self, id: Id, flushed: u64, lossy: bool) {
        if self.raise_baseline(id, flushed, lossy) {
            self.mark(id);
        }
    }

    /// After a cut nobody knows which updates arrived, so all are sent again.
    pub fn mark_all(&mut self) {
        self.taken_since = None;
        self.known.values_mut().for_each(|known| known.version.count = 0);
        self.ids().collect::<Vec<_>>().into_iter().for_each(|id| self.mark(id));
    }

    /// On a reliable link, a client that waits for no news of an entity has all that was last flushed of
    /// it, if only from shared updates. Returns whether it holds the entity.
    fn raise_baseline(&mut self, id: Id, flushed: u64, lossy: bool) -> bool {
        let Some(known) = self.known.get_mut(&id) else { return false };
        if !lossy && !known.queued {
            known.version.count = known.version.count.max(flushed);
        }
        true
    }

    /// Brings the baselines up to date while the link still counts as reliable. A lossy one relies on them.
    pub fn raise_baselines(&mut self, out: &Outlet) {
        self.decline(&out.fanout.shared_updates, out.session);
        for entity in out.state.entities.iter() {
            self.raise_baseline(entity.id, entity.data.flushed.count, false);
        }
    }

    pub fn settle(&mut self, receipts: Receipts) {
        for (id, count) in receipts.acked {
            self.known.get_mut(&id).into_iter().for_each(|known| known.version.count = known.version.count.max(count));
        }
        for (id, _) in receipts.lost {
            if self.holds(id) {
                self.mark(id);
            }
        }
    }

    pub fn offer(&mut self, shared: &SharedUpdates, viewer: Id) {
        self.offered = shared.entities_for(viewer).next().is_some();
    }

    /// Takes the offer of shared updates if they can go in `frame`, and says whether it did.
    pub fn accept(&mut self, now: RoomTime, out: &mut Outlet, frame: &mut FrameWriter, limit: usize) -> bool {
        let (shared, session) = (&mut out.fanout.shared_updates, &out.session);
        let since = self.taken_since.unwrap_or(shared.flush());
        let accepted =
            self.offered && shared.write(now, session.player(), session.takes_trends().then_some(since), frame, limit);
        if accepted {
            (self.offered, self.taken_since) = (false, Some(since));
        }
        accepted
    }

    /// Leaves the entities of the shared updates that it was offered to be sent one by one.
    pub fn decline(&mut self, shared: &SharedUpdates, session: &Session) {
        if std::mem::take(&mut self.offered) {
            self.taken_since = None;
            let lossy = session.channel().is_lossy();
            shared.entities_for(session.player()).for_each(|(id, from)| self.mark_changed(id, from, lossy));
        }
    }

    /// Forgets what the client holds, as when it comes back with nothing.
    pub fn clear(&mut self, fanout: &mut Fanout, viewer: Id) {
        std::mem::take(self).ids().for_each(|id| fanout.unwatch(id, viewer));
    }

    pub fn owe_shared_state(&mut self) {
        self.owed = true;
    }

    pub fn pay_shared_state(&mut self, out: &mut Outlet) {
        if self.owed {
            self.sync(out, SHARED, Occasion::Order);
        }
    }

    /// Tells of a spawn or a change of description.
    pub fn announce(&mut self, out: &mut Outlet, id: Id, spawned: bool) {
        if out.session.connection().is_some() && !out.session.is_congested() && self.postponed.is_empty() {
            self.sync(out, id, if spawned { Occasion::Spawn } else { Occasion::Order });
            return;
        }
        let spawned = spawned || self.postponed.get(&id).is_some_and(|earlier| earlier.spawned);
        self.postponed.insert(id, Postponed { spawned, cause: out.fanout.cause });
        self.mark(id);
        let (entities, most) = (&out.state.entities, 2 * out.state.entities.len() + 64);
        if self.postponed.len() > most || self.entering.len() > most {
            self.postponed.retain(|&id, _| entities.get(id).is_some());
            self.entering.retain(|&id| entities.get(id).is_some());
        }
    }

    /// Forgets what was postponed and has since gone as state. Call it when nothing is entering.
    pub fn settle_postponed(&mut self) {
        self.postponed.retain(|id, _| self.known.get(id).is_some_and(|known| known.queued));
    }

    /// Each is charged to the player who caused it, not to the sender of the message that it goes before.
    pub fn send_postponed(&mut self, out: &mut Outlet) {
        let (cause, work) = (out.fanout.cause, out.fanout.work);
        for (id, postponed) in std::mem::take(&mut self.postponed) {
            out.fanout.cause = postponed.cause;
            self.sync(out, id, if postponed.spawned { Occasion::Spawn } else { Occasion::Order });
        }
        (out.fanout.cause, out.fanout.work) = (cause, work);
    }

    /// Sends the entity's last values before its `event`.
    pub fn despawn(&mut self, out: &mut Outlet, id: Id, event: &Queued) {
        if self.sync(out, id, Occasion::Order) && self.forget(out, id) {
            out.session.push(out.fanout, event.clone());
        }
    }

    /// Brings the client's copy up to date in the lane. Returns whether it sees the entity.
    pub fn sync(&mut self, out: &mut Outlet, id: Id, occasion: Occasion) -> bool {
        let (state, viewer) = (out.state, out.session.player());
        let Some(entity) = state.entities.get(id) else { return false };
        // The shared updates would come after this event, and may be older.
        self.decline(&out.fanout.shared_updates, out.session);
        let held = match occasion {
            Occasion::Order => self.raise_baseline(id, entity.data.flushed.count, out.session.channel().is_lossy()),
            _ => self.holds(id),
        };
        let visible = state.sees(viewer, entity, held);
        if visible != held {
            let children = entity.children.iter().filter_map(|&child| state.entities.get(child));
            for child in children.filter(|child| child.meta.options.relevancy == Relevancy::Parent) {
                self.mark(child.id);
                out.fanout.retry_soon();
            }
        }
        let news = match visible {
            true => self.news(out, &Sight::new(state, viewer, entity), occasion),
            false => self.forget(out, id).then(|| (Queued::new(&Event::Exit { id }.to_value()), false)),
        };
        let Some((event, gates)) = news else { return visible };
        let number = match occasion {
            Occasion::Flush => out.session.push_weightless(event),
            _ => out.session.push(out.fanout, event),
        };
        self.known.get_mut(&id).filter(|_| gates).into_iter().for_each(|known| known.gate = number);
        visible
    }

    /// The event for an entity in view, if there is news of it, and whether later updates depend on that event.
    fn news(&mut self, out: &mut Outlet, sight: &Sight, occasion: Occasion) -> Option<(Queued, bool)> {
        let (entity, owner, encoding) = (sight.entity, sight.is_owner(), out.session.channel().encoding());
        let (id, meta, entered) = (entity.id, &entity.meta, !self.holds(entity.id));
        let known = self.known.entry(id).or_insert_with(|| {
            out.fanout.watchers.entry(id).or_default().push(out.session.player());
            Known { owner, epoch: meta.epoch, sent_at: entity.record.progress().time, ..Known::default() }
        });
        // A full update makes an owner drop its writes, so an owner gets one only with a new epoch.
        let overruled = (known.owner || owner) && known.epoch != meta.epoch;
        let full = (entered && occasion != Occasion::OwnSpawn)
            || overruled
            || known.missed_removals(entity)
            || occasion == Occasion::Correction;
        let describe = full || entered || known.needs_event(entity);
        let baseline = std::mem::replace(&mut known.version, entity.version()).count;
        (known.owner, known.epoch) = (owner, meta.epoch);
        let done = (id == SHARED && std::mem::take(&mut self.owed)).then(|| out.session.channel().received());
        if !describe && done.is_none() && baseline == entity.record.count() {
            return None;
        }
        let spawned = entered
            && (occasion == Occasion::Spawn
                || self.postponed.get_mut(&id).is_some_and(|it| std::mem::take(&mut it.spawned)));

        let same_for_all = !owner && done.is_none() && out.fanout.meter.is_none();
        let by_patch = !full && out.session.takes_patches() && entity.data.patches.is_some();
        let key = NewsKey {
            id,
            counts: ((!full).then_some(baseline), entity.record.count()),
            described: describe.then_some(entity.described),
            spawned,
            binary: encoding == Encoding::Binary,
            by_patch,
        };
        if let Some((_, news)) = out.fanout.last_news.as_ref().filter(|(last, _)| same_for_all && *last == key) {
            return Some(news.clone());
        }
        let mut update = if full { sight.whole() } else { sight.update(baseline) };
        if !describe && done.is_none() && update.names().next().is_none() && !sight.has_stopped_or_jumped(baseline) {
            return None;
        }
        let patches = if by_patch { sight.take_patches(&mut update, baseline) } else { Vec::new() };
        if let Some(meter) = &mut out.fanout.meter {
            let patched = patches.iter().map(|patch| (patch.field.clone(), patch.to_value()));
            let fields = update.set.iter().map(|(name, value)| (name.clone(), value.clone())).chain(patched);
            meter.add_event(encoding, &meta.kind, &Fields::listed(fields.collect()));
        }
        let handle = (describe && encoding == Encoding::Binary).then_some(entity.data.handle);
        let names = handle.filter(|_| !full).map(|_| sight.shape().map(|(name, ..)| name.clone()).collect());
        // An update that overtook a teleport would be drawn as a slide.
        let gates = describe || done.is_some() || update.teleports.is_some();
        let sync = Sync { update, patches, meta: describe.then(|| meta.clone()), full, spawned, handle, names, done };
        let event = Queued::new(&Event::Entity { entity: sync }.to_value());
        if same_for_all {
            out.fanout.last_news = Some((key, (event.clone(), gates)));
        }
        Some((event, gates))
    }

    fn forget(&mut self, out: &mut Outlet, id: Id) -> bool {
        let held = self.known.swap_remove(&id).is_some();
        if held {
            out.session.channel_mut().forget(id);
            out.fanout.unwatch(id, out.session.player());
        }
        held
    }

    pub fn save(&self, state: &State, saved: &mut SavedSession) {
        let save = |(&id, known): (&Id, &Known)| {
            let entity = state.entities.get(id);
            let (handle, outdated) = entity.map_or((0, true), |entity| (entity.data.handle, known.is_outdated(entity)));
            SavedKnown { id, handle, epoch: known.epoch, owner: known.owner, outdated }
        };
        saved.known = self.known.iter().map(save).collect();
        saved.postponed = self.postponed.keys().copied().collect();
        (saved.entering, saved.owed) = (self.entering.iter().copied().collect(), self.owed);
    }

    pub fn restore(&mut self, out: &mut Outlet, saved: &SavedSession) {
        // Any of the events that still wait may be one that an update depends on.
        let gate = out.session.channel().lane().pushed();
        for SavedKnown { id, handle, epoch, owner, outdated } in saved.known.iter().cloned() {
            let Some(entity) = out.state.entities.get(id) else { continue };
            let described = if outdated || handle != entity.data.handle { u64::MAX } else { entity.described };
            let version = Version { count: 0, described, ..entity.version() };
            self.known.insert(id, Known { version, owner, epoch, gate, ..Known::default() });
            out.fanout.watchers.entry(id).or_default().push(out.session.player());
        }
        self.postponed = saved.postponed.iter().map(|&id| (id, Postponed { spawned: true, cause: None })).collect();
        (self.entering, self.owed) = (saved.entering.iter().copied().collect(), saved.owed);
    }
}
