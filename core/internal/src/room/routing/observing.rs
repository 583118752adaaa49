//! What a shell calls to record a room, to play a recording into one, and to inspect one.

use super::{Author, Room};
use crate::model::Playback;
use crate::room::config::RoomConfig;
use crate::room::formats::recording::Frame;
use crate::room::lobby::Lobby;
use crate::room::replay;
use crate::room::tap::{self, Tap};
use crate::{Millis, RoomInfo};

impl Room {
    /// Starts or stops keeping changes. While they are kept, call [`take_frame`](Self::take_frame) after each poll.
    pub fn set_tapped(&mut self, on: bool) {
        if on != self.broadcast.tap.is_some() {
            self.broadcast.tap = on.then(|| Box::new(Tap::new(&self.state)));
        }
    }

    /// What has changed since the last call.
    pub fn take_frame(&mut self, now: Millis) -> Option<Frame> {
        let now = self.clock(now);
        self.broadcast.tap.as_mut()?.take_frame(now, &self.state)
    }

    /// The whole room, parents before their children.
    pub fn key_frame(&self, now: Millis) -> Frame {
        tap::key_frame(self.clock(now), &self.state)
    }

    /// A room for watchers. It is empty and paused until it is given frames and a pace.
    pub fn for_replay(now: Millis, name: &str, config: RoomConfig, seed: u64) -> Self {
        let mut room = Self::new(now, name, config, None, seed);
        room.state.lobby =
            Lobby::restored(RoomInfo { playback: Some(Playback::default()), ..room.info().clone() }, None);
        Self { author: Author::Recording, ..room }
    }

    /// Says that the recording is `at` this time now, and goes on at `speed`; 0 is a pause.
    pub fn set_playback(&mut self, now: Millis, at: Millis, speed: f64) {
        let now = self.clock(now);
        self.state.lobby.edit(|info| info.playback = Some(Playback { at, since: now.millis(), speed }));
        self.publish(now);
        // At a pause, watchers would otherwise carry what was moving on past its last place.
        self.state.entities.bring_to_rest(now, speed == 0.0);
    }

    /// Applies a frame. With `jump`, watchers draw nothing between the old picture and the new.
    pub fn play(&mut self, now: Millis, frame: &Frame, jump: bool) {
        replay::play(self.editor(self.clock(now)), frame, jump);
    }

    /// Counts bytes from now until `until`.
    pub fn meter_until(&mut self, until: Millis) {
        self.broadcast.replicator.meter().get_or_insert_default().until = until;
    }

    /// Whether bytes are still counted. It stops the counting when its time is up.
    pub fn is_metered(&mut self, now: Millis) -> bool {
        let meter = self.broadcast.replicator.meter();
        meter.take_if(|meter| now > meter.until);
        meter.is_some()
    }

    /// The latest events, as a survey lists them under `log`.
    #[cfg(feature = "json")]
    pub fn latest_events(&self, now: Millis) -> crate::Value {
        crate::room::survey::events(self.broadcast.tap.as_deref(), self.time(now))
    }

    /// Everything that the inspector shows of this room.
    #[cfg(feature = "json")]
    pub fn survey(&mut self, now: Millis, focus: crate::room::Focus) -> crate::Fields {
        if let Some(meter) = self.broadcast.replicator.meter() {
            meter.connections.retain(|&id, _| self.connections.get(id).is_some());
        }
        let crate::room::broadcast::Broadcast { replicator, plain, tap, .. } = &self.broadcast;
        crate::room::survey::Survey { state: &self.state, replicator, plain, tap: tap.as_deref() }
            .take(self.time(now), focus)
    }
}
