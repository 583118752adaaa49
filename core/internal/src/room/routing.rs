//! The room, and what passes between its parts when a player joins, asks or leaves, and when the rules commit.

use std::collections::VecDeque;

use super::admission::{self, Admission, Terms};
use super::alarm::Alarm;
use super::backend::Backend;
use super::broadcast::Broadcast;
use super::connections::{ConnId, Connections, Silence, Transmit};
use super::editor::Editor;
use super::identity::is_guest;
use super::ledger::Ledger;
use super::lobby::{Hash, Lobby, Stage};
use super::messages;
use super::patch_log;
use super::plain::Record;
use super::rehearsal::{Cast, rehearse};
use super::replicate::{Addressed, Finding, clamp_time};
use super::requests::{self, Route};
use super::roster::{Seat, display_name};
use super::rules_port::RulesPort;
use super::state::State;

use crate::model::command::{InputCommand, ticks};
use crate::model::error::reason_or;
use crate::model::id::PLAYER_IDS;
use crate::rules::duty::{Commit, Duty, Papers, Snapshot};
use crate::rules::migration::migrate;
use crate::rules::{Rules, Runner, check_hz};
use crate::wire::Welcome;
use crate::wire::events::Event;
use crate::{
    Code, Error, Hello, Id, Millis, Mode, PROTOCOL_VERSION, Player, Presence, Relevancy, Request, Result, RoomOptions,
    RoomTime, SHARED, Schema, Target, Update, Value, Wire,
};

/// Notices that wait to be logged. Beyond it new ones are dropped.
const NOTICES: usize = 256;

/// A host's own requests cannot wait for its commits, which come behind them. At this many times its share it is refused.
const HOST_SHARES: usize = 64;

/// Something for the log. It holds no secret, but may hold players' own text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// A player took a seat.
    Joined(Id),
    /// A player's seat was freed.
    Left(Id, Error),
    /// The rules failed, or the room refused something that they did.
    Rules(Error),
}

/// Who writes a room.
pub(super) enum Author {
    /// Each player, what it owns.
    Owners,
    Rules(Box<RulesPort>),
    Recording,
}

impl Author {
    pub fn port(&self) -> Option<&RulesPort> {
        if let Self::Rules(port) = self { Some(port) } else { None }
    }

    pub fn port_mut(&mut self) -> Option<&mut RulesPort> {
        if let Self::Rules(port) = self { Some(port) } else { None }
    }
}

/// A room as its authority holds it.
///
/// A shell feeds it with the `connect` and `handle_*` methods. Then it calls `poll_transmit` until that
/// has nothing, and again by `poll_timeout`. Handling everything that has arrived before polling is
/// what lets a busy room send one frame for many updates.
pub struct Room {
    /// The local time at which room time was 0.
    pub(super) origin: Millis,
    pub(super) random: fastrand::Rng,
    pub(super) state: State,
    pub(super) author: Author,
    /// What a dedicated room's rules say of every room.
    pub(super) options: RoomOptions,
    pub(super) ledger: Ledger,
    pub(super) backend: Backend,
    pub(super) broadcast: Broadcast,
    pub(super) connections: Connections,
    pub(super) alarm: Alarm,
    pub(super) notices: VecDeque<Notice>,
    pub(super) polled_at: RoomTime,
}

