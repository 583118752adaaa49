//! The listeners besides HTTP. Each is off unless its flag is given.
#![cfg_attr(not(all(feature = "enet", feature = "psnl", feature = "webtransport")), allow(unused))]

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::info;

use super::open_sockets::OpenSockets;
use super::socket::failure;
use super::websocket::AddWebTransport;
use crate::admission::Admitter;
use crate::config::Config;
use crate::error::StartError;
use crate::rooms::Directory;

/// Their ports, taken but not yet served.
#[derive(Default)]
pub(crate) struct Listeners {
    pub enet: Option<(SocketAddr, std::net::UdpSocket)>,
    /// The raw port's address, its listener, and that of the protobuf port.
    pub psnl: Option<(SocketAddr, [std::net::TcpListener; 2])>,
    #[cfg(feature = "webtransport")]
    pub webtransport: Option<super::webtransport::Gateway>,
}

impl Listeners {
    /// `http` is where the relay itself listens.
    pub fn bind(config: &Config, http: SocketAddr) -> Result<Self, StartError> {
        let mut listeners = Self::default();
        #[cfg(feature = "enet")]
        if let Some(port) = config.enet {
            let wanted = SocketAddr::new(config.host, port);
            let bound = super::socket::bind_udp(wanted).and_then(|socket| Ok((socket.local_addr()?, socket)));
            listeners.enet = Some(bound.map_err(|error| failure("--enet", wanted, error))?);
        }
        #[cfg(feature = "psnl")]
        if let Some(port) = config.psnl {
            let bound = super::psnl::bind(SocketAddr::new(config.host, port));
            listeners.psnl = Some(bound.map_err(|(wanted, error)| failure("--psnl", wanted, error))?);
        }
        #[cfg(feature = "webtransport")]
        {
            listeners.webtransport = super::webtransport::Gateway::bind(config, http)?;
        }
        Ok(listeners)
    }

    /// A line for each, to print under the page's URL.
    pub fn banner(&self) -> String {
        let enet = self.enet.iter().map(|(address, _)| format!("\nENet: enet://{address}"));
        let psnl = self.psnl.iter().map(|(raw, _)| format!("\nPSNL: {raw} (emulators: port {})", raw.port() + 1));
        let lines = enet.chain(psnl);
        #[cfg(feature = "webtransport")]
        let lines = lines.chain(self.webtransport.iter().map(|it| format!("\nWebTransport: UDP {}", it.address)));
        lines.collect()
    }

    /// Serves until the tasks are dropped. Call it inside a runtime.
    pub fn start(
        self,
        config: &Config,
        admitter: &Arc<Admitter>,
        directory: &Arc<Directory>,
        sockets: &Arc<OpenSockets>,
    ) -> Result<(JoinSet<()>, Option<AddWebTransport>), StartError> {
        let mut tasks = JoinSet::new();
        #[cfg(feature = "enet")]
        if let Some((address, socket)) = self.enet {
            let socket = socket.try_into().map_err(|error| StartError::Listen(address, error))?;
            info!(%address, "listening for ENet");
            tasks.spawn(super::enet::serve(socket, config, admitter.clone(), sockets.clone()));
        }
        #[cfg(feature = "psnl")]
        if let Some((address, listeners)) = self.psnl {
            let gateway = super::psnl::Gateway::new(
                admitter.clone(),
                directory.clone(),
                config.max_backlog_bytes,
                &admitter.metrics,
            );
            let served = super::psnl::serve(listeners, Arc::new(gateway), sockets.clone());
            info!(%address, "listening for PSNL");
            tasks.spawn(served.map_err(|error| StartError::Listen(address, error))?);
        }
        #[cfg(feature = "webtransport")]
        if let Some(gateway) = self.webtransport {
            let add = gateway.start(config, &admitter.metrics, &mut tasks)?;
            return Ok((tasks, Some(add)));
        }
        Ok((tasks, None))
    }
}
