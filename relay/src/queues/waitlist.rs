//! Who waits in a game's queues, and which matches wait for their players. It has no clock: times are milliseconds
//! since 1970, so that they mean the same to the relay that takes over.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use baton_internal::matching::{Candidate, Waiting, find_matches};
use baton_internal::room::Reservation;
use baton_internal::{Code, Error, Name, Result, Schema, Value, Wire, fields};
use tokio::sync::{mpsc, watch};
use tracing::info;

use super::declarations::{self, Declared, mark_of};
use super::entry::{Entry, Key, Pool, Seat};
use crate::names::RoomName;

/// How long a wait still counts after its connection has gone, and a seat is held for a join that is tried again.
/// Clients give up after as long.
const REMEMBERED: i64 = 30_000;
/// Waits that are remembered so. Past it, a client that comes back starts at the end of its queue.
const MOST_REMEMBERED: usize = 100_000;
/// How old the list of a party's players may get.
const PARTY_AGE: i64 = 2000;
/// An address whose players have kept so many matches waiting in vain is passed over for the rest of that minute.
const NO_SHOWS: (u32, i64) = (3, 60_000);
/// Seats that are held so. Past it, only those that no join has been given yet are.
const MOST_SEATED: usize = 4096;

pub(super) type WaiterId = u64;

/// For the task that has a waiter's connection.
pub(super) enum Notice {
    Matched,
    End(Error),
}

struct Waiter {
    key: Key,
    identity: Option<String>,
    address: Option<IpAddr>,
    pool: Key,
    party: Option<RoomName>,
    rating: f64,
    since: i64,
    is_lagging: bool,
    /// What it declares, once a match of its has been called off for that.
    mark: Option<Key>,
    /// The match that it has been called to, by its room, and whether its join has come.
    called: Option<(RoomName, bool)>,
    /// It holds at most one notice for each match that is called off, and that takes a round of the matcher.
    notices: mpsc::UnboundedSender<Notice>,
}

struct Party {
    /// The identities of the room's players, as of `read_at`.
    members: Vec<String>,
    read_at: i64,
    read_again_at: i64,
    waiters: BTreeSet<WaiterId>,
}

/// A match that waits for its players to join.
struct Gathering {
    pool: Arc<Pool>,
    /// Each player and its team.
    seats: Vec<(WaiterId, Name)>,
    declared: Declared<WaiterId>,
    since: i64,
    /// It is dropped when the match is on or off, which wakes the joins that wait.
    settled: watch::Sender<()>,
}

/// One pool's players and whole parties that can be matched now.
pub(super) struct Line {
    pool: Arc<Pool>,
    candidates: Vec<Candidate>,
    /// The waiters of each candidate.
    waiters: Vec<Vec<WaiterId>>,
}

/// A match: for each team, the waiters of each of its candidates.
pub(super) type Found = (Arc<Pool>, Vec<Vec<Vec<WaiterId>>>);

impl Line {
    pub fn matches(self) -> Vec<Found> {
        let Self { pool, candidates, mut waiters } = self;
        let mut of_team = |team: Vec<usize>| team.into_iter().map(|at| std::mem::take(&mut waiters[at])).collect();
        let matches = find_matches(&pool.queue, &candidates).into_iter();
        matches.map(|teams| (pool.clone(), teams.into_iter().map(&mut of_team).collect())).collect()
    }
}

pub(super) enum Arrival {
    Seated(Seat),
    /// Ask again when this has closed.
    Early(watch::Receiver<()>),
    Refused(Error),
    Unknown,
}

#[derive(Default)]
pub(super) struct Waitlist {
    last_id: WaiterId,
    waiters: HashMap<WaiterId, Waiter>,
    by_key: HashMap<Key, WaiterId>,
    by_identity: HashMap<String, WaiterId>,
    pools: HashMap<Key, (Arc<Pool>, BTreeSet<WaiterId>)>,
    parties: HashMap<RoomName, Party>,
    gatherings: HashMap<RoomName, Gathering>,
    /// The seats of matches that are on, and until when each is held.
    seated: HashMap<Key, (Seat, i64)>,
    /// For clients that have gone: the pool, since when they had waited, and until when that counts.
    absent: HashMap<Key, (Key, i64, i64)>,
    /// How many, and since when.
    no_shows: HashMap<IpAddr, (u32, i64)>,
    /// Matches that have begun since this was last taken.
    pub begun: u64,
    /// Why it takes nobody any more.
    closed: Option<Error>,
}

