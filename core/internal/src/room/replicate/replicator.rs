//! All sessions together: what goes to whom, and whose requests may go on.

use super::confirm::Confirmer;
use super::congestion::Congestion;
use super::fanout::Fanout;
use super::holdings::{Holdings, Occasion, Outlet};
use super::inbox::Requests;
use super::meter::Meter;
use super::packets::Addressed;
use super::peer::Peer;
use crate::channel::{Queued, Receipts};
use crate::model::limits::OPEN_CALLS;
use crate::room::alarm::{Alarm, GRAIN};
use crate::room::connections::ConnId;
use crate::room::entities::{Entity, Version};
use crate::room::formats::checkpoint::SavedSession;
use crate::room::interest::Interest;
use crate::room::state::State;
use crate::store::Authority;
use crate::wire::events::Event;
use crate::{
    Code, Error, Hello, Id, IdSet, Limits, Map, Message, Millis, Packet, Relevancy, Request, Result, RoomTime, Value,
    Wire,
};

/// The least time between two reports of a player's round-trip time.
const RTT_INTERVAL: Millis = 2000.0;

/// What a look at a session has found.
pub(in crate::room) enum Finding {
    /// Its round-trip time has changed by enough to tell everyone.
    Rtt(u32),
    /// It reads too slowly to keep its seat.
    Overwhelmed(Error),
}

pub(in crate::room) struct Replicator {
    peers: Map<Id, Peer>,
    fanout: Fanout,
    /// The players who have requests waiting.
    held: IdSet,
    send_interval: Millis,
    /// The earliest time for the next flush.
    flush_at: RoomTime,
}

/// Sessions, and what they send.
impl Replicator {
    pub fn new(limits: &Limits, send_interval: Millis) -> Self {
        let fanout = Fanout { backlog_bytes: limits.backlog_bytes, retry_at: RoomTime::NEVER, ..Fanout::default() };
        Self { peers: Map::default(), fanout, held: IdSet::default(), send_interval, flush_at: RoomTime::ZERO }
    }

    pub fn peer(&self, player: Id) -> Option<&Peer> {
        self.peers.get(&player)
    }

    pub fn connection_of(&self, player: Id) -> Option<ConnId> {
        self.peer(player)?.connection()
    }

    pub fn is_empty(&self) -> bool {
        self.peers.is_empty()
    }

    pub fn metered(&self) -> Option<&Meter> {
        self.fanout.meter.as_deref()
    }

    pub fn meter(&mut self) -> &mut Option<Box<Meter>> {
        &mut self.fanout.meter
    }

    /// Adds a session with no connection, which goes on from a checkpoint if one is given with the stream's new name.
    pub fn add(&mut self, now: RoomTime, state: &State, player: Id, saved: Option<(&SavedSession, u64)>) {
        let mut peer = Peer::new(now, player, state.limits());
        peer.set_waiting(state.roster.is_visitor(player));
        saved.into_iter().for_each(|(saved, stream)| peer.restore(state, &mut self.fanout, saved, stream));
        self.peers.insert(player, peer);
    }

    /// Ends a session, and fails the calls that wait for its answer.
    pub fn remove(&mut self, player: Id) {
        let Some(mut peer) = self.peers.swap_remove(&player) else { return };
        peer.holdings.clear(&mut self.fanout, player);
        self.fanout.congested.swap_remove(&player);
        self.held.swap_remove(&player);
        let error = Some(Error::new(Code::Missing, "the receiver left before it answered"));
        for Peer { calls, session, .. } in self.peers.values_mut() {
            for (call, _) in calls.iter().filter(|(_, callee)| *callee == player) {
                session.push_event(
                    &mut self.fanout,
                    &Event::Reply { call: *call, payload: Value::Null, error: error.clone() },
                );
            }
            calls.retain(|(_, callee)| *callee != player);
        }
    }

    /// The connection that `hello` would take a session from, if it is not the newer of the two.
    pub fn displaced_by(&self, player: Id, hello: &Hello) -> Result<Option<ConnId>> {
        match self.peer(player).filter(|peer| peer.connection().is_some()) {
            Some(peer) if peer.session.is_newer_than(hello) => {
                Err(Error::new(Code::Replaced, "a newer connection holds this seat"))
            }
            peer => Ok(peer.and_then(Peer::connection)),
        }
    }

