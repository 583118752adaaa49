//! What an operator's tools ask: `/health`, `/ready` and `/metrics`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tracing_appender::non_blocking::ErrorCounter;

use super::headers::LIVE;
use crate::admission::{Capacity, Tokens, resident_bytes};
#[cfg(feature = "database")]
use crate::database::Databases;
use crate::health::Health;
use crate::metrics::Metrics;
use crate::rooms::Directory;
use crate::storage::{Archive, Storage};

/// The parts that are reported on.
pub(crate) struct Status {
    pub directory: Arc<Directory>,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
    pub storage: Option<Arc<dyn Storage>>,
    pub archive: Option<Arc<dyn Archive>>,
    /// The same, for the routes that read it.
    #[cfg(feature = "database")]
    pub databases: Databases,
    /// Of `--webhook`.
    pub posts: Option<Arc<Health>>,
    pub tokens: Option<Arc<Tokens>>,
    pub dropped_lines: Option<ErrorCounter>,
}

pub(super) fn routes(status: Status) -> Router {
    let routes =
        Router::new().route("/health", get(health)).route("/ready", get(ready)).route("/metrics", get(metrics));
    routes.with_state(Arc::new(status))
}

impl Status {
    /// `None` with no storage.
    fn storage_works(&self) -> Option<bool> {
        let database = self.archive.as_ref().filter(|archive| archive.exists() || archive.is_failing());
        let failing = [self.storage.as_ref().map(|it| it.is_failing()), database.map(|it| it.is_failing())];
        let failing = failing.into_iter().flatten().reduce(|one, other| one || other)?;
        Some(!failing && self.metrics.unsaved_rooms.get() == 0)
    }

    /// Why no new player can be seated, if so.
    fn obstacle(&self) -> Option<String> {
        let keys = self.tokens.as_ref().and_then(|tokens| tokens.keys.as_ref());
        if self.capacity.is_out_of_memory() {
            Some("has reached its memory limit".into())
        } else if !self.capacity.has_free_connections() {
            Some("has reached its limit on connections".into())
        } else if let Some(keys) = keys.filter(|keys| !keys.has_keys()) {
            keys.health.problem()
        } else {
            self.storage.as_ref().and_then(|storage| storage.obstacle()).or_else(|| self.archive.as_ref()?.problem())
        }
    }
}

/// It is public, so the details are only in the log.
async fn health(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let keys = status.tokens.as_ref().and_then(|tokens| tokens.keys.as_ref());
    let problems = [
        ("store", status.storage_works() == Some(false)),
        ("paused", status.metrics.paused_rooms.get() > 0),
        ("memory", status.capacity.is_out_of_memory()),
        ("keys", keys.is_some_and(|keys| keys.health.is_failing())),
        ("webhook", status.posts.as_ref().is_some_and(|posts| posts.is_failing())),
    ];
    let problems: Vec<_> = problems.into_iter().filter(|(_, present)| *present).map(|(name, _)| name).collect();
    let (rooms, connections) = (status.directory.count(), status.capacity.connections());
    let mut health = json!({ "status": "ok", "rooms": rooms, "connections": connections });
    if !problems.is_empty() {
        (health["status"], health["problems"]) = ("degraded".into(), problems.into());
    }
    (LIVE, Json(health))
}

async fn ready(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let (code, answer) = match status.obstacle() {
        None => (StatusCode::OK, json!({ "ready": true })),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, json!({ "ready": false, "cause": format!("the relay {why}") })),
    };
    (code, LIVE, Json(answer))
}

async fn metrics(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let Status { directory, capacity, dropped_lines, .. } = &*status;
    let dropped_lines = dropped_lines.as_ref().map(|counter| counter.dropped_lines() as u64);
    for (game, metrics) in status.metrics.games() {
        let (rooms, players) = directory.census(game);
        metrics.rooms.set(rooms);
        metrics.players.set(players);
    }
    let text = status.metrics.render(&[
        ("baton_connections", "Peers connected or joining", Some(capacity.connections() as u64)),
        (
            "baton_store_up",
            "Whether the state folder, Redis and the database work",
            status.storage_works().map(u64::from),
        ),
        ("baton_log_lines_dropped_total", "Lines that the log's reader was too slow for", dropped_lines),
        ("baton_memory_limit_bytes", "Resident memory at which joins are refused", capacity.memory_limit()),
        ("process_resident_memory_bytes", "Resident memory", resident_bytes()),
    ]);
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}
