//! Who may come in, and to which room: one way for every gateway.

mod addresses;
mod admitter;
mod bans;
mod capacity;
mod codes;
#[cfg(feature = "psnl")]
mod consoles;
mod destination;
mod errands;
mod guesses;
mod keys;
mod memory;
mod origins;
mod placement;
mod policy;
mod queuing;
mod retry;
mod tokens;

pub(crate) use addresses::{AddressLimit, Share};
pub(crate) use admitter::{Admitter, Newcomer, Protocol};
#[cfg(feature = "database")]
pub(crate) use bans::banned;
pub(crate) use capacity::Capacity;
pub(crate) use codes::CodeGuesses;
pub(crate) use guesses::Guesses;
pub(crate) use memory::resident_bytes;
pub(crate) use origins::{Origins, is_same_site};
pub(crate) use placement::Placement;
pub(crate) use policy::policies;
pub(crate) use queuing::Queuing;
pub(crate) use tokens::Tokens;
