//! The session protocol over ENet. Here a host and a peer are ENet's: the socket, and one connection to it.

mod connection;
mod gateway;

pub(super) use gateway::serve;
