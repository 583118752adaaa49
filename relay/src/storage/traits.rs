//! What a room asks of whatever keeps its checkpoint.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{BoxFuture, FutureExt, ready};
use tracing::error;

use crate::names::RoomName;

pub(crate) trait Storage: Send + Sync {
    /// Takes a room for this relay.
    fn claim(self: Arc<Self>, name: &RoomName) -> BoxFuture<'_, Result<Claim, Unavailable>>;

    /// Its own work, for as long as the relay serves.
    fn upkeep(self: Arc<Self>) -> BoxFuture<'static, ()>;

    /// Whether that work is failing.
    fn is_failing(&self) -> bool;

    /// Why new players cannot be seated, if so.
    fn obstacle(&self) -> Option<String> {
        None
    }
}

pub(crate) struct Claim {
    pub lease: Arc<dyn Lease>,
    pub checkpoint: Option<Vec<u8>>,
}

/// Why a room cannot open on this relay.
#[derive(Clone)]
pub(crate) enum Unavailable {
    /// The relay with this id holds it.
    #[cfg(feature = "redis")]
    Elsewhere(Arc<str>),
    /// Its checkpoint cannot be read just now, or nobody can tell yet who holds it.
    Later(&'static str),
    /// Its checkpoint cannot be loaded, and what opened the room may not set that aside.
    Unloadable,
}

/// The right to play one room and to write its checkpoint.
pub(crate) trait Lease: Send + Sync {
    /// With `release` the room is given up too.
    fn save(&self, write: Write, release: bool) -> BoxFuture<'_, io::Result<()>>;

    /// Moves the checkpoint to where nothing overwrites it and it never expires, and says where.
    fn set_aside(&self) -> BoxFuture<'_, io::Result<String>>;

    /// If not, another relay may be playing the room.
    fn is_current(&self) -> bool {
        true
    }

    /// Waits until it is current again, or with `false` is known to be another relay's.
    fn renewed(&self) -> BoxFuture<'_, bool> {
        ready(true).boxed()
    }
}

/// What becomes of a room's checkpoint.
pub(crate) enum Write {
    Replace(Bytes),
    Remove,
    Keep,
}

pub(crate) fn log_set_aside(why: &str, outcome: &io::Result<String>) {
    match outcome {
        Ok(kept) => error!(reason = why, kept = kept.as_str(), "set a checkpoint aside; its room starts afresh"),
        Err(error) => error!(reason = why, %error, "can neither load a checkpoint nor set it aside"),
    }
}
