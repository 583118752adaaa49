//! What a stranger cannot read, use up or keep from others.

use std::time::Instant;

use baton_client::{Code, Join, fields};
use serde_json::json;

use crate::support::queues::{hear, hello, patient_relay, secret};
use crate::support::{Folder, Relay, Stranger, number, play, try_join};

#[tokio::test]
async fn the_key_of_webtransport_is_not_served_with_the_folder_that_it_is_in() {
    let (folder, own) = (Folder::new(), rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let key = folder.write("key.pem", own.signing_key.serialize_pem());
    let both = folder.write("both.pem", own.cert.pem() + &own.signing_key.serialize_pem());
    folder.write("other.pem", "public");
    let tls = ["--webtransport", "0", "--webtransport-cert", &both, "--webtransport-key", &key];
    let relay = Relay::start(&[&["--web", folder.path()], &tls[..]].concat());
    for (path, status) in [("/key.pem", 404), ("/both.pem", 404), ("/other.pem", 200)] {
        assert!(relay.request(path, "").await.0.starts_with(&format!("http/1.1 {status}")), "{path}");
    }
}

#[tokio::test]
async fn wrong_tokens_never_shut_out_a_long_admin_token() {
    let (folder, token) = (Folder::new(), "0123456789abcdef".repeat(2));
    let relay = Relay::start(&["--admin-token", &token, "--max-password-guesses", "1", "--state", folder.path()]);
    for (given, status) in [("wrong", 401), ("wrong", 401), (&token, 200)] {
        let head = relay.request("/api/rooms", &format!("Authorization: Bearer {given}\r\n")).await.0;
        assert!(head.starts_with(&format!("http/1.1 {status}")), "{head}");
    }
}

#[tokio::test]
async fn what_an_enet_peer_sends_while_nobody_reads_is_limited_in_bytes() {
    let relay = patient_relay(&["--enet", "0", "--max-message-bytes", "2048", "--max-backlog-bytes", "1024"]);
    let address = relay.gateway("ENet").await;

    // What has been read no longer counts.
    let mut player = try_join(&format!("enet://{address}"), Join::room("den")).await.unwrap();
    let (mut witness, id) = (relay.join(Join::room("den")).await, player.id());
    for n in 0..30 {
        player.set(id, fields! { "n" => n, "note" => format!("{n:>700}") }).unwrap();
        play("it is read", [&mut player, &mut witness], |[_, room]| number(room, id, "n") == Some(n.into())).await;
    }

    // Ann's join is held for Bo's, which never comes.
    let duel = || json!({ "queue": { "name": "duel", "players": 2 } });
    let (mut ann, _bo) = (hello(&relay, "ann", "", duel()).await, hello(&relay, "bo", "", duel()).await);
    hear(&mut ann, "matched").await;
    let mut held = Stranger::connect(address).await;
    held.send(
        json!({ "baton": 1, "matched": "duel", "guest": secret("ann"), "secret": secret("ann") })
            .to_string()
            .as_bytes(),
    );
    (0..30).for_each(|_| held.send(&[b' '; 1000]));
    held.expect_close(4001, "18432 bytes").await;
}

#[tokio::test]
async fn a_party_counts_as_a_guess_at_a_code() {
    let relay = Relay::start(&["--address-header", "X-Real-IP", "--max-code-guesses", "1"]);
    for (party, code, words) in [("FFFF001", 4004, "no seat"), ("FFFF002", 4001, "too many room codes")] {
        let keys = json!({ "queue": { "name": "duel", "players": 2 }, "party": party });
        hello(&relay, "cy", "203.0.113.7", keys).await.expect_close(code, words).await;
    }
}

#[tokio::test]
async fn guessing_at_a_sleeping_room_neither_wakes_it_each_time_nor_gets_more_tries() {
    let folder = Folder::new();
    let relay = Relay::start(&["--state", folder.path(), "--keep-seat-after-close", "0"]);
    let asleep = async || relay.get_when("/health", |health| health["rooms"] == 0).await;
    drop(relay.join(Join::room("vault").persist().password("sesame")).await);
    asleep().await;
    let started = Instant::now();
    for _ in 0..10 {
        assert_eq!(relay.refusal(Join::room("vault").password("guess")).await.code, Code::Password);
        let keys = json!({ "queue": { "name": "duel", "players": 2 }, "party": "vault" });
        hello(&relay, "cy", "", keys).await.expect_close(4004, "no seat").await;
    }
    let most = 1 + started.elapsed().as_secs() / 3;
    asleep().await;
    relay.metric_when(r#"baton_checkpoints_total{outcome="restored"}"#, |woken| woken <= most as f64).await;
    assert_eq!(relay.refusal(Join::room("vault").password("sesame")).await.code, Code::Limit);
}
