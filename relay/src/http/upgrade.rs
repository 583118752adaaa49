//! Turns an HTTP request into a WebSocket and hands it to admission.
//!
//! A browser is told nothing about a refused upgrade, so every well-formed one succeeds and a
//! refusal follows as a close code and a reason.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Query, Request};
use axum::http::header::{
    CONNECTION, HOST, ORIGIN, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION,
    UPGRADE,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::headers::{bearer, client_address, text};
use crate::admission::{Admitter, Newcomer, Origins, Protocol};
use crate::config::Config;
use crate::connection::Connection;
use crate::gateways::{AddWebTransport, Socket, WebSocket};

pub(super) struct Upgrader {
    admitter: Arc<Admitter>,
    origins: Origins,
    address_header: Option<String>,
    message_bytes: usize,
    webtransport: Option<AddWebTransport>,
}

pub(crate) fn is_wanted(headers: &HeaderMap) -> bool {
    text(headers, UPGRADE).is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
}

impl Upgrader {
    pub fn new(
        config: &Config,
        origins: Origins,
        admitter: Arc<Admitter>,
        webtransport: Option<AddWebTransport>,
    ) -> Self {
        Self {
            admitter,
            origins,
            address_header: config.address_header.clone(),
            message_bytes: config.max_message_bytes,
            webtransport,
        }
    }

    /// Whether the request comes from an allowed page, or from no page at all.
    pub fn origin_is_allowed(&self, headers: &HeaderMap) -> bool {
        let origin = || text(headers, ORIGIN).unwrap_or_default();
        !headers.contains_key(ORIGIN) || self.origins.allows(origin(), text(headers, HOST))
    }

    pub fn accept(self: Arc<Self>, protocol: Protocol, request: Request) -> Response {
        let headers = request.headers();
        let socket = request.extensions().get::<Socket>().expect("the server marks every request").clone();
        let mut query: HashMap<String, String> =
            Query::try_from_uri(request.uri()).map(|query| query.0).unwrap_or_default();
        let newcomer = Newcomer {
            lossy: false,
            protocol,
            address: client_address(&request, self.address_header.as_deref()),
            foreign_page: !self.origin_is_allowed(headers),
            game: query.remove("game"),
            room: query.remove("room"),
            token: query.get("token").map(String::as_str).or(bearer(headers)).map(Into::into),
        };
        let takes_webtransport = protocol == Protocol::Session && query.contains_key("webtransport");
        handshake(request, move |tcp, unread| async move {
            let connection = WebSocket::new(tcp, &unread, self.message_bytes, socket);
            drop(unread);
            let connection: Box<dyn Connection> = match &self.webtransport {
                Some(add) if takes_webtransport => add(connection),
                _ => Box::new(connection),
            };
            self.admitter.clone().admit(connection, newcomer).await;
        })
    }
}

/// Answers a request for a WebSocket. Then `serve` gets the socket, and what has been read of it past the request.
pub(crate) fn handshake<F: Future<Output = ()> + Send>(
    mut request: Request,
    serve: impl FnOnce(TcpStream, Bytes) -> F + Send + 'static,
) -> Response {
    let headers = request.headers();
    let key = headers.get(SEC_WEBSOCKET_KEY).filter(|_| is_wanted(headers));
    let Some(key) = key.filter(|_| text(headers, SEC_WEBSOCKET_VERSION) == Some("13")) else {
        let wanted = [(UPGRADE, "websocket"), (SEC_WEBSOCKET_VERSION, "13")];
        return (StatusCode::UPGRADE_REQUIRED, wanted, "Connect to this address with a WebSocket.\n").into_response();
    };
    let accepted = [(SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))];
    // Browsers and Godot give up unless one of the subprotocols that they offer is echoed.
    let offered = text(headers, SEC_WEBSOCKET_PROTOCOL).and_then(|list| list.split(',').next());
    let subprotocol = offered.map(|first| [(SEC_WEBSOCKET_PROTOCOL, first.trim().to_owned())]);

    let upgrade = hyper::upgrade::on(&mut request);
    tokio::spawn(async move {
        let Ok(Ok(parts)) = upgrade.await.map(|io| io.downcast::<TokioIo<TcpStream>>()) else { return };
        serve(parts.io.into_inner(), parts.read_buf).await;
    });
    let switching = [(CONNECTION, "Upgrade"), (UPGRADE, "websocket")];
    (StatusCode::SWITCHING_PROTOCOLS, switching, accepted, subprotocol, ()).into_response()
}
