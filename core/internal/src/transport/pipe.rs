//! One direction of a bad link. `web/lib/degraded.js` does the same for a page.

use std::collections::VecDeque;

use crate::Millis;
use crate::model::convert::record;
use crate::wire::frame::PACKET_OVERHEAD;

record! {
    /// How bad a link is. `default()` is a perfect one.
    #[non_exhaustive]
    pub struct Network {
        /// Added round-trip time in milliseconds.
        pub lag: Millis,
        /// The most that chance adds to a round trip, in milliseconds.
        pub jitter: Millis,
        /// The share of packets lost in each direction, from 0 to 1. A lost reliable packet comes
        /// late and holds up those behind it, as on TCP; an unreliable one never comes.
        pub loss: f64,
        /// Bytes a second in each direction, headers included.
        pub bandwidth: Option<f64>,
    }
}

impl Network {
    /// A link with this round-trip time, jitter and loss.
    pub fn new(lag: Millis, jitter: Millis, loss: f64) -> Self {
        Self { lag, jitter, loss, bandwidth: None }
    }

    /// A busy café: 80 ms, 60 ms of jitter, 3% loss.
    pub fn crowded_wifi() -> Self {
        Self::new(80.0, 60.0, 0.03)
    }

    /// The same link, carrying at most `bytes_per_second`.
    #[must_use]
    pub fn limited_to(self, bytes_per_second: f64) -> Self {
        Self { bandwidth: Some(bytes_per_second), ..self }
    }
}

pub(crate) struct Pipe<T> {
    pub network: Network,
    random: fastrand::Rng,
    /// In order of arrival.
    pub queue: VecDeque<(Millis, T)>,
    /// When the wire has carried all that it was given.
    free_at: Millis,
    ordered_at: Millis,
}

impl<T> Pipe<T> {
    pub fn new(network: Network, seed: u64) -> Self {
        Self { network, random: fastrand::Rng::with_seed(seed), queue: VecDeque::new(), free_at: 0.0, ordered_at: 0.0 }
    }

    pub fn push(&mut self, now: Millis, item: T, bytes: usize, reliable: bool) {
        let Network { lag, jitter, loss, bandwidth } = self.network;
        let wire_time = bandwidth.map_or(0.0, |rate| (bytes + PACKET_OVERHEAD) as f64 * 1000.0 / rate.max(1.0));
        self.free_at = self.free_at.max(now) + wire_time;
        let mut arrival = self.free_at + (lag + jitter * self.random.f64()).max(0.0) / 2.0;
        while self.random.f64() < loss.min(0.9) {
            if !reliable {
                return;
            }
            // The sender learns of the gap a round trip after its next packet, taken to leave 50 ms later.
            arrival += 50.0 + 1.25 * lag.max(0.0);
        }
        if reliable {
            arrival = arrival.max(self.ordered_at);
            self.ordered_at = arrival;
        }
        let place = self.queue.partition_point(|(at, _)| *at <= arrival);
        self.queue.insert(place, (arrival, item));
    }

    pub fn pop(&mut self, now: Millis) -> Option<T> {
        self.queue.pop_front_if(|(at, _)| *at <= now).map(|(_, item)| item)
    }

    pub fn next_at(&self) -> Option<Millis> {
        self.queue.front().map(|(at, _)| *at)
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        (self.free_at, self.ordered_at) = (0.0, 0.0);
    }
}
