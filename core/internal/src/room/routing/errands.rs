//! What a game's own server does to a room: open it ahead of its players, call its rules, and put a player out.

use super::{Author, Room};
use crate::model::check_name;
use crate::room::admission;
use crate::room::lobby::Stage;
use crate::rules::Duty;
use crate::{Code, Error, JoinOptions, Millis, Name, Result, RoomTime, Value};

/// How long a room that was opened in this way, and does not persist, waits for its first player.
const RESERVED: Millis = 600_000.0;

impl Room {
    /// Opens the room as a first join with these options would, but with nobody in it.
    pub fn reserve(&mut self, now: Millis, options: &JoinOptions) -> Result {
        let now = self.clock(now);
        if self.is_closing() && !self.has_failed() {
            return Err(admission::ended());
        }
        self.state.lobby.check_open()?;
        if self.state.lobby.stage() != Stage::Unused {
            return Err(Error::new(Code::Taken, "a room has this name already"));
        }
        let info = admission::open(&self.state, options, self.author.port().map(|_| &self.options), true)?;
        if let Some(lack) = self.ledger.lack("persist").filter(|_| info.persist) {
            return Err(lack);
        }
        if options.persist && !info.persist {
            return Err(Error::invalid("the rules say that no room persists"));
        }
        self.state.lobby.fix(options, info);
        self.state.lobby.begin_persisting(now);
        self.backend.reserved_until = (!self.persists()).then_some(now + RESERVED);
        self.publish(now);
        self.alarm.set(now);
        Ok(())
    }

    /// Keeps the room open for this `long`, even with nobody in it, until its players are back from their match.
    pub fn keep_open(&mut self, now: Millis, long: Millis) {
        if !self.persists() {
            let until = self.clock(now) + long;
            (self.backend.kept_until, self.backend.reserved_until) = (Some(until), Some(until));
            self.alarm.set(until);
            let players = self.state.roster.players().filter(|player| !player.spectator && !player.passive);
            let mut awaited: Vec<String> = players.filter_map(|player| player.identity.clone()).collect();
            // Some may have gone to the match already.
            self.backend.awaited.retain(|earlier| !awaited.contains(earlier));
            awaited.append(&mut self.backend.awaited);
            awaited.truncate(self.state.limits().max_players as usize);
            self.backend.awaited = awaited;
        }
    }

    /// Ends a room that its players never came to.
    pub(super) fn watch_reservation(&mut self, now: RoomTime) {
        if self.backend.reserved_until.take_if(|until| self.alarm.is_due(now, *until)).is_some() {
            (self.backend.kept_until, self.backend.awaited) = (None, Vec::new());
            self.end_if_deserted(now);
        }
    }

    /// Puts a message to the rules' `backend`. Returns the number that [`poll_answer`](Self::poll_answer) gives it.
    pub fn call_rules(&mut self, now: Millis, name: Name, payload: Value) -> Result<u64> {
        check_name("a message name", &name).map_err(|error| Error { code: Code::Invalid, ..error })?;
        payload.check(self.state.limits().nesting).map_err(|error| Error { code: Code::Invalid, ..error })?;
        if !matches!(&self.author, Author::Rules(port) if !port.is_hosted()) {
            return Err(Error::new(Code::Authority, "only rules that run on the relay take a message: use --game"));
        }
        self.backend.calls += 1;
        self.tell_rules(self.clock(now), Duty::Backend { call: self.backend.calls, name, payload });
        Ok(self.backend.calls)
    }

    /// The next answer to such a call. All that its hook did is in the room by then.
    pub fn poll_answer(&mut self) -> Option<(u64, Result<Value>)> {
        self.backend.answers.pop()
    }

    /// Frees the seat of this identity, who is told `reason` and may join again. Returns whether it had one.
    pub fn evict(&mut self, now: Millis, identity: &str, reason: &str) -> bool {
        let seated = self.state.roster.members().find(|member| member.identity.as_deref() == Some(identity));
        let Some(id) = seated.map(|member| member.id) else { return false };
        self.remove_player(self.clock(now), id, Error::new(Code::Kicked, reason));
        true
    }

    /// Whether it has been closed, or its rules are being told that it ends.
    pub fn is_closing(&self) -> bool {
        self.state.lobby.closed().is_some() || self.is_ending()
    }

