//! One step of a player's movement, which the authority runs and the owner predicts with.

use crate::{Fields, Name, Value};

/// `Send`, except on WebAssembly, where there is one thread and JavaScript's objects are bound to it.
#[cfg(not(target_family = "wasm"))]
pub trait MaybeSend: Send {}
#[cfg(not(target_family = "wasm"))]
impl<T: Send> MaybeSend for T {}

/// `Send`, except on WebAssembly, where there is one thread and JavaScript's objects are bound to it.
#[cfg(target_family = "wasm")]
pub trait MaybeSend {}
#[cfg(target_family = "wasm")]
impl<T> MaybeSend for T {}

/// What a movement step may know and do besides changing the player's fields.
#[non_exhaustive]
pub struct Step<'a> {
    /// The length of a tick in seconds.
    pub dt: f64,
    /// The room's shared state.
    pub shared: &'a Fields,
    /// True when the owner runs this command again after a correction.
    pub replay: bool,
    pub(crate) effects: Vec<(Name, Value)>,
}

impl<'a> Step<'a> {
    pub(crate) fn new(hz: u32, shared: &'a Fields, replay: bool) -> Self {
        Self { dt: 1.0 / f64::from(hz.max(1)), shared, replay, effects: Vec::new() }
    }

    /// Fires a message on the avatar, once everywhere: at once for the owner, and from the authority
    /// for the others. A replay fires nothing.
    pub fn effect(&mut self, name: &str, payload: impl Into<Value>) {
        if !self.replay {
            self.effects.push((name.into(), payload.into()));
        }
    }
}
