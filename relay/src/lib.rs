//! The Baton relay as a library: link your [`Rules`] into it, or run one inside a native game.
//!
//! ```
//! use baton_relay::{Config, Server};
//!
//! let mut config = Config::default();
//! config.port = 0;
//! let relay = Server::bind(config)?.spawn()?;
//! println!("Players can join at {}", relay.url());
//! # Ok::<(), baton_relay::StartError>(())
//! ```
//!
//! To follow a message from socket to broadcast, read `admission/admitter.rs`, `rooms/task.rs` and
//! `gateways/websocket.rs`.

// A part imports only from the parts that are listed after it.
mod cli;

mod running;
mod server;
mod shell;

#[cfg(feature = "dev")]
mod dev;

mod http;

mod gateways;

mod admission;

#[cfg(feature = "redis")]
mod cluster;

mod queues;

mod rooms;
#[cfg(feature = "database")]
mod webhook;

/// Not API: it is public for the project's own tests and benchmarks.
#[cfg(feature = "database")]
#[doc(hidden)]
pub mod database;

mod recording;
#[cfg(feature = "script")]
mod script;
mod storage;

#[cfg(feature = "modules")]
mod modules;

mod budget;
mod config;
mod connection;
mod error;
mod flag_parsers;
mod game_flags;
mod health;
mod metrics;
mod names;
mod outbound;
mod private_files;
#[cfg(feature = "psnl")]
pub mod psnl;
#[cfg(feature = "webtransport")]
mod webtransport_flags;

use std::sync::{Mutex, MutexGuard, PoisonError};

use baton_internal::{Rules, Value};
pub use config::Config;
pub use error::StartError;
pub use running::Running;
pub use server::Server;
#[cfg(feature = "webtransport")]
pub use webtransport_flags::WebTransportPort;

/// The `baton` command, for a binary of your own.
pub mod command {
    pub use crate::cli::{main, main_with_rules};
}

/// Makes the rules for one room.
type MakeRules = Box<dyn Fn() -> Box<dyn Rules> + Send + Sync>;

/// No lock here is held while a game's code runs, and what each guards is whole at every step.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value as relays store it and tell each other, for `Value::decode`.
fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

fn random() -> u64 {
    getrandom::u64().expect("the operating system has a source of randomness")
}

/// 128 random bits, in hexadecimal.
fn random_secret() -> String {
    format!("{:016x}{:016x}", random(), random())
}

/// Call it before a TLS connection is made. The program around a linked relay may have chosen another already.
#[allow(deprecated, reason = "the client uses ring too, and it builds without CMake")]
fn choose_tls_provider() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// What files, chats and clipboards add unseen: a byte-order mark, zero-width and direction marks.
fn is_unseen(c: char) -> bool {
    matches!(c, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}')
}

/// Without the white space and unseen marks around it.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_unseen(c))
}

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
