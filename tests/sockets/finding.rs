//! Finding a game: names, codes, the list and quick match.

use std::collections::BTreeMap;

use baton_client::{Code, Join, Presence, SendOptions, Status, fields};

use crate::support::{Proxy, Relay, eventually, meanwhile, play, try_join};

/// These players' game loops stand still while others join.
fn relay() -> Relay {
    Relay::start(&["--away-after", "60000"])
}

#[tokio::test]
async fn a_name_works_however_it_is_typed() {
    let relay = relay();
    let _ann = relay.join(Join::room("Café & Bar/1")).await;
    let bo = relay.join(Join::room("  CAFE\u{301}  &  bar/1\n")).await;
    assert_eq!((bo.info().name.as_str(), bo.players().count()), ("café & bar/1", 2));
}

#[tokio::test]
async fn a_code_leads_to_a_private_room_and_a_wrong_one_says_so() {
    let relay = relay();
    let host = relay.join(Join::create().private()).await;
    let code = host.info().name.clone();
    let spoken = format!(" {} - {} ", code[..4].to_lowercase(), &code[4..]);
    assert_eq!(relay.join(Join::room(&spoken)).await.players().count(), 2);

    let wrong = format!("{}{}", &code[..6], if code.ends_with('7') { 8 } else { 7 });
    assert_eq!(relay.refusal(Join::room(&wrong)).await.message, format!("no room has the code {wrong}"));
    assert_ne!(relay.join(Join::quick_match()).await.info().name, code);
}

#[tokio::test]
async fn the_list_has_public_rooms_with_counts_and_settings() {
    let relay = relay();
    let _hidden = relay.join(Join::room("hidden").private()).await;
    let mut ann = relay.join(Join::room("open").max_players(4).version("2").password("sesame")).await;
    let bo = relay.join(Join::room("open").version("2").password("sesame")).await;
    let list = relay.get("/rooms").await;
    assert_eq!(list.as_array().unwrap().len(), 1);
    let room = &list[0];
    assert!(room["name"] == "open" && room["players"] == 2 && room["maxPlayers"] == 4, "{room}");
    assert!(room["version"] == "2" && room["password"] == true, "{room}");

    ann.configure(fields! { "map" => "dust" }).unwrap();
    drop(bo);
    let changed = relay.get_when("/rooms", |list| list[0]["settings"]["map"] == "dust" && list[0]["players"] == 1);
    meanwhile([&mut ann], changed).await;
    assert!(relay.request("/rooms", "").await.0.contains("access-control-allow-origin: *"));
}

#[tokio::test]
async fn a_rush_of_quick_matches_fills_rooms_exactly() {
    let relay = relay();
    let games = [("1", "forest"), ("1", "cave"), ("2", "forest")];
    let join = |(version, scene)| Join::quick_match().version(version).scene(scene).max_players(4);
    let mut players: Vec<_> = (0..48).map(|n| join(games[n % 3]).connect(&relay.url()).unwrap()).collect();
    eventually("all have joined", async || {
        players.iter_mut().for_each(|player| player.update());
        players.iter().all(|player| player.status() == Status::Live).then_some(())
    })
    .await;
    let mut rooms = BTreeMap::<_, u32>::new();
    for (n, player) in players.iter().enumerate() {
        assert_eq!((&*player.info().version, &*player.info().scene), games[n % 3]);
        *rooms.entry(player.info().name.clone()).or_default() += 1;
    }
    assert_eq!(rooms.into_values().collect::<Vec<_>>(), [4; 12]);
}

#[tokio::test]
async fn quick_match_passes_over_locked_and_guarded_rooms() {
    let relay = relay();
    let _guarded = relay.join(Join::create().password("sesame")).await;
    let mut locked = relay.join(Join::create()).await;
    let code = locked.info().name.clone();
    locked.configure(fields! { "locked" => true }).unwrap();
    play("it is locked", [&mut locked], |[room]| room.info().locked).await;
    let first = relay.join(Join::quick_match()).await;
    assert_eq!(first.players().count(), 1);
    assert_eq!(relay.join(Join::quick_match()).await.info().name, first.info().name);
    assert_eq!(relay.refusal(Join::room(&code)).await.code, Code::Locked);
    relay.peer(&format!("/?room={code}")).await.expect_close(4007, "locked").await;
}

