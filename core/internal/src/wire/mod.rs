//! The session protocol: one set of messages in two encodings. `docs/protocol.md` is its specification.

pub(crate) mod close;
pub(crate) mod echo;
#[cfg(feature = "room")]
pub(crate) mod echoing;
pub(crate) mod events;
pub(crate) mod frame;
mod handshake;
pub(crate) mod packed;
pub(crate) mod trend;
#[cfg(feature = "room")]
mod usual;

pub(crate) use handshake::{Claim, Welcome, greeting, joined_hello};
pub use handshake::{Hello, JoinOptions, PROTOCOL_VERSION, Secret};

use crate::model::value::binary::{self, Reader};
#[cfg(feature = "json")]
use crate::model::value::json;
use crate::{Result, Value};

/// Levels of nesting that frames and operations put around a game's values.
pub(crate) const ENVELOPE_LEVELS: usize = 10;

/// Strings that take one byte in the binary encoding. Part of protocol version 1: never change it.
pub(crate) const WORDS: [&str; 64] = [
    "op",
    "id",
    "set",
    "time",
    "epoch",
    "x",
    "y",
    "z",
    "update",
    "entity",
    "message",
    "send",
    "name",
    "payload",
    "from",
    "to",
    "options",
    "delivery",
    "input",
    "seq",
    "command",
    "seen",
    "rest",
    "teleports",
    "remove",
    "handle",
    "meta",
    "kind",
    "owner",
    "relevancy",
    "always",
    "full",
    "spawned",
    "names",
    "spawn",
    "despawn",
    "exit",
    "parent",
    "key",
    "distance",
    "others",
    "all",
    "host",
    "reliable",
    "unreliable",
    "sequenced",
    "channel",
    "call",
    "reply",
    "authority",
    "player",
    "slot",
    "presence",
    "live",
    "rtt",
    "duty",
    "commit",
    "requests",
    "consumed",
    "done",
    "vx",
    "vy",
    "vz",
    "$input",
];

/// How a connection's messages are written. The client picks it with its hello.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Compact, and the default of Baton's own clients.
    #[default]
    Binary,
    /// Text that any language can read and write.
    #[cfg(feature = "json")]
    Json,
}

impl Encoding {
    pub(crate) fn write(self, out: &mut Vec<u8>, value: &Value) {
        match self {
            Self::Binary => binary::write_value(out, value, &WORDS),
            #[cfg(feature = "json")]
            Self::Json => json::write(out, value),
        }
    }

    pub(crate) fn encode(self, value: &Value) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out, value);
        out
    }

    pub(crate) fn decode(self, bytes: &[u8], levels: usize) -> Result<Value> {
        match self {
            Self::Binary => Reader::new(bytes, &WORDS, levels).value(),
            #[cfg(feature = "json")]
            Self::Json => json::parse(json::trim(bytes), levels),
        }
    }

    pub(crate) fn packet(self, bytes: Vec<u8>, reliable: bool) -> Packet {
        Packet { bytes: shared_bytes(bytes), text: self != Self::Binary, reliable }
    }
}

/// `Bytes::from` can hand its buffer back without a copy, which only a room gains by. It is a hundredth of a join's download.
pub(crate) fn shared_bytes(bytes: Vec<u8>) -> bytes::Bytes {
    if cfg!(feature = "room") { bytes.into() } else { bytes::Bytes::from_owner(bytes) }
}

/// One message for a transport to carry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packet {
    /// The content.
    pub bytes: bytes::Bytes,
    /// Whether it is UTF-8 that belongs in a WebSocket text frame.
    pub text: bool,
    /// Whether it must arrive, in order. Always true unless the link was declared lossy.
    pub reliable: bool,
}

/// A packet, for a transport that carries them across a hop of its own.
pub fn packet(bytes: bytes::Bytes, text: bool, reliable: bool) -> Packet {
    Packet { bytes, text, reliable }
}
