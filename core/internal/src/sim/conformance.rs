//! Cases for another implementation of the client: what a room sent, and what Baton's client made of it.
//!
//! In each, a watcher that asks for nothing is in a simulated room with others who play. "Conformance cases" in
//! `docs/protocol.md` describes the result.

use super::{Network, Sim, Who};
use crate::model::words::Word;
use crate::{
    Audience, Blend, ClientEvent, Code, Declaration, Delivery, Entity, Fields, Id, JoinOptions, Millis, Mode, Orphan,
    Phase, Presence, Relevancy, SHARED, Schema, SendOptions, SpawnOptions, Status, Target, TransportEvent, Value, Wire,
    Writer, fields,
};

/// The watcher draws this often.
const FRAME: Millis = 25.0;

type Story = fn(&mut Case, Who);

const STORIES: [(&str, Story); 6] = [
    ("players", players),
    ("values", values),
    ("entities", entities),
    ("motion", motion),
    ("trends", trends),
    ("a cut", cut),
];

/// Every case: each story on a reliable link, and on one that loses and reorders frames.
pub fn conformance_cases() -> Value {
    let cases = STORIES.into_iter().flat_map(|(name, story)| {
        [false, true].map(|lossy| {
            let mut sim = Sim::new(Network::new(60.0, 30.0, if lossy { 0.08 } else { 0.01 }), 7);
            sim.set_lossy(lossy);
            let ann = sim.try_join(options("Ann")).expect("the room is empty");
            let watcher = sim.add(options("Watcher"));
            sim.machines[watcher.0].wire.log = Some(Vec::new());
            let mut case = Case { sim, watcher, steps: Vec::new(), last: Fields::new() };
            case.run_until(|case| case.sim.client(watcher).status() == Status::Live);
            story(&mut case, ann);
            case.run(1500.0);
            Value::from(fields! { "name" => name, "lossy" => lossy, "steps" => case.steps })
        })
    });
    Value::list(cases)
}

/// Each key of the protocol that holds one of a few words, and those words.
pub fn enumerations() -> Vec<(&'static str, Vec<&'static str>)> {
    fn of<T: Word>(key: &'static str) -> (&'static str, Vec<&'static str>) {
        (key, T::WORDS.to_vec())
    }
    vec![
        of::<Mode>("mode"),
        of::<Phase>("phase"),
        of::<Presence>("presence"),
        of::<Delivery>("delivery"),
        of::<Orphan>("orphan"),
        of::<Blend>("blend"),
        of::<Audience>("audience"),
        of::<Writer>("writer"),
        of::<Code>("code"),
    ]
}

fn options(name: &str) -> JoinOptions {
    let fields = Schema::new()
        .with("player", "y", Declaration::range(-1000.0, 1000.0, 0.01))
        .with("player", "fuel", Declaration::range(0.0, 100.0, 0.5))
        .with("player", "aim", Declaration::range(-3.2, 3.2, 0.001).blended(Blend::Angle))
        .with("player", "size", Declaration::default().blended(Blend::Linear));
    JoinOptions { name: name.to_owned(), fields, ..JoinOptions::default() }
}

struct Case {
    sim: Sim,
    watcher: Who,
    steps: Vec<Value>,
    /// What the last looks found. A look leaves out what has not changed.
    last: Fields,
}

impl Case {
    fn run(&mut self, time: Millis) {
        let end = self.sim.now() + time;
        self.run_until(|case| case.sim.now() >= end);
    }

    fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            self.sim.run(FRAME);
            self.note_arrivals();
            self.look();
        }
    }

    fn join(&mut self, options: JoinOptions) -> Who {
        let who = self.sim.add(options);
        self.run_until(|case| case.sim.client(who).status() != Status::Joining);
        who
    }

    fn note_arrivals(&mut self) {
        for (at, event) in self.sim.machines[self.watcher.0].wire.log.replace(Vec::new()).unwrap_or_default() {
            let step = match event {
                TransportEvent::Open => fields! { "at" => at, "open" => true },
                TransportEvent::Message(bytes) => fields! { "at" => at, "receive" => bytes.to_vec() },
                TransportEvent::Closed { code, reason } => {
                    fields! { "at" => at, "close" => u32::from(code), "reason" => reason }
                }
            };
            self.steps.push(step.into());
        }
    }

    fn look(&mut self) {
        let at = self.sim.act(self.watcher, |client, now| {
            client.advance(now);
            now
        });
        let events = Value::list(self.sim.take_events(self.watcher).iter().filter_map(describe));
        let (client, mut look) = (self.sim.client(self.watcher), fields! { "events" => events });
        if client.status() != Status::Joining {
            let people = || client.players().chain(client.spectators());
            let avatars = || people().filter_map(|player| client.entity(player.id));
            let entities = || client.entity(SHARED).into_iter().chain(avatars()).chain(client.entities());
            let each = |part: fn(&Entity) -> Value| Value::map(entities().map(|it| (it.id().to_string(), part(it))));
            for (name, value) in [
                ("info", client.info().to_value()),
                ("players", Value::list(people().map(Wire::to_value))),
                ("kinds", each(|entity| entity.kind().into())),
                ("owners", each(|entity| entity.owner().to_value())),
                ("states", each(|entity| entity.state().clone().into())),
                ("views", each(|entity| entity.view().clone().into())),
            ] {
                if self.last.set(name, value.clone()).as_ref() != Some(&value) {
                    look.set(name, value);
                }
            }
        }
        self.steps.push(fields! { "at" => at, "look" => look }.into());
    }
}

/// An event as a list: its name, and what it is about.
fn describe(event: &ClientEvent) -> Option<Value> {
    let (name, about): (&str, Vec<Value>) = match event {
        ClientEvent::Status(status) => ("status", vec![status.to_value()]),
        ClientEvent::Join(id) => ("join", vec![id.to_value()]),
        ClientEvent::Leave { player, reason } => ("leave", vec![player.id.into(), reason.code.to_value()]),
        ClientEvent::Spawn(id) => ("spawn", vec![id.to_value()]),
        ClientEvent::Despawn(entity) => ("despawn", vec![entity.id().into()]),
        ClientEvent::Enter(id) => ("enter", vec![id.to_value()]),
        ClientEvent::Exit(entity) => ("exit", vec![entity.id().into()]),
        ClientEvent::Owner(id) => ("owner", vec![id.to_value()]),
        ClientEvent::Change { id, field, new, .. } => ("change", vec![id.to_value(), field.to_value(), new.to_value()]),
        ClientEvent::Host(id) => ("host", vec![id.to_value()]),
        ClientEvent::Leader(id) => ("leader", vec![id.to_value()]),
        ClientEvent::Scene(scene) => ("scene", vec![scene.to_value()]),
        ClientEvent::Message(it) => {
            ("message", vec![it.name.to_value(), it.payload.clone(), it.from.to_value(), it.authority.into()])
        }
        _ => return None,
    };
    Some(Value::list([name.into()].into_iter().chain(about)))
}

fn players(case: &mut Case, ann: Who) {
    let bo = case.join(options("Bo"));
    case.join(JoinOptions { spectate: true, ..options("Cy") });
    let asked = case.sim.act(bo, |client, _| client.set_team("red").and(client.set_ready(true)));
    let changed = case.sim.act(ann, |client, _| {
        client.configure(fields! { "laps" => 3, "maxPlayers" => 9 }).and(client.change_scene("track"))
    });
    asked.and(changed).expect("Ann leads");
    case.run(500.0);
    let id = case.sim.id(bo);
    case.sim.act(ann, |client, now| {
        client.kick(id, "too fast").expect("Ann leads");
        client.leave(now);
    });
}

fn values(case: &mut Case, ann: Who) {
    let numbers = [0.0, 127.0, 128.0, -1.0, 0.1, -12.34, 0.125, 1.0001, 1e-7, 1e30, f64::from(0.1_f32), 2f64.powi(53)];
    let all = fields! {
        "numbers" => Value::list(numbers),
        "texts" => Value::list(["", "owner", "\u{1}\"é😀", "\u{feff}a"]),
        "bytes" => Value::list([vec![0_u8, 255], Vec::new()]),
        "nested" => fields! { "x" => Value::list([Value::Null, true.into(), false.into()]), "$bytes" => fields! {} },
        "fuel" => 33.3,
    };
    let (id, watcher) = (case.sim.id(ann), case.sim.id(case.watcher));
    case.sim.set(ann, id, all.clone());
    case.run(300.0);
    case.sim.set(ann, id, fields! { "numbers" => Value::list([1.5]), "fuel" => 12, "large" => "ü".repeat(9000) });
    let sent = case.sim.act(ann, |client, now| {
        client.send("all", all, SendOptions::default())?;
        client.send("one", 7, SendOptions::to(Target::Player(watcher)).on(id))?;
        client.remove(now, id, &["texts", "large"])?;
        client.set(now, SHARED, fields! { "log" => Value::list(0..40), "large" => "ü".repeat(9000) })
    });
    sent.expect("the values are sound");
    case.run(400.0);
    let patched = case.sim.act(ann, |client, now| {
        client.remove(now, SHARED, &["large"])?;
        client.push(now, SHARED, "log", ["last"])?;
        client.patch(now, SHARED, "log", fields! { "1" => "one" }, &["0"])?;
        client.add(now, SHARED, "score", 2.5)
    });
    patched.expect("the patches fit");
}

