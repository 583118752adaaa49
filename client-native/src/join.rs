//! What a player asks for, and where.

use std::task::Waker;

use baton_core::transport::Network;
use baton_core::{Client, Encoding, JoinOptions, Result, Rules, Schema, Transport, Value};
use baton_internal::transport::{Degraded, LocalTransport};

use crate::{Room, random, random_secret};

/// Options for joining a room. End with [`connect`](Self::connect), [`find_match`](Self::find_match) or [`offline`](Self::offline).
#[must_use]
#[derive(Default)]
pub struct Join {
    pub(crate) options: JoinOptions,
    no_guest: bool,
    no_webtransport: bool,
    pub(crate) party: Option<String>,
    encoding: Encoding,
    link: Option<Network>,
    rules: Option<GivenRules>,
    waker: Option<Waker>,
}

type Install = dyn Fn(&mut Client) -> Result + Send;

/// The game's rules for a client, and a copy for an offline room.
struct GivenRules {
    install: Box<Install>,
    copy: Option<Box<dyn Rules>>,
}

impl From<JoinOptions> for Join {
    fn from(options: JoinOptions) -> Self {
        Self { options, ..Self::default() }
    }
}

impl Join {
    /// The room with this name or code. It is opened if nobody is there.
    pub fn room(name: &str) -> Self {
        JoinOptions::room(name).into()
    }

    /// A public room with a free seat and the same version and scene, or else a new one.
    pub fn quick_match() -> Self {
        Self::default()
    }

    /// A new room, whose name is a code to give to friends.
    pub fn create() -> Self {
        Self::default().with(|options| options.create = true)
    }

    /// For [`find_match`](Self::find_match): every player in `party` does the same, and they land on one team.
    ///
    /// It starts from the game, the name and the identity that the player has there.
    pub fn party(party: &Room) -> Self {
        let JoinOptions { game, token, guest, .. } = party.options.clone();
        let name = party.player(party.id()).map(|me| me.name.clone()).unwrap_or_default();
        let join = Self { party: Some(party.info().name.clone()), no_guest: guest.is_none(), ..Self::default() };
        join.with(|it| (it.game, it.token, it.guest, it.name) = (game, token, guest, name))
    }

    /// Which of the relay's games to join, if it has named ones.
    pub fn game(self, game: &str) -> Self {
        self.with(|options| options.game = Some(game.into()))
    }

    /// The player's display name.
    pub fn name(self, name: &str) -> Self {
        self.with(|options| options.name = name.into())
    }

    /// The game's version, which must be the room's.
    pub fn version(self, version: &str) -> Self {
        self.with(|options| options.version = version.into())
    }

    /// The scene, which must be the room's.
    pub fn scene(self, scene: &str) -> Self {
        self.with(|options| options.scene = scene.into())
    }

    /// The room's password. The join that opens a room sets it.
    pub fn password(self, password: &str) -> Self {
        self.with(|options| options.password = Some(password.into()))
    }

    /// A signed token, for a relay that requires one.
    pub fn token(self, token: &str) -> Self {
        self.with(|options| options.token = Some(token.into()))
    }

    /// A secret of 16 or more random characters, which makes the player's identity unless a token does.
    ///
    /// Keep it between runs, and the player is the same guest each time. Without this, each join is a new guest.
    pub fn guest(self, secret: &str) -> Self {
        self.with(|options| options.guest = Some(secret.into()))
    }

    /// Joins with no identity, unless a token gives one.
    pub fn no_guest(self) -> Self {
        Self { no_guest: true, ..self.with(|options| options.guest = None) }
    }

    /// Up to 4 KiB for the rules' `admit`. No other player is sent it.
    pub fn data(self, data: impl Into<Value>) -> Self {
        self.with(|options| options.data = data.into())
    }

    /// With `false`, joins only a room that exists, and is otherwise refused with `missing`.
    pub fn open(self, open: bool) -> Self {
        self.with(|options| options.open = Some(open))
    }

    /// How many seats the room has, if this join opens it.
    pub fn max_players(self, seats: u32) -> Self {
        self.with(|options| options.max_players = Some(seats))
    }

