//! Rooms: one task each, and the directory that finds them by name.
//!
//! Nothing here knows a gateway, a kind of storage or another relay. A room is given a `Connection` for
//! each peer, a `Storage`, an `Archive` and a [`JoinPolicy`].

mod connections;
mod directory;
mod errand;
mod errands;
mod handle;
mod joining;
mod keeper;
mod listing;
mod opening;
mod pace;
mod registry;
mod reporter;
mod rules_thread;
mod saver;
mod task;
mod threads;

pub(crate) use directory::Directory;
pub(crate) use errand::Errand;
#[cfg(feature = "redis")]
pub(crate) use errand::unanswered;
pub(crate) use handle::RoomHandle;
pub(crate) use joining::{Applicant, Application, JoinPolicy, MakePolicy, Refusal};
pub(crate) use keeper::{Ask, Lasting};
#[cfg(feature = "redis")]
pub(crate) use listing::Listing;
pub(crate) use listing::{Search, Terms, build_of};
pub(crate) use opening::RoomSetup;
pub(crate) use registry::Registry;
pub(crate) use reporter::OnFailure;
pub(crate) use saver::Checkpoints;
