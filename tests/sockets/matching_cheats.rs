//! What a player cannot get from a queue by saying so.

use baton_client::{Code, Join, Queue};
use serde_json::{Value, json};

use crate::support::queues::{
    LADDER, Seeker, guest, hear, hello, patient_relay, rate, refusal_of, secret, seek, while_seeking,
};
use crate::support::{Folder, Relay, baton, meanwhile, output_of};

const FAR: &str = "203.0.113.7";

fn ladder(folder: &Folder) -> Relay {
    patient_relay(&["--game", LADDER, "--state", folder.path()])
}

fn duel() -> Value {
    json!({ "queue": { "name": "duel", "players": 2 } })
}

#[tokio::test]
async fn a_hello_changes_neither_its_rating_nor_the_rules_queue_nor_the_room() {
    let folder = Folder::new();
    let relay = ladder(&folder);
    rate(&relay, "ace", 3000).await;
    let mut seekers = vec![Seeker::new(&relay, guest("ace"), "ranked")];
    let wishes = json!({
        "queue": { "name": "ranked", "players": 1, "minPlayers": 1, "gap": 1e9, "wait": 0, "rating": "luck" },
        "rating": 3000, "elo": 3000, "saved": { "elo": 3000 }, "data": { "elo": 3000 }, "seconds": 9999,
        "queueEntry": { "rating": 3000 }, "settings": { "laps": 0 },
    });
    let mut cheat = hello(&relay, "cheat", "", wishes).await;
    while_seeking(&mut seekers, async {
        // A round of the matcher has seen both by the second report that counts both.
        let mut reports = 0;
        while reports < 2 {
            let news = cheat.json().await;
            assert!(news["op"] == "waiting" && news["status"]["seconds"].as_u64() < Some(99), "{news}");
            reports += usize::from(news["status"]["waiting"] == 2);
        }
    })
    .await;

    seekers[0] = Seeker::new(&relay, guest("ann"), "ranked");
    while_seeking(&mut seekers, hear(&mut cheat, "matched")).await;
    let wishes = json!({
        "matched": "ranked", "password": "mine", "maxPlayers": 1, "settings": { "laps": 0, "locked": false },
        "scene": "void", "version": "other", "spectate": true, "persist": true, "reservation": { "team": "red" },
    });
    let _seat = hello(&relay, "cheat", "", wishes).await;
    seek("Ann plays", &mut seekers, |all| all[0].plays()).await;
    let info = seekers[0].room().info();
    assert_eq!((seekers[0].names().as_str(), &*info.scene, &*info.version), ("ann cheat", "", ""));
    assert!(info.settings.is_empty() && info.locked && !info.password && !info.persist);
    assert!(seekers[0].room().players().all(|player| player.team.is_empty()));

    let refusal = refusal_of(&relay, guest("bo"), Queue::new("mine", 1)).await;
    assert!(refusal.code == Code::Missing && refusal.message.contains("duel, doubles"), "{refusal}");
}

#[tokio::test]
async fn a_stranger_gets_neither_a_reserved_seat_nor_a_place_in_a_party() {
    let relay = patient_relay(&[]);
    let mut ann = hello(&relay, "ann", "", duel()).await;
    let mut seekers = [Seeker::new(&relay, guest("bo"), Queue::new("duel", 2))];
    while_seeking(&mut seekers, async {
        hear(&mut ann, "matched").await;
        for (name, stolen) in
            [("cy", json!({})), ("cy", json!({ "secret": secret("ann") })), ("ann", json!({ "secret": secret("cy") }))]
        {
            let mut keys = json!({ "matched": "duel" });
            keys.as_object_mut().unwrap().extend(stolen.as_object().unwrap().clone());
            hello(&relay, name, "", keys).await.expect_close(4011, "is not this player's").await;
        }
    })
    .await;
    let mut seat = hello(&relay, "ann", "", json!({ "matched": "duel" })).await;
    let welcome = while_seeking(&mut seekers, seat.json()).await;
    // A welcome may be lost, so the same join gets the same seat again.
    assert_eq!(hello(&relay, "ann", "", json!({ "matched": "duel" })).await.json().await["id"], welcome["id"]);
    hello(&relay, "cy", "", json!({ "room": welcome["room"] })).await.expect_close(4007, "a queue has matched").await;

    let mut lobby = relay.join(guest("di").with(|options| options.room = Some("den".into()))).await;
    let party = Join::party(&lobby);
    meanwhile([&mut lobby], async {
        let mut seekers = [Seeker::new(&relay, party, Queue::new("duel", 2))];
        for room in ["den", "FFFF000"] {
            let claim = hello(&relay, "cy", "", json!({ "queue": duel()["queue"], "party": room })).await;
            while_seeking(&mut seekers, claim.expect_close(4004, "no seat in the party's room")).await;
        }
        seek("the party waits on", &mut seekers, |all| all[0].waits(|it| (it.waiting, it.missing) == (1, 0))).await;
    })
    .await;
}

