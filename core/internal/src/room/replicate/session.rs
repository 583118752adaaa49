//! The room's end of one seat's stream of frames. It lasts as long as the seat, through any number of connections.

use std::collections::VecDeque;

use super::congestion::Congestion;
use super::fanout::Fanout;
use crate::channel::clock::ClockMap;
use crate::channel::{Carried, Channel, Lane, Queued};
use crate::model::time::RoomClock;
use crate::room::bucket::Bucket;
use crate::room::connections::ConnId;
use crate::room::formats::checkpoint::SavedSession;
use crate::wire::echoing::Echoing;
use crate::wire::events::Event;
use crate::wire::frame::{self, FRAME_BYTES, FrameWriter, Header, PACKET_OVERHEAD, Section};
use crate::{Code, Encoding, Error, Hello, Id, Limits, Millis, Packet, Result, RoomTime, Wire};

/// On a link with a budget, state waits until it can fill this much time, so that headers stay a small
/// share. It is also about the longest that a message then waits behind state.
const FRAME_TIME: Millis = 40.0;

#[derive(Default)]
pub(super) struct Session {
    player: Id,
    channel: Channel<RoomClock>,
    /// The client's clock, by which it stamps its samples.
    clock: ClockMap<RoomClock>,
    /// Names the two lanes, whose counts a resume goes on from. It is 0 when there are none to go on with.
    stream: u64,
    /// After a restart: names that the client may still know the stream by, until it is heard from.
    former_streams: Vec<u64>,
    connection: Option<ConnId>,
    /// Which client the connection came from, and which of that client's attempts it was.
    attempt: (Option<u32>, u64),
    /// Whether the client can apply patches.
    takes_patches: bool,
    /// Whether it can read trending updates. Its lane then has echoes too.
    takes_trends: bool,
    /// Whether the connection is in [`Fanout::ready`].
    listed: bool,
    /// What is sealed and has yet to leave: the parts of a large frame, or state that follows the lane.
    parts: VecDeque<Packet>,
    /// The bytes a second that it may be sent, if they are bounded.
    budget: Option<Bucket>,
    congestion: Option<Box<Congestion>>,
}

impl Session {
    pub fn new(player: Id) -> Self {
        Self { player, ..Self::default() }
    }

    pub fn player(&self) -> Id {
        self.player
    }

    pub fn channel(&self) -> &Channel<RoomClock> {
        &self.channel
    }

    pub fn channel_mut(&mut self) -> &mut Channel<RoomClock> {
        &mut self.channel
    }

    pub fn connection(&self) -> Option<ConnId> {
        self.connection
    }

    pub fn stream(&self) -> u64 {
        self.stream
    }

    pub fn takes_patches(&self) -> bool {
        self.takes_patches
    }

    pub fn takes_trends(&self) -> bool {
        self.takes_trends
    }

    pub fn has_budget(&self) -> bool {
        self.budget.is_some()
    }

    /// Whether `hello` was held up on a socket that its client has since given up.
    pub fn is_newer_than(&self, hello: &Hello) -> bool {
        let (client, attempt) = self.attempt;
        if client == hello.claim.client { hello.claim.attempt < attempt } else { hello.resumes() }
    }

    /// How many of our events the client has, if both lanes can go on where they stopped.
    pub fn resumes_at(&self, hello: &Hello) -> Option<u64> {
        let (stream, lane) = (hello.claim.stream, self.channel.lane());
        let same_stream = stream != 0 && (stream == self.stream || self.former_streams.contains(&stream));
        hello.claim.got.filter(|got| same_stream && (lane.acked()..=lane.pushed()).contains(got))
    }

    /// Starts both lanes anew under the name `stream`, and returns the events that never left.
    pub fn restart(&mut self, stream: u64) -> Vec<Event> {
        // After a restart of the relay nobody knows which of them have left.
        let unsent = self.channel.lane().unsent().filter(|_| self.former_streams.is_empty());
        let unsent = unsent.filter_map(|event| Event::from_value(&event.value()).ok()).collect();
        *self = Self { stream, ..Self::new(self.player) };
        unsent
    }

    pub fn connect(&mut self, now: RoomTime, connection: ConnId, hello: &Hello, lossy: bool, got: u64) {
        self.channel.reconnect(now, hello.encoding, lossy, got);
        let takes_echoes = hello.claim.trends && hello.encoding == Encoding::Binary;
        self.channel.lane_mut().echoing = takes_echoes.then(Echoing::default);
        (self.takes_patches, self.takes_trends) = (hello.claim.patches, hello.claim.trends);
        (self.connection, self.listed, self.attempt) =
            (Some(connection), false, (hello.claim.client, hello.claim.attempt));
    }

