//! The task that makes a game's matches, on the one relay that holds its queues.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_internal::{Code, Error, Result, Schema, Value};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep};
use tracing::warn;

use super::entry::{Key, Seat};
use super::waitlist::{Arrival, Found, Line, Waitlist};
use crate::config::Config;
use crate::connection::{come_back, restarting};
use crate::metrics::Metrics;
use crate::names::{GameName, RoomName};
use crate::storage::{Lease, Storage, Unavailable, Write, unix_millis};
use crate::{encode, lock};

/// Between rounds of the matcher. Those who come within one are matched as a crowd, and so more closely.
const ROUND: Duration = Duration::from_millis(200);
/// Matches for which a room's code is being found at a time.
const AT_ONCE: usize = 32;
/// How long the store's word on who holds the queues is reused, so that a crowd asks once.
const REFUSAL_AGE: Duration = Duration::from_millis(100);

/// What a matchmaker needs of the rooms, on whichever relay they are.
pub(crate) trait Rooms: Send + Sync {
    /// The identities of those who must ask for a match with this room as their party. A room that is not open has none.
    fn party<'a>(&'a self, room: &'a RoomName) -> BoxFuture<'a, Result<Vec<String>>>;

    fn free_code<'a>(&'a self, game: &'a GameName) -> BoxFuture<'a, RoomName>;
}

#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// For a matched player to join.
    arrival: Duration,
    checkpoint: Duration,
    pub ping_after: Duration,
    pub lagging_after: Duration,
    pub away_after: Duration,
}

/// Each game's matchmaker, which starts when a player first asks for it.
pub(crate) struct Matchmakers {
    games: BTreeMap<GameName, tokio::sync::Mutex<Slot>>,
    /// Decides which relay holds a game's queues. A relay that is alone needs none.
    cluster: Option<Arc<dyn Storage>>,
    timing: Timing,
    metrics: Arc<Metrics>,
    stopping: watch::Sender<bool>,
}

#[derive(Default)]
enum Slot {
    #[default]
    Unasked,
    Held(Arc<Matchmaker>, JoinHandle<()>),
    Refused(Unavailable, Instant),
}

pub(crate) struct Matchmaker {
    game: GameName,
    pub(super) waitlist: Mutex<Waitlist>,
    pub(super) timing: Timing,
    metrics: Arc<Metrics>,
}

impl Matchmakers {
    pub fn new(config: &Config, cluster: Option<Arc<dyn Storage>>, metrics: Arc<Metrics>) -> Self {
        let millis = |millis: u32| Duration::from_millis(millis.into());
        let timing = Timing {
            arrival: millis(config.match_timeout),
            checkpoint: millis(config.checkpoint_interval),
            ping_after: millis(config.ping_after),
            lagging_after: millis(config.lagging_after),
            away_after: millis(config.away_after),
        };
        let games = metrics.games().map(|(game, _)| (game.clone(), Default::default())).collect();
        Self { games, cluster, timing, metrics, stopping: watch::Sender::new(false) }
    }

    /// The game's matchmaker if this relay has it or can take it, or else why not.
    pub async fn of(&self, game: &GameName, rooms: Arc<dyn Rooms>) -> Result<Arc<Matchmaker>, Unavailable> {
        let mut slot = self.games.get(game).ok_or(Unavailable::Later("this relay lacks the game"))?.lock().await;
        match &*slot {
            _ if *self.stopping.borrow() => return Err(Unavailable::Later("the relay is restarting")),
            Slot::Held(matchmaker, task) if !task.is_finished() => return Ok(matchmaker.clone()),
            Slot::Refused(why, at) if at.elapsed() < REFUSAL_AGE => return Err(why.clone()),
            _ => {}
        }
        let (mut lease, mut waitlist) = (None, Waitlist::default());
        if let Some(cluster) = self.cluster.clone() {
            let claim = cluster.claim(&RoomName::of_queues(game)).await;
            let claim = claim.inspect_err(|why| *slot = Slot::Refused(why.clone(), Instant::now()))?;
            let checkpoint = claim.checkpoint.and_then(|bytes| Value::decode(&bytes).ok()).unwrap_or_default();
            (lease, waitlist) = (Some(claim.lease), Waitlist::restore(unix_millis(), &checkpoint));
        }
        let (game, metrics) = (game.clone(), self.metrics.clone());
        let matchmaker = Arc::new(Matchmaker { game, waitlist: waitlist.into(), timing: self.timing, metrics });
        let task = tokio::spawn(matchmaker.clone().run(rooms, lease, self.stopping.subscribe()));
        *slot = Slot::Held(matchmaker.clone(), task);
        Ok(matchmaker)
    }

