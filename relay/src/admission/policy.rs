//! The relay's conditions for a join that are checked in the room's own task.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use baton_internal::{Code, ConnId, Error, Id, Millis, Result, Room};

use super::addresses::{self, AddressLimit, Share};
use super::guesses::Guesses;
use crate::config::Config;
use crate::rooms::{Application, JoinPolicy};

struct Policy {
    guesses: Guesses,
    /// Seats by address, in all rooms. A seat outlasts its connection, so the limit on those does not bound them.
    seat_limit: Arc<AddressLimit>,
    seats: HashMap<Id, Share>,
}

/// Makes each room's policy.
pub(crate) fn policies(config: &Config) -> Arc<dyn Fn() -> Box<dyn JoinPolicy> + Send + Sync> {
    let (guesses, seat_limit) =
        (config.max_password_guesses, AddressLimit::new("seats", config.max_address_connections));
    Arc::new(move || {
        let guesses = Guesses::new(guesses, Instant::now());
        Box::new(Policy { guesses, seat_limit: seat_limit.clone(), seats: HashMap::new() })
    })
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
                self.seats.extend(self.seat_limit.take(*address).ok().flatten().map(|share| (id, share)));
            }
            return room.connect(now, hello, admission.clone());
        }
        unless_seated.clone().map_or(Ok(()), Err)?;
        unless_persisting.clone().filter(|_| room.may_persist_by(hello)).map_or(Ok(()), Err)?;
        let share = self.seat_limit.take(*address)?;
        let guessing = room.info().password && hello.options.password.is_some() && !admission.is_server();
        if guessing && !self.guesses.may_try(*address, Instant::now()) {
            return Err(Error::new(Code::Limit, "too many wrong passwords: try again in a minute"));
        }
        let entered = room.connect(now, hello, admission.clone());
        if guessing && entered.as_ref().is_err_and(|error| error.code == Code::Password) {
            self.guesses.count_wrong(*address);
        }
        self.seats.extend(share.and_then(|share| Some((room.seat_of(hello)?, share))));
        entered
    }

    fn payer(&self, address: Option<IpAddr>) -> Option<String> {
        addresses::payer(address)
    }

    fn seats_freed(&mut self, room: &Room) {
        if !self.seats.is_empty() {
            let seated: HashSet<_> = room.players().map(|player| player.id).collect();
            self.seats.retain(|id, _| seated.contains(id));
        }
    }
}
