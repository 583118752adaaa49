//! Packed updates that say only how far each number is off its trend. Most things move about as they just did.
//!
//! A client that asks for them keeps a [`Trend`] for each handle. Only the updates that a frame counts as `trending`
//! use it or change it, so nothing else that the client is sent can put the two ends out of step.
//!
//! ```text
//! varint  handle << 2 | 2 if the mask is the previous update's       and the rest as in `packed`; or
//!
//! varint  handle << 2 | 2 if the age is the previous update's | 1
//! varint  age << 1, unless repeated
//! bytes   four bits for each field of the handle's last mask, low bits first: how far its index is off, from -8 to 7
//! ```

/// The most values that an update can have and follow a trend: a position and an angle, or a quaternion.
pub(crate) const VALUES: usize = 4;

/// Where the last two trending updates to one entity lead.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trend {
    /// That of the last one.
    pub mask: u64,
    /// For each of its first values: the index on the grid, and how much that had changed.
    steps: [(u64, u64); VALUES],
}

impl Trend {
    /// The index that value number `place` has next, if it goes on as it did.
    pub fn expected(&self, place: usize) -> u64 {
        self.steps.get(place).map_or(0, |(last, change)| last.wrapping_add(*change))
    }

    pub fn note(&mut self, place: usize, index: u64) {
        if let Some(step) = self.steps.get_mut(place) {
            *step = (index, index.wrapping_sub(step.0));
        }
    }

    /// How far `indexes` are off, in four bits each, if none is further than those can say.
    #[cfg(feature = "room")]
    pub fn offsets(&self, indexes: &[u64]) -> Option<u16> {
        indexes.iter().enumerate().try_fold(0, |bits, (place, index)| {
            let offset = index.wrapping_sub(self.expected(place)) as i64;
            (-8..8).contains(&offset).then_some(bits | (offset as u16 & 15) << (4 * place))
        })
    }
}
