//! What matching costs at 1,000 and 10,000 waiting, and what a room on the same relay notices of it.

use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use baton_client::{Join, JoinOptions, Queue, Room, Status};
use baton_internal::matching::{Candidate, QueueRequest, find_matches};
use baton_internal::room::identity_of;
use baton_relay::Config;
use baton_relay::database::{Database, Location};
use futures_util::{SinkExt, StreamExt};
use sqlx::{AnyConnection, AssertSqlSafe, Connection, raw_sql};
use tokio::runtime::Builder;
use tokio_tungstenite::connect_async_with_config;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;

use crate::options::Options;
use crate::process::{Cpu, resident_mib};

const WAITING: [usize; 2] = [1000, 10_000];
/// Timings of one crowd, of which the fastest counts.
const REPEATS: usize = 15;
/// Players who enter the queue at a time.
const AT_ONCE: usize = 50;

pub fn run(options: &Options) -> Result<()> {
    if options.wants("matcher") {
        matcher();
    }
    if !options.wants("room") {
        return Ok(());
    }
    let folder = std::env::temp_dir().join(format!("baton-benchmark-{}", std::process::id()));
    let outcome = room(options, &format!("sqlite:{}/baton.db", folder.display()));
    let _ = std::fs::remove_dir_all(folder);
    outcome
}

/// So many players, in parties of these sizes by turns. Ratings are spread evenly over `spread`, and waits over 20 s.
fn crowd(players: usize, sizes: &[u32], spread: f64) -> Vec<Candidate> {
    let fraction = |at: usize, step: f64| (at as f64 * step).fract();
    let candidate = |(at, &players)| Candidate {
        players,
        rating: spread * fraction(at, 0.618_033_988_7),
        waited: 20.0 * fraction(at, 0.414_213_562_4),
    };
    let parties = players * sizes.len() / sizes.iter().sum::<u32>() as usize;
    sizes.iter().cycle().take(parties).enumerate().map(candidate).collect()
}

fn matcher() {
    let mut queue = Queue::new("squads", 8);
    (queue.teams, queue.rating) = (vec!["1".into(), "2".into()], Some("elo".into()));
    println!("| Who waits for a 4 v 4 | 1,000, ms | 10,000, ms | Ratio | Matches of 10,000 |\n|---|--:|--:|--:|--:|");
    for (title, sizes, spread) in [
        ("Players alone", &[1][..], 2000.0),
        ("Parties of 1 to 4", &[1, 1, 1, 2, 2, 3, 4], 2000.0),
        ("Ratings too far apart to meet", &[1], 1e9),
        ("Only parties of 3, which never fit", &[3], 2000.0),
    ] {
        let (crowds, mut best) = (WAITING.map(|players| crowd(players, sizes, spread)), [f64::MAX; 2]);
        // The crowds take turns, so that the machine's drift falls on both.
        for (crowd, size) in crowds.iter().zip(0..).cycle().take(2 * REPEATS) {
            let started = Instant::now();
            black_box(find_matches(&queue, black_box(crowd)));
            best[size] = best[size].min(started.elapsed().as_secs_f64() * 1000.0);
        }
        let ([few, many], matches) = (best, find_matches(&queue, &crowds[1]).len());
        println!("| {title} | {few:.2} | {many:.2} | {:.1} | {matches} |", many / few);
    }
}

/// It is killed when dropped.
struct Relay(Child);

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn secret(player: usize) -> String {
    format!("{player:016}")
}

async fn give_ratings(url: &str) -> Result<()> {
    Database::new(Location::parse(url).map_err(anyhow::Error::msg)?, "", (&Config::default()).into()).prepare().await?;
    let row = |player: usize| -> Result<String> {
        let identity = identity_of(None, Some(&secret(player).into()))?.context("a guest has an identity")?;
        Ok(format!("('', '{identity}', '{{\"elo\": {}}}')", player * 1000))
    };
    let rows = (0..WAITING[1]).map(row).collect::<Result<Vec<_>>>()?.join(",");
    let insert = AssertSqlSafe(format!("INSERT INTO baton_players (game, identity, data) VALUES {rows}"));
    Ok(raw_sql(insert).execute(&mut AnyConnection::connect(url).await?).await.map(drop)?)
}

