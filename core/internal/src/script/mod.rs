//! Rules written in JavaScript, for the relay's QuickJS and for the browser alike.
//!
//! `boundary.rs` lists all that crosses. The script keeps a mirror of the world, so that reading costs no crossing.
//! Each call of a hook brings what has changed since the last, and what the hook assigned comes back in one command.

#[cfg(feature = "room")]
mod boundary;
#[cfg(feature = "room")]
mod commands;
mod engine;
#[cfg(feature = "room")]
mod lists;
#[cfg(feature = "room")]
mod mirror;
#[cfg(feature = "room")]
mod movement;
#[cfg(feature = "room")]
mod patch;
#[cfg(feature = "room")]
mod rules;
#[cfg(all(test, feature = "room"))]
mod typescript;

pub use engine::{Description, Script, pack, unpack};
#[cfg(feature = "room")]
pub use {
    commands::{after_hook, obey},
    rules::ScriptedRules,
};
