use baton_internal::{Declaration, Queue};

use super::*;
use crate::names::GameName;

const PATIENCE: i64 = 5000;

/// A waitlist and its clock. Players are named by their identities.
#[derive(Default)]
struct Story {
    list: Waitlist,
    now: i64,
    rooms: u32,
}

fn key(name: &str) -> Key {
    Key::of(&name.into(), Some(name), None)
}

fn room(name: &str) -> RoomName {
    RoomName::parse(&GameName::parse("go").unwrap(), name).unwrap().unwrap()
}

fn entry(name: &str, queue: &Queue) -> Entry {
    let pool = Pool { queue: queue.clone(), rules: None, opening: Arc::default() };
    Entry { key: key(name), identity: Some(name.into()), address: None, pool, party: None, rating: 0.0 }
}

fn duel() -> Queue {
    Queue::new("duel", 2)
}

impl Story {
    fn enter(&mut self, entry: Entry) -> WaiterId {
        self.now += 1;
        self.list.enter(self.now, entry, None).unwrap().0
    }

    /// The party's room is named after its first member.
    fn enter_with(&mut self, name: &str, queue: &Queue, party: &[String]) -> mpsc::UnboundedReceiver<Notice> {
        let entry = Entry { party: Some(room(&party[0])), ..entry(name, queue) };
        self.list.enter(self.now, entry, Some((party.to_vec(), self.now))).unwrap().1
    }

    /// Runs the matcher after `time`, and returns the names of all who are called, sorted.
    fn round(&mut self, time: i64) -> Vec<String> {
        self.now += time;
        self.list.expire(self.now, PATIENCE);
        for (pool, teams) in self.list.lines(self.now).into_iter().flat_map(Line::matches) {
            self.rooms += 1;
            self.list.call(self.now, pool, &teams, room(&format!("match {}", self.rooms)));
        }
        let called = self.list.waiters.values().filter(|waiter| waiter.called.is_some());
        let mut names: Vec<_> = called.filter_map(|waiter| waiter.identity.clone()).collect();
        names.sort();
        names
    }

    fn arrive(&mut self, name: &str) -> Option<Seat> {
        if let Arrival::Seated(seat) = self.list.arrive(self.now, &key(name), &Schema::new()) {
            Some(seat)
        } else {
            None
        }
    }

    /// A join that declares one field, with this step.
    fn declare(&mut self, name: &str, field: &str, step: f64) -> Arrival {
        self.list.arrive(self.now, &key(name), &Schema::new().with("player", field, Declaration::range(0.0, 8.0, step)))
    }

    /// Has Ann and Bo find that they conflict.
    fn after_a_conflict() -> Self {
        let mut story = Self::default();
        let _ids = ["ann", "bo"].map(|name| story.enter(entry(name, &duel())));
        assert_eq!(story.round(200), ["ann", "bo"]);
        assert!(matches!(story.declare("ann", "x", 1.0), Arrival::Early(_)));
        assert!(matches!(story.declare("bo", "x", 2.0), Arrival::Unknown));
        story
    }
}

#[test]
fn after_a_no_show_the_others_go_before_those_who_came_later() {
    let mut story = Story::default();
    for name in ["ghost", "ann", "bo", "cy"] {
        story.enter(entry(name, &duel()));
        if name == "ann" {
            assert_eq!(story.round(0), ["ann", "ghost"]);
            assert!(story.arrive("ann").is_none());
        }
    }
    assert_eq!(story.round(PATIENCE), ["ann", "bo"]);
    assert!(story.arrive("ghost").is_none() && story.list.len() == 3);
}

#[test]
fn whoever_calls_a_match_off_goes_to_the_back() {
    for (has_come, hangs_up) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut story = Story::default();
        let [spoiler, ..] = ["spoiler", "ann", "bo"].map(|name| story.enter(entry(name, &duel())));
        assert_eq!(story.round(200), ["ann", "spoiler"]);
        if has_come {
            story.arrive("spoiler");
        }
        if hangs_up {
            story.list.remove(story.now, spoiler, Error::default());
        }
        story.enter(entry("spoiler", &duel()));
        assert_eq!(story.round(200), ["ann", "bo"]);
    }
}

