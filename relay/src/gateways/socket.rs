//! Sockets, set up alike for every gateway.

use std::io;
use std::net::SocketAddr;

use socket2::{Domain, Type};
use tokio::net::TcpStream;

use crate::error::StartError;

/// After a deploy every player comes back at once.
const ACCEPT_QUEUE: i32 = 4096;

pub(crate) fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    // Lets a restarted relay have its port at once. On Windows it would let two relays share one.
    socket.set_reuse_address(cfg!(unix))?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(ACCEPT_QUEUE)?;
    Ok(socket.into())
}

#[cfg(any(feature = "enet", feature = "webtransport"))]
pub(super) fn bind_udp(address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    /// One socket takes every peer's datagrams. The kernel may grant less.
    const SOCKET_BYTES: usize = 4 << 20;
    let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    // A socket that refuses an option still works.
    let _ = socket.set_recv_buffer_size(SOCKET_BYTES).and(socket.set_send_buffer_size(SOCKET_BYTES));
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(socket.into())
}

/// Why the port that `flag` asks for could not be had.
#[cfg_attr(not(any(feature = "enet", feature = "psnl", feature = "webtransport")), allow(dead_code))]
pub(super) fn failure(flag: &'static str, wanted: SocketAddr, error: io::Error) -> StartError {
    match error.kind() {
        io::ErrorKind::AddrInUse => StartError::GatewayPortInUse(wanted.port(), flag),
        _ => StartError::Listen(wanted, error),
    }
}

pub(crate) fn tune(tcp: &TcpStream) -> io::Result<()> {
    tcp.set_nodelay(true)?;
    let socket = socket2::SockRef::from(tcp);
    // Left alone, the kernel queues megabytes of stale state for a slow reader.
    #[cfg(target_os = "linux")]
    {
        socket.set_tcp_notsent_lowat(16 << 10)?;
        socket.set_tcp_user_timeout(Some(std::time::Duration::from_secs(120)))
    }
    #[cfg(not(target_os = "linux"))]
    socket.set_send_buffer_size(128 << 10)
}
