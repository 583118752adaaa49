//! What happens because time has passed, and the signs of life that put it off.

use super::{Author, Room};
use crate::room::connections::{ConnId, Silence};
use crate::room::replicate::Finding;
use crate::{Code, Error, Id, Presence, RoomTime};

impl Room {
    /// Everything that happens because time has passed.
    pub(super) fn run_timers(&mut self, now: RoomTime) {
        for (connection, silence) in self.connections.watch(now, self.state.entities.limits(), &mut self.alarm) {
            match silence {
                Silence::Dead(error) => self.expel(now, connection, error),
                Silence::Lagging => {
                    self.players_on(connection)
                        .into_iter()
                        .for_each(|id| self.state.roster.set_presence(id, Presence::Lagging));
                }
            }
        }
        for (id, finding) in self.broadcast.replicator.watch(now, &self.state, &mut self.alarm) {
            match finding {
                Finding::Rtt(rtt) => self.state.roster.edit(id, |player| player.rtt = rtt),
                Finding::Overwhelmed(error) => self.unseat(now, id, error),
            }
        }
        for id in self.state.roster.watch(now, &mut self.alarm) {
            let reason = Error::new(Code::Expired, "the player did not come back in time");
            let is_dormant = self.state.roster.seat(id).is_some_and(|seat| seat.dormant);
            if is_dormant { self.remove_player(now, id, reason) } else { self.unseat(now, id, reason) }
        }
        self.watch_expiry(now);
        self.watch_reservation(now);
        if let Some(port) = self.author.port().filter(|port| port.is_hosted()) {
            let stalled = self.alarm.is_due(now, port.stalls_at());
            self.state
                .info()
                .host
                .and_then(|host| self.state.roster.seat_mut(host))
                .into_iter()
                .for_each(|seat| seat.stalled = stalled);
            if stalled && port.is_ending() {
                return self.end(now, "");
            }
        }
        if !matches!(self.author, Author::Recording) {
            self.state.lobby.watch(now, &mut self.alarm);
        }
        self.elect(now);
        self.broadcast.replicator.held().into_iter().for_each(|player| self.serve(now, player));
    }

    pub(super) fn heard(&mut self, now: RoomTime, connection: ConnId, message: bool) {
        if self.connections.heard(now, connection, message, self.state.entities.limits()) {
            self.alarm.set(now + self.state.limits().ping_after);
            self.players_on(connection).into_iter().for_each(|id| self.state.roster.set_presence(id, Presence::Live));
            self.elect(now);
        }
    }

    fn players_on(&self, connection: ConnId) -> Vec<Id> {
        let session = self.connections.get(connection).and_then(|connection| connection.player);
        session.map_or_else(|| self.broadcast.plain.players_on(connection), |player| vec![player])
    }
}
