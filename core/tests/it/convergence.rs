//! After any operations on any link, every replica equals what the room shows that player.

use std::collections::BTreeMap;

use baton_internal::client::Internals;
use baton_internal::sim::{Network, Sim, Who};
use baton_internal::{
    Audience, Client, Declaration, Delivery, Encoding, FieldPatch, Fields, Id, JoinOptions, Millis, Orphan, Relevancy,
    Result, SHARED, Schema, SendOptions, SpawnOptions, Status, Target, Value, fields,
};
use fastrand::Rng;

const FIELDS: [&str; 8] = ["x", "y", "hp", "secret", "bag", "a", "b", "late"];

fn value(random: &mut Rng, field: &str) -> Value {
    match (field, random.u8(..40)) {
        ("x" | "y" | "hp" | "late", _) => (random.f64() * 300.0).into(),
        (_, 0) => vec![random.u8(..); 20_000].into(),
        (_, 1..10) => Value::map([("list", Value::list(0..random.i32(0..5))), ("$bytes", "ü\"".into())]),
        (_, 10..15) => Value::Null,
        (_, 15..20) => random.u64(..).into(),
        _ => random.i32(0..3).into(),
    }
}

pub fn some_fields(random: &mut Rng) -> Fields {
    let names: Vec<&str> = (0..random.usize(1..4)).map(|_| FIELDS[random.usize(..FIELDS.len())]).collect();
    names.into_iter().map(|name| (name.into(), value(random, name))).collect()
}

/// A list and an object that are large enough to travel as patches.
pub fn collections(random: &mut Rng) -> Fields {
    let is_list = random.bool();
    let items = (0..random.i32(60..90)).map(|n| (n.to_string(), n + random.i32(0..2)));
    if is_list {
        fields! { "list" => Value::list(items.map(|(_, n)| n)) }
    } else {
        fields! { "map" => Value::map(items) }
    }
}

/// Mostly one that fits those.
pub fn some_patch(random: &mut Rng) -> FieldPatch {
    let (field, key) = (["list", "list", "map", "map", "hp", "secret"][random.usize(..6)], random.u8(..70).to_string());
    let item = value(random, if field == "hp" { "hp" } else { "a" });
    match random.u8(..4) {
        0 => FieldPatch::changing(field, fields! { &key => item }, &[]),
        1 => FieldPatch::changing(field, fields! { "1" => item }, &[&key, "0"]),
        _ if field == "map" => FieldPatch::changing(field, fields! { &format!("new {key}") => item }, &[]),
        _ => FieldPatch::pushing(field, vec![item; random.usize(1..3)]),
    }
}

pub fn relevancy(random: &mut Rng, players: &[Id]) -> Relevancy {
    match random.u8(..12) {
        0 => Relevancy::Owner,
        1 => Relevancy::Hidden,
        2 | 3 => Relevancy::Parent,
        4 | 5 => Relevancy::Distance(120.0),
        6 => Relevancy::OwnTeam,
        7 => Relevancy::Team("red".into()),
        8 => Relevancy::Players(players.iter().copied().filter(|_| random.bool()).collect()),
        _ => Relevancy::Always,
    }
}

