//! One room: its players, its state, and what each connection is sent.
//!
//! [`Room`] only routes, and all its methods are in `routing/`. The rest are its parts, which know nothing of it.

mod admission;
mod alarm;
mod backend;
mod broadcast;
mod bucket;
mod checkpoint;
mod config;
mod connections;
mod editor;
mod entities;
mod formats;
mod identity;
mod interest;
mod ledger;
mod lobby;
mod messages;
mod patch_log;
mod plain;
mod rehearsal;
mod replay;
mod replicate;
mod requests;
mod reservation;
mod roster;
mod routing;
mod rules_port;
mod state;
#[cfg(feature = "json")]
mod survey;
mod tap;

pub use admission::Admission;
pub use config::{Internals, RoomConfig};
pub use connections::{ConnId, Transmit};
pub use formats::recording::Frame;
pub use identity::{identity_of, is_guest};
pub use ledger::{Keeping, Records, Urgency};
pub use reservation::Reservation;
pub use routing::{Notice, Room, Waking};
pub use state::EntityState;
#[cfg(feature = "json")]
pub use survey::Focus;
