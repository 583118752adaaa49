//! Which way each message goes, and how none is lost or doubled when that changes. It does no IO.
//!
//! ```text
//! WebSocket   0xFD 0 [offer]      a client asks for an offer; the relay gives one, as JSON
//!             0xFD 1 number       the sender has left WebTransport, and goes on here with this number
//!             0xFD 2              the sender uses WebTransport
//!             anything else       the next ordered message
//! stream      number length message
//! datagram    received stamp [message]
//! ```
//!
//! Numbers are little-endian `u32`s that wrap around. `web/lib/route.js` is the same for pages.

use std::collections::VecDeque;

use baton_core::{Code, Error, Packet, Result};
use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};

/// The text with which a relay tells a client that it may ask for an offer.
pub const NOTICE: &str = "webtransport";

/// No message of the session starts with it.
const CONTROL: u8 = 0xFD;
const OFFER: u8 = 0;
const ON_SOCKET: u8 = 1;
const ON_WEBTRANSPORT: u8 = 2;

const HEADER_BYTES: usize = 8;

/// What the other end has yet to confirm, at which the stream counts as full: twice the session's window.
const UNCONFIRMED_BYTES: usize = 256 << 10;

/// Ties one WebTransport session to the WebSocket that it was offered on.
pub type Ticket = [u8; 16];

/// How to reach the relay's WebTransport, once.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    /// Without it, the host that the WebSocket went to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The UDP port.
    pub port: u16,
    /// The SHA-256 of a certificate that no authority has signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<[u8; 32]>,
    /// The first bytes to write on the stream.
    pub ticket: Ticket,
}

/// Something to send.
#[derive(Debug)]
pub enum Output {
    /// On the WebSocket.
    Socket(Packet),
    /// On the WebTransport session's stream.
    Stream(Bytes),
    /// As one of its datagrams.
    Datagram(Bytes),
}

/// What an ordered message turned out to be.
#[derive(Debug, PartialEq)]
pub enum Input {
    /// The session's next message.
    Message(Bytes),
    /// One that has come the other way already.
    Duplicate,
    /// An offer, or from a client the request for one.
    Offer(Bytes),
    /// The other end has left WebTransport.
    OnSocket,
    /// The other end uses WebTransport.
    OnWebTransport,
}

/// One end of a connection that has two ways.
#[derive(Default)]
pub struct Route {
    /// While this end uses WebTransport: the size of the largest datagram.
    datagram_bytes: Option<usize>,
    outputs: VecDeque<Output>,

    /// Ordered messages are numbered from their sender's first control message on.
    sent: Option<u32>,
    /// The last ones sent, which went on the stream and may have to go again.
    unconfirmed: VecDeque<Packet>,
    unconfirmed_bytes: usize,

    received: Option<u32>,
    /// The number of the next message on the WebSocket, and the least that the stream's next may have.
    socket_next: u32,
    stream_next: u32,
    /// A message from the stream. It waits for any earlier ones that are still on the WebSocket.
    waiting: Option<(u32, Bytes)>,
}

impl Route {
    /// Whether this end sends over WebTransport.
    pub fn is_on_webtransport(&self) -> bool {
        self.datagram_bytes.is_some()
    }

    /// Whether the sender should wait for the other end to confirm what it has.
    pub fn is_full(&self) -> bool {
        self.unconfirmed_bytes >= UNCONFIRMED_BYTES
    }

    /// The next thing to send.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Sends a message of the session. A datagram carries the `stamp`.
    pub fn send(&mut self, packet: Packet, stamp: u32) {
        if !packet.reliable && self.datagram_bytes.is_some_and(|most| HEADER_BYTES + packet.bytes.len() <= most) {
            return self.send_datagram(stamp, &packet.bytes);
        }
        let number = self.sent.unwrap_or(0);
        self.sent = self.sent.map(|sent| sent.wrapping_add(1));
        if !self.is_on_webtransport() {
            return self.outputs.push_back(Output::Socket(packet));
        }
        self.outputs.push_back(Output::Stream(with_header(number, packet.bytes.len() as u32, &packet.bytes)));
        self.unconfirmed_bytes += packet.bytes.len();
        self.unconfirmed.push_back(packet);
    }

    /// Sends a datagram with no message: from a client a probe, and from the relay its answer.
    pub fn send_probe(&mut self, stamp: u32) {
        self.send_datagram(stamp, &[]);
    }

