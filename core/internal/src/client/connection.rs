//! Connecting, greeting, noticing a dead link, and coming back.

use bytes::Bytes;

use super::greeting::Greeting;
use crate::wire::{Welcome, frame, greeting, shared_bytes};
use crate::{CloseFrame, Code, Error, LocalTime, Millis, Result, Transport, TransportEvent};

/// The room sends something every second, so six without a word mean that the link is dead.
const SILENCE: Millis = 6000.0;

/// How long a first join keeps trying once the relay has answered at all. A sleeping host can take this long.
const JOIN_PATIENCE: Millis = 30_000.0;

/// The wait before a retry grows from the first to the last, and chance takes up to half off.
const BACKOFF: (Millis, Millis) = (100.0, 2000.0);

/// How long `leave` waits for its last messages to get through.
const LEAVE_PATIENCE: Millis = 3000.0;

/// The largest frame that is put together from parts: several times the state of a full room.
const PARTS_BYTES: usize = 128 << 20;

/// Close codes: the first tells the relay that the game is going, the second to keep the seat for its full time.
const GOING: u16 = 1000;
const RETRYING: u16 = 4100;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Waiting,
    Connecting,
    Greeting,
    Open,
    Suspended,
    Ended,
}

/// What [`Connection::poll`] found.
#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    Welcome(Welcome),
    Frame(Bytes),
    /// The link went down: for good if the connection [has ended](Connection::has_ended).
    Down,
}

/// The way to one seat, over as many of a transport's connections as it takes.
pub(super) struct Connection {
    hello: Greeting,
    stage: Stage,
    /// When the stage ends if nothing is heard.
    deadline: LocalTime,
    /// From the last welcome: the stream to resume, and how long the seat may outlast a cut.
    seat: Option<(u64, Millis)>,
    down_since: Option<LocalTime>,
    leave_by: Option<LocalTime>,
    backoff: Millis,
    /// When the last hello left, and how long the last welcome took.
    greeted_at: LocalTime,
    handshake: Millis,
    random: fastrand::Rng,
    parts: Vec<u8>,
    /// The room's own words for the close that follows.
    verdict: Option<Error>,
    error: Option<Error>,
}

impl Connection {
    pub fn new(hello: Greeting, secret: &str) -> Self {
        Self {
            hello,
            stage: Stage::Waiting,
            deadline: LocalTime::ZERO,
            seat: None,
            down_since: None,
            leave_by: None,
            backoff: BACKOFF.0,
            greeted_at: LocalTime::ZERO,
            handshake: 0.0,
            random: fastrand::Rng::with_seed(crate::keyed_id(secret).0),
            parts: Vec::new(),
            verdict: None,
            error: None,
        }
    }

    pub fn hello(&self) -> &Greeting {
        &self.hello
    }

    /// For changes before the first poll.
    pub fn hello_mut(&mut self) -> &mut Greeting {
        &mut self.hello
    }

    /// Why it ended, or why the link is down.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// The round trip of the hello: a first guess, until frames have measured it.
    pub fn handshake(&self) -> Millis {
        self.handshake
    }

    pub fn is_open(&self) -> bool {
        self.stage == Stage::Open
    }

    pub fn is_leaving(&self) -> bool {
        self.leave_by.is_some()
    }

    pub fn has_ended(&self) -> bool {
        self.stage == Stage::Ended
    }

    pub fn deadline(&self) -> LocalTime {
        self.deadline.min(self.leave_by.unwrap_or(LocalTime::NEVER))
    }

