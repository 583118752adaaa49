//! A round from the countdown to the result, and the rematch.
//!
//! The shared state has `endsAt` while a round is on, and `result` after it.

use std::cmp::Reverse;

use baton_core::{Fields, Id, Phase, Presence, Result, SHARED, Value, World, fields};

use crate::fighter::{BOT, SEATS, fighters, is_fighting, team};
use crate::{bots, combat, loot};

const TEAMS: [&str; 2] = ["red", "blue"];

pub const DEFAULT_SECONDS: f64 = 90.0;

/// Seconds after which a match starts without those who have left or never came in.
const MATCH_PATIENCE: f64 = 5.0;
pub const START_TIMER: &str = "start";

fn setting(world: &World, name: &str) -> Option<f64> {
    world.info().settings.get(name).and_then(Value::as_f64)
}

/// Puts everyone in the arena, where they can stretch their legs until the countdown ends.
pub fn gather(world: &mut World) -> Result {
    clear(world)?;
    world.remove(SHARED, &["result"])?;
    let players: Vec<Id> = world.players().map(|player| player.id).take(SEATS).collect();
    for &id in &players {
        let chosen = world.player(id).and_then(|player| TEAMS.into_iter().find(|&name| name == &*player.team));
        enlist(world, id, chosen.unwrap_or_default())?;
    }
    let taken: Vec<u32> = world.players().map(|player| player.slot).collect();
    let count = (setting(world, "bots").unwrap_or(0.0) as usize).min(SEATS - players.len());
    for (number, slot) in (1..).filter(|slot| !taken.contains(slot)).take(count).enumerate() {
        let bot = bots::add(world, number, slot)?;
        enlist(world, bot, smaller_team(world))?;
    }
    // With everyone on one team there would be nobody to beat.
    if sides(world).len() < 2 {
        players.into_iter().try_for_each(|id| world.set(id, fields! { "team" => "" }))?;
    }
    Ok(())
}

fn enlist(world: &mut World, id: Id, team: &str) -> Result {
    let empty = ["score", "knockouts", "coins", "medkits", "cells"].into_iter();
    world.set(id, empty.fold(fields! { "team" => team }, |fields, name| fields.with(name, 0)))?;
    world.remove(id, &["rematch"])?;
    combat::spawn(world, id)
}

/// The team for a newcomer; none if nobody has one.
fn smaller_team(world: &World) -> &'static str {
    let size = |name: &str| fighters(world).into_iter().filter(|&id| team(world.fields(id)) == name).count();
    match TEAMS.map(size) {
        [0, 0] => "",
        [red, blue] => TEAMS[usize::from(blue < red)],
    }
}

pub fn begin(world: &mut World) -> Result {
    // A countdown shorter than a tick is never announced.
    if fighters(world).is_empty() {
        gather(world)?;
    }
    let seconds = setting(world, "seconds").unwrap_or(DEFAULT_SECONDS).clamp(1.0, 3600.0);
    world.set(SHARED, fields! { "endsAt" => world.time() + seconds })?;
    loot::scatter(world)
}

/// A latecomer joins the round at once, in a bot's place if the arena is full.
pub fn admit(world: &mut World, player: Id) -> Result {
    let present = fighters(world).len();
    if present == 0 || world.fields(player).get("hp").is_some() {
        return Ok(());
    }
    if present >= SEATS {
        let Some(bot) = world.entities().find(|thing| thing.kind == BOT).map(|bot| bot.id) else { return Ok(()) };
        loot::spill(world, bot, 1.0)?;
        world.despawn(bot)?;
    }
    enlist(world, player, smaller_team(world))
}

/// Starts with no word from the leader, once all whom a queue has matched are there.
pub fn gather_match(world: &mut World) -> Result {
    let players = world.players().count();
    if players == world.info().max_players as usize {
        start_match(world);
    } else if players == 1 && !world.info().queue.is_empty() {
        world.after(MATCH_PATIENCE, START_TIMER, Value::Null)?;
    }
    Ok(())
}

