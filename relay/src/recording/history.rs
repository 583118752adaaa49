//! Rooms' last minutes, in memory.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use baton_internal::Millis;
use bytes::Bytes;

use super::clip::{Clip, Segment};
use super::format::Header;
use crate::lock;
use crate::names::GameName;

/// Rooms that get a history by being inspected, beyond those that have one from their start.
const INSPECTED: usize = 16;
/// Rooms whose history outlives them: a match is often over before anyone thinks of saving it.
const ENDED: usize = 8;

/// Every history of one relay. They share its bytes equally.
pub(crate) struct Histories {
    keep: Millis,
    rooms: usize,
    bytes: usize,
    last_id: AtomicU64,
    all: Mutex<Vec<Arc<History>>>,
}

pub(crate) struct History {
    pub id: u64,
    pub game: GameName,
    pub room: String,
    keep: Millis,
    ended: AtomicBool,
    ring: Mutex<Ring>,
}

#[derive(Default)]
struct Ring {
    closed: VecDeque<Segment>,
    /// The newest segment. `None` until a key frame comes.
    open: Option<(Millis, Vec<u8>)>,
    /// The events before the newest segment.
    earlier_events: Bytes,
    closed_bytes: usize,
    share: usize,
    /// The newest frame's time, in the room and on the calendar.
    end: Option<(Millis, SystemTime)>,
}

impl Histories {
    pub(super) fn new(seconds: u32, rooms: usize, bytes: usize) -> Self {
        Self { keep: f64::from(seconds) * 1000.0, rooms, bytes, last_id: AtomicU64::new(0), all: Mutex::default() }
    }

    /// A history for a room, if there is a place for one.
    pub(super) fn open(&self, game: &GameName, room: &str, inspected: bool) -> Option<Arc<History>> {
        if self.keep == 0.0 {
            return None;
        }
        let mut all = lock(&self.all);
        let places = self.rooms + if inspected { INSPECTED } else { 0 };
        if all.iter().filter(|history| !history.has_ended()).count() >= places {
            return None;
        }
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let history = History {
            id,
            game: game.clone(),
            room: room.into(),
            keep: self.keep,
            ended: false.into(),
            ring: Mutex::default(),
        };
        all.push(Arc::new(history));
        self.share_out(&all);
        all.last().cloned()
    }

    pub(super) fn end(&self, ended: &Arc<History>) {
        let mut all = lock(&self.all);
        ended.ended.store(true, Ordering::Relaxed);
        all.retain(|history| history.id != ended.id);
        all.extend(ended.span().map(|_| ended.clone()));
        let oldest = all.iter().position(|history| history.has_ended());
        if let Some(oldest) = oldest.filter(|_| all.iter().filter(|history| history.has_ended()).count() > ENDED) {
            all.remove(oldest);
        }
        self.share_out(&all);
    }

    fn share_out(&self, all: &[Arc<History>]) {
        for history in all {
            let mut ring = lock(&history.ring);
            ring.share = self.bytes / all.len();
            ring.trim(self.keep);
        }
    }

    /// Those of rooms that have ended come in the order of ending.
    pub fn all(&self) -> Vec<Arc<History>> {
        lock(&self.all).clone()
    }
}

