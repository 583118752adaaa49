//! What Baton's own crates are built from: the protocol, the room and the client, with no sockets, clock or threads.
//!
//! Nothing here is API. Games depend on `baton-core`, which names the part that is stable.
//! `docs/architecture.md` says how the modules fit together.
#![cfg_attr(not(feature = "sim"), allow(rustdoc::broken_intra_doc_links))]
// The protocol is described once; a client-only build uses just its own half.
#![cfg_attr(not(all(feature = "room", feature = "json")), allow(dead_code))]

mod channel;
pub mod client;
#[cfg(all(feature = "room", feature = "json"))]
pub mod matching;
mod model;
#[cfg(feature = "room")]
pub mod room;
pub mod rules;
pub mod script;
#[cfg(feature = "sim")]
pub mod sim;
mod store;
pub mod transport;
mod wire;

pub use client::{Client, ClientEvent, Entity, Miss, Prediction, Role, Stats, Status};
pub use model::convert::{Fault, Wire};
pub use model::error::{Code, Error, Result};
pub use model::id::{Id, SHARED, keyed_id, saved_id};
#[cfg(feature = "room")]
pub(crate) use model::id::{IdSet, Map};
pub use model::limits::Limits;
pub use model::patch::FieldPatch;
pub use model::queue::Queue;
pub use model::schema::{Audience, Blend, Declaration, INPUT_KIND, Schema, Writer};
pub use model::time::Millis;
pub use model::time::{LocalTime, RenderTime, RoomTime};
pub use model::value::{Fields, Name, Value, shared_name};
pub use model::{
    Delivery, Label, Message, Mode, Orphan, PLAYER_KIND, Phase, Player, Presence, Relevancy, RoomInfo, RoomOptions,
    SHARED_KIND, SendOptions, SpawnOptions, Target,
};
pub(crate) use model::{request::Request, update::Update};
#[cfg(feature = "room")]
pub use room::{Admission, ConnId, EntityState, Room, RoomConfig, Transmit};
pub use rules::Hosting;
pub use rules::movement::{MaybeSend, Step};
#[cfg(feature = "room")]
pub use rules::{Command, Keep, RuleEvent, Rules, StepWorld, Verdict, Visitor, World};
pub use transport::{Transport, TransportEvent};
pub use wire::close::CloseFrame;
pub use wire::{Encoding, Hello, JoinOptions, PROTOCOL_VERSION, Packet, Secret, packet};
