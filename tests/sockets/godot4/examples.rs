//! The example projects, played as a user would.

use baton_client::{Join, SendOptions, Value, fields};

use super::engine::Godot;
use super::multiplayer_peer::{relay_with_tokens, tokens};
use crate::support::{Relay, number, play};

#[tokio::test]
async fn the_room_example_plays_with_a_rust_peer() {
    let relay = Relay::start(&[]);
    let godot = Godot::example("room", "example.gd", &[&relay.url(), "plaza"]);
    let mut rust = relay.join(Join::room("plaza")).await;
    let mut path = Vec::<f64>::new();
    play("each has seen the other walk", [&mut rust], |[rust]| {
        let (id, time) = (rust.id(), rust.time());
        rust.set(id, fields! { "x" => time, "y" => 1 }).unwrap();
        rust.send("wave", Value::Null, SendOptions::default().on(id)).unwrap();
        path.extend(rust.players().filter(|player| player.name == "Godot").filter_map(|p| number(rust, p.id, "x")));
        godot.has_said("PASS") && path.last().is_some_and(|x| *x > path[0] + 100.0)
    })
    .await;
}

#[tokio::test]
async fn the_rpc_example_plays_between_two_processes() {
    let relay = Relay::start(&[]);
    let players = ["Host", "Join"].map(|button| Godot::example("rpc", "example.gd", &[&relay.url(), "Friday", button]));
    for player in &players {
        player.says("PASS").await;
    }
}

#[tokio::test]
async fn the_walker_example_plays_on_a_trusted_server() {
    let (relay, [server, player]) = (relay_with_tokens(), tokens());
    let _server = Godot::example("walker", "walker.gd", &[&relay.url(), &server, "serve"]);
    Godot::example("walker", "walker.gd", &[&relay.url(), &player]).passes().await;
}
