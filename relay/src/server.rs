//! Builds a relay from its settings. Only this part knows every other.

mod games;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use baton_internal::Rules;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::info;
use tracing_appender::non_blocking::ErrorCounter;

use self::games::{Common, Games};
use crate::admission::{Admitter, Capacity, CodeGuesses, Origins, Placement, Queuing, Tokens};
use crate::budget::Budgeted;
#[cfg(feature = "redis")]
use crate::cluster::Cluster;
use crate::config::Config;
use crate::error::StartError;
use crate::gateways::{Listeners, OpenSockets, listen};
use crate::http::{self, Site, Status};
use crate::metrics::Metrics;
use crate::names::GameName;
use crate::recording::Recorder;
use crate::rooms::{Directory, OnFailure, Registry};
use crate::storage::{Disk, Storage};
#[cfg(feature = "database")]
use crate::webhook::{self, Webhook};

/// How long peers get to take their close frames.
const FAREWELL: Duration = Duration::from_secs(2);
/// How long rooms get to be saved meanwhile. Hosting platforms allow 5 s or more in all.
const LAST_SAVES: Duration = Duration::from_secs(4);

/// Asks for a player's saved data that may wait to be passed on.
const ASKS: usize = 1024;

/// A relay that has its port and is ready to [`run`](Self::run) or [`spawn`](Self::spawn).
pub struct Server {
    config: Config,
    games: Games,
    tokens: Option<Arc<Tokens>>,
    origins: Origins,
    metrics: Arc<Metrics>,
    storage: Option<Arc<dyn Storage>>,
    #[cfg(feature = "database")]
    webhook: Option<Arc<Webhook>>,
    #[cfg(feature = "redis")]
    cluster: Option<Arc<Cluster>>,
    pub(crate) recorder: Recorder,
    listener: std::net::TcpListener,
    address: SocketAddr,
    pub(crate) gateways: Listeners,
    /// Of the `baton` command's log.
    pub(crate) dropped_lines: Option<ErrorCounter>,
    /// Serves the pages in place of `--web`.
    pub(crate) pages: Option<Router>,
    pub(crate) on_failure: OnFailure,
    pub(crate) takes_any_game: bool,
}

