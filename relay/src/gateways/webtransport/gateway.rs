//! The UDP port, and renewing its certificate.

use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use quinn::{Endpoint, EndpointConfig, TokioRuntime};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;
use tracing::{info, warn};

use super::certificate::{Certificate, Source};
use super::connection::TwoWays;
use super::handshakes::{Handshaker, Places};
use super::offers::Offers;
use crate::config::Config;
use crate::error::StartError;
use crate::gateways::socket::{bind_udp, failure};
use crate::gateways::websocket::AddWebTransport;
use crate::metrics::Metrics;
use crate::webtransport_flags::WebTransportPort;

/// The port, taken but not yet served.
pub(crate) struct Gateway {
    pub address: SocketAddr,
    socket: UdpSocket,
    source: Source,
    certificate: Certificate,
}

impl Gateway {
    /// `http` is where the relay itself listens.
    pub fn bind(config: &Config, http: SocketAddr) -> Result<Option<Self>, StartError> {
        let port = match config.webtransport {
            Some(WebTransportPort::Same) => http.port(),
            Some(WebTransportPort::Number(port)) => port,
            None if config.webtransport_cert.is_some() || config.webtransport_address.is_some() => {
                let needs = "--webtransport-cert and --webtransport-address need --webtransport";
                return Err(StartError::WebTransport(needs.into()));
            }
            None | Some(WebTransportPort::Off) => return Ok(None),
        };
        let source = Source::new(config).map_err(StartError::WebTransport)?;
        let certificate = source.renew().map_err(StartError::WebTransport)?;
        let mut wanted = match &config.webtransport_host {
            Some(host) => resolve(host, port)?,
            None => SocketAddr::new(config.host, port),
        };
        let mut socket = bind_udp(wanted);
        // A number that was free for TCP need not be free for UDP.
        if socket.is_err() && config.port == 0 && port == http.port() {
            wanted.set_port(0);
            socket = bind_udp(wanted);
        }
        let bound = socket.and_then(|socket| Ok((socket.local_addr()?, socket)));
        let (address, socket) = bound.map_err(|error| failure("--webtransport", wanted, error))?;
        Ok(Some(Self { address, socket, source, certificate }))
    }

    /// Serves for as long as `tasks` run.
    pub fn start(
        self,
        config: &Config,
        metrics: &Arc<Metrics>,
        tasks: &mut JoinSet<()>,
    ) -> Result<AddWebTransport, StartError> {
        let Self { address, socket, source, certificate } = self;
        let endpoint = Endpoint::new(EndpointConfig::default(), Some(certificate.quic), socket, Arc::new(TokioRuntime));
        let endpoint = endpoint.map_err(|error| StartError::Listen(address, error))?;
        let (host, port) = config.webtransport_address.clone().unwrap_or_default();
        let offers = Arc::new(Offers::new(host, port.unwrap_or(address.port()), certificate.hash));
        info!(%address, "listening for WebTransport");

        tasks.spawn(renew(source, config.webtransport_renew, endpoint.clone(), offers.clone()));
        let (patience, message_bytes) =
            (Duration::from_millis(config.handshake_timeout.into()), config.max_message_bytes);
        let handshaker = Handshaker {
            places: Places::default(),
            offers: offers.clone(),
            metrics: metrics.clone(),
            patience,
            message_bytes,
        };
        tasks.spawn(Arc::new(handshaker).serve(endpoint));
        let metrics = metrics.clone();
        Ok(Box::new(move |socket| Box::new(TwoWays::new(socket, offers.clone(), message_bytes, &metrics))))
    }
}

fn resolve(host: &str, port: u16) -> Result<SocketAddr, StartError> {
    let found = (host.trim_matches(['[', ']']), port).to_socket_addrs().ok();
    let address = found.and_then(|addresses| addresses.min_by_key(SocketAddr::is_ipv6));
    address.ok_or_else(|| StartError::WebTransport(format!("--webtransport-host {host} has no address")))
}

/// A certificate matters only to a handshake, so sessions that are open stay so.
async fn renew(source: Source, interval: Duration, endpoint: Endpoint, offers: Arc<Offers>) {
    let source = Arc::new(source);
    loop {
        sleep(interval).await;
        let source = source.clone();
        match spawn_blocking(move || source.renew()).await.map_err(|error| error.to_string()).flatten() {
            Ok(Certificate { quic, hash }) => {
                endpoint.set_server_config(Some(quic));
                offers.set_hash(hash);
                info!("renewed the WebTransport certificate");
            }
            Err(error) => warn!(error, "kept the last WebTransport certificate"),
        }
    }
}
