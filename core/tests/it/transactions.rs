//! A value has one meaning in every mode, and a hook happens whole or not at all.

use baton_internal::room::Notice;
use baton_internal::rules::WORLD_STATE;
use baton_internal::sim::Probe;
use baton_internal::{
    ClientEvent, Code, Declaration, Error, Fields, Hello, RuleEvent, SHARED, Schema, SendOptions, SpawnOptions, Target,
    Value, Verdict, World, Writer, fields,
};

use crate::rules::ask;
use crate::script::Script;
use crate::support::{send, with};

fn numbered(count: usize) -> Fields {
    (0..count).map(|n| (format!("key {n}").into(), n.into())).collect()
}

#[test]
fn a_write_past_a_limit_fails_on_its_line_and_undoes_the_hook() {
    let rules = Script::default()
        .on_event(|world, event| match event {
            RuleEvent::Open => world.set(SHARED, numbered(512)),
            RuleEvent::Join(player) => world.set(player, fields! { "gold" => 10 }),
            _ => Ok(()),
        })
        .on_message(|world, player, message| {
            world.add(player, "gold", -7.0)?;
            match &*message.name {
                "buy" => world.set(SHARED, fields! { "item" => "sword" })?,
                "loot" => world.set(WORLD_STATE, fields! { "chest" => f64::NAN })?,
                "tune" => world.configure(fields! { "maxPlayers" => 0 }),
                _ => {}
            }
            Ok(Verdict::Reply("done".into()))
        });
    for mut solo in rules.in_every_mode() {
        for name in ["buy", "loot", "tune"] {
            assert_eq!(solo.call(name).unwrap_err().code, Code::Failed, "{name}");
            assert_eq!((solo.me().number("gold"), solo.client().shared().len()), (10.0, 512), "{name}");
        }
        assert_eq!((solo.call("pay"), solo.me().number("gold")), (Ok("done".into()), 3.0));
    }
}

#[test]
fn a_failed_hook_takes_back_its_spawns_messages_timers_and_randomness() {
    let deal = |world: &mut World| {
        let (roll, card) = (world.random(), world.spawn("card", fields! {}, SpawnOptions::default())?);
        world.send("dealt", (), SendOptions::default())?;
        world.after(0.1, "bell", ())?;
        world.start();
        Ok::<_, Error>(Value::list([Value::from(roll), card.into()]))
    };
    let rules = Script::default()
        .on_event(
            |world, event| {
                if matches!(event, RuleEvent::Timer { .. }) { world.add(SHARED, "rung", 1.0) } else { Ok(()) }
            },
        )
        .on_message(move |world, _, message| match (deal(world)?, &*message.name) {
            (_, "fail") => Err(Error::new(Code::Rules, "oops")),
            (dealt, _) => Ok(Verdict::Reply(dealt)),
        });
    for (mut failed, mut clean) in rules.in_every_mode().into_iter().zip(rules.in_every_mode()) {
        failed.act(|client, _| client.send("fail", (), SendOptions::default())).unwrap();
        failed.run(1000.0);
        assert!(!failed.events().iter().any(|event| matches!(event, ClientEvent::Message(_) | ClientEvent::Phase(_))));
        assert_eq!((failed.client().entities().count(), failed.client().shared().len()), (0, 0));
        assert_eq!(failed.call("deal").unwrap(), clean.call("deal").unwrap());
        assert_eq!((failed.client().entities().count(), failed.client().shared().number("rung")), (1, 1.0));
    }
}

#[test]
fn in_a_tick_a_bad_value_is_refused_for_its_own_entity_alone() {
    let rules = Script::default().on_event(|world, event| match event {
        RuleEvent::Open => ["bad", "good"]
            .into_iter()
            .try_for_each(|kind| world.spawn(kind, fields! { "x" => 5 }, SpawnOptions::default()).map(drop)),
        RuleEvent::Tick { .. } => {
            let moves: Vec<_> = world
                .entities()
                .map(|it| (it.id, if it.kind == "bad" { f64::NAN } else { it.state.number("x") + 1.0 }))
                .collect();
            moves.into_iter().try_for_each(|(id, x)| world.set(id, fields! { "x" => x }))
        }
        _ => Ok(()),
    });
    for solo in rules.in_every_mode() {
        let x = |kind| solo.client().entities().find(|entity| entity.kind() == kind).unwrap().state().number("x");
        assert!(x("bad") == 5.0 && x("good") > 20.0, "{} {}", x("bad"), x("good"));
    }
    let [mut sim, _] = rules.online();
    sim.join("ann");
    let logged = |notice| matches!(notice, Notice::Rules(error) if error.message.starts_with("bad: x: NaN"));
    assert!(std::iter::from_fn(|| sim.room_mut().poll_notice()).any(logged));
}

#[test]
fn the_rules_own_state_is_limited_by_its_size_alone() {
    let rules = Script::default().on_message(|world, _, message| {
        match &*message.name {
            "fill" => world.set(WORLD_STATE, numbered(600))?,
            "burst" => world.set(WORLD_STATE, fields! { "a" => vec![0_u8; 9 << 20], "b" => vec![0_u8; 9 << 20] })?,
            _ => {}
        }
        Ok(Verdict::Reply(world.state().len().into()))
    });
    for mut solo in rules.in_every_mode() {
        assert_eq!([solo.call("fill"), solo.call("count")], [Ok(600.into()), Ok(600.into())]);
        assert_eq!((solo.call("burst").unwrap_err().code, solo.call("count")), (Code::Failed, Ok(600.into())));
    }
    let [_, mut sim] = rules.online();
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    crate::rules::ask(&mut sim, ann, "fill").unwrap();
    sim.act(ann, |client, now| client.leave(now));
    assert_eq!(crate::rules::ask(&mut sim, bo, "count"), Ok(600.into()), "under the next host");
}

