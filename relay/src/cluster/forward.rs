//! Carrying a peer from the relay that has its socket, the edge, to the one that holds its room.
//!
//! The edge checks origin, token and limits. The holder's room decides on the seat, and a refusal
//! comes back as one of the edge's own would, so quick match can go on to the next room.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use baton_internal::{Admission, Error, Hello, Result, Value, Wire, fields};
use bytes::Bytes;
use tokio::time::{Instant, interval};

use super::envelope::{Envelope, kind};
use super::tunnel::Tunnel;
use crate::connection::{Connection, Inbound, Outbound, come_back, peer_left};
use crate::encode;
use crate::names::RoomName;
use crate::rooms::{Application, Errand, unanswered};

/// For each step of opening a tunnel. Two of them are well within the time that a client waits for its welcome.
const STEP: Duration = Duration::from_millis(1500);

fn unreachable() -> Error {
    come_back("the relay that has this room does not answer")
}

/// A peer that another relay has checked, and carries to a room on this one.
pub(crate) struct Forwarded {
    pub room: RoomName,
    pub connection: Box<dyn Connection>,
    pub application: Application,
}

/// What comes through a new tunnel.
pub(crate) enum Arrival {
    Peer(Box<Forwarded>),
    /// A room is asked to let go of this identity's saved data.
    Release(RoomName, String),
    Errand(RoomName, Errand, Caller),
}

/// The relay that waits for an errand's answer.
pub(crate) struct Caller(Box<Tunnel>);

impl Caller {
    pub fn answer(mut self, answer: Result<Value>) {
        match answer {
            Ok(answer) => self.0.put(kind::ERRAND, encode(&answer)),
            Err(error) => self.0.close(error),
        }
    }
}

/// Returns the first envelope from a room that has let the peer in.
///
/// The holder must answer before it is given the hello. One that has been paused would otherwise find
/// old hellos when it wakes, and seat players who have long since gone elsewhere.
pub(super) async fn apply(tunnel: &mut Tunnel, room: &RoomName, application: Vec<u8>) -> Result<Envelope> {
    open(tunnel, room).await?;
    tunnel.put(kind::JOIN, application);
    match tunnel.envelope_within(STEP).await.ok_or_else(unreachable)? {
        Envelope { kind: kind::CLOSE, body, .. } => Err(reason(&body)),
        first => Ok(first),
    }
}

async fn open(tunnel: &mut Tunnel, room: &RoomName) -> Result {
    tunnel.put(kind::OPEN, room.qualified());
    tunnel.envelope_within(STEP).await.filter(|envelope| envelope.kind == kind::OPEN).map(drop).ok_or_else(unreachable)
}

pub(super) async fn release(tunnel: &mut Tunnel, room: &RoomName, identity: &str) {
    if open(tunnel, room).await.is_ok() {
        tunnel.put(kind::RELEASE, identity.to_owned());
    }
}

pub(super) async fn run_errand(tunnel: &mut Tunnel, room: &RoomName, errand: &Errand) -> Result<Value> {
    open(tunnel, room).await?;
    tunnel.put(kind::ERRAND, encode(&errand.to_value()));
    match tunnel.envelope_within(Errand::PATIENCE + STEP).await {
        Some(Envelope { kind: kind::ERRAND, body, .. }) => Value::decode(&body),
        Some(Envelope { kind: kind::CLOSE, body, .. }) if !body.is_empty() => Err(reason(&body)),
        _ => Err(unanswered()),
    }
}

fn reason(body: &[u8]) -> Error {
    Value::decode(body).and_then(|value| Error::from_value(&value)).unwrap_or_else(|_| unreachable())
}

/// Passes messages both ways until one side ends, or the holder is silent for too long.
pub(super) async fn carry(
    tunnel: &mut Tunnel,
    connection: &mut dyn Connection,
    first: Envelope,
    silence: Duration,
) -> Error {
    if let Err(why) = pass_down(first, connection) {
        return why;
    }
    let (mut heard_at, mut clock) = (Instant::now(), interval(Duration::from_secs(1)));
    let mut pump = |cx: &mut Context| -> Result<()> {
        let mut heard = false;
        // A peer that reads slowly leaves envelopes in the tunnel, and so holds its room back.
        while connection.poll_flush(cx).is_ready()
            && let Poll::Ready(envelope) = tunnel.poll_envelope(cx)
        {
            pass_down(envelope.ok_or_else(unreachable)?, connection)?;
            heard = true;
        }
        while tunnel.poll_window(cx).is_ready()
            && let Poll::Ready(inbound) = connection.poll_recv(cx)
        {
            pass_up(inbound, tunnel)?;
        }
        if heard {
            heard_at = Instant::now();
        }
        while clock.poll_tick(cx).is_ready() {
            if heard_at.elapsed() > silence {
                return Err(unreachable());
            }
        }
        Ok(())
    };
    poll_fn(|cx| pump(cx).err().map_or(Poll::Pending, Poll::Ready)).await
}