    pub fn set_budget(&mut self, now: RoomTime, bytes_per_second: Option<u32>, send_interval: Millis) {
        let burst = |rate: f64| (rate * (FRAME_TIME + send_interval) / 1000.0).max(3.0 * PACKET_OVERHEAD as f64);
        self.budget =
            bytes_per_second.map(|rate| f64::from(rate.max(100))).map(|rate| Bucket::new(now, rate, burst(rate)));
    }

    pub fn disconnect(&mut self) {
        self.connection = None;
        self.parts.clear();
    }

    /// Takes what a frame's header says of the client's clock.
    pub fn observe(&mut self, now: RoomTime, header: &Header) {
        header.time.into_iter().for_each(|time| self.clock.observe(now, time as f64));
        self.former_streams.clear();
    }

    /// What to add to the client's clock to get the room's.
    pub fn clock_offset(&self) -> Option<Millis> {
        self.clock.offset()
    }

    /// Queues a reliable event, charges it to whoever caused it, and returns its number.
    pub fn push(&mut self, fanout: &mut Fanout, event: Queued) -> u64 {
        fanout.work += 8 + event.weight / 16;
        if self.channel.lane().backlog() + event.weight >= Congestion::begins_at(fanout.backlog_bytes) {
            let congestion = self.congestion.get_or_insert_default();
            fanout.cause.into_iter().for_each(|cause| congestion.add(cause, event.weight));
            fanout.congested.insert(self.player);
        }
        self.wake(fanout);
        self.channel.lane_mut().push(event)
    }

    pub fn push_event(&mut self, fanout: &mut Fanout, event: &Event) {
        self.push(fanout, Queued::new(&event.to_value()));
    }

    /// For an event that something other than the backlog bounds: the window, or the size of the room.
    pub fn push_weightless(&mut self, event: Queued) -> u64 {
        self.channel.lane_mut().push(event.weighing(0))
    }

    pub fn is_congested(&self) -> bool {
        self.congestion.is_some()
    }

    pub fn congestion(&self) -> Option<&Congestion> {
        self.congestion.as_deref()
    }

    pub fn holds_back(&self, sender: Id, backlog_bytes: usize) -> bool {
        self.congestion.as_ref().is_some_and(|congestion| congestion.holds_back(sender, backlog_bytes))
    }

    /// Follows how well the client reads. The error says that it does too badly to keep its seat.
    pub fn watch_backlog(&mut self, now: RoomTime, spectator: bool, limits: &Limits) -> Result {
        let lane = self.channel.lane();
        self.congestion.take_if(|_| lane.backlog() < Congestion::begins_at(limits.backlog_bytes));
        let Some(congestion) = &mut self.congestion else { return Ok(()) };
        let behind = congestion.observe(now, lane.acked_bytes(), self.connection.is_some());
        let oldest = lane.waiting().next().map_or(0, Queued::len);
        if Congestion::is_fatal(behind, lane.backlog(), oldest, spectator, limits) {
            let message = format!("the reliable backlog stayed above its limit of {} bytes", limits.backlog_bytes);
            return Err(Error::new(Code::Limit, message));
        }
        Ok(())
    }

    /// Has the room look at this connection at its next poll.
    pub fn wake(&mut self, fanout: &mut Fanout) {
        if let Some(connection) = self.connection.filter(|_| !self.listed) {
            self.listed = true;
            fanout.ready.push_back(connection);
        }
    }

    /// Notes that the room has looked, and found nothing more to send.
    pub fn sleep(&mut self) {
        self.listed = false;
    }

    /// How many bytes of state may go now, of about `wanted`. The error is when to ask again.
    pub fn allowance(&mut self, now: RoomTime, wanted: usize) -> Result<usize, RoomTime> {
        let most = self.channel.state_bytes();
        let Some(budget) = &mut self.budget else { return Ok(most) };
        let worthwhile = (budget.per_second() * FRAME_TIME / 1000.0).max(2.0 * PACKET_OVERHEAD as f64);
        let (needed, tokens) = (worthwhile.min((PACKET_OVERHEAD + wanted) as f64), budget.fill(now));
        if tokens < needed {
            Err(budget.holds_at(needed))
        } else {
            Ok(most.min((tokens as usize).saturating_sub(PACKET_OVERHEAD)))
        }
    }

