//! What a client asks of its [`Forecaster`](super::forecaster::Forecaster), and what it is answered.

use crate::model::Meta;
use crate::model::command::InputCommand;
use crate::model::note::Confirmed;
use crate::store::FieldLimits;
use crate::{Error, Fields, Id, Message, Player, RoomInfo, Schema, Update};

/// One entity with all its fields.
#[derive(Default)]
pub(crate) struct Sighting {
    pub update: Update,
    /// A forecast has it only for an entity that the authority has not confirmed.
    pub meta: Option<Meta>,
    /// In the forecast of the tick that spawns it: the fields that it was spawned with.
    pub origin: Option<Fields>,
    /// In the forecast of the tick that despawns it, during which it is drawn to its end.
    pub ends: bool,
}

/// All that has changed from one confirmed tick to the next.
#[derive(Default)]
pub(crate) struct Confirmation {
    pub confirmed: Confirmed,
    pub entities: Vec<Sighting>,
    pub gone: Vec<Id>,
    /// The effects that the authority has fired.
    pub effects: Vec<Message>,
    pub setting: Option<Setting>,
}

/// What seldom changes.
#[derive(Clone, Default)]
pub(crate) struct Setting {
    pub me: Id,
    pub info: RoomInfo,
    pub schema: Schema,
    pub players: Vec<Player>,
    pub limits: FieldLimits,
}

#[derive(Default)]
pub(crate) struct Question {
    pub confirmations: Vec<Confirmation>,
    /// Changes that belong to no tick: to the shared state, and this player's own writes.
    pub writes: Vec<Update>,
    /// This player's commands that the last confirmed tick does not have.
    pub commands: Vec<InputCommand>,
    /// The tick to foresee; 0 for none.
    pub tick: u64,
    /// Foresee this player's avatar alone.
    pub alone: bool,
    /// Run every replay twice, and report the first field that differs.
    pub twice: bool,
}

#[derive(Default)]
pub(crate) struct Forecast {
    /// Every entity that is predicted and exists during the tick.
    pub entities: Vec<Sighting>,
    /// The effects to fire now.
    pub effects: Vec<Message>,
    pub errors: Vec<Error>,
}
