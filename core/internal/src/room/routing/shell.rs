//! What a shell calls on a room. Every `now` here is the shell's local time.

use super::joining::STREAMS;
use super::persistence::Waking;
use super::{Author, Notice, Room};
use crate::model::command::period;
use crate::model::id::ENGINE;
use crate::room::admission::{self, Admission, Context, Terms, Wanted};
use crate::room::broadcast::Broadcast;
use crate::room::config::RoomConfig;
use crate::room::connections::{ConnId, Transmit};
use crate::room::formats::checkpoint::SavedRoom;
use crate::room::ledger::Ledger;
use crate::room::replicate::Replicator;
use crate::room::rules_port::RulesPort;
use crate::room::state::{EntityState, State};
use crate::room::{checkpoint, replay};
use crate::rules::duty::Refusals;
use crate::rules::migration::VERSION;
use crate::rules::{Rules, RunsRules};
use crate::{
    Code, Error, Fields, Hello, Id, Millis, Mode, Packet, Player, Presence, Result, RoomInfo, RoomOptions, RoomTime,
    Schema, Update,
};

/// Opening, saving and closing.
impl Room {
    /// An empty room, dedicated if it has `rules`. The seed decides ids and the rules' randomness.
    pub fn new(now: Millis, name: &str, config: RoomConfig, rules: Option<Box<dyn Rules>>, seed: u64) -> Self {
        let mode = if config.standalone { Mode::Standalone } else { Mode::Dedicated };
        let mut room = Self::open(now, name, config, seed);
        if let Some(rules) = rules {
            room.adopt_rules(RoomTime::ZERO, (mode, 0), Schema::new());
            let version = Update::new(ENGINE, Fields::new().with(VERSION, rules.version()));
            room.state.entities.write(RoomTime::ZERO, &version, None);
            room.run_with(RoomTime::ZERO, rules).unwrap_or_else(|error| room.fail(RoomTime::ZERO, error));
        }
        room
    }

    fn open(now: Millis, name: &str, mut config: RoomConfig, seed: u64) -> Self {
        config.limits.nesting = config.limits.nesting.min(64);
        let (backend, connections, alarm, notices) = Default::default();
        Self {
            origin: now,
            random: fastrand::Rng::with_seed(seed),
            broadcast: Broadcast::new(Replicator::new(&config.limits, config.send_interval)),
            ledger: Ledger::new(config.keeping),
            state: State::new(name, config.limits),
            author: Author::Owners,
            options: RoomOptions::default(),
            polled_at: RoomTime::LONG_AGO,
            backend,
            connections,
            alarm,
            notices,
        }
    }

    /// Has a dedicated room go on under other `rules`, with its seats and its state. Call
    /// [`wrap_runner`](Self::wrap_runner) again afterwards.
    ///
    /// If their version is higher, their `migrate` runs here and now, and players with rules of their own are closed
    /// with [`Code::Version`] and keep their seats. After an error the room is as it was, under its earlier rules.
    pub fn replace_rules(&mut self, now: Millis, rules: Box<dyn Rules>) -> Result {
        self.state.lobby.check_open()?;
        if self.author.port().is_none_or(RulesPort::is_hosted) {
            return Err(Error::new(Code::Rules, "the room has no rules of its own to replace"));
        }
        self.run_with(self.clock(now), rules)
    }

    /// Puts something between a dedicated room and its rules, such as a thread. That one's commits may come at any
    /// later poll, so have the room polled when there is one.
    pub fn wrap_runner(&mut self, wrap: impl FnOnce(Box<dyn RunsRules>) -> Box<dyn RunsRules>) {
        if let Some(port) = self.author.port_mut() {
            port.wrap_runner(wrap);
        }
    }

