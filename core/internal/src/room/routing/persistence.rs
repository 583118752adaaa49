//! A room that persists: it outlasts its players' visits, and so do their seats.
//!
//! Where another room would free a seat, this one makes it dormant: the player stays, away, and only its session ends.
//! Once every seat is dormant the room is nothing but its checkpoint, and the shell may put it to sleep.

use super::{Author, Room};
use crate::model::id::ENGINE;
use crate::room::lobby::Stage;
use crate::rules::check_hz;
use crate::rules::timers::Timers;
use crate::{Code, Error, Fields, Hello, Id, Millis, Mode, Phase, Player, Result, RoomTime, Schema};

/// A room stays awake for a timer, or for a player whose join is being retried, if it is expected within this time.
const SOON: Millis = 3000.0;

/// What the database gives a room besides its checkpoint.
#[derive(Debug, Default)]
pub struct Waking {
    /// The time since the checkpoint was made. It has passed for a room that persists, and for no other.
    pub slept: Millis,
    /// Players' saved data, by identity.
    pub players: Vec<(String, Fields)>,
}

/// What a shell calls.
impl Room {
    /// Whether it is to be kept when it is empty.
    pub fn persists(&self) -> bool {
        let lobby = &self.state.lobby;
        lobby.visited_at().is_some() && !lobby.is_closed_for_good()
    }

    /// Whether it does not persist, and this join could still decide that it does: as its first session, or by bringing rules.
    pub fn may_persist_by(&self, hello: &Hello) -> bool {
        let brings_rules = hello.claim.hz.is_some() && matches!(self.author, Author::Owners);
        !self.info().persist && (self.state.lobby.stage() != Stage::Fixed || brings_rules)
    }

    /// Whether it can be dropped until somebody joins, or [`wakes_in`](Self::wakes_in) has passed.
    pub fn can_sleep(&self, now: Millis) -> bool {
        let is_dormant = |id| self.state.roster.seat(id).is_some_and(|seat| seat.dormant);
        self.persists()
            && !self.has_connections()
            && !self.connections.has_transmit()
            && self.state.roster.members().all(|member| is_dormant(member.id))
            && self.has_told_rules()
            && self.wakes_in(now) > SOON
    }

    /// The time until the next timer of its own rules, or until it has been kept for as long as it is.
    pub fn wakes_in(&self, now: Millis) -> Millis {
        let (now, info) = (self.clock(now), self.info());
        let mut at = if self.has_connections() { now + self.state.limits().room_kept } else { self.expires_at() };
        if info.mode == Mode::Dedicated {
            let timers = self.state.entities.get(ENGINE).map(|engine| Timers::index(engine.fields()));
            at = at.min(timers.map_or(RoomTime::NEVER, |timers| timers.due_at()));
            at = at.min(if info.phase == Phase::Countdown { RoomTime::at(info.start_at) } else { RoomTime::NEVER });
        }
        (at - now).max(0.0)
    }
}

/// What the rest of the room calls.
impl Room {
    fn expires_at(&self) -> RoomTime {
        self.state.lobby.visited_at().map_or(RoomTime::NEVER, |at| at + self.state.limits().room_kept)
    }

    pub(super) fn keeps_seat(&self, id: Id) -> bool {
        let is_known = self.state.roster.player(id).is_some_and(|it| it.identity.is_some() && !it.spectator);
        self.persists() && is_known && self.state.roster.seat(id).is_some()
    }

    /// Ends a player's visit for `reason`. Its seat is freed, unless the room keeps it.
    pub(super) fn unseat(&mut self, now: RoomTime, id: Id, reason: Error) {
        if !self.keeps_seat(id) {
            return self.remove_player(now, id, reason);
        }
        if let Some(connection) = self.broadcast.replicator.connection_of(id) {
            self.state.lobby.note_visit(now);
            self.hang_up(now, connection, reason, false);
        }
        self.state.roster.make_dormant(now, id, self.state.limits().room_kept, &mut self.alarm);
        self.check_countdown(self.state.roster.player(id).cloned());
        self.broadcast.replicator.remove(id);
        self.ledger.stop_waiting(id);
        self.elect(now);
        if matches!(self.author, Author::Owners) {
            self.state.entities.orphans(id).into_iter().for_each(|orphan| self.editor(now).give(orphan, None));
        }
        // It may have been what held others back.
        self.alarm.set(now);
    }

