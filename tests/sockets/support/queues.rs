//! Players who wait for a match: with the Rust client, and on a bare WebSocket.

use baton_client::{Join, Queue, Room, Search, SendOptions, Status, Waiting};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use super::{Peer, Relay, eventually, meanwhile, play};

pub const LADDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sockets/ladder.js");

/// No client is given up on because the machine is busy. The waitlist's own tests have a clock for these limits.
pub const PATIENT: [&str; 6] = ["--match-timeout", "12000", "--lagging-after", "25000", "--away-after", "30000"];

pub fn patient_relay(flags: &[&str]) -> Relay {
    Relay::start(&[&PATIENT[..], flags].concat())
}

/// A guest's secret, or a seat's.
pub fn secret(name: &str) -> String {
    format!("{name:-<16}")
}

pub fn guest(name: &str) -> Join {
    Join::default().name(name).guest(&secret(name))
}

/// A search, and the room that it has found.
pub struct Seeker(pub Search, pub Option<Room>);

impl Seeker {
    pub fn new(relay: &Relay, join: Join, queue: impl Into<Queue>) -> Self {
        Self(join.find_match(&relay.url(), queue).unwrap(), None)
    }

    pub fn update(&mut self) {
        match &mut self.1 {
            Some(room) => room.update(),
            None => self.1 = self.0.update().unwrap(),
        }
    }

    /// Whether it is still waiting, and has been told this.
    pub fn waits(&self, wanted: impl Fn(&Waiting) -> bool) -> bool {
        self.1.is_none() && self.0.waiting().is_some_and(wanted)
    }

    /// Whether it has a room in which it sees all of its match.
    pub fn plays(&self) -> bool {
        self.1.as_ref().is_some_and(|room| room.players().count() == room.info().max_players as usize)
    }

    pub fn room(&self) -> &Room {
        self.1.as_ref().expect("it has been matched")
    }

    pub fn team(&self) -> &str {
        &self.room().player(self.room().id()).unwrap().team
    }

    /// The names of its match's players, sorted.
    pub fn names(&self) -> String {
        let mut names: Vec<_> = self.room().players().map(|player| player.name.as_str()).collect();
        names.sort_unstable();
        names.join(" ")
    }
}

/// Runs the game loops of `seekers` until `done`.
pub async fn seek(what: &str, seekers: &mut [Seeker], done: impl Fn(&[Seeker]) -> bool) {
    eventually(what, async || {
        seekers.iter_mut().for_each(Seeker::update);
        done(seekers).then_some(())
    })
    .await;
}

/// Runs the game loops of `seekers` for as long as `other` takes.
pub async fn while_seeking<T>(seekers: &mut [Seeker], other: impl Future<Output = T>) -> T {
    tokio::select! {
        output = other => output,
        () = seek("the other has finished", seekers, |_| false) => unreachable!(),
    }
}

pub async fn refusal_of(relay: &Relay, join: Join, queue: impl Into<Queue>) -> baton_client::Error {
    let mut search = join.find_match(&relay.url(), queue).unwrap();
    eventually("the search fails", async || search.update().map(|room| assert!(room.is_none())).err()).await
}

/// Gives a guest a rating in the ladder, and waits until the database has it.
pub async fn rate(relay: &Relay, name: &str, elo: u32) {
    let mut room = relay.join(guest(name).with(|options| options.create = true)).await;
    room.send("rate", elo, SendOptions::default()).unwrap();
    let is_there = |board: &Value| board.as_array().unwrap().iter().any(|entry| entry["name"] == name);
    meanwhile([&mut room], relay.get_when("/scores/elo", is_there)).await;
    room.leave();
    play("it has left", [&mut room], |[room]| room.status() == Status::Closed).await;
}

/// Says a hello as this guest from `address`, with `keys` added.
pub async fn hello(relay: &Relay, name: &str, address: &str, keys: Value) -> Peer {
    let request = ClientRequestBuilder::new((relay.url() + "/ws").parse().unwrap()).with_header("X-Real-IP", address);
    let mut peer = Peer::connect(request).await;
    let mut hello = json!({ "baton": 1, "name": name, "guest": secret(name), "secret": secret(name) });
    hello.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    peer.say(hello).await;
    peer
}

/// Reads on until a queue has said this.
pub async fn hear(peer: &mut Peer, op: &str) -> Value {
    eventually(op, async || Some(peer.json().await).filter(|news| news["op"] == op)).await
}
