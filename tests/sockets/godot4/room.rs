//! The room client.

use std::time::Duration;

use baton_client::{ClientEvent, Join, Room, SHARED, SendOptions, SpawnOptions, Target, Value, fields};
use serde_json::json;
use tokio::time::sleep;

use super::engine::{Godot, import, scripts};
use crate::support::{Proxy, Relay, UdpProxy, events, eventually, meanwhile, number, play};

/// A relay, and an ENet link to it that loses and reorders datagrams.
pub async fn lossy_enet() -> (Relay, UdpProxy) {
    let relay = Relay::start(&["--enet", "0"]);
    let proxy = UdpProxy::to(relay.gateway("ENet").await, 10).await;
    proxy.lose(0.03);
    (relay, proxy)
}

#[tokio::test]
async fn the_whole_api_works_over_websocket() {
    let relay = Relay::start(&[]);
    for script in ["entities.gd", "talk.gd", "nodes.gd"] {
        Godot::run(script, &[&relay.url()]).passes().await;
    }
}

#[tokio::test]
async fn the_whole_api_works_over_lossy_enet() {
    let (_relay, proxy) = lossy_enet().await;
    for script in ["entities.gd", "talk.gd", "nodes.gd"] {
        Godot::run(script, &[&proxy.url()]).passes().await;
    }
    assert!(proxy.dropped() > 0);
}

#[tokio::test]
async fn remote_motion_is_smooth() {
    Godot::run("smoothing.gd", &[]).passes().await;
}

#[tokio::test]
async fn it_makes_of_the_rooms_frames_what_the_cores_client_does() {
    let folder = crate::support::Folder::new();
    let cases = folder.write("cases.json", baton_internal::sim::conformance_cases().to_json());
    Godot::run("conformance.gd", &[&cases]).passes().await;
}

#[tokio::test]
async fn it_plays_under_rules() {
    let folder = crate::support::Folder::new();
    let relay = Relay::start(&["--state", folder.path(), "--game", scripts().join("rules.js").to_str().unwrap()]);
    Godot::run("rules.gd", &[&relay.url()]).passes().await;
}

