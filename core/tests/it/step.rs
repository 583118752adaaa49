//! `predict` and `step`: shells, a ball, shoves and a vehicle, on a bad link.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{
    Admission, Audience, Blend, ClientEvent, Code, Declaration, Error, Fields, Hello, Id, Message, Mode, Name,
    Prediction, Relevancy, Result, Room, RuleEvent, Rules, SHARED, Schema, SendOptions, SpawnOptions, Status, Step,
    StepWorld, Value, Verdict, World, fields, keyed_id,
};

use crate::support::{Bench, seeds, send};

const FRAME: f64 = 1000.0 / 60.0;
const TICK: f64 = 1000.0 / 30.0;

/// Players walk on a line and shove each other and a ball. They fire shells, and steer a cart.
#[derive(Clone)]
struct Yard;

fn keyed(key: &str) -> SpawnOptions {
    let mut options = SpawnOptions::default();
    options.key = Some(key.into());
    options
}

impl Rules for Yard {
    fn fields(&self) -> Schema {
        let position = Declaration::range(-1e5, 1e5, 0.25);
        Schema::new()
            .with("player", "x", position.clone())
            .with("player", "fuel", position.clone().seen_by(Audience::Owner))
            .with("ball", "x", position.clone())
            .with("ball", "vx", position)
            .with("cart", "angle", Declaration::default().blended(Blend::Angle))
            .with("input", "plan", Declaration::default().seen_by(Audience::Owner))
    }

    fn predict(&self) -> Vec<Name> {
        ["player", "ball", "shell", "cart", "landmine"].map(Name::from).into()
    }

    fn step(&self, world: &mut StepWorld, dt: f64) -> Result {
        let (ball, cart, players) = (keyed_id("ball"), keyed_id("cart"), world.players());
        for player in &players {
            if world.fields(player.id).get("x").is_none() {
                return Err(Error::new(Code::Invalid, "a player has no place"));
            }
            let input = world.input(player.id);
            if input.get("dx").as_str().is_some() {
                return Err(Error::new(Code::Invalid, "dx is no number"));
            }
            if input.get("dx").as_list().is_some() {
                players.iter().try_for_each(|it| world.set(it.id, fields! { "fuel" => 0, "x" => f64::NAN }))?;
                break;
            }
            let (dx, x) = (input.number("dx"), world.fields(player.id).number("x") + input.number("dx") * 200.0 * dt);
            world.set(player.id, fields! { "x" => x })?;
            world.add(player.id, "fuel", dx.abs() * 0.0137)?;
            world.add(cart, "angle", input.number("turn") * dt)?;
            for other in players.iter().filter(|other| other.id != player.id && dx != 0.0) {
                if (world.fields(other.id).number("x") - x).abs() < 20.0 {
                    world.set(other.id, fields! { "x" => x + 20.0 * dx.signum() })?;
                }
            }
            if (world.fields(ball).number("x") - x).abs() < 20.0 && (dx != 0.0 || input.number("kick") != 0.0) {
                world.set(ball, fields! { "vx" => 260.0 * dx + input.number("kick") })?;
            }
            if let Some(shot) = input.get("fire").as_f64() {
                let spread = world.random();
                let shell = fields! { "x" => x, "shot" => shot, "life" => input.number("life"), "spread" => spread };
                world.spawn("shell", shell, SpawnOptions::default())?;
                world.effect("bang", fields! { "shot" => shot * 1e6, "x" => x })?;
            }
            if *input.get("dig") == Value::Bool(true) {
                let mut options = SpawnOptions::default();
                (options.parent, options.relevancy) = (Some(player.id), Relevancy::Owner);
                world.spawn("landmine", fields! {}, options)?;
            }
            if *input.get("warp") == Value::Bool(true) {
                world.teleport(player.id, fields! { "x" => 5000 })?;
            }
            if *input.get("score") == Value::Bool(true) {
                world.set(SHARED, fields! { "score" => 1 })?;
            }
        }
        let speed = world.fields(ball).number("vx");
        world.add(ball, "x", speed * dt)?;
        world.set(ball, fields! { "vx" => speed * 0.9 })?;
        for shell in world.entities().filter(|it| it.kind == "shell").map(|it| it.id).collect::<Vec<_>>() {
            world.add(shell, "x", 600.0 * dt)?;
            world.add(shell, "life", -1.0)?;
            if world.fields(shell).number("life") <= 0.0 {
                world.despawn(shell)?;
            }
        }
        Ok(())
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        match event {
            RuleEvent::Open => {
                world.spawn("ball", fields! { "x" => 110, "vx" => 0 }, keyed("ball"))?;
                world.spawn("cart", fields! { "angle" => 0 }, keyed("cart")).map(drop)
            }
            RuleEvent::Join(id) => world.set(id, fields! { "x" => 100 * (world.players().count() as i64 - 1) }),
            _ => Ok(()),
        }
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        let from = message.from.unwrap();
        match &*message.name {
            "nudge" => world.add(keyed_id("ball"), "x", 40.0)?,
            "spin" => world.add(keyed_id("cart"), "angle", 1.0)?,
            "mine" => (0..200).try_for_each(|_| world.spawn("landmine", fields! {}, Default::default()).map(drop))?,
            "defuse" => {
                let shells = world.entities().filter(|it| it.kind == "shell").map(|it| it.id);
                shells.collect::<Vec<_>>().into_iter().try_for_each(|shell| world.despawn(shell))?
            }
            "hide" => world.set_relevancy(from, Relevancy::Owner)?,
            _ => world.teleport(from, fields! { "x" => -5000 })?,
        }
        Ok(Verdict::Handled)
    }
}