fn not_in_party() -> Error {
    Error::new(Code::Unauthorized, "this player has no seat in the party's room")
}

impl Waitlist {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    /// `party` is what its party's room has just said, and when it was asked.
    pub fn enter(
        &mut self,
        now: i64,
        entry: Entry,
        party: Option<(Vec<String>, i64)>,
    ) -> Result<(WaiterId, mpsc::UnboundedReceiver<Notice>)> {
        self.closed.clone().map_or(Ok(()), Err)?;
        let Entry { key, identity, address, pool, party: room, rating } = entry;
        if party.as_ref().is_some_and(|(members, _)| identity.as_ref().is_none_or(|it| !members.contains(it))) {
            return Err(not_in_party());
        }
        let earlier = [self.by_key.get(&key), identity.as_ref().and_then(|it| self.by_identity.get(it))];
        for id in earlier.map(Option::<&WaiterId>::copied).into_iter().flatten() {
            self.remove(now, id, Error::new(Code::Replaced, "this player has asked for a match again elsewhere"));
        }
        self.seated.remove(&key);
        self.last_id += 1;
        let (id, pool_key, (notices, receiver)) = (self.last_id, pool.key(), mpsc::unbounded_channel());
        let since = self.absent.remove(&key).filter(|(was, ..)| *was == pool_key).map_or(now, |(_, since, _)| since);
        self.by_key.insert(key.clone(), id);
        self.by_identity.extend(identity.clone().map(|identity| (identity, id)));
        self.pools.entry(pool_key.clone()).or_insert_with(|| (Arc::new(pool), BTreeSet::new())).1.insert(id);
        let (pool, since, called) = (pool_key, since.min(now), None);
        let waiter = Waiter {
            key,
            identity,
            address,
            pool,
            party: room.clone(),
            rating,
            since,
            is_lagging: false,
            mark: None,
            called,
            notices,
        };
        self.waiters.insert(id, waiter);
        if let Some((room, (members, read_at))) = room.zip(party) {
            let unread = || Party { members: Vec::new(), read_at, read_again_at: now, waiters: BTreeSet::new() };
            self.parties.entry(room.clone()).or_insert_with(unread).waiters.insert(id);
            self.set_party(now, &room, members, read_at);
        }
        Ok((id, receiver))
    }

    /// Frees a place. Its client may come back to its wait, unless it has called a match off, by going or by its
    /// declarations: it would choose first again, and could keep the others apart for ever.
    pub fn remove(&mut self, now: i64, id: WaiterId, why: Error) {
        let Some(waiter) = self.take(id, why) else { return };
        waiter.called.iter().for_each(|(room, _)| self.call_off(room));
        if waiter.called.is_some() || waiter.mark.is_some() {
            return self.count_no_show(now, waiter.address);
        }
        if self.absent.len() < MOST_REMEMBERED {
            self.absent.insert(waiter.key, (waiter.pool, waiter.since, now + REMEMBERED));
        }
    }

    fn take(&mut self, id: WaiterId, why: Error) -> Option<Waiter> {
        let waiter = self.waiters.remove(&id)?;
        let _ = waiter.notices.send(Notice::End(why));
        self.by_key.remove(&waiter.key);
        waiter.identity.iter().for_each(|identity| _ = self.by_identity.remove(identity));
        if self.pools.get_mut(&waiter.pool).is_some_and(|(_, ids)| ids.remove(&id) && ids.is_empty()) {
            self.pools.remove(&waiter.pool);
        }
        if let Some(room) = &waiter.party
            && self.parties.get_mut(room).is_some_and(|party| party.waiters.remove(&id) && party.waiters.is_empty())
        {
            self.parties.remove(room);
        }
        Some(waiter)
    }

    /// Sends everybody away, and takes nobody from now on.
    pub fn close(&mut self, why: &Error) {
        self.waiters.values().for_each(|waiter| _ = waiter.notices.send(Notice::End(why.clone())));
        *self = Self { closed: Some(why.clone()), ..Self::default() };
    }

    pub fn closed(&self) -> Option<&Error> {
        self.closed.as_ref()
    }

