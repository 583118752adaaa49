//! The Rust client on WebTransport. `tests/browser/webtransport.test.js` has the pages.

use std::net::UdpSocket;
use std::time::Duration;

use baton_client::{ClientEvent, Code, Encoding, Join, Room, SendOptions, Status, Value, fields};
use futures_util::StreamExt;
use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{
    Folder, Peer, Relay, UdpProxy, baton, events, eventually, lasting_port, meanwhile, number, output_of, play,
};

/// A relay whose UDP port players reach through the proxy.
async fn start(flags: &[&str]) -> (Relay, UdpProxy) {
    let port = lasting_port();
    let proxy = UdpProxy::to(([127, 0, 0, 1], port).into(), 10).await;
    let ours = ["--webtransport", &port.to_string(), "--webtransport-address", &proxy.address.to_string()];
    (Relay::start(&[&ours[..], flags].concat()), proxy)
}

async fn moved(room: &mut Room) {
    play("it is on WebTransport", [room], |[room]| room.transport() == "webtransport").await;
}

/// Two players who count aloud and walk.
struct Talk {
    rooms: [Room; 2],
    said: u64,
    heard: [u64; 2],
}

impl Talk {
    fn new(mut rooms: [Room; 2]) -> Self {
        rooms.iter_mut().for_each(|room| drop(events(room)));
        Self { rooms, said: 0, heard: [0; 2] }
    }

    /// Goes on until the first player has used `transport` for a while, and both have heard all.
    async fn until_on(&mut self, transport: &str) {
        let (Self { rooms: [first, second], said, heard }, mut steps) = (self, 0);
        play(&format!("all is heard on {transport}"), [first, second], |rooms| {
            steps += u32::from(rooms[0].transport() == transport);
            *said += u64::from(steps < 10);
            for (room, heard) in rooms.iter_mut().zip(&mut *heard) {
                if steps < 10 {
                    assert!(room.send("n", *said, SendOptions::default()).unwrap());
                    room.set(room.id(), fields! { "x" => *said }).unwrap();
                }
                for event in events(room) {
                    match event {
                        ClientEvent::Message(message) => {
                            *heard += 1;
                            assert_eq!(message.payload.as_u64(), Some(*heard));
                        }
                        ClientEvent::Status(_) | ClientEvent::Gap | ClientEvent::Error(_) => panic!("{event:?}"),
                        _ => {}
                    }
                }
            }
            steps >= 10 && *heard == [*said; 2]
        })
        .await;
    }
}

#[tokio::test]
async fn a_seat_moves_there_and_back_on_a_lossy_link_with_nothing_lost_or_doubled() {
    let (relay, proxy) = start(&[]).await;
    let near = relay.join(Join::room("a").no_webtransport()).await;
    let mut talk = Talk::new([relay.join(Join::room("a").encoding(Encoding::Json)).await, near]);
    talk.until_on("webtransport").await;
    proxy.lose(0.1);
    while proxy.dropped() < 10 {
        talk.until_on("webtransport").await;
    }
    proxy.lose(1.0);
    talk.until_on("websocket").await;
    relay.metric_when("baton_webtransport_fallbacks_total", |count| count >= 1.0).await;
    proxy.lose(0.0);
    talk.until_on("webtransport").await;
    assert_eq!((talk.rooms[0].stats().reconnects, talk.rooms[1].transport()), (0, "websocket"));
}

#[tokio::test]
async fn values_larger_than_a_datagram_and_than_the_window_arrive() {
    let relay = Relay::start(&["--webtransport"]);
    let [mut ann, mut bo] = [relay.join(Join::room("a")).await, relay.join(Join::room("a")).await];
    play("both have moved", [&mut ann, &mut bo], |rooms| rooms.iter().all(|it| it.transport() == "webtransport")).await;
    let id = ann.id();
    for (fill, bytes) in [(1_u8, 1000), (2, 1150), (3, 5000), (4, 250_000)] {
        let value = Value::from(vec![fill; bytes]);
        ann.set(id, fields! { "picture" => value.clone() }).unwrap();
        play("it has come", [&mut ann, &mut bo], |[_, bo]| {
            bo.entity(id).is_some_and(|avatar| avatar.state().get("picture") == Some(&value))
        })
        .await;
    }
}