    /// The room as bytes for [`restore`](Self::restore), or `None` if it has no seat that anybody
    /// could come back to. Secrets and the password are in it only as hashes.
    ///
    /// Taken after a [`close`](Self::close) with [`Code::Restart`], it is exact: sessions resume with
    /// no reliable message lost or doubled. Taken while the room plays on, it holds no messages, since
    /// they may yet be delivered; whoever resumes from it is sent the room anew and told of the gap.
    pub fn checkpoint(&self, now: Millis) -> Option<Vec<u8>> {
        // The rules may have yet to hear that a player has left, and what they do then may change its saved data.
        let unsettled = !self.ledger.holdings.is_empty() && !self.state.lobby.is_closed_for_good();
        let kept_until = self.backend.kept_until.filter(|_| !self.state.lobby.is_closed_for_good());
        let is_wanted = self.persists()
            || unsettled
            || kept_until.is_some()
            || self.state.roster.seats().any(|(_, seat)| seat.key.is_some());
        let parts = (&self.broadcast.replicator, self.author.port());
        is_wanted.then(|| {
            let awaited = self.backend.awaited.clone();
            SavedRoom { kept_until, awaited, ..checkpoint::save(self.clock(now), &self.state, parts, &self.ledger) }
                .encode()
        })
    }

    /// Brings back a room from [`checkpoint`](Self::checkpoint). Room time goes on where it stopped.
    ///
    /// Players are lagging until they resume, and away if that takes long. Plain peers, which cannot
    /// resume, have left. The `rules` may be others, but a room cannot gain or lose them. If they cannot take the room,
    /// because it is of a later version or their `migrate` fails, the result is a room that [has failed](Self::has_failed).
    /// A checkpoint in a newer format is refused with [`Code::Version`].
    pub fn restore(
        now: Millis,
        checkpoint: &[u8],
        config: RoomConfig,
        rules: Option<Box<dyn Rules>>,
        seed: u64,
    ) -> Result<Self> {
        Self::wake(now, checkpoint, Waking::default(), config, rules, seed)
    }

    /// The same for a room from the database.
    pub fn wake(
        now: Millis,
        checkpoint: &[u8],
        waking: Waking,
        config: RoomConfig,
        rules: Option<Box<dyn Rules>>,
        seed: u64,
    ) -> Result<Self> {
        let mut saved = SavedRoom::decode(checkpoint)?;
        saved.time += saved.visited_at.map_or(0.0, |_| waking.slept.max(0.0));
        let (time, dedicated) = (saved.time, rules.is_some());
        if dedicated != matches!(saved.info.mode, Mode::Dedicated | Mode::Standalone) {
            let (then, today) = if dedicated { ("without", "has them") } else { ("with", "has none") };
            let message = format!("the checkpoint was made by a relay {then} rules, and this one {today}");
            return Err(Error::new(Code::Rules, message));
        }
        let mut room = Self::open(now - time.millis(), &saved.info.name, config, seed);
        (room.backend.kept_until, room.backend.reserved_until) = (saved.kept_until, saved.kept_until);
        room.backend.awaited = std::mem::take(&mut saved.awaited);
        if dedicated || saved.info.mode == Mode::Hosted {
            room.author = Author::Rules(Box::default());
        }
        let (parts, new_stream) =
            ((&mut room.broadcast.replicator, room.author.port_mut()), || room.random.u64(STREAMS));
        let restored = checkpoint::restore(saved, room.state.limits().clone(), parts, new_stream)?;
        room.state = restored;
        room.broadcast.follow_all(&room.state);
        room.restore_saved_data(time, &waking.players);
        if let Some(Err(error)) = rules.map(|rules| room.run_with(time, rules)) {
            // The room says so to whoever joins, as a new one would.
            room.fail(time, error);
            return Ok(room);
        }
        for id in room.state.roster.ids() {
            if room.state.roster.seat(id).is_none_or(|seat| seat.key.is_none()) {
                room.unseat(time, id, Error::new(Code::Restart, "the relay restarted"));
            } else if room.state.roster.player(id).is_some_and(|player| player.presence == Presence::Live) {
                room.state.roster.set_presence(id, Presence::Lagging);
            }
        }
        room.watch_expiry(time);
        room.end_if_deserted(time);
        room.elect(time);
        room.alarm.set(time);
        Ok(room)
    }

