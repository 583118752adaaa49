//! `/scores/BOARD`: a leaderboard, for anyone to read.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use baton_internal::{Code, Error, Fields, Result, Value, fields};
use serde::Deserialize;
use tokio::sync::Semaphore;
use tokio::time::{Duration, timeout};

use super::failure::{Failure, invalid, no_database, unreachable};
use super::game;
use super::headers::LIVE;
use super::upgrade::Upgrader;
use crate::database::{Databases, Entry};
use crate::rooms::Registry;

const USUAL_ENTRIES: u32 = 10;
const MOST_ENTRIES: u32 = 1000;
/// Half of the database's connections for reading, so that a crowd which reads a board holds up no join.
const AT_ONCE: usize = 2;
/// How long a request waits for its turn.
const PATIENCE: Duration = Duration::from_secs(5);

struct Boards {
    databases: Databases,
    rooms: Registry,
    upgrader: Arc<Upgrader>,
    turns: Semaphore,
}

#[derive(Deserialize)]
struct Ask {
    limit: Option<String>,
    around: Option<String>,
}

pub(super) fn routes(databases: Databases, rooms: Registry, upgrader: Arc<Upgrader>) -> Router {
    let boards = Boards { databases, rooms, upgrader, turns: Semaphore::new(AT_ONCE) };
    Router::new().route("/scores/{board}", get(scores)).with_state(Arc::new(boards))
}

async fn scores(
    State(boards): State<Arc<Boards>>,
    uri: Uri,
    headers: HeaderMap,
    board: Result<Path<String>, PathRejection>,
    ask: Result<Query<Ask>, QueryRejection>,
) -> Response {
    if !boards.upgrader.origin_is_allowed(&headers) {
        let refusal = Failure(Error::new(Code::Unauthorized, "this page's origin is not allowed on this relay"));
        return (StatusCode::FORBIDDEN, LIVE, refusal).into_response();
    }
    let read = async { boards.read(&uri, &board?.0, &ask?.0).await };
    (LIVE, read.await.map(Json)).into_response()
}

impl Boards {
    async fn read(&self, uri: &Uri, board: &str, ask: &Ask) -> Result<Value, Failure> {
        let limit = ask.limit.as_deref().map_or(Some(USUAL_ENTRIES), |limit| crate::trim(limit).parse().ok());
        let limit = limit.filter(|limit| (1..=MOST_ENTRIES).contains(limit));
        let limit = limit.ok_or(invalid(format!("limit is a whole number from 1 to {MOST_ENTRIES}")))?;
        let database =
            self.databases[&game::asked_in(uri, &self.rooms)?].as_ref().map_err(|advice| no_database(advice))?;
        let busy = |_| Error::new(Code::Limit, "too many are reading scores: try again");
        let _turn = timeout(PATIENCE, self.turns.acquire()).await.map_err(busy)?;
        let entries = database.scores(board, limit, ask.around.as_deref()).await.map_err(unreachable)?;
        Ok(Value::list(entries.into_iter().map(describe)))
    }
}

pub(super) fn describe(Entry { rank, identity, name, value }: Entry) -> Fields {
    fields! { "rank" => rank, "identity" => identity, "name" => name, "value" => value }
}
