//! What a game asks of its client. Each command is checked here first, so that the game learns of a refusal at once.

use super::Client;
use super::events::{ClientEvent, Status};
use crate::model::id::BLOCK;
use crate::model::{Meta, check_name};
use crate::store::Authority;
use crate::{
    Code, Delivery, Error, FieldPatch, Fields, Id, LocalTime, Message, Millis, PLAYER_KIND, Relevancy, Request, Result,
    SHARED, SendOptions, SpawnOptions, Target, Transport, Update, Value, Wire, keyed_id, shared_name,
};

/// How long a claim waits for the room: as long as a link can be down before the game hears of it.
const CLAIM_TIMEOUT: Millis = 10_000.0;

// The session.
impl Client {
    /// Gives up the seat at once, after the messages already sent. Keep pumping until the status is closed.
    pub fn leave(&mut self, now: Millis) {
        if !self.connection.has_ended() && !self.connection.is_leaving() {
            self.outbox.commit_all(&|_| true, &mut self.requests);
            self.requests.push(&Request::Leave {});
            self.connection.leave(LocalTime::at(now));
        }
    }

    /// Sends what is waiting and closes cleanly, as a page must when it is hidden for good or reloaded.
    /// The room keeps the seat for a few seconds.
    pub fn suspend(&mut self, now: Millis, transport: &mut dyn Transport) {
        // The close would overtake a datagram, and nobody would be left to send a lost one again.
        if self.requests.channel.is_lossy() {
            self.outbox.commit_all(&|_| true, &mut self.requests);
        }
        self.outbox.hurry();
        self.pump(now, transport);
        if !self.connection.has_ended() {
            self.connection.suspend(LocalTime::at(now), transport);
            self.on_link_down();
        }
    }

    /// Reconnects at the next `pump`: after [`suspend`](Self::suspend), or when the network is known to be back.
    pub fn wake(&mut self) {
        self.connection.wake();
    }

    fn check_open(&self) -> Result {
        match self.error() {
            Some(error) if self.status() == Status::Closed => Err(error.clone().within("the session is closed")),
            _ if self.status() == Status::Joining => Err(Error::invalid("the room has not been joined yet")),
            _ if self.connection.is_leaving() => Err(Error::new(Code::Left, "this player has left")),
            _ => Ok(()),
        }
    }

    pub(super) fn check_seat(&self) -> Result {
        self.check_open()?;
        let watches = self.connection.hello().own.spectate;
        if watches { Err(Error::new(Code::Authority, "a spectator can only watch")) } else { Ok(()) }
    }

    /// Queues a request if it may be sent, and returns its number in the lane.
    fn request(&mut self, request: &Request) -> Result<u64> {
        self.check_open()?;
        self.requests.check(request)?;
        Ok(self.requests.push(request))
    }
}

// Fields.
impl Client {
    /// Writes fields. Without the authority this fails and names who has it.
    ///
    /// Fields that move together, such as `x` and `y`, belong in one call: each call is one sample.
    pub fn set(&mut self, now: Millis, id: Id, fields: Fields) -> Result {
        self.write(LocalTime::at(now), Update::new(id, fields), false)
    }

    /// Like [`set`](Self::set), and nobody draws the entity between its old and its new place.
    pub fn teleport(&mut self, now: Millis, id: Id, fields: Fields) -> Result {
        self.write(LocalTime::at(now), Update::new(id, fields), true)
    }

    /// Removes fields.
    pub fn remove(&mut self, now: Millis, id: Id, fields: &[&str]) -> Result {
        let remove = fields.iter().map(|&field| field.into()).collect();
        self.write(LocalTime::at(now), Update { id, remove, ..Update::default() }, false)
    }

    /// Adds to a number; a missing field counts as 0. On [`SHARED`] the room does the sum, so none is lost.
    pub fn add(&mut self, now: Millis, id: Id, field: &str, amount: f64) -> Result {
        let old = self.replica.find(id)?.state.get(field);
        let sum = crate::model::value::sum(old, amount).map_err(|error| error.within(field))?;
        let mut update = Update::new(id, Fields::new().with(field, sum));
        if id != SHARED {
            return self.write(LocalTime::at(now), update, false);
        }
        self.check_write(&mut update)?;
        self.change_shared(Request::Add { id, field: shared_name(field), amount }, &update)
    }

