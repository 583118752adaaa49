//! The first message in each direction.

use std::fmt;

use super::{ENVELOPE_LEVELS, Encoding};
use crate::model::convert::{expected, record};
use crate::{Code, Error, Fields, Id, Label, Millis, Name, Relevancy, Result, RoomOptions, Schema, Value, Wire};

/// The version of the session protocol that this crate speaks.
pub const PROTOCOL_VERSION: u32 = 1;

/// Starts a binary hello or welcome. No frame and no JSON text starts with it.
const BINARY_GREETING: u8 = 0xBA;

/// Text that `Debug` leaves out, so that it cannot reach a log by accident.
#[derive(Clone, Default, PartialEq)]
pub struct Secret(String);

impl Secret {
    /// The text.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("(secret)")
    }
}

impl Wire for Secret {
    fn to_value(&self) -> Value {
        self.0.to_value()
    }

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Int(pin) => Ok(Self(pin.to_string())),
            _ => String::from_value(value).map(Self),
        }
    }
}

record! {
    /// What a player asks for when it joins. Start from [`room`](Self::room) or `default()`.
    #[non_exhaustive]
    pub struct JoinOptions {
        /// The room's name or code. `None` finds a public room with a free seat, or opens one.
        pub room: Option<String>,
        /// Which of the relay's games the room is of, if it has named ones.
        pub game: Option<String>,
        /// Set by the client for the join that follows a match: the queue's name.
        #[doc(hidden)]
        pub matched: Option<String>,
        /// With no room named: open a new one rather than find one.
        pub create: bool,
        /// With `Some(false)`, only a room that exists is joined, and otherwise the join fails with `missing`.
        pub open: Option<bool>,
        /// The player's display name.
        pub name: String,
        /// The game's version, which must be the room's.
        pub version: Label,
        /// The scene, which must be the room's if it is given.
        pub scene: Label,
        /// The room's password; the join that opens a room sets it.
        pub password: Option<Secret>,
        /// A signed token, for a relay that requires one.
        pub token: Option<Secret>,
        /// A secret of 16 or more characters that makes the player's identity, unless a token gives one.
        pub guest: Option<Secret>,
        /// With `Some(false)`, a seat that this identity has in the room is given up for a new one.
        pub resume: Option<bool>,
        /// How many seats the room has, if this join opens it.
        pub max_players: Option<u32>,
        /// How many ready players a start needs, if this join opens the room; 2 by default.
        pub min_players: Option<u32>,
        /// The room's first settings, if this join opens it.
        pub settings: Fields,
        /// Keeps the room out of the list and of quick match.
        pub private: bool,
        /// Keeps the room and its seats while nobody is in it, if this join opens it.
        pub persist: bool,
        /// Field declarations, merged with the room's.
        pub fields: Schema,
        /// Watch without taking a seat.
        pub spectate: bool,
        /// Never be host or leader, and never block a start.
        pub passive: bool,
        /// Who is sent this player's avatar.
        pub relevancy: Relevancy,
        /// The most bytes a second that this player wants to be sent.
        pub budget: Option<u32>,
        /// Up to 4 KiB for the rules' `admit`. No other player is sent it.
        pub data: Value,
    }
}

impl JoinOptions {
    /// Joins the room with this name, or opens it.
    pub fn room(name: &str) -> Self {
        Self { room: Some(name.to_owned()), ..Self::default() }
    }
}

record! {
    /// What only Baton's side of a hello needs to know.
    pub(crate) struct Claim {
        pub baton: u32,
        /// Made at random by the client, so that a join whose answer was lost can be repeated safely.
        pub secret: Option<Secret>,
        /// How many of the room's reliable events the client has. Present only when it resumes.
        pub got: Option<u64>,
        /// The [`Welcome::stream`] that `got` counts in.
        pub stream: u64,
        /// Ticks a second of the rules that this client can host.
        pub hz: Option<u32>,
        /// With `hz`: tells these rules from others, and what they say of every room.
        pub rules: Option<u64>,
        pub rules_room: RoomOptions,
        /// With `hz`: the version of these rules. Absent means 1.
        pub rules_version: Option<u32>,
        /// The kinds that this client predicts besides its own avatar. Absent if it predicts nothing.
        pub predict: Option<Vec<Name>>,
        /// The client can apply patches, and need not be sent a list whole when one item changes.
        pub patches: bool,
        /// The client can read trending updates and echoes.
        pub trends: bool,
        /// Tells this client from an earlier one with the same secret, and counts its connections.
        pub client: Option<u32>,
        pub attempt: u64,
    }
}

/// A client's first message.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hello {
    /// What the player asks for.
    pub options: JoinOptions,
    /// The encoding it came in, which the connection keeps.
    pub encoding: Encoding,
    pub(crate) claim: Claim,
}