    /// Puts a connection on a session, and sends it what it missed or else the whole room under the name `new_stream`.
    /// Returns the stream's name and, if it goes on, how many of the client's events the room has.
    pub fn connect(
        &mut self,
        now: RoomTime,
        state: &State,
        (player, connection): (Id, ConnId),
        (hello, lossy): (&Hello, bool),
        new_stream: u64,
    ) -> (u64, Option<u64>) {
        let peer = self.peers.entry(player).or_insert_with(|| Peer::new(now, player, state.limits()));
        let got = peer.session.resumes_at(hello);
        let undelivered = got.is_none().then(|| peer.session.restart(new_stream));
        peer.session.connect(now, connection, hello, lossy, got.unwrap_or(0));
        let budget = hello.options.budget.into_iter().chain(state.limits().peer_bytes_per_second).min();
        peer.session.set_budget(now, budget, self.send_interval);
        peer.inbox.clear();
        peer.confirmer = Confirmer::new(hello.claim.predict.as_deref());
        match undelivered {
            _ if state.roster.is_visitor(player) => peer.set_waiting(true),
            Some(undelivered) => peer.introduce(state, &mut self.fanout, undelivered),
            None => peer.catch_up(state, &mut self.fanout),
        }
        self.fanout.retry_soon();
        (peer.session.stream(), got.map(|_| peer.session.channel().received()))
    }

    /// Sends the room to a visitor that has been admitted.
    pub fn admit(&mut self, state: &State, player: Id) {
        self.peers.get_mut(&player).into_iter().for_each(|peer| peer.introduce(state, &mut self.fanout, Vec::new()));
        self.fanout.retry_soon();
    }

    /// Takes a session's connection away. With a `farewell`, returns the packets that tell it why, and with
    /// that its waiting events if it says so.
    pub fn disconnect(&mut self, now: RoomTime, player: Id, farewell: Option<(&Error, bool)>) -> Vec<Packet> {
        let Some(Peer { session, .. }) = self.peers.get_mut(&player) else { return Vec::new() };
        let packets = farewell.map(|(error, delivered)| session.last_packets(now, error, delivered));
        session.disconnect();
        packets.unwrap_or_default()
    }

    /// Takes a frame. An error is the connection's own fault.
    pub fn receive(&mut self, now: RoomTime, player: Id, bytes: &[u8], state: &State, alarm: &mut Alarm) -> Result {
        let Some(peer) = self.peers.get_mut(&player) else { return Ok(()) };
        let limits = state.limits();
        let frame = Requests::decode(peer.encoding(), bytes, limits.nesting)?;
        if frame.header.lossy {
            peer.become_lossy(state, &mut self.fanout);
        }
        peer.receive(now, frame, &mut self.fanout, limits)?;
        // What it has read may let a held sender go on.
        alarm.set(if peer.session.is_congested() { now } else { peer.session.channel().due_at() });
        Ok(())
    }

    /// A player's next request, unless it has none or is held back: by its budget, by a peer that it has sent too
    /// much, or because the caller says so. What is sent until the next call is charged to that player.
    pub fn next_request(
        &mut self,
        now: RoomTime,
        state: &State,
        player: Id,
        mut held: bool,
        alarm: &mut Alarm,
    ) -> Option<Request> {
        let Fanout { congested, backlog_bytes, .. } = &self.fanout;
        let holds_back = |it: &Peer| {
            it.session.holds_back(player, *backlog_bytes)
                || (Congestion::holds_back_everyone(it.backlog(), *backlog_bytes)
                    && state.roster.is_server(it.session.player()))
        };
        held |= congested.iter().filter_map(|id| self.peers.get(id)).any(holds_back)
            // It serves everyone, so it waits for nobody. A player who cannot keep up loses its seat.
            && !state.roster.is_server(player);
        let work = std::mem::take(&mut self.fanout.work);
        let served = self.fanout.cause.take().is_some();
        let peer = self.peers.get_mut(&player)?;
        held |= !peer.is_admitted();
        if served && work > 0 {
            peer.inbox.charge(now, work);
        }
        if !peer.inbox.is_empty()
            && let Some(at) = peer.inbox.allowed_at(now)
        {
            alarm.set(at);
            held = true;
        }
        let request = if held { None } else { peer.inbox.pop(&mut peer.session, state) };
        self.fanout.cause = request.as_ref().map(|_| player);
        let waits = held && !peer.inbox.is_empty();
        if request.is_none() && peer.session.channel_mut().withhold_acks(now, waits) {
            peer.session.wake(&mut self.fanout);
            _ = if waits { self.held.insert(player) } else { self.held.swap_remove(&player) };
        }
        request
    }

    /// The players who have requests waiting.
    pub fn held(&self) -> Vec<Id> {
        self.held.iter().copied().collect()
    }

