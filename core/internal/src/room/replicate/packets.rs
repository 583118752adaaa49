//! Packets: bytes that a game's own network code has made, which the room passes on unread.
//!
//! One request holds all that its sender has for the moment, each packet once with a mask of its receivers. Each
//! receiver gets its share as one event. Messages would be simpler, but those that may be lost wait for the next flush,
//! so reliable ones overtake them, and each has one receiver or all.

use std::collections::VecDeque;

use super::congestion::Congestion;
use super::fanout::Fanout;
use super::session::Session;
use crate::channel::Queued;
use crate::wire::frame::{DATAGRAM_BYTES, FrameWriter, Section};
use crate::{Error, Id, Map, Result, Value, fields};

/// The receivers that one request may name.
const RECEIVERS: usize = 32;

/// What an event puts around its packets, generously.
const ENVELOPE_BYTES: usize = 64;

/// One packet of a request.
pub(in crate::room) struct Addressed<'a> {
    /// Bit `i` stands for the request's receiver `i`.
    mask: u64,
    /// The sender's own number for it. An odd one may be lost.
    tag: u64,
    bytes: &'a Value,
}

impl<'a> Addressed<'a> {
    /// Reads a request's `payload`: a mask, a tag and bytes for each packet.
    pub fn read(to: &[Id], payload: &'a Value) -> Result<Vec<Self>> {
        if to.len() > RECEIVERS {
            return Err(Error::limit("the number of receivers of one request's packets", RECEIVERS));
        }
        if (1..to.len()).any(|place| to[..place].contains(&to[place])) {
            return Err(Error::invalid("packets name a receiver twice"));
        }
        let read = |parts: &'a [Value]| match parts {
            [mask, tag, bytes @ Value::Bytes(_)] => Some(Self { mask: mask.as_u64()?, tag: tag.as_u64()?, bytes }),
            _ => None,
        };
        let packets = payload.as_list().and_then(|list| list.chunks(3).map(read).collect());
        packets.ok_or_else(|| Error::invalid("packets are a list with a mask, a tag and bytes for each"))
    }

    pub(super) fn is_for(&self, place: usize) -> bool {
        self.mask >> place & 1 == 1
    }

    fn is_reliable(&self) -> bool {
        is_reliable(self.tag)
    }

    fn weight(&self) -> usize {
        4 + self.bytes.weight()
    }
}

fn is_reliable(tag: u64) -> bool {
    tag & 1 == 0
}

/// Takes from a request that was overtaken the packets that may be lost, so that none comes after a newer one.
pub(super) fn keep_reliable(payload: &mut Value) {
    let stays = |parts: &&[Value]| parts.get(1).and_then(Value::as_u64).is_none_or(is_reliable);
    if let Some(list) = payload.as_list() {
        *payload = Value::list(list.chunks(3).filter(stays).flatten().cloned());
    }
}

/// Clients that know no packets skip this event, so it is not one of those that Baton's own client reads.
fn event(from: Id, packets: &[&Addressed]) -> Value {
    let payload = Value::list(packets.iter().flat_map(|packet| [packet.tag.into(), packet.bytes.clone()]));
    fields! { "op" => "packets", "from" => from, "payload" => payload }.into()
}

/// One receiver's packets that go outside the lane of a lossy link, each event small enough for a datagram.
#[derive(Default)]
pub(super) struct LoosePackets {
    /// Each event with its sender.
    waiting: VecDeque<(Id, Value)>,
    /// Their weight, in all and by sender.
    bytes: usize,
    senders: Map<Id, usize>,
}

