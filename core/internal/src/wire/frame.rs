//! Frames: every message after the handshake.
//!
//! In JSON a frame is an object with the keys of [`Header`] and the lists `events`, `loose` and
//! `updates`. In binary:
//!
//! ```text
//! flags    u8: 1 ack, 2 missed, 4 got, 8 events, 16 loose, 32 updates, 64 lossy, 128 trending
//! n, time  varints
//! ack, held | missed | got           varints, each if its flag is set
//! events | loose | updates           values ended by a 0 byte, each if its flag is set (see `echo` too)
//! trending                           varint, if its flag is set (see `trend`)
//! packed updates                     to the end (see `packed`)
//! ```
//!
//! A frame that is too large travels in parts: `0xFE` and some bytes, then `0xFF` and the last ones.

use super::echo::Slots;
use super::{Encoding, WORDS};
use crate::model::convert::{record, take};
use crate::model::value::binary::{Reader, malformed, write_varint};
use crate::{Result, Update, Value, Wire};

/// Well below Godot's limit of 65,535 bytes a message, and under three seconds of a serial link,
/// so that a slow peer never takes a large frame for silence.
pub(crate) const FRAME_BYTES: usize = 16_000;

/// An unreliable frame fits one datagram, on hosts with a 1,300-byte MTU too.
pub(crate) const DATAGRAM_BYTES: usize = 1100;

/// What TCP, IP and WebSocket headers add to each message, roughly.
pub(crate) const PACKET_OVERHEAD: usize = 48;

const MORE: u8 = 0xFE;
const LAST: u8 = 0xFF;

record! {
    pub(crate) struct Header {
        /// Counts this sender's frames from 1.
        pub n: u64,
        /// The sender's clock, in whole milliseconds.
        pub time: Option<u64>,
        /// The newest frame received, and for how many milliseconds this answer was held.
        pub ack: Option<u64>,
        pub held: Option<u64>,
        /// Bit `i` is set if frame `ack - 1 - i` did not arrive in time.
        pub missed: Option<u64>,
        /// How many reliable events have been received.
        pub got: Option<u64>,
        /// The sender takes the link for a lossy one from this frame on.
        pub lossy: bool,
    }
}

/// The lists in a frame, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    /// Reliable and counted.
    Events,
    /// Events that may be lost.
    Loose,
    Updates,
}

const SECTIONS: [&str; 3] = ["events", "loose", "updates"];

#[derive(Default)]
pub(crate) struct Frame<'a> {
    pub header: Header,
    pub events: Vec<Value>,
    /// The inputs that `loose` begins with, where they have been read by a short cut.
    #[cfg(feature = "room")]
    pub inputs: Vec<crate::Request>,
    pub loose: Vec<Value>,
    pub updates: Vec<Update>,
    /// How many of the packed updates are on trends.
    pub trending: u64,
    pub packed: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Only a client has `slots`.
    pub fn decode(encoding: Encoding, bytes: &'a [u8], levels: usize, mut slots: Option<&mut Slots>) -> Result<Self> {
        if encoding != Encoding::Binary {
            let value = encoding.decode(bytes, levels)?;
            let [events, loose, updates] = SECTIONS;
            let header = Header::from_value(&value)?;
            return Ok(Self {
                header,
                events: take(&value, events)?,
                loose: take(&value, loose)?,
                updates: take(&value, updates)?,
                ..Self::default()
            });
        }
        let mut reader = Reader::new(bytes, &WORDS, levels);
        let flags = reader.byte()?;
        // Trending updates are for a link that loses nothing. So no such frame begins like a welcome or a part.
        if flags >= 128 && flags & (2 | 64) != 0 {
            return Err(malformed("unknown flags"));
        }
        let mut number = |present: bool| match present.then(|| reader.varint()).transpose()? {
            Some(n) if n > 1 << 53 => Err(malformed("a counter is above 2^53")),
            n => Ok(n),
        };
        let header = Header {
            n: number(true)?.unwrap_or_default(),
            time: number(true)?,
            ack: number(flags & 1 != 0)?,
            held: number(flags & 1 != 0)?,
            missed: number(flags & 2 != 0)?,
            got: number(flags & 4 != 0)?,
            lossy: flags & 64 != 0,
        };
        let mut frame = Self { header, ..Self::default() };
        let lists = [(8, &mut frame.events), (16, &mut frame.loose)];
        for (flag, list) in lists.into_iter().filter(|(flag, _)| flags & flag != 0) {
            #[cfg(feature = "room")]
            if flag == 16 {
                frame.inputs.extend(std::iter::from_fn(|| super::usual::input(&mut reader)));
            }
            loop {
                let slots = slots.as_deref_mut().filter(|_| flag == 8);
                match if let Some(slots) = slots { slots.read(&mut reader) } else { reader.value() }? {
                    Value::Null => break,
                    item => list.push(item),
                }
            }
        }
        if flags & 32 != 0 {
            while let Some(update) = read_update(&mut reader)? {
                frame.updates.push(update);
            }
        }
        frame.trending = if flags >= 128 { reader.varint()? } else { 0 };
        frame.packed = reader.rest();
        Ok(frame)
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.loose.is_empty() && self.updates.is_empty() && self.packed.is_empty()
    }
}

