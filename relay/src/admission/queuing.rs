//! Checking a peer that asks for a match, and getting it to its game's matchmaker on this relay or another.

use std::collections::HashMap;
use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use baton_internal::matching::{QueueNews, QueueRequest};
use baton_internal::{Code, Error, Fields, Hello, JoinOptions, Queue, Result, Rules, Schema, Value, Wire};
use futures_util::future::{BoxFuture, FutureExt};
use tokio::time::timeout;
use tracing::info;

use super::addresses::{AddressLimit, public_subscriber};
use super::placement::{BETWEEN_RELAYS, Placement, Refused, explain};
use super::retry::Retry;
use crate::config::Config;
use crate::connection::{Connection, Inbound, come_back, peer_left};
use crate::metrics::Metrics;
use crate::names::{GameName, RoomName};
use crate::queues::{self, Entry, Key, Matchmaker, Matchmakers, Opening, Pool, Rooms, Seat};
use crate::rooms::{Applicant, Application, Errand, Refusal, Terms};
use crate::storage::{Storage, Unavailable};

/// For queues that are between two relays. The client then tries again by itself, and takes a longer silence for a dead link.
const HOLDER_PATIENCE: Duration = BETWEEN_RELAYS.1;
/// For a party's room to say that it will stay. A slow one must not hold up the match.
const KEEP_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Queuing {
    pub matchmakers: Matchmakers,
    /// Each game's. It is counted where the queues are, and so for the whole cluster.
    waiting: HashMap<GameName, Arc<AddressLimit>>,
    placement: Arc<Placement>,
    rooms: Arc<PartyRooms>,
}

impl Queuing {
    pub fn new(config: &Config, placement: Arc<Placement>, metrics: Arc<Metrics>) -> Self {
        #[cfg(feature = "redis")]
        let cluster = placement.cluster.clone().map(|cluster| cluster as Arc<dyn Storage>);
        #[cfg(not(feature = "redis"))]
        let cluster: Option<Arc<dyn Storage>> = None;
        let limit = || AddressLimit::new("players who wait", config.max_address_waiting);
        Self {
            waiting: metrics.games().map(|(game, _)| (game.clone(), limit())).collect(),
            matchmakers: Matchmakers::new(config, cluster, metrics),
            rooms: Arc::new(PartyRooms { placement: placement.clone() }),
            placement,
        }
    }

    /// Makes a hello into an entry. Whatever would make the match's room refuse it later refuses it now.
    pub(super) async fn check(
        &self,
        game: &GameName,
        request: QueueRequest,
        application: &mut Application,
    ) -> Result<Entry> {
        let (rooms, identity) = (&self.placement.rooms, application.admission.identity.clone());
        let (key, rules) = self.key_of(game, application)?;
        let mut hello = application.hello.take().ok_or_else(needs_secret)?;
        if hello.options.spectate || application.admission.is_server() {
            return Err(Error::new(
                Code::Invalid,
                "a spectator or a trusted server takes no seat, and so cannot wait for one",
            ));
        }
        let party = RoomName::parse(game, request.party.as_deref().unwrap_or_default())?;
        if party.is_some() && identity.is_none() {
            return Err(Error::new(
                Code::Invalid,
                "a party's players need an identity: leave `guest` on, or give a token",
            ));
        }
        let (queue, defaults, settings) = match rooms.rules(game) {
            Some(rules) => (declared(&*rules, &request.queue.name)?, rules.saved(), Fields::new()),
            None => (request.queue, None, Terms::of(&hello.options).settings),
        };
        let mut room = rooms.scratch_room(game)?;
        queue.check(room.limits().max_players, defaults.as_ref())?;
        keep_only_own_options(&mut hello.options, settings.clone());
        room.connect(0.0, &hello, application.admission.clone())?;
        let opening = Opening { version: room.info().version.clone(), scene: room.info().scene.clone(), settings };
        let pool = Pool { queue, rules, opening: Arc::new(opening) };
        drop(room);

        let mut rating = 0.0;
        if let Some(field) = &pool.queue.rating {
            let saved = match rooms.archive(game).zip(identity.as_deref()) {
                Some((archive, identity)) => archive.saved_data(identity).await,
                None => Ok(Fields::new()),
            };
            let saved = saved.map_err(|_| come_back("the relay cannot reach its database"))?;
            rating = [Some(saved), defaults].iter().flatten().find_map(|data| data.get(field)?.as_f64()).unwrap_or(0.0);
        }
        Ok(Entry { key, identity, address: public_subscriber(application.address), pool, party, rating })
    }

