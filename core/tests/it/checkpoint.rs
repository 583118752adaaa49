//! Rooms that come back from a checkpoint.

use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{
    ClientEvent, Code, Declaration, Encoding, Error, Fields, Id, JoinOptions, Message, Presence, Relevancy, Result,
    Room, RoomConfig, RuleEvent, Rules, SHARED, Schema, SendOptions, SpawnOptions, Status, Step, Value, Verdict, World,
    fields, keyed_id,
};

/// Counts in shared state all that it is told of.
#[derive(Clone)]
struct Tally(Schema);

impl Rules for Tally {
    fn fields(&self) -> Schema {
        self.0.clone()
    }

    fn relay(&self) -> Vec<baton_internal::Name> {
        vec!["count".into()]
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        state.set("x", state.number("x") + input.number("dx") * step.dt);
        Ok(())
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        match event {
            RuleEvent::Open => world.add(SHARED, "opened", 1.0).and(world.after(6.0, "bell", ())),
            RuleEvent::Join(_) => world.add(SHARED, "joined", 1.0),
            RuleEvent::Away(_) => world.add(SHARED, "away", 1.0),
            RuleEvent::Timer { .. } => world.add(SHARED, "rung", 1.0),
            _ => Ok(()),
        }
    }

    fn message(&self, world: &mut World, _: &Message) -> Result<Verdict> {
        world.add(SHARED, "messages", 1.0).map(|()| Verdict::Pass)
    }
}

fn tally() -> Option<Box<dyn Rules>> {
    Some(Box::new(Tally(Schema::new())))
}

/// Closes the room as a relay that is told to stop does, and returns its last checkpoint.
fn stop(sim: &mut Sim) -> Vec<u8> {
    let now = sim.now();
    sim.room_mut().close(now, &Error::new(Code::Restart, "restarting"));
    let checkpoint = sim.whole_room().checkpoint(now).unwrap();
    sim.run(0.0);
    checkpoint
}

fn start(sim: &mut Sim, checkpoint: &[u8], rules: Option<Box<dyn Rules>>) {
    let now = sim.now();
    *sim.room_mut() = Room::restore(now, checkpoint, RoomConfig::default(), rules, now.to_bits()).unwrap();
}

fn restart(sim: &mut Sim, rules: Option<Box<dyn Rules>>) {
    let checkpoint = stop(sim);
    sim.run(300.0);
    start(sim, &checkpoint, rules);
}

fn say(sim: &mut Sim, who: Who, number: u64) {
    assert!(sim.act(who, |client, _| client.send("count", number, SendOptions::default())).unwrap());
}

/// The numbers that a player was sent, and how many gaps it was told of.
fn heard(sim: &mut Sim, who: Who) -> (Vec<u64>, usize) {
    let events = sim.take_events(who);
    let number = |event: &ClientEvent| if let ClientEvent::Message(m) = event { m.payload.as_u64() } else { None };
    (events.iter().filter_map(number).collect(), events.iter().filter(|event| **event == ClientEvent::Gap).count())
}

fn shared(sim: &Sim, field: &str) -> f64 {
    sim.room().entity(SHARED).unwrap().state.number(field)
}

fn assert_converged(sim: &Sim, players: &[Who], seed: u64) {
    for &who in players {
        let client = sim.client(who);
        assert_eq!((client.status(), client.players().count()), (Status::Live, players.len()), "seed {seed}");
        for id in sim.room().seen_by(sim.id(who)).chain(client.entities().map(|entity| entity.id())) {
            let (entity, truth) = (client.entity(id).unwrap(), sim.room().entity(id).unwrap());
            assert_eq!((entity.state(), entity.owner()), (&truth.state, truth.owner), "seed {seed}, {who:?}, {id}");
        }
    }
}

#[test]
fn restarts_in_the_middle_of_play_lose_and_double_nothing() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sim = Sim::new(Network::crowded_wifi(), seed);
        let ann = sim.join("ann");
        let bo = sim.add(JoinOptions::default());
        sim.act(bo, |client, _| client.set_encoding(Encoding::Json));
        sim.await_join(bo).unwrap();
        sim.set_lossy(true);
        let players = [ann, bo, sim.join("cy")];
        let mut crates = Vec::new();
        for step in 0..300 {
            say(&mut sim, ann, step);
            let who = players[random.usize(..3)];
            sim.act(who, |client, now| client.add(now, SHARED, "score", 1.0)).unwrap();
            sim.set(who, sim.id(who), fields! { "x" => random.u32(..400), "y" => 0 });
            let (field, heir) = (["a", "b", "c"][random.usize(..3)], sim.id(players[random.usize(..3)]));
            let id = crates.get(random.usize(..crates.len().max(1))).copied().unwrap_or(Id(u64::MAX));
            // A command on a crate that is not this player's is refused, which is part of play.
            match random.u32(..24) {
                0..4 => {
                    let mut options = SpawnOptions::default();
                    options.relevancy = if random.bool() { Relevancy::Always } else { Relevancy::Distance(150.0) };
                    crates.push(sim.spawn_with(who, "crate", fields! { "x" => 100, "y" => 0 }, options));
                }
                4..12 => drop(sim.act(who, |client, now| client.set(now, id, fields! { field => step }))),
                12..16 => drop(sim.act(who, |client, now| client.remove(now, id, &[field]))),
                16..19 => drop(sim.act(who, |client, _| client.give(id, Some(heir)))),
                19..21 => drop(sim.act(who, |client, _| client.despawn(id))),
                21 => sim.cut(who),
                22 if random.bool() => restart(&mut sim, None),
                _ => {}
            }
            sim.run(random.f64() * 100.0);
        }
        restart(&mut sim, None);
        sim.run(5000.0);
        sim.settle();
        for who in [bo, players[2]] {
            assert_eq!(heard(&mut sim, who), ((0..300).collect(), 0), "seed {seed}");
        }
        assert_eq!(shared(&sim, "score"), 300.0, "seed {seed}");
        assert_converged(&sim, &players, seed);
    }
}

