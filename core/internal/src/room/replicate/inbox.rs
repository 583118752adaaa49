//! From a frame's bytes to requests, which wait here while their sender is held back.
//!
//! Each sender has a budget of work. Its frames are charged as they come, and what they make the room do for others
//! as it is done. While requests wait, the sender's frames go unanswered, so an honest client stops by itself.

use std::collections::VecDeque;

use super::packets::keep_reliable;
use super::session::Session;
use crate::model::value::{binary::malformed, too_deep};
use crate::room::bucket::Bucket;
use crate::room::state::State;
use crate::wire::ENVELOPE_LEVELS;
use crate::wire::frame::{Frame, Header};
use crate::{Code, Delivery, Encoding, Error, Limits, Millis, Request, Result, RoomTime, Update, Value, Wire};

/// How far back an owner may date a sample.
const OLDEST_SAMPLE: Millis = 2000.0;

/// What any request costs besides its bytes.
const REQUEST_WORK: usize = 32;

/// The budget's burst, in seconds' worth of it, and the debt at which a sender that does not stop is refused.
const BURST: f64 = 0.25;
const DEBT: f64 = 2.0;

/// The part of a frame that a request came in.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Events,
    Updates,
    Loose,
}

struct Incoming {
    frame: u64,
    section: Section,
    request: Request,
}

/// A frame that has been read whole, so that a bad one has no effect.
pub(super) struct Requests<'a> {
    pub header: Header,
    pub bytes: &'a [u8],
    list: Vec<Incoming>,
}

impl<'a> Requests<'a> {
    pub fn decode(encoding: Encoding, bytes: &'a [u8], nesting: usize) -> Result<Self> {
        // The error gives the limit on a game's values, not the one that allows for the frame around them.
        let too_deep = |error: Error| if error.code == Code::Limit { too_deep(nesting) } else { error };
        let Frame { header, events, inputs, loose, updates, trending, packed } =
            Frame::decode(encoding, bytes, nesting + ENVELOPE_LEVELS, None).map_err(too_deep)?;
        if !packed.is_empty() || trending > 0 {
            return Err(malformed("bytes after the frame"));
        }
        let mut list = Vec::with_capacity(events.len() + updates.len() + inputs.len() + loose.len());
        let mut add = |section, request: Request| {
            request.values().try_for_each(|value| Value::check(value, nesting))?;
            let unreliable =
                matches!(&request, Request::Send { options, call: None, .. } if options.delivery != Delivery::Reliable);
            let repeated = matches!(request, Request::Input { tick: Some(_), .. });
            if section == Section::Loose && !unreliable && !repeated && !matches!(request, Request::Packets { .. }) {
                return Err(Error::invalid(
                    "only unreliable and sequenced sends, packets and input for a tick, belong in \"loose\"",
                ));
            }
            list.push(Incoming { frame: header.n, section, request });
            Ok(())
        };
        events.iter().try_for_each(|event| add(Section::Events, Request::from_value(event)?))?;
        updates.into_iter().try_for_each(|update| add(Section::Updates, Request::Write { update }))?;
        inputs.into_iter().try_for_each(|input| add(Section::Loose, input))?;
        loose.iter().try_for_each(|event| add(Section::Loose, Request::from_value(event)?))?;
        Ok(Self { header, bytes, list })
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Its requests with their times on the room's clock, and without its updates unless it was the newest.
    fn into_list(mut self, Arrival { now, newest, offset }: Arrival) -> VecDeque<Incoming> {
        self.list.retain(|incoming| newest || incoming.section != Section::Updates);
        for incoming in &mut self.list {
            if !newest && let Request::Packets { payload, .. } = &mut incoming.request {
                keep_reliable(payload);
            }
            if let Some(time) = incoming.request.time_mut() {
                *time = time.zip(offset).map(|(time, offset)| clamp_time(now, time + offset));
            }
        }
        self.list.into()
    }
}

/// A sample's time as the room takes it: in the recent past, whatever its sender claims.
pub(in crate::room) fn clamp_time(now: RoomTime, claimed: Millis) -> Millis {
    RoomTime::at(claimed).min(now).max(now - OLDEST_SAMPLE).millis().max(0.0)
}

/// How things stood when a frame came.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub now: RoomTime,
    /// No later frame had overtaken it.
    pub newest: bool,
    /// What to add to the sender's clock to get the room's.
    pub offset: Option<Millis>,
}