fn bad_link() -> Network {
    Network::new(150.0, 30.0, 0.05)
}

/// Ann and Bo in each mode, over TCP and over datagrams. In a hosted room Ann is the host.
fn yards(network: &Network, seed: u64) -> impl Iterator<Item = (Sim, Who, Who)> + use<> {
    let network = network.clone();
    let sims = [false, true].into_iter().flat_map(move |lossy| {
        [Sim::dedicated(Yard, network.clone(), seed), Sim::hosted(Yard, network.clone(), seed)].map(|sim| (sim, lossy))
    });
    sims.map(|(mut sim, lossy)| {
        sim.set_lossy(lossy);
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        println!("{:?}, lossy {lossy}", sim.room().info().mode);
        sim.run(2000.0);
        (sim, ann, bo)
    })
}

fn tap(sim: &mut Sim, who: Who, command: Fields) {
    sim.act(who, |client, now| client.input_once(now, command)).unwrap();
}

fn drawn(sim: &mut Sim, who: Who, id: Id, field: &str) -> f64 {
    sim.drawn_by(who, id).unwrap().number(field)
}

fn film(sim: &mut Sim, who: Who, id: Id, frames: usize) -> Vec<f64> {
    (0..frames).map(|_| (sim.run(FRAME), drawn(sim, who, id, "x")).1).collect()
}

fn errors(sim: &mut Sim, who: Who) -> Vec<String> {
    crate::support::errors(sim, who).into_iter().map(|error| error.message).collect()
}

#[test]
fn a_shell_a_ball_and_a_vehicle_answer_a_key_within_a_frame() {
    for (mut sim, _, bo) in yards(&bad_link(), 1) {
        let start = drawn(&mut sim, bo, keyed_id("ball"), "x");
        sim.input(bo, fields! { "turn" => 1 });
        sim.run(FRAME);
        assert!(drawn(&mut sim, bo, keyed_id("cart"), "angle") > 0.0);
        sim.run(100.0);
        tap(&mut sim, bo, fields! { "fire" => 1, "life" => 60, "kick" => 300 });
        let shell = sim.client(bo).entities().find(|it| it.kind() == "shell").unwrap().id();
        sim.run(FRAME);
        assert!(drawn(&mut sim, bo, shell, "x") > 100.0 && drawn(&mut sim, bo, keyed_id("ball"), "x") > start);
        assert!(sim.room().entity(shell).is_none());
        sim.run(1500.0);
        assert!(sim.room().entity(shell).is_some(), "the authority gives it the same id");
        assert_eq!(sim.client(bo).stats().prediction, Prediction::World);
    }
}

