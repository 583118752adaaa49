//! One WebTransport session on a QUIC connection of its own: a stream each way, and datagrams.

use std::collections::VecDeque;
use std::error::Error;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use futures_util::future::{Either, select};
use futures_util::stream::{self, Stream, StreamExt, unfold};
use quinn::{Connection, RecvStream, SendStream};
use tokio::io::AsyncReadExt;
use url::Url;
use web_transport_proto::{ConnectRequest, ConnectResponse, Frame, Settings, VarInt};

use super::route::Ticket;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

/// A session is named by its request's stream, which is the connection's first. Every datagram starts with this.
const SESSION: u8 = 0;
const H3_NO_ERROR: u32 = 0x100;

/// What QUIC has not taken, above which the session is of no use. Senders stop at a quarter of it.
const UNSENT_BYTES: usize = 1 << 20;

type Incoming = Pin<Box<dyn Stream<Item = Arrival> + Send>>;

/// What came over a [`Link`].
pub enum Arrival {
    /// A message on the stream, and its number.
    Stream(u32, Bytes),
    /// A datagram.
    Datagram(Bytes),
    /// A message on the stream is above the limit. Nothing follows.
    TooLarge,
    /// The session has ended or failed. Nothing follows.
    Ended,
}

/// An open session. Dropping it closes it.
pub struct Link {
    connection: Connection,
    stream: SendStream,
    unsent: VecDeque<Bytes>,
    unsent_bytes: usize,
    has_failed: bool,
    messages: Incoming,
    datagrams: Incoming,
    /// HTTP/3's control stream, and the request's. The session ends with either.
    _held: (SendStream, (SendStream, RecvStream)),
}

impl Link {
    /// The relay's side of the handshake. Messages on the stream may have up to `message_bytes`.
    pub async fn accept(connection: Connection, message_bytes: usize) -> Result<(Ticket, Self), Failure> {
        // An unread datagram keeps its whole packet in memory, however small it is, and QUIC's limit does not count
        // that. So only the newest waits for the ticket, which a client's first probe may overtake.
        let mut newest = None;
        let keep_newest = async {
            loop {
                match connection.read_datagram().await {
                    Ok(datagram) => newest = Some(datagram),
                    Err(error) => return error,
                }
            }
        };
        let (ticket, mut link) =
            match select(pin!(keep_newest), pin!(Self::read_ticket(connection.clone(), message_bytes))).await {
                Either::Left((error, _)) => return Err(error.into()),
                Either::Right((accepted, _)) => accepted?,
            };
        let later = std::mem::replace(&mut link.datagrams, Box::pin(stream::empty()));
        link.datagrams = Box::pin(stream::iter(newest.map(of_session)).chain(later));
        Ok((ticket, link))
    }

    async fn read_ticket(connection: Connection, message_bytes: usize) -> Result<(Ticket, Self), Failure> {
        let control = send_settings(&connection).await?;
        let mut request = connection.accept_bi().await?;
        ConnectRequest::read(&mut request.1).await?;
        ConnectResponse::OK.write(&mut request.0).await?;
        let mut stream = connection.accept_bi().await?;
        let kind = (Frame(VarInt::read(&mut stream.1).await?), VarInt::read(&mut stream.1).await?);
        if kind != (Frame::WEBTRANSPORT, SESSION.into()) {
            return Err("the stream is not the session's".into());
        }
        let mut ticket = Ticket::default();
        stream.1.read_exact(&mut ticket).await?;
        Ok((ticket, Self::new(connection, stream, (control, request), message_bytes)))
    }

    /// The client's side.
    pub async fn open(connection: Connection, url: Url, ticket: Ticket, message_bytes: usize) -> Result<Self, Failure> {
        let control = send_settings(&connection).await?;
        let mut request = connection.open_bi().await?;
        ConnectRequest::new(url).write(&mut request.0).await?;
        if !ConnectResponse::read(&mut request.1).await?.status.is_success() {
            return Err("the session was refused".into());
        }
        let (mut stream, mut first) = (connection.open_bi().await?, Vec::new());
        Frame::WEBTRANSPORT.encode(&mut first);
        first.extend([SESSION].into_iter().chain(ticket));
        stream.0.write_all(&first).await?;
        Ok(Self::new(connection, stream, (control, request), message_bytes))
    }