    /// What a waiter is told. One that `is_lagging` is not matched.
    pub fn status(&mut self, now: i64, id: WaiterId, is_lagging: bool) -> Option<Waiting> {
        self.waiters.get_mut(&id)?.is_lagging = is_lagging;
        let waiter = &self.waiters[&id];
        let missing = self.party_of(waiter).map_or(0, |party| party.filter(Option::is_none).count());
        let waiting = self.pools.get(&waiter.pool)?.1.len();
        Some(Waiting::new(waiting as u32, ((now - waiter.since).max(0) / 1000) as u32, missing as u32))
    }
}

/// Parties.
impl Waitlist {
    /// For each player in a waiter's party, its waiter if it has asked for the same match with the same party.
    fn party_of(&self, waiter: &Waiter) -> Option<impl Iterator<Item = Option<WaiterId>>> {
        let party = self.parties.get(waiter.party.as_ref()?)?;
        let is_with = |id: &WaiterId| party.waiters.contains(id) && self.waiters[id].pool == waiter.pool;
        Some(party.members.iter().map(move |identity| self.by_identity.get(identity).copied().filter(is_with)))
    }

    /// The parties whose rooms should be asked who is in them now.
    pub fn parties_due(&mut self, now: i64) -> Vec<RoomName> {
        let due = self.parties.iter_mut().filter(|(_, party)| party.read_again_at <= now);
        due.map(|(room, party)| {
            // Unless the answer brings it forward, a room that is slow is not asked again meanwhile.
            party.read_again_at = now + 10 * PARTY_AGE;
            room.clone()
        })
        .collect()
    }

    /// Takes in who was in a party's room at `read_at`, and sends away those who cannot be matched with that party.
    pub fn set_party(&mut self, now: i64, room: &RoomName, members: Vec<String>, read_at: i64) {
        let Some(party) = self.parties.get_mut(room).filter(|party| party.read_at <= read_at) else { return };
        (party.members, party.read_at, party.read_again_at) = (members, read_at, now + PARTY_AGE);
        let refusal = |id: &WaiterId| {
            let waiter = self.waiters.get(id).filter(|waiter| waiter.called.is_none())?;
            let queue = &self.pools.get(&waiter.pool)?.0.queue;
            let (size, seats) = (party.members.len(), queue.team_size() as usize);
            if waiter.identity.as_ref().is_none_or(|identity| !party.members.contains(identity)) {
                return Some((*id, not_in_party()));
            }
            if size > 1 && queue.rating.is_some() && queue.teams.is_empty() {
                let why = "a rated queue without teams takes no party, whose players would be opponents";
                return Some((*id, Error::new(Code::Full, why)));
            }
            let too_large = || Error::new(Code::Full, format!("a party of {size} does not fit a team of {seats}"));
            (size > seats).then(|| (*id, too_large()))
        };
        for (id, why) in party.waiters.iter().filter_map(refusal).collect::<Vec<_>>() {
            self.remove(now, id, why);
        }
    }
}

/// Matches.
impl Waitlist {
    fn is_ready(&self, waiter: &Waiter) -> bool {
        let no_shows = waiter.address.and_then(|address| self.no_shows.get(&address));
        waiter.called.is_none() && !waiter.is_lagging && no_shows.is_none_or(|(count, _)| *count < NO_SHOWS.0)
    }

    /// The waiters who make one candidate with this one, if they are all there and this one is the first of them.
    fn candidate_led_by(&self, id: WaiterId) -> Option<Vec<WaiterId>> {
        let waiter = self.waiters.get(&id)?;
        let Some(party) = self.party_of(waiter) else { return self.is_ready(waiter).then(|| vec![id]) };
        let mut party = party.peekable();
        party.peek().filter(|first| **first == Some(id))?;
        party.map(|id| id.filter(|id| self.is_ready(&self.waiters[id]))).collect()
    }

    pub fn lines(&self, now: i64) -> Vec<Line> {
        let candidate = |ids: &Vec<WaiterId>| {
            let waiters = || ids.iter().map(|id| &self.waiters[id]);
            // A party waits from when it is whole, or one player could save up a wide gap for the others.
            let since = waiters().map(|waiter| waiter.since).max().unwrap_or(now);
            let rating = waiters().map(|waiter| waiter.rating / ids.len() as f64).sum();
            Candidate { players: ids.len() as u32, rating, waited: (now - since) as f64 / 1000.0 }
        };
        let with_marks =
            |ids: Vec<WaiterId>| (ids.iter().filter_map(|id| self.waiters[id].mark.as_ref()).collect(), ids);
        let mut lines = Vec::new();
        for (pool, ids) in self.pools.values() {
            for waiters in
                declarations::split(now, ids.iter().filter_map(|&id| self.candidate_led_by(id)).map(with_marks))
            {
                lines.push(Line { pool: pool.clone(), candidates: waiters.iter().map(candidate).collect(), waiters });
            }
        }
        lines
    }