#[test]
fn acting_alone_is_corrected_in_under_one_tick_in_a_hundred() {
    // For each kind of yard: the ticks that were corrected, and all ticks.
    let mut totals = [(0, 0); 4];
    for ((mut sim, ann, bo), kind) in seeds(0..3).flat_map(|seed| yards(&bad_link(), seed).zip(0..)) {
        let (mut random, ticks) = (fastrand::Rng::with_seed(2), 1200);
        let (mut corrected, mut count, mut kicks, mut shoves) = (0, 0, 0, 0);
        let truth = |sim: &Sim, id| sim.room().entity(id).unwrap().state.number("x");
        // The ball goes to Ann's side, so that Bo dribbles it while he pushes her along.
        tap(&mut sim, bo, fields! { "kick" => -300 });
        for tick in 0..ticks {
            let (ball, still) = (truth(&sim, keyed_id("ball")), truth(&sim, sim.id(ann)));
            if tick % 10 == 9 {
                sim.input(bo, fields! { "dx" => -random.f64() });
            } else if tick % 30 == 5 {
                tap(&mut sim, bo, fields! { "fire" => tick, "life" => 10 });
            }
            sim.run(TICK);
            let stats = sim.client(bo).stats();
            // Several corrections in one tick count as large, since only the last one's size is known.
            let new = stats.corrections - std::mem::replace(&mut count, stats.corrections);
            corrected += u32::from(new > 1 || (new == 1 && stats.last_correction > 0.5));
            kicks += u32::from(truth(&sim, keyed_id("ball")) != ball);
            shoves += u32::from(truth(&sim, sim.id(ann)) != still);
        }
        println!("{corrected} of {ticks} ticks corrected; the ball moved in {kicks}, and Ann in {shoves}");
        assert!(kicks > ticks / 3 && shoves > ticks / 3);
        totals[kind] = (totals[kind].0 + corrected, totals[kind].1 + ticks);
    }
    println!("dedicated and hosted over TCP, then over datagrams: {totals:?}");
    assert!(totals.iter().all(|(corrected, ticks)| 100 * corrected < *ticks));
}

/// Each seed fires a thousand shells: 250 in each of the four yards, from three players.
#[test]
fn shells_and_their_effects_each_happen_once_for_everyone() {
    let shots = 250;
    for (mut sim, ann, bo) in seeds(3..4).flat_map(|seed| yards(&bad_link(), seed)) {
        // The others cannot foresee Cy, and do not even see its avatar.
        let (mut random, cy) = (fastrand::Rng::with_seed(3), sim.join("cy"));
        send(&mut sim, cy, "hide", (), SendOptions::default());
        let (players, mut spawns, mut bangs) = ([ann, bo, cy], BTreeMap::new(), BTreeMap::new());
        for shot in 0..shots + 100 {
            let shooter = players[shot % 3];
            if shot < shots {
                tap(
                    &mut sim,
                    shooter,
                    fields! { "fire" => shot, "life" => random.i32(2..8), "dx" => random.i32(-1..=1) },
                );
            }
            // A player's taps are over a tick apart, or two would make one command.
            sim.run(15.0 + random.f64() * 20.0);
            for who in players {
                for event in sim.take_events(who) {
                    match event {
                        ClientEvent::Spawn(id) if id != keyed_id("ball") && id != keyed_id("cart") => {
                            *spawns.entry((who, id.0)).or_insert(0) += 1
                        }
                        ClientEvent::Message(bang) => {
                            *bangs.entry((who, bang.payload.number("shot") as u64)).or_insert(0) += 1
                        }
                        _ => {}
                    }
                }
                let shells = sim.client(who).entities();
                let mut flying: Vec<_> = shells.filter_map(|it| it.state().get("shot")?.as_u64()).collect();
                flying.sort_unstable();
                assert!(flying.windows(2).all(|pair| pair[0] != pair[1]), "a shell is drawn twice");
            }
        }
        let again = [spawns.values(), bangs.values()].map(|counts| counts.filter(|&&count| count > 1).count());
        assert_eq!(([spawns.len(), bangs.len()], again), ([3 * shots; 2], [0; 2]));
        assert!(players.iter().all(|&who| sim.client(who).entities().count() == 2));
    }
}

#[test]
fn a_shell_is_drawn_to_where_it_ends_whether_or_not_it_was_foreseen() {
    for (mut sim, ann, bo) in yards(&Network::new(150.0, 0.0, 0.0), 12) {
        // Ann hears of the short one only after her own tick has passed its end.
        for (shot, life) in [(1, 3), (2, 14), (3, 40)] {
            tap(&mut sim, bo, fields! { "fire" => shot, "life" => life });
            let mut furthest = [0.0_f64; 2];
            for _ in 0..150 {
                sim.run(FRAME);
                for (who, furthest) in [ann, bo].into_iter().zip(&mut furthest) {
                    let shell = sim.client(who).entities().find(|it| it.kind() == "shell").map(|it| it.id());
                    let x = shell.and_then(|shell| sim.drawn_by(who, shell)).map_or(0.0, |view| view.number("x"));
                    *furthest = furthest.max(x);
                }
            }
            assert_eq!(furthest, [100.0 + 20.0 * f64::from(life); 2]);
        }
    }
}

