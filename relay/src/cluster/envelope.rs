//! What relays say to each other. Old and new ones meet in a deploy, so kinds are only ever added.
//!
//! ```text
//! batch      u8 version (1), u8 length and the sender's name, then envelopes
//! envelope   u64 tunnel, u32 number in that tunnel, u8 kind, u32 length and the body; big-endian
//! ```

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};

const VERSION: u8 = 1;

/// What an envelope counts for besides its body, so that a window also bounds empty ones.
const OVERHEAD: usize = 64;

/// The relay with the peer's socket is the edge; the one with its room is the holder.
pub(super) mod kind {
    /// Edge to holder: a new tunnel, with the room's name. Holder to edge, with no body: "I am here".
    pub const OPEN: u8 = 0;
    /// Edge to holder: the peer's application. Holder to edge: it is in the room.
    pub const JOIN: u8 = 1;
    /// The end. From the holder, the body is the error; from the edge, not empty if the peer said goodbye.
    pub const CLOSE: u8 = 2;
    /// The weight of the envelopes that the sender of this one has passed on, as a u32.
    pub const CREDIT: u8 = 3;
    /// From the holder a ping, and from the edge its answer.
    pub const PING: u8 = 4;
    /// Edge to holder, in place of an application: the identity whose saved data the room is to let go of.
    pub const RELEASE: u8 = 5;
    /// Edge to holder, in place of an application: an errand from the game's own server. Holder to edge: the answer.
    pub const ERRAND: u8 = 6;
    /// Holder to edge: the room is reading from the peer, and has had nothing to send it.
    pub const ALIVE: u8 = 7;
    /// A message. The holder adds the two flags that follow.
    pub const MESSAGE: u8 = 8;
    pub const TEXT: u8 = 1;
    pub const UNRELIABLE: u8 = 2;
}

/// Names one run of one relay: a random key, then `@` and its address if it has one.
///
/// Only those who can read Redis know the key, so it is also the password to that address. Never log it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RelayId(pub Arc<str>);

impl RelayId {
    pub fn new(address: Option<SocketAddr>) -> Self {
        let suffix = address.map(|address| format!("@{address}")).unwrap_or_default();
        Self(format!("{}{suffix}", crate::random_secret()).into())
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.0.split_once('@')?.1.parse().ok()
    }
}

/// One item of a tunnel, on its way between two relays.
pub(super) struct Envelope {
    pub tunnel: u64,
    pub number: u32,
    pub kind: u8,
    pub body: Bytes,
}

pub(super) fn start_batch(sender: &RelayId) -> Vec<u8> {
    [&[VERSION, sender.0.len() as u8], sender.0.as_bytes()].concat()
}

/// The sender, and the envelopes up to the first that is cut short.
pub(super) fn read_batch(mut batch: &[u8]) -> Option<(RelayId, impl Iterator<Item = Envelope>)> {
    batch.try_get_u8().ok().filter(|&version| version == VERSION)?;
    let length = batch.try_get_u8().ok()?;
    let sender = std::str::from_utf8(batch.split_off(..usize::from(length))?).ok()?;
    Some((RelayId(sender.into()), std::iter::from_fn(move || Envelope::read(&mut batch))))
}

impl Envelope {
    pub fn weight(&self) -> usize {
        OVERHEAD + self.body.len()
    }

    pub fn write(&self, batch: &mut Vec<u8>) {
        batch.put_u64(self.tunnel);
        batch.put_u32(self.number);
        batch.put_u8(self.kind);
        batch.put_u32(self.body.len() as u32);
        batch.put_slice(&self.body);
    }

    /// The body is copied, so that one slow peer's envelope does not keep a whole batch in memory.
    fn read(batch: &mut &[u8]) -> Option<Self> {
        let (tunnel, number, kind) = (batch.try_get_u64().ok()?, batch.try_get_u32().ok()?, batch.try_get_u8().ok()?);
        let length = batch.try_get_u32().ok()? as usize;
        Some(Self { tunnel, number, kind, body: Bytes::copy_from_slice(batch.split_off(..length)?) })
    }
}
