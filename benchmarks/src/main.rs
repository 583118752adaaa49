//! Measures Baton beside other relays. `docs/performance.md` gives the method and the figures.

mod chart;
mod checks;
mod compare;
mod floor;
mod games;
mod lasting;
mod load;
mod options;
mod process;
mod queues;
mod rules;
mod server;
mod trial;

use clap::{Parser, Subcommand};

use crate::options::Options;

/// Measures Baton beside other relays, then checks how it scales. Needs Linux and two idle cores.
#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Cli {
    #[command(subcommand)]
    part: Option<Part>,

    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Part {
    /// Only a shooter, chatter and movement beside the fastest peers, with the chart
    Games,
    /// Only movement, under three loads and beside every peer
    Compare,
    /// Only the checks of Baton by itself
    Checks,
    /// Only what JavaScript rules cost
    Rules,
    /// What a large board and many sleeping rooms cost. It is not among the others
    Lasting(lasting::Lasting),
    /// What the matcher costs, and what a room notices of a long queue. It is not among the others
    Queues,
    #[command(hide = true)]
    Floor(floor::Floor),
}

fn main() -> anyhow::Result<()> {
    let Cli { part, options } = Cli::parse();
    match part {
        Some(Part::Floor(floor)) => floor.serve(),
        Some(Part::Games) => games::run(&options),
        Some(Part::Compare) => compare::run(&options),
        Some(Part::Checks) => checks::run(&options),
        Some(Part::Rules) => rules::run(&options),
        Some(Part::Queues) => queues::run(&options),
        Some(Part::Lasting(lasting)) => lasting.run(&options),
        None => [games::run, compare::run, checks::run, rules::run].iter().try_for_each(|run| run(&options)),
    }
}