/// Telling of changes.
impl Room {
    pub(super) fn editor(&mut self, now: RoomTime) -> Editor<'_> {
        Editor { now, state: &mut self.state, broadcast: &mut self.broadcast }
    }

    pub(super) fn notice(&mut self, notice: Notice) {
        if self.notices.len() < NOTICES {
            self.notices.push_back(notice);
        }
    }

    pub(super) fn tell_rules(&mut self, now: RoomTime, duty: Duty) {
        let cause = self.broadcast.replicator.cause().filter(|&cause| self.state.roster.seat(cause).is_some());
        self.author.port_mut().into_iter().for_each(|port| port.tell(now, duty.clone(), cause));
    }

    /// Tells everyone, the rules too, what has changed in the roster and the lobby, and sends the host its duties.
    pub(super) fn publish(&mut self, now: RoomTime) {
        while let Some(change) = self.state.roster.poll_change() {
            self.broadcast.player_changed(&self.state, &change);
            self.tell_rules(now, Duty::Player { player: change.after });
        }
        if let Some(info) = self.state.lobby.take_change() {
            self.broadcast.event(&self.state, &Event::Room { info: info.clone() });
            self.tell_rules(now, Duty::Room { info });
        }
        while let Some(duty) = self.author.port_mut().and_then(RulesPort::poll_for_host) {
            let (replicator, event) = (&mut self.broadcast.replicator, Event::Duty { duty: duty.to_value() });
            match (self.state.info().host, duty) {
                (Some(host), Duty::Start { .. }) => replicator.push_weightless(host, &event),
                (Some(host), Duty::Input { command }) if command.tick.is_some() && replicator.is_lossy(host) => {
                    replicator.push(host, &event);
                    self.send_loose_input(host, command.clone());
                    self.author.port_mut().into_iter().for_each(|port| port.repeat(command.clone()));
                }
                (Some(host), _) => replicator.push(host, &event),
                (None, _) => {}
            }
        }
    }

    /// The lane stalls at each loss, so on a lossy link the host is sent input outside it too.
    fn send_loose_input(&mut self, host: Id, command: InputCommand) {
        self.broadcast.replicator.push_loose(host, &Event::Duty { duty: Duty::LooseInput { command }.to_value() });
    }

    /// Gives the roles to those who should have them now, and publishes.
    pub(super) fn elect(&mut self, now: RoomTime) {
        let (roster, old_host) = (&self.state.roster, self.state.info().host);
        let host = match &self.author {
            Author::Owners => roster.best_host(old_host, |_| true),
            Author::Rules(port) => {
                roster.best_host(old_host, |seat| port.is_hosted() && seat.can_host && seat.away.is_none())
            }
            Author::Recording => return self.publish(now),
        };
        // Entities move first, so that whoever hears of its new role already has what goes with it.
        if self.state.lobby.set_roles(roster.best_leader(now), host) && host != old_host {
            match &mut self.author {
                Author::Rules(port) => {
                    let stop = Event::Duty { duty: Duty::Stop {}.to_value() };
                    old_host.into_iter().for_each(|old| self.broadcast.replicator.push(old, &stop));
                    port.appoint(now, &self.state);
                    self.alarm.set(now);
                    self.broadcast.replicator.flush_soon();
                }
                _ => self.editor(now).move_orphans(),
            }
        }
        self.publish(now);
        // With nobody to run the rules, visitors come in on trust, and whoever hosts next decides.
        let unhosted = host.is_none() && self.author.port().is_some_and(RulesPort::is_hosted);
        let visitor = self.state.roster.visitors().next().filter(|_| unhosted).cloned();
        if let Some(visitor) = visitor {
            self.enter(now, visitor, Relevancy::Always);
            self.elect(now);
        }
    }
}