    /// Makes an offer, or without one asks for it.
    pub fn send_offer(&mut self, offer: Option<&Offer>) {
        let json = offer.map(|offer| serde_json::to_vec(offer).expect("an offer has only text and numbers"));
        self.send_control(OFFER, &json.unwrap_or_default());
    }

    /// Sends over WebTransport from now on, and says so even if that is no news.
    pub fn use_webtransport(&mut self, datagram_bytes: usize) {
        self.datagram_bytes = Some(datagram_bytes);
        self.send_control(ON_WEBTRANSPORT, &[]);
    }

    /// Sends on the WebSocket from now on, beginning with whatever the stream may not have delivered.
    pub fn use_socket(&mut self) {
        if self.datagram_bytes.take().is_some() {
            self.send_control(ON_SOCKET, &self.first_unconfirmed().to_le_bytes());
            self.outputs.extend(self.unconfirmed.drain(..).map(Output::Socket));
            self.unconfirmed_bytes = 0;
        }
    }

    /// The WebTransport session is gone.
    pub fn forget_link(&mut self) {
        self.use_socket();
        // Kept, the number of a message that never had its turn would make a whole range of others pass as duplicates.
        (self.waiting, self.stream_next) = (None, self.received.unwrap_or(0));
    }

    /// Takes a message from the WebSocket.
    pub fn read_socket(&mut self, message: Bytes) -> Result<Input> {
        let [CONTROL, control @ ..] = &message[..] else {
            let number = self.socket_next;
            self.socket_next = number.wrapping_add(self.received.is_some().into());
            return Ok(self.deliver(number, message));
        };
        let received = *self.received.get_or_insert(0);
        match *control {
            [OFFER, ..] => Ok(Input::Offer(message.slice(2..))),
            [ON_WEBTRANSPORT] => Ok(Input::OnWebTransport),
            [ON_SOCKET, a, b, c, d] => {
                let number = u32::from_le_bytes([a, b, c, d]);
                if is_before(number, self.socket_next) || is_before(received, number) {
                    return Err(invalid("messages went on from a number that repeats or skips some"));
                }
                self.socket_next = number;
                Ok(Input::OnSocket)
            }
            _ => Err(invalid("unknown control message")),
        }
    }

    /// Whether to read from the stream.
    pub fn takes_stream(&self) -> bool {
        self.waiting.is_none()
    }

    /// Takes a message from the stream, which [`poll_stream`](Self::poll_stream) gives when its turn has come.
    pub fn read_stream(&mut self, number: u32, message: Bytes) -> Result {
        if is_before(number, self.stream_next) {
            return Err(invalid("the stream repeats a message"));
        }
        (self.stream_next, self.waiting) = (number.wrapping_add(1), Some((number, message)));
        Ok(())
    }

    /// The stream's message, unless an earlier one has yet to come.
    pub fn poll_stream(&mut self) -> Option<Input> {
        let received = self.received?;
        let (number, message) = self.waiting.take_if(|(number, _)| !is_before(received, *number))?;
        Some(self.deliver(number, message))
    }

    /// Takes a datagram. Gives its stamp, and its message, which is empty in a probe.
    pub fn read_datagram(&mut self, mut datagram: Bytes) -> Result<(u32, Bytes)> {
        let (Ok(confirmed), Ok(stamp)) = (datagram.try_get_u32_le(), datagram.try_get_u32_le()) else {
            return Err(invalid("a datagram is shorter than its header"));
        };
        while is_before(self.first_unconfirmed(), confirmed)
            && let Some(packet) = self.unconfirmed.pop_front()
        {
            self.unconfirmed_bytes -= packet.bytes.len();
        }
        Ok((stamp, datagram))
    }

    fn deliver(&mut self, number: u32, message: Bytes) -> Input {
        match &mut self.received {
            Some(received) if *received != number => return Input::Duplicate,
            Some(received) => *received = number.wrapping_add(1),
            None => {}
        }
        Input::Message(message)
    }

    fn first_unconfirmed(&self) -> u32 {
        self.sent.unwrap_or(0).wrapping_sub(self.unconfirmed.len() as u32)
    }

    fn send_datagram(&mut self, stamp: u32, message: &[u8]) {
        self.outputs.push_back(Output::Datagram(with_header(self.received.unwrap_or(0), stamp, message)));
    }

