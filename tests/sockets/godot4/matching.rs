//! Queues and named games.

use super::engine::Godot;
use crate::support::Relay;

#[tokio::test]
async fn players_and_parties_find_matches_in_a_named_game() {
    let relay = Relay::start(&["--game", "go=", "--enet", "0", "--match-timeout", "12000", "--lagging-after", "8000"]);
    let enet = format!("enet://{}", relay.gateway("ENet").await);
    Godot::run("matching.gd", &[&relay.url(), &enet]).passes().await;
}
