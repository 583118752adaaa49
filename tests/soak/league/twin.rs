//! The `step` of `rules.js` in Rust, for the players to predict with.

use baton_core::{Name, Result, Rules, SpawnOptions, StepWorld, fields};

#[derive(Clone)]
pub struct Twin;

impl Rules for Twin {
    fn predict(&self) -> Vec<Name> {
        vec!["player".into(), "shot".into()]
    }

    fn step(&self, world: &mut StepWorld, _: f64) -> Result {
        for player in world.players() {
            let input = world.input(player.id);
            let x = world.fields(player.id).number("x") + 3.0 * input.number("dx").clamp(-1.0, 1.0);
            world.set(player.id, fields! { "x" => x.clamp(0.0, 1000.0) })?;
            if input.get("fire").as_bool() == Some(true) {
                world.spawn("shot", fields! { "x" => 0 }, SpawnOptions::default())?;
            }
        }
        let shots: Vec<_> = world.entities().filter(|it| it.kind == "shot").map(|shot| shot.id).collect();
        for shot in shots {
            if world.fields(shot).number("x") >= 900.0 {
                world.despawn(shot)?;
            } else {
                world.add(shot, "x", 50.0)?;
            }
        }
        Ok(())
    }
}
