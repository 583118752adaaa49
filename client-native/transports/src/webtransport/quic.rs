//! QUIC's settings, the same at both ends.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::TransportConfig;
use quinn::congestion::{Controller, ControllerFactory, CubicConfig};
use quinn_proto::RttEstimator;

/// WebTransport is a part of HTTP/3.
pub const ALPN: &[u8] = b"h3";

/// The most that an end holds of the other's streams, and of its datagrams. The session's window is 128 KiB.
const STREAM_BYTES: u32 = 256 << 10;
const DATAGRAM_BYTES: usize = 128 << 10;

/// Each end sends a frame every second.
const IDLE: Duration = Duration::from_secs(10);

/// What may be in flight however many packets are lost: about what a new connection may send unasked (RFC 9002).
const LEAST_WINDOW: u64 = 16 << 10;

/// Limits on what one connection can make an end hold.
pub fn transport_config() -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        // The request and the ordered messages; HTTP/3's three streams, and any that a browser opens to test us.
        .max_concurrent_bidi_streams(2_u8.into())
        .max_concurrent_uni_streams(8_u8.into())
        .receive_window(STREAM_BYTES.into())
        .stream_receive_window(STREAM_BYTES.into())
        .send_window((2 * STREAM_BYTES).into())
        .datagram_receive_buffer_size(Some(DATAGRAM_BYTES))
        .datagram_send_buffer_size(DATAGRAM_BYTES)
        .max_idle_timeout(IDLE.try_into().ok())
        // A frame fits the 1,200 bytes that the handshake has shown the path to take.
        .mtu_discovery_config(None)
        .congestion_controller_factory(Arc::new(FlooredCubic));
    Arc::new(config)
}

/// Cubic takes a radio's random loss for congestion. At 5% it ends at two packets a round trip, and state would then
/// grow old in its queue.
struct FlooredCubic;

struct Floored(Box<dyn Controller>);

impl ControllerFactory for FlooredCubic {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Floored(Arc::new(CubicConfig::default()).build(now, mtu)))
    }
}

impl Controller for Floored {
    fn window(&self) -> u64 {
        self.0.window().max(LEAST_WINDOW)
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.0.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost_bytes: u64) {
        self.0.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.0.on_mtu_update(mtu);
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self(self.0.clone_box()))
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
