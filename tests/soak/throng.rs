//! Enough idle connections for a relay to count as busy, so that its lively rooms work in rounds.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use tokio::time::sleep;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{Peer, Relay, baton};
use crate::vitals::metric;

/// What the relay takes as busy for each of its threads.
const SIZE: usize = 200;
const STAYS: Duration = Duration::from_secs(25);
const STAYS_AWAY: Duration = Duration::from_secs(8);

/// A relay that one throng makes busy, and for which players at 20 frames a second are lively.
pub fn command() -> Command {
    let mut command = baton(&["--send-interval", "33"]);
    command.env("TOKIO_WORKER_THREADS", "1");
    command
}

pub struct Throng(Vec<Peer>);

impl Throng {
    /// Half at a time. One by one, the first would be closed for its silence before the last had come.
    pub async fn gather(relay: &Relay) -> Self {
        let (path, mut peers) = (format!("/?room=throng-{}", relay.pid()), Vec::new());
        while peers.len() < SIZE {
            peers.extend(join_all((0..SIZE / 2).map(|_| relay.peer(&path))).await);
        }
        Self(peers)
    }

    /// Answers pings. None of them may be turned out.
    pub fn listen(&mut self) -> Result<()> {
        for peer in &mut self.0 {
            while let Some(message) = peer.0.next().now_or_never() {
                if let Message::Close(why) = message.context("an idle connection ended")?? {
                    bail!("an idle connection was closed with {why:?}");
                }
            }
        }
        Ok(())
    }
}

pub async fn rooms_in_rounds(relay: &Relay) -> Result<f64> {
    metric(relay, "baton_rooms_in_rounds").await
}

/// Comes and goes until `end`, so that rooms start and stop working in rounds.
pub async fn come_and_go(relay: &Relay, end: Instant) -> Result<()> {
    let mut most = 0.0_f64;
    while Instant::now() < end {
        let (mut throng, leaves) = (Throng::gather(relay).await, end.min(Instant::now() + STAYS));
        while Instant::now() < leaves {
            throng.listen().context("the throng")?;
            most = most.max(rooms_in_rounds(relay).await?);
            sleep(Duration::from_secs(1)).await;
        }
        drop(throng);
        sleep(STAYS_AWAY).await;
    }
    println!("up to {most} rooms worked in rounds");
    ensure!(most > 0.0, "no room worked in rounds");
    Ok(())
}
