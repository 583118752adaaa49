//! A game's rules, and what runs them.
//!
//! The room hands a [`Runner`] its [`Duty`]s. Each tick the runner calls the hooks of the [`Rules`] on a [`World`],
//! and answers with one [`Commit`]. A `Forecaster` runs the same `move` and `step` for a client, ahead of the
//! authority. A client that runs no rules has only [`Hosting`].

mod hosting;
pub(crate) mod movement;

pub use hosting::Hosting;

pub use crate::model::id::WORLD_STATE;
pub use crate::model::limits::MAX_HZ;

/// The version of rules that name none.
pub const FIRST_VERSION: u32 = 1;

#[cfg(feature = "room")]
mod contested;
#[cfg(feature = "room")]
mod decisions;
#[cfg(feature = "room")]
pub(crate) mod duty;
#[cfg(feature = "room")]
mod effects;
#[cfg(feature = "room")]
pub(crate) mod forecast;
#[cfg(feature = "room")]
pub(crate) mod forecaster;
#[cfg(feature = "room")]
mod history;
#[cfg(feature = "room")]
mod hooks;
#[cfg(feature = "room")]
mod inputs;
#[cfg(feature = "room")]
mod journal;
#[cfg(feature = "room")]
mod lobby;
#[cfg(feature = "room")]
pub(crate) mod migration;
#[cfg(feature = "room")]
mod queue;
#[cfg(feature = "room")]
mod records;
#[cfg(feature = "room")]
mod runner;
#[cfg(feature = "room")]
mod simulate;
#[cfg(feature = "room")]
mod step_world;
#[cfg(feature = "room")]
mod stepping;
#[cfg(feature = "room")]
pub(crate) mod timers;
#[cfg(feature = "room")]
mod world;

#[cfg(feature = "room")]
pub(crate) use {decisions::goes_on, records::check_identity};
#[cfg(feature = "room")]
pub use {
    duty::{Commit, Duty},
    hooks::*,
    lobby::{Command, GRANTS, Visitor},
    queue::DutyQueue,
    records::{Keep, Post, Score},
    runner::{Runner, RunsRules},
    step_world::StepWorld,
    world::{Seen, Thing, World},
};