    /// Keeps the room awake for a player whose join will be retried.
    pub(super) fn expect_back(&mut self, now: RoomTime, id: Id) {
        self.state.lobby.note_visit(now);
        self.state.roster.keep_seat(now, id, SOON, &mut self.alarm);
    }

    /// Ends a room that nobody has come back to, as if its players had left.
    pub(super) fn watch_expiry(&mut self, now: RoomTime) {
        if self.has_connections() {
            self.state.lobby.note_visit(now);
        } else if self.persists() && self.alarm.is_due(now, self.expires_at()) {
            self.state.lobby.stop_persisting();
            for id in self.state.roster.ids() {
                self.remove_player(now, id, Error::new(Code::Expired, "the player did not come back in time"));
            }
            self.end_if_deserted(now);
        }
    }

    /// Whether it asked for no number of seats. Such a room is a place and not a match, and a month's passers-by must
    /// not shut it.
    fn is_place(&self) -> bool {
        self.persists() && self.info().max_players == self.state.limits().players
    }

    /// The dormant seats, each with the time until which it is kept.
    fn dormant_seats(&self) -> impl Iterator<Item = (Id, RoomTime)> {
        self.state.roster.seats().filter_map(|(id, seat)| Some((id, seat.away.filter(|_| seat.dormant)?.1)))
    }

    /// In a full place, a dormant player who could make way for a newcomer, besides those that earlier visitors need.
    pub(super) fn spare_seat(&self) -> Option<&Player> {
        let earlier = self.state.roster.playing().checked_sub(self.info().max_players).filter(|_| self.is_place())?;
        self.state.roster.player(self.dormant_seats().nth(earlier as usize)?.0)
    }

    /// Whether this newcomer is still to be made way for.
    pub(super) fn lacks_seat(&self, player: &Player) -> bool {
        self.is_place() && player.slot > self.info().max_players
    }

    /// Frees the seat of whoever has been away longest.
    pub(super) fn make_way(&mut self, now: RoomTime) {
        if let Some((id, _)) =
            self.dormant_seats().reduce(|longest, next| if next.1 < longest.1 { next } else { longest })
        {
            self.remove_player(now, id, Error::new(Code::Expired, "the room was full, and this player away longest"));
        }
    }

    /// Finds a seat for a newcomer whom nothing else keeps out. It is refused if the dormant have all come back meanwhile.
    pub(super) fn find_room_for(&mut self, now: RoomTime, player: Player) -> Option<Player> {
        if !self.lacks_seat(&player) {
            return Some(player);
        }
        let seats = self.info().max_players;
        if self.state.roster.free_slot() > seats {
            self.make_way(now);
        }
        let player = Player { slot: self.state.roster.free_slot(), ..player };
        if player.slot > seats {
            self.remove_player(now, player.id, Error::new(Code::Full, format!("all {seats} seats are taken")));
            return None;
        }
        if self.state.roster.is_visitor(player.id) {
            self.state.roster.insert_visitor(player.clone());
        }
        self.state.roster.edit(player.id, |seated| seated.slot = player.slot);
        Some(player)
    }

    /// Lets a newer page of the game back into its seat. The room takes on its declarations and its rules, if nobody is
    /// playing with the old ones.
    pub(super) fn refit(&mut self, now: RoomTime, id: Id, hello: &Hello) -> Result {
        let (fields, claim, in_use) = (&hello.options.fields, &hello.claim, self.has_connections());
        let in_use = |error: Error| if in_use { Err(error) } else { Schema::new().merged(fields) };
        let other_rules = |which| Error::new(Code::Version, format!("this room is being played {which} rules"));
        match (&mut self.author, claim.hz) {
            (Author::Owners, Some(_)) => return Err(other_rules("without")),
            (Author::Owners, None) => {
                if let Err(conflict) = self.state.entities.schema().merged(fields) {
                    self.editor(now).declare(in_use(conflict)?);
                }
            }
            (Author::Rules(port), Some(hz)) if port.is_hosted() && port.fingerprint() != claim.rules => {
                let schema = in_use(other_rules("with other"))?;
                check_hz(hz)?;
                port.set_fingerprint(claim.rules);
                self.editor(now).declare(schema);
                self.state.tick = 0;
                self.state.lobby.edit(|info| info.hz = hz);
            }
            _ => {}
        }
        self.state.roster.seat_mut(id).into_iter().for_each(|seat| seat.rules = claim.rules);
        Ok(())
    }
}
