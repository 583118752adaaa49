//! Links that fall silent, stop reading or sit idle.

use std::time::{Duration, Instant};

use baton_client::{Join, Presence, Status, Value, fields};
use serde_json::json;
use tokio::time::sleep;

use crate::support::{Peer, Proxy, Relay, meanwhile, number, play, try_join};

#[tokio::test]
async fn peers_behind_a_silent_proxy_lag_and_then_leave_the_list() {
    let relay = Relay::start(&["--away-after", "5000"]);
    let proxy = Proxy::to(relay.address).await;
    let mut witness = relay.join(Join::room("plaza")).await;
    let mut session = try_join(&proxy.url(), Join::room("plaza")).await.unwrap();
    let mut plain = Peer::connect(proxy.url()).await;
    let id = session.id();
    // Before each one's last word, so the waits below can only be longer than the relay's own.
    let last_heard = Instant::now();
    session.set(id, fields! { "x" => 1, "y" => 1 }).unwrap();
    plain.say(json!({"id": 7})).await;
    meanwhile([&mut session, &mut witness], plain.list_when(|list| list.len() == 2)).await;
    proxy.freeze();

    let lagging = |player: &baton_client::Player| player.presence == Presence::Lagging;
    play("both lag", [&mut witness], |[room]| room.players().filter(|player| lagging(player)).count() == 2).await;
    assert!(last_heard.elapsed() >= Duration::from_secs(2));
    play("both are gone", [&mut witness], |[room]| {
        room.player(id).unwrap().presence == Presence::Away
            && room.players().all(|player| player.alias != Value::from(7))
    })
    .await;
    assert!(last_heard.elapsed() >= Duration::from_secs(5));
    assert_eq!(relay.peer("/").await.place(json!({"id": 7})).await.len(), 1);
}

#[tokio::test]
async fn a_quiet_room_outlasts_a_proxy_that_cuts_idle_sockets() {
    // Real proxies allow 55 s or so; what passes at 2 s passes there.
    let relay = Relay::start(&["--ping-after", "300", "--away-after", "2500"]);
    let proxy = Proxy::with_idle_limit(relay.address, Duration::from_secs(2)).await;
    let mut session = try_join(&proxy.url(), Join::room("quiet")).await.unwrap();
    let mut plain = Peer::connect(proxy.url()).await;
    plain.place(json!({"id": 1})).await;
    tokio::select! {
        () = meanwhile([&mut session], sleep(Duration::from_secs(3))) => {}
        unasked = plain.next() => panic!("the plain peer got {unasked:?}"),
    }
    plain.place(json!({"id": 1, "x": 2})).await;
    assert_eq!((session.status(), proxy.connections_made()), (Status::Live, 2));
}

#[tokio::test]
async fn a_peer_that_stops_reading_delays_nobody_and_then_gets_the_newest() {
    const LISTS: u32 = 1000;
    let relay = Relay::start(&["--send-interval", "1"]);
    let (mut writer, mut stalled, mut reader) = (relay.peer("/").await, relay.peer("/").await, relay.peer("/").await);
    reader.place(json!({"id": "reader"})).await;
    let padding = "x".repeat(20_000);
    let has = |n: u32| move |list: &[serde_json::Value]| list.iter().any(|record| record["n"] == n);
    // 20 MB in all: several times what kernel buffers would hide if they were left to grow.
    let write = async {
        for n in 1..=LISTS {
            writer.say(json!({"id": "writer", "n": n, "padding": padding})).await;
            tokio::join!(writer.list_when(has(n)), reader.list_when(has(n)));
        }
    };
    let keep_sending = async {
        loop {
            stalled.say(json!({"id": "stalled"})).await;
            sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        () = write => {}
        never = keep_sending => never,
    }
    let mut stale = 0;
    while !has(LISTS)(stalled.json().await.as_array().unwrap()) {
        stale += 1;
    }
    assert!(stale < 50, "{stale} stale lists were queued");
}

#[tokio::test]
async fn a_session_that_hears_nothing_is_owed_only_the_newest_state() {
    const WRITES: u32 = 200;
    let relay = Relay::start(&["--send-interval", "1"]);
    let proxy = Proxy::to(relay.address).await;
    let mut deaf = try_join(&proxy.url(), Join::room("a")).await.unwrap();
    let (mut writer, mut reader) = (relay.join(Join::room("a")).await, relay.join(Join::room("a")).await);
    let id = writer.id();
    proxy.hold_answers(true);
    for n in 1..=WRITES {
        writer.set(id, fields! { "n" => n, "padding" => format!("{n:>20000}") }).unwrap();
        deaf.set(deaf.id(), fields! { "n" => n }).unwrap();
        let rooms = [&mut writer, &mut deaf, &mut reader];
        play("the reader has it", rooms, |[.., reader]| number(reader, id, "n") == Some(n.into())).await;
    }
    assert_eq!(number(&deaf, id, "n"), None);
    proxy.hold_answers(false);
    let rooms = [&mut writer, &mut deaf, &mut reader];
    play("it catches up", rooms, |[_, deaf, _]| number(deaf, id, "n") == Some(WRITES.into())).await;
    let (all, queued) = (reader.stats().bytes_in, deaf.stats().bytes_in);
    assert!(queued < all / 4, "{queued} of {all} bytes were queued");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_stored_value_pins_no_socket_buffer() {
    const SOCKETS: u64 = 2000;
    rlimit::increase_nofile_limit(2 * SOCKETS).unwrap();
    let relay = Relay::start(&["--away-after", "120000"]);
    let before = relay.memory();
    let mut peers = Vec::new();
    for n in 0..SOCKETS {
        let mut peer = relay.peer(&format!("/?room={}", n % 200)).await;
        peer.place(json!({"id": n, "note": "small"})).await;
        peers.push(peer);
    }
    // A guard against the wrong order of size, not a measurement: tungstenite's default buffer is 128 KiB.
    let each = (relay.memory() - before) / SOCKETS;
    assert!(each < 32, "{each} KiB for each socket");
}
