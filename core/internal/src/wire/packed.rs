//! The compact form of an update, which the room sends to binary peers.
//!
//! ```text
//! varint  handle << 1 | 1 if the mask is the previous update's
//! varint  age << 1 | 1 if motion follows          age: frame time minus sample time, in ms
//! varint  teleports << 2 | 2 if they changed | 1 if at rest
//! varint  mask: bit i stands for the entity's name i
//! values  one per bit, lowest first: an index on the field's grid, or else a tagged value
//! ```
//!
//! A moving avatar thus costs two bytes on top of its values. Names are fixed per entity by its
//! last ordered event, so there is no dictionary to grow, and no name reaches a peer that may not see it.

use std::cell::Cell;

use super::WORDS;
use super::trend::Trend;
#[cfg(feature = "room")]
use super::trend::VALUES;
use crate::model::schema::Grid;
#[cfg(feature = "room")]
use crate::model::value::binary::write_varint;
use crate::model::value::binary::{MAX_LEVELS, Reader, malformed};
use crate::{Id, Millis, Name, Result, Update};

/// What a handle stands for.
pub(crate) struct Shape {
    pub id: Id,
    pub fields: Vec<(Name, Option<Grid>)>,
    /// It belongs to the handle, and outlasts a new shape.
    pub trend: Cell<Trend>,
}

/// The part of a packed update that is the same for every peer.
#[cfg(feature = "room")]
#[derive(Default)]
pub(crate) struct Body {
    pub mask: u64,
    pub motion: u64,
    pub values: Vec<u8>,
    /// The indexes of the first values that are on grids, and how many such values there are.
    pub on_grids: ([u64; VALUES], usize),
}

#[cfg(feature = "room")]
impl Body {
    pub fn set_motion(&mut self, rest: bool, teleports: Option<u32>) {
        self.motion = teleports.map_or(0, |count| u64::from(count) << 2 | 2) | u64::from(rest);
    }

    /// About what it takes in a frame.
    pub fn size(&self) -> usize {
        self.values.len() + 4
    }

    /// The index of each value, if they are few enough to follow a trend and all on grids.
    pub fn indexes(&self) -> Option<&[u64]> {
        let (indexes, count) = &self.on_grids;
        indexes.get(..*count).filter(|_| *count > 0 && *count == self.mask.count_ones() as usize)
    }

    /// Adds the field at `index` of the shape. `None` if it has no packed form.
    pub fn push(&mut self, index: usize, grid: Option<Grid>, value: &crate::Value) -> Option<()> {
        self.mask |= 1u64.checked_shl(index.try_into().ok()?)?;
        match grid {
            Some(grid) => {
                let number = value.as_f64()?;
                let step = Some(grid.index(number)).filter(|&step| grid.number(step) == number)?;
                let (indexes, count) = &mut self.on_grids;
                indexes.get_mut(*count).into_iter().for_each(|index| *index = step);
                *count += 1;
                self.values.extend_from_slice(&step.to_le_bytes()[..grid.bytes().into()]);
            }
            None => crate::model::value::binary::write_value(&mut self.values, value, &WORDS),
        }
        Some(())
    }
}

#[derive(Default)]
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    /// How many of its first updates are trending.
    #[cfg(feature = "room")]
    pub trending: u64,
    /// Those of the last update.
    #[cfg(feature = "room")]
    mask: u64,
    #[cfg(feature = "room")]
    age: u64,
}

#[cfg(feature = "room")]
impl Writer {
    pub fn push(&mut self, handle: u32, age: u64, body: &Body) {
        self.push_whole(u64::from(handle) << 1 | u64::from(body.mask == self.mask), age, body);
    }

