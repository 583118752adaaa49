//! Where rooms survive their process. A folder (`--state`) is here, Redis is in `cluster`, and rooms that
//! have something to last are in `database`.
//!
//! A room is loaded when somebody asks for it, not at start-up, so one path serves a restart, a crash
//! and a room that moves to another relay.

// Without a database the rooms still speak of an archive, and nothing stands for one.
#[cfg_attr(not(feature = "database"), allow(dead_code))]
mod archive;
mod disk;
mod file_threads;
mod traits;

#[cfg_attr(not(feature = "database"), allow(unused_imports))]
pub use archive::{Archive, Failure, Fence, RoomRow, RoomWrite, Save, StoredRoom, Taken, unix_millis};
pub(crate) use disk::Disk;
pub(crate) use traits::{Claim, Lease, Storage, Unavailable, Write, log_set_aside};
