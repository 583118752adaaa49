//! `/api`: what a game's own server can ask of the relay, with `--admin-token`.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use baton_internal::{Code, Error, Fields, JoinOptions, Name, Value, Wire, fields};
use serde::Deserialize;
use tokio::time::{Instant, sleep};
use tracing::info;

use super::failure::{Failure, invalid, no_database, unreachable};
use super::inspect::{CHALLENGE, Guard, PRIVATE, Refusal};
use super::reason::reason;
use super::{game, scores};
use crate::admission::{Admitter, Placement, banned};
use crate::database::{Ban, Database, Databases, Deletion, rfc3339, unix_millis};
use crate::names::{GameName, RoomName};
use crate::rooms::Errand;

const BODY_BYTES: usize = 64 << 10;
/// The longest identity that can have saved data.
const IDENTITY_BYTES: usize = 256;
/// Rooms that sleep, in one answer.
const PAGE: u32 = 1000;
/// How long a deletion waits for a room to let go of the player, and how often it asks.
const RELEASE: (Duration, Duration) = (Duration::from_secs(10), Duration::from_millis(100));
const CENTURY_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;

type Answer = Result<Response, Failure>;
type Named = Result<Path<String>, PathRejection>;
type Body = Result<Bytes, BytesRejection>;

type Relay = Arc<(Arc<Admitter>, Databases)>;

/// The relay, as far as it concerns the game that a request names.
struct Api {
    admitter: Arc<Admitter>,
    game: GameName,
    database: Result<Arc<Database>, &'static str>,
}

impl FromRequestParts<Relay> for Api {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, relay: &Relay) -> Result<Self, Failure> {
        let (admitter, databases) = &**relay;
        let game = game::asked_in(&request.uri, &admitter.placement.rooms)?;
        Ok(Self { admitter: admitter.clone(), database: databases[&game].clone(), game })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ask {
    asleep: bool,
    after: String,
    reason: String,
    #[serde(rename = "game")]
    _game: String,
}

pub(super) fn routes(guard: Arc<Guard>, admitter: Arc<Admitter>, databases: Databases) -> Router {
    Router::new()
        .route("/api/rooms", get(list_rooms).post(open_room))
        .route("/api/rooms/{room}", get(read_room).delete(close_room))
        .route("/api/rooms/{room}/messages", post(send_message))
        .route("/api/players/{identity}", get(read_player).delete(delete_player))
        .route("/api/players/{identity}/ban", put(ban).delete(unban))
        .with_state(Arc::new((admitter, databases)))
        .route_layer(DefaultBodyLimit::max(BODY_BYTES))
        .route_layer(middleware::from_fn_with_state(guard, guarded))
}

/// Unlike the inspector, it is not open to this machine without the token.
async fn guarded(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (code, message) = match guard.has_token().then(|| guard.check(&request, false)) {
        Some(Ok(())) => return (PRIVATE, next.run(request).await).into_response(),
        Some(Err(Refusal::Guesses)) => (Code::Limit, "too many wrong tokens: try again in a minute"),
        Some(Err(_)) => (Code::Unauthorized, "give the relay's --admin-token as a bearer token"),
        None => (Code::Unauthorized, "start the relay with --admin-token to use /api"),
    };
    (PRIVATE, [CHALLENGE], Failure(Error::new(code, message))).into_response()
}

impl Api {
    fn placement(&self) -> &Placement {
        &self.admitter.placement
    }

    fn room(&self, name: &str) -> Result<RoomName, Error> {
        RoomName::parse(&self.game, name)?.ok_or(invalid("a room's name cannot be empty"))
    }

