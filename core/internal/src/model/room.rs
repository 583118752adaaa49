//! A room's own state, and its players.

use crate::model::convert::record;
use crate::model::words::words;
use crate::{Code, Error, Fields, Id, Label, Millis, Name, Result, Value};

words! {
    /// Where a room's rules run.
    #[non_exhaustive]
    pub enum Mode {
        /// There are no rules: owners are the authority.
        #[default]
        None = "none",
        /// On the relay.
        Dedicated = "dedicated",
        /// On one player's machine.
        Hosted = "hosted",
        /// In this client, with no relay.
        Standalone = "standalone",
    }
}

words! {
    /// How far a match has come. By itself it gates nothing.
    #[non_exhaustive]
    pub enum Phase {
        /// Players gather and get ready.
        #[default]
        Lobby = "lobby",
        /// The leader has started; play begins at [`RoomInfo::start_at`].
        Countdown = "countdown",
        /// The match is on.
        Playing = "playing",
    }
}

words! {
    /// How well a player is connected.
    #[non_exhaustive]
    pub enum Presence {
        /// Heard from lately.
        #[default]
        Live = "live",
        /// Silent for a moment.
        Lagging = "lagging",
        /// Disconnected; the seat is kept for a while.
        Away = "away",
    }
}

record! {
    /// A seat in a room. Its avatar is the entity with the same id.
    #[non_exhaustive]
    pub struct Player {
        /// The public id.
        pub id: Id,
        /// The lowest number from 1 that was free at the join; 0 for a spectator.
        pub slot: u32,
        /// The display name. It is the player's own text.
        pub name: String,
        /// The team, or empty.
        pub team: Name,
        /// Whether the player is ready to start.
        pub ready: bool,
        /// How well the player is connected.
        pub presence: Presence,
        /// The round-trip time to the relay in milliseconds; 0 until it is known.
        pub rtt: u32,
        /// A spectator has no avatar and can only watch and send messages.
        pub spectator: bool,
        /// A passive player is never host or leader and never blocks a start.
        pub passive: bool,
        /// Who this is from visit to visit: the subject of a signed token, or else `guest:…`.
        pub identity: Option<String>,
        /// The id that a plain peer chose for this player; `Null` for all others.
        pub alias: Value,
    }
}

record! {
    /// A room's own state.
    #[non_exhaustive]
    pub struct RoomInfo {
        /// The room's name.
        pub name: String,
        /// Where the rules run.
        pub mode: Mode,
        /// Ticks a second of the rules; 0 without rules.
        pub hz: u32,
        /// The player who runs the rules and inherits orphans; `None` for the relay.
        pub host: Option<Id>,
        /// The player who may start, kick and change settings.
        pub leader: Option<Id>,
        /// How far the match has come.
        pub phase: Phase,
        /// The room time, in milliseconds, at which the last countdown ends.
        pub start_at: Millis,
        /// The game version that every player shares.
        pub version: Name,
        /// The current scene.
        pub scene: Name,
        /// What the leader has configured.
        pub settings: Fields,
        /// How many seats there are.
        pub max_players: u32,
        /// How many ready players a start needs.
        pub min_players: u32,
        /// Whether new players are refused.
        pub locked: bool,
        /// Whether the room is left out of the list and of quick match.
        pub private: bool,
        /// Whether joining needs a password.
        pub password: bool,
        /// Whether the room, and the seats of players with an identity, are kept while nobody is in it.
        pub persist: bool,
        /// The queue that made the room, or empty.
        pub queue: Name,
        /// Set in a room that plays a recording.
        pub(crate) playback: Option<Playback>,
    }
}

record! {
    /// What every room of a game has, whatever a join asks for. Start from `default()` and set what you need.
    #[non_exhaustive]
    pub struct RoomOptions {
        /// How many seats there are.
        pub max_players: Option<u32>,
        /// How many ready players a start needs.
        pub min_players: Option<u32>,
        /// The first settings.
        pub settings: Fields,
        /// The first scene.
        pub scene: Label,
        /// The `version` that a join must give.
        pub version: Label,
        /// Whether rooms are kept while nobody is in them. With `None`, a join may ask for that.
        pub persist: Option<bool>,
    }
}

record! {
    /// The recording was `at` this time when the room's own clock said `since`, and goes on at `speed`.
    pub(crate) struct Playback {
        pub at: Millis,
        pub since: Millis,
        pub speed: f64,
    }
}

/// The checks of the lobby's commands. The room enforces them; a client asks first, so that a game learns at once.
impl RoomInfo {
    pub(crate) fn check_leader(&self, player: Id, action: &str) -> Result {
        if self.leader == Some(player) {
            Ok(())
        } else {
            Err(Error::new(Code::Authority, format!("only the leader can {action}")))
        }
    }

    /// Passive players never lead, but a room that has only them must still be able to move on.
    pub(crate) fn check_scene(&self, player: &Player) -> Result {
        let unled = self.leader.is_none() && self.mode == Mode::None && !player.spectator;
        if unled { Ok(()) } else { self.check_leader(player.id, "change the scene") }
    }

    /// Whether the match can start, given each player and its readiness. Those who cannot say that they
    /// are ready neither count nor block.
    pub(crate) fn check_start(&self, players: &mut dyn Iterator<Item = (&Player, bool)>) -> Result {
        if self.phase != Phase::Lobby {
            return Err(Error::invalid("the match has already started"));
        }
        let mut ready = 0;
        for (player, is_ready) in players.filter(|(p, _)| !p.passive && !p.spectator && p.presence != Presence::Away) {
            if !is_ready {
                let Player { name, slot, .. } = player;
                return Err(Error::invalid(format!("cannot start: \"{name}\" in slot {slot} is not ready")));
            }
            ready += 1;
        }
        let needed = self.min_players;
        if ready < needed {
            return Err(Error::invalid(format!("cannot start: {needed} players are needed and {ready} ready")));
        }
        Ok(())
    }
}
