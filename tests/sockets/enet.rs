//! Sessions over ENet.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use baton_client::{Code, Join, Presence, Room, SendOptions, SpawnOptions, Status, fields};
use serde_json::{Value, json};

use crate::support::{Relay, Stranger, UdpProxy, baton, meanwhile, messages, number, output_of, play, try_join};

async fn start(flags: &[&str]) -> (Relay, SocketAddr) {
    let relay = Relay::start(&[&["--enet", "0"][..], flags].concat());
    let address = relay.gateway("ENet").await;
    (relay, address)
}

async fn join(url: &str) -> Room {
    try_join(url, Join::room("a")).await.unwrap()
}

#[tokio::test]
async fn a_fifth_of_the_datagrams_are_lost_and_no_message_is() {
    const COUNT: u64 = 300;
    let (relay, address) = start(&[]).await;
    let proxy = UdpProxy::to(address, 20).await;
    let (mut far, mut near) = (join(&proxy.url()).await, relay.join(Join::room("a")).await);
    proxy.lose(0.2);
    let (mut sent, mut heard) = (0, [Vec::<u64>::new(), Vec::new()]);
    play("each has all of the other's", [&mut far, &mut near], |rooms| {
        sent += 1;
        for (room, heard) in rooms.iter_mut().zip(&mut heard) {
            if sent <= COUNT {
                assert!(room.send("n", sent, SendOptions::default()).unwrap());
                room.set(room.id(), fields! { "x" => sent }).unwrap();
            }
            heard.extend(messages(room));
        }
        heard.iter().all(|heard| heard.last() == Some(&COUNT))
    })
    .await;
    assert!(heard.iter().all(|heard| heard.iter().copied().eq(1..=COUNT)));

    // With no message to carry it, the last move has only the unreliable channel.
    let ids = [far.id(), near.id()];
    [&mut far, &mut near].into_iter().for_each(|room| room.set(room.id(), fields! { "x" => -1 }).unwrap());
    play("both have the last move", [&mut far, &mut near], |rooms| {
        rooms.iter().all(|room| ids.iter().all(|&id| number(room, id, "x") == Some(-1.0)))
    })
    .await;
    assert!(proxy.dropped() > 20);
}

#[tokio::test]
async fn state_flows_while_a_reliable_packet_is_being_lost() {
    let (relay, address) = start(&[]).await;
    let proxy = UdpProxy::to(address, 0).await;
    let (mut mover, mut sender) = (relay.join(Join::room("a")).await, relay.join(Join::room("a")).await);
    let (mut far, id) = (join(&proxy.url()).await, mover.id());
    let mut step = async |x: i32, far: &mut Room, sender: &mut Room| {
        mover.set(id, fields! { "x" => x }).unwrap();
        play("the move arrives", [&mut mover, far, sender], |[_, far, _]| number(far, id, "x") == Some(x.into())).await;
    };
    // The first use of a field's name travels reliably.
    for x in -5..0 {
        step(x, &mut far, &mut sender).await;
    }
    proxy.drop_if(|datagram| datagram.windows(7).any(|bytes| bytes == b"UNLUCKY"));
    sender.send("UNLUCKY", 1, SendOptions::default()).unwrap();
    play("it is lost", [&mut sender, &mut far], |_| proxy.dropped() > 0).await;
    for x in 0..10 {
        step(x, &mut far, &mut sender).await;
    }
    assert!(messages(&mut far).is_empty());
    proxy.lose(0.0);
    play("it arrives after all", [&mut far], |[far]| messages(far) == [1]).await;
}

#[tokio::test]
async fn a_peer_behind_a_silent_proxy_lags_is_away_and_then_resumes() {
    let (relay, address) = start(&["--away-after", "5000"]).await;
    let proxy = UdpProxy::to(address, 0).await;
    let (mut witness, mut far) = (relay.join(Join::room("a")).await, join(&proxy.url()).await);
    let (id, last_heard) = (far.id(), Instant::now());
    far.send("n", 0, SendOptions::default()).unwrap();
    play("it is heard", [&mut far, &mut witness], |[_, witness]| messages(witness) == [0]).await;
    proxy.lose(1.0);
    for (presence, after) in [(Presence::Lagging, 2), (Presence::Away, 5)] {
        play("it is missed", [&mut far, &mut witness], |[_, room]| room.player(id).unwrap().presence == presence).await;
        assert!(last_heard.elapsed() >= Duration::from_secs(after));
    }
    far.send("n", 1, SendOptions::default()).unwrap();
    proxy.lose(0.0);
    play("it is back", [&mut far, &mut witness], |[_, witness]| messages(witness) == [1]).await;
    assert_eq!((far.id(), witness.player(id).unwrap().presence), (id, Presence::Live));
}

#[tokio::test]
async fn a_kicked_peer_that_polls_late_has_the_last_message_and_the_reason() {
    let (relay, address) = start(&[]).await;
    let (mut leader, mut victim) = (relay.join(Join::room("a")).await, join(&format!("enet://{address}")).await);
    let id = victim.id();
    play("the leader sees it", [&mut leader, &mut victim], |[leader, _]| leader.player(id).is_some()).await;
    leader.send("n", 7, SendOptions::default()).unwrap();
    leader.kick(id, "camping").unwrap();
    play("it is out", [&mut leader], |[leader]| leader.player(id).is_none()).await;
    play("it is told", [&mut victim], |[victim]| victim.status() == Status::Closed).await;
    let error = victim.error().unwrap().clone();
    assert!(error.code == Code::Kicked && error.message.contains("camping"), "{error}");
    assert_eq!(messages(&mut victim), [7]);
}

