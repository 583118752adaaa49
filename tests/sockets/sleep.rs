//! Rooms that persist, through a real relay.

use std::time::Instant;

use baton_client::{Code, Join, SHARED, SendOptions, fields};
use serde_json::json;
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use crate::support::market::{Market, as_player, saved, trade};
use crate::support::{Folder, Peer, Postgres, Redis, Relay, baton, eventually, number, play};

#[tokio::test]
async fn in_sqlite_a_room_sleeps_and_wakes_across_a_crash() {
    let folder = Folder::new();
    sleeps_and_wakes(&Market::at(&format!("sqlite:{}/game.db", folder.path())), &[]).await;
}

#[tokio::test]
async fn in_postgres_a_room_sleeps_and_wakes_on_another_relay_of_its_redis() {
    let (postgres, redis) = tokio::join!(Postgres::start(), Redis::start());
    sleeps_and_wakes(&Market::at(&postgres.url()), &["--redis", &redis.url(), "--lease", "2000"]).await;
}

async fn sleeps_and_wakes(market: &Market, flags: &[&str]) {
    let relay = market.relay(flags);
    let mut ann = relay.join(as_player("ann", "den").persist()).await;
    let bo = relay.join(as_player("bo", "den")).await;
    let (seats, set_at) = ([ann.id(), bo.id()], ann.time());
    ann.send("alarm", 5, SendOptions::default()).unwrap();
    trade(&mut ann, 2).await;
    drop((ann, bo));
    market.is_asleep("den").await;
    relay.get_when("/health", |health| health["rooms"] == 0).await;
    assert_eq!(market.stored("ann").await.2, None);
    drop(relay);

    // Nobody joins, and the timer changes saved data and scores all the same.
    let relay = market.relay(flags);
    let alarms = async || market.stored("ann").await.0?.get("alarms")?.as_list()?[0].as_f64();
    assert!(eventually("the timer has fired", alarms).await >= set_at + 4.9);
    assert_eq!(market.database.scores("alarms", 10, None).await.unwrap().len(), 1);
    market.is_asleep("den").await;

    // Ann plays elsewhere while Bo wakes the room, and she still has her seat there.
    let mut elsewhere = relay.join(as_player("ann", "inn")).await;
    trade(&mut elsewhere, 1).await;
    let bo = relay.join(as_player("bo", "den").open(false)).await;
    let ann = relay.join(as_player("ann", "den")).await;
    assert_eq!(([ann.id(), bo.id()], ann.info().persist), (seats, true));
    assert_eq!((number(&ann, seats[0], "stake"), saved(&ann, "trades")), (Some(2.0), 3.0));
}

#[tokio::test]
async fn a_room_that_nobody_comes_back_to_ends_and_its_rules_see_everyone_leave() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}/game.db", folder.path()));
    let relay = market.relay(&["--keep-room", "4s"]);
    let mut ann = relay.join(as_player("ann", "den").persist()).await;
    trade(&mut ann, 2).await;
    drop(ann);
    let gold =
        async || market.stored("ann").await.0.filter(|it| [it.number("gold"), it.number("trades")] == [100.0, 2.0]);
    eventually("the stake is paid back", gold).await;
    relay.get_when("/health", |health| health["rooms"] == 0).await;
    assert_eq!(relay.refusal(as_player("ann", "den").open(false)).await.code, Code::Missing);
}

#[tokio::test]
async fn a_room_without_rules_keeps_its_state_and_password() {
    let folder = Folder::new();
    let start = |flags: &[&str]| Relay::run(baton(&["--port", "0", "--state", folder.path()]).args(flags));
    let relay = start(&["--keep-room", "1h"]);
    let mut ann = relay.join(Join::quick_match().persist().password("open sesame")).await;
    let code = ann.info().name.clone();
    ann.set(SHARED, fields! { "mural" => "a horse" }).unwrap();
    let mut bo = relay.join(Join::room(&code).password("open sesame")).await;
    play("the mural is seen", [&mut ann, &mut bo], |[_, bo]| !bo.shared().is_empty()).await;
    drop((ann, bo));
    relay.get_when("/health", |health| health["rooms"] == 0).await;
    drop(relay);

    let relay = start(&[]);
    assert_eq!(relay.refusal(Join::room(&code)).await.code, Code::Password);
    let cy = relay.join(Join::room(&code.to_lowercase()).password("open sesame")).await;
    assert_eq!(cy.shared(), &fields! { "mural" => "a horse" });
}

