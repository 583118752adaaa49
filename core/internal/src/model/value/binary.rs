//! The binary form of a [`Value`]: a tag byte and what follows it.
//!
//! ```text
//! 0 null   1 false   2 true
//! 3 integer       zigzag varint
//! 4 large integer varint
//! 5 f32           4 bytes, little-endian
//! 6 f64           8 bytes, little-endian
//! 7 text          varint length, UTF-8
//! 8 bytes         varint length, bytes
//! 9 list          varint count, values
//! 10 object       varint count, then a key and a value each
//! 11..=14 decimal zigzag varint, to be divided by 10, 100, 1000 or 10000
//! 16..=47         only in a frame's events: see `wire::echo`
//! 64..=127        the word with index tag - 64
//! 128..=255       the integer tag - 128
//!
//! key: varint (length << 1) and UTF-8, or varint (word index << 1 | 1)
//! ```
//!
//! Words are a fixed list of common strings. The session protocol has one; [`Value::encode`] has none.

use super::{Fields, Name, Value, not_finite, same_name, shared_name, too_deep};
use crate::{Error, Result};

const DECIMAL: u8 = 11;
const SCALES: [f64; 4] = [10.0, 100.0, 1000.0, 10000.0];
const WORD: u8 = 64;
const SMALL: u8 = 128;

/// Far above any limit a room sets, and far below what overflows a stack.
pub(crate) const MAX_LEVELS: usize = 100;

impl Value {
    /// Appends the binary form.
    pub fn encode(&self, out: &mut Vec<u8>) {
        write_value(out, self, &[]);
    }

    /// Reads one value in binary form, which must fill `bytes`.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes, &[], MAX_LEVELS);
        let value = reader.value()?;
        if reader.is_empty() { Ok(value) } else { Err(malformed("bytes after the value")) }
    }
}

pub(crate) fn write_varint(out: &mut Vec<u8>, mut n: u64) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}

fn write_tagged(out: &mut Vec<u8>, tag: u8, n: u64) {
    out.push(tag);
    write_varint(out, n);
}

pub(crate) fn zigzag(n: i64) -> u64 {
    (n << 1 ^ n >> 63) as u64
}

fn write_float(out: &mut Vec<u8>, n: f64) {
    for (tag, scale) in (DECIMAL..).zip(SCALES) {
        let scaled = (n * scale).round();
        // Past six varint bytes the plain f64 is hardly longer.
        if scaled.abs() < 2e12 && scaled / scale == n {
            return write_tagged(out, tag, zigzag(scaled as i64));
        }
    }
    if f64::from(n as f32) == n {
        out.push(5);
        out.extend_from_slice(&(n as f32).to_le_bytes());
    } else {
        out.push(6);
        out.extend_from_slice(&n.to_le_bytes());
    }
}

pub(crate) fn write_value(out: &mut Vec<u8>, value: &Value, words: &[&str]) {
    let word = |text: &str| words.iter().position(|word| same_name(word, text));
    match value {
        Value::Null => out.push(0),
        Value::Bool(b) => out.push(1 + u8::from(*b)),
        Value::Int(n @ 0..128) => out.push(SMALL + *n as u8),
        Value::Int(n) => write_tagged(out, 3, zigzag(*n)),
        Value::UInt(n) => write_tagged(out, 4, *n),
        Value::Float(n) => write_float(out, *n),
        Value::Str(text) => match word(text) {
            Some(index) => out.push(WORD + index as u8),
            None => {
                write_tagged(out, 7, text.len() as u64);
                out.extend_from_slice(text.as_bytes());
            }
        },
        Value::Bytes(bytes) => {
            write_tagged(out, 8, bytes.len() as u64);
            out.extend_from_slice(bytes);
        }
        Value::List(items) => {
            write_tagged(out, 9, items.len() as u64);
            items.iter().for_each(|item| write_value(out, item, words));
        }
        Value::Map(entries) => {
            write_tagged(out, 10, entries.len() as u64);
            for (key, value) in entries.iter() {
                match word(key) {
                    Some(index) => write_varint(out, (index as u64) << 1 | 1),
                    None => {
                        write_varint(out, (key.len() as u64) << 1);
                        out.extend_from_slice(key.as_bytes());
                    }
                }
                write_value(out, value, words);
            }
        }
    }
}

pub(crate) fn malformed(what: &str) -> Error {
    Error::invalid(format!("malformed binary message: {what}"))
}

