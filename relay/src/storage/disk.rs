//! `--state DIR`: one file for each room, replaced atomically.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use baton_internal::{Code, Room, RoomConfig};
use futures_util::future::{BoxFuture, FutureExt};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tracing::warn;

use super::archive::unix_millis;
use super::file_threads::FileThreads;
use super::traits::{Claim, Lease, Storage, Unavailable, Write, log_set_aside};
use crate::health::Health;
use crate::names::RoomName;
use crate::private_files;

/// How long a relay that is still stopping may keep the folder.
const HANDOVER: Duration = Duration::from_secs(5);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

pub(crate) struct Disk {
    folder: PathBuf,
    lifetime: Duration,
    threads: FileThreads,
    health: Health,
    _lock: File,
}

struct RoomFile {
    disk: Arc<Disk>,
    path: PathBuf,
    /// Held for as long as a thread works on the file, so that a late write cannot follow a newer one.
    turn: Arc<Semaphore>,
}

impl Disk {
    /// Takes the folder, and sets aside what is damaged before it can expire.
    pub fn open(folder: &Path, lifetime: Duration) -> io::Result<Self> {
        private_files::create_folder(folder)?;
        let lock = lock(&folder.join("lock"))?;
        for path in files(folder, "room")? {
            if let Some(damage) = damage(&path) {
                log_set_aside(&damage, &set_aside(&path));
            }
        }
        let (threads, health) = (FileThreads::new()?, Health::new("remove expired checkpoints"));
        Ok(Self { folder: folder.to_owned(), lifetime, threads, health, _lock: lock })
    }

    /// The name is players' text, so only its plain letters are used, and its hash tells rooms apart.
    fn file(self: Arc<Self>, name: &RoomName) -> RoomFile {
        let letters: String = name.qualified().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        let hash = format!("{:x}", Sha256::digest(name.qualified()));
        let path = self.folder.join(format!("{letters}_{}.room", &hash[..32]));
        RoomFile { disk: self, path, turn: Arc::new(Semaphore::new(1)) }
    }
}

impl Storage for Disk {
    /// A failure to read is not damage: the checkpoint stays, and the join is tried again.
    fn claim(self: Arc<Self>, name: &RoomName) -> BoxFuture<'_, Result<Claim, Unavailable>> {
        let file = self.file(name);
        let (path, lifetime) = (file.path.clone(), file.disk.lifetime);
        Box::pin(async move {
            match file.disk.threads.run(move || read(&path, lifetime)).await {
                Ok(checkpoint) => Ok(Claim { lease: Arc::new(file), checkpoint }),
                Err(error) => {
                    warn!(room = name.as_str(), %error, "cannot read the room's checkpoint");
                    Err(Unavailable::Later("the relay cannot read this room just now"))
                }
            }
        })
    }

    /// Removes what has expired.
    fn upkeep(self: Arc<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            loop {
                let (folder, lifetime) = (self.folder.clone(), self.lifetime);
                let sweep = self.threads.run(move || {
                    let all = files(&folder, "room")?.chain(files(&folder, "tmp")?);
                    all.filter(|path| is_expired(path, lifetime)).try_for_each(|path| remove(&path))
                });
                let _ = self.health.note(sweep.await);
                sleep(SWEEP_INTERVAL.min(lifetime / 2)).await;
            }
        })
    }

    fn is_failing(&self) -> bool {
        self.health.is_failing()
    }
}

impl Lease for RoomFile {
    fn save(&self, write: Write, _release: bool) -> BoxFuture<'_, io::Result<()>> {
        let (path, turn) = (self.path.clone(), self.turn.clone().try_acquire_owned());
        let work = move || {
            let _turn = turn.map_err(|_| io::Error::other("an earlier write has not finished"))?;
            match write {
                Write::Replace(checkpoint) => replace(&path, &checkpoint),
                Write::Remove => remove(&path),
                Write::Keep => Ok(()),
            }
        };
        self.disk.threads.run(work).boxed()
    }

    fn set_aside(&self) -> BoxFuture<'_, io::Result<String>> {
        let path = self.path.clone();
        self.disk.threads.run(move || set_aside(&path)).boxed()
    }
}

fn lock(path: &Path) -> io::Result<File> {
    // Windows does not lock a file that is open only for appending.
    let file = private_files::options().create(true).open(path)?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if started.elapsed() < HANDOVER => thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another relay is using it; relays can share rooms only through --redis"));
            }
            // A file system with no locks is still fit to keep rooms.
            Err(TryLockError::Error(error)) => {
                warn!(%error, "cannot lock the folder of --state: see that no other relay uses it");
                return Ok(file);
            }
        }
    }
}

fn files(folder: &Path, extension: &'static str) -> io::Result<impl Iterator<Item = PathBuf> + use<>> {
    // The folder may hold files of its owner's too.
    let ours = |stem: &str| stem.split_once('_').is_some_and(|(_, hash)| hash.len() == 32);
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    Ok(paths.filter(move |path| {
        path.extension().is_some_and(|found| found == extension)
            && path.file_stem().and_then(|stem| stem.to_str()).is_some_and(ours)
    }))
}

fn read(path: &Path, lifetime: Duration) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(|bytes| Some(bytes).filter(|_| !is_expired(path, lifetime))),
    }
}

/// What is wrong with a checkpoint. Nothing is known to be if it cannot be read.
fn damage(path: &Path) -> Option<String> {
    let error = Room::restore(0.0, &fs::read(path).ok()?, RoomConfig::default(), None, 0).err()?;
    (error.code != Code::Rules).then_some(error.message)
}

fn is_expired(path: &Path, lifetime: Duration) -> bool {
    fs::metadata(path).and_then(|file| file.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > lifetime))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let temporary = path.with_extension("tmp");
    let written = private_files::options().create(true).truncate(true).open(&temporary).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_data()
    });
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| drop(fs::remove_file(&temporary)))
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn set_aside(path: &Path) -> io::Result<String> {
    let aside = path.with_extension(format!("{}.aside", unix_millis()));
    fs::rename(path, &aside).map(|()| aside.display().to_string())
}