    /// Calls the candidates of each team to a match in `room`, unless any has changed since it was in a line.
    pub fn call(&mut self, now: i64, pool: Arc<Pool>, teams: &[Vec<Vec<WaiterId>>], room: RoomName) {
        let is_unchanged =
            |ids: &Vec<WaiterId>| ids.first().and_then(|&id| self.candidate_led_by(id)).as_ref() == Some(ids);
        if !teams.iter().flatten().all(is_unchanged) || self.gatherings.contains_key(&room) {
            return;
        }
        let mut seats = Vec::new();
        for (team, candidates) in teams.iter().enumerate() {
            let team = pool.queue.teams.get(team).cloned().unwrap_or_default();
            seats.extend(candidates.iter().flatten().map(|&id| (id, team.clone())));
        }
        for (id, _) in &seats {
            let Some(waiter) = self.waiters.get_mut(id) else { continue };
            waiter.called = Some((room.clone(), false));
            let _ = waiter.notices.send(Notice::Matched);
        }
        let (declared, settled) = (Declared::default(), watch::Sender::new(()));
        self.gatherings.insert(room, Gathering { pool, seats, declared, since: now, settled });
    }

    /// Its players keep the time that they have waited, and so are at the head of the queue.
    fn call_off(&mut self, room: &RoomName) {
        for (id, _) in self.gatherings.remove(room).into_iter().flat_map(|gathering| gathering.seats) {
            self.waiters.get_mut(&id).into_iter().for_each(|waiter| waiter.called = None);
        }
    }

    fn count_no_show(&mut self, now: i64, address: Option<IpAddr>) {
        address.into_iter().for_each(|address| self.no_shows.entry(address).or_insert((0, now)).0 += 1);
    }

    /// Takes note that a matched player's join has come, and declares `fields`. With the last one, the match is on.
    pub fn arrive(&mut self, now: i64, key: &Key, fields: &Schema) -> Arrival {
        if let Some(&id) = self.by_key.get(key).filter(|&&id| self.is_awaited(id))
            && let Err(why) = self.compare_declarations(id, fields)
        {
            self.remove(now, id, why.clone());
            return Arrival::Refused(why);
        }
        let called = self.by_key.get(key).and_then(|id| self.waiters.get_mut(id)?.called.as_mut());
        let Some((room, has_come)) = called else {
            return self.give_seat(key).map_or(Arrival::Unknown, Arrival::Seated);
        };
        *has_come = true;
        let room = room.clone();
        let Some(gathering) = self.gatherings.get(&room) else { return Arrival::Unknown };
        if gathering.seats.iter().any(|(id, _)| self.is_awaited(*id)) {
            return Arrival::Early(gathering.settled.subscribe());
        }
        let Some(Gathering { pool, seats, .. }) = self.gatherings.remove(&room) else { return Arrival::Unknown };
        let (players, min_players) = (seats.len() as u32, pool.queue.min_players.unwrap_or(pool.queue.players));
        for (id, team) in seats {
            let Some(waiter) = self.take(id, Error::new(Code::Left, "the match is on")) else { continue };
            let reservation = Reservation { queue: pool.queue.name.clone(), team, players, min_players };
            let (room, opening) = (room.clone(), pool.opening.clone());
            let seat = Seat { room, opening, reservation, party: waiter.party, is_repeat: false };
            self.seated.insert(waiter.key, (seat, now + REMEMBERED));
        }
        self.begun += 1;
        self.give_seat(key).map_or(Arrival::Unknown, Arrival::Seated)
    }

