//! The HTTP routes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};

use super::failure::Failure;
use super::headers::LIVE;
use super::inspect::{self, Guard, Inspector};
use super::status::{self, Status};
use super::upgrade::{self, Upgrader};
#[cfg(feature = "database")]
use super::{api, scores};
use super::{assets, game, replay};
use crate::admission::{Admitter, Origins, Protocol};
use crate::config::Config;
use crate::gateways::AddWebTransport;
use crate::recording::Recorder;
use crate::rooms::Registry;

/// `pages` serves a game's files, in place of the demo.
pub(crate) fn router(
    config: &Config,
    pages: Option<Router>,
    origins: Origins,
    admitter: Arc<Admitter>,
    webtransport: Option<AddWebTransport>,
    recorder: &Recorder,
    status: Status,
) -> Router {
    let pages = pages.unwrap_or_else(|| Router::new().fallback(get(assets::page)));
    let directory = status.directory.clone();
    let inspector = Inspector {
        directory: directory.clone(),
        histories: recorder.histories.clone(),
        capacity: status.capacity.clone(),
        metrics: status.metrics.clone(),
        web: config.web.clone(),
    };
    // Other relays have no such routes, so that a game may have its own `/replay`.
    let replay = recorder.playback.clone().map(|playback| replay::routes(playback, directory.clone()));

    let upgrader = Arc::new(Upgrader::new(config, origins, admitter.clone(), webtransport));
    let registry = admitter.placement.rooms.clone();
    let (routes, guard) = (Router::new(), Arc::new(Guard::new(config)));
    #[cfg(feature = "database")]
    let routes = routes
        .merge(scores::routes(status.databases.clone(), registry.clone(), upgrader.clone()))
        .merge(api::routes(guard.clone(), admitter, status.databases.clone()));
    routes
        .route("/ws", get(session).with_state(upgrader.clone()))
        .route("/rooms", get(rooms).with_state((upgrader.clone(), registry)))
        .merge(status::routes(status))
        .merge(assets::routes())
        .merge(inspect::routes(guard, inspector))
        .merge(replay.unwrap_or_default())
        .fallback_service(pages)
        .layer(middleware::from_fn_with_state(upgrader, plain))
}

/// `/` is the plain protocol to a WebSocket, and the page to anyone else.
async fn plain(State(upgrader): State<Arc<Upgrader>>, request: Request, next: Next) -> Response {
    if request.uri().path() == "/" && upgrade::is_wanted(request.headers()) {
        return upgrader.accept(Protocol::Plain, request);
    }
    next.run(request).await
}

async fn session(State(upgrader): State<Arc<Upgrader>>, request: Request) -> Response {
    upgrader.accept(Protocol::Session, request)
}

async fn rooms(State((upgrader, rooms)): State<(Arc<Upgrader>, Registry)>, uri: Uri, headers: HeaderMap) -> Response {
    if !upgrader.origin_is_allowed(&headers) {
        return (StatusCode::FORBIDDEN, LIVE, "This page's origin is not allowed.\n").into_response();
    }
    let listed = game::asked_in(&uri, &rooms).map(|game| Json(rooms.directory.listed(&game)));
    (LIVE, listed.map_err(Failure)).into_response()
}