    /// Closes every connection with `error`, after the reliable events that wait for it, and refuses
    /// all joins with it. With [`Code::Restart`] the seats stay and clients come back by themselves.
    pub fn close(&mut self, now: Millis, error: &Error) {
        let now = self.clock(now);
        let was_open = self.state.lobby.closed().is_none();
        // One that has ended stays so: it must not be saved as a room whose players will be back.
        if was_open || error.code != Code::Restart {
            self.shut(now, error);
        }
        if was_open && error.code != Code::Restart && self.author.port().is_some_and(|port| !port.is_hosted()) {
            self.close_rules(now);
        }
    }

    /// Removes a player, who is told `reason` and cannot resume. Returns whether there was one.
    pub fn kick(&mut self, now: Millis, player: Id, reason: &str) -> bool {
        self.kick_player(self.clock(now), player, reason).is_ok()
    }
}

/// What comes in.
impl Room {
    /// Gives a hello its seat, new or old, or says why not. The welcome is the connection's first transmit.
    pub fn connect(&mut self, now: Millis, hello: &Hello, mut admission: Admission) -> Result<ConnId> {
        let watcher = matches!(self.author, Author::Recording).then(|| replay::as_watcher(hello, self.info()));
        let (now, hello) = (self.clock(now), watcher.as_ref().unwrap_or(hello));
        if self.is_ending() {
            return Err(admission::ended());
        }
        if watcher.is_some() {
            // A replay has no use for a server.
            admission.claims = crate::Value::Null;
        } else if admission.is_server() {
            return self.connect_server(now, hello, admission);
        }
        self.check_can_save(admission.identity.as_deref())?;
        let (id, key) = match admission::find_seat(&self.state, hello, &admission)? {
            Wanted::Own(id) => (id, None),
            Wanted::SameIdentity(id, key) => {
                admission::check_papers(&self.state, self.author.port(), hello)?;
                (id, Some(key))
            }
            Wanted::InPlaceOf(old, _) if hello.options.spectate && self.keeps_seat(old) => {
                return Err(Error::invalid("this player has a seat in the room, and cannot watch it too"));
            }
            Wanted::InPlaceOf(old, key) => {
                // Its own seat is not in its way, and it keeps that one if anything else is.
                let leaving = self.state.roster.member(old).cloned();
                let terms = self.check_join(hello, &admission, leaving.as_ref())?;
                self.free_seat(now, old, Error::new(Code::Replaced, "this player has joined again, in a new seat"));
                let id = self.join(now, hello, &admission, key, terms);
                return self.attach(now, id, hello, admission.lossy, false);
            }
            Wanted::New(key) => {
                let spare = self.spare_seat().filter(|_| !hello.options.spectate);
                let terms = self.check_join(hello, &admission, spare)?;
                // Rules have their say first.
                if spare.is_some() && !terms.under_rules {
                    self.make_way(now);
                }
                self.backend.note_return(admission.identity.as_ref());
                let id = self.join(now, hello, &admission, key, terms);
                return self.attach(now, id, hello, admission.lossy, false);
            }
        };
        let mut other_code =
            self.state.roster.seat(id).is_some_and(|seat| admission::has_other_code(&self.state, seat, hello));
        if self.keeps_seat(id) {
            if std::mem::take(&mut other_code) {
                self.refit(now, id, hello)?;
            }
            self.check_saved_data_is_here(now, id, hello)?;
        }
        let Some(player) = self.state.roster.member(id).filter(|_| !other_code).cloned() else {
            // The client tries again by itself. If this was the last seat, it then opens a new room.
            self.remove_player(now, id, Error::new(Code::Replaced, "this player has joined again, in another way"));
            return Err(Error::new(Code::Restart, "the old seat does not suit this page: join again"));
        };
        if let Some(key) = key {
            self.take_over(now, id, key);
            self.renew(now, player.clone(), hello, &admission);
        }
        if matches!(self.author, Author::Owners) && !hello.resumes() {
            self.editor(now).offer(&player, &hello.options.fields);
            self.state.roster.seat_mut(id).into_iter().for_each(|seat| seat.fields.clone_from(&hello.options.fields));
        }
        self.attach(now, id, hello, admission.lossy, true)
    }

