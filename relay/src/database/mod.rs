//! All that outlasts a room, in SQLite or PostgreSQL: saved data, boards, posts, bans and rooms that sleep.
//!
//! Both get the same SQL. A room's checkpoint, its players' data, its scores and its posts are written in one
//! transaction (`rooms.rs`), so they agree after any crash. Transactions lock a room, then players, then boards.

mod bans;
mod boards;
mod connection;
mod handle;
mod location;
mod players;
mod posts;
mod ranks;
mod rooms;
mod sleepers;

pub use bans::Ban;
pub use boards::Entry;
pub use handle::{Database, Quotas};
pub use location::Location;
pub use players::{Deletion, PlayerData};
pub use posts::DuePost;
pub use ranks::place;
pub use sleepers::SleepingRoom;

pub use crate::storage::{Archive, Failure, Fence, RoomRow, RoomWrite, Save, StoredRoom, Taken, unix_millis};

/// Each game's part of the database, or else what to do in order to have one.
pub(crate) type Databases =
    std::collections::BTreeMap<crate::names::GameName, Result<std::sync::Arc<Database>, &'static str>>;

/// A stored time as the operator's own server is given it.
pub(crate) fn rfc3339(unix_millis: i64) -> String {
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(unix_millis.max(0) as u64);
    humantime::format_rfc3339_millis(time).to_string()
}
