//! This client's own writes on their way to the room, and the frames that carry them.
//!
//! A write normally travels as state: the newest values, sent again until they are acknowledged. When a
//! request must be seen after it, the write is *committed*: put in the ordered lane, ahead of that request.

use super::entity::Entity;
use super::requests::Requests;
use crate::channel::{Carried, Receipts};
use crate::model::schema::Kind;
use crate::model::sorted::SortedMap;
use crate::model::time::LocalClock;
use crate::store::Record;
use crate::wire::frame::{FRAME_BYTES, FrameWriter, Section};
use crate::{FieldPatch, Fields, Id, LocalTime, Millis, Packet, Request, Result, Update, Wire};

/// The least time between frames of state: just under a 60 Hz game's frame, so that each of its samples leaves at once.
const SEND_INTERVAL: Millis = 15.0;

/// The writes to one entity, and how many of them the room is known to hold.
struct Writes {
    record: Record<LocalClock>,
    baseline: u64,
    /// The count that the record began at: above any that an earlier record of this entity reached.
    first: u64,
    /// The entity's epoch, without which the room would drop them.
    epoch: u64,
}

#[derive(Default)]
struct Outgoing {
    writes: Option<Writes>,
    /// The number of a request that its state must not overtake, such as its spawn.
    gate: u64,
    paused: bool,
    /// Whether it is in `unsent`.
    queued: bool,
}

#[derive(Default)]
pub(super) struct Outbox {
    entities: SortedMap<Outgoing>,
    /// Entities with writes to send, and those that have yet to come to rest.
    unsent: Vec<Id>,
    moving: Vec<Id>,
    send_at: LocalTime,
    /// Never less than any record's count.
    count: u64,
    /// Changes to shared state that the room has not confirmed, each with its number in the lane.
    shared: Vec<(u64, Request)>,
}

impl Outbox {
    /// Notes a write to `entity`, which has not been applied to it yet.
    pub fn write(&mut self, now: LocalTime, entity: &Entity, kind: Kind, update: &Update) {
        // A write counts once, its coming to rest once more, and each removal once.
        self.count += 2 + update.remove.len() as u64;
        let (first, epoch) = (self.count, entity.meta().epoch);
        let fresh = || Writes { record: Record::new(now, entity.teleports, first), baseline: first, first, epoch };
        let record =
            &mut self.entities.get_or_insert_with(update.id, Default::default).writes.get_or_insert_with(fresh).record;
        let rested = record.progress().rest;
        record.write(update, now, kind);
        // The record may never have had a field that came from the room.
        update.remove.iter().for_each(|name| record.note_removal(name));
        if rested && !record.progress().rest {
            self.moving.push(update.id);
        }
        self.enqueue(update.id);
    }

    /// Queues a patch to an entity that this client owns.
    ///
    /// Its field leaves the record, since a value that was sent again after a cut would undo the patch. So unless
    /// that value is known to have arrived, it goes in the lane first.
    pub fn patch(&mut self, id: Id, epoch: u64, patch: FieldPatch, requests: &mut Requests) -> Result {
        let (field, request) = (patch.field.clone(), Request::Patch { id, epoch: Some(epoch), patch });
        requests.check(&request)?;
        if let Some(writes) = self.writes(id).filter(|_| !requests.channel.is_answered())
            && let Some(changed) = writes.record.changed_at(&field)
        {
            writes.baseline = writes.baseline.min(changed - 1);
        }
        self.commit(id, requests);
        self.writes(id).into_iter().for_each(|writes| writes.record.forget(&field));
        requests.push(&request);
        Ok(())
    }

    pub fn is_paused(&self, id: Id) -> bool {
        self.entities.get(id).is_some_and(|outgoing| outgoing.paused)
    }

    /// Queues a change to shared state. Writes in a row that have not left yet merge, so a
    /// dropped link queues only the newest values.
    pub fn change_shared(&mut self, mut request: Request, requests: &mut Requests) -> Result {
        let merged = match (self.shared.last(), &request) {
            (Some((number, Request::Write { update: earlier })), Request::Write { update }) => {
                let mut both = earlier.clone();
                both.merge(update);
                let fits = requests.check_size(&both.to_value()).is_ok();
                (fits && requests.channel.lane_mut().retract(*number)).then_some(both)
            }
            _ => None,
        };
        if let Some(update) = merged {
            self.shared.pop();
            request = Request::Write { update };
        } else {
            requests.check(&request)?;
        }
        self.shared.push((requests.push(&request), request));
        Ok(())
    }

