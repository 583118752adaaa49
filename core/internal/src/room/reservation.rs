//! A seat that a queue has found for a player.

use super::lobby::{Lobby, Stage};
use crate::model::convert::record;
use crate::{Code, Error, Name, Result, RoomInfo};

record! {
    /// The relay's word that a player is one of a match. It opens the match's room, and passes its lock.
    pub struct Reservation {
        /// The queue that made the match.
        pub queue: Name,
        /// The player's team, or empty.
        pub team: Name,
        /// How many players the match has.
        pub players: u32,
        /// The fewest that the queue would have taken.
        pub min_players: u32,
    }
}

impl Reservation {
    /// Somebody else may have been given the room's code in the same moment.
    pub(super) fn check(&self, lobby: &Lobby) -> Result {
        if lobby.stage() == Stage::Unused || lobby.info().queue == self.queue {
            return Ok(());
        }
        Err(Error::new(Code::Expired, "the match is off: its room's code is taken"))
    }

    /// The queue has the last word, after the join and the rules.
    pub(super) fn apply(&self, info: RoomInfo) -> RoomInfo {
        let Self { queue, players, min_players, .. } = self.clone();
        RoomInfo { queue, max_players: players, min_players, locked: true, ..info }
    }
}