/// Starts the first round of a room that a queue has made.
pub fn start_match(world: &mut World) {
    let info = world.info();
    if !info.queue.is_empty() && info.phase == Phase::Lobby && info.start_at == 0.0 {
        world.start();
    }
}

pub fn dismiss(world: &mut World, player: Id) -> Result {
    if is_fighting(world) { loot::spill(world, player, 1.0) } else { Ok(()) }
}

/// Ends the round when its time is up or only one side is left.
pub fn judge(world: &mut World) -> Result {
    let sides = sides(world);
    let reason = match sides.len() {
        0 | 1 => "deserted",
        _ if world.time() >= world.shared().number("endsAt") => "time",
        _ => return Ok(()),
    };
    let winner = match &sides[..] {
        [first, second, ..] if first.1 == second.1 => None,
        sides => sides.first().map(|(name, _)| name.clone()),
    };
    let mut rows: Vec<Fields> = fighters(world).into_iter().map(|id| row(world, id)).collect();
    rows.sort_by_key(|row| Reverse(row.number("score") as i64));
    let result = fields! { "reason" => reason, "winner" => winner.unwrap_or_default(), "rows" => Value::list(rows) };
    clear(world)?;
    world.return_to_lobby();
    world.set(SHARED, fields! { "result" => result })
}

/// Each team's name or lone fighter's id, with its score, best first.
fn sides(world: &World) -> Vec<(Value, i64)> {
    let mut sides: Vec<(Value, i64)> = Vec::new();
    for id in fighters(world) {
        let fighter = world.fields(id);
        let side = if team(fighter).is_empty() { id.into() } else { team(fighter).into() };
        let score = fighter.number("score") as i64;
        match sides.iter_mut().find(|(known, _)| *known == side) {
            Some((_, total)) => *total += score,
            None => sides.push((side, score)),
        }
    }
    sides.sort_by_key(|(_, score)| Reverse(*score));
    sides
}

/// A line of the result, which must still read well once its fighter has gone.
fn row(world: &World, id: Id) -> Fields {
    let shown = ["name", "slot", "team", "score", "coins", "knockouts"];
    let kept = world.fields(id).iter().filter(|(name, _)| shown.contains(&&***name));
    let row = kept.map(|(name, value)| (name.clone(), value.clone())).collect::<Fields>().with("id", id);
    match world.player(id) {
        Some(player) => row.with("name", player.name.as_str()).with("slot", player.slot),
        None => row.with("bot", true),
    }
}

/// Empties the arena.
pub fn clear(world: &mut World) -> Result {
    for id in world.entities().map(|thing| thing.id).collect::<Vec<_>>() {
        world.despawn(id)?;
    }
    for id in world.players().map(|player| player.id).collect::<Vec<_>>() {
        world.remove(id, &["hp"])?;
    }
    world.remove(SHARED, &["endsAt"])
}

/// Casts a player's vote for a rematch, or takes it back.
pub fn vote_rematch(world: &mut World, player: Id, wanted: bool) -> Result {
    let seated = world.players().any(|seated| seated.id == player);
    if !seated || world.shared().get("result").is_none() {
        return Ok(());
    }
    if wanted { world.set(player, fields! { "rematch" => true }) } else { world.remove(player, &["rematch"]) }
}

/// Starts again, with no word from the leader, once everyone who is there has asked.
pub fn start_rematch(world: &mut World) -> Result {
    let present = world.players().filter(|player| player.presence != Presence::Away && !player.passive);
    let present: Vec<Id> = present.map(|player| player.id).collect();
    let enough = present.len() >= world.info().min_players.max(1) as usize;
    let agreed = present.iter().all(|&id| world.fields(id).get("rematch").is_some());
    if world.info().phase == Phase::Lobby && enough && agreed {
        present.into_iter().try_for_each(|id| world.remove(id, &["rematch"]))?;
        world.start();
    }
    Ok(())
}
