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

    /// Keeps the room open for this `long`, even with nobody in it, so that a party can come back from its match.
    pub fn keep_open(&mut self, now: Millis, long: Millis) {
        if !self.persists() {
            let until = self.clock(now) + long;
            (self.backend.kept_until, self.backend.reserved_until) = (Some(until), Some(until));
            self.alarm.set(until);
        }
    }

    /// Ends a room that its players never came to.
    pub(super) fn watch_reservation(&mut self, now: RoomTime) {
        if self.backend.reserved_until.take_if(|until| self.alarm.is_due(now, *until)).is_some() {
            self.backend.kept_until = None;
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
    use crate::RoomConfig;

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
}
