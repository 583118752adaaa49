//! The matcher, on seeded crowds and beside a search of every possibility.

use baton_internal::matching::{Candidate, Teams, find_matches};
use baton_internal::{Queue, Value, Wire, fields};
use fastrand::Rng;

fn queue(keys: &str) -> Queue {
    Queue::declared("test", &Value::from_json(keys).unwrap()).unwrap()
}

fn crowd(candidates: &[(u32, f64, f64)]) -> Vec<Candidate> {
    candidates.iter().map(|&(players, rating, waited)| Candidate { players, rating, waited }).collect()
}

fn sorted(mut teams: Teams) -> Teams {
    teams.iter_mut().for_each(|team| team.sort_unstable());
    teams.sort();
    teams
}

fn random_queue(random: &mut Rng) -> Queue {
    let (teams, size) = (random.u32(1..=3), random.u32(1..=4));
    let mut queue =
        Queue::from_value(&fields! { "name" => "q", "players" => teams * size, "teams" => teams }.into()).unwrap();
    queue.min_players = random.bool().then(|| random.u32(1..=queue.players));
    queue.rating = random.bool().then(|| "elo".into());
    queue
}

fn random_candidate(random: &mut Rng, queue: &Queue, waited: f64) -> Candidate {
    let rating = if queue.rating.is_some() { random.i32(-400..200).into() } else { 0.0 };
    Candidate { players: [1, 1, 1, 2, 2, 3, 4][random.usize(..7)], rating, waited }
}

/// What the guide promises of a match that `first` accepts.
fn is_allowed(queue: &Queue, teams: &[Vec<Candidate>], first: &Candidate) -> bool {
    let sizes: Vec<u32> = teams.iter().map(|team| team.iter().map(|it| it.players).sum()).collect();
    let (total, waits) = (sizes.iter().sum::<u32>(), first.waited / queue.wait);
    let (smallest, largest) = (*sizes.iter().min().unwrap(), *sizes.iter().max().unwrap());
    let is_enough = queue.min_players.is_some_and(|least| {
        let is_even = least < teams.len() as u32 || smallest > 0 && f64::from(largest - smallest) <= waits;
        waits >= 1.0 && total >= least && is_even
    });
    let is_near = |it: &Candidate| (it.rating - first.rating).abs() <= queue.gap * waits.exp2();
    largest <= queue.team_size() && (total == queue.players || is_enough) && teams.iter().flatten().all(is_near)
}

fn is_match(queue: &Queue, teams: &[Vec<Candidate>]) -> bool {
    teams.iter().flatten().any(|first| is_allowed(queue, teams, first))
}

/// Tries each candidate in each team, and in none.
fn any_match(queue: &Queue, teams: &mut [Vec<Candidate>], candidates: &[Candidate]) -> bool {
    let [candidate, others @ ..] = candidates else { return is_match(queue, teams) };
    any_match(queue, teams, others)
        || (0..teams.len()).any(|team| {
            teams[team].push(*candidate);
            let fits = teams[team].iter().map(|it| it.players).sum::<u32>() <= queue.team_size();
            let found = fits && any_match(queue, teams, others);
            teams[team].pop();
            found
        })
}

fn no_teams(queue: &Queue) -> Vec<Vec<Candidate>> {
    vec![Vec::new(); queue.teams.len().max(1)]
}

/// Checks every match, and returns the candidates that are in none.
fn match_and_check(queue: &Queue, candidates: &[Candidate]) -> Vec<Candidate> {
    let mut left: Vec<_> = candidates.iter().copied().map(Some).collect();
    for teams in find_matches(queue, candidates) {
        let mut take = |place: &usize| left[*place].take().expect("nobody is in two teams or two matches");
        let teams: Vec<Vec<_>> = teams.iter().map(|team| team.iter().map(&mut take).collect()).collect();
        assert!(teams.len() == no_teams(queue).len() && is_match(queue, &teams), "{queue:?} made {teams:?}");
    }
    left.into_iter().flatten().collect()
}

#[test]
fn every_match_is_allowed_and_no_match_is_missed() {
    let mut matched = 0;
    for seed in 0..900 {
        let random = &mut Rng::with_seed(seed);
        let queue = random_queue(random);
        let mut candidate = |_| {
            let waited = random.f64() * [5.0, 35.0][random.usize(..2)];
            random_candidate(random, &queue, waited)
        };
        let candidates: Vec<_> = (0..seed % 9).map(&mut candidate).collect();
        let left = match_and_check(&queue, &candidates);
        assert!(!any_match(&queue, &mut no_teams(&queue), &left), "seed {seed}: {queue:?} left {left:?}");
        matched += candidates.len() - left.len();
    }
    assert!(matched > 900, "only {matched} were matched");
}

