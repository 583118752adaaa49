//! Events that say only how they differ from an earlier one. A game's spawns, ticks and messages have a few forms.
//!
//! An event's form is its lists, objects and keys, and its leaves are all its other values. A client that asks for
//! trends has [`SLOTS`] events at hand, and the room says which. In a frame's `events`:
//!
//! ```text
//! 16 + slot   an event, which the slot holds from now on
//! 32 + slot   an echo: the slot's event with other leaves. The slot then holds the result
//!
//! before every four leaves of an echo, one byte has two bits for each, low bits first:
//! 0 it is the same   1 a zigzag varint follows, to be added to it   2 a value follows
//! ```
//!
//! Events are reliable and in order on every link, so the two ends cannot get out of step. A general compressor would
//! keep kilobytes for each connection, and be more than a page or GDScript should have to run.

use crate::model::value::binary::{Reader, malformed};
use crate::{Result, Value};

pub(super) const SLOTS: usize = 16;
pub(super) const KEEP: u8 = 16;
pub(super) const ECHO: u8 = 32;

/// The most that an event takes which a slot holds.
pub(super) const EVENT_BYTES: usize = 256;

/// What a client counts for each event besides its bytes. The room's window counts an echo as the whole event, and
/// would close before a client that went by the bytes alone found it pressing to answer.
pub(crate) const HIDDEN_BYTES: usize = EVENT_BYTES / 8;

pub(super) const SAME: u8 = 0;
pub(super) const ADDED: u8 = 1;
pub(super) const REPLACED: u8 = 2;

/// What a client's slots hold.
#[derive(Default)]
pub(crate) struct Slots([Value; SLOTS]);

impl Slots {
    /// Reads the next item of a frame's `events`.
    pub fn read(&mut self, reader: &mut Reader) -> Result<Value> {
        let Some(&tag @ KEEP..48) = reader.rest().first() else { return reader.value() };
        let (slot, before) = (&mut self.0[usize::from(reader.byte()?) % SLOTS], reader.rest().len());
        *slot = if tag < ECHO { reader.value()? } else { Echo { reader, codes: 1 }.of(slot)? };
        if slot.as_map().is_none() || (tag < ECHO && before - reader.rest().len() > EVENT_BYTES) {
            return Err(malformed("a slot holds only a small event"));
        }
        Ok(slot.clone())
    }
}

struct Echo<'r, 'a> {
    reader: &'r mut Reader<'a>,
    /// Those of the last byte that are still to come, below a 1 that marks their end.
    codes: u16,
}

impl Echo<'_, '_> {
    fn of(&mut self, earlier: &Value) -> Result<Value> {
        match earlier {
            Value::List(items) => {
                let mut items = items.to_vec();
                items.iter_mut().try_for_each(|item| self.of(item).map(|echo| *item = echo))?;
                Ok(items.into())
            }
            Value::Map(entries) => {
                let mut entries = entries.to_vec();
                entries.iter_mut().try_for_each(|(_, item)| self.of(item).map(|echo| *item = echo))?;
                Ok(crate::Fields::listed(entries).into())
            }
            leaf => self.leaf(leaf),
        }
    }

    fn leaf(&mut self, earlier: &Value) -> Result<Value> {
        let codes = if self.codes == 1 { 256 | u16::from(self.reader.byte()?) } else { self.codes };
        self.codes = codes >> 2;
        match (codes as u8 & 3, earlier) {
            (SAME, _) => Ok(earlier.clone()),
            (ADDED, Value::Int(number)) => Ok(Value::Int(number.wrapping_add(self.reader.signed()?))),
            (REPLACED, _) => self.reader.leaf(),
            _ => Err(malformed("an echo does not fit its slot")),
        }
    }
}
