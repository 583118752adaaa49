//! A player as a queue knows it, and the seat that it is given. Relays tell each other both, so keys are only ever added.

use std::net::IpAddr;
use std::sync::Arc;

use baton_internal::room::Reservation;
use baton_internal::{Code, Error, Fields, Name, Queue, Result, Secret, Value, Wire, fields};
use sha2::{Digest, Sha256};

use crate::names::RoomName;

/// Names one client's wait. Only a join with the same secret, identity and hosted rules has the same key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key(Arc<str>);

impl Key {
    pub fn of(secret: &Secret, identity: Option<&str>, rules: Option<u64>) -> Self {
        Self::digest(&Value::list([secret.to_value(), identity.unwrap_or_default().into(), rules.to_value()]))
    }

    pub(super) fn digest(value: &Value) -> Self {
        Self(format!("{:x}", Sha256::digest(value.to_json()))[..32].into())
    }
}

impl Wire for Key {
    fn to_value(&self) -> Value {
        (*self.0).into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        String::from_value(value).map(|key| Self(key.into()))
    }
}

/// What a match's room starts with.
#[derive(Clone, Debug, Default)]
pub(crate) struct Opening {
    pub version: Name,
    pub scene: Name,
    /// In the order of their names.
    pub settings: Fields,
}

impl Wire for Opening {
    fn to_value(&self) -> Value {
        let Self { version, scene, settings } = self.clone();
        fields! { "version" => version, "scene" => scene, "settings" => settings }.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self {
            version: Wire::from_value(value.get("version"))?,
            scene: Wire::from_value(value.get("scene"))?,
            settings: Wire::from_value(value.get("settings"))?,
        })
    }
}

/// All that players must agree on to be matched. So nobody's options decide anything for another.
#[derive(Clone, Debug)]
pub(crate) struct Pool {
    pub queue: Queue,
    /// The fingerprint of the rules that its players host.
    pub rules: Option<u64>,
    pub opening: Arc<Opening>,
}

impl Pool {
    pub(super) fn key(&self) -> Key {
        let mut folded = self.clone();
        folded.queue.name = self.queue.name.to_lowercase().into();
        Key::digest(&folded.to_value())
    }
}

impl Wire for Pool {
    fn to_value(&self) -> Value {
        let Self { queue, rules, opening } = self;
        fields! { "queue" => queue.to_value(), "rules" => rules.to_value(), "opening" => opening.to_value() }.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self {
            queue: Wire::from_value(value.get("queue"))?,
            rules: Wire::from_value(value.get("rules"))?,
            opening: Arc::new(Wire::from_value(value.get("opening"))?),
        })
    }
}

/// A player who asks for a place, as its own relay has checked it.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Key,
    pub identity: Option<String>,
    /// The subscriber that it counts against, if its address is public.
    pub address: Option<IpAddr>,
    pub pool: Pool,
    pub party: Option<RoomName>,
    /// From the database; 0 in a queue without a rating.
    pub rating: f64,
}

fn room_in(value: &Value) -> Option<RoomName> {
    RoomName::from_qualified(value.as_str()?)
}

impl Wire for Entry {
    fn to_value(&self) -> Value {
        let entry = fields! {
            "key" => self.key.to_value(),
            "identity" => self.identity.to_value(),
            "address" => self.address.map(|address| address.to_string()).to_value(),
            "pool" => self.pool.to_value(),
            "party" => self.party.as_ref().map(RoomName::qualified).to_value(),
            "rating" => self.rating,
        };
        entry.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self {
            key: Wire::from_value(value.get("key"))?,
            identity: Wire::from_value(value.get("identity"))?,
            address: value.get("address").as_str().and_then(|address| address.parse().ok()),
            pool: Wire::from_value(value.get("pool"))?,
            party: room_in(value.get("party")),
            rating: Wire::from_value(value.get("rating"))?,
        })
    }
}

/// Where a matched player goes. The player learns the room's code only from inside it.
#[derive(Clone, Debug)]
pub(crate) struct Seat {
    pub room: RoomName,
    pub opening: Arc<Opening>,
    pub reservation: Reservation,
    /// The room that the player will want to come back to.
    pub party: Option<RoomName>,
    /// An earlier join has been given it.
    pub is_repeat: bool,
}

impl Wire for Seat {
    fn to_value(&self) -> Value {
        let seat = fields! {
            "room" => self.room.qualified(),
            "opening" => self.opening.to_value(),
            "reservation" => self.reservation.to_value(),
            "party" => self.party.as_ref().map(RoomName::qualified).to_value(),
            "isRepeat" => self.is_repeat,
        };
        seat.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self {
            room: room_in(value.get("room")).ok_or(Error::new(Code::Invalid, "a seat needs a room"))?,
            opening: Arc::new(Wire::from_value(value.get("opening"))?),
            reservation: Wire::from_value(value.get("reservation"))?,
            party: room_in(value.get("party")),
            is_repeat: value.get("isRepeat").as_bool() == Some(true),
        })
    }
}
