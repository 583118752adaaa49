//! All that the room keeps for one session, and the order in which its parts work.

use std::collections::VecDeque;

use super::confirm::Confirmer;
use super::fanout::Fanout;
use super::frames::{sort_by_urgency, write_state};
use super::holdings::{Holdings, Occasion, Outlet};
use super::inbox::{Arrival, Inbox, Requests};
use super::packets::LoosePackets;
use super::session::Session;
use crate::channel::{Queued, Receipts};
use crate::room::connections::ConnId;
use crate::room::formats::checkpoint::SavedSession;
use crate::room::state::State;
use crate::wire::events::Event;
use crate::wire::frame::FrameWriter;
use crate::{Encoding, Id, Limits, Message, Packet, Result, RoomTime, SHARED, Value, Wire};

/// How far a peer is with the state of the last flush.
#[derive(Clone, Copy, Default)]
struct Pace {
    /// Its send interval has passed, and it has news.
    due: bool,
    /// Its last frame could not hold all its news.
    behind: bool,
    /// Its news has been put in order of urgency since the flush.
    sorted: bool,
    /// It is a visitor, and is sent nothing until the rules have admitted it.
    waiting: bool,
    /// It is being sent the whole room, and has yet to be told that it is up to date.
    syncing: bool,
}

pub(in crate::room) struct Peer {
    pub(super) session: Session,
    pub(super) holdings: Holdings,
    pub(super) inbox: Inbox,
    pub(super) confirmer: Confirmer,
    pub(super) packets: LoosePackets,
    /// Its open calls, and who may answer each; newest first.
    pub(super) calls: VecDeque<(u64, Id)>,
    /// When its round-trip time was last told to everyone.
    pub(super) rtt_told_at: RoomTime,
    pace: Pace,
}

impl Peer {
    pub(super) fn new(now: RoomTime, player: Id, limits: &Limits) -> Self {
        let (holdings, confirmer, calls, rtt_told_at, pace) = Default::default();
        Self {
            session: Session::new(player),
            holdings,
            inbox: Inbox::new(now, limits),
            confirmer,
            packets: LoosePackets::default(),
            calls,
            rtt_told_at,
            pace,
        }
    }

    pub fn connection(&self) -> Option<ConnId> {
        self.session.connection()
    }

    pub fn encoding(&self) -> Encoding {
        self.session.channel().encoding()
    }

    pub fn backlog(&self) -> usize {
        self.session.channel().lane().backlog()
    }

    /// Whether it has been sent this entity and still sees it.
    pub fn holds(&self, id: Id) -> bool {
        self.holdings.holds(id)
    }

    pub fn held(&self) -> impl Iterator<Item = Id> {
        self.holdings.ids()
    }

