//! The relay's process seen from outside: its memory, its open files and its log.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio::time::{interval, sleep};

use crate::league::PARTIES;
use crate::support::{PATIENCE, Relay};

/// How much the late window may exceed the early one. The number of players wanders.
const GROWTH: f64 = 0.15;
/// In seconds. A fifth of the shortest run is over twice as long as the throng is ever away.
const WARM_UP: usize = 90;
const SHORTEST_RUN: usize = 170;

#[derive(Clone, Copy)]
struct Sample {
    memory_kib: u64,
    files: u64,
}

impl Sample {
    fn of(relay: &Relay) -> Result<Self> {
        check_no_panic(relay)?;
        let open = std::fs::read_dir(format!("/proc/{}/fd", relay.pid()))?;
        // The database's connections are made as they are needed, and kept.
        let files = open.filter_map(|file| file.ok()?.path().read_link().ok());
        let files = files.filter(|path| !path.to_string_lossy().contains("baton.db")).count() as u64;
        Ok(Self { memory_kib: relay.memory(), files })
    }

    fn median(samples: &[Self]) -> Self {
        let median = |figure: fn(&Self) -> u64| {
            let mut figures: Vec<_> = samples.iter().map(figure).collect();
            *figures.select_nth_unstable(samples.len() / 2).1
        };
        Self { memory_kib: median(|sample| sample.memory_kib), files: median(|sample| sample.files) }
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:.1} MiB, {} open files", self.memory_kib as f64 / 1024.0, self.files)
    }
}

pub struct Vitals {
    idle: Sample,
    /// One a second.
    samples: Vec<Sample>,
}

impl Vitals {
    pub fn of_idle(relay: &Relay) -> Result<Self> {
        let idle = Sample::of(relay)?;
        println!("idle:      {idle}");
        Ok(Self { idle, samples: Vec::new() })
    }

    /// Samples until `end`, and prints each minute's median.
    pub async fn watch(&mut self, relay: &Relay, end: Instant) -> Result<()> {
        let mut seconds = interval(Duration::from_secs(1));
        while seconds.tick().await < end.into() {
            self.samples.push(Sample::of(relay)?);
            let count = self.samples.len();
            if count.is_multiple_of(60) {
                println!("minute {:>2}: {}", count / 60, Sample::median(&self.samples[count - 60..]));
            }
        }
        Ok(())
    }

    /// Compares the last fifth of the run with the fifth that follows the warm-up.
    pub fn check_flat(&self) -> Result<()> {
        let fifth = self.samples.len() / 5;
        if self.samples.len() < SHORTEST_RUN {
            println!("Growth is not judged in a run of under {SHORTEST_RUN} s, which is mostly warm-up.");
            return Ok(());
        }
        let warm_up = fifth.max(WARM_UP);
        let early = Sample::median(&self.samples[warm_up..][..fifth]);
        let late = Sample::median(&self.samples[self.samples.len() - fifth..]);
        println!("early:     {early}\nlate:      {late}");
        let flat = |early: u64, late: u64| late as f64 <= early as f64 * (1.0 + GROWTH);
        ensure!(flat(early.memory_kib, late.memory_kib), "memory grew by more than {}%", GROWTH * 100.0);
        ensure!(flat(early.files, late.files), "open files grew by more than {}%", GROWTH * 100.0);
        Ok(())
    }

    /// Once everyone has left, the relay holds no room but the parties', no connection and no more files than at its start.
    pub async fn check_idle_again(&self, relay: &Relay) -> Result<()> {
        let started = Instant::now();
        loop {
            let (now, health) = (Sample::of(relay)?, relay.get("/health").await);
            let rooms = health["rooms"].as_u64().context("its health has no count of rooms")?;
            if now.files <= self.idle.files && rooms <= PARTIES as u64 && health["connections"] == 0 {
                println!("idle:      {now}");
                ensure!(health["status"] == "ok", "its health is {health}");
                return Ok(());
            }
            ensure!(started.elapsed() < 2 * PATIENCE, "with nobody left, it has {now}, and its health is {health}");
            sleep(Duration::from_millis(500)).await;
        }
    }
}

/// The sum of a metric over its labels.
pub async fn metric(relay: &Relay, name: &str) -> Result<f64> {
    let metrics = relay.request("/metrics", "").await.1;
    let values = metrics.lines().filter_map(|line| line.strip_prefix(name)?.rsplit(' ').next()?.parse::<f64>().ok());
    values.reduce(|a, b| a + b).with_context(|| format!("the relay has no metric {name}"))
}

pub fn check_no_panic(relay: &Relay) -> Result<()> {
    match relay.log().lines().find(|line| line.contains("panicked")) {
        Some(line) => bail!("the relay's log has: {line}"),
        None => Ok(()),
    }
}
