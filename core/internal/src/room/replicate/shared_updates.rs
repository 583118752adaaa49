//! One flush's updates to the entities that everyone sees, packed once for all peers that keep up.
//!
//! Walking every peer's record of every entity is simpler, and is what the others get. But it takes
//! players times entities steps, each a cache miss: three quarters of all the work in a room of 256.
//!
//! A peer's baselines stay as they are while it takes these, and catch up when next needed.

use std::ops::Range;

use super::chunk::Chunk;
use super::sight::Sight;
use crate::room::entities::{Entity, Version};
use crate::room::state::State;
use crate::wire::frame::{FRAME_BYTES, FrameWriter};
use crate::wire::packed::{self, Body};
use crate::{Encoding, Id, Millis, Relevancy, RoomTime, SHARED};

/// Leaves room in a frame for events, and for the updates that are not shared.
const MOST_BYTES: usize = FRAME_BYTES * 3 / 4;

struct Item {
    id: Id,
    owner: Option<Id>,
    /// The change count that this update starts from.
    from: u64,
    handle: u32,
    age: u64,
    body: Body,
    /// How far it is off its trend, if it follows one.
    offsets: Option<u16>,
}

/// How a peer is sent the updates.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    /// As trending updates, all of them whole, for a peer that has yet to learn the trends.
    Learning,
    Trending,
}

/// All the updates in one form, and where each ends. It is packed for the first peer that needs it.
#[derive(Default)]
struct Packed {
    writer: packed::Writer,
    ends: Vec<usize>,
}

impl Item {
    fn push_to(&self, writer: &mut packed::Writer, form: Form) {
        match form {
            Form::Plain => writer.push(self.handle, self.age, &self.body),
            Form::Learning => writer.push_trending(self.handle, self.age, &self.body, None),
            Form::Trending => writer.push_trending(self.handle, self.age, &self.body, self.offsets),
        }
    }
}

#[derive(Default)]
pub(super) struct SharedUpdates {
    /// Whether any peer can take them in this flush.
    wanted: bool,
    /// Ages are counted from this whole millisecond, so only a frame of this time can carry them.
    time: Millis,
    /// Sorted by owner, so that a peer's own are one run to leave out.
    items: Vec<Item>,
    packed: [Packed; 3],
    most_bytes: usize,
    /// Counts the flushes from 1.
    flush: u64,
    /// Whether any of the updates could begin a trend, and the earliest flush that one which follows a trend builds on.
    may_trend: bool,
    builds_on: u64,
}

impl SharedUpdates {
    pub fn begin(&mut self, now: RoomTime, wanted: bool) {
        self.items.clear();
        self.packed.iter_mut().for_each(|packed| packed.ends.clear());
        self.flush += 1;
        (self.may_trend, self.builds_on) = (false, self.flush);
        (self.wanted, self.time, self.most_bytes) = (wanted, now.millis().floor(), 0);
    }

    /// Takes what has changed since `before`, if that is one packed update for everyone but the owner.
    pub fn add(&mut self, state: &State, entity: &Entity, before: Version) -> bool {
        let (options, now) = (&entity.meta.options, entity.version());
        let same_shape = (before.described, before.shape) == (now.described, now.shape);
        if !self.wanted || !same_shape || options.relevancy != Relevancy::Always || options.rate.is_some() {
            return false;
        }
        let Chunk::Packed(body) = Sight::new(state, SHARED, entity).chunk(Encoding::Binary, before.count) else {
            return false;
        };
        if self.most_bytes + body.size() > MOST_BYTES {
            return false;
        }
        self.most_bytes += body.size();
        let (id, owner, handle) = (entity.id, entity.meta.owner, entity.data.handle);
        let age = packed::age(self.time, entity.record.progress().time.millis());
        let (offsets, builds_on) = entity.data.trend.follow(self.flush, (before.count, now.count), &body).unzip();
        self.builds_on = self.builds_on.min(builds_on.unwrap_or(self.flush));
        self.may_trend |= body.indexes().is_some();
        self.items.push(Item { id, owner, from: before.count, handle, age, body, offsets });
        true
    }

    /// The number of this flush.
    pub fn flush(&self) -> u64 {
        self.flush
    }

    pub fn finish(&mut self) {
        self.items.sort_unstable_by_key(|item| (item.owner, item.handle));
    }

    /// The places of the updates before an owner's own, and of those behind.
    fn without(&self, owner: Id) -> [Range<usize>; 2] {
        let own = self.items.partition_point(|item| item.owner < Some(owner));
        [0..own, own + self.items[own..].partition_point(|item| item.owner == Some(owner))..self.items.len()]
    }

    /// The entities that they hold for `viewer`, each with the change count that its update starts from.
    pub fn entities_for(&self, viewer: Id) -> impl Iterator<Item = (Id, u64)> {
        self.without(viewer).into_iter().flat_map(|run| &self.items[run]).map(|item| (item.id, item.from))
    }

    /// Writes all but the viewer's own, unless they are too old for this frame or would take it past `limit`.
    /// A viewer that reads trending updates has taken all that it was offered `since` some flush.
    pub fn write(
        &mut self,
        now: RoomTime,
        viewer: Id,
        since: Option<u64>,
        frame: &mut FrameWriter,
        limit: usize,
    ) -> bool {
        let form = match since.filter(|_| self.may_trend) {
            None => Form::Plain,
            Some(since) if since > self.builds_on => Form::Learning,
            Some(_) => Form::Trending,
        };
        let (runs, Packed { writer, ends }) = (self.without(viewer), &mut self.packed[form as usize]);
        if ends.is_empty() {
            writer.clear();
            for item in &self.items {
                item.push_to(writer, form);
                ends.push(writer.bytes.len());
            }
        }
        if now.millis().floor() != self.time || frame.len() + writer.bytes.len() > limit {
            return false;
        }
        frame.packed.bytes.reserve(self.most_bytes);
        for run in runs.into_iter().filter(|run| !run.is_empty()) {
            // An update may refer to the one before it, so the first is packed anew.
            let last = &self.items[run.end - 1];
            self.items[run.start].push_to(&mut frame.packed, form);
            frame.packed.copy(&writer.bytes[ends[run.start]..ends[run.end - 1]], last.age, &last.body);
            frame.packed.trending += if form == Form::Plain { 0 } else { run.len() as u64 };
        }
        true
    }
}
