//! `/api` in a cluster, where the relay that is asked is not the one that has the room, and when rules fail.

use baton_client::{Code, Status};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::market::{Market, as_player, saved, trade};
use crate::support::{Folder, Postgres, Proxy, Redis, Relay, meanwhile, play};

/// The status and the body.
pub async fn ask(relay: &Relay, method: &str, path: &str, body: Value) -> (u16, Value) {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let head = format!("{method} /api{path} HTTP/1.0\r\nAuthorization: Bearer admin\r\nContent-Length: {}", body.len());
    let (mut stream, mut response) = (TcpStream::connect(relay.address).await.unwrap(), String::new());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    stream.read_to_string(&mut response).await.unwrap();
    let body = response.split_once("\r\n\r\n").unwrap().1;
    (response[9..12].parse().unwrap(), serde_json::from_str(body).unwrap_or_default())
}

#[tokio::test]
async fn any_relay_of_a_cluster_reaches_every_room_and_player() {
    let (postgres, redis) = tokio::join!(Postgres::start(), Redis::start());
    let market = Market::at(&postgres.url());
    let flags = ["--redis", &redis.url(), "--lease", "2000", "--admin-token", "admin"];
    let [holder, other] = [(); 2].map(|()| market.relay(&flags));
    for relay in [&holder, &other] {
        relay.get_when("/ready", |ready| ready["ready"] == true).await;
    }
    assert_eq!(ask(&holder, "POST", "/rooms", json!({ "name": "den", "maxPlayers": 3 })).await.0, 201);
    assert_eq!(ask(&other, "POST", "/rooms", json!({ "name": "den" })).await.0, 409);
    let mut ann = holder.join(as_player("ann", "den")).await;
    trade(&mut ann, 1).await;
    let gold = saved(&ann, "gold");

    meanwhile([&mut ann], async {
        let (_, rooms) = ask(&other, "GET", "/rooms", Value::Null).await;
        assert_eq!([&rooms[0]["name"], &rooms[0]["maxPlayers"]], [&json!("den"), &json!(3)]);
        assert_eq!(ask(&other, "GET", "/rooms/den", Value::Null).await.1["roster"][0]["identity"], "ann");
        let gift = json!({ "name": "gift", "payload": 50 });
        assert_eq!(ask(&other, "POST", "/rooms/den/messages", gift).await, (200, json!({ "answer": 1 })));
        // The answer came after the save.
        assert_eq!(ask(&other, "GET", "/players/ann", Value::Null).await.1["saved"]["gold"], gold + 50.0);
        assert_eq!(other.get("/scores/trades").await[0]["identity"], "ann");
        assert_eq!(ask(&other, "PUT", "/players/ann/ban", json!({ "reason": "cheating" })).await.0, 200);
    })
    .await;
    play("the ban ends the seat", [&mut ann], |[ann]| matches!(ann.status(), Status::Closed)).await;
    let refusal = other.refusal(as_player("ann", "inn")).await;
    assert_eq!((refusal.code, &*refusal.message), (Code::Refused, "banned: cheating"));

    assert_eq!(ask(&holder, "DELETE", "/players/ann/ban", Value::Null).await.0, 204);
    let mut ann = holder.join(as_player("ann", "inn")).await;
    let mut bo = holder.join(as_player("bo", "inn")).await;
    assert_eq!(meanwhile([&mut ann, &mut bo], ask(&other, "DELETE", "/players/ann", Value::Null)).await.0, 204);
    assert_eq!(market.stored("ann").await, (None, 0.0, None));
    assert_eq!(meanwhile([&mut bo], ask(&other, "DELETE", "/rooms/inn", Value::Null)).await.0, 204);
    play("the room closes", [&mut bo], |[bo]| matches!(bo.status(), Status::Closed)).await;
    assert_eq!(ask(&other, "GET", "/rooms/inn", Value::Null).await.0, 404);
}

#[tokio::test]
async fn in_postgres_a_message_that_failing_rules_lose_is_not_answered_as_done() {
    let (folder, postgres) = (Folder::new(), Postgres::start().await);
    let rules = "export default {
        saved: { gold: 0 },
        backend(world) { world.players[0].saved.gold = 50; },
        tick(world) { while (world.players[0]?.saved.gold); },
    }";
    let (market, proxy) = (Market::at(&postgres.url()), Proxy::to(([127, 0, 0, 1], postgres.port).into()).await);
    let flags = ["--game", &folder.write("rules.js", rules), "--admin-token", "admin", "--checkpoint-interval", "50"];
    let relay = Market::at(&Postgres::url_at(proxy.address.port())).relay(&flags);
    let mut ann = relay.join(as_player("ann", "den")).await;
    // A save that is under way holds back the one that would have the gift.
    proxy.hold_answers(true);
    meanwhile([&mut ann], tokio::time::sleep(std::time::Duration::from_millis(1200))).await;
    let ((status, body), ()) =
        tokio::join!(ask(&relay, "POST", "/rooms/den/messages", json!({ "name": "gift" })), async {
            play("the rules have failed", [&mut ann], |[ann]| ann.status() == Status::Closed).await;
            proxy.hold_answers(false);
        });
    market.is_free("ann").await;
    let is_stored = market.stored("ann").await.0.is_some_and(|saved| saved.number("gold") == 50.0);
    println!("stored: {is_stored}");
    assert_eq!((status, body["code"].as_str()), if is_stored { (200, None) } else { (500, Some("rules")) });
}

#[tokio::test]
async fn a_room_whose_rules_have_failed_says_so_and_can_be_closed() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}/game.db", folder.path()));
    let newer = folder.write("rules.js", "export default { version: 2 }");
    let relay = market.relay(&["--admin-token", "admin", "--game", &newer]);
    assert_eq!(ask(&relay, "POST", "/rooms", json!({ "name": "den", "persist": true })).await.0, 201);
    drop(relay);

    let relay = market.relay(&["--admin-token", "admin"]);
    for (method, path, body) in
        [("GET", "/rooms/den", Value::Null), ("POST", "/rooms/den/messages", json!({ "name": "a" }))]
    {
        let (status, error) = ask(&relay, method, path, body).await;
        assert_eq!((status, error["code"].as_str()), (500, Some("rules")));
    }
    assert_eq!(ask(&relay, "DELETE", "/rooms/den", Value::Null).await.0, 204);
    assert_eq!(ask(&relay, "GET", "/rooms/den", Value::Null).await.0, 404);
    relay.join(as_player("ann", "den")).await;
}