    /// The room's shared state now reflects this many requests.
    pub fn confirm_shared(&mut self, done: u64) {
        self.shared.retain(|(number, _)| *number > done);
    }

    /// The room's shared state with this client's unconfirmed changes on top.
    pub fn shared_over(&self, confirmed: &Fields) -> Fields {
        let mut state = confirmed.clone();
        for (_, request) in &self.shared {
            match request {
                Request::Write { update } => update.apply_to(&mut state),
                Request::Add { field, amount, .. } => drop(state.put(field, (state.number(field) + amount).into())),
                Request::Patch { patch, .. } => patch.apply_to(&mut state),
                _ => {}
            }
        }
        state
    }

    pub fn set_gate(&mut self, id: Id, request: u64) {
        self.entities.get_or_insert_with(id, Default::default).gate = request;
    }

    pub fn set_paused(&mut self, id: Id, paused: bool) {
        self.entities.get_or_insert_with(id, Default::default).paused = paused;
        self.enqueue(id);
    }

    pub fn set_epoch(&mut self, id: Id, epoch: u64) {
        if let Some(writes) = self.writes(id) {
            writes.epoch = epoch;
        }
    }

    /// Rounds an entity's writes to new declarations, as the room does with those that it has.
    pub fn round(&mut self, id: Id, kind: Kind) {
        if let Some(writes) = self.writes(id) {
            writes.record.round(kind);
        }
    }

    /// Drops an entity's writes, which the room has overruled.
    pub fn discard(&mut self, id: Id) {
        if let Some(outgoing) = self.entities.get_mut(id) {
            outgoing.writes = None;
        }
    }

    /// An entity is gone, or has changed hands.
    pub fn forget(&mut self, id: Id) {
        self.entities.remove(id);
    }

    /// Drops all that was under way: the room has started anew.
    pub fn restart(&mut self) {
        self.entities.values_mut().for_each(|outgoing| (outgoing.writes, outgoing.gate) = (None, 0));
        self.shared = Vec::new();
    }

    /// After a cut nobody knows which updates arrived, so all are sent again.
    pub fn resend(&mut self, requests: &mut Requests) {
        // By the wire's words: reading whole requests would add their decoders to what every join downloads.
        requests.channel.lane_mut().rewrite(|event| match event.get("op").as_str()? {
            "write" => {
                let update = self.refreshed(Update::from_value(event.get("update")).ok()?);
                Some(Request::Write { update }.to_value())
            }
            "send" | "reply" | "input" | "add" => Some(event),
            // Writes from before a change of structure stay as they were.
            _ => None,
        });
        for id in self.entities.ids().to_vec() {
            self.writes(id).into_iter().for_each(|writes| writes.baseline = writes.first);
            self.enqueue(id);
        }
    }

    /// A write that was committed while the link was down, with the newest numbers in place of its own,
    /// so that nobody watches the absence replayed.
    fn refreshed(&self, mut update: Update) -> Update {
        let Some(Writes { record, .. }) = self.unpaused(update.id).filter(|writes| Some(writes.epoch) == update.epoch)
        else {
            return update;
        };
        for (name, value) in update.set.iter_mut() {
            if let Some(newest) = record.fields().get(name).filter(|newest| newest.as_f64().is_some()) {
                *value = newest.clone();
            }
        }
        Update { time: Some(record.progress().time.millis()), teleports: Some(record.progress().teleports), ..update }
    }

    /// Takes in which updates arrived and which were lost.
    pub fn settle(&mut self, receipts: Receipts) {
        for (id, count) in receipts.acked {
            self.writes(id).into_iter().for_each(|writes| writes.baseline = writes.baseline.max(count));
        }
        receipts.lost.into_iter().for_each(|(id, _)| self.enqueue(id));
    }

