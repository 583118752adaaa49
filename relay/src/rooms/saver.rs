//! One room's dealings with storage: loading, saving now and then, pausing, and the last save.

use std::sync::Arc;
use std::time::{Duration, Instant};

use baton_internal::{Millis, Result, Room};
use bytes::Bytes;
use cpu_time::ThreadTime;
use futures_util::future::OptionFuture;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tracing::{error, info, info_span, warn};

use super::handle::{Command, Commands};
use super::joining::Refusal;
use crate::metrics::{Flag, Metrics};
use crate::names::RoomName;
use crate::storage::{Claim, Lease, Storage, Unavailable, Write, log_set_aside};

/// A change of players is saved early, since a crash turns away whoever is not in the checkpoint.
/// This is how long it waits for the next one, and the least gap between two saves for that reason.
pub(super) const SOON: (Millis, Millis) = (100.0, 1000.0);
/// A room waits this many times as long as its checkpoint took to make, so that they cost it at most 2%.
const THRIFT: f64 = 50.0;
/// How long a relay that is stopping keeps trying to save a room, and its wait between tries.
pub(super) const LAST_TRIES: (Duration, Duration) = (Duration::from_secs(3), Duration::from_millis(250));
/// No room makes a checkpoint while this many bytes of others wait to be written. All rooms save at once when a
/// relay stops, and again when they come back, which would otherwise take several times their size in memory.
const UNWRITTEN_BYTES: usize = 8 << 20;

/// Where all rooms of a relay are saved, and how often.
pub(crate) struct Checkpoints {
    storage: Arc<dyn Storage>,
    interval: Millis,
    lifetime: Millis,
    metrics: Arc<Metrics>,
    /// Bytes of checkpoints that have been made and not yet written.
    unwritten: watch::Sender<usize>,
}

/// A checkpoint's bytes, which count as unwritten for as long as anything holds them.
struct Unwritten(Vec<u8>, watch::Sender<usize>);

pub(super) struct Saver {
    checkpoints: Arc<Checkpoints>,
    name: RoomName,
    lease: Arc<dyn Lease>,
    save_at: Millis,
    not_before: Millis,
    saving: Option<JoinHandle<()>>,
    /// Raised while the latest save has failed, so that the relay is not called healthy.
    unsaved: Arc<Flag>,
    /// Whether storage may have a checkpoint of the room.
    stored: bool,
    players: usize,
    /// Set once the room has something for the database: whether its checkpoint has got there.
    in_database: Option<bool>,
}

/// How a pause ended.
pub(super) enum Pause {
    Over,
    /// Another relay has the room now.
    Lost,
    Stop(oneshot::Sender<bool>),
}

impl Checkpoints {
    pub fn new(storage: Arc<dyn Storage>, interval: Millis, lifetime: Duration, metrics: Arc<Metrics>) -> Self {
        Self { storage, interval, lifetime: lifetime.as_millis() as f64, metrics, unwritten: watch::Sender::new(0) }
    }

    /// Takes a room for this relay.
    pub(super) async fn claim(&self, name: &RoomName) -> Result<Claim, Unavailable> {
        self.storage.clone().claim(name).await
    }

    /// If a room that has been claimed has a checkpoint, brings it back with `restore`. If that fails, the checkpoint
    /// is set aside only if the room was `asked` for.
    pub(super) async fn open<F: Future<Output = Result<Room>>>(
        self: &Arc<Self>,
        name: &RoomName,
        Claim { lease, checkpoint }: Claim,
        asked: bool,
        restore: impl FnOnce(Vec<u8>) -> F,
    ) -> Result<(Saver, Option<Room>), Unavailable> {
        let restored = match OptionFuture::from(checkpoint.map(restore)).await {
            None => None,
            // Its checkpoint stays as it is, and the room logs why.
            Some(Ok(room)) if room.has_failed() => Some(room),
            Some(Ok(room)) => {
                info!(room = name.as_str(), players = room.players().count(), "restored");
                self.metrics.checkpoints.restored.inc();
                Some(room)
            }
            Some(Err(why)) if !asked => {
                warn!(room = name.as_str(), reason = why.message, "cannot restore the room");
                // If this fails, the lease lapses.
                let _ = lease.save(Write::Keep, true).await;
                return Err(Unavailable::Unloadable);
            }
            Some(Err(why)) => {
                let outcome = lease.set_aside().await;
                info_span!("loading", room = name.as_str()).in_scope(|| log_set_aside(&why.message, &outcome));
                // A fresh room would write over it.
                outcome.map_err(|_| Unavailable::Later("the relay cannot reach its store"))?;
                self.metrics.checkpoints.set_aside.inc();
                None
            }
        };
        let saver = Saver {
            checkpoints: self.clone(),
            name: name.clone(),
            lease,
            // A last checkpoint stops being exact once the room plays on, so it is replaced at once.
            save_at: if restored.is_some() { 0.0 } else { f64::INFINITY },
            not_before: 0.0,
            saving: None,
            unsaved: Arc::new(Flag::new(&self.metrics.unsaved_rooms)),
            stored: restored.is_some(),
            players: 0,
            in_database: None,
        };
        Ok((saver, restored))
    }

