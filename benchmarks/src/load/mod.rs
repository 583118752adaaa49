//! The load generator: one thread that plays every player, the same way against every server.

mod colyseus;
mod dialect;
mod plain;
mod player;
mod session;
mod shape;
mod steering;
mod tally;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use shape::{Load, Protocol};
pub use tally::{Reach, Tally};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

/// How long after the end a move still counts as seen.
const DRAIN: Duration = Duration::from_millis(500);
const JOINING: Duration = Duration::from_secs(120);

/// Players who have joined. It lives in a `LocalSet`, and dropping it cuts their connections.
pub struct Crowd {
    players: JoinSet<Result<()>>,
    pub tally: Rc<RefCell<Tally>>,
}

impl Crowd {
    /// Joins one player after another, and sets them moving.
    pub async fn gather(address: SocketAddr, protocol: Protocol, load: Load, prefix: &str) -> Result<Self> {
        let mut crowd = Self { players: JoinSet::new(), tally: Rc::new(RefCell::new(Tally::new(load))) };
        let joining = async {
            for number in 0..load.total() {
                let room = format!("{prefix}-{}", number / load.players);
                let player = player::Player::join(address, protocol, load, &room, number).await?;
                crowd.players.spawn_local(player.play(crowd.tally.clone()));
            }
            anyhow::Ok(())
        };
        timeout(JOINING, joining).await.context("the players took too long to join")??;
        crowd.tally.borrow_mut().moving = true;
        Ok(crowd)
    }

    /// Fails if any player loses its connection.
    pub async fn play_for(&mut self, time: Duration) -> Result<()> {
        tokio::select! {
            () = sleep(time) => Ok(()),
            Some(ended) = self.players.join_next() => ended?.context("a player was dropped"),
        }
    }

    /// Lets the last moves that count arrive.
    pub async fn drain(&mut self) -> Result<()> {
        self.play_for(DRAIN).await
    }
}
