use baton_internal::room::Notice;
use baton_internal::transport::LocalTransport;
use baton_internal::{Rules, Transport};
use wasm_bindgen::prelude::*;

use crate::polled::Polled;

/// A room in this page, with the methods of `web/lib/socket.js`.
#[wasm_bindgen]
pub struct OfflineRoom {
    transport: LocalTransport,
    current: Vec<u8>,
    code: u16,
}

impl OfflineRoom {
    pub(super) fn new(now: f64, name: &str, seed: u32, rules: Option<Box<dyn Rules>>) -> Self {
        Self { transport: LocalTransport::new(now, name, rules, seed.into()), current: Vec::new(), code: 0 }
    }
}

#[wasm_bindgen]
impl OfflineRoom {
    /// Starts a new connection.
    pub fn connect(&mut self, now: f64) {
        self.transport.connect(now, None);
    }

    /// Hands the room a message.
    pub fn send(&mut self, now: f64, bytes: Vec<u8>) {
        self.transport.send(now, baton_internal::packet(bytes.into(), false, true));
    }

    /// Ends the connection.
    pub fn close(&mut self, now: f64, code: u16) {
        self.transport.close(now, code);
    }

    /// The next thing that happened.
    pub fn poll(&mut self, now: f64) -> Polled {
        let polled;
        (polled, self.current, self.code) = Polled::parts_of(self.transport.poll(now));
        polled
    }

    /// The close code that `poll` announced.
    pub fn code(&self) -> u16 {
        self.code
    }

    /// The message or the close reason that `poll` announced.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.current)
    }

    /// When `poll` will have something.
    pub fn timeout(&self) -> f64 {
        self.transport.poll_timeout().unwrap_or(f64::INFINITY)
    }

    /// It loses nothing.
    pub fn lossy(&self) -> bool {
        false
    }

    /// The next error in the rules, which a relay would have logged.
    pub fn failure(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.transport.poll_notice()).find_map(|notice| match notice {
            Notice::Rules(error) => Some(error.message),
            _ => None,
        })
    }
}
