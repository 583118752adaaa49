//! What a room asks of the database: a place for all that must last, written in one step.
//!
//! Times here are milliseconds since 1970, on the relay's clock.

#![allow(missing_docs, reason = "it is public only for the project's own tests")]

use std::io;
use std::time::SystemTime;

use baton_internal::rules::{Post, Score};
use baton_internal::{Error, Fields};
use futures_util::future::BoxFuture;

/// Each method is one transaction. One that fails may still have been carried out, and is safe to repeat.
pub trait Archive: Send + Sync {
    /// False until something has to be stored, on a relay that makes its database itself.
    fn exists(&self) -> bool;

    /// Makes it now, so that whatever stands in the way is logged before a player meets it.
    fn create(&self) -> BoxFuture<'_, ()>;

    /// Its own work, for as long as the relay serves.
    fn upkeep(&self) -> BoxFuture<'_, ()>;

    /// Whether a room of this name is stored.
    fn has_room<'a>(&'a self, room: &'a str) -> BoxFuture<'a, io::Result<bool>>;

    /// Shuts out the room's earlier holders, and takes the saved data of its players, unless another room has it.
    fn claim<'a>(&'a self, fence: &'a Fence) -> BoxFuture<'a, io::Result<Option<StoredRoom>>>;

    /// Takes players' saved data for the room. If it is never heard of again, it is woken at `wake_at` to let go.
    fn take<'a>(
        &'a self,
        fence: &'a Fence,
        identities: &'a [String],
        wake_at: i64,
    ) -> BoxFuture<'a, Result<Vec<Taken>, Failure>>;

    /// Returns whether rooms that persist now take more bytes than they may, in all or from this one's address.
    fn save<'a>(&'a self, fence: &'a Fence, save: &'a Save) -> BoxFuture<'a, Result<bool, Failure>>;

    /// Moves the checkpoint to where nothing overwrites it and it never expires, and says where.
    fn set_aside<'a>(&'a self, fence: &'a Fence) -> BoxFuture<'a, io::Result<String>>;

    /// Why this address cannot open one more room that persists, if so.
    fn persist_refusal<'a>(&'a self, address: Option<&'a str>) -> BoxFuture<'a, io::Result<Option<Error>>>;

    /// The reason for the ban on this identity, if one is in force.
    fn ban_reason<'a>(&'a self, identity: &'a str) -> BoxFuture<'a, io::Result<Option<String>>>;

    /// A player's saved data as of its last save. It has no fields for a new player.
    fn saved_data<'a>(&'a self, identity: &'a str) -> BoxFuture<'a, io::Result<Fields>>;

    /// Whether as many posts wait to be delivered as may.
    fn is_outbox_full(&self) -> bool;

    /// Waits until some rooms are due to wake. They are due again shortly, unless they are saved meanwhile.
    fn due_rooms(&self) -> BoxFuture<'_, Vec<String>>;

    /// Whether the last try to reach it failed.
    fn is_failing(&self) -> bool;

    /// Why it cannot be used, if so.
    fn problem(&self) -> Option<String>;
}

/// One spell of holding a room. The database takes writes from the latest alone.
#[derive(Clone, Debug)]
pub struct Fence {
    pub room: String,
    pub number: i64,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("another relay has taken the room")]
    Fenced,
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, Default)]
pub struct StoredRoom {
    pub checkpoint: Option<Vec<u8>>,
    pub saved_at: i64,
    /// The address that it counts against.
    pub address: Option<String>,
    /// The players whose saved data it holds.
    pub players: Vec<(String, Taken)>,
}

#[derive(Debug, PartialEq)]
pub enum Taken {
    /// It has no fields for a new player.
    Data(Fields),
    /// This room has it, and must be asked to let go.
    HeldBy(String),
    /// What is stored is not a JSON object.
    Damaged,
}

/// All that has happened in a room since its last save.
#[derive(Debug, Default)]
pub struct Save {
    /// Counts from 1 under each fence, so that a repeated save adds nothing twice.
    pub number: i64,
    pub at: i64,
    pub room: RoomWrite,
    /// Saved data that has changed.
    pub players: Vec<(String, Fields)>,
    /// The players whose data the room lets go of.
    pub released: Vec<String>,
    pub scores: Vec<Score>,
    pub posts: Vec<Post>,
}

/// What becomes of a room's checkpoint.
#[derive(Debug, Default)]
pub enum RoomWrite {
    Replace(RoomRow),
    #[default]
    Remove,
    /// It stays as it is. Unless it persists, only a join wakes it.
    Keep {
        wake_at: i64,
    },
}

#[derive(Debug, Default)]
pub struct RoomRow {
    pub checkpoint: Vec<u8>,
    /// The players whose saved data it needs when it comes back.
    pub identities: Vec<String>,
    pub persists: bool,
    pub asleep: bool,
    pub address: Option<String>,
    /// When it must run, though nobody has asked for it.
    pub wake_at: i64,
}

pub fn unix_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}
