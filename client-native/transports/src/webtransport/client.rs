//! The native client's transport: a WebSocket, and WebTransport beside it where the relay offers that.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use baton_core::{Millis, Packet, Result, Transport, TransportEvent};
use bytes::Bytes;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use url::Url;

use super::dial::dial;
use super::link::{Arrival, Link};
use super::route::{Input, NOTICE, Output, Route};
use super::watch::{Action, Watch, stamp};
use crate::limits::ABNORMAL;
use crate::websocket::{WebSocket, unbudgeted};

const HANDSHAKE: Duration = Duration::from_secs(10);

/// The wait before another session is tried doubles from the first to the last.
const RETRY: (Millis, Millis) = (1000.0, 60_000.0);

pub(crate) struct WebTransport {
    socket: WebSocket,
    host: String,
    runtime: Handle,
    waker: Waker,
    route: Route,
    stage: Stage,
    retry: Millis,
    is_lossy: bool,
}

enum Stage {
    /// The next step is the relay's.
    Idle,
    AskAt(Millis),
    Dialling(JoinHandle<Option<Link>>),
    Linked(Box<Link>, Watch),
}

impl WebTransport {
    pub fn new(url: Url, runtime: Handle, waker: Waker) -> Self {
        Self {
            host: url.host_str().unwrap_or_default().to_owned(),
            socket: WebSocket::new(url, runtime.clone(), waker.clone()).asking_for(NOTICE),
            runtime,
            waker,
            route: Route::default(),
            stage: Stage::Idle,
            retry: RETRY.0,
            is_lossy: false,
        }
    }

    fn next_event(&mut self, now: Millis) -> Result<Option<TransportEvent>> {
        loop {
            let input = match self.socket.poll(now) {
                Some(TransportEvent::Message(message)) if message == NOTICE => {
                    self.stage = Stage::AskAt(now);
                    continue;
                }
                Some(TransportEvent::Message(message)) => self.route.read_socket(message)?,
                Some(event) => return Ok(Some(event)),
                None => match self.read_link(now)? {
                    Some(input) => input,
                    None => return Ok(None),
                },
            };
            match input {
                Input::Message(message) => return Ok(Some(TransportEvent::Message(message))),
                Input::Offer(offer) => self.take_offer(offer),
                Input::Duplicate | Input::OnSocket | Input::OnWebTransport => {}
            }
        }
    }

    fn read_link(&mut self, now: Millis) -> Result<Option<Input>> {
        while let Stage::Linked(link, watch) = &mut self.stage {
            if let Some(input) = self.route.poll_stream() {
                watch.expect_answer(now);
                return Ok(Some(input));
            }
            match link.poll_recv(&mut Context::from_waker(&self.waker), self.route.takes_stream()) {
                Poll::Pending => break,
                Poll::Ready(Arrival::Stream(number, message)) => self.route.read_stream(number, message)?,
                Poll::Ready(Arrival::Datagram(datagram)) => {
                    let (echo, message) = self.route.read_datagram(datagram)?;
                    watch.heard(now, echo);
                    if !message.is_empty() {
                        return Ok(Some(Input::Message(message)));
                    }
                }
                Poll::Ready(Arrival::TooLarge | Arrival::Ended) => self.give_up(now),
            }
        }
        Ok(None)
    }

    fn take_offer(&mut self, offer: Bytes) {
        if let (Stage::Idle, Ok(offer)) = (&self.stage, serde_json::from_slice(&offer)) {
            let dialling = dial(offer, self.host.clone());
            self.stage = Stage::Dialling(self.runtime.spawn(async { timeout(HANDSHAKE, dialling).await.ok()?.ok() }));
        }
    }

    /// Takes every step that is due.
    fn advance(&mut self, now: Millis) {
        loop {
            match &mut self.stage {
                Stage::AskAt(at) if now >= *at => {
                    self.route.send_offer(None);
                    self.stage = Stage::Idle;
                }
                Stage::Idle | Stage::AskAt(_) => return,
                Stage::Dialling(task) => {
                    match unbudgeted(|| Pin::new(task).poll(&mut Context::from_waker(&self.waker))) {
                        Poll::Pending => return,
                        Poll::Ready(Ok(Some(link))) => {
                            self.stage = Stage::Linked(Box::new(link), Watch::new(now));
                            // Only a link that has been read wakes its reader.
                            self.waker.wake_by_ref();
                        }
                        Poll::Ready(_) => self.give_up(now),
                    }
                }
                Stage::Linked(link, watch) => match watch.poll(now) {
                    None => return,
                    Some(Action::Probe) => self.route.send_probe(stamp(now)),
                    Some(Action::UseWebTransport) => {
                        self.route.use_webtransport(link.datagram_bytes());
                        (self.is_lossy, self.retry) = (true, RETRY.0);
                    }
                    Some(Action::UseSocket) => self.route.use_socket(),
                    Some(Action::GiveUp) => self.give_up(now),
                },
            }
        }
    }

    fn give_up(&mut self, now: Millis) {
        self.route.forget_link();
        (self.stage, self.retry) = (Stage::AskAt(now + self.retry), (2.0 * self.retry).min(RETRY.1));
    }

    fn write(&mut self, now: Millis) {
        while let Some(output) = self.route.poll_output() {
            match (output, &mut self.stage) {
                (Output::Socket(packet), _) => self.socket.send(now, packet),
                (Output::Stream(bytes), Stage::Linked(link, _)) => {
                    link.send_stream(bytes);
                    link.flush(&mut Context::from_waker(&self.waker));
                }
                (Output::Datagram(datagram), Stage::Linked(link, watch)) => {
                    link.send_datagram(&datagram);
                    watch.sent_datagram(now);
                }
                _ => {}
            }
        }
    }

    /// Forgets all of a connection that has ended.
    fn reset(&mut self) {
        if let Stage::Dialling(task) = std::mem::replace(&mut self.stage, Stage::Idle) {
            task.abort();
        }
        (self.route, self.retry, self.is_lossy) = (Route::default(), RETRY.0, false);
    }
}

impl Transport for WebTransport {
    fn connect(&mut self, now: Millis, room: Option<&str>) {
        self.reset();
        self.socket.connect(now, room);
    }

    fn send(&mut self, now: Millis, packet: Packet) {
        if let Stage::Linked(_, watch) = &mut self.stage {
            watch.expect_answer(now);
        }
        self.route.send(packet, stamp(now));
        self.write(now);
    }

    fn close(&mut self, now: Millis, code: u16) {
        self.route.use_socket();
        self.write(now);
        self.reset();
        self.socket.close(now, code);
    }

    fn poll(&mut self, now: Millis) -> Option<TransportEvent> {
        let event = self.next_event(now).unwrap_or_else(|error| {
            self.socket.close(now, 1002);
            Some(TransportEvent::Closed { code: ABNORMAL, reason: error.message })
        });
        match event {
            Some(TransportEvent::Closed { .. }) => self.reset(),
            Some(_) => {}
            // Silence is judged only when all that has come has been read.
            None => {
                self.advance(now);
                self.write(now);
            }
        }
        event
    }

    fn poll_timeout(&self) -> Option<Millis> {
        match &self.stage {
            Stage::AskAt(at) => Some(*at),
            Stage::Linked(_, watch) => Some(watch.deadline()),
            Stage::Idle | Stage::Dialling(_) => None,
        }
    }

    fn has_become_lossy(&self) -> bool {
        self.is_lossy
    }

    fn name(&self) -> &'static str {
        if self.route.is_on_webtransport() { "webtransport" } else { self.socket.name() }
    }
}