/// Reads a peer's bytes. It never panics, and allocates in proportion to what it has read.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    words: &'a [&'a str],
    levels: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], words: &'a [&'a str], levels: usize) -> Self {
        Self { bytes, words, levels }
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let split = usize::try_from(length).ok().and_then(|n| self.bytes.split_at_checked(n));
        let (taken, rest) = split.ok_or_else(|| malformed("it ends early"))?;
        self.bytes = rest;
        Ok(taken)
    }

    /// An unsigned little-endian integer of up to eight bytes.
    pub fn fixed(&mut self, length: u8) -> Result<u64> {
        Ok(self.take(length.into())?.iter().rev().fold(0, |n, &byte| n << 8 | u64::from(byte)))
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.bytes.split_off_first().copied().ok_or_else(|| malformed("it ends early"))
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut n = 0;
        for (index, &byte) in self.bytes.iter().take(10).enumerate() {
            n |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.bytes = &self.bytes[index + 1..];
                return Ok(n);
            }
        }
        Err(malformed(if self.bytes.len() < 10 { "it ends early" } else { "a varint is too long" }))
    }

    pub fn signed(&mut self) -> Result<i64> {
        let n = self.varint()?;
        Ok((n >> 1) as i64 ^ -((n & 1) as i64))
    }

    fn text(&mut self, length: u64) -> Result<&'a str> {
        std::str::from_utf8(self.take(length)?).map_err(|_| malformed("text is not UTF-8"))
    }

    fn word(&self, index: u64) -> Result<&'a str> {
        let word = usize::try_from(index).ok().and_then(|index| self.words.get(index));
        word.copied().ok_or_else(|| malformed("unknown word"))
    }

    pub fn key(&mut self) -> Result<&'a str> {
        let key = self.varint()?;
        if key & 1 == 1 { self.word(key >> 1) } else { self.text(key >> 1) }
    }

    fn entries(&mut self, count: u64, left: usize) -> Result<Vec<(Name, Value)>> {
        let mut entries = Vec::with_capacity(count.min(8) as usize);
        for _ in 0..count {
            entries.push((shared_name(self.key()?), self.nested(left)?));
        }
        Ok(entries)
    }

    /// If an object starts here, the number of its entries.
    #[cfg(feature = "room")]
    pub fn object(&mut self) -> Option<u64> {
        (*self.bytes.split_off_first()? == 10).then(|| self.varint().ok())?
    }

    /// If an object starts here, inside `outer` others, its entries.
    #[cfg(feature = "room")]
    pub fn inner_object(&mut self, outer: usize) -> Option<Vec<(Name, Value)>> {
        let count = self.object()?;
        self.entries(count, self.levels.checked_sub(outer + 1)?).ok()
    }

    pub fn value(&mut self) -> Result<Value> {
        self.nested(self.levels)
    }

    /// A value that is no list and no object.
    pub fn leaf(&mut self) -> Result<Value> {
        self.nested(0)
    }

    fn nested(&mut self, left: usize) -> Result<Value> {
        let finite = |n: f64| if n.is_finite() { Ok(n.into()) } else { Err(not_finite()) };
        Ok(match self.byte()? {
            0 => Value::Null,
            tag @ (1 | 2) => Value::Bool(tag == 2),
            3 => Value::Int(self.signed()?),
            4 => self.varint()?.into(),
            5 => finite(f32::from_bits(self.fixed(4)? as u32).into())?,
            6 => finite(f64::from_bits(self.fixed(8)?))?,
            7 => self.varint().and_then(|length| self.text(length))?.into(),
            8 => self.varint().and_then(|length| self.take(length))?.into(),
            9 | 10 if left == 0 => return Err(too_deep(self.levels)),
            9 => {
                let mut items = Vec::new();
                for _ in 0..self.varint()? {
                    items.push(self.nested(left - 1)?);
                }
                items.into()
            }
            10 => Fields::listed(self.varint().and_then(|count| self.entries(count, left - 1))?).into(),
            tag @ DECIMAL..15 => (self.signed()? as f64 / SCALES[usize::from(tag - DECIMAL)]).into(),
            tag @ WORD..SMALL => Value::Str(shared_name(self.word((tag - WORD).into())?)),
            tag @ SMALL.. => Value::Int((tag - SMALL).into()),
            _ => return Err(malformed("unknown tag")),
        })
    }
}

/// The start of a value.
#[cfg(feature = "room")]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Token<'a> {
    /// All the bytes of a value that holds no others.
    Leaf(&'a [u8]),
    /// With the number of items or entries that follow.
    List(u64),
    Object(u64),
}

/// Passing over values without making them.
#[cfg(feature = "room")]
impl<'a> Reader<'a> {
    pub fn token(&mut self) -> Option<Token<'a>> {
        let start = self.bytes;
        let length = match self.byte().ok()? {
            9 => return self.varint().ok().map(Token::List),
            10 => return self.varint().ok().map(Token::Object),
            3 | 4 | DECIMAL..15 => self.varint().map(|_| 0).ok()?,
            5 => 4,
            6 => 8,
            7 | 8 => self.varint().ok()?,
            _ => 0,
        };
        self.skip(start, length).map(Token::Leaf)
    }

    pub fn encoded_key(&mut self) -> Option<&'a [u8]> {
        let (start, key) = (self.bytes, self.varint().ok()?);
        self.skip(start, if key & 1 == 1 { 0 } else { key >> 1 })
    }

    /// If a whole number starts here that fits an `i64`, that number.
    pub fn integer(&mut self) -> Option<i64> {
        match self.byte().ok()? {
            3 => self.signed().ok(),
            tag => tag.checked_sub(SMALL).map(i64::from),
        }
    }

    /// Passes over `length` bytes, and returns all that has been read since `start`.
    fn skip(&mut self, start: &'a [u8], length: u64) -> Option<&'a [u8]> {
        self.take(length).ok().map(|_| &start[..start.len() - self.bytes.len()])
    }
}