#[tokio::test]
async fn rooms_that_persist_are_limited_by_address_and_in_all() {
    let folder = Folder::new();
    let limits = ["--max-address-sleeping-rooms", "1", "--max-sleeping-rooms", "2", "--keep-seat-after-close", "0"];
    let relay = Relay::start(&[&["--state", folder.path(), "--address-header", "X-Real-IP"], &limits[..]].concat());
    let join = async |room: &str, address: &str| {
        let request =
            ClientRequestBuilder::new((relay.url() + "/ws").parse().unwrap()).with_header("X-Real-IP", address);
        let mut peer = Peer::connect(request).await;
        peer.say(json!({ "baton": 1, "room": room, "persist": true })).await;
        let answer = peer.next().await.map(drop).map_err(|(_, reason)| reason);
        drop(peer);
        relay.get_when("/health", |health| health["rooms"] == 0).await;
        answer
    };
    join("a", "203.0.113.1").await.unwrap();
    let together = tokio::join!(join("b", "203.0.113.1"), join("b", "203.0.113.1"));
    for refused in [together.0, together.1] {
        assert!(refused.unwrap_err().contains("from one address are limited to 1"));
    }
    join("b", "203.0.113.2").await.unwrap();
    assert!(join("c", "203.0.113.3").await.unwrap_err().contains("are limited to 2"));
    join("b", "203.0.113.1").await.unwrap();
}

#[tokio::test]
async fn those_limits_hold_for_whichever_join_makes_a_room_persist() {
    let folder = Folder::new();
    let limits = ["--max-address-sleeping-rooms", "1", "--keep-seat-after-close", "0"];
    let relay = Relay::start(&[&["--state", folder.path(), "--address-header", "X-Real-IP"], &limits[..]].concat());
    let connect = async |path: &str| {
        let request = ClientRequestBuilder::new((relay.url() + path).parse().unwrap());
        Peer::connect(request.with_header("X-Real-IP", "203.0.113.1")).await
    };
    let after_a_plain_peer = async |room: &str, mut hello: serde_json::Value| {
        let mut plain = connect(&format!("/?room={room}")).await;
        plain.place(json!({ "id": 1, "x": 0, "y": 0 })).await;
        let mut peer = connect("/ws").await;
        (hello["baton"], hello["room"]) = (json!(1), json!(room));
        peer.say(hello).await;
        let answer = peer.next().await.map(drop).map_err(|(_, reason)| reason);
        drop((plain, peer));
        relay.get_when("/health", |health| health["rooms"] == 0).await;
        answer
    };
    after_a_plain_peer("a", json!({ "persist": true })).await.unwrap();
    for hello in [
        json!({ "persist": true }),
        json!({ "persist": true, "open": false }),
        json!({ "hz": 30, "rules": 1, "rulesRoom": { "persist": true } }),
    ] {
        assert!(after_a_plain_peer("b", hello).await.unwrap_err().contains("from one address are limited to 1"));
    }
    after_a_plain_peer("b", json!({})).await.unwrap();
}

#[tokio::test]
async fn a_room_over_the_limit_on_bytes_cannot_grow() {
    let folder = Folder::new();
    let relay =
        Relay::start(&["--state", folder.path(), "--max-sleeping-bytes", "1000", "--checkpoint-interval", "50"]);
    let (mut ann, mut count) = (relay.join(Join::room("den").persist()).await, 0);
    eventually("a write is refused", async || {
        count += 1;
        ann.set(SHARED, fields! { &format!("wall {count}") => "#".repeat(20_000) }).unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        ann.update();
        let is_refusal =
            |event| matches!(event, baton_client::ClientEvent::Error(it) if it.message.contains("storage"));
        crate::support::events(&mut ann).into_iter().any(is_refusal).then_some(())
    })
    .await;
    assert_eq!(relay.refusal(Join::room("inn").persist()).await.code, Code::Limit);
}

/// The sample was made with `--keep-room 10y`: Ann traded twice in the room `den`, Bo joined it, and Eve was banned.
/// The room's times were then moved centuries ahead, so that it never expires.
#[tokio::test]
async fn a_database_of_format_1_opens_whole() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}", folder.write("old.db", include_bytes!("../databases/1.db"))));
    let relay = market.relay(&["--keep-room", "10y"]);
    let ann = relay.join(as_player("ann", "den").open(false)).await;
    assert_eq!((ann.players().count(), number(&ann, ann.id(), "stake"), saved(&ann, "gold")), (2, Some(2.0), 98.0));
    market.has_trades("ann", 2.0).await;
    let posts = market.database.take_due_posts(10, Default::default()).await.unwrap();
    assert_eq!(posts.iter().map(|post| &*post.payload).collect::<Vec<_>>(), [r#"{"by":"ann"}"#; 2]);
    assert_eq!(market.database.ban_of("eve").await.unwrap().unwrap().reason, "cheating");
}

#[tokio::test]
async fn a_refused_join_has_no_sleeping_room_tick() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}/game.db", folder.path()));
    let relay = market.relay(&[]);
    let asleep = async || relay.get_when("/health", |health| health["rooms"] == 0).await;
    let started = Instant::now();
    drop(relay.join(as_player("ann", "den").persist().password("sesame")).await);
    asleep().await;
    let played = started.elapsed();
    assert_eq!(relay.refusal(as_player("bo", "den").password("guess")).await.code, Code::Password);
    asleep().await;
    let back = Instant::now();
    let ann = relay.join(as_player("ann", "den").password("sesame")).await;
    let (ticks, seconds) = (number(&ann, SHARED, "ticks").unwrap_or(0.0), (played + back.elapsed()).as_secs_f64());
    // Each waking may catch up with a quarter of a second.
    assert!(ticks <= 60.0 * (seconds + 1.0), "{ticks} ticks in {seconds} s of play");
}
