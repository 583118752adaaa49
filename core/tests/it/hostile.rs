//! One hostile peer among honest ones, sending any well-formed hello and requests at any rate.

use std::collections::BTreeSet;

use baton_internal::sim::{Network, Probe, Sim, Who, protocol_names};
use baton_internal::{
    Audience, ConnId, Declaration, Hello, Id, JoinOptions, Relevancy, RuleEvent, SHARED, Schema, SendOptions,
    SpawnOptions, Status, Value, Verdict, fields,
};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::script::Script;
use crate::support::{messages, send, with};

/// Every key of a hello, with a value that a cheat might give it. Keys that only choose or refuse its own seat have `null`.
fn hello_keys() -> Vec<(&'static str, Json)> {
    let fields =
        json!({"player": {"score": {"max": 1}, "x": {"audience": "owner"}}, "shared": {"turn": {"initial": true}}});
    let mut keys = vec![
        ("baton", json!(1)),
        ("name", json!("cheat")),
        ("room", json!("main")),
        ("create", json!(true)),
        ("open", json!(true)),
        ("secret", json!("0123456789abcdef")),
        ("stream", json!(7)),
        ("client", json!(7)),
        ("attempt", json!(7)),
        ("rulesVersion", json!(1)),
        ("version", json!("cheat")),
        ("scene", json!("void")),
        ("token", json!("forged")),
        ("guest", json!("fedcba9876543210")),
        ("resume", json!(false)),
        ("patches", json!(true)),
        ("trends", json!(true)),
        ("maxPlayers", json!(1)),
        ("minPlayers", json!(99)),
        ("settings", json!({"locked": true, "laps": 0})),
        ("fields", fields),
        ("passive", json!(false)),
        ("relevancy", json!("hidden")),
        ("budget", json!(100)),
        ("data", json!({"admin": true})),
        ("hz", json!(240)),
        ("predict", json!(["player", "junk", "$state", "$engine"])),
        ("rules", json!(7)),
        ("rulesRoom", json!({"maxPlayers": 1})),
    ];
    // `ownership.rs`, `fairness.rs` and `lasting.rs` try these.
    keys.extend(["game", "got", "matched", "password", "persist", "private", "spectate"].map(|key| (key, Json::Null)));
    keys
}

/// Every request, as a cheat might make it. `any` is an entity or a player, and `own` an id that is its to give.
fn requests(random: &mut Rng, me: u64, any: u64, n: u64) -> Vec<Json> {
    let (own, blob) = (me << 20 | random.u64(..8), "#".repeat([0, 0, 0, 20_000][random.usize(..4)]));
    let id = [own, own, any, me, 0][random.usize(..5)];
    let relevancy = ["hidden", "always", "team"][random.usize(..3)];
    let update = json!({"id": id, "set": {"x": n, "score": 99, "blob": blob}, "remove": ["y"]});
    let patches = [
        json!({"field": "log", "push": [n, blob]}),
        json!({"field": "log", "set": {"0": blob, "4000000000": 1}, "remove": ["1", "-1"]}),
        json!({"field": "log", "remove": ["0", "0"], "push": [[]]}),
        json!({"field": "hand", "set": {"a": blob}}),
        json!({"field": "$input", "push": [1]}),
        json!({}),
    ];
    vec![
        json!({"op": "input", "seq": n, "command": {"dx": 1e9}, "tick": random.bool().then_some(n << 30), "once": {"dx": 9}, "paced": random.bool()}),
        json!({"op": "send", "name": "gameOver", "payload": blob, "options": {"to": "all"}}),
        json!({"op": "spawn", "id": own, "kind": "junk", "set": {"blob": blob}, "options": {"orphan": "host"}}),
        json!({"op": "despawn", "id": id}),
        json!({"op": "write", "update": update}),
        json!({"op": "add", "id": id, "field": "score", "amount": 5}),
        json!({"op": "patch", "id": id, "patch": patches[random.usize(..patches.len())]}),
        json!({"op": "claim", "id": any, "call": n}),
        json!({"op": "give", "id": id, "to": any}),
        json!({"op": "parent", "id": id, "parent": any}),
        json!({"op": "relevancy", "id": id, "relevancy": relevancy}),
        json!({"op": "packets", "to": [any, me], "payload": [3, n & 1, {"$bytes": "AP8="}]}),
        json!({"op": "reply", "to": any, "call": n, "payload": "forged"}),
        json!({"op": "ready", "ready": random.bool()}),
        json!({"op": "team", "team": "red", "player": random.bool().then_some(any)}),
        json!({"op": "rename", "name": format!("cheat {n}")}),
        json!({"op": "active", "active": random.bool()}),
        json!({"op": "start"}),
        json!({"op": "lobby"}),
        json!({"op": "scene", "scene": "void"}),
        json!({"op": "configure", "settings": {"laps": 0, "locked": true}}),
        json!({"op": "kick", "player": any}),
        json!({"op": "commit", "commit": {"term": 1, "requests": [{"op": "write", "update": update}]}}),
        json!({"op": "pass", "duty": n}),
        json!({"op": "refuse", "duty": n, "error": {"code": "failed"}}),
        json!({"op": "close", "reason": "forged"}),
        json!({"op": "leave"}),
    ]
}

