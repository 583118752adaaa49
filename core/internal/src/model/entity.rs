//! What describes an entity, besides its fields.

use super::{PLAYER_KIND, SHARED_KIND, check_name, label};
use crate::model::convert::{expected, find_word, record};
use crate::model::words::words;
use crate::{Error, Fields, Id, Name, Result, Value, Wire};

words! {
    /// What becomes of an entity when its owner leaves.
    #[non_exhaustive]
    pub enum Orphan {
        /// It is despawned.
        #[default]
        Despawn = "despawn",
        /// It passes to the host, and on to each later host.
        Host = "host",
    }
}

/// Who is sent an entity. Its owner always is.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Relevancy {
    /// Everyone.
    #[default]
    Always,
    /// Only the owner.
    Owner,
    /// Whoever sees its parent.
    Parent,
    /// Nobody else, for now.
    Hidden,
    /// Players whose avatar is within this distance, by `x`, `y` and `z`.
    Distance(f64),
    /// The owner's team.
    OwnTeam,
    /// The team with this name.
    Team(Name),
    /// These players.
    Players(Vec<Id>),
    /// These players, as a script's `relevant` has last decided.
    Decided {
        /// Who is sent it.
        players: Vec<Id>,
        /// What it had before, which decides wherever `relevant` says nothing.
        own: Box<Relevancy>,
    },
}

impl Wire for Relevancy {
    fn to_value(&self) -> Value {
        let keyed = |key: &str, value: Value| Fields::new().with(key, value).into();
        match self {
            Self::Always => "always".into(),
            Self::Owner => "owner".into(),
            Self::Parent => "parent".into(),
            Self::Hidden => "hidden".into(),
            Self::OwnTeam => "team".into(),
            Self::Distance(distance) => keyed("distance", distance.to_value()),
            Self::Team(team) => keyed("team", team.to_value()),
            Self::Players(players) => keyed("players", players.to_value()),
            Self::Decided { players, own } => {
                Fields::new().with("players", players.to_value()).with("own", own.to_value()).into()
            }
        }
    }

    fn from_value(value: &Value) -> Result<Self> {
        match find_word(value, &["always", "owner", "parent", "hidden", "team"]) {
            Some(0) => return Ok(Self::Always),
            Some(1) => return Ok(Self::Owner),
            Some(2) => return Ok(Self::Parent),
            Some(3) => return Ok(Self::Hidden),
            Some(_) => return Ok(Self::OwnTeam),
            None => {}
        }
        match (value.get("distance").as_f64(), value.get("team"), value.get("players")) {
            (Some(distance), ..) => Ok(Self::Distance(distance)),
            (_, Value::Bool(true), _) => Ok(Self::OwnTeam),
            (_, team, _) if !team.is_null() => label(team).map(Self::Team),
            (_, _, players @ Value::List(_)) => {
                Ok(match (Wire::from_value(players)?, Wire::from_value(value.get("own"))?) {
                    (players, Some(own)) => Self::Decided { players, own: Box::new(own) },
                    (players, None) => Self::Players(players),
                })
            }
            _ => Err(expected("always, owner, parent, hidden, team, { distance }, { team } or { players }")),
        }
    }
}

impl Relevancy {
    pub(crate) fn check(&self) -> Result {
        match self {
            Self::Distance(distance) if !(1e-6..=1e12).contains(distance) => {
                Err(Error::invalid("a relevancy distance is a positive number up to 10^12"))
            }
            Self::Team(team) => check_name("a team", team),
            Self::Players(players) | Self::Decided { players, .. } if players.len() > 1024 => {
                Err(Error::limit("a relevancy list", 1024))
            }
            Self::Decided { own, .. } if matches!(**own, Self::Decided { .. }) => Err(expected("a plain relevancy")),
            Self::Decided { own, .. } => own.check(),
            _ => Ok(()),
        }
    }
}

record! {
    /// How an entity is spawned. Start from `default()` and set what you need.
    #[non_exhaustive]
    pub struct SpawnOptions {
        /// The room has at most one entity with this key, however many ask for it.
        pub key: Option<Name>,
        /// The entity that this one belongs to, and whose owner it shares.
        pub parent: Option<Id>,
        /// Whether any player may take it over.
        pub claimable: bool,
        /// Its fate when the owner leaves. By default keyed entities pass to the host and others despawn.
        pub orphan: Option<Orphan>,
        /// Who is sent it.
        pub relevancy: Relevancy,
        /// Its share of a link that cannot carry everything. The default is 1, and 40 for avatars.
        pub priority: Option<f64>,
        /// The most updates a second that any player is sent.
        pub rate: Option<f64>,
    }
}

impl SpawnOptions {
    pub(crate) fn check(&self, kind: &str) -> Result {
        check_name("a kind", kind)?;
        check_name("a key", self.key.as_deref().unwrap_or_default())?;
        if [PLAYER_KIND, SHARED_KIND, ""].contains(&kind) || kind.starts_with('$') {
            return Err(Error::invalid(format!("\"{kind}\" is reserved: choose another kind")));
        }
        if [self.priority, self.rate].into_iter().flatten().any(|n| !(0.001..=1e6).contains(&n)) {
            return Err(Error::invalid("priority and rate are numbers from 0.001 to 1,000,000"));
        }
        self.relevancy.check()
    }

    #[cfg(feature = "room")]
    pub(crate) fn outlives_owner(&self) -> bool {
        self.orphan.map_or(self.key.is_some(), |orphan| orphan == Orphan::Host)
    }
}

record! {
    /// Everything about an entity but its fields.
    pub(crate) struct Meta {
        pub kind: Name,
        /// The player it belongs to, directly or through its parents.
        pub owner: Option<Id>,
        /// Changes with the owner, and whenever the owner's copy is overruled. Writes made under
        /// an earlier epoch are dropped, so none can cross a transfer.
        pub epoch: u64,
        pub options: SpawnOptions,
    }
}

impl Meta {
    pub fn avatar(player: Id) -> Self {
        Self { kind: PLAYER_KIND.into(), owner: Some(player), ..Self::default() }
    }

    #[cfg(feature = "room")]
    pub fn saved(player: Id) -> Self {
        let options = SpawnOptions { relevancy: Relevancy::Owner, ..SpawnOptions::default() };
        Self { kind: "$saved".into(), owner: Some(player), epoch: 0, options }
    }
}
