//! The WebAssembly half of Baton's JavaScript library, whose other half is `web/lib`.
//!
//! A game's values cross the boundary as [`Value`]s in their binary form. The views cross all at once,
//! so a frame costs one crossing however many fields moved. `web/lib/wasm.d.ts` lists what is exported.

#[cfg(feature = "demo")]
pub mod demo;
#[cfg(feature = "host")]
pub mod host;
mod polled;
#[cfg(any(feature = "host", feature = "predict"))]
mod scripted;
#[cfg(feature = "client")]
mod session;
#[cfg(feature = "simulate")]
mod simulator;

use baton_internal::Value;

/// A fraction of the default allocator's code, which every join would download.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
#[global_allocator]
static ALLOCATOR: rlsf::GlobalTlsf<GrowsByCopying> = rlsf::GlobalTlsf::new();

/// Leaves out the code that grows a block in place.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
struct GrowsByCopying;

#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
impl rlsf::GlobalTlsfOptions for GrowsByCopying {
    const ENABLE_REALLOCATION: bool = false;
}

fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}
