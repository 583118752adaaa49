//! Plays a recording into a room, with pause, seek and speed. All watchers share one position.

use std::iter::Peekable;
use std::sync::{Arc, Mutex};

use baton_internal::{Millis, Room};
use serde::Deserialize;
use serde_json::json;

use super::clip::{ACTIVITY_BINS, Frames};
use super::file::Recording;
use crate::lock;
use crate::names::{GameName, RoomName};

const SPEEDS: std::ops::RangeInclusive<f64> = 0.1..=16.0;
/// How stale the position that the page shows may be while nothing happens in the recording.
const REFRESH: Millis = 100.0;

pub(crate) struct Playback {
    pub room: RoomName,
    recording: Recording,
    activity: Vec<usize>,
    controls: Mutex<Controls>,
}

struct Controls {
    position: Millis,
    /// The position was set from outside, and the room has yet to go there.
    sought: bool,
    paused: bool,
    speed: f64,
}

/// What the page asks for. What it leaves out stays as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Adjustment {
    paused: Option<bool>,
    /// From the start of the recording.
    seek: Option<Millis>,
    speed: Option<f64>,
}

impl Playback {
    pub fn new(recording: Recording) -> Self {
        let game = GameName::default();
        let named = RoomName::parse(&game, &recording.header.room).ok().flatten();
        let controls = Controls { position: recording.clip.start, sought: false, paused: false, speed: 1.0 };
        Self {
            room: named.unwrap_or_else(|| RoomName::random_code(&game)),
            activity: recording.clip.activity(ACTIVITY_BINS),
            recording,
            controls: Mutex::new(controls),
        }
    }

    pub fn apply(&self, change: Adjustment) -> Result<(), String> {
        if change.speed.is_some_and(|speed| !SPEEDS.contains(&speed)) {
            return Err(format!("The speed is from {} to {}.", SPEEDS.start(), SPEEDS.end()));
        }
        let (clip, mut controls) = (&self.recording.clip, lock(&self.controls));
        let again = change.paused == Some(false) && controls.position >= clip.end;
        if let Some(offset) = change.seek.or(again.then_some(0.0)) {
            (controls.position, controls.sought) = ((clip.start + offset).clamp(clip.start, clip.end), true);
        }
        controls.paused = change.paused.unwrap_or(controls.paused);
        controls.speed = change.speed.unwrap_or(controls.speed);
        Ok(())
    }

    pub fn status(&self) -> serde_json::Value {
        let (Recording { header, clip, cut }, controls) = (&self.recording, lock(&self.controls));
        json!({
            "room": self.room.as_str(),
            "started": header.started,
            "cut": cut.is_some(),
            "length": clip.end - clip.start,
            "activity": self.activity,
            "position": (controls.position - clip.start).floor(),
            "paused": controls.paused,
            "speed": controls.speed,
        })
    }
}

/// Where one room is in the recording.
pub(super) struct Playhead {
    playback: Arc<Playback>,
    frames: Peekable<Frames>,
    /// The recording was `at` this time at local time `since`, and has gone on at `speed`.
    at: Millis,
    since: Millis,
    speed: f64,
    pub due_at: Millis,
}

impl Playhead {
    pub fn new(playback: Arc<Playback>, room: &mut Room, now: Millis) -> Self {
        lock(&playback.controls).sought = true;
        let frames = playback.recording.clip.frames_from(0).peekable();
        let mut playhead = Self { playback, frames, at: 0.0, since: now, speed: 0.0, due_at: f64::MAX };
        playhead.play(room, now);
        playhead
    }

    pub fn play(&mut self, room: &mut Room, now: Millis) {
        let clip = &self.playback.recording.clip;
        let (position, sought, speed) = {
            let mut controls = lock(&self.playback.controls);
            let sought = std::mem::take(&mut controls.sought);
            if !sought {
                controls.position = (self.at + (now - self.since) * self.speed).min(clip.end);
            }
            controls.paused |= controls.position >= clip.end;
            // With nobody watching it waits, so that a page that is slow to load misses nothing.
            (controls.position, sought, if controls.paused || !room.has_connections() { 0.0 } else { controls.speed })
        };
        if sought {
            let (then, frames) = clip.seek(position);
            self.frames = frames;
            room.play(now, &then.key_frame(position), true);
        }
        while let Some(frame) = self.frames.next_if(|frame| frame.time <= position) {
            room.play(now, &frame, false);
        }
        if sought || speed != self.speed {
            (self.at, self.since, self.speed) = (position, now, speed);
            room.set_playback(now, position, speed);
        }
        let next = self.frames.peek().map_or(clip.end, |frame| frame.time);
        self.due_at = if speed > 0.0 { now + ((next - position) / speed).min(REFRESH) } else { f64::MAX };
    }
}