    /// Whom what is sent is charged to. Setting it returns the one before.
    pub fn set_cause(&mut self, cause: Option<Id>) -> Option<Id> {
        self.fanout.work = 0;
        std::mem::replace(&mut self.fanout.cause, cause)
    }

    /// Charges work besides sending to the player whose request is being carried out.
    pub fn charge(&mut self, work: usize) {
        self.fanout.work += work;
    }

    pub fn cause(&self) -> Option<Id> {
        self.fanout.cause
    }

    /// Gives up on lost frames, has overdue answers sent, and follows each session's backlog and round trip.
    pub fn watch(&mut self, now: RoomTime, state: &State, alarm: &mut Alarm) -> Vec<(Id, Finding)> {
        let mut findings = Vec::new();
        for (&id, peer) in &mut self.peers {
            let Some(player) = state.roster.member(id) else { continue };
            if let Err(error) = peer.session.watch_backlog(now, state.roster.only_watches(player), state.limits()) {
                findings.push((id, Finding::Overwhelmed(error)));
            }
            if peer.session.is_congested() {
                alarm.set(now + 250.0);
            } else {
                self.fanout.congested.swap_remove(&id);
            }
            if peer.connection().is_none() {
                continue;
            }
            let mut receipts = Receipts::default();
            peer.session.channel_mut().expire(now, &mut receipts);
            peer.settle(&mut self.fanout, receipts);
            let channel = peer.session.channel();
            let (due_at, rtt) = (channel.due_at(), channel.rtt().map_or(0, |rtt| rtt.round().max(1.0) as u32));
            alarm.set(channel.expires_at().max(now + GRAIN).min(if due_at <= now { now + 1000.0 } else { due_at }));
            if due_at <= now {
                peer.session.wake(&mut self.fanout);
            }
            // Everyone is told, so only a change that matters is worth it.
            let changed = player.rtt.abs_diff(rtt) > 10.max(player.rtt / 5) && now >= peer.rtt_told_at + RTT_INTERVAL;
            if rtt > 0 && peer.is_admitted() && (player.rtt == 0 || changed) {
                peer.rtt_told_at = now;
                findings.push((id, Finding::Rtt(rtt)));
            }
        }
        findings
    }
}

/// Reliable events.
impl Replicator {
    pub fn push(&mut self, player: Id, event: &Event) {
        self.peers.get_mut(&player).into_iter().for_each(|peer| peer.session.push_event(&mut self.fanout, event));
    }

    /// Tells a player why its request was not carried out. What is missing crossed a despawn or a departure, and
    /// late is normal, so that is left unsaid unless the player `waits` for the outcome.
    pub fn refuse(&mut self, player: Id, call: Option<u64>, error: Error, waits: bool) {
        match call {
            Some(call) => self.push(player, &Event::Reply { call, payload: Value::Null, error: Some(error) }),
            None if waits || error.code != Code::Missing => self.push(player, &Event::Error { error }),
            None => {}
        }
    }

    pub fn is_lossy(&self, player: Id) -> bool {
        self.peers.get(&player).is_some_and(|peer| peer.session.channel().is_lossy())
    }

    /// For an event that may be lost.
    pub fn push_loose(&mut self, player: Id, event: &Event) {
        if let Some(peer) = self.peers.get_mut(&player) {
            peer.session.channel_mut().push_loose(event.to_value());
            self.fanout.retry_soon();
        }
    }

    /// For an event that is as large as the room, and so no part of the backlog.
    pub fn push_weightless(&mut self, player: Id, event: &Event) {
        if let Some(Peer { session, .. }) = self.peers.get_mut(&player) {
            session.push_weightless(Queued::new(&event.to_value()));
            session.wake(&mut self.fanout);
        }
    }

    pub fn push_to_all(&mut self, event: &Event, also_away: bool) {
        let mut queued = None;
        for peer in
            self.peers.values_mut().filter(|peer| peer.is_admitted() && (also_away || peer.connection().is_some()))
        {
            peer.session.push(&mut self.fanout, queued.get_or_insert_with(|| Queued::new(&event.to_value())).clone());
        }
    }

    pub fn deliver_to_all(&mut self, state: &State, message: &Message, skipped: Option<Id>) {
        let event = encode(message);
        for (_, peer) in self.peers.iter_mut().filter(|(id, _)| Some(**id) != skipped) {
            peer.deliver(state, &mut self.fanout, message, &event);
        }
    }

    /// Returns false if the receiver is not there, or does not see the message's entity.
    pub fn deliver(&mut self, state: &State, message: &Message, receiver: Id) -> bool {
        let peer = self.peers.get_mut(&receiver);
        let delivered = peer.is_some_and(|peer| peer.deliver(state, &mut self.fanout, message, &encode(message)));
        if let Some((call, caller)) =
            message.call.filter(|_| delivered).zip(message.from.and_then(|from| self.peers.get_mut(&from)))
        {
            caller.calls.truncate(OPEN_CALLS - 1);
            caller.calls.push_front((call, receiver));
        }
        delivered
    }