    fn check_join(&self, hello: &Hello, admission: &Admission, leaving: Option<&Player>) -> Result<Terms> {
        if matches!(self.author, Author::Recording) {
            return Ok(Terms { info: None, under_rules: false, asks_to_persist: false });
        }
        let context = Context {
            port: self.author.port(),
            options: &self.options,
            onlookers: self.broadcast.plain.onlookers(),
            ledger: &self.ledger,
            leaving,
            is_awaited: self.backend.awaits(admission.identity.as_ref()),
        };
        admission::check_join(&self.state, &context, hello, admission)
    }

    /// Lets in a connection that speaks the plain protocol. It has no way to give a password.
    #[cfg(feature = "json")]
    pub fn connect_plain(&mut self, now: Millis) -> Result<ConnId> {
        let (now, state, plain) = (self.clock(now), &self.state, &self.broadcast.plain);
        state.lobby.check_open()?;
        if state.lobby.password().is_some() {
            return Err(Error::new(Code::Password, "this room needs a password, which the plain protocol cannot give"));
        }
        if !matches!(self.author, Author::Recording) {
            admission::check_place_to_watch(state, plain.onlookers())?;
        }
        // A lagging holder may be about to be replaced, so a full room still lets its successor try.
        let replaceable =
            plain.players().filter_map(|id| state.roster.player(id)).any(|it| it.presence == Presence::Lagging);
        if matches!(self.author, Author::Owners) && !replaceable {
            admission::check_free_seat(state, state.info().max_players)?;
        }
        self.state.lobby.make_public();
        let connection = self.connections.open(now, None, self.state.entities.limits(), &mut self.alarm);
        self.broadcast.plain.connect(connection);
        Ok(connection)
    }

    /// Takes a text or binary message from a connection. Bad input closes that connection alone.
    pub fn handle_message(&mut self, now: Millis, connection: ConnId, bytes: &[u8]) {
        let now = self.clock(now);
        let Some(player) = self.connections.get(connection).map(|connection| connection.player) else { return };
        self.broadcast.replicator.meter().iter_mut().for_each(|meter| meter.add_received(connection, bytes.len()));
        let outcome =
            self.connections.check_message(now, connection, bytes.len(), self.state.limits()).and_then(|()| {
                self.heard(now, connection, true);
                match player {
                    Some(player) => self.receive_frame(now, player, bytes),
                    None => self.receive_record(now, connection, bytes),
                }
            });
        outcome.unwrap_or_else(|error| self.expel(now, connection, error));
    }

    /// Takes a sign of life that is not a message.
    pub fn handle_pong(&mut self, now: Millis, connection: ConnId) {
        self.heard(self.clock(now), connection, false);
    }

    /// Takes the end of a connection. It is `clean` if the peer closed with code 1000 or 1001, or with
    /// a close frame that has none; its seat is then kept only briefly.
    pub fn handle_disconnect(&mut self, now: Millis, connection: ConnId, clean: bool) {
        let Some(player) = self.connections.remove(connection).map(|connection| connection.player) else { return };
        let kept = if clean { self.state.limits().seat_kept_after_close } else { self.state.limits().seat_kept };
        self.disconnected(self.clock(now), connection, player, kept, &Error::new(Code::Left, "the connection ended"));
    }
}

