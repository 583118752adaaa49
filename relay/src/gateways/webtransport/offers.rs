//! The offers that are open, and the way from a new session to the connection that its ticket was given to.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use baton_transports::webtransport::{Link, Offer, Ticket};
use tokio::sync::oneshot;

use crate::lock;

pub(super) struct Offers {
    host: Option<String>,
    port: u16,
    hash: Mutex<Option<[u8; 32]>>,
    /// At most one for each connection.
    open: Mutex<HashMap<Ticket, oneshot::Sender<Link>>>,
}

/// An offer that can be taken once, until this is dropped.
pub(super) struct OpenOffer {
    offers: Arc<Offers>,
    ticket: Ticket,
    link: oneshot::Receiver<Link>,
}

impl Offers {
    pub fn new(host: Option<String>, port: u16, hash: Option<[u8; 32]>) -> Self {
        Self { host, port, hash: Mutex::new(hash), open: Mutex::default() }
    }

    pub fn set_hash(&self, hash: Option<[u8; 32]>) {
        *lock(&self.hash) = hash;
    }

    pub fn make(self: &Arc<Self>) -> (Offer, OpenOffer) {
        let (mut ticket, (sender, link)) = (Ticket::default(), oneshot::channel());
        getrandom::fill(&mut ticket).expect("the operating system has a source of randomness");
        lock(&self.open).insert(ticket, sender);
        let offer = Offer { host: self.host.clone(), port: self.port, hash: *lock(&self.hash), ticket };
        (offer, OpenOffer { offers: self.clone(), ticket, link })
    }

    /// Gives `link` to the connection that has this ticket. Returns whether there is one.
    pub fn take(&self, ticket: &Ticket, link: Link) -> bool {
        let sender = lock(&self.open).remove(ticket);
        sender.is_some_and(|sender| sender.send(link).is_ok())
    }
}

impl OpenOffer {
    /// Ready once.
    pub fn poll_link(&mut self, cx: &mut Context) -> Poll<Option<Link>> {
        Pin::new(&mut self.link).poll(cx).map(Result::ok)
    }
}

impl Drop for OpenOffer {
    fn drop(&mut self) {
        lock(&self.offers.open).remove(&self.ticket);
    }
}
