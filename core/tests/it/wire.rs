//! The encodings, and a client that knows only `docs/protocol.md`.

use baton_internal::CloseFrame;
use baton_internal::sim::{Network, Sim};
use baton_internal::{
    Admission, Client, Code, Encoding, Error, Hello, Id, JoinOptions, Room, RoomConfig, Value, fields,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::support::Bench;

fn any_value() -> impl Strategy<Value = Value> {
    let key = prop_oneof!["[a-z$]{0,6}", Just("$bytes".to_owned()), Just("$$bytes".to_owned())];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        (-200..200i32).prop_map(Value::from),
        (-9_999_999..9_999_999i32).prop_map(|n| Value::from(f64::from(n) / 100.0)),
        any::<f32>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,12}".prop_map(Value::from),
        prop::collection::vec(any::<u8>(), 0..12).prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 40, 5, move |inner| {
        let map = prop::collection::vec((key.clone(), inner.clone()), 0..4).prop_map(Value::map);
        prop_oneof![prop::collection::vec(inner, 0..5).prop_map(Value::from), map]
    })
}

fn room_with_a_player() -> (Room, baton_internal::ConnId) {
    let mut room = Room::new(0.0, "room", RoomConfig::default(), None, 1);
    let mut hello = Hello::decode(br#"{"baton":1}"#).unwrap();
    hello.encoding = Encoding::Binary;
    let connection = room.connect(0.0, &hello, Admission::default()).unwrap();
    (room, connection)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_value_survives_both_encodings(value in any_value()) {
        let mut bytes = Vec::new();
        value.encode(&mut bytes);
        prop_assert_eq!(&Value::decode(&bytes).unwrap(), &value);
        prop_assert_eq!(&Value::from_json(value.to_json()).unwrap(), &value);
    }

    #[test]
    fn a_value_that_is_cut_short_is_refused(value in any_value(), keep in any::<prop::sample::Index>()) {
        let mut bytes = Vec::new();
        value.encode(&mut bytes);
        prop_assert_eq!(Value::decode(&bytes[..keep.index(bytes.len())]).unwrap_err().code, Code::Invalid);
    }

    #[test]
    fn whatever_decodes_encodes_again(bytes in prop::collection::vec(prop_oneof![0..16u8, any::<u8>()], 0..12)) {
        if let Ok(value) = Value::decode(&bytes) {
            let mut again = Vec::new();
            value.encode(&mut again);
            prop_assert_eq!(Value::decode(&again).unwrap(), value);
        }
    }

    #[test]
    fn any_frame_leaves_its_sender_seated_or_told_why(bytes in prop::collection::vec(prop_oneof![0..16u8, any::<u8>()], 0..40)) {
        let (mut room, connection) = room_with_a_player();
        room.handle_message(1.0, connection, &bytes);
        let closed = std::iter::from_fn(|| room.poll_transmit(1.0)).any(|(_, transmit)| matches!(transmit, baton_internal::Transmit::Close(_)));
        prop_assert_eq!(room.players().count(), usize::from(!closed));
    }
}

#[test]
fn extreme_numbers_are_exact_between_encodings_and_nan_is_refused() {
    let mut sim = Sim::new(Network::default(), 1);
    let ann = sim.join("ann");
    let bo = sim.add(JoinOptions::default());
    sim.act(bo, |client: &mut Client, _| client.set_encoding(Encoding::Json));
    sim.await_join(bo).unwrap();
    let extremes = fields! { "a" => (1i64 << 53) + 1, "b" => i64::MIN, "c" => u64::MAX, "d" => f64::MAX, "e" => 5e-324, "f" => vec![0u8, 255] };
    for (writer, reader) in [(ann, bo), (bo, ann)] {
        let id = sim.id(writer);
        sim.set(writer, id, extremes.clone());
        for bad in [f64::NAN, f64::INFINITY] {
            let refusal = sim.act(writer, |client, now| client.set(now, id, fields! { "x" => bad })).unwrap_err();
            assert_eq!(refusal.message, "x: NaN and infinity cannot be sent");
        }
        sim.settle();
        assert_eq!(sim.client(reader).entity(id).unwrap().state(), &extremes);
    }
}

fn events(frames: Vec<String>) -> Vec<serde_json::Value> {
    let frames = frames.iter().map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap());
    frames.flat_map(|frame| frame["events"].as_array().cloned().unwrap_or_default()).collect()
}

