//! One tick of what is predicted: each player's `move`, and then `step`. The authority and a page both run these.

use super::hooks::Rules;
use super::movement::Step;
use super::step_world::StepWorld;
use super::stepping::{Ended, Stepping};
use super::world::World;
use crate::model::command::period;
use crate::model::schema::Kind;
use crate::store::FieldLimits;
use crate::{Code, Error, Fields, Id, Map, Name, PLAYER_KIND, Result, SendOptions, Update, Value};

/// Moves a player by one command, as a transaction. Returns the error of a field that could not be stored, and so kept
/// its value. If `move` fails on the command, the player moves by an empty one, so that its time does not stop.
pub(super) fn move_avatar(
    rules: &dyn Rules,
    world: &mut World,
    player: Id,
    command: &Value,
    replay: bool,
) -> Result<Option<Error>> {
    let mut attempt = |command: &Value| world.attempt(|world| try_move(rules, world, player, command, replay));
    attempt(command).map_err(|error| match Value::from(Fields::new()) {
        empty if is_overrun(&error) || empty == *command => error,
        empty => attempt(&empty).err().filter(is_overrun).unwrap_or(error),
    })
}

/// Rules that have run out of time or memory get no more of either.
fn is_overrun(error: &Error) -> bool {
    matches!(error.code, Code::Closed | Code::Timeout)
}

fn try_move(rules: &dyn Rules, world: &mut World, player: Id, command: &Value, replay: bool) -> Result<Option<Error>> {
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

/// The write that a step makes to an avatar, checked and rounded as the store would, so that every replay agrees.
/// A field that cannot be stored keeps its old value, and the error names the first such.
fn step_update(id: Id, before: &Fields, after: Fields, kind: Kind, limits: FieldLimits) -> (Update, Option<Error>) {
    let mut update = Update::between(id, before, after);
    let Err(error) = limits.check(kind, before, &mut update) else { return (update, None) };
    update.set.retain(|name, value| {
        let mut alone = Update::new(id, Fields::new().with(name, value.clone()));
        limits.check(kind, before, &mut alone).is_ok()
    });
    if limits.check(kind, before, &mut update).is_err() {
        update = Update::new(id, Fields::new());
    }
    (update, Some(error))
}

pub(super) struct Stepped {
    /// What failed or could not be stored.
    pub errors: Vec<Error>,
    pub ended: Vec<Ended>,
    /// It failed as a whole.
    threw: bool,
    is_kept: bool,
}

/// How often one tick's `step` is tried, to find the commands that it cannot bear. One among 64 takes 15 trials. What
/// is left over goes on at the next tick.
const MOST_TRIALS: usize = 24;

/// Runs `step` as a transaction on the `kinds` that are predicted.
///
/// A `step` can throw on what a player sends, or spread NaN when text or a list stands where it takes a number. It serves
/// everyone, so such a tick is run again without that player's command.
pub(super) fn step_world(
    rules: &dyn Rules,
    world: &mut World,
    tick: u64,
    kinds: &[Name],
    inputs: Map<Id, Value>,
) -> Stepped {
    let suspects = std::mem::take(&mut world.left_out);
    let mut run = |players: &[Id], keep| {
        let given = inputs.iter().filter(|(id, _)| players.contains(id)).map(|(id, command)| (*id, command.clone()));
        try_step(rules, world, (tick, kinds), given.collect(), keep)
    };
    let everyone: Vec<Id> = inputs.keys().copied().collect();
    let first = run(&everyone, if inputs.values().all(is_plain) { Keep::Always } else { Keep::IfClean });
    if first.is_kept || first.errors.iter().any(is_overrun) || everyone.is_empty() {
        return first;
    }
    let borne = match bearable(&inputs, &suspects, |players| run(players, Keep::Never)) {
        Ok(Some(borne)) => borne,
        Ok(None) if first.threw => return first,
        Ok(None) => everyone.clone(),
        Err(overrun) => return overrun,
    };
    let mut last = run(&borne, Keep::Always);
    last.errors.splice(..0, first.errors.into_iter().filter(|_| borne.len() < everyone.len()));
    world.left_out = everyone.into_iter().filter(|id| !borne.contains(id)).collect();
    last
}

/// The players whose commands `step` bears, found by halving. `None` if it fails with no command too.
///
/// `suspects` are tried last and by themselves, so that one who holds a bad command costs few trials.
fn bearable(
    inputs: &Map<Id, Value>,
    suspects: &[Id],
    mut run: impl FnMut(&[Id]) -> Stepped,
) -> Result<Option<Vec<Id>>, Stepped> {
    let mut trial = |players: &[Id]| {
        let trial = run(players);
        if trial.errors.iter().any(is_overrun) { Err(trial) } else { Ok((!trial.threw).then_some(trial.errors.len())) }
    };
    let Some(mut refusals) = trial(&[])? else { return Ok(None) };
    let (suspected, others): (Vec<Id>, Vec<Id>) = inputs.keys().partition(|id| suspects.contains(id));
    let (plain, odd) = others.into_iter().partition(|id| is_plain(&inputs[id]));
    let (mut borne, mut groups) = (Vec::new(), vec![suspected, odd, plain]);
    groups.retain(|group| !group.is_empty());
    for _ in 1..MOST_TRIALS {
        let Some(mut group) = groups.pop() else { break };
        let is_excused = |count: &usize| *count <= refusals || group.iter().all(|id| is_plain(&inputs[id]));
        if let Some(count) = trial(&[&borne[..], &group].concat())?.filter(is_excused) {
            refusals = count;
            borne.append(&mut group);
        } else if group.len() > 1 {
            groups.extend([group.split_off(group.len() / 2), group]);
        }
    }
    Ok(Some(borne))
}

/// Whether a command holds nothing but numbers and buttons.
fn is_plain(command: &Value) -> bool {
    let is_plain = |value: &Value| value.as_f64().is_some() || matches!(value, Value::Bool(_) | Value::Null);
    command.as_map().map_or_else(|| is_plain(command), |fields| fields.iter().all(|(_, value)| is_plain(value)))
}

/// Whether a step that has not thrown is kept.
#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Always,
    /// If every value could be stored.
    IfClean,
    Never,
}

