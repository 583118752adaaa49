//! Rooms that are in the database and not in memory: how many there are, and when each must wake.

use std::io;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use baton_internal::{Code, Error};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::connection::Transaction;
use super::handle::Database;
use crate::lock;
use crate::storage::unix_millis;

/// Rooms that are woken at a time, and the milliseconds after which one that has not been saved since is due again.
const WAKE_BATCH: i64 = 32;
const WAKE_AGAIN: i64 = 15_000;
/// The longest between two looks, in which another relay may have left a room behind; and the same after a failure.
const LOOK_AFTER: (i64, i64) = (10_000, 1000);
const SWEEP_INTERVAL: i64 = 60_000;
const SWEEP_BATCH: i64 = 5000;
/// How long a count of all rooms is trusted.
const TALLY_AGE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq)]
pub struct SleepingRoom {
    pub name: String,
    pub bytes: i64,
    pub saved_at: i64,
    /// When its next timer is due, or else when it ends.
    pub wake_at: Option<i64>,
}

impl Database {
    /// By name, from the one `after` this name on.
    pub async fn sleeping_rooms(&self, after: &str, limit: u32) -> io::Result<Vec<SleepingRoom>> {
        let Some(mut db) = self.read().await? else { return Ok(Vec::new()) };
        let sql = "SELECT name, bytes, saved_at, wake_at FROM baton_rooms WHERE game = $1 AND name > $2 AND asleep = 1
            ORDER BY name LIMIT $3";
        let rows = db.rows(db.query(sql).bind(after.replace('\0', "")).bind(i64::from(limit))).await?;
        let room = |(name, bytes, saved_at, wake_at)| SleepingRoom { name, bytes, saved_at, wake_at };
        db.commit().await.map(|()| rows.into_iter().map(room).collect())
    }

    pub(super) async fn await_due_rooms(&self) -> Vec<String> {
        loop {
            // Until the next look has been timed, every save asks for one.
            self.next_wake.store(i64::MAX, SeqCst);
            if !self.connections.exists() {
                self.wake_sooner.notified().await;
                continue;
            }
            let now = unix_millis();
            let next = match self.look(now).await {
                Ok(Ok(rooms)) => return rooms,
                Ok(Err(next)) => next.min(now + LOOK_AFTER.0),
                Err(error) => {
                    if !self.connections.health.is_failing() {
                        warn!(%error, "cannot look for rooms to wake");
                    }
                    unix_millis() + LOOK_AFTER.1
                }
            };
            self.next_wake.store(next, SeqCst);
            let wait = Duration::from_millis((next - unix_millis()).max(0) as u64);
            let _ = timeout(wait, self.wake_sooner.notified()).await;
        }
    }

    /// The rooms that are due, or else when the next one is.
    async fn look(&self, now: i64) -> io::Result<Result<Vec<String>, i64>> {
        self.prepare().await?;
        let Some(mut db) = self.read().await? else { return Ok(Err(i64::MAX)) };
        let sql = "SELECT wake_at FROM baton_rooms WHERE game = $1 AND wake_at IS NOT NULL ORDER BY wake_at LIMIT 1";
        let (next,) = db.first(db.query(sql)).await?.unwrap_or((i64::MAX,));
        // No room adds to a full outbox, so nothing else would find that another relay has emptied it.
        if self.outbox_full.load(Relaxed) {
            self.count_posts(&mut db).await?;
        }
        db.commit().await?;
        if next > now {
            return self.sweep(now).await.map(|()| Err(next));
        }
        let mut db = self.write().await?;
        let sql = "UPDATE baton_rooms SET wake_at = $3 WHERE game = $1 AND wake_at <= $2 AND name IN
            (SELECT name FROM baton_rooms WHERE game = $1 AND wake_at <= $2 ORDER BY wake_at LIMIT $4) RETURNING name";
        let rooms: Vec<(String,)> = db.rows(db.query(sql).bind(now).bind(now + WAKE_AGAIN).bind(WAKE_BATCH)).await?;
        db.commit().await.map(|()| Ok(rooms.into_iter().map(|(name,)| name).collect()))
    }