/// The exchange in the specification is played against a room. Lines from the room must be found in what it sent.
#[test]
fn the_specifications_example_is_what_a_room_says() {
    let page = include_str!("../../../docs/protocol.md");
    let example = page.split("```text\nann> ").nth(1).unwrap().split("```").next().unwrap();
    play_exchange(&format!("ann> {example}"));
}

/// Games ship with their own copy of the addon, and the first ones sent the engine's packets as JSON messages.
#[test]
fn what_the_first_godot_addon_sends_is_still_passed_on() {
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/godot-addon-json.txt");
    play_exchange(&std::fs::read_to_string(sample).unwrap());
}

fn play_exchange(exchange: &str) {
    let mut bench = Bench::new(RoomConfig::default());
    let mut connections = std::collections::HashMap::new();
    let mut checked = 0;
    for line in exchange.lines() {
        let (name, text) = line.split_once(['>', '<']).unwrap();
        let text = text.trim();
        match connections.get(name) {
            None => _ = connections.insert(name.to_owned(), bench.session(text)),
            Some(&connection) if line[name.len()..].starts_with('>') => {
                bench.heard(connection);
                bench.say(connection, text);
            }
            Some(&connection) => {
                let heard = bench.peek(connection).concat();
                assert!(text.split('…').all(|part| heard.contains(part)), "{text}\nis not in\n{heard}");
                checked += 1;
            }
        }
    }
    assert!(checked >= 4);
}

