//! Several games on one relay, and on a cluster.

use baton_client::{Code, Join, Mode, SendOptions, Status};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::api::ask;
use crate::support::market::{RULES, saved, trade};
use crate::support::{Folder, Redis, Relay, meanwhile, number, play};

const ANN: &str = "the secret of a guest called Ann";

fn ann(game: &str) -> Join {
    Join::room("main").game(game).guest(ANN)
}

#[tokio::test]
async fn each_game_has_its_own_rooms_data_boards_and_bans() {
    let (folder, recordings, hook) = (Folder::new(), Folder::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (games, url) =
        (format!("north={RULES}, South={RULES},draw="), format!("http://{}", hook.local_addr().unwrap()));
    let stores = ["--game", &games, "--state", folder.path(), "--record", recordings.path()];
    let backend = ["--admin-token", "admin", "--webhook", &url, "--webhook-secret", &"A".repeat(32)];
    let start = || Relay::start(&[stores, backend].concat());
    let mut relay = start();
    let (mut north, mut south) = (relay.join(ann("north")).await, relay.join(ann(" SOUTH ")).await);
    let (mut draw, mut nameless) = (relay.join(ann("draw")).await, relay.join(Join::room("main")).await);
    let modes = [&north, &south, &draw, &nameless].map(|room| (room.info().mode, room.players().count()));
    assert_eq!(modes, [(Mode::Dedicated, 1), (Mode::Dedicated, 1), (Mode::None, 1), (Mode::None, 1)]);
    let refusal = relay.refusal(ann("west")).await;
    assert!(refusal.code == Code::Missing && refusal.message.contains("--game west=FILE"), "{refusal}");

    trade(&mut north, 2).await;
    let identity = north.players().next().unwrap().identity.clone().unwrap();
    meanwhile([&mut north, &mut south, &mut draw, &mut nameless], async {
        relay.get_when("/scores/trades?game=north", |board| board[0]["value"] == 2).await;
        assert_eq!(relay.get("/scores/trades?game=south").await, json!([]));
        let (mut post, mut request) = (hook.accept().await.unwrap().0, Vec::new());
        while !request.ends_with(b"}}") {
            assert_ne!(post.read_buf(&mut request).await.unwrap(), 0);
        }
        assert!(String::from_utf8_lossy(&request).contains(r#""game":"north","room":"main""#));
        post.write_all(b"HTTP/1.1 204 OK\r\n\r\n").await.unwrap();

        assert_eq!(relay.get("/rooms?game=draw").await.as_array().unwrap().len(), 1);
        assert_eq!(relay.get("/rooms?game=west").await["code"], "missing");
        assert_eq!(ask(&relay, "GET", "/rooms?game=north", Value::Null).await.1.as_array().unwrap().len(), 1);
        relay.metric_when("baton_players{game=\"south\"}", |players| players == 1.0).await;
        let (_, seen) =
            relay.request("/inspect/api/room?game=south&room=main", "Authorization: Bearer admin\r\n").await;
        assert!(seen.contains("dedicated"), "{seen}");
        assert_eq!(ask(&relay, "PUT", &format!("/players/{identity}/ban?game=south"), Value::Null).await.0, 200);
    })
    .await;
    play("the ban ends one seat", [&mut south, &mut north], |[south, _]| south.status() == Status::Closed).await;
    assert_eq!(relay.refusal(ann("south")).await.code, Code::Refused);
    assert_eq!(north.status(), Status::Live);
    meanwhile([&mut north, &mut draw, &mut nameless], relay.logged(r#"banned through /api game="south""#)).await;

    draw.set(draw.id(), baton_client::fields! { "x" => 7 }).unwrap();
    let mut witness = meanwhile([&mut draw], relay.join(Join::room("main").game("draw"))).await;
    play("the write arrives", [&mut draw, &mut witness], |[draw, it]| number(it, draw.id(), "x") == Some(7.0)).await;
    relay.signal("TERM");
    assert!(relay.exit().await.success());
    assert!(recordings.files("baton").iter().any(|file| file.to_str().unwrap().ends_with("Z-draw-main.baton")));
    let relay = start();
    assert_eq!(relay.join(ann("draw")).await.me().unwrap().state().number("x"), 7.0);
    assert_eq!(relay.join(Join::room("main")).await.players().count(), 2);
    assert_eq!(saved(&relay.join(ann("north")).await, "trades"), 2.0);
}

#[tokio::test]
async fn rules_that_hang_close_only_their_own_games_room_and_a_token_opens_only_its_game() {
    let (folder, secret) = (Folder::new(), "s".repeat(32));
    let bad = format!("bad={}", folder.write("bad.js", "export default { message() { for (;;); } }"));
    let good = "export default { join() { console.log('hello'); }, tick(w) { w.shared.add('ticks'); } }";
    let good = format!("good={}", folder.write("good.js", good));
    let relay = Relay::start(&["--game", &bad, "--game", &good, "--auth-secret", &secret]);
    let claiming = |game: Value| {
        let claims = json!({ "sub": "ann", "game": game, "exp": get_current_timestamp() + 600 });
        let token = jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.as_bytes()));
        Join::room("main").token(&token.unwrap())
    };
    let holder = |game: &str| claiming(game.into());
    for game in [json!("bad"), json!(["bad"]), json!(7)] {
        assert_eq!(relay.refusal(claiming(game).game("good")).await.code, Code::Unauthorized);
    }
    let (mut bad, mut good) = (relay.join(holder("bad")).await, relay.join(holder("good").game("good")).await);
    (0..8).for_each(|_| assert!(bad.send("hang", (), SendOptions::default()).unwrap()));
    play("the bad room closes", [&mut bad, &mut good], |[bad, _]| bad.status() == Status::Closed).await;
    let ticks = number(&good, baton_client::SHARED, "ticks");
    play("the good one ticks on", [&mut good], |[good]| number(good, baton_client::SHARED, "ticks") > ticks).await;
    relay.metric_when("baton_rules_errors_total{game=\"bad\"}", |errors| errors > 0.0).await;
    relay.metric_when("baton_rules_errors_total{game=\"good\"}", |errors| errors == 0.0).await;
    relay.logged("game=\"bad\"").await;
    relay.logged(r#"room{game="good" room="main"}: rules line="hello""#).await;
}

#[tokio::test]
async fn games_stay_apart_across_a_cluster() {
    let redis = Redis::start().await;
    let [one, other] = [(); 2].map(|()| redis.relay(&["--lease", "2000", "--game", "go=,draw="]));
    let mut go = one.join(Join::quick_match().game("go")).await;
    let code = go.info().name.clone();
    meanwhile([&mut go], async {
        assert_eq!(other.get_when("/rooms?game=go", |rooms| rooms[0].is_object()).await[0]["name"], code);
        assert_eq!(other.get("/rooms").await, json!([]));
        assert_eq!(other.refusal(Join::room(&code).game("draw")).await.code, Code::Invalid);
        assert_eq!(other.join(Join::quick_match().game("draw")).await.players().count(), 1);
        assert_eq!(other.join(Join::quick_match().game("go")).await.players().count(), 2);
        let _rooms = (one.join(Join::room("den")).await, other.join(Join::room("den").game("go")).await);
        assert_eq!(redis.ask(&["EXISTS", "baton:room:den", "baton:game:go:room:den"]), "2");
    })
    .await;
}
