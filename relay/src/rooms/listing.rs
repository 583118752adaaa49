//! A room as seen from outside: in `/rooms`, by other relays, and by quick match.

use std::collections::HashSet;

use baton_internal::{Fields, Hello, JoinOptions, Name, Presence, Result, Room, RoomInfo, Value, Wire, fields};
use sha2::{Digest, Sha256};

use crate::encode;
use crate::names::{GameName, RoomName};

/// Each try costs a look at every listing. So a quick match that so many rooms have found fault with considers only
/// those that its own build has opened, and after twice as many opens a new one.
const MISFITS: usize = 16;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Listing {
    pub info: RoomInfo,
    /// Seats taken.
    pub players: u32,
    /// Those of them that are kept for a player who is away.
    pub away: u32,
    pub spectators: u32,
    /// What the join that opened it asked for, until its cap or settings change. Rules may have given it others.
    pub opened_with: Option<Terms>,
    /// That join's [`build_of`].
    pub build: Option<u32>,
}

/// The cap and the settings that a join asks for. What it leaves out may be anything.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Terms {
    pub max_players: Option<u32>,
    pub settings: Fields,
}

/// What a quick match looks for.
pub(crate) struct Search {
    pub game: GameName,
    pub version: Name,
    pub scene: Name,
    /// Whether two names are one scene's.
    pub same_scene: fn(&str, &str) -> bool,
    pub terms: Terms,
    /// False for a spectator.
    pub needs_seat: bool,
    /// The most seats that it can tell apart, which a console has few of.
    pub slots: u32,
    pub build: u32,
    /// Rooms that have refused it.
    pub tried: HashSet<RoomName>,
    /// How many of them for what it is, and not because it has lost the race for a seat.
    pub misfits: usize,
}

/// Tells apart joins whose hosted rules or declarations differ. Only a room can say whether they also conflict.
pub(crate) fn build_of(hello: &Hello) -> u32 {
    let hash = Sha256::digest(encode(&Value::list([hello.hosted_rules().to_value(), hello.options.fields.to_value()])));
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}

impl Listing {
    pub(super) fn of(room: &Room) -> Self {
        let mut listing = Self { info: room.info().clone(), ..Self::default() };
        // A spectator who is host is a trusted server.
        for player in room.players().filter(|player| !player.spectator || room.info().host != Some(player.id)) {
            *if player.spectator { &mut listing.spectators } else { &mut listing.players } += 1;
            listing.away += u32::from(!player.spectator && player.presence == Presence::Away);
        }
        listing
    }

    pub(super) fn present(&self) -> u32 {
        self.players.saturating_sub(self.away)
    }

    /// As `/rooms` shows it.
    pub(super) fn describe(&self, game: &GameName) -> Value {
        game.named().into_iter().fold(self.public_fields(), |fields, game| fields.with("game", game)).into()
    }

    /// As `/api` shows it.
    pub(super) fn describe_fully(&self) -> Fields {
        self.public_fields().with("private", self.info.private).with("persist", self.info.persist)
    }

    fn public_fields(&self) -> Fields {
        let Self { info, players, spectators, .. } = self;
        fields! {
            "name" => info.name.as_str(),
            "players" => *players,
            "maxPlayers" => info.max_players,
            "spectators" => *spectators,
            "version" => &*info.version,
            "scene" => &*info.scene,
            "mode" => info.mode.to_value(),
            "phase" => info.phase.to_value(),
            "locked" => info.locked,
            "password" => info.password,
            "settings" => info.settings.clone(),
        }
    }
}

/// As relays tell each other. Old and new ones meet in a deploy, so keys are only ever added.
impl Wire for Listing {
    fn to_value(&self) -> Value {
        let terms = self.opened_with.as_ref();
        let fields = fields! {
            "info" => self.info.to_value(),
            "players" => self.players,
            "away" => self.away,
            "spectators" => self.spectators,
            "askedCap" => terms.and_then(|terms| terms.max_players).to_value(),
            "askedSettings" => terms.map(|terms| terms.settings.clone()).to_value(),
            "build" => self.build.to_value(),
        };
        fields.into()
    }

    fn from_value(value: &Value) -> Result<Self> {
        let number = |key| Option::<u32>::from_value(value.get(key));
        let (max_players, settings) = (number("askedCap")?, Option::from_value(value.get("askedSettings"))?);
        Ok(Self {
            info: Wire::from_value(value.get("info"))?,
            players: number("players")?.unwrap_or(0),
            away: number("away")?.unwrap_or(0),
            spectators: number("spectators")?.unwrap_or(0),
            opened_with: settings.map(|settings| Terms { max_players, settings }),
            build: number("build")?,
        })
    }
}

impl Terms {
    pub fn of(options: &JoinOptions) -> Self {
        let mut settings: Vec<_> = options.settings.iter().collect();
        settings.sort_unstable_by_key(|(name, _)| *name);
        let settings = settings.into_iter().fold(Fields::new(), |all, (name, value)| all.with(name, value.clone()));
        Self { max_players: options.max_players, settings }
    }

    fn are_met_by(&self, room: &Listing) -> bool {
        let has = |(name, value): (&Name, &Value)| room.info.settings.get(name).unwrap_or(&Value::Null) == value;
        let met = self.max_players.is_none_or(|cap| cap == room.info.max_players) && self.settings.iter().all(has);
        met || room.opened_with.as_ref() == Some(self)
    }
}

impl Search {
    /// A room with a chosen name is for those who were told it, and one whose players are all away is no game.
    pub(super) fn suits(&self, name: &RoomName, room: &Listing) -> bool {
        let info = &room.info;
        let public = name.is_code() && !(info.private || info.password || info.locked);
        let same_game =
            *name.game() == self.game && info.version == self.version && (self.same_scene)(&info.scene, &self.scene);
        let has_space = !self.needs_seat || room.players < info.max_players.min(self.slots);
        let deserted = room.players > 0 && room.present() == 0;
        let may_fit = self.misfits < if room.build == Some(self.build) { 2 * MISFITS } else { MISFITS };
        let is_worth_a_try = may_fit && !self.tried.contains(name);
        public && same_game && has_space && !deserted && self.terms.are_met_by(room) && is_worth_a_try
    }

    /// What a room that it opens is about to be, so that those who ask in the same instant meet in it.
    pub fn promise(&self, name: &RoomName) -> Listing {
        let mut listing =
            Listing { opened_with: Some(self.terms.clone()), build: Some(self.build), ..Listing::default() };
        let info = &mut listing.info;
        (info.name, info.version, info.scene) = (name.to_string(), self.version.clone(), self.scene.clone());
        info.max_players = self.terms.max_players.unwrap_or(1);
        listing
    }
}