    /// Also gives the rules that the peer would host. Where the relay has the game's rules, nobody hosts.
    fn key_of(&self, game: &GameName, application: &Application) -> Result<(Key, Option<u64>)> {
        let hello = application.hello.as_ref();
        let secret = hello.and_then(Hello::secret).ok_or_else(needs_secret)?;
        let rules = hello.and_then(Hello::hosted_rules).filter(|_| self.placement.rooms.rules(game).is_none());
        Ok((Key::of(secret, application.admission.identity.as_deref(), rules), rules))
    }

    /// Keeps a peer in its queue for as long as it waits. It is handed back unless another relay has closed it.
    pub(super) async fn wait(&self, game: &GameName, entry: Entry, mut applicant: Box<Applicant>) -> Option<Refused> {
        applicant.application.queue_entry = entry.to_value();
        let mut retry = Retry::within(HOLDER_PATIENCE);
        loop {
            let error;
            (applicant, error) = match self.matchmaker(game).await {
                Ok(matchmaker) => return Some(self.wait_at(&matchmaker, game, entry, applicant).await),
                #[cfg(feature = "redis")]
                Err(Unavailable::Elsewhere(holder)) if let Some(cluster) = &self.placement.cluster => {
                    cluster.forward(holder, &RoomName::of_queues(game), applicant).await?
                }
                Err(why) => (applicant, explain(Refusal::Unavailable(why))),
            };
            if error.code != Code::Restart || !retry.pause(&self.placement.rooms).await {
                return Some((applicant, error));
            }
        }
    }

    /// One try, for a peer that another relay carries.
    #[cfg(feature = "redis")]
    pub(super) async fn wait_here(&self, game: &GameName, applicant: Box<Applicant>) -> Refused {
        match (self.matchmaker(game).await, Entry::from_value(&applicant.application.queue_entry)) {
            (Ok(matchmaker), Ok(entry)) => self.wait_at(&matchmaker, game, entry, applicant).await,
            (Err(why), _) => (applicant, explain(Refusal::Unavailable(why))),
            (_, Err(error)) => (applicant, error),
        }
    }

    async fn matchmaker(&self, game: &GameName) -> Result<Arc<Matchmaker>, Unavailable> {
        self.matchmakers.of(game, self.rooms.clone()).await
    }

    async fn wait_at(
        &self,
        matchmaker: &Matchmaker,
        game: &GameName,
        entry: Entry,
        mut applicant: Box<Applicant>,
    ) -> Refused {
        applicant.application.queue_entry = Value::Null;
        let why = match self.waiting[game].take(entry.address) {
            Ok(_share) => matchmaker.wait(&*self.rooms, entry, &mut *applicant.connection).await,
            Err(error) => error,
        };
        (applicant, why)
    }

    /// Holds a matched player's join until the others have come too. Returns its room, and gives it its reservation.
    pub(super) async fn arrive(&self, game: &GameName, application: &mut Application) -> Result<RoomName> {
        let (key, mut retry) = (self.key_of(game, application)?.0, Retry::within(HOLDER_PATIENCE));
        let hello = application.hello.as_mut().ok_or_else(needs_secret)?;
        keep_only_own_options(&mut hello.options, Fields::new());
        // A join that its room would refuse has not come, or the others would be left alone there.
        self.placement.rooms.scratch_room(game)?.connect(0.0, hello, application.admission.clone())?;
        // Under rules on the relay, a join's declarations do nothing.
        let fields = if self.placement.rooms.rules(game).is_none() { &hello.options.fields } else { &Schema::new() };
        let Seat { room, opening, reservation, party, is_repeat } = loop {
            let seat = match self.matchmaker(game).await {
                Ok(matchmaker) => matchmaker.arrive(&key, fields).await,
                #[cfg(feature = "redis")]
                Err(Unavailable::Elsewhere(holder)) if let Some(cluster) = &self.placement.cluster => {
                    let payload = Value::list([key.to_value(), fields.to_value()]);
                    let errand = Errand::Message { name: "arrive".into(), payload };
                    let answer = cluster.run_errand(holder, &RoomName::of_queues(game), &errand).await;
                    answer.and_then(|seat| Seat::from_value(&seat))
                }
                Err(why) => Err(explain(Refusal::Unavailable(why))),
            };
            match seat {
                Err(error) if error.code == Code::Restart && retry.pause(&self.placement.rooms).await => {}
                seat => break seat?,
            }
        };
        let options = &mut hello.options;
        (options.version, options.scene) = ((*opening.version).into(), (*opening.scene).into());
        options.settings.clone_from(&opening.settings);
        application.admission.reservation = Some(reservation);
        // A new holder of the queues cannot tell which seats have been used, but a room that stored anything left a row.
        if is_repeat || self.placement.rooms.is_stored(&room).await {
            // A welcome may have been lost. But a match that is over must not be opened anew.
            application.unless_open = Some(Error::new(Code::Expired, "the match is over"));
        }
        if let Some(party) = party.filter(|_| !is_repeat) {
            // Before the join, since saved data takes a player out of the room that it was in.
            self.rooms.keep_open(&party, application.address).await;
        }
        Ok(room)
    }

