//! What JavaScript rules cost: a tick of each scene, and slow rules to their neighbours.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use baton_client::{ClientEvent, Join, Room, SendOptions, Status, Target, Value};

use crate::load::Load;
use crate::options::Options;
use crate::process::{live_seconds, pin_to};
use crate::server::{Running, Server};
use crate::trial::cell;

/// The title, the file in `rules/`, the room's name, which tells that file what to do, and the number of players.
const SCENES: [(&str, &str, &str, usize); 12] = [
    ("Nothing", "scenes.js", "empty", 1),
    ("2,000 entities stand still", "scenes.js", "still 2000", 1),
    ("200 entities move, by assignment", "scenes.js", "assign 200", 1),
    ("2,000 entities move, by assignment", "scenes.js", "assign 2000", 1),
    ("200 entities move, by `set`", "scenes.js", "set 200", 1),
    ("2,000 entities move, by `set`", "scenes.js", "set 2000", 1),
    ("`relevant` for 8 players and 100 entities", "relevant.js", "rocks 100", 8),
    ("`relevant` for 8 players and 1,000 entities", "relevant.js", "rocks 1000", 8),
    ("One of 1,000 strokes is read", "scenes.js", "strokes 1000", 1),
    ("A key is written beside 3,000 arrays", "scenes.js", "arrays 3000", 1),
    ("A number is written beside 2 MB of bytes", "scenes.js", "bytes 2000000", 1),
    ("A number is written beside 1 kB of bytes", "scenes.js", "bytes 1000", 1),
];

/// Twice the cores that the relay is given.
const SLOW_ROOMS: usize = 4;
const WARM_UP: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(30);

pub fn run(options: &Options) -> Result<()> {
    print_ticks(options)?;
    if options.wants("slow rooms") {
        print_round_trips(options)?;
    }
    Ok(())
}

fn print_ticks(options: &Options) -> Result<()> {
    let scenes: Vec<_> = SCENES.into_iter().filter(|(title, ..)| options.wants(&format!("tick {title}"))).collect();
    if !scenes.is_empty() {
        print_head("Every tick; the relay's CPU in ms a tick", options)?;
    }
    for (title, file, room, players) in scenes {
        print_row(title, options, |baton| {
            pin_to("1")?;
            let relay = start(baton, "0", file)?;
            let mut players = Players::join(&relay, vec![room.into(); players])?;
            players.play_for(WARM_UP)?;
            let mut used = |time| {
                players.play_for(time)?;
                anyhow::Ok((players.call()?.as_f64().context("no count of ticks")?, live_seconds(relay.pid())?))
            };
            let (before, after) = (used(Duration::ZERO)?, used(Duration::from_secs(options.seconds))?);
            Ok(1000.0 * (after.1 - before.1) / (after.0 - before.0))
        })?;
    }
    Ok(())
}

fn print_round_trips(options: &Options) -> Result<()> {
    print_head("A quiet room's call, on two cores; mean round trip in ms", options)?;
    for (title, slow) in [("Alone".into(), 0), (format!("Beside {SLOW_ROOMS} rooms with ticks of 200 ms"), SLOW_ROOMS)]
    {
        print_row(&title, options, |baton| {
            pin_to("0,1")?;
            let relay = start(baton, "0,1", "slow.js")?;
            let rooms = ["quiet".into()].into_iter().chain((0..slow).map(|number| format!("slow {number}")));
            let mut players = Players::join(&relay, rooms.collect())?;
            players.play_for(WARM_UP)?;
            let (started, mut calls, mut waited) = (Instant::now(), 0, Duration::ZERO);
            while started.elapsed().as_secs() < options.seconds {
                // The pauses differ, so that calls come at every point between two ticks.
                players.play_for(Duration::from_millis(7 * calls % 34))?;
                let asked = Instant::now();
                players.call()?;
                (calls, waited) = (calls + 1, waited + asked.elapsed());
            }
            Ok(1000.0 * waited.as_secs_f64() / calls as f64)
        })?;
    }
    Ok(())
}

fn print_head(title: &str, options: &Options) -> Result<()> {
    let batons: Vec<_> = options.batons()?.iter().map(|baton| baton.display().to_string()).collect();
    println!("\n| {title} | {} |\n|---|{}", batons.join(" | "), "--:|".repeat(batons.len()));
    Ok(())
}

/// Measures each relay in turn, and then again, and prints the medians.
fn print_row(title: &str, options: &Options, measure: impl Fn(&Path) -> Result<f64>) -> Result<()> {
    let batons = options.batons()?;
    let mut figures = vec![Vec::new(); batons.len()];
    for _ in 0..options.rounds {
        for (baton, figures) in batons.iter().zip(&mut figures) {
            figures.push(measure(baton).with_context(|| format!("{title}: {}", baton.display()))?);
        }
    }
    figures.iter_mut().for_each(|figures| figures.sort_by(f64::total_cmp));
    let medians: Vec<_> = figures.iter().map(|figures| cell(figures[figures.len() / 2], 2)).collect();
    println!("| {title} | {} |", medians.join(" | "));
    Ok(())
}

pub fn rules_file(name: &str) -> String {
    format!("{}/rules/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn start(baton: &Path, cores: &str, rules: &str) -> Result<Running> {
    let flags = ["--history".into(), "0".into(), "--game".into(), rules_file(rules)];
    Server::BatonBinary.start(baton, cores, &flags, &Load::new(1, 1, 0))
}

/// Whole clients, which receive all that the rules show them.
struct Players(Vec<Room>);

impl Players {
    /// One player for each name of a room.
    fn join(relay: &Running, rooms: Vec<String>) -> Result<Self> {
        let connect = |room: &String| Join::room(room).connect(&format!("ws://{}", relay.address));
        let mut players = Self(rooms.iter().map(connect).collect::<Result<_, _>>()?);
        while players.0.iter().any(|player| player.status() == Status::Joining) {
            players.update()?;
        }
        Ok(players)
    }

    /// Returns the answer to a call, if one has come.
    fn update(&mut self) -> Result<Option<Value>> {
        sleep(Duration::from_millis(1));
        let mut answer = None;
        for player in &mut self.0 {
            player.flush();
            while let Some(event) = player.poll_event() {
                if let ClientEvent::Reply { result, .. } = event {
                    answer = Some(result?);
                }
            }
            if player.status() == Status::Closed {
                bail!("a player was dropped: {:?}", player.error());
            }
        }
        Ok(answer)
    }

    fn play_for(&mut self, time: Duration) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < time {
            self.update()?;
        }
        Ok(())
    }

    /// The first player calls the rules, and waits for their answer.
    fn call(&mut self) -> Result<Value> {
        self.0[0].call("ask", (), SendOptions::to(Target::Host), PATIENCE)?;
        loop {
            if let Some(answer) = self.update()? {
                return Ok(answer);
            }
        }
    }
}
