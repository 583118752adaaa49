//! One task owns the UDP socket, and each peer is a connection like any other.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use baton_internal::CloseFrame;
use baton_internal::{Code, Error};
use baton_transports::enet_host::{self, CLOSE, Host, TICK};
use bytes::Bytes;
use rusty_enet::{EventNoRef, Packet, PeerID};
use tokio::net::UdpSocket;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{self, Sender, UnboundedReceiver, UnboundedSender};
use tokio::time::{MissedTickBehavior, interval};

use super::connection::{Address, EnetConnection, Request};
use crate::admission::{Admitter, Newcomer};
use crate::config::Config;
use crate::connection::Inbound;
use crate::gateways::open_sockets::OpenSockets;

/// Messages that a room has not taken, past which the peer is closed: two seconds at the default rate limit.
const INBOUND: usize = 4096;
/// How long a closed peer that keeps answering gets to take its last packets. ENet gives up on a silent
/// one sooner, and without the disconnect that would wipe what that peer has yet to read.
const LINGER: Duration = Duration::from_secs(30);
/// Events or requests handled at one go, so that neither direction starves the other.
const BATCH: usize = 1024;

/// Serves until it is dropped. Each peer holds one of `sockets`, so a relay that stops waits for its farewells.
pub(crate) fn serve(
    socket: UdpSocket,
    config: &Config,
    admitter: Arc<Admitter>,
    sockets: Arc<OpenSockets>,
) -> impl Future<Output = ()> + use<> {
    // With a little to spare, so that a peer just past a limit is told of it rather than ignored.
    let peers = (config.max_connections + 16).min(PeerID::MAX);
    let host = enet_host::host(socket, peers, 2 * config.max_message_bytes);
    let (requests, mut inbox) = mpsc::unbounded_channel();
    // Left alone, ENet gives up on a near peer after 5 s, before the room would.
    let patience = config.away_after.saturating_add(2000);
    // As much as a room keeps of the requests that it has read and not yet served.
    let inbound_bytes = 2 * config.max_backlog_bytes + 8 * config.max_message_bytes;
    let mut gateway =
        Gateway { host, admitter, patience, inbound_bytes, sockets, requests, peers: HashMap::new(), connections: 0 };
    let mut ticks = interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    poll_fn(move |cx| {
        gateway.take_requests(cx, &mut inbox);
        gateway.service(cx);
        while gateway.has_peers() && ticks.poll_tick(cx).is_ready() {
            gateway.watch();
        }
        Poll::Pending
    })
}

struct Gateway {
    host: Host,
    admitter: Arc<Admitter>,
    /// Milliseconds of silence after which ENet gives up on a peer.
    patience: u32,
    /// The size of a peer's unread messages, past which it is closed. ENet acknowledges whatever comes, so nothing
    /// holds a sender back as a full socket would.
    inbound_bytes: usize,
    sockets: Arc<OpenSockets>,
    requests: UnboundedSender<(Address, Request)>,
    peers: HashMap<PeerID, Peer>,
    connections: u64,
}

struct Peer {
    number: u64,
    inbound: Sender<Inbound>,
    /// The size of the messages in `inbound`.
    unread: Arc<AtomicUsize>,
    /// How many bytes had come from it when the room asked whether it is alive.
    pinged_at: Option<u32>,
    /// The close code, and when to stop waiting for the peer to take it.
    closing: Option<(u16, Instant)>,
    _socket: Option<OwnedSemaphorePermit>,
}

impl Gateway {
    /// Half-made connections count: their handshake needs resending too.
    fn has_peers(&mut self) -> bool {
        !self.peers.is_empty() || self.host.peers().any(|peer| peer.state() != rusty_enet::PeerState::Disconnected)
    }

