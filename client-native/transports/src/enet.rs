//! The session protocol over `enet://`.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use baton_core::{Millis, Packet, Result, Transport, TransportEvent};
use bytes::Bytes;
use rusty_enet::{EventNoRef, PeerID, PeerState};
use tokio::net::UdpSocket;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::enet_host::{self, CLOSE, Host, TICK};
use crate::limits::{ABNORMAL, LINGER, MESSAGE_BYTES};
use crate::udp::{Ends, look_up};

const DEFAULT_PORT: u16 = 9999;
/// The host's only peer.
const RELAY: PeerID = PeerID(0);

pub(super) struct Enet {
    /// `host:port`
    address: String,
    runtime: Handle,
    waker: Waker,
    state: State,
    /// The relay's words for the disconnect that follows.
    reason: Option<String>,
    serviced_at: Millis,
}

enum State {
    Closed,
    Resolving(JoinHandle<io::Result<(UdpSocket, SocketAddr)>>),
    Started(Host),
}

impl Enet {
    pub fn new(host: &str, port: Option<u16>, runtime: Handle, waker: Waker) -> Self {
        let address = format!("{host}:{}", port.unwrap_or(DEFAULT_PORT));
        Self { address, runtime, waker, state: State::Closed, reason: None, serviced_at: 0.0 }
    }

    fn next_event(&mut self) -> Result<Option<TransportEvent>, String> {
        if let State::Resolving(task) = &mut self.state {
            let Poll::Ready(opened) = Pin::new(task).poll(&mut Context::from_waker(&self.waker)) else {
                return Ok(None);
            };
            let (socket, relay) = opened.map_err(io::Error::from).flatten().map_err(|error| error.to_string())?;
            let mut host = enet_host::host(socket, 1, MESSAGE_BYTES);
            host.socket_mut().waker = self.waker.clone();
            host.connect(relay, 2, 0).map_err(|error| error.to_string())?;
            self.state = State::Started(host);
        }
        let State::Started(host) = &mut self.state else { return Ok(None) };
        while let Ok(Some(event)) = host.service() {
            return Ok(Some(match event.no_ref() {
                EventNoRef::Connect { .. } => {
                    // The session has its own limit on silence, which is shorter.
                    host.peer_mut(RELAY).set_timeout(0, 30_000, 30_000);
                    TransportEvent::Open
                }
                EventNoRef::Receive { packet, .. } => match packet.data() {
                    [CLOSE, reason @ ..] => {
                        self.reason = Some(String::from_utf8_lossy(reason).into_owned());
                        continue;
                    }
                    message => TransportEvent::Message(Bytes::copy_from_slice(message)),
                },
                EventNoRef::Disconnect { data: 0, .. } => return Err("no answer".to_owned()),
                EventNoRef::Disconnect { data, .. } => {
                    let reason = self.reason.take().unwrap_or_default();
                    TransportEvent::Closed { code: u16::try_from(data).unwrap_or(ABNORMAL), reason }
                }
            }));
        }
        host.socket().wake_if_unread();
        // Any other failure to send is a lost packet like any other.
        match host.socket_mut().error.take().map(|error| error.kind()) {
            Some(ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset) => {
                Err("nothing listens there: was the relay started with --enet?".to_owned())
            }
            _ => Ok(None),
        }
    }
}

impl Transport for Enet {
    fn connect(&mut self, now: Millis, _room: Option<&str>) {
        self.close(now, 1001);
        self.state = State::Resolving(self.runtime.spawn(open(self.address.clone())));
    }

    fn send(&mut self, _: Millis, packet: Packet) {
        let State::Started(host) = &mut self.state else { return };
        let (channel, kind) = enet_host::route(packet.reliable);
        // It fails only on a connection that is ending, which `poll` reports.
        let _ = host.peer_mut(RELAY).send(channel, &rusty_enet::Packet::new(&packet.bytes[..], kind));
        host.flush();
    }

    fn close(&mut self, _: Millis, code: u16) {
        self.reason = None;
        match std::mem::replace(&mut self.state, State::Closed) {
            State::Closed => {}
            State::Resolving(task) => task.abort(),
            State::Started(mut host) => {
                host.socket_mut().waker = Waker::noop().clone();
                host.peer_mut(RELAY).disconnect_later(code.into());
                // Sent here and now if it can be, because the process may be about to exit.
                host.flush();
                self.runtime.spawn(async { timeout(LINGER, linger(host)).await });
            }
        }
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        self.serviced_at = now;
        let event = self.next_event().unwrap_or_else(|cause| {
            Some(TransportEvent::Closed {
                code: ABNORMAL,
                reason: format!("cannot reach enet://{}: {cause}", self.address),
            })
        });
        if matches!(event, Some(TransportEvent::Closed { .. })) {
            self.state = State::Closed;
        }
        event
    }

    fn poll_timeout(&self) -> Option<Millis> {
        matches!(self.state, State::Started(_)).then(|| self.serviced_at + TICK.as_secs_f64() * 1000.0)
    }

    fn is_lossy(&self) -> bool {
        true
    }

    fn name(&self) -> &'static str {
        "enet"
    }
}

async fn open(address: String) -> io::Result<(UdpSocket, SocketAddr)> {
    let Ends { local, relay } = look_up(&address).await?;
    let socket = UdpSocket::bind(local).await?;
    // Only a connected socket hears that nothing listens on the port.
    socket.connect(relay).await?;
    Ok((socket, relay))
}

async fn linger(mut host: Host) {
    while host.peer(RELAY).state() != PeerState::Disconnected {
        while let Ok(Some(_)) = host.service() {}
        sleep(TICK).await;
    }
}
