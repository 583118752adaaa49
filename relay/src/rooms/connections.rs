//! A room's connections, and which of them want attention.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use baton_internal::ConnId;

use super::joining::Applicant;
use crate::connection::{Connection, Inbound};
use crate::lock;

/// Messages from one peer before the others have their turn, and about how many bytes of them.
const TURN: usize = 32;
const TURN_BYTES: usize = 64 << 10;

/// The connections that have woken since the room last looked, so that it polls those and no others.
#[derive(Default)]
pub(super) struct Ready(Mutex<Woken>);

#[derive(Default)]
struct Woken {
    connections: Vec<ConnId>,
    /// The room's rules have something for it.
    rules: bool,
    room: Option<Waker>,
    /// Connections do not wake the room, which will look by itself.
    deaf: bool,
}

impl Ready {
    /// Moves them into `empty` if the room is `listening` or its rules have something for it. Otherwise `cx` is woken
    /// when that is so.
    pub fn poll_take(&self, cx: &Context, listening: bool, empty: &mut Vec<ConnId>) -> Poll<()> {
        let mut woken = lock(&self.0);
        if !std::mem::take(&mut woken.rules) && (!listening || woken.connections.is_empty()) {
            (woken.room, woken.deaf) = (Some(cx.waker().clone()), !listening);
            return Poll::Pending;
        }
        std::mem::swap(&mut woken.connections, empty);
        Poll::Ready(())
    }

    fn mark(&self, mark: impl FnOnce(&mut Woken)) {
        let room = {
            let mut woken = lock(&self.0);
            mark(&mut woken);
            if woken.rules || !woken.deaf { woken.room.take() } else { None }
        };
        if let Some(room) = room {
            room.wake();
        }
    }
}

/// This is how the room's rules and its database wake it.
impl Wake for Ready {
    fn wake(self: Arc<Self>) {
        self.mark(|woken| woken.rules = true);
    }
}

/// Marks one connection as ready, and wakes its room.
struct ConnectionWaker {
    id: ConnId,
    ready: Arc<Ready>,
}

impl Wake for ConnectionWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ready.mark(|woken| woken.connections.push(self.id));
    }
}

/// A connection that is in a room.
pub(super) struct OpenConnection {
    pub connection: Box<dyn Connection>,
    /// The connection has not taken all that it was sent.
    pub blocked: bool,
    waker: Waker,
    _permit: Box<dyn Send>,
}

impl OpenConnection {
    pub fn new(id: ConnId, Applicant { connection, permit, .. }: Applicant, ready: &Arc<Ready>) -> Self {
        let waker = Waker::from(Arc::new(ConnectionWaker { id, ready: ready.clone() }));
        Self { connection, blocked: false, waker, _permit: permit }
    }

    /// Passes on what has come. Returns false if there is more, for which it goes to the back of the line.
    pub fn take_turn(&mut self, mut take: impl FnMut(Inbound)) -> bool {
        let mut bytes = 0;
        for _ in 0..TURN {
            let Poll::Ready(inbound) = self.connection.poll_recv(&mut Context::from_waker(&self.waker)) else {
                return true;
            };
            let ends = matches!(inbound, Inbound::Gone { .. } | Inbound::Fault(_));
            bytes += if let Inbound::Message(message) = &inbound { message.len() } else { 0 };
            take(inbound);
            if ends {
                return true;
            } else if bytes > TURN_BYTES {
                break;
            }
        }
        self.waker.wake_by_ref();
        false
    }

    /// Returns whether the connection has taken all that it was sent.
    pub fn flush(&mut self) -> bool {
        self.blocked = self.connection.poll_flush(&mut Context::from_waker(&self.waker)).is_pending();
        !self.blocked
    }

    /// A connection that is new, or watched again, may have missed its wake-up.
    pub fn set_polled(&mut self, polled: bool) {
        self.connection.set_polled(polled);
        self.waker.wake_by_ref();
    }
}