#[test]
fn an_address_that_calls_off_three_matches_is_passed_over_for_a_minute() {
    let (mut story, mut anyone) = (Story::default(), Queue::new("anyone", 8));
    (anyone.min_players, anyone.wait) = (Some(1), 0.0);
    let spoiler = Entry { address: Some([203, 0, 113, 7].into()), ..entry("spoiler", &anyone) };
    story.enter(entry("ann", &anyone));
    for _ in 0..3 {
        story.enter(spoiler.clone());
        assert_eq!(story.round(200), ["ann", "spoiler"]);
    }
    story.enter(spoiler);
    assert_eq!(story.round(200), ["ann"]);
    assert!(story.arrive("ann").is_some());
    assert_eq!(story.round(60_000), ["spoiler"]);
}

#[test]
fn a_rated_queue_takes_a_party_only_as_a_team() {
    let party = ["ann", "bo"].map(String::from);
    for (teams, is_taken) in [(vec![], false), (vec!["crew".into()], true)] {
        let (mut story, mut queue) = (Story::default(), duel());
        (queue.rating, queue.teams) = (Some("elo".into()), teams);
        for name in &party {
            let notice = story.enter_with(name, &queue, &party).try_recv();
            assert_eq!(matches!(notice, Ok(Notice::End(why)) if why.code == Code::Full), !is_taken);
        }
        assert_eq!(story.round(200).is_empty(), !is_taken);
    }
}

#[test]
fn a_seat_is_given_once_and_repeated_for_a_while_and_few_are_held() {
    let (mut story, solo) = (Story::default(), Queue::new("solo", 1));
    story.enter(entry("ann", &solo));
    story.round(0);
    assert_eq!([(); 2].map(|()| story.arrive("ann").unwrap().is_repeat), [false, true]);
    story.round(REMEMBERED);
    assert!(story.arrive("ann").is_none());

    for name in ["ann", "bo"] {
        story.enter(entry(name, &duel()));
    }
    for number in 0..MOST_SEATED {
        story.enter(entry(&number.to_string(), &solo));
    }
    for name in story.round(0) {
        story.arrive(&name);
    }
    // Ann's join was held, and has yet to wake.
    story.round(200);
    assert!(story.list.seated.len() == 1 && story.list.give_seat(&key("ann")).is_some());
}

#[test]
fn no_party_is_split_while_its_players_come_and_go() {
    let mut queue = Queue::new("triples", 6);
    (queue.teams, queue.min_players, queue.wait) = (vec!["red".into(), "blue".into()], Some(2), 1.0);
    let party = |(at, size): (usize, usize)| (0..size).map(|seat| format!("player {at} {seat}")).collect();
    let parties: Vec<Vec<String>> = [1, 1, 2, 2, 3, 3].into_iter().enumerate().map(party).collect();
    let (mut story, mut seed, mut together) = (Story::default(), 1_u64, 0);
    let mut below = |limit: usize| {
        seed = seed * 48_271 % 0x7fff_ffff;
        seed as usize % limit
    };
    for _ in 0..3000 {
        let party = &parties[below(parties.len())];
        let name = &party[below(party.len())];
        match (below(4), story.list.by_identity.get(name).copied()) {
            (0, Some(id)) => story.list.remove(story.now, id, Error::default()),
            (_, Some(_)) => drop(story.arrive(name)),
            (0, None) => drop(story.enter_with(name, &duel(), party)),
            (_, None) => drop(story.enter_with(name, &queue, party)),
        }
        story.round(200);
        let place = |name: &String| {
            let id = story.list.by_identity.get(name)?;
            let (room, _) = story.list.waiters[id].called.as_ref()?;
            Some((room, &story.list.gatherings[room].seats.iter().find(|(seated, _)| seated == id)?.1))
        };
        for party in &parties {
            assert!(party.iter().all(|name| place(name) == place(&party[0])), "{party:?} is split");
            together += usize::from(party.len() > 1 && place(&party[0]).is_some());
        }
    }
    assert!(together > 100, "parties were called only {together} times");
}

