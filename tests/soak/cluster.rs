//! Two relays on Redis and PostgreSQL behind nginx, which are restarted in turn under a league.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::league;
use crate::support::{Nginx, Postgres, Redis, Relay, lasting_port};
use crate::throng::{self, Throng};
use crate::vitals::check_no_panic;

const BETWEEN_RESTARTS_S: std::ops::Range<u64> = 5..15;

pub struct Cluster {
    relays: Vec<Relay>,
    /// The logs of the relays that have stopped.
    past_logs: String,
    ports: [u16; 2],
    nginx: Nginx,
    redis: Redis,
    postgres: Postgres,
}

impl Cluster {
    pub async fn open() -> Self {
        let ports = [lasting_port(), lasting_port()];
        let (nginx, redis, postgres) = tokio::join!(Nginx::before(ports), Redis::start(), Postgres::start());
        let mut cluster = Self { relays: Vec::new(), past_logs: String::new(), ports, nginx, redis, postgres };
        for at in 0..ports.len() {
            let relay = cluster.start(at).await;
            cluster.relays.push(relay);
        }
        cluster
    }

    /// The first is reached directly by the other, and the second through Redis.
    async fn start(&self, at: usize) -> Relay {
        let mut command = throng::command();
        command.args(["--port", &self.ports[at].to_string(), "--webtransport"]).args(league::FLAGS);
        command.args(["--redis", &self.redis.url(), "--database", &self.postgres.url()]);
        command.args(if at == 0 { &["--advertise", "127.0.0.1"][..] } else { &[] });
        // The players are on this thread, and must not stand still meanwhile.
        let relay = spawn_blocking(move || Relay::run(&mut command)).await.expect("the relay starts");
        relay.get_when("/ready", |ready| ready["ready"] == true).await;
        relay
    }

    pub async fn soak(&mut self, end: Instant, mut random: Rng) -> Result<()> {
        let url = self.nginx.url.clone();
        let league = league::play("the cluster", &url, end, random.fork());
        tokio::try_join!(league, self.restart_in_turn(end, random))?;
        for at in 0..self.relays.len() {
            self.stop(at).await?;
        }
        Ok(())
    }

    async fn restart_in_turn(&mut self, end: Instant, mut random: Rng) -> Result<()> {
        let (mut restarts, mut most_in_rounds) = (0, 0.0_f64);
        while Instant::now() < end {
            let at = restarts % self.relays.len();
            let mut throng = Throng::gather(&self.relays[at]).await;
            for _ in 0..random.u64(BETWEEN_RESTARTS_S) {
                throng.listen().context("the throng")?;
                most_in_rounds = most_in_rounds.max(throng::rooms_in_rounds(&self.relays[at]).await?);
                sleep(Duration::from_secs(1)).await;
            }
            // It stops while it is busy, and the throng hangs up as soon as it is told.
            let hang_up = async move {
                while throng.listen().is_ok() {
                    sleep(Duration::from_millis(100)).await;
                }
            };
            tokio::join!(self.stop(at), hang_up).0.with_context(|| format!("in restart {restarts}"))?;
            let relay = self.start(at).await;
            self.past_logs += &std::mem::replace(&mut self.relays[at], relay).log();
            restarts += 1;
        }
        println!("the cluster: {restarts} restarts, and up to {most_in_rounds} rooms with rules in rounds");
        ensure!(most_in_rounds > 0.0, "no room with rules worked in rounds");
        Ok(())
    }

    async fn stop(&mut self, at: usize) -> Result<()> {
        let relay = &mut self.relays[at];
        relay.signal("TERM");
        let status = relay.exit().await;
        ensure!(status.success(), "a relay of the cluster stopped with {status}");
        check_no_panic(relay)
    }

    pub fn log(&self) -> String {
        self.relays.iter().fold(self.past_logs.clone(), |all, relay| all + &relay.log())
    }
}
