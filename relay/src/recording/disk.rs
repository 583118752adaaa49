//! `--record DIR`. Rooms leave their lines in memory and a thread writes them, so a slow or full
//! disk never delays play.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use prometheus::IntCounter;
use tracing::{info, warn};

use super::format::{self, Header};
use crate::metrics::Metrics;
use crate::{lock, private_files};

/// What a crash can lose.
const INTERVAL: Duration = Duration::from_millis(250);
/// Lines that wait for the disk. Beyond it a room's file ends, and its next key frame starts another.
const WAITING_BYTES: usize = 32 << 20;
/// What a file counts for at least, so that the limit on bytes bounds their number too.
const BLOCK: u64 = 4096;
/// A file ends at this share of the limit, so that the start of an endless match can make way.
const PARTS: u64 = 8;

pub(super) struct Disk {
    pub part_bytes: u64,
    queue: Mutex<Queue>,
    folder: Mutex<Folder>,
    written: IntCounter,
    interrupted: IntCounter,
}

/// Names a file that is being recorded.
pub(super) type FileId = u64;

#[derive(Default)]
struct Queue {
    files: HashMap<FileId, Waiting>,
    bytes: usize,
    last_id: FileId,
}

#[derive(Default)]
struct Waiting {
    /// Until the file has been made.
    header: Option<Header>,
    lines: Vec<u8>,
    ended: bool,
}

struct Folder {
    path: PathBuf,
    limit: u64,
    bytes: u64,
    open: HashMap<FileId, (PathBuf, u64)>,
    /// Oldest first, with their sizes.
    finished: VecDeque<(PathBuf, u64)>,
    failing: bool,
}

impl Disk {
    pub fn open(path: &Path, limit: u64, metrics: &Metrics) -> io::Result<Arc<Self>> {
        let disk = Arc::new(Self {
            part_bytes: limit / PARTS,
            queue: Mutex::default(),
            folder: Mutex::new(Folder::open(path, limit)?),
            written: metrics.inspected_counter("baton_recorded_bytes_total", "Bytes recorded to disk"),
            interrupted: metrics.inspected_counter("baton_recordings_interrupted_total", "Recordings interrupted"),
        });
        let weak = Arc::downgrade(&disk);
        thread::Builder::new().name("baton-record".into()).spawn(move || {
            while let Some(()) = weak.upgrade().map(|disk| disk.write_waiting()) {
                thread::sleep(INTERVAL);
            }
        })?;
        Ok(disk)
    }

    pub fn start(&self, header: Header) -> FileId {
        let queue = &mut *lock(&self.queue);
        queue.last_id += 1;
        let lines = header.line();
        queue.bytes += lines.len();
        queue.files.insert(queue.last_id, Waiting { header: Some(header), lines, ended: false });
        queue.last_id
    }

    /// False if the file has had to end.
    pub fn push(&self, id: FileId, line: &[u8]) -> bool {
        let queue = &mut *lock(&self.queue);
        let Some(file) = queue.files.get_mut(&id) else { return false };
        if queue.bytes > WAITING_BYTES {
            file.ended = true;
            self.interrupted.inc();
            return false;
        }
        queue.bytes += line.len();
        file.lines.extend_from_slice(line);
        true
    }

    pub fn end(&self, id: FileId) {
        lock(&self.queue).files.entry(id).and_modify(|file| file.ended = true);
    }

    pub fn write_waiting(&self) {
        let mut folder = lock(&self.folder);
        let mut batch = Vec::new();
        {
            let queue = &mut *lock(&self.queue);
            queue.bytes = 0;
            queue.files.retain(|&id, file| {
                let ended = file.ended;
                if ended || !file.lines.is_empty() {
                    // Growing a buffer from nothing costs the room more than its lines do.
                    let next = Waiting { lines: Vec::with_capacity(file.lines.len() * 5 / 4), ..Waiting::default() };
                    batch.push((id, std::mem::replace(file, next)));
                } else {
                    file.lines.shrink_to_fit();
                }
                !ended
            });
        }
        batch.sort_unstable_by_key(|(id, _)| *id);
        for (id, Waiting { header, lines, ended }) in batch {
            let outcome = folder.append(id, header, &lines);
            match &outcome {
                Ok(()) => self.written.inc_by(lines.len() as u64),
                Err(error) => {
                    lock(&self.queue).files.remove(&id);
                    self.interrupted.inc();
                    if !folder.failing {
                        warn!(folder = ?folder.path, %error, "cannot record; play goes on, and recording is tried again");
                    }
                }
            }
            folder.failing = outcome.is_err();
            if ended || outcome.is_err() {
                let finished = folder.open.remove(&id);
                folder.finished.extend(finished);
            }
        }
    }
}

impl Folder {
    /// Recordings of earlier runs count against the limit. Other files are never touched.
    fn open(path: &Path, limit: u64) -> io::Result<Self> {
        private_files::create_folder(path)?;
        let probe = path.join(format!(".baton-{:x}", crate::random()));
        File::create_new(&probe)?;
        fs::remove_file(probe)?;
        let mut finished = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if metadata.is_file() && entry.file_name().to_str().is_some_and(format::is_file_name) {
                finished.push((entry.path(), metadata.len().max(BLOCK)));
            }
        }
        finished.sort_unstable();
        let bytes = finished.iter().map(|(_, size)| size).sum();
        Ok(Self { path: path.into(), limit, bytes, open: HashMap::new(), finished: finished.into(), failing: false })
    }

    fn append(&mut self, id: FileId, header: Option<Header>, lines: &[u8]) -> io::Result<()> {
        let added = (lines.len() as u64).max(if header.is_some() { BLOCK } else { 0 });
        self.make_way(added)?;
        if let Some(header) = header {
            let path = self.create(&header)?;
            info!(room = header.room, file = ?path, "recording");
            self.open.insert(id, (path, 0));
        }
        let Some((path, size)) = self.open.get_mut(&id) else { return Ok(()) };
        (*size, self.bytes) = (*size + added, self.bytes + added);
        // Opened each time, since there may be more rooms than file handles.
        OpenOptions::new().append(true).open(path)?.write_all(lines)
    }

    fn make_way(&mut self, added: u64) -> io::Result<()> {
        let full = || io::Error::other("the matches in progress fill --max-record-bytes");
        while self.bytes + added > self.limit {
            let (path, size) = self.finished.pop_front_if(|_| added <= self.limit).ok_or_else(full)?;
            match fs::remove_file(&path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    self.finished.push_back((path, size));
                    return Err(error);
                }
                _ => info!(file = ?path, "removed the oldest recording, to stay within --max-record-bytes"),
            }
            self.bytes -= size;
        }
        Ok(())
    }

    fn create(&self, header: &Header) -> io::Result<PathBuf> {
        private_files::create_folder(&self.path)?;
        let mut copy = 1;
        loop {
            let path = self.path.join(header.file_name(copy));
            match private_files::options().create_new(true).open(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => copy += 1,
                created => return created.map(|_| path),
            }
        }
    }
}
