//! The end of a connection, of a seat, and of the room.

use super::{Author, Notice, Room};
use crate::model::error::reason_or;
use crate::room::admission;
use crate::room::connections::{ConnId, Transmit};
use crate::room::identity::is_guest;
use crate::room::lobby::Stage;
use crate::room::rules_port::RulesPort;
use crate::rules::duty::Duty;
use crate::wire::events::Event;
use crate::{Code, Error, Id, Millis, Player, Presence, Result, RoomTime};

impl Room {
    /// Ends a connection from this side, after its waiting events if they are to be `delivered`. Its seats stay as they are.
    pub(super) fn hang_up(&mut self, now: RoomTime, id: ConnId, error: Error, delivered: bool) {
        let Some(connection) = self.connections.remove(id) else { return };
        if let Some(player) = connection.player {
            let packets =
                self.broadcast.replicator.disconnect(now, player, Some((&error, delivered && connection.writable)));
            packets.into_iter().for_each(|packet| self.connections.transmit(id, Transmit::Packet(packet)));
        }
        self.connections.transmit(id, Transmit::Close(error));
    }

    /// The same for a player's session, if that has a connection.
    pub(super) fn hang_up_on(&mut self, now: RoomTime, player: Id, error: Error, delivered: bool) {
        if let Some(connection) = self.broadcast.replicator.connection_of(player) {
            self.hang_up(now, connection, error, delivered);
        }
    }

    /// Closes a connection for its own fault. A session loses its seat too, unless it merely fell silent.
    pub(super) fn expel(&mut self, now: RoomTime, connection: ConnId, error: Error) {
        match self.connections.get(connection).and_then(|connection| connection.player) {
            Some(player) if error.code != Code::Timeout => self.unseat(now, player, error),
            player => {
                self.hang_up(now, connection, error.clone(), false);
                self.disconnected(now, connection, player, self.state.limits().seat_kept, &error);
            }
        }
    }

    /// A session's seat is `kept` for a time, if it has a secret to come back with. Plain players leave for `reason`.
    pub(super) fn disconnected(
        &mut self,
        now: RoomTime,
        connection: ConnId,
        player: Option<Id>,
        kept: Millis,
        reason: &Error,
    ) {
        self.state.lobby.note_visit(now);
        let Some(player) = player else {
            let players = self.broadcast.plain.disconnect(connection);
            players.into_iter().for_each(|id| self.remove_player(now, id, reason.clone()));
            return self.end_if_deserted(now);
        };
        self.broadcast.replicator.disconnect(now, player, None);
        if self.state.roster.seat(player).is_some_and(|seat| seat.key.is_some()) {
            self.state.roster.keep_seat(now, player, kept, &mut self.alarm);
            // A page that is closed has most likely left for good.
            if kept < self.state.limits().seat_kept {
                self.check_countdown(self.state.roster.player(player).cloned());
            }
            self.elect(now);
        } else {
            self.unseat(now, player, Error::new(Code::Left, "the connection ended"));
        }
    }

    pub(super) fn kick_player(&mut self, now: RoomTime, id: Id, reason: &str) -> Result {
        let identity = self.state.roster.player(id).ok_or_else(|| Error::no_player(id))?.identity.clone();
        if self.state.roster.is_server(id) {
            return Err(Error::new(Code::Authority, "nobody can kick a trusted server"));
        }
        let error = Error::new(Code::Kicked, reason_or(reason, "removed from the room"));
        // A guest could come back as another at once, and games kick idle players whom they would have back.
        identity
            .filter(|identity| !is_guest(identity))
            .into_iter()
            .for_each(|it| self.state.roster.remember(self.state.lobby.hash_identity(&it), error.clone()));
        match self.broadcast.plain.connection_of(id) {
            Some(connection) => self.expel(now, connection, error),
            None => self.remove_player(now, id, error),
        }
        Ok(())
    }

    /// Frees a seat, and ends the room if it was the last.
    pub(super) fn remove_player(&mut self, now: RoomTime, id: Id, reason: Error) {
        if self.state.roster.is_server(id) {
            self.lose_server(now, id, reason);
        } else if self.state.roster.member(id).is_some() {
            self.free_seat(now, id, reason);
            self.end_if_deserted(now);
            self.publish(now);
        }
    }