    /// Appends to a list; a missing field counts as an empty one. Only the new items are sent, and on [`SHARED`] the
    /// room appends them, so none is lost.
    pub fn push(&mut self, now: Millis, id: Id, field: &str, items: impl IntoIterator<Item: Into<Value>>) -> Result {
        self.change_inside(now, id, FieldPatch::pushing(field, items.into_iter().map(Into::into).collect()))
    }

    /// Sets and removes keys of an object, or places of a list, in the same way. A missing field counts as an empty object.
    ///
    /// Places are written as numbers, such as `"3"`, and count as before the patch. Later items close a gap.
    pub fn patch(&mut self, now: Millis, id: Id, field: &str, set: Fields, remove: &[&str]) -> Result {
        self.change_inside(now, id, FieldPatch::changing(field, set, remove))
    }

    pub(super) fn change_inside(&mut self, now: Millis, id: Id, mut patch: FieldPatch) -> Result {
        self.check_seat()?;
        let (rights, entity) = (self.replica.rights(id)?, self.replica.find(id)?);
        rights.check_write(self.id(), &patch.write(id, Value::Null))?;
        if patch.is_empty() {
            return Ok(());
        }
        // A predicted state catches up with the room's word only at the next tick.
        let held = if id == SHARED { &entity.state } else { entity.confirmed() };
        let value = self.field_limits().check_patch(rights.kind, held, &mut patch)?;
        let update = patch.write(id, value);
        if id == SHARED {
            return self.change_shared(Request::Patch { id, epoch: None, patch }, &update);
        }
        if entity.stale || self.outbox.is_paused(id) {
            return self.write(LocalTime::at(now), update, false);
        }
        self.outbox.patch(id, entity.meta().epoch, patch, &mut self.requests)?;
        self.show_write(&update);
        Ok(())
    }

    /// Stops or resumes sending this client's writes to an entity. Others keep its last values meanwhile.
    pub fn set_replicated(&mut self, id: Id, replicated: bool) -> Result {
        if !self.replica.find(id)?.is_local() {
            return Err(self.replica.rights(id)?.refusal("pause"));
        }
        self.outbox.commit(id, &mut self.requests);
        self.outbox.set_paused(id, !replicated);
        Ok(())
    }

    /// Holds a write to the store's checks, which also round it.
    fn check_write(&self, update: &mut Update) -> Result {
        self.check_seat()?;
        let rights = self.replica.rights(update.id)?;
        rights.check_write(self.id(), update)?;
        self.field_limits().check(rights.kind, &self.replica.find(update.id)?.state, update)?;
        update.set.iter().try_for_each(|(name, value)| self.requests.check_size(value).map_err(|e| e.within(name)))
    }

    pub(super) fn write(&mut self, now: LocalTime, mut update: Update, teleport: bool) -> Result {
        let (id, exact) = (update.id, update.set.clone());
        self.check_write(&mut update)?;
        let Some((entity, schema)) = self.replica.entity_mut(id).filter(|_| id != SHARED) else {
            return self.change_shared(Request::Write { update: update.clone() }, &update);
        };
        let kind = schema.kind(entity.kind());
        let held = self.fractions.keep(now, id, kind, &exact, &update.set);
        update.omit_unchanged(&entity.state);
        let teleports = entity.teleports.wrapping_add(teleport.into());
        update.teleports = Some(teleports);
        // The room's own version of a stale entity is about to replace this write, so the room must not get it.
        if !entity.stale {
            self.outbox.write(now, entity, kind, &update);
        }
        entity.teleports = teleports;
        update.set = held;
        self.show_write(&update);
        if !update.remove.is_empty() {
            self.outbox.commit(id, &mut self.requests);
        }
        Ok(())
    }