    /// Connects if that is due, and reads up to the next thing of note. A resume says that the client
    /// has `received` of the room's events.
    pub fn poll(&mut self, now: LocalTime, transport: &mut dyn Transport, received: u64) -> Option<Incoming> {
        if self.stage == Stage::Waiting && now >= self.deadline {
            transport.connect(now.millis(), self.hello.own.room.as_deref());
            self.enter(Stage::Connecting, now + if self.seat.is_some() { SILENCE } else { JOIN_PATIENCE });
        }
        while matches!(self.stage, Stage::Connecting | Stage::Greeting | Stage::Open) {
            let outcome = match transport.poll(now.millis()) {
                Some(TransportEvent::Open) => {
                    self.greet(now, transport, received);
                    continue;
                }
                Some(TransportEvent::Message(bytes)) => self.read(now, bytes),
                Some(TransportEvent::Closed { code, reason }) => {
                    self.lose(now, Error::from_close(code, &reason));
                    return Some(Incoming::Down);
                }
                None if now < self.deadline => break,
                None => Err(Error::new(Code::Unreachable, "the relay does not answer")),
            };
            match outcome {
                Ok(None) => {}
                Ok(incoming) => return incoming,
                Err(error) => {
                    self.fail(now, transport, error);
                    return Some(Incoming::Down);
                }
            }
        }
        None
    }

    /// The client is not reading for now, so it cannot take silence for a dead link.
    pub fn excuse_silence(&mut self, now: LocalTime) {
        self.deadline = now + SILENCE;
    }

    /// Keeps the room's reason for the close that follows, which a close frame may have to cut short.
    pub fn expect_close(&mut self, reason: Error) {
        self.verdict = Some(reason);
    }

    /// Drops the link, and tries again unless `error` is final.
    pub fn fail(&mut self, now: LocalTime, transport: &mut dyn Transport, error: Error) {
        transport.close(now.millis(), RETRYING);
        self.lose(now, error);
    }

    /// Starts to wait for the room to close the connection.
    pub fn leave(&mut self, now: LocalTime) {
        // A hello that is on its way takes a seat, which can be given up only after the welcome.
        let may_have_seat = self.hello.claim.attempt > 0;
        self.leave_by = Some(if may_have_seat { now + LEAVE_PATIENCE } else { now });
    }

    /// Ends a leave that has waited long enough, and says whether it did.
    pub fn finish_leave(&mut self, now: LocalTime, transport: &mut dyn Transport) -> bool {
        let overdue = self.leave_by.is_some_and(|deadline| now >= deadline);
        if overdue {
            transport.close(now.millis(), GOING);
            self.lose(now, left());
        }
        overdue
    }

    pub fn suspend(&mut self, now: LocalTime, transport: &mut dyn Transport) {
        transport.close(now.millis(), GOING);
        self.enter(Stage::Suspended, LocalTime::NEVER);
    }

    pub fn wake(&mut self) {
        if matches!(self.stage, Stage::Suspended | Stage::Waiting) {
            self.enter(Stage::Waiting, LocalTime::ZERO);
        }
    }

    fn enter(&mut self, stage: Stage, deadline: LocalTime) {
        (self.stage, self.deadline) = (stage, deadline);
    }

    fn greet(&mut self, now: LocalTime, transport: &mut dyn Transport, received: u64) {
        let claim = &mut self.hello.claim;
        (claim.got, claim.stream) = self.seat.map_or((None, 0), |(stream, _)| (Some(received), stream));
        claim.client.get_or_insert((now.millis() * 1000.0) as u64 as u32);
        claim.attempt += 1;
        self.greeted_at = now;
        let encoding = self.hello.encoding;
        transport.send(now.millis(), encoding.packet(greeting(encoding, &self.hello.to_fields().into()), true));
        self.enter(Stage::Greeting, self.deadline.max(now + SILENCE));
    }

