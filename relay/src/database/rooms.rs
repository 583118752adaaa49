//! A room's own transactions. Each starts by locking the room's row and comparing its fence.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use baton_internal::{Error, Fields};
use futures_util::future::{BoxFuture, FutureExt};

use super::connection::Transaction;
use super::handle::Database;
use super::{boards, players, posts};
use crate::storage::{Archive, Failure, Fence, RoomWrite, Save, StoredRoom, Taken, unix_millis};

/// How long a row outlasts its use, in milliseconds. That of a room which has ended still says that its last save was
/// carried out, and still shuts out earlier holders.
const GRACE: i64 = 24 * 3_600_000;

/// What a room's row said before a transaction.
struct Before {
    saves: i64,
    /// What it counted for among the rooms that persist.
    usage: (i64, i64),
}

/// Locks the room's row, which is made if there is none.
async fn enter(db: &mut Transaction<'_>, fence: &Fence) -> Result<Before, Failure> {
    let sql = "INSERT INTO baton_rooms (game, name, fence, delete_at) VALUES ($1, $2, $3, $4)
        ON CONFLICT (game, name) DO UPDATE SET saves = baton_rooms.saves RETURNING fence, saves, persists, bytes";
    let query = db.query(sql).bind(&fence.room).bind(fence.number).bind(unix_millis() + GRACE);
    let (holder, saves, persists, bytes): (i64, i64, i64, i64) = db.one(query).await?;
    if holder == fence.number {
        Ok(Before { saves, usage: (persists, persists * bytes) })
    } else {
        Err(Failure::Fenced)
    }
}

impl Database {
    async fn is_stored(&self, room: &str) -> io::Result<bool> {
        let Some(mut db) = self.read().await? else { return Ok(false) };
        let sql = "SELECT name FROM baton_rooms WHERE game = $1 AND name = $2
            UNION ALL SELECT room FROM baton_players WHERE game = $1 AND room = $2 LIMIT 1";
        let found: Option<(String,)> = db.first(db.query(sql).bind(room)).await?;
        db.commit().await.map(|()| found.is_some())
    }

    async fn claim_room(&self, fence: &Fence) -> io::Result<Option<StoredRoom>> {
        // A room that stores nothing writes nothing, and so opens while the database is full.
        if !self.is_stored(&fence.room).await? {
            return Ok(None);
        }
        let mut db = self.write().await?;
        let sql = "INSERT INTO baton_rooms (game, name, fence, delete_at) VALUES ($1, $2, $3, $4)
            ON CONFLICT (game, name) DO UPDATE SET fence = $3, saves = 0, asleep = 0
            RETURNING checkpoint, saved_at, address, identities, persists";
        let query = db.query(sql).bind(&fence.room).bind(fence.number).bind(unix_millis() + GRACE);
        let (checkpoint, saved_at, address, identities, persists): (_, _, _, String, i64) = db.one(query).await?;
        let identities: Vec<String> = serde_json::from_str(&identities)?;
        // Only the rules of a room that persists expect a player's data to have changed elsewhere.
        let saved_by = if persists == 1 { i64::MAX } else { saved_at };
        let players = players::take_free(&mut db, &fence.room, &identities, saved_by).await?;
        db.commit().await.map(|()| Some(StoredRoom { checkpoint, saved_at, address, players }))
    }

    async fn take_players(&self, fence: &Fence, identities: &[String], wake_at: i64) -> Result<Vec<Taken>, Failure> {
        let mut db = self.write().await?;
        enter(&mut db, fence).await?;
        let sql = "UPDATE baton_rooms SET wake_at = $3 WHERE game = $1 AND name = $2 AND wake_at IS NULL";
        db.run(db.query(sql).bind(&fence.room).bind(wake_at)).await?;
        let mut taken = Vec::new();
        for identity in identities {
            taken.push(players::take(&mut db, &fence.room, identity).await?);
        }
        db.commit().await?;
        self.wake_by(wake_at);
        Ok(taken)
    }

    async fn save_room(&self, fence: &Fence, save: &Save) -> Result<bool, Failure> {
        let mut db = self.write().await?;
        let before = enter(&mut db, fence).await?;
        let mut posted = (0, 0);
        let persisting = match &save.room {
            RoomWrite::Replace(row) if row.persists => Some(row),
            _ => None,
        };
        let after = match &save.room {
            RoomWrite::Keep { .. } => before.usage,
            _ => persisting.map_or((0, 0), |row| (1, row.checkpoint.len() as i64)),
        };
        let growth = (after.0 - before.usage.0, after.1 - before.usage.1);
        let mut over = false;
        if let Some(row) = persisting {
            let [all, own] = self.usage(&mut db, row.address.as_deref()).await?;
            over = all.1 + growth.1 > self.quotas.rooms.1
                || row.address.is_some() && own.1 + growth.1 > self.quotas.address_rooms.1;
        }
        if before.saves < save.number {
            self.write_room(&mut db, fence, save).await?;
            players::write(&mut db, &fence.room, save).await?;
            if !save.posts.is_empty() {
                self.count_posts(&mut db).await?;
                posted = (save.posts.len() as i64, posts::insert(&mut db, fence, save).await?);
            }
            // Last, since every room that scores waits for the lock on a board.
            boards::record(&mut db, &save.scores).await?;
        }
        db.commit().await?;
        if growth != (0, 0) {
            self.tally_rooms(growth.0, growth.1);
        }
        self.tally_posts(posted.0, posted.1);
        if !save.posts.is_empty() {
            self.posted.notify_one();
        }
        self.wake_by(match &save.room {
            RoomWrite::Replace(row) => row.wake_at,
            RoomWrite::Keep { wake_at } => *wake_at,
            RoomWrite::Remove => save.at + GRACE,
        });
        Ok(over)
    }