/// What goes out.
impl Room {
    /// Runs whatever is due, and gives the next thing to do on a connection.
    pub fn poll_transmit(&mut self, now: Millis) -> Option<(ConnId, Transmit)> {
        // The margin makes up for rounding, so that what `poll_timeout` promised is due.
        let now = self.clock(now) + 1e-6;
        // What is due comes first, so that state and the events that wait with it take one frame and not two.
        if std::mem::replace(&mut self.polled_at, now) != now {
            self.run_due(now);
        }
        let (connection, transmit) = self.next_transmit(now).or_else(|| {
            self.run_due(now);
            self.next_transmit(now)
        })?;
        if let (Some(meter), Transmit::Packet(packet)) = (self.broadcast.replicator.meter(), &transmit) {
            meter.add_sent(connection, packet, self.connections.get(connection).is_some_and(|it| it.player.is_none()));
        }
        Some((connection, transmit))
    }

    fn run_due(&mut self, now: RoomTime) {
        self.run_rules(now);
        if self.state.lobby.closed().is_some() {
            return;
        }
        if self.alarm.take(now) {
            self.run_timers(now);
        }
        if now >= self.rests_at() {
            self.state.entities.bring_to_rest(now, false);
        }
        if now >= self.broadcast.flush_at(&self.state) {
            self.broadcast.flush(now, &mut self.state);
        }
    }

    /// Only sessions are told what has come to rest.
    fn rests_at(&self) -> RoomTime {
        if self.broadcast.replicator.is_empty() { RoomTime::NEVER } else { self.state.entities.rests_at() }
    }

    fn next_transmit(&mut self, now: RoomTime) -> Option<(ConnId, Transmit)> {
        if let Some(transmit) = self.connections.poll_transmit() {
            return Some(transmit);
        }
        while let Some(id) = self.broadcast.replicator.next_ready() {
            let (player, writable) = self.connections.get(id).map_or((None, false), |it| (it.player, it.writable));
            match writable.then(|| self.next_packet(now, id, player)).flatten() {
                Some(packet) => return Some((id, Transmit::Packet(packet))),
                None => self.broadcast.replicator.skip_ready(player),
            }
        }
        None
    }

    fn next_packet(&mut self, now: RoomTime, connection: ConnId, player: Option<Id>) -> Option<Packet> {
        let Some(player) = player else { return self.broadcast.plain.next_list(&self.state, connection) };
        // A join waits for the rules to have seen it, if anybody is running them.
        let awaits_rules = self.runs_rules() && self.author.port().is_some_and(|port| !port.knows(player));
        self.broadcast.replicator.next_packet(now, &self.state, player, awaits_rules, &mut self.alarm)
    }

    /// When to call [`poll_transmit`](Self::poll_transmit) again if nothing arrives.
    pub fn poll_timeout(&self) -> Option<Millis> {
        let at = if self.connections.has_transmit() || self.broadcast.replicator.next_ready().is_some() {
            RoomTime::ZERO
        } else if self.state.lobby.closed().is_some() {
            self.rules_at()
        } else {
            self.alarm.at().min(self.broadcast.flush_at(&self.state)).min(self.rules_at()).min(self.rests_at())
        };
        Some((at.millis() + self.origin).max(0.0)).filter(|at| at.is_finite())
    }

    /// The next thing to log.
    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    /// Says whether a connection can take more. One that cannot is sent no packets, and gets the
    /// newest state when it can again.
    pub fn set_writable(&mut self, connection: ConnId, writable: bool) {
        if self.connections.set_writable(connection, writable) {
            self.broadcast.replicator.wake(connection);
        }
    }

    /// Changes the gap between frames of state, as a relay does under overload.
    pub fn set_send_interval(&mut self, interval: Millis) {
        self.broadcast.replicator.set_send_interval(interval);
    }

