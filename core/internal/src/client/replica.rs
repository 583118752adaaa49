//! One client's copy of the room: its info, its players and the entities in view.

use super::entity::Entity;
use super::events::{ClientEvent, Events, Status};
use crate::model::Meta;
use crate::model::schema::INPUT_ACK;
use crate::model::sorted::SortedMap;
use crate::model::value::binary::malformed;
use crate::store::{Authority, Rights};
use crate::wire::events::Sync;
use crate::wire::packed::Shape;
use crate::{
    Code, Error, Fields, Id, Name, PLAYER_KIND, Phase, Player, Result, RoomInfo, RoomTime, SHARED, SHARED_KIND, Schema,
    Update, shared_name,
};

/// More handles than any room has entities.
const HANDLES: u32 = 1 << 22;

/// What a new description did to an entity.
#[derive(Default)]
pub(super) struct Redescribed {
    /// Its owner or role changed. Samples and unsent writes belong to one owner, and end with it.
    pub changed_hands: bool,
    pub changed_parent: bool,
}

/// The room's declarations, and the same with this client's own added.
#[derive(Default)]
struct Declarations {
    room: Schema,
    with_own: Schema,
}

impl Declarations {
    /// Without rules, what only some players declare holds for what they write and draw.
    fn in_force(&self, authority: Authority) -> &Schema {
        if authority == Authority::Owners { &self.with_own } else { &self.room }
    }
}

/// Every method that changes it tells the game so through `events`.
pub(super) struct Replica {
    /// This player's id; [`SHARED`] until it has one.
    me: Id,
    info: RoomInfo,
    declarations: Declarations,
    players: Vec<Player>,
    entities: SortedMap<Entity>,
    /// What the handles in packed updates stand for.
    shapes: Vec<Option<Shape>>,
    /// While the room sends everything anew: the players that it has not named again yet.
    unnamed: Option<Vec<Id>>,
}

impl Replica {
    pub fn new() -> Self {
        let mut shared = Entity::new(SHARED, Meta { kind: shared_name(SHARED_KIND), ..Meta::default() }, Fields::new());
        shared.confirmed = Some(Fields::new());
        let mut entities = SortedMap::default();
        entities.get_or_insert_with(SHARED, || shared);
        let (info, declarations) = Default::default();
        Self { me: SHARED, info, declarations, players: Vec::new(), entities, shapes: Vec::new(), unnamed: None }
    }

    pub fn me(&self) -> Id {
        self.me
    }

    pub fn info(&self) -> &RoomInfo {
        &self.info
    }

    pub fn authority(&self) -> Authority {
        Authority::of(self.info.mode)
    }

    pub fn schema(&self) -> &Schema {
        self.declarations.in_force(self.authority())
    }

    pub fn shapes(&self) -> &[Option<Shape>] {
        &self.shapes
    }

    /// Players and spectators, by slot.
    pub fn players(&self) -> &[Player] {
        &self.players
    }

    pub fn player(&self, id: Id) -> Option<&Player> {
        self.players.iter().find(|player| player.id == id)
    }

    /// By id.
    pub fn entities(&self) -> impl Iterator<Item = &Entity> {
        self.entities.values()
    }

    pub fn entity(&self, id: Id) -> Option<&Entity> {
        self.entities.get(id)
    }

    pub fn find(&self, id: Id) -> Result<&Entity> {
        self.entity(id).ok_or_else(|| Error::no_entity(id))
    }

    pub fn shared(&self) -> &Entity {
        self.entity(SHARED).expect("the shared state is never removed")
    }

    /// An entity with the room's declarations, for changes that the game is not told of, such as to its view.
    pub fn entity_mut(&mut self, id: Id) -> Option<(&mut Entity, &Schema)> {
        let schema = self.declarations.in_force(self.authority());
        Some((self.entities.get_mut(id)?, schema))
    }

    /// The same for every entity.
    pub fn entities_mut(&mut self) -> (impl Iterator<Item = &mut Entity>, &Schema) {
        let schema = self.declarations.in_force(self.authority());
        (self.entities.values_mut(), schema)
    }

