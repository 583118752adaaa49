//! The core's client with a clock and a transport.

use std::ops::{Deref, DerefMut};
use std::time::{Duration, Instant};

use baton_core::{
    Client, ClientEvent, Entity, Fields, Id, JoinOptions, Millis, Result, SendOptions, SpawnOptions, Status, Transport,
    Value, saved_id,
};

/// One player in one room. Call [`update`](Self::update) every frame.
///
/// It has every method of [`Client`]: `players`, `entity`, `poll_event`, `send`, `start` and the
/// rest. Those that need the time are repeated here without it. Dropping it leaves the room.
pub struct Room {
    client: Client,
    transport: Box<dyn Transport + Send>,
    started: Instant,
    /// What it was joined with, so that a match can be asked for as the same player.
    pub(crate) options: JoinOptions,
}

impl Room {
    pub(crate) fn new(client: Client, transport: Box<dyn Transport + Send>, options: JoinOptions) -> Self {
        Self { client, transport, options, started: Instant::now() }
    }

    /// Takes in what has arrived, sends what is waiting, and moves every entity's view to now.
    ///
    /// A game that stops calling it falls silent: the others see it lag, and then be away.
    pub fn update(&mut self) {
        self.flush();
        self.client.advance(self.now());
    }

    /// An update that leaves the views alone. At the end of a frame, it saves its commands a frame's wait.
    pub fn flush(&mut self) {
        self.client.pump(self.now(), &mut *self.transport);
    }

    /// How long the next update can wait if nothing arrives and the game gives no command.
    pub fn idle_for(&self) -> Option<Duration> {
        let deadlines = self.client.poll_timeout().into_iter().chain(self.transport.poll_timeout());
        let wait = deadlines.reduce(f64::min)? - self.now();
        Duration::try_from_secs_f64(wait.max(0.0) / 1000.0).ok()
    }

    /// What carries the session now: `websocket`, `webtransport` or `enet`. It is empty offline.
    pub fn transport(&self) -> &'static str {
        self.transport.name()
    }

    /// This player's avatar, once the join has succeeded. A spectator has none.
    pub fn me(&self) -> Option<&Entity> {
        self.client.entity(self.id()).filter(|_| self.status() != Status::Joining)
    }

    /// What the rules have saved for this player, if they save. A change to it is one to the entity [`saved_id`].
    pub fn saved(&self) -> Option<&Fields> {
        self.client.entity(saved_id(self.id())).map(Entity::state)
    }

    /// The spawned entities in view, by id: not avatars, the shared state or saved data.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.client.entities().filter(|entity| entity.id() != saved_id(self.id()))
    }

    /// The next thing that has happened.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        let saved = saved_id(self.id());
        std::iter::from_fn(|| self.client.poll_event()).find(|event| match event {
            ClientEvent::Spawn(id) | ClientEvent::Enter(id) | ClientEvent::Owner(id) => *id != saved,
            ClientEvent::Despawn(entity) | ClientEvent::Exit(entity) => entity.id() != saved,
            _ => true,
        })
    }

    /// Seconds on the room's clock, which is the same for every player.
    pub fn time(&self) -> f64 {
        self.client.room_time(self.now()) / 1000.0
    }

    /// Writes fields of an entity that this player has authority over, or of the shared state.
    pub fn set(&mut self, id: Id, fields: Fields) -> Result {
        self.client.set(self.now(), id, fields)
    }

    /// Like [`set`](Self::set), but nobody draws the way there.
    pub fn teleport(&mut self, id: Id, fields: Fields) -> Result {
        self.client.teleport(self.now(), id, fields)
    }

    /// Removes fields.
    pub fn remove(&mut self, id: Id, fields: &[&str]) -> Result {
        self.client.remove(self.now(), id, fields)
    }

    /// Adds to a number. On the shared state it is atomic.
    pub fn add(&mut self, id: Id, field: &str, amount: f64) -> Result {
        self.client.add(self.now(), id, field, amount)
    }

    /// Appends to a list, and sends only the new items. On the shared state it is atomic.
    pub fn push(&mut self, id: Id, field: &str, items: impl IntoIterator<Item: Into<Value>>) -> Result {
        self.client.push(self.now(), id, field, items)
    }

    /// Sets and removes keys of an object, or places of a list such as `"3"`, in the same way.
    pub fn patch(&mut self, id: Id, field: &str, set: Fields, remove: &[&str]) -> Result {
        self.client.patch(self.now(), id, field, set, remove)
    }

    /// Spawns an entity, and returns its final id at once.
    pub fn spawn(&mut self, kind: &str, state: Fields, options: SpawnOptions) -> Result<Id> {
        self.client.spawn(self.now(), kind, state, options)
    }

    /// Asks to own a claimable entity. A `Reply` event with the returned number says who won.
    pub fn claim(&mut self, id: Id) -> Result<u64> {
        self.client.claim(self.now(), id)
    }

    /// Sends a request. A `Reply` event with the returned number brings the answer.
    pub fn call(
        &mut self,
        name: &str,
        payload: impl Into<Value>,
        options: SendOptions,
        timeout: Duration,
    ) -> Result<u64> {
        self.client.call(self.now(), name, payload, options, timeout.as_secs_f64() * 1000.0)
    }

    /// Sets the command that each following tick takes.
    pub fn input(&mut self, command: impl Into<Value>) -> Result {
        self.client.input(self.now(), command)
    }

    /// Adds to the next tick's command alone, so that a tap is never lost.
    pub fn input_once(&mut self, command: Fields) -> Result {
        self.client.input_once(self.now(), command)
    }

    /// Gives up the seat. To be sure that the last messages arrive, update until the status is closed.
    pub fn leave(&mut self) {
        self.client.leave(self.now());
        self.flush();
    }

    fn now(&self) -> Millis {
        self.started.elapsed().as_secs_f64() * 1000.0
    }
}

impl Deref for Room {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Room {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        // Hosted rules may be what panicked, and a second panic would abort.
        if !std::thread::panicking() {
            self.leave();
        }
        self.transport.close(self.now(), 1000);
    }
}