/// `None` ends the list.
fn read_update(reader: &mut Reader) -> Result<Option<Update>> {
    #[cfg(feature = "room")]
    if let Some(update) = super::usual::update(reader) {
        return Ok(Some(update));
    }
    Wire::from_value(&reader.value()?)
}

/// Collects the encoded contents of one frame.
pub(crate) struct FrameWriter {
    pub encoding: Encoding,
    sections: [Vec<u8>; 3],
    pub packed: super::packed::Writer,
}

impl FrameWriter {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, sections: Default::default(), packed: Default::default() }
    }

    pub fn len(&self) -> usize {
        self.sections.iter().map(Vec::len).sum::<usize>() + self.packed.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `bytes` more keep the frame within `limit`. Anything fits an empty frame.
    pub fn fits(&self, bytes: usize, limit: usize) -> bool {
        self.is_empty() || self.len() + bytes <= limit
    }

    pub fn push(&mut self, section: Section, encoded: &[u8]) {
        let list = &mut self.sections[section as usize];
        if self.encoding != Encoding::Binary && !list.is_empty() {
            list.push(b',');
        }
        list.extend_from_slice(encoded);
    }

    /// Where a binary event can be written in place.
    #[cfg(feature = "room")]
    pub fn binary_events(&mut self) -> &mut Vec<u8> {
        &mut self.sections[Section::Events as usize]
    }

    pub fn finish(self, header: &Header) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.len() + 24);
        let lists = self.sections.iter().enumerate().filter(|(_, list)| !list.is_empty());
        if self.encoding != Encoding::Binary {
            self.encoding.write(&mut out, &header.to_value());
            out.pop();
            for (section, list) in lists {
                [b",\"", SECTIONS[section].as_bytes(), b"\":[", list, b"]"]
                    .iter()
                    .for_each(|part| out.extend_from_slice(part));
            }
            out.push(b'}');
            return out;
        }
        let optional = [header.ack, header.missed, header.got];
        out.push(optional.iter().enumerate().map(|(bit, n)| u8::from(n.is_some()) << bit).sum());
        out[0] |= u8::from(header.lossy) << 6;
        let held = header.ack.map(|_| header.held.unwrap_or(0));
        for n in [Some(header.n), header.time.or(Some(0)), header.ack, held, header.missed, header.got].iter().flatten()
        {
            write_varint(&mut out, *n);
        }
        for (section, list) in lists {
            out[0] |= 8 << section;
            out.extend_from_slice(list);
            out.push(0);
        }
        #[cfg(feature = "room")]
        if self.packed.trending > 0 {
            out[0] |= 128;
            write_varint(&mut out, self.packed.trending);
        }
        out.extend_from_slice(&self.packed.bytes);
        out
    }
}

/// Cuts a frame that is too large into parts. JSON parts are `{"part": text, "more": true}`.
#[cfg(feature = "room")]
pub(crate) fn split(encoding: Encoding, frame: &[u8]) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    let mut rest = frame;
    while !rest.is_empty() {
        // Quoting JSON text at most doubles it. Text is cut only between characters.
        let mut cut = rest.len().min(FRAME_BYTES / 2);
        while encoding != Encoding::Binary && rest.get(cut).is_some_and(|byte| byte & 0xC0 == 0x80) {
            cut -= 1;
        }
        let (part, after) = rest.split_at(cut);
        rest = after;
        parts.push(if encoding == Encoding::Binary {
            [&[if rest.is_empty() { LAST } else { MORE }], part].concat()
        } else {
            encoding.encode(
                &crate::fields! { "part" => &*String::from_utf8_lossy(part), "more" => !rest.is_empty() }.into(),
            )
        });
    }
    parts
}

/// If `message` is a part, appends it to `frame` and says whether it was the last.
pub(crate) fn join(encoding: Encoding, message: &[u8], frame: &mut Vec<u8>) -> Result<Option<bool>> {
    match message {
        [flag @ (MORE | LAST), part @ ..] => {
            frame.extend_from_slice(part);
            Ok(Some(*flag == LAST))
        }
        _ if encoding != Encoding::Binary && message.starts_with(b"{\"part\"") => {
            let value = encoding.decode(message, 1)?;
            frame.extend_from_slice(value.get("part").as_str().unwrap_or_default().as_bytes());
            Ok(Some(value.get("more").as_bool() != Some(true)))
        }
        _ => Ok(None),
    }
}
