//! The relay's games: each one's rules and its part of the database.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use baton_internal::room::{Internals, Keeping};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::admission::{self, Capacity};
use crate::config::Config;
#[cfg(feature = "database")]
use crate::database::{Database, Location};
use crate::error::StartError;
use crate::metrics::Metrics;
use crate::names::GameName;
use crate::recording::Recorder;
use crate::rooms::{Ask, Checkpoints, Lasting, OnFailure, RoomSetup};
use crate::storage::{Archive, Storage};
use crate::{MakeRules, game_flags};

/// Without the feature there is none.
#[cfg(not(feature = "database"))]
type Database = dyn Archive;

/// A game's part of the database, or else what to do in order to have one.
type Part = Result<Arc<Database>, &'static str>;

pub(super) struct Games {
    pub rules: BTreeMap<GameName, Option<MakeRules>>,
    pub databases: BTreeMap<GameName, Part>,
}

/// What the rooms of all games share.
pub(super) struct Common<'a> {
    pub config: &'a Config,
    pub on_failure: OnFailure,
    pub storage: Option<Arc<dyn Storage>>,
    pub recorder: &'a Arc<Recorder>,
    pub metrics: &'a Arc<Metrics>,
    pub capacity: &'a Arc<Capacity>,
    pub asks: mpsc::Sender<Ask>,
}

impl Games {
    pub fn load(config: &Config) -> Result<Self, StartError> {
        let mut rules = BTreeMap::new();
        for (game, file) in game_flags::read(config).map_err(StartError::Games)? {
            rules.insert(game, file.as_deref().map(read_rules).transpose()?);
        }
        let databases = open_databases(config, rules.keys())?;
        rules.iter().try_for_each(|(game, rules)| examine(game, rules.as_ref(), &databases[game]).map(drop))?;
        Ok(Self { rules, databases })
    }

    pub fn names(&self) -> Vec<GameName> {
        self.rules.keys().cloned().collect()
    }

    /// Any game's part will do for what concerns the whole database.
    pub fn archive(&self) -> Option<Arc<dyn Archive>> {
        self.databases.values().next()?.clone().ok().map(|database| database as Arc<dyn Archive>)
    }

    /// Gives the rules up to each game's setup, and starts the upkeep of its part of the database.
    pub fn start(&mut self, common: Common, background: &mut JoinSet<()>) -> Result<Vec<RoomSetup>, StartError> {
        let Common { config, on_failure, storage, recorder, metrics, capacity, asks } = common;
        let (interval, lifetime) = (config.checkpoint_interval.into(), config.checkpoint_lifetime());
        let checkpoints =
            storage.map(|storage| Arc::new(Checkpoints::new(storage, interval, lifetime, metrics.clone())));
        let (policy, mut setups) = (admission::policies(config), Vec::new());
        for (game, rules) in std::mem::take(&mut self.rules) {
            let database = &self.databases[&game];
            if let Some(rules) = rules.as_ref().map(|make| make()) {
                let checked =
                    rules.queues().iter().try_for_each(|it| it.check(config.max_players, rules.saved().as_ref()));
                checked.map_err(|error| StartError::Games(error.message))?;
            }
            let (saves, persists) = examine(&game, rules.as_ref(), database)?;
            let archive = database.clone().ok().map(|database| database as Arc<dyn Archive>);
            if let Some(archive) = archive.clone() {
                background.spawn(async move {
                    if saves || persists {
                        archive.create().await;
                    }
                    archive.upkeep().await;
                });
            }
            let lasting = archive.map(|archive| {
                let (game, metrics, asks) = (game.clone(), metrics.clone(), asks.clone());
                Arc::new(Lasting { game, archive, interval, lifetime: lifetime.as_millis() as f64, metrics, asks })
            });
            let (mut room, load, memory) = (config.room(), capacity.clone(), capacity.clone());
            room.set_keeping(database.as_ref().map_or_else(|advice| Keeping::Unavailable(advice), |_| Keeping::Stored));
            setups.push(RoomSetup {
                game,
                config: room,
                rules: rules.map(Arc::new).into(),
                on_failure: on_failure.clone(),
                policy: policy.clone(),
                checkpoints: checkpoints.clone(),
                lasting,
                rules_persist: persists.into(),
                recorder: recorder.clone(),
                metrics: metrics.clone(),
                load: Box::new(move || load.connections()),
                is_short_of_memory: Box::new(move || memory.is_out_of_memory()),
            });
        }
        Ok(setups)
    }
}

#[cfg(feature = "script")]
fn read_rules(file: &Path) -> Result<MakeRules, StartError> {
    crate::script::load(file)
}

#[cfg(not(feature = "script"))]
fn read_rules(file: &Path) -> Result<MakeRules, StartError> {
    Err(StartError::Game(file.to_owned(), "this relay was built without the feature `script`".into()))
}

#[cfg(feature = "database")]
fn open_databases<'a>(
    config: &Config,
    games: impl Iterator<Item = &'a GameName>,
) -> Result<BTreeMap<GameName, Part>, StartError> {
    let whole = Location::choose(config).map_err(StartError::Store)?.map(|at| Database::new(at, "", config.into()));
    let part = |game: &GameName| Ok(Arc::new(whole.as_ref().map_err(|advice| *advice)?.for_game(game.as_str())));
    Ok(games.map(|game| (game.clone(), part(game))).collect())
}

#[cfg(not(feature = "database"))]
fn open_databases<'a>(
    _: &Config,
    games: impl Iterator<Item = &'a GameName>,
) -> Result<BTreeMap<GameName, Part>, StartError> {
    Ok(games.map(|game| (game.clone(), Err("this relay was built without the feature `database`"))).collect())
}

/// Whether the rules save, and whether their rooms persist. Neither can do without a database.
fn examine(game: &GameName, rules: Option<&MakeRules>, database: &Part) -> Result<(bool, bool), StartError> {
    let Some(rules) = rules.map(|make| make()) else { return Ok((false, false)) };
    match (rules.saved().is_some(), rules.room().persist == Some(true), database) {
        (true, _, Err(advice)) | (_, true, Err(advice)) => {
            let game = game.named().unwrap_or("this game");
            Err(StartError::Store(format!("{game} saves, and needs a database: {advice}")))
        }
        (saves, persists, _) => Ok((saves, persists)),
    }
}
