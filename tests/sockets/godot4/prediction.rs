//! The predictor, under each kind of authority.

use super::engine::{Godot, scripts};
use crate::support::Relay;

#[tokio::test]
async fn a_body_answers_at_once_and_obeys_its_server() {
    let relay = Relay::start(&[]);
    Godot::run("prediction.gd", &[&relay.url()]).passes().await;
}

#[tokio::test]
async fn a_body_answers_at_once_and_obeys_the_rules() {
    let relay = Relay::start(&["--game", scripts().join("prediction.js").to_str().unwrap()]);
    Godot::run("prediction_rules.gd", &[&relay.url()]).passes().await;
}
