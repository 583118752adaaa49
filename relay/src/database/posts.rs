//! The outbox: what rules have posted and the game's own server has yet to take.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Transaction;
use super::handle::Database;
use crate::lock;
use crate::storage::{Fence, Save, unix_millis};

/// How long a count of the outbox is trusted. Other relays add to it and take from it meanwhile.
const TALLY_AGE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct DuePost {
    /// The same at every attempt, and no other post's. Ids sort as one room's posts were made.
    pub id: String,
    pub room: String,
    pub name: String,
    /// JSON.
    pub payload: String,
    pub posted_at: i64,
    /// How often it has been taken, this time included.
    pub attempts: i64,
}

impl Database {
    /// Takes the posts that have been due longest. Each is due again after `lease`, unless it is finished or put off.
    pub async fn take_due_posts(&self, limit: u32, lease: Duration) -> io::Result<Vec<DuePost>> {
        let Some(mut db) = self.edit().await? else { return Ok(Vec::new()) };
        let now = unix_millis();
        // The outer test of `due_at` is repeated by PostgreSQL for a row that another relay has just taken.
        let sql =
            "UPDATE baton_posts SET due_at = $3, attempts = attempts + 1 WHERE game = $1 AND due_at <= $2 AND id IN
            (SELECT id FROM baton_posts WHERE game = $1 AND due_at <= $2 ORDER BY due_at, id LIMIT $4)
            RETURNING id, room, name, payload, posted_at, attempts";
        let rows = db.rows(db.query(sql).bind(now).bind(now + lease.as_millis() as i64).bind(i64::from(limit))).await?;
        db.commit().await?;
        let post =
            |(id, room, name, payload, posted_at, attempts)| DuePost { id, room, name, payload, posted_at, attempts };
        let mut posts: Vec<_> = rows.into_iter().map(post).collect();
        posts.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        Ok(posts)
    }

    /// Forgets a post that has been delivered.
    pub async fn finish_post(&self, id: &str) -> io::Result<()> {
        let mut db = self.write().await?;
        let sql = "DELETE FROM baton_posts WHERE game = $1 AND id = $2 RETURNING bytes";
        let removed: Option<(i64,)> = db.first(db.query(sql).bind(id)).await?;
        db.commit().await?;
        removed.into_iter().for_each(|(bytes,)| self.tally_posts(-1, -bytes));
        Ok(())
    }

    pub async fn retry_post(&self, id: &str, after: Duration) -> io::Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE baton_posts SET due_at = $3 WHERE game = $1 AND id = $2";
        db.run(db.query(sql).bind(id).bind(unix_millis() + after.as_millis() as i64)).await?;
        db.commit().await
    }

    /// When the next post is due, if any waits.
    pub async fn next_post_at(&self) -> io::Result<Option<i64>> {
        let Some(mut db) = self.read().await? else { return Ok(None) };
        let next = db.first(db.query("SELECT due_at FROM baton_posts WHERE game = $1 ORDER BY due_at LIMIT 1")).await?;
        db.commit().await.map(|()| next.map(|(at,)| at))
    }

    /// Waits until a room of this relay has stored a post since the last call. It is for one caller.
    pub async fn posted(&self) {
        self.posted.notified().await;
    }

    /// Counts the outbox, unless that was done lately.
    pub(super) async fn count_posts(&self, db: &mut Transaction<'_>) -> io::Result<()> {
        if lock(&self.post_tally).is_none_or(|(at, _)| at.elapsed() > TALLY_AGE) {
            let sql = "SELECT COUNT(*), CAST(COALESCE(SUM(bytes), 0) AS BIGINT) FROM baton_posts WHERE game = $1";
            let tally = db.one(db.query(sql)).await?;
            *lock(&self.post_tally) = Some((Instant::now(), tally));
            self.tally_posts(0, 0);
        }
        Ok(())
    }

    pub(super) fn tally_posts(&self, more: i64, more_bytes: i64) {
        if let Some((_, (count, bytes))) = &mut *lock(&self.post_tally) {
            (*count, *bytes) = (*count + more, *bytes + more_bytes);
            self.outbox_full.store(*count >= self.quotas.posts.0 || *bytes >= self.quotas.posts.1, Relaxed);
        }
    }
}

/// Returns their bytes.
pub(super) async fn insert(db: &mut Transaction<'_>, fence: &Fence, save: &Save) -> io::Result<i64> {
    let mut all = 0;
    for (index, post) in save.posts.iter().enumerate() {
        let id = format!("msg_{:012x}{:016x}{:08x}{index:06x}", save.at, fence.number, save.number);
        let payload = post.payload.to_json();
        let bytes = payload.len() as i64;
        let sql = "INSERT INTO baton_posts (game, id, room, name, posted_at, due_at, bytes, payload)
            VALUES ($1, $2, $3, $4, $5, $5, $6, $7)";
        let query = db.query(sql).bind(id).bind(&fence.room).bind(&*post.name).bind(save.at);
        db.run(query.bind(bytes).bind(payload)).await?;
        all += bytes;
    }
    Ok(all)
}
