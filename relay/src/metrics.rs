//! `/metrics`, for Prometheus. No label holds players' text.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use baton_internal::{CloseFrame, Code, Error, Millis};
use prometheus::core::Collector;
use prometheus::local::{LocalHistogram, LocalIntCounter};
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts, Registry, TextEncoder};

use crate::names::GameName;

/// From a quiet room's one write to a room that misses its send interval, in seconds.
const FLUSH_BUCKETS: [f64; 8] = [0.000_05, 0.000_2, 0.001, 0.004, 0.016, 0.05, 0.25, 1.0];
/// How long a room keeps its counts to itself.
const METER_AGE: Millis = 500.0;

pub(crate) struct Metrics {
    registry: Registry,
    /// Counters that the inspector shows too, under their help text.
    inspected: Registry,
    games: BTreeMap<GameName, GameMetrics>,
    refusals: IntCounterVec,
    in_rounds: IntGauge,
    pub checkpoints: CheckpointCounts,
    pub paused_rooms: IntGauge,
    pub unsaved_rooms: IntGauge,
    #[cfg(feature = "redis")]
    pub forwarded: IntGauge,
    #[cfg(feature = "webtransport")]
    pub webtransport_connections: IntGauge,
    #[cfg(feature = "webtransport")]
    pub webtransport_fallbacks: IntCounter,
}

/// On a relay with named games, these have the label `game`.
pub(crate) struct GameMetrics {
    received: IntCounter,
    sent: IntCounter,
    flush: Histogram,
    pub rooms: IntGauge,
    pub players: IntGauge,
    pub rules_errors: IntCounter,
    pub waiting: IntGauge,
    pub matches: IntCounter,
}

impl GameMetrics {
    fn new(registry: &Registry, label: Option<&str>) -> Self {
        let opts = |name: &str, help: &str| {
            label.into_iter().fold(Opts::new(name, help), |opts, game| opts.const_label("game", game))
        };
        let counter = |name, help| add(registry, IntCounter::with_opts(opts(name, help)));
        let gauge = |name, help| add(registry, IntGauge::with_opts(opts(name, help)));
        let flush = opts("baton_flush_seconds", "Time a room takes to run its rules and send what is due");
        Self {
            received: counter("baton_received_bytes_total", "Bytes of messages to rooms"),
            sent: counter("baton_sent_bytes_total", "Bytes of messages from rooms"),
            flush: add(registry, Histogram::with_opts(HistogramOpts::from(flush).buckets(FLUSH_BUCKETS.into()))),
            rooms: gauge("baton_rooms", "Rooms on this relay"),
            players: gauge("baton_players", "Seats taken in them"),
            rules_errors: counter("baton_rules_errors_total", "Errors in the rules that were logged"),
            waiting: gauge("baton_waiting_players", "Players in the queues that this relay holds"),
            matches: counter("baton_matches_total", "Matches whose players have all come"),
        }
    }
}

#[derive(Clone)]
pub(crate) struct CheckpointCounts {
    pub saved: IntCounter,
    pub failed: IntCounter,
    pub restored: IntCounter,
    pub set_aside: IntCounter,
}

/// Counts one in a gauge while it is raised. Dropping it lowers it.
pub(crate) struct Flag {
    gauge: IntGauge,
    raised: AtomicBool,
}

/// One room's share of the counts. Adding to the shared ones for each message would make the cores contend.
pub(crate) struct Meter {
    pub received: LocalIntCounter,
    pub sent: LocalIntCounter,
    flush: LocalHistogram,
    pub in_rounds: Flag,
    shared_at: Millis,
}

fn add<M: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect("the name is valid");
    registry.register(Box::new(metric.clone())).expect("the name is used once");
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        Self::new(&[GameName::default()])
    }
}

