//! Every server under three loads of players who only move, each sending every 50 ms.

use anyhow::Result;

use crate::load::Load;
use crate::options::Options;
use crate::server::Server;
use crate::trial::{Run, Table, Trial, cell};

/// A thousand senders at 60 Hz are more than one core can generate.
const LOADS: [Load; 3] = [Load::new(125, 8, 20), Load::new(1, 256, 20), Load::new(50, 8, 60)];

const SERVERS: [Server; 7] = [
    Server::BatonBinary,
    Server::BatonPlain,
    Server::Bun,
    Server::Node,
    Server::Colyseus,
    Server::FloorOnArrival,
    Server::FloorAtTick,
];

/// The peers' rate, and no history for the inspector, which a deployed relay keeps only with `--admin-token`.
pub const LIKE_THE_PEERS: [&str; 4] = ["--send-interval", "50", "--history", "0"];

pub fn run(options: &Options) -> Result<()> {
    for load in LOADS {
        let wanted = SERVERS.into_iter().filter(|server| options.wants(&format!("{load} {}", server.name())));
        let trials: Vec<_> = wanted.map(|server| Trial::new(server, load, &LIKE_THE_PEERS)).collect();
        let runs = Trial::run_all(&trials.iter().collect::<Vec<_>>(), options)?;
        let table: Table = trials.into_iter().zip(runs).collect();
        if !table.is_empty() {
            print(load, &table);
        }
    }
    Ok(())
}

fn print(load: Load, table: &Table) {
    println!("\n### {load}\n");
    println!(
        "| Server | CPU µs per player-second | × Bun | × floor | Kernel % | MiB | × Bun | Bytes/s down | × Bun | Seen % \
         | p50 ms | p99 ms | × Bun | Core %, server / generator |\n|---|{}",
        "--:|".repeat(13)
    );
    for (trial, runs) in table {
        let ratio = |figure: fn(&Run) -> f64, to: Server| {
            let base = table.iter().find(|(trial, _)| trial.server == to).map(|(_, runs)| runs.median(figure));
            cell(runs.median(figure) / base.unwrap_or(f64::NAN), 2)
        };
        let cells = [
            trial.name.clone(),
            runs.cpu(),
            ratio(|run| run.cpu, Server::Bun),
            ratio(|run| run.cpu, Server::FloorOnArrival),
            runs.cell(|run| 100.0 * run.kernel_share, 0),
            runs.cell(|run| run.memory_mib, 1),
            ratio(|run| run.memory_mib, Server::Bun),
            runs.cell(|run| run.bytes, 0),
            ratio(|run| run.bytes, Server::Bun),
            runs.cell(|run| run.moves.seen_percent, 1),
            runs.cell(|run| run.moves.p50_ms, 1),
            runs.cell(|run| run.moves.p99_ms, 1),
            ratio(|run| run.moves.p99_ms, Server::Bun),
            runs.busy(),
        ];
        println!("| {} |", cells.join(" | "));
    }
}