    fn database(&self) -> Result<&Database, Error> {
        self.database.as_deref().map_err(|advice| no_database(advice))
    }
}

/// A JSON object with none but these keys. An empty body is an empty object, whatever its type is said to be.
fn object(body: Body, keys: &[&str]) -> Result<Value, Failure> {
    let body = body?;
    let text = crate::trim(std::str::from_utf8(&body).map_err(|_| invalid("the body is not UTF-8"))?);
    let value = Value::from_json(if text.is_empty() { "{}" } else { text });
    let value = value.map_err(|error| invalid(format!("the body: {}", error.message)))?;
    let entries = value.as_map().ok_or(invalid("the body must be a JSON object"))?;
    match entries.iter().find(|(key, _)| !keys.contains(&&**key)) {
        Some((key, _)) => Err(invalid(format!("unknown key {key:?}: there are {}", keys.join(", "))).into()),
        None => Ok(value),
    }
}

fn key<T: Wire>(object: &Value, key: &str) -> Result<Option<T>, Error> {
    Wire::from_value(object.get(key)).map_err(|error| invalid(format!("{key}: {}", error.message)))
}

fn identity(named: Named) -> Result<String, Failure> {
    let Path(identity) = named?;
    if identity.len() > IDENTITY_BYTES || identity.contains(char::is_control) {
        let rule = format!("an identity has at most {IDENTITY_BYTES} bytes, and no control characters");
        return Err(invalid(rule).into());
    }
    Ok(identity)
}

fn time(millis: Option<i64>) -> Value {
    millis.map_or(Value::Null, |millis| rfc3339(millis).into())
}

fn json(value: impl Into<Value>) -> Answer {
    Ok(Json(value.into()).into_response())
}

fn done() -> Answer {
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn list_rooms(api: Api, ask: Result<Query<Ask>, QueryRejection>) -> Answer {
    let Query(ask) = ask?;
    if !ask.asleep {
        let lists = api.placement().run_everywhere(&api.game, &Errand::List).await?;
        let mut rooms: Vec<Value> = lists.iter().flat_map(|list| list.as_list().unwrap_or_default()).cloned().collect();
        rooms.sort_by(|a, b| a.get("name").as_str().cmp(&b.get("name").as_str()));
        return json(rooms);
    }
    let rooms = api.database()?.sleeping_rooms(&ask.after, PAGE).await.map_err(unreachable)?;
    json(Value::list(rooms.into_iter().map(|room| {
        fields! { "name" => room.name, "bytes" => room.bytes, "savedAt" => time(Some(room.saved_at)), "wakesAt" => time(room.wake_at) }
    })))
}

async fn open_room(api: Api, body: Body) -> Answer {
    let keys = ["name", "maxPlayers", "minPlayers", "settings", "scene", "version", "private", "password", "persist"];
    let body = object(body, &keys)?;
    let mut options = JoinOptions::from_value(&body)?;
    // Quick match must not seat strangers in a room that was opened for certain players.
    options.private = key(&body, "private")?.unwrap_or(true);
    let name = key::<String>(&body, "name")?.map(|name| api.room(&name)).transpose()?;
    let room = api.placement().open(&api.game, name, options).await?;
    Ok((StatusCode::CREATED, Json(room)).into_response())
}

async fn read_room(api: Api, room: Named) -> Answer {
    json(api.placement().run(&api.room(&room?)?, &Errand::Read).await?)
}

async fn close_room(api: Api, room: Named, ask: Result<Query<Ask>, QueryRejection>) -> Answer {
    let room = api.room(&room?)?;
    api.placement().run(&room, &Errand::Close { reason: reason(&ask?.reason) }).await?;
    info!(game = api.game.named(), room = room.as_str(), "closed through /api");
    done()
}

async fn send_message(api: Api, room: Named, body: Body) -> Answer {
    let (room, body) = (api.room(&room?)?, object(body, &["name", "payload"])?);
    let name: Name = key(&body, "name")?.ok_or(invalid("a message needs a name"))?;
    let answer = api.placement().run(&room, &Errand::Message { name, payload: body.get("payload").clone() }).await?;
    json(fields! { "answer" => answer })
}

async fn read_player(api: Api, named: Named) -> Answer {
    let (identity, database) = (identity(named)?, api.database()?);
    let player = database.player(&identity).await.map_err(unreachable)?;
    let ban = database.ban_of(&identity).await.map_err(unreachable)?;
    let scores = player.scores.into_iter().map(|(board, entry)| (board, scores::describe(entry)));
    json(fields! {
        "identity" => identity,
        "saved" => player.saved.to_value(),
        "savedAt" => time(player.saved_at),
        "room" => player.room.to_value(),
        "scores" => Value::map(scores),
        "ban" => ban.map(describe_ban).to_value(),
    })
}

fn describe_ban(ban: Ban) -> Fields {
    fields! { "reason" => ban.reason, "endsAt" => time(ban.ends_at) }
}

/// The player leaves every room first, or one of them would store its data again.
async fn delete_player(api: Api, named: Named) -> Answer {
    let (identity, database) = (identity(named)?, api.database()?);
    let eviction = Errand::Evict { identity: identity.clone(), reason: "this player's data has been deleted".into() };
    api.placement().run_everywhere(&api.game, &eviction).await?;
    let deadline = Instant::now() + RELEASE.0;
    while let Deletion::HeldBy(room) = database.delete_player(&identity).await.map_err(unreachable)? {
        if Instant::now() > deadline {
            return Err(Error::new(Code::Timeout, format!("the room {room} still has the player: try again")).into());
        }
        api.placement().release(&api.room(&room)?, &identity).await;
        sleep(RELEASE.1).await;
    }
    info!(game = api.game.named(), "deleted a player's data through /api");
    done()
}

async fn ban(api: Api, named: Named, body: Body) -> Answer {
    let (identity, body) = (identity(named)?, object(body, &["reason", "seconds"])?);
    let seconds: Option<f64> = key(&body, "seconds")?;
    if seconds.is_some_and(|seconds| seconds <= 0.0 || seconds > CENTURY_SECONDS) {
        return Err(invalid("seconds is above 0 and at most a century: leave it out to ban for good").into());
    }
    let ends_at = seconds.map(|seconds| unix_millis() + (seconds * 1000.0).ceil() as i64);
    let ban = Ban { reason: reason(&key::<String>(&body, "reason")?.unwrap_or_default()), ends_at };
    api.database()?.ban(&identity, &ban).await.map_err(unreachable)?;
    info!(game = api.game.named(), identity, "banned through /api");
    api.placement().run_everywhere(&api.game, &Errand::Evict { identity, reason: banned(&ban.reason) }).await?;
    json(describe_ban(ban))
}

async fn unban(api: Api, named: Named) -> Answer {
    api.database()?.unban(&identity(named)?).await.map_err(unreachable)?;
    done()
}
