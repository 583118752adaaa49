//! One end of a session: frame numbers, acknowledgements, the ordered lane and the window.
//!
//! The room and the client each hold one. It outlives a connection: events stay in the lane until
//! the other end has counted them, so a resume sends exactly what was lost.

pub(crate) mod clock;
mod freshness;
mod lane;

use std::collections::VecDeque;

use freshness::Freshness;
pub(crate) use lane::{Lane, Queued};

use crate::model::time::{Clock, Time};
use crate::wire::frame::{DATAGRAM_BYTES, FRAME_BYTES, FrameWriter, Header, Section};
use crate::{Encoding, Id, Millis, Name, Packet, Update, Value};

/// An end that has sent nothing for this long sends an empty frame, which also keeps proxies open.
const HEARTBEAT: Millis = 1000.0;

/// Unacknowledged data above which nothing more is sent. Kernels and proxies hide their backlog,
/// so this is what bounds it: about a second of frames, or 256 players' motion over a 400 ms round trip.
const WINDOW_BYTES: usize = 128 << 10;
const WINDOW_FRAMES: usize = 64;

/// How long an acknowledgement waits for a frame to ride on.
const ACK_DELAY: Millis = 250.0;
const LOSSY_ACK_DELAY: Millis = 30.0;

/// Unreliable events that wait for the link. Beyond it the oldest are dropped.
const LOOSE_BYTES: usize = 256 << 10;

/// An entity, and the change count that a frame carried for it.
pub(crate) type Carried = (Id, u64);

/// A frame that has not been answered yet.
struct Flight<C> {
    n: u64,
    sent_at: Time<C>,
    /// 0 for a frame with no content, which needs no answer.
    bytes: usize,
    carried: Vec<Carried>,
}

/// Entities whose updates the other end acknowledged or lost.
#[derive(Default)]
pub(crate) struct Receipts {
    pub acked: Vec<Carried>,
    pub lost: Vec<Carried>,
}

/// Its times are on the clock `C` of the end that holds it.
#[derive(Default)]
pub(crate) struct Channel<C> {
    encoding: Encoding,
    /// Whether state travels on a channel that can lose and reorder it.
    lossy: bool,
    /// On a link that has become lossy: the first frame since, until that is acknowledged.
    first_lossy: Option<u64>,

    lane: Lane,
    loose: VecDeque<Value>,
    loose_bytes: usize,

    /// How many of the other end's events have been taken in, and how many of those it has been told of.
    received: u64,
    told: u64,

    frames: u64,
    sent_at: Time<C>,
    flights: VecDeque<Flight<C>>,
    /// The bytes and the number of the frames in flight that have content.
    window: (usize, usize),

    newest: u64,
    newest_at: Time<C>,
    missed: u32,
    /// The same of the frames that this end has not answered.
    unanswered: (usize, usize),
    ack_at: Option<Time<C>>,
    /// Frames go unacknowledged for now, which closes the other end's window.
    withholding: bool,
    freshness: Freshness,

    rtt: Option<Millis>,
    jitter: Millis,
}

impl<C: Clock> Channel<C> {
    /// A channel that goes on from a checkpoint, with no connection yet.
    pub fn restored(encoding: Encoding, lane: Lane, received: u64) -> Self {
        Self { encoding, lane, received, ..Self::default() }
    }