    /// Asks the room for a change to shared state, and shows its `effect` meanwhile.
    fn change_shared(&mut self, request: Request, effect: &Update) -> Result {
        self.outbox.change_shared(request, &mut self.requests)?;
        self.replica.change(effect, &mut self.events);
        Ok(())
    }
}

// Entities.
impl Client {
    /// Spawns an entity and returns its final id at once.
    ///
    /// With a key, the room keeps the first of all who ask, and nobody has authority until it has picked.
    pub fn spawn(&mut self, now: Millis, kind: &str, state: Fields, options: SpawnOptions) -> Result<Id> {
        self.check_seat()?;
        options.check(kind)?;
        let keyed = options.key.as_deref().map(keyed_id);
        keyed.into_iter().for_each(|id| self.make_way(id));
        if let Some(id) = keyed.filter(|&id| self.replica.entity(id).is_some()) {
            self.cues.reveal(id, &mut self.replica, &mut self.events);
            return Ok(id);
        }
        self.replica.authority().check_spawn()?;
        options.parent.map(|parent| self.check_held(parent, "spawn under")).transpose()?;
        let id = keyed.unwrap_or_else(|| self.next_id());
        let mut update = Update::new(id, state);
        self.field_limits().check(self.replica.schema().kind(kind), &Fields::new(), &mut update)?;
        let meta = Meta { kind: shared_name(kind), owner: keyed.is_none().then(|| self.id()), epoch: 0, options };
        let (kind, set, options) = (meta.kind.clone(), update.set.clone(), meta.options.clone());
        let gate = self.request(&Request::Spawn { id, kind, set, time: Some(now.round()), options })?;
        self.outbox.set_gate(id, gate);
        self.replica.insert(meta, &mut update, true, &mut self.events);
        Ok(id)
    }

    /// Despawns an entity and its children. Others see its last values first.
    pub fn despawn(&mut self, id: Id) -> Result {
        self.restructure(id, "despawn", &Request::Despawn { id })?;
        self.remove_entity(id, true);
        Ok(())
    }

    /// Hands an entity and its children to a player, or with `None` to the host. It leaves its parent.
    pub fn give(&mut self, id: Id, to: Option<Id>) -> Result {
        if let Some(to) = to.filter(|&to| self.player(to).is_none_or(|player| player.spectator)) {
            return Err(Error::no_player(to));
        }
        self.restructure(id, "give away", &Request::Give { id, to })?;
        // The host may change on the way, so a gift to it takes effect when the room says so.
        if to.is_some_and(|to| to != self.id()) {
            self.describe(id, Meta { owner: to, ..self.replica.find(id)?.meta().clone() });
            self.events.emit(ClientEvent::Owner(id));
        }
        Ok(())
    }

    /// Puts an entity under another, whose owner becomes its own, or with `None` takes it from its parent.
    /// It takes effect when the room confirms it.
    pub fn set_parent(&mut self, id: Id, parent: Option<Id>) -> Result {
        parent.map(|parent| self.replica.find(parent)).transpose()?;
        self.restructure(id, "move", &Request::Parent { id, parent })
    }

    /// Changes who is sent an entity or this player's avatar.
    pub fn set_relevancy(&mut self, id: Id, relevancy: Relevancy) -> Result {
        relevancy.check()?;
        self.check_held(id, "change the relevancy of")?;
        // Those who are about to lose sight of it get the values so far, and none written later.
        self.outbox.commit(id, &mut self.requests);
        let gate = self.request(&Request::Relevancy { id, relevancy })?;
        self.outbox.set_gate(id, gate);
        Ok(())
    }

    /// Asks for a claimable entity. Of all who ask at once, exactly one wins; the
    /// [`Reply`](ClientEvent::Reply) with the returned number says whether this player did.
    pub fn claim(&mut self, now: Millis, id: Id) -> Result<u64> {
        self.check_seat()?;
        let (epoch, call) = (Some(self.replica.find(id)?.meta().epoch), self.calls.next_number()?);
        self.request(&Request::Claim { id, epoch, call })?;
        self.calls.open(call, LocalTime::at(now) + CLAIM_TIMEOUT);
        Ok(call)
    }

