//! What rules can do, in each of the three modes.

use baton_internal::rules::WORLD_STATE;
use baton_internal::sim::{Network, Probe, Sim};
use baton_internal::transport::LocalTransport;
use baton_internal::{
    Audience, Client, Code, Declaration, Error, Fields, JoinOptions, Message, Mode, Orphan, Relevancy, Result, Role,
    RuleEvent, Rules, SHARED, Schema, SendOptions, SpawnOptions, Status, Step, Target, Value, Verdict, World, Writer,
    fields,
};

use crate::support::{errors, messages, replies, send, with};

/// A field 1,000 wide, with a wall down the middle of its upper half.
#[derive(Clone)]
pub struct Game;

impl Rules for Game {
    fn fields(&self) -> Schema {
        let (axis, part) = (Declaration::range(-100_000.0, 100_000.0, 0.0625), Declaration::default().normalized());
        Schema::new()
            .with("player", "x", axis.clone())
            .with("player", "y", axis)
            .with("player", "hat", Declaration::default().written_by(Writer::Owner))
            .with("player", "plan", Declaration::default().seen_by(Audience::Rules))
            .with("player", "marked", Declaration::default().seen_by(Audience::Others))
            .with("input", "dx", part.clone())
            .with("input", "dy", part)
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        let (x, y, push) = (state.number("x"), state.number("y"), state.number("push"));
        let next = x + (input.number("dx") * 300.0 + push) * step.dt;
        let blocked = y > 0.0 && (x < 500.0) != (next < 500.0);
        state.set("x", if blocked { x } else { next });
        state.set("y", y + input.number("dy") * 300.0 * step.dt);
        state.set("push", (push * 0.8).trunc());
        if input.get("jump").as_bool() == Some(true) {
            state.set("jumps", state.number("jumps") + 1.0);
            step.effect("dust", ());
        }
        Ok(())
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        let entry = match event {
            RuleEvent::Open => "open",
            RuleEvent::Join(player) => {
                world.set(player, fields! { "x" => 0, "y" => 0, "plan" => "SECRET", "marked" => true })?;
                "join"
            }
            RuleEvent::Leave(player) => {
                world.spawn("grave", fields! { "x" => world.fields(player).number("x") }, SpawnOptions::default())?;
                "leave"
            }
            RuleEvent::Away(_) => "away",
            RuleEvent::Back(_) => "back",
            RuleEvent::Timer { .. } => "timer",
            RuleEvent::Phase(phase) => phase.as_str(),
            RuleEvent::Input { player, .. } => return world.add(player, "inputs", 1.0),
            _ => return Ok(()),
        };
        let story = format!("{} {entry}", world.shared().get("story").and_then(Value::as_str).unwrap_or_default());
        world.set(SHARED, fields! { "story" => story.trim() })
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        let from = message.from.unwrap();
        match &*message.name {
            "count" => world.add(WORLD_STATE, "count", 1.0)?,
            "total" => return Ok(Verdict::Reply(world.state().number("count").into())),
            "roll" => return Ok(Verdict::Reply(world.random().into())),
            "later" => world.after(1.0, "bell", ())?,
            "shove" => world.set(from, fields! { "push" => 900 })?,
            "warp" => world.teleport(from, fields! { "x" => 5000 })?,
            "aim" => {
                let target = world.as_seen_by(from).into_iter().find(|seen| seen.id != from).unwrap();
                return Ok(Verdict::Reply(target.state.number("x").into()));
            }
            "deal" => {
                let card = world.spawn(
                    "card",
                    fields! {},
                    with(|options: &mut SpawnOptions| options.relevancy = Relevancy::Players(vec![from])),
                )?;
                let sword = world.spawn(
                    "sword",
                    fields! {},
                    with(|options: &mut SpawnOptions| {
                        (options.parent, options.orphan) = (Some(from), Some(Orphan::Host))
                    }),
                )?;
                world.send("dealt", Value::list([card, sword]), SendOptions::to(Target::Player(from)))?;
            }
            "build" => (0..8000)
                .try_for_each(|n| world.spawn("brick", fields! { "x" => n }, SpawnOptions::default()).map(drop))?,
            "cheat" => return Ok(Verdict::Invalid("no such move".into())),
            "bug" => return Err(Error::new(Code::Rules, "rules.js:7: oops")),
            "spin" => return Err(baton_internal::rules::fatal("rules.js:9: out of time")),
            _ => return Ok(Verdict::Pass),
        }
        Ok(Verdict::Handled)
    }
}

