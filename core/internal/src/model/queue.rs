//! A queue: what kind of match it makes, and how long it holds out for a good one.

use super::convert::{entries, expected, take};
use super::{Label, check_name};
use crate::{Error, Fields, Name, Result, Value, Wire, fields};

const KEYS: [&str; 7] = ["name", "players", "teams", "minPlayers", "rating", "gap", "wait"];

/// They bound the search for a match.
const MOST_PLAYERS: u32 = 1024;
const MOST_TEAMS: u32 = 256;

/// Where players wait for a match. Start from [`new`](Self::new), and set what else you need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Queue {
    /// What players ask for.
    pub name: Name,
    /// How many a full match has.
    pub players: u32,
    /// The names of its teams, which are of one size. With none, everyone plays alone.
    pub teams: Vec<Name>,
    /// How many are enough once somebody has waited for [`wait`](Self::wait). With `None`, a match is always full.
    pub min_players: Option<u32>,
    /// The number in players' saved data that says how good they are.
    pub rating: Option<Name>,
    /// How far another's rating may be from that of a player who has just come; 100 by default. It doubles with every
    /// [`wait`](Self::wait).
    pub gap: f64,
    /// In seconds; 10 by default.
    pub wait: f64,
}

impl Queue {
    /// A queue for matches of so many players, with no teams.
    pub fn new(name: &str, players: u32) -> Self {
        // An Elo gap of 100 is a match that the better side wins two times in three.
        Self {
            name: name.trim().into(),
            players,
            teams: Vec::new(),
            min_players: None,
            rating: None,
            gap: 100.0,
            wait: 10.0,
        }
    }

    /// The seats in one team, or in the whole match if it has no teams.
    pub fn team_size(&self) -> u32 {
        self.players / self.teams.len().max(1) as u32
    }

    /// Reads a queue as JavaScript rules declare it.
    #[doc(hidden)]
    pub fn declared(name: &str, keys: &Value) -> Result<Self> {
        let queue = Self::from_value(keys).map_err(|error| error.within(name).within("queues"))?;
        Ok(Self { name: name.trim().into(), ..queue })
    }

    /// Whether it can make matches, in a game whose players start with this `saved` data.
    #[doc(hidden)]
    pub fn check(&self, most_players: u32, saved: Option<&Fields>) -> Result {
        let (most, teams) = (most_players.min(MOST_PLAYERS), self.teams.len());
        let mut names = [&self.name].into_iter().chain(&self.teams).chain(&self.rating);
        names.try_for_each(|name| check_name("a name in a queue", name))?;
        let is_saved = |key: &Name| saved.and_then(|saved| saved.get(key)?.as_f64()).is_some();
        let fault = if self.name.is_empty() {
            "its name cannot be empty".into()
        } else if !(1..=most).contains(&self.players) {
            format!("it needs players, from 1 to {most}")
        } else if teams > MOST_TEAMS as usize || !(self.players as usize).is_multiple_of(teams.max(1)) {
            format!("{} players do not make {teams} teams of one size", self.players)
        } else if self.teams.iter().enumerate().any(|(at, team)| team.is_empty() || self.teams[..at].contains(team)) {
            "each team needs a name of its own".into()
        } else if self.min_players.is_some_and(|least| !(1..=self.players).contains(&least)) {
            format!("minPlayers is from 1 to {}", self.players)
        } else if let Some(key) = self.rating.as_ref().filter(|key| !is_saved(key)) {
            format!("its rating needs a number in the saved of rules on the relay: saved: {{ {key}: 1000 }}")
        } else if !(self.gap > 0.0 && self.gap.is_finite()) {
            "gap is a number above 0".into()
        } else if !(0.0..=3600.0).contains(&self.wait) {
            "wait is from 0 to 3600 seconds".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(fault).within(&format!("the queue {}", self.name)))
    }
}

/// A queue that the relay's rules declare, and of which a client need know only the name.
impl From<&str> for Queue {
    fn from(name: &str) -> Self {
        Self::new(name, 0)
    }
}

/// `teams` is read as a list of names, or as a number of teams that are named from 1.
impl Wire for Queue {
    fn to_value(&self) -> Value {
        let Self { name, players, teams, min_players, rating, gap, wait } = self;
        let queue = fields! {
            "name" => name.clone(),
            "players" => *players,
            "teams" => teams.to_value(),
            "minPlayers" => min_players.to_value(),
            "rating" => rating.to_value(),
            "gap" => *gap,
            "wait" => *wait,
        };
        queue.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        if let Some((key, _)) = entries(value)?.iter().find(|(key, _)| !KEYS.contains(&&**key)) {
            return Err(expected(&format!("one of the keys {}", KEYS[1..].join(", "))).within(key));
        }
        let teams = match value.get("teams").as_u64() {
            Some(0 | 1) => Vec::new(),
            Some(count) if count > MOST_TEAMS.into() => {
                return Err(Error::limit("the number of teams", MOST_TEAMS as usize));
            }
            Some(count) => (1..=count).map(|team| team.to_string().into()).collect(),
            None => take::<Vec<Label>>(value, "teams")?.into_iter().map(|team| team.0).collect(),
        };
        let usual = Self::new(take::<Label>(value, "name")?.as_str(), take(value, "players")?);
        Ok(Self {
            teams,
            min_players: take(value, "minPlayers")?,
            rating: take(value, "rating")?,
            gap: take::<Option<f64>>(value, "gap")?.unwrap_or(usual.gap),
            wait: take::<Option<f64>>(value, "wait")?.unwrap_or(usual.wait),
            ..usual
        })
    }
}
