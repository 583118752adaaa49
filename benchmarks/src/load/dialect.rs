//! What the protocols have in common.

use anyhow::Result;
use bytes::Bytes;
use tokio_tungstenite::tungstenite::Message;

use super::steering::Input;

/// What a player does on one of its turns.
pub enum Act {
    /// It only keeps its connection alive.
    Wait,
    Move([f64; 2]),
    /// It sends the others a reliable message that holds this number.
    Say(usize),
    Steer(Input),
}

/// What an observer has found in a message.
#[derive(Default)]
pub struct Seen {
    /// Each player's `x`.
    pub moves: Vec<f64>,
    /// The numbers of messages, or of new bullets.
    pub events: Vec<usize>,
    /// How many bullets have hit or run out.
    pub despawns: u64,
}

/// What one player says to its kind of server, and how it reads the answers.
pub trait Dialect {
    fn act(&mut self, act: Act, out: &mut Vec<Message>) -> Result<()>;

    /// An observer's dialect also adds to `seen`.
    fn read(&mut self, message: Bytes, seen: Option<&mut Seen>, out: &mut Vec<Message>) -> Result<()>;
}