    fn read(&mut self, now: LocalTime, bytes: Bytes) -> Result<Option<Incoming>> {
        if self.stage != Stage::Open {
            let Some(welcome) = Welcome::decode(self.hello.encoding, &bytes)? else { return Ok(None) };
            self.handshake = now - self.greeted_at;
            self.hello.own.room = Some(welcome.room.clone());
            // A relay that comes back has the seat for as long as it has the room's checkpoint.
            self.seat = Some((welcome.stream, welcome.seat_kept.max(welcome.checkpoint_kept.unwrap_or(0.0))));
            (self.down_since, self.backoff, self.parts, self.error) = (None, BACKOFF.0, Vec::new(), None);
            self.enter(Stage::Open, now + SILENCE);
            return Ok(Some(Incoming::Welcome(welcome)));
        }
        self.deadline = now + SILENCE;
        match frame::join(self.hello.encoding, &bytes, &mut self.parts)? {
            None => Ok(Some(Incoming::Frame(bytes))),
            Some(true) => Ok(Some(Incoming::Frame(shared_bytes(std::mem::take(&mut self.parts))))),
            Some(false) if self.parts.len() > PARTS_BYTES => Err(Error::limit("a frame", PARTS_BYTES)),
            Some(false) => Ok(None),
        }
    }

    /// The link is down: waits for the next try, or ends.
    fn lose(&mut self, now: LocalTime, error: Error) {
        let mut error = self.verdict.take().unwrap_or(error);
        let passing = matches!(error.code, Code::Unreachable | Code::Restart | Code::Timeout);
        let waited = now - *self.down_since.get_or_insert(now);
        // A restarted relay keeps seats from its own start, so trying goes on a little longer than a seat lasts.
        let patience = JOIN_PATIENCE + self.seat.map_or(0.0, |(_, kept)| kept);
        if passing && self.hello.claim.attempt > 0 && waited < patience {
            let wait = self.backoff * (1.0 - self.random.f64() / 2.0);
            self.backoff = (self.backoff * 1.5).min(BACKOFF.1);
            self.enter(Stage::Waiting, now + wait);
        } else {
            if self.leave_by.take().is_some() {
                error = left();
            } else if passing && self.seat.is_some() {
                error = Error::new(Code::Expired, "the relay was out of reach for longer than it keeps a seat");
            }
            self.enter(Stage::Ended, LocalTime::NEVER);
        }
        self.error = Some(error);
    }
}

fn left() -> Error {
    Error::new(Code::Left, "this player left")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Encoding, JoinOptions, Packet};

    /// A relay that gives this welcome once, and is out of reach from then on.
    struct Vanishing(Vec<TransportEvent>);

    impl Transport for Vanishing {
        fn connect(&mut self, _: Millis, _: Option<&str>) {}
        fn send(&mut self, _: Millis, _: Packet) {}
        fn close(&mut self, _: Millis, _: u16) {}
        fn poll(&mut self, _: Millis) -> Option<TransportEvent> {
            Some(self.0.pop().unwrap_or(TransportEvent::Closed { code: 1006, reason: String::new() }))
        }
    }

    /// After how many seconds the connection gives up, and with which code.
    fn end(welcome: Option<Welcome>) -> (u32, Code) {
        let answer = |welcome: Welcome| TransportEvent::Message(welcome.encode(Encoding::Binary).into());
        let mut relay = Vanishing(welcome.map_or(Vec::new(), |welcome| vec![answer(welcome), TransportEvent::Open]));
        let hello = Greeting::new(JoinOptions::default(), "secret");
        let (mut connection, mut now) = (Connection::new(hello, "secret"), LocalTime::ZERO);
        while !connection.has_ended() {
            if connection.poll(now, &mut relay, 0).is_none() {
                now = connection.deadline();
            }
        }
        ((now.millis() / 10_000.0) as u32 * 10, connection.error().unwrap().code)
    }

    #[test]
    fn it_tries_for_as_long_as_the_relay_may_have_its_seat() {
        let welcome = Welcome { baton: 1, seat_kept: 60_000.0, ..Welcome::default() };
        assert_eq!(end(None), (0, Code::Unreachable));
        assert_eq!(end(Some(welcome.clone())), (90, Code::Expired));
        assert_eq!(end(Some(Welcome { checkpoint_kept: Some(600_000.0), ..welcome })), (630, Code::Expired));
    }
}
