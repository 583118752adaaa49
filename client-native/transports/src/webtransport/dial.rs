//! From an offer to an open session.

use std::sync::Arc;

use quinn::Endpoint;
use quinn::crypto::rustls::QuicClientConfig;
use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use url::Url;

use super::link::{Failure, Link};
use super::quic::{ALPN, transport_config};
use super::route::Offer;
use crate::limits::MESSAGE_BYTES;
use crate::udp::{Ends, look_up};

/// `host` is where the WebSocket went.
pub(super) async fn dial(offer: Offer, host: String) -> Result<Link, Failure> {
    let host = offer.host.unwrap_or(host);
    let address = format!("{host}:{}", offer.port);
    let Ends { local, relay } = look_up(&address).await?;

    let mut tls = offer.hash.map_or_else(|| Ok((*crate::tls::client_config()).clone()), trusting)?;
    tls.alpn_protocols = vec![ALPN.into()];
    let mut config = quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
    config.transport_config(transport_config());
    let connecting = Endpoint::client(local)?.connect_with(config, relay, host.trim_matches(['[', ']']))?;
    Link::open(connecting.await?, Url::parse(&format!("https://{address}/"))?, offer.ticket, MESSAGE_BYTES).await
}

fn trusting(hash: [u8; 32]) -> Result<ClientConfig, Error> {
    let provider = crate::tls::provider();
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(Pinned { hash, provider })).with_no_client_auth())
}

/// Trusts the one certificate that has this hash.
#[derive(Debug)]
struct Pinned {
    hash: [u8; 32],
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_ours = digest(&SHA256, certificate).as_ref() == self.hash;
        if is_ours { Ok(ServerCertVerified::assertion()) } else { Err(CertificateError::UnknownIssuer.into()) }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
