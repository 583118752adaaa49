//! Where a client's datagrams go.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::lookup_host;

/// The two ends of a way over UDP.
pub(crate) struct Ends {
    /// What to bind: any port, of the relay's family of addresses.
    pub local: SocketAddr,
    pub relay: SocketAddr,
}

/// Looks up `host:port`. It takes IPv4 where a name has both: that is what a relay binds unless it is told otherwise.
pub(crate) async fn look_up(address: &str) -> io::Result<Ends> {
    let relay = lookup_host(address).await?.min_by_key(SocketAddr::is_ipv6);
    let relay = relay.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "the host has no address"))?;
    let any = if relay.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    Ok(Ends { local: SocketAddr::new(any, 0), relay })
}