    /// Begins a new connection. The other end has `got` of our events.
    pub fn reconnect(&mut self, now: Time<C>, encoding: Encoding, lossy: bool, got: u64) {
        self.lane.rewind(got);
        let lane = std::mem::take(&mut self.lane);
        *self = Self { lossy, rtt: self.rtt, sent_at: now, ..Self::restored(encoding, lane, self.received) };
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub fn is_lossy(&self) -> bool {
        self.lossy
    }

    /// Treats the link as lossy for the rest of this connection, and asks the other end to do so too.
    ///
    /// The updates of earlier frames count as delivered, and would be dropped if they were overtaken. So frames stay
    /// reliable until the other end has acknowledged one that came after them.
    pub fn become_lossy(&mut self) {
        if !self.lossy {
            (self.lossy, self.first_lossy) = (true, Some(self.frames + 1));
        }
    }

    pub fn lane(&self) -> &Lane {
        &self.lane
    }

    pub fn lane_mut(&mut self) -> &mut Lane {
        &mut self.lane
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    /// Counts one of the other end's events as taken in, so that it will not come again.
    pub fn count_received(&mut self) {
        self.received += 1;
    }

    /// The smoothed round-trip time, once it is known.
    pub fn rtt(&self) -> Option<Millis> {
        self.rtt
    }

    pub fn jitter(&self) -> Millis {
        self.jitter
    }

    pub fn push_loose(&mut self, event: Value) {
        self.loose_bytes += event.weight();
        self.loose.push_back(event);
        while self.loose_bytes > LOOSE_BYTES && self.loose.len() > 1 {
            self.pop_loose();
        }
    }

    fn pop_loose(&mut self) {
        self.loose_bytes -= self.loose.pop_front().map_or(0, |event| event.weight());
    }

    pub fn has_loose(&self) -> bool {
        !self.loose.is_empty()
    }

    pub fn has_credit(&self) -> bool {
        // An end that answers frames and never counts events would otherwise have state pile up in the lane.
        self.window.0 < WINDOW_BYTES && self.window.1 < WINDOW_FRAMES && self.lane.sent_bytes() < 2 * WINDOW_BYTES
    }

    /// Whether the other end has answered all that was sent to it.
    pub fn is_answered(&self) -> bool {
        self.window.1 == 0 && self.lane.acked() == self.lane.pushed()
    }

    /// Whether a reliable event may be sent. Counting frames would stall a burst of small ones.
    pub fn lane_is_open(&self) -> bool {
        self.window.0 < WINDOW_BYTES && self.flights.len() < 16 * WINDOW_FRAMES
    }

    /// Whether an unreliable update could overtake event number `gate`, which it depends on.
    pub fn is_gated(&self, gate: u64) -> bool {
        self.lossy && gate > self.lane.acked()
    }

    /// The size that a frame of state should keep to.
    pub fn state_bytes(&self) -> usize {
        if self.lossy { DATAGRAM_BYTES } else { FRAME_BYTES }
    }

    pub fn write_loose(&mut self, frame: &mut FrameWriter, limit: usize) {
        while let Some(event) = self.loose.front() {
            let encoded = self.encoding.encode(event);
            if !frame.fits(encoded.len(), limit) {
                break;
            }
            frame.push(Section::Loose, &encoded);
            self.pop_loose();
        }
    }

    /// Finishes a frame. On a lossy link it may be lost unless it `has_events`, and `carried` comes
    /// back in [`Receipts`].
    pub fn seal(&mut self, now: Time<C>, frame: FrameWriter, has_events: bool, carried: Vec<Carried>) -> Packet {
        self.frames += 1;
        let heard = self.newest > 0 && !self.withholding;
        let header = Header {
            n: self.frames,
            time: Some(now.millis() as u64),
            ack: heard.then_some(self.newest),
            held: heard.then_some((now - self.newest_at) as u64),
            missed: (self.missed != 0).then_some(self.missed.into()),
            got: (self.received > if self.lossy { 0 } else { self.told }).then_some(self.received),
            lossy: self.first_lossy.is_some(),
        };
        (self.told, self.ack_at, self.unanswered, self.sent_at) = (self.received, None, (0, 0), now);
        let bytes = frame.len();
        // An end that never answers must not make heartbeats pile up.
        if bytes > 0 || self.flights.len() < WINDOW_FRAMES {
            self.window = (self.window.0 + bytes, self.window.1 + usize::from(bytes > 0));
            self.flights.push_back(Flight { n: self.frames, sent_at: now, bytes, carried });
        }
        self.encoding.packet(frame.finish(&header), !self.lossy || header.lossy || has_events || bytes > FRAME_BYTES)
    }

    /// Takes in a frame's header. Returns false if a newer frame came first, so that its updates are stale.
    pub fn receive(&mut self, now: Time<C>, header: &Header, content: Option<usize>, receipts: &mut Receipts) -> bool {
        self.lane.acknowledge(header.got.unwrap_or(0));
        if let Some(ack) = header.ack {
            self.first_lossy.take_if(|first| ack >= *first);
            self.acknowledged(now, ack, header, receipts);
        }
        let newest = !self.lossy || header.n > self.newest;
        if newest {
            if self.lossy && self.newest > 0 {
                let skipped = (header.n - self.newest - 1).min(32);
                self.missed = (u64::from(self.missed) << 1 << skipped | ((1 << skipped) - 1)) as u32;
            } else if self.lossy {
                self.missed = u32::MAX;
            }
            (self.newest, self.newest_at) = (header.n, now);
        }
        if let Some(bytes) = content {
            self.unanswered = (self.unanswered.0 + bytes, self.unanswered.1 + 1);
            let pressing = self.unanswered.0 > WINDOW_BYTES / 4 || self.unanswered.1 > WINDOW_FRAMES / 3;
            let delay = if self.lossy { LOSSY_ACK_DELAY } else { ACK_DELAY };
            self.answer_by(if pressing { now } else { now + delay });
        }
        newest
    }

    /// Stops or goes on acknowledging frames. Returns whether that is a change.
    pub fn withhold_acks(&mut self, now: Time<C>, withholding: bool) -> bool {
        let changed = std::mem::replace(&mut self.withholding, withholding) != withholding;
        if changed && !withholding {
            self.answer_by(now);
        }
        changed
    }

    fn answer_by(&mut self, deadline: Time<C>) {
        self.ack_at = Some(self.ack_at.map_or(deadline, |at| at.min(deadline)));
    }

    fn acknowledged(&mut self, now: Time<C>, ack: u64, header: &Header, receipts: &mut Receipts) {
        while let Some(flight) = self.land(|flight| flight.n <= ack) {
            let behind = ack - flight.n;
            if behind == 0 {
                let sample = (now - flight.sent_at - header.held.unwrap_or(0) as f64).max(0.0);
                let rtt = self.rtt.unwrap_or(sample);
                self.jitter += ((sample - rtt).abs() - self.jitter) / 8.0;
                self.rtt = Some(rtt + (sample - rtt) / 8.0);
            }
            let arrived = behind == 0 || (behind <= 32 && header.missed.unwrap_or(0) >> (behind - 1) & 1 == 0);
            if arrived { &mut receipts.acked } else { &mut receipts.lost }.extend(flight.carried);
        }
    }

    fn land(&mut self, ended: impl Fn(&Flight<C>) -> bool) -> Option<Flight<C>> {
        let flight = self.flights.pop_front_if(|flight| ended(flight))?;
        self.window = (self.window.0 - flight.bytes, self.window.1 - usize::from(flight.bytes > 0));
        Some(flight)
    }

    /// Until the round trip is known it is taken to be long, or no answer could come in time to measure it.
    fn loss_timeout(&self) -> Millis {
        self.rtt.map_or(3000.0, |rtt| 2.0 * rtt + 4.0 * self.jitter + 150.0)
    }

    /// On a lossy link, gives up on frames that were never answered.
    pub fn expire(&mut self, now: Time<C>, receipts: &mut Receipts) {
        let timeout = self.loss_timeout();
        while self.lossy
            && self.window.1 > 0
            && let Some(flight) = self.land(|flight| flight.sent_at + timeout <= now)
        {
            // Widens the time-out, in case the round trip has outgrown it.
            self.jitter = (self.jitter + if flight.bytes > 0 { 5.0 } else { 0.0 }).min(1000.0);
            receipts.lost.extend(flight.carried);
        }
    }

    /// When a frame is due even with nothing to say.
    pub fn due_at(&self) -> Time<C> {
        self.ack_at.unwrap_or(Time::NEVER).min(self.sent_at + HEARTBEAT)
    }

    pub fn expires_at(&self) -> Time<C> {
        let oldest = self.flights.front().filter(|_| self.lossy && self.window.1 > 0);
        oldest.map_or(Time::NEVER, |flight| flight.sent_at + self.loss_timeout())
    }

    /// Notes an update that came outside the lane in frame number `frame`.
    pub fn note_fresh(&mut self, frame: u64, update: &Update) {
        if self.lossy {
            self.freshness.note(frame, update);
        }
    }

    /// Strips from an update in the lane of frame number `frame` whatever a later frame has already brought.
    /// Returns true if it was overtaken, so that its motion flags are out of date.
    pub fn drop_stale(&self, frame: u64, update: &mut Update) -> bool {
        self.freshness.drop_stale(frame, update)
    }

    /// Whether a frame later than number `frame` has already brought this field.
    pub fn is_overtaken(&self, frame: u64, id: Id, field: &Name) -> bool {
        self.freshness.is_overtaken(frame, id, field)
    }

    /// Forgets which updates have come for an entity.
    pub fn forget(&mut self, id: Id) {
        self.freshness.forget(id);
    }

    /// Whether a sequenced message in frame number `frame` is the newest on the game's channel for it.
    pub fn in_sequence(&mut self, frame: u64, channel: u8) -> bool {
        !self.lossy || self.freshness.in_sequence(frame, channel)
    }
}