impl History {
    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::Relaxed)
    }

    /// Call it before a key frame is pushed, with the events so far.
    pub(super) fn start_segment(&self, time: Millis, events: Bytes) {
        let ring = &mut *lock(&self.ring);
        let earlier_events = std::mem::replace(&mut ring.earlier_events, events);
        if let Some((start, lines)) = ring.open.replace((time, Vec::new())) {
            let segment = Segment { start, lines: lines.into_boxed_slice().into(), earlier_events };
            ring.closed_bytes += segment.bytes();
            ring.closed.push_back(segment);
        }
    }

    pub(super) fn push(&self, time: Millis, line: &[u8]) {
        let ring = &mut *lock(&self.ring);
        if let Some((_, lines)) = &mut ring.open {
            lines.extend_from_slice(line);
            ring.end = Some((time, SystemTime::now()));
            ring.trim(self.keep);
        }
    }

    /// The times of its first and last frames.
    pub fn span(&self) -> Option<(Millis, Millis)> {
        let ring = lock(&self.ring);
        let start = ring.closed.front().map_or(ring.open.as_ref()?.0, |segment| segment.start);
        Some((start, ring.end?.0))
    }

    /// What it holds now. A room that lives has been as its last frame left it ever since.
    pub fn clip(&self) -> Option<(Header, Clip)> {
        let ring = lock(&self.ring);
        let ((start, lines), (last, at)) = (ring.open.as_ref()?, ring.end?);
        let quiet = if self.has_ended() { Duration::ZERO } else { at.elapsed().unwrap_or_default() };
        let newest =
            Segment { start: *start, lines: lines.clone().into(), earlier_events: ring.earlier_events.clone() };
        let segments = ring.closed.iter().cloned().chain([newest]);
        let clip = Clip::new(segments.collect(), last + quiet.as_millis() as f64)?;
        Some((Header::new(&self.game, &self.room, at - Duration::from_millis((last - clip.start) as u64)), clip))
    }
}

impl Ring {
    fn trim(&mut self, keep: Millis) {
        let (Some((newest, lines)), Some((end, _))) = (&self.open, self.end) else { return };
        while let Some(oldest) = self.closed.front() {
            let needed = self.closed.get(1).map_or(*newest, |next| next.start) > end - keep;
            if needed && self.closed_bytes + self.earlier_events.len() + lines.len() <= self.share {
                break;
            }
            self.closed_bytes -= oldest.bytes();
            self.closed.pop_front();
        }
        if lines.len() > self.share {
            self.open = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frame of 100 bytes every second, and a key frame every ten.
    fn record(history: &History, seconds: std::ops::Range<u32>) {
        for second in seconds {
            let time = f64::from(second) * 1000.0;
            if second % 10 == 0 {
                history.start_segment(time, Bytes::new());
            }
            history.push(time, &[b' '; 100]);
        }
    }

    #[test]
    fn it_keeps_the_last_minutes_from_a_key_frame() {
        let history = Histories::new(60, 1, 1 << 20).open(&GameName::default(), "plaza", false).unwrap();
        record(&history, 0..1005);
        assert_eq!(history.span(), Some((940_000.0, 1_004_000.0)));
    }

    #[test]
    fn rooms_share_the_bytes_and_one_that_is_too_large_keeps_none() {
        let histories = Histories::new(600, 8, 8000);
        let first = histories.open(&GameName::default(), "first", false).unwrap();
        record(&first, 0..200);
        assert_eq!(first.span(), Some((120_000.0, 199_000.0)));
        let second = histories.open(&GameName::default(), "second", false).unwrap();
        assert_eq!(first.span(), Some((160_000.0, 199_000.0)));
        second.start_segment(0.0, Bytes::new());
        second.push(0.0, &[b' '; 4001]);
        record(&second, 1..10);
        assert_eq!(second.span(), None);
    }

    #[test]
    fn places_are_limited_and_ended_rooms_give_theirs_up() {
        let histories = Histories::new(60, 1, 1 << 20);
        for _ in 0..3 * ENDED {
            let history = histories.open(&GameName::default(), "short", false).unwrap();
            assert!(histories.open(&GameName::default(), "another", false).is_none());
            record(&history, 0..1);
            histories.end(&history);
        }
        assert_eq!(histories.all().len(), ENDED);
        assert_eq!(
            (0..100).filter_map(|_| histories.open(&GameName::default(), "inspected", true)).count(),
            1 + INSPECTED
        );
        assert!(Histories::new(0, 8, 1 << 20).open(&GameName::default(), "off", true).is_none());
    }
}
