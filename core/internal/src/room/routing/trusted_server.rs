//! A trusted server: a program of the game's own that joins with the claim `server: true`, and is host and leader.
//!
//! Others see it as a spectator, since it has no avatar and no slot. Its roles never pass to a player, because the room
//! begins with it and ends with it: whatever was there before is cleared away, so no player can prepare the room for it.

use super::{Author, Notice, Room};
use crate::room::admission::{self, Admission, Context, Terms, Wanted};
use crate::room::connections::ConnId;
use crate::room::lobby::{Lobby, Stage};
use crate::room::plain::Plain;
use crate::room::roster::Roster;
use crate::room::state::State;
use crate::{Code, Error, Fields, Hello, Id, Result, RoomTime, SHARED, Schema, Update};

impl Room {
    /// Gives a server its place, new or old.
    pub(super) fn connect_server(&mut self, now: RoomTime, hello: &Hello, admission: Admission) -> Result<ConnId> {
        if self.author.port().is_some_and(|port| !port.is_hosted()) {
            return Err(Error::new(Code::Authority, "the relay runs this room's rules, so it takes no trusted server"));
        }
        if hello.options.persist {
            return Err(Error::invalid("a room ends with its trusted server, so it cannot persist"));
        }
        // A player's token may have the same `sub`, and must find nothing by it.
        let (admission, mut hello) = (Admission { identity: None, ..admission }, hello.clone());
        (hello.claim.hz, hello.options.spectate, hello.options.passive) = (None, false, false);
        // One that was cut off must not take its seat for expired, and open the room anew over its successor.
        if hello.resumes() && self.state.roster.server().is_some() && self.seat_of(&hello).is_none() {
            return Err(Error::new(Code::Replaced, "another trusted server has this room now"));
        }
        let key = match admission::find_seat(&self.state, &hello, &admission)? {
            Wanted::Own(id) => return self.attach(now, id, &hello, admission.lossy, true),
            Wanted::New(key) | Wanted::SameIdentity(_, key) | Wanted::InPlaceOf(_, key) => key,
        };
        let is_reserved = self.backend.reserved_until.is_some();
        let is_used = self.state.lobby.stage() != Stage::Unused && !is_reserved;
        if is_used && admission.made_name {
            // Quick match goes on to the next room, and in the end opens one.
            return Err(Error::new(Code::Full, "this room has begun without a trusted server"));
        }
        let blank = State::new(&self.info().name, self.state.limits().clone());
        let context = Context {
            port: None,
            options: &self.options,
            onlookers: 0,
            ledger: &self.ledger,
            leaving: None,
            is_awaited: false,
        };
        let terms = admission::check_join(&blank, &context, &hello, &admission)?;
        if is_used {
            self.start_afresh(now, blank.lobby);
        }
        hello.options.spectate = true;
        let id = self.join(now, &hello, &admission, key, Terms { info: terms.info.filter(|_| !is_reserved), ..terms });
        self.editor(now).declare(hello.options.fields.clone());
        self.attach(now, id, &hello, admission.lossy, false)
    }

    fn start_afresh(&mut self, now: RoomTime, lobby: Lobby) {
        self.put_everyone_out(now, &Error::new(Code::Closed, "a trusted server has opened this room anew"));
        (self.author, self.broadcast.plain) = (Author::Owners, Plain::default());
        (self.state.lobby, self.state.roster, self.state.tick) = (lobby, Roster::default(), 0);
        for id in self.state.entities.ids().into_iter().filter(|&id| id != SHARED) {
            self.editor(now).despawn(id);
        }
        let emptied = self.state.entities.get(SHARED).map(|it| Update::between(SHARED, it.fields(), Fields::new()));
        emptied.into_iter().for_each(|update| self.editor(now).write(None, &update));
        self.editor(now).declare(Schema::new());
    }

    /// Ends the room, whose server `id` is gone for `reason`.
    pub(super) fn lose_server(&mut self, now: RoomTime, id: Id, reason: Error) {
        self.hang_up_on(now, id, reason, false);
        self.put_everyone_out(now, &Error::new(Code::Closed, "the room's trusted server has left"));
    }

    fn put_everyone_out(&mut self, now: RoomTime, reason: &Error) {
        let players: Vec<Id> = self.state.roster.players().map(|player| player.id).collect();
        self.shut(now, reason);
        players.into_iter().for_each(|id| self.notice(Notice::Left(id, reason.clone())));
    }
}
