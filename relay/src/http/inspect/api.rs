//! What the inspector's page asks. It ships with the relay, so none of this need stay the same.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use baton_internal::room::Focus;
use baton_internal::{Code, Error, Id, Millis, Value};
use serde::Deserialize;
use serde_json::json;
use tokio::task::spawn_blocking;
use tracing::info;

use crate::admission::Capacity;
use crate::http::reason::reason;
use crate::metrics::Metrics;
use crate::names::{GameName, RoomName};
use crate::recording::{ACTIVITY_BINS, Histories, History};
use crate::rooms::{Directory, RoomHandle};
use crate::shell;

/// How long a room goes on counting bytes after the last look at it.
const METERED: Millis = 5000.0;

type Answer = Result<Response, (StatusCode, &'static str)>;

const NO_ROOM: (StatusCode, &str) = (StatusCode::NOT_FOUND, "That room is not open on this relay.");
const NO_HISTORY: (StatusCode, &str) = (StatusCode::NOT_FOUND, "Nothing of that room is kept.");

/// The parts that the inspector looks into.
pub(crate) struct Inspector {
    pub directory: Arc<Directory>,
    pub histories: Arc<Histories>,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
    /// The folder of `--web`, which a replay of a saved recording needs too.
    pub web: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Ask {
    /// A live room, or for the list a part of the names wanted or a game's name.
    room: String,
    game: String,
    /// The id of a history, which picks a room that has ended.
    ended: Option<u64>,
    /// A room time in the past.
    at: Option<Millis>,
    entity: Option<Id>,
    player: Option<Id>,
    reason: String,
}

impl Ask {
    fn name(&self) -> Option<RoomName> {
        RoomName::parse(&GameName::parse(&self.game).ok()?, &self.room).ok().flatten()
    }

    fn handle(&self, inspector: &Inspector) -> Result<RoomHandle, (StatusCode, &'static str)> {
        self.name().and_then(|name| inspector.directory.handle(&name)).ok_or(NO_ROOM)
    }

    fn history(&self, inspector: &Inspector) -> Option<Arc<History>> {
        let name = self.name();
        inspector.histories.all().into_iter().find(|history| match self.ended {
            Some(id) => history.id == id,
            None => {
                !history.has_ended()
                    && name.as_ref().is_some_and(|name| name.as_str() == history.room && *name.game() == history.game)
            }
        })
    }

    fn reason(&self, otherwise: &str) -> String {
        let reason = reason(&self.reason);
        if reason.is_empty() { otherwise.into() } else { reason }
    }
}

/// Reading a history takes a while, so it stays off the threads that rooms run on.
async fn aside(work: impl FnOnce() -> Option<Response> + Send + 'static) -> Answer {
    spawn_blocking(work).await.ok().flatten().ok_or(NO_HISTORY)
}

pub(super) async fn rooms(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Response {
    let part = ask.name().map(|name| name.as_str().to_lowercase()).unwrap_or_default();
    let wanted = |game: &GameName, name: &str| name.to_lowercase().contains(&part) || game.as_str() == part;
    let histories = inspector.histories.all();
    let ended = histories.iter().rev().filter(|history| history.has_ended() && wanted(&history.game, &history.room));
    let ended = ended.filter_map(|history| {
        let (start, end) = history.span()?;
        Some(json!({ "id": history.id, "game": history.game.named(), "name": history.room, "length": end - start }))
    });
    Json(json!({
        "rooms": inspector.directory.listed_here(|name| wanted(name.game(), name.as_str())),
        "ended": ended.collect::<Vec<_>>(),
        "roomCount": inspector.directory.count(),
        "connections": inspector.capacity.connections(),
        "counters": inspector.metrics.inspected_counters(),
    }))
    .into_response()
}

pub(super) async fn room(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Answer {
    let focus = Focus { entity: ask.entity, viewer: ask.player };
    let history = ask.history(&inspector);
    let span = history.as_ref().and_then(|history| history.span());
    let kept = span.map_or(Value::Null, |(start, end)| Value::list([start, end]));
    if ask.at.is_none() && ask.ended.is_none() {
        let survey = ask.handle(&inspector)?.ask(move |room, now| {
            room.meter_until(now + METERED);
            room.survey(now, focus)
        });
        return Ok(Json(Value::from(survey.await.ok_or(NO_ROOM)?.with("kept", kept))).into_response());
    }
    aside(move || {
        let (_, clip) = history?.clip()?;
        let at = ask.at.unwrap_or(clip.end).max(clip.start).min(clip.end);
        let survey = clip.survey(at, focus).with("kept", Value::list([clip.start, clip.end]));
        Some(Json(Value::from(survey)).into_response())
    })
    .await
}

pub(super) async fn history(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Answer {
    aside(move || {
        let (header, clip) = ask.history(&inspector)?.clip()?;
        let web = inspector.web.as_deref().map(shell::word);
        let about = json!({ "file": header.file_name(1), "web": web, "activity": clip.activity(ACTIVITY_BINS) });
        Some(Json(about).into_response())
    })
    .await
}

pub(super) async fn recording(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Answer {
    aside(move || {
        let (header, clip) = ask.history(&inspector)?.clip()?;
        let headers = [(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, "attachment")];
        Some((headers, clip.to_file(&header)).into_response())
    })
    .await
}

pub(super) async fn kick(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Answer {
    let player = ask.player.ok_or((StatusCode::BAD_REQUEST, "Say which player."))?;
    let reason = ask.reason("removed by the relay's operator");
    let kicked = ask.handle(&inspector)?.ask(move |room, now| room.kick(now, player, &reason)).await.ok_or(NO_ROOM)?;
    if !kicked {
        return Err((StatusCode::NOT_FOUND, "That player has already left."));
    }
    Ok(StatusCode::NO_CONTENT.into_response())
}

pub(super) async fn close(State(inspector): State<Arc<Inspector>>, Query(ask): Query<Ask>) -> Answer {
    let why = Error::new(Code::Closed, ask.reason("closed by the relay's operator"));
    ask.handle(&inspector)?.ask(move |room, now| room.close(now, &why)).await.ok_or(NO_ROOM)?;
    info!(game = Some(&ask.game).filter(|game| !game.is_empty()), room = ask.room, "closed from the inspector");
    Ok(StatusCode::NO_CONTENT.into_response())
}