    /// Puts an entity's unconfirmed writes in the lane, ahead of whatever is asked next.
    pub fn commit(&mut self, id: Id, requests: &mut Requests) {
        let Some((mut update, count)) = self.pending(id) else { return };
        if requests.check_size(&update.to_value()).is_err() {
            // Each value was checked to fit a message by itself. Removals go first, since they may make room for it.
            for field in std::mem::take(&mut update.set).into_entries() {
                let remove = std::mem::take(&mut update.remove);
                let update = Update { set: Fields::listed(vec![field]), remove, ..update.clone() };
                requests.push(&Request::Write { update });
            }
        }
        let teleports = update.teleports.is_some();
        let number = requests.push(&Request::Write { update });
        if teleports {
            // An update that overtook it would be drawn as a slide.
            self.set_gate(id, number);
        }
        if let Some(writes) = self.writes(id) {
            writes.baseline = count;
            writes.record.forget_removals();
        }
    }

    /// The same for each of the chosen entities.
    pub fn commit_all(&mut self, chosen: &dyn Fn(Id) -> bool, requests: &mut Requests) {
        // On a lossy link, writes that have left may yet be lost; there every entity is a candidate.
        let candidates = if requests.channel.is_lossy() { self.entities.ids().to_vec() } else { self.unsent.clone() };
        candidates.into_iter().filter(|&id| chosen(id)).for_each(|id| self.commit(id, requests));
    }

    /// Lets state leave with the next flush, however recent the last.
    pub fn hurry(&mut self) {
        self.send_at = LocalTime::ZERO;
    }

    /// When [`flush`](Self::flush) has something to do.
    pub fn deadline(&self, requests: &Requests) -> LocalTime {
        let channel = &requests.channel;
        let (events, loose) = (channel.lane().has_unsent(), channel.has_loose() && channel.has_credit());
        if (events && channel.lane_is_open()) || (loose && !events) {
            return LocalTime::ZERO;
        }
        let state = if self.may_send_state(requests) { self.send_at } else { LocalTime::NEVER };
        let rests = self.moving.iter().filter_map(|&id| self.rests_at(id));
        rests.fold(state.min(channel.due_at()).min(channel.expires_at()), LocalTime::min)
    }

    /// Sends every frame that is due and that the link can take.
    pub fn flush(&mut self, now: LocalTime, requests: &mut Requests, send: &mut dyn FnMut(Packet)) {
        let mut receipts = Receipts::default();
        requests.channel.expire(now, &mut receipts);
        self.settle(receipts);
        self.come_to_rest(now);
        let (state_is_due, most) = (now >= self.send_at, FRAME_BYTES.min(requests.message_bytes() / 2));
        loop {
            let channel = &mut requests.channel;
            let (mut frame, lossy) = (FrameWriter::new(channel.encoding()), channel.is_lossy());
            if channel.lane_is_open() {
                channel.lane_mut().write(&mut frame, most);
            }
            let (has_events, mut carried) = (!frame.is_empty(), Vec::new());
            // Nothing overtakes the lane. On a lossy link, events travel apart from what may be lost.
            if channel.has_credit() && !channel.lane().has_unsent() && !(lossy && has_events) {
                let most = most.min(channel.state_bytes());
                channel.write_loose(&mut frame, most);
                if state_is_due && self.may_send_state(requests) {
                    self.send_at = now + SEND_INTERVAL;
                    carried = self.write_state(&mut frame, most, requests);
                }
            }
            let channel = &mut requests.channel;
            if frame.is_empty() && now < channel.due_at() {
                // Writing state may have committed some of it.
                if channel.lane().has_unsent() && channel.lane_is_open() {
                    continue;
                }
                return;
            }
            if !lossy {
                self.settle(Receipts { acked: std::mem::take(&mut carried), lost: Vec::new() });
            }
            send(channel.seal(now, frame, has_events, carried));
        }
    }

    fn write_state(&mut self, frame: &mut FrameWriter, most: usize, requests: &mut Requests) -> Vec<Carried> {
        let mut carried = Vec::new();
        for id in std::mem::take(&mut self.unsent) {
            let Some(outgoing) = self.entities.get_mut(id) else { continue };
            outgoing.queued = false;
            let gated = requests.channel.is_gated(outgoing.gate);
            let Some((update, count)) = self.pending(id) else { continue };
            let encoded = requests.channel.encoding().encode(&update.to_value());
            if encoded.len() > most || !update.remove.is_empty() {
                self.commit(id, requests);
            } else if gated || !frame.fits(encoded.len(), most) {
                self.enqueue(id);
            } else {
                frame.push(Section::Updates, &encoded);
                carried.push((id, count));
            }
        }
        carried
    }