fn pass_down(Envelope { kind, body, .. }: Envelope, connection: &mut dyn Connection) -> Result {
    match kind {
        kind::CLOSE => return Err(reason(&body)),
        kind::PING => connection.send(Outbound::Ping),
        _ if kind & !(kind::TEXT | kind::UNRELIABLE) == kind::MESSAGE => {
            connection.send(Outbound::Packet(baton_internal::packet(
                body,
                kind & kind::TEXT != 0,
                kind & kind::UNRELIABLE == 0,
            )));
        }
        _ => {}
    }
    Ok(())
}

fn pass_up(inbound: Inbound, tunnel: &mut Tunnel) -> Result {
    let (kind, body, outcome) = match inbound {
        Inbound::Message(bytes) => (kind::MESSAGE, bytes, Ok(())),
        Inbound::Pong => (kind::PING, Bytes::new(), Ok(())),
        Inbound::Fault(error) => (kind::CLOSE, vec![1].into(), Err(error)),
        Inbound::Gone { clean } => (kind::CLOSE, vec![1; clean.into()].into(), Err(peer_left())),
    };
    tunnel.put(kind, body);
    outcome
}

pub(super) fn describe(application: &Application) -> Vec<u8> {
    let Application { hello, admission, address, unless_open, unless_persisting, unless_seated, queue_entry } =
        application;
    let described = fields! {
        "hello" => hello.as_ref().map_or(Value::Null, |hello| hello.encode().into()),
        "lossy" => admission.lossy,
        "identity" => admission.identity.to_value(),
        "claims" => admission.claims.clone(),
        "madeName" => admission.made_name,
        "reservation" => admission.reservation.to_value(),
        "queueEntry" => queue_entry.clone(),
        "name" => admission.name.to_value(),
        "address" => address.map(|address| address.to_string()).to_value(),
        "unlessOpen" => unless_open.to_value(),
        "unlessPersisting" => unless_persisting.to_value(),
        "unlessSeated" => unless_seated.to_value(),
    };
    encode(&described.into())
}

fn read(described: &[u8]) -> Result<Application> {
    let described = Value::decode(described)?;
    let hello = described.get("hello").as_bytes().map(Hello::decode).transpose()?;
    let mut admission = Admission::default();
    admission.lossy = described.get("lossy").as_bool() == Some(true);
    admission.identity = Wire::from_value(described.get("identity"))?;
    admission.claims = described.get("claims").clone();
    admission.made_name = described.get("madeName").as_bool() == Some(true);
    admission.reservation = Wire::from_value(described.get("reservation"))?;
    admission.name = Wire::from_value(described.get("name"))?;
    Ok(Application {
        hello,
        admission,
        address: described.get("address").as_str().and_then(|address| address.parse().ok()),
        queue_entry: described.get("queueEntry").clone(),
        unless_open: Wire::from_value(described.get("unlessOpen"))?,
        unless_persisting: Wire::from_value(described.get("unlessPersisting"))?,
        unless_seated: Wire::from_value(described.get("unlessSeated"))?,
    })
}

/// The holder's side: hears who is at the other end of a new tunnel.
pub(super) async fn receive(mut tunnel: Tunnel) -> Option<Arrival> {
    let open = tunnel.envelope_within(STEP).await?;
    let room = RoomName::from_qualified(&String::from_utf8_lossy(&open.body))?;
    tunnel.put(kind::OPEN, Bytes::new());
    let join = match tunnel.envelope_within(2 * STEP).await? {
        Envelope { kind: kind::RELEASE, body, .. } => {
            return Some(Arrival::Release(room, String::from_utf8_lossy(&body).into()));
        }
        Envelope { kind: kind::ERRAND, body, .. } => {
            let caller = Caller(Box::new(tunnel));
            return match Value::decode(&body).and_then(|errand| Errand::from_value(&errand)) {
                Ok(errand) => Some(Arrival::Errand(room, errand, caller)),
                Err(error) => {
                    caller.answer(Err(error));
                    None
                }
            };
        }
        join @ Envelope { kind: kind::JOIN, .. } => join,
        _ => return None,
    };
    let connection = Box::new(tunnel);
    match read(&join.body) {
        Ok(application) => Some(Arrival::Peer(Box::new(Forwarded { room, connection, application }))),
        Err(error) => {
            connection.close(error);
            None
        }
    }
}
