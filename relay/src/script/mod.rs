//! `--game FILE`: a game's rules in QuickJS, with one sandbox for each room.

mod convert;
mod loader;
mod sandbox;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use baton_internal::script::{self, Description, Script, ScriptedRules};
use baton_internal::{Queue, Result, Schema, Value, Wire};

pub(crate) use self::sandbox::Print;
use self::sandbox::Sandbox;
use crate::modules::{Program, Stamps};
use crate::{MakeRules, StartError};

/// The rules of `--game`.
pub(crate) fn load(path: &Path) -> Result<MakeRules, StartError> {
    let print: Print = Arc::new(log);
    let game = Game::read(path, &mut Stamps::default(), &print);
    Ok(game.map_err(|problem| StartError::Game(path.to_owned(), problem))?.rules(print))
}

/// Where the rules' `console` goes. The line is quoted, since players may have had a say in it.
pub(crate) fn log(line: &str) {
    tracing::info!(line = ?line, "rules");
}

/// A rules file that has been read with its imports, and has run once.
pub(crate) struct Game {
    program: Arc<Program>,
    description: Description,
}

impl Game {
    /// Notes in `inputs` the files that it has looked at, whether it succeeds or not.
    pub fn read(path: &Path, inputs: &mut Stamps, print: &Print) -> Result<Self, String> {
        let program = Arc::new(Program::read(path, inputs)?);
        let description = describe(&program, print).map_err(|error| error.message)?;
        Ok(Self { program, description })
    }

    pub fn rules(&self, print: Print) -> MakeRules {
        let (program, description) = (self.program.clone(), self.description.clone());
        Box::new(move || {
            let script = RoomScript { program: program.clone(), print: print.clone(), sandbox: OnceCell::new() };
            Box::new(ScriptedRules::new(script, description.clone()))
        })
    }
}

fn describe(program: &Arc<Program>, print: &Print) -> Result<Description> {
    let answer = Sandbox::start(program, print)?.describe()?;
    let description = Description::from_value(&script::unpack(&answer)?)?;
    Schema::new().merged(&description.fields)?;
    for (name, keys) in description.queues.iter() {
        Queue::declared(name, keys)?.check(u32::MAX, description.saved.as_ref())?;
    }
    Ok(description)
}

/// Starts its sandbox at the first call, which is on the thread of the room's rules.
struct RoomScript {
    program: Arc<Program>,
    print: Print,
    sandbox: OnceCell<Result<Sandbox>>,
}

impl Script for RoomScript {
    fn call(&self, request: Value) -> Result<Value> {
        match self.sandbox.get_or_init(|| Sandbox::start(&self.program, &self.print)) {
            Ok(sandbox) => sandbox.call(&request),
            Err(error) => Err(baton_internal::rules::fatal(&error.message)),
        }
    }
}
