//! A seat belongs to a person, and the lobby keeps its word.

use baton_internal::sim::{Network, Sim, Who};
use baton_internal::{
    Admission, Code, Hello, JoinOptions, Phase, Presence, Result, Room, RoomConfig, SHARED, Status, Value, fields,
};
use serde_json::json;

use crate::script::Script;
use crate::support::{Bench, with};

fn rooms() -> [Sim; 3] {
    let [dedicated, hosted] =
        with(|rules: &mut Script| rules.grants = vec!["kick".into(), "configure".into()]).online();
    [Sim::new(Network::new(60.0, 10.0, 0.0), 1), dedicated, hosted]
}

/// A new browser, with a token for `identity`, in a room for two.
fn log_in(sim: &mut Sim, identity: &str, spectate: bool) -> Result<Who> {
    let who = sim.add(with(|join: &mut JoinOptions| (join.max_players, join.spectate) = (Some(2), spectate)));
    sim.identify(who, identity);
    sim.await_join(who)
}

#[test]
fn a_kick_holds_for_the_identity() {
    for mut sim in rooms() {
        let [ann, bo] = ["ann", "bo"].map(|identity| log_in(&mut sim, identity, false).unwrap());
        let id = sim.id(bo);
        sim.act(ann, |client, _| client.kick(id, "spam")).unwrap();
        sim.run(500.0);
        for spectate in [false, true] {
            assert_eq!(log_in(&mut sim, "bo", spectate).unwrap_err().code, Code::Kicked);
        }
        log_in(&mut sim, "cy", false).unwrap();
    }
}

#[test]
fn a_newer_join_takes_over_its_identitys_seat() {
    for mut sim in rooms() {
        let [_, crashed] = ["ann", "bo"].map(|identity| log_in(&mut sim, identity, false).unwrap());
        sim.black_out(crashed, true);
        let back = log_in(&mut sim, "bo", false).unwrap();
        assert!(sim.id(back) == sim.id(crashed) && sim.client(back).resumed());

        let newest = log_in(&mut sim, "bo", false).unwrap();
        sim.black_out(crashed, false);
        sim.settle();
        let statuses = [crashed, back, newest].map(|who| sim.client(who).status());
        assert_eq!(
            (statuses, sim.client(back).error().unwrap().code),
            ([Status::Closed, Status::Closed, Status::Live], Code::Replaced)
        );

        log_in(&mut sim, "bo", true).unwrap();
        assert_eq!(sim.room().players().map(|player| player.spectator).collect::<Vec<_>>(), [false, true]);
    }
}

/// A new page of the browser whose guest has this letter.
fn visit(sim: &mut Sim, guest: &str, edit: impl FnOnce(&mut JoinOptions)) -> Result<Who> {
    let mut options =
        with(|join: &mut JoinOptions| (join.max_players, join.guest) = (Some(2), Some(guest.repeat(16).into())));
    edit(&mut options);
    sim.try_join(options)
}

#[test]
fn a_guest_has_one_seat_and_may_come_back_after_a_kick() {
    for mut sim in rooms() {
        let [ann, bo] = ["a", "b"].map(|guest| visit(&mut sim, guest, |_| {}).unwrap());
        let id = sim.id(bo);
        let identity = sim.client(bo).player(id).unwrap().identity.clone().unwrap();
        assert!(identity.starts_with("guest:") && !identity.contains("bbbbbbbb"));
        assert_eq!(log_in(&mut sim, &identity, false).unwrap_err().code, Code::Unauthorized);

        sim.close_page(bo);
        let back = visit(&mut sim, "b", |_| {}).unwrap();
        assert!(sim.id(back) == id && sim.client(back).resumed());
        sim.act(ann, |client, _| client.kick(id, "idle")).unwrap();
        sim.run(500.0);
        let again = visit(&mut sim, "b", |_| {}).unwrap();
        sim.run(500.0);
        assert_eq!(sim.client(ann).player(sim.id(again)).unwrap().identity, Some(identity));
    }
}

#[test]
fn a_join_that_does_not_resume_trades_its_seat_for_a_new_one_and_the_room_goes_on() {
    let [_, dedicated, _] = rooms();
    for mut sim in [Sim::new(Network::default(), 1), dedicated] {
        let first = visit(&mut sim, "a", |join| join.max_players = Some(1)).unwrap();
        sim.act(first, |client, _| client.configure(fields! { "laps" => 3 })).unwrap();
        sim.settle();
        let refused = visit(&mut sim, "a", |join| (join.resume, join.password) = (Some(false), Some("x".into())));
        assert_eq!((refused.unwrap_err().code, sim.client(first).status()), (Code::Password, Status::Live));

        let second = visit(&mut sim, "a", |join| join.resume = Some(false)).unwrap();
        sim.settle();
        assert!(sim.id(second) != sim.id(first) && !sim.client(second).resumed());
        assert_eq!(sim.client(first).error().unwrap().code, Code::Replaced);
        assert_eq!((sim.room().players().count(), sim.client(second).info().settings.number("laps")), (1, 3.0));
    }
}

