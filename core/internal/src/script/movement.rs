//! A script's `move`, which a page predicts with and the authority runs.

use std::cell::RefCell;

use super::boundary::{Effect, hooks};
use super::engine::{Script, unpack};
use super::lists::Arguments;
use super::patch;
use crate::{Fields, Name, Result, Step, Value};

/// Calls a script's `move`.
#[derive(Default)]
pub(super) struct Mover {
    /// The shared state that the script holds.
    shared: RefCell<Fields>,
}

impl Mover {
    pub fn step(&self, script: &impl Script, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        let mut changes = Vec::new();
        patch::catch_up(&mut self.shared.borrow_mut(), step.shared, &mut changes);
        let call = hooks::r#move(state, input, &step.dt, &step.replay, &changes.into());
        let moved = unpack(&script.call(call.request(Value::Null))?)?;
        let mut moved = Arguments::of(&moved);
        *state = moved.take()?;
        // Not every engine can send such a number. The caller refuses it by name, as it does for Rust rules.
        for name in moved.take::<Option<Vec<Name>>>()?.unwrap_or_default() {
            state.put(&name, Value::Float(f64::NAN));
        }
        for Effect { name, payload } in moved.take::<Option<Vec<Effect>>>()?.unwrap_or_default() {
            step.effect(&name, payload);
        }
        Ok(())
    }
}