pub(super) struct Inbox {
    /// What is left of the oldest frame.
    waiting: VecDeque<Incoming>,
    /// The frames behind it. They stay as bytes, which can take a twentieth of the memory.
    later: VecDeque<(Box<[u8]>, Arrival)>,
    later_bytes: usize,
    work: Bucket,
}

impl Inbox {
    pub fn new(now: RoomTime, limits: &Limits) -> Self {
        let rate = limits.work_bytes_per_second as f64;
        Self {
            waiting: VecDeque::new(),
            later: VecDeque::new(),
            later_bytes: 0,
            work: Bucket::new(now, rate, rate * BURST),
        }
    }

    pub fn push(&mut self, frame: Requests, arrival: Arrival, limits: &Limits) -> Result {
        if self.work.fill(arrival.now) < -DEBT * self.work.per_second() {
            let most = limits.work_bytes_per_second;
            return Err(Error::new(Code::Limit, format!("too fast: requests are limited to {most} bytes a second")));
        }
        self.work.spend((frame.bytes.len() + REQUEST_WORK * frame.list.len()) as f64);
        if self.is_empty() {
            self.waiting = frame.into_list(arrival);
        } else if !frame.is_empty() {
            self.later_bytes += frame.bytes.len() + size_of::<(Box<[u8]>, Arrival)>();
            self.later.push_back((frame.bytes.into(), arrival));
        }
        let most = 2 * limits.backlog_bytes + 8 * limits.message_bytes;
        if self.later_bytes > most {
            Err(Error::limit("the size of unacknowledged requests in bytes", most))
        } else {
            Ok(())
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.later.is_empty()
    }

    /// A client sends again what was not counted, so a new connection starts with nothing waiting.
    pub fn clear(&mut self) {
        (self.waiting, self.later, self.later_bytes) = Default::default();
    }

    fn next(&mut self, encoding: Encoding, nesting: usize) -> Option<Incoming> {
        while self.waiting.is_empty() {
            let (bytes, arrival) = self.later.pop_front()?;
            self.later_bytes -= bytes.len() + size_of::<(Box<[u8]>, Arrival)>();
            // It was read without fault when it came.
            self.waiting =
                Requests::decode(encoding, &bytes, nesting).map(|frame| frame.into_list(arrival)).unwrap_or_default();
        }
        let next = self.waiting.pop_front();
        if self.is_empty() {
            self.clear();
        }
        next
    }

    /// Charges the work that a request caused. However much it was, the sender waits at most a second for it.
    pub fn charge(&mut self, now: RoomTime, work: usize) {
        let most = self.work.fill(now) + self.work.per_second();
        self.work.spend(most.min(work as f64).max(0.0));
    }

    /// When the budget allows the next request; `None` if it does now.
    pub fn allowed_at(&mut self, now: RoomTime) -> Option<RoomTime> {
        (self.work.fill(now) < 0.0).then(|| self.work.holds_at(0.0))
    }

    /// The next request that has not been overtaken. One from the lane counts as received from now on.
    pub fn pop(&mut self, session: &mut Session, state: &State) -> Option<Request> {
        let (player, channel) = (session.player(), session.channel_mut());
        while let Some(Incoming { frame, section, mut request }) = self.next(channel.encoding(), state.limits().nesting)
        {
            if section == Section::Events {
                channel.count_received();
            }
            let is_own =
                |update: &Update| state.entities.get(update.id).is_some_and(|it| it.meta.owner == Some(player));
            match (section, &mut request) {
                (Section::Events, Request::Write { update }) => {
                    let overtaken = channel.drop_stale(frame, update);
                    if overtaken {
                        (update.rest, update.teleports) = (false, None);
                    }
                }
                (_, Request::Patch { id, patch, .. }) if channel.is_overtaken(frame, *id, &patch.field) => continue,
                (Section::Updates, Request::Write { update }) if channel.is_lossy() && is_own(update) => {
                    channel.note_fresh(frame, update)
                }
                (Section::Loose, Request::Send { options, .. })
                    if options.delivery == Delivery::Sequenced && !channel.in_sequence(frame, options.channel) =>
                {
                    continue;
                }
                _ => {}
            }
            return Some(request);
        }
        None
    }
}