    fn send_control(&mut self, kind: u8, content: &[u8]) {
        self.sent.get_or_insert(0);
        let bytes = [&[CONTROL, kind], content].concat().into();
        self.outputs.push_back(Output::Socket(baton_internal::packet(bytes, false, true)));
    }
}

fn with_header(first: u32, second: u32, message: &[u8]) -> Bytes {
    [&first.to_le_bytes(), &second.to_le_bytes(), message].concat().into()
}

fn is_before(a: u32, b: u32) -> bool {
    a.wrapping_sub(b).cast_signed() < 0
}

fn invalid(fault: &str) -> Error {
    Error::new(Code::Invalid, format!("WebTransport: {fault}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packet(bytes: &[u8], reliable: bool) -> Packet {
        baton_internal::packet(Bytes::copy_from_slice(bytes), false, reliable)
    }

    /// A sender and a receiver, whose next number is `first`.
    fn pair(first: u32) -> (Route, Route) {
        let receiver = Route { received: Some(first), socket_next: first, stream_next: first, ..Route::default() };
        (Route { sent: Some(first), ..Route::default() }, receiver)
    }

    #[test]
    fn whatever_the_stream_delivers_or_loses_each_message_comes_once_and_in_order() {
        for seed in 0..200_u64 {
            let mut state = seed;
            let mut random = || {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
                state >> 60
            };
            let (mut sender, mut receiver) = pair(u32::MAX - 20);
            let (mut socket, mut stream) = (VecDeque::new(), VecDeque::<Bytes>::new());
            let (mut count, mut heard) = (0, Vec::new());
            for step in 0..1000 {
                let mut input = None;
                match if step < 400 { random() } else { 0 } {
                    0..4 => input = socket.pop_front().map(|message| receiver.read_socket(message).unwrap()),
                    4..7 if receiver.takes_stream() && !stream.is_empty() => {
                        let mut message = stream.pop_front().unwrap();
                        let (number, _length) = (message.get_u32_le(), message.get_u32_le());
                        receiver.read_stream(number, message).unwrap();
                    }
                    7..11 => {
                        sender.send(packet(&[count], true), 0);
                        count += 1;
                    }
                    11 => {
                        receiver.send_probe(0);
                        let Some(Output::Datagram(probe)) = receiver.poll_output() else { panic!("no datagram") };
                        sender.read_datagram(probe).unwrap();
                    }
                    12 | 13 => sender.use_webtransport(1200),
                    14 => sender.use_socket(),
                    15 => {
                        [&mut sender, &mut receiver].into_iter().for_each(Route::forget_link);
                        stream.clear();
                    }
                    _ => {}
                }
                if step == 400 {
                    sender.use_socket();
                }
                for input in input.into_iter().chain(receiver.poll_stream()) {
                    if let Input::Message(message) = input {
                        heard.push(message[0]);
                    }
                }
                while let Some(output) = sender.poll_output() {
                    match output {
                        Output::Socket(packet) => socket.push_back(packet.bytes),
                        Output::Stream(message) => stream.push_back(message),
                        Output::Datagram(_) => panic!("a reliable message went as a datagram"),
                    }
                }
            }
            assert_eq!(heard, (0..count).collect::<Vec<_>>(), "seed {seed}");
        }
    }

    #[test]
    fn what_does_not_fit_a_datagram_goes_on_the_stream() {
        let (mut route, _) = pair(0);
        route.use_webtransport(100);
        [92, 93].into_iter().for_each(|length| route.send(packet(&vec![1; length], false), 0));
        let outputs: Vec<_> = std::iter::from_fn(|| route.poll_output()).collect();
        assert!(matches!(outputs[..], [Output::Socket(_), Output::Datagram(_), Output::Stream(_)]), "{outputs:?}");
    }

    #[test]
    fn a_number_comes_at_most_once_each_way() {
        let (_, mut route) = pair(5);
        for number in [4, 6] {
            assert!(route.read_socket(vec![CONTROL, ON_SOCKET, number, 0, 0, 0].into()).is_err());
        }
        assert!(route.read_stream(4, Bytes::new()).is_err());
    }

    #[test]
    fn a_number_far_ahead_buys_no_duplicates_on_the_next_stream() {
        let (_, mut route) = pair(0);
        route.read_stream(i32::MAX as u32, Bytes::new()).unwrap();
        route.forget_link();
        assert!(route.read_stream(u32::MAX - 1000, Bytes::new()).is_err());
    }
}
