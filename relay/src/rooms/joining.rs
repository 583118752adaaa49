//! A peer on its way into a room.

use std::net::IpAddr;
use std::sync::Arc;

use baton_internal::{Admission, ConnId, Error, Hello, Millis, Result, Room, Value};

use crate::connection::Connection;
use crate::names::RoomName;
use crate::storage::Unavailable;

/// What the relay has checked, for the room to decide on.
pub(crate) struct Application {
    /// `None` for a plain peer.
    pub hello: Option<Hello>,
    pub admission: Admission,
    pub address: Option<IpAddr>,
    /// The refusal for a peer that must not be the one to open its room.
    pub unless_open: Option<Error>,
    /// The refusal for a peer that must not be the one to make its room persist, even one that is open.
    pub unless_persisting: Option<Error>,
    /// The refusal for a peer that may come back to its own seat, but not take a new one.
    pub unless_seated: Option<Error>,
    /// For the relay that holds the game's queues, if the peer is to wait there. Otherwise `Null`.
    #[cfg_attr(not(feature = "redis"), allow(dead_code, reason = "only another relay reads it"))]
    pub queue_entry: Value,
}

pub(crate) struct Applicant {
    pub connection: Box<dyn Connection>,
    pub application: Application,
    /// Its place within the relay's limits, which is dropped with the connection.
    pub permit: Box<dyn Send>,
}

/// Why an applicant is handed back.
pub(crate) enum Refusal {
    /// The room said no.
    Denied(Error),
    /// The room cannot play on this relay.
    Unavailable(Unavailable),
}

/// Makes the policy of a room that opens or wakes.
pub(crate) type MakePolicy = Arc<dyn Fn(&RoomName) -> Box<dyn JoinPolicy> + Send + Sync>;

/// The relay's own conditions for a join that depend on what is in the room. Each room has one.
pub(crate) trait JoinPolicy: Send {
    /// Lets the peer into `room`, or says why not.
    fn enter(&mut self, room: &mut Room, now: Millis, application: &Application) -> Result<ConnId>;

    /// Counts the room against `address` while it is kept open for a party, or says why it cannot be.
    fn keep_open(&mut self, address: Option<IpAddr>) -> Result;

    /// Players may have left `room`.
    fn seats_freed(&mut self, room: &Room);

    /// What a room that is opened from `address` counts against, if anything.
    fn payer(&self, address: Option<IpAddr>) -> Option<String>;
}
