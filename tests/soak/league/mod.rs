//! Eight players of a game with rules (`rules.js`), who predict, trade saved gold, and queue in parties and alone.

mod heckler;
mod member;
mod season;
mod twin;

pub use season::{FLAGS, PARTIES, play};
