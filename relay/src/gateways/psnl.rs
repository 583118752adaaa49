//! The two TCP ports, and a task for each console that carries its bytes.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use baton_internal::CloseFrame;
use baton_internal::{Code, Error, Millis};
use baton_psnl::{ConsoleConnection, Counters, Wrapping};
use prometheus::IntCounter;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{info, warn};

use super::in_process::InProcess;
use super::open_sockets::OpenSockets;
use super::socket::{listen, tune};
use crate::admission::Admitter;
use crate::metrics::Metrics;
use crate::random_secret;
use crate::rooms::Directory;

/// The most bytes a millisecond that are read: seven times an emulator's full line, at six bytes for each.
const READ_RATE: f64 = 256.0;
/// How far reading may run ahead of that rate.
const READ_BURST: Millis = 100.0;
/// Answers that the socket has not taken, at which nothing more is read.
const UNSENT_BYTES: usize = 16 << 10;
/// How long a connection that has ended may take to deliver its goodbye.
const LINGER: Duration = Duration::from_secs(1);

/// Takes the raw port and the next. The error names the one at fault.
pub(crate) fn bind(wanted: SocketAddr) -> Result<(SocketAddr, [std::net::TcpListener; 2]), (SocketAddr, io::Error)> {
    let pair = || {
        let raw = listen(wanted).map_err(|error| (wanted, error))?;
        let address = raw.local_addr().map_err(|error| (wanted, error))?;
        let port = address.port().checked_add(1).ok_or((wanted, io::Error::other("PSNL needs the next port too")))?;
        let next = SocketAddr::new(wanted.ip(), port);
        Ok((address, [raw, listen(next).map_err(|error| (next, error))?]))
    };
    // The port after a free one may be taken.
    let retries = if wanted.port() == 0 { 64 } else { 0 };
    (0..retries).find_map(|_| pair().ok()).map_or_else(pair, Ok)
}

/// What every console's task needs.
pub(super) struct Gateway {
    admitter: Arc<Admitter>,
    /// Says when the relay is stopping.
    directory: Arc<Directory>,
    backlog_bytes: usize,
    /// In the order of [`Counters::named`].
    counters: [IntCounter; 5],
}

impl Gateway {
    pub fn new(admitter: Arc<Admitter>, directory: Arc<Directory>, backlog_bytes: usize, metrics: &Metrics) -> Self {
        let counter = |(help, _): (&str, u64)| {
            metrics.inspected_counter(&format!("baton_{}_total", help.to_lowercase().replace(' ', "_")), help)
        };
        Self { admitter, directory, backlog_bytes, counters: Counters::default().named().map(counter) }
    }

    /// Adds what is new in one console's counters to the relay's.
    fn count(&self, told: &mut Counters, now: Counters) {
        if *told != now {
            let pairs = told.named().into_iter().zip(now.named());
            pairs.zip(&self.counters).for_each(|(((_, old), (_, new)), counter)| counter.inc_by(new - old));
            *told = now;
        }
    }
}

/// Serves until the future is dropped. Each console holds one of `sockets`.
pub(super) fn serve(
    [raw, protobuf]: [std::net::TcpListener; 2],
    gateway: Arc<Gateway>,
    sockets: Arc<OpenSockets>,
) -> io::Result<impl Future<Output = ()>> {
    let (raw, protobuf) = (TcpListener::from_std(raw)?, TcpListener::from_std(protobuf)?);
    Ok(async move {
        let mut consoles = JoinSet::new();
        loop {
            let (accepted, wrapping) = tokio::select! {
                accepted = raw.accept() => (accepted, Wrapping::Raw),
                accepted = protobuf.accept() => (accepted, Wrapping::Protobuf),
            };
            match (accepted, sockets.try_permit()) {
                (Ok((tcp, address)), Some(permit)) if !gateway.directory.is_stopping() => {
                    let Some(socket) = sockets.count(permit, address, false) else { continue };
                    let console = carry(tcp, address, wrapping, gateway.clone());
                    consoles.spawn(async { (console.await, drop(socket)) });
                }
                (Err(error), _) if error.kind() != ErrorKind::ConnectionAborted => {
                    warn!(%error, "cannot accept a console");
                    sleep(Duration::from_millis(250)).await;
                }
                _ => {}
            }
            while consoles.try_join_next().is_some() {}
        }
    })
}

