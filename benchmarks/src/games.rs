//! A shooter, chatter and movement, each beside the peers that can play it.

use anyhow::{Context, Result};

use crate::chart;
use crate::compare::LIKE_THE_PEERS;
use crate::load::Load;
use crate::options::Options;
use crate::process::with_folder;
use crate::rules::rules_file;
use crate::server::Server::{self, BatonBinary, BatonRust, Bun, BunBatching, Colyseus, FloorAtTick};
use crate::trial::{Arrivals, Run, Table, Trial, cell};

/// Well within what Colyseus can take on one core.
const SHOOTER: Load = Load { steers: true, ..Load::new(30, 8, 30) };
const MOVEMENT: Load = Load::new(125, 8, 20);
const CHATTER: Load = Load { messages: 5, ..MOVEMENT };

/// One patch for each tick, as the Colyseus room sends.
const EVERY_TICK: [&str; 4] = ["--send-interval", "33", "--history", "0"];

struct Game {
    load: Load,
    /// Baton's trials, which are run for each relay that the options name.
    own: Vec<Trial>,
    /// The ratios are to the first.
    peers: &'static [Server],
}

fn games(folder: &str, rooms: Option<u16>) -> [Game; 3] {
    let sized = |load: Load| Load { rooms: rooms.map_or(load.rooms, usize::from), ..load };
    let [shooter, chatter, movement] = [SHOOTER, CHATTER, MOVEMENT].map(sized);
    let rules = rules_file("shooter.js");
    let scripted = |load| Trial::new(BatonBinary, load, &[&EVERY_TICK[..], &["--game", &rules]].concat());
    let paced = |load, flags: &[&str]| Trial::new(BatonBinary, load, &[&LIKE_THE_PEERS[..], flags].concat());
    let shooters = vec![
        scripted(shooter).named("Baton, JS rules"),
        scripted(Load { predicts: true, ..shooter }).named("Baton, JS, pages that predict"),
        Trial::new(BatonRust, shooter, &EVERY_TICK),
    ];
    let recording = paced(movement, &["--record", folder]).named("Baton with --record");
    [
        Game { load: shooter, own: shooters, peers: &[Colyseus] },
        Game { load: chatter, own: vec![paced(chatter, &[]).named("Baton")], peers: &[Bun, BunBatching, Colyseus] },
        Game { load: movement, own: vec![paced(movement, &[]).named("Baton"), recording], peers: &[Bun, FloorAtTick] },
    ]
}

pub fn run(options: &Options) -> Result<()> {
    with_folder(|folder| {
        let (mut tables, batons) = (Vec::new(), options.batons()?);
        for Game { load, own, peers } in games(folder, options.rooms) {
            let mut trials = Vec::new();
            for (trial, baton) in own.iter().flat_map(|trial| batons.iter().map(move |baton| (trial, baton))) {
                let file = if batons.len() > 1 { format!(", {}", baton.display()) } else { String::new() };
                trials.push(Trial {
                    name: format!("{}{file}", trial.name),
                    baton: Some(baton.clone()),
                    ..trial.clone()
                });
            }
            trials.extend(peers.iter().map(|&peer| Trial::new(peer, load, &[])));
            trials.retain(|trial| options.wants(&format!("{load} {}", trial.name)));
            let runs = Trial::run_all(&trials.iter().collect::<Vec<_>>(), options)?;
            let table: Table = trials.into_iter().zip(runs).collect();
            if !table.is_empty() {
                print(load, &table, peers[0]);
                tables.push((load, table));
            }
        }
        let path = options.chart.display();
        std::fs::write(&options.chart, chart::draw(&tables)).with_context(|| format!("cannot write {path}"))?;
        eprintln!("The chart is in {path}");
        Ok(())
    })
}

/// A kind of traffic, and its figures in a run.
type Traffic = (&'static str, fn(&Run) -> Arrivals);

fn print(load: Load, table: &Table, base: Server) {
    let traffic: &[Traffic] = match load {
        Load { steers: true, .. } => &[("Shots", |run| run.events)],
        Load { messages: 0, .. } => &[("Moves", |run| run.moves)],
        _ => &[("Moves", |run| run.moves), ("Messages", |run| run.events)],
    };
    let times = format!("× {}", base.name());
    let latencies: String = traffic.iter().map(|(name, _)| format!(" {name} seen, % | p50 ms | p99 ms |")).collect();
    println!(
        "\n### {load}\n\n| Server | CPU µs per player-second | {times} | Kernel % | MiB | {times} | Bytes/s down | {times} \
         |{latencies} Core %, server / generator |\n|---|{}",
        "--:|".repeat(8 + 3 * traffic.len())
    );
    for (trial, runs) in table {
        let ratio = |figure: fn(&Run) -> f64| {
            let base = table.iter().find(|(trial, _)| trial.server == base).map(|(_, runs)| runs.median(figure));
            cell(runs.median(figure) / base.unwrap_or(f64::NAN), 2)
        };
        let mut cells = vec![
            trial.name.clone(),
            runs.cpu(),
            ratio(|run| run.cpu),
            runs.cell(|run| 100.0 * run.kernel_share, 0),
            runs.cell(|run| run.memory_mib, 1),
            ratio(|run| run.memory_mib),
            runs.cell(|run| run.bytes, 0),
            ratio(|run| run.bytes),
        ];
        for (_, arrivals) in traffic {
            cells.push(runs.cell(|run| arrivals(run).seen_percent, 1));
            cells.push(runs.cell(|run| arrivals(run).p50_ms, 1));
            cells.push(runs.cell(|run| arrivals(run).p99_ms, 1));
        }
        println!("| {} | {} |", cells.join(" | "), runs.busy());
    }
}
