//! What can go wrong with a relay as a whole.

use std::io;
use std::net::SocketAddr;

/// Why a relay could not start, or lost rooms as it stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// Another program has the port.
    #[error("port {0} is already in use: stop what is using it, or choose another with --port")]
    PortInUse(u16),
    /// Another program has the port that this flag asks for.
    #[error("port {0} is already in use: stop what is using it, or choose another with {1}")]
    GatewayPortInUse(u16, &'static str),
    /// The address could not be listened on for another reason.
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The `--game` file or one of its imports could not be read, or its top level failed.
    #[error("cannot run {0}: {1}")]
    Game(std::path::PathBuf, String),
    /// The `--game` flags contradict each other, a name in them is not one, or a queue of the rules can make no match.
    #[error("{0}")]
    Games(String),
    /// The settings of `--state`, `--redis` or `--database` cannot be used, or a game that saves has no database.
    #[error("{0}")]
    Store(String),
    /// The `--record` folder could not be made or written to.
    #[error("cannot record to {0}: {1}")]
    Record(std::path::PathBuf, io::Error),
    /// The settings of `--auth-secret`, `--auth-keys`, `--allow-origin` or `--webhook` cannot be used.
    #[error("{0}")]
    Auth(String),
    /// The settings of `--webtransport` cannot be used.
    #[error("{0}")]
    WebTransport(String),
    /// This many rooms could not be saved as the relay stopped. Their earlier checkpoints are still there.
    #[error("{0} of the rooms could not be saved, and will go back to their last checkpoints")]
    Unsaved(usize),
}