    /// Deletes what is left of rooms that have ended, those that no rules could wake in all their time, and bans that
    /// have run out.
    async fn sweep(&self, now: i64) -> io::Result<()> {
        if now < self.swept_at.load(Relaxed) + SWEEP_INTERVAL {
            return Ok(());
        }
        self.swept_at.store(now, Relaxed);
        let mut db = self.write().await?;
        for sql in [
            "DELETE FROM baton_rooms WHERE game = $1 AND delete_at <= $2 AND name IN
                (SELECT name FROM baton_rooms WHERE game = $1 AND delete_at <= $2 LIMIT $3)",
            "DELETE FROM baton_bans WHERE game = $1 AND ends_at <= $2 AND identity IN
                (SELECT identity FROM baton_bans WHERE game = $1 AND ends_at <= $2 LIMIT $3)",
        ] {
            db.run(db.query(sql).bind(now).bind(SWEEP_BATCH)).await?;
        }
        db.commit().await
    }

    /// Has the next look come by `at`.
    pub(super) fn wake_by(&self, at: i64) {
        if at < self.next_wake.load(SeqCst) {
            self.wake_sooner.notify_one();
        }
    }

    pub(super) async fn refusal(&self, address: Option<&str>) -> io::Result<Option<Error>> {
        let Some(mut db) = self.read().await? else { return Ok(None) };
        let [all, own] = self.usage(&mut db, address).await?;
        db.commit().await?;
        self.recount.notify_one();
        let limits = [
            (own.0, self.quotas.address_rooms.0, "rooms that persist from one address"),
            (own.1, self.quotas.address_rooms.1, "the bytes of rooms that persist from one address"),
            (all.0, self.quotas.rooms.0, "rooms that persist"),
            (all.1, self.quotas.rooms.1, "the bytes of rooms that persist"),
        ];
        let reached = limits.into_iter().find(|(used, most, _)| used >= most);
        Ok(reached.map(|(_, most, what)| Error::new(Code::Limit, format!("{what} are limited to {most}"))))
    }

    /// The rooms that persist and their bytes: in all, and from `address`.
    pub(super) async fn usage(&self, db: &mut Transaction<'_>, address: Option<&str>) -> io::Result<[(i64, i64); 2]> {
        let all = *lock(&self.room_tally);
        let Some(address) = address else { return Ok([all, (0, 0)]) };
        let sql = "SELECT COUNT(*), CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM baton_rooms
            WHERE game = $1 AND persists = 1 AND address = $2";
        Ok([all, db.one(db.query(sql).bind(address)).await?])
    }

    /// Notes a change that this relay has made, and has what other relays have made counted soon.
    pub(super) fn tally_rooms(&self, more: i64, more_bytes: i64) {
        let mut tally = lock(&self.room_tally);
        *tally = (tally.0 + more, tally.1 + more_bytes);
        self.recount.notify_one();
    }

    /// Counts all rooms while the tally is in use. That takes a scan, so no join or save waits for it.
    pub(super) async fn keep_tally(&self) {
        loop {
            self.recount.notified().await;
            let before = *lock(&self.room_tally);
            if let Ok((count, bytes)) = self.count_rooms().await {
                let mut tally = lock(&self.room_tally);
                *tally = (count + tally.0 - before.0, bytes + tally.1 - before.1);
            }
            sleep(TALLY_AGE).await;
        }
    }

    async fn count_rooms(&self) -> io::Result<(i64, i64)> {
        let Some(mut db) = self.read().await? else { return Ok((0, 0)) };
        let sql = "SELECT COUNT(*), CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM baton_rooms
            WHERE game = $1 AND persists = 1";
        let all = db.one(db.query(sql)).await?;
        db.commit().await.map(|()| all)
    }
}
