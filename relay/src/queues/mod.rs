//! Queues: where players wait for a match.
//!
//! One relay holds all the queues of a game, under a lease like a room's, so nobody is matched twice. Its
//! [`Matchmaker`] keeps a `Waitlist` and runs the core's matcher on it.
//!
//! A matched player is told to join, on a second connection and through any relay. That join is held back until all
//! of the match have come, and only then is the room opened. So a match that is called off leaves no room behind, and
//! its rules never see a player come and go.

mod declarations;
mod entry;
mod matchmaker;
mod waiter;
mod waitlist;

pub(crate) use entry::{Entry, Key, Opening, Pool, Seat};
pub(crate) use matchmaker::{Matchmaker, Matchmakers, Rooms};
pub(crate) use waiter::tell;
