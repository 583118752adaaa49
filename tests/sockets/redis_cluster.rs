//! Several relays as one, on a real Redis.

use std::collections::HashSet;

use baton_client::{Code, Join, SendOptions, Status, Value};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Crowd, Folder, Nginx, Redis, Relay, baton, eventually, lasting_port, meanwhile, output_of, play};

const SHORT: [&str; 2] = ["--lease", "2000"];
const DIRECT: [&str; 4] = ["--lease", "2000", "--advertise", "127.0.0.1"];

#[tokio::test]
async fn players_on_two_relays_share_rooms_directly_or_through_redis() {
    for flags in [&SHORT[..], &DIRECT] {
        let redis = Redis::start().await;
        let (holder, edge) = (redis.relay(flags), redis.relay(flags));
        let mut crowd = Crowd::join(&[holder.url(), edge.url()], 2, 4).await;
        crowd.during(edge.metric_when("baton_forwarded_connections", |carried| carried == 4.0)).await;
        // Each relay publishes once to itself, to see that it may.
        assert_eq!(redis.ask(&["INFO", "commandstats"]).contains("cmdstat_publish:calls=2,"), flags == DIRECT);

        let mut near = holder.peer("/?room=plain").await;
        near.place(json!({"id": 1})).await;
        let mut far = edge.peer("/?room=plain").await;
        assert_eq!(far.place(json!({"id": 2})).await.len(), 2);
        far.say(json!({"id": 1})).await;
        far.expect_close(4009, "taken").await;
    }
}

#[tokio::test]
async fn more_than_a_tunnels_window_arrives_whole_both_ways() {
    let redis = Redis::start().await;
    let (holder, edge) = (redis.relay(&SHORT), redis.relay(&SHORT));
    let mut near = holder.join(Join::room("den")).await;
    let mut far = meanwhile([&mut near], edge.join(Join::room("den"))).await;
    let payload = |number: u8| Value::from(vec![number; 100_000]);
    let (mut sent, mut heard) = ([0; 2], [0; 2]);
    play("thirty have crossed each way", [&mut near, &mut far], |rooms| {
        for (side, room) in rooms.iter_mut().enumerate() {
            if sent[side] < 30 && room.send("load", payload(sent[side]), SendOptions::default()).unwrap() {
                sent[side] += 1;
            }
            while let Some(event) = room.poll_event() {
                if let baton_client::ClientEvent::Message(message) = event {
                    assert!(message.payload == payload(heard[side]));
                    heard[side] += 1;
                }
            }
        }
        heard == [30; 2]
    })
    .await;
    assert_eq!(far.stats().reconnects, 0);
}

#[tokio::test]
async fn list_codes_refusals_and_quick_match_span_the_cluster() {
    let redis = Redis::start().await;
    let relays = [redis.relay(&DIRECT), redis.relay(&SHORT)];
    let secret = relays[0].join(Join::create().private().password("sesame")).await;
    let code = secret.info().name.clone();
    assert_eq!(relays[1].refusal(Join::room(&code).password("wrong")).await.code, Code::Password);
    assert_eq!(relays[1].join(Join::room(&code.to_lowercase()).password("sesame")).await.players().count(), 2);
    assert_eq!(relays[1].refusal(Join::room("FFFF000")).await.code, Code::Invalid);

    let ask = |player: usize| relays[player % 2].join(Join::quick_match().scene("cave").max_players(4));
    let mut matched = join_all((0..7).map(ask)).await;
    for relay in &relays {
        let counts = |rooms: &serde_json::Value| {
            rooms.as_array().unwrap().iter().map(|room| room["players"].clone()).collect::<Vec<_>>()
        };
        relay.get_when("/rooms", |rooms| counts(rooms) == [4, 3]).await;
    }
    matched.push(ask(7).await);
    assert_eq!(matched.iter().map(|room| room.info().name.clone()).collect::<HashSet<_>>().len(), 2);
}

#[tokio::test]
async fn quick_matches_on_other_terms_do_not_meet() {
    let redis = Redis::start().await;
    let relays = [redis.relay(&SHORT), redis.relay(&SHORT)];
    let ask = |player: usize| relays[player % 2].join(Join::quick_match().max_players(4 + player as u32 / 2));
    let matched = join_all((0..4).map(ask)).await;
    let rooms: Vec<_> = matched.iter().map(|room| (&room.info().name, room.info().max_players)).collect();
    assert!(rooms[0] == rooms[1] && rooms[2] == rooms[3] && (rooms[0].1, rooms[2].1) == (4, 5), "{rooms:?}");
}

#[tokio::test]
async fn quick_matches_that_wait_for_a_new_redis_still_meet() {
    let redis = Redis::start().await;
    let relays = [redis.relay(&SHORT), redis.relay(&SHORT)];
    let matched = join_all((0..6).map(|player| relays[player % 2].join(Join::quick_match()))).await;
    assert!(matched.iter().all(|room| room.info().name == matched[0].info().name));
}

