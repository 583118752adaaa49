//! Opens rooms as peers ask for them, and stops them all.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use baton_internal::{Code, Error, Room, Rules, Value};
use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{Instrument, Span, error_span};

use super::directory::Directory;
use super::errand::{Errand, unanswered};
use super::handle::Command;
use super::joining::{Applicant, Refusal};
use super::listing::Listing;
use super::opening::RoomSetup;
use super::task;
use crate::connection::come_back;
use crate::names::{GameName, RoomName};
use crate::storage::{Archive, Unavailable};

#[derive(Clone)]
pub(crate) struct Registry {
    pub directory: Arc<Directory>,
    games: Arc<BTreeMap<GameName, Arc<RoomSetup>>>,
    /// Every name means the game without one, so that `baton dev` serves a page that is written for a shared relay.
    pub takes_any_game: bool,
}

impl Registry {
    /// The game without a name is among `games`.
    pub fn new(directory: Arc<Directory>, games: Vec<RoomSetup>) -> Self {
        let games = Arc::new(games.into_iter().map(|setup| (setup.game.clone(), Arc::new(setup))).collect());
        Self { directory, games, takes_any_game: false }
    }

    /// The game of this relay that a peer or a request names.
    pub fn game(&self, typed: Option<&str>) -> Result<GameName, Error> {
        let game = GameName::parse(typed.unwrap_or_default())?;
        if self.takes_any_game { Ok(GameName::default()) } else { self.setup(&game).map(|_| game) }
    }

    /// The game's rules on this relay, if it has any. They cost little until they are run.
    pub fn rules(&self, game: &GameName) -> Option<Box<dyn Rules>> {
        let make = crate::lock(&self.games.get(game)?.rules).clone()?;
        Some(make())
    }

    /// A room of the game that never plays, on which to try whether a new one would take a join.
    pub fn scratch_room(&self, game: &GameName) -> Result<Room, Error> {
        Ok(Room::new(0.0, "", self.setup(game)?.config.clone(), self.rules(game), 0))
    }

    pub fn has_named_games(&self) -> bool {
        self.games.len() > 1
    }

    /// Another relay of the cluster may ask for a game that this one lacks.
    fn setup(&self, game: &GameName) -> Result<&Arc<RoomSetup>, Error> {
        let name = game.as_str();
        let missing =
            || Error::new(Code::Missing, format!("this relay has no game {name}: --game {name}=FILE adds it"));
        self.games.get(game).ok_or_else(missing)
    }

    /// Whether a room that is not open may yet exist, in a checkpoint, in the database or on another relay.
    pub fn has_storage(&self) -> bool {
        let stores = |setup: &Arc<RoomSetup>| {
            setup.checkpoints.is_some() || setup.lasting.as_ref().is_some_and(|lasting| lasting.archive.exists())
        };
        self.games.values().any(stores)
    }

    pub fn archive(&self, game: &GameName) -> Option<&dyn Archive> {
        self.games.get(game)?.lasting.as_ref().map(|lasting| &*lasting.archive)
    }

    /// Whether the database has a room of this name. If it does not answer, neither will the claim that follows.
    pub async fn is_stored(&self, name: &RoomName) -> bool {
        let Some(archive) = self.archive(name.game()) else { return false };
        archive.has_room(name.as_str()).await.unwrap_or(false)
    }

    /// Why a join that counts against `payer` cannot open a room, if that would persist: by its `wish`, or by the rules.
    pub async fn persist_refusal(&self, game: &GameName, wish: bool, payer: Option<&str>) -> Option<Error> {
        let persists = wish || self.games.get(game)?.rules_persist.load(Relaxed);
        let archive = self.archive(game).filter(|_| persists)?;
        let unknown = || Some(come_back("the relay cannot reach its database"));
        // A join to a room that is open need not wait to learn that again.
        if archive.is_failing() {
            unknown()
        } else {
            archive.persist_refusal(payer).await.unwrap_or_else(|_| unknown())
        }
    }

    /// Opens the room if need be. Only if it is `asked` for is a checkpoint that cannot be loaded set aside.
    fn send(&self, name: &RoomName, promise: Option<Listing>, command: Command, asked: bool) {
        let setup = match self.setup(name.game()) {
            Ok(setup) => setup,
            Err(error) => return command.refuse(Refusal::Denied(error)),
        };
        match self.directory.send_or_open(name, promise, command) {
            Ok(Some(commands)) => {
                let span = name.game().named().map_or_else(Span::none, |game| error_span!(parent: None, "game", game));
                let task = task::run(setup.clone(), self.directory.clone(), name.clone(), commands, asked);
                tokio::spawn(task.instrument(span));
            }
            Ok(None) => {}
            Err((command, error)) => command.refuse(Refusal::Denied(error)),
        }
    }

