//! Handshakes on the UDP port, which anyone may start, and their limits.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use baton_internal::Code;
use baton_transports::webtransport::Link;
use quinn::{Endpoint, Incoming};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout_at};
use tracing::debug;

use super::offers::Offers;
use crate::admission::AddressLimit;
use crate::metrics::Metrics;

/// Handshakes under way, in all and from one public address. Whoever is refused plays on, and tries again later.
const HANDSHAKES: usize = 512;
const ADDRESS_HANDSHAKES: usize = 32;

/// QUIC connections that carry no player's messages. QUIC keeps a closed one for as long as its peer's delays suggest.
const UNUSED: usize = 4 * HANDSHAKES;

pub(super) struct Places {
    free: Arc<Semaphore>,
    addresses: Arc<AddressLimit>,
}

impl Default for Places {
    fn default() -> Self {
        Self {
            free: Arc::new(Semaphore::new(HANDSHAKES)),
            addresses: AddressLimit::new("handshakes", ADDRESS_HANDSHAKES),
        }
    }
}

impl Places {
    /// A place for a handshake, until it is dropped.
    fn take(&self, address: IpAddr, unused: usize) -> Option<impl Send + use<>> {
        let free = self.free.clone().try_acquire_owned().ok().filter(|_| unused < UNUSED)?;
        Some((free, self.addresses.take(Some(address)).ok()?))
    }
}

pub(super) struct Handshaker {
    pub places: Places,
    pub offers: Arc<Offers>,
    pub metrics: Arc<Metrics>,
    pub patience: Duration,
    pub message_bytes: usize,
}

impl Handshaker {
    pub async fn serve(self: Arc<Self>, endpoint: Endpoint) {
        while let Some(incoming) = endpoint.accept().await {
            // Nothing is kept or signed for an address until it has shown that it receives there.
            if !incoming.remote_address_validated() {
                let _ = incoming.retry();
                continue;
            }
            let unused =
                endpoint.open_connections().saturating_sub(self.metrics.webtransport_connections.get() as usize);
            let Some(place) = self.places.take(incoming.remote_address().ip(), unused) else {
                self.metrics.count_refusal(Code::Limit);
                incoming.refuse();
                continue;
            };
            let (this, deadline) = (self.clone(), Instant::now() + self.patience);
            tokio::spawn(async move {
                // One that fails keeps its place, or a stranger could have the relay sign as fast as it can.
                if !this.shake_hands(incoming, deadline).await {
                    sleep_until(deadline).await;
                }
                drop(place);
            });
        }
    }

    /// Returns whether the peer had a ticket.
    async fn shake_hands(&self, incoming: Incoming, deadline: Instant) -> bool {
        let address = incoming.remote_address().ip();
        let accept = async { Link::accept(incoming.await?, self.message_bytes).await };
        match timeout_at(deadline, accept).await.unwrap_or_else(|late| Err(late.into())) {
            Ok((ticket, link)) => {
                let is_taken = self.offers.take(&ticket, link);
                if !is_taken {
                    self.metrics.count_refusal(Code::Unauthorized);
                }
                is_taken
            }
            Err(error) => {
                debug!(%address, error = error.to_string(), "a WebTransport handshake failed");
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use baton_transports::webtransport::{ALPN, Arrival, Ticket, provider, transport_config};
    use quinn::crypto::rustls::QuicClientConfig;
    use quinn::{Connection, ConnectionError};
    use rustls::pki_types::PrivateKeyDer;

    use super::super::certificate::serving;
    use super::*;

    /// A UDP port on loopback that has one place, and a client that trusts it.
    struct Port {
        handshaker: Arc<Handshaker>,
        relay: Endpoint,
        client: Endpoint,
    }

    impl Port {
        fn new() -> Self {
            let made = rcgen::generate_simple_self_signed(["baton".to_owned()]).unwrap();
            let quic =
                serving(vec![made.cert.der().clone()], PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into()));
            let loopback = ([127, 0, 0, 1], 0).into();
            let relay = Endpoint::server(quic.unwrap(), loopback).unwrap();
            let handshaker = Arc::new(Handshaker {
                places: Places { free: Arc::new(Semaphore::new(1)), ..Places::default() },
                offers: Arc::new(Offers::new(None, 0, None)),
                metrics: Arc::default(),
                patience: Duration::from_secs(60),
                message_bytes: 1000,
            });
            tokio::spawn(handshaker.clone().serve(relay.clone()));

            let mut roots = rustls::RootCertStore::empty();
            roots.add(made.cert.der().clone()).unwrap();
            let tls = rustls::ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
            let mut tls = tls.unwrap().with_root_certificates(roots).with_no_client_auth();
            tls.alpn_protocols = vec![ALPN.into()];
            let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
            config.transport_config(transport_config());
            let mut client = Endpoint::client(loopback).unwrap();
            client.set_default_client_config(config);
            Self { handshaker, relay, client }
        }

        async fn connect(&self) -> Result<Connection, ConnectionError> {
            self.client.connect(self.relay.local_addr().unwrap(), "baton").unwrap().await
        }
    }

    async fn show(connection: &Connection, ticket: Ticket) -> Link {
        Link::open(connection.clone(), "https://baton/".parse().unwrap(), ticket, 1000).await.unwrap()
    }

    #[test]
    fn places_are_limited_in_all_for_each_public_address_and_by_unused_connections() {
        let (places, [public, other, private]) =
            (Places::default(), [[203, 0, 113, 1], [203, 0, 113, 2], [10, 0, 0, 1]].map(IpAddr::from));
        let take_all = |address| (0..1000).map_while(|_| places.take(address, 0)).collect::<Vec<_>>();
        let taken = [public, other, private].map(take_all);
        assert_eq!(taken.each_ref().map(Vec::len), [32, 32, 512 - 64]);
        drop(taken);
        assert_eq!([2047, 2048].map(|unused| places.take(public, unused).is_some()), [true, false]);
    }

    #[tokio::test]
    async fn a_ticket_frees_its_place_and_a_wrong_one_does_not() {
        let port = Port::new();
        let (offer, mut open) = port.handshaker.offers.make();
        let first = port.connect().await.unwrap();
        assert!(matches!(port.connect().await, Err(ConnectionError::ConnectionClosed(_))));
        let _links = (show(&first, offer.ticket).await, poll_fn(|cx| open.poll_link(cx)).await.unwrap());

        let second = port.connect().await.unwrap();
        let _link = show(&second, offer.ticket).await;
        assert!(matches!(second.closed().await, ConnectionError::ApplicationClosed(_)));
        assert!(matches!(port.connect().await, Err(ConnectionError::ConnectionClosed(_))));
    }

    #[tokio::test]
    async fn of_the_datagrams_before_a_ticket_only_the_newest_is_kept() {
        let port = Port::new();
        let (offer, mut open) = port.handshaker.offers.make();
        let connection = port.connect().await.unwrap();
        (1..=100).for_each(|n| connection.send_datagram(vec![0, n].into()).unwrap());
        let (_client, link) = (show(&connection, offer.ticket).await, poll_fn(|cx| open.poll_link(cx)).await);
        let mut link = link.unwrap();
        assert!(matches!(poll_fn(|cx| link.poll_recv(cx, true)).await, Arrival::Datagram(it) if it[..] == [100]));
    }
}
