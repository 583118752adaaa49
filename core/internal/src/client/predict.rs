//! What a client needs of prediction.
//!
//! It is a trait with one implementation, so that a build which never makes a predictor holds none of its code.

use super::events::{Events, Miss, Prediction};
use super::inputs::{Inputs, Span};
use super::replica::Replica;
use crate::model::note::Confirmed;
use crate::store::FieldLimits;
use crate::{Error, Id, LocalTime, MaybeSend, Message, Update};

/// What a forecast leaves for the client to do.
#[derive(Default)]
pub(super) struct Outcome {
    /// The entities that are predicted from now on, or no longer.
    pub switched: Vec<Id>,
    /// How far the entity that was most wrong had to move, and its worst field.
    pub correction: f64,
    pub miss: Option<Miss>,
    /// The effects to fire now.
    pub effects: Vec<Message>,
    pub errors: Vec<Error>,
}

#[cfg(feature = "room")]
pub(super) type Predicting = Box<dyn Predict>;

/// A build without rules can have no predictor, so it also leaves out the code that would call one.
#[cfg(not(feature = "room"))]
pub(super) enum Predicting {}

#[cfg(not(feature = "room"))]
impl std::ops::Deref for Predicting {
    type Target = dyn Predict;

    fn deref(&self) -> &Self::Target {
        match *self {}
    }
}

#[cfg(not(feature = "room"))]
impl std::ops::DerefMut for Predicting {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match *self {}
    }
}

pub(super) trait Predict: MaybeSend {
    /// While `alone`, only this player's avatar is predicted.
    fn set_alone(&mut self, alone: bool);

    /// From now on runs every tick twice, and reports the first field that differs.
    #[cfg(feature = "sim")]
    fn replay_twice(&mut self);

    /// Whether the rules have a `step`.
    fn steps(&self) -> bool;

    fn prediction(&self) -> Prediction;

    /// Notes that the room has told of an entity, or of its end.
    fn note_change(&mut self, id: Id, me: Id);

    /// Notes a write of this player's own.
    fn note_write(&mut self, update: &Update);

    /// Keeps one of the authority's effects until its tick is confirmed, or hands it back if it cannot have been foreseen.
    fn keep_effect(&mut self, effect: Message) -> Option<Message>;

    /// The replica now has everything that is predicted as of one tick.
    fn confirm(&mut self, confirmed: Confirmed, replica: &Replica, limits: FieldLimits);

    /// Replays from the newest confirmed tick, if there is news, and eases out what was guessed wrong.
    fn reconcile(&mut self, now: LocalTime, inputs: &Inputs, replica: &mut Replica, events: &mut Events) -> Outcome;

    /// Foresees the tick that has just been taken.
    fn advance(&mut self, span: Span, inputs: &Inputs, replica: &mut Replica, events: &mut Events) -> Outcome;

    /// Draws every predicted entity.
    fn draw(&mut self, now: LocalTime, replica: &mut Replica);
}
