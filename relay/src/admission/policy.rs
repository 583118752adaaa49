//! The relay's conditions for a join that are checked in the room's own task.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use baton_internal::{Code, ConnId, Error, Id, Millis, Result, Room};

use super::addresses::{self, AddressLimit, Share};
use super::guesses::{Guesses, SleepersGuesses};
use crate::config::Config;
use crate::lock;
use crate::names::RoomName;
use crate::rooms::{Application, Errand, JoinPolicy, MakePolicy};

/// What all rooms' policies count together.
struct Counts {
    /// Seats by address. A seat outlasts its connection, so the limit on those does not bound them.
    seats: Arc<AddressLimit>,
    /// Rooms that are kept open for a party. An empty one has no connection or seat to count against anyone.
    kept_rooms: Arc<AddressLimit>,
    sleepers: Mutex<SleepersGuesses>,
}

struct Policy {
    room: RoomName,
    counts: Arc<Counts>,
    guesses: Guesses,
    /// The guesses are at a room that will sleep, and not end.
    guesses_last: bool,
    seats: HashMap<Id, Share>,
    /// Since when the room is kept open for a party, and at whose cost.
    kept: Option<(Instant, Share)>,
}

/// Makes each room's policy.
pub(crate) fn policies(config: &Config) -> MakePolicy {
    let allowed = config.max_password_guesses;
    let counts = Arc::new(Counts {
        seats: AddressLimit::new("seats", config.max_address_connections),
        kept_rooms: AddressLimit::new("parties' rooms", config.max_address_connections),
        sleepers: Mutex::default(),
    });
    Arc::new(move |room: &RoomName| {
        let earlier = lock(&counts.sleepers).take(room);
        Box::new(Policy {
            room: room.clone(),
            counts: counts.clone(),
            guesses_last: earlier.is_some(),
            guesses: earlier.unwrap_or_else(|| Guesses::new(allowed, Instant::now())),
            seats: HashMap::new(),
            kept: None,
        })
    })
}

impl Drop for Policy {
    fn drop(&mut self) {
        if self.guesses_last {
            lock(&self.counts.sleepers).put(self.room.clone(), self.guesses.clone(), Instant::now());
        }
    }
}

impl JoinPolicy for Policy {
    fn enter(&mut self, room: &mut Room, now: Millis, application: &Application) -> Result<ConnId> {
        let Application { hello, admission, address, unless_open, unless_persisting, unless_seated, .. } = application;
        if let Some(refusal) = unless_open.as_ref().filter(|_| room.is_empty() && !room.has_failed()) {
            return Err(refusal.clone());
        }
        let Some(hello) = hello else { return unless_seated.clone().map_or_else(|| room.connect_plain(now), Err) };
        #[cfg(feature = "psnl")]
        let hello = &*super::consoles::fit(hello, room)?;
        // A return to a seat is decided by its secret, and tells nothing about the password.
        let own_seat = room.seat_of(hello);
        if hello.resumes() || own_seat.is_some() {
            // A seat from a checkpoint is counted from its player's return, which is never refused for that.
            if let Some(id) = own_seat.filter(|id| !self.seats.contains_key(id)) {
                self.seats.extend(self.counts.seats.take(*address).ok().flatten().map(|share| (id, share)));
            }
            return room.connect(now, hello, admission.clone());
        }
        unless_seated.clone().map_or(Ok(()), Err)?;
        unless_persisting.clone().filter(|_| room.may_persist_by(hello)).map_or(Ok(()), Err)?;
        let share = self.counts.seats.take(*address)?;
        let guessing = room.info().password && hello.options.password.is_some() && !admission.is_server();
        if guessing && !self.guesses.may_try(*address, Instant::now()) {
            return Err(Error::new(Code::Limit, "too many wrong passwords: try again in a minute"));
        }
        let entered = room.connect(now, hello, admission.clone());
        if guessing && entered.as_ref().is_err_and(|error| error.code == Code::Password) {
            self.guesses.count_wrong(*address);
            self.guesses_last = room.persists();
        }
        self.seats.extend(share.and_then(|share| Some((room.seat_of(hello)?, share))));
        entered
    }

    fn payer(&self, address: Option<IpAddr>) -> Option<String> {
        addresses::payer(address)
    }

    fn keep_open(&mut self, address: Option<IpAddr>) -> Result {
        // Each of a party's players asks, and one share pays for them all.
        let share = match self.kept.take() {
            Some((_, share)) => Some(share),
            None => self.counts.kept_rooms.take(address)?,
        };
        self.kept = share.map(|share| (Instant::now(), share));
        Ok(())
    }

    fn seats_freed(&mut self, room: &Room) {
        self.kept.take_if(|(since, _)| since.elapsed() >= Errand::KEPT_OPEN);
        if !self.seats.is_empty() {
            let seated: HashSet<_> = room.players().map(|player| player.id).collect();
            self.seats.retain(|id, _| seated.contains(id));
        }
    }
}