    pub(super) fn split<'a>(&'a mut self, state: &'a State, fanout: &'a mut Fanout) -> (&'a mut Holdings, Outlet<'a>) {
        (&mut self.holdings, Outlet { state, session: &mut self.session, fanout })
    }

    pub(super) fn set_waiting(&mut self, waiting: bool) {
        self.pace.waiting = waiting;
    }

    pub(super) fn is_admitted(&self) -> bool {
        !self.pace.waiting
    }

    /// Sends a client that has resumed what it missed.
    pub(super) fn catch_up(&mut self, state: &State, fanout: &mut Fanout) {
        self.pace.behind = true;
        let (holdings, mut out) = self.split(state, fanout);
        holdings.send_postponed(&mut out);
        holdings.mark_all();
        self.send_roster(state, fanout);
    }

    /// Sends the room to a client that has none of it. Messages that never left for its predecessor follow.
    pub(super) fn introduce(&mut self, state: &State, fanout: &mut Fanout, undelivered: Vec<Event>) {
        let player = self.session.player();
        self.holdings.clear(fanout, player);
        self.calls.clear();
        (self.pace.waiting, self.pace.syncing) = (false, true);
        self.session.push_event(fanout, &Event::Room { info: state.info().clone() });
        self.session.push_event(fanout, &Event::Fields { fields: state.entities.schema().clone() });
        self.send_roster(state, fanout);
        let visible = state.entities.iter().filter(|entity| state.sees(player, entity, false));
        [SHARED, player].into_iter().chain(visible.map(|entity| entity.id)).for_each(|id| self.holdings.mark(id));
        let (holdings, mut out) = self.split(state, fanout);
        for event in undelivered {
            if let Event::Message { message } = &event
                && message.entity.is_none_or(|entity| holdings.sync(&mut out, entity, Occasion::Order))
            {
                out.session.push_event(out.fanout, &event);
            }
        }
    }

    fn send_roster(&mut self, state: &State, fanout: &mut Fanout) {
        for player in state.roster.players() {
            self.session.push_event(fanout, &Event::Player { player: player.clone() });
        }
    }

    /// Takes a frame's header, and puts its requests in the inbox.
    pub(super) fn receive(&mut self, now: RoomTime, frame: Requests, fanout: &mut Fanout, limits: &Limits) -> Result {
        let (mut receipts, content) = (Receipts::default(), (!frame.is_empty()).then_some(frame.bytes.len()));
        let newest = self.session.channel_mut().receive(now, &frame.header, content, &mut receipts);
        self.session.observe(now, &frame.header);
        self.settle(fanout, receipts);
        let channel = self.session.channel();
        if channel.lane().has_unsent() || self.pace.due || channel.due_at() <= now || !self.packets.is_empty() {
            self.session.wake(fanout);
        }
        self.inbox.push(frame, Arrival { now, newest, offset: self.session.clock_offset() }, limits)
    }

    /// The client has found a way for datagrams, which lasts as long as its connection.
    pub(super) fn become_lossy(&mut self, state: &State, fanout: &mut Fanout) {
        if !self.session.channel().is_lossy() {
            let (holdings, out) = self.split(state, fanout);
            holdings.raise_baselines(&out);
            self.session.channel_mut().become_lossy();
        }
    }

    pub(super) fn settle(&mut self, fanout: &mut Fanout, receipts: Receipts) {
        self.holdings.settle(receipts);
        if self.session.channel().is_lossy() && self.has_news() {
            fanout.retry_soon();
        }
    }

    /// Queues a message behind the state that it must be seen with. False if the peer does not see its entity.
    pub(super) fn deliver(
        &mut self,
        state: &State,
        fanout: &mut Fanout,
        message: &Message,
        event: &(Value, Queued),
    ) -> bool {
        let (player, encoding) = (self.session.player(), self.encoding());
        if !self.is_admitted() {
            return false;
        }
        if message.delivery.is_some() {
            let sees = |id: Id| self.holds(id) && state.find_for(player, id).is_ok();
            if self.connection().is_none() || !message.entity.is_none_or(sees) {
                return true;
            }
            self.session.channel_mut().push_loose(event.0.clone());
            fanout.work += 8 + event.1.weight / 16;
            fanout.retry_soon();
        } else if self.sync_context(state, fanout, message.from, message.entity) {
            self.session.push(fanout, event.1.clone());
        } else {
            return false;
        }
        fanout.meter.iter_mut().for_each(|meter| meter.add_message(encoding, &message.name, &event.0));
        true
    }

    /// Brings up to date what a message is seen with. The rules have no avatar; what they say to a player is most often about its own.
    pub(super) fn sync_context(
        &mut self,
        state: &State,
        fanout: &mut Fanout,
        from: Option<Id>,
        entity: Option<Id>,
    ) -> bool {
        let avatar = from.unwrap_or(self.session.player());
        let (holdings, mut out) = self.split(state, fanout);
        holdings.send_postponed(&mut out);
        let seen = entity.is_none_or(|id| holdings.sync(&mut out, id, Occasion::Order));
        for id in [avatar, SHARED].into_iter().filter(|_| seen) {
            holdings.sync(&mut out, id, Occasion::Order);
        }
        seen
    }

    fn has_news(&self) -> bool {
        self.holdings.has_news() || self.session.channel().has_loose() || self.pace.syncing || self.confirmer.is_owed()
    }

    /// Whether it was sent all that it may see at the last flush, on a link that loses nothing.
    pub(super) fn keeps_up(&self) -> bool {
        let Pace { due, behind, syncing, .. } = self.pace;
        let fast =
            self.encoding() == Encoding::Binary && !self.session.channel().is_lossy() && !self.session.has_budget();
        fast && self.connection().is_some() && !(due || behind || syncing)
    }

    pub(super) fn finish_flush(&mut self, fanout: &mut Fanout) {
        self.holdings.offer(&fanout.shared_updates, self.session.player());
        if !self.keeps_up() {
            self.holdings.decline(&fanout.shared_updates, &self.session);
        }
        if self.has_news() && self.is_admitted() {
            (self.pace.due, self.pace.sorted) = (true, false);
            self.session.wake(fanout);
        }
    }

    /// The next packet for its connection. A client that `awaits_rules` is not yet told that it is up to date.
    pub(super) fn next_packet(
        &mut self,
        now: RoomTime,
        state: &State,
        fanout: &mut Fanout,
        awaits_rules: bool,
    ) -> Option<Packet> {
        if let Some(part) = self.session.next_part() {
            return Some(part);
        }
        let (lossy, pace) = (self.session.channel().is_lossy(), &mut self.pace);
        let (holdings, out) = (&mut self.holdings, &mut Outlet { state, session: &mut self.session, fanout });
        holdings.pay_shared_state(out);
        let mut frame = FrameWriter::new(out.session.channel().encoding());
        let mut has_events = out.session.write_lane(&mut frame);
        let (mut carried, channel) = (Vec::new(), out.session.channel());
        // State is throttled before messages: it goes only when they have all gone.
        if pace.due && channel.has_credit() && !channel.lane().has_unsent() && !(lossy && has_events) {
            match out.session.allowance(now, 32 * (holdings.dirty.len() + holdings.entering.len())) {
                Err(at) => (pace.due, out.fanout.retry_at) = (false, out.fanout.retry_at.min(at)),
                Ok(limit) => {
                    let viewer = out.session.player();
                    out.session.channel_mut().write_loose(&mut frame, limit);
                    // What is predicted goes in the lane, and need not come twice.
                    let begun = !self.confirmer.is_owed() && holdings.accept(now, out, &mut frame, limit);
                    holdings.decline(&out.fanout.shared_updates, out.session);
                    if !pace.syncing {
                        self.confirmer.confirm(holdings, out);
                    }
                    if (pace.behind || out.session.has_budget()) && !std::mem::replace(&mut pace.sorted, true) {
                        sort_by_urgency(now, holdings, state, viewer);
                    }
                    (carried, pace.behind) = write_state(now, holdings, out, &mut frame, limit, begun);
                    pace.due = pace.behind || out.session.channel().has_loose();
                    if pace.syncing && holdings.entering.is_empty() && !awaits_rules {
                        pace.syncing = false;
                        // What the rules did at the join is in place by the time the client hears that it is up to date.
                        [SHARED, viewer].into_iter().for_each(|id| _ = holdings.sync(out, id, Occasion::Flush));
                        self.confirmer.confirm(holdings, out);
                        out.session.push_weightless(Queued::new(&Event::Synced {}.to_value()));
                    }
                }
            }
            if !lossy || frame.is_empty() {
                has_events |= out.session.write_lane(&mut frame);
            } else if out.session.channel().lane().has_unsent() {
                return out.session.seal_after_lane(now, frame, carried);
            }
        }
        self.packets.write(out.session, &mut frame);
        if frame.is_empty() && now < out.session.channel().due_at() {
            return None;
        }
        if !lossy {
            holdings.settle(Receipts { acked: std::mem::take(&mut carried), lost: Vec::new() });
        }
        self.session.seal(now, frame, has_events, carried)
    }

    /// Both lanes and what the client holds once it has had them, unless they cannot go on.
    pub fn save(&self, state: &State) -> Option<SavedSession> {
        let (calls, callees) = self.calls.iter().copied().unzip();
        let mut saved = SavedSession { calls, callees, syncing: self.pace.syncing, ..SavedSession::default() };
        self.session.save(&mut saved);
        self.holdings.save(state, &mut saved);
        (self.session.stream() != 0).then_some(saved)
    }

    pub(super) fn restore(&mut self, state: &State, fanout: &mut Fanout, saved: &SavedSession, stream: u64) {
        self.session.restore(saved, stream);
        self.calls = saved.calls.iter().copied().zip(saved.callees.iter().copied()).collect();
        self.pace.syncing = saved.syncing;
        let (holdings, mut out) = self.split(state, fanout);
        holdings.restore(&mut out, saved);
    }
}