    /// While the shell `is_short` of memory, players cannot make a large room larger. Rules still can.
    /// While its storage is `over_quota`, neither can rules that a player hosts.
    pub fn limit_growth(&mut self, now: Millis, over_quota: bool, is_short: impl FnOnce() -> bool) {
        let (now, store) = (self.clock(now), self.state.entities.store_mut());
        match &mut self.author {
            Author::Owners => _ = store.heed_memory(|| over_quota || is_short()),
            Author::Rules(port) if port.is_hosted() => {
                // The host is told, so that only the hook that would grow the room fails, and not its whole commit.
                port.set_refusals(now, Refusals { growth: store.heed_memory(|| over_quota), ..Refusals::default() });
                self.publish(now);
            }
            Author::Rules(_) | Author::Recording => {}
        }
    }

    /// Whether what its peers send may wait to be read. Sessions draw a plain peer by when its records arrive.
    pub fn can_wait(&self) -> bool {
        self.broadcast.replicator.is_empty() || !self.broadcast.plain.has_players()
    }

    /// The time between two ticks, if the room runs rules of its own.
    pub fn tick_period(&self) -> Option<Millis> {
        self.author.port().filter(|port| !port.is_hosted()).map(|_| period(self.info().hz))
    }

    /// When those rules next tick. `None` until the outcome of the last tick has been polled.
    pub fn next_tick(&self) -> Option<Millis> {
        let at = self.rules_at();
        (RoomTime::ZERO < at && at < RoomTime::NEVER).then_some(at.millis() + self.origin)
    }
}

/// Reading.
impl Room {
    pub(super) fn clock(&self, now: Millis) -> RoomTime {
        RoomTime::at(self.time(now))
    }

    /// Room time, in milliseconds, at local time `now`.
    pub fn time(&self, now: Millis) -> Millis {
        (now - self.origin).max(0.0)
    }

    /// Whether a session or a plain peer is connected.
    pub fn has_connections(&self) -> bool {
        self.connections.any().is_some()
    }

    /// Whether nobody is connected, no seat is kept and the rules have had their last word, so that the room can be dropped.
    pub fn is_empty(&self) -> bool {
        !self.has_connections()
            && self.state.roster.members().next().is_none()
            && !self.is_ending()
            && !self.persists()
            && (self.backend.reserved_until.is_none() || self.state.lobby.closed().is_some())
            && !self.connections.has_transmit()
    }

    /// Whether it is over, so that a new room should take its name.
    pub fn has_ended(&self) -> bool {
        self.is_empty() && self.state.lobby.closed().is_some_and(|why| why.code != Code::Rules)
    }

    /// The room's own state.
    pub fn info(&self) -> &RoomInfo {
        self.state.info()
    }

    /// What it accepts.
    pub fn limits(&self) -> &crate::Limits {
        self.state.limits()
    }

    /// Players and spectators, in the order of joining.
    pub fn players(&self) -> impl Iterator<Item = &Player> {
        self.state.roster.players()
    }

    /// The player whose seat this hello's secret holds, if it holds one.
    pub fn seat_of(&self, hello: &Hello) -> Option<Id> {
        let key = Some(self.state.lobby.hash(hello.claim.secret.as_ref()?.expose()));
        self.state.roster.seats().find(|(_, seat)| seat.key == key).map(|(id, _)| id)
    }

    /// Whether it has closed because its rules failed.
    pub fn has_failed(&self) -> bool {
        self.state.lobby.closed().is_some_and(|why| why.code == Code::Rules)
    }

    /// One entity.
    pub fn entity(&self, id: Id) -> Option<EntityState> {
        self.state.entities.get(id).map(EntityState::from)
    }

    /// Every entity: avatars, shared state and the rules' own state too.
    pub fn entities(&self) -> impl Iterator<Item = EntityState> {
        self.state.entities.iter().map(EntityState::from)
    }

    /// The entities that a player has been sent and still sees.
    pub fn seen_by(&self, player: Id) -> impl Iterator<Item = Id> {
        self.broadcast.replicator.peer(player).into_iter().flat_map(|peer| peer.held())
    }
}