async fn carry(mut tcp: TcpStream, address: SocketAddr, wrapping: Wrapping, gateway: Arc<Gateway>) {
    // A socket that refuses an option still works.
    let _ = tune(&tcp);
    let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
    let mut transport = InProcess::new(gateway.admitter.clone(), Handle::current(), waker);
    transport.address = Some(address.ip().to_canonical());
    let mut console = ConsoleConnection::new(0.0, wrapping, random_secret(), gateway.backlog_bytes);
    let (origin, mut read_at, mut told) = (Instant::now(), 0.0, Counters::default());
    let mut timer = pin!(sleep_until(origin));
    poll_fn(|cx| {
        let now = origin.elapsed().as_secs_f64() * 1000.0;
        if let Err(error) = read(&mut tcp, cx, &mut console, now, &mut read_at) {
            console.end(now, Error::new(Code::Left, error.to_string()));
        }
        console.pump(now, &mut transport);
        write(&mut tcp, cx, console.output());
        gateway.count(&mut told, console.counters());
        // The room has said its last word to a seat that is not live.
        if console.is_idle() && gateway.directory.is_stopping() || console.is_over() {
            return Poll::Ready(());
        }
        let due =
            console.poll_timeout().into_iter().chain((read_at > now).then_some(read_at)).fold(now + 1000.0, f64::min);
        timer.as_mut().reset(origin + Duration::from_secs_f64(due.max(now + 1.0) / 1000.0));
        if timer.as_mut().poll(cx).is_ready() {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
    if let Some(why) = console.ended.as_ref().filter(|_| console.has_seat()) {
        let Counters { crc_errors, resyncs, resends, refused, .. } = told;
        info!(%address, reason = ?why.close_reason(), crc_errors, resyncs, resends, refused, "a console's link ended");
    }
    let _ = timeout(LINGER, linger(tcp, console.output())).await;
}

/// One read, so that a flood takes turns with everything else.
fn read(
    tcp: &mut TcpStream,
    cx: &mut Context,
    console: &mut ConsoleConnection,
    now: Millis,
    read_at: &mut Millis,
) -> io::Result<()> {
    if console.ended.is_some() || now < *read_at || console.output().len() >= UNSENT_BYTES {
        return Ok(());
    }
    let mut buffer = [0; 4096];
    let mut buffer = ReadBuf::new(&mut buffer);
    if Pin::new(tcp).poll_read(cx, &mut buffer)?.is_ready() {
        if buffer.filled().is_empty() {
            return Err(io::Error::other("the connection was closed"));
        }
        *read_at = read_at.max(now - READ_BURST) + buffer.filled().len() as f64 / READ_RATE;
        console.handle_bytes(now, buffer.filled());
        cx.waker().wake_by_ref();
    }
    Ok(())
}

/// After a failure the bytes are dropped, and the read that follows finds the cause.
fn write(tcp: &mut TcpStream, cx: &mut Context, output: &mut Vec<u8>) {
    while !output.is_empty()
        && let Poll::Ready(written) = Pin::new(&mut *tcp).poll_write(cx, output)
    {
        output.drain(..written.unwrap_or(output.len()));
    }
}

/// Dropping a socket with unread bytes resets it, which can lose what was last written.
async fn linger(mut tcp: TcpStream, unsent: &[u8]) -> io::Result<()> {
    tcp.write_all(unsent).await?;
    tcp.shutdown().await?;
    while tcp.read(&mut [0; 512]).await? > 0 {}
    Ok(())
}