pub fn both_modes(network: &Network, seed: u64) -> [Sim; 2] {
    [Sim::dedicated(Game, network.clone(), seed), Sim::hosted(Game, network.clone(), seed)]
}

pub fn ask(sim: &mut Sim, who: baton_internal::sim::Who, name: &str) -> Result<Value> {
    sim.act(who, |client, now| client.call(now, name, (), SendOptions::to(Target::Host), 5000.0)).unwrap();
    sim.run(1500.0);
    replies(sim, who).pop().unwrap()
}

#[test]
fn rules_hear_of_each_thing_once_and_in_order() {
    for mut sim in both_modes(&Network::crowded_wifi(), 1) {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        assert_eq!(sim.seen_by(bo, sim.id(bo), "x"), Some(0.into()), "the join waits for the rules");
        sim.cut(bo);
        sim.settle();
        for who in [bo, ann] {
            sim.act(who, |client, _| client.set_ready(true)).unwrap();
            sim.settle();
        }
        sim.act(ann, |client, _| client.start()).unwrap();
        send(&mut sim, bo, "later", (), SendOptions::default());
        sim.settle();
        sim.act(ann, |client, now| client.leave(now));
        sim.settle();
        assert_eq!(
            sim.client(bo).shared(),
            &fields! { "story" => "open join join away back countdown playing timer leave" }
        );
        assert_eq!(sim.client(bo).entities().map(|entity| entity.kind()).collect::<Vec<_>>(), ["grave"]);
        assert_eq!(sim.room().entity(sim.id(ann)), None);
    }
}

#[test]
fn rules_handle_pass_on_answer_or_kick() {
    for mut sim in both_modes(&Network::crowded_wifi(), 2) {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        for name in ["count", "chat", "count"] {
            send(&mut sim, bo, name, "hello", SendOptions::default());
        }
        assert_eq!(ask(&mut sim, bo, "total"), Ok(2.into()));
        let passed: Vec<_> = messages(&mut sim, ann).into_iter().map(|message| (message.name, message.from)).collect();
        assert_eq!(passed, [("chat".into(), Some(sim.id(bo)))]);
        assert_eq!(ask(&mut sim, bo, "bug").unwrap_err().code, Code::Failed);
        assert_ne!(ask(&mut sim, bo, "roll"), ask(&mut sim, bo, "roll"));
        send(&mut sim, bo, "cheat", (), SendOptions::default());
        sim.settle();
        assert_eq!(errors(&mut sim, bo), [Error::new(Code::Kicked, "no such move")]);
    }
}

#[test]
fn rules_decide_who_sees_and_owns_what() {
    for mut sim in both_modes(&Network::default(), 3) {
        let (ann, bo) = (sim.join("ann"), sim.add(JoinOptions::default()));
        sim.tap(bo);
        sim.await_join(bo).unwrap();
        send(&mut sim, bo, "deal", (), SendOptions::default());
        sim.settle();
        let dealt = messages(&mut sim, bo).pop().unwrap();
        let [card, sword] = [0, 1].map(|index| dealt.payload.as_list().unwrap()[index].as_id().unwrap());
        assert_eq!((dealt.from, dealt.authority), (None, true));
        assert_eq!([ann, bo].map(|who| sim.client(who).entity(card).is_some()), [false, true]);
        assert_eq!(
            [ann, bo].map(|who| sim.client(who).entity(sword).unwrap().role()),
            [Role::Simulated, Role::Autonomous]
        );
        assert_eq!([ann, bo].map(|who| sim.seen_by(who, sim.id(bo), "marked")), [Some(true.into()), None]);
        assert!(!String::from_utf8_lossy(sim.traffic(bo).received.as_ref().unwrap()).contains("SECRET"));
        sim.act(bo, |client, now| client.leave(now));
        sim.settle();
        assert_eq!(sim.client(ann).entity(sword).unwrap().owner(), None);
    }
}

