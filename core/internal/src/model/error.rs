//! One error type for refused joins, closed connections and refused commands.

use crate::model::words::words;

words! {
    /// The cause of an [`Error`], for programs to match on.
    #[non_exhaustive]
    pub enum Code {
        /// Malformed input, or a request that makes no sense.
        #[default]
        Invalid = "invalid",
        /// A size, count or rate passed its limit.
        Limit = "limit",
        /// The room has no free seat.
        Full = "full",
        /// The password is wrong, missing, or given to a room without one.
        Password = "password",
        /// The token or the page's origin was not accepted.
        Unauthorized = "unauthorized",
        /// The game or protocol version differs from the room's.
        Version = "version",
        /// The scene differs from the room's.
        Scene = "scene",
        /// The leader locked the room.
        Locked = "locked",
        /// A field declaration conflicts with the room's.
        Fields = "fields",
        /// A plain id belongs to another connection.
        Taken = "taken",
        /// The leader or the rules removed this player.
        Kicked = "kicked",
        /// The seat to resume is gone.
        Expired = "expired",
        /// Another connection took over this seat or id.
        Replaced = "replaced",
        /// Nothing was heard for too long.
        Timeout = "timeout",
        /// The room was shut.
        Closed = "closed",
        /// The rules failed.
        Rules = "rules",
        /// The player left of its own accord.
        Left = "left",
        /// The relay is restarting; the client comes back by itself.
        Restart = "restart",
        /// No connection could be made.
        Unreachable = "unreachable",
        /// The command needs an authority or a role that this player lacks.
        Authority = "authority",
        /// No such entity, player or handler.
        Missing = "missing",
        /// The handler of a call failed.
        Failed = "failed",
        /// The rules did not admit this player.
        Refused = "refused",
    }
}

/// What went wrong: a [`Code`] for programs and a sentence for people.
#[derive(Clone, Debug, Default, PartialEq, thiserror::Error)]
#[error("{}: {message}", code.as_str())]
#[non_exhaustive]
pub struct Error {
    /// The cause.
    pub code: Code,
    /// The cause in words.
    pub message: String,
}

/// A result whose error is an [`Error`].
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error with this cause.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub(crate) fn limit(what: &str, most: usize) -> Self {
        Self::new(Code::Limit, format!("{what} is limited to {most}"))
    }

    pub(crate) fn no_entity(id: crate::Id) -> Self {
        Self::new(Code::Missing, format!("no such entity: {id}"))
    }

    pub(crate) fn no_player(id: crate::Id) -> Self {
        Self::new(Code::Missing, format!("no such player: {id}"))
    }

    /// Says which part of the input was at fault.
    pub(crate) fn within(mut self, part: &str) -> Self {
        self.message = format!("{}: {}", clip(part, 64), self.message);
        self
    }
}

/// The longest reason that a game can give for a refusal, a kick or a close, in bytes.
#[cfg(feature = "room")]
pub(crate) const REASON_BYTES: usize = 1024;

/// A reason that a game has `given`, as a player is told it. An empty one is replaced.
#[cfg(feature = "room")]
pub(crate) fn reason_or<'a>(given: &'a str, otherwise: &'a str) -> &'a str {
    Some(clip(given.trim(), REASON_BYTES)).filter(|reason| !reason.is_empty()).unwrap_or(otherwise)
}

/// The longest start of `text` that fits in `bytes`.
pub(crate) fn clip(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}
