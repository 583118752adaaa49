//! Queues, parties and ratings, on one relay and on several.

use std::collections::HashMap;

use baton_client::{Code, Join, Lists, Queue, Status};
use serde_json::json;

use crate::support::queues::{
    LADDER, PATIENT, Seeker, guest, hear, hello, patient_relay, rate, refusal_of, seek, while_seeking,
};
use crate::support::{Nginx, Postgres, Proxy, Redis, Relay, eventually, lasting_port, meanwhile, play};

fn all_play(seekers: &[Seeker]) -> bool {
    seekers.iter().all(Seeker::plays)
}

/// Two relays on one Redis.
async fn cluster(flags: &[&str]) -> (Redis, [Relay; 2]) {
    let redis = Redis::start().await;
    let relays = [(); 2].map(|()| redis.relay(&[&["--lease", "2000"][..], &PATIENT[..], flags].concat()));
    for relay in &relays {
        relay.get_when("/ready", |ready| ready["ready"] == true).await;
    }
    (redis, relays)
}

#[tokio::test]
async fn without_rules_players_meet_only_those_who_ask_for_the_same() {
    let relay = patient_relay(&["--game", "other=", "--enet", "0"]);
    let duel = || Queue::new("duel", 2);
    let mut apart = [
        Seeker::new(&relay, guest("a").version("2"), duel()),
        Seeker::new(&relay, guest("b").scene("cave"), duel()),
        Seeker::new(&relay, guest("c").game("other"), duel()),
        Seeker::new(&relay, guest("d"), Queue::new("race", 2)),
        Seeker::new(&relay, guest("e"), Queue::new("duel", 3)),
        Seeker::new(&relay, guest("f").with(|it| _ = it.settings.set("laps", 99)), duel()),
    ];
    seek("each waits alone", &mut apart, |all| all.iter().all(|it| it.waits(|status| status.waiting == 1))).await;
    let over_enet = guest("bo").password("mine").find_match(&format!("enet://{}", relay.gateway("ENet").await), duel());
    let mut pair =
        [Seeker::new(&relay, guest("ann").max_players(9), Queue::new(" Duel", 2)), Seeker(over_enet.unwrap(), None)];
    while_seeking(&mut apart, seek("two are matched", &mut pair, all_play)).await;
    let info = pair[1].room().info().clone();
    assert_eq!((pair[1].names().as_str(), info.queue.to_lowercase().as_str()), ("ann bo", "duel"));
    assert!(info.private && info.locked && !info.password && apart.iter().all(|it| it.1.is_none()));
    assert_eq!(relay.refusal(Join::room(&info.name)).await.code, Code::Locked);
    assert_eq!(Lists::at(&relay.url()).list_rooms().wait().unwrap(), []);

    drop(apart);
    relay.metric_when("baton_waiting_players{game=\"\"}", |waiting| waiting == 0.0).await;
    relay.metric_when("baton_matches_total{game=\"\"}", |matches| matches == 1.0).await;
}

