//! Baton by itself: default settings, overload, fairness, scaling, and what the options cost.

use anyhow::Result;

use crate::compare::LIKE_THE_PEERS;
use crate::load::Load;
use crate::options::Options;
use crate::process::with_folder;
use crate::server::Server::{BatonBinary, BatonPlain};
use crate::trial::{Trial, cell};

const THOUSAND: Load = Load::new(125, 8, 20);

/// Each group's first trial is what the others' CPU is compared with.
fn groups(folder: &str) -> Vec<Vec<(&'static str, Trial)>> {
    let default = |server, load| Trial::new(server, load, &[]);
    let paced = |load| Trial::new(BatonBinary, load, &LIKE_THE_PEERS);
    let thousand_with = |flags: &[&str]| Trial::new(BatonBinary, THOUSAND, &[&LIKE_THE_PEERS[..2], flags].concat());
    let (light, quiet) = (Load::new(10, 8, 20), Load::new(1, 8, 20));
    let state = format!("{folder}/state");
    vec![
        vec![
            ("Defaults, 10 rooms of 8", default(BatonBinary, light)),
            ("Defaults, 10 rooms of 8, plain", default(BatonPlain, light)),
        ],
        vec![
            ("Defaults, 125 rooms of 8", default(BatonBinary, THOUSAND)),
            ("Defaults, overloaded by 200 rooms of 8", default(BatonPlain, Load::new(200, 8, 20))),
        ],
        vec![
            ("Defaults, a quiet room alone", default(BatonBinary, quiet)),
            (
                "Defaults, a quiet room beside one of 256",
                Trial { beside: Some(Load::new(1, 256, 20)), ..default(BatonBinary, quiet) },
            ),
        ],
        vec![("12 rooms of 8", paced(Load::new(12, 8, 20))), ("120 rooms of 8", paced(Load::new(120, 8, 20)))],
        vec![
            ("5 rooms of 8, 80 entities in each", paced(Load { entities: 9, ..Load::new(5, 8, 20) })),
            ("5 rooms of 8, 800 entities in each", paced(Load { entities: 99, ..Load::new(5, 8, 20) })),
        ],
        vec![
            ("125 rooms of 8", paced(THOUSAND)),
            ("125 rooms of 8, with a message a second from each", paced(Load { messages: 1, ..THOUSAND })),
            ("125 rooms of 8 on two cores", Trial { two_cores: true, ..paced(THOUSAND) }),
            ("125 rooms of 8 with the inspector's history", thousand_with(&[])),
            (
                "125 rooms of 8 with `--state`",
                thousand_with(&["--history", "0", "--state", &state, "--keep-checkpoint", "1"]),
            ),
        ],
        vec![
            ("Defaults, 10,000 idle sessions", default(BatonBinary, Load::new(1250, 8, 0))),
            ("Defaults, 10,000 idle plain connections", default(BatonPlain, Load::new(1250, 8, 0))),
        ],
    ]
}

pub fn run(options: &Options) -> Result<()> {
    with_folder(|folder| print(folder, options))
}

fn print(folder: &str, options: &Options) -> Result<()> {
    println!(
        "\n| Trial | CPU µs per player-second | × first | MiB | Seen % | p50 ms | p99 ms | Core %, server / generator |\n\
         |---|{}",
        "--:|".repeat(7)
    );
    for mut group in groups(folder) {
        group.retain(|(title, _)| options.wants(title));
        let all = Trial::run_all(&group.iter().map(|(_, trial)| trial).collect::<Vec<_>>(), options)?;
        for ((title, _), runs) in group.iter().zip(&all) {
            let cells = [
                title.to_string(),
                runs.cpu(),
                cell(runs.median(|run| run.cpu) / all[0].median(|run| run.cpu), 2),
                runs.cell(|run| run.memory_mib, 1),
                runs.cell(|run| run.moves.seen_percent, 1),
                runs.cell(|run| run.moves.p50_ms, 1),
                runs.cell(|run| run.moves.p99_ms, 1),
                runs.busy(),
            ];
            println!("| {} |", cells.join(" | "));
        }
    }
    Ok(())
}
