//! The arena's rules in the simulator, hosted by a player as on an unmodified relay.

mod fighting;
mod matches;
mod prediction;
mod rounds;
mod support;