/// Joining and leaving.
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
    fn place(&mut self, mut player: Player) -> Player {
        while self.state.roster.member(player.id).is_some() || self.state.entities.get(player.id).is_some() {
            player.id = Id(self.random.u64(PLAYER_IDS));
        }
        // In a replay, the slots are the recorded players'.
        let only_watches = player.spectator || matches!(self.author, Author::Recording);
        Player { slot: if only_watches { 0 } else { self.state.roster.free_slot() }, ..player }
    }

    /// Shows a new player and its avatar to everyone, and the room to it.
    fn enter(&mut self, now: RoomTime, player: Player, relevancy: Relevancy) {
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

    fn players_on(&self, connection: ConnId) -> Vec<Id> {
        let session = self.connections.get(connection).and_then(|connection| connection.player);
        session.map_or_else(|| self.broadcast.plain.players_on(connection), |player| vec![player])
    }

    pub(super) fn heard(&mut self, now: RoomTime, connection: ConnId, message: bool) {
        if self.connections.heard(now, connection, message, self.state.entities.limits()) {
            self.alarm.set(now + self.state.limits().ping_after);
            self.players_on(connection).into_iter().for_each(|id| self.state.roster.set_presence(id, Presence::Live));
            self.elect(now);
        }
    }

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
    fn leave(&mut self, now: RoomTime, id: Id) {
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
    fn end(&mut self, now: RoomTime, reason: &str) {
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
}

/// The names that a stream can have.
pub(super) const STREAMS: std::ops::Range<u64> = 1..1 << 48;

/// Requests. An error of a `receive…` method is the connection's own fault, and closes it.
impl Room {
    pub(super) fn receive_frame(&mut self, now: RoomTime, player: Id, bytes: &[u8]) -> Result {
        self.broadcast.replicator.receive(now, player, bytes, &self.state, &mut self.alarm)?;
        self.serve(now, player);
        let Some(port) = self.author.port() else { return Ok(()) };
        let hosts = self.state.info().host == Some(player);
        self.state.roster.seat_mut(player).into_iter().for_each(|seat| seat.stalled &= hosts);
        if hosts && port.is_over_share(player, HOST_SHARES, self.state.limits()) {
            return Err(Error::new(Code::Limit, "too many messages wait for the rules that this player hosts"));
        }
        Ok(())
    }

    /// Carries out a player's waiting requests, for as long as nothing holds it back.
    fn serve(&mut self, now: RoomTime, player: Id) {
        loop {
            let waits_for_rules = |port: &RulesPort| port.is_over_share(player, 1, self.state.limits());
            let held = self.author.port().is_some_and(waits_for_rules) && self.state.info().host != Some(player);
            let Some(request) = self.broadcast.replicator.next_request(now, &self.state, player, held, &mut self.alarm)
            else {
                return;
            };
            self.answer(now, player, request);
            self.publish(now);
        }
    }

    /// Does what a player asks, or tells it why not and puts right whatever it has assumed.
    fn answer(&mut self, now: RoomTime, player: Id, mut request: Request) {
        let (assumed, call, spawn) =
            (request.assumed_entity(), request.call(), matches!(request, Request::Spawn { .. }));
        let table = match self.author {
            Author::Owners => requests::without_rules,
            Author::Rules(_) => requests::under_rules,
            Author::Recording => requests::in_replay,
        };
        if let Request::Patch { id, patch, .. } = &request {
            // Before the checks, which cost as much when they refuse it.
            let entity = self.state.entities.get(*id);
            let rewritten = self.broadcast.tap.is_some() || id.is_player() && !self.broadcast.plain.is_empty();
            self.broadcast.replicator.charge(entity.map_or(0, |entity| patch_log::work(entity, patch, rewritten)));
        }
        let route = requests::check_spectator(&self.state, player, &request)
            .and_then(|()| table(&self.state, player, &mut request));
        let carried_out = route != Ok(Route::Undone);
        let outcome = route.and_then(|route| match (route, assumed) {
            (Route::Room, _) => self.perform(now, Some(player), request),
            (Route::Rules, _) => self.ask_rules(now, player, request),
            // The asker loses its stand-in if it may not see the entity.
            (Route::Taken, Some(id)) if !self.broadcast.replicator.sync(&self.state, player, id) => {
                self.broadcast.replicator.push(player, &Event::Exit { id });
                Ok(())
            }
            (Route::Taken | Route::Outdated | Route::Undone, _) => Ok(()),
        });
        if let Err(error) = &outcome {
            self.broadcast.replicator.refuse(player, call, error.clone(), spawn);
        }
        match assumed {
            Some(SHARED) => self.broadcast.replicator.owe_shared_state(player),
            Some(id) if outcome.is_err() || !carried_out => self.editor(now).correct(player, id, spawn),
            _ => {}
        }
    }

    /// Carries out a request that has been checked. It is a player's, or with `None` the rules'.
    fn perform(&mut self, now: RoomTime, by: Option<Id>, request: Request) -> Result {
        match (request, by) {
            (Request::Write { update }, _) => {
                self.editor(now).write(by, &update);
                if let Some(port) = self.author.port_mut().filter(|_| by.is_some()) {
                    port.tell_of_write(now, update);
                }
            }
            (Request::Patch { id, patch, .. }, _) => {
                let update = self.editor(now).patch(by, id, patch.clone())?;
                if let Some(port) = self.author.port_mut().filter(|_| by.is_some()) {
                    port.tell_of_patch(now, update, patch);
                }
            }
            (Request::Spawn { id, kind, set, time, options }, _) => {
                self.editor(now).spawn(by, kind, Update { time, ..Update::new(id, set) }, options);
            }
            (Request::Despawn { id }, _) => {
                self.note_despawn(id);
                self.editor(now).despawn(id);
            }
            (Request::Give { id, to }, _) => self.editor(now).give(id, to),
            (Request::Parent { id, parent }, _) => self.editor(now).set_parent(id, parent),
            (Request::Relevancy { id, relevancy }, _) => {
                self.editor(now).describe(id, |meta| meta.options.relevancy = relevancy)
            }
            (Request::Claim { id, epoch, call }, Some(player)) => {
                let payload = self.editor(now).claim(player, id, epoch)?.into();
                self.broadcast.replicator.push(player, &Event::Reply { call, payload, error: None });
            }
            (Request::Send { name, payload, options, call, .. }, _) => {
                let message = messages::compose(&self.state, by, name, payload, &options, call)?;
                messages::route(&self.state, &mut self.broadcast, &message, options.to)?;
            }
            (Request::Packets { to, payload }, Some(from)) => {
                self.broadcast.replicator.deliver_packets(from, &to, &Addressed::read(&to, &payload)?)
            }
            (Request::Reply { to: SHARED, call, payload, error }, None) => {
                self.backend.note_answer(call, error.map_or(Ok(payload), Err))
            }
            (Request::Reply { to, call, payload, error }, _) => {
                self.broadcast.replicator.reply(&self.state, by, to, call, (payload, error))?
            }
            (Request::Close { reason }, None) => self.end(now, &reason),
            (Request::Ready { ready }, Some(id)) => self.state.roster.edit(id, |player| player.ready = ready),
            (Request::Rename { name }, Some(id)) => {
                self.state.roster.edit(id, |player| player.name = display_name(&name))
            }
            (Request::Team { team, player }, _) => {
                self.state.roster.edit(player.or(by).unwrap_or(SHARED), |it| it.team = team.0)
            }
            (Request::Active { active }, Some(id)) => {
                self.state.roster.seat_mut(id).into_iter().for_each(|seat| seat.hidden = !active);
                self.elect(now);
            }
            (Request::Kick { player, reason }, _) => self.kick_player(now, player, &reason)?,
            (Request::Leave {}, Some(id)) => self.leave(now, id),
            (request, _) => {
                if matches!(request, Request::Lobby {}) {
                    self.state.roster.clear_readiness();
                }
                self.state.lobby.perform(now, request, self.state.entities.limits(), &mut self.alarm)?;
            }
        }
        Ok(())
    }

    pub(super) fn receive_record(&mut self, now: RoomTime, connection: ConnId, bytes: &[u8]) -> Result {
        let record = Record::parse(bytes, self.state.limits().nesting)?;
        self.broadcast.plain.mark_changed();
        if !matches!(self.author, Author::Owners) {
            return Ok(());
        }
        let player = match self.broadcast.plain.holder(&record.key) {
            Some((player, holder)) if holder == connection => Some(player),
            // A holder that is lagging makes way.
            Some((_, holder)) if self.connections.silence(now, holder) >= self.state.limits().lagging_after => {
                self.expel(now, holder, Error::new(Code::Replaced, "another connection took over this id"));
                None
            }
            None if record.key.parse().ok().and_then(|id| self.state.roster.seat(Id(id))).is_none() => None,
            _ => return Err(record.taken()),
        };
        if let Some(other) = self.broadcast.plain.crowding(&self.state, connection, &record, player) {
            self.expel(
                now,
                other,
                Error::new(Code::Limit, "too large: the list is full, and these records take more than their share"),
            );
        }
        let mut update = self.broadcast.plain.check(&self.state, connection, &record, player)?;
        let name = record.value.get("name").as_str().map(display_name).unwrap_or_default();
        update.id = player.map_or_else(|| self.seat_plain(now, name.clone(), record.value.get("id")), Ok)?;
        if self.state.roster.player(update.id).is_some_and(|player| player.name != name) {
            self.state.roster.edit(update.id, |player| player.name = name);
            self.publish(now);
        }
        self.broadcast.plain.store(connection, update.id, &record);
        self.editor(now).write(Some(update.id), &update);
        Ok(())
    }

    fn seat_plain(&mut self, now: RoomTime, name: String, alias: &Value) -> Result<Id> {
        admission::check_free_seat(&self.state, self.state.info().max_players)?;
        // A small whole number can be the player's id everywhere, since the room makes none so low.
        let id = alias.as_id().filter(|id| id.0 < PLAYER_IDS.start).unwrap_or(SHARED);
        let player = self.place(Player { id, name, passive: true, alias: alias.clone(), ..Player::default() });
        self.enter(now, player.clone(), Relevancy::Always);
        Ok(player.id)
    }
}

/// The rules.
impl Room {
    pub(super) fn adopt_rules(&mut self, now: RoomTime, (mode, hz): (Mode, u32), schema: Schema) {
        self.state.lobby.edit(|info| (info.mode, info.hz) = (mode, hz));
        self.editor(now).declare(schema);
        self.author = Author::Rules(Box::default());
        // Spectators may have come before the first player.
        for player in self.state.roster.players().cloned().collect::<Vec<_>>() {
            self.tell_rules(
                now,
                Duty::Join {
                    papers: Papers { player: player.id, ..Papers::default() },
                    player,
                    opens: false,
                    trial: false,
                    saved: None,
                },
            );
        }
        self.state.add_rules_entities(now, self.random.u64(..));
    }

    /// Makes `rules` the room's own, from the state that it has. An error leaves the room as it was.
    pub(super) fn run_with(&mut self, now: RoomTime, rules: Box<dyn Rules>) -> Result {
        let (hz, options, limits) = (rules.hz(), rules.room(), self.state.limits());
        Lobby::new("", limits).info().with_options(&options, limits).map_err(|error| error.within("room"))?;
        check_hz(hz)?;
        let (schema, from, to) = (Schema::new().merged(&rules.fields())?, self.state.rules_version(), rules.version());
        let saved = rules.saved();
        if let Some(defaults) = &saved {
            self.ledger.lack("`saved`").map_or(Ok(()), Err)?;
            Value::from(defaults.clone()).check(limits.nesting).map_err(|error| error.within("saved"))?;
        }
        let Author::Rules(port) = &mut self.author else { return Ok(()) };
        // Declaring rounds and clamps what is stored, so `migrate` takes its copy first.
        let migration = migrate(&*rules, now, from, || Snapshot {
            schema: schema.clone(),
            refusals: self.ledger.refusals(),
            ..port.snapshot(now, &self.state)
        })?;

        port.set_runner(Box::new(Runner::new(rules)));
        if from != to {
            let predicting = self.state.roster.seats().filter(|(_, seat)| seat.can_host).map(|(id, _)| id);
            for id in predicting.collect::<Vec<_>>() {
                let Some(connection) = self.broadcast.replicator.connection_of(id) else {
                    continue;
                };
                self.hang_up(now, connection, admission::other_rules_version(to, from), false);
                self.state.roster.keep_seat(now, id, self.state.limits().seat_kept, &mut self.alarm);
            }
        }
        self.options = options;
        // Players must not see old values under the new declarations, by which a secret may be one no longer.
        let touched = self.editor(now).begin_declaring(schema);
        migration.into_iter().for_each(|commit| self.apply_commit(now, commit));
        self.editor(now).finish_declaring(touched);
        if hz != self.state.info().hz {
            // Ticks are counted from room time 0, so the last one's number means nothing at another rate.
            self.state.tick = 0;
            self.state.lobby.edit(|info| info.hz = hz);
        }
        self.ledger.defaults = saved;
        self.fit_saved_data(now);
        self.tell_refusals(now);
        self.author.port_mut().into_iter().for_each(|port| port.appoint(now, &self.state));
        self.alarm.set(now);
        Ok(())
    }

    /// Whether somebody is running the room's rules.
    pub(super) fn runs_rules(&self) -> bool {
        self.author.port().is_some_and(|port| !port.is_hosted() || self.state.info().host.is_some())
    }

    /// Whether the rules have been told that the room is ending, and have yet to answer.
    pub fn is_ending(&self) -> bool {
        self.author.port().is_some_and(RulesPort::is_ending)
    }

    pub(super) fn fail(&mut self, now: RoomTime, error: Error) {
        self.author.port_mut().into_iter().for_each(RulesPort::finish);
        self.notice(Notice::Rules(error));
        // One that was closed for good stays so, or it would be kept for better rules.
        if self.state.lobby.is_closed_for_good() {
            return;
        }
        // The log has the details; players need not see the rules' file names.
        self.shut(now, &Error::new(Code::Rules, "the room's rules failed: see the relay's log"));
    }

    fn ask_rules(&mut self, now: RoomTime, player: Id, request: Request) -> Result {
        let Some(port) = self.author.port_mut() else { return Ok(()) };
        match request {
            Request::Input { seq, command, seen, tick, once, paced } => {
                port.input(now, &self.state, InputCommand { player, seq, command, seen, tick, once, paced })?
            }
            Request::Send { name, payload, options, call, seen } => {
                let message = messages::compose(&self.state, Some(player), name, payload, &options, call)?;
                self.broadcast.tap.iter_mut().for_each(|tap| tap.message(&self.state, &message, Target::Host));
                port.tell(now, Duty::Message { message, to: options.to, seen }, Some(player));
            }
            // A commit from a host that has been replaced is late, which is normal.
            Request::Commit { commit } if self.state.info().host == Some(player) => {
                port.take_repeats().into_iter().for_each(|command| self.send_loose_input(player, command));
                self.receive_commit(now, &commit)?
            }
            Request::Commit { .. } => {}
            command => port.tell(now, Duty::Command { player, request: Some(command) }, Some(player)),
        }
        Ok(())
    }

    fn receive_commit(&mut self, now: RoomTime, message: &Value) -> Result {
        let Some(port) = self.author.port_mut() else { return Ok(()) };
        let State { entities, roster, .. } = &mut self.state;
        let checked = port.read_commit(message, entities.limits()).and_then(|mut commit| {
            let requests = commit.as_mut().map_or(&mut [][..], |commit| &mut commit.requests);
            rehearse(entities.store_mut(), requests, &Cast { roster, port }).map(|()| commit)
        });
        let commit = checked.map_err(|error| {
            // The host's copy now differs from the room's, so it starts again from the room's.
            port.restart(now, &self.state);
            Error { code: Code::Rules, ..error }.within("the room refused the rules")
        });
        if let Some(commit) = commit.inspect_err(|error| self.notice(Notice::Rules(error.clone())))? {
            // What the rules send is not the host's doing.
            let host = self.broadcast.replicator.set_cause(None);
            self.apply_commit(now, commit);
            self.broadcast.replicator.set_cause(host);
        }
        Ok(())
    }

    /// Runs the room's own rules, if they are due.
    pub(super) fn run_rules(&mut self, now: RoomTime) {
        while now >= self.rules_at()
            && let Some(outcome) = self.author.port_mut().and_then(|port| port.poll_runner(now))
        {
            match outcome {
                Ok(commit) => self.apply_commit(now, commit),
                Err(error) if error.code == Code::Closed => self.fail(now, error),
                Err(error) => self.notice(Notice::Rules(error)),
            }
        }
    }

    pub(super) fn rules_at(&self) -> RoomTime {
        let running =
            (self.state.lobby.closed().is_none() || self.is_ending()) && self.state.lobby.stage() > Stage::Unused;
        self.author.port().filter(|_| running).map_or(RoomTime::NEVER, RulesPort::due_at)
    }

    fn apply_commit(&mut self, now: RoomTime, commit: Commit) {
        // A host's clock may be a little ahead. It cannot make its successor wait.
        self.state.tick = commit.tick.min(ticks(now.millis() + 250.0, self.state.info().hz));
        self.broadcast.replicator.note_tick();
        self.note_records(now, commit.scores, commit.posts);
        // What ends a seat can unseat the host, and its successor must start from the whole of this tick.
        let (mut last, mut refused) = (Vec::new(), Vec::new());
        for mut request in commit.requests {
            if let Some(time) = request.time_mut() {
                *time = time.map(|time| clamp_time(now, time));
            }
            match request {
                Request::Kick { .. } | Request::Close { .. } => last.push(request),
                Request::Pass { duty } => last.extend(self.pass(now, duty)),
                Request::Refuse { duty, error } => refused.extend(self.turn_down(duty, error)),
                // Nothing of a commit is refused. A message can only find that its receiver has left.
                request => _ = self.perform(now, None, request),
            }
            self.publish(now);
        }
        if self.author.port_mut().is_some_and(|port| port.finish_commit(now, commit.consumed)) {
            // Joins that waited for the rules can finish, and players whom their duties held back can go on.
            self.broadcast.replicator.flush_soon();
            self.broadcast.replicator.held().first().into_iter().for_each(|_| self.alarm.set(now));
            refused.into_iter().for_each(|(id, reason)| self.remove_player(now, id, reason));
            self.elect(now);
        }
        last.sort_by_key(|request| matches!(request, Request::Close { .. }));
        last.into_iter().for_each(|request| _ = self.perform(now, None, request));
    }

    /// Does what the rules have let through. The port has kept it, so a host cannot alter it. A kick is returned, for later.
    fn pass(&mut self, now: RoomTime, duty: u64) -> Option<Request> {
        let (player, call, outcome) = match self.author.port()?.duty(duty)?.clone() {
            Duty::Join { player, papers, opens, trial, saved } => {
                self.state.lobby.set_provisional(self.state.lobby.is_provisional() && !opens);
                if trial {
                    self.follow_trial(now, player.id, papers);
                    return None;
                }
                saved.into_iter().for_each(|saved| self.hold(now, &player, saved));
                if self.state.roster.is_visitor(player.id) {
                    self.enter(now, player, Relevancy::Always);
                } else if !player.spectator && self.state.entities.get(player.id).is_none() {
                    // It has left already. The rules hear of that next, and clear this away.
                    self.editor(now).spawn_avatar(player.id, Relevancy::Hidden);
                }
                return None;
            }
            Duty::Return { player, .. } => {
                self.state.roster.edit(player.id, |seated| seated.name = player.name);
                return None;
            }
            Duty::Saved { player, saved } => {
                self.hold(now, &player, saved?);
                return None;
            }
            Duty::Command { request: kick @ Some(Request::Kick { .. }), .. } => return kick,
            Duty::Command { player, request: Some(request) } => {
                let checked = requests::check_command(&self.state, player, &request);
                (player, None, checked.and_then(|()| self.perform(now, Some(player), request)))
            }
            Duty::Message { message, to, .. } => {
                let cause = self.broadcast.replicator.set_cause(message.from);
                let routed = messages::route(&self.state, &mut self.broadcast, &message, to);
                self.broadcast.replicator.set_cause(cause);
                (message.from?, message.call, routed)
            }
            _ => return None,
        };
        outcome.unwrap_or_else(|error| self.broadcast.replicator.refuse(player, call, error, false));
        None
    }

    /// Tells a player why the rules have turned it down. One that they did not admit is returned, to be removed.
    fn turn_down(&mut self, duty: u64, error: Error) -> Option<(Id, Error)> {
        match self.author.port_mut()?.refuse(duty)? {
            Duty::Join { player, opens, .. } => {
                if opens {
                    self.state.lobby.revoke();
                }
                let code = if error.code == Code::Authority { error.code } else { Code::Refused };
                return Some((player.id, Error { code, ..error }));
            }
            Duty::Command { player, .. } => self.broadcast.replicator.refuse(player, None, error, false),
            Duty::Message { message, .. } => {
                self.broadcast.replicator.refuse(message.from?, message.call, error, false)
            }
            _ => {}
        }
        None
    }
}
