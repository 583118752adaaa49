//! What Baton's own shells and tests need of a client, and games are not promised.

use super::{Client, Greeting};
use crate::{FieldPatch, Fields, Id, LocalTime, Millis, Name, Result, Update, Value, Wire};

/// The methods of a [`Client`] that `baton-core` leaves out.
pub trait Internals: Sized {
    /// [`Client::new`] with the options in their value form. The room refuses those that are wrong.
    fn from_options(options: Value, secret: &str) -> Result<Self>;

    /// Whether the seat came from an earlier client with the same identity.
    fn inherited(&self) -> bool;

    /// [`Client::set`], [`Client::teleport`] and [`Client::remove`] in one.
    fn change(&mut self, now: Millis, id: Id, set: Fields, remove: Vec<Name>, teleport: bool) -> Result;

    /// [`Client::push`] and [`Client::patch`] in one.
    fn apply_patch(&mut self, now: Millis, id: Id, patch: FieldPatch) -> Result;

    /// Has every change sent whole, as it is to a client that knows no patches.
    fn decline_patches(&mut self);
}

impl Internals for Client {
    fn from_options(options: Value, secret: &str) -> Result<Self> {
        Ok(Self::greeting_with(Greeting::with(Wire::from_value(&options)?, options, secret), secret))
    }

    fn inherited(&self) -> bool {
        self.welcome.inherited
    }

    fn change(&mut self, now: Millis, id: Id, set: Fields, remove: Vec<Name>, teleport: bool) -> Result {
        self.write(LocalTime::at(now), Update { remove, ..Update::new(id, set) }, teleport)
    }

    fn apply_patch(&mut self, now: Millis, id: Id, patch: FieldPatch) -> Result {
        self.change_inside(now, id, patch)
    }

    fn decline_patches(&mut self) {
        self.connection.hello_mut().claim.patches = false;
    }
}