#[tokio::test]
async fn a_party_on_two_relays_lands_on_one_team_and_can_go_back_to_its_room() {
    let postgres = Postgres::start().await;
    let (_redis, [one, other]) = cluster(&["--game", LADDER, "--database", &postgres.url()]).await;
    let mut anns = one.join(guest("ann").with(|options| options.create = true)).await;
    let code = anns.info().name.clone();
    let mut bos = meanwhile([&mut anns], other.join(guest("bo").with(|it| it.room = Some(code.clone())))).await;
    let mut seekers = vec![Seeker::new(&other, Join::party(&anns), "doubles")];
    seekers
        .extend([("cy", &one), ("di", &other), ("ed", &one)].map(|(name, at)| Seeker::new(at, guest(name), "doubles")));
    let bo = Join::party(&bos);
    meanwhile([&mut anns, &mut bos], async {
        // Four are waiting, but Ann does not go without Bo.
        let without_bo = |all: &[Seeker]| all[0].waits(|it| (it.waiting, it.missing) == (4, 1) && it.seconds >= 2);
        seek("Ann waits for Bo", &mut seekers, without_bo).await;
        seekers.insert(1, Seeker::new(&one, bo, "doubles"));
        seek("four play", &mut seekers, |all| all.iter().filter(|it| it.plays()).count() == 4).await;
    })
    .await;
    let [ann, bo, others @ ..] = &seekers[..] else { unreachable!() };
    assert!(ann.team() == bo.team() && ["1", "2"].contains(&ann.team()));
    assert!(others.iter().filter(|it| it.plays()).all(|it| it.team() != ann.team()));
    assert_eq!(ann.room().shared().get("queue"), Some(&"doubles".into()));
    assert_eq!(ann.room().me().unwrap().state().number("teamAtJoin").to_string(), ann.team());

    // Their saved data has gone with them, which took them out of the party's room.
    play("the room is empty", [&mut anns, &mut bos], |all| all.iter().all(|it| it.status() == Status::Closed)).await;
    let mut back = other.join(guest("ann").open(false).with(|it| it.room = Some(code.clone()))).await;
    let listed = Lists::at(&one.url());
    let is_listed =
        async || listed.list_rooms().wait().unwrap().into_iter().find(|it| it.name == code && it.players == 1);
    assert_eq!(meanwhile([&mut back], eventually("it is listed", is_listed)).await.max_players, 3);
}

#[tokio::test]
async fn a_party_goes_on_once_its_idle_player_has_left_and_one_too_large_is_told() {
    let relay = patient_relay(&[]);
    let [mut ann, mut bo] = [relay.join(Join::room("den")).await, relay.join(Join::room("den")).await];
    let mut watcher = relay.join(Join::room("den").spectate()).await;
    let mut solo = Queue::new("solo", 2);
    solo.teams = vec!["a".into(), "b".into()];
    let (first, second) = (Join::party(&ann), Join::party(&ann));
    let refusal = meanwhile([&mut ann, &mut bo], refusal_of(&relay, first, solo)).await;
    assert_eq!((refusal.code, &*refusal.message), (Code::Full, "a party of 2 does not fit a team of 1"));

    let mut seekers =
        [Seeker::new(&relay, second, Queue::new("duel", 2)), Seeker::new(&relay, guest("cy"), Queue::new("duel", 2))];
    let waiting = seek("Ann waits", &mut seekers, |all| all[0].waits(|it| (it.waiting, it.missing) == (2, 1)));
    meanwhile([&mut ann, &mut bo], waiting).await;
    drop(bo);
    meanwhile([&mut ann, &mut watcher], seek("Ann plays Cy", &mut seekers, all_play)).await;
    assert_eq!(ann.status(), Status::Live);
}

#[tokio::test]
async fn across_a_cluster_ratings_come_from_saved_data_and_a_wait_widens_the_search() {
    let postgres = Postgres::start().await;
    let (_redis, [one, other]) = cluster(&["--game", LADDER, "--database", &postgres.url()]).await;
    tokio::join!(rate(&one, "ace", 3000), rate(&other, "pro", 2950));
    let board = Lists::at(&other.url()).scores("elo", 1, None).wait().unwrap();
    assert_eq!((board.len(), board[0].rank, &*board[0].name, board[0].value), (1, 1, "ace", 3000.0));
    assert_eq!(Lists::at(&other.url()).game("none").scores("elo", 1, None).wait().unwrap_err().code, Code::Missing);

    let mut ranked = vec![Seeker::new(&one, guest("ace"), "ranked"), Seeker::new(&other, guest("new"), "ranked")];
    seek("they stay apart", &mut ranked, |all| all.iter().all(|it| it.waits(|it| it.waiting == 2 && it.seconds >= 1)))
        .await;
    ranked.push(Seeker::new(&other, guest("pro"), "RANKED"));
    seek("equals meet", &mut ranked, |all| all[0].plays()).await;
    assert_eq!(ranked[0].names(), "ace pro");
    drop(ranked);

    let mut seekers = [("ace", "widening"), ("new", "widening"), ("cy", "crowd"), ("di", "crowd")]
        .map(|(name, queue)| Seeker::new(if name < "d" { &one } else { &other }, guest(name), queue));
    seek("a wait is enough", &mut seekers, all_play).await;
    assert_eq!([seekers[0].names(), seekers[2].names()], ["ace new", "cy di"]);
    assert!(["redblue", "bluered"].contains(&&*[seekers[2].team(), seekers[3].team()].concat()));
}

