//! The session protocol over `ws://` and `wss://`.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use baton_core::{Millis, Packet, Result, Transport, TransportEvent};
use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message, Utf8Bytes};
use tokio_tungstenite::{Connector, MaybeTlsStream, WebSocketStream, connect_async_tls_with_config};
use url::{Position, Url};

use crate::limits::{ABNORMAL, LINGER, MESSAGE_BYTES};
use crate::tls;

/// tungstenite zeroes this much before each read, so its default of 128 KiB is slow as well as large.
const READ_BYTES: usize = 4096;

type Stream = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub(super) struct WebSocket {
    endpoint: Url,
    runtime: Handle,
    waker: Waker,
    state: State,
    /// What the socket has not taken yet. The client bounds it: it waits for the room's acknowledgements.
    unsent: VecDeque<Message>,
}

enum State {
    Closed,
    Connecting(JoinHandle<tungstenite::Result<Stream>>),
    Open(Box<Stream>),
}

impl WebSocket {
    /// `url` is where the relay is served, with or without `/ws`.
    pub fn new(mut url: Url, runtime: Handle, waker: Waker) -> Self {
        let scheme = if matches!(url.scheme(), "wss" | "https") { "wss" } else { "ws" };
        url.set_scheme(scheme).expect("these schemes can replace each other");
        url.set_path(&format!("{}/ws", url.path().trim_end_matches('/').trim_end_matches("/ws")));
        url.set_query(None);
        url.set_fragment(None);
        Self { endpoint: url, runtime, waker, state: State::Closed, unsent: VecDeque::new() }
    }

    /// Tells the relay that this client understands `extra`.
    #[cfg(feature = "webtransport")]
    pub fn asking_for(mut self, extra: &str) -> Self {
        self.endpoint.set_query(Some(extra));
        self
    }

    fn poll_event(&mut self) -> Poll<Result<TransportEvent, String>> {
        let cx = &mut Context::from_waker(&self.waker);
        match &mut self.state {
            State::Closed => Poll::Pending,
            State::Connecting(task) => {
                let stream = ready!(Pin::new(task).poll(cx)).map_err(|error| error.to_string())?;
                let address = &self.endpoint[..Position::AfterPath];
                let stream = stream.map_err(|error| format!("cannot connect to {address}: {error}"))?;
                self.state = State::Open(Box::new(stream));
                Poll::Ready(Ok(TransportEvent::Open))
            }
            State::Open(stream) => loop {
                let message = ready!(stream.poll_next_unpin(cx)).ok_or("the connection ended")?;
                return Poll::Ready(Ok(match message.map_err(|error| error.to_string())? {
                    Message::Close(frame) => {
                        let (code, reason) =
                            frame.map_or((ABNORMAL, String::new()), |f| (f.code.into(), f.reason.to_string()));
                        TransportEvent::Closed { code, reason }
                    }
                    data @ (Message::Text(_) | Message::Binary(_)) => TransportEvent::Message(data.into_data()),
                    // tungstenite answers pings itself.
                    _ => continue,
                }));
            },
        }
    }

    /// A failed write is not reported: the read that follows finds the cause, which may be a close frame.
    fn write(&mut self) {
        let State::Open(stream) = &mut self.state else { return };
        let cx = &mut Context::from_waker(&self.waker);
        unbudgeted(|| {
            while stream.poll_ready_unpin(cx).is_ready()
                && let Some(message) = self.unsent.pop_front()
            {
                let _ = stream.start_send_unpin(message);
            }
            let _ = stream.poll_flush_unpin(cx);
        });
    }
}

impl Transport for WebSocket {
    fn connect(&mut self, now: Millis, room: Option<&str>) {
        self.close(now, 1001);
        // The hello names the room too; this copy lets a proxy route by it.
        let mut url = self.endpoint.clone();
        if let Some(room) = room {
            url.query_pairs_mut().append_pair("room", room);
        }
        self.state = State::Connecting(self.runtime.spawn(dial(url.into())));
    }

    fn send(&mut self, _: Millis, packet: Packet) {
        let text = packet.text.then(|| Utf8Bytes::try_from(packet.bytes.clone()).ok()).flatten();
        self.unsent.push_back(text.map_or(Message::Binary(packet.bytes), Message::Text));
        self.write();
    }

    fn close(&mut self, _: Millis, code: u16) {
        // Written here and now if the socket can take it, because the process may be about to exit.
        self.unsent.push_back(Message::Close(Some(CloseFrame { code: code.into(), reason: "".into() })));
        self.write();
        let unsent = std::mem::take(&mut self.unsent);
        match std::mem::replace(&mut self.state, State::Closed) {
            State::Closed => {}
            State::Connecting(task) => task.abort(),
            State::Open(stream) => {
                self.runtime.spawn(async { tokio::time::timeout(LINGER, linger(stream, unsent)).await });
            }
        }
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        let Poll::Ready(event) = unbudgeted(|| self.poll_event()) else {
            self.write();
            return None;
        };
        let event = event.unwrap_or_else(|reason| TransportEvent::Closed { code: ABNORMAL, reason });
        if matches!(event, TransportEvent::Closed { .. }) {
            self.close(now, 1000);
        }
        Some(event)
    }

    fn name(&self) -> &'static str {
        "websocket"
    }
}

/// tokio lets one task touch only so many sockets before it yields, which would starve most of the
/// rooms in a task that updates many.
pub(super) fn unbudgeted<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::unconstrained(async { work() }).now_or_never().expect("the block awaits nothing")
}

async fn dial(url: String) -> tungstenite::Result<Stream> {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BYTES)
        .max_message_size(Some(MESSAGE_BYTES))
        .max_frame_size(Some(MESSAGE_BYTES));
    let connector = if url.starts_with("wss:") { Connector::Rustls(tls::client_config()) } else { Connector::Plain };
    let no_delay = true;
    Ok(connect_async_tls_with_config(url, Some(config), no_delay, Some(connector)).await?.0)
}

/// Dropping a socket with unread bytes resets it, which can lose what was last written.
async fn linger(mut stream: Box<Stream>, unsent: VecDeque<Message>) -> tungstenite::Result<()> {
    for message in unsent {
        stream.feed(message).await?;
    }
    stream.flush().await?;
    while stream.next().await.transpose()?.is_some() {}
    Ok(())
}
