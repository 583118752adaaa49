//! One room: its players, its state, and what each connection is sent.
//!
//! [`Room`] only routes. `shell.rs` has what a shell calls, and `routing.rs` what follows from it;
//! `persistence.rs` and `saved_data.rs` have both for what outlasts a visit. The rest are its parts, which know nothing of it.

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
mod errands;
mod formats;
mod identity;
mod interest;
mod ledger;
mod lobby;
mod messages;
mod patch_log;
mod persistence;
mod plain;
mod rehearsal;
mod replay;
mod replicate;
mod requests;
mod reservation;
mod roster;
mod routing;
mod rules_port;
mod saved_data;
mod shell;
mod state;
#[cfg(feature = "json")]
mod survey;
mod tap;
mod trusted_server;

pub use admission::Admission;
pub use config::{Internals, RoomConfig};
pub use connections::{ConnId, Transmit};
pub use formats::recording::Frame;
pub use identity::{identity_of, is_guest};
pub use ledger::{Keeping, Records, Urgency};
pub use persistence::Waking;
pub use reservation::Reservation;
pub use routing::{Notice, Room};
pub use state::EntityState;
#[cfg(feature = "json")]
pub use survey::Focus;