#[test]
fn rules_carry_on_with_their_state_timers_and_unread_messages() {
    for seed in 0..20 {
        let (dedicated, rules) = (seed % 2 == 0, Tally(Schema::new()));
        let mut sim = if dedicated { Sim::dedicated } else { Sim::hosted }(rules, Network::crowded_wifi(), seed);
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        sim.input(bo, fields! { "dx" => 100 });
        for step in 0..200 {
            say(&mut sim, ann, step);
            sim.run(47.0);
            if step % 70 == 20 {
                restart(&mut sim, tally().filter(|_| dedicated));
            }
        }
        sim.input(bo, fields! { "dx" => 0 });
        sim.run(5000.0);
        assert_eq!(heard(&mut sim, bo), ((0..200).collect(), 0), "seed {seed}");
        let counts = ["opened", "joined", "away", "rung", "messages"].map(|field| shared(&sim, field));
        assert_eq!(counts, [1.0, 2.0, 0.0, 1.0, 200.0], "seed {seed}");
        assert!(sim.room().entity(sim.id(bo)).unwrap().state.number("x") > 600.0, "seed {seed}");
        assert_converged(&sim, &[ann, bo], seed);
    }
}

#[test]
fn a_deploy_may_change_the_rules_fields_but_not_take_the_rules_away() {
    let mut sim = Sim::dedicated(Tally(Schema::new()), Network::default(), 1);
    let ann = sim.join("ann");
    (0..9).for_each(|number| say(&mut sim, ann, number));
    sim.run(500.0);
    let checkpoint = stop(&mut sim);
    assert_eq!(Room::restore(0.0, &checkpoint, RoomConfig::default(), None, 1).err().unwrap().code, Code::Rules);
    let capped = Schema::new().with("shared", "messages", Declaration::range(0.0, 5.0, 1.0));
    start(&mut sim, &checkpoint, Some(Box::new(Tally(capped))));
    sim.run(2000.0);
    assert_eq!(sim.seen_by(ann, SHARED, "messages"), Some(5.into()));
}

#[test]
fn after_a_crash_everyone_goes_back_to_the_checkpoint_and_is_told() {
    // A room's last checkpoint is as stale as any other once the room has played on from it.
    for from_last in [false, true] {
        let mut sim = Sim::new(Network::crowded_wifi(), 3);
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        let door = sim.spawn(ann, "door", fields! { "open" => false });
        say(&mut sim, ann, 1);
        sim.run_until(5000.0, |sim| sim.room().entity(door).is_some());
        let checkpoint = if from_last { stop(&mut sim) } else { sim.whole_room().checkpoint(sim.now()).unwrap() };
        if from_last {
            start(&mut sim, &checkpoint, None);
        }
        sim.set(ann, door, fields! { "open" => true });
        let ghost = sim.spawn(bo, "ghost", fields! {});
        let late = sim.join("late");
        sim.run(3000.0);

        stop(&mut sim);
        start(&mut sim, &checkpoint, None);
        sim.run(3000.0);
        assert_eq!(heard(&mut sim, bo), (vec![1], 1));
        assert_eq!(sim.seen_by(ann, door, "open"), Some(false.into()));
        assert!(sim.client(bo).entity(ghost).is_none());
        assert_eq!(sim.client(late).error().unwrap().code, Code::Expired);
        assert_converged(&sim, &[ann, bo], 3);
    }
}

#[test]
fn a_player_who_does_not_come_back_lags_then_is_away_then_is_gone() {
    let mut sim = Sim::new(Network::default(), 1);
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    let (id, time) = (sim.id(bo), sim.whole_room().time(sim.now()));
    sim.black_out(bo, true);
    let checkpoint = stop(&mut sim);
    sim.run(20_000.0);
    start(&mut sim, &checkpoint, None);
    assert!((sim.whole_room().time(sim.now()) - time).abs() < 0.01);
    for (wait, presence) in [(3000.0, Some(Presence::Lagging)), (50_000.0, Some(Presence::Away)), (8000.0, None)] {
        sim.run(wait);
        assert_eq!(sim.client(ann).player(id).map(|player| player.presence), presence);
    }
}

