//! A hostile peer in a room with rules.

use std::time::Duration;

use baton_client::Id;
use fastrand::Rng;
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::Message;

use crate::junk::{bad_request, mangle};

/// One visit, until the relay has had enough of it or restarts. It gives `None` if it was not let in.
pub async fn visit(url: &str, game: &str, room: &str, random: &mut Rng) -> Option<()> {
    let (mut socket, _) = connect_async(format!("{url}/ws")).await.ok()?;
    let hello = json!({"baton": 1, "game": game, "room": room, "name": "heckler", "guest": "the heckler's secret"});
    socket.send(Message::text(hello.to_string())).await.ok()?;
    let me = loop {
        let message = socket.next().await?.ok()?;
        if let Ok(welcome) = serde_json::from_slice::<Value>(&message.into_data()) {
            break Id(welcome["id"].as_u64()?);
        }
    };
    for seq in 1..=20 {
        let request = match random.u8(..4) {
            0 => json!({"op": "send", "name": "rob"}),
            1 => json!({"op": "input", "seq": seq, "command": {"dx": 1e300, "fire": true}}),
            _ => bad_request(random, me),
        };
        let message = mangle(random, json!({"events": [request]}).to_string().into());
        if socket.send(Message::binary(message)).await.is_err() {
            break;
        }
        sleep(Duration::from_millis(40)).await;
    }
    Some(())
}
