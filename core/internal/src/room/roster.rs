//! Who is here: players, their seats, and who should be leader and host.

use std::collections::VecDeque;

use super::alarm::Alarm;
use super::lobby::Hash;
use crate::model::is_blank;
use crate::{Code, Error, Id, Map, Millis, Player, Presence, RoomTime, Schema};

/// How long an away leader keeps the role: enough for a reload or a change of network.
const LEADER_GRACE: Millis = 5000.0;

/// Freed seats whose end a returning client can still be told of. Kicks are the last to be forgotten.
const ENDED: usize = 2048;

/// A display name is cut to this many characters.
const NAME_CHARS: usize = 48;

/// A name on one line, with no control characters and no stray spaces.
pub(super) fn display_name(name: &str) -> String {
    let words = name.split(|letter: char| is_blank(letter) || letter.is_control());
    let spaced = words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).flat_map(str::chars);
    spaced.skip(1).take(NAME_CHARS).collect::<String>().trim_end().to_owned()
}

/// What only the room knows of a player with a session. Plain and recorded players have none.
#[derive(Default)]
pub(super) struct Seat {
    /// The hash of the secret that resumes it.
    pub key: Option<Hash>,
    pub named_by_token: bool,
    /// It is the room's trusted server's.
    pub server: bool,
    /// It was first taken with another secret.
    pub inherited: bool,
    /// While it has no connection: since when, and until when the seat is kept.
    pub away: Option<(RoomTime, RoomTime)>,
    /// It has no session either, and is kept only because the room persists.
    pub dormant: bool,
    /// Its page is hidden, it has the rules, and it has stopped committing: what decides whether it should be host.
    pub hidden: bool,
    pub can_host: bool,
    pub stalled: bool,
    /// The counter of the last entity id that it used.
    pub spawned: u64,
    /// What its page came with: declarations in a room without rules, and the fingerprint of the rules that it can host.
    pub fields: Schema,
    pub rules: Option<u64>,
}

/// A player's details before and after a change.
pub(super) struct PlayerChange {
    pub before: Player,
    pub after: Player,
}

#[derive(Default)]
pub(super) struct Roster {
    /// In the order of joining.
    players: Map<Id, Player>,
    /// Those whom the rules have yet to admit. They have a seat and a slot, and nobody knows of them.
    visitors: Map<Id, Player>,
    seats: Map<Id, Seat>,
    /// The keys of freed seats and why they were freed, newest first.
    ended: VecDeque<(Hash, Error)>,
    changes: VecDeque<PlayerChange>,
}

impl Roster {
    pub fn player(&self, id: Id) -> Option<&Player> {
        self.players.get(&id)
    }

    pub fn players(&self) -> impl ExactSizeIterator<Item = &Player> {
        self.players.values()
    }

    pub fn visitors(&self) -> impl Iterator<Item = &Player> {
        self.visitors.values()
    }

    /// A player or a visitor.
    pub fn member(&self, id: Id) -> Option<&Player> {
        self.player(id).or_else(|| self.visitors.get(&id))
    }

    pub fn members(&self) -> impl Iterator<Item = &Player> {
        self.players().chain(self.visitors())
    }

    pub fn is_visitor(&self, id: Id) -> bool {
        self.visitors.contains_key(&id)
    }

    /// The ids of all members.
    pub fn ids(&self) -> Vec<Id> {
        self.members().map(|member| member.id).collect()
    }

    pub fn seat(&self, id: Id) -> Option<&Seat> {
        self.seats.get(&id)
    }

    pub fn seat_mut(&mut self, id: Id) -> Option<&mut Seat> {
        self.seats.get_mut(&id)
    }

    pub fn seats(&self) -> impl Iterator<Item = (Id, &Seat)> {
        self.seats.iter().map(|(id, seat)| (*id, seat))
    }

    pub fn is_server(&self, id: Id) -> bool {
        self.seat(id).is_some_and(|seat| seat.server)
    }

    /// A trusted server is shown as a spectator, and is none.
    pub fn only_watches(&self, player: &Player) -> bool {
        player.spectator && !self.is_server(player.id)
    }

    /// A room begins with its trusted server, so that is the first of its players.
    pub fn server(&self) -> Option<Id> {
        self.players().next().map(|first| first.id).filter(|&id| self.is_server(id))
    }

    /// How many members are not spectators.
    pub fn playing(&self) -> u32 {
        self.members().filter(|player| !player.spectator).count() as u32
    }

    /// The lowest slot from 1 that nobody has.
    pub fn free_slot(&self) -> u32 {
        let mut slots: Vec<u32> = self.members().map(|player| player.slot).filter(|&slot| slot > 0).collect();
        slots.sort_unstable();
        (1..).zip(&slots).take_while(|(slot, taken)| slot == *taken).count() as u32 + 1
    }

    /// Adds a player, or replaces the one with its id. Nobody is told.
    pub fn insert(&mut self, player: Player) {
        self.visitors.shift_remove(&player.id);
        self.players.insert(player.id, player);
    }

    pub fn insert_visitor(&mut self, visitor: Player) {
        self.visitors.insert(visitor.id, visitor);
    }

    pub fn insert_seat(&mut self, id: Id, seat: Seat) {
        self.seats.insert(id, seat);
    }

    pub fn remove(&mut self, id: Id, reason: &Error) -> Option<Player> {
        if let Some(key) = self.seats.swap_remove(&id).and_then(|seat| seat.key) {
            self.remember(key, reason.clone());
        }
        self.players.shift_remove(&id).or_else(|| self.visitors.shift_remove(&id))
    }

