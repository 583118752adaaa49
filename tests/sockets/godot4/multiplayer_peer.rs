//! Godot's own RPCs, spawners and synchronisers, through the relay.

use std::time::Duration;

use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::json;
use tokio::time::sleep;

use super::engine::Godot;
use super::room::lossy_enet;
use crate::support::{Folder, Proxy, Relay, baton, lasting_port};

const SECRET: &str = "a secret that only this test knows";

pub fn relay_with_tokens() -> Relay {
    Relay::start(&["--auth-secret", SECRET])
}

/// The tokens of a trusted server and of its players, for the room `arena`.
pub fn tokens() -> [String; 2] {
    [true, false].map(|server| {
        let claims = json!({"room": "arena", "server": server, "exp": get_current_timestamp() + 3600});
        jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(SECRET.as_bytes())).unwrap()
    })
}

#[tokio::test]
async fn it_behaves_like_godots_enet_peer_over_websocket() {
    let relay = Relay::start(&[]);
    Godot::run("peer.gd", &[&relay.url()]).passes().await;
}

#[tokio::test]
async fn it_behaves_like_godots_enet_peer_over_lossy_enet() {
    let (_relay, proxy) = lossy_enet().await;
    Godot::run("peer.gd", &[&proxy.url()]).passes().await;
}

#[tokio::test]
async fn it_rides_out_cuts_and_notices_crashes() {
    let relay = Relay::start(&[]);
    let proxy = Proxy::to(relay.address).await;
    let godot = Godot::run("peer_cuts.gd", &[&relay.url(), &proxy.url()]);
    godot.says("connected").await;
    let cuts = async {
        while !godot.has_said("counted") {
            proxy.freeze();
            sleep(Duration::from_millis(100)).await;
            proxy.cut();
            sleep(Duration::from_millis(500)).await;
        }
    };
    tokio::join!(cuts, godot.passes());
}

#[tokio::test]
async fn a_trusted_server_cannot_be_cheated() {
    let (relay, [server, player]) = (relay_with_tokens(), tokens());
    Godot::run("server.gd", &[&relay.url(), &server, &player]).passes().await;
}

#[tokio::test]
async fn a_game_goes_on_when_the_relay_is_killed_and_restarts() {
    let folder = Folder::new();
    let start = |port: u16| {
        let flags = ["--port", &port.to_string(), "--state", folder.path(), "--checkpoint-interval", "200"];
        Relay::run(&mut baton(&flags))
    };
    let mut relay = start(lasting_port());
    let godot = Godot::run("peer_restart.gd", &[&relay.url(), folder.path()]);
    godot.says("saved").await;
    relay.signal("KILL");
    relay.exit().await;
    let _relay = start(relay.address.port());
    godot.passes().await;
}
