//! Who plays with whom.
//!
//! Whoever has waited longest chooses first, from those whose rating is nearest to its own. What it accepts widens
//! with its wait, so nobody waits for ever while a match can be made. Candidates are indexed by size and rating, so a
//! choice looks at no more of them than could fit in one match.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::packing::{self, Order};
use crate::Queue;

/// Rounds of swaps between teams. Each swap is an improvement, and two rounds nearly always find them all.
const BALANCING_ROUNDS: usize = 8;

/// Steps of packing for a line, and for each player in it. So a round costs in proportion to those who wait, whatever
/// queues they describe, and a candidate who has spent the line's steps leaves the next one its own.
const BUDGET: (u32, u32) = (100_000, 1000);

/// One player, or a party whose players are all there.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// How many they are.
    pub players: u32,
    /// Their mean rating. In a queue without one, everybody's is the same.
    pub rating: f64,
    /// In seconds.
    pub waited: f64,
}

/// One match: for each team, the places of its candidates in the list. A queue without teams has one.
pub type Teams = Vec<Vec<usize>>;

/// A rating as a number that sorts, and a place in the order of waiting.
type Rank = (i64, usize);

fn sortable(rating: f64) -> i64 {
    // The sum makes -0 into 0.
    let bits = (rating + 0.0).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Every match that can be made now. No candidate is in two, and none that is left could make one.
pub fn find_matches(queue: &Queue, candidates: &[Candidate]) -> Vec<Teams> {
    let fits = |&place: &usize| (1..=queue.team_size()).contains(&candidates[place].players);
    let mut places: Vec<usize> = (0..candidates.len()).filter(fits).collect();
    places.sort_by(|&a, &b| candidates[b].waited.total_cmp(&candidates[a].waited));
    let line: Vec<Candidate> = places.iter().map(|&place| candidates[place]).collect();
    let mut free = Free::of(&line);
    // A crowd that cannot be matched, such as parties of three for teams of four, asks the same question again and again.
    let (mut impossible, mut matches, mut budget) = (HashSet::new(), Vec::new(), BUDGET.0);

    for (turn, first) in line.iter().enumerate() {
        if !free.take(turn) {
            continue;
        }
        budget = budget.saturating_add(BUDGET.1 * first.players);
        let waits = first.waited.max(0.0) / queue.wait.max(0.001);
        let mut near = free.near(first.rating, queue.gap * waits.exp2(), queue.players - first.players);
        let order =
            Order::new(queue, first.players, waits, near.iter().map(|(size, turns)| (*size, turns.len() as u32)));
        let is_hopeless = !order.has_enough_players() || impossible.contains(&order);
        let Some(counts) = (!is_hopeless).then(|| packing::pack(&order, &mut budget)).flatten() else {
            impossible.extend((!is_hopeless).then_some(order));
            free.put_back(turn);
            continue;
        };
        let mut teams: Teams = vec![Vec::new(); counts.len()];
        teams[0].push(turn);
        for (team, counts) in teams.iter_mut().zip(counts) {
            near.iter_mut().zip(counts).for_each(|((_, turns), count)| team.extend(turns.drain(..count as usize)));
        }
        teams.iter().flatten().for_each(|&turn| _ = free.take(turn));
        if queue.rating.is_some() {
            balance(&mut teams, &line);
        }
        teams.iter_mut().flatten().for_each(|turn| *turn = places[*turn]);
        matches.push(teams);
    }
    matches
}

/// The candidates that are in no match yet, by their number of players.
struct Free<'a> {
    line: &'a [Candidate],
    by_size: BTreeMap<u32, BTreeSet<Rank>>,
}

impl<'a> Free<'a> {
    fn of(line: &'a [Candidate]) -> Self {
        let mut ranks = BTreeMap::<u32, Vec<Rank>>::new();
        for (turn, candidate) in line.iter().enumerate() {
            ranks.entry(candidate.players).or_default().push((sortable(candidate.rating), turn));
        }
        Self { line, by_size: ranks.into_iter().map(|(size, ranks)| (size, ranks.into_iter().collect())).collect() }
    }

    /// Returns whether it was free.
    fn take(&mut self, turn: usize) -> bool {
        let Candidate { players, rating, .. } = self.line[turn];
        self.by_size.entry(players).or_default().remove(&(sortable(rating), turn))
    }

    fn put_back(&mut self, turn: usize) {
        let Candidate { players, rating, .. } = self.line[turn];
        self.by_size.entry(players).or_default().insert((sortable(rating), turn));
    }

    /// For each size from the largest: those within `gap` of `rating`, nearest first, and no more than fill `seats`.
    fn near(&self, rating: f64, gap: f64, seats: u32) -> Vec<(u32, Vec<usize>)> {
        let middle = (sortable(rating), 0);
        let with_distance = |&(_, turn): &Rank| ((self.line[turn].rating - rating).abs(), turn);
        let nearest = |(&size, ranks): (&u32, &BTreeSet<Rank>)| {
            let mut above = ranks.range(middle..).map(with_distance).peekable();
            let mut below = ranks.range(..middle).rev().map(with_distance).peekable();
            let both = std::iter::from_fn(|| match (above.peek(), below.peek()) {
                (Some(higher), Some(lower)) if lower < higher => below.next(),
                _ => above.next().or_else(|| below.next()),
            });
            let within = both.take_while(|&(distance, _)| distance <= gap).take((seats / size) as usize);
            (size, within.map(|(_, turn)| turn).collect())
        };
        self.by_size.iter().rev().map(nearest).collect()
    }
}

/// Swaps candidates of one size between teams, for as long as that brings the teams' ratings closer.
fn balance(teams: &mut Teams, line: &[Candidate]) {
    let sum = |team: &[usize], of: &dyn Fn(&Candidate) -> f64| team.iter().map(|&turn| of(&line[turn])).sum::<f64>();
    let all = teams.concat();
    let mean = sum(&all, &|it| it.rating * f64::from(it.players)) / sum(&all, &|it| it.players.into());
    let excess = |it: &Candidate| (it.rating - mean) * f64::from(it.players);
    let mut totals: Vec<f64> = teams.iter().map(|team| sum(team, &excess)).collect();
    let seats: Vec<(usize, usize)> =
        teams.iter().enumerate().flat_map(|(team, seats)| (0..seats.len()).map(move |seat| (team, seat))).collect();
    for _ in 0..BALANCING_ROUNDS {
        let mut has_swapped = false;
        for (at, &(one, ones_seat)) in seats.iter().enumerate() {
            for &(other, others_seat) in seats[at..].iter().filter(|(team, _)| *team != one) {
                let (goes, comes) = (teams[one][ones_seat], teams[other][others_seat]);
                let (gain, lead) = (excess(&line[comes]) - excess(&line[goes]), totals[one] - totals[other]);
                if line[goes].players == line[comes].players && (lead + 2.0 * gain).abs() < lead.abs() {
                    (teams[one][ones_seat], teams[other][others_seat]) = (comes, goes);
                    (totals[one], totals[other], has_swapped) = (totals[one] + gain, totals[other] - gain, true);
                }
            }
        }
        if !has_swapped {
            break;
        }
    }
}
