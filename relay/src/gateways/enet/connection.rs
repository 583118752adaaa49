//! The room's end of an ENet connection.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use baton_internal::Error;
use bytes::Bytes;
use rusty_enet::PeerID;
use tokio::sync::mpsc::{Receiver, UnboundedSender};

use crate::connection::{Connection, Inbound, Outbound, come_back};
use crate::lock;

/// Bytes that ENet holds for one peer, at which the room holds back as it does for a full socket.
const UNSENT_BYTES: usize = 256 << 10;
/// What ENet spends on a packet besides its content, about.
const PACKET_OVERHEAD: usize = 128;

/// ENet gives a peer's id to the next one, so a connection also has a number that is never used again.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub peer: PeerID,
    pub number: u64,
}

/// What a room asks of the task that owns the host.
pub(super) enum Request {
    Send { payload: Box<Payload>, reliable: bool },
    Ping,
    Close(Error),
}

pub(super) struct EnetConnection {
    address: Address,
    inbound: Receiver<Inbound>,
    /// The size of the messages in `inbound`. The gateway adds to it.
    pub unread: Arc<AtomicUsize>,
    /// Bounded by `UNSENT_BYTES` for each peer.
    requests: UnboundedSender<(Address, Request)>,
    unsent: Arc<Mutex<Unsent>>,
    why: Option<Error>,
}

#[derive(Default)]
struct Unsent {
    bytes: usize,
    room: Option<Waker>,
}

/// A packet's content. ENet has no way to ask how long its queue is, but it drops this when the
/// packet has been acknowledged or, if it is unreliable, sent.
pub(super) struct Payload {
    bytes: Bytes,
    unsent: Arc<Mutex<Unsent>>,
}

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Payload {
    fn drop(&mut self) {
        let mut unsent = lock(&self.unsent);
        unsent.bytes -= self.bytes.len() + PACKET_OVERHEAD;
        if unsent.bytes < UNSENT_BYTES
            && let Some(room) = unsent.room.take()
        {
            room.wake();
        }
    }
}

impl EnetConnection {
    pub fn new(address: Address, inbound: Receiver<Inbound>, requests: UnboundedSender<(Address, Request)>) -> Self {
        Self { address, inbound, unread: Arc::default(), requests, unsent: Arc::default(), why: None }
    }

    /// A host that is gone shows in `poll_recv`.
    fn request(&self, request: Request) {
        let _ = self.requests.send((self.address, request));
    }
}

impl Connection for EnetConnection {
    fn poll_recv(&mut self, cx: &mut Context) -> Poll<Inbound> {
        let inbound = ready!(self.inbound.poll_recv(cx)).unwrap_or(Inbound::Gone { clean: false });
        if let Inbound::Message(message) = &inbound {
            self.unread.fetch_sub(message.len(), Relaxed);
        }
        Poll::Ready(inbound)
    }

    fn send(&mut self, outbound: Outbound) {
        self.request(match outbound {
            Outbound::Ping => Request::Ping,
            Outbound::Packet(packet) => {
                lock(&self.unsent).bytes += packet.bytes.len() + PACKET_OVERHEAD;
                let payload = Box::new(Payload { bytes: packet.bytes, unsent: self.unsent.clone() });
                Request::Send { payload, reliable: packet.reliable }
            }
        });
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<()> {
        let mut unsent = lock(&self.unsent);
        if unsent.bytes < UNSENT_BYTES {
            return Poll::Ready(());
        }
        unsent.room = Some(cx.waker().clone());
        Poll::Pending
    }

    fn close(mut self: Box<Self>, why: Error) {
        self.why = Some(why);
    }
}

impl Drop for EnetConnection {
    fn drop(&mut self) {
        let why = self.why.take().unwrap_or_else(|| come_back("the room has stopped"));
        self.request(Request::Close(why));
    }
}
