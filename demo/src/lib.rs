//! The arena, the match of Baton's demo, written on `baton-core`'s public API alone.
//!
//! Fighters gather coins and shoot each other to make them spill theirs. A fighter is a player's
//! avatar or an entity of kind [`BOT`]; both have the same fields and go through [`movement::step`].
//! Everything the rules remember is a field, so another host can take over in the middle of a round.

mod bots;
mod combat;
mod fields;
mod fighter;
mod loot;
pub mod map;
pub mod movement;
mod point;
mod round;
pub mod shots;

use baton_core::{
    Fields, Message, Name, Phase, Result, RoomOptions, RuleEvent, Rules, Schema, Step, StepWorld, Value, Verdict,
    World, fields,
};

pub use fighter::{BOT, FULL_HEALTH, SEATS};
pub use point::Point;

/// The game version of arena rooms, which keeps other games' players out of them.
pub const VERSION: &str = "arena-2";

/// The arena's rules. The room's settings choose the number of `bots` and a round's `seconds`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arena;

impl Rules for Arena {
    fn fields(&self) -> Schema {
        fields::schema()
    }

    /// With bots, one player is enough.
    fn room(&self) -> RoomOptions {
        let mut room = RoomOptions::default();
        (room.max_players, room.min_players) = (Some(SEATS as u32), Some(1));
        room.settings = fields! { "bots" => 3, "seconds" => round::DEFAULT_SECONDS, "countdown" => 3 };
        room
    }

    /// The arena is a game among friends, so its leader runs the lobby as in a room without rules.
    fn grants(&self) -> Vec<Name> {
        ["setTeam", "configure", "returnToLobby", "kick", "open"].map(Name::from).into()
    }

    /// The leader's word that the lobby is to queue together, or to stop.
    fn relay(&self) -> Vec<Name> {
        vec!["queue".into()]
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        movement::step(state, input, step.dt);
        Ok(())
    }

    /// Fighters never touch, so each page predicts only its own, by `movement`, and draws the others as they were.
    fn predict(&self) -> Vec<Name> {
        vec![shots::SHOT.into()]
    }

    fn step(&self, world: &mut StepWorld, _dt: f64) -> Result {
        shots::step(world)
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        match event {
            RuleEvent::Phase(Phase::Countdown) => round::gather(world),
            RuleEvent::Phase(Phase::Playing) => round::begin(world),
            RuleEvent::Phase(Phase::Lobby) => round::clear(world),
            RuleEvent::Join(player) => round::admit(world, player).and_then(|()| round::gather_match(world)),
            RuleEvent::Timer { name, .. } if &*name == round::START_TIMER => {
                round::start_match(world);
                Ok(())
            }
            RuleEvent::Leave(player) => round::dismiss(world, player),
            RuleEvent::Input { player, command } => combat::act(world, player, &command),
            RuleEvent::Tick { dt } if fighter::is_fighting(world) => {
                shots::land(world)?;
                bots::play(world, dt)?;
                combat::recover(world)?;
                loot::collect(world)?;
                loot::replenish(world, dt)?;
                round::judge(world)
            }
            RuleEvent::Tick { .. } => round::start_rematch(world),
            _ => Ok(()),
        }
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        match (&*message.name, message.from) {
            ("chat" | "queue", _) => return Ok(Verdict::Pass),
            ("rematch", Some(player)) => round::vote_rematch(world, player, message.payload.as_bool() != Some(false))?,
            // Hits are the rules' to announce.
            _ => {}
        }
        Ok(Verdict::Handled)
    }
}
