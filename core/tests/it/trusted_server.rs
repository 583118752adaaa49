//! A trusted server is host and leader for as long as its room lives, whatever players try.

use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{
    Admission, Code, Declaration, Hello, JoinOptions, Presence, Result, Room, RoomConfig, SHARED, Schema, SendOptions,
    SpawnOptions, Status, Value, fields,
};
use serde_json::json;

use crate::script::Script;
use crate::support::{Bench, messages, payloads, send, with};

fn enter(sim: &mut Sim, claim: impl Into<Value>, edit: impl FnOnce(&mut JoinOptions)) -> Result<Who> {
    let mut options = JoinOptions::room("main");
    edit(&mut options);
    let who = sim.add(options);
    sim.identify(who, "one sub for all");
    sim.set_claims(who, fields! { "server" => claim.into() }.into());
    sim.await_join(who)
}

fn served() -> (Sim, Who) {
    let mut sim = Sim::new(Network::new(60.0, 10.0, 0.0), 1);
    let server = enter(&mut sim, true, |join| join.max_players = Some(2)).unwrap();
    (sim, server)
}

fn holds_both_roles(sim: &Sim, who: Who) -> bool {
    [sim.room().info().host, sim.room().info().leader] == [Some(sim.id(who)); 2]
}

fn code(sim: &Sim, who: Who) -> Option<Code> {
    sim.client(who).error().filter(|_| sim.client(who).status() == Status::Closed).map(|error| error.code)
}

#[test]
fn it_leads_with_no_seat_and_speaks_with_authority() {
    let (mut sim, server) = served();
    let [ann, bo] = ["ann", "bo"].map(|name| sim.join(name));
    sim.run(500.0);
    assert!(holds_both_roles(&sim, server));
    assert_eq!(sim.client(ann).players().map(|player| player.slot).collect::<Vec<_>>(), [1, 2]);
    let flag = sim.spawn(server, "flag", fields! { "x" => 5 });
    send(&mut sim, server, "go", 1, SendOptions::default());
    let id = sim.id(bo);
    sim.act(server, |client, _| client.kick(id, "idle")).unwrap();
    sim.settle();
    assert_eq!((sim.seen_by(ann, flag, "x"), code(&sim, bo)), (Some(5.into()), Some(Code::Kicked)));
    assert!(messages(&mut sim, ann)[0].authority);
}

