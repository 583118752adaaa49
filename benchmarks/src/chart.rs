//! The comparison as an SVG: for each load, a row of bar charts.

use crate::load::{Load, Protocol};
use crate::server::Server;
use crate::trial::{Run, Table};

type Figure = (&'static str, fn(&Run) -> f64);

const FIGURES: [Figure; 4] = [
    ("CPU, µs per player-second", |run| run.cpu),
    ("Memory, MiB", |run| run.memory_mib),
    ("Download, kB/s per player", |run| run.bytes / 1000.0),
    ("Latency p99, ms", |run| if run.events.p99_ms.is_nan() { run.moves.p99_ms } else { run.events.p99_ms }),
];

const NAMES: usize = 270;
const PANEL: usize = 185;
const LONGEST_BAR: f64 = 125.0;
const LINE: usize = 19;

pub fn draw(tables: &[(Load, Table)]) -> String {
    let mut shapes = Vec::new();
    let mut y = 0;
    for (load, table) in tables {
        y += 2 * LINE;
        shapes.push(format!(r#"<text x="12" y="{y}" font-weight="bold">{load}</text>"#));
        for (row, (trial, _)) in table.iter().enumerate() {
            shapes.push(format!(r#"<text x="12" y="{}">{}</text>"#, y + (row + 1) * LINE, trial.name));
        }
        for (column, figure) in FIGURES.iter().enumerate() {
            shapes.extend(panel(NAMES + column * PANEL, y, column == 0, figure, table));
        }
        y += table.len() * LINE;
    }
    let (width, height) = (NAMES + FIGURES.len() * PANEL, y + 5 * LINE / 2);
    let key = "Shorter is better. A + marks a server that had filled its core. The floor is bare TCP that does no work. Latency is that of shots, messages and moves.";
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2430">
<title>Baton beside other relays</title>
<rect width="100%" height="100%" rx="8" fill="#fff"/>
{}
<text x="12" y="{}" fill="#5b6472">{key}</text>
</svg>
"##,
        shapes.join("\n"),
        height - LINE * 3 / 4,
    )
}

fn panel(x: usize, y: usize, is_cpu: bool, (title, figure): &Figure, table: &Table) -> Vec<String> {
    // Only the floor's CPU means anything.
    let shown =
        || table.iter().enumerate().filter(|(_, (trial, _))| is_cpu || trial.server.protocol() != Protocol::Bare);
    let largest = shown().map(|(_, (_, runs))| runs.median(*figure)).fold(0.0, f64::max);
    let bars = shown().map(|(row, (trial, runs))| {
        let (value, y) = (runs.median(*figure), y + (row + 1) * LINE);
        let (length, decimals) = (LONGEST_BAR * value / largest, usize::from(value < 10.0));
        let colour = match trial.server {
            Server::BatonBinary | Server::BatonPlain | Server::BatonRust => "#e8590c",
            Server::FloorOnArrival | Server::FloorAtTick => "#d0d5dd",
            _ => "#7b8698",
        };
        let mark = if is_cpu && runs.is_saturated() { "+" } else { "" };
        format!(
            r#"<rect x="{x}" y="{}" width="{length:.0}" height="13" rx="2" fill="{colour}"/><text x="{:.0}" y="{y}">{value:.decimals$}{mark}</text>"#,
            y - 11,
            x as f64 + length + 5.0,
        )
    });
    [format!(r##"<text x="{x}" y="{y}" fill="#5b6472">{title}</text>"##)].into_iter().chain(bars).collect()
}
