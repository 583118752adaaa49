//! Everything on the relay's main port: its routes, its files, and the upgrade to a WebSocket.

#[cfg(feature = "database")]
mod api;
mod assets;
mod failure;
mod game;
mod headers;
mod inspect;
mod listener;
mod reason;
mod replay;
mod routes;
#[cfg(feature = "database")]
mod scores;
#[cfg(feature = "modules")]
mod scripts;
mod status;
mod upgrade;
mod web_dir;

pub(crate) use listener::serve;
pub(crate) use routes::router;
pub(crate) use status::Status;
pub(crate) use web_dir::Site;
#[cfg(feature = "dev")]
pub(crate) use {
    inspect::{is_own_page, names_loopback},
    scripts::wanted_form,
    upgrade::handshake,
    web_dir::file_name,
};
