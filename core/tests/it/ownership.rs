//! Under rules, nothing that a player says decides.

use std::sync::{Arc, Mutex};

use baton_internal::sim::{Probe, Sim, Who};
use baton_internal::{
    Audience, Client, ClientEvent, Code, Command, Declaration, Error, JoinOptions, Mode, Phase, Relevancy, Result,
    Room, RuleEvent, SHARED, Schema, SendOptions, Status, Target, Value, Verdict, fields,
};

use crate::script::Script;
use crate::support::{errors, messages, send, with};

fn named(edit: impl FnOnce(&mut JoinOptions)) -> JoinOptions {
    let mut options = JoinOptions::room("main");
    edit(&mut options);
    options
}

/// The error that a command brings, at once or from the room.
fn refusal(sim: &mut Sim, who: Who, command: impl FnOnce(&mut Client) -> Result) -> Option<Error> {
    let refused = sim.act(who, |client, _| command(client)).err();
    sim.run(500.0);
    refused.or(errors(sim, who).pop())
}

type Ask = fn(&mut Client) -> Result;

const COMMANDS: [(&str, Ask); 5] = [
    ("setTeam", |client| client.set_team("red")),
    ("configure", |client| client.configure(fields! { "laps" => 1 })),
    ("changeScene", |client| client.change_scene("moon")),
    ("returnToLobby", Client::return_to_lobby),
    ("kick", |client| client.kick(client.players().last().unwrap().id, "")),
];

#[test]
fn the_leaders_commands_need_a_grant_and_the_refusal_names_it() {
    for (name, command) in COMMANDS {
        for mut sim in Script::default().online() {
            let (ann, _) = (sim.join("ann"), sim.join("bo"));
            let before = (sim.room().info().clone(), sim.room().players().count());
            let error = refusal(&mut sim, ann, command).unwrap();
            assert!(
                error.code == Code::Authority && error.message.contains(&format!("\"{name}\" to their `allow`")),
                "{error}"
            );
            assert_eq!((sim.room().info().clone(), sim.room().players().count()), before);
            assert!(sim.room().players().all(|player| player.team.is_empty()));
        }
        for mut sim in with(|rules: &mut Script| rules.grants = vec![name.into()]).online() {
            let (ann, bo) = (sim.join("ann"), sim.join("bo"));
            assert_eq!(refusal(&mut sim, bo, command).is_none(), name == "setTeam", "{name} is the leader's");
            assert_eq!(refusal(&mut sim, ann, command), None);
            let (info, team) = (sim.room().info(), sim.room().players().next().unwrap().team.clone());
            let done = [
                !team.is_empty(),
                !info.settings.is_empty(),
                &*info.scene == "moon",
                sim.client(bo).status() == Status::Closed,
            ];
            assert_eq!(done, ["setTeam", "configure", "changeScene", "kick"].map(|other| other == name));
        }
    }
}

#[test]
fn allow_as_a_function_decides_every_command() {
    let rules = Script::default()
        .allowing(|_, _, command| matches!(command, Command::SetTeam { team, .. } if &**team == "blue"));
    for mut solo in rules.in_every_mode() {
        solo.act(|client, _| client.set_ready(true).and(client.set_team("blue")).and(client.set_team("red"))).unwrap();
        solo.run(500.0);
        let refused = solo
            .events()
            .into_iter()
            .filter(|event| matches!(event, ClientEvent::Error(error) if error.code == Code::Authority));
        let me = solo.client().players().next().unwrap();
        assert_eq!((refused.count(), me.ready, &*me.team), (2, false, "blue"));
    }
}

