//! The ways in. Each turns its own bytes into a `Connection`, and gives that to admission.

#[cfg(feature = "enet")]
mod enet;
mod in_process;
mod listeners;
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
pub(crate) use socket::{Socket, listen, tune};
pub(crate) use websocket::{AddWebTransport, WebSocket};
