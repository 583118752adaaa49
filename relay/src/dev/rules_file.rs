//! A game's rules file, and putting each good save of it into the rooms. Its methods block.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use baton_internal::room::Waking;
use baton_internal::{Code, Error, RoomConfig};
use futures_util::future::join_all;
use tokio::runtime::Handle;

use super::board::Board;
use super::trial;
use crate::modules::Stamps;
use crate::names::GameName;
use crate::rooms::Registry;
use crate::script::{self, Game, Print};

/// What has come of reading the rules.
pub(super) enum Loaded {
    /// There is no rules file, and there was none.
    Nothing,
    /// There were no rules before. A room cannot gain them, so the rooms have been closed.
    First(PathBuf),
    /// The rooms go on under them.
    Swapped(PathBuf),
}

pub(crate) struct RulesFile {
    game: GameName,
    /// What was wrong with the last save, if anything.
    pub(super) mistake: Option<String>,
    /// The first of these that exists is the one.
    candidates: Vec<PathBuf>,
    /// The file whose rules the rooms have.
    running: Option<PathBuf>,
    inputs: Stamps,
    rooms: Registry,
    config: RoomConfig,
    board: Board,
    runtime: Handle,
}

impl RulesFile {
    /// Call it inside the relay's runtime.
    pub fn new(game: GameName, candidates: Vec<PathBuf>, rooms: Registry, config: RoomConfig, board: Board) -> Self {
        Self {
            game,
            mistake: None,
            candidates,
            running: None,
            inputs: Stamps::default(),
            rooms,
            config,
            board,
            runtime: Handle::current(),
        }
    }

    pub(super) fn files(&self) -> Vec<PathBuf> {
        self.inputs.paths().map(Path::to_owned).collect()
    }

    /// Whether the file or one of its imports has changed since the last call.
    pub(super) fn has_changed(&mut self) -> bool {
        !self.inputs.refresh().is_empty()
    }

    /// Rules that cannot be read, or that fail on a copy of a room, replace nothing.
    pub(super) fn load(&mut self) -> Result<Loaded, String> {
        self.inputs = Stamps::default();
        self.candidates.iter().for_each(|file| _ = self.inputs.note(file));
        let Some(file) = self.find() else {
            // It may be half-way through a rename or a checkout, which should not cost the rooms.
            let gone = |file: &PathBuf| {
                format!("{} is gone. To go on without rules, press r in the terminal.", file.display())
            };
            return self.running.as_ref().map_or(Ok(Loaded::Nothing), |file| Err(gone(file)));
        };
        let board = self.board.clone();
        let print: Print = Arc::new(move |line| {
            script::log(line);
            board.log(line);
        });
        let game = Game::read(&file, &mut self.inputs, &print)?;
        self.try_on_rooms(&game)?;
        self.board.clear_exceptions();
        self.rooms.set_rules(&self.game, Some(game.rules(print)));
        if self.running.replace(file.clone()).is_none() {
            self.close_rooms();
            return Ok(Loaded::First(file));
        }
        self.runtime.block_on(self.rooms.replace_rules(&self.game)).map_err(|error| error.message)?;
        Ok(Loaded::Swapped(file))
    }

    /// Closes every room, and lets go of rules whose file is gone.
    pub(super) fn reset(&mut self) {
        if self.find().is_none() && self.running.take().is_some() {
            self.rooms.set_rules(&self.game, None);
        }
        self.close_rooms();
    }

    fn find(&self) -> Option<PathBuf> {
        let file = self.candidates.iter().find(|file| file.is_file())?;
        Some(file.strip_prefix(".").unwrap_or(file).to_owned())
    }

    /// All rooms take the rules or none does, since all their pages reload the same files.
    fn try_on_rooms(&self, game: &Game) -> Result<(), String> {
        let silent = game.rules(Arc::new(|_| {}));
        trial::run(silent(), &self.config, None)?;
        let rooms = self.running.iter().flat_map(|_| self.rooms.directory.handles(&self.game));
        let copy = |room: &mut baton_internal::Room, now| {
            Some((room.checkpoint(now)?, Waking { slept: 0.0, players: room.saved_data() }))
        };
        let asked = join_all(rooms.map(|room| room.ask(copy)));
        let mut checkpoints = self.runtime.block_on(asked).into_iter().flatten().flatten();
        checkpoints.try_for_each(|checkpoint| trial::run(silent(), &self.config, Some(checkpoint)))
    }

    fn close_rooms(&self) {
        let close =
            |room: &mut baton_internal::Room, now| room.close(now, &Error::new(Code::Closed, "the rooms were reset"));
        self.runtime.block_on(join_all(self.rooms.directory.handles(&self.game).iter().map(|room| room.ask(close))));
    }
}
