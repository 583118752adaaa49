//! Reading one of a relay's HTTP routes.

use std::time::Duration;

use baton_core::{Code, Error, Result};
use ureq::tls::{RootCerts, TlsConfig};

/// A sleeping host can take this long.
const PATIENCE: Duration = Duration::from_secs(30);

/// The body of the answer, whatever its status. It blocks.
pub fn get(relay: &str, path: &[String], query: &[(&str, String)]) -> Result<Vec<u8>> {
    let mut url = crate::parse(relay)?;
    let scheme = if matches!(url.scheme(), "wss" | "https") { "https" } else { "http" };
    url.set_scheme(scheme).map_err(|()| crate::invalid(relay, "lists come from its ws:// or wss:// address"))?;
    let root = url.path().trim_end_matches('/').trim_end_matches("/ws").to_owned();
    url.set_path(&root);
    url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
    url.query_pairs_mut().clear().extend_pairs(query);

    #[allow(deprecated, reason = "the WebSocket uses ring too")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
    // No proxy, since the WebSocket to the same relay takes none.
    let config = ureq::Agent::config_builder().tls_config(tls.build()).timeout_global(Some(PATIENCE)).proxy(None);
    let answer = config.http_status_as_error(false).build().new_agent().get(url.as_str()).call();
    let body = answer.and_then(|mut answer| answer.body_mut().read_to_vec());
    body.map_err(|error| Error::new(Code::Unreachable, format!("cannot read {url}: {error}")))
}