    /// A room leaves a checkpoint only if somebody has a seat to come back to. One whose rules failed has lost
    /// its seats, but better rules can bring them back from the checkpoint that it has.
    ///
    /// One that is `in_database` is written there alone, and keeps its old checkpoint until it has been.
    fn make(&self, room: &Room, now: Millis, in_database: Option<bool>) -> Write {
        if in_database == Some(true) {
            return Write::Remove;
        } else if in_database.is_some() || room.has_failed() {
            return Write::Keep;
        }
        let Some(bytes) = room.checkpoint(now) else { return Write::Remove };
        self.unwritten.send_if_modified(|unwritten| {
            *unwritten += bytes.len();
            false
        });
        Write::Replace(Bytes::from_owner(Unwritten(bytes, self.unwritten.clone())))
    }
}

impl AsRef<[u8]> for Unwritten {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Unwritten {
    fn drop(&mut self) {
        self.1.send_if_modified(|unwritten| {
            let was_full = *unwritten >= UNWRITTEN_BYTES;
            *unwritten -= self.0.len();
            was_full && *unwritten < UNWRITTEN_BYTES
        });
    }
}

impl Saver {
    /// When to call [`tend`](Self::tend) if nothing else happens.
    pub fn due_at(&self) -> Millis {
        self.save_at
    }

    /// Follows the room's move to the database.
    pub fn defer(&mut self, in_database: Option<bool>) {
        if std::mem::replace(&mut self.in_database, in_database) != in_database && in_database == Some(true) {
            (self.stored, self.save_at) = (true, 0.0);
        }
    }

    /// Removes the checkpoint of a room that has ended. After the database has its last scores, it must not come back
    /// from here and score them again.
    pub async fn discard(&mut self) {
        OptionFuture::from(self.saving.take()).await;
        let _ = self.lease.save(Write::Remove, false).await;
    }

    /// Starts a save if one is due. Play never waits for it.
    pub fn tend(&mut self, room: &Room, now: Millis) {
        let players = room.players().count();
        if std::mem::replace(&mut self.players, players) != players {
            self.save_at = self.save_at.min((now + SOON.0).max(self.not_before));
        }
        if now < self.save_at {
            return;
        }
        let Checkpoints { interval, lifetime, unwritten, metrics, .. } = &*self.checkpoints;
        if self.saving.as_ref().is_some_and(|saving| !saving.is_finished()) || *unwritten.borrow() >= UNWRITTEN_BYTES {
            self.save_at = now + SOON.0;
            return;
        }
        let (write, rest) = with_rest(|| self.checkpoints.make(room, now, self.in_database));
        (self.save_at, self.not_before) = (now + interval.max(rest.min(lifetime / 2.0)), now + SOON.1.max(rest));
        match write {
            Write::Replace(_) => self.stored = true,
            Write::Remove if std::mem::take(&mut self.stored) || self.unsaved.is_raised() => {}
            _ => return,
        }
        let (lease, unsaved, counts) = (self.lease.clone(), self.unsaved.clone(), metrics.checkpoints.clone());
        let name = self.name.clone();
        self.saving = Some(tokio::spawn(async move {
            let saved = lease.save(write, false).await;
            if saved.is_ok() { &counts.saved } else { &counts.failed }.inc();
            match (unsaved.set(saved.is_err()), saved) {
                (true, Err(error)) => error!(room = name.as_str(), %error, "cannot write the room's checkpoint"),
                (true, Ok(())) => info!(room = name.as_str(), "can write the room's checkpoint again"),
                (false, _) => {}
            }
        }));
    }

    /// Whether the room may send. If not, another relay may be playing it.
    pub fn may_play(&self) -> bool {
        self.lease.is_current()
    }

