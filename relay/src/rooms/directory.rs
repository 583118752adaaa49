//! Which rooms are open, and what is known of each.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Mutex;

use baton_internal::{Code, Error, Phase, Value};

use super::handle::{Command, Commands, RoomHandle};
use super::listing::{Listing, Search};
use crate::connection::restarting;
use crate::lock;
use crate::names::{GameName, RoomName};

/// The fullest rooms only, so that asking for the list stays cheap on a full relay.
const LISTED: usize = 500;

/// Locked for joins and changes of listing, never for a message.
pub(crate) struct Directory {
    max_rooms: usize,
    rooms: Mutex<Rooms>,
}

#[derive(Default)]
struct Rooms {
    open: HashMap<RoomName, Entry>,
    /// What the other relays of a cluster list.
    elsewhere: HashMap<RoomName, Listing>,
    stopping: bool,
}

struct Entry {
    handle: RoomHandle,
    /// `None` until its first peer is in, so that a private room never shows.
    listing: Option<Listing>,
}

impl Directory {
    pub fn new(max_rooms: usize) -> Self {
        Self { max_rooms, rooms: Mutex::default() }
    }

    pub fn count(&self) -> usize {
        lock(&self.rooms).open.len()
    }

    /// A game's rooms on this relay, and the seats taken in them.
    pub fn census(&self, game: &GameName) -> (i64, i64) {
        let seats = |entry: &Entry| entry.listing.as_ref().map_or(0, |listing| i64::from(listing.players));
        let rooms = lock(&self.rooms);
        let rooms = rooms.open.iter().filter(|(name, _)| name.game() == game);
        rooms.fold((0, 0), |(rooms, players), (_, entry)| (rooms + 1, players + seats(entry)))
    }

    pub fn is_stopping(&self) -> bool {
        lock(&self.rooms).stopping
    }

    pub fn handle(&self, name: &RoomName) -> Option<RoomHandle> {
        lock(&self.rooms).open.get(name).map(|entry| entry.handle.clone())
    }

    pub fn handles(&self, game: &GameName) -> Vec<RoomHandle> {
        let rooms = lock(&self.rooms);
        rooms.open.iter().filter(|(name, _)| name.game() == game).map(|(_, entry)| entry.handle.clone()).collect()
    }

    /// A code that no open room of this relay has.
    pub fn free_code(&self, game: &GameName) -> RoomName {
        loop {
            let code = RoomName::random_code(game);
            if self.handle(&code).is_none() {
                return code;
            }
        }
    }

    /// A game's public rooms, fullest first, as `/rooms` shows them.
    pub fn listed(&self, game: &GameName) -> Vec<Value> {
        fullest(lock(&self.rooms).listings().filter(|(name, room)| name.game() == game && !room.info.private).collect())
    }

    /// The same for the inspector: this relay's own rooms, private ones too.
    pub fn listed_here(&self, wanted: impl Fn(&RoomName) -> bool) -> Vec<Value> {
        fullest(lock(&self.rooms).own_listings().filter(|(name, _)| wanted(name)).collect())
    }

    /// All of this relay's own rooms of a game, for the game's own server.
    pub(super) fn described(&self, game: &GameName) -> Value {
        let rooms = lock(&self.rooms);
        Value::list(
            rooms.own_listings().filter(|(name, _)| name.game() == game).map(|(_, listing)| listing.describe_fully()),
        )
    }

    /// Rooms that are still in their lobby come first, and of those the one nearest to starting.
    pub fn best_match(&self, search: &Search) -> Option<RoomName> {
        let rooms = lock(&self.rooms);
        let suitable = rooms.listings().filter(|(name, room)| search.suits(name, room));
        let best = suitable.max_by_key(|(_, room)| (room.info.phase == Phase::Lobby, room.present()));
        best.map(|(name, _)| name.clone())
    }

    /// Sends a room a command. If it is not open, it is entered with this `listing`, and the caller starts its
    /// task on the commands that are returned. All under one lock, so that the room cannot end in between.
    pub(super) fn send_or_open(
        &self,
        name: &RoomName,
        listing: Option<Listing>,
        command: Command,
    ) -> Result<Option<Commands>, (Command, Error)> {
        let mut rooms = lock(&self.rooms);
        if rooms.stopping {
            return Err((command, restarting()));
        }
        if let Some(entry) = rooms.open.get(name) {
            entry.handle.send(command);
            return Ok(None);
        }
        if rooms.open.len() >= self.max_rooms {
            let message = format!("the number of rooms is limited to {}", self.max_rooms);
            return Err((command, Error::new(Code::Limit, message)));
        }
        let (handle, commands) = RoomHandle::new();
        handle.send(command);
        rooms.open.insert(name.clone(), Entry { handle, listing });
        Ok(Some(commands))
    }

    /// Refuses all joins from now on, and returns the open rooms.
    pub(super) fn stop(&self) -> Vec<RoomHandle> {
        let mut rooms = lock(&self.rooms);
        rooms.stopping = true;
        rooms.open.values().map(|entry| entry.handle.clone()).collect()
    }

    pub(super) fn publish(&self, name: &RoomName, listing: Listing) {
        if let Some(entry) = lock(&self.rooms).open.get_mut(name) {
            entry.listing = Some(listing);
        }
    }

    /// Forgets an empty room, unless somebody is already on the way in.
    pub(super) fn retire(&self, name: &RoomName, commands: &Commands) -> bool {
        let mut rooms = lock(&self.rooms);
        commands.is_empty() && rooms.open.remove(name).is_some()
    }

    pub(super) fn remove(&self, name: &RoomName) {
        lock(&self.rooms).open.remove(name);
    }
}

#[cfg(feature = "redis")]
impl Directory {
    /// This relay's share of a cluster's list. Where a game has too many rooms, those with a free seat come first.
    pub fn offered(&self) -> Vec<(RoomName, Listing)> {
        let rooms = lock(&self.rooms);
        let mut public: Vec<_> = rooms.own_listings().filter(|(_, room)| !room.info.private).collect();
        public.sort_unstable_by_key(|&(name, room)| {
            (name.game(), room.players >= room.info.max_players, Reverse(room.present()))
        });
        let games = public.chunk_by(|one, other| one.0.game() == other.0.game());
        games.flat_map(|game| game.iter().take(LISTED)).map(|&(name, room)| (name.clone(), room.clone())).collect()
    }

    pub fn set_elsewhere(&self, listings: HashMap<RoomName, Listing>) {
        lock(&self.rooms).elsewhere = listings;
    }

    /// Whether the room is listed, and is not what `search` looks for.
    pub fn rules_out(&self, name: &RoomName, search: &Search) -> bool {
        lock(&self.rooms).listings().any(|(listed, room)| listed == name && !search.suits(name, room))
    }
}

impl Rooms {
    fn listings(&self) -> impl Iterator<Item = (&RoomName, &Listing)> {
        let moved_here = |name| self.open.get(name).is_some_and(|entry| entry.listing.is_some());
        self.own_listings().chain(self.elsewhere.iter().filter(move |(name, _)| !moved_here(*name)))
    }

    fn own_listings(&self) -> impl Iterator<Item = (&RoomName, &Listing)> {
        self.open.iter().filter_map(|(name, entry)| Some((name, entry.listing.as_ref()?)))
    }
}

fn fullest(mut rooms: Vec<(&RoomName, &Listing)>) -> Vec<Value> {
    rooms.sort_unstable_by_key(|(name, listing)| (Reverse(listing.players), *name));
    rooms.into_iter().take(LISTED).map(|(name, listing)| listing.describe(name.game())).collect()
}
