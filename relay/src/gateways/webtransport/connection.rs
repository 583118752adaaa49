//! A WebSocket whose messages go over WebTransport whenever its client says that that works.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use baton_internal::{Code, Error, Result};
use baton_transports::webtransport::{Arrival, Input, Link, NOTICE, Output, Route};
use bytes::Bytes;
use prometheus::IntCounter;

use super::offers::{Offers, OpenOffer};
use crate::connection::{Connection, Inbound, Outbound};
use crate::gateways::rate::PerSecond;
use crate::gateways::websocket::WebSocket;
use crate::metrics::{Flag, Metrics};

/// A client's datagram is answered at once if none has left for this long, so that it can tell quiet from a cut.
const QUIET: Duration = Duration::from_millis(40);

/// Probes and control messages, which the room's limit on messages does not see. A client sends under 20 a second,
/// and the rest allows for what piles up while the relay stalls.
const SIGNALS_PER_SECOND: u32 = 200;

/// Answers that a client may leave on a full WebSocket. An honest one causes a few a minute.
const UNREAD_ANSWERS: u32 = 256;

pub(super) struct TwoWays {
    socket: WebSocket,
    route: Route,
    link: Option<Box<Link>>,
    offers: Arc<Offers>,
    offer: Option<OpenOffer>,
    is_welcomed: bool,
    is_polled: bool,
    /// The stamp of the client's last datagram, and when the last one went to it.
    stamp: u32,
    answered_at: Instant,
    signals: PerSecond,
    /// Control messages since the WebSocket last took all that they had caused.
    unread_answers: u32,
    message_bytes: usize,
    on_webtransport: Flag,
    fallbacks: IntCounter,
}

impl TwoWays {
    pub fn new(socket: WebSocket, offers: Arc<Offers>, message_bytes: usize, metrics: &Metrics) -> Self {
        Self {
            socket,
            route: Route::default(),
            link: None,
            offers,
            offer: None,
            is_welcomed: false,
            is_polled: false,
            stamp: 0,
            answered_at: Instant::now(),
            signals: PerSecond::new(),
            unread_answers: 0,
            message_bytes,
            on_webtransport: Flag::new(&metrics.webtransport_connections),
            fallbacks: metrics.webtransport_fallbacks.clone(),
        }
    }

    fn next_inbound(&mut self, cx: &mut Context) -> Result<Poll<Inbound>> {
        match self.socket.poll_recv(cx) {
            Poll::Ready(Inbound::Message(message)) if self.is_welcomed => {
                let input = self.route.read_socket(message)?;
                return self.take(input).map(Poll::Ready);
            }
            Poll::Pending => {}
            ready => return Ok(ready),
        }
        if let Some(Poll::Ready(link)) = self.offer.as_mut().map(|offer| offer.poll_link(cx)) {
            self.offer = None;
            self.set_link(link);
        }
        while let Some(link) = &mut self.link {
            if let Some(input) = self.route.poll_stream() {
                return self.take(input).map(Poll::Ready);
            }
            match link.poll_recv(cx, self.route.takes_stream()) {
                Poll::Pending => break,
                Poll::Ready(Arrival::Stream(number, message)) => self.route.read_stream(number, message)?,
                Poll::Ready(Arrival::Datagram(datagram)) => return self.take_datagram(datagram).map(Poll::Ready),
                Poll::Ready(Arrival::Ended) => self.set_link(None),
                Poll::Ready(Arrival::TooLarge) => {
                    let most = self.message_bytes;
                    return Err(Error::new(Code::Limit, format!("too large: a message is limited to {most} bytes")));
                }
            }
        }
        Ok(Poll::Pending)
    }

