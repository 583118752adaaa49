//! The ordered lane: reliable events, kept until the other end has counted them.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use crate::model::value::binary::MAX_LEVELS;
#[cfg(feature = "room")]
use crate::wire::echoing::{Echoing, Form};
use crate::wire::frame::{FrameWriter, Section};
use crate::{Encoding, Value};

/// A reliable event as it waits: in the binary encoding, which takes a tenth of a value's memory and
/// is made once for all who are sent it.
#[derive(Clone)]
pub(crate) struct Queued {
    bytes: Arc<[u8]>,
    #[cfg(feature = "room")]
    form: Option<Form>,
    /// What it counts for in the backlog.
    pub weight: usize,
}

impl Queued {
    pub fn new(event: &Value) -> Self {
        let mut bytes = Vec::with_capacity(128);
        Encoding::Binary.write(&mut bytes, event);
        Self {
            #[cfg(feature = "room")]
            form: Form::of(event, bytes.len()),
            bytes: bytes.into(),
            weight: event.weight(),
        }
    }

    pub fn weighing(self, weight: usize) -> Self {
        Self { weight, ..self }
    }

    /// Its size in the binary encoding.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn value(&self) -> Value {
        Encoding::Binary.decode(&self.bytes, MAX_LEVELS).unwrap_or_default()
    }

    fn encoded(&self, encoding: Encoding) -> Cow<'_, [u8]> {
        if encoding == Encoding::Binary { Cow::Borrowed(&self.bytes) } else { encoding.encode(&self.value()).into() }
    }
}

#[derive(Default)]
pub(crate) struct Lane {
    events: VecDeque<Queued>,
    /// How many events the other end has counted.
    acked: u64,
    /// How many of `events` have been sent on this connection.
    sent: usize,
    /// The bytes of those, whatever they weigh.
    sent_bytes: usize,
    backlog: usize,
    /// The bytes of all the events that the other end has counted.
    acked_bytes: usize,
    /// There while the connection takes echoes.
    #[cfg(feature = "room")]
    pub echoing: Option<Echoing>,
}

impl Lane {
    /// A lane whose first `acked` events have been counted.
    pub fn starting_at(acked: u64) -> Self {
        Self { acked, ..Self::default() }
    }

    /// Queues an event and returns its number.
    pub fn push(&mut self, event: Queued) -> u64 {
        self.backlog += event.weight;
        self.events.push_back(event);
        self.pushed()
    }

    /// Takes back event number `number` if it is the last and has not left yet.
    pub fn retract(&mut self, number: u64) -> bool {
        let retracted = number == self.pushed() && self.has_unsent();
        if retracted {
            self.backlog -= self.events.pop_back().map_or(0, |event| event.weight);
        }
        retracted
    }

    /// Offers each waiting event to `rewrite`, newest first, until that returns `None`.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(Value) -> Option<Value>) {
        for queued in self.events.iter_mut().rev() {
            let Some(event) = rewrite(queued.value()) else { return };
            *queued = Queued::new(&event).weighing(queued.weight);
        }
    }

    /// How many events there have been.
    pub fn pushed(&self) -> u64 {
        self.acked + self.events.len() as u64
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    /// Grows by the size of each event that is counted, and wraps around.
    pub fn acked_bytes(&self) -> usize {
        self.acked_bytes
    }

    /// The weight of the events that have not been counted.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    /// The size of the events that have been sent and not counted.
    pub fn sent_bytes(&self) -> usize {
        self.sent_bytes
    }

    pub fn has_unsent(&self) -> bool {
        self.sent < self.events.len()
    }

    pub fn waiting(&self) -> impl DoubleEndedIterator<Item = &Queued> {
        self.events.iter()
    }

    pub fn unsent(&self) -> impl Iterator<Item = &Queued> {
        self.events.iter().skip(self.sent)
    }

    /// Takes the other end's count. It cannot have what was never sent.
    pub(super) fn acknowledge(&mut self, got: u64) {
        let counted = usize::try_from(got.saturating_sub(self.acked)).map_or(self.sent, |count| count.min(self.sent));
        for event in std::iter::from_fn(|| self.events.pop_front()).take(counted) {
            self.backlog -= event.weight;
            self.sent_bytes = self.sent_bytes.saturating_sub(event.bytes.len());
            self.acked_bytes = self.acked_bytes.wrapping_add(event.bytes.len());
        }
        (self.acked, self.sent) = (self.acked + counted as u64, self.sent - counted);
        if self.events.is_empty() {
            // A join makes it as long as the room is large.
            (self.events, self.sent_bytes) = (VecDeque::new(), 0);
        }
    }

    /// Begins a new connection, on which all but the first `got` events go again.
    pub(super) fn rewind(&mut self, got: u64) {
        self.sent = self.events.len();
        self.acknowledge(got);
        (self.sent, self.sent_bytes) = (0, 0);
    }

    /// Moves waiting events into `frame`, up to about `limit` bytes.
    pub fn write(&mut self, frame: &mut FrameWriter, limit: usize) {
        while let Some(event) = self.events.get(self.sent) {
            let encoded = event.encoded(frame.encoding);
            if !frame.fits(encoded.len(), limit) {
                break;
            }
            (self.sent, self.sent_bytes) = (self.sent + 1, self.sent_bytes + event.bytes.len());
            #[cfg(feature = "room")]
            if let Some((echoing, form)) = self.echoing.as_mut().zip(event.form) {
                echoing.write(&event.bytes, form, frame.binary_events());
                continue;
            }
            frame.push(Section::Events, &encoded);
        }
    }
}