/// The specification's annotated frame is the last that a binary client is sent in the story beside it.
#[test]
fn the_specifications_binary_frame_is_what_a_room_says() {
    let page = include_str!("../../../docs/protocol.md");
    let example = page.split("### An annotated frame").nth(1).unwrap().split("```").nth(1).unwrap();
    let bytes = example.lines().skip(1).flat_map(|line| line.split("  ").next().unwrap().split(' '));
    let expected: Vec<_> = bytes.map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect();

    let mut room = Room::new(0.0, "room", RoomConfig::default(), None, 1);
    let mut hello = Hello::decode(br#"{"baton":1,"fields":{"player":{"x":{"min":0,"max":1000,"step":0.1}}}}"#).unwrap();
    let ann = room.connect(0.0, &hello, Admission::default()).unwrap();
    hello.encoding = Encoding::Binary;
    let (bo, id) = (room.connect(0.0, &hello, Admission::default()).unwrap(), room.players().next().unwrap().id);
    let mut last = Vec::new();
    for (now, x, y) in [(100.0, 0.0, 0.0), (200.0, 51.3, -2.5)] {
        let chat = json!({"op": "send", "name": "hi", "options": {"delivery": "unreliable"}});
        let frame = json!({"updates": [{"id": id.0, "set": {"x": x, "y": y}}], "loose": [chat]});
        room.handle_message(now, ann, frame.to_string().as_bytes());
        room.handle_message(now, bo, &[5, now as u8 / 100, 0, 1, 0, 1]);
        while let Some((to, transmit)) = room.poll_transmit(now + 3.0) {
            if let (true, baton_internal::Transmit::Packet(packet)) = (to == bo, transmit) {
                last = packet.bytes.to_vec();
            }
        }
    }
    assert!(last == expected, "{last:02x?}");
}

#[test]
fn the_specification_lists_the_values_of_every_enumeration() {
    let page = include_str!("../../../docs/protocol.md");
    let table = page.split("### Enumerations").nth(1).unwrap().split("\n#").next().unwrap();
    for (key, words) in baton_internal::sim::enumerations() {
        let row = table.lines().find(|line| line.starts_with(&format!("| `{key}`"))).expect(key);
        assert_eq!(row.split('|').nth(3).unwrap().split('`').skip(1).step_by(2).collect::<Vec<_>>(), words);
    }
}

#[test]
fn a_write_without_authority_is_refused_and_corrected() {
    let mut bench = Bench::new(RoomConfig::default());
    let (ann, rogue) = (bench.session(r#"{"baton":1,"name":"ann"}"#), bench.session(r#"{"baton":1}"#));
    let id = bench.room.players().next().unwrap().id;
    bench.say(ann, json!({"updates": [{"id": id, "set": {"x": 1}}]}).to_string());
    bench.heard(rogue);
    bench.heard(ann);
    bench.say(
        rogue,
        json!({"updates": [{"id": id, "set": {"x": 666}}], "events": [{"op": "despawn", "id": id}]}).to_string(),
    );
    let answer = events(bench.heard(rogue));
    assert_eq!(answer[2]["error"]["code"], "authority");
    assert_eq!((&answer[3]["entity"]["full"], &answer[3]["entity"]["update"]["set"]), (&json!(true), &json!({"x": 1})));
    assert_eq!((bench.heard(ann), bench.closed(rogue)), (vec![], None));
}

#[test]
fn a_bad_frame_closes_its_sender_alone_and_has_no_effect() {
    let deep = format!(r#"{{"updates":[{{"id":0,"set":{{"a":{}{}}}}}]}}"#, "[".repeat(33), "]".repeat(33));
    for (frame, cause) in [
        ("nonsense", "malformed JSON"),
        (r#"{"events":[{"op":"add","id":0,"field":"n","amount":1},{"op":"dance"}]}"#, r#"unknown op "dance""#),
        (r#"{"events":[{"op":"despawn","id":"seven"}]}"#, "id: expected a whole number"),
        (r#"{"loose":[{"op":"leave"}]}"#, "loose"),
        (&deep, "32 levels"),
    ] {
        let mut bench = Bench::new(RoomConfig::default());
        let (ann, bo) = (bench.session(r#"{"baton":1}"#), bench.session(r#"{"baton":1}"#));
        bench.say(bo, frame);
        assert!(bench.closed(bo).unwrap().message.contains(cause), "{:?}", bench.closed(bo));
        assert_eq!((bench.closed(ann), bench.room.entity(Id(0)).unwrap().state), (None, fields! {}));
    }
}

#[test]
fn another_protocol_version_is_refused_by_name() {
    let refusal = Hello::decode(br#"{"baton":2}"#).unwrap_err();
    assert_eq!(
        (refusal.close_code(), refusal.close_reason().as_str()),
        (4005, "version: this relay speaks protocol 1, not 2")
    );
}

#[test]
fn counters_just_under_their_maximum_do_no_harm() {
    let mut bench = Bench::new(RoomConfig::default());
    let (ann, bo) = (bench.session(r#"{"baton":1}"#), bench.session(r#"{"baton":1}"#));
    let id = bench.room.players().next().unwrap().id;
    for (n, teleports) in [((1u64 << 53) - 1, u32::MAX), (1 << 53, 0)] {
        bench.say(ann, json!({"n": n, "time": n, "ack": n, "got": n, "updates": [{"id": id, "time": n, "teleports": teleports, "set": {"x": teleports}}]}).to_string());
        assert!(bench.last(bo).contains(&format!(r#""teleports":{teleports},"set":{{"x":{teleports}}}"#)));
    }
}

#[test]
fn the_godot_addon_knows_every_close_code() {
    let source = include_str!("../../../godot/addons/baton/error.gd");
    let list = source.split_once("_CLOSING: Array[String] = [").unwrap().1.split_once(']').unwrap().0;
    let codes = (4000..4100).map(|number| (number, Error::from_close(number, "")));
    let ours: Vec<_> =
        codes.filter(|(number, error)| error.close_code() == *number).map(|(_, it)| it.code.as_str()).collect();
    assert_eq!(list.split('"').skip(1).step_by(2).collect::<Vec<_>>(), ours);
}
