//! One player's link, with the connections that it has carried.

use std::collections::VecDeque;

use bytes::Bytes;

use crate::transport::earliest;
use crate::transport::pipe::{Network, Pipe};
use crate::{Admission, ConnId, Hello, Millis, Packet, Room, Transmit, Transport, TransportEvent, Value};

/// What has crossed one player's link. Bytes are those of the messages, without the transport's headers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes that the room sent.
    pub bytes_down: usize,
    /// Messages that the room sent.
    pub frames_down: usize,
    /// The largest of them.
    pub largest_down: usize,
    /// Bytes that the player sent.
    pub bytes_up: usize,
    /// Every byte that the room sent since [`Sim::tap`](super::Sim::tap).
    pub received: Option<Vec<u8>>,
}

enum Up {
    Message(Bytes),
    Pong,
    Close { clean: bool },
}

enum Down {
    Event(TransportEvent),
    Ping,
}

struct Socket {
    up: Pipe<Up>,
    down: Pipe<Down>,
    connection: Option<ConnId>,
    /// Whether the client, and the room, are still at their ends of it.
    at_client: bool,
    at_room: bool,
    broken: bool,
}

/// Keeps simulator time inside; only its `Transport` side sees the player's own clock.
pub(super) struct Wire {
    network: Network,
    lossy: bool,
    /// The current connection has become lossy since it was made.
    pub became_lossy: bool,
    skew: Millis,
    random: fastrand::Rng,
    dark: bool,
    /// The last may be the client's; earlier ones can still look open to the room.
    sockets: Vec<Socket>,
    inbox: VecDeque<TransportEvent>,
    pub traffic: Traffic,
    /// The subject of the token that its player would have.
    pub identity: Option<String>,
    /// All that the token would say.
    pub claims: Value,
    /// If it is kept: all that the client has been handed, each with the time on its own clock.
    pub log: Option<Vec<(Millis, TransportEvent)>>,
}

fn abnormal() -> Down {
    Down::Event(TransportEvent::Closed { code: 1006, reason: "the link was cut".to_owned() })
}

/// Keeps the messages that lie wholly before a random byte of what is under way.
fn sever<T>(pipe: &mut Pipe<T>, random: &mut fastrand::Rng, size: impl Fn(&T) -> usize) {
    let mut left = random.usize(..=pipe.queue.iter().map(|(_, item)| size(item)).sum::<usize>());
    let whole =
        pipe.queue.iter().take_while(|(_, item)| left.checked_sub(size(item)).map(|rest| left = rest).is_some());
    pipe.queue.truncate(whole.count());
}

