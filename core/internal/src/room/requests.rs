//! What a player may ask, by who writes the room. The first two tables name every request, so a new one needs a row in each.
//!
//! A table changes nothing in the room. It checks a request, rounds its values, and says where it goes.

use std::ops::Range;

use super::state::State;
use crate::model::check_name;
use crate::model::id::BLOCK;
use crate::{Code, Error, Fields, Id, Request, Result, SHARED, SpawnOptions, Update, Value, keyed_id};

/// Where a player's request goes.
#[derive(Debug, PartialEq)]
pub(super) enum Route {
    /// The room carries it out.
    Room,
    /// The rules decide.
    Rules,
    /// Nowhere: it crossed a transfer or a correction, which has given the writer the true values.
    Outdated,
    /// Nowhere: another player spawned this key first. The asker is sent that entity.
    Taken,
    /// Nowhere, and the asker's copy is put right with no error.
    Undone,
}

/// In a room without rules, each player has the authority over what it owns.
pub(super) fn without_rules(state: &State, player: Id, request: &mut Request) -> Result<Route> {
    let held = |id: Id, action: &str| state.rights(state.find_for(player, id)?).check_held(player, action);
    let entities = &state.entities;
    match request {
        Request::Spawn { id, kind, set, options, .. } => {
            options.check(kind)?;
            check_spawn_id(*id, options, player.0 * BLOCK..(player.0 + 1) * BLOCK, "the spawner's")?;
            if options.key.is_some() && entities.get(*id).is_some_and(|first| first.meta.options.key == options.key) {
                return Ok(Route::Taken);
            }
            options.parent.map(|parent| held(parent, "spawn under")).transpose()?;
            let mut update = Update::new(*id, std::mem::take(set));
            entities.check_spawn(kind, &mut update, options, Some(player))?;
            *set = update.set;
        }
        Request::Write { .. } | Request::Add { .. } | Request::Patch { .. } => {
            return check_write(state, player, request);
        }
        Request::Despawn { id } => held(*id, "despawn").and_then(|()| entities.check_movable(*id).map(drop))?,
        Request::Give { id, to } => {
            held(*id, "give away")?;
            entities.check_movable(*id)?;
            let roster = &state.roster;
            let can_own = |to: Id| roster.seat(to).and(roster.player(to)).is_some_and(|to| !roster.only_watches(to));
            if let Some(to) = to.filter(|&to| !can_own(to)) {
                return Err(Error::invalid(format!("player {to} is not here to take it")));
            }
        }
        Request::Parent { id, parent } => {
            held(*id, "move")?;
            parent.map(|parent| state.find_for(player, parent)).transpose()?;
            entities.check_move(*id, *parent)?;
        }
        Request::Relevancy { id, relevancy } => {
            held(*id, "change the relevancy of")?;
            entities.check_relevancy(*id, relevancy)?;
        }
        Request::Claim { id, .. } => {
            let entity = state.find_for(player, *id)?;
            if !entity.meta.options.claimable {
                return Err(state.rights(entity).refusal("claim the unclaimable"));
            }
        }
        Request::Team { .. }
        | Request::Rename { .. }
        | Request::Start {}
        | Request::Lobby {}
        | Request::Scene { .. }
        | Request::Configure { .. }
        | Request::Kick { .. } => {
            check_leads(state, player, request).and_then(|()| check_command(state, player, request))?
        }
        Request::Send { .. }
        | Request::Packets { .. }
        | Request::Reply { .. }
        | Request::Ready { .. }
        | Request::Active { .. }
        | Request::Leave {} => {}
        Request::Input { .. } => return Err(Error::invalid("input needs rules, and this room has none")),
        Request::Commit { .. } | Request::Pass { .. } | Request::Refuse { .. } | Request::Close { .. } => {
            return Err(not_a_players());
        }
    }
    Ok(Route::Room)
}

/// In a room with rules, players write only the fields that are declared theirs, and the rules decide on every
/// message and command.
pub(super) fn under_rules(state: &State, player: Id, request: &mut Request) -> Result<Route> {
    let refused = |id: Id, action: &str| Err(state.rights(state.find_for(player, id)?).refusal(action));
    match request {
        Request::Write { .. } | Request::Add { .. } | Request::Patch { .. } => check_write(state, player, request),
        Request::Send { .. } | Request::Input { .. } | Request::Commit { .. } => Ok(Route::Rules),
        Request::Spawn { .. } => state.authority().check_spawn().map(|()| Route::Undone),
        Request::Packets { .. } => {
            Err(Error::new(Code::Authority, "packets would pass the rules by, so a room with rules takes none"))
        }
        Request::Despawn { id } => refused(*id, "despawn"),
        Request::Give { id, .. } => refused(*id, "give away"),
        Request::Parent { id, .. } => refused(*id, "move"),
        Request::Relevancy { id, .. } => refused(*id, "change the relevancy of"),
        Request::Claim { id, .. } => refused(*id, "claim"),
        Request::Team { .. }
        | Request::Rename { .. }
        | Request::Start {}
        | Request::Lobby {}
        | Request::Scene { .. }
        | Request::Configure { .. }
        | Request::Kick { .. }
        | Request::Ready { .. } => Ok(Route::Rules),
        Request::Reply { .. } | Request::Active { .. } | Request::Leave {} => Ok(Route::Room),
        Request::Pass { .. } | Request::Refuse { .. } | Request::Close { .. } => Err(not_a_players()),
    }
}

