//! The browser's WebSocket (`web/lib/socket.js`), or the offline room, as the core's [`Transport`].

use baton_internal::{Millis, Packet, Transport, TransportEvent, transport};
use wasm_bindgen::prelude::*;

use super::interface::{OwnedBytes, Text, interface};
use crate::polled::Polled;

interface! {
    /// A connection that can be opened again and again: a WebSocket, or the offline room.
    JsTransport as "Transport" {
        fn connect(now: f64, room: Option<Text>);
        fn send(now: f64, message: OwnedBytes, reliable: bool);
        fn close(now: f64, code: u16);
        fn poll(now: f64) -> Polled;
        /// The message or the close reason that `poll` announced.
        fn take() -> OwnedBytes;
        /// The close code that `poll` announced.
        fn code() -> u16;
        /// When `poll` will have something even if nothing arrives.
        fn timeout() -> f64;
        /// Whether a message that is not `reliable` may be lost on this connection.
        fn lossy() -> bool;
    }
}

impl Transport for JsTransport {
    fn connect(&mut self, now: Millis, room: Option<&str>) {
        JsTransport::connect(self, now, room);
    }

    fn send(&mut self, now: Millis, packet: Packet) {
        // A copy, since the transport may keep it, or be in this very module, whose views end when its memory grows.
        JsTransport::send(self, now, packet.bytes.to_vec(), packet.reliable);
    }

    fn close(&mut self, now: Millis, code: u16) {
        JsTransport::close(self, now, code);
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        Some(match JsTransport::poll(self, now) {
            Polled::Nothing => return None,
            Polled::Open => TransportEvent::Open,
            Polled::Message => transport::received(self.take()),
            Polled::Closed => {
                TransportEvent::Closed { code: self.code(), reason: String::from_utf8(self.take()).unwrap_or_default() }
            }
        })
    }

    fn poll_timeout(&self) -> Option<Millis> {
        Some(self.timeout()).filter(|at| at.is_finite())
    }

    fn has_become_lossy(&self) -> bool {
        self.lossy()
    }
}