#[test]
fn step_never_sees_a_player_without_what_its_join_gave_it() {
    for (mut sim, ann, bo) in yards(&bad_link(), 13) {
        let latecomers = ["cy", "di", "ed"].map(|name| sim.join(name));
        sim.run(1000.0);
        for who in [ann, bo].into_iter().chain(latecomers) {
            assert_eq!(errors(&mut sim, who), [""; 0]);
        }
    }
}

#[test]
fn a_large_world_is_replayed_less_often_and_what_the_authority_ends_stays_ended() {
    let mut sim = Sim::dedicated(Yard, Network::new(150.0, 0.0, 0.0), 16);
    let ann = sim.join("ann");
    send(&mut sim, ann, "mine", (), SendOptions::default());
    sim.run(1000.0);
    for shot in 0..10 {
        sim.take_events(ann);
        tap(&mut sim, ann, fields! { "fire" => shot, "life" => 99 });
        sim.run(90.0);
        send(&mut sim, ann, "defuse", (), SendOptions::default());
        sim.run(400.0 + 7.0 * f64::from(shot));
        let told = sim.take_events(ann).into_iter().filter_map(|event| match event {
            ClientEvent::Spawn(_) => Some("spawn"),
            ClientEvent::Despawn(_) => Some("despawn"),
            ClientEvent::Message(_) => Some("bang"),
            _ => None,
        });
        assert_eq!(told.collect::<Vec<_>>(), ["spawn", "bang", "despawn"]);
    }
}

