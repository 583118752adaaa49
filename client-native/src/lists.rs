//! What a game reads from a relay without joining: its rooms and its leaderboards.

use std::sync::mpsc::{Receiver, channel};

use baton_core::{Code, Error, Fields, Mode, Phase, Result, Value};
use baton_internal::Wire;

/// Asks a relay for its lists. Each question is answered in the background.
///
/// ```no_run
/// use baton_client::Lists;
///
/// let mut rooms = Lists::at("ws://localhost:9001").game("chess").list_rooms();
/// // In the game's loop:
/// if let Some(rooms) = rooms.poll() {
///     rooms?.iter().for_each(|room| println!("{}: {} of {}", room.name, room.players, room.max_players));
/// }
/// # Ok::<(), baton_client::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Lists {
    url: String,
    game: String,
}

/// A public room.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RoomListing {
    /// What to join it by.
    pub name: String,
    /// How many seats are taken.
    pub players: u32,
    /// How many seats it has.
    pub max_players: u32,
    /// How many watch.
    pub spectators: u32,
    /// The game version that its players share.
    pub version: String,
    /// Its current scene.
    pub scene: String,
    /// Where its rules run.
    pub mode: Mode,
    /// How far its match has come.
    pub phase: Phase,
    /// Whether new players are refused.
    pub locked: bool,
    /// Whether joining needs a password.
    pub password: bool,
    /// What its leader has configured.
    pub settings: Fields,
}

/// An entry of a leaderboard.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// From 1. Of two equal values, the earlier ranks first.
    pub rank: u64,
    /// Whose it is.
    pub identity: String,
    /// The name that the player had then.
    pub name: String,
    /// What the rules scored.
    pub value: f64,
}

/// An answer that is on its way.
#[must_use]
pub struct Pending<T>(Receiver<Result<T>>);

impl Lists {
    /// The relay at `url`: `ws://`, `wss://`, or its page's address.
    pub fn at(url: &str) -> Self {
        Self { url: url.into(), game: String::new() }
    }

    /// Which of the relay's games to ask about, if it has named ones.
    pub fn game(self, game: &str) -> Self {
        Self { game: game.into(), ..self }
    }

    /// The public rooms, fullest first.
    pub fn list_rooms(&self) -> Pending<Vec<RoomListing>> {
        self.fetch(vec!["rooms".into()], Vec::new(), |room| {
            Ok(RoomListing {
                name: key(room, "name")?,
                players: key(room, "players")?,
                max_players: key(room, "maxPlayers")?,
                spectators: key(room, "spectators")?,
                version: key(room, "version")?,
                scene: key(room, "scene")?,
                mode: key(room, "mode")?,
                phase: key(room, "phase")?,
                locked: key(room, "locked")?,
                password: key(room, "password")?,
                settings: key(room, "settings")?,
            })
        })
    }

    /// A leaderboard's best `limit` entries, from 1 to 1,000, or as many `around` an identity.
    pub fn scores(&self, board: &str, limit: u32, around: Option<&str>) -> Pending<Vec<Score>> {
        let query =
            [("limit", limit.to_string())].into_iter().chain(around.map(|identity| ("around", identity.into())));
        self.fetch(vec!["scores".into(), board.into()], query.collect(), |entry| {
            let (rank, identity) = (key(entry, "rank")?, key(entry, "identity")?);
            Ok(Score { rank, identity, name: key(entry, "name")?, value: key(entry, "value")? })
        })
    }

    fn fetch<T: Send + 'static>(
        &self,
        path: Vec<String>,
        mut query: Vec<(&'static str, String)>,
        read: fn(&Value) -> Result<T>,
    ) -> Pending<Vec<T>> {
        let (Self { url, game }, (reply, answer)) = (self.clone(), channel());
        query.push(("game", game));
        let ask = move || {
            let answer = Value::from_json(baton_transports::http::get(&url, &path, &query)?).unwrap_or_default();
            match answer.as_list() {
                Some(items) => items.iter().map(read).collect(),
                None if answer.get("code").is_null() => {
                    Err(Error::new(Code::Unreachable, format!("{url} gave no list")))
                }
                None => Err(Error::from_value(&answer)?),
            }
        };
        baton_transports::background().spawn_blocking(move || drop(reply.send(ask())));
        Pending(answer)
    }
}

fn key<T: Wire + Default>(object: &Value, key: &str) -> Result<T> {
    Option::from_value(object.get(key)).map(Option::unwrap_or_default)
}

impl<T> Pending<T> {
    /// The answer, the first time that it is asked for after it has come. It never blocks.
    pub fn poll(&mut self) -> Option<Result<T>> {
        self.0.try_recv().ok()
    }

    /// Blocks until the answer has come, for at most half a minute.
    pub fn wait(self) -> Result<T> {
        self.0.recv().unwrap_or_else(|_| Err(Error::new(Code::Invalid, "the answer has been taken already")))
    }
}
