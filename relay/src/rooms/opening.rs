//! Where a room comes from: the database, a checkpoint, or nothing.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use baton_internal::room::Waking;
use baton_internal::{Error, Room, RoomConfig, Rules};
use tokio::task::spawn_blocking;
use tracing::debug;

use super::joining::MakePolicy;
use super::keeper::{Keeper, Lasting};
use super::reporter::OnFailure;
use super::saver::{Checkpoints, Saver};
use crate::metrics::Metrics;
use crate::names::{GameName, RoomName};
use crate::recording::Recorder;
use crate::storage::Unavailable;
use crate::{MakeRules, lock, random};

/// What every room of a game is opened with.
pub(crate) struct RoomSetup {
    pub game: GameName,
    pub config: RoomConfig,
    /// `baton dev` changes them.
    pub rules: Mutex<Option<Arc<MakeRules>>>,
    pub on_failure: OnFailure,
    pub policy: MakePolicy,
    pub checkpoints: Option<Arc<Checkpoints>>,
    pub lasting: Option<Arc<Lasting>>,
    /// Whether the rules have every room persist.
    pub rules_persist: AtomicBool,
    pub recorder: Arc<Recorder>,
    pub metrics: Arc<Metrics>,
    /// How many connections the whole relay has.
    pub load: Box<dyn Fn() -> usize + Send + Sync>,
    pub is_short_of_memory: Box<dyn Fn() -> bool + Send + Sync>,
}

pub(super) struct Opened {
    pub room: Room,
    pub saver: Option<Saver>,
    pub keeper: Option<Keeper>,
}

/// The lease comes first, so that only a room's holder shuts others out of its row.
///
/// A checkpoint that cannot be loaded is set aside only if the room is `asked` for: by a join, for a player's saved
/// data, or to be opened or closed. A relay that was started with the wrong rules must not clear out every room that
/// is looked at, or whose timer comes due.
pub(super) async fn open(setup: &RoomSetup, name: &RoomName, asked: bool) -> Result<Opened, Unavailable> {
    let make = lock(&setup.rules).clone();
    let rules = || make.as_ref().map(|make| make());
    let restore = |checkpoint, waking| restore(name, (checkpoint, waking), setup.config.clone(), rules());
    let mut claim = match &setup.checkpoints {
        Some(checkpoints) => Some(checkpoints.claim(name).await?),
        None => None,
    };
    let (mut room, mut saver, mut keeper) = (None, None, None);
    if let Some(lasting) = &setup.lasting {
        let (mut claimed, stored) = lasting.claim(name).await?;
        if let Some((checkpoint, waking)) = stored {
            // Any other is from before the room moved to the database.
            claim.iter_mut().for_each(|claim| claim.checkpoint = None);
            match restore(checkpoint, waking).await {
                Ok(woken) => {
                    debug!(room = name.as_str(), players = woken.players().count(), "woken");
                    setup.metrics.checkpoints.restored.inc_by((!woken.has_failed()).into());
                    // One that has been kept for its time is over, and whoever asks for its name starts afresh.
                    room = Some(woken).filter(|woken| !woken.is_empty() || woken.has_failed());
                }
                Err(why) => claimed.reject(&why, asked).await?,
            }
        }
        keeper = Some(claimed);
    }
    if let Some((checkpoints, claim)) = setup.checkpoints.as_ref().zip(claim) {
        let (opened, restored) =
            checkpoints.open(name, claim, asked, |bytes| restore(bytes, Waking::default())).await?;
        (saver, room) = (Some(opened), room.or(restored));
    }
    let room = room.unwrap_or_else(|| Room::new(0.0, name.as_str(), setup.config.clone(), rules(), random()));
    Ok(Opened { room, saver, keeper })
}

async fn restore(
    name: &RoomName,
    (checkpoint, waking): (Vec<u8>, Waking),
    config: RoomConfig,
    rules: Option<Box<dyn Rules>>,
) -> Result<Room, Error> {
    let has_rules = rules.is_some();
    let wake = move || Room::wake(0.0, &checkpoint, waking, config, rules, random());
    if !has_rules {
        return wake();
    }
    // Their `migrate` may run, and slow rules must slow no other room.
    let span = name.span();
    spawn_blocking(move || span.in_scope(wake)).await.expect("the rules' `migrate` has crashed")
}