    pub fn rights(&self, id: Id) -> Result<Rights<'_>> {
        let entity = self.find(id)?;
        let other = entity.owner().filter(|_| !entity.is_local());
        let owner_name = other.and_then(|owner| self.player(owner)).map_or("", |player| &player.name);
        let (authority, kind) = (self.authority(), self.schema().kind(entity.kind()));
        Ok(Rights { authority, id, meta: entity.meta(), kind, owner_name })
    }

    /// The room is about to send everything. What it does not name by [`end_sync`](Self::end_sync) is gone.
    pub fn begin_sync(&mut self, me: Id) {
        (self.me, self.unnamed) = (me, Some(self.players.iter().map(|player| player.id).collect()));
        self.entities.values_mut().for_each(|entity| entity.stale = true);
    }

    pub fn is_syncing(&self) -> bool {
        self.unnamed.is_some()
    }

    pub fn end_sync(&mut self, events: &mut Events) {
        for id in self.unnamed.take().unwrap_or_default() {
            self.remove_player(id, Error::new(Code::Restart, "the room came back without this player"), events);
        }
    }

    /// Tells a game of all that was there when it joined.
    pub fn introduce(&self, events: &mut Events) {
        self.players.iter().for_each(|player| events.emit(ClientEvent::Join(player.id)));
        for entity in self.entities().filter(|entity| entity.id() != SHARED) {
            events
                .emit(if entity.kind() == PLAYER_KIND { ClientEvent::Enter } else { ClientEvent::Spawn }(entity.id()));
        }
        for (field, value) in self.shared().state.iter() {
            events.emit(ClientEvent::Change { id: SHARED, field: field.clone(), old: None, new: Some(value.clone()) });
        }
    }

    pub fn set_info(&mut self, mut info: RoomInfo, events: &mut Events) {
        // This client may have ended the countdown before the room did.
        if info.phase == Phase::Countdown && self.info.phase == Phase::Playing && self.info.start_at == info.start_at {
            info.phase = Phase::Playing;
        }
        let old = std::mem::replace(&mut self.info, info);
        let info = &self.info;
        if old != *info {
            events.emit(ClientEvent::Room);
        }
        if old.host != info.host {
            events.emit(ClientEvent::Host(info.host));
        }
        if old.leader != info.leader {
            events.emit(ClientEvent::Leader(info.leader));
        }
        if old.scene != info.scene {
            events.emit(ClientEvent::Scene(info.scene.clone()));
        }
        if old.phase != info.phase {
            events.emit(ClientEvent::Phase(info.phase));
        }
    }

    pub fn end_countdown(&mut self, events: &mut Events) {
        self.info.phase = Phase::Playing;
        events.emit(ClientEvent::Room);
        events.emit(ClientEvent::Phase(Phase::Playing));
    }

    /// When the countdown ends. Each client starts by the room's clock, not by a message, so all start together.
    pub fn countdown_end(&self) -> RoomTime {
        let counting = self.info.phase == Phase::Countdown && self.info.playback.is_none();
        if counting { RoomTime::at(self.info.start_at) } else { RoomTime::NEVER }
    }

    /// The room rounds what it holds to new declarations and sends no owner its own values back,
    /// so the owner rounds its copy in the same way.
    pub fn set_schema(&mut self, room: Schema, own: &Schema, events: &mut Events) {
        self.declarations = Declarations { with_own: room.merged(own).unwrap_or_else(|_| room.clone()), room };
        for entity in self.entities.values_mut().filter(|entity| entity.is_local() && entity.confirmed.is_none()) {
            let mut rounded = Update::new(entity.id(), entity.state.clone());
            self.declarations.room.kind(entity.kind()).round(&mut rounded.set);
            change(entity, &rounded, events);
        }
    }

    pub fn set_player(&mut self, player: Player, events: &mut Events) {
        let id = player.id;
        self.unnamed.iter_mut().for_each(|unnamed| unnamed.retain(|&other| other != id));
        match self.players.iter_mut().find(|old| old.id == id) {
            Some(old) if *old == player => {}
            Some(old) => {
                *old = player;
                events.emit(ClientEvent::Player(id));
            }
            None => {
                self.players.insert(self.players.partition_point(|other| other.slot <= player.slot), player);
                events.emit(ClientEvent::Join(id));
            }
        }
    }

    pub fn remove_player(&mut self, id: Id, reason: Error, events: &mut Events) {
        if let Some(place) = self.players.iter().position(|player| player.id == id) {
            events.emit(ClientEvent::Leave { player: self.players.remove(place), reason });
        }
    }

    /// Notes what packed updates will call an entity, if `sync` says so.
    pub fn learn_shape(&mut self, sync: &Sync) -> Result {
        let (Some(handle), Some(meta)) = (sync.handle, &sync.meta) else { return Ok(()) };
        if handle >= HANDLES {
            return Err(malformed("a handle is too large"));
        }
        let kind = self.declarations.room.kind(&meta.kind);
        let mut fields = Vec::new();
        let add = |name: &Name| fields.push((name.clone(), kind.get(name).grid()));
        match &sync.names {
            Some(names) => names.iter().for_each(add),
            None => sync.update.names().for_each(add),
        }
        while self.shapes.len() <= handle as usize {
            self.shapes.push(None);
        }
        let shape = &mut self.shapes[handle as usize];
        let trend = shape.as_ref().map(|old| old.trend.clone()).unwrap_or_default();
        *shape = Some(Shape { id: sync.update.id, fields, trend });
        Ok(())
    }

    /// Adds a new entity, which was `spawned`, or else came into view. It takes its fields out of `update`.
    pub fn insert(&mut self, meta: Meta, update: &mut Update, spawned: bool, events: &mut Events) {
        let spawned = (spawned || self.is_syncing()) && &*meta.kind != PLAYER_KIND;
        self.add(meta, update);
        events.emit(if spawned { ClientEvent::Spawn } else { ClientEvent::Enter }(update.id));
    }

    /// Adds a spawned entity that the game hears nothing of until [`reveal`](Self::reveal).
    pub fn insert_waiting(&mut self, meta: Meta, update: &mut Update) {
        self.add(meta, update).waiting = true;
    }

    pub fn reveal(&mut self, id: Id, events: &mut Events) {
        if let Some(entity) = self.entities.get_mut(id) {
            (entity.waiting, entity.redraw) = (false, true);
            events.emit(ClientEvent::Spawn(id));
        }
    }

    fn add(&mut self, meta: Meta, update: &mut Update) -> &mut Entity {
        update.set.remove(INPUT_ACK);
        let mut entity = Entity::new(update.id, meta.clone(), std::mem::take(&mut update.set));
        entity.describe(meta, self.me, self.authority());
        entity.teleports = update.teleports.unwrap_or(0);
        self.entities.get_or_insert_with(update.id, || entity)
    }

    pub fn remove(&mut self, id: Id, despawned: bool, events: &mut Events) {
        if id != SHARED
            && let Some(mut entity) = self.entities.remove(id).filter(|entity| !entity.vanished)
        {
            entity.drawn.clone_from(&entity.state);
            let despawned = despawned && entity.kind() != PLAYER_KIND;
            events.emit(if despawned { ClientEvent::Despawn } else { ClientEvent::Exit }(entity));
        }
    }

    /// Adds an entity that prediction has spawned. The game hears of it once it is no longer [vanished](Self::set_vanished).
    pub fn insert_guess(&mut self, id: Id, meta: Meta) {
        let mut entity = Entity::new(id, meta.clone(), Fields::new());
        entity.describe(meta, self.me, self.authority());
        (entity.guessed, entity.vanished) = (true, true);
        self.entities.get_or_insert_with(id, || entity);
    }

    /// Despawns an entity for the game alone, or spawns it again. The room's news of it is still taken in.
    pub fn set_vanished(&mut self, id: Id, vanished: bool, events: &mut Events) {
        if let Some(entity) = self.entities.get_mut(id).filter(|entity| entity.vanished != vanished) {
            if vanished {
                entity.drawn.clone_from(&entity.state);
            }
            events.emit(if vanished { ClientEvent::Despawn(Box::new(entity.clone())) } else { ClientEvent::Spawn(id) });
            (entity.vanished, entity.redraw) = (vanished, !vanished);
        }
    }

    /// Takes an entity back to the room's last word, or away if there is none.
    pub fn stop_predicting(&mut self, id: Id, events: &mut Events) {
        match self.entities.get_mut(id).filter(|entity| !entity.guessed).and_then(|entity| entity.confirmed.take()) {
            Some(confirmed) => {
                self.replace(id, confirmed, events);
                self.set_vanished(id, false, events);
            }
            None => self.remove(id, true, events),
        }
    }

    /// Gives an entity a new description. The caller tells the game, once the entity has its new values too.
    pub fn describe(&mut self, id: Id, mut meta: Meta) -> Redescribed {
        let (me, authority) = (self.me, self.authority());
        let Some(entity) = self.entities.get_mut(id) else { return Redescribed::default() };
        // Every change of owner starts an epoch, so this was sent before the room heard of this client's gift.
        if meta.owner == Some(me) && meta.epoch == entity.meta().epoch && !entity.stale {
            meta.owner = entity.owner().or(meta.owner);
        }
        let changed_parent = meta.options.parent != entity.options().parent;
        Redescribed { changed_hands: entity.describe(meta, me, authority), changed_parent }
    }

    /// Makes an update that has all of an entity's fields remove its others.
    pub fn complete(&mut self, update: &mut Update) {
        let Some(entity) = self.entities.get_mut(update.id) else { return };
        (entity.stale, entity.guessed) = (false, false);
        update.teleports.get_or_insert(0);
        update.remove_others(entity.confirmed());
    }

    /// Applies an update to an entity's `state`.
    pub fn change(&mut self, update: &Update, events: &mut Events) {
        if let Some(entity) = self.entities.get_mut(update.id) {
            change(entity, update, events);
        }
    }

    /// Makes `state` an entity's whole state.
    pub fn replace(&mut self, id: Id, state: Fields, events: &mut Events) {
        if let Some(entity) = self.entities.get_mut(id) {
            change(entity, &Update::between(id, &entity.state, state), events);
        }
    }
}

