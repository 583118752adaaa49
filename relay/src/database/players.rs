//! Players' saved data. A row names the one room that may write it, and only that room ever lets go of it.

use std::io;

use baton_internal::{Fields, Value, Wire};

use super::boards::{self, Entry};
use super::connection::Transaction;
use super::handle::{Database, is_storable};
use crate::storage::{Failure, Save, Taken};

/// All that is stored of one player, as of the last save of the room that holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlayerData {
    /// `None` if the rules have never changed it from their defaults.
    pub saved: Option<Fields>,
    pub saved_at: Option<i64>,
    /// The room that holds it.
    pub room: Option<String>,
    /// Its entry on each board.
    pub scores: Vec<(String, Entry)>,
}

#[derive(Debug, PartialEq)]
pub enum Deletion {
    Done,
    /// Nothing was deleted. Ask this room to let go of the player, and try again.
    HeldBy(String),
}

impl Database {
    pub async fn player(&self, identity: &str) -> io::Result<PlayerData> {
        let mut player = PlayerData::default();
        if !is_storable(identity) {
            return Ok(player);
        }
        let Some(mut db) = self.read().await? else { return Ok(player) };
        let sql = "SELECT room, saved_at, data FROM baton_players WHERE game = $1 AND identity = $2";
        let data: Option<String>;
        (player.room, player.saved_at, data) = db.first(db.query(sql).bind(identity)).await?.unwrap_or_default();
        for board in boards::boards_of(&mut db, identity).await? {
            let entry = boards::read(&mut db, &board, 1, Some(identity)).await?.pop();
            player.scores.extend(entry.map(|entry| (board, entry)));
        }
        db.commit().await?;
        let damaged = || io::Error::other("the player's saved data is not a JSON object");
        player.saved = data.map(|data| parse(&data).ok_or_else(damaged)).transpose()?;
        Ok(player)
    }

    /// Data that is damaged counts as none. The room that would take it says so.
    pub(super) async fn data_of(&self, identity: &str) -> io::Result<Fields> {
        let Some(mut db) = self.read().await? else { return Ok(Fields::new()) };
        let sql = "SELECT data FROM baton_players WHERE game = $1 AND identity = $2";
        let (data,): (Option<String>,) = db.first(db.query(sql).bind(identity)).await?.unwrap_or_default();
        db.commit().await.map(|()| data.as_deref().and_then(parse).unwrap_or_default())
    }

    /// Deletes a player's saved data and scores. A ban stays.
    pub async fn delete_player(&self, identity: &str) -> io::Result<Deletion> {
        if !is_storable(identity) {
            return Ok(Deletion::Done);
        }
        let Some(mut db) = self.edit().await? else { return Ok(Deletion::Done) };
        let sql = "UPDATE baton_players SET room = room WHERE game = $1 AND identity = $2 RETURNING room";
        if let Some((Some(room),)) = db.first(db.query(sql).bind(identity)).await? {
            return db.commit().await.map(|()| Deletion::HeldBy(room));
        }
        let sql = "DELETE FROM baton_players WHERE game = $1 AND identity = $2 AND room IS NULL";
        db.run(db.query(sql).bind(identity)).await?;
        for board in boards::boards_of(&mut db, identity).await? {
            boards::remove(&mut db, &board, identity).await?;
        }
        db.commit().await.map(|()| Deletion::Done)
    }
}

fn parse(data: &str) -> Option<Fields> {
    Fields::from_value(&Value::from_json(data).ok()?).ok()
}

fn taken(data: Option<String>) -> Taken {
    data.map_or(Some(Fields::new()), |data| parse(&data)).map_or(Taken::Damaged, Taken::Data)
}

pub(super) async fn take(db: &mut Transaction<'_>, room: &str, identity: &str) -> io::Result<Taken> {
    let sql = "INSERT INTO baton_players (game, identity, room) VALUES ($1, $2, $3)
        ON CONFLICT (game, identity) DO UPDATE SET room = COALESCE(baton_players.room, $3) RETURNING room, data";
    let (holder, data): (String, _) = db.one(db.query(sql).bind(identity).bind(room)).await?;
    Ok(if holder == room { taken(data) } else { Taken::HeldBy(holder) })
}

/// Takes those of `identities` whom no room holds and who were last `saved_by` this time. Returns all that `room`
/// holds then.
pub(super) async fn take_free(
    db: &mut Transaction<'_>,
    room: &str,
    identities: &[String],
    saved_by: i64,
) -> io::Result<Vec<(String, Taken)>> {
    for identity in identities {
        let sql = "INSERT INTO baton_players (game, identity, room) VALUES ($1, $2, $3)
            ON CONFLICT (game, identity) DO UPDATE SET room = $3
            WHERE baton_players.room IS NULL AND COALESCE(baton_players.saved_at, 0) <= $4";
        db.run(db.query(sql).bind(identity).bind(room).bind(saved_by)).await?;
    }
    let sql = "SELECT identity, data FROM baton_players WHERE game = $1 AND room = $2";
    let rows: Vec<(String, _)> = db.rows(db.query(sql).bind(room)).await?;
    Ok(rows.into_iter().map(|(identity, data)| (identity, taken(data))).collect())
}

pub(super) async fn write(db: &mut Transaction<'_>, room: &str, save: &Save) -> Result<(), Failure> {
    for (identity, data) in &save.players {
        let sql = "UPDATE baton_players SET data = $4, saved_at = $5 WHERE game = $1 AND identity = $2 AND room = $3";
        let data = Value::from(data.clone()).to_json();
        if db.run(db.query(sql).bind(identity).bind(room).bind(data).bind(save.at)).await? == 0 {
            return Err(Failure::Fenced);
        }
    }
    for identity in &save.released {
        // A visitor who has saved nothing leaves no row.
        for sql in [
            "DELETE FROM baton_players WHERE game = $1 AND identity = $2 AND room = $3 AND data IS NULL",
            "UPDATE baton_players SET room = NULL WHERE game = $1 AND identity = $2 AND room = $3",
        ] {
            db.run(db.query(sql).bind(identity).bind(room)).await?;
        }
    }
    Ok(())
}