/// One thing that a game might do. Many are refused, which is part of the test.
fn play(client: &mut Client, now: Millis, random: &mut Rng) -> Result {
    let players: Vec<Id> = client.players().map(|player| player.id).collect();
    let all: Vec<Id> = client.entities().map(|entity| entity.id()).chain([SHARED, client.id()]).collect();
    let writable: Vec<Id> =
        all.iter().copied().filter(|&id| client.entity(id).is_some_and(|e| e.has_authority())).collect();
    let (any, mine) = (*random.choice(&all).unwrap(), *random.choice(&writable).unwrap_or(&SHARED));
    let edited = [SHARED, client.id(), mine][random.usize(..3)];
    match random.u8(..48) {
        32..35 => client.set(now, edited, collections(random)),
        35 => client.remove(now, edited, &["list"]),
        36.. => (0..random.u8(1..4)).try_for_each(|_| client.apply_patch(now, edited, some_patch(random))),
        0..10 => client.set(now, mine, some_fields(random)),
        10 => client.teleport(now, client.id(), fields! { "x" => value(random, "x"), "y" => value(random, "y") }),
        11 | 12 => client.remove(now, mine, &[FIELDS[random.usize(..FIELDS.len())]]),
        13 => client.add(now, mine, "count", 1.0),
        14..18 => {
            let mut options = SpawnOptions::default();
            options.key = (random.u8(..3) == 0).then(|| format!("key {}", random.u8(..3)).into());
            options.parent = (random.u8(..3) == 0).then_some(mine);
            options.claimable = random.bool();
            options.orphan = random.bool().then_some(Orphan::Host);
            options.rate = (random.u8(..5) == 0).then_some(3.0);
            options.relevancy = relevancy(random, &players);
            client.spawn(now, "thing", some_fields(random), options).map(drop)
        }
        18 | 19 => client.despawn(mine),
        20 | 21 => client.give(mine, random.choice(players).filter(|_| random.u8(..4) > 0)),
        22 | 23 => client.claim(now, any).map(drop),
        24 => client.set_parent(mine, random.bool().then_some(any)),
        25 => client.set_relevancy(mine, relevancy(random, &players)),
        26 => client.set_team(["red", "blue", ""][random.usize(..3)]),
        27 => client.set_replicated(mine, random.bool()),
        28 => client.set_active(random.bool()),
        29 => (0..70).try_for_each(|n| {
            let name = format!("passing {n}");
            client.set(now, mine, fields! { &name => n })?;
            client.send("tick", n, SendOptions::default())?;
            client.remove(now, mine, &[&name])
        }),
        _ => {
            let delivery = [Delivery::Reliable, Delivery::Unreliable, Delivery::Sequenced][random.usize(..3)];
            client.send("hello", value(random, "a"), SendOptions::to(Target::All).on(any).delivered(delivery)).map(drop)
        }
    }
}

pub fn declarations() -> Schema {
    Schema::new()
        .with("thing", "hp", Declaration::range(0.0, 200.0, 0.1))
        .with("player", "x", Declaration::range(0.0, 4096.0, 0.0625))
        .with("thing", "secret", Declaration::default().seen_by(Audience::Owner))
        .with("player", "secret", Declaration::default().seen_by(Audience::Owner))
}

fn options(random: &mut Rng) -> JoinOptions {
    let mut options = JoinOptions::default();
    options.fields = declarations();
    if random.u8(..3) == 0 {
        options.fields = options.fields.with("thing", "late", Declaration::range(10.0, 100.0, 5.0));
    }
    options.budget = (random.u8(..4) == 0).then_some(50_000);
    options
}

pub fn join(sim: &mut Sim, options: JoinOptions, random: &mut Rng) -> Who {
    sim.set_lossy(random.bool());
    let who = sim.add(options);
    let encoding = if random.bool() { Encoding::Json } else { Encoding::Binary };
    sim.act(who, |client, _| client.set_encoding(encoding));
    if random.u8(..4) == 0 {
        sim.act(who, |client, _| client.decline_patches());
    }
    who
}

/// Whether `viewer` must see an entity, or must not; `None` within the margin of a distance.
fn should_see(sim: &Sim, viewer: Id, id: Id) -> Option<bool> {
    let entity = sim.room().entity(id).unwrap();
    let team = |id: Id| sim.room().players().find(|player| player.id == id).map(|player| player.team.to_string());
    let place = |state: &Fields| Some((state.get("x")?.as_f64()?, state.get("y")?.as_f64()?));
    match &entity.options.relevancy {
        _ if entity.owner == Some(viewer) => Some(true),
        Relevancy::Always => Some(true),
        Relevancy::Parent => entity.options.parent.map_or(Some(true), |parent| should_see(sim, viewer, parent)),
        Relevancy::Distance(reach) => {
            match place(&entity.state).zip(place(&sim.room().entity(viewer).unwrap().state)) {
                Some((a, b)) => {
                    Some((a.0 - b.0).hypot(a.1 - b.1) / reach).filter(|d| !(1.0..=1.1).contains(d)).map(|d| d < 1.0)
                }
                None => Some(false),
            }
        }
        Relevancy::OwnTeam => Some(team(viewer) != Some(String::new()) && team(viewer) == entity.owner.and_then(team)),
        Relevancy::Team(name) => Some(team(viewer).as_deref() == Some(&**name)),
        Relevancy::Players(players) => Some(players.contains(&viewer)),
        _ => Some(false),
    }
}

