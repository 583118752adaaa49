//! The count of open sockets. It covers what admission has yet to see: pages, and peers that have said no hello.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::admission::{AddressLimit, Share};
use crate::config::Config;
use crate::metrics::Metrics;

/// Sockets beyond the limit on connections: those that fetch a page, are being refused, or are closing.
const SPARE: usize = 2048;
/// Sockets that an address may have for each connection that it may have. A browser fetches a page over six, and a
/// player who is matched has two more.
const PER_CONNECTION: usize = 8;

pub(crate) struct OpenSockets {
    most: usize,
    free: Arc<Semaphore>,
    addresses: Arc<AddressLimit>,
    metrics: Arc<Metrics>,
}

/// An accepted socket. It counts as open until its last clone is dropped.
#[derive(Clone)]
pub(crate) struct Socket {
    pub address: SocketAddr,
    _counted: Arc<(OwnedSemaphorePermit, Option<Share>)>,
}

impl OpenSockets {
    pub fn new(config: &Config, metrics: Arc<Metrics>) -> Self {
        let most = config.max_connections + SPARE;
        let addresses = AddressLimit::new("sockets", config.max_address_connections.saturating_mul(PER_CONNECTION));
        Self { most, free: Arc::new(Semaphore::new(most)), addresses, metrics }
    }

    /// Waits until there may be one more.
    pub async fn permit(&self) -> OwnedSemaphorePermit {
        self.free.clone().acquire_owned().await.expect("the semaphore is never closed")
    }

    #[cfg(any(feature = "enet", feature = "psnl"))]
    pub(super) fn try_permit(&self) -> Option<OwnedSemaphorePermit> {
        self.free.clone().try_acquire_owned().ok()
    }

    /// `None` if its address has too many. A proxy has everybody's, and so no limit.
    pub fn count(&self, permit: OwnedSemaphorePermit, address: SocketAddr, is_proxy: bool) -> Option<Socket> {
        let share = self.addresses.take((!is_proxy).then_some(address.ip()));
        let share = share.inspect_err(|refusal| self.metrics.count_refusal(refusal.code)).ok()?;
        Some(Socket { address, _counted: Arc::new((permit, share)) })
    }

    pub async fn all_closed(&self) {
        let _all = self.free.acquire_many(self.most as u32).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_address_cannot_take_every_socket() {
        let sockets =
            OpenSockets::new(&Config { max_address_connections: 1, ..Config::default() }, Metrics::new(&[]).into());
        let open =
            async |address: &str, is_proxy| sockets.count(sockets.permit().await, address.parse().unwrap(), is_proxy);
        let mut held = Vec::new();
        for _ in 0..PER_CONNECTION {
            held.push(open("203.0.113.7:1", false).await.unwrap());
        }
        assert!(open("[::ffff:203.0.113.7]:2", false).await.is_none());
        assert!(open("203.0.113.8:1", false).await.is_some() && open("203.0.113.7:1", true).await.is_some());
        held.pop();
        assert!(open("203.0.113.7:1", false).await.is_some());
    }
}