impl Wire {
    pub fn new(network: Network, lossy: bool, skew: Millis, seed: u64) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self {
            network,
            lossy,
            became_lossy: false,
            skew,
            random,
            dark: false,
            sockets: Vec::new(),
            inbox: VecDeque::new(),
            traffic: Traffic::default(),
            identity: None,
            claims: Value::Null,
            log: None,
        }
    }

    pub fn set_network(&mut self, network: Network) {
        for socket in &mut self.sockets {
            (socket.up.network, socket.down.network) = (network.clone(), network.clone());
        }
        self.network = network;
    }

    /// About how long a message and its answer can take.
    pub fn slowness(&self) -> Millis {
        let Network { lag, jitter, loss, bandwidth } = self.network;
        (lag + jitter + 100.0 * loss) * (1.0 + 4.0 * loss) + bandwidth.map_or(0.0, |rate| 2e6 / rate)
    }

    pub fn cut(&mut self, now: Millis) {
        let Some(socket) = self.sockets.last_mut().filter(|socket| !socket.broken) else { return };
        socket.broken = true;
        sever(&mut socket.up, &mut self.random, |item| if let Up::Message(bytes) = item { bytes.len() } else { 2 });
        sever(
            &mut socket.down,
            &mut self.random,
            |item| if let Down::Event(event) = item { event.len() + 2 } else { 2 },
        );
        socket.up.push(now, Up::Close { clean: false }, 0, true);
        socket.down.push(now, abnormal(), 0, true);
    }

    /// A [`cut`](Self::cut) after which no connection can be made until the end of a [`black_out`](Self::black_out).
    pub fn unplug(&mut self, now: Millis) {
        self.cut(now);
        self.dark = true;
    }

    /// A connection that has lost bytes is of no more use, so it ends when the light comes back.
    pub fn black_out(&mut self, now: Millis, dark: bool) {
        if std::mem::replace(&mut self.dark, dark) == dark {
            return;
        }
        for socket in &mut self.sockets {
            socket.broken = true;
            socket.up.clear();
            socket.down.clear();
            if !dark {
                socket.down.push(now, abnormal(), 0, true);
            }
        }
    }

    pub fn next_at(&self) -> Option<Millis> {
        self.sockets.iter().map(|socket| earliest(socket.up.next_at(), socket.down.next_at())).fold(None, earliest)
    }

    /// Moves what has reached the player's machine into its inbox.
    pub fn arrive(&mut self, now: Millis) {
        for socket in &mut self.sockets {
            while let Some(item) = socket.down.pop(now) {
                match item {
                    _ if !socket.at_client => {}
                    Down::Ping if socket.broken => {}
                    Down::Ping => socket.up.push(now, Up::Pong, 0, true),
                    Down::Event(event) => {
                        socket.at_client = !matches!(event, TransportEvent::Closed { .. });
                        self.inbox.push_back(event);
                    }
                }
            }
        }
    }

    /// Hands the room what has reached it, as a relay would.
    pub fn serve(&mut self, now: Millis, room: &mut Room) {
        for socket in &mut self.sockets {
            while let Some(item) = socket.up.pop(now) {
                match (item, socket.connection) {
                    _ if !socket.at_room => {}
                    (Up::Message(bytes), Some(connection)) => room.handle_message(now, connection, &bytes),
                    (Up::Pong, Some(connection)) => room.handle_pong(now, connection),
                    (Up::Pong, None) => {}
                    (Up::Close { clean }, connection) => {
                        connection.into_iter().for_each(|connection| room.handle_disconnect(now, connection, clean));
                        socket.at_room = false;
                    }
                    (Up::Message(hello), None) => {
                        let mut connect = |hello: Hello| {
                            room.connect(
                                now,
                                &hello,
                                Admission {
                                    name: self.claims.get("name").as_str().map(str::to_owned),
                                    claims: self.claims.clone(),
                                    ..Admission::unchecked(&hello, self.identity.clone(), self.lossy)?
                                },
                            )
                        };
                        match Hello::decode(&hello).and_then(&mut connect) {
                            Ok(connection) => socket.connection = Some(connection),
                            Err(error) => {
                                socket.down.push(now, Down::Event(crate::transport::closed(&error)), 0, true);
                                socket.at_room = false;
                            }
                        }
                    }
                }
            }
        }
        self.sockets.retain(|socket| {
            socket.at_client || (socket.at_room && (socket.connection.is_some() || socket.up.next_at().is_some()))
        });
    }

    /// Takes a transmit if it is for one of this link's connections.
    pub fn carry(&mut self, now: Millis, connection: ConnId, transmit: &Transmit) -> bool {
        let ours = self.sockets.iter_mut().find(|socket| socket.at_room && socket.connection == Some(connection));
        let Some(socket) = ours else { return false };
        let (item, bytes, reliable) = match transmit {
            Transmit::Packet(Packet { bytes, reliable, .. }) => {
                let traffic = &mut self.traffic;
                traffic.bytes_down += bytes.len();
                traffic.frames_down += 1;
                traffic.largest_down = traffic.largest_down.max(bytes.len());
                traffic.received.iter_mut().for_each(|received| received.extend_from_slice(bytes));
                (Down::Event(TransportEvent::Message(bytes.clone())), bytes.len(), *reliable)
            }
            Transmit::Ping => (Down::Ping, 0, true),
            Transmit::Close(error) => {
                socket.at_room = false;
                (Down::Event(crate::transport::closed(error)), 0, true)
            }
        };
        if !socket.broken {
            socket.down.push(now, item, bytes, reliable);
        }
        true
    }

    fn push(&mut self, now: Millis, item: Up, bytes: usize, reliable: bool) {
        if let Some(socket) = self.sockets.last_mut().filter(|socket| socket.at_client && !socket.broken) {
            socket.up.push(now - self.skew, item, bytes, reliable);
        }
    }
}

impl Transport for Wire {
    fn connect(&mut self, now: Millis, _room: Option<&str>) {
        self.sockets.iter_mut().for_each(|socket| socket.at_client = false);
        self.inbox.clear();
        self.became_lossy = false;
        let up = Pipe::new(self.network.clone(), self.random.u64(..));
        let mut down = Pipe::new(self.network.clone(), self.random.u64(..));
        if !self.dark {
            down.push(now - self.skew + self.network.lag / 2.0, Down::Event(TransportEvent::Open), 0, true);
        }
        self.sockets.push(Socket { up, down, connection: None, at_client: true, at_room: true, broken: self.dark });
    }

    fn send(&mut self, now: Millis, packet: Packet) {
        let bytes = packet.bytes.len();
        self.traffic.bytes_up += bytes;
        self.push(now, Up::Message(packet.bytes), bytes, packet.reliable);
    }

    fn close(&mut self, now: Millis, code: u16) {
        self.push(now, Up::Close { clean: code == 1000 }, 0, true);
        self.sockets.iter_mut().for_each(|socket| socket.at_client = false);
        self.inbox.clear();
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        let event = self.inbox.pop_front()?;
        self.log.iter_mut().for_each(|log| log.push((now, event.clone())));
        Some(event)
    }

    fn poll_timeout(&self) -> Option<Millis> {
        (!self.inbox.is_empty()).then_some(0.0)
    }

    fn is_lossy(&self) -> bool {
        self.lossy
    }

    fn has_become_lossy(&self) -> bool {
        self.became_lossy
    }
}