impl LoosePackets {
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Queues packets in the order given. So those that may be lost go in the lane too if a reliable one follows them.
    pub fn deliver(&mut self, session: &mut Session, fanout: &mut Fanout, from: Id, mut packets: Vec<&Addressed>) {
        let weight = ENVELOPE_BYTES + packets.iter().map(|packet| packet.weight()).sum::<usize>();
        if !self.make_room(session, fanout, from, weight) {
            packets.retain(|packet| packet.is_reliable());
        }
        let last_reliable = || packets.iter().rposition(|packet| packet.is_reliable()).map_or(0, |place| place + 1);
        // Nothing loose leaves before the lane has, which a flood can put off for ever.
        let goes_loose = session.channel().is_lossy() && !session.is_congested();
        let (ordered, mut loose) = packets.split_at(if goes_loose { last_reliable() } else { packets.len() });
        if !ordered.is_empty() {
            self.move_to_lane(session, fanout);
            session.push(fanout, Queued::new(&event(from, ordered)));
        }
        while !loose.is_empty() {
            let mut size = ENVELOPE_BYTES;
            let fitting = loose.iter().take_while(|packet| {
                size += packet.weight();
                size <= DATAGRAM_BYTES
            });
            let (first, rest) = loose.split_at(fitting.count().max(1));
            self.push(fanout, from, event(from, first));
            session.wake(fanout);
            loose = rest;
        }
    }

    /// Whether the receiver takes this weight of packets that may be lost. If not, those that wait are dropped too.
    ///
    /// One that is away or does not read takes none. One that is only behind takes half of each sender's share: a flood
    /// then costs only its own sender's packets, and what may be lost does not get a sender held back.
    fn make_room(&mut self, session: &Session, fanout: &mut Fanout, from: Id, weight: usize) -> bool {
        let backlog = session.channel().lane().backlog() + self.bytes + weight;
        if session.connection().is_some() && backlog < Congestion::begins_at(fanout.backlog_bytes) {
            return true;
        }
        if session.connection().is_none() || session.congestion().is_some_and(Congestion::is_stalled) {
            *self = Self::default();
            return false;
        }
        let waiting = self.senders.get(&from).copied().unwrap_or(0);
        let added = session.congestion().map_or(0, |congestion| congestion.added_by(from));
        let fits = added + waiting + weight <= Congestion::share(fanout.backlog_bytes) / 2;
        if !fits && waiting > 0 {
            fanout.work += self.waiting.len();
            self.waiting.retain(|(sender, _)| *sender != from);
            self.senders.swap_remove(&from);
            self.bytes -= waiting;
        }
        fits
    }

    /// Each counts against the share of its own sender, who has paid for the work already.
    fn move_to_lane(&mut self, session: &mut Session, fanout: &mut Fanout) {
        let charged = (fanout.cause, fanout.work);
        for (sender, event) in std::mem::take(self).waiting {
            fanout.cause = Some(sender);
            session.push(fanout, Queued::new(&event));
        }
        (fanout.cause, fanout.work) = charged;
    }

    /// Beyond half of the backlog limit, the oldest are dropped.
    fn push(&mut self, fanout: &mut Fanout, from: Id, event: Value) {
        let weight = event.weight();
        fanout.work += 8 + weight / 16;
        self.bytes += weight;
        *self.senders.entry(from).or_default() += weight;
        self.waiting.push_back((from, event));
        while self.bytes > fanout.backlog_bytes / 2 {
            self.pop();
        }
    }

    fn pop(&mut self) {
        let Some((from, event)) = self.waiting.pop_front() else { return };
        let (weight, left) = (event.weight(), self.senders.entry(from).or_default());
        self.bytes -= weight;
        *left -= weight;
        if *left == 0 {
            self.senders.swap_remove(&from);
        }
    }

    /// Fills an empty frame, if the lane has all left and the link can take more.
    pub fn write(&mut self, session: &Session, frame: &mut FrameWriter) {
        let channel = session.channel();
        if self.is_empty() || !frame.is_empty() || !channel.lane_is_open() || channel.lane().has_unsent() {
            return;
        }
        while let Some(encoded) = self.waiting.front().map(|(_, event)| frame.encoding.encode(event))
            && frame.fits(encoded.len(), DATAGRAM_BYTES)
        {
            frame.push(Section::Loose, &encoded);
            self.pop();
        }
    }
}