impl Hello {
    /// Whether it would have a room that it opens persist, by its options or by the rules that it hosts.
    pub fn asks_to_persist(&self) -> bool {
        self.options.persist || self.claim.rules_room.persist == Some(true)
    }

    /// Reads a connection's first message, in either encoding.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (encoding, body) = match bytes {
            [BINARY_GREETING, body @ ..] => (Encoding::Binary, body),
            #[cfg(feature = "json")]
            text => (Encoding::Json, text),
            #[cfg(not(feature = "json"))]
            _ => return Err(expected("a binary hello")),
        };
        let value = encoding.decode(body, 32 + ENVELOPE_LEVELS)?;
        match value.get("baton").as_u64() {
            Some(version) if version == u64::from(PROTOCOL_VERSION) => {}
            Some(version) => {
                let message = format!("this relay speaks protocol {PROTOCOL_VERSION}, not {version}");
                return Err(Error::new(Code::Version, message));
            }
            None => return Err(expected("a hello such as {\"baton\": 1} as the first message")),
        }
        Ok(Self { options: Wire::from_value(&value)?, encoding, claim: Wire::from_value(&value)? })
    }

    /// The number that tells the rules which it offers to host from others.
    pub fn hosted_rules(&self) -> Option<u64> {
        self.claim.hz.and(self.claim.rules)
    }

    /// What its seat will be resumed with.
    pub fn secret(&self) -> Option<&Secret> {
        self.claim.secret.as_ref()
    }

    /// Whether the client wants its old seat and no other. Such a hello must not open a room.
    pub fn resumes(&self) -> bool {
        self.claim.got.is_some()
    }

    /// The message as a client sends it.
    pub fn encode(&self) -> Vec<u8> {
        greeting(self.encoding, &joined_hello(&[self.claim.to_value(), self.options.to_value()]).into())
    }
}

/// The keys of all `parts`. Of two with the same key, the later counts.
pub(crate) fn joined_hello(parts: &[Value]) -> Fields {
    let mut hello = Fields::new();
    for part in parts {
        part.as_map().unwrap_or_default().iter().for_each(|(key, value)| drop(hello.put(key, value.clone())));
    }
    hello
}

/// A hello or a welcome as it is sent.
pub(crate) fn greeting(encoding: Encoding, value: &Value) -> Vec<u8> {
    let mut out = if encoding == Encoding::Binary { vec![BINARY_GREETING] } else { Vec::new() };
    encoding.write(&mut out, value);
    out
}

record! {
    /// The room's answer to a hello.
    pub(crate) struct Welcome {
        pub baton: u32,
        pub room: String,
        /// The player's id.
        pub id: Id,
        pub time: Millis,
        /// The seat was this secret's or this identity's already.
        pub resumed: bool,
        /// It was first taken with another secret.
        pub inherited: bool,
        /// How many of the client's reliable events the room has. Present only when both streams go
        /// on where they stopped; otherwise they start from 0 and the room sends everything anew.
        pub got: Option<u64>,
        /// Names the streams that these counts belong to; it changes when they start anew.
        pub stream: u64,
        /// The counter of the last entity id that this seat used.
        pub spawned: u64,
        /// The number of the last input command from this seat.
        pub input: u64,
        pub message_bytes: usize,
        pub nesting: usize,
        pub fields: usize,
        pub backlog_bytes: usize,
        pub seat_kept: Millis,
        /// How long the room outlasts its relay, if it does.
        pub checkpoint_kept: Option<Millis>,
    }
}

impl Welcome {
    #[cfg(feature = "room")]
    pub fn with_limits(limits: &crate::Limits) -> Self {
        let crate::Limits { message_bytes, nesting, fields, backlog_bytes, seat_kept, checkpoint_kept, .. } = *limits;
        Self {
            message_bytes,
            nesting,
            fields,
            backlog_bytes,
            seat_kept: seat_kept.min(1e12),
            checkpoint_kept,
            ..Self::default()
        }
    }

    #[cfg(feature = "room")]
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        greeting(encoding, &self.to_value())
    }

    /// `None` for a frame, which on a lossy link can overtake the welcome.
    pub fn decode(encoding: Encoding, bytes: &[u8]) -> Result<Option<Self>> {
        let body = match bytes {
            [BINARY_GREETING, body @ ..] => body,
            _ if encoding == Encoding::Binary => return Ok(None),
            text => text,
        };
        let value = encoding.decode(body, crate::model::value::binary::MAX_LEVELS)?;
        if value.get("baton").is_null() { Ok(None) } else { Self::from_value(&value).map(Some) }
    }
}