#[test]
fn a_player_writes_only_the_fields_declared_as_its_own() {
    for mut sim in both_modes(&Network::default(), 4) {
        let (ann, bo) = (sim.join("ann"), sim.join("bo"));
        let id = sim.id(ann);
        assert!(
            sim.act(ann, |client, now| client.set(now, id, fields! { "x" => 9 }))
                .unwrap_err()
                .message
                .ends_with("the rules have authority")
        );
        sim.set(ann, id, fields! { "hat" => "top" });

        // A client that skips its own checks, and declares that it may write.
        let hello =
            baton_internal::Hello::decode(br#"{"baton":1,"fields":{"player":{"hp":{"writer":"owner"}}}}"#).unwrap();
        let now = sim.now();
        let rogue = sim.room_mut().connect(now, &hello, Default::default()).unwrap();
        let rogue_id = sim.room().players().last().unwrap().id;
        sim.run(200.0);
        let before: Vec<_> = sim.room().entities().collect();
        let write = |id, field| format!(r#"{{"op":"write","update":{{"id":{id},"set":{{"{field}":9}}}}}}"#);
        let commit = format!(r#"{{"op":"commit","commit":{{"term":1,"requests":[{}]}}}}"#, write(rogue_id, "x"));
        let spawn = format!(r#"{{"op":"spawn","id":{},"kind":"gold"}}"#, rogue_id.0 << 20);
        let attempts = [
            write(rogue_id, "x"),
            write(rogue_id, "hp"),
            write(rogue_id, "$input"),
            write(SHARED, "story"),
            write(WORLD_STATE, "count"),
            commit,
            spawn,
        ];
        sim.room_mut().handle_message(
            now + 200.0,
            rogue,
            format!(r#"{{"events":[{}]}}"#, attempts.join(",")).as_bytes(),
        );
        sim.run(200.0);
        assert_eq!(sim.room().entities().collect::<Vec<_>>(), before);
        assert_eq!(sim.seen_by(bo, id, "hat"), Some("top".into()));
    }
}

#[test]
fn an_error_is_logged_and_a_fatal_one_closes_the_room() {
    let mut sim = Sim::dedicated(Game, Network::default(), 5);
    let ann = sim.join("ann");
    for name in ["bug", "bug", "spin"] {
        assert_eq!(sim.client(ann).status(), Status::Live);
        send(&mut sim, ann, name, (), SendOptions::default());
        sim.run(100.0);
    }
    let logged = std::iter::from_fn(|| sim.poll_failure()).map(|error| error.message);
    assert_eq!(logged.collect::<Vec<_>>(), ["rules.js:7: oops", "rules.js:9: out of time"]);
    assert_eq!((sim.client(ann).error().unwrap().code, sim.whole_room().is_empty()), (Code::Rules, true));
}

#[test]
fn the_same_rules_run_offline() {
    let mut transport = LocalTransport::new(0.0, "solo", Some(Box::new(Game)), 1);
    let mut client = Client::new(JoinOptions::default(), "0123456789abcdef");
    client.set_rules(Game).unwrap();
    for frame in 0..180 {
        let now = f64::from(frame) * 1000.0 / 60.0;
        client.pump(now, &mut transport);
        if frame >= 60 {
            client.input(now, fields! { "dx" => i32::from(frame < 120) }).unwrap();
        }
    }
    let avatar = client.entity(client.id()).unwrap();
    assert_eq!((client.info().mode, client.stats().corrections), (Mode::Standalone, 0));
    assert!((290.0..=320.0).contains(&avatar.confirmed().number("x")), "{avatar:?}");
}
