//! How much of the processor a hook may use. A process that is paused or starved has used none.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use baton_internal::rules::{Command, Visitor, fatal};
use baton_internal::{
    Code, Error, Fields, Id, Message, Millis, Name, Result, RoomOptions, RuleEvent, Rules, Schema, Step, StepWorld,
    Value, Verdict, World,
};
use cpu_time::ThreadTime;

/// It is far past any tick, and short enough for a room's players to ride out.
pub(crate) const HOOK_TIME: Duration = Duration::from_millis(250);

/// So many overruns within this time end the room.
pub(crate) const OVERRUNS: usize = 5;
const REMEMBERED: Duration = Duration::from_secs(60);

/// Reading a thread's CPU time takes a system call, which costs as much as a small hook. For this long after one, the
/// thread is taken to have run without a break. That can give a hook as much more time, and never less.
const READING_KEPT: Duration = Duration::from_millis(2);

thread_local! {
    static LAST_READING: Cell<Option<Stopwatch>> = const { Cell::new(None) };
}

/// Times one hook, on the thread that runs it.
#[derive(Clone, Copy)]
pub(crate) struct Stopwatch {
    wall: Instant,
    cpu: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        let wall = Instant::now();
        let recent = LAST_READING.get().filter(|last| wall - last.wall < READING_KEPT);
        let reading = recent.unwrap_or_else(|| Self { wall, cpu: ThreadTime::now().as_duration() });
        LAST_READING.set(Some(reading));
        Self { wall, cpu: reading.cpu + (wall - reading.wall) }
    }

    pub fn is_overdue(&self) -> bool {
        // The wall clock goes first because it needs no system call.
        self.wall.elapsed() > HOOK_TIME && ThreadTime::now().as_duration().saturating_sub(self.cpu) > HOOK_TIME
    }
}

/// When one room's hooks have lately used more time or memory than they may.
#[derive(Default)]
pub(crate) struct Overruns(Mutex<VecDeque<Instant>>);

impl Overruns {
    /// The error for one more. It undoes the hook, and is fatal if there have been too many.
    pub fn count(&self, what: &str) -> Error {
        let mut times = crate::lock(&self.0);
        times.retain(|time| time.elapsed() < REMEMBERED);
        times.push_back(Instant::now());
        if times.len() < OVERRUNS {
            Error::new(Code::Timeout, what)
        } else {
            fatal(format!("{what}, and the rules have overrun {OVERRUNS} times within {REMEMBERED:?}"))
        }
    }
}

/// Linked Rust rules under the budget. Nothing can stop them, so a hook that overruns is undone when it returns.
pub(crate) struct Budgeted {
    rules: Box<dyn Rules>,
    overruns: Overruns,
}

impl Budgeted {
    pub fn new(rules: Box<dyn Rules>) -> Self {
        Self { rules, overruns: Overruns::default() }
    }

    fn time<T>(&self, hook: impl FnOnce() -> Result<T>) -> Result<T> {
        let (stopwatch, outcome) = (Stopwatch::start(), hook());
        if stopwatch.is_overdue() {
            Err(self.overruns.count(&format!("a hook ran for over {HOOK_TIME:?}")))
        } else {
            outcome
        }
    }
}

#[warn(clippy::missing_trait_methods, reason = "a default would hide the game's own method")]
impl Rules for Budgeted {
    fn hz(&self) -> u32 {
        self.rules.hz()
    }

    fn version(&self) -> u32 {
        self.rules.version()
    }

    fn migrate(&self, world: &mut World, from: u32) -> Result {
        self.time(|| self.rules.migrate(world, from))
    }

    fn fields(&self) -> Schema {
        self.rules.fields()
    }

    fn max_rewind(&self) -> Millis {
        self.rules.max_rewind()
    }

    fn room(&self) -> RoomOptions {
        self.rules.room()
    }

    fn saved(&self) -> Option<Fields> {
        self.rules.saved()
    }

    fn queues(&self) -> Vec<baton_internal::Queue> {
        self.rules.queues()
    }

    fn relay(&self) -> Vec<Name> {
        self.rules.relay()
    }

    fn grants(&self) -> Vec<Name> {
        self.rules.grants()
    }

    fn fingerprint(&self) -> String {
        self.rules.fingerprint()
    }

    fn allow(&self, world: &mut World, player: Id, command: &Command) -> Result<bool> {
        self.time(|| self.rules.allow(world, player, command))
    }

    fn admit(&self, world: &mut World, visitor: &Visitor) -> Result<Option<String>> {
        self.time(|| self.rules.admit(world, visitor))
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        self.time(|| self.rules.movement(state, input, step))
    }

    fn predict(&self) -> Vec<Name> {
        self.rules.predict()
    }

    fn step(&self, world: &mut StepWorld, dt: f64) -> Result {
        self.time(|| self.rules.step(world, dt))
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        self.time(|| self.rules.on(world, event))
    }

    fn backend(&self, world: &mut World, name: &str, payload: &Value) -> Result<Option<Value>> {
        self.time(|| self.rules.backend(world, name, payload))
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        self.time(|| self.rules.message(world, message))
    }
}
