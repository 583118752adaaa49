//! Messages, as they are sent and received.

use crate::model::convert::{expected, find_word, record};
use crate::model::words::words;
use crate::{Error, Id, Name, Result, Value, Wire};

words! {
    /// How hard a message tries to arrive.
    #[non_exhaustive]
    pub enum Delivery {
        /// Exactly once and in order, also across a resume.
        #[default]
        Reliable = "reliable",
        /// At most once, in any order.
        Unreliable = "unreliable",
        /// At most once, and never after a newer one on its channel.
        Sequenced = "sequenced",
    }
}

/// Whom a message is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Everyone but the sender.
    #[default]
    Others,
    /// Everyone; the sender's copy is delivered at once.
    All,
    /// The rules, or else the host.
    Host,
    /// The owner of the entity that the message is on.
    Owner,
    /// One player.
    Player(Id),
}

impl Target {
    pub(crate) fn check_for_call(self) -> Result {
        match self {
            Self::Others | Self::All => {
                Err(Error::invalid("a call goes to one receiver: the host, an owner or a player"))
            }
            _ => Ok(()),
        }
    }
}

impl Wire for Target {
    fn to_value(&self) -> Value {
        match self {
            Self::Others => "others".into(),
            Self::All => "all".into(),
            Self::Host => "host".into(),
            Self::Owner => "owner".into(),
            Self::Player(id) => id.to_value(),
        }
    }

    fn from_value(value: &Value) -> Result<Self> {
        let found = find_word(value, &["others", "all", "host", "owner"]);
        let found = found.map(|place| [Self::Others, Self::All, Self::Host, Self::Owner][place]);
        found.or(value.as_id().map(Self::Player)).ok_or_else(|| expected("others, all, host, owner or a player"))
    }
}

record! {
    /// How a message is sent. Start from `default()` or [`to`](Self::to).
    #[non_exhaustive]
    pub struct SendOptions {
        /// Whom it is for.
        pub to: Target,
        /// The entity it is about. It then reaches only those who see that entity.
        pub entity: Option<Id>,
        /// How hard it tries to arrive.
        pub delivery: Delivery,
        /// Sequenced messages make only those of the same channel stale.
        pub channel: u8,
        /// From the rules: it is one of `step`'s effects.
        pub(crate) effect: bool,
    }
}

impl SendOptions {
    /// A reliable message to `to`.
    pub fn to(to: Target) -> Self {
        Self { to, ..Self::default() }
    }

    /// The same, about an entity.
    #[must_use]
    pub fn on(self, entity: Id) -> Self {
        Self { entity: Some(entity), ..self }
    }

    /// The same, with another delivery.
    #[must_use]
    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }
}

record! {
    /// A message as it is received.
    #[non_exhaustive]
    pub struct Message {
        /// What the sender called it.
        pub name: Name,
        /// What it carries.
        pub payload: Value,
        /// The sender, as the room saw it; `None` for the rules.
        pub from: Option<Id>,
        /// Whether the sender was the authority: of the entity if there is one, else of the room.
        pub authority: bool,
        /// The entity it is about.
        pub entity: Option<Id>,
        /// Whether it is sequenced or merely unreliable; `None` for a reliable one.
        pub delivery: Option<Delivery>,
        /// Its channel.
        pub channel: u8,
        /// Set when the sender waits for a reply.
        pub call: Option<u64>,
        /// It is one of `step`'s effects, which a client that predicts may have fired already.
        pub(crate) effect: bool,
    }
}