#[tokio::test]
async fn a_rolling_restart_behind_nginx_loses_nothing() {
    let (redis, ports) = (Redis::start().await, [lasting_port(), lasting_port()]);
    let start = |port: u16| {
        Relay::run(&mut baton(&["--port", &port.to_string(), "--redis", &redis.url(), "--advertise", "127.0.0.1"]))
    };
    let (relays, nginx) = (ports.map(start), Nginx::before(ports).await);
    let mut crowd = Crowd::join(std::slice::from_ref(&nginx.url), 25, 8).await;
    let mut successors = Vec::new();
    for (mut relay, port) in relays.into_iter().zip(ports) {
        crowd.during(relay.metric_when("baton_players", |players| players > 0.0)).await;
        relay.signal("TERM");
        assert!(crowd.during(relay.exit()).await.success());
        successors.push(start(port));
        crowd.plays().await;
    }
    println!("rolling restart: the longest pause was {:?}", crowd.longest_pause);
}

#[tokio::test]
async fn nginx_takes_more_players_than_its_default_allows() {
    rlimit::increase_nofile_limit(4000).unwrap();
    let relay = Relay::start(&["--away-after", "120000"]);
    let nginx = Nginx::before([relay.address.port(); 2]).await;
    let mut peers = Vec::new();
    for number in 0..600 {
        peers.push(crate::support::Peer::connect(format!("{}/?room={number}", nginx.url)).await);
    }
    relay.get_when("/health", |health| health["connections"] == 600).await;
}

#[tokio::test]
async fn a_restart_of_the_only_relay_loses_nothing() {
    let (redis, port) = (Redis::start().await, lasting_port().to_string());
    let start = || Relay::run(baton(&["--port", &port, "--redis", &redis.url()]).args(SHORT));
    let mut relay = start();
    let mut crowd = Crowd::join(&[relay.url()], 2, 2).await;
    relay.signal("INT");
    assert!(crowd.during(relay.exit()).await.success());
    assert!(redis.ask(&["PTTL", "baton:room:room 0"]).parse::<u32>().is_ok_and(|expires_in| expires_in <= 600_000));
    let _relay = start();
    crowd.plays().await;
}

#[tokio::test]
async fn a_damaged_checkpoint_is_kept_under_another_key() {
    let redis = Redis::start().await;
    redis.ask(&["HSET", "baton:room:den", "checkpoint", "not a checkpoint"]);
    let relay = redis.relay(&SHORT);
    assert_eq!(relay.join(Join::room("den")).await.status(), Status::Live);
    relay.logged("damaged").await;
    let aside = redis.ask(&["KEYS", "baton:aside:den:*"]);
    assert_eq!([redis.ask(&["GET", &aside]), redis.ask(&["TTL", &aside])], ["not a checkpoint", "-1"]);
}

#[tokio::test]
async fn tls_checks_the_certificate_unless_told_not_to_and_logs_no_password() {
    let (folder, port) = (Folder::new(), lasting_port().to_string());
    let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (cert, key) =
        (folder.write("cert.pem", own.cert.pem()), folder.write("key.pem", own.signing_key.serialize_pem()));
    let tls = ["--tls-port", &port, "--tls-cert-file", &cert, "--tls-key-file", &key, "--tls-auth-clients", "no"];
    let _redis = Redis::with_flags(&[&tls[..], &["--requirepass", "hunter2"]].concat()).await;
    let url = format!("rediss://:hunter2@localhost:{port}");
    let command = || baton(&["--port", "0", "--redis", &url, "--lease", "2000"]);

    let wary = Relay::run(&mut command());
    wary.logged("certificate").await;
    assert_eq!(wary.get("/health").await["problems"], json!(["store"]));
    let trusting = Relay::run(command().env("SSL_CERT_FILE", &cert));
    let insecure = Relay::run(command().env("BATON_REDIS_INSECURE", "true"));
    Crowd::join(&[trusting.url(), insecure.url()], 1, 2).await;

    let malformed = output_of(&mut baton(&["--port", "0", "--redis", "http://:hunter2@localhost"])).await;
    let complaint = String::from_utf8(malformed.stderr).unwrap();
    assert!(complaint.contains("--redis takes a URL") && !(complaint + &wary.log()).contains("hunter2"));
}

#[tokio::test]
async fn the_port_for_other_relays_hangs_up_on_anyone_else() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (redis, address) = (Redis::start().await, format!("127.0.0.1:{}", lasting_port()));
    let relay = redis.relay(&["--lease", "2000", "--advertise", &address]);
    let mut stranger = tokio::net::TcpStream::connect(&address).await.unwrap();
    stranger.write_all(format!("{}@{address}", "0".repeat(32)).as_bytes()).await.unwrap();
    let ended = async || tokio::time::timeout(std::time::Duration::from_millis(50), stranger.read_u8()).await.ok();
    assert!(eventually("the stranger is dropped", ended).await.is_err());
    relay.join(Join::room("den")).await;
}

#[tokio::test]
async fn a_forwarded_peer_that_pings_often_stays_in_a_still_room() {
    use tokio_tungstenite::tungstenite::Message;
    let redis = Redis::start().await;
    let [holder, edge] = [(); 2].map(|()| redis.relay(&["--ping-after", "500", "--away-after", "5000"]));
    for relay in [&holder, &edge] {
        relay.get_when("/ready", |ready| ready["ready"] == true).await;
    }
    let mut near = holder.peer("/?room=den").await;
    near.place(json!({ "id": 1 })).await;
    let mut far = edge.peer("/?room=den").await;
    far.place(json!({ "id": 2 })).await;
    // The edge looks every second for a holder that has been silent for 5.5 s.
    for _ in 0..70 {
        near.send(Message::Ping(Default::default())).await;
        far.send(Message::Ping(Default::default())).await;
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    far.place(json!({ "id": 2, "x": 1 })).await;
}
