//! One game's part of a database, and the limits on it.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::connection::{Connections, Transaction};
use super::location::Location;
use crate::config::Config;

/// How much may be stored.
#[derive(Clone, Debug)]
pub struct Quotas {
    /// Rooms that persist and their bytes: in all, and from one address.
    pub rooms: (i64, i64),
    pub address_rooms: (i64, i64),
    /// Posts that wait to be delivered, and their bytes.
    pub posts: (i64, i64),
    /// How long a room that persists is kept, in milliseconds.
    pub keep_room: i64,
}

impl From<&Config> for Quotas {
    fn from(config: &Config) -> Self {
        Self {
            rooms: (config.max_sleeping_rooms.into(), config.max_sleeping_bytes as i64),
            address_rooms: (config.max_address_sleeping_rooms.into(), config.max_address_sleeping_bytes as i64),
            posts: (config.max_posts.into(), 256 << 20),
            keep_room: config.keep_room.as_millis() as i64,
        }
    }
}

/// A count and its bytes, and when they were read. Counting takes a scan, so it is not done for every question.
pub(super) type Tally = Mutex<Option<(Instant, (i64, i64))>>;

/// It connects, and makes a SQLite file, when it is first written to. Until then every read finds nothing.
pub struct Database {
    pub(super) connections: Arc<Connections>,
    pub(crate) game: String,
    pub(super) quotas: Quotas,
    pub(super) room_tally: Mutex<(i64, i64)>,
    pub(super) recount: Notify,
    pub(super) post_tally: Tally,
    pub(super) outbox_full: AtomicBool,
    pub(super) posted: Notify,
    /// When `due_rooms` will look next, and how a save has it look sooner.
    pub(super) next_wake: AtomicI64,
    pub(super) wake_sooner: Notify,
    pub(super) swept_at: AtomicI64,
}

impl Database {
    pub fn new(location: Location, game: &str, quotas: Quotas) -> Self {
        Self::over(Arc::new(Connections::new(location)), game, quotas)
    }

    /// Another game's part, over the same connections.
    pub(crate) fn for_game(&self, game: &str) -> Self {
        Self::over(self.connections.clone(), game, self.quotas.clone())
    }

    fn over(connections: Arc<Connections>, game: &str, quotas: Quotas) -> Self {
        Self {
            connections,
            game: game.to_owned(),
            quotas,
            room_tally: Mutex::default(),
            recount: Notify::new(),
            post_tally: Tally::default(),
            outbox_full: false.into(),
            posted: Notify::new(),
            next_wake: i64::MAX.into(),
            wake_sooner: Notify::new(),
            swept_at: 0.into(),
        }
    }

    /// Makes the database now, and brings its tables up to date.
    pub async fn prepare(&self) -> io::Result<()> {
        self.connections.prepare().await
    }

    /// `None` if there is no database yet.
    pub(super) async fn read(&self) -> io::Result<Option<Transaction<'_>>> {
        if self.connections.exists() { self.connections.begin(&self.game, false).await.map(Some) } else { Ok(None) }
    }

    pub(super) async fn write(&self) -> io::Result<Transaction<'_>> {
        self.connections.begin(&self.game, true).await
    }

    /// For a change that means nothing without a database.
    pub(super) async fn edit(&self) -> io::Result<Option<Transaction<'_>>> {
        if self.connections.exists() { self.write().await.map(Some) } else { Ok(None) }
    }
}

/// PostgreSQL refuses text with a NUL in it, so no stored name has one.
pub(super) fn is_storable(text: &str) -> bool {
    !text.contains('\0')
}
