//! `--webhook`: delivers what the rules post to the game's own server, at least once.
//!
//! A post stays in the database until that server has answered it with a 2xx status.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use baton_internal::Secret;
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tracing::warn;
use url::Url;

use crate::config::Config;
use crate::database::{Database, DuePost, rfc3339, unix_millis};
use crate::health::Health;
use crate::{outbound, random};

/// Requests under way at a time.
const AT_ONCE: usize = 8;
/// For one request, as Standard Webhooks advises.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long a post is this relay's alone. One that a crash cuts off is sent again after it.
const LEASE: Duration = Duration::from_secs(30);
/// The wait before another attempt doubles from the first to the last, and chance takes up to half off.
const BACKOFF: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(3600));
/// A failure keeps its place among those under way for this long, so that a server which is down is not flooded.
const REST: Duration = Duration::from_millis(500);
/// The longest between two looks for posts, which another relay may have left behind.
const LOOK_AFTER: Duration = Duration::from_secs(10);
/// 24 bytes in base64: the least that Standard Webhooks allows.
const SECRET_CHARS: usize = 32;

pub(crate) struct Webhook {
    /// It may hold a password, so it is never logged.
    url: Url,
    signer: standardwebhooks::Webhook,
    agent: ureq::Agent,
    pub health: Arc<Health>,
}

impl Webhook {
    /// `None` for a relay that has none.
    pub fn new(config: &Config) -> Result<Option<Self>, String> {
        let how = "`echo whsec_$(openssl rand -base64 32)` makes one";
        let [url, secret] = [&config.webhook, &config.webhook_secret].map(|it| it.as_ref().map(Secret::expose));
        let (url, secret) = match (url, secret) {
            (None, None) => return Ok(None),
            (None, Some(_)) => return Err("--webhook-secret needs --webhook".into()),
            (Some(_), None) => return Err(format!("--webhook needs --webhook-secret: {how}")),
            (Some(url), Some(secret)) => (url, secret),
        };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("--webhook takes a URL such as https://game.example/hooks/baton")?;
        let is_long = secret.trim_start_matches("whsec_").trim_end_matches('=').len() >= SECRET_CHARS;
        let signer = standardwebhooks::Webhook::new(secret).ok().filter(|_| is_long);
        let signer = signer.ok_or(format!("--webhook-secret is at least 24 bytes in base64: {how}"))?;
        // Only the operator says where posts go, and not whoever answers there.
        let agent = outbound::config(PATIENCE).max_redirects(0).http_status_as_error(false).build().new_agent();
        Ok(Some(Self { url, signer, agent, health: Arc::new(Health::new("deliver posts to --webhook")) }))
    }

    /// It never returns.
    async fn deliver_all(self: Arc<Self>, database: Arc<Database>) {
        let mut under_way = JoinSet::new();
        loop {
            while under_way.try_join_next().is_some() {}
            // The database logs its own outages.
            let wait = self.start_due(&database, &mut under_way).await.unwrap_or(BACKOFF.0);
            tokio::select! {
                () = database.posted() => {}
                Some(_) = under_way.join_next() => {}
                () = sleep(wait) => {}
            }
        }
    }

    /// Returns how long it is until more are due.
    async fn start_due(
        self: &Arc<Self>,
        database: &Arc<Database>,
        under_way: &mut JoinSet<()>,
    ) -> io::Result<Duration> {
        let free = AT_ONCE - under_way.len();
        let next = if free > 0 { database.next_post_at().await? } else { None };
        let wait = next.map_or(LOOK_AFTER, |at| Duration::from_millis((at - unix_millis()).max(0) as u64));
        if wait.is_zero() {
            for post in database.take_due_posts(free as u32, LEASE).await? {
                under_way.spawn(self.clone().deliver(database.clone(), post));
            }
        }
        Ok(wait.min(LOOK_AFTER))
    }

    /// If the outcome cannot be stored, the post is due again when its lease ends.
    async fn deliver(self: Arc<Self>, database: Arc<Database>, post: DuePost) {
        let body = body(&post, &database.game);
        let (id, wait, (done, sent), webhook) =
            (post.id.clone(), backoff(post.attempts), oneshot::channel(), self.clone());
        // A thread of the runtime's would make a relay that is stopping wait for a slow server.
        let _ = std::thread::Builder::new().name("webhook".into()).spawn(move || done.send(webhook.send(&post, &body)));
        let sent = sent.await.unwrap_or_else(|_| Err("no thread can be started".into()));
        if self.health.note(sent).is_ok() {
            let _ = database.finish_post(&id).await;
        } else {
            let _ = database.retry_post(&id, wait).await;
            sleep(REST).await;
        }
    }

    /// It blocks.
    fn send(&self, post: &DuePost, body: &str) -> Result<(), String> {
        let seconds = unix_millis() / 1000;
        let signature = self.signer.sign(&post.id, seconds, body.as_bytes()).map_err(|error| error.to_string())?;
        let request = (self.agent.post(self.url.as_str()).content_type("application/json"))
            .header(HEADER_WEBHOOK_ID, &post.id)
            .header(HEADER_WEBHOOK_TIMESTAMP, seconds)
            .header(HEADER_WEBHOOK_SIGNATURE, signature);
        let mut response = request.send(body).map_err(|error| error.to_string())?;
        // Reading it to its end lets the connection be used again.
        let _ = response.body_mut().with_config().limit(4096).read_to_vec();
        let status = response.status();
        if status.is_success() { Ok(()) } else { Err(format!("it answered {status} to {}", post.id)) }
    }
}

/// Delivers one game's posts for as long as the relay serves. With no webhook they wait for a relay that has one.
pub(crate) async fn serve(webhook: Option<Arc<Webhook>>, database: Arc<Database>) {
    match webhook {
        Some(webhook) => webhook.deliver_all(database).await,
        None => database.posted().await,
    }
    warn!("the rules post, and this relay has no --webhook: their posts wait in the database");
}

/// The payload is JSON already.
fn body(DuePost { name, room, payload, posted_at, .. }: &DuePost, game: &str) -> String {
    let game = if game.is_empty() { String::new() } else { format!(r#""game":{},"#, json!(game)) };
    let posted_at = rfc3339(*posted_at);
    format!(r#"{{"type":{},"timestamp":"{posted_at}",{game}"room":{},"data":{payload}}}"#, json!(name), json!(room))
}

fn backoff(attempts: i64) -> Duration {
    let wait = BACKOFF.0.saturating_mul(1 << (attempts - 1).clamp(0, 20)).min(BACKOFF.1);
    wait.mul_f64(1.0 - (random() % 500) as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempts_spread_out_to_an_hour_and_never_end() {
        for (attempts, most) in [(1, 1.0), (4, 8.0), (13, 3600.0), (i64::MAX, 3600.0)] {
            assert!((most / 2.0..=most).contains(&backoff(attempts).as_secs_f64()), "{attempts}");
        }
    }
}