    fn new(
        connection: Connection,
        (stream, incoming): (SendStream, RecvStream),
        held: (SendStream, (SendStream, RecvStream)),
        message_bytes: usize,
    ) -> Self {
        let messages = unfold(incoming, move |mut incoming| async move {
            let arrival = read_message(&mut incoming, message_bytes).await.unwrap_or(Arrival::Ended);
            Some((arrival, incoming))
        });
        let datagrams = unfold(connection.clone(), |connection| async move {
            let arrival = connection.read_datagram().await.map_or(Arrival::Ended, of_session);
            Some((arrival, connection))
        });
        Self {
            connection,
            stream,
            unsent: VecDeque::new(),
            unsent_bytes: 0,
            has_failed: false,
            messages: Box::pin(messages),
            datagrams: Box::pin(datagrams),
            _held: held,
        }
    }

    /// The size of the largest datagram that the path takes.
    pub fn datagram_bytes(&self) -> usize {
        self.connection.max_datagram_size().unwrap_or(0).saturating_sub(size_of_val(&SESSION))
    }

    /// Sends a datagram. One that cannot be sent is lost like any other.
    pub fn send_datagram(&self, datagram: &[u8]) {
        let _ = self.connection.send_datagram([&[SESSION], datagram].concat().into());
    }

    /// Queues bytes for the stream, until the next [`flush`](Self::flush).
    pub fn send_stream(&mut self, bytes: Bytes) {
        self.has_failed |= self.unsent_bytes > UNSENT_BYTES;
        if !self.has_failed {
            self.unsent_bytes += bytes.len();
            self.unsent.push_back(bytes);
        }
    }

    /// Gives QUIC what it will take. `cx` is woken when it will take more, or to find a failure in `poll_recv`.
    pub fn flush(&mut self, cx: &mut Context) {
        while !self.has_failed
            && let Some(bytes) = self.unsent.front_mut()
            && let Poll::Ready(outcome) = Pin::new(&mut self.stream).poll_write(cx, bytes)
        {
            self.has_failed = outcome.is_err();
            let written = outcome.unwrap_or(0);
            bytes.advance(written);
            self.unsent_bytes -= written;
            self.unsent.pop_front_if(|bytes| bytes.is_empty());
        }
        if self.has_failed {
            cx.waker().wake_by_ref();
        }
    }

    /// The next thing that came. The stream is read only if the caller `takes_stream`.
    pub fn poll_recv(&mut self, cx: &mut Context, takes_stream: bool) -> Poll<Arrival> {
        self.flush(cx);
        if self.has_failed {
            return Poll::Ready(Arrival::Ended);
        }
        let mut next = if takes_stream { self.messages.as_mut().poll_next(cx) } else { Poll::Pending };
        if next.is_pending() {
            next = self.datagrams.as_mut().poll_next(cx);
        }
        next.map(|arrival| arrival.unwrap_or(Arrival::Ended))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.connection.close(H3_NO_ERROR.into(), b"");
    }
}

fn of_session(datagram: Bytes) -> Arrival {
    if datagram.first() == Some(&SESSION) { Arrival::Datagram(datagram.slice(1..)) } else { Arrival::Ended }
}

/// The other end's settings are left unread: an end that lacks WebTransport never gets as far as an answered probe.
async fn send_settings(connection: &Connection) -> Result<SendStream, Failure> {
    let (mut control, mut settings) = (connection.open_uni().await?, Settings::default());
    settings.enable_webtransport(1);
    settings.write(&mut control).await?;
    Ok(control)
}

async fn read_message(stream: &mut RecvStream, most: usize) -> Result<Arrival, Failure> {
    let (number, length) = (stream.read_u32_le().await?, stream.read_u32_le().await? as usize);
    if length > most {
        return Ok(Arrival::TooLarge);
    }
    let mut message = vec![0; length];
    stream.read_exact(&mut message).await?;
    Ok(Arrival::Stream(number, message.into()))
}
