//! Under rules that do anything at all, through restarts and changes of host, the room, the rules' copy of it and
//! every replica stay the same, and nothing that a hook did is kept in part.

use baton_internal::client::Internals;
use baton_internal::rules::WORLD_STATE;
use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{
    Client, ClientEvent, Code, Declaration, EntityState, Error, FieldPatch, Fields, Id, Millis, Orphan, Result, Room,
    RuleEvent, SHARED, SendOptions, SpawnOptions, Status, Target, Value, Verdict, World, Writer, fields,
};
use fastrand::Rng;

use crate::convergence::{
    assert_converged, collections, declarations, join, networks, relevancy, some_fields, some_patch,
};
use crate::script::Script;
use crate::support::{seeds, with};

/// One thing that rules might do. Many fail, which is part of the test.
fn act(world: &mut World, random: &mut Rng) -> Result {
    let players: Vec<Id> = world.players().map(|player| player.id).collect();
    let all: Vec<Id> = world.entities().map(|thing| thing.id).chain(players.iter().copied()).chain([SHARED]).collect();
    let [any, other] = [(); 2].map(|()| all[random.usize(..all.len())]);
    let (edited, FieldPatch { field, set, remove, push }) =
        (if random.bool() { SHARED } else { any }, some_patch(random));
    match random.u8(..34) {
        24 | 25 => world.set(edited, collections(random)),
        26.. if push.is_empty() => {
            world.patch(edited, &field, set, &remove.iter().map(|key| &**key).collect::<Vec<_>>())
        }
        26.. => world.push(edited, &field, push),
        0..7 => world.set(any, some_fields(random).with("shared", random.u32(..256))),
        7 => world.set(WORLD_STATE, some_fields(random)),
        8 => world.teleport(any, fields! { "x" => random.u32(..256), "y" => random.u32(..256) }),
        9 | 10 => world.remove(any, &[["x", "hp", "bag", "shared"][random.usize(..4)]]),
        11..15 => {
            let mut options = SpawnOptions::default();
            options.key = (random.u8(..3) == 0).then(|| format!("key {}", random.u8(..3)).into());
            options.parent = (random.u8(..3) == 0).then_some(any);
            (options.orphan, options.relevancy) = (random.bool().then_some(Orphan::Host), relevancy(random, &players));
            world.spawn("thing", some_fields(random), options).map(drop)
        }
        15 | 16 => world.despawn(any),
        17 => world.give(any, random.choice(players)),
        18 => world.set_parent(any, random.bool().then_some(other)),
        19 => world.set_relevancy(any, relevancy(random, &players)),
        20 => world.send("news", (), SendOptions::to(Target::All).on(any)),
        21 if world.shared().get("over").is_none() => world.after(random.f64(), "later", ()),
        22 => world.set(any, fields! { "y" => f64::NAN }),
        _ => {
            world.set_team(any, ["red", "blue", ""][random.usize(..3)]);
            Ok(())
        }
    }
}

/// Pays a coin from the rules' purse to the shared one, with other things in between. If a hook were kept in part, the sum would change.
fn hook(world: &mut World) -> Result {
    let random = &mut Rng::with_seed(world.random().to_bits());
    world.add(WORLD_STATE, "coins", -1.0)?;
    (0..random.u8(..4)).try_for_each(|_| act(world, random))?;
    world.add(SHARED, "coins", 1.0)
}

/// The start of a value, and a hash of all of it.
fn brief(value: &Value) -> String {
    let text = value.to_json();
    format!("{text:.80} #{}", baton_internal::keyed_id(&text))
}

fn describe(id: Id, owner: Option<Id>, options: &SpawnOptions, state: &Fields) -> String {
    let mut fields: Vec<_> = state.iter().map(|(name, value)| format!("{name}: {}", brief(value))).collect();
    fields.sort();
    format!("{id} of {owner:?} {options:?} {fields:?}")
}

fn rules() -> Script {
    let contested = Declaration::default().written_by(Writer::Owner);
    let fields = declarations().with("player", "shared", contested.clone()).with("thing", "shared", contested.clone());
    let fields = fields.with("shared", "list", contested.clone()).with("player", "list", contested.clone());
    let fields = fields.with("shared", "map", contested.clone());
    with(|rules: &mut Script| rules.fields = fields.with("shared", "shared", contested))
        .moving(|state, input, dt| {
            if input.number("dx") != 0.0 {
                state.set("x", state.number("x") + input.number("dx") * 100.0 * dt);
            }
        })
        .on_event(|world, event| match event {
            RuleEvent::Tick { .. } if world.shared().get("over").is_some() || world.random() < 0.9 => Ok(()),
            RuleEvent::Input { .. } => Ok(()),
            _ => hook(world),
        })
        .on_message(|world, _, message| match &*message.name {
            "over" => world.set(SHARED, fields! { "over" => true }).map(|()| Verdict::Handled),
            "copy" => {
                let ids = world.entities().map(|thing| thing.id).chain(world.players().map(|player| player.id));
                let things = ids.chain([SHARED, WORLD_STATE]).filter_map(|id| world.entity(id));
                Ok(Verdict::Reply(Value::list(things.map(|it| describe(it.id, it.owner, it.options, it.state)))))
            }
            _ => hook(world).map(|()| Verdict::Handled),
        })
}

