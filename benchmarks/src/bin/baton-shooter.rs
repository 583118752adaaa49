//! A relay with the game of `rules/shooter.js` linked in as Rust rules.

use std::process::ExitCode;

use baton_core::{
    Audience, Declaration, Fields, INPUT_KIND, Id, PLAYER_KIND, Result, RuleEvent, Rules, Schema, SpawnOptions, Step,
    Value, World, fields,
};

const FIELD: f64 = 1000.0;
const SPEED: f64 = 200.0;
const BULLET_SPEED: f64 = 400.0;
const BULLET_SECONDS: f64 = 1.0;
const REACH: f64 = 16.0;

struct Shooter;

impl Rules for Shooter {
    fn fields(&self) -> Schema {
        let mut schema = Schema::new();
        for (kind, axis) in [(PLAYER_KIND, "x"), (PLAYER_KIND, "y"), ("bullet", "x"), ("bullet", "y")] {
            schema = schema.with(kind, axis, Declaration::range(-FIELD, 2.0 * FIELD, 0.0625));
        }
        for hidden in ["vx", "vy", "by", "until"] {
            schema = schema.with("bullet", hidden, Declaration::default().seen_by(Audience::Rules));
        }
        let steering = Declaration::default().normalized();
        schema.with(INPUT_KIND, "dx", steering.clone()).with(INPUT_KIND, "dy", steering)
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        for (axis, steering) in [("x", "dx"), ("y", "dy")] {
            state.set(axis, (state.number(axis) + input.number(steering) * SPEED * step.dt).clamp(0.0, FIELD));
        }
        Ok(())
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        match event {
            RuleEvent::Join(player) => {
                let (x, y) = (world.random() * FIELD, world.random() * FIELD);
                world.set(player, fields! { "x" => x, "y" => y, "score" => 0 })
            }
            RuleEvent::Input { player, command } if command.get("fire") == &Value::Bool(true) => {
                fire(world, player, &command)
            }
            RuleEvent::Tick { dt } => fly(world, dt),
            _ => Ok(()),
        }
    }
}

fn fire(world: &mut World, player: Id, command: &Value) -> Result {
    let from = world.fields(player);
    let bullet = fields! {
        "x" => from.number("x"),
        "y" => from.number("y"),
        "vx" => command.number("dx") * BULLET_SPEED,
        "vy" => command.number("dy") * BULLET_SPEED,
        "by" => player,
        "until" => world.time() + BULLET_SECONDS,
    };
    world.spawn("bullet", bullet, SpawnOptions::default()).map(drop)
}

fn fly(world: &mut World, dt: f64) -> Result {
    let place = |id| (id, world.fields(id).number("x"), world.fields(id).number("y"));
    let players: Vec<_> = world.players().map(|player| place(player.id)).collect();
    for bullet in world.entities().map(|bullet| bullet.id).collect::<Vec<_>>() {
        let state = world.fields(bullet);
        let (x, y) = (state.number("x") + state.number("vx") * dt, state.number("y") + state.number("vy") * dt);
        let (by, spent) = (state.get("by").and_then(Value::as_id), world.time() > state.number("until"));
        world.set(bullet, fields! { "x" => x, "y" => y })?;
        let hit = players.iter().any(|&(id, px, py)| (px - x).hypot(py - y) < REACH && Some(id) != by);
        if let Some(shooter) = by.filter(|&by| hit && world.player(by).is_some()) {
            world.add(shooter, "score", 1.0)?;
        }
        if hit || spent {
            world.despawn(bullet)?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    baton_relay::command::main_with_rules(|| Box::new(Shooter))
}
