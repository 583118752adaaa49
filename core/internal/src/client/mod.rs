//! One player's side of a room.
//!
//! [`Client`] only routes between its parts. `commands` has what the game asks for, `receive` what the room sends,
//! `changes` what either does to an entity, and `with_rules` input, prediction and hosting.

mod calls;
mod changes;
mod clock;
mod commands;
mod connection;
mod cues;
mod easing;
mod entity;
mod events;
mod fractions;
mod greeting;
mod host;
mod inputs;
mod internals;
mod interpolator;
mod lead;
mod outbox;
mod predict;
#[cfg(feature = "room")]
mod predictor;
mod receive;
mod replica;
mod requests;
mod timeline;
mod track;
mod with_rules;

use calls::Calls;
use clock::ClockSync;
use connection::Connection;
use cues::Cues;
use events::Events;
pub use events::{ClientEvent, Miss, Prediction, Stats, Status};
use fractions::Fractions;
use greeting::Greeting;
use host::Host;
use inputs::Inputs;
use interpolator::Interpolator;
use outbox::Outbox;
use predict::Predicting;
use replica::Replica;
use requests::Requests;
pub use {
    entity::{Entity, Role},
    greeting::Offer,
    internals::Internals,
    with_rules::ForeignRules,
};

use crate::store::FieldLimits;
use crate::wire::Welcome;
use crate::wire::echo::Slots;
use crate::{
    Code, Encoding, Error, Fields, Id, JoinOptions, LocalTime, Millis, PLAYER_KIND, Player, RoomInfo, SHARED, Transport,
};

/// A replica of a room, and one player's voice in it.
///
/// Call [`pump`](Self::pump) when the transport has something, after commands, and by
/// [`poll_timeout`](Self::poll_timeout); then drain [`poll_event`](Self::poll_event). Before drawing,
/// call [`advance`](Self::advance). A game loop simply does all three every frame.
pub struct Client {
    connection: Connection,
    /// The last welcome. Its `spawned` counts on as this client spawns.
    welcome: Welcome,
    requests: Requests,
    slots: Slots,
    clock: ClockSync,
    replica: Replica,
    outbox: Outbox,
    calls: Calls,
    fractions: Fractions,
    interpolator: Interpolator,
    cues: Cues,
    inputs: Inputs,
    predictor: Option<Predicting>,
    host: Host,
    events: Events,
    redrawn: Vec<Id>,
    stats: Stats,
}

impl Client {
    /// A client that joins at its first [`pump`](Self::pump).
    ///
    /// `secret` is the key to the seat: at least 16 characters from a secure random source. A new
    /// client with the same secret takes the seat over, which is how a reloaded page keeps its place.
    pub fn new(options: JoinOptions, secret: &str) -> Self {
        Self::greeting_with(Greeting::new(options, secret), secret)
    }

    fn greeting_with(hello: Greeting, secret: &str) -> Self {
        Self {
            connection: Connection::new(hello, secret),
            welcome: Welcome::default(),
            requests: Requests::default(),
            slots: Slots::default(),
            clock: ClockSync::default(),
            replica: Replica::new(),
            outbox: Outbox::default(),
            calls: Calls::default(),
            fractions: Fractions::default(),
            interpolator: Interpolator::default(),
            cues: Cues::default(),
            inputs: Inputs::default(),
            predictor: None,
            host: Host::default(),
            events: Events::default(),
            redrawn: Vec::new(),
            stats: Stats::default(),
        }
    }

    /// Chooses the encoding. Call it before the first `pump`.
    pub fn set_encoding(&mut self, encoding: Encoding) {
        self.connection.hello_mut().encoding = encoding;
    }

    /// How the session stands.
    pub fn status(&self) -> Status {
        self.events.status()
    }

    /// Why the session closed, or why the last connection ended.
    pub fn error(&self) -> Option<&Error> {
        self.connection.error()
    }

    /// Whether the last connection found this secret's seat, rather than taking a new one.
    pub fn resumed(&self) -> bool {
        self.welcome.resumed
    }

    /// This player's id, which is also its avatar's.
    pub fn id(&self) -> Id {
        self.replica.me()
    }

    /// The room's own state.
    pub fn info(&self) -> &RoomInfo {
        self.replica.info()
    }

    /// The players with a seat, by slot.
    pub fn players(&self) -> impl Iterator<Item = &Player> {
        self.replica.players().iter().filter(|player| !player.spectator)
    }

    /// Those who only watch.
    pub fn spectators(&self) -> impl Iterator<Item = &Player> {
        self.replica.players().iter().filter(|player| player.spectator)
    }