#[tokio::test]
async fn a_close_comes_after_what_the_stream_has_not_delivered() {
    let (relay, proxy) = start(&[]).await;
    let mut leader = relay.join(Join::room("a").no_webtransport()).await;
    let mut far = meanwhile([&mut leader], relay.join(Join::room("a"))).await;
    meanwhile([&mut leader], moved(&mut far)).await;
    meanwhile([&mut leader, &mut far], relay.metric_when("baton_webtransport_connections", |count| count == 1.0)).await;
    proxy.lose(1.0);
    leader.send("last", 1, SendOptions::default()).unwrap();
    leader.kick(far.id(), "bye").unwrap();
    play("it is out", [&mut leader, &mut far], |[_, far]| far.status() == Status::Closed).await;
    assert_eq!((crate::support::messages(&mut far), far.error().unwrap().code), (vec![1], Code::Kicked));
    relay.metric_when("baton_webtransport_connections", |count| count == 0.0).await;
}

#[tokio::test]
async fn a_move_takes_no_second_place_in_the_relays_limits() {
    let relay = Relay::start(&["--webtransport", "--max-connections", "1"]);
    moved(&mut relay.join(Join::room("a")).await).await;
}

#[tokio::test]
async fn udp_that_reaches_another_relay_changes_nothing() {
    let other = Relay::start(&["--webtransport", "--log", "debug"]);
    let address = other.gateway("WebTransport").await.to_string();
    let relay = Relay::start(&["--webtransport", "--webtransport-address", &address]);
    let mut talk = Talk::new([relay.join(Join::room("a")).await, relay.join(Join::room("a")).await]);
    while !other.log().contains("a WebTransport handshake failed") {
        talk.until_on("websocket").await;
    }
    talk.until_on("websocket").await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_player_whose_room_is_on_another_relay_moves_too_with_redis() {
    let redis = crate::support::Redis::start().await;
    let (holder, edge) = (redis.relay(&[]), redis.relay(&["--webtransport"]));
    let mut near = holder.join(Join::room("a")).await;
    let mut talk = Talk::new([meanwhile([&mut near], edge.join(Join::room("a"))).await, near]);
    talk.until_on("webtransport").await;
    let [far, near] = &mut talk.rooms;
    let id = near.id();
    near.set(id, fields! { "x" => -1 }).unwrap();
    play("the move has come", [far, near], |[far, _]| number(far, id, "x") == Some(-1.0)).await;
}

/// The next binary message.
async fn control(peer: &mut Peer) -> Vec<u8> {
    loop {
        if let Message::Binary(bytes) = peer.0.next().await.unwrap().unwrap() {
            return bytes.into();
        }
    }
}

/// A stranger's client that has been told of WebTransport.
async fn welcomed(relay: &Relay) -> Peer {
    let mut peer = relay.peer("/ws?room=a&webtransport").await;
    peer.say(json!({"baton": 1})).await;
    assert_eq!(peer.json().await["baton"], 1);
    assert_eq!(peer.next().await.unwrap(), "webtransport");
    peer
}

async fn offer(peer: &mut Peer) -> serde_json::Value {
    peer.send(vec![0xFD, 0]).await;
    serde_json::from_slice(&control(peer).await[2..]).unwrap()
}

#[tokio::test]
async fn only_a_welcomed_client_that_asks_is_offered_it_and_bad_control_messages_close_it() {
    let relay = Relay::start(&["--webtransport"]);
    let mut early = relay.peer("/ws?webtransport").await;
    early.send(vec![0xFD, 0]).await;
    early.expect_close(4000, "invalid").await;

    let mut unasked = relay.peer("/ws?room=a").await;
    unasked.say(json!({"baton": 1})).await;
    unasked.json().await;
    assert_eq!(unasked.json().await["n"], 1);

    for (bytes, words) in [(vec![0xFD], "unknown"), (vec![0xFD, 9], "unknown"), (vec![0xFD, 1, 7, 0, 0, 0], "skips")] {
        let mut peer = welcomed(&relay).await;
        peer.send(bytes).await;
        peer.expect_close(4000, words).await;
    }
    let mut flooder = welcomed(&relay).await;
    for _ in 0..1000 {
        flooder.send(vec![0xFD, 2]).await;
    }
    flooder.expect_close(4001, "too fast").await;
}

#[tokio::test]
async fn the_certificate_is_renewed_and_noise_on_the_port_harms_nobody() {
    let relay = Relay::start(&["--webtransport", "--webtransport-renew", "1s"]);
    let (mut room, mut peer) = (relay.join(Join::room("b")).await, welcomed(&relay).await);
    moved(&mut room).await;
    let (first, port) = (offer(&mut peer).await, relay.gateway("WebTransport").await);
    let (noise, mut random) = (UdpSocket::bind("127.0.0.1:0").unwrap(), fastrand::Rng::with_seed(1));
    for length in (0..1400).step_by(7) {
        let initial = [0xC0, 0, 0, 0, 1, 8].into_iter().chain(std::iter::repeat_with(|| random.u8(..)));
        noise.send_to(&initial.take(length).collect::<Vec<_>>(), port).unwrap();
    }
    let renewed = eventually("the hash is another", async || {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Some(offer(&mut peer).await).filter(|offer| offer["hash"] != first["hash"])
    });
    assert_ne!(meanwhile([&mut room], renewed).await["ticket"], first["ticket"]);
    let mut talk = Talk::new([relay.join(Join::room("b")).await, room]);
    talk.until_on("webtransport").await;
}

#[tokio::test]
async fn an_operators_certificate_is_checked_by_name_and_a_ticket_is_good_at_one_relay() {
    let (folder, real) = (Folder::new(), rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let chain = folder.write("chain.pem", real.cert.pem());
    let key = folder.write("key.pem", format!("\u{feff}{}", real.signing_key.serialize_pem().replace('\n', "\r\n")));
    let flags = ["--webtransport", "--webtransport-cert", &chain, "--webtransport-key", &key];
    let relay = Relay::start(&[&flags[..], &["--webtransport-address", "localhost"]].concat());
    assert_eq!(offer(&mut welcomed(&relay).await).await.get("hash"), None);
    let address = format!("localhost:{}", relay.gateway("WebTransport").await.port());
    let misled = Relay::start(&[&flags[..], &["--webtransport-address", &address]].concat());

    let bots = |relay: &Relay| {
        let mut command = baton(&["bots", &relay.url(), "--players", "1", "--json", "--datagrams"]);
        crate::support::Process(Some(command.env("SSL_CERT_FILE", &chain).env_remove("SSL_CERT_DIR").spawn().unwrap()))
    };
    let _bots = [bots(&relay), bots(&misled)];
    relay.metric_when("baton_webtransport_connections", |count| count == 1.0).await;
    relay.metric_when("baton_refusals_total{cause=\"unauthorized\"}", |count| count >= 1.0).await;
    misled.metric_when("baton_webtransport_connections", |count| count == 0.0).await;
}

#[tokio::test]
async fn settings_that_cannot_work_stop_the_start_and_say_why() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for (flags, words) in [
        (&["--webtransport", &port][..], "choose another with --webtransport"),
        (&["--webtransport", "--webtransport-cert", "Cargo.toml"], "cannot read a PEM certificate from Cargo.toml"),
        (&["--webtransport", "--webtransport-key", "key.pem"], "needs --webtransport-cert"),
        (&["--webtransport-address", "game.example"], "need --webtransport"),
        (&["--webtransport", "--webtransport-renew", "30d"], "from 1s to 1d"),
    ] {
        let output = output_of(baton(&["--port", "0"]).args(flags)).await;
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}
