//! Fitting parties into teams. Only their sizes matter here.

use std::collections::HashSet;

use crate::Queue;

/// Steps for one choice of team sizes. Teams of a size that games have take a few dozen, and this bounds the others.
const STEPS: u32 = 20_000;

/// What one candidate wants, and what there is to make it from.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Order {
    teams: usize,
    team_size: u32,
    /// The fewest players in all.
    least: u32,
    /// How many more players one team may have than another.
    spread: u32,
    /// The size of the candidate, who is in the first team.
    first: u32,
    /// Each size of party from the largest, and how many there are of it.
    supply: Vec<(u32, u32)>,
}

impl Order {
    /// For a candidate who has waited for the queue's `wait` so many times.
    pub fn new(queue: &Queue, first: u32, waits: f64, supply: impl Iterator<Item = (u32, u32)>) -> Self {
        let (teams, team_size) = (queue.teams.len().max(1), queue.team_size());
        let least = queue.min_players.filter(|_| waits >= 1.0).unwrap_or(queue.players);
        // A queue that takes fewer players than it has teams is for a game that fills them up itself.
        let spread = if (least as usize) < teams { team_size } else { (waits as u32).min(team_size) };
        Self { teams, team_size, least, spread, first, supply: supply.collect() }
    }

    fn players(&self) -> u32 {
        self.first + self.supply.iter().map(|(size, count)| size * count).sum::<u32>()
    }

    pub fn has_enough_players(&self) -> bool {
        self.players() >= self.least
    }
}

/// For each team, how many parties of each size it gets. The smallest team is as large as it can be.
///
/// Its steps are taken from `budget`, and it gives up when that is spent.
pub(super) fn pack(order: &Order, budget: &mut u32) -> Option<Vec<Vec<u32>>> {
    let (teams, size) = (order.teams as u32, order.team_size.min(order.players()));
    let smallest = (u32::from(order.least >= teams)..=size.min(order.players() / teams)).rev();
    let bounds =
        smallest.flat_map(|low| (size.min(low + 1)..=size.min(low + order.spread)).map(move |high| (low, high)));
    for (low, high) in bounds.filter(|&(_, high)| high >= order.first && high * teams >= order.least) {
        // Setting a search up takes a step for each team.
        *budget = budget.checked_sub(teams)?;
        let steps = STEPS.min(*budget);
        let mut search = Search {
            order,
            low,
            high,
            left: order.supply.iter().map(|&(_, count)| count).collect(),
            taken: vec![vec![0; order.supply.len()]; order.teams],
            dead_ends: HashSet::new(),
            steps,
        };
        let is_packed = search.fill(0, 0, order.first, order.first);
        *budget -= steps - search.steps;
        if is_packed {
            return Some(search.taken);
        }
    }
    None
}

/// A search for teams of `low` to `high` players. It tries large parties first, since they are the hardest to place.
struct Search<'a> {
    order: &'a Order,
    low: u32,
    high: u32,
    left: Vec<u32>,
    taken: Vec<Vec<u32>>,
    /// A team, and what was left when it could not be filled. Without this, every order of equal teams is tried.
    dead_ends: HashSet<(usize, Vec<u32>)>,
    steps: u32,
}

impl Search<'_> {
    /// Gives `team`, which has `seated` of the `total` so far, its parties of the size `class` and of smaller ones.
    fn fill(&mut self, team: usize, class: usize, seated: u32, total: u32) -> bool {
        let Some(steps) = self.steps.checked_sub(1) else { return false };
        self.steps = steps;
        let Some(&(size, _)) = self.order.supply.get(class) else {
            return seated >= self.low && self.go_on_after(team, total);
        };
        for count in (0..=self.left[class].min((self.high - seated) / size)).rev() {
            (self.left[class], self.taken[team][class]) = (self.left[class] - count, count);
            if self.fill(team, class + 1, seated + count * size, total + count * size) {
                return true;
            }
            self.left[class] += count;
        }
        false
    }

    fn go_on_after(&mut self, team: usize, total: u32) -> bool {
        let to_fill = (self.order.teams - team - 1) as u32;
        let is_possible =
            self.order.players() - total >= to_fill * self.low && total + to_fill * self.high >= self.order.least;
        is_possible
            && (to_fill == 0 || self.dead_ends.insert((team, self.left.clone())) && self.fill(team + 1, 0, 0, total))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_choices_of_team_sizes_share_one_budget() {
        let mut queue = Queue::new("wide", 1023);
        (queue.teams, queue.min_players) = ((0..11).map(|team| team.to_string().into()).collect(), Some(11));
        let order = |alone| Order::new(&queue, 10, 1000.0, (2..10).rev().map(|size| (size, 1)).chain([(1, alone)]));

        // Ten parties cannot make eleven teams, and there are very many ways to try.
        let mut budget = 3 * STEPS;
        assert_eq!(pack(&order(1), &mut budget), None);
        assert!(budget < 11, "{budget} steps were not counted");
        assert_eq!(pack(&order(60), &mut budget), None);
        assert!(pack(&order(60), &mut (3 * STEPS)).is_some());
    }
}
