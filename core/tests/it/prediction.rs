//! Input, prediction and lag compensation.

use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{Admission, Hello, JoinOptions, SendOptions, Target, fields};

use crate::rules::{Game, both_modes};
use crate::support::{messages, replies, send};

const FRAME: f64 = 1000.0 / 60.0;

fn bad_link() -> Network {
    Network::new(150.0, 30.0, 0.05)
}

/// What `viewer` draws of `of`'s x in each of the next frames.
fn film(sim: &mut Sim, viewer: Who, of: Who, frames: usize) -> Vec<f64> {
    let id = sim.id(of);
    (0..frames).map(|_| (sim.run(FRAME), sim.drawn_by(viewer, id).unwrap().number("x")).1).collect()
}

fn true_x(sim: &Sim, who: Who) -> f64 {
    sim.room().entity(sim.id(who)).unwrap().state.number("x")
}

#[test]
fn own_input_shows_on_the_next_frame_and_a_release_does_not_overshoot() {
    for mut sim in both_modes(&bad_link(), 1) {
        let (_, bo) = (sim.join("ann"), sim.join("bo"));
        for pause in [30, 31, 32, 33] {
            sim.input(bo, fields! { "dx" => 0 });
            let start = *film(&mut sim, bo, bo, pause).last().unwrap();
            sim.input(bo, fields! { "dx" => 1 });
            let mut xs = film(&mut sim, bo, bo, 20);
            assert!(xs[0] > start + 1.0, "{start} then {xs:?}");
            sim.input(bo, fields! { "dx" => 0 });
            xs.extend(film(&mut sim, bo, bo, 120));
            assert!(xs.windows(2).all(|pair| (0.0..5.1).contains(&(pair[1] - pair[0]))), "{xs:?}");
            assert_eq!(xs.last(), Some(&true_x(&sim, bo)));
        }
    }
}

#[test]
fn turns_and_walls_on_a_bad_link_need_almost_no_correction() {
    for lossy in [false, true] {
        for mut sim in both_modes(&bad_link(), 2) {
            sim.set_lossy(lossy);
            let (_, bo) = (sim.join("ann"), sim.join("bo"));
            let mut random = fastrand::Rng::with_seed(2);
            let mut blocked = 0;
            for _ in 0..200 {
                let at = sim.client(bo).entity(sim.id(bo)).unwrap().state().clone();
                let toward = |field, goal: f64, random: &mut fastrand::Rng| {
                    (goal - at.number(field)).signum() + random.f64() * 3.0 - 1.5
                };
                sim.input(
                    bo,
                    fields! { "dx" => toward("x", 500.0, &mut random), "dy" => toward("y", 100.0, &mut random) },
                );
                sim.run(300.0);
                blocked += usize::from(sim.seen_by(bo, sim.id(bo), "x").as_ref() == at.get("x"));
            }
            // Every correction counts here, however small, over 1,800 ticks.
            let corrections = sim.client(bo).stats().corrections;
            println!("lossy {lossy}, {:?}: {corrections} corrections", sim.room().info().mode);
            assert!(corrections < 18 && blocked > 10, "{corrections} corrections, {blocked} times at the wall");
        }
    }
}

#[test]
fn others_see_a_predicted_player_move_evenly() {
    for mut sim in both_modes(&Network::new(100.0, 30.0, 0.0), 3) {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        sim.input(bo, fields! { "dx" => 1 });
        let mut speeds: Vec<f64> =
            film(&mut sim, ann, bo, 900)[300..].windows(2).map(|pair| (pair[1] - pair[0]) / 5.0).collect();
        speeds.sort_by(f64::total_cmp);
        assert!(speeds[30] > 0.94 && speeds[570] < 1.06, "{} to {}", speeds[30], speeds[570]);
    }
}

