//! The rules engine of another wasm module, as the core's [`Hosting`].

use baton_internal::{Hosting, Millis, Result, Value, script};
use wasm_bindgen::prelude::*;

use super::interface::{OwnedBytes, interface};

interface! {
    /// Runs the rules for a hosting player. Its times are room time.
    Engine as "Engine" {
        /// Takes one piece of work from the room.
        fn duty(now: f64, duty: OwnedBytes);
        /// The outcome of a tick, if one is due.
        fn commit(now: f64) -> Option<OwnedBytes>;
        /// When the next tick is due.
        fn timeout() -> f64;
    }
}

impl Hosting for Engine {
    fn handle_duty(&mut self, now: Millis, duty: &Value) {
        // A copy, since the engine may be in this very module, whose views end when its memory grows to take them in.
        self.duty(now, crate::encode(duty));
    }

    fn poll_commit(&mut self, now: Millis) -> Option<Result<Value>> {
        Some(Value::decode(&self.commit(now)?).and_then(|outcome| script::unpack(&outcome)))
    }

    fn poll_timeout(&self) -> Option<Millis> {
        Some(self.timeout()).filter(|at| at.is_finite())
    }
}