    /// Gives each of the players in `to` who is there its share of `packets`.
    pub fn deliver_packets(&mut self, from: Id, to: &[Id], packets: &[Addressed]) {
        self.fanout.work += to.len() * packets.len() / 4;
        for (place, id) in to.iter().enumerate() {
            if let Some(peer) = self.peers.get_mut(id).filter(|peer| peer.is_admitted()) {
                let share = packets.iter().filter(|packet| packet.is_for(place)).collect();
                peer.packets.deliver(&mut peer.session, &mut self.fanout, from, share);
            }
        }
    }

    /// Answers a call. A player may answer only one that was made to it; `from` is `None` for the rules.
    pub fn reply(
        &mut self,
        state: &State,
        from: Option<Id>,
        to: Id,
        call: u64,
        answer: (Value, Option<Error>),
    ) -> Result {
        let caller = self.peers.get_mut(&to).filter(|peer| peer.is_admitted()).ok_or_else(|| Error::no_player(to))?;
        if let Some(from) = from {
            let asked = caller.calls.iter().position(|open| *open == (call, from));
            caller.calls.remove(asked.ok_or_else(|| Error::new(Code::Missing, "no such call"))?);
        }
        caller.sync_context(state, &mut self.fanout, from, None);
        caller.session.push_event(&mut self.fanout, &Event::Reply { call, payload: answer.0, error: answer.1 });
        Ok(())
    }

    fn with<T: Default>(&mut self, state: &State, player: Id, send: impl FnOnce(&mut Holdings, &mut Outlet) -> T) -> T {
        let Some(peer) = self.peers.get_mut(&player) else { return T::default() };
        let (holdings, mut out) = peer.split(state, &mut self.fanout);
        send(holdings, &mut out)
    }

    /// Sends a player an entity's newest values in the lane. Returns whether it sees the entity.
    pub fn sync(&mut self, state: &State, player: Id, id: Id) -> bool {
        self.with(state, player, |holdings, out| holdings.sync(out, id, Occasion::Order))
    }

    /// The same with all its values, for a player whose copy may be wrong.
    pub fn correct(&mut self, state: &State, player: Id, id: Id) -> bool {
        self.with(state, player, |holdings, out| holdings.sync(out, id, Occasion::Correction))
    }

    pub fn confirm_spawn(&mut self, state: &State, player: Id, id: Id) {
        self.with(state, player, |holdings, out| holdings.sync(out, id, Occasion::OwnSpawn));
    }

    /// Has a player told the outcome of its changes to the shared state, once for all that it has made.
    pub fn owe_shared_state(&mut self, player: Id) {
        if let Some(peer) = self.peers.get_mut(&player) {
            peer.holdings.owe_shared_state();
            peer.session.wake(&mut self.fanout);
        }
    }

    pub fn announce(&mut self, state: &State, id: Id, spawned: bool) {
        for peer in self.peers.values_mut().filter(|peer| peer.is_admitted()) {
            let (holdings, mut out) = peer.split(state, &mut self.fanout);
            holdings.announce(&mut out, id, spawned);
        }
        self.fanout.work += 8 * self.peers.len();
        self.fanout.retry_soon();
    }

    pub fn despawn(&mut self, state: &State, id: Id) {
        let mut event = None;
        // Taken out first, so that no peer need search the list for itself.
        for watcher in self.fanout.watchers.swap_remove(&id).unwrap_or_default() {
            let event = event.get_or_insert_with(|| Queued::new(&Event::Despawn { id }.to_value()));
            self.with(state, watcher, |holdings, out| holdings.despawn(out, id, event));
        }
        self.fanout.last_news = None;
    }

    /// Forgets which of a former owner's updates to an entity have come.
    pub fn forget_updates(&mut self, player: Id, id: Id) {
        self.peers.get_mut(&player).into_iter().for_each(|peer| peer.session.channel_mut().forget(id));
    }
}

/// State.
impl Replicator {
    pub fn set_send_interval(&mut self, interval: Millis) {
        self.send_interval = interval;
    }

    /// When to flush, given when the room would like to.
    pub fn flush_at(&self, wanted: RoomTime) -> RoomTime {
        wanted.min(self.fanout.retry_at).max(self.flush_at)
    }

