//! Rooms on a busy relay, which read and write once an interval, and at each tick.

use std::time::Duration;

use baton_client::{Join, Room, SendOptions, fields};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Peer, Relay, baton, meanwhile, messages, number, play};

const IN_ROUNDS: &str = "baton_rooms_in_rounds";

/// A relay on one thread, and the idle connections that make it count as busy.
async fn busy_relay(more_flags: &[&str]) -> (Relay, Vec<Peer>) {
    let flags = ["--port", "0", "--send-interval", "50", "--away-after", "600000", "--webtransport"];
    let relay = Relay::run(baton(&flags).args(more_flags).env("TOKIO_WORKER_THREADS", "1"));
    let paths: Vec<_> = (0..200).map(|n| format!("/?room=idle-{}", n / 20)).collect();
    let idle = join_all(paths.iter().map(|path| relay.peer(path))).await;
    (relay, idle)
}

#[tokio::test]
async fn state_and_messages_flow_in_rounds_until_the_room_falls_quiet() {
    let (relay, _idle) = busy_relay(&[]).await;
    let mut ann = relay.join(Join::room("den").no_webtransport()).await;
    let mut bo = meanwhile([&mut ann], relay.join(Join::room("den"))).await;
    play("one is on each transport", [&mut ann, &mut bo], |[_, bo]| bo.transport() == "webtransport").await;
    let (id, mut x) = (ann.id(), 0.0);
    for message in 0..2 {
        let walk = play("rounds start", [&mut ann, &mut bo], |[ann, _]| {
            x += 1.0;
            ann.set(id, fields! { "x" => x }).unwrap();
            false
        });
        tokio::select! {
            () = walk => {}
            () = relay.metric_when(IN_ROUNDS, |rooms| rooms == 1.0) => {}
        }
        // More than one read of the socket takes.
        ann.set(id, fields! { "x" => -x, "map" => message.to_string().repeat(7000) }).unwrap();
        play("the last move is seen", [&mut ann, &mut bo], |[_, bo]| number(bo, id, "x") == Some(-x)).await;
        ann.send("shot", message, SendOptions::default()).unwrap();
        play("the message arrives", [&mut ann, &mut bo], |[_, bo]| messages(bo) == [message]).await;
        meanwhile([&mut ann, &mut bo], relay.metric_when(IN_ROUNDS, |rooms| rooms == 0.0)).await;
    }
    assert_eq!((ann.stats().reconnects, bo.stats().reconnects), (0, 0));
}

#[tokio::test]
async fn rules_tick_and_answer_in_rounds() {
    let (relay, _idle) = busy_relay(&["--game", concat!(env!("CARGO_MANIFEST_DIR"), "/sockets/rounds.js")]).await;
    let mut ann = relay.join(Join::room("den")).await;
    let (id, mut count) = (ann.id(), 0.0);
    let mut steer = |ann: &mut Room| {
        count += 1.0;
        ann.input(fields! { "count" => count }).unwrap();
        count
    };
    tokio::select! {
        () = play("rounds start", [&mut ann], |[ann]| steer(ann) < 0.0) => {}
        () = relay.metric_when(IN_ROUNDS, |rooms| rooms == 1.0) => {}
    }
    let given = steer(&mut ann);
    play("a newer command is applied", [&mut ann], |[ann]| steer(ann) > 0.0 && number(ann, id, "count") > Some(given))
        .await;
    ann.send("echo", 7, SendOptions::default()).unwrap();
    play("the rules answer", [&mut ann], |[ann]| steer(ann) > 0.0 && messages(ann) == [7]).await;
    assert_eq!(ann.stats().reconnects, 0);
}

#[tokio::test]
async fn peers_join_leave_and_are_closed_between_rounds() {
    let (relay, _idle) = busy_relay(&[]).await;
    let mut walker = relay.peer("/?room=den").await;
    let walk = async {
        for x in 0.. {
            walker.say(json!({"id": 1, "x": x})).await;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let visit = async {
        relay.metric_when(IN_ROUNDS, |rooms| rooms == 1.0).await;
        let [mut stays, mut leaves, mut errs] =
            [relay.peer("/?room=den").await, relay.peer("/?room=den").await, relay.peer("/?room=den").await];
        stays.place(json!({"id": 2})).await;
        leaves.place(json!({"id": 3})).await;
        errs.place(json!({"id": 4, "map": "m".repeat(40_000)})).await;
        stays.list_when(|list| list.len() == 4).await;
        drop(leaves);
        errs.send("{").await;
        errs.expect_close(4000, "malformed").await;
        stays.list_when(|list| list.len() == 2).await;
        relay.metric_when(IN_ROUNDS, |rooms| rooms == 1.0).await;
    };
    tokio::select! {
        () = walk => {}
        () = visit => {}
    }
    drop(walker);
    relay.metric_when(IN_ROUNDS, |rooms| rooms == 0.0).await;
}