#[tokio::test]
async fn a_match_that_is_called_off_opens_no_room_and_the_others_wait_on() {
    let (_redis, [one, other]) = cluster(&[]).await;
    let mut ghost = hello(&one, "ghost", "", json!({ "queue": { "name": "duel", "players": 2 } })).await;
    hear(&mut ghost, "waiting").await;
    let mut seekers = vec![Seeker::new(&other, guest("ann"), Queue::new("duel", 2))];
    while_seeking(&mut seekers, hear(&mut ghost, "matched")).await;
    seekers.push(Seeker::new(&one, guest("bo"), Queue::new("duel", 2)));
    while_seeking(&mut seekers, async {
        hear(&mut ghost, "waiting").await;
        assert_eq!([one.get("/health").await["rooms"].clone(), other.get("/health").await["rooms"].clone()], [0, 0]);
    })
    .await;
    drop(ghost);
    seek("Ann plays the next", &mut seekers, all_play).await;
    assert_eq!(seekers[0].names(), "ann bo");
}

#[tokio::test]
async fn a_lost_link_frees_the_place_and_a_client_that_comes_back_keeps_its_wait() {
    let relay = Relay::start(&["--away-after", "3000"]);
    let (proxy, trio) = (Proxy::to(relay.address).await, || Queue::new("trio", 3));
    let mut seekers = [
        Seeker(guest("ann").find_match(&proxy.url(), trio()).unwrap(), None),
        Seeker::new(&relay, guest("bo"), trio()),
    ];
    seek("both wait", &mut seekers, |all| all[1].waits(|it| it.waiting == 2 && it.seconds >= 1)).await;
    proxy.refuse(true);
    proxy.cut();
    seek("Ann's place is free", &mut seekers, |all| all[1].waits(|it| it.waiting == 1)).await;
    let before = seekers[0].0.waiting().unwrap().clone();
    proxy.refuse(false);
    seek("Ann is back", &mut seekers, |all| all[0].waits(|it| *it != before)).await;
    assert!(seekers[0].0.waiting().unwrap().seconds > before.seconds);
    seek("Bo sees her", &mut seekers, |all| all[1].waits(|it| it.waiting == 2)).await;
    proxy.freeze();
    seek("silence frees it too", &mut seekers[1..], |all| all[0].waits(|it| it.waiting == 1)).await;
}

