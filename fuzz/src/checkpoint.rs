//! A stored room, read and played on.

use baton_internal::{Admission, Code, Error, Hello, Millis, Result, Room, RoomConfig, Rules, Value};
use sha2::{Digest, Sha256};

use crate::NoRules;

/// The first byte is the digit of a format version. The rest is what follows the checksum, in binary or as JSON. It is
/// given the right checksum, or no change would get past that.
///
/// It is refused, or else its room takes joins, plays, and makes a checkpoint that opens.
pub fn checkpoint(input: &[u8]) {
    Room::restore(0.0, input, RoomConfig::default(), None, 1).ok();
    let sealed = seal(input);
    for dedicated in [false, true] {
        let Ok(mut room) = restore(&sealed, dedicated) else { continue };
        // The first has a seat in the samples that the seeds were made from.
        for (step, secret) in [SAMPLE_SECRET, "sixteen other letters"].into_iter().enumerate() {
            let now = step as f64 * 3000.0;
            let hello = Hello::decode(format!(r#"{{"baton":1,"secret":"{secret}"}}"#).as_bytes()).expect("valid");
            room.connect(now, &hello, Admission::default()).ok();
            play(&mut room, now);
        }
        if let Some(again) = room.checkpoint(6000.0).filter(|_| !is_nearly_counted_out(&sealed)) {
            restore(&again, dedicated).expect("a room's own checkpoint opens");
        }
        // By now every seat has run out.
        play(&mut room, 100_000.0);
    }
}

/// Whatever a room has been told, it comes back after a crash and after a restart. This closes it.
pub(crate) fn check_comes_back(room: &mut Room, now: Millis, dedicated: bool) {
    let crashed = room.checkpoint(now);
    room.close(now, &Error::new(Code::Restart, "restarting"));
    for checkpoint in crashed.into_iter().chain(room.checkpoint(now)) {
        play(&mut restore(&checkpoint, dedicated).expect("a room's own checkpoint opens"), 0.0);
    }
}

/// A room's clock and counters end at 2^53, which play cannot reach. A forged checkpoint can begin just short of that.
fn is_nearly_counted_out(sealed: &[u8]) -> bool {
    let room = Value::decode(&sealed[HEADER_BYTES..]).expect("it has opened");
    let seats = room.get("seats").as_list().unwrap_or_default();
    let sessions = seats.iter().flat_map(|seat| ["received", "acked"].map(|key| seat.get("session").get(key)));
    [room.get("time"), room.get("epoch"), room.get("rules").get("epoch"), room.get("rules").get("consumed")]
        .into_iter()
        .chain(sessions)
        .any(|counter| counter.as_f64() > Some(2_f64.powi(52)))
}

const HEADER_BYTES: usize = 8 + 4 + 32;
const SAMPLE_SECRET: &str = "a secret of the sample's one player";

fn seal(input: &[u8]) -> Vec<u8> {
    let Some((version, given)) = input.split_first() else { return Vec::new() };
    let mut body = Vec::new();
    match Value::from_json(given) {
        Ok(value) => value.encode(&mut body),
        Err(_) => body.extend(given),
    }
    [&b"BATONCP\n"[..], &u32::from(version.wrapping_sub(b'0')).to_le_bytes(), &Sha256::digest(&body), &body].concat()
}

fn restore(checkpoint: &[u8], dedicated: bool) -> Result<Room> {
    let rules = dedicated.then(|| Box::new(NoRules) as Box<dyn Rules>);
    Room::restore(0.0, checkpoint, RoomConfig::default(), rules, 1)
}

fn play(room: &mut Room, from: f64) {
    for step in 0..5 {
        while room.poll_transmit(from + f64::from(step) * 500.0).is_some() {}
        while room.poll_notice().is_some() {}
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_seeds_made_from_samples_open() {
        for (name, dedicated) in [("1", false), ("1-rules", true), ("2", true)] {
            let seed = std::fs::read(format!("{}/seeds/checkpoint/sample-{name}", env!("CARGO_MANIFEST_DIR")));
            assert!(super::restore(&super::seal(&seed.unwrap()), dedicated).is_ok(), "{name}");
        }
    }
}
