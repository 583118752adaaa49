//! A WebSocket, read and written by whoever holds it.

use std::future::poll_fn;
use std::io::{self, ErrorKind::WouldBlock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use baton_internal::CloseFrame as _;
use baton_internal::{Code, Error};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::error::{CapacityError, ProtocolError};
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig, WebSocketContext};
use tokio_tungstenite::tungstenite::{Error as WsError, Message};

use super::open_sockets::Socket;
use super::rate::PerSecond;
use super::tcp::{Blocking, Tcp};
use crate::connection::{Connection, Inbound, Outbound};

/// A move or two. tungstenite keeps this much per socket and zeroes it before each read; its default is 128 KiB.
const READ_BYTES: usize = 128;
/// tungstenite writes only pongs and the close frame. Past this, it keeps just the newest pong.
const CONTROL_BYTES: usize = 4096;
/// Pings and pongs, which the room's limit on messages does not see.
const PINGS_PER_SECOND: u32 = 200;
/// How long a closed connection gets to take its last bytes and answer.
const LINGER: Duration = Duration::from_secs(5);

/// Gives a WebSocket a second way, on a relay that has one.
pub(crate) type AddWebTransport = Box<dyn Fn(WebSocket) -> Box<dyn Connection> + Send + Sync>;

pub(crate) struct WebSocket {
    tcp: Tcp,
    protocol: WebSocketContext,
    pings: PerSecond,
    /// After a fault, where the next frame starts is unknown.
    faulted: bool,
    _counted: Socket,
}

impl WebSocket {
    /// `early` is what the peer sent behind its upgrade request.
    pub fn new(tcp: TcpStream, early: &[u8], message_bytes: usize, counted: Socket) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BYTES)
            .write_buffer_size(0)
            .max_write_buffer_size(CONTROL_BYTES)
            .max_frame_size(Some(message_bytes))
            .max_message_size(Some(message_bytes));
        let protocol = WebSocketContext::new(Role::Server, Some(config));
        Self { tcp: Tcp::new(tcp, early), protocol, pings: PerSecond::new(), faulted: false, _counted: counted }
    }

    fn fault(&mut self, code: Code, message: String) -> Inbound {
        self.faulted = true;
        Inbound::Fault(Error::new(code, message))
    }

    /// Dropping a socket with unread bytes resets it, and the peer may never see the reason.
    async fn linger(&mut self) -> io::Result<u64> {
        self.tcp.set_polled(false);
        poll_fn(|cx| self.poll_flush(cx)).await;
        // Godot reports no close code if the end of the stream comes in the same read.
        while !self.faulted && !matches!(poll_fn(|cx| self.poll_recv(cx)).await, Inbound::Gone { .. }) {}
        let Some(tcp) = self.tcp.watched() else { return Ok(0) };
        tcp.shutdown().await?;
        tokio::io::copy(tcp, &mut tokio::io::sink()).await
    }
}

impl Connection for WebSocket {
    fn poll_recv(&mut self, cx: &mut Context) -> Poll<Inbound> {
        Poll::Ready(match self.protocol.read(&mut Blocking(&mut self.tcp, cx)) {
            Ok(data @ (Message::Text(_) | Message::Binary(_))) => Inbound::Message(data.into_data()),
            Ok(Message::Close(frame)) => {
                Inbound::Gone { clean: frame.is_none_or(|frame| matches!(frame.code.into(), 1000_u16 | 1001)) }
            }
            // tungstenite answers a ping itself. Either is a sign of life.
            Ok(_) if self.pings.allows(PINGS_PER_SECOND) => Inbound::Pong,
            Ok(_) => self.fault(Code::Limit, format!("too fast: pings are limited to {PINGS_PER_SECOND} a second")),
            Err(WsError::Io(error)) if error.kind() == WouldBlock => return Poll::Pending,
            Err(WsError::Capacity(CapacityError::MessageTooLong { max_size, .. })) => {
                self.fault(Code::Limit, format!("too large: a message is limited to {max_size} bytes"))
            }
            Err(WsError::Utf8(_)) => self.fault(Code::Invalid, "a text frame must be UTF-8".into()),
            Err(WsError::Protocol(error)) if error != ProtocolError::ResetWithoutClosingHandshake => {
                self.fault(Code::Invalid, format!("not a valid WebSocket frame: {error}"))
            }
            Err(_) => Inbound::Gone { clean: false },
        })
    }

    /// Not through tungstenite, which would check every list for UTF-8 again for each peer, and keep
    /// a buffer for each as large as the largest message that it was ever sent.
    fn send(&mut self, outbound: Outbound) {
        let (opcode, payload) = match &outbound {
            Outbound::Ping => (OpCode::Control(Control::Ping), &[][..]),
            Outbound::Packet(packet) => {
                (OpCode::Data(if packet.text { Data::Text } else { Data::Binary }), &*packet.bytes)
            }
        };
        let (header, length) = (FrameHeader { opcode, ..FrameHeader::default() }, payload.len() as u64);
        let mut frame = Vec::with_capacity(header.len(length) + payload.len());
        header.format(length, &mut frame).expect("a Vec takes any bytes");
        frame.extend_from_slice(payload);
        self.tcp.queue(frame);
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<()> {
        match self.protocol.flush(&mut Blocking(&mut self.tcp, cx)) {
            Err(WsError::Io(error)) if error.kind() == WouldBlock => Poll::Pending,
            _ => self.tcp.poll_flush(cx).map(drop),
        }
    }

    fn set_polled(&mut self, polled: bool) {
        self.tcp.set_polled(polled);
    }

    fn close(mut self: Box<Self>, why: Error) {
        let frame = CloseFrame { code: why.close_code().into(), reason: why.close_reason().into() };
        // What cannot go at once is kept for the flush that follows.
        let _ = self.protocol.close(&mut Blocking(&mut self.tcp, &mut Context::from_waker(Waker::noop())), Some(frame));
        tokio::spawn(async move { timeout(LINGER, self.linger()).await });
    }
}
