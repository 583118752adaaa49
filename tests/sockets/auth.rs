//! Who may join: passwords, tokens and origins, on both protocols.

use baton_client::{Code, Join, Status};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::ClientRequestBuilder;

use crate::support::{Peer, Proxy, Relay, baton, eventually, meanwhile, output_of, play, try_join};

const SECRET: &str = "a secret that only this test knows";
const PASSWORD: u16 = 4003;
const UNAUTHORIZED: u16 = 4004;

/// The token lasts ten minutes unless `claims` say otherwise.
fn sign(secret: &str, mut claims: Value) -> String {
    let claims = claims.as_object_mut().unwrap();
    claims.entry("exp").or_insert((get_current_timestamp() + 600).into());
    claims.retain(|_, value| !value.is_null());
    jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(secret.as_bytes())).unwrap()
}

async fn with_header(relay: &Relay, path: &str, name: &str, value: &str) -> Peer {
    Peer::connect(ClientRequestBuilder::new((relay.url() + path).parse().unwrap()).with_header(name, value)).await
}

#[tokio::test]
async fn a_token_gives_identity_and_name() {
    let relay = Relay::start(&["--auth-secret", SECRET]);
    let token = sign(SECRET, json!({"sub": 42, "name": "Ann"}));
    let room = relay.join(Join::room("a").name("Impostor").token(&format!("{token}\n"))).await;
    let me = room.player(room.id()).unwrap();
    assert_eq!((me.identity.as_deref(), me.name.as_str()), (Some("42"), "Ann"));
    relay.peer(&format!("/?token={token}")).await.place(json!({"id": 1})).await;
    with_header(&relay, "/", "Authorization", &format!("bearer {token}")).await.place(json!({"id": 2})).await;
}

#[tokio::test]
async fn a_guest_is_known_by_its_secret_and_never_mistaken_for_a_subject() {
    let relay = Relay::start(&["--auth-secret", SECRET]);
    let (secret, for_room) = (baton_client::random_secret(), sign(SECRET, json!({"room": "a"})));
    let identity = async |join: Join| {
        let room = relay.join(join).await;
        room.player(room.id()).unwrap().identity.clone()
    };
    let join = || Join::room("a").token(&for_room);
    let guest = identity(join().guest(&secret)).await.unwrap();
    assert_eq!(identity(join().guest(&format!("{secret}\r\n"))).await.unwrap(), guest);
    let stranger = identity(join()).await.unwrap();
    assert!(guest.starts_with("guest:") && stranger.starts_with("guest:") && stranger != guest);
    assert_ne!(identity(join().guest(&guest)).await.unwrap(), guest);
    assert_eq!(identity(join().no_guest()).await, None);
    assert_eq!(identity(join().token(&sign(SECRET, json!({"sub": "ann"}))).guest(&secret)).await.unwrap(), "ann");

    let posing = join().token(&sign(SECRET, json!({"sub": guest})));
    assert_eq!(try_join(&relay.url(), posing).await.err().unwrap().code, Code::Unauthorized);
    assert_eq!(try_join(&relay.url(), join().guest("short")).await.err().unwrap().code, Code::Invalid);
}

#[tokio::test]
async fn bad_tokens_are_refused_on_both_protocols() {
    let relay = Relay::start(&["--auth-secret", SECRET]);
    let now = get_current_timestamp();
    // {"alg":"none"} and {"sub":"ann"}
    let unsigned = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbm4ifQ.".to_owned();
    for (token, words) in [
        (String::new(), "needs a signed token"),
        ("nonsense".into(), "well-formed"),
        (unsigned, "well-formed"),
        (sign("another secret", json!({})), "not signed with"),
        (sign(SECRET, json!({"sub": "ann", "exp": now - 30})), "expired"),
        (sign(SECRET, json!({"exp": "never"})), "needs an exp"),
        (sign(SECRET, json!({"nbf": now + 600})), "not valid yet"),
        (sign(SECRET, json!({"sub": "ann", "exp": null})), "needs an exp"),
        (sign(SECRET, json!({"sub": "ann", "exp": now * 1000})), "milliseconds"),
        (sign(SECRET, json!({"sub": "ann", "aud": "billing"})), "--auth-audience"),
        (sign(SECRET, json!({"iss": "supabase", "role": "anon"})), "a sub or a room"),
        (sign(SECRET, json!({"room": "b"})), "another room"),
    ] {
        let error = relay.refusal(Join::room("a").token(&token)).await;
        assert!(error.code == Code::Unauthorized && error.message.contains(words), "{error}");
        relay.peer(&format!("/?room=a&token={token}")).await.expect_close(UNAUTHORIZED, words).await;
    }
    assert_eq!(relay.get("/health").await["rooms"], 0);
}

