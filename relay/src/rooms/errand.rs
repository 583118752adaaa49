//! What a game's own server, or a queue, asks of a room.

use std::net::IpAddr;
use std::time::Duration;

use baton_internal::{Code, Error, JoinOptions, Name, Result, Value, Wire, fields};
use tokio::sync::oneshot;

use super::joining::Refusal;

#[derive(Clone)]
pub(crate) enum Errand {
    Open {
        options: Box<JoinOptions>,
    },
    Read,
    /// Stay open for [`KEPT_OPEN`](Self::KEPT_OPEN), for a party that is away in a match.
    KeepOpen {
        /// What that counts against.
        address: Option<IpAddr>,
    },
    Close {
        reason: String,
    },
    Message {
        name: Name,
        payload: Value,
    },
    /// This one and the next are for all of a relay's open rooms.
    Evict {
        identity: String,
        reason: String,
    },
    List,
}

impl Errand {
    /// How long its caller waits for a room.
    pub const PATIENCE: Duration = Duration::from_secs(15);
    /// Longer than nearly any match.
    pub const KEPT_OPEN: Duration = Duration::from_secs(3600);
}

/// As relays tell each other.
impl Wire for Errand {
    fn to_value(&self) -> Value {
        let (op, text, value) = match self {
            Self::Open { options } => ("open", "", options.to_value()),
            Self::Read => ("read", "", Value::Null),
            Self::KeepOpen { address } => ("keep", "", address.map(|address| address.to_string()).to_value()),
            Self::Close { reason } => ("close", reason.as_str(), Value::Null),
            Self::Message { name, payload } => ("message", &**name, payload.clone()),
            Self::Evict { identity, reason } => ("evict", reason.as_str(), identity.as_str().into()),
            Self::List => ("list", "", Value::Null),
        };
        fields! { "op" => op, "text" => text, "value" => value }.into()
    }

    fn from_value(errand: &Value) -> Result<Self> {
        let (text, value) = (String::from_value(errand.get("text"))?, errand.get("value"));
        Ok(match errand.get("op").as_str().unwrap_or_default() {
            "open" => Self::Open { options: Box::new(Wire::from_value(value)?) },
            "read" => Self::Read,
            "keep" => Self::KeepOpen { address: value.as_str().and_then(|address| address.parse().ok()) },
            "close" => Self::Close { reason: text },
            "message" => Self::Message { name: text.into(), payload: value.clone() },
            "evict" => Self::Evict { identity: Wire::from_value(value)?, reason: text },
            "list" => Self::List,
            _ => return Err(Error::new(Code::Version, "the relay that has this room is of an earlier release")),
        })
    }
}

/// The error for an errand of which nobody knows whether it was carried out and saved.
pub(crate) fn unanswered() -> Error {
    Error::new(Code::Timeout, "the room has not answered: this may have been carried out, or not")
}

/// It is dropped if nobody knows whether the errand was carried out and saved.
pub(super) type Reply = oneshot::Sender<Result<Value, Refusal>>;