    /// Calls a waiter's match off if its `fields` conflict with another's. It fails if marks cannot keep that from
    /// happening again, because this join belies its mark or conflicts with its own party.
    fn compare_declarations(&mut self, id: WaiterId, fields: &Schema) -> Result {
        let (waiter, mark) = (&self.waiters[&id], mark_of(fields));
        if waiter.mark.is_some() && waiter.mark != mark {
            return Err(Error::new(Code::Fields, "this player's declarations have changed while it waited"));
        }
        let Some(((room, _), mark)) = waiter.called.clone().zip(mark) else { return Ok(()) };
        let Some(Gathering { declared, .. }) = self.gatherings.get_mut(&room) else { return Ok(()) };
        let Err(conflict) = declared.add(id, mark, fields) else { return Ok(()) };
        let mut is_news = false;
        for (id, mark) in std::mem::take(&mut declared.marks) {
            is_news |= self.waiters.get_mut(&id).is_some_and(|waiter| waiter.mark.replace(mark).is_none());
        }
        if !is_news {
            return Err(conflict);
        }
        info!(reason = conflict.message, "called off a match whose players' fields conflict");
        self.call_off(&room);
        Ok(())
    }

    fn is_awaited(&self, id: WaiterId) -> bool {
        self.waiters.get(&id).is_some_and(|waiter| matches!(waiter.called, Some((_, false))))
    }

    pub fn give_seat(&mut self, key: &Key) -> Option<Seat> {
        let (seat, _) = self.seated.get_mut(key)?;
        let is_repeat = std::mem::replace(&mut seat.is_repeat, true);
        Some(Seat { is_repeat, ..seat.clone() })
    }

    /// Calls off the matches that have waited for `patience`, and forgets what has had its time.
    pub fn expire(&mut self, now: i64, patience: i64) {
        let overdue = self.gatherings.iter().filter(|(_, gathering)| now - gathering.since >= patience);
        let late = |gathering: &Gathering| -> Vec<WaiterId> {
            gathering.seats.iter().map(|(id, _)| *id).filter(|&id| self.is_awaited(id)).collect()
        };
        for (room, late) in overdue.map(|(room, gathering)| (room.clone(), late(gathering))).collect::<Vec<_>>() {
            self.call_off(&room);
            for id in late {
                let waiter = self.take(id, Error::new(Code::Expired, "this player did not join its match in time"));
                self.count_no_show(now, waiter.and_then(|waiter| waiter.address));
            }
        }
        let has_space = self.seated.len() <= MOST_SEATED;
        self.seated.retain(|_, (seat, until)| now < *until && (has_space || !seat.is_repeat));
        self.absent.retain(|_, (.., until)| now < *until);
        self.no_shows.retain(|_, (_, since)| now - *since < NO_SHOWS.1);
    }
}

/// What the next holder needs. Connections are not part of it: their clients come back by themselves.
impl Waitlist {
    /// `None` if there is nothing to hand over.
    pub fn checkpoint(&self) -> Option<Value> {
        let wait = |key: &Key, pool: &Key, since: i64| Value::list([key.to_value(), pool.to_value(), since.into()]);
        let present = self.waiters.values().map(|waiter| wait(&waiter.key, &waiter.pool, waiter.since));
        let waits: Vec<_> =
            present.chain(self.absent.iter().map(|(key, (pool, since, _))| wait(key, pool, *since))).collect();
        let seats: Vec<_> =
            self.seated.iter().map(|(key, (seat, _))| Value::list([key.to_value(), seat.to_value()])).collect();
        (waits.len() + seats.len() > 0).then(|| fields! { "waits" => waits, "seats" => seats }.into())
    }

    /// What cannot be read is left out, which costs a player no more than its place in the queue.
    pub fn restore(now: i64, checkpoint: &Value) -> Self {
        let until = now + REMEMBERED;
        let wait = |wait: &Value| match wait.as_list()? {
            [key, pool, since, ..] => {
                Some((Key::from_value(key).ok()?, (Key::from_value(pool).ok()?, since.as_i64()?, until)))
            }
            _ => None,
        };
        let seat = |seat: &Value| match seat.as_list()? {
            // The relay that gave it may have stopped before its room was open.
            [key, seat, ..] => {
                Some((Key::from_value(key).ok()?, (Seat { is_repeat: false, ..Seat::from_value(seat).ok()? }, until)))
            }
            _ => None,
        };
        let list = |name| checkpoint.get(name).as_list().unwrap_or_default().iter();
        Self {
            absent: list("waits").filter_map(wait).collect(),
            seated: list("seats").filter_map(seat).collect(),
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests;
