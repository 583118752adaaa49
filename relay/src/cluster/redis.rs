//! A connection to Redis, and the names of the relay's keys there.

use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use baton_internal::Secret;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, Cmd, ConnectionAddr, FromRedisValue, InfoDict, IntoConnectionInfo, RedisResult, ScriptInvocation};
use tokio::time::timeout;
use tracing::{info, warn};

use crate::lock;
use crate::names::GameName;

/// For connecting and one request together.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Redis {
    pub client: Client,
    prefix: String,
    /// Whether keys need a hash tag, once the server has been asked.
    tagged: Arc<OnceLock<bool>>,
    /// Made at the first request, which is inside a runtime.
    manager: Mutex<Option<ConnectionManager>>,
}

impl Redis {
    /// The URL may hold a password, so no error repeats it.
    pub fn new(url: &Secret, insecure: bool, prefix: &str) -> Result<Self, String> {
        let malformed = |_| "--redis takes a URL such as redis://:password@host:6379 or rediss://host:6380".to_owned();
        let info = url.expose().into_connection_info().map_err(malformed)?;
        let (mut address, tcp) = (info.addr().clone(), info.tcp_settings().clone().set_nodelay(true));
        if let ConnectionAddr::TcpTls { insecure: unchecked, .. } = &mut address {
            *unchecked |= insecure;
            crate::choose_tls_provider();
        }
        let client = Client::open(info.set_addr(address).set_tcp_settings(tcp)).map_err(malformed)?;
        Ok(Self { client, prefix: prefix.to_owned(), tagged: Arc::default(), manager: Mutex::default() })
    }

    /// A connection of its own to the same server.
    pub fn another(&self) -> Self {
        let (client, prefix, tagged) = (self.client.clone(), self.prefix.clone(), self.tagged.clone());
        Self { client, prefix, tagged, manager: Mutex::default() }
    }

    /// Finds out, once, whether the server is sharded. Such a server runs a script only on keys that share a
    /// hash tag, so the prefix becomes one. No key may be used before this has worked.
    pub async fn learn_key_names(&self) -> io::Result<()> {
        if self.tagged.get().is_none() {
            let keys = ["epoch", "lists"].map(|name| format!("{}{name}", self.prefix));
            let tagged = match self.query::<u32>(redis::cmd("EXISTS").arg(&keys)).await {
                Err(error) if is_cross_slot(&error) => true,
                answer => answer.map(|_| false)?,
            };
            if self.tagged.set(tagged).is_ok() && tagged {
                info!(prefix = self.key(""), "Redis answers CROSSSLOT, so all keys share a hash tag");
            }
        }
        Ok(())
    }

    /// An evicted lease could give a room two holders, and several hosts evict unless told not to.
    pub async fn warn_of_eviction(&self) -> io::Result<()> {
        let memory: InfoDict = self.query(redis::cmd("INFO").arg("memory")).await?;
        if let Some(policy) = memory.get::<String>("maxmemory_policy").filter(|policy| policy != "noeviction") {
            warn!(policy, "Redis may evict rooms when it is full: set its maxmemory-policy to noeviction");
        }
        Ok(())
    }

    pub fn key(&self, name: &str) -> String {
        let prefix = &self.prefix;
        if self.tagged.get() == Some(&true) { format!("{{{prefix}}}{name}") } else { format!("{prefix}{name}") }
    }

    /// The key of something that each game has its own of.
    pub fn game_key(&self, game: &GameName, name: &str) -> String {
        game.named().map_or_else(|| self.key(name), |game| self.key(&format!("game:{game}:{name}")))
    }

    pub fn channel(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> io::Result<T> {
        self.finish(command.query_async(&mut self.manager()?)).await
    }

    pub async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> io::Result<T> {
        self.finish(script.invoke_async(&mut self.manager()?)).await
    }

    fn manager(&self) -> io::Result<ConnectionManager> {
        let mut slot = lock(&self.manager);
        if let Some(manager) = &*slot {
            return Ok(manager.clone());
        }
        // Few retries, so that the cause of a failure comes before the patience ends.
        let config = ConnectionManagerConfig::new().set_number_of_retries(2);
        let config = config.set_connection_timeout(None).set_response_timeout(None);
        let manager = ConnectionManager::new_lazy_with_config(self.client.clone(), config).map_err(io::Error::other)?;
        Ok(slot.insert(manager).clone())
    }

    /// Never repeats a request, since one that failed may still have been carried out.
    async fn finish<T>(&self, request: impl Future<Output = RedisResult<T>>) -> io::Result<T> {
        let error = match timeout(PATIENCE, request).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) if error.is_io_error() || error.code() == Some("OOM") => {
                return Err(io::Error::other(error));
            }
            Ok(Err(error)) => io::Error::other(error),
            Err(_) => io::Error::other("Redis does not answer"),
        };
        // The manager reconnects only when its socket fails. Silence, a refused password or "read only" may
        // also mean that another server has taken over.
        *lock(&self.manager) = None;
        Err(error)
    }
}

fn is_cross_slot(error: &io::Error) -> bool {
    let error = error.get_ref().and_then(|error| error.downcast_ref::<redis::RedisError>());
    error.is_some_and(|error| error.code() == Some("CROSSSLOT"))
}
