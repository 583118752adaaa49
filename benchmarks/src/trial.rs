//! One load against one fresh server, and the medians of several such runs.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::sync::oneshot;
use tokio::task::LocalSet;

use crate::load::{Crowd, Load, Protocol, Reach};
use crate::options::Options;
use crate::process::{Cpu, pin_to, resident_mib};
use crate::server::{Running, Server};

/// Above this share of a core, the CPU figure is a ceiling rather than a cost.
const SATURATED: f64 = 0.93;
/// A generator whose 99th percentile of sends is this late has not kept its schedule.
const LATE_MS: f64 = 10.0;

#[derive(Clone)]
pub struct Trial {
    /// What the tables call it.
    pub name: String,
    pub server: Server,
    /// The relay to run, if not the first that the options name.
    pub baton: Option<PathBuf>,
    pub load: Load,
    pub flags: Vec<String>,
    /// Players in other rooms, who are not measured.
    pub beside: Option<Load>,
    /// Both the server and the generator may use both cores, rather than one each.
    pub two_cores: bool,
}

#[derive(Clone, Copy)]
pub struct Run {
    /// Microseconds for each player and second.
    pub cpu: f64,
    pub kernel_share: f64,
    pub memory_mib: f64,
    /// To each player each second, with WebSocket framing.
    pub bytes: f64,
    pub moves: Arrivals,
    /// Messages, or shots.
    pub events: Arrivals,
    server_cores: f64,
    generator_cores: f64,
    generator_lag_ms: f64,
}