#[test]
fn a_field_larger_than_a_message_arrives() {
    let map = || Value::from("#".repeat(300_000));
    let rules = Script::default()
        .on_message(move |world, _, _| world.set(SHARED, fields! { "map" => map() }).map(|()| Verdict::Handled));
    for mut solo in rules.in_every_mode() {
        solo.call("draw").unwrap();
        assert!(solo.client().shared().get("map") == Some(&map()));
    }
}

#[test]
fn the_rules_lose_no_write_of_their_own_to_a_field_that_its_owner_may_write() {
    let rules = with(|rules: &mut Script| {
        rules.fields = rules.fields.clone().with("player", "n", Declaration::default().written_by(Writer::Owner))
    });
    let rules = rules
        .on_event(|world, event| match event {
            RuleEvent::Input { player, .. } if world.state().number("adds") < 60.0 => {
                world.add(WORLD_STATE, "adds", 1.0).and(world.add(player, "n", 1.0))
            }
            _ => Ok(()),
        })
        .on_message(|world, player, _| Ok(Verdict::Reply(world.fields(player).number("n").into())));
    for mut solo in rules.in_every_mode() {
        solo.act(|client, now| client.input(now, fields! {})).unwrap();
        solo.run(3000.0);
        assert_eq!((solo.me().number("n"), solo.call("n")), (60.0, Ok(60.into())));
        solo.act(|client, now| client.set(now, client.id(), fields! { "n" => 7 })).unwrap();
        assert_eq!(solo.call("n"), Ok(7.into()));
    }
}

#[test]
fn timers_come_in_order_and_have_a_limit() {
    let rules = Script::default()
        .on_event(|world, event| match event {
            RuleEvent::Timer { payload, .. } if payload.as_f64() == Some(world.shared().number("next")) => {
                world.add(SHARED, "next", 1.0)
            }
            _ => Ok(()),
        })
        .on_message(|world, _, _| {
            let first = world.shared().number("next") as usize;
            Ok(Verdict::Reply((first..).take_while(|&n| world.after(0.1, "bell", n).is_ok()).count().into()))
        });
    for mut solo in rules.in_every_mode() {
        for round in [1.0, 2.0] {
            assert_eq!((solo.call("set"), solo.client().shared().number("next")), (Ok(4096.into()), round * 4096.0));
        }
    }
}

#[test]
fn a_hosts_commit_with_one_bad_request_is_refused_whole() {
    let mut bench = crate::support::Bench::new(Default::default());
    let hello = Hello::decode(br#"{"baton":1,"hz":30,"rules":1}"#).unwrap();
    let host = bench.room.connect(0.0, &hello, Default::default()).unwrap();
    let write = |id: u64| format!(r#"{{"op":"write","update":{{"id":{id},"set":{{"n":1}}}}}}"#);
    let commit = |term, requests| {
        format!(r#"{{"n":1,"events":[{{"op":"commit","commit":{{"term":{term},"requests":[{requests}]}}}}]}}"#)
    };
    bench.say(host, commit(1, format!("{},{}", write(0), write(1 << 39))));
    assert_eq!(bench.room.entity(SHARED).unwrap().state, fields! {});
    assert!(bench.heard(host).concat().contains("the room refused the rules: no such entity"));
    bench.say(host, commit(2, write(0)));
    assert_eq!(bench.room.entity(SHARED).unwrap().state, fields! { "n" => 1 });
}

#[test]
fn an_owners_late_write_misses_a_new_entity_with_the_same_key() {
    let cart = baton_internal::keyed_id("cart");
    let mut rules = Script::default().on_message(move |world, from, message| {
        if &*message.name == "look" {
            return Ok(Verdict::Reply(world.fields(cart).number("x").into()));
        }
        if world.entity(cart).is_some() {
            world.despawn(cart)?;
        }
        world.spawn(
            "cart",
            fields! { "x" => 0 },
            with(|options: &mut SpawnOptions| options.key = Some("cart".into())),
        )?;
        world.give(cart, Some(from)).map(|()| Verdict::Handled)
    });
    rules.fields = Schema::new().with("cart", "x", Declaration::default().written_by(Writer::Owner));
    let [_, mut sim] = rules.online();
    let (host, ann) = (sim.join("host"), sim.join("ann"));
    send(&mut sim, ann, "renew", (), SendOptions::default());
    for wait in (0..120).step_by(10) {
        sim.run(500.0);
        send(&mut sim, host, "renew", (), SendOptions::default());
        sim.run(wait.into());
        sim.act(ann, |client, now| client.set(now, cart, fields! { "x" => 900 })).ok();
        sim.run(500.0);
        let held = sim.room().entity(cart).unwrap().state.number("x");
        assert_eq!(ask(&mut sim, host, "look").unwrap().as_f64(), Some(held), "after {wait} ms");
        send(&mut sim, ann, "renew", (), SendOptions::default());
    }
}

#[test]
fn answers_count_toward_the_size_of_a_tick() {
    let rules = Script::default().on_message(|_, _, _| Ok(Verdict::Reply("x".repeat(1 << 20).into())));
    let [mut sim, _] = rules.online();
    let ann = sim.join("ann");
    for _ in 0..40 {
        sim.act(ann, |client, now| client.call(now, "map", (), SendOptions::to(Target::Host), 9000.0)).unwrap();
    }
    sim.run(100.0);
    assert!(sim.poll_failure().unwrap().message.contains("one tick's changes"));
}