#[tokio::test]
async fn a_match_that_is_over_cannot_be_opened_again() {
    let relay = patient_relay(&[]);
    let mut ann = hello(&relay, "ann", "", json!({ "queue": { "name": "solo", "players": 1 } })).await;
    hear(&mut ann, "matched").await;
    let mut seat = hello(&relay, "ann", "", json!({ "matched": "solo" })).await;
    let room = seat.json().await["room"].clone();
    // Her identity takes the seat over, and gives it up.
    let mut again = relay.join(guest("ann").with(|options| options.room = room.as_str().map(str::to_owned))).await;
    again.leave();
    meanwhile([&mut again], relay.get_when("/health", |health| health["rooms"] == 0)).await;
    hello(&relay, "ann", "", json!({ "matched": "solo" })).await.expect_close(4011, "the match is over").await;
}

#[tokio::test]
async fn players_who_host_meet_only_the_same_rules_and_cannot_join_with_others() {
    let relay = patient_relay(&[]);
    let with_rules = |rules: u32| json!({ "queue": duel()["queue"], "hz": 30, "rules": rules });
    let mut ann = hello(&relay, "ann", "", with_rules(1)).await;
    hear(&mut ann, "waiting").await;
    let mut others = Vec::new();
    for (name, keys) in [("bo", with_rules(2)), ("cy", duel())] {
        let mut other = hello(&relay, name, "", keys).await;
        assert_eq!(hear(&mut other, "waiting").await["status"]["waiting"], 1);
        others.push(other);
    }
    let _di = hello(&relay, "di", "", with_rules(1)).await;
    hear(&mut ann, "matched").await;
    for keys in [json!({ "matched": "duel", "hz": 30, "rules": 2 }), json!({ "matched": "duel", "rules": 1 })] {
        hello(&relay, "ann", "", keys).await.expect_close(4011, "is not this player's").await;
    }
}

#[tokio::test]
async fn one_identity_has_one_place_and_a_join_that_cannot_work_is_refused_before_it_waits() {
    let relay = patient_relay(&[]);
    let mut first = hello(&relay, "ann", "", duel()).await;
    hear(&mut first, "waiting").await;
    let mut second = hello(&relay, "ann", "", json!({ "queue": duel()["queue"], "secret": secret("again") })).await;
    first.expect_close(4012, "asked for a match again").await;
    assert_eq!(hear(&mut second, "waiting").await["status"]["waiting"], 1);
    second.say(json!({ "op": "matched" })).await;
    second.expect_close(4000, "sends nothing").await;

    for (key, value, code, words) in [
        ("queue", json!({ "name": "duel" }), 4000, "needs players"),
        ("queue", json!({ "name": "duel", "players": 2, "rating": "elo" }), 4000, "rules on the relay"),
        ("queue", json!("duel"), 4000, "queue: expected an object"),
        ("secret", Value::Null, 4000, "needs a secret"),
        ("spectate", json!(true), 4000, "spectator"),
        ("settings", json!({ "map": "#".repeat(5000) }), 4001, "settings"),
        ("game", json!("chess"), 4016, "no game chess"),
    ] {
        let mut keys = duel();
        keys[key] = value;
        hello(&relay, "bo", "", keys).await.expect_close(code, words).await;
    }
}

