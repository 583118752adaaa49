//! What a room has for the database besides its checkpoint: saved data, scores and posts.
//!
//! A player's saved data is an entity in the room's store, so it has the store's transactions and reaches its owner as
//! any state does. The ledger knows whose it is, and keeps what has been done until the shell takes it.

use crate::rules::duty::{Papers, Refusals};
use crate::rules::{Keep, Post, Score};
use crate::{Code, Error, Fields, Id, Map, Name};

/// What may wait for the shell: scores that cannot be merged, posts, and the bytes of those.
const SCORES: usize = 10_000;
const POSTS: (usize, usize) = (10_000, 4 << 20);

/// What becomes of the things that should outlast a room.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Keeping {
    /// Nothing, as offline and in the simulator. Every player starts from the defaults.
    #[default]
    Pretended,
    /// The shell loads and stores them.
    Stored,
    /// They are refused, with this advice.
    Unavailable(&'static str),
}

/// All that has been done since the shell last took it.
#[derive(Debug, Default)]
pub struct Records {
    /// Saved data that has changed, by identity.
    pub players: Vec<(String, Fields)>,
    /// Oldest first.
    pub scores: Vec<Score>,
    /// The same.
    pub posts: Vec<Post>,
}

/// How soon a room should be saved, apart from its interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Urgency {
    /// There is no hurry.
    #[default]
    None,
    /// It has scores or posts.
    Soon,
    /// It has let go of a player, whom another room may be waiting for.
    Now,
}

pub(super) struct Holding {
    pub identity: String,
    /// The entity's change count when the database last had its fields.
    pub stored: u64,
    /// The rules have been told to let go of it.
    pub leaving: bool,
}

/// A player who waits for its saved data.
pub(super) struct Wait {
    pub identity: String,
    /// A visitor's. One who is coming back to its seat has none.
    pub papers: Option<Papers>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub keeping: Keeping,
    /// `None` unless the room's own rules save.
    pub defaults: Option<Fields>,
    pub holdings: Map<Id, Holding>,
    pub waits: Map<Id, Wait>,
    /// Why a player who is coming back to its seat cannot, until it has been told.
    pub failures: Map<Id, Error>,
    pub outbox_full: bool,
    /// The last changes of those who have left.
    departed: Map<String, Fields>,
    /// Each with the number of the score that made it what it is.
    scores: Map<(Name, String, Keep), (u64, Score)>,
    scored: u64,
    posts: Vec<Post>,
    post_bytes: usize,
    urgency: Urgency,
}

impl Ledger {
    pub fn new(keeping: Keeping) -> Self {
        Self { keeping, ..Self::default() }
    }

    pub fn is_stored(&self) -> bool {
        self.keeping == Keeping::Stored
    }

    /// Why `what` is refused, if there is no database.
    pub fn lack(&self, what: &str) -> Option<Error> {
        let Keeping::Unavailable(advice) = self.keeping else { return None };
        Some(Error::invalid(format!("{what} needs a database: {advice}")))
    }

    /// `loaded`, with the defaults for what it lacks.
    pub fn with_defaults(&self, loaded: &Fields) -> Fields {
        let all = self.defaults.iter().flat_map(Fields::iter).chain(loaded.iter());
        all.map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub fn urgency(&self) -> Urgency {
        self.urgency
    }

    /// Forgets that a player waits for its saved data, or could not have it.
    pub fn stop_waiting(&mut self, player: Id) {
        self.waits.swap_remove(&player);
        self.failures.swap_remove(&player);
    }

    pub fn has_departed(&self, identity: &str) -> bool {
        self.departed.contains_key(identity)
    }

    /// Notes that a player's saved data is leaving the store, with these fields and this change count.
    pub fn depart(&mut self, player: Id, fields: &Fields, count: u64) {
        if let Some(Holding { identity, stored, .. }) = self.holdings.swap_remove(&player) {
            self.departed.extend((count != stored).then(|| (identity, fields.clone())));
            self.urgency = Urgency::Now;
        }
    }

    pub fn add(&mut self, scores: Vec<Score>, posts: Vec<Post>) {
        if self.urgency == Urgency::None {
            self.urgency = Urgency::Soon;
        }
        for mut score in scores {
            self.scored += 1;
            let key = (score.board.clone(), score.identity.clone(), score.keep);
            let mut number = self.scored;
            if let Some((earlier, old)) = self.scores.get(&key) {
                score.value = score.keep.combine(old.value, score.value);
                number = if score.value == old.value { *earlier } else { number };
            }
            self.scores.insert(key, (number, score));
        }
        self.post_bytes += posts.iter().map(|post| post.payload.weight()).sum::<usize>();
        self.posts.extend(posts);
    }

    /// Why the rules cannot score or post just now. Nothing that they have been let do is ever dropped.
    pub fn refusals(&self) -> Refusals {
        let full = |is_full: bool, message: &str| is_full.then(|| Error::new(Code::Limit, message));
        let posts_wait = self.posts.len() >= POSTS.0 || self.post_bytes >= POSTS.1;
        Refusals {
            score: self
                .lack("world.score")
                .or_else(|| full(self.scores.len() >= SCORES, "too many of this room's scores wait for the database")),
            post: self
                .lack("world.post")
                .or_else(|| full(posts_wait, "too many of this room's posts wait for the database"))
                .or_else(|| full(self.outbox_full, "too many posts wait to be delivered: see --max-posts")),
            growth: false,
        }
    }

    /// All but the saved data that is still in the store.
    pub fn take(&mut self) -> Records {
        let mut scores: Vec<_> = std::mem::take(&mut self.scores).into_values().collect();
        scores.sort_unstable_by_key(|(number, _)| *number);
        (self.post_bytes, self.urgency) = (0, Urgency::None);
        Records {
            players: std::mem::take(&mut self.departed).into_iter().collect(),
            scores: scores.into_iter().map(|(_, score)| score).collect(),
            posts: std::mem::take(&mut self.posts),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn score(identity: &str, value: f64, keep: Keep) -> Score {
        Score { board: keep.as_str().into(), identity: identity.into(), value, keep, ..Score::default() }
    }

    #[test]
    fn scores_that_wait_are_merged_and_keep_the_order_in_which_they_were_reached() {
        let mut ledger = Ledger::new(Keeping::Stored);
        for keep in [Keep::Highest, Keep::Sum] {
            ledger.add(vec![score("ann", 5.0, keep), score("bo", 5.0, keep), score("ann", 2.0, keep)], Vec::new());
        }
        let taken: Vec<_> = ledger.take().scores.into_iter().map(|score| (score.identity, score.value)).collect();
        assert_eq!(taken, [("ann".into(), 5.0), ("bo".into(), 5.0), ("bo".into(), 5.0), ("ann".into(), 7.0)]);
    }

    #[test]
    fn a_full_ledger_refuses_more_until_it_has_been_taken() {
        let mut ledger = Ledger::new(Keeping::Stored);
        let scores = (0..SCORES).map(|player| score(&player.to_string(), 1.0, Keep::Sum)).collect();
        ledger.add(scores, vec![Post::default(); POSTS.0]);
        assert!(ledger.refusals().score.is_some() && ledger.refusals().post.is_some());
        assert_eq!(ledger.take().posts.len(), POSTS.0);
        assert_eq!(ledger.refusals(), Refusals::default());
    }
}
