//! What a room is made of, as the room, its clients and its rules all describe it.

pub(crate) mod blend;
pub(crate) mod command;
pub(crate) mod convert;
mod entity;
pub(crate) mod error;
pub(crate) mod id;
pub(crate) mod limits;
mod message;
mod names;
pub(crate) mod note;
pub(crate) mod patch;
pub(crate) mod queue;
pub(crate) mod request;
mod room;
pub(crate) mod schema;
#[cfg(feature = "room")]
mod settings;
pub(crate) mod sorted;
pub(crate) mod time;
pub(crate) mod update;
pub(crate) mod value;
pub(crate) mod words;

pub(crate) use entity::Meta;
pub use entity::{Orphan, Relevancy, SpawnOptions};
pub use message::{Delivery, Message, SendOptions, Target};
#[cfg(feature = "room")]
pub(crate) use names::is_blank;
pub use names::{Label, PLAYER_KIND, SHARED_KIND};
pub(crate) use names::{check_name, label};
#[cfg(feature = "room")]
pub(crate) use room::Playback;
pub use room::{Mode, Phase, Player, Presence, RoomInfo, RoomOptions};
