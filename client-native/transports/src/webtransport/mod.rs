//! WebTransport as a second way for a WebSocket connection's messages. The relay uses these parts too.
//!
//! The WebSocket stays open. It has been through admission, it carries the offer and the close, and it takes the
//! messages back the moment that UDP fails. To the session it is all one connection.
//!
//! Resuming the session on a new connection would need no numbers of its own, but each move would stop the uplink for a
//! round trip, send every entity again, and have a hosted room start a new term.

mod client;
mod dial;
mod link;
mod quic;
mod route;
mod watch;

pub(crate) use client::WebTransport;
pub use link::{Arrival, Link};
pub use quic::{ALPN, transport_config};
pub use route::{Input, NOTICE, Offer, Output, Route, Ticket};

pub use crate::tls::provider;