#[tokio::test]
async fn a_token_must_carry_the_audience_and_issuer_that_are_asked_for() {
    let relay = Relay::start(&[
        "--auth-secret",
        SECRET,
        "--auth-audience",
        "web, game",
        "--auth-issuer",
        "https://id.example/",
    ]);
    let token = |aud: Value, iss: Value| sign(SECRET, json!({"sub": "ann", "aud": aud, "iss": iss}));
    let issuer = || json!("https://id.example/");
    relay.join(Join::room("a").token(&token(json!(["other", "game"]), issuer()))).await;
    for (token, words) in [
        (token(json!("billing"), issuer()), "--auth-audience"),
        (token(Value::Null, issuer()), "needs an aud"),
        (token(json!("game"), json!("https://other.example/")), "--auth-issuer"),
        (token(json!("game"), Value::Null), "needs an iss"),
    ] {
        let error = relay.refusal(Join::room("a").token(&token)).await;
        assert!(error.code == Code::Unauthorized && error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn settings_that_would_guard_nothing_stop_the_start() {
    for (flags, words) in [
        (["--auth-secret", "x"], "at least 32 characters"),
        (["--auth-audience", "game"], "need --auth-secret or --auth-keys"),
        (["--auth-keys", "no-such-file.json"], "cannot use --auth-keys"),
        (["--allow-origin", "game.example:port"], "is no origin"),
    ] {
        let output = output_of(baton(&["--port", "0"]).args(flags)).await;
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }
}

#[tokio::test]
async fn a_token_that_names_a_room_leads_there() {
    let relay = Relay::start(&["--auth-secret", SECRET]);
    let token = sign(SECRET, json!({"sub": "ann", "room": "Final"}));
    assert_eq!(relay.join(Join::quick_match().token(&token)).await.info().name, "final");
    assert_eq!(relay.join(Join::room("FINAL").token(&token)).await.info().name, "final");
}

#[tokio::test]
async fn an_expired_token_keeps_its_seat_and_gets_no_other() {
    let relay = Relay::start(&["--auth-secret", SECRET]);
    let proxy = Proxy::to(relay.address).await;
    let (token, mut room) = eventually("a join is made within the leeway", async || {
        let token = sign(SECRET, json!({"sub": "ann", "exp": get_current_timestamp() - 3}));
        let room = try_join(&proxy.url(), Join::room("a").token(&token)).await;
        let room = room.inspect_err(|refusal| assert!(refusal.message.contains("expired"), "{refusal}"));
        Some((token, room.ok()?))
    })
    .await;
    let expired = eventually("the leeway is over", async || relay.try_join(Join::room("b").token(&token)).await.err());
    assert!(meanwhile([&mut room], expired).await.message.contains("expired"));
    assert_eq!(relay.refusal(Join::room("a").token(&token)).await.code, Code::Unauthorized);
    let mut pretender = relay.peer("/ws").await;
    pretender.say(json!({"baton": 1, "room": "a", "token": token, "got": 0, "secret": "0123456789abcdef"})).await;
    pretender.expect_close(4011, "expired").await;
    proxy.cut();
    play("it resumes", [&mut room], |[room]| room.stats().reconnects > 0 && room.status() == Status::Live).await;
}

#[tokio::test]
async fn only_allowed_pages_connect() {
    let relay = Relay::start(&["--allow-origin", "https://other.example, HTTPS://Game.example/"]);
    for path in ["/", "/ws"] {
        with_header(&relay, path, "Origin", "https://game.example.org")
            .await
            .expect_close(UNAUTHORIZED, "origin")
            .await;
    }
    assert!(relay.request("/rooms", "Origin: https://game.example.org\r\n").await.0.contains("403"));
    for (id, origin) in ["https://game.example", &format!("http://{}", relay.address)].into_iter().enumerate() {
        with_header(&relay, "/", "Origin", origin).await.place(json!({"id": id})).await;
    }
    relay.join(Join::room("native clients have no origin")).await;
}

#[tokio::test]
async fn a_password_holds_on_both_protocols() {
    let relay = Relay::start(&[]);
    let _ann = relay.join(Join::room("vault").password("sésame")).await;
    assert_eq!(relay.refusal(Join::room("vault")).await.code, Code::Password);
    assert_eq!(relay.refusal(Join::room("vault").password("guess").spectate()).await.code, Code::Password);
    relay.peer("/?room=vault").await.expect_close(PASSWORD, "password").await;
    relay.join(Join::room("vault").password(" se\u{301}same\n")).await;
}

#[tokio::test]
async fn guessing_is_stopped_but_a_seated_player_still_resumes() {
    let relay = Relay::start(&["--max-password-guesses", "2"]);
    let proxy = Proxy::to(relay.address).await;
    let mut ann = try_join(&proxy.url(), Join::room("vault").password("sesame")).await.unwrap();
    assert_eq!(relay.refusal(Join::room("vault").password("one")).await.code, Code::Password);
    assert_eq!(relay.refusal(Join::room("vault").password("two")).await.code, Code::Password);
    // Even the right one, or the answer would still tell a guesser.
    assert_eq!(relay.refusal(Join::room("vault").password("sesame")).await.code, Code::Limit);
    for password in ["three", "sesame"] {
        let mut pretender = relay.peer("/ws").await;
        pretender
            .say(json!({"baton": 1, "room": "vault", "password": password, "got": 0, "secret": "0123456789abcdef"}))
            .await;
        pretender.expect_close(4011, "expired").await;
    }
    proxy.cut();
    play("Ann resumes", [&mut ann], |[ann]| ann.stats().reconnects > 0 && ann.status() == Status::Live).await;
}

#[tokio::test]
async fn a_seated_player_reloads_while_others_at_its_address_guess() {
    let relay = Relay::start(&["--max-password-guesses", "1"]);
    let page = async |secret: &str| {
        let mut page = relay.peer("/ws").await;
        page.say(json!({"baton": 1, "room": "vault", "password": "sesame", "secret": secret})).await;
        page
    };
    let mut before = page("the-key-to-anns-seat").await;
    let id = before.json().await["id"].clone();
    assert_eq!(relay.refusal(Join::room("vault").password("one")).await.code, Code::Password);
    page("the-key-to-no-seat-at-all").await.expect_close(4001, "too many wrong passwords").await;
    drop(before);
    assert_eq!(page("the-key-to-anns-seat").await.json().await["id"], id);
}

#[tokio::test]
async fn secrets_reach_neither_the_log_nor_other_players() {
    let relay = Relay::start(&["--auth-secret", SECRET, "--log", "debug"]);
    let [anns, bos, token] = ["ann", "bo", "cy"].map(|sub| sign(SECRET, json!({"sub": sub})));
    let hello = |token, seat| json!({"baton": 1, "room": "a", "token": token, "password": "sesame", "secret": seat});
    let mut ann = relay.peer("/ws").await;
    ann.say(hello(&anns, "the-key-to-anns-seat")).await;
    ann.json().await;
    let mut bo = relay.peer("/ws").await;
    bo.say(hello(&bos, "the-key-to-bos-own-seat")).await;
    let mut told = String::new();
    while !told.contains("identity") {
        told += &bo.next().await.unwrap();
    }
    assert_eq!(relay.refusal(Join::room("a").token(&token).password("mistyped")).await.code, Code::Password);
    relay.peer(&format!("/?room=a&token={token}x")).await.expect_close(UNAUTHORIZED, "").await;
    relay.logged("unauthorized").await;
    let seen = [told, relay.log(), relay.request("/rooms", "").await.1].concat();
    for secret in [SECRET, &anns, &token, "sesame", "mistyped", "anns-seat"] {
        assert!(!seen.contains(secret), "{secret} is in {seen}");
    }
}