#[tokio::test]
async fn one_address_can_neither_fill_a_queue_nor_keep_spoiling_matches() {
    // Nobody here joins a match, so nobody has to be in time.
    let limits = ["--address-header", "X-Real-IP", "--max-address-waiting", "6", "--match-timeout", "100"];
    let relay = Relay::start(&[&limits[..], &["--lagging-after", "25000", "--away-after", "30000"]].concat());
    let mut flood = Vec::new();
    for number in 0..6 {
        let queue = json!({ "queue": { "name": format!("alone {number}"), "players": 2 } });
        flood.push(hello(&relay, &number.to_string(), FAR, queue).await);
        hear(&mut flood[number], "waiting").await;
    }
    hello(&relay, "more", FAR, duel())
        .await
        .expect_close(4001, "players who wait from one address are limited to 6")
        .await;
    // The gauge is set in the matcher's rounds, so it may still have its first 0.
    relay.metric_when("baton_waiting_players", |waiting| waiting == 6.0).await;
    drop(flood);
    relay.metric_when("baton_waiting_players", |waiting| waiting == 0.0).await;

    let mut ghosts = Vec::new();
    for name in ["a", "b", "c"] {
        ghosts.push(hello(&relay, name, FAR, json!({ "queue": { "name": "trio", "players": 3 } })).await);
    }
    futures_util::future::join_all(ghosts.into_iter().map(|ghost| ghost.expect_close(4011, "in time"))).await;
    let mut ghost = hello(&relay, "d", FAR, duel()).await;
    hear(&mut ghost, "waiting").await;
    // It is first in the queue, so if it were called, one of these would be left over.
    for mut other in [hello(&relay, "ann", "", duel()).await, hello(&relay, "bo", "", duel()).await] {
        hear(&mut other, "matched").await;
    }
}

#[tokio::test]
async fn an_address_that_has_tried_many_codes_learns_nothing_more_and_keeps_its_seats() {
    let relay = Relay::start(&["--address-header", "X-Real-IP", "--max-code-guesses", "2"]);
    let open = async |name, address| {
        hello(&relay, name, address, json!({ "private": true })).await.json().await["room"].clone()
    };
    let (own, others) = (open("ann", FAR).await, open("bo", "198.51.100.1").await);
    for code in ["FFFF001", "FFFF002"] {
        hello(&relay, "cy", FAR, json!({ "room": code })).await.expect_close(4000, "no room has the code").await;
    }
    for room in [json!("FFFF003"), others.clone()] {
        for keys in
            [json!({ "room": room }), json!({ "room": room, "create": true }), json!({ "room": room, "version": 2 })]
        {
            hello(&relay, "cy", FAR, keys).await.expect_close(4001, "too many room codes").await;
        }
        hello(&relay, "cy", FAR, json!({ "room": room, "got": 0 }))
            .await
            .expect_close(4011, "the seat is gone: join again")
            .await;
    }
    assert_eq!(hello(&relay, "ann", FAR, json!({ "room": own })).await.json().await["resumed"], true);
    assert_eq!(hello(&relay, "cy", FAR, json!({ "room": "den" })).await.json().await["room"], "den");
    assert_eq!(hello(&relay, "di", "198.51.100.2", json!({ "room": others })).await.json().await["room"], others);
}

#[tokio::test]
async fn a_queue_that_can_make_no_match_stops_the_start() {
    let folder = Folder::new();
    let rules = folder.write("rules.js", "export default { queues: { duel: { players: 3, teams: 2 } } }");
    let output = output_of(&mut baton(&["--port", "0", "--game", &rules])).await;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains("the queue duel: 3 players do not make 2 teams"), "{said}");
}

#[tokio::test]
async fn a_partys_room_counts_against_its_address_only_until_it_ends() {
    let limits = ["--address-header", "X-Real-IP", "--max-address-connections", "3", "--admin-token", "admin"];
    let relay = patient_relay(&[&limits[..], &["--keep-seat", "0", "--keep-seat-after-close", "0"]].concat());
    let count = async |key: &str, count: u32| relay.get_when("/health", |health| health[key] == count).await;
    for (lobby, kept) in [("a", 1), ("b", 2), ("c", 3), ("one too many", 3), ("d", 3)] {
        if lobby == "d" {
            relay.logged("parties' rooms from one address are limited to 3").await;
            assert_eq!(crate::api::ask(&relay, "DELETE", "/rooms/a", Value::Null).await.0, 204);
            count("rooms", 2).await;
        }
        let mut ann = hello(&relay, "ann", FAR, json!({ "room": lobby })).await;
        ann.json().await;
        let mut wait =
            hello(&relay, "ann", FAR, json!({ "queue": { "name": "solo", "players": 1 }, "party": lobby })).await;
        hear(&mut wait, "matched").await;
        hello(&relay, "ann", FAR, json!({ "matched": "solo" })).await.json().await;
        drop((ann, wait));
        count("connections", 0).await;
        count("rooms", kept).await;
    }
}