    /// Waits until the room may play again, or never will. Joins are told to come back.
    pub async fn pause(&self, commands: &mut Commands) -> Pause {
        let (room, paused) = (self.name.as_str(), Flag::new(&self.checkpoints.metrics.paused_rooms));
        warn!(room, "paused: the lease has lapsed");
        paused.set(true);
        let outcome = loop {
            tokio::select! {
                renewed = self.lease.renewed() => break if renewed { Pause::Over } else { Pause::Lost },
                Some(command) = commands.recv() => match command {
                    Command::Stop(done) => break Pause::Stop(done),
                    other => other.refuse(Refusal::Unavailable(Unavailable::Later("the room is paused"))),
                },
            }
        };
        match outcome {
            Pause::Over => info!(room, "playing again"),
            Pause::Lost => warn!(room, "given up: another relay has taken the room"),
            Pause::Stop(_) => {}
        }
        outcome
    }

    /// Saves the room for the last time and gives it up. False if something of it is lost.
    pub async fn finish(self, room: Room, now: Millis) -> bool {
        let started = Instant::now();
        if let Some(saving) = self.saving {
            let _ = saving.await;
        }
        loop {
            if !room.is_empty() {
                let _ = self.checkpoints.unwritten.subscribe().wait_for(|&bytes| bytes < UNWRITTEN_BYTES).await;
            }
            // Made anew for each try, so that a room which cannot be saved does not keep the others waiting.
            let write = self.checkpoints.make(&room, now, self.in_database);
            let matters = matches!(write, Write::Replace(_));
            match self.lease.save(write, true).await {
                Err(_) if matters && started.elapsed() < LAST_TRIES.0 => sleep(LAST_TRIES.1).await,
                Err(error) if matters => {
                    error!(room = self.name.as_str(), %error, "cannot write the room's last checkpoint");
                    return false;
                }
                _ => return true,
            }
        }
    }
}

/// Makes a checkpoint, and says how long to rest after it. A stall of the process is not the checkpoint's cost.
pub(super) fn with_rest<T>(make: impl FnOnce() -> T) -> (T, Millis) {
    let (started, made) = (ThreadTime::now(), make());
    (made, started.elapsed().as_secs_f64() * 1000.0 * THRIFT)
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::Mutex;

    use baton_internal::{Admission, Hello, RoomConfig};
    use futures_util::future::{BoxFuture, FutureExt, join_all, ready};

    use super::*;
    use crate::lock;

    /// Takes a while over each write. It notes how many it has in hand, and the most that it ever had.
    #[derive(Default)]
    struct SlowStorage(Mutex<(usize, usize)>);

    impl Storage for SlowStorage {
        fn claim(self: Arc<Self>, _: &RoomName) -> BoxFuture<'_, Result<Claim, Unavailable>> {
            ready(Ok(Claim { lease: self, checkpoint: None })).boxed()
        }

        fn upkeep(self: Arc<Self>) -> BoxFuture<'static, ()> {
            ready(()).boxed()
        }

        fn is_failing(&self) -> bool {
            false
        }
    }

    impl Lease for SlowStorage {
        fn save(&self, write: Write, _: bool) -> BoxFuture<'_, io::Result<()>> {
            let (held, most) = *lock(&self.0);
            *lock(&self.0) = (held + 1, most.max(held + 1));
            Box::pin(async move {
                tokio::task::yield_now().await;
                lock(&self.0).0 -= 1;
                assert!(matches!(write, Write::Replace(_)));
                drop(write);
                Ok(())
            })
        }

        fn set_aside(&self) -> BoxFuture<'_, io::Result<String>> {
            unreachable!("no room here has a checkpoint")
        }
    }

    #[tokio::test]
    async fn rooms_that_stop_together_take_turns_once_enough_is_unwritten() {
        let storage = Arc::new(SlowStorage::default());
        let checkpoints = Arc::new(Checkpoints::new(storage.clone(), 5000.0, Duration::MAX, Arc::default()));
        // As if large rooms had left space for one more checkpoint.
        checkpoints.unwritten.send_replace(UNWRITTEN_BYTES - 1);
        let hello = Hello::decode(br#"{"baton": 1, "secret": "0123456789abcdef"}"#).unwrap();
        let stop_room = async |_| {
            let mut room = Room::new(0.0, "den", RoomConfig::default(), None, 1);
            room.connect(0.0, &hello, Admission::default()).unwrap();
            let (name, claim) =
                (RoomName::random_code(&Default::default()), Claim { lease: storage.clone(), checkpoint: None });
            let Ok((saver, None)) = checkpoints.open(&name, claim, true, |_| async { unreachable!() }).await else {
                panic!("the room is new");
            };
            saver.finish(room, 0.0).await
        };
        assert_eq!(join_all((0..30).map(stop_room)).await, [true; 30]);
        assert_eq!((*lock(&storage.0), *checkpoints.unwritten.borrow()), ((0, 1), UNWRITTEN_BYTES - 1));
    }
}