#[tokio::test]
async fn the_last_message_before_a_leave_survives_loss() {
    let (relay, address) = start(&[]).await;
    let proxy = UdpProxy::to(address, 0).await;
    let (mut witness, mut far) = (relay.join(Join::room("a")).await, join(&proxy.url()).await);
    let mut lost = 0;
    proxy.drop_if(move |datagram| {
        lost += usize::from(datagram.windows(4).any(|bytes| bytes == b"last"));
        lost == 1
    });
    far.send("last", 9, SendOptions::default()).unwrap();
    drop(far);
    play("it arrives", [&mut witness], |[witness]| messages(witness) == [9]).await;
    play("the seat is free", [&mut witness], |[witness]| witness.players().count() == 1).await;
    assert!(proxy.dropped() > 0);
}

#[tokio::test]
async fn a_large_room_is_joined_through_loss() {
    const ROCKS: usize = 2000;
    let (relay, address) = start(&[]).await;
    let mut owner = relay.join(Join::room("a")).await;
    let mut spawned = 0;
    play("the room is built", [&mut owner], |[owner]| {
        while spawned < ROCKS && owner.stats().queued_bytes < 500_000 {
            owner.spawn("rock", fields! { "note" => format!("{spawned:>1000}") }, SpawnOptions::default()).unwrap();
            spawned += 1;
        }
        spawned == ROCKS && owner.stats().queued_bytes == 0
    })
    .await;
    owner.set(owner.id(), fields! { "map" => "x".repeat(200_000) }).unwrap();
    let proxy = UdpProxy::to(address, 5).await;
    proxy.lose(0.02);
    let mut late = meanwhile([&mut owner], join(&proxy.url())).await;
    assert_eq!((late.entities().count(), late.stats().reconnects), (ROCKS, 0));
    let id = owner.id();
    play("the large field is there", [&mut late, &mut owner], |[late, _]| {
        late.entity(id).unwrap().state().get("map").is_some()
    })
    .await;
}

#[tokio::test]
async fn a_stranger_speaks_json_on_one_channel_and_its_faults_are_named() {
    let (mut relay, address) = start(&["--max-message-bytes", "4096"]).await;
    let mut witness = join(&format!(" ENET://localhost:{}/ ", address.port())).await;
    let noise = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for length in 0..300 {
        noise.send_to(&(0..length).map(|_| random.u8(..)).collect::<Vec<_>>(), address).unwrap();
    }
    let story = async {
        let hello = json!({"baton": 1, "room": "a"}).to_string();
        for (fault, code, words) in [(vec![b'{'], 4000, "invalid"), (vec![b' '; 5000], 4001, "4096 bytes")] {
            let mut stranger = Stranger::connect(address).await;
            stranger.send(hello.as_bytes());
            assert_eq!(stranger.json().await["room"], "a");
            stranger.send(&fault);
            stranger.expect_close(code, words).await;
        }
        let mut stranger = Stranger::connect(address).await;
        stranger.send(hello.as_bytes());
        let id = stranger.json().await["id"].as_u64().unwrap();
        stranger.send(json!({"n": 1, "updates": [{"id": id, "set": {"x": 5}}]}).to_string().as_bytes());
        stranger.0.flush();
        (stranger, id)
    };
    let (mut stranger, id) = meanwhile([&mut witness], story).await;
    play("the stranger is seen", [&mut witness], |[witness]| number(witness, baton_client::Id(id), "x") == Some(5.0))
        .await;
    assert_eq!(witness.stats().reconnects, 0);

    relay.signal("TERM");
    meanwhile([&mut witness], stranger.expect_close(1012, "restart")).await;
    assert!(relay.exit().await.success());
}

#[tokio::test]
async fn refusals_and_wrong_addresses_say_why() {
    let (relay, address) = start(&[]).await;
    let url = format!("enet://{address}");
    let _owner = relay.join(Join::room("a").password("open")).await;
    assert_eq!(try_join(&url, Join::room("a")).await.err().unwrap().code, Code::Password);
    for malformed in ["enet://", "enet://localhost:port", "enet://localhost:99999"] {
        assert_eq!(Join::room("a").connect(malformed).err().unwrap().code, Code::Invalid, "{malformed}");
    }
    let second = output_of(&mut baton(&["--port", "0", "--enet", &address.port().to_string()])).await;
    assert!(String::from_utf8_lossy(&second.stderr).contains("another with --enet"), "{second:?}");
    drop(relay);
    let error = try_join(&url, Join::room("a")).await.err().unwrap();
    assert!(error.code == Code::Unreachable && error.message.contains("--enet"), "{error}");
}

#[tokio::test]
async fn bots_play_over_enet() {
    let (_relay, address) = start(&[]).await;
    let url = format!("enet://{address}");
    let output = output_of(&mut baton(&["bots", &url, "--rooms", "2", "--seconds", "1", "--json"])).await;
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["updatesSeen"].as_f64().unwrap() > 0.0, "{report}");
}