impl Server {
    /// Takes the port.
    pub fn bind(config: Config) -> Result<Self, StartError> {
        let games = Games::load(&config)?;
        let tokens = Tokens::new(&config).map_err(StartError::Auth)?.map(Arc::new);
        let origins = Origins::new(&config.allow_origin).map_err(StartError::Auth)?;
        #[cfg(feature = "database")]
        let webhook = Webhook::new(&config).map_err(StartError::Auth)?.map(Arc::new);
        let wanted = SocketAddr::new(config.host, config.port);
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::AddrInUse => StartError::PortInUse(wanted.port()),
            _ => StartError::Listen(wanted, error),
        };
        let listener = listen(wanted).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let gateways = Listeners::bind(&config, address)?;
        let metrics = Arc::new(Metrics::new(&games.names()));
        #[cfg(feature = "redis")]
        let cluster = config.redis.as_ref().map(|url| Cluster::new(url, &config, metrics.forwarded.clone()));
        #[cfg(feature = "redis")]
        let cluster = cluster.transpose().map_err(StartError::Store)?.map(Arc::new);
        let storage = open_folder(&config)?;
        #[cfg(feature = "redis")]
        let storage = cluster.clone().map(|cluster| cluster as Arc<dyn Storage>).or(storage);
        let recorder = Recorder::new(&config, &metrics)
            .map_err(|error| StartError::Record(config.record.clone().unwrap_or_default(), error))?;
        Ok(Self {
            config,
            games,
            tokens,
            origins,
            metrics,
            storage,
            #[cfg(feature = "database")]
            webhook,
            #[cfg(feature = "redis")]
            cluster,
            recorder,
            listener,
            address,
            gateways,
            dropped_lines: None,
            pages: None,
            on_failure: Arc::new(|_, _| {}),
            takes_any_game: false,
        })
    }

    /// Makes every room of the game without a name dedicated. `make` is called once for each room, and whenever the relay needs to read what the
    /// rules declare.
    #[must_use]
    pub fn with_rules(mut self, make: impl Fn() -> Box<dyn Rules> + Send + Sync + 'static) -> Self {
        self.games.rules.insert(GameName::default(), Some(Box::new(move || Box::new(Budgeted::new(make())))));
        self
    }

    /// The address it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where it takes ENet, if it does.
    pub fn enet_address(&self) -> Option<SocketAddr> {
        self.gateways.enet.as_ref().map(|(address, _)| *address)
    }

    /// Where it takes raw PSNL, if it does. PCSX-Redux's port is the next.
    pub fn psnl_address(&self) -> Option<SocketAddr> {
        self.gateways.psnl.as_ref().map(|(address, _)| *address)
    }

    /// The page's address, for a browser on this machine.
    pub fn url(&self) -> String {
        page_url(self.address)
    }

    /// Serves on the current tokio runtime until `stop` resolves, then tells every peer to come back. It fails
    /// with [`StartError::Unsaved`] if a room cannot be saved then.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), StartError> {
        self.start(stop)?.1.await
    }

    /// The way into the relay, and the future that serves it. Call it inside a runtime.
    pub(crate) fn start(
        self,
        stop: impl Future<Output = ()>,
    ) -> Result<(Arc<Admitter>, impl Future<Output = Result<(), StartError>>), StartError> {
        let Self { config, mut games, tokens, origins, metrics, storage, address, dropped_lines, .. } = self;
        let listener = TcpListener::from_std(self.listener).map_err(|error| StartError::Listen(address, error))?;
        let (recorder, capacity) = (Arc::new(self.recorder), Arc::new(Capacity::new(&config)));
        if recorder.playback.is_some() {
            games.databases.values_mut().for_each(|database| *database = Err("a replay keeps nothing"));
        }
        let ((asks, asked), mut upkeep) = (mpsc::channel(ASKS), JoinSet::new());
        let common = Common {
            config: &config,
            on_failure: self.on_failure,
            storage: storage.clone(),
            recorder: &recorder,
            metrics: &metrics,
            capacity: &capacity,
            asks,
        };
        let mut rooms = Registry::new(Arc::new(Directory::new(config.max_rooms)), games.start(common, &mut upkeep)?);
        rooms.takes_any_game = self.takes_any_game;
        let directory = rooms.directory.clone();
        let placement = Arc::new(Placement {
            rooms: rooms.clone(),
            #[cfg(feature = "redis")]
            cluster: self.cluster.clone(),
            choosing: Default::default(),
        });
        let admitter = Arc::new(Admitter {
            capacity: capacity.clone(),
            tokens: tokens.clone(),
            queuing: Queuing::new(&config, placement.clone(), metrics.clone()),
            placement,
            code_guesses: CodeGuesses::new(config.max_code_guesses, std::time::Instant::now()).into(),
            metrics: metrics.clone(),
            handshake_timeout: config.handshake_timeout,
            only_room: recorder.playback.as_ref().map(|playback| playback.room.clone()),
        });

        let sockets = Arc::new(OpenSockets::new(&config, metrics.clone()));
        let (mut background, webtransport) = self.gateways.start(&config, &admitter, &directory, &sockets)?;
        keep_up(&mut background, storage.clone(), tokens.clone());
        let asking = admitter.clone();
        background.spawn(async move { asking.placement.pass_on(asked).await });
        #[cfg(feature = "redis")]
        if let Some(cluster) = self.cluster.clone() {
            let (directory, admitter) = (directory.clone(), admitter.clone());
            background.spawn(async move {
                cluster.run(&directory, move |peer| admitter.clone().admit_forwarded(peer)).await
            });
        }
        #[cfg(not(feature = "database"))]
        let posts = None;
        #[cfg(feature = "database")]
        let posts = self.webhook.as_ref().map(|webhook| webhook.health.clone());
        #[cfg(feature = "database")]
        for database in games.databases.values().flatten() {
            background.spawn(webhook::serve(self.webhook.clone(), database.clone()));
        }
        let status = Status {
            directory,
            capacity,
            metrics,
            storage,
            archive: games.archive(),
            #[cfg(feature = "database")]
            databases: games.databases,
            posts,
            tokens,
            dropped_lines,
        };
        let pages = self.pages.or_else(|| Site::new(&config).map(Site::router));
        let router = http::router(&config, pages, origins, admitter.clone(), webtransport, &recorder, status);

        Ok((admitter.clone(), async move {
            let _background = (background, upkeep);
            info!(%address, "listening");
            tokio::select! {
                () = http::serve(listener, router, &sockets, &config) => {}
                () = rooms.wake_due_rooms() => {}
                () = stop => info!("stopping"),
            }
            let deadline = Instant::now() + LAST_SAVES;
            let farewell = timeout(FAREWELL, sockets.all_closed());
            let leave_cluster = async {
                #[cfg(feature = "redis")]
                if let Some(cluster) = self.cluster {
                    cluster.stop().await;
                }
            };
            let leave_queues = timeout_at(deadline, admitter.queuing.matchmakers.stop());
            let (unsaved, ..) =
                tokio::join!(rooms.stop(deadline), leave_queues, farewell, timeout_at(deadline, leave_cluster));
            recorder.finish();
            if unsaved == 0 { Ok(()) } else { Err(StartError::Unsaved(unsaved)) }
        }))
    }
}

fn open_folder(config: &Config) -> Result<Option<Arc<dyn Storage>>, StartError> {
    let Some(folder) = &config.state else { return Ok(None) };
    let failed = |error| StartError::Store(format!("cannot keep state in {}: {error}", folder.display()));
    Ok(Some(Arc::new(Disk::open(folder, config.checkpoint_lifetime()).map_err(failed)?)))
}

/// Starts the work that storage and keys need for as long as the relay serves.
fn keep_up(background: &mut JoinSet<()>, storage: Option<Arc<dyn Storage>>, tokens: Option<Arc<Tokens>>) {
    if let Some(storage) = storage {
        background.spawn(storage.upkeep());
    }
    background.spawn(async move {
        if let Some(keys) = tokens.as_ref().and_then(|tokens| tokens.keys.as_ref()) {
            keys.keep_fresh().await;
        }
    });
}

pub(crate) fn page_url(address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    }
}
