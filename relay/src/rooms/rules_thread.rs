//! Runs each tick of a dedicated room's rules on a thread that does nothing else meanwhile, so that slow rules slow no
//! other room.
//!
//! The room keeps the time. When a tick is due it lends the runner and its duties to a thread, and is woken when they
//! are back. The room holds every duty until a commit consumes it, so a tick that is still running when the room is
//! saved or dropped is simply lost, and runs again after a restart.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use baton_internal::rules::{Commit, Duty, DutyQueue, RunsRules, fatal};
use baton_internal::{Result, RoomTime};
use tokio::runtime::Handle;
use tracing::Span;

use super::threads;
use crate::lock;

/// What a thread gives back. There is no runner after a crash.
struct Returned {
    runner: Option<Box<dyn RunsRules>>,
    outcome: Option<Result<Commit>>,
}

/// What the room and its running tick share.
struct Shared {
    returned: Mutex<Option<Returned>>,
    room: Waker,
    /// Whatever the rules log names their room.
    span: Span,
    /// Linked rules may spawn tasks.
    runtime: Handle,
}

/// Stands for a runner whose ticks are on other threads.
pub(super) struct RulesThread {
    /// `None` while a tick runs.
    runner: Option<Box<dyn RunsRules>>,
    duties: DutyQueue,
    shared: Arc<Shared>,
}

impl RulesThread {
    /// `room` is woken whenever a tick has ended.
    pub fn new(runner: Box<dyn RunsRules>, span: Span, room: Waker) -> Self {
        let shared = Arc::new(Shared { returned: Mutex::default(), room, span, runtime: Handle::current() });
        Self { runner: Some(runner), duties: DutyQueue::default(), shared }
    }
}

impl RunsRules for RulesThread {
    fn accept(&mut self, now: RoomTime, duty: Duty) {
        self.duties.push(now, duty);
    }

    fn poll(&mut self, now: RoomTime) -> Option<Result<Commit>> {
        if self.runner.is_none() {
            let Returned { runner, outcome } = lock(&self.shared.returned).take()?;
            self.runner = runner;
            if outcome.is_some() {
                return outcome;
            }
        }
        let runner = self.runner.take_if(|runner| runner.due_at() <= now)?;
        let (shared, duties) = (self.shared.clone(), self.duties.take());
        let started = threads::start(move || shared.run(now, runner, duties));
        started.err().map(|error| Err(fatal(format!("cannot start a thread for the rules: {error}"))))
    }

    fn due_at(&self) -> RoomTime {
        match &self.runner {
            Some(runner) => runner.due_at(),
            None if lock(&self.shared.returned).is_some() => RoomTime::ZERO,
            None => RoomTime::NEVER,
        }
    }
}

impl Drop for RulesThread {
    /// Freeing a large world takes long, and dropping linked rules runs the game's code.
    fn drop(&mut self) {
        let (runner, shared) = (self.runner.take(), self.shared.clone());
        let free = move || {
            let _entered = (shared.span.enter(), shared.runtime.enter());
            let returned = lock(&shared.returned).take();
            drop((runner, returned));
        };
        let _ = threads::start(free);
    }
}

impl Shared {
    fn run(&self, now: RoomTime, mut runner: Box<dyn RunsRules>, duties: DutyQueue) {
        let _entered = (self.span.enter(), self.runtime.enter(), CrashGuard(self));
        duties.hand_to(&mut *runner);
        let outcome = runner.poll(now);
        *lock(&self.returned) = Some(Returned { runner: Some(runner), outcome });
        self.room.wake_by_ref();
    }
}

/// Tells the room when its tick has panicked, as linked rules can make it do.
struct CrashGuard<'a>(&'a Shared);

impl Drop for CrashGuard<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let outcome = Some(Err(fatal("the rules have crashed")));
            *lock(&self.0.returned) = Some(Returned { runner: None, outcome });
            self.0.room.wake_by_ref();
        }
    }
}
