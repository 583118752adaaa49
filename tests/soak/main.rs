//! A relay under a long, modest and unkind load on loopback.
//!
//! ```sh
//! cargo bench -p baton-tests --bench soak [-- --minutes 15 --rooms 8 --seed 1]
//! ```
//!
//! Every room has a well-behaved player on each protocol, who comes and goes and whose link fails (`chair.rs`), and
//! a vandal who sends bad input (`vandal.rs`). The run fails if a well-behaved player is harmed (`ledger.rs`,
//! `players/`), if a replica differs from its room (`table.rs`), or if the relay panics or leaks (`vitals.rs`).
//!
//! A league (`league/`) plays a game with rules on the same relay, and another on a cluster that is being restarted
//! (`cluster.rs`). Idle connections make the relays busy (`throng.rs`).

mod chair;
#[cfg(unix)]
mod cluster;
mod junk;
mod league;
mod ledger;
mod path;
mod players;
mod protocol;
mod raw;
#[path = "../sockets/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the socket tests use the rest")]
mod support;
mod table;
mod tally;
mod throng;
mod truth;
mod vandal;
mod venue;
mod vitals;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Parser, value_parser};
use fastrand::Rng;
use futures_util::future::try_join_all;
use tokio::task::unconstrained;

use crate::table::Table;
use crate::venue::Venue;
use crate::vitals::Vitals;

const LOG: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/soak.log");

/// Soaks a relay on loopback: the one built with this command, or $BATON_BIN.
#[derive(Parser)]
struct Options {
    /// How long the load lasts. The last checks take up to a minute more
    #[arg(long, default_value = "15", value_parser = minutes)]
    minutes: Duration,

    /// Rooms at a time. Half last the whole run, and half are replaced after each round
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(2..=100))]
    rooms: u32,

    /// Seeds the choices of players and vandals. Timing still differs from run to run
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Given by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

fn minutes(text: &str) -> Result<Duration, &'static str> {
    let minutes = text.parse::<f64>().ok().filter(|minutes| (0.5..=24.0 * 60.0).contains(minutes));
    minutes.map(|minutes| Duration::from_secs_f64(60.0 * minutes)).ok_or("expected a number from 0.5 to 1440")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    if !options.bench || !cfg!(target_os = "linux") {
        println!("Skipped: the soak runs under `cargo bench`, on Linux.");
        return if options.bench { ExitCode::FAILURE } else { ExitCode::SUCCESS };
    }
    println!("Soaking {} rooms for {:?}, with seed {}", options.rooms, options.minutes, options.seed);
    // One task reads every socket, which is more than tokio's budget allows.
    match unconstrained(soak_all(&options)).await {
        Ok(()) => {
            println!("Passed.");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("Failed: {error:#}\nThe relays' logs are in {LOG}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(unix)]
async fn soak_all(options: &Options) -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let (mut cluster, mut venue) = (cluster::Cluster::open().await, Venue::open().await);
    let (end, mut random) = (Instant::now() + options.minutes, Rng::with_seed(options.seed));
    let outcome = tokio::try_join!(soak(&mut venue, options, end, random.fork()), cluster.soak(end, random.fork()));
    std::fs::write(LOG, format!("{}\nThe cluster:\n{}", venue.relay.log(), cluster.log()))?;
    outcome.map(drop)
}

#[cfg(not(unix))]
async fn soak_all(_: &Options) -> Result<()> {
    anyhow::bail!("the soak runs on Linux")
}

async fn soak(venue: &mut Venue, options: &Options, end: Instant, mut random: Rng) -> Result<()> {
    let (mut vitals, url) = (Vitals::of_idle(&venue.relay)?, venue.relay.url());
    let tables = try_join_all((0..options.rooms).map(|number| keep_table(venue, number, end, random.fork())));
    tokio::try_join!(
        vitals.watch(&venue.relay, end),
        tables,
        league::play("one relay", &url, end, random.fork()),
        throng::come_and_go(&venue.relay, end),
        venue.disturb_udp(end, random.fork()),
    )?;
    println!("\n{}", venue.tally);
    vitals.check_flat()?;
    vitals.check_idle_again(&venue.relay).await?;
    venue.close().await?;
    venue.tally.check_complete()
}

/// Rooms that last would show a leak for each player, and rooms that pass a leak for each room.
async fn keep_table(venue: &Venue, number: u32, end: Instant, mut random: Rng) -> Result<()> {
    let lasts = number.is_multiple_of(2);
    let mut opened = 0;
    while Instant::now() < end {
        opened += 1;
        let name = format!("table-{number}-{opened}");
        let play = async {
            let mut table = Table::open(venue, &name, random.fork()).await?;
            table.play_round(end).await?;
            while lasts && Instant::now() < end {
                table.play_round(end).await?;
            }
            anyhow::Ok(())
        };
        play.await.with_context(|| format!("in the room with the scene {name}"))?;
    }
    Ok(())
}
