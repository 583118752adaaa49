//! The ways in. Each turns its own bytes into a `Connection`, and gives that to admission.

#[cfg(feature = "enet")]
mod enet;
mod in_process;
mod listeners;
mod open_sockets;
#[cfg(feature = "psnl")]
mod psnl;
mod rate;
mod socket;
mod tcp;
mod websocket;
#[cfg(feature = "webtransport")]
mod webtransport;

pub(crate) use in_process::InProcess;
pub(crate) use listeners::Listeners;
pub(crate) use open_sockets::{OpenSockets, Socket};
pub(crate) use socket::{listen, tune};
pub(crate) use websocket::{AddWebTransport, WebSocket};