#[test]
fn every_hello_key_and_request_has_a_row_here_and_in_the_manual() {
    let (keys, ops) = protocol_names();
    let set = |names: &mut dyn Iterator<Item = &str>| names.map(str::to_owned).collect::<BTreeSet<_>>();
    let (keys, ops) = (set(&mut keys.iter().map(String::as_str)), set(&mut ops.iter().copied()));
    assert_eq!(set(&mut hello_keys().iter().map(|(key, _)| *key)), keys);
    assert_eq!(
        set(&mut requests(&mut Rng::with_seed(1), 1, 1, 1).iter().map(|request| request["op"].as_str().unwrap())),
        ops
    );

    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/protocol.md")).unwrap();
    let section = manual.split("### Under rules").nth(1).unwrap().split("\n#").next().unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(" | "));
    let listed = set(&mut rows.flat_map(|(names, _)| names.split(", ").map(|name| name.trim_matches('`'))));
    assert_eq!(listed, &keys | &ops);
}

fn game() -> Script {
    let fields = Schema::new().with("input", "dx", Declaration::default().normalized());
    let fields = fields.with("player", "hand", Declaration::default().seen_by(Audience::Owner));
    with(|rules: &mut Script| rules.fields = fields)
        .moving(|state, input, _| drop(state.set("heading", input.number("dx").max(state.number("heading")))))
        .on_event(|world, event| match event {
            RuleEvent::Join(player) => {
                let options =
                    with(|options: &mut SpawnOptions| (options.parent, options.claimable) = (Some(player), true));
                world.spawn("pet", fields! { "y" => 1 }, options)?;
                world.set(player, fields! { "y" => 1, "hand" => "SECRET", "log" => Value::list(0..50) })
            }
            _ => Ok(()),
        })
        .on_message(|world, player, _| world.add(player, "score", 1.0).map(|()| Verdict::Pass))
}

#[derive(Clone, Copy, PartialEq, Debug)]
enum Setting {
    NoRules,
    Dedicated,
    Hosted,
}

struct Cheat {
    connection: ConnId,
    id: Id,
    sent: u64,
}

fn enter(sim: &mut Sim, random: &mut Rng, setting: Setting, tame: bool) -> Cheat {
    // A cheat whose version, scene or rules are not the room's is refused, and that would be all.
    let compared =
        |key: &str| setting != Setting::Dedicated && ["version", "scene", "hz", "rules", "fields"].contains(&key);
    let wanted = |key: &str, chosen: bool| {
        ["baton", "name"].contains(&key) || (chosen && !tame && (!compared(key) || key == "fields"))
    };
    let hello: serde_json::Map<_, _> = hello_keys()
        .into_iter()
        .filter(|(key, _)| wanted(key, random.u8(..4) > 0))
        .map(|(key, value)| (key.to_owned(), value))
        .collect();
    let (now, hello) = (sim.now(), Hello::decode(Json::from(hello).to_string().as_bytes()).unwrap());
    let connection = sim.room_mut().connect(now, &hello, Default::default()).unwrap();
    sim.run(500.0);
    Cheat { connection, id: sim.room().players().find(|player| player.name == "cheat").unwrap().id, sent: 0 }
}