    fn next_id(&mut self) -> Id {
        loop {
            self.welcome.spawned = (self.welcome.spawned + 1) % BLOCK;
            let id = Id(self.id().0.wrapping_mul(BLOCK) + self.welcome.spawned);
            if self.replica.entity(id).is_none() {
                return id;
            }
        }
    }

    fn check_held(&self, id: Id, action: &str) -> Result {
        self.check_seat()?;
        self.replica.rights(id)?.check_held(self.id(), action)
    }

    /// Sends a request that may end this client's authority, behind the last values of all it could affect.
    fn restructure(&mut self, id: Id, action: &str, request: &Request) -> Result {
        if id == SHARED || self.replica.find(id)?.kind() == PLAYER_KIND {
            return Err(Error::invalid(format!("cannot {action} an avatar or the shared state")));
        }
        self.check_held(id, action)?;
        self.requests.check(request)?;
        self.outbox.set_paused(id, false);
        self.outbox.commit(id, &mut self.requests);
        let is_child = |id| self.replica.entity(id).is_some_and(|entity| entity.options().parent.is_some());
        self.outbox.commit_all(&is_child, &mut self.requests);
        self.requests.push(request);
        Ok(())
    }
}

// Messages.
impl Client {
    /// Sends a message. `Ok(false)` means that the queue to the room is full and nothing was sent;
    /// a reliable message that was accepted is never dropped silently.
    pub fn send(&mut self, name: &str, payload: impl Into<Value>, options: SendOptions) -> Result<bool> {
        let payload = payload.into();
        let request = self.compose(name, &payload, &options, None)?;
        self.requests.check_size(&request.to_value())?;
        if options.delivery != Delivery::Reliable {
            if self.status() == Status::Live {
                self.requests.channel.push_loose(request.to_value());
            }
        } else if self.requests.is_backed_up() {
            return Ok(false);
        } else {
            self.commit_context(options.entity);
            self.requests.push(&request);
        }
        if options.to == Target::All {
            let SendOptions { entity, delivery, channel, .. } = options;
            let hosts = self.replica.authority() == Authority::Owners && self.info().host == Some(self.id());
            let authority = entity.and_then(|id| self.entity(id)).map_or(hosts, |entity| entity.has_authority());
            let (from, delivery) = (Some(self.id()), Some(delivery).filter(|&how| how != Delivery::Reliable));
            self.deliver(Message {
                effect: false,
                name: shared_name(name),
                payload,
                from,
                authority,
                entity,
                delivery,
                channel,
                call: None,
            });
        }
        Ok(true)
    }

    /// Sends a message to one receiver and waits up to `timeout` for its [`reply`](Self::reply). The
    /// answer comes as a [`Reply`](ClientEvent::Reply) with the returned number.
    pub fn call(
        &mut self,
        now: Millis,
        name: &str,
        payload: impl Into<Value>,
        options: SendOptions,
        timeout: Millis,
    ) -> Result<u64> {
        options.to.check_for_call()?;
        let (options, call) = (options.delivered(Delivery::Reliable), self.calls.next_number()?);
        let request = self.compose(name, &payload.into(), &options, Some(call))?;
        self.requests.check_backlog(1)?;
        self.commit_context(options.entity);
        self.request(&request)?;
        self.calls.open(call, LocalTime::at(now) + timeout);
        Ok(call)
    }

    /// Answers a message whose [`call`](Message::call) is set. It does nothing for any other.
    pub fn reply(&mut self, to: &Message, result: Result<Value>) -> Result {
        let (Some(caller), Some(call)) = (to.from, to.call) else { return Ok(()) };
        let (payload, error) = result.map_or_else(|error| (Value::Null, Some(error)), |payload| (payload, None));
        payload.check(self.welcome.nesting)?;
        self.commit_context(to.entity);
        self.request(&Request::Reply { to: caller, call, payload, error }).map(drop)
    }

