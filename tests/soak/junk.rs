//! The bad messages that hostile peers send.

use baton_client::Id;
use fastrand::Rng;
use serde_json::{Value, json};

/// A message is not mangled before this, or a plain peer would take a seat for each new id.
const INTACT_BYTES: usize = 8;

/// A request that is forbidden, absurd or nearly right.
pub fn bad_request(random: &mut Rng, me: Id) -> Value {
    let (own, other) = (me.0 << 20 | random.u64(1..4), random.u64(1..1 << 31));
    let mut requests = [
        json!({"op": "spawn", "id": own, "kind": "junk", "set": {"x": 1e300}, "options": {"parent": me}}),
        json!({"op": "spawn", "id": other, "kind": "player"}),
        json!({"op": "write", "update": {"id": me, "time": -1e15, "set": {"x": "left", "y": [[], {}]}}}),
        json!({"op": "write", "update": {"id": other, "epoch": 9, "remove": ["x"]}}),
        json!({"op": "parent", "id": own, "parent": own}),
        json!({"op": "relevancy", "id": me, "relevancy": {"distance": 1e-6}}),
        json!({"op": "despawn", "id": 0}),
        json!({"op": "give", "id": own, "to": other}),
        json!({"op": "claim", "id": me, "call": 1}),
        json!({"op": "send", "name": "junk", "call": 2, "options": {"to": "host"}}),
        json!({"op": "reply", "to": other, "call": 1}),
        json!({"op": "input", "seq": 1_u64 << 52, "command": null}),
        json!({"op": "kick", "player": other}),
        json!({"op": "configure", "settings": {"locked": true}}),
        json!({"op": "patch", "id": me, "patch": {"field": "x", "set": {"9": 1}, "push": [1]}}),
        json!({"op": "packets", "to": [other], "payload": [9, -1, "text"]}),
        json!({"op": "commit", "commit": {"term": 1}}),
    ];
    requests[random.usize(..requests.len())].take()
}

/// Flips a bit in one message of three.
pub fn mangle(random: &mut Rng, mut message: Vec<u8>) -> Vec<u8> {
    if random.u8(..3) == 0 {
        let at = random.usize(INTACT_BYTES.min(message.len() - 1)..message.len());
        message[at] ^= 1 << random.u8(..7);
    }
    message
}
