//! The database's own promises, on real SQLite and real PostgreSQL.

use std::collections::HashMap;
use std::time::Duration;

use baton_client::fields;
use baton_internal::rules::{Keep, Post, Score};
use baton_relay::Config;
use baton_relay::database::{
    Archive, Ban, Database, Deletion, Failure, Fence, Location, Quotas, RoomRow, RoomWrite, Save, Taken, unix_millis,
};
use futures_util::future::join_all;

use crate::support::{Folder, Postgres};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn sqlite_keeps_its_promises() {
    let folder = Folder::new();
    keeps_its_promises(&format!("sqlite:{}/a folder/100%.db", folder.path())).await;
}

#[tokio::test]
async fn postgres_keeps_its_promises() {
    let postgres = Postgres::start().await;
    keeps_its_promises(&postgres.url()).await;
}

/// Each part plays another game, so this also shows that games share nothing.
async fn keeps_its_promises(url: &str) {
    let mut quotas = Quotas::from(&Config::default());
    (quotas.address_rooms, quotas.posts.0) = ((2, 100), 20);
    let game = |name| Database::new(Location::parse(url).unwrap(), name, quotas.clone());
    only_the_latest_holder_writes_and_no_save_counts_twice(&game("")).await;
    one_room_holds_a_player(&game("players")).await;
    a_failed_room_waits_for_a_join_and_does_without_data_that_has_moved_on(&game("failed")).await;
    each_keep_keeps_what_it_says(&game("keeps")).await;
    ranks_are_those_of_a_sorted_list(&game("ranks")).await;
    each_post_goes_to_one_taker_until_it_is_finished(&game("posts")).await;
    rooms_that_persist_are_limited_listed_and_woken(&game("sleepers")).await;
    bans_last_as_long_as_they_say(&game("bans")).await;
    only_bans_that_have_run_out_are_swept(|| game("swept")).await;
}

fn fence(room: &str, number: i64) -> Fence {
    Fence { room: room.into(), number }
}

fn save(number: i64) -> Save {
    Save { number, at: unix_millis(), ..Save::default() }
}

fn score(board: &str, identity: &str, value: f64, keep: Keep) -> Score {
    Score { board: board.into(), identity: identity.into(), name: identity.to_uppercase(), value, keep }
}

async fn board(db: &Database, board: &str, limit: u32, around: Option<&str>) -> Vec<(i64, String, f64)> {
    let entries = db.scores(board, limit, around).await.unwrap();
    entries.into_iter().map(|entry| (entry.rank, entry.identity, entry.value)).collect()
}

async fn only_the_latest_holder_writes_and_no_save_counts_twice(db: &Database) {
    let (old, new) = (fence("den", 1), fence("den", 2));
    assert!(db.claim(&old).await.unwrap().is_none());
    let row = RoomRow { checkpoint: vec![0, 1, 255], wake_at: i64::MAX / 2, ..RoomRow::default() };
    let first = Save { room: RoomWrite::Replace(row), scores: vec![score("wins", "ann", 1.0, Keep::Sum)], ..save(1) };
    db.save(&old, &first).await.unwrap();
    db.save(&old, &first).await.unwrap();
    assert_eq!(db.claim(&new).await.unwrap().unwrap().checkpoint, Some(vec![0, 1, 255]));
    assert!(matches!(db.save(&old, &Save { number: 2, ..first }).await, Err(Failure::Fenced)));
    assert_eq!(board(db, "wins", 10, None).await, [(1, "ann".into(), 1.0)]);
    db.set_aside(&new).await.unwrap();
    assert_eq!(db.claim(&new).await.unwrap().unwrap().checkpoint, None);
}

async fn one_room_holds_a_player(db: &Database) {
    let (den, inn, ann) = (fence("den", 1), fence("inn", 1), ["ann".to_owned()]);
    let gold = |gold: i64| vec![("ann".to_owned(), fields! { "gold" => gold, "note" => "a\0é" })];
    assert_eq!(db.take(&den, &ann, 0).await.unwrap(), [Taken::Data(fields! {})]);
    assert_eq!(db.take(&inn, &ann, 0).await.unwrap(), [Taken::HeldBy("den".into())]);
    let scores = vec![score("wins", "ann", 1.0, Keep::Sum)];
    let forged = Save { players: gold(99), scores: scores.clone(), ..save(1) };
    assert!(matches!(db.save(&inn, &forged).await, Err(Failure::Fenced)));
    assert_eq!(db.delete_player("ann").await.unwrap(), Deletion::HeldBy("den".into()));

    db.save(&den, &Save { players: gold(5), released: ann.to_vec(), scores, ..save(1) }).await.unwrap();
    let stored = db.player("ann").await.unwrap();
    assert_eq!((stored.saved, stored.room, stored.scores[0].1.value), (Some(gold(5).remove(0).1), None, 1.0));
    assert_eq!(db.delete_player("ann").await.unwrap(), Deletion::Done);
    assert_eq!(db.player("ann").await.unwrap(), Default::default());
}