    /// What is not for the room is still a sign of life.
    fn take(&mut self, input: Input) -> Result<Inbound> {
        match input {
            Input::Message(message) => return Ok(Inbound::Message(message)),
            Input::Duplicate => return Ok(Inbound::Pong),
            Input::Offer(_) => {
                self.set_link(None);
                let (offer, open) = self.offers.make();
                self.route.send_offer(Some(&offer));
                self.offer = Some(open);
            }
            Input::OnSocket => self.route.use_socket(),
            Input::OnWebTransport => {
                self.link.iter().for_each(|link| self.route.use_webtransport(link.datagram_bytes()))
            }
        }
        self.unread_answers += 1;
        if self.unread_answers > UNREAD_ANSWERS {
            return Err(Error::new(Code::Limit, "too many answers to control messages are unread"));
        }
        self.count_signal()
    }

    fn take_datagram(&mut self, datagram: Bytes) -> Result<Inbound> {
        let message;
        (self.stamp, message) = self.route.read_datagram(datagram)?;
        if message.is_empty() || self.answered_at.elapsed() >= QUIET {
            self.route.send_probe(self.stamp);
        }
        if message.is_empty() { self.count_signal() } else { Ok(Inbound::Message(message)) }
    }

    fn count_signal(&mut self) -> Result<Inbound> {
        if !self.signals.allows(SIGNALS_PER_SECOND) {
            return Err(Error::new(
                Code::Limit,
                format!("too fast: probes are limited to {SIGNALS_PER_SECOND} a second"),
            ));
        }
        Ok(Inbound::Pong)
    }

    fn set_link(&mut self, link: Option<Link>) {
        self.route.forget_link();
        self.link = link.map(Box::new);
        self.set_polled(self.is_polled);
    }

    /// Passes on what the route has to send, and says whether any of it was for the WebSocket.
    fn write(&mut self) -> bool {
        let mut on_socket = false;
        while let Some(output) = self.route.poll_output() {
            match (output, &mut self.link) {
                (Output::Socket(packet), _) => {
                    self.socket.send(Outbound::Packet(packet));
                    on_socket = true;
                }
                (Output::Stream(bytes), Some(link)) => link.send_stream(bytes),
                (Output::Datagram(datagram), Some(link)) => {
                    link.send_datagram(&datagram);
                    self.answered_at = Instant::now();
                }
                (_, None) => {}
            }
        }
        on_socket
    }
}

impl Connection for TwoWays {
    fn poll_recv(&mut self, cx: &mut Context) -> Poll<Inbound> {
        let was_full = self.route.is_full();
        let inbound = self.next_inbound(cx);
        // The owner flushes only what it has sent itself.
        if self.write() || self.unread_answers > 0 {
            let is_flushed = self.socket.poll_flush(cx).is_ready();
            self.unread_answers = if is_flushed { 0 } else { self.unread_answers.max(1) };
        }
        if was_full && !self.route.is_full() {
            cx.waker().wake_by_ref();
        }
        if self.on_webtransport.set(self.route.is_on_webtransport()) && !self.route.is_on_webtransport() {
            self.fallbacks.inc();
        }
        inbound.unwrap_or_else(|error| Poll::Ready(Inbound::Fault(error)))
    }

    fn send(&mut self, outbound: Outbound) {
        let Outbound::Packet(packet) = outbound else { return self.socket.send(outbound) };
        self.route.send(packet, self.stamp);
        self.write();
        if !std::mem::replace(&mut self.is_welcomed, true) {
            self.socket.send(Outbound::Packet(baton_internal::packet(NOTICE.into(), true, true)));
        }
    }

    fn poll_flush(&mut self, cx: &mut Context) -> Poll<()> {
        self.link.iter_mut().for_each(|link| link.flush(cx));
        let flushed = self.socket.poll_flush(cx);
        if self.route.is_full() { Poll::Pending } else { flushed }
    }

    /// Asking an idle WebSocket in every round would cost more than being woken by it.
    fn set_polled(&mut self, polled: bool) {
        self.is_polled = polled;
        self.socket.set_polled(polled && self.link.is_none());
    }

    fn close(mut self: Box<Self>, why: Error) {
        self.route.use_socket();
        self.write();
        Box::new(self.socket).close(why);
    }
}
