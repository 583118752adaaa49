//! Keeps each session's copy of the room up to date.
//!
//! The [`Replicator`] has a `Peer` for each seat with a session. A peer's `Session` carries frames, its `Holdings`
//! know what the client has of each entity, and its `Inbox` holds the requests that have yet to be carried out.

pub(super) mod chunk;
mod confirm;
mod congestion;
mod fanout;
mod frames;
mod holdings;
mod inbox;
pub(super) mod meter;
mod packets;
mod peer;
mod replicator;
pub(super) mod sent_trend;
mod session;
mod shared_updates;
mod sight;

pub(super) use inbox::clamp_time;
pub(super) use packets::Addressed;
pub(super) use replicator::{Finding, Replicator};