#[tokio::test]
async fn queues_survive_a_rolling_restart_and_a_crash_and_nobody_is_matched_twice() {
    let (redis, ports) = (Redis::start().await, [lasting_port(), lasting_port()]);
    let start = |at: usize| {
        let flags = ["--port", &ports[at].to_string(), "--redis", &redis.url(), "--lease", "2000"];
        Relay::run(&mut crate::support::baton(&[&flags[..], &PATIENT[..]].concat()))
    };
    let (mut relays, nginx) = ([start(0), start(1)], Nginx::before(ports).await);
    let seeker =
        |name: &str, players| Seeker(guest(name).find_match(&nginx.url, Queue::new("q", players)).unwrap(), None);
    let mut seekers = vec![seeker("patient", 3)];
    seek("it waits", &mut seekers, |all| all[0].waits(|it| it.seconds >= 2)).await;

    for (at, signal) in [(0, "TERM"), (1, "TERM"), (0, "KILL")] {
        let (count, before) = (seekers.len(), seekers[0].0.waiting().unwrap().seconds);
        seekers.extend((count..count + 6).map(|number| seeker(&number.to_string(), 2)));
        seek("some are on their way", &mut seekers, |all| all[count].0.waiting().is_some() || all[count].1.is_some())
            .await;
        if signal == "KILL" {
            // A crash loses the rooms that it had not saved, and that is not what is tested here.
            seek("all so far play", &mut seekers, |all| all[1..].iter().all(|it| it.1.is_some())).await;
            // This match is waiting for its second player when the relay dies.
            seekers.push(seeker("held", 2));
            let mut slow = hello(&relays[at], "slow", "", json!({ "queue": { "name": "q", "players": 2 } })).await;
            while_seeking(&mut seekers, hear(&mut slow, "matched")).await;
            relays[at].signal(signal);
        } else {
            relays[at].signal(signal);
        }
        while_seeking(&mut seekers, relays[at].exit()).await;
        relays[at] = start(at);
        while_seeking(&mut seekers, relays[at].get_when("/ready", |ready| ready["ready"] == true)).await;
        let then = seekers[0].0.waiting().unwrap().clone();
        seek("it hears from its queue", &mut seekers, |all| all[0].waits(|it| *it != then)).await;
        assert!(signal == "KILL" || seekers[0].0.waiting().unwrap().seconds > before);
        if signal == "TERM" {
            seek("all have their match", &mut seekers, |all| all_play(&all[1..])).await;
        }
    }
    seekers.push(seeker("late", 2));
    seek("the crash has cost nobody its turn", &mut seekers, |all| all[1..].iter().all(|it| it.1.is_some())).await;
    let mut rooms = HashMap::<_, usize>::new();
    seekers[1..].iter().for_each(|it| *rooms.entry(it.room().info().name.clone()).or_default() += 1);
    assert!(rooms.len() == 10 && rooms.values().all(|&players| players == 2), "{rooms:?}");
    seekers.splice(1.., [seeker("second", 3), seeker("third", 3)]);
    seek("the patient one plays", &mut seekers, all_play).await;
}

#[tokio::test]
async fn a_match_that_has_saved_cannot_be_played_again_after_the_queues_have_moved() {
    let (postgres, folder) = (Postgres::start().await, crate::support::Folder::new());
    let rules =
        "export default { saved: { wins: 0 }, queues: { solo: { players: 1 } }, join(_, it) { it.saved.wins++; } }";
    let flags = ["--game", &folder.write("rules.js", rules), "--database", &postgres.url(), "--keep-seat", "0"];
    let (_redis, [mut one, other]) = cluster(&flags).await;
    let mut ann = hello(&one, "ann", "", json!({ "queue": { "name": "solo" } })).await;
    hear(&mut ann, "matched").await;
    let mut seat = hello(&one, "ann", "", json!({ "matched": "solo" })).await;
    // Her first frame comes once she has her saved data.
    let _welcome_and_frame = (seat.json().await, seat.json().await);
    drop((ann, seat));
    one.get_when("/health", |health| health["rooms"] == 0).await;
    one.signal("TERM");
    one.exit().await;
    hello(&other, "ann", "", json!({ "matched": "solo" })).await.expect_close(4011, "the match is over").await;
}

#[tokio::test]
async fn players_whose_fields_conflict_are_not_put_in_one_room() {
    let (_redis, [one, other]) = cluster(&[]).await;
    let seeker = |relay, name, step| {
        let fields =
            baton_internal::Schema::new().with("player", "x", baton_internal::Declaration::range(0.0, 8.0, step));
        Seeker::new(relay, guest(name).with(|options| options.fields = fields), Queue::new("duel", 2))
    };
    let mut seekers = vec![seeker(&one, "ann", 1.0), seeker(&other, "bo", 2.0)];
    seek("the match is off", &mut seekers, |_| (one.log() + &other.log()).contains("player.x")).await;
    seekers.extend([seeker(&other, "cy", 2.0), seeker(&one, "di", 1.0)]);
    seek("each has its like", &mut seekers, all_play).await;
    assert_eq!([seekers[0].names(), seekers[1].names()], ["ann di", "bo cy"]);
}
