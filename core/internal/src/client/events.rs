//! What a client tells its game.

use std::collections::VecDeque;

use super::entity::Entity;
use crate::model::convert::record;
use crate::model::words::words;
use crate::{Error, Id, Message, Millis, Name, Phase, Player, Result, Value};

words! {
    /// How a session stands.
    #[non_exhaustive]
    pub enum Status {
        /// The room's state has not arrived yet.
        #[default]
        Joining = "joining",
        /// Connected and up to date.
        Live = "live",
        /// The link is down; commands wait for it.
        Reconnecting = "reconnecting",
        /// It is over; [`Client::error`](crate::Client::error) says why.
        Closed = "closed",
    }
}

/// Something that happened in the room. What was there at the join is announced too.
///
/// The replica may already be further on, so an id in an event may be gone by the time it is read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// The session's status changed.
    Status(Status),
    /// A player or a spectator is in the room.
    Join(Id),
    /// A player's name, team, readiness, presence or round-trip time changed.
    Player(Id),
    /// A player is gone for good.
    Leave {
        /// The player as it last was.
        player: Player,
        /// Why it is gone.
        reason: Error,
    },
    /// An entity was spawned, or was there at the join.
    Spawn(Id),
    /// An entity was despawned; this is how it last was.
    Despawn(Box<Entity>),
    /// An entity came into view. Avatars only ever enter and exit.
    Enter(Id),
    /// An entity left view; this is how it last was.
    Exit(Box<Entity>),
    /// An entity's owner, parent or role changed.
    Owner(Id),
    /// A field's [`state`](Entity::state) changed, by anyone's doing, this player's included.
    Change {
        /// The entity.
        id: Id,
        /// The field.
        field: Name,
        /// What it held.
        old: Option<Value>,
        /// What it holds; `None` if it was removed.
        new: Option<Value>,
    },
    /// Something in [`Client::info`](crate::Client::info) changed. The events for host, leader, phase and scene follow it.
    Room,
    /// The host changed.
    Host(Option<Id>),
    /// The leader changed.
    Leader(Option<Id>),
    /// The phase changed.
    Phase(Phase),
    /// The scene changed.
    Scene(Name),
    /// A message or a call arrived.
    Message(Message),
    /// A call or a claim was answered, or failed. A claim's answer is whether it won.
    Reply {
        /// What `call` or `claim` returned.
        call: u64,
        /// The answer.
        result: Result<Value>,
    },
    /// The room refused a request, or the rules failed. The session goes on.
    Error(Error),
    /// The room came back from an older checkpoint: recent changes and messages may be lost.
    Gap,
}

words! {
    /// What a client predicts.
    #[non_exhaustive]
    pub enum Prediction {
        /// Nothing.
        #[default]
        Off = "off",
        /// Its own avatar, by rules that have no `step`.
        Avatar = "avatar",
        /// Every kind that the rules predict.
        World = "world",
        /// Its own avatar alone, because the device is too slow for more. The rest is interpolated.
        Reduced = "reduced",
    }
}

record! {
    /// A field that was predicted wrongly.
    #[non_exhaustive]
    pub struct Miss {
        /// Its entity.
        pub entity: Id,
        /// That entity's kind.
        pub kind: Name,
        /// Its name.
        pub field: Name,
        /// How far off it was; 0 if it is no number.
        pub by: f64,
    }
}

record! {
    /// How a client's link is doing. Counts are totals since the join.
    #[non_exhaustive]
    pub struct Stats {
        /// Smoothed round-trip time.
        pub rtt: Millis,
        /// The round trip's mean deviation.
        pub jitter: Millis,
        /// Bytes received.
        pub bytes_in: u64,
        /// Bytes sent.
        pub bytes_out: u64,
        /// Messages received.
        pub frames_in: u64,
        /// Messages sent.
        pub frames_out: u64,
        /// Reliable events that the room has not counted yet.
        pub queued_bytes: usize,
        /// How far behind room time the others are drawn, on average.
        pub delay: Millis,
        /// How often prediction was wrong.
        pub corrections: u64,
        /// How far the last correction moved the entity that was most wrong.
        pub last_correction: f64,
        /// The field that was most wrong, the last time that any was.
        pub last_miss: Option<Miss>,
        /// What is predicted.
        pub prediction: Prediction,
        /// How often the connection was made anew.
        pub reconnects: u64,
    }
}

/// The session's status, and the events that the game has not read yet.
#[derive(Default)]
pub(super) struct Events {
    status: Status,
    queue: VecDeque<ClientEvent>,
}

impl Events {
    pub fn status(&self) -> Status {
        self.status
    }

    pub fn unread(&self) -> usize {
        self.queue.len()
    }

    /// While the room's state is arriving, only what is not state needs keeping.
    pub fn emit(&mut self, event: ClientEvent) {
        if self.status != Status::Joining || matches!(event, ClientEvent::Message(_) | ClientEvent::Error(_)) {
            self.queue.push_back(event);
        }
    }

    pub fn set_status(&mut self, status: Status) {
        if std::mem::replace(&mut self.status, status) != status {
            self.queue.push_back(ClientEvent::Status(status));
        }
    }

    /// Ends the join. The game hears first of its outcome, then of what `introduce` emits, then of what came meanwhile.
    pub fn end_join(&mut self, status: Status, introduce: &dyn Fn(&mut Self)) {
        let early = std::mem::take(&mut self.queue);
        self.set_status(status);
        introduce(self);
        for event in early {
            self.queue.push_back(event);
        }
    }

    pub fn poll(&mut self) -> Option<ClientEvent> {
        if self.status == Status::Joining { None } else { self.queue.pop_front() }
    }
}