    fn compose(&self, name: &str, payload: &Value, options: &SendOptions, call: Option<u64>) -> Result<Request> {
        self.check_open()?;
        check_name("a message name", name)?;
        payload.check(self.welcome.nesting)?;
        options.entity.map(|id| self.replica.find(id)).transpose()?;
        if options.to == Target::Owner && options.entity.is_none() {
            return Err(Error::invalid("only a message on an entity can go to \"owner\""));
        }
        let (name, payload, options) = (shared_name(name), payload.clone(), options.clone());
        Ok(Request::Send { name, payload, options, call, seen: self.seen() })
    }

    /// A message is seen with its entity and its sender's avatar at least as new as when it was sent.
    fn commit_context(&mut self, entity: Option<Id>) {
        entity.into_iter().chain([self.id()]).for_each(|id| self.outbox.commit(id, &mut self.requests));
    }
}

/// The lobby. Each command takes effect when the room confirms it; a refusal by the room comes as an error event.
///
/// Those for the leader fail at once for any other player, except in a room with rules, which may allow them to anyone.
impl Client {
    /// Says whether this player is ready to start.
    pub fn set_ready(&mut self, ready: bool) -> Result {
        self.check_seat()?;
        self.request(&Request::Ready { ready }).map(drop)
    }

    /// Joins a team; the empty name is none.
    pub fn set_team(&mut self, team: &str) -> Result {
        self.check_seat()?;
        check_name("a team", team)?;
        self.request(&Request::Team { team: team.into(), player: None }).map(drop)
    }

    /// Changes the display name, unless a token gave it.
    pub fn set_name(&mut self, name: &str) -> Result {
        self.request(&Request::Rename { name: name.to_owned() }).map(drop)
    }

    /// Says whether the game is running in the foreground. One that is not hands on the host's role.
    pub fn set_active(&mut self, active: bool) -> Result {
        self.request(&Request::Active { active }).map(drop)
    }

    /// For the leader: starts the countdown, once enough players are there and all are ready.
    pub fn start(&mut self) -> Result {
        self.check_lead(self.info().check_leader(self.id(), "start"))?;
        // This player's own readiness may still be on its way, so the room judges that.
        let players = self.replica.players().iter();
        self.info().check_start(&mut players.map(|player| (player, player.ready || player.id == self.id())))?;
        self.request(&Request::Start {}).map(drop)
    }

    /// For the leader: goes back to the lobby, where nobody is ready.
    pub fn return_to_lobby(&mut self) -> Result {
        self.lead("return to the lobby", &Request::Lobby {})
    }

    /// For the leader: changes the scene. Connections, ids and slots stay. In a room without rules whose
    /// players are all passive, and so has no leader, any of them may.
    pub fn change_scene(&mut self, scene: &str) -> Result {
        self.check_open()?;
        self.check_lead(self.info().check_scene(self.player(self.id()).ok_or_else(|| Error::no_player(self.id()))?))?;
        self.request(&Request::Scene { scene: scene.into() }).map(drop)
    }

    /// For the leader: merges `settings` into the room's; `Null` removes one. The room itself acts on
    /// `locked`, `maxPlayers`, `minPlayers` and `countdown` (in seconds).
    pub fn configure(&mut self, settings: Fields) -> Result {
        settings.iter().try_for_each(|(_, value)| value.check(self.welcome.nesting))?;
        self.lead("change settings", &Request::Configure { settings })
    }

    /// For the leader: removes a player, who is told `reason` and cannot resume.
    pub fn kick(&mut self, player: Id, reason: &str) -> Result {
        self.lead("kick", &Request::Kick { player, reason: reason.to_owned() })
    }

    fn lead(&mut self, action: &str, request: &Request) -> Result {
        self.check_lead(self.info().check_leader(self.id(), action))?;
        self.request(request).map(drop)
    }

    /// The `verdict` of a room without rules. Under rules only the room can tell.
    fn check_lead(&self, verdict: Result) -> Result {
        if self.replica.authority() == Authority::Owners { verdict } else { Ok(()) }
    }
}
