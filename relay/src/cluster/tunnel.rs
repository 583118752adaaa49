//! One peer's connection between two relays: in order, with no gaps, and with a window.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use baton_internal::{Error, Wire};
use bytes::{Buf, Bytes};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::time::{Instant, timeout};

use super::envelope::{Envelope, RelayId, kind};
use crate::connection::{Connection, Inbound, Outbound};
use crate::encode;

/// The weight of envelopes that the other end has not passed on, at which a tunnel is like a full socket.
const WINDOW: usize = 256 << 10;
/// How long a holder that hears from a peer may send it nothing. The edge takes silence for a dead holder, and a room
/// pings only a peer that is silent itself.
const QUIET: Duration = Duration::from_millis(500);

/// For each open tunnel, the relay at its other end and where its envelopes are delivered.
pub(super) type Inboxes = Arc<Mutex<HashMap<u64, (RelayId, UnboundedSender<Envelope>)>>>;

pub(super) struct Tunnel {
    inboxes: Inboxes,
    id: u64,
    inbox: UnboundedReceiver<Envelope>,
    outbox: UnboundedSender<Envelope>,
    /// The numbers of the next envelope each way.
    sent: u32,
    received: u32,
    in_flight: usize,
    /// The weight of the envelopes taken since the last credit.
    owed: usize,
    /// Envelopes that came before a credit that was being waited for.
    taken: VecDeque<Envelope>,
    ended: bool,
    /// For the holder: the edge has been told that the peer is in the room.
    admitted: bool,
    closed: bool,
    /// When it last sent anything but a credit.
    spoke_at: Instant,
}

impl Tunnel {
    pub fn new(
        inboxes: Inboxes,
        id: u64,
        inbox: UnboundedReceiver<Envelope>,
        outbox: UnboundedSender<Envelope>,
    ) -> Self {
        let (sent, received, in_flight, owed, taken, ended, admitted, closed) = Default::default();
        Self {
            inboxes,
            id,
            inbox,
            outbox,
            sent,
            received,
            in_flight,
            owed,
            taken,
            ended,
            admitted,
            closed,
            spoke_at: Instant::now(),
        }
    }

    pub fn put(&mut self, kind: u8, body: impl Into<Bytes>) {
        let envelope = Envelope { tunnel: self.id, number: self.sent, kind, body: body.into() };
        self.sent = self.sent.wrapping_add(1);
        if kind != kind::CREDIT {
            self.in_flight += envelope.weight();
            self.spoke_at = Instant::now();
        }
        self.closed |= kind == kind::CLOSE;
        self.ended |= self.outbox.send(envelope).is_err();
    }

    /// Sorts what has come. `cx` is woken by the next.
    fn collect(&mut self, cx: &mut Context) {
        while !self.ended
            && let Poll::Ready(envelope) = self.inbox.poll_recv(cx)
        {
            match envelope.filter(|envelope| envelope.number == self.received) {
                None => self.ended = true,
                Some(mut credit) if credit.kind == kind::CREDIT => {
                    self.in_flight = self.in_flight.saturating_sub(credit.body.try_get_u32().unwrap_or(0) as usize);
                }
                Some(envelope) => self.taken.push_back(envelope),
            }
            self.received = self.received.wrapping_add(1);
        }
    }

    /// The next envelope, or `None` if one was lost or the other relay is gone.
    pub fn poll_envelope(&mut self, cx: &mut Context) -> Poll<Option<Envelope>> {
        self.collect(cx);
        let Some(envelope) = self.taken.pop_front() else {
            return if self.ended { Poll::Ready(None) } else { Poll::Pending };
        };
        self.owed += envelope.weight();
        if self.owed >= WINDOW / 4 {
            let credit = std::mem::take(&mut self.owed) as u32;
            self.put(kind::CREDIT, credit.to_be_bytes().to_vec());
        }
        Poll::Ready(Some(envelope))
    }

    pub async fn envelope_within(&mut self, patience: Duration) -> Option<Envelope> {
        timeout(patience, poll_fn(|cx| self.poll_envelope(cx))).await.ok()?
    }

    /// Ready while the window has room.
    pub fn poll_window(&mut self, cx: &mut Context) -> Poll<()> {
        if self.in_flight >= WINDOW {
            self.collect(cx);
        }
        if self.in_flight < WINDOW || self.ended { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        if !self.closed {
            self.put(kind::CLOSE, Bytes::new());
        }
        crate::lock(&self.inboxes).remove(&self.id);
    }
}

/// The holder's end, which its room takes for the peer's own connection.
impl Connection for Tunnel {
    fn poll_recv(&mut self, cx: &mut Context) -> Poll<Inbound> {
        // Only a room that has let the peer in reads from it.
        if !std::mem::replace(&mut self.admitted, true) {
            self.put(kind::JOIN, Bytes::new());
        }
        let envelope = ready!(self.poll_envelope(cx));
        if self.spoke_at.elapsed() >= QUIET {
            self.put(kind::ALIVE, Bytes::new());
        }
        Poll::Ready(match envelope {
            Some(Envelope { kind: kind::MESSAGE, body, .. }) => Inbound::Message(body),
            Some(Envelope { kind: kind::CLOSE, body, .. }) => Inbound::Gone { clean: !body.is_empty() },
            Some(_) => Inbound::Pong,
            None => Inbound::Gone { clean: false },
        })
    }

    fn send(&mut self, outbound: Outbound) {
        match outbound {
            Outbound::Ping => self.put(kind::PING, Bytes::new()),
            Outbound::Packet(packet) => {
                let flags = (u8::from(packet.text) * kind::TEXT) | (u8::from(!packet.reliable) * kind::UNRELIABLE);
                self.put(kind::MESSAGE | flags, packet.bytes);
            }
        }
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<()> {
        self.poll_window(cx)
    }

    fn close(mut self: Box<Self>, why: Error) {
        self.put(kind::CLOSE, encode(&why.to_value()));
    }
}
