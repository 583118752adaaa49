//! What can be asked of a room.

use super::convert::operations;
use crate::{Error, FieldPatch, Fields, Id, Label, Millis, Name, Relevancy, SendOptions, SpawnOptions, Update, Value};

operations! {
    /// What a client asks of the room, in order. The rules commit their work in the same words.
    #[allow(missing_docs, reason = "only the core looks inside")]
    pub enum Request {
        Spawn = "spawn" { id: Id, kind: Name, set: Fields, time: Option<Millis>, options: SpawnOptions },
        Despawn = "despawn" { id: Id },
        /// An update that must keep its place among the requests.
        Write = "write" { update: Update },
        Add = "add" { id: Id, field: Name, amount: f64 },
        /// From an owner, with the epoch that it wrote under.
        Patch = "patch" { id: Id, epoch: Option<u64>, patch: FieldPatch },
        /// Wins only if the entity's epoch is still the one that the claimer saw.
        Claim = "claim" { id: Id, epoch: Option<u64>, call: u64 },
        /// To a player, or to the host.
        Give = "give" { id: Id, to: Option<Id> },
        Parent = "parent" { id: Id, parent: Option<Id> },
        Relevancy = "relevancy" { id: Id, relevancy: Relevancy },
        /// `seen` is the room time at which the sender was drawing the others.
        Send = "send" { name: Name, payload: Value, options: SendOptions, call: Option<u64>, seen: Option<Millis> },
        /// Bytes for the players in `to`, which the room passes on unread.
        Packets = "packets" { to: Vec<Id>, payload: Value },
        Reply = "reply" { to: Id, call: u64, payload: Value, error: Option<Error> },
        Input = "input" { seq: u64, command: Value, seen: Option<Millis>, tick: Option<u64>, once: Fields, paced: bool },
        Ready = "ready" { ready: bool },
        Team = "team" { team: Label, player: Option<Id> },
        Rename = "rename" { name: String },
        /// False while the page is hidden, when the player should not be host.
        Active = "active" { active: bool },
        Start = "start" {},
        Lobby = "lobby" {},
        Scene = "scene" { scene: Label },
        Configure = "configure" { settings: Fields },
        Kick = "kick" { player: Id, reason: String },
        Leave = "leave" {},
        /// One tick of the rules, applied whole or not at all. `consumed` counts the duties it answers.
        Commit = "commit" { commit: Value },
        /// In a commit: lets the join, the command or the message in this duty through.
        Pass = "pass" { duty: u64 },
        /// In a commit: turns it down, and tells its player why.
        Refuse = "refuse" { duty: u64, error: Error },
        /// In a commit: ends the room.
        Close = "close" { reason: String },
    }
}

impl Request {
    /// The entity that the asker's own copy already shows as changed.
    pub fn assumed_entity(&self) -> Option<Id> {
        match self {
            Self::Spawn { id, .. }
            | Self::Despawn { id }
            | Self::Give { id, .. }
            | Self::Add { id, .. }
            | Self::Patch { id, .. } => Some(*id),
            Self::Write { update } => Some(update.id),
            _ => None,
        }
    }

    /// The number under which the asker waits for a reply.
    pub fn call(&self) -> Option<u64> {
        match self {
            Self::Claim { call, .. } => Some(*call),
            Self::Send { call, .. } => *call,
            _ => None,
        }
    }

    /// When the values that it writes held, if it is one that says.
    #[cfg(feature = "room")]
    pub(crate) fn time_mut(&mut self) -> Option<&mut Option<Millis>> {
        match self {
            Self::Spawn { time, .. } | Self::Write { update: Update { time, .. } } => Some(time),
            _ => None,
        }
    }

    /// The game's own values in it.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let (fields, others) = match self {
            Self::Spawn { set, .. }
            | Self::Write { update: Update { set, .. } }
            | Self::Configure { settings: set } => (Some(set), &[][..]),
            Self::Send { payload, .. } | Self::Reply { payload, .. } => (None, std::slice::from_ref(payload)),
            Self::Input { command, once, .. } => (Some(once), std::slice::from_ref(command)),
            Self::Patch { patch, .. } => (Some(&patch.set), &patch.push[..]),
            _ => (None, &[][..]),
        };
        fields.into_iter().flat_map(Fields::iter).map(|(_, value)| value).chain(others)
    }
}