fn play(client: &mut Client, now: Millis, random: &mut Rng) -> Result {
    let ids: Vec<Id> = client
        .entities()
        .filter(|entity| entity.is_local())
        .map(|entity| entity.id())
        .chain([SHARED, client.id()])
        .collect();
    let mine = ids[random.usize(..ids.len())];
    match random.u8(..17) {
        10 => client.set(now, mine, collections(random)),
        11.. => client.apply_patch(now, mine, some_patch(random)),
        0..3 => client.send("act", (), SendOptions::to(Target::Host)).map(drop),
        3..6 => client.set(now, mine, fields! { "shared" => random.u32(..256) }),
        6 => client.remove(now, mine, &["shared"]),
        7 | 8 => client.input(now, fields! { "dx" => random.i32(-1..2) }),
        _ => client.set_active(random.bool()),
    }
}

/// Stops the relay in good order, or else brings the room back from a checkpoint that is a little old.
fn restart(sim: &mut Sim, players: &[Who], dedicated: bool, random: &mut Rng) {
    let stop = Error::new(Code::Restart, "restarting");
    let crashed = random.bool().then(|| sim.whole_room().checkpoint(sim.now())).flatten();
    sim.run(if crashed.is_some() { 100.0 } else { 0.0 });
    let now = sim.now();
    sim.room_mut().close(now, &stop);
    let Some(checkpoint) = crashed.or_else(|| sim.whole_room().checkpoint(now)) else {
        panic!("{players:?} have seats")
    };
    sim.run(300.0);
    let (now, rules) = (sim.now(), dedicated.then(|| Box::new(rules()) as _));
    *sim.room_mut() = Room::restore(now, &checkpoint, Default::default(), rules, random.u64(..)).unwrap();
}

fn assert_same_world(copy: Value, room: impl Iterator<Item = EntityState>, seed: u64) {
    let mut copy: Vec<String> = copy.as_list().unwrap().iter().map(|line| line.as_str().unwrap().to_owned()).collect();
    let room: Vec<EntityState> = room.filter(|entity| &*entity.kind != "$engine").collect();
    assert_eq!(room.iter().map(|entity| entity.state.number("coins")).sum::<f64>(), 0.0, "seed {seed}");
    let mut room: Vec<String> = room.iter().map(|it| describe(it.id, it.owner, &it.options, &it.state)).collect();
    copy.sort();
    room.sort();
    assert_eq!(copy.len(), room.len(), "seed {seed}");
    copy.iter().zip(&room).for_each(|(copy, room)| assert_eq!(copy, room, "seed {seed}"));
}

fn scenario(seed: u64) {
    let (random, dedicated) = (&mut Rng::with_seed(seed), seed % 8 < 4);
    let network: Network = networks()[seed as usize % 4].clone();
    let mut sim = if dedicated { Sim::dedicated(rules(), network, seed) } else { Sim::hosted(rules(), network, seed) };
    let mut players: Vec<Who> = (0..3).map(|_| join(&mut sim, Default::default(), random)).collect();
    players.iter().for_each(|&who| _ = sim.await_join(who).unwrap());
    for _ in 0..250 {
        let who = *random.choice(&players).unwrap();
        let settled = players.iter().all(|&who| sim.client(who).status() != Status::Joining);
        match random.u8(..150) {
            0 | 1 => players.push(join(&mut sim, Default::default(), random)),
            2 | 3 if players.len() > 2 && settled => {
                sim.act(who, |client, now| client.leave(now));
                players.retain(|&other| other != who);
            }
            4..7 if settled => sim.cut(who),
            7 if settled => drop(sim.reload(who, Default::default()).unwrap()),
            8 | 9 if settled => restart(&mut sim, &players, dedicated, random),
            _ => drop(sim.act(who, |client, now| play(client, now, random))),
        }
        sim.run(random.f64() * 40.0);
    }
    let live = sim.run_until(60_000.0, |sim| players.iter().all(|&who| sim.client(who).status() == Status::Live));
    assert!(live, "seed {seed}: {:?}", players.iter().map(|&who| sim.client(who).error()).collect::<Vec<_>>());
    players.iter().for_each(|&who| sim.input(who, fields! {}));
    crate::support::send(&mut sim, players[0], "over", (), SendOptions::to(Target::Host));
    sim.settle();
    for &who in &players {
        let refused = |event| matches!(event, ClientEvent::Error(error) if error.message.contains("the room refused"));
        assert!(!sim.take_events(who).into_iter().any(refused), "seed {seed}");
        assert_converged(&mut sim, who, seed);
    }
    sim.act(players[0], |client, now| client.call(now, "copy", (), SendOptions::to(Target::Host), 60_000.0)).unwrap();
    sim.run(1000.0);
    sim.settle();
    assert_same_world(
        crate::support::replies(&mut sim, players[0]).pop().unwrap().unwrap(),
        sim.room().entities(),
        seed,
    );
}

#[test]
fn online_the_room_the_rules_and_every_replica_agree() {
    // With seed 37, an update overtakes a change of shape that was waiting when the relay restarted.
    seeds(0..12).chain([14, 37]).for_each(scenario);
}

#[test]
fn alone_in_every_mode_a_replica_is_the_rules_copy() {
    for seed in seeds(0..2) {
        for mut solo in rules().in_every_mode() {
            let random = &mut Rng::with_seed(seed);
            for _ in 0..200 {
                drop(solo.act(|client, now| play(client, now, random)));
                solo.run(25.0);
            }
            solo.act(|client, now| client.input(now, fields! {})).unwrap();
            solo.call("over").unwrap();
            solo.run(2000.0);
            let (copy, client) = (solo.call("copy").unwrap(), solo.client());
            let own = client.entities().chain([client.id(), SHARED].map(|id| client.entity(id).unwrap()));
            for entity in own.filter(|entity| entity.is_local() || entity.id() == SHARED) {
                let line = Value::from(describe(entity.id(), entity.owner(), entity.options(), entity.state()));
                assert!(copy.as_list().unwrap().contains(&line), "seed {seed}: {line:?}");
            }
        }
    }
}
