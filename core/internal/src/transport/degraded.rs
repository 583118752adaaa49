use super::pipe::{Network, Pipe};
use super::{Transport, TransportEvent, earliest};
use crate::{Millis, Packet};

/// Makes another transport as bad as a [`Network`], to see how a game feels on it.
pub struct Degraded<T> {
    inner: T,
    up: Pipe<Packet>,
    down: Pipe<TransportEvent>,
}

impl<T: Transport> Degraded<T> {
    /// Wraps `inner`. The seed decides which packets are late or lost.
    pub fn new(inner: T, network: Network, seed: u64) -> Self {
        Self { inner, up: Pipe::new(network.clone(), seed), down: Pipe::new(network, !seed) }
    }

    fn release(&mut self, now: Millis, until: Millis) {
        while let Some(packet) = self.up.pop(until) {
            self.inner.send(now, packet);
        }
    }
}

impl<T: Transport> Transport for Degraded<T> {
    fn connect(&mut self, now: Millis, room: Option<&str>) {
        self.up.clear();
        self.down.clear();
        self.inner.connect(now, room);
    }

    fn send(&mut self, now: Millis, packet: Packet) {
        let (bytes, reliable) = (packet.bytes.len(), packet.reliable);
        self.up.push(now, packet, bytes, reliable);
        self.release(now, now);
    }

    fn close(&mut self, now: Millis, code: u16) {
        self.release(now, f64::INFINITY);
        self.down.clear();
        self.inner.close(now, code);
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        self.release(now, now);
        // What arrives does not say which channel it took, so all of it is delayed and none is dropped.
        while let Some(event) = self.inner.poll(now) {
            let bytes = event.len();
            self.down.push(now, event, bytes, true);
        }
        self.down.pop(now)
    }

    fn poll_timeout(&self) -> Option<Millis> {
        earliest(earliest(self.up.next_at(), self.down.next_at()), self.inner.poll_timeout())
    }

    fn is_lossy(&self) -> bool {
        self.inner.is_lossy()
    }

    fn has_become_lossy(&self) -> bool {
        self.inner.has_become_lossy()
    }

    fn name(&self) -> &'static str {
        self.inner.name()
    }
}