    /// Adds a trending update, as its [`Trend::offsets`] if it has them. The caller counts it.
    pub fn push_trending(&mut self, handle: u32, age: u64, body: &Body, offsets: Option<u16>) {
        let Some(offsets) = offsets else {
            return self.push_whole(u64::from(handle) << 2 | u64::from(body.mask == self.mask) << 1, age, body);
        };
        write_varint(&mut self.bytes, u64::from(handle) << 2 | u64::from(age == self.age) << 1 | 1);
        if age != self.age {
            write_varint(&mut self.bytes, age << 1);
        }
        self.bytes.extend(offsets.to_le_bytes().into_iter().take(body.on_grids.1.div_ceil(2)));
        (self.mask, self.age) = (body.mask, age);
    }

    fn push_whole(&mut self, head: u64, age: u64, body: &Body) {
        write_varint(&mut self.bytes, head);
        write_varint(&mut self.bytes, age << 1 | u64::from(body.motion != 0));
        if body.motion != 0 {
            write_varint(&mut self.bytes, body.motion);
        }
        if body.mask != self.mask {
            write_varint(&mut self.bytes, body.mask);
        }
        self.bytes.extend_from_slice(&body.values);
        (self.mask, self.age) = (body.mask, age);
    }

    /// Adds updates that another writer packed after the same one as this writer's last. They end with `last`, of `age`.
    pub fn copy(&mut self, packed: &[u8], age: u64, last: &Body) {
        self.bytes.extend_from_slice(packed);
        (self.mask, self.age) = (last.mask, age);
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        (self.mask, self.age) = (0, 0);
    }
}

/// The age of a sample in a frame that is sealed at `now`.
#[cfg(feature = "room")]
pub(crate) fn age(now: Millis, sampled: Millis) -> u64 {
    (now.floor() - sampled.round()).max(0.0) as u64
}

/// Reads the packed updates of a frame of this `time`.
pub(crate) fn read(
    (bytes, mut trending): (&[u8], u64),
    time: Millis,
    shapes: &[Option<Shape>],
    out: &mut Vec<Update>,
) -> Result {
    let mut reader = Reader::new(bytes, &WORDS, MAX_LEVELS);
    let (mut mask, mut age) = (0, 0);
    while !reader.is_empty() {
        let is_trending = trending > 0;
        trending -= u64::from(is_trending);
        let head = reader.varint()?;
        let (head, follows) = (head >> u8::from(is_trending), is_trending && head & 1 == 1);
        let shape = usize::try_from(head >> 1).ok().and_then(|handle| shapes.get(handle)?.as_ref());
        let shape = shape.ok_or_else(|| malformed("unknown handle"))?;
        let (repeats, mut trend) = (head & 1 == 1, shape.trend.get());
        age = if follows && repeats { age & !1 } else { reader.varint()? };
        let motion = if age & 1 == 1 { reader.varint()? } else { 0 };
        if follows {
            mask = trend.mask;
        } else if !repeats {
            mask = reader.varint()?;
        }
        let mut update = Update {
            id: shape.id,
            time: Some(time - (age >> 1) as f64),
            rest: motion & 1 != 0,
            teleports: (motion & 2 != 0).then_some((motion >> 2) as u32),
            ..Update::default()
        };
        let (mut bits, mut offsets) = (mask, 0);
        while bits != 0 {
            let (field, place) = (shape.fields.get(bits.trailing_zeros() as usize), update.set.len());
            let (name, grid) = field.ok_or_else(|| malformed("unknown field"))?;
            let value = match grid {
                Some(grid) => {
                    let index = if follows {
                        offsets = if place % 2 == 0 { reader.byte()? } else { offsets >> 4 };
                        trend.expected(place).wrapping_add(((offsets << 4) as i8 >> 4) as u64)
                    } else {
                        reader.fixed(grid.bytes())?
                    };
                    trend.note(place, index);
                    grid.number(index).into()
                }
                None => reader.value()?,
            };
            update.set.push(name.clone(), value);
            bits &= bits - 1;
        }
        if is_trending {
            trend.mask = mask;
            shape.trend.set(trend);
        }
        out.push(update);
    }
    Ok(())
}
