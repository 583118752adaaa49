//! What a checkpoint holds, and the bytes around it.
//!
//! ```text
//! "BATONCP\n"   8 bytes
//! version       u32, little-endian
//! SHA-256       32 bytes, of all that follows
//! SavedRoom     one value in binary form
//! ```
//!
//! A key that a reader does not know is ignored and a missing one is its default, so a new key needs
//! no new version. Any other change does, and a step in [`SavedRoom::decode`] that brings the one before up to it.
//!
//! Version 1 kept the rules' timers in one list. Version 2 has a field for each.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use super::stored::{
    StoredCommand, StoredError, StoredInfo, StoredMessage, StoredMeta, StoredPapers, StoredPlayer, StoredUpdate,
};
use crate::model::convert::{expected, operations, record};
use crate::model::id::ENGINE;
use crate::rules::timers::Timer;
use crate::{Audience, Code, Error, Id, Millis, Name, Result, RoomTime, Schema, Target, Update, Value, Wire};

const MAGIC: &[u8; 8] = b"BATONCP\n";
const VERSION: u32 = 2;
/// More than any room has counted, and far enough from overflow to count on from.
const MOST_COUNTED: u64 = 1 << 53;

/// The hash of a secret or a password.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::room) struct SavedHash(pub [u8; 32]);

impl Wire for SavedHash {
    fn to_value(&self) -> Value {
        self.0.as_slice().into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        value.as_bytes().and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or_else(|| expected("32 bytes"))
    }
}

record! {
    pub(in crate::room) struct SavedRoom {
        pub time: RoomTime,
        pub info: StoredInfo,
        pub schema: Schema,
        pub password: Option<SavedHash>,
        pub ended: Vec<EndedSeat>,
        pub players: Vec<StoredPlayer>,
        /// Those whom the rules had yet to admit.
        pub visitors: Vec<StoredPlayer>,
        /// The rules had yet to allow the password or the privacy.
        pub provisional: bool,
        /// If the room persists: when somebody was last in it.
        pub visited_at: Option<RoomTime>,
        /// Until when it stays open for a party that is away in a match.
        pub kept_until: Option<RoomTime>,
        /// The identities of that party.
        pub awaited: Vec<String>,
        pub seats: Vec<SavedSeat>,
        /// Each after its parent.
        pub entities: Vec<SavedEntity>,
        pub epoch: u64,
        pub rules: SavedRules,
    }
}

record! {
    pub(in crate::room) struct EndedSeat {
        pub key: SavedHash,
        pub reason: StoredError,
    }
}

record! {
    pub(in crate::room) struct SavedEntity {
        pub meta: StoredMeta,
        /// Its fields, and the removals that it remembers.
        pub update: StoredUpdate,
        pub last_writer: Option<Id>,
        pub forgot_removals: bool,
        pub follows_host: bool,
        pub private: Vec<SavedAudience>,
    }
}

record! {
    pub(in crate::room) struct SavedAudience {
        pub field: Name,
        pub audience: Audience,
    }
}

record! {
    pub(in crate::room) struct SavedRules {
        /// The number of the rules' term.
        pub epoch: u64,
        pub consumed: u64,
        pub waiting: Vec<SavedDuty>,
        pub cast: Vec<StoredPlayer>,
        /// In the order of `cast`.
        pub papers: Vec<StoredPapers>,
        pub fingerprint: Option<u64>,
    }
}

operations! {
    /// A duty that the rules had yet to deal with.
    pub(in crate::room) enum SavedDuty {
        Join = "join" { player: StoredPlayer, papers: StoredPapers, opens: bool },
        Player = "player" { player: StoredPlayer },
        Leave = "leave" { player: StoredPlayer, reason: StoredError },
        /// The request is as its player sent it, and so in the words of the session protocol.
        Command = "command" { player: Id, request: Value },
        Message = "message" { message: StoredMessage, to: Target, seen: Option<Millis> },
    }
}

record! {
    pub(in crate::room) struct SavedSeat {
        pub id: Id,
        pub key: Option<SavedHash>,
        /// If the player was away already: until when the seat is kept.
        pub kept_until: Option<RoomTime>,
        /// It is kept only because the room persists.
        pub dormant: bool,
        pub named_by_token: bool,
        /// It is the room's trusted server's.
        pub server: bool,
        pub spawned: u64,
        pub fields: Schema,
        pub rules: Option<u64>,
        pub last_input: u64,
        pub inputs: Vec<StoredCommand>,
        /// Only in a room's last checkpoint. After any other, the session has moved on.
        pub session: Option<SavedSession>,
    }
}

