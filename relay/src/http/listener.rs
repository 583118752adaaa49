//! Accepts sockets and serves HTTP on them until they upgrade.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::config::Config;
use crate::gateways::{OpenSockets, Socket, tune};

/// The size of an HTTP request's line and headers.
const REQUEST_BYTES: usize = 64 << 10;
/// How long a connection is kept between requests. A load balancer that reuses one just as it is closed answers
/// 502, so it must be the first to close. Google's keeps them for 600 s, and Railway's for 900.
const IDLE: Duration = Duration::from_secs(920);
/// Past this many HTTP connections, each new one closes the oldest as soon as that is idle.
const KEPT: usize = 1024;
/// How many times its patience such a connection gets to finish its answer: five minutes by default.
const LAST_ANSWER: u32 = 30;

/// Dropping this future closes the listener and every socket that has not upgraded.
pub(crate) async fn serve(listener: TcpListener, router: Router, sockets: &OpenSockets, config: &Config) {
    let patience = Duration::from_millis(config.handshake_timeout.into());
    let (mut connections, crowded) = (JoinSet::new(), Arc::new(Notify::new()));
    loop {
        let permit = sockets.permit().await;
        match listener.accept().await {
            Ok((tcp, address)) => {
                let Some(socket) = sockets.count(permit, address, config.address_header.is_some()) else { continue };
                while connections.try_join_next().is_some() {}
                if connections.len() >= KEPT {
                    crowded.notify_one();
                }
                connections.spawn(answer(tcp, socket, router.clone(), patience, crowded.clone()));
            }
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                warn!(%error, "cannot accept a connection");
                // Most likely it is out of file descriptors, and idle connections hold some.
                crowded.notify_waiters();
                sleep(Duration::from_millis(250)).await;
            }
        }
    }
}

/// The socket has `patience` for its first request.
///
/// hyper is driven here rather than by `axum::serve`, which has no time-out for a request that
/// never ends and hides the socket that a room wants to own.
async fn answer(tcp: TcpStream, socket: Socket, router: Router, patience: Duration, crowded: Arc<Notify>) {
    // A socket that refuses an option still works.
    let _ = tune(&tcp);
    let (router, asked) = (TowerToHyperService::new(router), AtomicBool::new(false));
    let service = service_fn(|mut request| {
        asked.store(true, Relaxed);
        request.extensions_mut().insert(socket.clone());
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(REQUEST_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(tcp), service).with_upgrades());
    let mut evicted = pin!(crowded.notified());
    evicted.as_mut().enable();
    // What goes wrong here is the peer's doing, and hyper has answered it.
    tokio::select! {
        _ = &mut connection => return,
        () = sleep(patience) => {}
    }
    if asked.load(Relaxed) {
        tokio::select! {
            _ = &mut connection => return,
            () = evicted => connection.as_mut().graceful_shutdown(),
        }
        let _ = timeout(LAST_ANSWER * patience, connection).await;
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_crowded_relay_does_not_wait_for_ever_on_a_slow_reader() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut reader = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        reader.write_all(b"GET / HTTP/1.1\r\nHost: relay\r\n\r\n").await.unwrap();
        let ((tcp, address), sockets) = (
            listener.accept().await.unwrap(),
            OpenSockets::new(&Config::default(), crate::metrics::Metrics::new(&[]).into()),
        );
        tcp.readable().await.unwrap();
        let socket = sockets.count(sockets.permit().await, address, false).unwrap();
        let (router, crowded) = (Router::new().fallback(async || vec![0_u8; 32 << 20]), Arc::new(Notify::new()));
        let answering = tokio::spawn(answer(tcp, socket, router, Duration::from_millis(20), crowded.clone()));
        reader.read_u8().await.unwrap();
        crowded.notify_one();
        timeout(Duration::from_secs(30), answering).await.expect("the socket is still held").unwrap();
    }
}