    pub(super) fn free_seat(&mut self, now: RoomTime, id: Id, reason: Error) {
        self.publish(now);
        self.hang_up_on(now, id, reason.clone(), reason.code == Code::Kicked);
        let shown = !self.state.roster.is_visitor(id);
        let Some(player) = self.state.roster.remove(id, &reason) else { return };
        self.check_countdown(shown.then(|| player.clone()));
        self.broadcast.replicator.remove(id);
        self.broadcast.plain.remove_player(id);
        self.ledger.stop_waiting(id);
        self.elect(now);
        match self.author {
            // The rules get to see what the player had, and then clear it away themselves.
            Author::Rules(_) => self.tell_rules(now, Duty::Leave { player, reason: reason.clone() }),
            Author::Owners | Author::Recording => self.editor(now).release(id),
        }
        if shown {
            self.broadcast.event(&self.state, &Event::Left { id, reason: reason.clone() });
            self.notice(Notice::Left(id, reason));
        }
        self.publish(now);
        // It may have been what held others back.
        self.alarm.set(now);
    }

    /// Stops the countdown if it needed the player who is `gone`.
    pub(super) fn check_countdown(&mut self, gone: Option<Player>) {
        let counts = |player: &Player| !player.spectator && !player.passive;
        if gone.as_ref().is_some_and(counts) {
            let present =
                self.state.roster.players().filter(|player| counts(player) && player.presence != Presence::Away);
            self.state.lobby.check_countdown(present.count());
        }
    }

    /// The last to leave a room with rules stays until they have run their `close`, since they may be running on its machine.
    pub(super) fn leave(&mut self, now: RoomTime, id: Id) {
        let (reason, roster) = (Error::new(Code::Left, "the player left"), &self.state.roster);
        let last = roster.members().count() == 1 && self.broadcast.plain.onlookers() == 0 && self.runs_rules();
        match roster.player(id).filter(|_| last && !self.persists() && self.backend.kept_until.is_none()).cloned() {
            Some(player) => {
                [Duty::Leave { player, reason }, Duty::Close {}].into_iter().for_each(|duty| self.tell_rules(now, duty))
            }
            None => self.unseat(now, id, reason),
        }
        self.alarm.set(now);
    }

    pub(super) fn end_if_deserted(&mut self, now: RoomTime) {
        if self.state.roster.members().next().is_none()
            && self.connections.any().is_none()
            && self.state.lobby.closed().is_none()
            && !self.persists()
            && self.backend.reserved_until.is_none()
        {
            self.close_rules(now);
        }
    }

    /// Has the rules run their `close`, if anybody runs them.
    pub(super) fn close_rules(&mut self, now: RoomTime) {
        if self.runs_rules() && self.state.lobby.stage() > Stage::Unused && !self.is_ending() {
            self.tell_rules(now, Duty::Close {});
        }
    }

    /// Ends the room for its rules, which have run their `close` or never will.
    pub(super) fn end(&mut self, now: RoomTime, reason: &str) {
        let deserted = self.is_ending();
        self.author.port_mut().into_iter().for_each(RulesPort::finish);
        if self.state.lobby.closed().is_some() {
            return;
        }
        if !deserted {
            return self.shut(now, &Error::new(Code::Closed, reason_or(reason, "the rules closed the room")));
        }
        self.state.lobby.close(&admission::ended());
        self.state
            .roster
            .ids()
            .into_iter()
            .for_each(|id| self.remove_player(now, id, Error::new(Code::Left, "the player left")));
    }

    pub(super) fn shut(&mut self, now: RoomTime, error: &Error) {
        self.state.lobby.close(error);
        while let Some(connection) = self.connections.any() {
            self.hang_up(now, connection, error.clone(), true);
        }
        for id in self.state.roster.ids().into_iter().filter(|_| error.code != Code::Restart) {
            if let Some(tap) = self.broadcast.tap.as_mut().filter(|_| self.state.roster.player(id).is_some()) {
                tap.despawn(&self.state, id);
                tap.event(&self.state, &Event::Left { id, reason: error.clone() });
            }
            self.state.roster.remove(id, error);
            self.broadcast.replicator.remove(id);
        }
    }
}
