//! The recorder's side of one room's task.

use std::sync::Arc;
use std::time::SystemTime;

use baton_internal::room::Frame;
use baton_internal::{Millis, Room, RoomConfig};

use super::disk::FileId;
use super::format::{self, Header};
use super::history::History;
use super::playback::Playhead;
use super::recorder::Recorder;
use crate::names::GameName;

/// A key frame is due after this long or this many bytes, which bounds the work of a seek. It also
/// waits for as many bytes as the last one had, so that a large, still world is not written again and again.
const KEY_INTERVAL: Millis = 10_000.0;
const KEY_BYTES: usize = 256 << 10;

pub(crate) struct Observer {
    recorder: Arc<Recorder>,
    game: GameName,
    name: String,
    history: Option<Arc<History>>,
    /// The file being written, and its size.
    file: Option<(FileId, u64)>,
    /// The last key frame's time and size. `None` asks for one.
    key: Option<(Millis, usize)>,
    bytes_since_key: usize,
    inspected: bool,
    playhead: Option<Playhead>,
}

impl Observer {
    /// On a relay that plays a recording, this puts the replay in `room`'s place.
    pub fn new(recorder: Arc<Recorder>, game: &GameName, room: &mut Room, config: &RoomConfig, now: Millis) -> Self {
        let name = room.info().name.clone();
        let playhead = recorder.playback.clone().map(|playback| {
            *room = Room::for_replay(now, &name, config.clone(), crate::random());
            Playhead::new(playback, room, now)
        });
        let history = recorder.histories.open(game, &name, false);
        room.set_tapped(history.is_some() || recorder.disk.is_some());
        Self {
            recorder,
            game: game.clone(),
            name,
            history,
            file: None,
            key: None,
            bytes_since_key: 0,
            inspected: false,
            playhead,
        }
    }

    /// When [`play`](Self::play) next has something to do.
    pub fn due_at(&self) -> Millis {
        self.playhead.as_ref().map_or(f64::MAX, |playhead| playhead.due_at)
    }

    /// Call it before the room sends.
    pub fn play(&mut self, room: &mut Room, now: Millis) {
        self.playhead.iter_mut().for_each(|playhead| playhead.play(room, now));
    }

    /// Call it after the room has sent.
    pub fn record(&mut self, room: &mut Room, now: Millis) {
        let inspected = room.is_metered(now);
        if inspected && !self.inspected && self.history.is_none() {
            self.history = self.recorder.histories.open(&self.game, &self.name, true);
            self.key = self.key.filter(|_| self.history.is_none());
        }
        self.inspected = inspected;
        let recording = self.history.is_some() || self.recorder.disk.is_some();
        room.set_tapped(recording || inspected);
        let frame = room.take_frame(now);
        if !recording {
            return;
        }
        if let Some(frame) = frame.filter(|_| self.key.is_some() || self.file.is_some()) {
            self.bytes_since_key += self.keep(&frame);
        }
        let key_is_due = match self.key {
            None => room.players().next().is_some(),
            Some((at, size)) => {
                self.bytes_since_key >= size && (now - at >= KEY_INTERVAL || self.bytes_since_key >= KEY_BYTES)
            }
        };
        if key_is_due {
            self.choose_file();
            let frame = room.key_frame(now);
            if let Some(history) = &self.history {
                history.start_segment(frame.time, room.latest_events(now).to_json().into());
            }
            (self.key, self.bytes_since_key) = (Some((now, self.keep(&frame))), 0);
        }
    }

    /// Only a key frame can start a file.
    fn choose_file(&mut self) {
        let Some(disk) = &self.recorder.disk else { return };
        if let Some((full, _)) = self.file.take_if(|(_, size)| *size >= disk.part_bytes) {
            disk.end(full);
        }
        self.file.get_or_insert_with(|| (disk.start(Header::new(&self.game, &self.name, SystemTime::now())), 0));
    }

    fn keep(&mut self, frame: &Frame) -> usize {
        let line = format::encode(frame);
        self.history.iter().for_each(|history| history.push(frame.time, &line));
        if let (Some(disk), Some((id, size))) = (&self.recorder.disk, self.file) {
            self.file = disk.push(id, &line).then_some((id, size + line.len() as u64));
        }
        line.len()
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        let recorder = &self.recorder;
        self.history.iter().for_each(|history| recorder.histories.end(history));
        recorder.disk.iter().zip(self.file).for_each(|(disk, (id, _))| disk.end(id));
    }
}