#[test]
fn a_short_match_starts_when_the_first_player_has_waited_long_enough() {
    let (mut story, mut squad) = (Story::default(), Queue::new("squad", 4));
    squad.min_players = Some(2);
    story.enter(entry("ann", &squad));
    assert!(story.round(6000).is_empty());
    story.enter(entry("bo", &squad));
    assert!(story.round(3998).is_empty());
    assert_eq!(story.round(1), ["ann", "bo"]);
    story.arrive("ann");
    let Reservation { players, min_players, .. } = story.arrive("bo").unwrap().reservation;
    assert_eq!((players, min_players), (2, 2));

    story.enter(entry("cy", &squad));
    assert!(story.round(60_000).is_empty());
}

#[test]
fn players_whose_fields_conflict_wait_on_and_each_meets_one_that_agrees() {
    let mut story = Story::after_a_conflict();
    assert!((0..10).all(|_| story.round(200).is_empty()));
    // Cy agrees with Bo alone, and is tried with Ann first or not, as the turn falls.
    story.enter(entry("cy", &duel()));
    let mut called = story.round(200);
    if called == ["ann", "cy"] {
        story.declare("ann", "x", 1.0);
        story.declare("cy", "x", 2.0);
        called = story.round(200);
    }
    assert_eq!(called, ["bo", "cy"]);
    story.declare("bo", "x", 2.0);
    assert!(matches!(story.declare("cy", "x", 2.0), Arrival::Seated(_)));

    story.enter(entry("di", &duel()));
    assert_eq!(story.round(200), ["ann", "di"]);
    story.declare("ann", "x", 1.0);
    assert!(matches!(story.declare("di", "y", 2.0), Arrival::Seated(_)));
}

#[test]
fn newcomers_go_to_each_side_of_a_conflict_in_turn() {
    let partners = [0, 1000].map(|time| {
        let mut story = Story::after_a_conflict();
        story.enter(entry("cy", &duel()));
        story.round(time).remove(0)
    });
    assert!(partners == ["ann", "bo"] || partners == ["bo", "ann"], "{partners:?}");
}

#[test]
fn nobody_can_call_matches_off_for_ever_with_its_fields() {
    let mut story = Story::after_a_conflict();
    story.enter(entry("cy", &duel()));
    let turncoat = story.round(200).remove(0);
    assert!(matches!(story.declare(&turncoat, "x", 4.0), Arrival::Refused(why) if why.code == Code::Fields));
    assert_eq!((story.round(200).len(), story.list.len()), (2, 2));

    let (mut story, party) = (Story::default(), ["ann", "bo"].map(String::from));
    party.iter().for_each(|name| drop(story.enter_with(name, &duel(), &party)));
    let is_refused = [(); 2].map(|()| {
        assert_eq!(story.round(200), party);
        story.declare("ann", "x", 1.0);
        matches!(story.declare("bo", "x", 2.0), Arrival::Refused(_))
    });
    assert_eq!(is_refused, [false, true]);
}

#[test]
fn asking_again_to_be_rid_of_a_mark_counts_as_a_no_show() {
    let mut story = Story::default();
    story.enter(entry("ann", &duel()));
    let mut rounds = 0;
    loop {
        story.enter(Entry { address: Some([203, 0, 113, 7].into()), ..entry("cheat", &duel()) });
        if story.round(200).is_empty() {
            break;
        }
        story.declare("ann", "x", 1.0);
        story.declare("cheat", "x", 2.0);
        rounds += 1;
        assert!(rounds <= NO_SHOWS.0);
    }
    assert_eq!(rounds, NO_SHOWS.0);
}
