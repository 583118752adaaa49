//! The relay that is soaked, with every gateway, checkpoints, a database and the recorder on.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use tokio::time::sleep;

use crate::protocol::Protocol;
use crate::support::{Folder, Relay, UdpProxy, lasting_port};
use crate::tally::Tally;
use crate::vitals::{check_no_panic, metric};
use crate::{league, throng};

/// Whatever the relay keeps for a time or up to a size is full within the first minute, so that any later growth
/// is a leak. A seat still outlasts the longest mishap.
const BOUNDS: &str = "--history 20 --max-history-bytes 2097152 --max-record-bytes 33554432 --keep-seat 15000";

/// By default glibc keeps the most that each of its arenas has ever held, so every rare flood on another thread adds a
/// step. With one arena, and large blocks given back at once, resident memory follows what is in use.
const MEMORY_IN_USE: [(&str, &str); 2] = [("MALLOC_ARENA_MAX", "1"), ("MALLOC_MMAP_THRESHOLD_", "131072")];

pub struct Venue {
    pub relay: Relay,
    pub tally: Tally,
    /// WebTransport's own port.
    pub quic: SocketAddr,
    enet: SocketAddr,
    psnl: SocketAddr,
    /// Every WebTransport session goes through it.
    udp: UdpProxy,
    recordings: Folder,
    _state: Folder,
}

impl Venue {
    pub async fn open() -> Self {
        let (state, recordings) = (Folder::new(), Folder::new());
        let features = ["--enet", "0", "--psnl", "0", "--state", state.path(), "--record", recordings.path()];
        let port = lasting_port();
        let quic = SocketAddr::from(([127, 0, 0, 1], port));
        let udp = UdpProxy::to(quic, 10).await;
        let webtransport = ["--webtransport", &port.to_string(), "--webtransport-address", &udp.address.to_string()];
        let relay = Relay::run(
            throng::command()
                .args(features)
                .args(webtransport)
                .args(league::FLAGS)
                .args(BOUNDS.split(' '))
                .args(["--port", "0"])
                .envs(MEMORY_IN_USE),
        );
        let (enet, psnl) = (relay.gateway("ENet").await, relay.gateway("PSNL").await);
        Self { relay, tally: Tally::default(), quic, enet, psnl, udp, recordings, _state: state }
    }

    pub fn address(&self, protocol: Protocol) -> SocketAddr {
        match protocol {
            Protocol::Plain | Protocol::Json | Protocol::Binary | Protocol::WebTransport => self.relay.address,
            Protocol::Enet => self.enet,
            Protocol::Psnl => self.psnl,
        }
    }

    /// WebTransport's datagrams get through, then are partly lost, then are all lost, and so on.
    pub async fn disturb_udp(&self, end: Instant, mut random: Rng) -> Result<()> {
        while Instant::now() < end {
            // The last is to either side of the times at which a client falls back, and gives its session up.
            for (loss, lasts_ms) in [(0.0, 3000..8000), (0.1, 1000..4000), (1.0, 100..7000)] {
                self.udp.lose(loss);
                sleep(Duration::from_millis(random.u64(lasts_ms))).await;
            }
        }
        self.udp.lose(0.0);
        Ok(())
    }

    /// Checks that it has been saving, recording and leaving WebTransport, and that it stops cleanly.
    pub async fn close(&mut self) -> Result<()> {
        let fallbacks = metric(&self.relay, "baton_webtransport_fallbacks_total").await?;
        println!("{fallbacks} fallbacks from WebTransport");
        ensure!(fallbacks > 0.0, "nobody fell back from WebTransport: give more minutes or rooms");
        self.relay.metric_when(r#"baton_checkpoints_total{outcome="saved"}"#, |saved| saved > 0.0).await;
        ensure!(!self.recordings.files("baton").is_empty(), "nothing was recorded");
        self.relay.signal("TERM");
        let status = self.relay.exit().await;
        ensure!(status.success(), "the relay stopped with {status}");
        check_no_panic(&self.relay)
    }
}