    /// Has a room begin to let go of a player's saved data, or says why it cannot on this relay. A room that was cut
    /// off in play comes back for this, so that its rules see the player leave.
    pub fn release(&self, name: &RoomName, identity: String) -> impl Future<Output = Option<Unavailable>> + use<> {
        let (refuse, refused) = oneshot::channel();
        self.send(name, None, Command::Release(identity, refuse), true);
        async { refused.await.ok() }
    }

    /// Has a room carry out an errand, and wakes it for that if it sleeps.
    pub async fn run(&self, name: &RoomName, errand: Errand) -> Result<Value, Refusal> {
        if !matches!(errand, Errand::Open { .. }) && !self.has_storage() && self.directory.handle(name).is_none() {
            return Err(Refusal::Denied(Error::new(Code::Missing, format!("there is no room {name}"))));
        }
        let (reply, answer) = oneshot::channel();
        // Looking at a room must not set aside a checkpoint that cannot be loaded.
        let asked = matches!(errand, Errand::Open { .. } | Errand::Close { .. });
        self.send(name, None, Command::Errand(errand, reply), asked);
        match timeout(Errand::PATIENCE, answer).await {
            Ok(Ok(Err(Refusal::Unavailable(Unavailable::Unloadable)))) if !asked => {
                Err(Refusal::Denied(Error::new(Code::Rules, "the room cannot be loaded: see the relay's log")))
            }
            Ok(Ok(answer)) => answer,
            _ => Err(Refusal::Denied(unanswered())),
        }
    }

    /// Has every open room of a game carry out an errand. A list needs none of them.
    pub async fn run_in_all(&self, game: &GameName, errand: &Errand) -> Result<Value, Error> {
        if matches!(errand, Errand::List) {
            return Ok(self.directory.described(game));
        }
        let answers = self.directory.handles(game).into_iter().map(|room| {
            let (reply, answer) = oneshot::channel();
            room.send(Command::Errand(errand.clone(), reply));
            answer
        });
        // A room that refuses it or drops it has ended, or is not this relay's.
        timeout(Errand::PATIENCE, join_all(answers)).await.map(|_| Value::Null).map_err(|_| unanswered())
    }

    /// Opens each stored room when its time comes, for as long as the relay serves.
    pub async fn wake_due_rooms(&self) {
        join_all(self.games.keys().map(|game| self.wake_due_rooms_of(game))).await;
    }

    async fn wake_due_rooms_of(&self, game: &GameName) {
        let Some(archive) = self.archive(game) else { return std::future::pending().await };
        let wake = |name: &String| {
            let (opened, waiting) = oneshot::channel::<()>();
            let name = RoomName::parse(game, name).ok()??;
            self.send(&name, None, Command::Run(Box::new(|_, _| drop(opened))), false);
            Some(waiting)
        };
        loop {
            join_all(archive.due_rooms().await.iter().filter_map(wake)).await;
        }
    }

    /// Queues a join at once, and gives the applicant back if it is refused. A room that this opens is listed
    /// as `promise` until its first peer is in.
    pub fn join(
        &self,
        name: &RoomName,
        promise: Option<Listing>,
        applicant: Box<Applicant>,
    ) -> impl Future<Output = Option<(Box<Applicant>, Refusal)>> + use<> {
        let (refuse, refused) = oneshot::channel();
        self.send(name, promise, Command::Join(applicant, refuse), true);
        async { refused.await.ok() }
    }

    /// Refuses all joins from now on, tells every peer to come back, and saves every room. Returns how many
    /// were not saved by the `deadline`.
    pub async fn stop(&self, deadline: Instant) -> usize {
        let mut answers = Vec::new();
        for room in self.directory.stop() {
            let (done, saved) = oneshot::channel();
            room.send(Command::Stop(done));
            answers.push(saved);
        }
        let mut unsaved = 0;
        for saved in answers {
            // A room that drops the question has ended by itself, or was never this relay's.
            unsaved += usize::from(matches!(timeout_at(deadline, saved).await, Ok(Ok(false)) | Err(_)));
        }
        if self.has_storage() { unsaved } else { 0 }
    }
}

#[cfg(feature = "dev")]
impl Registry {
    /// Opens a game's rooms with these rules from now on.
    pub fn set_rules(&self, game: &GameName, rules: Option<crate::MakeRules>) {
        let persists = rules.as_ref().is_some_and(|make| make().room().persist == Some(true));
        self.games[game].rules_persist.store(persists, Relaxed);
        *crate::lock(&self.games[game].rules) = rules.map(Arc::new);
    }

    /// Gives the open rooms the rules that have been set. One that fails to take them goes on with those it has.
    pub async fn replace_rules(&self, game: &GameName) -> baton_internal::Result {
        let Some(make) = crate::lock(&self.games[game].rules).clone() else { return Ok(()) };
        let mut outcome = Ok(());
        for room in self.directory.handles(game) {
            let (done, replaced) = oneshot::channel();
            room.send(Command::ReplaceRules(make(), done));
            // A room that has ended meanwhile drops the question.
            outcome = outcome.and(replaced.await.unwrap_or(Ok(())));
        }
        outcome
    }
}
