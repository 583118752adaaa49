//! Well-behaved players. An error from any of them is harm that was done to it.

mod console;
mod plain;
mod player;
mod session;

use std::net::SocketAddr;

use anyhow::Result;
use baton_client::{Encoding, Join};
use fastrand::Rng;
pub use player::{Player, check_same};
pub use session::Session;

use crate::protocol::Protocol;

pub async fn connect(protocol: Protocol, address: SocketAddr, room: &str, random: Rng) -> Result<Box<dyn Player>> {
    let (scheme, encoding) = match protocol {
        Protocol::Plain => return Ok(Box::new(plain::Plain::connect(address, room, random).await)),
        Protocol::Psnl => return Ok(Box::new(console::PlayStation::connect(address, room, random))),
        Protocol::Json => ("ws", Encoding::Json),
        Protocol::Binary | Protocol::WebTransport => ("ws", Encoding::Binary),
        Protocol::Enet => ("enet", Encoding::Binary),
    };
    let join = Join::room(room).encoding(encoding);
    let join = if protocol == Protocol::WebTransport { join } else { join.no_webtransport() };
    let room = join.connect(&format!("{scheme}://{address}"))?;
    Ok(Box::new(Session::new(room, random)))
}
