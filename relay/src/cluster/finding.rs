//! The room list, codes and quick match, across all relays.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use baton_internal::{Value, Wire};
use redis::Script;
use sha2::{Digest, Sha256};

use super::envelope::RelayId;
use super::lease::room_key;
use super::redis::Redis;
use crate::encode;
use crate::names::RoomName;
use crate::rooms::{Directory, Listing, Search, Terms};

/// Stores this relay's list for a term, or removes it if it is empty, and returns the others'.
const EXCHANGE: &str = "
local clock = redis.call('TIME')
local now, others = clock[1] * 1000 + math.floor(clock[2] / 1000), {}
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3] == '' and 0 or now + ARGV[2])
for _, node in ipairs(redis.call('HKEYS', KEYS[1])) do
  if (tonumber(redis.call('HGET', KEYS[2], node)) or 0) <= now then
    redis.call('HDEL', KEYS[1], node)
    redis.call('HDEL', KEYS[2], node)
  elseif node ~= ARGV[1] then
    table.insert(others, redis.call('HGET', KEYS[1], node))
  end
end
return others";

/// Returns the game's newest quick-match room, unless that is one of ARGV[3..]: then ARGV[2] takes its place.
const MEET: &str = "
local newest = redis.call('GET', KEYS[1])
for i = 3, #ARGV do
  if ARGV[i] == newest then newest = false end
end
newest = newest or ARGV[2]
redis.call('SET', KEYS[1], newest, 'PX', ARGV[1])
return newest";

static SCRIPTS: LazyLock<[Script; 2]> = LazyLock::new(|| [EXCHANGE, MEET].map(Script::new));

pub(crate) struct Finder {
    me: RelayId,
    redis: Arc<Redis>,
    term: Duration,
}

impl Finder {
    pub(super) fn new(me: RelayId, redis: Arc<Redis>, term: Duration) -> Self {
        Self { me, redis, term }
    }

    /// Gives this relay's list for those of the others. With Redis out of reach theirs are empty.
    pub(super) async fn share_list(&self, directory: &Directory) -> io::Result<()> {
        let offer = |(name, mut listing): (RoomName, Listing)| {
            listing.info.name = name.qualified();
            listing.to_value()
        };
        let lists = self.exchange(&encode(&Value::list(directory.offered().into_iter().map(offer)))).await;
        let read = |list: &Vec<u8>| Vec::<Listing>::from_value(&Value::decode(list).ok()?).ok();
        let named = |mut listing: Listing| {
            let name = RoomName::from_qualified(&listing.info.name)?;
            listing.info.name = name.to_string();
            Some((name, listing))
        };
        directory.set_elsewhere(lists.iter().flatten().filter_map(read).flatten().filter_map(named).collect());
        lists.map(drop)
    }

    pub(super) async fn withdraw_list(&self) {
        // If this fails, the list expires.
        let _ = self.exchange(&[]).await;
    }

    async fn exchange(&self, own: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        self.redis.learn_key_names().await?;
        let mut script = SCRIPTS[0].key(self.redis.key("lists"));
        script.key(self.redis.key("lists:ends")).arg(&*self.me.0).arg(self.term.as_millis() as u64).arg(own);
        self.redis.invoke(&script).await
    }

    /// The names of the other relays that are serving.
    pub(super) async fn others(&self) -> io::Result<Vec<String>> {
        let all: Vec<String> = self.redis.query(redis::cmd("HKEYS").arg(self.redis.key("lists"))).await?;
        Ok(all.into_iter().filter(|name| **name != *self.me.0).collect())
    }

    /// Whether some relay has a room of this name. If Redis does not answer, neither will the claim that follows.
    pub async fn is_taken(&self, code: &RoomName) -> bool {
        self.redis.query(redis::cmd("EXISTS").arg(room_key(&self.redis, code))).await.unwrap_or(false)
    }

    /// The room for a quick match that the list has none for, and whether it is new: then it has this `code`.
    ///
    /// The list is a moment old, so players who ask different relays at once would each open their own.
    pub async fn meeting_room(&self, search: &Search, code: RoomName) -> (RoomName, bool) {
        let Search { version, scene, terms, tried, .. } = search;
        let mut game = format!("match:{}:{version}:{scene}", version.len());
        if *terms != Terms::default() {
            let terms = Value::list([terms.max_players.to_value(), terms.settings.to_value()]);
            game += &format!(":{:x}", Sha256::digest(encode(&terms)));
        }
        let mut script = SCRIPTS[1].key(self.redis.game_key(&search.game, &game));
        script.arg(self.term.as_millis() as u64).arg(code.as_str());
        script.arg(tried.iter().map(RoomName::as_str).collect::<Vec<_>>());
        let newest = self.redis.invoke::<String>(&script).await;
        match newest.ok().and_then(|name| RoomName::parse(&search.game, &name).ok()?) {
            Some(newest) if newest != code => (newest, false),
            _ => (code, true),
        }
    }
}
