//! What a client says first on each connection. The room reads it as a [`Hello`](crate::Hello).

use crate::model::convert::record;
use crate::wire::{Claim, joined_hello};
use crate::{Encoding, Fields, JoinOptions, PROTOCOL_VERSION, RoomOptions, Schema, Value, Wire};

record! {
    /// The few [`JoinOptions`] that a client itself reads or changes.
    pub(super) struct OwnOptions {
        pub room: Option<String>,
        pub spectate: bool,
        pub fields: Schema,
    }
}

record! {
    /// What a client says of the rules that it can host: a part of a script's `Description`.
    #[allow(missing_docs, reason = "`Description` has the same fields")]
    pub struct Offer {
        pub hz: u32,
        pub version: u32,
        pub fields: Schema,
        pub room: RoomOptions,
        pub fingerprint: String,
    }
}

pub(super) struct Greeting {
    pub encoding: Encoding,
    pub claim: Claim,
    pub own: OwnOptions,
    /// All the options in their value form. Only the room checks the rest, so a page downloads no code for them.
    options: Value,
}

impl Greeting {
    pub fn new(options: JoinOptions, secret: &str) -> Self {
        let value = options.to_value();
        let JoinOptions { room, spectate, fields, .. } = options;
        Self::with(OwnOptions { room, spectate, fields }, value, secret)
    }

    pub fn with(own: OwnOptions, options: Value, secret: &str) -> Self {
        let (baton, secret) = (PROTOCOL_VERSION, Some(secret.into()));
        let claim = Claim { baton, secret, patches: true, trends: true, ..Claim::default() };
        Self { encoding: Encoding::Binary, claim, own, options }
    }

    pub fn to_fields(&self) -> Fields {
        joined_hello(&[self.claim.to_value(), self.options.clone(), self.own.to_value()])
    }
}