    async fn write_room<'a>(&self, db: &mut Transaction<'a>, fence: &Fence, save: &Save) -> io::Result<()> {
        let start = |db: &Transaction<'a>, sql| db.query(sql).bind(&fence.room).bind(save.number);
        let query = match &save.room {
            RoomWrite::Replace(row) => start(
                db,
                "UPDATE baton_rooms SET saves = $3, saved_at = $4, wake_at = $5, delete_at = $6, persists = $7,
                    asleep = $8, address = $9, bytes = $10, identities = $11, checkpoint = $12
                    WHERE game = $1 AND name = $2",
            )
            .bind(save.at)
            .bind(row.wake_at)
            .bind(row.wake_at.max(save.at + self.quotas.keep_room) + GRACE)
            .bind(i64::from(row.persists))
            .bind(i64::from(row.asleep))
            .bind(row.address.clone())
            .bind(row.checkpoint.len() as i64)
            .bind(serde_json::to_string(&row.identities)?)
            .bind(&row.checkpoint),
            RoomWrite::Remove => start(
                db,
                "UPDATE baton_rooms SET saves = $3, saved_at = $4, wake_at = NULL, delete_at = $5, persists = 0,
                    asleep = 0, address = NULL, bytes = 0, identities = '[]', checkpoint = NULL
                    WHERE game = $1 AND name = $2",
            )
            .bind(save.at)
            .bind(save.at + GRACE),
            RoomWrite::Keep { wake_at } => start(
                db,
                "UPDATE baton_rooms SET saves = $3, wake_at = CASE WHEN persists = 1 THEN $4 END, asleep = persists
                    WHERE game = $1 AND name = $2",
            )
            .bind(wake_at),
        };
        db.run(query).await.map(drop)
    }

    async fn move_aside(&self, fence: &Fence) -> Result<String, Failure> {
        let mut db = self.write().await?;
        enter(&mut db, fence).await?;
        for sql in [
            "INSERT INTO baton_rooms_aside (game, name, saved_at, checkpoint) SELECT game, name, saved_at, checkpoint
                FROM baton_rooms WHERE game = $1 AND name = $2 AND checkpoint IS NOT NULL",
            "UPDATE baton_rooms SET checkpoint = NULL, identities = '[]' WHERE game = $1 AND name = $2",
        ] {
            db.run(db.query(sql).bind(&fence.room)).await?;
        }
        db.commit().await?;
        Ok("the table baton_rooms_aside".into())
    }
}

impl Archive for Database {
    fn exists(&self) -> bool {
        self.connections.exists()
    }

    fn create(&self) -> BoxFuture<'_, ()> {
        self.prepare().map(|_| self.wake_sooner.notify_one()).boxed()
    }

    fn ban_reason<'a>(&'a self, identity: &'a str) -> BoxFuture<'a, io::Result<Option<String>>> {
        self.ban_of(identity).map(|ban| Ok(ban?.map(|ban| ban.reason))).boxed()
    }

    fn saved_data<'a>(&'a self, identity: &'a str) -> BoxFuture<'a, io::Result<Fields>> {
        self.data_of(identity).boxed()
    }

    fn upkeep(&self) -> BoxFuture<'_, ()> {
        self.keep_tally().boxed()
    }

    fn has_room<'a>(&'a self, room: &'a str) -> BoxFuture<'a, io::Result<bool>> {
        self.is_stored(room).boxed()
    }

    fn claim<'a>(&'a self, fence: &'a Fence) -> BoxFuture<'a, io::Result<Option<StoredRoom>>> {
        self.claim_room(fence).boxed()
    }

    fn take<'a>(
        &'a self,
        fence: &'a Fence,
        identities: &'a [String],
        wake_at: i64,
    ) -> BoxFuture<'a, Result<Vec<Taken>, Failure>> {
        self.take_players(fence, identities, wake_at).boxed()
    }

    fn save<'a>(&'a self, fence: &'a Fence, save: &'a Save) -> BoxFuture<'a, Result<bool, Failure>> {
        self.save_room(fence, save).boxed()
    }

    fn set_aside<'a>(&'a self, fence: &'a Fence) -> BoxFuture<'a, io::Result<String>> {
        self.move_aside(fence).map(|moved| moved.map_err(io::Error::other)).boxed()
    }

    fn persist_refusal<'a>(&'a self, address: Option<&'a str>) -> BoxFuture<'a, io::Result<Option<Error>>> {
        self.refusal(address).boxed()
    }

    fn is_outbox_full(&self) -> bool {
        self.outbox_full.load(Relaxed)
    }

    fn due_rooms(&self) -> BoxFuture<'_, Vec<String>> {
        self.await_due_rooms().boxed()
    }

    fn is_failing(&self) -> bool {
        self.connections.health.is_failing()
    }

    fn problem(&self) -> Option<String> {
        let health = &self.connections.health;
        health.problem().filter(|_| self.exists() || health.is_failing())
    }
}