async fn a_failed_room_waits_for_a_join_and_does_without_data_that_has_moved_on(db: &Database) {
    let both = ["ann".to_owned(), "bo".to_owned()];
    let gold = |who: &[String]| who.iter().map(|it| (it.clone(), fields! { "gold" => 5 })).collect();
    let (den, inn) = (fence("den", 1), fence("inn", 1));
    db.take(&den, &both, 0).await.unwrap();
    let row = RoomRow { checkpoint: vec![1], identities: both.to_vec(), wake_at: unix_millis(), ..RoomRow::default() };
    let last = Save { room: RoomWrite::Replace(row), players: gold(&both), ..save(1) };
    db.save(&den, &last).await.unwrap();
    db.save(&den, &Save { room: RoomWrite::Keep { wake_at: 0 }, released: both.to_vec(), ..save(2) }).await.unwrap();

    db.take(&inn, &both[..1], 0).await.unwrap();
    let row = RoomRow { checkpoint: vec![2], wake_at: 1, ..RoomRow::default() };
    let (room, released) = (RoomWrite::Replace(row), both[..1].to_vec());
    db.save(&inn, &Save { room, players: gold(&both[..1]), released, at: last.at + 1, ..save(1) }).await.unwrap();
    assert_eq!(db.due_rooms().await, ["inn"]);
    let players = db.claim(&fence("den", 2)).await.unwrap().unwrap().players;
    assert_eq!(players, [("bo".to_owned(), Taken::Data(fields! { "gold" => 5 }))]);
}

async fn each_keep_keeps_what_it_says(db: &Database) {
    let keeps = [(Keep::Highest, 7.0), (Keep::Lowest, -2.5), (Keep::Sum, 8.5), (Keep::Last, 1.0)];
    for (number, value) in (1..).zip([3.0, 7.0, -2.5, 1.0]) {
        let scores = keeps.iter().map(|(keep, _)| score(keep.as_str(), "ann", value, *keep)).collect();
        db.save(&fence("den", 1), &Save { scores, ..save(number) }).await.unwrap();
    }
    for (number, (keep, kept)) in (5..).zip(keeps) {
        let scores = vec![score(keep.as_str(), "al", kept, keep), score(keep.as_str(), "bo", 0.0, keep)];
        db.save(&fence("den", 1), &Save { scores, ..save(number) }).await.unwrap();
        let expected = [(1, "ann".into(), kept), (2, "al".into(), kept), (3, "bo".into(), 0.0)];
        assert_eq!(board(db, keep.as_str(), 10, None).await, expected);
        assert_eq!(board(db, keep.as_str(), 2, Some("bo")).await, expected[1..]);
    }
    assert_eq!(board(db, "sum", 10, Some("nobody")).await, []);
    assert_eq!(board(db, "no\0board", 10, None).await, []);
}

/// The board grows until its bucket is cut, and then the upper one drains until it is joined to the lower.
async fn ranks_are_those_of_a_sorted_list(db: &Database) {
    let (mut random, mut list) = (fastrand::Rng::with_seed(1), HashMap::<String, (f64, usize)>::new());
    let mut count = 0;
    for (number, values) in [(1, 0..40), (2, -40..0)] {
        let mut players: Vec<_> = (0..1100).map(|player| format!("p{player}")).collect();
        players.retain(|player| list.get(player).is_none_or(|(value, _)| *value >= 22.0));
        let scores: Vec<_> =
            players.iter().map(|player| score("last", player, random.i32(values.clone()).into(), Keep::Last)).collect();
        for score in &scores {
            count += 1;
            list.insert(score.identity.clone(), (score.value, count));
        }
        db.save(&fence("den", 1), &Save { scores, ..save(number) }).await.unwrap();
        db.delete_player(&players[0]).await.unwrap();
        list.remove(&players[0]);

        let mut sorted: Vec<_> = list.iter().collect();
        sorted.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let sorted: Vec<_> = (1..).zip(sorted).map(|(rank, (who, (value, _)))| (rank, who.clone(), *value)).collect();
        assert_eq!(board(db, "last", 2000, None).await, sorted);
        for at in (0..sorted.len()).step_by(37).chain([sorted.len() - 1]) {
            let first = at.saturating_sub(2).min(sorted.len() - 5);
            assert_eq!(board(db, "last", 5, Some(&sorted[at].1)).await, sorted[first..first + 5]);
        }
    }
}