/// Plays a match, checks that the honest players were not hurt, and describes how it ended.
/// A `tame` cheat sends only its input and messages.
fn play(seed: u64, setting: Setting, tame: bool) -> Vec<String> {
    let (random, network) = (&mut Rng::with_seed(seed), Network::new(40.0, 10.0, 0.01).limited_to(2e6));
    let mut sim = match setting {
        Setting::NoRules => Sim::new(network, seed),
        Setting::Dedicated => Sim::dedicated(game(), network, seed),
        Setting::Hosted => Sim::hosted(game(), network, seed),
    };
    // Under dedicated rules it may come first and lead. Elsewhere the first to come is trusted with the room.
    let first = (setting == Setting::Dedicated).then(|| enter(&mut sim, random, setting, tame));
    let honest: [Who; 2] = ["ann", "bo"].map(|name| {
        sim.try_join(with(|join: &mut JoinOptions| (join.room, join.name) = (Some("main".into()), name.into())))
            .unwrap()
    });
    if setting == Setting::NoRules {
        // Anyone may write the shared state, and the cheat's first patch would make an object of a missing field.
        sim.set(honest[0], SHARED, fields! { "log" => Value::list([0]) });
    }
    let mut cheat = first.unwrap_or_else(|| enter(&mut sim, random, setting, tame));
    for round in 0..40 {
        let targets: Vec<u64> = sim.room().entities().map(|entity| entity.id.0).collect();
        let mut events = Vec::new();
        for _ in 0..[1, 1, 10, 150][random.usize(..4)] {
            cheat.sent += 1;
            let any = targets[(random.f64() * targets.len() as f64) as usize];
            let mut all = requests(random, cheat.id.0, any, cheat.sent);
            // The last is `leave`, which would end the test.
            let chosen = random.usize(..all.len() - 1);
            events.extend((!tame || chosen < 2).then(|| all.swap_remove(chosen)));
        }
        let now = sim.now();
        for events in events.chunks(10).chain([&[][..]]) {
            let frame = json!({"n": 1, "ack": 1_u64 << 40, "got": 1_u64 << 40, "events": events});
            sim.room_mut().handle_message(now, cheat.connection, frame.to_string().as_bytes());
        }
        for who in honest {
            send(&mut sim, who, "chat", round, SendOptions::default());
            if setting == Setting::NoRules {
                sim.set(who, sim.id(who), fields! { "x" => round, "score" => 50 });
                sim.act(who, |client, now| client.push(now, SHARED, "log", [round])).unwrap();
            }
        }
        sim.run(100.0);
    }
    for _ in 0..40 {
        let now = sim.now();
        sim.room_mut().handle_message(now, cheat.connection, br#"{"n":1,"ack":1099511627776,"got":1099511627776}"#);
        sim.run(250.0);
    }

    let context = format!("seed {seed}, {setting:?}");
    for (who, other) in [(honest[0], honest[1]), (honest[1], honest[0])] {
        assert_eq!((sim.client(who).status(), sim.client(who).stats().reconnects), (Status::Live, 0), "{context}");
        let (from, heard) = (Some(sim.id(other)), messages(&mut sim, who));
        let chat = heard.iter().filter(|message| message.from == from).map(|message| message.payload.as_i64().unwrap());
        assert!(chat.eq(0..40), "{context}");
        assert!(setting == Setting::NoRules || heard.len() == 40, "{context}");
        let seen = sim
            .room()
            .entities()
            .filter(|entity| entity.options.relevancy == Relevancy::Always && entity.id != cheat.id);
        for mut entity in seen {
            if &*entity.kind == "player" && entity.owner != Some(sim.id(who)) {
                entity.state.remove("hand");
            }
            assert!(
                sim.client(who).entity(entity.id).map(|copy| copy.state()) == Some(&entity.state),
                "{context}, {}",
                entity.id
            );
        }
        let expected = if setting == Setting::NoRules { 50 } else { 40 };
        assert_eq!(sim.seen_by(who, sim.id(other), "score"), Some(expected.into()), "{context}");
    }
    let entities = sim.room().entities().filter(|entity| entity.id == SHARED || !entity.kind.starts_with('$'));
    let players = sim.room().players().map(|player| format!("{:?}", (player.id, player.slot, &player.team)));
    // The order in which fields were first written depends on timing.
    let describe = |entity: baton_internal::EntityState| {
        let fields: BTreeSet<_> = entity.state.iter().map(|field| format!("{field:?}")).collect();
        format!("{:?}", (entity.id, &entity.kind, entity.owner, &entity.options, fields))
    };
    entities.map(describe).chain(players).chain([format!("{:?}", sim.room().info())]).collect()
}

#[test]
fn honest_players_keep_their_seats_messages_and_convergence() {
    crate::support::seeds(0..6).for_each(|seed| drop(play(seed, Setting::NoRules, false)));
}

#[test]
fn under_rules_the_outcome_is_that_of_its_input_and_messages_alone() {
    for seed in crate::support::seeds(0..4) {
        for setting in [Setting::Dedicated, Setting::Hosted] {
            assert_eq!(play(seed, setting, false), play(seed, setting, true), "seed {seed}, {setting:?}");
        }
    }
}
