//! The relay as a real process, with real sockets on loopback.

#[cfg(unix)]
mod api;
mod auth;
mod bad_input;
mod bots;
#[cfg(unix)]
mod bridge;
mod command;
#[cfg(unix)]
mod database;
#[cfg(unix)]
mod database_faults;
mod enet;
mod finding;
#[cfg(unix)]
mod games;
mod godot3;
mod godot4;
mod keys;
mod library;
mod links;
#[cfg(unix)]
mod matching;
#[cfg(unix)]
mod matching_cheats;
mod native;
mod operations;
mod plain;
mod psnl;
mod psnl_conversation;
#[cfg(unix)]
mod redis_cluster;
#[cfg(unix)]
mod redis_faults;
#[cfg(unix)]
mod redis_setups;
mod resume;
mod rounds;
#[cfg(unix)]
mod saved;
#[cfg(unix)]
mod sleep;
#[cfg(unix)]
mod state;
#[cfg(unix)]
mod strangers;
mod support;
mod tls;
mod webtransport;