    /// Moves waiting events into `frame`, and says whether there were any.
    pub fn write_lane(&mut self, frame: &mut FrameWriter) -> bool {
        let before = frame.len();
        if self.channel.lane_is_open() {
            self.channel.lane_mut().write(frame, FRAME_BYTES);
        }
        frame.len() > before
    }

    /// Finishes a frame and gives its first packet. A large one goes on in [`next_part`](Self::next_part).
    pub fn seal(
        &mut self,
        now: RoomTime,
        frame: FrameWriter,
        has_events: bool,
        carried: Vec<Carried>,
    ) -> Option<Packet> {
        let (large, encoding) = (frame.len() > FRAME_BYTES, frame.encoding);
        let packet = self.channel.seal(now, frame, has_events, carried);
        if let Some(budget) = &mut self.budget {
            budget.fill(now);
            budget.spend((packet.bytes.len() + PACKET_OVERHEAD) as f64);
        }
        if !large {
            return Some(packet);
        }
        self.parts.extend(frame::split(encoding, &packet.bytes).into_iter().map(|part| encoding.packet(part, true)));
        self.next_part()
    }

    /// On a lossy link, seals the events that making a frame of state has put in the lane, and then that frame.
    ///
    /// A frame makes the state of all earlier ones stale, and a client may read its lane before its datagrams. With
    /// the events last, a client that is told of every tick would drop all of its state.
    pub fn seal_after_lane(&mut self, now: RoomTime, frame: FrameWriter, carried: Vec<Carried>) -> Option<Packet> {
        let (mut events, mut packets) = (FrameWriter::new(frame.encoding), VecDeque::new());
        if self.write_lane(&mut events) {
            packets.extend(self.seal(now, events, true, Vec::new()));
            packets.append(&mut self.parts);
        }
        packets.extend(self.seal(now, frame, false, carried));
        packets.append(&mut self.parts);
        self.parts = packets;
        self.next_part()
    }

    pub fn next_part(&mut self) -> Option<Packet> {
        self.parts.pop_front()
    }

    /// The packets that go before a close: what still waits in the lane if it is to be `delivered`, and the reason.
    pub fn last_packets(&mut self, now: RoomTime, error: &Error, delivered: bool) -> Vec<Packet> {
        // Half a frame cannot be followed by another; the close frame alone must do.
        if !delivered && !self.parts.is_empty() {
            return Vec::new();
        }
        let (encoding, mut packets) = (self.channel.encoding(), Vec::new());
        let mut ended = false;
        while !ended {
            packets.extend(self.parts.drain(..));
            let mut frame = FrameWriter::new(encoding);
            ended = !delivered || !self.channel.lane().has_unsent();
            match ended {
                true => {
                    frame.push(Section::Loose, &encoding.encode(&Event::Closed { error: error.clone() }.to_value()))
                }
                false => self.channel.lane_mut().write(&mut frame, FRAME_BYTES),
            }
            packets.extend(self.seal(now, frame, true, Vec::new()));
        }
        packets
    }

    pub fn save(&self, saved: &mut SavedSession) {
        let lane = self.channel.lane();
        saved.streams = self.former_streams.iter().copied().chain([self.stream]).collect();
        (saved.json, saved.received, saved.acked) =
            (self.channel.encoding() != Encoding::Binary, self.channel.received(), lane.acked());
        (saved.lane, saved.weights) = lane.waiting().map(|event| (event.value(), event.weight)).unzip();
    }

    /// The stream goes on under a new name. Should its checkpoint be restored a second time, after a
    /// crash, a client that has moved on from it is then not mistaken for one that has not.
    pub fn restore(&mut self, saved: &SavedSession, stream: u64) {
        let mut lane = Lane::starting_at(saved.acked);
        saved
            .lane
            .iter()
            .zip(&saved.weights)
            .for_each(|(event, weight)| _ = lane.push(Queued::new(event).weighing(*weight)));
        let encoding = match saved.json {
            #[cfg(feature = "json")]
            true => Encoding::Json,
            _ => Encoding::Binary,
        };
        self.channel = Channel::restored(encoding, lane, saved.received);
        (self.stream, self.former_streams) = (stream, saved.streams.clone());
    }
}