    /// Keeps the room out of the list and of quick match.
    pub fn private(self) -> Self {
        self.with(|options| options.private = true)
    }

    /// Keeps the room, and each identity's seat, while nobody is in it, if this join opens it.
    pub fn persist(self) -> Self {
        self.with(|options| options.persist = true)
    }

    /// Watches without taking a seat.
    pub fn spectate(self) -> Self {
        self.with(|options| options.spectate = true)
    }

    /// Field declarations, merged with the room's.
    pub fn fields(self, fields: Schema) -> Self {
        self.with(|options| options.fields = fields)
    }

    /// Changes any of the options, those without a method here included.
    pub fn with(mut self, change: impl FnOnce(&mut JoinOptions)) -> Self {
        change(&mut self.options);
        self
    }

    /// Predicts with `rules`. Unless the relay has rules of its own, one of the players also runs them.
    pub fn rules(self, rules: impl Rules + Clone + 'static) -> Self {
        let copy = Some(Box::new(rules.clone()) as Box<dyn Rules>);
        Self {
            rules: Some(GivenRules { copy, install: Box::new(move |client| client.set_rules(rules.clone())) }),
            ..self
        }
    }

    /// Makes this player's own link worse, to see how the game feels on it.
    pub fn link(self, network: Network) -> Self {
        Self { link: Some(network), ..self }
    }

    /// How messages are written; binary by default.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    /// Stays on WebSocket, even where the relay offers WebTransport.
    pub fn no_webtransport(self) -> Self {
        Self { no_webtransport: true, ..self }
    }

    /// For a loop that sleeps: `waker` is woken when something arrives. See [`Room::idle_for`].
    pub fn waker(self, waker: Waker) -> Self {
        Self { waker: Some(waker), ..self }
    }

    /// Starts to join through the relay at `url`: `ws://`, `wss://`, `enet://`, or its page's address.
    ///
    /// Returns at once. The room's status becomes live, or closed with an error, during a later
    /// [`Room::update`]; only a malformed URL or conflicting field declarations fail here.
    pub fn connect(self, url: &str) -> Result<Room> {
        let transport = self.transport_to(url)?;
        self.over(transport)
    }

    /// Plays alone in a room inside this process, with no relay.
    pub fn offline(mut self) -> Result<Room> {
        let name = self.options.room.as_deref().unwrap_or("offline");
        let rules = self.rules.as_mut().and_then(|rules| rules.copy.take());
        let transport = LocalTransport::new(0.0, name, rules, random());
        self.over(transport)
    }

    /// Joins through a transport of your own, or that of a relay in this process.
    pub fn over(mut self, transport: impl Transport + Send + 'static) -> Result<Room> {
        self.choose_guest();
        self.enter(transport, &random_secret())
    }

    pub(crate) fn choose_guest(&mut self) {
        if !self.no_guest {
            self.options.guest.get_or_insert_with(|| random_secret().into());
        }
    }

    pub(crate) fn transport_to(&self, url: &str) -> Result<Box<dyn Transport + Send>> {
        self.dial(url, !self.no_webtransport)
    }

    pub(crate) fn dial(&self, url: &str, webtransport: bool) -> Result<Box<dyn Transport + Send>> {
        let waker = self.waker.clone().unwrap_or_else(|| Waker::noop().clone());
        baton_transports::for_url(url, webtransport, baton_transports::background(), waker)
    }

    pub(crate) fn client(&self, secret: &str) -> Result<Client> {
        let mut client = Client::new(self.options.clone(), secret);
        client.set_encoding(self.encoding);
        if let Some(rules) = &self.rules {
            (rules.install)(&mut client)?;
        }
        Ok(client)
    }

    pub(crate) fn enter(&self, transport: impl Transport + Send + 'static, secret: &str) -> Result<Room> {
        let client = self.client(secret)?;
        let transport: Box<dyn Transport + Send> = match self.link.clone() {
            Some(network) => Box::new(Degraded::new(transport, network, random())),
            None => Box::new(transport),
        };
        Ok(Room::new(client, transport, self.options.clone()))
    }
}
