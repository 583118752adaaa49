//! WebTransport, as a second way for the messages of a WebSocket that a room has welcomed.
//!
//! It admits nobody. A session counts only once it shows a ticket, and tickets are given over such WebSockets alone.
//! `baton_transports::webtransport` has the parts that both ends share.

mod certificate;
mod connection;
mod gateway;
mod handshakes;
mod offers;

pub(crate) use gateway::Gateway;
