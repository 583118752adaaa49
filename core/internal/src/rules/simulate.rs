//! One tick of what is predicted: each player's `move`, and then `step`. The authority and a page both run these.

use super::hooks::Rules;
use super::movement::{Step, step_update};
use super::step_world::StepWorld;
use super::stepping::{Ended, Stepping};
use super::world::World;
use crate::model::command::period;
use crate::{Code, Error, Id, Map, Name, PLAYER_KIND, Result, SendOptions, Update, Value};

/// Moves a player by one command. Returns the error of a field that could not be stored, and so kept its value.
pub(super) fn move_avatar(
    rules: &dyn Rules,
    world: &mut World,
    player: Id,
    command: &Value,
    replay: bool,
) -> Result<Option<Error>> {
    let (before, mut step) = (world.unrounded(player), Step::new(world.info.hz, world.shared(), replay));
    let mut after = before.clone();
    rules.movement(&mut after, command, &mut step)?;
    let (effects, mut refusal) = (step.effects, None);
    if world.store_write(Update::between(player, &before, after.clone())).is_err() {
        let (kind, limits) = (world.store.schema().kind(PLAYER_KIND), world.store.field_limits(player));
        let storable;
        (storable, refusal) = step_update(player, &before, after.clone(), kind, limits);
        world.write(storable, false)?;
    }
    world.mark_stale(player);
    for (name, payload) in effects {
        world.send(&name, payload, SendOptions::default().on(player))?;
    }
    world.keep_exact(player, &after);
    Ok(refusal.map(|error| error.within("move")))
}

pub(super) struct Stepped {
    /// What failed or could not be stored.
    pub errors: Vec<Error>,
    pub ended: Vec<Ended>,
}

/// How many players' commands are left out in turn, to find one that `step` cannot bear.
const MOST_SUSPECTS: usize = 8;

/// Runs `step` as a transaction on the `kinds` that are predicted.
///
/// A `step` that takes `input.dx` for a number throws, or spreads NaN, when a player sends text or a list there. It serves
/// everyone, so such a tick is tried again without that player's command.
pub(super) fn step_world(
    rules: &dyn Rules,
    world: &mut World,
    tick: u64,
    kinds: &[Name],
    inputs: Map<Id, Value>,
) -> Stepped {
    let suspects: Vec<Id> = inputs.iter().filter(|(_, command)| !is_plain(command)).map(|(id, _)| *id).collect();
    let mut first_errors = None;
    if !suspects.is_empty() {
        for left_out in [&[][..]].into_iter().chain(suspects.chunks(1).take(MOST_SUSPECTS)).chain([&suspects[..]]) {
            let mut inputs = inputs.clone();
            inputs.retain(|id, _| !left_out.contains(id));
            let Stepped { errors, ended } = try_step(rules, world, (tick, kinds), inputs, Faults::Fail);
            if errors.is_empty() {
                return Stepped { errors: first_errors.unwrap_or_default(), ended };
            }
            // Rules that have run out of time or memory get no more of either.
            if errors.iter().any(|error| matches!(error.code, Code::Closed | Code::Timeout)) {
                return Stepped { errors, ended };
            }
            first_errors.get_or_insert(errors);
        }
    }
    try_step(rules, world, (tick, kinds), inputs, Faults::Tolerate)
}

/// Whether a command holds nothing but numbers and buttons.
fn is_plain(command: &Value) -> bool {
    let is_plain = |value: &Value| value.as_f64().is_some() || matches!(value, Value::Bool(_) | Value::Null);
    command.as_map().map_or_else(|| is_plain(command), |fields| fields.iter().all(|(_, value)| is_plain(value)))
}

/// What a value that cannot be stored does to a step.
#[derive(PartialEq)]
enum Faults {
    Fail,
    Tolerate,
}

fn try_step(
    rules: &dyn Rules,
    world: &mut World,
    (tick, kinds): (u64, &[Name]),
    inputs: Map<Id, Value>,
    faults: Faults,
) -> Stepped {
    let rounded = world.notes.iter().filter(|(_, note)| !note.exact.is_empty());
    let exact: Map<_, _> = rounded.map(|(&id, _)| (id, world.unrounded(id))).collect();
    exact.keys().for_each(|&id| world.mark_stale(id));
    world.stepping = Some(Stepping { tick, kinds: kinds.to_vec(), inputs, exact, ..Stepping::default() });
    world.refusals = Some(Vec::new());
    let dt = period(world.info.hz) / 1000.0;
    let outcome = world.attempt(|world| {
        rules.step(&mut StepWorld(world), dt)?;
        world.refusals.as_mut().filter(|_| faults == Faults::Fail).and_then(Vec::pop).map_or(Ok(()), Err)
    });
    let Stepping { exact, spawns, ended, .. } = world.stepping.take().unwrap_or_default();
    exact.keys().for_each(|&id| world.mark_stale(id));
    if outcome.is_ok() {
        exact.iter().for_each(|(&id, fields)| world.keep_exact(id, fields));
        for (player, counts) in spawns {
            world.edit_note(player, |note| std::mem::replace(&mut note.spawns, counts) != note.spawns);
        }
    }
    let ended = if outcome.is_ok() { ended } else { Vec::new() };
    Stepped { errors: world.refusals.take().into_iter().flatten().chain(outcome.err()).collect(), ended }
}
