//! The lines of a recording: a header line, then a frame on each line.

use std::time::SystemTime;

use baton_internal::room::Frame;
use baton_internal::{Millis, Value, Wire};
use serde::{Deserialize, Serialize};

use crate::names::GameName;

pub(super) const FORMAT: &str = "baton-recording";
pub(super) const VERSION: u64 = 1;
const EXTENSION: &str = ".baton";
/// Of the room's name in a file's: at most 160 bytes, where file systems allow 255.
const NAME_CHARS: usize = 40;
const STAMP_LENGTH: usize = "2000-01-01T00-00-00Z".len();

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Header {
    pub(super) format: String,
    pub(super) version: u64,
    #[serde(skip_serializing_if = "String::is_empty")]
    game: String,
    pub room: String,
    /// When the first frame was recorded, in RFC 3339.
    pub started: String,
}

impl Header {
    pub fn new(game: &GameName, room: &str, started: SystemTime) -> Self {
        let started = humantime::format_rfc3339_seconds(started).to_string();
        Self { format: FORMAT.into(), version: VERSION, game: game.as_str().into(), room: room.into(), started }
    }

    pub fn line(&self) -> Vec<u8> {
        line(self)
    }

    /// Players choose a room's name, so only its letters and digits are kept. `copy` counts from 1.
    pub fn file_name(&self, copy: u32) -> String {
        let words = self.room.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>();
        let room: String =
            if words.is_empty() { "room".into() } else { words.join("-").chars().take(NAME_CHARS).collect() };
        let copy = if copy > 1 { format!("_{copy}") } else { String::new() };
        let game = if self.game.is_empty() { String::new() } else { format!("{}-", self.game) };
        format!("{}-{game}{room}{copy}{EXTENSION}", self.started.replace(':', "-"))
    }
}

/// Whether [`Header::file_name`] could have made this name.
pub(super) fn is_file_name(name: &str) -> bool {
    let stamp = name.get(..STAMP_LENGTH).and_then(|stamp| stamp.split_once('T'));
    let stamp = stamp.map(|(date, time)| format!("{date}T{}", time.replace('-', ":")));
    name.ends_with(EXTENSION) && stamp.is_some_and(|stamp| humantime::parse_rfc3339(&stamp).is_ok())
}

fn line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("every key is a string");
    line.push(b'\n');
    line
}

pub(super) fn encode(frame: &Frame) -> Vec<u8> {
    let mut line = frame.to_json();
    line.push(b'\n');
    line
}

pub(super) fn decode(line: &[u8]) -> baton_internal::Result<Frame> {
    Frame::from_value(&Value::from_json(line)?)
}

/// A frame's line, without what is in its changes.
#[derive(Serialize, Deserialize)]
struct Outline {
    time: serde_json::Number,
    #[serde(skip_deserializing)]
    changes: [(); 0],
}

/// The time of a frame, at less cost than decoding it.
pub(super) fn time_of(line: &[u8]) -> Option<Millis> {
    serde_json::from_slice::<Outline>(line).ok()?.time.as_f64()
}

/// A frame that says only that the recording goes on until `time`.
pub(super) fn last_line(time: Millis) -> Vec<u8> {
    line(&Outline { time: (time as u64).into(), changes: [] })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_room_name_is_only_text_in_a_file_name() {
        let name = |room: &str| Header::new(&GameName::default(), room, SystemTime::UNIX_EPOCH).file_name(1);
        assert_eq!(name("../../etc/my room\\*"), "1970-01-01T00-00-00Z-etc-my-room.baton");
        assert_eq!(name(".."), "1970-01-01T00-00-00Z-room.baton");
        assert_eq!(name("広場"), "1970-01-01T00-00-00Z-広場.baton");
        assert!(name(&"𠀀".repeat(64)).len() < 255);
        assert!(is_file_name(&name("plaza")) && !is_file_name("the best match of all times.baton"));
    }
}
