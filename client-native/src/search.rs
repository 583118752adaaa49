//! Waiting in a queue, and the join that follows.

use std::time::{Duration, Instant};

use baton_core::{Code, Error, Millis, Queue, Result, Status, Transport, TransportEvent};
use baton_internal::matching::{QueueNews, QueueRequest, Waiting};
use baton_internal::{CloseFrame, packet};

use crate::{Join, Room, random, random_secret};

/// The relay reports every second, so six without a word mean that the link is dead.
const SILENCE: Millis = 6000.0;
/// How long a relay that has answered may then be out of reach, as for a first join.
const PATIENCE: Millis = 30_000.0;
/// The wait before a retry grows from the first to the last, and chance takes up to half off.
const BACKOFF: (Millis, Millis) = (100.0, 2000.0);
/// After these, the player is still meant to be waiting.
const PASSING: [Code; 3] = [Code::Unreachable, Code::Restart, Code::Timeout];

/// A player who waits for a match. Call [`update`](Self::update) every frame. Dropping it leaves the queue.
#[must_use]
pub struct Search {
    join: Join,
    url: String,
    secret: String,
    hello: String,
    transport: Box<dyn Transport + Send>,
    started: Instant,
    /// While it is not, `deadline` is when to connect. While it is, when to give up on a silent relay.
    is_connected: bool,
    deadline: Millis,
    has_opened: bool,
    answered_at: Millis,
    backoff: Millis,
    waiting: Option<Waiting>,
    is_called: bool,
    /// The join that waits for the rest of the match.
    joining: Option<Room>,
    /// Why the search is over.
    error: Option<Error>,
}

impl Join {
    /// Starts to wait in a queue of the relay at `url`. The options that choose or open a room are not used.
    ///
    /// Give the queue's name if the relay's rules declare it, and otherwise a whole [`Queue`].
    #[doc(alias = "match")]
    pub fn find_match(mut self, url: &str, queue: impl Into<Queue>) -> Result<Search> {
        let (request, secret) = (QueueRequest { queue: queue.into(), party: self.party.take() }, random_secret());
        self.choose_guest();
        (self.options.room, self.options.matched) = (None, Some(request.queue.name.to_string()));
        let hello = request.hello_of(self.client(&secret)?.hello());
        Search::new(self, url, secret, hello)
    }
}

impl Search {
    fn new(join: Join, url: &str, secret: String, hello: String) -> Result<Self> {
        let (transport, url, started) = (join.dial(url, false)?, url.to_owned(), Instant::now());
        let (is_connected, deadline, has_opened, answered_at, waiting, is_called, joining, error) = Default::default();
        let backoff = BACKOFF.0;
        Ok(Self {
            join,
            url,
            secret,
            hello,
            transport,
            started,
            is_connected,
            deadline,
            has_opened,
            answered_at,
            backoff,
            waiting,
            is_called,
            joining,
            error,
        })
    }

    /// Takes in what has arrived. It gives the match's room, live, once all of its players have come.
    ///
    /// After a room or an error the search is over, and every further call fails.
    pub fn update(&mut self) -> Result<Option<Room>> {
        self.error.clone().map_or(Ok(()), Err)?;
        let outcome = self.advance();
        if !matches!(outcome, Ok(None)) {
            self.error = Some(outcome.as_ref().err().cloned().unwrap_or(Error::new(Code::Left, "the match was found")));
            self.transport.close(self.now(), 1000);
        }
        outcome
    }

    /// How the wait is going, once the relay has said.
    pub fn waiting(&self) -> Option<&Waiting> {
        self.waiting.as_ref()
    }

    /// How long the next update can wait if nothing arrives. See [`Join::waker`].
    pub fn idle_for(&self) -> Option<Duration> {
        let own = self.transport.poll_timeout().map_or(self.deadline, |at| at.min(self.deadline));
        let own = Duration::try_from_secs_f64((own - self.now()).max(0.0) / 1000.0).ok();
        own.into_iter().chain(self.joining.as_ref().and_then(Room::idle_for)).min()
    }

    fn advance(&mut self) -> Result<Option<Room>> {
        let listened = self.listen();
        if self.joining.is_none() && std::mem::take(&mut self.is_called) {
            self.joining = Some(self.join.enter(self.join.transport_to(&self.url)?, &self.secret)?);
        }
        let Some(room) = &mut self.joining else { return listened.map(|()| None) };
        room.update();
        match (room.status(), room.error()) {
            (Status::Joining, _) => listened.map(|()| None),
            // The match is off or its relay is restarting, and the wait goes on.
            (Status::Closed, Some(error)) if error.code == Code::Expired || PASSING.contains(&error.code) => {
                self.joining = None;
                listened.map(|()| None)
            }
            (Status::Closed, Some(error)) => Err(error.clone()),
            _ => Ok(self.joining.take()),
        }
    }

    fn listen(&mut self) -> Result {
        let now = self.now();
        // The relay closes the queue's connection when the match is on. Asking again then would give up the seat.
        if !self.is_connected && now >= self.deadline && self.joining.is_none() {
            self.transport.connect(now, None);
            (self.is_connected, self.deadline) = (true, now + if self.has_opened { SILENCE } else { PATIENCE });
        }
        while self.is_connected {
            match self.transport.poll(now) {
                Some(TransportEvent::Open) => {
                    self.has_opened = true;
                    self.transport.send(now, packet(self.hello.clone().into_bytes().into(), true, true));
                }
                Some(TransportEvent::Message(bytes)) => {
                    (self.deadline, self.answered_at, self.backoff) = (now + SILENCE, now, BACKOFF.0);
                    match QueueNews::decode(&bytes)? {
                        Some(QueueNews::Waiting { status }) => self.waiting = Some(status),
                        Some(QueueNews::Matched {}) => self.is_called = true,
                        None => {}
                    }
                }
                Some(TransportEvent::Closed { code, reason }) => {
                    return self.lose(now, Error::from_close(code, &reason));
                }
                Some(_) => {}
                None if now < self.deadline => break,
                None => return self.lose(now, Error::new(Code::Unreachable, "the relay does not answer")),
            }
        }
        Ok(())
    }

    /// Waits for the next try, unless `error` is final.
    fn lose(&mut self, now: Millis, error: Error) -> Result {
        self.transport.close(now, 1000);
        let chance = (random() % 500) as f64 / 1000.0;
        (self.is_connected, self.is_called, self.deadline) = (false, false, now + self.backoff * (1.0 - chance));
        self.backoff = (self.backoff * 1.5).min(BACKOFF.1);
        let is_passing = PASSING.contains(&error.code);
        if is_passing && self.has_opened && now - self.answered_at < PATIENCE { Ok(()) } else { Err(error) }
    }

    fn now(&self) -> Millis {
        self.started.elapsed().as_secs_f64() * 1000.0
    }
}

impl Drop for Search {
    fn drop(&mut self) {
        self.transport.close(self.now(), 1000);
    }
}