fn entities(case: &mut Case, ann: Who) {
    let bo = case.join(options("Bo"));
    let cart = case.sim.spawn(ann, "cart", fields! { "x" => 1, "load" => "hay" });
    case.sim.spawn_with(ann, "wheel", Fields::new(), SpawnOptions { parent: Some(cart), ..SpawnOptions::default() });
    case.sim.spawn_with(ann, "ball", Fields::new(), SpawnOptions { key: Some("ball".into()), ..Default::default() });
    let hidden = SpawnOptions { relevancy: Relevancy::Hidden, ..SpawnOptions::default() };
    let trap = case.sim.spawn_with(ann, "trap", fields! { "armed" => true }, hidden);
    for relevancy in [Relevancy::Always, Relevancy::Owner] {
        case.run(500.0);
        case.sim.act(ann, |client, _| client.set_relevancy(trap, relevancy)).expect("it is Ann's");
    }
    let heir = Some(case.sim.id(bo));
    case.sim.act(ann, |client, _| client.give(cart, heir)).expect("it is Ann's");
    case.run(800.0);
    case.sim.act(bo, |client, _| client.despawn(cart)).expect("it is Bo's");
    // It takes a handle that has been another's.
    let shot = case.sim.spawn(ann, "shot", fields! { "z" => 0, "x" => 0 });
    for step in 1..=10 {
        case.run(50.0);
        case.sim.set(ann, shot, fields! { "x" => 60 * step });
    }
    case.sim.act(ann, |client, now| {
        client.despawn(shot).expect("it is Ann's");
        client.leave(now);
    });
}

/// Walks along a curve, sending at 20 Hz.
fn walk(case: &mut Case, who: Who, id: Id, steps: u32) {
    for _ in 0..steps {
        let turn = case.sim.now() / 400.0;
        let (size, aim) = (Value::list([turn, 1.0]), turn % std::f64::consts::TAU);
        let place = fields! { "x" => 200.0 * turn.cos(), "y" => 200.0 * turn.sin(), "aim" => aim, "size" => size };
        case.sim.set(who, id, place.with("fuel", turn));
        case.run(50.0);
    }
}

fn motion(case: &mut Case, ann: Who) {
    let id = case.sim.id(ann);
    walk(case, ann, id, 50);
    case.run(700.0);
    walk(case, ann, id, 10);
    case.sim.act(ann, |client, now| client.teleport(now, id, fields! { "x" => 900 })).expect("it is Ann's");
    case.run(100.0);
    walk(case, ann, id, 10);
    // No word comes that it has stopped, so it is carried on.
    case.sim.freeze(ann, true);
    case.run(500.0);
    case.sim.freeze(ann, false);
    walk(case, ann, id, 10);
}

/// Steady motion on grids, in which the room sends only how far each number is off its trend.
fn trends(case: &mut Case, ann: Who) {
    let bo = case.join(options("Bo"));
    for step in 0..50 {
        let (time, ids) = (f64::from(step), [ann, bo].map(|who| case.sim.id(who)));
        let fields = fields! { "y" => 0.5 * (time / 4.0).sin(), "fuel" => 90.0 - time, "aim" => time / 100.0 };
        case.sim.set(ann, ids[0], if step == 20 { fields.with("hat", "red") } else { fields });
        case.sim.set(bo, ids[1], fields! { "y" => -3.0 * time });
        case.run(50.0);
        if step == 30 {
            case.sim.cut(case.watcher);
        }
    }
}

fn cut(case: &mut Case, ann: Who) {
    let id = case.sim.id(ann);
    for count in 0..12 {
        case.sim.act(ann, |client, _| client.send("count", count, SendOptions::default())).expect("Ann is there");
        walk(case, ann, id, 2);
        if count == 4 {
            case.sim.cut(case.watcher);
            case.sim.spawn(ann, "crate", fields! { "n" => count });
        }
    }
}