#[test]
fn nobody_is_passed_over_for_ever_while_others_come_and_go() {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let (queue, mut waiting) = (random_queue(random), Vec::new());
        // Far from everybody's rating, and as large as a party can be.
        waiting.push(Candidate {
            players: queue.team_size(),
            rating: f64::from(queue.rating.is_some()) * 5000.0,
            waited: 0.0,
        });
        for _second in 0..150 {
            waiting.extend(
                (0..4).map(|_| random_candidate(random, &queue, 0.0)).filter(|it| it.players <= queue.team_size()),
            );
            waiting = match_and_check(&queue, &waiting);
            waiting.iter_mut().for_each(|it| it.waited += 1.0);
        }
        assert!(waiting.iter().all(|it| it.waited < 150.0), "seed {seed}: {queue:?}");
    }
}

#[test]
fn the_longest_wait_goes_first_and_gets_the_nearest_rating() {
    let unrated = crowd(&[(1, 0.0, 1.0), (1, 0.0, 3.0), (1, 0.0, 2.0)]);
    assert_eq!(find_matches(&queue(r#"{"players": 2}"#), &unrated), [[[1, 2]]]);
    let duel = queue(r#"{"players": 2, "rating": "elo"}"#);
    assert_eq!(find_matches(&duel, &crowd(&[(1, 0.0, 3.0), (1, 90.0, 2.0), (1, -20.0, 1.0)])), [[[0, 2]]]);
    let matches_after = |waited| find_matches(&duel, &crowd(&[(1, 1000.0, waited), (1, 1400.0, 0.0)])).len();
    assert_eq!([19.9, 20.0].map(matches_after), [0, 1]);
}

#[test]
fn teams_are_even_in_rating_and_as_even_in_size_as_parties_allow() {
    let doubles = queue(r#"{"players": 4, "teams": 2, "rating": "elo"}"#);
    let solos = crowd(&[(1, 10.0, 4.0), (1, 20.0, 3.0), (1, 80.0, 2.0), (1, 90.0, 1.0)]);
    assert_eq!(sorted(find_matches(&doubles, &solos).remove(0)), [[0, 3], [1, 2]]);

    let squads = queue(r#"{"players": 8, "teams": 2, "minPlayers": 4}"#);
    let sizes = |sizes: &[u32], waited| {
        let candidates = crowd(&sizes.iter().map(|&size| (size, 0.0, waited)).collect::<Vec<_>>());
        let size = |team: &Vec<usize>| team.iter().map(|&place| sizes[place]).sum::<u32>();
        find_matches(&squads, &candidates).concat().iter().map(size).collect::<Vec<_>>()
    };
    assert_eq!((sizes(&[1; 6], 9.0), sizes(&[1; 6], 10.0), sizes(&[1; 5], 99.0)), (vec![], vec![3, 3], vec![3, 2]));
    assert_eq!((sizes(&[3, 1], 19.0), sizes(&[3, 1], 20.0), sizes(&[4], 999.0)), (vec![], vec![3, 1], vec![]));
}

#[test]
fn a_hundred_players_in_squads_are_found_among_parties_of_every_size() {
    let royale = queue(r#"{"players": 100, "teams": 25}"#);
    let random = &mut Rng::with_seed(1);
    let candidates: Vec<_> = (0..500).map(|_| random_candidate(random, &royale, 0.0)).collect();
    let left = match_and_check(&royale, &candidates);
    let can_fill = |size| left.iter().filter(|it| it.players == size).count() as u32 * size;
    assert!(can_fill(1) + can_fill(2) + can_fill(4) < 100, "{left:?}");
}

#[test]
fn a_queue_that_can_make_no_match_says_why() {
    let fault = |keys: &str| {
        let queue = Queue::declared("duel", &Value::from_json(keys).unwrap());
        queue.and_then(|queue| queue.check(64, Some(&fields! { "elo" => 1000, "title" => "" }))).unwrap_err().message
    };
    for (keys, words) in [
        ("{}", "needs players, from 1 to 64"),
        (r#"{"players": 5, "teams": 2}"#, "5 players do not make 2 teams"),
        (r#"{"players": 2, "teams": ["a", " a"]}"#, "a name of its own"),
        (r#"{"players": 2, "teams": 4000000000}"#, "limited to 256"),
        (r#"{"players": 2, "minPlayers": 3}"#, "minPlayers is from 1 to 2"),
        (r#"{"players": 2, "rating": "title"}"#, "saved: { title: 1000 }"),
        (r#"{"players": 2, "maxPlayers": 2}"#, "queues: duel: maxPlayers: expected one of the keys players, teams"),
        (r#"{"players": 2, "gap": 0}"#, "gap"),
        (r#"{"players": 2, "wait": -1}"#, "wait"),
    ] {
        assert!(fault(keys).contains(words), "{}", fault(keys));
    }
}
