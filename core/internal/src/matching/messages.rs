//! What is said on a connection that waits in a queue. It is always JSON.

use crate::model::convert::{operations, record, take};
use crate::wire::{Claim, joined_hello};
use crate::{Code, Error, Fields, JoinOptions, PROTOCOL_VERSION, Queue, Result, Value, Wire};

/// What a hello has if it asks for a place in a queue, and not for a seat.
#[derive(Clone, Debug, PartialEq)]
pub struct QueueRequest {
    /// Under rules on the relay, only its name counts.
    pub queue: Queue,
    /// The room whose players stay together.
    pub party: Option<String>,
}

impl QueueRequest {
    /// Reads it from a first message that is a valid hello. `None` if that is an ordinary join, as any binary one is.
    pub fn in_hello(bytes: &[u8]) -> Result<Option<Self>> {
        let Ok(hello) = Value::from_json(bytes) else { return Ok(None) };
        let Some(queue) = take(&hello, "queue")? else { return Ok(None) };
        Ok(Some(Self { queue, party: take(&hello, "party")? }))
    }

    /// The whole hello. The join that follows the match must have the same `secret`.
    pub fn to_hello(&self, options: &JoinOptions, secret: &str) -> String {
        let claim = Claim { baton: PROTOCOL_VERSION, secret: Some(secret.into()), ..Claim::default() };
        self.hello_of(joined_hello(&[claim.to_value(), options.to_value()]))
    }

    /// The same for the whole `hello` of a client's join, which may offer to host rules.
    pub fn hello_of(&self, hello: Fields) -> String {
        Value::from(hello.with("queue", self.queue.to_value()).with("party", self.party.to_value())).to_json()
    }
}

record! {
    /// How a wait for a match is going.
    #[non_exhaustive]
    pub struct Waiting {
        /// How many players wait for the same kind of match, this one included.
        pub waiting: u32,
        /// How long this one has waited.
        pub seconds: u32,
        /// How many players of its party have yet to ask for the match.
        pub missing: u32,
    }
}

impl Waiting {
    #[doc(hidden)]
    pub fn new(waiting: u32, seconds: u32, missing: u32) -> Self {
        Self { waiting, seconds, missing }
    }
}

operations! {
    /// What the relay tells a client that waits.
    #[allow(missing_docs, reason = "each field is its variant's only one")]
    pub enum QueueNews {
        /// It comes every second.
        Waiting = "waiting" { status: Waiting },
        /// The client is to join now, on another connection, and keep this one until it has its seat.
        Matched = "matched" {},
    }
}

impl QueueNews {
    /// `None` for news that this version does not know.
    pub fn decode(bytes: &[u8]) -> Result<Option<Self>> {
        let news = Value::from_json(bytes)?;
        if news.get("baton").is_null() {
            Self::read(&news)
        } else {
            Err(Error::new(Code::Version, "this relay has no queues: upgrade it"))
        }
    }
}