    /// One try, for a join that another relay holds.
    #[cfg(feature = "redis")]
    pub(super) async fn arrive_here(&self, game: &GameName, errand: &Errand) -> Result<Value> {
        let Errand::Message { payload, .. } = errand else { return Err(Error::new(Code::Missing, "that is no room")) };
        let Some([key, fields]) = payload.as_list() else {
            return Err(Error::new(Code::Invalid, "that is no arrival"));
        };
        let matchmaker = self.matchmaker(game).await.map_err(|why| explain(Refusal::Unavailable(why)))?;
        matchmaker.arrive(&Key::from_value(key)?, &Schema::from_value(fields)?).await.map(|seat| seat.to_value())
    }
}

/// On a relay that plays a recording every join goes to the one room, so a match is found at once.
pub(super) async fn skip_queue(connection: &mut dyn Connection) -> Error {
    queues::tell(connection, &QueueNews::Matched {});
    poll_fn(|cx| connection.poll_flush(cx)).await;
    let closed = async { while matches!(poll_fn(|cx| connection.poll_recv(cx)).await, Inbound::Pong) {} };
    let _ = timeout(BETWEEN_RELAYS.0, closed).await;
    peer_left()
}

fn needs_secret() -> Error {
    Error::new(Code::Invalid, "a hello for a match needs a secret")
}

fn declared(rules: &dyn Rules, name: &str) -> Result<Queue> {
    let queues = rules.queues();
    let exact = queues.iter().find(|queue| *queue.name == *name);
    exact.or_else(|| queues.iter().find(|queue| queue.name.eq_ignore_ascii_case(name))).cloned().ok_or_else(|| {
        let names: Vec<&str> = queues.iter().map(|queue| &*queue.name).collect();
        let name: String = name.chars().take(32).collect();
        Error::new(
            Code::Missing,
            format!("the rules have no queue {name}: their queues are {{ {} }}", names.join(", ")),
        )
    })
}

/// The room is the whole match's, so one player's join decides nothing about it.
fn keep_only_own_options(options: &mut JoinOptions, settings: Fields) {
    (options.private, options.persist, options.spectate, options.password) = (true, false, false, None);
    (options.max_players, options.min_players, options.settings) = (None, None, settings);
}

struct PartyRooms {
    placement: Arc<Placement>,
}

impl PartyRooms {
    /// Has a party's room stay open while its players are away, at the cost of `address`.
    async fn keep_open(&self, room: &RoomName, address: Option<IpAddr>) {
        if let Ok(Err(error)) = timeout(KEEP_PATIENCE, self.placement.run(room, &Errand::KeepOpen { address })).await {
            info!(room = room.as_str(), reason = error.message, "cannot keep a party's room open");
        }
    }
}

impl Rooms for PartyRooms {
    /// A player who is away may be reloading, and counts. In a room that persists it may be away for weeks, and does not.
    fn party<'a>(&'a self, room: &'a RoomName) -> BoxFuture<'a, Result<Vec<String>>> {
        Box::pin(async move {
            let room = match self.placement.run(room, &Errand::Read).await {
                Err(error) if error.code == Code::Missing => return Ok(Vec::new()),
                room => room?,
            };
            let is = |value: &Value, key| value.get(key).as_bool() == Some(true);
            let is_gone = |player: &Value| is(&room, "persist") && player.get("presence").as_str() == Some("away");
            let roster = room.get("roster").as_list().unwrap_or_default().iter();
            let players =
                roster.filter(|player| !is(player, "spectator") && !is(player, "passive") && !is_gone(player));
            Ok(players.filter_map(|player| player.get("identity").as_str().map(str::to_owned)).collect())
        })
    }

    fn free_code<'a>(&'a self, game: &'a GameName) -> BoxFuture<'a, RoomName> {
        self.placement.free_code(game).boxed()
    }
}
