//! Giving a player a seat, and a seat a connection.

use super::{Author, Notice, Room};
use crate::model::id::PLAYER_IDS;
use crate::room::admission::{Admission, Terms};
use crate::room::connections::{ConnId, Transmit};
use crate::room::lobby::{Hash, Stage};
use crate::room::roster::{Seat, display_name};
use crate::rules::duty::{Duty, Papers};
use crate::wire::Welcome;
use crate::wire::events::Event;
use crate::{Code, Error, Hello, Id, Mode, PROTOCOL_VERSION, Player, Presence, Relevancy, Result, RoomTime};

/// The names that a stream can have.
pub(super) const STREAMS: std::ops::Range<u64> = 1..1 << 48;

impl Room {
    /// Gives a checked hello a new seat. Under rules it is a visitor's until they have admitted it.
    pub(super) fn join(
        &mut self,
        now: RoomTime,
        hello: &Hello,
        admission: &Admission,
        key: Option<Hash>,
        terms: Terms,
    ) -> Id {
        let options = &hello.options;
        if let Some(info) = terms.info {
            let first = self.state.lobby.stage() != Stage::Fixed;
            self.state.lobby.fix(options, info);
            let shuts_out = self.state.info().password || self.state.info().private;
            self.state.lobby.set_provisional(first && terms.under_rules && shuts_out && !admission.made_name);
            // Rules on the relay are trusted with saved data, and were written for rooms that end unless they say more.
            if terms.asks_to_persist && (!admission.made_name || self.state.info().mode == Mode::Dedicated) {
                self.state.lobby.question_persist();
            }
        }
        if let (Some(hz), Author::Owners) = (hello.claim.hz, &self.author) {
            let reason = Error::new(Code::Rules, "the room has rules now, so plain peers only watch");
            let plain: Vec<Id> = self.broadcast.plain.players().collect();
            plain.into_iter().for_each(|id| self.remove_player(now, id, reason.clone()));
            self.adopt_rules(now, (Mode::Hosted, hz), options.fields.clone());
        }
        self.publish(now);
        let mut seat =
            Seat { key, named_by_token: admission.name.is_some(), rules: hello.claim.rules, ..Seat::default() };
        seat.server = admission.is_server();
        let player = self.place(Player {
            name: display_name(admission.name.as_deref().unwrap_or(&options.name)),
            team: admission.reservation.as_ref().map(|reservation| reservation.team.clone()).unwrap_or_default(),
            spectator: options.spectate,
            passive: options.passive,
            identity: admission.identity.clone(),
            ..Player::default()
        });
        let id = player.id;
        if matches!(self.author, Author::Owners) {
            self.editor(now).offer(&player, &options.fields);
            seat.fields = options.fields.clone();
        }
        self.state.roster.insert_seat(id, seat);
        match self.author {
            Author::Rules(_) => {
                let papers = Papers { player: id, claims: admission.claims.clone(), data: options.data.clone() };
                self.state.roster.insert_visitor(player.clone());
                let duty = self.join_duty(player, papers, self.state.lobby.is_provisional());
                self.author.port_mut().into_iter().for_each(|port| port.tell(now, duty.clone(), None));
            }
            Author::Owners | Author::Recording => self.enter(now, player, options.relevancy.clone()),
        }
        id
    }

    /// Gives a new player a slot, and an id unless the one that it has is free.
    pub(super) fn place(&mut self, mut player: Player) -> Player {
        while self.state.roster.member(player.id).is_some() || self.state.entities.get(player.id).is_some() {
            player.id = Id(self.random.u64(PLAYER_IDS));
        }
        // In a replay, the slots are the recorded players'.
        let only_watches = player.spectator || matches!(self.author, Author::Recording);
        Player { slot: if only_watches { 0 } else { self.state.roster.free_slot() }, ..player }
    }