    /// Tells every waiting client to come back, and hands the queues over.
    pub async fn stop(&self) {
        self.stopping.send_replace(true);
        self.stopping.closed().await;
    }
}

impl Matchmaker {
    /// Waits until all of a matched player's match have come too. It fails with `expired` if the match is off.
    pub async fn arrive(&self, key: &Key, fields: &Schema) -> Result<Seat> {
        let arrival = lock(&self.waitlist).arrive(unix_millis(), key, fields);
        match arrival {
            Arrival::Seated(seat) => return Ok(seat),
            Arrival::Early(mut settled) => drop(settled.changed().await),
            Arrival::Refused(why) => return Err(why),
            Arrival::Unknown => {}
        }
        let mut waitlist = lock(&self.waitlist);
        let off = || Error::new(Code::Expired, "the match is off, or is not this player's");
        // It came before the match was on, even if an earlier try of its client's was held too.
        let seat = waitlist.give_seat(key).map(|seat| Seat { is_repeat: false, ..seat });
        seat.ok_or_else(|| waitlist.closed().cloned().unwrap_or_else(off))
    }

    async fn run(
        self: Arc<Self>,
        rooms: Arc<dyn Rooms>,
        lease: Option<Arc<dyn Lease>>,
        mut stopping: watch::Receiver<bool>,
    ) {
        let save_often = async {
            let Some(lease) = &lease else { return std::future::pending().await };
            loop {
                sleep(self.timing.checkpoint).await;
                // A failure costs only the order of the queue, and the leases log Redis's outages.
                let checkpoint = lock(&self.waitlist).checkpoint();
                let _ = lease.save(write_of(checkpoint), false).await;
            }
        };
        let why = tokio::select! {
            () = self.match_while_held(&rooms, lease.as_deref()) => come_back("the queues have moved to another relay"),
            _ = stopping.wait_for(|&stopping| stopping) => restarting(),
            never = save_often => never,
        };
        let checkpoint = {
            let mut waitlist = lock(&self.waitlist);
            let checkpoint = waitlist.checkpoint();
            waitlist.close(&why);
            checkpoint
        };
        self.metrics.of(&self.game).waiting.set(0);
        if let Some(lease) = lease.filter(|lease| lease.is_current())
            && let Err(error) = lease.save(write_of(checkpoint), true).await
        {
            warn!(%error, "cannot hand the queues over: their players will wait anew");
        }
    }

    async fn match_while_held(self: &Arc<Self>, rooms: &Arc<dyn Rooms>, lease: Option<&dyn Lease>) {
        let (is_held, mut readings) = (|| lease.is_none_or(Lease::is_current), JoinSet::new());
        while is_held() {
            sleep(ROUND).await;
            while readings.try_join_next().is_some() {}
            for party in self.tend() {
                readings.spawn(self.clone().read_party(rooms.clone(), party));
            }
            if lock(&self.waitlist).len() == 0 {
                continue;
            }
            // A long line takes milliseconds, which no room on this thread should wait for.
            let matchmaker = self.clone();
            let found = spawn_blocking(move || matchmaker.find()).await.unwrap_or_default();
            let call = |(pool, teams): Found| async move {
                let room = rooms.free_code(&self.game).await;
                if is_held() {
                    lock(&self.waitlist).call(unix_millis(), pool, &teams, room);
                }
            };
            futures_util::stream::iter(found).for_each_concurrent(AT_ONCE, call).await;
        }
    }

    /// Returns the parties that are to be read again.
    fn tend(&self) -> Vec<RoomName> {
        let (now, mut waitlist, metrics) = (unix_millis(), lock(&self.waitlist), self.metrics.of(&self.game));
        waitlist.expire(now, self.timing.arrival.as_millis() as i64);
        metrics.waiting.set(waitlist.len() as i64);
        metrics.matches.inc_by(std::mem::take(&mut waitlist.begun));
        waitlist.parties_due(now)
    }

    async fn read_party(self: Arc<Self>, rooms: Arc<dyn Rooms>, room: RoomName) {
        let asked_at = unix_millis();
        if let Ok(members) = rooms.party(&room).await {
            lock(&self.waitlist).set_party(unix_millis(), &room, members, asked_at);
        }
    }

    fn find(&self) -> Vec<Found> {
        let lines = lock(&self.waitlist).lines(unix_millis());
        lines.into_iter().flat_map(Line::matches).collect()
    }
}

fn write_of(checkpoint: Option<Value>) -> Write {
    checkpoint.map_or(Write::Remove, |checkpoint| Write::Replace(encode(&checkpoint).into()))
}
