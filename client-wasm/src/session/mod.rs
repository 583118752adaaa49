//! One player's client, as `web/lib` drives it.
//!
//! The whole boundary is written here once: `commands.rs` lists the commands, and events are the methods
//! of `Listener`. `web/lib/session.d.ts` is what wasm-bindgen makes of them, so `tsc` checks the page's side.

mod client;
mod commands;
mod convert;
mod events;
mod hosting;
mod interface;
#[cfg(feature = "predict")]
mod predicting;
mod transport;
mod views;

#[cfg(feature = "demo")]
pub use {client::Session, transport::JsTransport};
