//! Join a Baton room from a plain game loop. Nothing here blocks, and your code needs no async.
//!
//! ```no_run
//! use baton_client::{ClientEvent, Join, Status, fields};
//!
//! let mut room = Join::room("plaza").name("Ann").connect("ws://localhost:9001")?;
//! while room.status() != Status::Closed {
//!     room.update();
//!     while let Some(event) = room.poll_event() {
//!         if let ClientEvent::Join(id) = event {
//!             println!("{id} is here");
//!         }
//!     }
//!     if room.status() == Status::Live {
//!         room.set(room.id(), fields! { "x" => 100.0 * room.time().sin(), "y" => 50 })?;
//!     }
//!     // Draw each `room.entity(player.id)` at its `view()`, then wait for the next frame.
//! }
//! # Ok::<(), baton_client::Error>(())
//! ```
//!
//! A lost connection is made again by itself, and the player keeps its seat.

mod join;
mod lists;
mod room;
mod search;

pub use baton_core::transport::Network;
pub use baton_core::{
    Audience, Blend, Client, ClientEvent, Code, Declaration, Delivery, Encoding, Entity, Error, Fields, Id,
    JoinOptions, Message, Mode, Name, Orphan, Phase, Player, Presence, Queue, Relevancy, Result, Role, RoomInfo, Rules,
    SHARED, Schema, SendOptions, SpawnOptions, Stats, Status, Target, Transport, Value, Writer, fields, saved_id,
};
pub use baton_internal::matching::Waiting;
pub use join::Join;
pub use lists::{Lists, Pending, RoomListing, Score};
pub use room::Room;
pub use search::Search;

fn random() -> u64 {
    getrandom::u64().expect("the operating system has a source of randomness")
}

/// A new secret for [`Join::guest`].
pub fn random_secret() -> String {
    format!("{:016x}{:016x}", random(), random())
}
