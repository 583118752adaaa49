//! One holder for each room, by a lease with a fencing number. `lease.lua` is Redis's half.
//!
//! A holder counts its term from before it asked, and stops a little early, so it has always fallen
//! silent by the time Redis gives the room to another. Clocks need not agree, only run at about one rate.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use redis::{Script, ScriptInvocation};
use tokio::sync::watch;
use tokio::time::Instant;

use super::envelope::RelayId;
use super::redis::Redis;
use crate::lock;
use crate::names::RoomName;
use crate::storage::{Claim, Lease, Unavailable, Write};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lease.lua")));

/// Leases renewed by one request, which keeps Redis from all else for a few milliseconds.
const BATCH: usize = 500;

/// This relay's leases.
pub(super) struct Leases {
    me: RelayId,
    redis: Arc<Redis>,
    /// A connection of its own, so that no large checkpoint holds up a renewal.
    renewals: Redis,
    term: Duration,
    /// Of a checkpoint.
    lifetime: Duration,
    held: Mutex<HashMap<RoomName, Weak<RoomLease>>>,
}

/// It is renewed until it is dropped.
struct RoomLease {
    leases: Arc<Leases>,
    name: RoomName,
    fence: u64,
    /// `None` once the room is another relay's.
    until: watch::Sender<Option<Instant>>,
}

pub(super) fn room_key(redis: &Redis, name: &RoomName) -> String {
    redis.game_key(name.game(), &if name.is_queues() { "queues".into() } else { format!("room:{name}") })
}

impl Leases {
    pub fn new(me: RelayId, redis: Arc<Redis>, term: Duration, lifetime: Duration) -> Self {
        Self { me, renewals: redis.another(), redis, term, lifetime, held: Mutex::default() }
    }

    fn script(&self, action: &str) -> ScriptInvocation<'static> {
        let mut script = SCRIPT.key(self.redis.key("epoch"));
        script.arg(action).arg(&*self.me.0).arg(self.term.as_millis() as u64).arg(self.lifetime.as_millis() as u64);
        script
    }

    fn end_of_term(&self) -> Instant {
        Instant::now() + self.term * 9 / 10
    }

    pub async fn claim(self: Arc<Self>, name: &RoomName) -> Result<Claim, Unavailable> {
        let unreachable = |_| Unavailable::Later("the relay cannot reach its store");
        self.redis.learn_key_names().await.map_err(unreachable)?;
        let (mut script, until) = (self.script("claim"), self.end_of_term());
        let claimed = self.redis.invoke(script.key(room_key(&self.redis, name))).await;
        let (holder, fence, checkpoint): (String, u64, Option<Vec<u8>>) = claimed.map_err(unreachable)?;
        if holder.is_empty() {
            return Err(Unavailable::Later("the relay's store has just started"));
        } else if holder != *self.me.0 {
            return Err(Unavailable::Elsewhere(holder.into()));
        }
        let until = watch::Sender::new(Some(until));
        let lease = Arc::new(RoomLease { leases: self.clone(), name: name.clone(), fence, until });
        lock(&self.held).insert(name.clone(), Arc::downgrade(&lease));
        Ok(Claim { lease, checkpoint })
    }

    /// With no leases it still asks, which starts a new Redis's quarantine and shows whether it is there.
    pub async fn renew(&self) -> io::Result<()> {
        self.renewals.learn_key_names().await?;
        let leases: Vec<_> = {
            let mut held = lock(&self.held);
            held.retain(|_, lease| lease.strong_count() > 0);
            held.values().filter_map(Weak::upgrade).filter(|lease| lease.until.borrow().is_some()).collect()
        };
        if leases.is_empty() {
            return self.renew_batch(&[]).await;
        }
        for batch in leases.chunks(BATCH) {
            self.renew_batch(batch).await?;
        }
        Ok(())
    }

    async fn renew_batch(&self, leases: &[Arc<RoomLease>]) -> io::Result<()> {
        let (mut script, until) = (self.script("renew"), self.end_of_term());
        for lease in leases {
            script.key(room_key(&self.redis, &lease.name)).arg(lease.fence).arg(lease.is_current());
        }
        let (quarantine, kept): (bool, Vec<bool>) = self.renewals.invoke(&script).await?;
        for (lease, kept) in leases.iter().zip(kept) {
            // Once a lease has lapsed, another relay may have one that Redis has forgotten.
            if !kept || !quarantine || lease.is_current() {
                lease.until.send_replace(kept.then_some(until));
            }
        }
        Ok(())
    }
}

impl RoomLease {
    fn script(&self, action: &str) -> ScriptInvocation<'static> {
        let mut script = self.leases.script(action);
        script.key(room_key(&self.leases.redis, &self.name)).arg(self.fence);
        script
    }
}

impl Lease for RoomLease {
    /// A write that the fence keeps out is no failure of storage: the next renewal gives the room up.
    fn save(&self, write: Write, release: bool) -> BoxFuture<'_, io::Result<()>> {
        Box::pin(async move {
            let mut script = self.script(if release { "release" } else { "save" });
            match &write {
                Write::Replace(checkpoint) => script.arg(&checkpoint[..]),
                Write::Remove => script.arg(""),
                Write::Keep => &mut script,
            };
            self.leases.redis.invoke::<bool>(&script).await.map(drop)
        })
    }

    fn set_aside(&self) -> BoxFuture<'_, io::Result<String>> {
        Box::pin(async move {
            let redis = &self.leases.redis;
            let aside = redis.game_key(self.name.game(), &format!("aside:{}:{}", self.name, self.fence));
            redis.invoke::<bool>(self.script("aside").key(&aside)).await.map(|_| aside)
        })
    }

    fn is_current(&self) -> bool {
        self.until.borrow().is_some_and(|until| Instant::now() < until)
    }

    fn renewed(&self) -> BoxFuture<'_, bool> {
        Box::pin(async move {
            let mut until = self.until.subscribe();
            let settled = until.wait_for(|until| until.is_none_or(|until| Instant::now() < until)).await;
            settled.is_ok_and(|until| until.is_some())
        })
    }
}
