//! Finding a match: who plays with whom, and what a waiting client and its relay say to each other.

mod matcher;
mod messages;
mod packing;

pub use matcher::{Candidate, Teams, find_matches};
pub use messages::{QueueNews, QueueRequest, Waiting};
