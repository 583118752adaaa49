//! The sockets under the native client: a transport for each scheme of a relay's URL.
//!
//! Nothing here is API. Games depend on `baton-client`.

#[cfg(feature = "enet")]
mod enet;
#[cfg(feature = "enet")]
pub mod enet_host;
pub mod http;
mod limits;
mod tls;
#[cfg(any(feature = "enet", feature = "webtransport"))]
mod udp;
mod websocket;
#[cfg(feature = "webtransport")]
pub mod webtransport;

use std::sync::OnceLock;
use std::task::Waker;

use baton_core::{Code, Error, Result, Transport};
use tokio::runtime::{Builder, Handle, Runtime};
use url::Url;

/// A transport to the relay at `typed`, which wakes `waker` when it has something. With `webtransport`, a WebSocket
/// moves to that where the relay offers it.
pub fn for_url(typed: &str, webtransport: bool, runtime: Handle, waker: Waker) -> Result<Box<dyn Transport + Send>> {
    let (url, invalid) = (parse(typed)?, |why| invalid(typed, why));
    match url.scheme() {
        "ws" | "wss" | "http" | "https" => Ok(match webtransport {
            #[cfg(feature = "webtransport")]
            true => Box::new(webtransport::WebTransport::new(url, runtime, waker)),
            _ => Box::new(websocket::WebSocket::new(url, runtime, waker)),
        }),
        #[cfg(feature = "enet")]
        "enet" => {
            let host = url.host_str().ok_or_else(|| invalid("empty host"))?;
            Ok(Box::new(enet::Enet::new(host, url.port(), runtime, waker)))
        }
        _ => Err(invalid("it starts with ws://, wss:// or enet://")),
    }
}

fn trim(typed: &str) -> &str {
    typed.trim_start_matches('\u{feff}').trim()
}

fn parse(typed: &str) -> Result<Url> {
    let url =
        if typed.contains("://") { Url::parse(trim(typed)) } else { Url::parse(&format!("ws://{}", trim(typed))) };
    url.map_err(|error| invalid(typed, &error.to_string()))
}

fn invalid(typed: &str, why: &str) -> Error {
    Error::new(Code::Invalid, format!("\"{}\" is not a relay's URL, such as ws://localhost:9001: {why}", trim(typed)))
}

/// One background thread that makes connections and watches sockets. The reads and writes are the
/// game loop's own, so no message passes between threads.
pub fn background() -> Handle {
    static SHARED: OnceLock<Runtime> = OnceLock::new();
    let start = || Builder::new_multi_thread().worker_threads(1).thread_name("baton-client").enable_all().build();
    SHARED.get_or_init(|| start().expect("a thread can be started")).handle().clone()
}
