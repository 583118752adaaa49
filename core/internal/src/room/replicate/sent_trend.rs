//! An entity's trend, as those peers hold it who have taken its last two shared updates.

use std::cell::Cell;

use crate::wire::packed::Body;
use crate::wire::trend::Trend;

/// A trend ends when its entity has been still for so many flushes. It bounds how long a peer takes to learn them all.
const TREND_FLUSHES: u64 = 16;

#[derive(Default)]
struct Sent {
    trend: Trend,
    /// The change count that the last update led to.
    count: u64,
    /// The flushes of the one before it and of the last. 0 is none, or one that does not count.
    flushes: [u64; 2],
}

/// It takes no memory beside an entity that never follows a trend.
#[derive(Default)]
pub(in crate::room) struct SentTrend(Cell<Option<Box<Sent>>>);

impl SentTrend {
    /// Notes a shared update between two change counts, in the flush of this number. If it follows the trend, returns
    /// how far it is off, and the earliest flush that a peer must have taken.
    pub(super) fn follow(&self, flush: u64, (from, to): (u64, u64), body: &Body) -> Option<(u16, u64)> {
        let (sent, indexes) = (self.0.take(), body.indexes()?);
        let mut sent = sent.unwrap_or_default();
        // What did not go in a shared update may have been a change of owner, who is left out of those.
        if sent.count != from || sent.trend.mask != body.mask || flush - sent.flushes[1] > TREND_FLUSHES {
            sent.flushes = [0; 2];
        }
        let builds_on = Some(sent.flushes[0]).filter(|&earlier| earlier > 0 && body.motion == 0);
        let followed = sent.trend.offsets(indexes).zip(builds_on);
        indexes.iter().enumerate().for_each(|(place, &index)| sent.trend.note(place, index));
        (sent.trend.mask, sent.count, sent.flushes) = (body.mask, to, [sent.flushes[1], flush]);
        self.0.set(Some(sent));
        followed
    }
}