async fn each_post_goes_to_one_taker_until_it_is_finished(db: &Database) {
    let posts = (0..20).map(|number| Post { name: "result".into(), payload: number.into() }).collect();
    db.save(&fence("den", 1), &Save { posts, ..save(1) }).await.unwrap();
    db.posted().await;
    assert!(db.is_outbox_full());
    let mut taken = Vec::new();
    while taken.len() < 20 {
        taken.extend(join_all([(); 4].map(|()| db.take_due_posts(3, HOUR))).await.into_iter().flat_map(Result::unwrap));
    }
    taken.sort_by(|a, b| a.id.cmp(&b.id));
    assert!(taken.iter().map(|post| post.payload.clone()).eq((0..20).map(|number| number.to_string())));
    assert!(db.next_post_at().await.unwrap().unwrap() > unix_millis());

    for post in &taken[..2] {
        db.retry_post(&post.id, Duration::ZERO).await.unwrap();
    }
    db.finish_post(&taken[0].id).await.unwrap();
    let again = db.take_due_posts(10, HOUR).await.unwrap();
    assert_eq!(again.iter().map(|post| (&post.id, post.attempts)).collect::<Vec<_>>(), [(&taken[1].id, 2)]);
    assert!(!db.is_outbox_full());
}

async fn rooms_that_persist_are_limited_listed_and_woken(db: &Database) {
    let sleep = async |room, address: &str, bytes, wake_at| {
        let (checkpoint, address) = (vec![0; bytes], Some(address.to_owned()));
        let row = RoomRow { checkpoint, persists: true, asleep: true, address, wake_at, ..RoomRow::default() };
        db.save(&fence(room, 1), &Save { room: RoomWrite::Replace(row), ..save(1) }).await.unwrap()
    };
    let refusal = async |address| db.persist_refusal(Some(address)).await.unwrap().map(|error| error.message);
    let later = unix_millis() + 3_600_000;
    assert!(!sleep("a", "one", 10, later).await && refusal("one").await.is_none());
    assert!(!sleep("b", "one", 10, later).await && refusal("one").await.unwrap().contains("limited to 2"));
    assert!(sleep("c", "two", 101, later).await && refusal("two").await.unwrap().contains("bytes"));
    assert_eq!(refusal("three").await, None);
    let listed = db.sleeping_rooms("a", 10).await.unwrap();
    assert_eq!(listed.iter().map(|room| (&*room.name, room.bytes)).collect::<Vec<_>>(), [("b", 10), ("c", 101)]);
    assert_eq!(tokio::join!(db.due_rooms(), sleep("d", "three", 1, unix_millis() + 50)).0, ["d"]);
}

async fn bans_last_as_long_as_they_say(db: &Database) {
    let ban = Ban { reason: "cheating".into(), ends_at: None };
    db.ban("ann", &Ban { ends_at: Some(unix_millis() - 1), ..ban.clone() }).await.unwrap();
    assert_eq!(db.ban_of("ann").await.unwrap(), None);
    db.ban("ann", &ban).await.unwrap();
    assert_eq!([db.ban_of("ann").await.unwrap(), db.ban_of("bo").await.unwrap()], [Some(ban), None]);
    assert_eq!([db.unban("ann").await.unwrap(), db.unban("ann").await.unwrap()], [true, false]);
}

async fn only_bans_that_have_run_out_are_swept(open: impl Fn() -> Database) {
    let (db, until) = (open(), |ends_at| Ban { ends_at, ..Ban::default() });
    db.ban("for good", &until(None)).await.unwrap();
    db.ban("for now", &until(Some(unix_millis() + 3_600_000))).await.unwrap();
    let patience = std::cell::Cell::new(Duration::from_millis(200));
    crate::support::eventually("the ban is swept", async || {
        db.ban("over", &until(Some(unix_millis() - 1))).await.unwrap();
        // A new handle sweeps at its first look for rooms to wake, and then waits for one.
        let _ = tokio::time::timeout(patience.replace(2 * patience.get()), open().due_rooms()).await;
        (!db.unban("over").await.unwrap()).then_some(())
    })
    .await;
    assert_eq!([db.unban("for good").await.unwrap(), db.unban("for now").await.unwrap()], [true, true]);
}