#[tokio::test]
async fn quick_match_lands_only_in_unnamed_rooms_with_its_cap_and_settings() {
    let relay = relay();
    let on = |join: Join, cap, map: &str| join.max_players(cap).with(|asks| asks.settings = fields! { "map" => map });
    let mut others = Vec::new();
    for join in [on(Join::room("named"), 3, "dust"), on(Join::create(), 8, "dust"), on(Join::quick_match(), 3, "cave")]
    {
        others.push(relay.join(join).await);
    }
    assert_eq!(others[2].players().count(), 1);
    let mut first = relay.join(on(Join::quick_match(), 3, "dust")).await;
    assert_eq!(first.players().count(), 1);
    let second = relay.join(on(Join::quick_match(), 3, "dust")).await;
    assert_eq!(second.info().name, first.info().name);
    assert_eq!(relay.join(Join::quick_match().max_players(8)).await.info().name, others[1].info().name);

    first.configure(fields! { "map" => "ice" }).unwrap();
    meanwhile([&mut first], relay.get_when("/rooms", |rooms| rooms[0]["settings"]["map"] == "ice")).await;
    assert_eq!(relay.join(on(Join::quick_match(), 3, "dust")).await.players().count(), 1);
}

#[tokio::test]
async fn quick_match_counts_players_who_are_there() {
    let relay = relay();
    let proxy = Proxy::to(relay.address).await;
    let mut haunted = relay.join(Join::create()).await;
    let mut ghosts = vec![try_join(&proxy.url(), Join::create()).await.unwrap()];
    for _ in 0..3 {
        ghosts.push(try_join(&proxy.url(), Join::room(&haunted.info().name)).await.unwrap());
    }
    let lively = relay.join(Join::create()).await;
    let _friend = relay.join(Join::room(&lively.info().name)).await;
    drop(proxy);
    let away = |room: &baton_client::Room| room.players().filter(|it| it.presence == Presence::Away).count();
    play("the three are away", [&mut haunted], |[room]| away(room) == 3).await;
    // A room lists itself anew after it has told its players, and before it reads from them again.
    haunted.send("hello", (), SendOptions::default()).unwrap();
    assert!(haunted.stats().queued_bytes > 0);
    play("the room has read on", [&mut haunted], |[room]| room.stats().queued_bytes == 0).await;
    relay.get_when("/health", |health| health["connections"] == 3).await;
    assert_eq!(relay.join(Join::quick_match()).await.info().name, lively.info().name);
}

#[tokio::test]
async fn a_join_that_may_not_open_a_room_finds_one_or_is_told_it_is_missing() {
    let folder = crate::support::Folder::new();
    for relay in [relay(), Relay::start(&["--state", folder.path()])] {
        let only = |join: Join| join.with(|asks| asks.open = Some(false));
        for join in [Join::room("den"), Join::room("FFFF000"), Join::quick_match(), Join::create()] {
            assert_eq!(relay.refusal(only(join)).await.code, Code::Missing);
        }
        let mut bare = relay.peer("/ws").await;
        bare.say(serde_json::json!({"baton": 1, "room": "den", "open": false})).await;
        bare.expect_close(4016, "missing").await;
        relay.get_when("/health", |health| health["rooms"] == 0).await;
        let _open = (relay.join(Join::room("den")).await, relay.join(Join::create()).await);
        for join in [Join::room("DEN"), Join::quick_match()] {
            assert_eq!(relay.join(only(join)).await.players().count(), 2);
        }
    }
}

#[tokio::test]
async fn refusals_say_why() {
    let relay = relay();
    let game = || Join::room("duel").version("1").scene("pit");
    let _ann = relay.join(game().max_players(1)).await;
    assert_eq!(relay.refusal(game().version("2")).await.code, Code::Version);
    assert_eq!(relay.refusal(game().scene("roof")).await.code, Code::Scene);
    assert_eq!(relay.refusal(game()).await.code, Code::Full);
    assert_eq!(relay.join(game().spectate()).await.players().count(), 1);

    let mut plain = relay.peer("/?room=duel").await;
    plain.send(r#"{"id":1}"#).await;
    plain.expect_close(4002, "full").await;
}

#[tokio::test]
async fn a_join_that_races_the_last_leave_always_finds_a_room() {
    let relay = relay();
    for _ in 0..100 {
        drop(relay.join(Join::room("revolving door")).await);
    }
    relay.get_when("/health", |health| health["rooms"] == 0).await;
}

#[tokio::test]
async fn quick_match_gives_up_on_rooms_that_refuse_its_fields_and_finds_those_with_its_own() {
    let relay = relay();
    let mut peers = Vec::new();
    let mut join = async |mut hello: serde_json::Value| {
        hello["baton"] = 1.into();
        let mut peer = relay.peer("/ws").await;
        peer.say(hello).await;
        let room = peer.json().await["room"].clone();
        peers.push(peer);
        room
    };
    let x = |step: u32| serde_json::json!({ "player": { "x": { "step": step } } });
    for _ in 0..20 {
        let room = join(serde_json::json!({ "create": true, "fields": x(1) })).await;
        join(serde_json::json!({ "room": room, "fields": x(1) })).await;
    }
    // This room would take anybody, and comes last for having one player.
    let last = join(serde_json::json!({ "create": true })).await;
    let first = join(serde_json::json!({ "fields": x(2) })).await;
    assert_ne!(first, last);
    assert_eq!(join(serde_json::json!({ "fields": x(2) })).await, first);
}
