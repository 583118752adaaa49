//! The parts that checkpoints and recordings share, each with the keys that it has in a file.

use crate::model::Meta;
use crate::model::command::InputCommand;
use crate::model::convert::record;
use crate::rules::duty::Papers;
use crate::{
    Code, Delivery, Error, Fields, Id, Message, Millis, Mode, Name, Orphan, Phase, Player, Presence, Relevancy,
    RoomInfo, SpawnOptions, Update, Value,
};

/// A stored type, and the ways to and from the type that it stands for. A field that is not listed is not stored,
/// and renaming one that is stops the build here rather than changing a file's format.
macro_rules! stored {
    ($($name:ident for $model:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        record! {
            pub(in crate::room) struct $name { $(pub $field: $type,)* }
        }

        impl From<$model> for $name {
            fn from(model: $model) -> Self {
                Self { $($field: model.$field.into(),)* }
            }
        }

        impl From<$name> for $model {
            fn from(stored: $name) -> Self {
                let mut model = Self::default();
                $(model.$field = stored.$field.into();)*
                model
            }
        }
    )*};
}

stored! {
    StoredError for Error { code: Code, message: String }
    StoredInfo for RoomInfo {
        name: String, mode: Mode, hz: u32, host: Option<Id>, leader: Option<Id>, phase: Phase, start_at: Millis,
        version: Name, scene: Name, settings: Fields, max_players: u32, min_players: u32,
        locked: bool, private: bool, password: bool, persist: bool, queue: Name,
    }
    StoredPlayer for Player {
        id: Id, slot: u32, name: String, team: Name, ready: bool, presence: Presence, rtt: u32,
        spectator: bool, passive: bool, identity: Option<String>, alias: Value,
    }
    StoredOptions for SpawnOptions {
        key: Option<Name>, parent: Option<Id>, claimable: bool, orphan: Option<Orphan>, relevancy: Relevancy,
        priority: Option<f64>, rate: Option<f64>,
    }
    StoredMeta for Meta { kind: Name, owner: Option<Id>, epoch: u64, options: StoredOptions }
    StoredUpdate for Update { id: Id, time: Option<Millis>, rest: bool, teleports: Option<u32>, set: Fields, remove: Vec<Name> }
    StoredMessage for Message {
        name: Name, payload: Value, from: Option<Id>, authority: bool, entity: Option<Id>,
        delivery: Option<Delivery>, channel: u8, call: Option<u64>,
    }
    StoredPapers for Papers { player: Id, claims: Value, data: Value }
    StoredCommand for InputCommand { player: Id, seq: u64, command: Value, seen: Option<Millis>, tick: Option<u64>, once: Fields, paced: bool }
}