fn try_step(
    rules: &dyn Rules,
    world: &mut World,
    (tick, kinds): (u64, &[Name]),
    inputs: Map<Id, Value>,
    keep: Keep,
) -> Stepped {
    let rounded = world.notes.iter().filter(|(_, note)| !note.exact.is_empty());
    let exact: Map<_, _> = rounded.map(|(&id, _)| (id, world.unrounded(id))).collect();
    exact.keys().for_each(|&id| world.mark_stale(id));
    world.stepping = Some(Stepping { tick, kinds: kinds.to_vec(), inputs, exact, ..Stepping::default() });
    world.refusals = Some(Vec::new());
    let dt = period(world.info.hz) / 1000.0;
    let step = |world: &mut World| {
        rules.step(&mut StepWorld(world), dt)?;
        Ok(keep == Keep::Always || (keep == Keep::IfClean && world.refusals.as_ref().is_none_or(Vec::is_empty)))
    };
    let outcome = world.attempt_unless(step, |is_kept| !is_kept);
    let (threw, is_kept) = (outcome.is_err(), outcome == Ok(true));
    let Stepping { exact, spawns, ended, .. } = world.stepping.take().unwrap_or_default();
    exact.keys().for_each(|&id| world.mark_stale(id));
    if is_kept {
        exact.iter().for_each(|(&id, fields)| world.keep_exact(id, fields));
        for (player, counts) in spawns {
            world.edit_note(player, |note| std::mem::replace(&mut note.spawns, counts) != note.spawns);
        }
    }
    let ended = if is_kept { ended } else { Vec::new() };
    Stepped {
        errors: world.refusals.take().into_iter().flatten().chain(outcome.err()).collect(),
        ended,
        threw,
        is_kept,
    }
}