fn change(entity: &mut Entity, update: &Update, events: &mut Events) {
    let is_told = events.status() != Status::Joining && entity.is_shown();
    let mut tell = |field: &Name, old, new| {
        if is_told && old != new {
            events.emit(ClientEvent::Change { id: update.id, field: field.clone(), old, new });
        }
    };
    for (field, value) in update.set.iter() {
        tell(field, entity.state.put(field, value.clone()), Some(value.clone()));
    }
    for field in &update.remove {
        tell(field, entity.state.remove(field), None);
    }
    entity.redraw = !entity.vanished;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields;

    const ME: Id = Id(7);
    const CART: Id = Id(1 << 40);

    fn cart(owner: Id, epoch: u64) -> Meta {
        Meta { kind: "cart".into(), owner: Some(owner), epoch, ..Meta::default() }
    }

    fn with_cart() -> (Replica, Events) {
        let (mut replica, mut events) = (Replica::new(), Events::default());
        replica.begin_sync(ME);
        replica.insert(cart(ME, 0), &mut Update::new(CART, fields! { "x" => 1, "y" => 2 }), false, &mut events);
        replica.end_sync(&mut events);
        events.end_join(Status::Live, &|events| replica.introduce(events));
        (replica, events)
    }

    #[test]
    fn the_game_hears_of_what_was_there_and_then_of_real_changes() {
        let (mut replica, mut events) = with_cart();
        replica.replace(CART, fields! { "x" => 1 }, &mut events);
        let removed = ClientEvent::Change { id: CART, field: "y".into(), old: Some(2.into()), new: None };
        let heard: Vec<_> = std::iter::from_fn(|| events.poll()).collect();
        assert_eq!(heard, [ClientEvent::Status(Status::Live), ClientEvent::Spawn(CART), removed]);
    }

    #[test]
    fn news_from_before_a_gift_does_not_take_it_back() {
        let (mut replica, _) = with_cart();
        assert!(replica.describe(CART, cart(Id(8), 0)).changed_hands);
        assert!(!replica.describe(CART, cart(ME, 0)).changed_hands);
        assert!(replica.describe(CART, cart(ME, 2)).changed_hands);
    }
}
