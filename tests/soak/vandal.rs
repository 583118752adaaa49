//! Bad input on every protocol, one visit at a time, in a room where others are playing.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use baton_relay::psnl::{FakeConsole, scene_hash};
use fastrand::Rng;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::junk::{bad_request, mangle};
use crate::protocol::Protocol;
use crate::raw::Raw;
use crate::tally::Deed;
use crate::venue::Venue;

const INVALID: u16 = 4000;
const LIMIT: u16 = 4001;
/// Starts a message about WebTransport on the WebSocket.
const ROUTE: u8 = 0xFD;
const PAUSE: Duration = Duration::from_millis(20);

pub struct Vandal<'a> {
    venue: &'a Venue,
    room: &'a str,
    scene: &'a str,
    random: Rng,
}

impl<'a> Vandal<'a> {
    pub fn new(venue: &'a Venue, room: &'a str, scene: &'a str, random: Rng) -> Self {
        Self { venue, room, scene, random }
    }

    /// It fails if the relay puts up with what it must refuse.
    pub async fn haunt(&mut self, until: Instant) -> Result<()> {
        while Instant::now() < until {
            sleep(Duration::from_millis(self.random.u64(500..3000))).await;
            let protocol = Protocol::ALL[self.random.usize(..Protocol::ALL.len())];
            self.visit(protocol).await.with_context(|| format!("the {protocol:?} vandal"))?;
            self.venue.tally.add(protocol, Deed::BadInput);
        }
        Ok(())
    }

    async fn visit(&mut self, protocol: Protocol) -> Result<()> {
        let (address, choice) = (self.venue.address(protocol), self.random.u8(..40));
        match protocol {
            Protocol::Psnl => return self.garble_console(address).await,
            Protocol::Enet if choice < 5 => return self.scatter_datagrams(address),
            Protocol::WebTransport if choice < 10 => return self.scatter_datagrams(self.venue.quic),
            Protocol::WebTransport => return self.garble_route().await,
            _ if choice < 5 => return self.garble_request(address).await,
            _ => {}
        }
        let mut raw = Raw::join(self.venue, protocol, self.room).await?;
        match choice {
            5..10 => raw.check_refuses([b"\x7f{oops".to_vec()], INVALID).await,
            10..12 => raw.check_refuses([vec![b' '; 300_000]], LIMIT).await,
            12..15 => {
                let deep = (0..40).fold(json!(0), |inner, _| json!([inner]));
                let message = raw.message(json!({"op": "send", "name": "deep", "payload": deep}));
                raw.check_refuses([message], LIMIT).await
            }
            15 => {
                let message = raw.message(json!({"op": "ready", "ready": true}));
                raw.check_refuses(std::iter::repeat_n(message, 8000), LIMIT).await
            }
            16 if protocol != Protocol::Plain => hoard(raw).await,
            17..20 if protocol != Protocol::Enet => {
                raw.write_unframed(&self.noise(200)).await;
                Ok(())
            }
            _ => {
                self.mangle_requests(raw).await;
                Ok(())
            }
        }
    }

    /// Bad requests, until the relay has had enough.
    async fn mangle_requests(&mut self, mut raw: Raw) {
        for _ in 0..20 {
            let message = raw.message(bad_request(&mut self.random, raw.id));
            raw.send(mangle(&mut self.random, message)).await;
            sleep(PAUSE).await;
        }
    }

    /// Says that it moves to WebTransport and back, with no session there, and then names a message that it never sent.
    async fn garble_route(&mut self) -> Result<()> {
        let mut raw = Raw::join(self.venue, Protocol::Json, self.room).await?;
        for _ in 0..self.random.usize(..3) {
            let controls = [&[ROUTE, 0][..], &[ROUTE, 2], &[ROUTE, 1, 0, 0, 0, 0]];
            raw.send(controls[self.random.usize(..controls.len())].to_vec()).await;
            sleep(PAUSE).await;
        }
        raw.check_refuses([vec![ROUTE, 1, self.random.u8(1..), 0, 0, 0]], INVALID).await
    }

    /// A console's hello, whole or not, between runs of noise, on the port for cables or that for emulators.
    async fn garble_console(&mut self, mut address: SocketAddr) -> Result<()> {
        address.set_port(address.port() + self.random.u16(..2));
        let mut tcp = TcpStream::connect(address).await?;
        let hello = FakeConsole::new(scene_hash(self.scene)).update(0.0, &[]);
        for _ in 0..20 {
            let length = self.random.usize(..2 * hello.len()).min(hello.len());
            // The relay may hang up at any point.
            let _ = tcp.write_all(&[&hello[..length], &self.noise(600)].concat()).await;
            sleep(PAUSE).await;
        }
        Ok(())
    }

    /// An upgrade request that breaks off, or goes on as noise.
    async fn garble_request(&mut self, address: SocketAddr) -> Result<()> {
        let request = format!("GET /ws?room={} HTTP/1.1\r\nHost: {address}\r\nUpgrade: websocket\r\n", self.room);
        let start = &request.as_bytes()[..self.random.usize(..request.len())];
        let noise = if self.random.bool() { self.noise(2000) } else { Vec::new() };
        let mut tcp = TcpStream::connect(address).await?;
        tcp.write_all(&[start, &noise].concat()).await?;
        sleep(PAUSE).await;
        Ok(())
    }

    fn scatter_datagrams(&mut self, address: SocketAddr) -> Result<()> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        for _ in 0..30 {
            socket.send_to(&self.noise(1400), address)?;
        }
        Ok(())
    }

    fn noise(&mut self, most: usize) -> Vec<u8> {
        let mut bytes = vec![0; self.random.usize(1..=most)];
        self.random.fill(&mut bytes);
        bytes
    }
}

/// The slowest of readers: it fills its own backlog and never counts any of it. That holds back everyone who sends
/// to it, until it loses its seat.
async fn hoard(mut raw: Raw) -> Result<()> {
    let send = json!({"op": "send", "name": "hoard", "payload": "#".repeat(30_000), "options": {"to": raw.id}});
    for _ in 0..40 {
        raw.send(raw.message(send.clone())).await;
        sleep(PAUSE).await;
    }
    raw.check_refuses([], LIMIT).await
}