#[test]
fn a_message_reaches_other_players_only_if_relay_lists_it() {
    let rules = with(|rules: &mut Script| rules.relay = vec!["emote".into()])
        .on_message(|_, _, message| Ok(if &*message.name == "bid" { Verdict::Handled } else { Verdict::Pass }));
    for mut sim in rules.online() {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        for to in [Target::Others, Target::Player(sim.id(ann))] {
            ["gameOver", "bid", "emote", "chat"]
                .into_iter()
                .for_each(|name| send(&mut sim, bo, name, (), SendOptions::to(to)));
            sim.run(500.0);
            assert_eq!(
                messages(&mut sim, ann).iter().map(|message| &*message.name).collect::<Vec<_>>(),
                ["emote", "chat"]
            );
            let errors = errors(&mut sim, bo);
            assert!(
                errors.len() == 1
                    && errors[0].message.contains("\"gameOver\"")
                    && errors[0].message.contains("`relay`")
            );
        }
    }
}

#[test]
fn a_join_has_no_say_in_a_room_that_others_will_use() {
    let rules =
        with(|rules: &mut Script| (rules.room.max_players, rules.room.settings) = (Some(8), fields! { "laps" => 3 }));
    let stranger = named(|join| {
        (join.max_players, join.min_players, join.settings) =
            (Some(1), Some(99), fields! { "laps" => 0, "locked" => true });
        (join.relevancy, join.scene) = (Relevancy::Hidden, "void".into());
        join.fields = Schema::new().with("player", "x", Declaration::default().seen_by(Audience::Owner));
    });
    for solo in rules.solos(&stranger) {
        let info = solo.client().info();
        assert_eq!(
            (info.max_players, info.min_players, &info.settings, &*info.scene),
            (8, 2, &fields! { "laps" => 3 }, "")
        );
    }
    for mut sim in rules.online() {
        let (cheat, ann) = (sim.try_join(stranger.clone()).unwrap(), sim.try_join(named(|_| {})).unwrap());
        assert!(sim.client(ann).entity(sim.id(cheat)).is_some());
    }
    let [mut sim, _] = rules.online();
    sim.try_join(named(|join| join.version = "lock".into())).unwrap();
    sim.try_join(named(|join| join.version = "1.0".into())).unwrap();

    // A room that the relay has named is its opener's, within what the rules say.
    for solo in rules.solos(&with(|join: &mut JoinOptions| {
        (join.max_players, join.settings) = (Some(2), fields! { "laps" => 9, "fog" => 1 })
    })) {
        assert_eq!(
            (solo.client().info().max_players, &solo.client().info().settings),
            (8, &fields! { "laps" => 3, "fog" => 1 })
        );
    }
}

#[test]
fn a_password_on_a_chosen_name_needs_the_grant_open() {
    let locked = named(|join| join.password = Some("mine".into()));
    for solo in Script::default().solos(&locked) {
        let error = solo.client().error().unwrap();
        assert!(error.code == Code::Authority && error.message.contains("\"open\" to their `allow`"), "{error}");
    }
    for mut sim in Script::default().online() {
        let (stranger, ann) = (sim.add(locked.clone()), sim.add(named(|_| {})));
        assert!(sim.await_join(stranger).is_err() && sim.await_join(ann).is_ok() && !sim.room().info().password);
    }
    for mut sim in with(|rules: &mut Script| rules.grants = vec!["open".into()]).online() {
        sim.try_join(locked.clone()).unwrap();
        assert_eq!(sim.try_join(named(|_| {})).unwrap_err().code, Code::Password);
    }
}