#[test]
fn flooding_and_huge_vectors_gain_nothing() {
    for mut sim in both_modes(&Network::default(), 4) {
        let honest = sim.join("honest");
        let now = sim.now();
        let cheat =
            sim.room_mut().connect(now, &Hello::decode(br#"{"baton":1}"#).unwrap(), Admission::default()).unwrap();
        let cheat_id = sim.room().players().last().unwrap().id;
        sim.run(2000.0);
        sim.input(honest, fields! { "dx" => 1 });
        for seq in 1..=1500 {
            let (now, dx) = (sim.now(), ["1", "1e9", "\"1e9\"", "[1e9]", "1e308"][seq / 300 % 5]);
            sim.room_mut().handle_message(
                now,
                cheat,
                format!(r#"{{"events":[{{"op":"input","seq":{seq},"command":{{"dx":{dx}}}}}]}}"#).as_bytes(),
            );
            sim.run(1000.0 / 300.0);
            assert!(sim.room().entity(cheat_id).unwrap().state.number("x") <= true_x(&sim, honest) + 10.0);
        }
        assert!(sim.room().entity(cheat_id).unwrap().state.number("x") > 500.0);
    }
}

#[test]
fn numbers_that_are_not_finite_are_ignored() {
    let mut sim = Sim::dedicated(Game, Network::default(), 5);
    let ann = sim.join("ann");
    sim.input(ann, fields! { "dx" => f64::NAN, "dy" => -1 });
    sim.run(500.0);
    let state = sim.room().entity(sim.id(ann)).unwrap().state;
    assert!(state.number("x") == 0.0 && state.number("y") < -100.0, "{state:?}");
}

#[test]
fn a_tap_is_never_lost_and_its_effect_fires_once_for_everyone() {
    for mut sim in both_modes(&bad_link(), 6) {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        for _ in 0..10 {
            sim.act(bo, |client, now| {
                client.input(now, fields! { "dx" => 1 }).and(client.input_once(now, fields! { "jump" => true }))
            })
            .unwrap();
            send(&mut sim, bo, "shove", (), SendOptions::default());
            sim.run(110.0);
        }
        sim.run(3000.0);
        assert!(sim.client(bo).stats().corrections > 0, "the shoves forced replays");
        assert_eq!(
            [ann, bo].map(|who| (messages(&mut sim, who).len(), sim.seen_by(who, sim.id(bo), "jumps"))),
            [(10, Some(10.into())), (10, Some(10.into()))]
        );
    }
}

#[test]
fn no_tap_is_lost_or_doubled_while_the_host_stalls_and_is_replaced() {
    // Early on every tick has a command. Later only a change has.
    for before in [5, 40] {
        let mut sim = Sim::hosted(Game, Network::new(20.0, 0.0, 0.0), 11);
        let (host, bo) = (sim.join("host"), sim.join("bo"));
        for count in 0..before + 50 {
            sim.freeze(host, count >= before);
            sim.act(bo, |client, now| client.input_once(now, fields! { "jump" => true })).unwrap();
            sim.run(100.0);
        }
        sim.run(1000.0);
        let jumps = sim.room().entity(sim.id(bo)).unwrap().state.number("jumps");
        assert_eq!([jumps as usize, messages(&mut sim, bo).len()], [before + 50; 2]);
    }
}

#[test]
fn an_impulse_is_eased_and_a_teleport_snaps() {
    let mut sim = Sim::dedicated(Game, Network::new(150.0, 0.0, 0.0), 7);
    let ann = sim.join("ann");
    sim.input(ann, fields! { "dx" => 0 });
    send(&mut sim, ann, "shove", (), SendOptions::default());
    let xs = film(&mut sim, ann, ann, 120);
    assert!(xs.windows(2).all(|pair| (0.0..15.0).contains(&(pair[1] - pair[0]))), "{xs:?}");
    assert_eq!((xs[119], sim.client(ann).stats().corrections), (true_x(&sim, ann), 1));
    assert!(sim.client(ann).stats().last_correction > 50.0);
    send(&mut sim, ann, "warp", (), SendOptions::default());
    let warp = film(&mut sim, ann, ann, 60);
    assert!(warp.iter().all(|&x| x == xs[119] || x == 5000.0) && warp[59] == 5000.0, "{warp:?}");
}

#[test]
fn a_backlog_catches_up_after_a_stall() {
    let mut sim = Sim::dedicated(Game, Network::new(40.0, 0.0, 0.0), 8);
    let ann = sim.join("ann");
    sim.input(ann, fields! { "dx" => 1 });
    sim.run(1000.0);
    sim.set_network(ann, Network::new(1600.0, 0.0, 0.0));
    sim.run(40.0);
    sim.set_network(ann, Network::new(40.0, 0.0, 0.0));
    sim.run(1200.0);
    let ahead = sim.seen_by(ann, sim.id(ann), "x").unwrap().as_f64().unwrap() - true_x(&sim, ann);
    assert!(ahead <= 30.0 && sim.client(ann).stats().corrections == 0, "{ahead}");
}

#[test]
fn without_acknowledgements_the_guess_is_capped_and_snaps_back() {
    let mut sim = Sim::hosted(Game, Network::new(40.0, 0.0, 0.0), 9);
    let host = sim.join("host");
    // An hour of ticks goes by before the join; then the only possible host stops.
    sim.run(100_000.0 * 1000.0 / 30.0);
    let bo =
        sim.try_join(crate::support::with(|options: &mut baton_internal::JoinOptions| options.passive = true)).unwrap();
    sim.freeze(host, true);
    sim.input(bo, fields! { "dx" => 1 });
    let xs = film(&mut sim, bo, bo, 3600);
    assert!(xs.iter().all(|&x| x <= 1210.0) && xs.iter().any(|&x| x > 1100.0));
}

#[test]
fn rules_see_a_target_where_the_shooter_drew_it_up_to_the_cap() {
    for (lag, within_cap) in [(150.0, true), (1000.0, false)] {
        for mut sim in both_modes(&Network::new(20.0, 0.0, 0.0), 10) {
            let (runner, shooter) = (sim.join("runner"), sim.add(Default::default()));
            sim.set_network(shooter, Network::new(lag, 20.0, 0.0));
            sim.await_join(shooter).unwrap();
            sim.input(runner, fields! { "dx" => 1 });
            let drawn = *film(&mut sim, shooter, runner, 300).last().unwrap();
            sim.act(shooter, |client, now| client.call(now, "aim", (), SendOptions::to(Target::Host), 5000.0)).unwrap();
            let at_arrival = true_x(&sim, runner) + 0.3 * lag / 2.0;
            sim.run(3000.0);
            let rewound = replies(&mut sim, shooter).pop().unwrap().unwrap().as_f64().unwrap();
            let (expected, margin) = if within_cap { (drawn, 1.0) } else { (at_arrival - 150.0, 30.0) };
            assert!(
                (rewound - expected).abs() < margin && at_arrival - drawn > 50.0,
                "{rewound}, drawn {drawn}, true {at_arrival}"
            );
        }
    }
}

#[test]
fn on_a_lossy_link_a_client_that_predicts_nothing_repeats_no_more_input_than_one_that_does() {
    let mut sim = Sim::new(Network::new(40.0, 0.0, 0.0), 1);
    sim.set_lossy(true);
    let [_host, predicting] = [(); 2].map(|()| {
        let who = sim.add(JoinOptions::default());
        sim.act(who, |client, _| client.set_rules(Game)).unwrap();
        sim.await_join(who).unwrap()
    });
    let players = [predicting, sim.join("without rules")];
    sim.run(1000.0);
    let before = players.map(|who| sim.traffic(who).bytes_up);
    for frame in 0..300 {
        players.into_iter().for_each(|who| sim.input(who, fields! { "dx" => f64::from(frame).sin() }));
        sim.run(FRAME);
    }
    let [with, without] = [0, 1].map(|n| sim.traffic(players[n]).bytes_up - before[n]);
    assert!(with > 5000 && without < with + with / 5, "{without} bytes against {with}");
}
