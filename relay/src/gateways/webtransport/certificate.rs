//! The certificate: the relay's own, which pages trust by its hash, or the operator's.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use baton_transports::webtransport::{ALPN, provider, transport_config};
use quinn::crypto::rustls::QuicServerConfig;
use rcgen::{CertificateParams, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};

use crate::config::Config;

/// Browsers trust a hash only for a certificate that is valid for at most two weeks. This much on each side of its
/// making allows for a player's clock being wrong.
const VALID: Duration = Duration::from_secs(6 * 86_400);

/// Handshakes that may wait for the gateway's task, and the bytes that QUIC keeps for them.
const INCOMING: usize = 4096;
const INCOMING_BYTES: u64 = 4 << 20;

pub(super) enum Source {
    Own,
    Files { chain: PathBuf, key: PathBuf },
}

pub(super) struct Certificate {
    pub quic: quinn::ServerConfig,
    /// Set for one that no authority has signed.
    pub hash: Option<[u8; 32]>,
}

impl Source {
    pub fn new(config: &Config) -> Result<Self, String> {
        match (config.webtransport_cert.clone(), config.webtransport_key.clone()) {
            (None, None) => Ok(Self::Own),
            (Some(chain), key) => Ok(Self::Files { key: key.unwrap_or_else(|| chain.clone()), chain }),
            (None, Some(_)) => Err("--webtransport-key needs --webtransport-cert".into()),
        }
    }

    /// Makes a new certificate, or reads the files again.
    pub fn renew(&self) -> Result<Certificate, String> {
        let Self::Files { chain: file, key } = self else {
            return make().map_err(|error| format!("cannot make a certificate for WebTransport: {error}"));
        };
        let chain = read(file, "certificate", |pem| {
            CertificateDer::from_pem_slice(pem)?;
            CertificateDer::pem_slice_iter(pem).collect()
        })?;
        let quic = serving(chain, read(key, "private key", PrivateKeyDer::from_pem_slice)?);
        let quic = quic.map_err(|error| format!("cannot use {} with its key: {error}", file.display()))?;
        Ok(Certificate { quic, hash: None })
    }
}

fn read<T>(
    file: &Path,
    what: &str,
    parse: impl Fn(&[u8]) -> Result<T, rustls::pki_types::pem::Error>,
) -> Result<T, String> {
    let failed = |error: &dyn Error| format!("cannot read a PEM {what} from {}: {error}", file.display());
    let text = std::fs::read_to_string(file).map_err(|error| failed(&error))?;
    parse(crate::trim(&text).as_bytes()).map_err(|error| failed(&error))
}

/// The key is ECDSA P-256, the one kind that every browser takes with a hash. It never leaves memory.
fn make() -> Result<Certificate, Box<dyn Error>> {
    let (key, mut params) = (KeyPair::generate()?, CertificateParams::new(["baton".to_owned()])?);
    (params.not_before, params.not_after) = ((SystemTime::now() - VALID).into(), (SystemTime::now() + VALID).into());
    let certificate = params.self_signed(&key)?.der().clone();
    let hash = Some(Sha256::digest(&certificate).into());
    Ok(Certificate { quic: serving(vec![certificate], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?, hash })
}

pub(super) fn serving(
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
) -> Result<quinn::ServerConfig, Box<dyn Error>> {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![ALPN.into()], 0);
    let mut quic = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    quic.transport_config(transport_config()).max_incoming(INCOMING).incoming_buffer_size_total(INCOMING_BYTES);
    Ok(quic)
}