fn differences(a: &Fields, b: &Fields) -> Vec<String> {
    let differing = a.iter().chain(b.iter()).map(|(name, _)| name).filter(|name| a.get(name) != b.get(name));
    differing
        .map(|name| format!("{name}: {:.60} / {:.60}", format!("{:?}", a.get(name)), format!("{:?}", b.get(name))))
        .collect()
}

pub fn assert_converged(sim: &mut Sim, who: Who, seed: u64) {
    sim.act(who, |client, now| client.advance(now).len());
    let (client, room) = (sim.client(who), sim.room());
    let mut expected = BTreeMap::new();
    for mut entity in room.entities() {
        if should_see(sim, client.id(), entity.id).unwrap_or(client.entity(entity.id).is_some()) {
            if entity.id != SHARED && entity.owner != Some(client.id()) {
                entity.state.remove("secret");
            }
            expected.insert(entity.id, (entity.owner, entity.options, entity.state));
        }
    }
    let ids =
        client.entities().map(|entity| entity.id()).chain(client.players().map(|player| player.id)).chain([SHARED]);
    let held: BTreeMap<Id, _> = ids.filter_map(|id| Some((id, client.entity(id)?))).collect();
    assert_eq!(held.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "seed {seed}, {who:?}");
    for (id, entity) in held {
        let copy = (entity.owner(), entity.options().clone(), entity.state().clone());
        let context = format!("seed {seed}, player {}, entity {id} of {:?}", client.id(), entity.owner());
        assert_eq!((copy.0, &copy.1), (expected[&id].0, &expected[&id].1), "{context}");
        assert_eq!(differences(&copy.2, &expected[&id].2), [""; 0], "{context}");
        assert_eq!(differences(entity.view(), entity.state()), [""; 0], "the view, {context}");
    }
    let roster = |players: &mut dyn Iterator<Item = &baton_internal::Player>| {
        players.map(|player| (player.id, (player.slot, player.team.clone()))).collect::<BTreeMap<_, _>>()
    };
    assert_eq!(roster(&mut client.players()), roster(&mut room.players()), "seed {seed}");
    assert_eq!(client.info(), room.info(), "seed {seed}");
}

pub fn networks() -> [Network; 4] {
    [
        Network::default(),
        Network::crowded_wifi(),
        Network::new(200.0, 150.0, 0.2),
        Network::new(50.0, 5.0, 0.01).limited_to(200_000.0),
    ]
}

fn scenario(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let mut sim = Sim::new(networks()[seed as usize % 4].clone(), seed);
    let mut players: Vec<Who> = (0..3).map(|_| join(&mut sim, options(random), random)).collect();
    for _ in 0..400 {
        let who = *random.choice(&players).unwrap();
        match random.u8(..200) {
            0 | 1 => players.push(join(&mut sim, options(random), random)),
            2 if players.len() > 2 && sim.client(who).status() == Status::Live => {
                sim.act(who, |client, now| client.leave(now));
                players.retain(|&other| other != who);
            }
            // A first connection that never opens is not retried.
            3..7 if sim.traffic(who).bytes_up > 0 => sim.cut(who),
            // Of two pages that are both still joining, the room cannot tell which is the newer.
            7 if sim.client(who).status() != Status::Joining => drop(sim.reload(who, options(random)).unwrap()),
            8..11 => sim.become_lossy(who),
            _ => drop(sim.act(who, |client, now| play(client, now, random))),
        }
        if random.bool() {
            sim.run(random.f64() * 60.0);
        }
    }
    sim.settle();
    for &who in &players {
        let ids: Vec<Id> = sim.client(who).entities().map(|entity| entity.id()).chain([sim.id(who)]).collect();
        sim.act(who, |client, _| ids.into_iter().for_each(|id| drop(client.set_replicated(id, true))));
    }
    sim.settle();
    for who in players {
        assert_eq!(sim.client(who).status(), Status::Live, "seed {seed}: {:?}", sim.client(who).error());
        assert_converged(&mut sim, who, seed);
    }
}

#[test]
fn every_replica_equals_the_room() {
    crate::support::seeds(0..48).for_each(scenario);
}
