//! How a [`Client`](crate::Client) reaches its room.

mod degraded;
#[cfg(feature = "room")]
mod local;
pub(crate) mod pipe;

use bytes::Bytes;
pub use degraded::Degraded;
#[cfg(feature = "room")]
pub use local::LocalTransport;
pub use pipe::Network;

use crate::{CloseFrame, Millis, Packet};

/// A connection that can be opened again and again. No method blocks.
///
/// Methods that are added later will have a default.
pub trait Transport {
    /// Starts a new connection, to `room` if one is named. Nothing from an earlier one may follow.
    fn connect(&mut self, now: Millis, room: Option<&str>);

    /// Sends a message on the open connection.
    fn send(&mut self, now: Millis, packet: Packet);

    /// Ends the connection after what has been sent. Code 1000 means that the page or game is
    /// closing; any other, that it will try again. No event need follow.
    fn close(&mut self, now: Millis, code: u16);

    /// The next thing that happened, if any.
    fn poll(&mut self, now: Millis) -> Option<TransportEvent>;

    /// When `poll` will have something even if nothing arrives from outside.
    fn poll_timeout(&self) -> Option<Millis> {
        None
    }

    /// Whether packets that are not `reliable` may be lost or reordered. The room must think the same.
    fn is_lossy(&self) -> bool {
        false
    }

    /// Whether a connection that began reliable can lose such packets from now on. The client tells the room.
    fn has_become_lossy(&self) -> bool {
        false
    }

    /// What carries the session now, such as `websocket`. It is empty if the transport does not say.
    fn name(&self) -> &'static str {
        ""
    }
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn connect(&mut self, now: Millis, room: Option<&str>) {
        (**self).connect(now, room);
    }

    fn send(&mut self, now: Millis, packet: Packet) {
        (**self).send(now, packet);
    }

    fn close(&mut self, now: Millis, code: u16) {
        (**self).close(now, code);
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        (**self).poll(now)
    }

    fn poll_timeout(&self) -> Option<Millis> {
        (**self).poll_timeout()
    }

    fn is_lossy(&self) -> bool {
        (**self).is_lossy()
    }

    fn has_become_lossy(&self) -> bool {
        (**self).has_become_lossy()
    }

    fn name(&self) -> &'static str {
        (**self).name()
    }
}

/// What a [`Transport`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportEvent {
    /// The connection is open.
    Open,
    /// A text or binary message arrived.
    Message(Bytes),
    /// The connection ended, or could not be made.
    Closed {
        /// The WebSocket close code; 1006 if there was none.
        code: u16,
        /// The close reason, or what went wrong in words.
        reason: String,
    },
}

/// The event for a message that has arrived.
pub fn received(message: Vec<u8>) -> TransportEvent {
    TransportEvent::Message(crate::wire::shared_bytes(message))
}

/// The event for a connection that was closed because of `error`.
pub fn closed(error: &crate::Error) -> TransportEvent {
    TransportEvent::Closed { code: error.close_code(), reason: error.close_reason() }
}

impl TransportEvent {
    pub(crate) fn len(&self) -> usize {
        if let Self::Message(bytes) = self { bytes.len() } else { 0 }
    }
}

/// The earlier of two deadlines.
pub(crate) fn earliest(a: Option<Millis>, b: Option<Millis>) -> Option<Millis> {
    a.into_iter().chain(b).reduce(f64::min)
}
