//! Peers that keep up share one packed copy of each flush. None of that may show.

use baton_internal::sim::{Network, Sim, Who};
use baton_internal::{Declaration, JoinOptions, Name, Schema, SendOptions, Value, fields};

use crate::support::{send, with};

fn received(sim: &mut Sim, who: Who) -> u64 {
    sim.act(who, |client, _| client.stats().bytes_in)
}

#[test]
fn it_is_what_a_peer_served_by_itself_gets() {
    let mut sim = Sim::new(Network::default(), 1);
    let movers = ["ann", "bo", "cy"].map(|name| sim.join(name));
    let shared = sim.join("shared");
    // A budget that is never reached keeps this one from the shared updates.
    let alone = sim.try_join(with(|options: &mut JoinOptions| options.budget = Some(u32::MAX))).unwrap();
    let step = |sim: &mut Sim, n: usize| {
        for (index, who) in movers.into_iter().enumerate() {
            let (id, all) = (sim.id(who), fields! { "x" => n, "y" => n, "z" => n });
            let one = fields! { ["x", "y"][(n >> index) % 2] => n };
            sim.set(who, id, if n == 0 { all } else { one });
        }
        sim.run(50.0);
    };
    (0..100).for_each(|n| step(&mut sim, n));
    let before = [shared, alone].map(|who| received(&mut sim, who));
    for n in 100..140 {
        step(&mut sim, n);
        for viewer in movers.into_iter().chain([shared]) {
            for id in movers.map(|who| sim.id(who)) {
                let [seen, true_state] =
                    [viewer, alone].map(|who| sim.act(who, |client, _| client.entity(id).unwrap().state().clone()));
                assert_eq!(seen, true_state);
            }
        }
    }
    let after = [shared, alone].map(|who| received(&mut sim, who));
    assert!((after[0] - before[0]).abs_diff(after[1] - before[1]) < 60, "{before:?} {after:?}");
}

#[test]
fn what_came_in_one_is_not_sent_again() {
    let mut sim = Sim::new(Network::default(), 1);
    let [ann, bo] = ["ann", "bo"].map(|name| sim.join(name));
    let id = sim.id(ann);
    let change_map = |sim: &mut Sim, letter: &str| {
        sim.set(ann, id, fields! { "map" => letter.repeat(5000) });
        sim.settle();
        received(sim, bo)
    };
    change_map(&mut sim, "a");

    let before = change_map(&mut sim, "b");
    send(&mut sim, ann, "ahead of a message", (), SendOptions::default());
    sim.settle();
    assert!(received(&mut sim, bo) - before < 1000);

    let before = change_map(&mut sim, "c");
    sim.set(ann, id, fields! { "with a new field" => 1 });
    sim.settle();
    assert!(received(&mut sim, bo) - before < 1000);
    assert!(received(&mut sim, ann) < 5000, "the owner was sent its own write");
}

/// Joins a player who declares all the [`FIELDS`] of things.
fn declared(sim: &mut Sim, edit: impl FnOnce(&mut JoinOptions)) -> Who {
    let declare = |schema: Schema, field| schema.with("thing", field, Declaration::range(-30_000.0, 30_000.0, 1.0));
    let mut options =
        with(|options: &mut JoinOptions| options.fields = FIELDS.into_iter().fold(Schema::new(), declare));
    edit(&mut options);
    sim.try_join(options).unwrap()
}

const FIELDS: [&str; 5] = ["x", "y", "z", "a", "b"];

#[test]
fn what_moves_steadily_takes_under_half_the_bytes() {
    let mut sim = Sim::new(Network::default(), 1);
    let [ann, shared] = [(); 2].map(|()| declared(&mut sim, |_| {}));
    let alone = declared(&mut sim, |options| options.budget = Some(u32::MAX));
    let things: Vec<_> = (0..20).map(|_| sim.spawn(ann, "thing", fields! { "x" => 0, "y" => 0 })).collect();
    sim.settle();
    let before = [shared, alone].map(|who| received(&mut sim, who));
    for n in 1..=100 {
        things.iter().for_each(|&id| sim.set(ann, id, fields! { "x" => 200 * n, "y" => -n * n }));
        sim.run(50.0);
    }
    let after = [shared, alone].map(|who| received(&mut sim, who));
    assert!(2 * (after[0] - before[0]) < after[1] - before[1], "{before:?} {after:?}");
    assert_eq!(sim.seen_by(shared, things[7], "y"), Some((-10_000).into()));
}

#[test]
fn trends_stay_in_step_through_whatever_else_happens() {
    for seed in 0..4 {
        let (mut sim, mut random) = (Sim::new(Network::default(), seed), fastrand::Rng::with_seed(seed));
        let mut players = [(); 3].map(|()| declared(&mut sim, |_| {})).to_vec();
        let spawn = |sim: &mut Sim, who| (sim.spawn(who, "thing", fields! { "x" => 0, "y" => 0, "z" => 0 }), who, 2);
        let mut things: Vec<_> = (0..6).map(|n| spawn(&mut sim, players[n % 2])).collect();
        sim.settle();
        for n in 0..150 {
            let (place, someone) = (random.usize(..things.len()), players[random.usize(..players.len())]);
            let (id, owner, moving) = &mut things[place];
            match random.u8(..40) {
                0..3 => *moving = random.usize(0..=FIELDS.len()),
                3..6 => send(&mut sim, *owner, "shot", (), SendOptions::default().on(*id)),
                6 => {
                    let heir = sim.id(someone);
                    sim.act(*owner, |client, _| client.give(*id, Some(heir))).unwrap();
                    *owner = someone;
                    sim.run(50.0);
                }
                7 => {
                    sim.act(*owner, |client, _| client.despawn(*id)).unwrap();
                    things[place] = spawn(&mut sim, someone);
                    // The others show it when their view gets to its spawn.
                    sim.settle();
                }
                8 if players.len() < 5 => players.push(declared(&mut sim, |_| {})),
                9 => {
                    sim.cut(someone);
                    sim.settle();
                }
                _ => {}
            }
            for (speed, &(id, owner, moving)) in (1..).zip(&things) {
                let value = |field: &&str| (Name::from(*field), Value::from(30 * speed * n + random.i32(-2..=2)));
                sim.set(owner, id, FIELDS[..moving].iter().map(value).collect());
            }
            sim.run(120.0);
            for (&(id, owner, _), field) in things.iter().flat_map(|thing| FIELDS.map(|field| (thing, field))) {
                for &viewer in &players {
                    assert_eq!(sim.seen_by(viewer, id, field), sim.seen_by(owner, id, field), "seed {seed}, step {n}");
                }
            }
        }
    }
}