    fn take_requests(&mut self, cx: &mut Context, inbox: &mut UnboundedReceiver<(Address, Request)>) {
        let mut requests = Vec::new();
        if inbox.poll_recv_many(cx, &mut requests, BATCH).is_ready()
            && inbox.poll_recv_many(cx, &mut requests, BATCH).is_ready()
        {
            cx.waker().wake_by_ref();
        }
        for (Address { peer: id, number }, request) in requests {
            let Some(peer) = self.peers.get_mut(&id).filter(|peer| peer.number == number) else { continue };
            let remote = self.host.peer_mut(id);
            match request {
                Request::Send { payload, reliable } => {
                    let (channel, kind) = enet_host::route(reliable);
                    // It fails only on a connection that is ending.
                    let _ = remote.send(channel, &Packet::new(payload, kind));
                }
                Request::Ping => {
                    peer.pinged_at.get_or_insert(remote.incoming_data_total());
                    remote.ping();
                }
                Request::Close(why) if peer.closing.is_none() => self.close(id, &why),
                Request::Close(_) => {}
            }
        }
    }

    fn service(&mut self, cx: &Context) {
        self.host.socket_mut().waker.clone_from(cx.waker());
        for _ in 0..BATCH {
            let Ok(Some(event)) = self.host.service() else { return self.host.socket().wake_if_unread() };
            match event.no_ref() {
                EventNoRef::Connect { peer, .. } => self.connected(peer),
                EventNoRef::Receive { peer, packet, .. } => self.received(peer, packet.data()),
                EventNoRef::Disconnect { peer, data } => {
                    if let Some(peer) = self.peers.remove(&peer) {
                        let _ = peer.inbound.try_send(Inbound::Gone { clean: data == 1000 });
                    }
                }
            }
        }
        cx.waker().wake_by_ref();
    }

    fn connected(&mut self, id: PeerID) {
        let remote = self.host.peer_mut(id);
        remote.set_timeout(0, self.patience, self.patience);
        // ENet's throttle drops state whenever the round trip wavers. The session has a window of its own.
        remote.set_throttle(5000, 32, 0);
        let address = remote.address().map(|address| address.ip().to_canonical());
        let newcomer = Newcomer { address, lossy: remote.channel_count() > 1, ..Newcomer::default() };
        self.connections += 1;
        let (inbound, inbox) = mpsc::channel(INBOUND);
        let connection =
            EnetConnection::new(Address { peer: id, number: self.connections }, inbox, self.requests.clone());
        let unread = connection.unread.clone();
        let _socket = self.sockets.try_permit();
        self.peers
            .insert(id, Peer { number: self.connections, inbound, unread, pinged_at: None, closing: None, _socket });
        tokio::spawn(self.admitter.clone().admit(Box::new(connection), newcomer));
    }

    fn received(&mut self, id: PeerID, message: &[u8]) {
        let Some(peer) = self.peers.get(&id).filter(|peer| peer.closing.is_none()) else { return };
        let unread = peer.unread.fetch_add(message.len(), Relaxed) + message.len();
        if peer.inbound.capacity() > 1 && unread <= self.inbound_bytes {
            // It fails only when the room has let go of the connection and its request is on the way.
            return drop(peer.inbound.try_send(Inbound::Message(Bytes::copy_from_slice(message))));
        }
        let most = self.inbound_bytes;
        let why =
            Error::new(Code::Limit, format!("too fast: unread messages are limited to {INBOUND}, or {most} bytes"));
        let _ = peer.inbound.try_send(Inbound::Fault(why.clone()));
        // Whoever has the connection may not read for a long time yet.
        self.close(id, &why);
    }

    /// A disconnect carries only a number, so the words go first.
    fn close(&mut self, id: PeerID, why: &Error) {
        let remote = self.host.peer_mut(id);
        let _ = remote.send(0, &Packet::reliable([&[CLOSE], why.close_reason().as_bytes()].concat()));
        remote.disconnect_later(why.close_code().into());
        self.peers.entry(id).and_modify(|peer| peer.closing = Some((why.close_code(), Instant::now() + LINGER)));
    }

    /// ENet does not report the answer to a ping, but any datagram from the peer is as good.
    fn watch(&mut self) {
        let now = Instant::now();
        self.peers.retain(|&id, peer| {
            let remote = self.host.peer_mut(id);
            // ENet sets the total back to 0 now and then.
            let total = remote.incoming_data_total();
            if peer.pinged_at.take_if(|before| total != *before && total != 0).is_some() && peer.inbound.capacity() > 1
            {
                let _ = peer.inbound.try_send(Inbound::Pong);
            }
            let late = peer.closing.filter(|(_, deadline)| now >= *deadline);
            late.inspect(|&(code, _)| remote.disconnect_now(code.into())).is_none()
        });
    }
}