#[test]
fn through_cuts_stalls_and_restarts_every_tap_counts_once_and_every_page_ends_with_the_rooms_world() {
    for seed in seeds(0..1) {
        for (mut sim, ann, bo) in yards(&bad_link(), seed) {
            let (mut random, players, mut taps) = (fastrand::Rng::with_seed(seed), [ann, bo, sim.join("cy")], 0);
            for turn in 0..150 {
                let who = players[turn % 3];
                match random.u8(..40) {
                    0 | 1 => sim.cut(who),
                    2 => sim.act(who, |client, _| client.reduce_prediction(random.bool())),
                    3 => {
                        sim.freeze(who, true);
                        sim.run(random.f64() * 3000.0);
                        sim.freeze(who, false);
                    }
                    4 if sim.room().info().mode == Mode::Dedicated => sim.restart(Yard).unwrap(),
                    5..15 => sim.input(who, fields! { "dx" => random.i32(-1..=1) }),
                    _ if sim.client(who).status() == Status::Live => {
                        // A turn of 30 adds 1 to the cart's angle in one tick.
                        tap(&mut sim, who, fields! { "turn" => 30, "fire" => turn, "life" => random.i32(2..40) });
                        taps += 1;
                    }
                    _ => {}
                }
                sim.run(30.0 + random.f64() * 40.0);
            }
            players.into_iter().for_each(|who| sim.input(who, fields! {}));
            sim.run(12_000.0);
            let angle = sim.room().entity(keyed_id("cart")).unwrap().state.number("angle");
            assert_eq!(angle.round(), f64::from(taps), "seed {seed}");
            let ids = players.map(|who| sim.id(who));
            for who in players {
                assert_eq!(sim.client(who).entities().count(), 2, "seed {seed}");
                for id in ids.into_iter().chain([keyed_id("ball")]) {
                    let truth = sim.room().entity(id).unwrap().state.number("x");
                    assert_eq!(drawn(&mut sim, who, id, "x"), truth, "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn a_wrong_guess_is_taken_back() {
    let mut sim = Sim::dedicated(Yard, Network::new(200.0, 0.0, 0.0), 4);
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    sim.input(bo, fields! { "fire" => 1, "life" => 900 });
    sim.run(1000.0);
    sim.input(bo, fields! {});
    sim.run(2000.0);
    let (events, real) = (sim.take_events(ann), sim.client(bo).entities().count());
    let wrong = events.iter().filter(|event| matches!(event, ClientEvent::Despawn(_))).count();
    let spawned = events.iter().filter(|event| matches!(event, ClientEvent::Spawn(_))).count();
    assert!(
        wrong > 2 && spawned - wrong == real && sim.client(ann).entities().count() == real,
        "{spawned} {wrong} {real}"
    );
}

#[test]
fn a_miss_is_named_and_eased_and_a_teleport_snaps_for_everyone() {
    for (mut sim, ann, bo) in yards(&Network::new(150.0, 0.0, 0.0), 5) {
        send(&mut sim, ann, "nudge", (), SendOptions::default());
        let xs = film(&mut sim, bo, keyed_id("ball"), 90);
        assert!(xs.windows(2).all(|pair| (0.0..3.0).contains(&(pair[1] - pair[0]))) && xs[89] == 150.0, "{xs:?}");
        let miss = sim.client(bo).stats().last_miss.unwrap();
        assert_eq!((miss.entity, &*miss.kind, &*miss.field, miss.by), (keyed_id("ball"), "ball", "x", 40.0));
        send(&mut sim, ann, "spin", (), SendOptions::default());
        let angles: Vec<_> =
            (0..60).map(|_| (sim.run(FRAME), drawn(&mut sim, bo, keyed_id("cart"), "angle")).1).collect();
        assert!(angles.windows(2).all(|pair| pair[1] - pair[0] < 0.1) && angles[59] == 1.0, "{angles:?}");
        let id = sim.id(bo);
        for (from, to) in [(100.0, 5000.0), (5000.0, -5000.0)] {
            match to > 0.0 {
                true => tap(&mut sim, bo, fields! { "warp" => true }),
                false => send(&mut sim, bo, "banish", (), SendOptions::default()),
            }
            let frames: Vec<_> = (0..60).map(|_| [ann, bo].map(|who| film(&mut sim, who, id, 1)[0])).collect();
            assert!(frames.concat().iter().all(|&x| x == from || x == to) && frames[59] == [to; 2], "{frames:?}");
            assert_eq!(frames[0][1] == to, to > 0.0, "only the predicted one shows at once");
        }
    }
}

#[test]
fn what_a_page_may_not_see_is_not_sent_for_prediction_either() {
    let mut sim = Sim::dedicated(Yard, Network::default(), 6);
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    [ann, bo].into_iter().for_each(|who| sim.tap(who));
    sim.input(bo, fields! { "dx" => 0.3, "plan" => "ambush", "open" => "parade" });
    tap(&mut sim, bo, fields! { "dig" => true });
    sim.run(1000.0);
    let heard = |who, word: &str| {
        sim.traffic(who).received.as_ref().unwrap().windows(word.len()).any(|it| it == word.as_bytes())
    };
    assert_eq!(
        ["parade", "ambush", "fuel", "landmine"].map(|word| [ann, bo].map(|who| heard(who, word))),
        [[true; 2], [false, true], [false, true], [false, true]]
    );
    assert!(sim.client(ann).entity(sim.id(bo)).unwrap().state().iter().all(|(name, _)| !name.starts_with('$')));
}

#[test]
fn step_may_change_only_what_is_predicted() {
    let mut sim = Sim::dedicated(Yard, Network::default(), 7);
    let ann = sim.join("ann");
    tap(&mut sim, ann, fields! { "score" => true, "fire" => 1, "life" => 99 });
    sim.run(500.0);
    assert!(errors(&mut sim, ann).iter().any(|error| error.contains("only the kinds that `predict` lists")));
    assert_eq!((sim.client(ann).shared().len(), sim.client(ann).entities().count()), (0, 2));
}

#[test]
fn one_players_odd_command_stops_nobody_else() {
    for odd in [Value::from("left"), Value::list([0, 0])] {
        let mut sim = Sim::dedicated(Yard, Network::new(40.0, 0.0, 0.0), 18);
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        sim.input(ann, fields! { "dx" => odd });
        sim.input(bo, fields! { "dx" => 1, "plan" => "text that does no harm" });
        sim.run(2000.0);
        assert!(sim.room().entity(sim.id(bo)).unwrap().state.number("x") > 450.0);
    }
}

#[test]
fn a_tap_in_every_tick_leaves_no_standing_queue_after_a_stall() {
    let mut sim = Sim::dedicated(Yard, Network::new(40.0, 0.0, 0.0), 19);
    let ann = sim.join("ann");
    for frame in 0..420 {
        sim.set_network(ann, Network::new(if (180..183).contains(&frame) { 1000.0 } else { 40.0 }, 0.0, 0.0));
        sim.input(ann, fields! { "dx" => if frame < 400 { 0 } else { -1 } });
        tap(&mut sim, ann, fields! { "turn" => 1 });
        sim.run(FRAME);
    }
    assert!(sim.room().entity(sim.id(ann)).unwrap().state.number("x") < -10.0);
}

#[test]
fn a_peer_that_answers_frames_and_counts_no_events_is_sent_a_bounded_amount() {
    let mut bench = Bench::new(Default::default());
    bench.room = Room::new(0.0, "bench", Default::default(), Some(Box::new(Yard)), 1);
    let (peer, mut sent) = (bench.session(r#"{"baton":1,"predict":["player"]}"#), Vec::new());
    for seq in 1..1200 {
        let command = format!(r#"{{"dx":1,"plan":"{seq:0900}"}}"#);
        let input = format!(r#"{{"op":"input","seq":{seq},"tick":1,"command":{command}}}"#);
        bench.say(peer, format!(r#"{{"n":{seq},"ack":1000000,"loose":[{input}]}}"#));
        sent.push(bench.heard(peer).concat().len());
    }
    let [first, last] = [&sent[..600], &sent[600..]].map(|half| half.iter().sum::<usize>());
    assert!(bench.closed(peer).is_none() && first > 200_000 && last < 10_000, "{first}, then {last}");
}

#[test]
fn input_goes_on_under_rules_with_another_tick_rate() {
    let mut sim = Sim::dedicated(Creep::default(), Network::new(80.0, 0.0, 0.0), 20);
    let ann = sim.join("ann");
    sim.run(20_000.0);
    sim.input(ann, fields! { "speed" => 1 });
    sim.run(500.0);
    sim.restart(Demanding(Vec::new())).unwrap();
    sim.run(2000.0);
    sim.input(ann, fields! { "dx" => 10 });
    sim.run(1000.0);
    assert!(sim.room().entity(sim.id(ann)).unwrap().state.number("x") > 200.0);
}

#[test]
fn a_slow_device_interpolates_the_others_and_says_so() {
    let mut sim = Sim::dedicated(Yard, Network::new(150.0, 0.0, 0.0), 8);
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    sim.input(ann, fields! { "dx" => -1 });
    sim.input(bo, fields! { "dx" => 1 });
    for (reduced, prediction) in [(true, Prediction::Reduced), (false, Prediction::World)] {
        sim.act(bo, |client, _| client.reduce_prediction(reduced));
        sim.run(1000.0);
        tap(&mut sim, bo, fields! { "fire" => 1, "life" => 9 });
        sim.run(1000.0);
        let ahead = [(ann, -1.0), (bo, 1.0)].map(|(who, heading)| {
            let id = sim.id(who);
            (drawn(&mut sim, bo, id, "x") - sim.room().entity(id).unwrap().state.number("x")) * heading > 0.0
        });
        assert_eq!((ahead, sim.client(bo).stats().prediction), ([!reduced, true], prediction));
        assert_eq!(crate::support::messages(&mut sim, bo).len(), 1);
    }
}

#[test]
fn a_shell_in_flight_is_spawned_once_although_the_device_turns_out_slow() {
    for wait in [0.0, 100.0, 200.0, 300.0, 400.0] {
        let mut sim = Sim::dedicated(Yard, Network::new(150.0, 0.0, 0.0), 14);
        let ann = sim.join("ann");
        sim.run(1000.0);
        sim.take_events(ann);
        tap(&mut sim, ann, fields! { "fire" => 1, "life" => 9 });
        sim.run(wait);
        sim.act(ann, |client, _| client.reduce_prediction(true));
        sim.run(2000.0);
        let events = sim.take_events(ann);
        let count = |wanted: fn(&ClientEvent) -> bool| events.iter().filter(|event| wanted(event)).count();
        let counts =
            [count(|it| matches!(it, ClientEvent::Spawn(_))), count(|it| matches!(it, ClientEvent::Despawn(_)))];
        assert_eq!(counts, [1, 1], "after {wait} ms");
    }
}

#[test]
fn an_unchanged_command_costs_next_to_nothing() {
    let mut sim = Sim::dedicated(Yard, Network::new(50.0, 0.0, 0.0), 9);
    let ann = sim.join("ann");
    sim.input(ann, fields! { "dx" => -1 });
    sim.run(3000.0);
    let before = sim.client(ann).stats().bytes_out;
    sim.run(10_000.0);
    let per_tick = (sim.client(ann).stats().bytes_out - before) as f64 / 300.0;
    assert!(per_tick < 10.0 && sim.room().entity(sim.id(ann)).unwrap().state.number("x") < -1900.0, "{per_tick}");
}

#[test]
fn commands_without_a_tick_reach_step_and_are_counted() {
    let mut sim = Sim::dedicated(Yard, Network::default(), 10);
    let (ann, now) = (sim.join("ann"), sim.now());
    let old = sim.room_mut().connect(now, &Hello::decode(br#"{"baton":1}"#).unwrap(), Admission::default()).unwrap();
    sim.run(200.0);
    for seq in 1..=3 {
        let (now, frame) = (sim.now(), format!(r#"{{"events":[{{"op":"input","seq":{seq},"command":{{"dx":1}}}}]}}"#));
        sim.room_mut().handle_message(now, old, frame.as_bytes());
        sim.run(TICK);
    }
    let id = sim.room().players().last().unwrap().id;
    sim.run(100.0);
    assert!(sim.seen_by(ann, id, "x").unwrap().as_f64() > Some(115.0));
}

/// Adds `speed` pixels a second to an `x` that is rounded to sixteenths, by `movement` and by `step`.
#[derive(Clone, Default)]
struct Creep {
    steps: bool,
    calls: Arc<AtomicU32>,
}

impl Creep {
    fn next(&self, x: f64, input: &Value, dt: f64) -> f64 {
        let noise = input.number("noise") * f64::from(self.calls.fetch_add(1, Ordering::Relaxed));
        if *input.get("nan") == Value::Bool(true) { f64::NAN } else { x + input.number("speed") * dt + noise }
    }
}

impl Rules for Creep {
    fn hz(&self) -> u32 {
        60
    }

    fn fields(&self) -> Schema {
        Schema::new().with("player", "x", Declaration::range(0.0, 1e9, 0.0625))
    }

    fn predict(&self) -> Vec<Name> {
        self.steps.then(|| "player".into()).into_iter().collect()
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        if !self.steps {
            state.set("x", self.next(state.number("x"), input, step.dt));
        }
        Ok(())
    }

    fn step(&self, world: &mut StepWorld, dt: f64) -> Result {
        world.players().iter().try_for_each(|player| {
            let x = self.next(world.fields(player.id).number("x"), &world.input(player.id), dt);
            world.set(player.id, fields! { "x" => x })
        })
    }
}

fn creeps() -> impl Iterator<Item = Sim> {
    [false, true].into_iter().flat_map(|steps| {
        let (rules, network) = (Creep { steps, ..Creep::default() }, Network::new(80.0, 0.0, 0.0));
        [Sim::dedicated(rules.clone(), network.clone(), 11), Sim::hosted(rules, network, 11)]
    })
}

#[test]
fn rounding_for_the_wire_never_changes_where_a_simulation_goes() {
    for mut sim in creeps() {
        let ann = sim.join("ann");
        sim.input(ann, fields! {});
        sim.run(5000.0);
        sim.input(ann, fields! { "speed" => 1 });
        sim.run(10_000.0);
        sim.input(ann, fields! {});
        sim.run(1000.0);
        let x = sim.room().entity(sim.id(ann)).unwrap().state.number("x");
        assert!((x - 10.0).abs() <= 0.0625 && x % 0.0625 == 0.0, "{x}");
        assert_eq!((sim.seen_by(ann, sim.id(ann), "x"), sim.client(ann).stats().corrections), (Some(x.into()), 0));
    }
}

#[test]
fn an_unchanged_command_is_cheap_for_move_too_and_a_link_that_begins_to_stall_is_waited_for() {
    let mut sim = Sim::dedicated(Creep::default(), Network::new(80.0, 10.0, 0.0), 15);
    let ann = sim.join("ann");
    let weave = |sim: &mut Sim, seconds: u32| {
        let before = sim.client(ann).stats().corrections;
        for turn in 0..seconds * 4 {
            sim.input(ann, fields! { "speed" => 100 + 50 * (turn % 2) });
            sim.run(250.0);
        }
        sim.client(ann).stats().corrections - before
    };
    assert_eq!(weave(&mut sim, 5), 0);
    let before = sim.client(ann).stats().bytes_out;
    sim.run(10_000.0);
    let per_tick = (sim.client(ann).stats().bytes_out - before) as f64 / 600.0;
    assert!(per_tick < 5.0, "{per_tick}");
    sim.set_network(ann, Network::new(80.0, 10.0, 0.05));
    let at_first_stall = weave(&mut sim, 15);
    // The first stall comes unannounced, and each tick of it may be a correction.
    assert!(at_first_stall < 18, "{at_first_stall}");
    assert_eq!(weave(&mut sim, 15), 0);
    sim.set_network(ann, Network::new(80.0, 10.0, 0.0));
    assert_eq!(weave(&mut sim, 35), 0);
}

/// Its `movement` expects every command to have a `dx`.
#[derive(Clone)]
struct Demanding(Vec<Name>);

impl Rules for Demanding {
    fn predict(&self) -> Vec<Name> {
        self.0.clone()
    }

    fn movement(&self, state: &mut Fields, input: &Value, _: &mut Step) -> Result {
        state.set("x", state.number("x") + input.get("dx").as_f64().unwrap_or(f64::NAN));
        Ok(())
    }
}

#[test]
fn move_is_not_blamed_for_commands_that_the_game_did_not_give() {
    for kinds in [vec![], vec!["player".into()]] {
        let mut sim = Sim::hosted(Demanding(kinds), Network::new(150.0, 0.0, 0.0), 17);
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        sim.run(1000.0);
        sim.input(bo, fields! { "dx" => 1 });
        sim.run(3000.0);
        sim.close_page(bo);
        sim.run(1000.0);
        sim.reload(bo, Default::default()).unwrap();
        sim.input(bo, fields! { "dx" => 1 });
        sim.run(1000.0);
        assert_eq!([errors(&mut sim, ann), errors(&mut sim, bo)], [[""; 0]; 2]);
    }
}

#[test]
fn a_nan_is_an_error_with_the_fields_name() {
    for mut sim in creeps() {
        let ann = sim.join("ann");
        tap(&mut sim, ann, fields! { "nan" => true });
        sim.run(500.0);
        let errors = errors(&mut sim, ann);
        assert!(
            !errors.is_empty() && errors.iter().all(|error| error.contains("x: ") && error.contains("NaN")),
            "{errors:?}"
        );
    }
}

#[test]
fn replaying_twice_names_the_first_field_of_an_impure_step() {
    for mut sim in creeps() {
        let ann = sim.join("ann");
        sim.replay_twice(ann);
        sim.input(ann, fields! { "speed" => 50 });
        sim.run(1000.0);
        assert_eq!(errors(&mut sim, ann), [""; 0]);
        sim.input(ann, fields! { "noise" => 1 });
        sim.run(100.0);
        assert!(errors(&mut sim, ann)[0].contains("player.x of entity"));
    }
}

/// Walks each player at the speed of its gear, in `step` or in `movement`. A gear that there is not is an error.
#[derive(Clone)]
struct Gears {
    steps: bool,
}

fn speed_in(input: &Value) -> Result<f64> {
    [1.0, 2.0].get(input.number("gear") as usize).copied().ok_or_else(|| Error::new(Code::Rules, "no such gear"))
}

impl Rules for Gears {
    fn predict(&self) -> Vec<Name> {
        self.steps.then(|| "player".into()).into_iter().collect()
    }

    fn movement(&self, state: &mut Fields, input: &Value, _: &mut Step) -> Result {
        if !self.steps {
            state.set("x", state.number("x") + speed_in(input)?);
        }
        Ok(())
    }

    fn step(&self, world: &mut StepWorld, _: f64) -> Result {
        world.players().iter().try_for_each(|player| {
            let x = world.fields(player.id).number("x") + speed_in(&world.input(player.id))?;
            world.set(player.id, fields! { "x" => x })
        })
    }
}

#[test]
fn a_command_that_the_rules_throw_on_counts_as_none_and_stops_nobody() {
    for steps in [false, true] {
        let mut sim = Sim::dedicated(Gears { steps }, Network::new(40.0, 0.0, 0.0), 18);
        let gears = [1, 1, 99, 1, 1, 99, 1];
        let players = gears.map(|gear| {
            let who = sim.join("player");
            sim.input(who, fields! { "gear" => gear });
            who
        });
        let places = |sim: &Sim| players.map(|who| sim.room().entity(sim.id(who)).unwrap().state.number("x"));
        sim.run(4000.0);
        let before = places(&sim);
        sim.run(30.0 * TICK);
        let speeds: Vec<_> = places(&sim).iter().zip(before).map(|(x, old)| ((x - old) / 30.0).round()).collect();
        assert_eq!(speeds, [2.0, 2.0, 1.0, 2.0, 2.0, 1.0, 2.0], "with step: {steps}");
        assert_eq!(sim.poll_failure().unwrap().message, "no such gear");
        let corrections = |sim: &Sim| players.map(|who| sim.client(who).stats().corrections);
        let before = corrections(&sim);
        sim.run(1000.0);
        assert_eq!(corrections(&sim), before, "every page foresees the same");
    }
}