    /// Whether the room's own rules have dealt with all that has happened.
    pub fn has_told_rules(&self) -> bool {
        self.author.port().is_none_or(|port| port.is_hosted() || port.waiting().len() == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::room::Reservation;
    use crate::{Admission, ConnId, Hello, RoomConfig};

    #[test]
    fn a_room_that_nobody_comes_to_ends_after_ten_minutes() {
        let mut room = Room::new(0.0, "den", RoomConfig::default(), None, 1);
        room.reserve(0.0, &JoinOptions::default()).unwrap();
        let mut now = 0.0;
        while !room.is_empty() {
            now = room.poll_timeout().expect("it is woken");
            assert!(now <= RESERVED && room.poll_transmit(now).is_none());
        }
        assert_eq!(now, RESERVED);
    }

    #[test]
    fn a_room_that_is_kept_open_outlasts_its_players_and_a_restart() {
        let mut room = Room::new(0.0, "den", RoomConfig::default(), None, 1);
        let visit = |room: &mut Room| {
            let connection = room.connect(0.0, &crate::Hello::decode(br#"{"baton":1}"#).unwrap(), Default::default());
            room.handle_disconnect(0.0, connection.unwrap(), true);
            while room.poll_transmit(0.0).is_some() {}
        };
        room.keep_open(0.0, 5000.0);
        visit(&mut room);
        let mut room = Room::restore(0.0, &room.checkpoint(0.0).unwrap(), RoomConfig::default(), None, 1).unwrap();
        visit(&mut room);
        assert!(room.poll_transmit(4999.0).is_none() && !room.is_empty());
        assert!(room.poll_transmit(5000.0).is_none() && room.is_empty());
    }

    fn join(room: &mut Room, name: &str, reservation: Option<Reservation>) -> Result<ConnId> {
        let hello = Hello::decode(format!(r#"{{"baton":1,"scene":"hall","secret":"{name:-<16}"}}"#).as_bytes())?;
        room.connect(0.0, &hello, Admission { identity: Some(name.into()), reservation, ..Admission::default() })
    }

    fn leave(room: &mut Room, name: &str) {
        let id = room.players().find(|player| player.identity.as_deref() == Some(name)).unwrap().id;
        room.remove_player(room.clock(0.0), id, Error::new(Code::Left, "the player left"));
        while room.poll_transmit(0.0).is_some() {}
    }

    fn duel() -> Option<Reservation> {
        Some(Reservation { queue: "duel".into(), players: 2, min_players: 2, ..Reservation::default() })
    }

    fn new_room() -> Room {
        Room::new(0.0, "den", RoomConfig::default(), None, 1)
    }

    #[test]
    fn a_reservation_reaches_its_seat_again_but_takes_no_second_one() {
        let room = &mut new_room();
        for name in ["ann", "bo", "ann"] {
            join(room, name, duel()).unwrap();
        }
        assert_eq!(room.players().count(), 2);
        leave(room, "ann");
        assert_eq!(join(room, "ann", duel()).unwrap_err().code, Code::Expired);
    }

    #[test]
    fn a_matched_player_comes_in_after_the_scene_has_changed() {
        let room = &mut new_room();
        join(room, "ann", duel()).unwrap();
        room.state.lobby.edit(|info| info.scene = "cave".into());
        join(room, "bo", duel()).unwrap();
    }

    #[test]
    fn a_party_passes_the_lock_of_its_room_which_is_kept_only_until_all_are_back() {
        let room = &mut new_room();
        for name in ["ann", "bo"] {
            join(room, name, None).unwrap();
        }
        room.state.lobby.edit(|info| info.locked = true);
        for name in ["ann", "bo"] {
            room.keep_open(0.0, 5000.0);
            leave(room, name);
        }
        let room = &mut Room::restore(0.0, &room.checkpoint(0.0).unwrap(), RoomConfig::default(), None, 1).unwrap();
        assert_eq!(join(room, "cy", None).unwrap_err().code, Code::Locked);
        for (name, is_last) in [("ann", false), ("bo", true)] {
            join(room, name, None).unwrap();
            leave(room, name);
            assert_eq!(room.is_empty(), is_last);
        }
    }
}