    /// Has a seat resumed by another `key` from now on. Whoever comes with the old one is told `reason`.
    pub fn rekey(&mut self, id: Id, key: Option<Hash>, reason: Error) {
        let Some(seat) = self.seat_mut(id) else { return };
        seat.inherited = true;
        if let Some(old) = std::mem::replace(&mut seat.key, key) {
            self.remember(old, reason);
        }
    }

    /// Notes why a key, or the hash of a kicked identity, has no seat.
    pub fn remember(&mut self, key: Hash, reason: Error) {
        if self.ended.len() >= ENDED {
            let oldest = self.ended.iter().rposition(|(_, reason)| reason.code != Code::Kicked);
            self.ended.remove(oldest.unwrap_or(ENDED - 1));
        }
        self.ended.push_front((key, reason));
    }

    pub fn ended(&self) -> impl DoubleEndedIterator<Item = &(Hash, Error)> {
        self.ended.iter()
    }

    /// Changes a player's details. What changed waits in [`poll_change`](Self::poll_change) to be told.
    pub fn edit(&mut self, id: Id, edit: impl FnOnce(&mut Player)) {
        let Some(player) = self.players.get_mut(&id) else { return };
        let before = player.clone();
        edit(player);
        if *player != before {
            self.changes.push_back(PlayerChange { before, after: player.clone() });
        }
    }

    pub fn set_presence(&mut self, id: Id, presence: Presence) {
        if self.player(id).is_some_and(|player| player.presence != presence) {
            self.edit(id, |player| player.presence = presence);
        }
    }

    pub fn clear_readiness(&mut self) {
        self.ids().into_iter().for_each(|id| self.edit(id, |player| player.ready = false));
    }

    pub fn poll_change(&mut self) -> Option<PlayerChange> {
        self.changes.pop_front()
    }

    /// Keeps the seat of a player who has lost its connection.
    pub fn keep_seat(&mut self, now: RoomTime, id: Id, kept: Millis, alarm: &mut Alarm) {
        self.seat_mut(id).into_iter().for_each(|seat| (seat.away, seat.dormant) = (Some((now, now + kept)), false));
        self.set_presence(id, Presence::Away);
        alarm.set(now + kept.min(LEADER_GRACE));
    }

    /// Keeps a seat for its identity, counting from when its player went away.
    pub fn make_dormant(&mut self, now: RoomTime, id: Id, kept: Millis, alarm: &mut Alarm) {
        if let Some(seat) = self.seat_mut(id).filter(|seat| !seat.dormant) {
            let until = seat.away.map_or(now, |(since, _)| since) + kept;
            (seat.away, seat.dormant) = (Some((RoomTime::LONG_AGO, until)), true);
            alarm.set(until);
        }
        self.set_presence(id, Presence::Away);
    }

    /// Returns the players whose seats are kept no longer.
    pub fn watch(&mut self, now: RoomTime, alarm: &mut Alarm) -> Vec<Id> {
        let away: Vec<_> = self.seats().filter_map(|(id, seat)| Some((id, seat.away?))).collect();
        // The players of a restored room are only lagging until then.
        for (id, _) in away.iter().filter(|(_, (since, _))| alarm.is_due(now, *since + LEADER_GRACE)) {
            self.set_presence(*id, Presence::Away);
        }
        away.into_iter().filter(|(_, (_, until))| alarm.is_due(now, *until)).map(|(id, _)| id).collect()
    }

    fn candidates(&self) -> impl Iterator<Item = (&Player, &Seat)> {
        let players = self.players().filter(|player| !player.passive && !player.spectator);
        players.filter_map(|player| Some((player, self.seat(player.id)?)))
    }

    /// The trusted server, or else the longest-present player who has not been away for long.
    pub fn best_leader(&self, now: RoomTime) -> Option<Id> {
        let present = self.candidates().find(|(_, seat)| seat.away.is_none_or(|(since, _)| now < since + LEADER_GRACE));
        self.server().or(present.or_else(|| self.candidates().next()).map(|(player, _)| player.id))
    }

    /// The fittest of those who are `able`. The `current` host wins a tie, so a tab that comes back does not take the role again.
    pub fn best_host(&self, current: Option<Id>, able: impl Fn(&Seat) -> bool) -> Option<Id> {
        let rank = |(player, seat): (&Player, &Seat)| {
            let connected = seat.away.is_none();
            let running = connected && player.presence == Presence::Live && !seat.stalled;
            ((connected, running, running && !seat.hidden, current == Some(player.id)), player.id)
        };
        let ranked = self.candidates().filter(|(_, seat)| able(seat)).map(rank);
        self.server().or(ranked.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, id)| id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_leader_outlasts_a_reload_and_the_host_does_not() {
        let (mut roster, mut alarm, [ann, bo]) = (Roster::default(), Alarm::default(), [Id(1), Id(2)]);
        for id in [ann, bo] {
            roster.insert(Player { id, slot: roster.free_slot(), ..Player::default() });
            roster.insert_seat(id, Seat::default());
        }
        assert_eq!(roster.best_host(Some(bo), |_| true), Some(bo));
        roster.keep_seat(RoomTime::ZERO, ann, 9000.0, &mut alarm);
        assert_eq!(roster.best_host(Some(ann), |_| true), Some(bo));
        assert_eq!([4999.0, 5000.0].map(|at| roster.best_leader(RoomTime::at(at))), [Some(ann), Some(bo)]);
        assert_eq!([8999.0, 9000.0].map(|at| roster.watch(RoomTime::at(at), &mut alarm)), [vec![], vec![ann]]);
        roster.remove(ann, &Error::default());
        assert_eq!(roster.free_slot(), 1);
    }
}