#[tokio::test]
async fn godot_rust_and_a_plain_peer_see_each_other_move() {
    let relay = Relay::start(&["--enet", "0"]);
    let enet = format!("enet://{}", relay.gateway("ENet").await);
    let godots = [relay.url(), enet].map(|url| Godot::run("mover.gd", &[&url, "plaza", "3"]));
    let mut rust = relay.join(Join::room("plaza")).await;
    let mut plain = relay.peer("/?room=plaza").await;
    let mut seen_by_rust = std::collections::BTreeMap::<u64, Vec<f64>>::new();
    let mut seen_by_plain = seen_by_rust.clone();
    for step in 0.. {
        assert!(step < 3000, "{seen_by_rust:?} {seen_by_plain:?}");
        let id = rust.id();
        rust.set(id, fields! { "x" => step, "y" => 0 }).unwrap();
        rust.update();
        let list = plain.place(json!({"id": 7, "x": step, "y": 0})).await;
        for godot in rust.players().filter(|player| player.name == "Godot") {
            seen_by_rust.entry(godot.id.0).or_default().extend(number(&rust, godot.id, "x"));
            let record = list.iter().find(|record| record["id"] == godot.id.0);
            seen_by_plain.entry(godot.id.0).or_default().extend(record.and_then(|record| record["x"].as_f64()));
        }
        let moved = seen_by_rust.values().chain(seen_by_plain.values()).filter(|path| path.first() != path.last());
        if moved.count() == 4 && godots.iter().all(|godot| godot.has_said("PASS")) {
            break;
        }
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn values_mean_the_same_to_godot_and_rust() {
    import();
    let relay = Relay::start(&[]);
    let mut rust = relay.join(Join::room("test_values")).await;
    let mut keyed = SpawnOptions::default();
    keyed.key = Some("the bäll".into());
    rust.spawn("ball", fields! { "by" => "Rust" }, keyed).unwrap();
    rust.update();
    let godot = Godot::run("values.gd", &[&relay.url()]);

    let message = next(&mut rust, |event| if let ClientEvent::Message(message) = event { Some(message) } else { None });
    let message = message.await;
    let expected = r#"{"text": "\u000b\u0001\t\"\\ é😀", "numbers": [0.1, -3, 1e-7, 1e30, 9007199254740992],
        "bytes": [{"$bytes": "AP8="}, {"$bytes": ""}], "lookalike": {"$$bytes": "AA=="},
        "place": {"x": 1, "y": 2.5, "z": 3}, "flags": {"7": [true, null]}}"#;
    assert_eq!(message.payload, Value::from_json(expected).unwrap());

    let player = message.from.unwrap();
    rust.call("echo", message.payload.clone(), SendOptions::to(Target::Player(player)), Duration::from_secs(30))
        .unwrap();
    let echo = next(&mut rust, |event| if let ClientEvent::Reply { result, .. } = event { Some(result) } else { None });
    assert_eq!(echo.await, Ok(message.payload));
    rust.kick(player, "done").unwrap();
    meanwhile([&mut rust], godot.passes()).await;
}

async fn next<T>(room: &mut Room, pick: impl Fn(ClientEvent) -> Option<T>) -> T {
    let mut found = None;
    play("the event comes", [room], |[room]| {
        found = events(room).into_iter().find_map(&pick);
        found.is_some()
    })
    .await;
    found.unwrap()
}

/// Rust and Godot count to each other, each adding to one shared sum, while `outages` run.
async fn count_through(relay: &Relay, url: &str, outages: impl Future) {
    let godot = Godot::run("cuts.gd", &[url]);
    let mut rust = relay.join(Join::room("test_cuts")).await;
    let (mut sent, mut heard, mut total) = (0u64, Vec::new(), None);
    play("Godot has spawned its cart", [&mut rust], |[rust]| rust.entities().count() == 1).await;
    let counting = async {
        loop {
            assert!(rust.send("count", sent, SendOptions::default()).unwrap());
            rust.add(SHARED, "sum", 1.0).unwrap();
            sent += 1;
            rust.update();
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = outages => {}
        never = counting => never,
    }
    rust.send("enough", sent, SendOptions::default()).unwrap();
    play("Godot has had enough", [&mut rust], |[rust]| {
        for event in events(rust) {
            match event {
                ClientEvent::Message(message) if &*message.name == "count" => heard.extend(message.payload.as_u64()),
                ClientEvent::Message(message) => total = message.payload.as_u64(),
                _ => {}
            }
        }
        let cart = rust.entities().next().map(|cart| cart.state().number("x") as u64);
        !godot.has_said("PASS") && total.is_some() && cart == total
    })
    .await;
    assert_eq!(heard, (0..total.unwrap()).collect::<Vec<_>>());
    rust.send("bye", Value::Null, SendOptions::default()).unwrap();
    meanwhile([&mut rust], godot.passes()).await;
}

#[tokio::test]
async fn messages_cross_cut_websockets_exactly_once() {
    let relay = Relay::start(&[]);
    let proxy = Proxy::to(relay.address).await;
    let outages = async {
        for round in 0..12 {
            // What is sent into a frozen link is lost with it. One is left for Godot to notice.
            proxy.freeze();
            let made = proxy.connections_made();
            sleep(Duration::from_millis(round * 15)).await;
            if round != 6 {
                proxy.cut();
            }
            eventually("Godot comes back", async || (proxy.connections_made() > made).then_some(())).await;
            sleep(Duration::from_millis(round * 20)).await;
        }
    };
    count_through(&relay, &proxy.url(), outages).await;
}

#[tokio::test]
async fn messages_cross_a_dead_enet_link_exactly_once() {
    let (relay, proxy) = lossy_enet().await;
    let outage = async {
        proxy.lose(1.0);
        eventually("Godot tries anew", async || (proxy.clients() > 1).then_some(())).await;
        proxy.lose(0.1);
        sleep(Duration::from_secs(2)).await;
    };
    count_through(&relay, &proxy.url(), outage).await;
}

#[tokio::test]
async fn a_lost_seat_and_a_missing_relay_are_told_plainly() {
    let relay = Relay::start(&["--keep-seat", "0"]);
    let (proxy, dead) = (Proxy::to(relay.address).await, Proxy::to(relay.address).await);
    dead.refuse(true);
    let godot = Godot::run("expiry.gd", &[&proxy.url(), &dead.url()]);
    godot.says("joined").await;
    proxy.refuse(true);
    proxy.cut();
    relay.get_when("/rooms", |rooms| *rooms == json!([])).await;
    proxy.refuse(false);
    godot.passes().await;
}

#[tokio::test]
async fn quitting_leaves_no_ghost_and_no_leak() {
    let relay = Relay::start(&[]);
    Godot::run("quitting.gd", &[&relay.url()]).passes().await;
    relay.get_when("/rooms", |rooms| *rooms == json!([])).await;
}
