//! Tries a hosting player's commit on the room's store and takes it back, so that it is applied whole or not at all.
//!
//! The room's own rules need none of this: their store has made the same checks already.

use super::requests::{check_spawn_id, not_a_players};
use super::roster::Roster;
use super::rules_port::RulesPort;
use crate::model::id::{ENGINE, SPAWNED_IDS};
use crate::model::note::EXACT_BYTES;
use crate::model::schema::{INPUT_ACK, NOTE};
use crate::model::{Meta, check_name};
use crate::rules::Duty;
use crate::store::Store;
use crate::{Error, Fields, Request, Result, RoomTime, Update, Value, Writer};

/// What a note may weigh, since it counts against no quota. An avatar's holds a command too, and a count for each kind.
const NOTE_BYTES: usize = EXACT_BYTES + 128;
const AVATAR_NOTE_BYTES: usize = 16 << 10;

/// What a commit may rely on besides the store.
pub(super) struct Cast<'a> {
    pub roster: &'a Roster,
    pub port: &'a RulesPort,
}

/// Checks `requests` in order, and rounds their values.
pub(super) fn rehearse<T: Default>(store: &mut Store<T>, requests: &mut [Request], cast: &Cast) -> Result {
    let transaction = store.begin();
    let outcome = requests.iter_mut().try_for_each(|request| try_request(store, request, cast));
    store.undo(transaction);
    outcome
}

fn try_request<T: Default>(store: &mut Store<T>, request: &mut Request, cast: &Cast) -> Result {
    match request {
        Request::Spawn { id, kind, set, options, .. } => {
            check_spawn_id(*id, options, SPAWNED_IDS, "the rules'")?;
            let mut update = Update::new(*id, std::mem::take(set));
            let owner = store.check_spawn(kind, &mut update, options, None)?;
            let meta = Meta { kind: kind.clone(), owner, epoch: 0, options: options.clone() };
            store.insert(RoomTime::ZERO, *id, meta, None, T::default());
            store.write(&update, RoomTime::ZERO);
            *set = update.set;
        }
        Request::Write { update } => {
            // The runner's own counters are written however full the room is.
            let own: &[&str] = if update.id == ENGINE { &["random", "spawned", "phase"] } else { &[INPUT_ACK, NOTE] };
            let counters: Vec<_> = own.iter().filter_map(|&name| Some((name, update.set.remove(name)?))).collect();
            let note_bytes = if update.id.is_player() { AVATAR_NOTE_BYTES } else { NOTE_BYTES };
            let most = |name: &str| if name == NOTE { note_bytes } else { 16 };
            if counters.iter().any(|(name, value)| value.weight() > most(name)) {
                return Err(Error::invalid("a counter of the rules' is too large"));
            }
            store.check_write(update)?;
            counters.into_iter().for_each(|(name, value)| drop(update.set.set(name, value)));
            store.write(update, RoomTime::ZERO);
        }
        Request::Patch { id, patch, .. } => {
            let is_contested = store.kind(store.find(*id)?).get(&patch.field).writer == Writer::Owner;
            match store.check_patch(*id, patch) {
                Ok(update) => _ = store.write(&update, RoomTime::ZERO),
                // A player may have changed the field on the way, which is no fault of the host's.
                Err(_) if is_contested => *request = Request::Write { update: Update::new(*id, Fields::new()) },
                Err(error) => return Err(error),
            }
        }
        Request::Despawn { id } => {
            // The rules clear away the avatar of a player who has left, or who is the last and is leaving.
            if !id.is_player() || (cast.roster.member(*id).is_some() && !cast.port.is_ending()) {
                store.check_movable(*id)?;
            }
            store.family(*id).into_iter().rev().for_each(|member| store.remove(member));
        }
        Request::Give { id, to } => {
            store.check_movable(*id)?;
            store.transfer(*id, None, *to);
        }
        Request::Parent { id, parent } => {
            let owner = store.check_move(*id, *parent)?;
            store.transfer(*id, *parent, owner);
        }
        Request::Relevancy { id, relevancy } => store.check_relevancy(*id, relevancy)?,
        Request::Team { team, .. } => check_name("a team", team.as_str())?,
        Request::Scene { scene } => check_name("a scene", scene.as_str())?,
        Request::Configure { settings } => drop(crate::RoomInfo::default().configured(settings, store.limits())?),
        Request::Send { .. } | Request::Reply { .. } => {
            request.values().try_for_each(|value| Value::check(value, store.limits().nesting))?;
        }
        Request::Pass { duty } => {
            if let Some(Duty::Join { player, trial: false, .. }) = cast.port.duty(*duty)
                && !player.spectator
                && store.get(player.id).is_none()
            {
                store.insert(RoomTime::ZERO, player.id, Meta::avatar(player.id), Some(player.id), T::default());
            }
        }
        Request::Refuse { .. }
        | Request::Close { .. }
        | Request::Start {}
        | Request::Lobby {}
        | Request::Kick { .. } => {}
        _ => return Err(not_a_players()),
    }
    Ok(())
}