    /// Notes that the rules have committed a tick.
    pub fn note_tick(&mut self) {
        for peer in self.peers.values_mut() {
            if peer.confirmer.owe() {
                self.fanout.retry_soon();
            }
        }
    }

    pub fn flush_soon(&mut self) {
        self.fanout.retry_soon();
    }

    pub fn begin_flush(&mut self, now: RoomTime) {
        self.flush_at = self.flush_at.next_beat(now, self.send_interval, self.send_interval);
        (self.fanout.retry_at, self.fanout.last_news) = (RoomTime::NEVER, None);
        self.peers.values_mut().for_each(|peer| peer.holdings.decline(&self.fanout.shared_updates, &peer.session));
        // The inspector's meter counts each peer's updates as they are made.
        let wanted = self.fanout.meter.is_none() && self.peers.values().any(Peer::keeps_up);
        self.fanout.shared_updates.begin(now, wanted);
    }

    /// Notes a change to an entity's fields for those who hold it, in the shared updates if it fits there.
    pub fn note_change(&mut self, state: &State, entity: &Entity, before: Version) {
        let author = entity.data.last_writer.filter(|_| state.authority() == Authority::Owners);
        let left_out = match self.fanout.shared_updates.add(state, entity, before) {
            true => entity.meta.owner.as_slice(),
            false => self.fanout.watchers.get(&entity.id).map_or(&[][..], Vec::as_slice),
        };
        for watcher in left_out.iter().filter(|&&watcher| Some(watcher) != author) {
            if let Some(peer) = self.peers.get_mut(watcher) {
                peer.holdings.mark_changed(entity.id, before.count, peer.session.channel().is_lossy());
            }
        }
    }

    /// Finds what has come into range of each peer, and what a peer that moved has left behind.
    pub fn sweep(&mut self, state: &State, interest: &Interest) {
        for (&viewer, Peer { holdings, .. }) in &mut self.peers {
            let sees =
                |id: Id, in_view| state.entities.get(id).is_some_and(|entity| state.sees(viewer, entity, in_view));
            let held = interest.has_moved(viewer).then(|| holdings.ids()).into_iter().flatten();
            let near = state.position(viewer).into_iter().flat_map(|point| interest.candidates(viewer, point));
            let changed =
                held.filter(|&id| !sees(id, true)).chain(near.filter(|&id| !holdings.holds(id) && sees(id, false)));
            changed.collect::<Vec<_>>().into_iter().for_each(|id| holdings.mark(id));
        }
    }

    /// A change of team is rare, so it simply looks at every entity that depends on one.
    pub fn team_changed(&mut self, state: &State, player: Id) {
        for Entity { id, meta, .. } in state.entities.iter() {
            if meta.options.relevancy == Relevancy::OwnTeam && meta.owner == Some(player) {
                self.peers.values_mut().for_each(|peer| peer.holdings.mark(*id));
                self.fanout.work += self.peers.len();
            } else if matches!(meta.options.relevancy, Relevancy::OwnTeam | Relevancy::Team(_)) {
                self.peers.get_mut(&player).into_iter().for_each(|peer| peer.holdings.mark(*id));
            }
        }
        self.fanout.work += state.entities.len();
        self.fanout.retry_soon();
    }

    pub fn finish_flush(&mut self) {
        self.fanout.shared_updates.finish();
        self.peers.values_mut().for_each(|peer| peer.finish_flush(&mut self.fanout));
    }

    /// Notes that a connection, a plain one too, may have something to send.
    pub fn wake(&mut self, connection: ConnId) {
        self.fanout.ready.push_back(connection);
    }

    /// The first such connection.
    pub fn next_ready(&self) -> Option<ConnId> {
        self.fanout.ready.front().copied()
    }

    /// Notes that the first such connection, which is this player's if any, has nothing more to send or cannot take it.
    pub fn skip_ready(&mut self, player: Option<Id>) {
        self.fanout.ready.pop_front();
        player.and_then(|player| self.peers.get_mut(&player)).into_iter().for_each(|peer| peer.session.sleep());
    }

    pub fn next_packet(
        &mut self,
        now: RoomTime,
        state: &State,
        player: Id,
        awaits_rules: bool,
        alarm: &mut Alarm,
    ) -> Option<Packet> {
        let peer = self.peers.get_mut(&player)?;
        let packet = peer.next_packet(now, state, &mut self.fanout, awaits_rules)?;
        alarm.set(peer.session.channel().expires_at());
        Some(packet)
    }
}

/// A message's event, as a value and as it waits in a lane.
fn encode(message: &Message) -> (Value, Queued) {
    let event = Event::Message { message: message.clone() }.to_value();
    let queued = Queued::new(&event);
    (event, queued)
}