#[test]
fn a_visitor_that_is_not_admitted_sees_nothing_and_is_never_seen() {
    let rules = Script::default()
        .admitting(|_, visitor| (visitor.data.number("level") < 5.0).then(|| "Come back at level 5".to_owned()))
        .on_event(|world, event| match event {
            RuleEvent::Join(_) | RuleEvent::Leave(_) => {
                world.add(SHARED, "comings", 1.0).and(world.set(SHARED, fields! { "word" => "SECRET" }))
            }
            _ => Ok(()),
        })
        .on_message(|world, player, _| Ok(Verdict::Reply(world.data(player))));
    let at = |level: i32| {
        with(|join: &mut JoinOptions| join.data = fields! { "level" => level, "note" => "PRIVATE" }.into())
    };
    for solo in rules.solos(&at(1)) {
        assert_eq!(solo.client().error(), Some(&Error::new(Code::Refused, "Come back at level 5")));
    }
    for mut sim in rules.online() {
        let (ann, novice) = (sim.try_join(at(9)).unwrap(), sim.add(at(1)));
        sim.take_events(ann);
        sim.tap(novice);
        assert_eq!(sim.await_join(novice).unwrap_err().code, Code::Refused);
        sim.run(500.0);
        let heard = String::from_utf8_lossy(sim.traffic(novice).received.as_ref().unwrap()).into_owned();
        assert!(heard.contains("level 5") && !heard.contains("SECRET"), "{heard}");
        assert!(
            sim.take_events(ann).iter().all(|event| matches!(event, ClientEvent::Player(id) if *id == sim.id(ann)))
        );
        assert_eq!((sim.client(ann).shared().number("comings"), sim.room().entities().count()), (1.0, 4));

        let bo = sim.try_join(at(7)).unwrap();
        sim.act(ann, |client, now| client.leave(now));
        assert_eq!(crate::rules::ask(&mut sim, bo, "data"), Ok(at(7).data), "it outlasts a change of host");
        assert_eq!(
            sim.try_join(with(|join: &mut JoinOptions| join.data = "#".repeat(5000).into())).unwrap_err().code,
            Code::Limit
        );
    }
}

fn storyteller() -> (Script, Arc<Mutex<Vec<String>>>) {
    let story = Arc::new(Mutex::new(Vec::new()));
    let told = story.clone();
    let rules = Script::default()
        .on_message(|world, _, _| {
            world.close("game over");
            Ok(Verdict::Handled)
        })
        .on_event(move |world, event| {
            match event {
                RuleEvent::Leave(_) => {
                    told.lock().unwrap().push(world.leave_reason().unwrap().code.as_str().to_owned())
                }
                RuleEvent::Close => told.lock().unwrap().push("close".to_owned()),
                _ => {}
            }
            Ok(())
        });
    (rules, story)
}

#[test]
fn close_runs_once_when_the_last_player_leaves_or_the_rules_end_the_room() {
    let (rules, story) = storyteller();
    let told = || std::mem::take(&mut *story.lock().unwrap());
    for mut solo in rules.in_every_mode() {
        solo.act(|client, now| client.leave(now));
        solo.run(1000.0);
        assert_eq!(
            (told(), solo.client().error().unwrap().code),
            (vec!["left".to_owned(), "close".to_owned()], Code::Left)
        );
    }
    for mut solo in rules.in_every_mode() {
        solo.call("end").unwrap();
        assert_eq!(
            (told(), solo.client().error()),
            (vec!["close".to_owned()], Some(&Error::new(Code::Closed, "game over")))
        );
    }
    let [mut sim, _] = rules.online();
    let ann = sim.join("ann");
    sim.close_page(ann);
    assert!(sim.run_until(10_000.0, |sim| sim.whole_room().is_empty()));
    assert_eq!(told(), ["expired", "close"]);
    sim.join("bo");
    sim.room_mut().close(0.0, &Error::new(Code::Closed, "by the operator"));
    assert!(sim.run_until(1000.0, |sim| sim.whole_room().is_empty()));
    assert_eq!(told(), ["close"]);
}

fn falling() -> Script {
    Script::default().moving(|state, input, dt| {
        state.set("fallen", state.number("fallen") + dt);
        state.set("last", input.number("n"));
    })
}

#[test]
fn time_goes_on_for_a_player_who_stops_sending_input() {
    for mut sim in falling().online() {
        let (_, cheat) = (sim.join("host"), sim.join("cheat"));
        sim.input(cheat, fields! {});
        sim.run(1000.0);
        sim.freeze(cheat, true);
        sim.run(5000.0);
        let fallen = sim.room().entity(sim.id(cheat)).unwrap().state.number("fallen");
        assert!((3.8..=6.0).contains(&fallen), "{fallen}");
    }
}