#[test]
fn plain_peers_are_not_kept() {
    let mut sim = Sim::new(Network::default(), 1);
    let room = sim.room_mut();
    let plain = room.connect_plain(0.0).unwrap();
    room.handle_message(0.0, plain, br#"{"id": 7, "x": 1, "y": 2}"#);
    assert_eq!(room.checkpoint(0.0), None);
    let ann = sim.join("ann");
    assert!(sim.client(ann).entity(Id(7)).is_some());
    restart(&mut sim, None);
    sim.run(3000.0);
    assert!(sim.client(ann).entity(Id(7)).is_none());
    assert_converged(&sim, &[ann], 1);
}

const SECRET: &str = "a secret of the sample's one player";
const PASSWORD: &str = "open sesame";

fn hello(extra: &str) -> baton_internal::Hello {
    baton_internal::Hello::decode(format!(r#"{{"baton": 1, "name": "ann", "version": "1.2", {extra}}}"#).as_bytes())
        .unwrap()
}

/// The JSON that a room has to send.
fn sent(room: &mut Room, now: f64) -> String {
    let text = |(_, transmit)| match transmit {
        baton_internal::Transmit::Packet(packet) => String::from_utf8_lossy(&packet.bytes).into_owned(),
        _ => String::new(),
    };
    std::iter::from_fn(|| room.poll_transmit(now)).map(text).collect()
}

/// Each was made by the release that had its version. Never make one again: add a sample for each new version.
fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/checkpoint-{name}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn samples_with_rules_keep_their_state_timers_and_unread_messages() {
    let tell = |world: &mut World, word: &str| {
        let story = format!("{} {word}", world.shared().get("story").and_then(Value::as_str).unwrap_or_default());
        world.set(SHARED, fields! { "story" => story.trim(), "secret" => world.state().number("secret") })
    };
    let rules = crate::script::Script::default()
        .on_message(move |world, _, message| tell(world, &message.name).map(|()| Verdict::Handled))
        .on_event(move |world, event| match event {
            RuleEvent::Timer { payload, .. } => {
                tell(world, &format!("{}@{:.0}", payload.as_str().unwrap(), world.time()))
            }
            RuleEvent::Open | RuleEvent::Join(_) => tell(world, "again"),
            _ => Ok(()),
        });
    for name in ["1-rules", "2"] {
        let mut room =
            Room::restore(0.0, &sample(name), RoomConfig::default(), Some(Box::new(rules.clone())), 1).unwrap();
        (0..300).for_each(|step| drop(sent(&mut room, f64::from(step) * 10.0)));
        let story = fields! { "story" => "unread first@2 second@2 late@3", "secret" => 42 };
        assert_eq!(room.entity(SHARED).unwrap().state, story, "{name}");
        assert!(room.entities().any(|entity| &*entity.kind == "tower" && entity.state.number("x") == 1.5));
        room.connect(3000.0, &hello(&format!(r#""secret": "{SECRET}""#)), Default::default()).unwrap();
        assert!(sent(&mut room, 3000.0).contains(r#""resumed":true"#));
    }
}

#[test]
fn the_sample_of_version_1_still_loads_and_resumes() {
    let mut room = Room::restore(0.0, &sample("1"), RoomConfig::default(), None, 1).unwrap();
    assert_eq!((room.info().name.as_str(), room.time(0.0)), ("sample", 1234.0));
    let ball = room.entity(keyed_id("ball")).unwrap();
    assert_eq!((ball.state.number("x"), ball.owner), (1.5, room.players().next().map(|player| player.id)));
    let join = |password: &str| {
        let mut copy = Room::restore(0.0, &sample("1"), RoomConfig::default(), None, 1).unwrap();
        copy.connect(0.0, &hello(&format!(r#""password": "{password}""#)), Default::default()).map(drop)
    };
    assert_eq!((join("wrong").unwrap_err().code, join(PASSWORD)), (Code::Password, Ok(())));
    let resume = hello(&format!(r#""secret": "{SECRET}", "got": 6, "stream": 150481022593718"#));
    room.connect(0.0, &resume, Default::default()).unwrap();
    let sent = sent(&mut room, 0.0);
    assert!(sent.contains(r#""got":2"#) && sent.contains("still queued"), "{sent}");
}

#[test]
fn a_checkpoint_holds_no_secret() {
    let mut room = Room::new(0.0, "vault", RoomConfig::default(), None, 1);
    room.connect(0.0, &hello(&format!(r#""secret": "{SECRET}", "password": "{PASSWORD}""#)), Default::default())
        .unwrap();
    let bytes = room.checkpoint(0.0).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    assert!(text.contains("vault") && !text.contains(SECRET) && !text.contains(PASSWORD));
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() {
    let refusal = |bytes: &[u8]| Room::restore(0.0, bytes, RoomConfig::default(), None, 1).err().unwrap().code;
    let sample = sample("1");
    for at in 0..sample.len() {
        assert_eq!(refusal(&sample[..at]), Code::Invalid);
        let mut changed = sample.clone();
        changed[at] ^= 2;
        assert_eq!(refusal(&changed), if (8..12).contains(&at) { Code::Version } else { Code::Invalid });
    }
}