    /// Shows a new player and its avatar to everyone, and the room to it.
    pub(super) fn enter(&mut self, now: RoomTime, player: Player, relevancy: Relevancy) {
        let (id, spectator) = (player.id, player.spectator);
        self.state.roster.insert(player.clone());
        self.broadcast.event(&self.state, &Event::Player { player });
        if !spectator {
            self.editor(now).spawn_avatar(id, relevancy);
        }
        self.state.lobby.begin_persisting(now);
        self.backend.reserved_until = self.backend.kept_until;
        self.notice(Notice::Joined(id));
        if self.broadcast.replicator.peer(id).is_some() {
            if self.state.roster.seat(id).is_some_and(|seat| seat.away.is_some()) {
                self.state.roster.set_presence(id, Presence::Away);
            }
            self.broadcast.replicator.admit(&self.state, id);
            // What it has asked meanwhile can go on.
            self.alarm.set(now);
        }
    }

    /// Gives a player's seat to a newer join of the same identity.
    pub(super) fn take_over(&mut self, now: RoomTime, id: Id, key: Option<Hash>) {
        let reason = Error::new(Code::Replaced, "this player has joined again elsewhere");
        self.hang_up_on(now, id, reason.clone(), false);
        self.state.roster.rekey(id, key, reason);
    }

    /// Gives a player who has come back by its identity the name and the papers of its new join.
    pub(super) fn renew(&mut self, now: RoomTime, mut player: Player, hello: &Hello, admission: &Admission) {
        let (id, name) = (player.id, display_name(admission.name.as_deref().unwrap_or(&hello.options.name)));
        self.state.roster.seat_mut(id).into_iter().for_each(|seat| seat.named_by_token = admission.name.is_some());
        if !name.is_empty() {
            player.name = name;
        }
        if admission.name.is_some() || self.author.port().is_none() {
            self.state.roster.edit(id, |seated| seated.name.clone_from(&player.name));
        }
        let papers = Papers { player: id, claims: admission.claims.clone(), data: hello.options.data.clone() };
        let same_name = self.state.roster.member(id).is_some_and(|seated| seated.name == player.name);
        if let Some(port) = self.author.port_mut().filter(|port| !same_name || !port.has_papers(&papers)) {
            port.tell(now, Duty::Return { player, papers }, None);
        }
    }

    /// Puts a new connection on a seat. The welcome is its first transmit.
    pub(super) fn attach(
        &mut self,
        now: RoomTime,
        id: Id,
        hello: &Hello,
        lossy: bool,
        resumed: bool,
    ) -> Result<ConnId> {
        if let Some(old) = self.broadcast.replicator.displaced_by(id, hello)? {
            self.hang_up(now, old, Error::new(Code::Replaced, "this seat was resumed on another connection"), false);
        }
        // A host that comes back may have lost its copy of the room, so it is appointed anew.
        if self.state.roster.seat_mut(id).is_some_and(|seat| std::mem::take(&mut seat.can_host)) {
            self.elect(now);
        }
        self.author.port_mut().into_iter().for_each(|port| port.offer_fingerprint(hello.claim.rules));
        let limits = self.state.entities.limits();
        let (connection, new_stream) =
            (self.connections.open(now, Some(id), limits, &mut self.alarm), self.random.u64(STREAMS));
        let (stream, got) =
            self.broadcast.replicator.connect(now, &self.state, (id, connection), (hello, lossy), new_stream);
        let seat = self.state.roster.seat_mut(id).ok_or_else(|| Error::no_player(id))?;
        (seat.away, seat.dormant, seat.stalled, seat.can_host) = (None, false, false, hello.claim.hz.is_some());
        seat.hidden &= got.is_some();
        let welcome = Welcome {
            baton: PROTOCOL_VERSION,
            room: self.state.lobby.info().name.clone(),
            id,
            time: now.millis().floor(),
            resumed,
            inherited: seat.inherited,
            got,
            stream,
            spawned: seat.spawned,
            input: self.author.port().map_or(0, |port| port.inputs_of(id).0),
            ..Welcome::with_limits(limits)
        };
        self.connections
            .transmit(connection, Transmit::Packet(hello.encoding.packet(welcome.encode(hello.encoding), true)));
        self.state.roster.set_presence(id, Presence::Live);
        self.elect(now);
        Ok(connection)
    }
}
