//! What every peer's view is cut from, and who may see what of it.

use super::entities::{Entities, Entity};
use super::lobby::Lobby;
use super::roster::Roster;
use crate::model::Meta;
use crate::model::convert::record;
use crate::model::id::{ENGINE, WORLD_STATE};
use crate::model::schema::{INPUT_ACK, Kind, NOTE, is_reserved};
use crate::rules::FIRST_VERSION;
use crate::rules::migration::version_in;
pub(super) use crate::store::sight::Point;
use crate::store::sight::{self, Viewer};
use crate::store::{Authority, Rights};
use crate::{
    Audience, Error, Fields, Id, Limits, Name, Relevancy, Result, RoomInfo, RoomTime, SHARED, SHARED_KIND, Schema,
    SpawnOptions, Update, fields,
};

record! {
    /// An entity as the room holds it, with every field, whatever its audience.
    #[non_exhaustive]
    pub struct EntityState {
        /// Its id.
        pub id: Id,
        /// Its kind.
        pub kind: Name,
        /// The player it belongs to.
        pub owner: Option<Id>,
        /// Its key, parent, relevancy and the like.
        pub options: SpawnOptions,
        /// Its fields.
        pub state: Fields,
    }
}

pub(super) struct State {
    pub lobby: Lobby,
    pub roster: Roster,
    pub entities: Entities,
    /// The last tick that the rules have committed since the room was opened or restored; 0 before the first.
    pub tick: u64,
}

impl State {
    pub fn new(name: &str, limits: Limits) -> Self {
        let lobby = Lobby::new(name, &limits);
        let mut entities = Entities::new(Schema::new(), limits, 0);
        entities.insert(RoomTime::ZERO, SHARED, Meta { kind: SHARED_KIND.into(), ..Meta::default() }, Some(SHARED));
        Self { lobby, roster: Roster::default(), entities, tick: 0 }
    }

    /// Adds the two entities that hold the rules' own state. Their randomness starts from `seed`.
    pub fn add_rules_entities(&mut self, now: RoomTime, seed: u64) {
        for (id, kind) in [(WORLD_STATE, "$state"), (ENGINE, "$engine")] {
            let mut meta = Meta { kind: kind.into(), ..Meta::default() };
            meta.options.relevancy = Relevancy::Hidden;
            self.entities.insert(now, id, meta, None);
        }
        self.entities.write(now, &Update::new(ENGINE, fields! { "random" => seed }), None);
    }

    pub fn info(&self) -> &RoomInfo {
        self.lobby.info()
    }

    pub fn limits(&self) -> &Limits {
        self.entities.limits()
    }

    /// The version of the dedicated rules that this state is for.
    pub fn rules_version(&self) -> u32 {
        self.entities.get(ENGINE).map_or(FIRST_VERSION, |engine| version_in(engine.fields()))
    }

    pub fn authority(&self) -> Authority {
        Authority::of(self.info().mode)
    }

    pub fn rights<'a>(&'a self, entity: &'a Entity) -> Rights<'a> {
        let owner_name = entity.meta.owner.and_then(|owner| self.roster.player(owner)).map_or("", |owner| &owner.name);
        let kind = self.entities.kind(entity);
        Rights { authority: self.authority(), id: entity.id, meta: &entity.meta, kind, owner_name }
    }

    /// An entity that is hidden from a player does not exist for it, not even in an error. Nor can it ask anything of
    /// its saved data.
    pub fn find_for(&self, player: Id, id: Id) -> Result<&Entity> {
        let found = self.entities.get(id).filter(|entity| !id.is_saved() && self.sees(player, entity, true));
        found.ok_or_else(|| Error::no_entity(id))
    }

    pub fn position(&self, id: Id) -> Option<Point> {
        sight::position(&self.entities, id)
    }

    pub fn distance(&self, a: Id, b: Id) -> Option<f64> {
        sight::distance(&self.entities, a, b)
    }

    /// Whether `viewer` may be sent an entity. It is asked before every send, so nothing leaks between sweeps.
    /// The viewer [`SHARED`] is nobody in particular: it has no position, team or seat.
    pub fn sees(&self, viewer: Id, entity: &Entity, in_view: bool) -> bool {
        let team_of = |player: Id| self.roster.player(player).map(|player| &player.team);
        Viewer { store: &self.entities, id: viewer, team_of }.sees(entity, &entity.meta.options.relevancy, in_view)
    }

    /// Whether a field goes to a viewer that sees its entity.
    pub fn shows(&self, entity: &Entity, kind: Kind, field: &str, to_owner: bool) -> bool {
        let private = entity.data.private.iter().find(|(name, _)| **name == *field);
        match private.map_or(kind.get(field).audience, |(_, audience)| *audience) {
            _ if field == INPUT_ACK => to_owner,
            _ if field == NOTE => false,
            Audience::All => true,
            Audience::Owner => to_owner,
            // An owner keeps what it writes itself.
            Audience::Others | Audience::Rules if to_owner => self.authority().lets_owner_write(kind, field),
            Audience::Others => true,
            Audience::Rules => false,
        }
    }
}

impl From<&Entity> for EntityState {
    fn from(entity: &Entity) -> Self {
        let (mut state, meta) = (entity.fields().clone(), entity.meta.clone());
        state.retain(|name, _| !is_reserved(name));
        Self { id: entity.id, kind: meta.kind, owner: meta.owner, options: meta.options, state }
    }
}