impl Metrics {
    pub fn new(games: &[GameName]) -> Self {
        let registry = Registry::new();
        let of_game = |game: &GameName| GameMetrics::new(&registry, (games.len() > 1).then_some(game.as_str()));
        let labelled = |name, help, label| add(&registry, IntCounterVec::new(Opts::new(name, help), &[label]));
        let gauge = |name, help| add(&registry, IntGauge::new(name, help));
        // A labelled counter is absent until it is first asked for, and an alert would miss its first count.
        let refusals = labelled("baton_refusals_total", "Joins refused and connections closed by the relay", "cause");
        for code in (4000..4100).chain([1012]) {
            refusals.with_label_values(&[Error::from_close(code, "").code.as_str()]);
        }
        let checkpoints = labelled("baton_checkpoints_total", "Checkpoints, by what became of them", "outcome");
        let [saved, failed, restored, set_aside] =
            ["saved", "failed", "restored", "set_aside"].map(|outcome| checkpoints.with_label_values(&[outcome]));
        Self {
            games: games.iter().map(|game| (game.clone(), of_game(game))).collect(),
            refusals,
            checkpoints: CheckpointCounts { saved, failed, restored, set_aside },
            in_rounds: gauge("baton_rooms_in_rounds", "Rooms that read their sockets once a send interval"),
            paused_rooms: gauge("baton_paused_rooms", "Rooms whose lease has lapsed"),
            unsaved_rooms: gauge("baton_unsaved_rooms", "Rooms whose latest checkpoint could not be written"),
            #[cfg(feature = "redis")]
            forwarded: gauge("baton_forwarded_connections", "Connections carried to a room on another relay"),
            #[cfg(feature = "webtransport")]
            webtransport_connections: gauge("baton_webtransport_connections", "Connections that use WebTransport now"),
            #[cfg(feature = "webtransport")]
            webtransport_fallbacks: add(
                &registry,
                IntCounter::new("baton_webtransport_fallbacks_total", "Moves back to WebSocket"),
            ),
            inspected: Registry::new(),
            registry,
        }
    }

    /// `game` is one of the relay's own.
    pub fn of(&self, game: &GameName) -> &GameMetrics {
        &self.games[game]
    }

    pub fn games(&self) -> impl Iterator<Item = (&GameName, &GameMetrics)> {
        self.games.iter()
    }

    pub fn count_refusal(&self, cause: Code) {
        self.refusals.with_label_values(&[cause.as_str()]).inc();
    }

    /// Adds a counter that the inspector shows too.
    pub fn inspected_counter(&self, name: &str, help: &str) -> IntCounter {
        add(&self.inspected, IntCounter::new(name, help))
    }

    /// The help text and the value of each.
    pub fn inspected_counters(&self) -> Vec<(String, u64)> {
        let families = self.inspected.gather().into_iter();
        families.map(|family| (family.help().into(), family.get_metric()[0].get_counter().get_value() as u64)).collect()
    }

    pub fn meter(&self, game: &GameName) -> Meter {
        let game = self.of(game);
        Meter {
            received: game.received.local(),
            sent: game.sent.local(),
            flush: game.flush.local(),
            in_rounds: Flag::new(&self.in_rounds),
            shared_at: 0.0,
        }
    }

    /// Every metric, and the name, help text and value of those that are read only when asked for.
    pub fn render(&self, readings: &[(&str, &str, Option<u64>)]) -> String {
        let current = Registry::new();
        for &(name, help, value) in readings {
            match value {
                Some(value) if name.ends_with("_total") => add(&current, IntCounter::new(name, help)).inc_by(value),
                Some(value) => add(&current, IntGauge::new(name, help)).set(value as i64),
                None => {}
            }
        }
        let families = [current.gather(), self.registry.gather(), self.inspected.gather()].concat();
        TextEncoder::new().encode_to_string(&families).expect("gathering leaves out empty families")
    }
}

impl Flag {
    pub fn new(gauge: &IntGauge) -> Self {
        Self { gauge: gauge.clone(), raised: AtomicBool::new(false) }
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }

    /// Returns whether that is a change.
    pub fn set(&self, raised: bool) -> bool {
        let before = self.raised.swap(raised, Relaxed);
        self.gauge.add(i64::from(raised) - i64::from(before));
        raised != before
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        self.set(false);
    }
}

impl Meter {
    /// Ends a turn of the room, in which it took `flush` to send, if it sent anything.
    pub fn turn(&mut self, now: Millis, flush: Option<Millis>) {
        if let Some(flush) = flush {
            self.flush.observe(flush / 1000.0);
        }
        if now - self.shared_at >= METER_AGE {
            self.shared_at = now;
            self.share();
        }
    }

    fn share(&self) {
        self.received.flush();
        self.sent.flush();
        self.flush.flush();
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.share();
    }
}
