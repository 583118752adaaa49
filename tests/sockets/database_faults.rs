//! Relays that are killed while players trade, and databases that are down, slow or full.

use std::time::{Duration, Instant};

use baton_client::{Code, Room, SHARED, SendOptions, Status};
use tokio::time::sleep;

use crate::support::market::{Market, as_player, saved, trade};
use crate::support::{Folder, PATIENCE, Postgres, Proxy, Relay, meanwhile, number, play};

const TRADERS: [&str; 4] = ["ann", "bo", "cy", "di"];
const OFTEN: [&str; 2] = ["--checkpoint-interval", "50"];
/// On a busy machine, few trades are stored before a kill. So up to this many more follow, each later than the last.
const SPARE_KILLS: u32 = 30;

#[tokio::test]
async fn in_sqlite_no_coin_is_lost_or_doubled_in_200_kills() {
    let folder = Folder::new();
    survives_kills(&Market::at(&format!("sqlite:{}/game.db", folder.path())), 200).await;
}

/// `$KILLS` makes it longer.
#[tokio::test]
async fn in_postgres_no_coin_is_lost_or_doubled_in_kills() {
    let postgres = Postgres::start().await;
    survives_kills(&Market::at(&postgres.url()), std::env::var("KILLS").map_or(30, |kills| kills.parse().unwrap()))
        .await;
}

/// A kill comes at any moment: while rooms wake, while players move between them, and while they trade.
async fn survives_kills(market: &Market, kills: u32) {
    market.database.prepare().await.unwrap();
    let (mut random, mut rooms, mut stored) = (fastrand::Rng::new(), ["den"; 4], [0.0; 4]);
    println!("The seed is {}.", random.get_seed());
    let (mut oldest_lost, mut cut_short) = (Duration::ZERO, 0);
    for kill in 0..kills + SPARE_KILLS {
        if kill >= kills && cut_short > 0 && !stored.contains(&0.0) {
            break;
        }
        let within_ms = 100 * u64::from(1 + kill.saturating_sub(kills));
        let relay = market.relay(&OFTEN);
        if random.u8(..3) == 0 {
            rooms[random.usize(..4)] = ["den", "inn"][random.usize(..2)];
        }
        let mut players = [0, 1, 2, 3].map(|at| as_player(TRADERS[at], rooms[at]).connect(&relay.url()).unwrap());
        // For each player: when it saw which count of its trades.
        let (started, mut seen) = (Instant::now(), [(); 4].map(|()| Vec::new()));
        let mut kill_at = (kill % 4 == 3).then(|| started + Duration::from_millis(random.u64(..within_ms)));
        while kill_at.is_none_or(|at| Instant::now() < at) {
            assert!(started.elapsed() < PATIENCE, "nobody trades");
            for (at, player) in players.iter_mut().enumerate() {
                player.update();
                assert_ne!(player.status(), Status::Closed, "{:?}", player.error());
                if player.status() == Status::Live {
                    assert_eq!(number(player, player.id(), "stake"), Some(saved(player, "staked")));
                    seen[at].push((Instant::now(), saved(player, "trades")));
                    player.send("trade", (), SendOptions::default()).unwrap();
                    player.flush();
                }
            }
            if seen.iter().zip(stored).any(|(seen, stored)| seen.last().is_some_and(|last| last.1 > stored)) {
                kill_at.get_or_insert_with(|| Instant::now() + Duration::from_millis(random.u64(..within_ms)));
            }
            sleep(Duration::from_millis(10)).await;
        }
        let killed_at = Instant::now();
        drop(relay);

        for (at, trader) in TRADERS.iter().enumerate() {
            let (saved, score, _) = market.stored(trader).await;
            assert_eq!(saved.unwrap_or_default().number("trades"), score, "saved data and the board agree");
            assert!(std::mem::replace(&mut stored[at], score) <= score, "what was stored stays");
            if let Some((seen_at, _)) = seen[at].iter().find(|(_, trades)| *trades > score) {
                (oldest_lost, cut_short) = (oldest_lost.max(killed_at - *seen_at), cut_short + 1);
            }
        }
    }
    println!("{stored:?} trades were stored. The oldest that a kill took was seen {oldest_lost:?} before it.");
    assert!(cut_short > 0 && stored.iter().all(|&trades| trades > 0.0), "the kills came in the midst of trading");

    let (relay, mut gold, mut trades) = (market.relay(&OFTEN), 0.0, 0.0);
    for trader in TRADERS {
        drop(relay.join(as_player(trader, "bank")).await);
    }
    for trader in TRADERS {
        market.is_free(trader).await;
        let (saved, score, _) = market.stored(trader).await;
        (gold, trades) = (gold + saved.unwrap().number("gold"), trades + score);
    }
    assert_eq!(gold, 400.0);
    assert_eq!(market.database.take_due_posts(1 << 20, PATIENCE).await.unwrap().len() as f64, trades);
}

/// The room goes on ticking and trading while the relay says that it cannot save.
async fn plays_unsaved(relay: &Relay, player: &mut Room) {
    trade(player, 1).await;
    meanwhile([player], relay.metric_when("baton_unsaved_rooms", |rooms| rooms > 0.0)).await;
    assert_eq!(relay.get("/health").await["problems"][0], "store");
    let ticks = number(player, SHARED, "ticks").unwrap();
    play("ticks go on", [player], |[player]| number(player, SHARED, "ticks") > Some(ticks + 30.0)).await;
    trade(player, 2).await;
}