#[test]
fn the_countdown_stops_when_too_few_are_left() {
    for closes_page in [false, true] {
        for mut sim in rooms() {
            let players @ [ann, bo, cy] = ["ann", "bo", "cy"].map(|name| sim.join(name));
            players.into_iter().for_each(|who| sim.act(who, |client, _| client.set_ready(true)).unwrap());
            sim.act(ann, |client, _| client.configure(fields! { "countdown" => 3 })).unwrap();
            sim.run(500.0);
            sim.act(ann, |client, _| client.start()).unwrap();
            for (who, phase) in [(cy, Phase::Countdown), (bo, Phase::Lobby)] {
                sim.run(300.0);
                if closes_page {
                    sim.close_page(who)
                } else {
                    sim.act(who, |client, now| client.leave(now))
                }
                sim.run(300.0);
                assert_eq!(sim.client(ann).info().phase, phase);
            }
            sim.run(4000.0);
            assert_eq!(sim.client(ann).info().phase, Phase::Lobby);
        }
    }
}

#[test]
fn a_game_that_has_stopped_lags_though_its_socket_answers_pings() {
    let [mut sim, ..] = rooms();
    let [ann, bo] = ["ann", "bo"].map(|name| sim.join(name));
    let state = |sim: &Sim| (sim.client(bo).player(sim.id(ann)).unwrap().presence, sim.client(bo).info().host);
    sim.freeze(ann, true);
    sim.run(3500.0);
    assert_eq!(state(&sim), (Presence::Lagging, Some(sim.id(bo))));
    sim.freeze(ann, false);
    sim.run(1500.0);
    assert_eq!(state(&sim), (Presence::Live, Some(sim.id(bo))));
}

#[test]
fn a_return_by_identity_brings_its_name() {
    for mut sim in rooms() {
        let ann = sim.join("ann");
        for (given, shown) in [("Bo", "Bo"), ("Robert", "Robert"), ("", "Robert")] {
            let bo = visit(&mut sim, "b", |join| join.name = given.into()).unwrap();
            sim.run(1000.0);
            assert_eq!(sim.client(ann).players().last().unwrap().name, shown);
            sim.close_page(bo);
        }
    }
}

#[test]
fn a_return_by_identity_brings_its_claims_and_what_else_the_rules_would_admit() {
    let rules = Script::default().admitting(|_, visitor| (visitor.name == "cheat").then(|| "no".into())).on_event(
        |world, _| {
            let Some((id, name)) = world.players().next().map(|it| (it.id, it.name.clone())) else { return Ok(()) };
            world.set(SHARED, fields! { "known" => Value::list([name.into(), world.data(id), world.claims(id)]) })
        },
    );
    let mut bench = Bench::new(RoomConfig::default());
    bench.room = Room::new(0.0, "bench", RoomConfig::default(), Some(Box::new(rules.clone())), 1);
    let mut connect = |name: &str, data: &str, role: &str| {
        let hello = Hello::decode(json!({ "baton": 1, "name": name, "data": data }).to_string().as_bytes()).unwrap();
        let admission = with(|it: &mut Admission| (it.identity, it.claims) = (Some("ann".into()), role.into()));
        bench.room.connect(bench.now, &hello, admission).map_err(|error| error.code)?;
        bench.run(300.0);
        let known = |bench: &Bench| bench.room.entity(SHARED).unwrap().state.get("known").cloned().unwrap();
        let before = known(&bench);
        // A new term starts from the room's own copy of the papers.
        bench.room.replace_rules(bench.now, Box::new(rules.clone())).unwrap();
        bench.run(300.0);
        assert_eq!(known(&bench), before);
        Ok(before)
    };
    assert_eq!(connect("Ann", "elf", "admin"), Ok(Value::list(["Ann", "elf", "admin"])));
    assert_eq!(connect("Annie", "orc", "helper"), Ok(Value::list(["Annie", "orc", "helper"])));
    assert_eq!(connect("cheat", "god", "player"), Ok(Value::list(["Annie", "orc", "player"])));
    assert_eq!(connect("Ann", &"#".repeat(5000), "player"), Err(Code::Limit));
}