#[test]
fn no_player_can_pass_for_it_kick_it_or_clamp_what_it_writes() {
    let (mut sim, server) = served();
    let fields = Schema::new().with("flag", "x", Declaration::range(0.0, 1.0, 1.0));
    let cheat =
        enter(&mut sim, "true", |join| (join.data, join.fields) = (fields! { "server" => true }.into(), fields));
    let (cheat, flag) = (cheat.unwrap(), sim.spawn(server, "flag", fields! { "x" => 5 }));
    let (now, id) = (sim.now(), sim.id(server));
    let hello = Hello::decode(br#"{"baton":1,"server":true}"#).unwrap();
    let connection = sim.room_mut().connect(now, &hello, Admission::default()).unwrap();
    let frame = json!({"events": [{"op": "kick", "player": id}, {"op": "configure", "settings": {"locked": true}}]});
    sim.room_mut().handle_message(now, connection, frame.to_string().as_bytes());
    assert!(!sim.room_mut().kick(now, id, "from the inspector"));
    sim.settle();
    assert!(holds_both_roles(&sim, server) && !sim.room().info().locked && code(&sim, server).is_none());
    assert_eq!(sim.seen_by(cheat, flag, "x"), Some(5.into()));
}

#[test]
fn no_player_can_bring_rules_to_its_empty_room() {
    let (mut sim, _) = served();
    let (now, hello) = (sim.now(), Hello::decode(br#"{"baton":1,"hz":30,"rules":7}"#).unwrap());
    assert_eq!(sim.room_mut().connect(now, &hello, Admission::default()).unwrap_err().code, Code::Version);
    sim.join("ann");
    assert_eq!(sim.room().info().hz, 0);
}

#[test]
fn a_crowd_that_floods_it_waits_and_does_not_end_the_room() {
    for dark in [false, true] {
        let config = with(|config: &mut RoomConfig| config.limits.backlog_bytes = 32 << 10);
        let mut sim = Sim::with_config(config, Network::new(20.0, 0.0, 0.0), 1);
        let (server, ann) = (enter(&mut sim, true, |_| {}).unwrap(), sim.join("ann"));
        let (now, hello) = (sim.now(), Hello::decode(br#"{"baton":1,"spectate":true}"#).unwrap());
        let crowd = [(); 12].map(|()| sim.room_mut().connect(now, &hello, Admission::default()).unwrap());
        let flood =
            json!({"op": "send", "name": "flood", "payload": "#".repeat(200_000), "options": {"to": sim.id(server).0}});
        let frame = json!({"n": 1, "events": [flood]}).to_string();
        sim.black_out(server, dark);
        crowd.into_iter().for_each(|connection| sim.room_mut().handle_message(now, connection, frame.as_bytes()));
        sim.run(2000.0);
        sim.black_out(server, false);
        assert_eq!(code(&sim, ann), None);
        send(&mut sim, ann, "chat", "still there?", SendOptions::default());
        sim.run(20_000.0);
        assert!(holds_both_roles(&sim, server) && payloads(&mut sim, server).contains(&"still there?".into()));
    }
}

#[test]
fn it_keeps_its_roles_through_a_cut_and_the_room_ends_with_it() {
    let (mut sim, server) = served();
    let (ann, id) = (sim.join("ann"), sim.id(server));
    sim.black_out(server, true);
    assert!(!sim.run_until(40_000.0, |sim| !holds_both_roles(sim, server)));
    assert_eq!(sim.client(ann).player(id).unwrap().presence, Presence::Away);
    sim.black_out(server, false);
    assert!(sim.run_until(20_000.0, |sim| sim.client(server).status() == Status::Live));
    assert_eq!(sim.id(server), id);

    sim.black_out(server, true);
    assert!(!sim.run_until(80_000.0, |sim| sim.client(ann).info().host != Some(id)));
    assert_eq!(code(&sim, ann), Some(Code::Closed));
}

#[test]
fn whatever_a_player_has_prepared_is_cleared_away() {
    let rules = with(|rules: &mut Script| rules.grants = vec!["open".into()]);
    for mut sim in [Sim::new(Network::default(), 1), Sim::hosted(rules, Network::default(), 1)] {
        let squatter = enter(&mut sim, false, |join| {
            (join.password, join.max_players, join.version) = (Some("mine".into()), Some(1), "evil".into());
        });
        let squatter = squatter.unwrap();
        let keyed = with(|options: &mut SpawnOptions| options.key = Some("flag".into()));
        // Under rules both are refused.
        let _ = sim.act(squatter, |client, now| {
            client.set(now, SHARED, fields! { "winner" => "me" }).and(client.spawn(now, "flag", fields! {}, keyed))
        });
        sim.settle();
        let server = enter(&mut sim, true, |_| {}).unwrap();
        sim.settle();
        assert!(holds_both_roles(&sim, server));
        assert_eq!(code(&sim, squatter), Some(Code::Closed));
        assert_eq!(sim.room().entities().map(|it| (it.id, it.state)).collect::<Vec<_>>(), [(SHARED, fields! {})]);
        let info = sim.room().info();
        assert_eq!((info.password, info.max_players, &*info.version, info.hz), (false, 256, "", 0));
    }
}

#[test]
fn a_newer_server_takes_over_unless_its_hello_is_refused() {
    let (mut sim, old) = served();
    assert_eq!(enter(&mut sim, true, |join| join.max_players = Some(0)).unwrap_err().code, Code::Limit);
    assert_eq!(enter(&mut sim, true, |join| join.persist = true).unwrap_err().code, Code::Invalid);
    assert_eq!(enter(&mut sim, true, |join| join.room = None).unwrap_err().code, Code::Full);
    assert!(holds_both_roles(&sim, old));
    let new = enter(&mut sim, true, |_| {}).unwrap();
    sim.settle();
    assert!(holds_both_roles(&sim, new) && code(&sim, old) == Some(Code::Closed));
    sim.black_out(new, true);
    let newest = enter(&mut sim, true, |_| {}).unwrap();
    sim.black_out(new, false);
    sim.run(10_000.0);
    assert!(holds_both_roles(&sim, newest) && code(&sim, new) == Some(Code::Replaced));

    let mut ruled = Sim::dedicated(Script::default(), Network::default(), 1);
    assert_eq!(enter(&mut ruled, true, |_| {}).unwrap_err().code, Code::Authority);
}

#[test]
fn after_a_restart_its_secret_alone_does_not_resume_it() {
    let mut bench = Bench::new(RoomConfig::default());
    let hello = Hello::decode(br#"{"baton":1,"secret":"0123456789abcdef"}"#).unwrap();
    let token = || with(|admission: &mut Admission| admission.claims = fields! { "server" => true }.into());
    bench.room.connect(0.0, &hello, token()).unwrap();
    bench.session(r#"{"baton":1,"secret":"a player's own secret"}"#);
    let host = bench.room.info().host;
    let mut room = Room::restore(0.0, &bench.room.checkpoint(20.0).unwrap(), RoomConfig::default(), None, 2).unwrap();
    assert_eq!(room.connect(0.0, &hello, Admission::default()).unwrap_err().code, Code::Unauthorized);
    room.connect(0.0, &hello, token()).unwrap();
    assert_eq!((room.info().host, room.seat_of(&hello), room.players().count()), (host, host, 2));
}