#[tokio::test]
async fn while_postgres_is_down_play_goes_on_joins_are_refused_and_nothing_is_lost() {
    let mut postgres = Postgres::start().await;
    let market = Market::at(&postgres.url());
    let relay = market.relay(&OFTEN);
    let mut ann = relay.join(as_player("ann", "den")).await;
    trade(&mut ann, 2).await;
    meanwhile([&mut ann], market.has_trades("ann", 2.0)).await;

    postgres.kill();
    let (refusal, ()) = tokio::join!(relay.refusal(as_player("bo", "den")), plays_unsaved(&relay, &mut ann));
    assert!(refusal.code == Code::Refused && refusal.message.contains("saved data"), "{refusal}");
    relay.get_when("/ready", |answer| answer["ready"] == false).await;
    // The room ends before the database is back.
    drop(ann);
    relay.get_when("/health", |health| health["connections"] == 0).await;

    postgres.restart().await;
    market.has_trades("ann", 5.0).await;
    assert_eq!(saved(&relay.join(as_player("ann", "inn")).await, "gold"), 100.0);
    relay.get_when("/health", |health| health["status"] == "ok").await;
}

#[tokio::test]
async fn a_join_whose_saved_data_does_not_come_is_refused() {
    let postgres = Postgres::start().await;
    let relay = Market::at(&postgres.url()).relay(&OFTEN);
    let mut ann = relay.join(as_player("ann", "den")).await;
    postgres.ask("ALTER TABLE baton_players RENAME TO elsewhere");
    let refusal = meanwhile([&mut ann], relay.refusal(as_player("bo", "den"))).await;
    assert!(refusal.code == Code::Refused && refusal.message.contains("saved data"), "{refusal}");
    relay.logged("did not come in time").await;
}

#[tokio::test]
async fn a_postgres_that_stops_answering_delays_no_tick_and_counts_no_save_twice() {
    let postgres = Postgres::start().await;
    let (market, proxy) = (Market::at(&postgres.url()), Proxy::to(([127, 0, 0, 1], postgres.port).into()).await);
    let relay = Market::at(&Postgres::url_at(proxy.address.port())).relay(&OFTEN);
    let mut ann = relay.join(as_player("ann", "den")).await;
    proxy.hold_answers(true);
    plays_unsaved(&relay, &mut ann).await;
    proxy.hold_answers(false);
    meanwhile([&mut ann], market.has_trades("ann", 3.0)).await;

    // The connection breaks while a commit is being carried out, so the relay cannot know that it was.
    postgres.ask(
        "CREATE FUNCTION linger() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END' LANGUAGE plpgsql;
        CREATE CONSTRAINT TRIGGER slow AFTER UPDATE ON baton_scores INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION linger()",
    );
    trade(&mut ann, 1).await;
    let committing = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    let mut is_late = false;
    while !is_late && postgres.ask(committing) == "0" {
        is_late = market.stored("ann").await.1 == 4.0;
        ann.update();
    }
    proxy.cut();
    trade(&mut ann, 1).await;
    meanwhile([&mut ann], market.has_trades("ann", 5.0)).await;
    assert_eq!(postgres.ask("SELECT count(*) FROM baton_posts"), "5");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_under_sqlite_delays_no_tick_and_loses_nothing() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}/game.db", folder.path()));
    // With this signal ignored, a write past the limit on a file's size fails as one to a full disk does.
    let (baton, mut shell) = (market.command(&OFTEN), std::process::Command::new("sh"));
    shell.args(["-c", "trap '' XFSZ; exec \"$0\" \"$@\""]).arg(baton.get_program()).args(baton.get_args());
    let relay = Relay::run(shell.envs(baton.get_envs().filter_map(|(name, value)| Some((name, value?)))));
    let limit =
        |bytes| rlimit::prlimit(relay.pid() as i32, rlimit::Resource::FSIZE, Some((bytes, rlimit::INFINITY)), None);
    let mut ann = relay.join(as_player("ann", "den")).await;
    limit(0).unwrap();
    plays_unsaved(&relay, &mut ann).await;
    limit(rlimit::INFINITY).unwrap();
    meanwhile([&mut ann], market.has_trades("ann", 3.0)).await;
    meanwhile([&mut ann], relay.get_when("/health", |health| health["status"] == "ok")).await;
}

#[tokio::test]
async fn of_two_relays_that_play_one_room_only_the_later_is_heard() {
    let folder = Folder::new();
    let market = Market::at(&format!("sqlite:{}/game.db", folder.path()));
    let (old, new) = (market.relay(&OFTEN), market.relay(&OFTEN));
    let mut stale = old.join(as_player("ann", "den")).await;
    trade(&mut stale, 1).await;
    meanwhile([&mut stale], market.has_trades("ann", 1.0)).await;
    let mut ann = new.join(as_player("ann", "den")).await;
    old.logged("another relay has taken the room").await;
    trade(&mut ann, 2).await;
    meanwhile([&mut ann], market.has_trades("ann", 3.0)).await;
}
