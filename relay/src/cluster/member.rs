//! This relay as a member of its cluster.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use baton_internal::{Error, Secret, Value};
use futures_util::future::{BoxFuture, FutureExt, join_all};
use prometheus::IntGauge;
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::info;

use super::envelope::RelayId;
use super::finding::Finder;
use super::forward::{self, Arrival};
use super::lease::Leases;
use super::mesh::Mesh;
use super::redis::Redis;
use crate::config::Config;
use crate::connection::{come_back, restarting};
use crate::health::Health;
use crate::metrics::Flag;
use crate::names::{GameName, RoomName};
use crate::rooms::{Applicant, Directory, Errand};
use crate::storage::{Claim, Storage, Unavailable};
use crate::{lock, random};

pub(crate) struct Cluster {
    pub finder: Finder,
    redis: Arc<Redis>,
    leases: Arc<Leases>,
    mesh: Arc<Mesh>,
    /// For other relays, until it is served.
    listener: Mutex<Option<(TcpListener, SocketAddr)>>,
    /// Between renewals. Three in a row may fail before a lease lapses.
    beat: Duration,
    /// How long a forwarded peer's room may be silent.
    silence: Duration,
    forwarded: IntGauge,
    renewals: Health,
    lists: Health,
    stopping: watch::Sender<bool>,
}

impl Cluster {
    /// Redis need not be up yet. `forwarded` counts the connections that are carried to other relays.
    pub fn new(url: &Secret, config: &Config, forwarded: IntGauge) -> Result<Self, String> {
        if config.state.is_some() {
            return Err("choose one store: --state or --redis".into());
        }
        let redis = Arc::new(Redis::new(url, config.redis_insecure, &config.redis_prefix)?);
        let listen = |name| listen(name).map_err(|error| format!("cannot listen for other relays on {name}: {error}"));
        let listener = config.advertise.as_deref().map(listen).transpose()?;
        let me = RelayId::new(listener.as_ref().map(|(_, address)| *address));
        let term = Duration::from_millis(config.lease.into());
        Ok(Self {
            finder: Finder::new(me.clone(), redis.clone(), term),
            mesh: Arc::new(Mesh::new(me.clone(), redis.another())),
            leases: Arc::new(Leases::new(me, redis.clone(), term, config.checkpoint_lifetime())),
            redis,
            listener: Mutex::new(listener),
            beat: term / 5,
            silence: Duration::from_millis(u64::from(config.away_after) + u64::from(config.ping_after)),
            forwarded,
            renewals: Health::new("reach Redis"),
            lists: Health::new("write to Redis"),
            stopping: watch::Sender::new(false),
        })
    }

    /// Shares the room list, and gives `admit` the peers that other relays carry here. It never returns.
    pub async fn run<F>(&self, directory: &Directory, admit: impl Fn(Arrival) -> F + Clone + Send + Sync + 'static)
    where
        F: Future<Output = ()> + Send,
    {
        let (listener, address) = lock(&self.listener).take().unzip();
        if let Some(address) = address {
            info!(%address, "listening for other relays");
        }
        let on_open = move |tunnel| {
            let admit = admit.clone();
            tokio::spawn(async move {
                if let Some(peer) = forward::receive(tunnel).await {
                    admit(peer).await;
                }
            });
        };
        let share_list = async {
            while !*self.stopping.borrow() {
                let _ = self.lists.note(self.finder.share_list(directory).await);
                sleep(self.beat).await;
            }
        };
        tokio::join!(share_list, self.mesh.receive(listener, Arc::new(on_open)));
    }

    /// Carries a peer to its room on the relay `holder` for as long as it plays, or gives it back with the refusal.
    pub async fn forward(
        &self,
        holder: Arc<str>,
        room: &RoomName,
        applicant: Box<Applicant>,
    ) -> Option<(Box<Applicant>, Error)> {
        let (mut tunnel, _) = self.mesh.tunnel(&RelayId(holder), random());
        let first = match forward::apply(&mut tunnel, room, forward::describe(&applicant.application)).await {
            Ok(first) => first,
            Err(error) => return Some((applicant, error)),
        };
        let Applicant { mut connection, permit: _permit, .. } = *applicant;
        let (counted, mut stopping) = (Flag::new(&self.forwarded), self.stopping.subscribe());
        counted.set(true);
        let why = tokio::select! {
            why = forward::carry(&mut tunnel, &mut *connection, first, self.silence) => why,
            _ = stopping.wait_for(|&stopping| stopping) => restarting(),
        };
        connection.close(why);
        None
    }

    /// Asks the relay `holder` to have its room let go of a player's saved data. Nothing answers.
    pub async fn release(&self, holder: Arc<str>, room: &RoomName, identity: &str) {
        forward::release(&mut self.mesh.tunnel(&RelayId(holder), random()).0, room, identity).await;
    }

    /// Has the relay `holder` give its room an errand.
    pub async fn run_errand(&self, holder: Arc<str>, room: &RoomName, errand: &Errand) -> Result<Value, Error> {
        forward::run_errand(&mut self.mesh.tunnel(&RelayId(holder), random()).0, room, errand).await
    }

    /// The answer of each other relay, to an errand for all its rooms of a game. It fails unless all of them answer.
    pub async fn run_on_others(&self, game: &GameName, errand: &Errand) -> Result<Vec<Value>, Error> {
        let others = self.finder.others().await.map_err(|_| come_back("the relay cannot reach Redis"))?;
        // A tunnel is opened with a room's name, of which such an errand looks only at the game.
        let any = RoomName::random_code(game);
        join_all(others.into_iter().map(|other| self.run_errand(other.into(), &any, errand)))
            .await
            .into_iter()
            .collect()
    }

    /// Sends away the peers that it carries, and waits until every tunnel's last words have left.
    pub async fn stop(&self) {
        self.stopping.send_replace(true);
        tokio::join!(self.finder.withdraw_list(), self.mesh.drained());
    }

    fn healths(&self) -> [&Health; 3] {
        [&self.renewals, &self.lists, &self.mesh.channels]
    }
}

impl Storage for Cluster {
    fn claim(self: Arc<Self>, name: &RoomName) -> BoxFuture<'_, Result<Claim, Unavailable>> {
        self.leases.clone().claim(name).boxed()
    }

    fn upkeep(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let mut policy_checked = false;
            loop {
                let reached = self.renewals.note(self.leases.renew().await).is_ok();
                if reached && !std::mem::replace(&mut policy_checked, true) {
                    let _ = self.redis.warn_of_eviction().await;
                }
                sleep(self.beat).await;
            }
        })
    }

    fn is_failing(&self) -> bool {
        self.healths().into_iter().any(Health::is_failing)
    }

    fn obstacle(&self) -> Option<String> {
        self.healths().into_iter().find_map(Health::problem)
    }
}

/// With no port in `name`, any free one does: the others learn it from Redis.
fn listen(name: &str) -> std::io::Result<(TcpListener, SocketAddr)> {
    let found = name.to_socket_addrs().or_else(|_| (name.trim_matches(['[', ']']), 0).to_socket_addrs())?;
    let listener = TcpListener::bind(found.as_slice())?;
    let address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        return Err(std::io::Error::other("give the address at which they reach this one"));
    }
    listener.set_nonblocking(true)?;
    Ok((listener, address))
}