    fn may_send_state(&self, requests: &Requests) -> bool {
        let channel = &requests.channel;
        !self.unsent.is_empty() && channel.has_credit() && !channel.lane().has_unsent() && !requests.is_backed_up()
    }

    fn come_to_rest(&mut self, now: LocalTime) {
        for id in std::mem::take(&mut self.moving) {
            if self.rests_at(id).is_some_and(|at| at > now) {
                self.moving.push(id);
            } else if let Some(writes) = self.writes(id) {
                writes.record.write(&Update { rest: true, ..Update::default() }, now, Kind::default());
                self.enqueue(id);
            }
        }
    }

    fn writes(&mut self, id: Id) -> Option<&mut Writes> {
        self.entities.get_mut(id)?.writes.as_mut()
    }

    fn unpaused(&self, id: Id) -> Option<&Writes> {
        self.entities.get(id).filter(|outgoing| !outgoing.paused)?.writes.as_ref()
    }

    fn rests_at(&self, id: Id) -> Option<LocalTime> {
        self.entities.get(id)?.writes.as_ref()?.record.rests_at()
    }

    /// What the room is not known to hold of an entity, and the count that it brings the room to.
    fn pending(&self, id: Id) -> Option<(Update, u64)> {
        let Writes { record, baseline, epoch, .. } = self.unpaused(id).filter(|w| w.record.count() > w.baseline)?;
        let update = record.since(id, *baseline, &|_| true);
        let time = update.time.map(|time| (time * 10.0).round() / 10.0);
        Some((Update { epoch: Some(*epoch), time, ..update }, record.count()))
    }

    fn enqueue(&mut self, id: Id) {
        let has_news = self.unpaused(id).is_some_and(|writes| writes.record.count() > writes.baseline);
        if let Some(outgoing) = self.entities.get_mut(id).filter(|outgoing| has_news && !outgoing.queued) {
            outgoing.queued = true;
            self.unsent.push(id);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Meta;
    use crate::wire::Welcome;
    use crate::wire::frame::Frame;
    use crate::{Encoding, SHARED, fields};

    const ME: Id = Id(7);

    fn connected() -> (Outbox, Requests) {
        let welcome = Welcome { message_bytes: 1 << 16, backlog_bytes: 1 << 16, ..Welcome::default() };
        let mut requests = Requests::default();
        requests.reconnect(LocalTime::ZERO, &welcome, Encoding::Binary, true);
        (Outbox::default(), requests)
    }

    fn sent_state(outbox: &mut Outbox, requests: &mut Requests, now: Millis) -> Vec<Fields> {
        let mut updates = Vec::new();
        let mut read =
            |packet: Packet| updates.extend(Frame::decode(Encoding::Binary, &packet.bytes, 8, None).unwrap().updates);
        outbox.flush(LocalTime::at(now), requests, &mut read);
        updates.into_iter().map(|update| update.set).collect()
    }

    #[test]
    fn only_the_newest_values_leave_and_again_if_they_are_lost() {
        let (mut outbox, mut requests) = connected();
        let avatar = Entity::new(ME, Meta::avatar(ME), Fields::new());
        for hat in ["cap", "crown"] {
            outbox.write(LocalTime::ZERO, &avatar, Kind::default(), &Update::new(ME, fields! { "hat" => hat }));
        }
        assert_eq!(sent_state(&mut outbox, &mut requests, 0.0), [fields! { "hat" => "crown" }]);
        assert_eq!(sent_state(&mut outbox, &mut requests, 100.0), []);
        assert_eq!(sent_state(&mut outbox, &mut requests, 5000.0), [fields! { "hat" => "crown" }]);
    }

    #[test]
    fn shared_writes_merge_while_they_wait_and_show_until_they_are_confirmed() {
        let (mut outbox, mut requests) = connected();
        let write = |set| Request::Write { update: Update::new(SHARED, set) };
        let add = Request::Add { id: SHARED, field: "score".into(), amount: 2.0 };
        for request in [write(fields! { "a" => 1 }), write(fields! { "a" => 2 }), add] {
            outbox.change_shared(request, &mut requests).unwrap();
        }
        assert_eq!(outbox.shared_over(&fields! { "score" => 5 }), fields! { "a" => 2, "score" => 7 });
        outbox.confirm_shared(1);
        assert_eq!(outbox.shared_over(&Fields::new()), fields! { "score" => 2 });
    }
}