record! {
    /// Both streams of reliable events, and what the client holds once it has had them all.
    pub(in crate::room) struct SavedSession {
        /// The names that the client may know them by.
        pub streams: Vec<u64>,
        pub json: bool,
        pub received: u64,
        pub acked: u64,
        /// The events as they were queued for the client, and so in the words of the session protocol.
        pub lane: Vec<Value>,
        pub weights: Vec<usize>,
        pub known: Vec<SavedKnown>,
        pub entering: Vec<Id>,
        pub postponed: Vec<Id>,
        /// Its open calls, and who may answer each.
        pub calls: Vec<u64>,
        pub callees: Vec<Id>,
        pub syncing: bool,
        pub owed: bool,
        pub hidden: bool,
    }
}

/// One entity that a client holds. There are players times entities of these, so it is a bare list.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::room) struct SavedKnown {
    pub id: Id,
    pub handle: u32,
    pub epoch: u64,
    pub owner: bool,
    /// The client's description of it, or its list of field names, is out of date.
    pub outdated: bool,
}

impl Wire for SavedKnown {
    fn to_value(&self) -> Value {
        Value::list([
            Value::from(self.id),
            self.handle.into(),
            self.epoch.into(),
            self.owner.into(),
            self.outdated.into(),
        ])
    }

    fn from_value(value: &Value) -> Result<Self> {
        let Some([id, handle, epoch, owner, outdated, ..]) = value.as_list() else {
            return Err(expected("a list of five"));
        };
        Ok(Self {
            id: Wire::from_value(id)?,
            handle: Wire::from_value(handle)?,
            epoch: Wire::from_value(epoch)?,
            owner: Wire::from_value(owner)?,
            outdated: Wire::from_value(outdated)?,
        })
    }
}

impl SavedRoom {
    pub fn encode(&self) -> Vec<u8> {
        let mut body = Vec::new();
        self.to_value().encode(&mut body);
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &Sha256::digest(&body), &body].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let header = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
        let (version, rest) = header.ok_or_else(|| damaged("it does not start like one"))?;
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            let message = format!("the checkpoint has format {version}, and this relay reads up to format {VERSION}");
            return Err(Error::new(Code::Version, message));
        }
        let whole =
            rest.split_first_chunk::<32>().filter(|(sum, body)| **sum == <[u8; 32]>::from(Sha256::digest(body)));
        let (_, body) = whole.ok_or_else(|| damaged("its checksum does not match"))?;
        let mut room =
            Value::decode(body).and_then(|value| Self::from_value(&value)).map_err(|error| damaged(&error.message))?;
        room.check_consistent()?;
        if version == 1 {
            room.split_timers()?;
        }
        Ok(room)
    }

    /// The checksum shows only that it is as it was written. This checks what a room takes for granted of its parts.
    fn check_consistent(&self) -> Result {
        let require = |holds: bool, fault| if holds { Ok(()) } else { Err(damaged(fault)) };
        let mut entities = HashSet::new();
        for SavedEntity { meta, update, .. } in &self.entities {
            let has_parent = meta.options.parent.is_none_or(|parent| entities.contains(&parent));
            require(has_parent, "an entity does not follow its parent")?;
            require(entities.insert(update.id), "two entities have one id")?;
        }
        let (mut members, mut seats) = (HashSet::new(), HashSet::new());
        require(self.players.iter().chain(&self.visitors).all(|it| members.insert(it.id)), "two players have one id")?;
        require(self.seats.iter().all(|seat| seats.insert(seat.id)), "a player has two seats")?;

        // Reading has bounded every other counter.
        let mut weights = self.seats.iter().filter_map(|seat| seat.session.as_ref()).flat_map(|it| &it.weights);
        require(weights.all(|&weight| weight as u64 <= MOST_COUNTED), "an event's weight is above 2^53")?;
        require((0.0..=MOST_COUNTED as f64).contains(&self.time.millis()), "its time is out of range")
    }

    /// From version 1 to 2.
    fn split_timers(&mut self) -> Result {
        let engine = self.entities.iter_mut().find(|entity| entity.update.id == ENGINE);
        let Some(fields) = engine.map(|engine| &mut engine.update.set) else { return Ok(()) };
        for (slot, timer) in fields.remove("timers").unwrap_or_default().children().enumerate() {
            let Some([due, Value::Str(name), payload]) = timer.as_list() else {
                return Err(damaged("a timer is not one"));
            };
            let timer = Timer {
                due: RoomTime::from_value(due)?,
                number: slot as u64 + 1,
                name: name.clone(),
                payload: payload.clone(),
            };
            Update::new(ENGINE, timer.to_fields(slot)).apply_to(fields);
        }
        Ok(())
    }
}

pub(in crate::room) fn damaged(how: &str) -> Error {
    Error::invalid(format!("the checkpoint is damaged: {how}"))
}