/// Enters the queue, and then reads its reports and answers its pings until the relay ends.
async fn enter(url: String, player: usize, waiting: Arc<AtomicUsize>) -> Result<()> {
    let mut options = JoinOptions::default();
    options.guest = Some(secret(player).into());
    let hello = QueueRequest { queue: "ranked".into(), party: None }.to_hello(&options, &secret(player));
    let mut socket =
        connect_async_with_config(url, Some(WebSocketConfig::default().read_buffer_size(256)), true).await?.0;
    socket.send(hello.into()).await?;
    while !socket.next().await.context("the queue has closed")??.is_text() {}
    waiting.fetch_add(1, Relaxed);
    tokio::spawn(async move {
        while let Some(Ok(_)) = socket.next().await {}
        waiting.fetch_sub(1, Relaxed);
    });
    Ok(())
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Plays until `done`. Returns the milliseconds between one tick's arrival and the next's, sorted.
fn tick_gaps(room: &mut Room, done: impl Fn() -> bool) -> Result<Vec<f64>> {
    let (mut gaps, mut last) = (Vec::new(), None::<(f64, Instant)>);
    while !done() {
        thread::park_timeout(room.idle_for().unwrap_or(Duration::MAX).min(Duration::from_millis(50)));
        room.update();
        ensure!(room.status() != Status::Closed, "the room has closed: {:?}", room.error());
        let ticks = room.shared().number("ticks");
        if last.is_none_or(|(seen, _)| seen != ticks) {
            gaps.extend(last.replace((ticks, Instant::now())).map(|(_, at)| at.elapsed().as_secs_f64() * 1000.0));
        }
    }
    gaps.sort_by(f64::total_cmp);
    Ok(gaps)
}

fn room(options: &Options, database: &str) -> Result<()> {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    runtime.block_on(give_ratings(database))?;
    let mut command = Command::new(&options.batons()?[0]);
    command.args(["--host", "127.0.0.1", "--port", "0", "--log", "warn", "--database", database, "--game"]);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("rules/queued.js"));
    let (mut relay, mut greeting) = (Relay(command.stdout(Stdio::piped()).spawn()?), String::new());
    BufReader::new(relay.0.stdout.take().context("no output")?).read_line(&mut greeting)?;
    let url = greeting.split_whitespace().last().context("the relay did not start")?.replace("http", "ws") + "/ws";
    let mut room = Join::room("a").waker(Waker::from(Arc::new(Unpark(thread::current())))).connect(&url)?;

    println!(
        "\n| Waiting | Between a room's ticks, median ms | p99 | Longest | Relay's CPU, % of a core | Memory, MiB |"
    );
    println!("|--:|--:|--:|--:|--:|--:|");
    let (waiting, pid) = (Arc::new(AtomicUsize::new(0)), relay.0.id());
    for count in [0].into_iter().chain(WAITING) {
        let (url, counter) = (url.clone(), waiting.clone());
        let newcomers = futures_util::stream::iter(waiting.load(Relaxed)..count);
        let entering =
            newcomers.map(move |player| enter(url.clone(), player, counter.clone())).buffer_unordered(AT_ONCE);
        let (entered, warm_at) = (runtime.spawn(entering.collect::<Vec<_>>()), Instant::now() + Duration::from_secs(1));
        tick_gaps(&mut room, || entered.is_finished() && Instant::now() > warm_at)?;
        runtime.block_on(entered)?.into_iter().collect::<Result<()>>()?;

        let (started, before) = (Instant::now(), Cpu::of(pid)?);
        let gaps = tick_gaps(&mut room, || started.elapsed().as_secs() >= options.seconds)?;
        let cpu = 100.0 * Cpu::of(pid)?.since(before).total() / started.elapsed().as_secs_f64();
        ensure!(
            waiting.load(Relaxed) == count && !gaps.is_empty(),
            "players have left the queue, or the room stands still"
        );
        let [median, p99, longest] = [50, 99, 100].map(|percent| gaps[(gaps.len() - 1) * percent / 100]);
        println!("| {count} | {median:.1} | {p99:.1} | {longest:.1} | {cpu:.0} | {:.0} |", resident_mib(pid)?);
    }
    Ok(())
}