#[test]
fn input_is_on_time_again_within_a_second_of_a_stalled_uplink() {
    let [mut sim, _] = falling().online();
    let (ann, usual) = (sim.join("ann"), baton_internal::sim::Network::new(60.0, 10.0, 0.0));
    let delay = |sim: &mut Sim, n: i32| {
        let asked = sim.now();
        sim.input(ann, fields! { "n" => n });
        assert!(
            sim.run_until(2000.0, |sim| sim.room().entity(sim.id(ann)).unwrap().state.number("last") == f64::from(n))
        );
        sim.now() - asked
    };
    let before = delay(&mut sim, 1);
    sim.set_network(ann, baton_internal::sim::Network::new(3200.0, 0.0, 0.0));
    sim.run(40.0);
    sim.set_network(ann, usual);
    sim.run(1600.0 + 1000.0);
    let after = delay(&mut sim, 2);
    assert!(after < before + 100.0, "{before} ms, then {after}");
}

#[test]
fn a_restored_room_has_the_running_rules_declarations() {
    let old = Script::default().on_event(|world, event| {
        if let RuleEvent::Join(id) = event { world.set(id, fields! { "hand" => 7 }) } else { Ok(()) }
    });
    let [mut sim, _] = old.online();
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    assert_eq!(sim.seen_by(bo, sim.id(ann), "hand"), Some(7.into()));
    let mut new = old.clone();
    new.fields = Schema::new().with("player", "hand", Declaration::default().seen_by(Audience::Owner));
    let now = sim.now();
    sim.room_mut().close(now, &Error::new(Code::Restart, ""));
    let checkpoint = sim.whole_room().checkpoint(now).unwrap();
    sim.run(0.0);
    *sim.room_mut() = Room::restore(now, &checkpoint, Default::default(), Some(Box::new(new)), 2).unwrap();
    sim.settle();
    assert_eq!([ann, bo].map(|who| sim.seen_by(who, sim.id(ann), "hand")), [Some(Value::from(7)), None]);
}

#[test]
fn a_hosted_room_has_one_set_of_rules() {
    let ours = Script::default().on_event(|world, event| {
        if event == RuleEvent::Open { world.set(SHARED, fields! { "ran" => true }) } else { Ok(()) }
    });
    let join = |sim: &mut Sim, rules: Option<&Script>, spectate: bool| {
        let who = sim.add(with(|join: &mut JoinOptions| join.spectate = spectate));
        rules.into_iter().for_each(|rules| sim.act(who, |client, _| client.set_rules(rules.clone())).unwrap());
        sim.await_join(who)
    };
    let mut sim = Sim::new(Default::default(), 1);
    let (watcher, _) = (join(&mut sim, None, true).unwrap(), join(&mut sim, Some(&ours), false).unwrap());
    sim.run(500.0);
    assert_eq!(
        (sim.client(watcher).info().mode, sim.client(watcher).shared()),
        (Mode::Hosted, &fields! { "ran" => true })
    );
    let mut other = ours.clone();
    other.fingerprint = "other".to_owned();
    assert_eq!(join(&mut sim, Some(&other), false).unwrap_err().code, Code::Version);
    let unnamed = baton_internal::Hello::decode(br#"{"baton":1,"hz":30}"#).unwrap();
    let now = sim.now();
    assert!(sim.room_mut().connect(now, &unnamed, Default::default()).unwrap_err().message.contains("rebuild"));

    let mut sim = Sim::new(Default::default(), 1);
    join(&mut sim, None, false).unwrap();
    assert_eq!(join(&mut sim, Some(&ours), false).unwrap_err().code, Code::Version);
    assert_eq!(sim.room().info().phase, Phase::Lobby);
}