    /// A player or a spectator.
    pub fn player(&self, id: Id) -> Option<&Player> {
        self.replica.player(id)
    }

    /// The spawned entities in view: not avatars, and not the shared state. They come by id, so in the
    /// same order for every player.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.replica
            .entities()
            .filter(|entity| entity.id() != SHARED && entity.kind() != PLAYER_KIND && entity.is_shown())
    }

    /// Any entity in view, avatars and [`SHARED`] included.
    pub fn entity(&self, id: Id) -> Option<&Entity> {
        self.replica.entity(id).filter(|entity| entity.is_shown())
    }

    /// The room's shared state.
    pub fn shared(&self) -> &Fields {
        self.replica.shared().state()
    }

    /// Room time in milliseconds: the same for every player, to within the asymmetry of their links.
    /// In a replay it is the recording's, which can stand still and jump.
    pub fn room_time(&self, now: Millis) -> Millis {
        let time = self.clock.room_time(LocalTime::at(now)).millis();
        let Some(playback) = &self.info().playback else { return time };
        clock::claimed(playback.at + (time - playback.since) * playback.speed).millis()
    }

    /// How the link is doing.
    pub fn stats(&self) -> Stats {
        let channel = &self.requests.channel;
        let (rtt, jitter, queued_bytes) = (channel.rtt().unwrap_or(0.0), channel.jitter(), channel.lane().backlog());
        let prediction = self.predictor.as_ref().map(|predictor| predictor.prediction()).unwrap_or_default();
        Stats { rtt, jitter, queued_bytes, prediction, ..self.stats.clone() }
    }

    /// The next thing that happened. Nothing comes before the join has succeeded or failed.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        self.events.poll()
    }

    /// Reads what has arrived, runs what is due, and sends what is waiting.
    pub fn pump(&mut self, now: Millis, transport: &mut dyn Transport) {
        let now = LocalTime::at(now);
        self.read(now, transport);
        self.play_cues(now);
        self.round_stopped_fields(now);
        while let Some(call) = self.calls.due(now) {
            self.answer(call, Err(Error::new(Code::Timeout, "no answer came in time")));
        }
        self.end_countdown(now);
        self.tick_inputs(now);
        if self.connection.is_open() {
            if transport.has_become_lossy() {
                self.requests.channel.become_lossy();
            }
            self.run_host(now);
            self.outbox.flush(now, &mut self.requests, &mut |packet| {
                self.stats.frames_out += 1;
                self.stats.bytes_out += packet.bytes.len() as u64;
                transport.send(now.millis(), packet);
            });
        }
        if self.connection.finish_leave(now, transport) {
            self.on_link_down();
        }
    }

    /// When to call [`pump`](Self::pump) if nothing arrives and the game gives no command. The
    /// transport's own [`poll_timeout`](Transport::poll_timeout) counts too.
    pub fn poll_timeout(&self) -> Option<Millis> {
        let mut at = self.connection.deadline().min(self.calls.deadline());
        at = at.min(self.cues.deadline()).min(self.fractions.deadline());
        if self.connection.is_open() {
            at = at.min(self.outbox.deadline(&self.requests)).min(self.clock.local_time(self.replica.countdown_end()));
            if self.takes_ticks() {
                at = at.min(self.inputs.deadline());
            }
            if !self.requests.is_backed_up() {
                at = at.min(self.clock.local_time(self.host.deadline()));
            }
        }
        (at < LocalTime::NEVER).then(|| at.millis().max(0.0))
    }

    /// Moves every [`Entity::view`] to `now`, and returns the entities whose view may have changed.
    pub fn advance(&mut self, now: Millis) -> &[Id] {
        let now = LocalTime::at(now);
        self.tick_inputs(now);
        self.stats.delay = self.interpolator.advance(now, self.clock.room_time(now), self.clock.least_lateness());
        self.predictor.iter_mut().for_each(|predictor| predictor.draw(now, &mut self.replica));
        self.redrawn.clear();
        let (entities, schema) = self.replica.entities_mut();
        for entity in entities.filter(|entity| entity.redraw && !entity.waiting) {
            let interpolated = entity.confirmed.is_none() && !entity.is_immediate();
            entity.redraw = interpolated && self.interpolator.draw(entity, schema.kind(entity.kind()));
            self.redrawn.push(entity.id());
        }
        &self.redrawn
    }

    fn field_limits(&self) -> FieldLimits {
        FieldLimits { fields: self.welcome.fields, nesting: self.welcome.nesting }
    }
}