/// How much of one kind of traffic the observers saw, and how soon.
#[derive(Clone, Copy)]
pub struct Arrivals {
    pub seen_percent: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

impl Arrivals {
    fn of(Reach { expected, latency }: &Reach) -> Self {
        let at = |share| if latency.is_empty() { f64::NAN } else { latency.value_at_quantile(share) as f64 / 1000.0 };
        Self { seen_percent: 100.0 * latency.len() as f64 / *expected as f64, p50_ms: at(0.5), p99_ms: at(0.99) }
    }
}

/// The runs of several trials under one load.
pub type Table = Vec<(Trial, Runs)>;

pub struct Runs(Vec<Run>);

impl Trial {
    pub fn new(server: Server, load: Load, flags: &[&str]) -> Self {
        let flags = flags.iter().map(|&flag| flag.into()).collect();
        Self { name: server.name().into(), server, baton: None, load, flags, beside: None, two_cores: false }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Runs the trials in turn, and then again, so that a slow minute on the machine harms all alike.
    pub fn run_all(trials: &[&Self], options: &Options) -> Result<Vec<Runs>> {
        let mut all: Vec<_> = trials.iter().map(|_| Runs(Vec::new())).collect();
        for round in 1..=options.rounds {
            for (trial, runs) in trials.iter().zip(&mut all) {
                let title = format!("{}: {}", trial.load, trial.name);
                eprintln!("Round {round} of {}, {title}", options.rounds);
                runs.0.push(trial.run(options).context(title)?);
            }
        }
        Ok(all)
    }

    fn run(&self, options: &Options) -> Result<Run> {
        let baton = self.baton.clone().unwrap_or(options.batons()?.remove(0));
        let (server_cores, generator_cores) = if self.two_cores { ("0,1", "0,1") } else { ("0", "1") };
        pin_to(generator_cores)?;
        let server = self.server.start(&baton, server_cores, &self.flags, &self.load)?;
        let (address, protocol) = (server.address, self.server.protocol());
        let (stop, stopped) = oneshot::channel::<()>();
        // A thread of their own, so that the measured players do not queue behind them in the generator.
        let others =
            self.beside.map(|load| thread::spawn(move || block_on(keep_busy(address, protocol, load, stopped))));
        let run = block_on(self.measure(&server, options));
        drop(stop);
        others.map_or(Ok(()), |others| others.join().expect("the generator does not panic"))?;
        run
    }

    async fn measure(&self, server: &Running, options: &Options) -> Result<Run> {
        let mut crowd = Crowd::gather(server.address, self.server.protocol(), self.load, "room").await?;
        crowd.play_for(Duration::from_secs(options.warm_up)).await?;
        let used = || anyhow::Ok((Cpu::of(server.pid())?, Cpu::of(std::process::id())?));
        let (started, before) = (Instant::now(), used()?);
        crowd.tally.borrow_mut().counting = true;
        crowd.play_for(Duration::from_secs(options.seconds)).await?;
        crowd.tally.borrow_mut().counting = false;
        let (seconds, after) = (started.elapsed().as_secs_f64(), used()?);
        crowd.drain().await?;

        let (tally, cpu) = (crowd.tally.borrow(), after.0.since(before.0));
        // Shots would still be seen if the hook that flies them always failed.
        ensure!(!self.load.steers || 2 * tally.despawns > tally.events.expected, "the bullets do not fly");
        let player_seconds = self.load.total() as f64 * seconds;
        let cores = if self.two_cores { 2.0 } else { 1.0 };
        Ok(Run {
            cpu: cpu.total() * 1e6 / (player_seconds + self.beside.map_or(0, |load| load.total()) as f64 * seconds),
            kernel_share: cpu.kernel / cpu.total(),
            memory_mib: resident_mib(server.pid())?,
            bytes: tally.bytes as f64 / player_seconds,
            moves: Arrivals::of(&tally.moves),
            events: Arrivals::of(&tally.events),
            server_cores: cpu.total() / seconds / cores,
            generator_cores: after.1.since(before.1).total() / seconds,
            generator_lag_ms: tally.lag.value_at_quantile(0.99) as f64 / 1000.0,
        })
    }
}

async fn keep_busy(address: SocketAddr, protocol: Protocol, load: Load, stop: oneshot::Receiver<()>) -> Result<()> {
    let mut crowd = Crowd::gather(address, protocol, load, "other").await?;
    tokio::select! {
        _ = stop => Ok(()),
        ended = crowd.play_for(Duration::from_secs(300)) => ended,
    }
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    LocalSet::new().block_on(&tokio::runtime::Builder::new_current_thread().enable_all().build()?, work)
}

impl Runs {
    fn sorted(&self, figure: impl Fn(&Run) -> f64) -> Vec<f64> {
        let mut figures: Vec<_> = self.0.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }

    pub fn median(&self, figure: impl Fn(&Run) -> f64) -> f64 {
        self.sorted(figure)[self.0.len() / 2]
    }

    /// The median for a table.
    pub fn cell(&self, figure: impl Fn(&Run) -> f64, decimals: usize) -> String {
        cell(self.median(figure), decimals)
    }

    /// The median CPU, and its range.
    pub fn cpu(&self) -> String {
        let all = self.sorted(|run| run.cpu);
        format!("{:.0} ({:.0}–{:.0})", all[all.len() / 2], all[0], all[all.len() - 1])
    }

    pub fn is_saturated(&self) -> bool {
        self.median(|run| run.server_cores) > SATURATED
    }

    /// How busy the server and the generator were, with a mark on either that was at its limit.
    pub fn busy(&self) -> String {
        let (server, generator) = (self.median(|run| run.server_cores), self.median(|run| run.generator_cores));
        let late = generator > SATURATED || self.median(|run| run.generator_lag_ms) > LATE_MS;
        let percent = |share: f64, full| format!("{:.0}{}", 100.0 * share, if full { " **saturated**" } else { "" });
        format!("{} / {}", percent(server, self.is_saturated()), percent(generator, late))
    }
}

/// A figure that was not measured is a dash.
pub fn cell(figure: f64, decimals: usize) -> String {
    if figure.is_finite() { format!("{figure:.decimals$}") } else { "–".into() }
}