/// In a replay, the recording writes. Watchers can change only their own avatars.
pub(super) fn in_replay(state: &State, player: Id, request: &mut Request) -> Result<Route> {
    match request {
        Request::Leave {} | Request::Rename { .. } | Request::Active { .. } => Ok(Route::Room),
        Request::Write { update: Update { id, .. } } | Request::Add { id, .. } | Request::Patch { id, .. }
            if *id == player =>
        {
            check_write(state, player, request)
        }
        Request::Spawn { id, options, .. } if options.key.is_some() && state.entities.get(*id).is_some() => {
            Ok(Route::Taken)
        }
        Request::Spawn { .. } => Ok(Route::Undone),
        // This code is the one that corrects the watcher's copy and raises no error in its game.
        _ => Err(Error::new(Code::Missing, "a recording cannot be changed")),
    }
}

/// A spectator has a voice, and no hands.
pub(super) fn check_spectator(state: &State, player: Id, request: &Request) -> Result {
    let speaks = matches!(
        request,
        Request::Send { .. }
            | Request::Packets { .. }
            | Request::Reply { .. }
            | Request::Rename { .. }
            | Request::Active { .. }
            | Request::Leave {}
    );
    if !speaks && state.roster.player(player).is_some_and(|player| state.roster.only_watches(player)) {
        return Err(Error::new(Code::Authority, "a spectator can only watch"));
    }
    Ok(())
}

/// Turns an `add` into the `write` of its sum.
fn check_write(state: &State, player: Id, request: &mut Request) -> Result<Route> {
    if let Request::Add { id, field, amount } = request {
        let entity = state.find_for(player, *id)?;
        // The right comes first: the error of a sum would tell what a secret field holds.
        state.rights(entity).check_write(player, &Update::new(*id, Fields::new().with(field, 0)))?;
        let sum = crate::model::value::sum(entity.fields().get(field), *amount).map_err(|error| error.within(field))?;
        *request = Request::Write { update: Update::new(*id, Fields::new().with(field, sum)) };
    }
    let (Request::Write { update: Update { id, epoch, .. } } | Request::Patch { id, epoch, .. }) = *request else {
        return Err(not_a_players());
    };
    let entity = state.find_for(player, id)?;
    if id != SHARED && epoch.is_some_and(|epoch| epoch != entity.meta.epoch) {
        return Ok(Route::Outdated);
    }
    match request {
        Request::Write { update } => {
            state.rights(entity).check_write(player, update)?;
            state.entities.check_write(update)?;
        }
        Request::Patch { patch, .. } => {
            state.rights(entity).check_write(player, &patch.write(id, Value::Null))?;
            state.entities.check_patch(id, patch)?;
        }
        _ => {}
    }
    Ok(Route::Room)
}

/// Without rules, most of the lobby's commands are the leader's.
fn check_leads(state: &State, player: Id, request: &Request) -> Result {
    let action = match request {
        Request::Team { player: Some(chosen), .. } if *chosen != player => "choose another player's team",
        Request::Start {} => "start",
        Request::Lobby {} => "return to the lobby",
        Request::Configure { .. } => "change settings",
        Request::Kick { .. } => "kick",
        Request::Scene { .. } => {
            return state.info().check_scene(state.roster.player(player).ok_or_else(|| Error::no_player(player))?);
        }
        _ => return Ok(()),
    };
    state.info().check_leader(player, action)
}

/// What a command must keep to, whoever has allowed it.
pub(super) fn check_command(state: &State, player: Id, request: &Request) -> Result {
    match request {
        Request::Team { team, .. } => check_name("a team", team.as_str()),
        Request::Rename { .. } if state.roster.seat(player).is_some_and(|seat| seat.named_by_token) => {
            Err(Error::new(Code::Authority, "this player's name comes from its token"))
        }
        Request::Start {} => state.info().check_start(&mut state.roster.players().map(|player| (player, player.ready))),
        _ => Ok(()),
    }
}

/// An entity with a key has that key's id. Any other has one of its spawner's `own`.
pub(super) fn check_spawn_id(id: Id, options: &SpawnOptions, own: Range<u64>, whose: &str) -> Result {
    let is_right = options.key.as_deref().map_or(own.contains(&id.0), |key| id == keyed_id(key));
    if is_right { Ok(()) } else { Err(Error::invalid(format!("the id {id} is not {whose} to give"))) }
}

pub(super) fn not_a_players() -> Error {
    Error::invalid("that request is not this sender's to make")
}
