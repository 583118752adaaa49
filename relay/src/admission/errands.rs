//! Getting an errand from a game's own server to its room, on this relay or another.

#![cfg_attr(not(feature = "database"), allow(dead_code, reason = "such a relay has no /api"))]

use baton_internal::{Code, JoinOptions, Result, Value};

use super::placement::{BETWEEN_RELAYS, Placement, explain};
use super::retry::Retry;
use crate::names::{GameName, RoomName};
use crate::rooms::Errand;
#[cfg(feature = "redis")]
use crate::rooms::Refusal;
#[cfg(feature = "redis")]
use crate::storage::Unavailable;

impl Placement {
    /// It is tried again only while it is certain that no room has begun it.
    pub async fn run(&self, room: &RoomName, errand: &Errand) -> Result<Value> {
        let mut retry = Retry::within(BETWEEN_RELAYS.0);
        loop {
            let outcome = match self.rooms.run(room, errand.clone()).await {
                #[cfg(feature = "redis")]
                Err(Refusal::Unavailable(Unavailable::Elsewhere(holder))) if let Some(cluster) = &self.cluster => {
                    cluster.run_errand(holder, room, errand).await
                }
                outcome => outcome.map_err(explain),
            };
            let is_passing = outcome.as_ref().is_err_and(|error| error.code == Code::Restart);
            if !is_passing || !retry.pause(&self.rooms).await {
                return outcome;
            }
        }
    }

    /// One try, for another relay.
    #[cfg(feature = "redis")]
    pub(super) async fn run_here(&self, room: &RoomName, errand: &Errand) -> Result<Value> {
        match errand {
            Errand::Evict { .. } | Errand::List => self.rooms.run_in_all(room.game(), errand).await,
            _ => self.rooms.run(room, errand.clone()).await.map_err(explain),
        }
    }

    /// Each relay's answer for all its open rooms of a game.
    pub async fn run_everywhere(&self, game: &GameName, errand: &Errand) -> Result<Vec<Value>> {
        #[cfg(feature = "redis")]
        if let Some(cluster) = &self.cluster {
            let (own, others) = tokio::join!(self.rooms.run_in_all(game, errand), cluster.run_on_others(game, errand));
            return Ok([vec![own?], others?].concat());
        }
        Ok(vec![self.rooms.run_in_all(game, errand).await?])
    }

    /// Opens a room with nobody in it. With no name, it gets a code.
    pub async fn open(&self, game: &GameName, name: Option<RoomName>, options: JoinOptions) -> Result<Value> {
        self.rooms.persist_refusal(game, options.persist, None).await.map_or(Ok(()), Err)?;
        let name = match name {
            Some(name) => name,
            None => self.free_code(game).await,
        };
        self.run(&name, &Errand::Open { options: Box::new(options) }).await
    }
}
