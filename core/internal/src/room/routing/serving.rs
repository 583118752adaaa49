//! Carrying out what peers ask. An error of a `receive…` method is the connection's own fault, and closes it.

use super::{Author, Room};
use crate::model::id::PLAYER_IDS;
use crate::room::admission;
use crate::room::connections::ConnId;
use crate::room::messages;
use crate::room::patch_log;
use crate::room::plain::Record;
use crate::room::replicate::Addressed;
use crate::room::requests::{self, Route};
use crate::room::roster::display_name;
use crate::room::rules_port::RulesPort;
use crate::wire::events::Event;
use crate::{Code, Error, Id, Player, Relevancy, Request, Result, RoomTime, SHARED, Update, Value};

/// A host's own requests cannot wait for its commits, which come behind them. At this many times its share it is refused.
const HOST_SHARES: usize = 64;

impl Room {
    pub(super) fn receive_frame(&mut self, now: RoomTime, player: Id, bytes: &[u8]) -> Result {
        self.broadcast.replicator.receive(now, player, bytes, &self.state, &mut self.alarm)?;
        self.serve(now, player);
        let Some(port) = self.author.port() else { return Ok(()) };
        let hosts = self.state.info().host == Some(player);
        self.state.roster.seat_mut(player).into_iter().for_each(|seat| seat.stalled &= hosts);
        if hosts && port.is_over_share(player, HOST_SHARES, self.state.limits()) {
            return Err(Error::new(Code::Limit, "too many messages wait for the rules that this player hosts"));
        }
        Ok(())
    }

    /// Carries out a player's waiting requests, for as long as nothing holds it back.
    pub(super) fn serve(&mut self, now: RoomTime, player: Id) {
        loop {
            let waits_for_rules = |port: &RulesPort| port.is_over_share(player, 1, self.state.limits());
            let held = self.author.port().is_some_and(waits_for_rules) && self.state.info().host != Some(player);
            let Some(request) = self.broadcast.replicator.next_request(now, &self.state, player, held, &mut self.alarm)
            else {
                return;
            };
            self.answer(now, player, request);
            self.publish(now);
        }
    }

    /// Does what a player asks, or tells it why not and puts right whatever it has assumed.
    fn answer(&mut self, now: RoomTime, player: Id, mut request: Request) {
        let (assumed, call, spawn) =
            (request.assumed_entity(), request.call(), matches!(request, Request::Spawn { .. }));
        let table = match self.author {
            Author::Owners => requests::without_rules,
            Author::Rules(_) => requests::under_rules,
            Author::Recording => requests::in_replay,
        };
        if let Request::Patch { id, patch, .. } = &request {
            // Before the checks, which cost as much when they refuse it.
            let entity = self.state.entities.get(*id);
            let rewritten = self.broadcast.tap.is_some() || id.is_player() && !self.broadcast.plain.is_empty();
            self.broadcast.replicator.charge(entity.map_or(0, |entity| patch_log::work(entity, patch, rewritten)));
        }
        let route = requests::check_spectator(&self.state, player, &request)
            .and_then(|()| table(&self.state, player, &mut request));
        let carried_out = route != Ok(Route::Undone);
        let outcome = route.and_then(|route| match (route, assumed) {
            (Route::Room, _) => self.perform(now, Some(player), request),
            (Route::Rules, _) => self.ask_rules(now, player, request),
            // The asker loses its stand-in if it may not see the entity.
            (Route::Taken, Some(id)) if !self.broadcast.replicator.sync(&self.state, player, id) => {
                self.broadcast.replicator.push(player, &Event::Exit { id });
                Ok(())
            }
            (Route::Taken | Route::Outdated | Route::Undone, _) => Ok(()),
        });
        if let Err(error) = &outcome {
            self.broadcast.replicator.refuse(player, call, error.clone(), spawn);
        }
        match assumed {
            Some(SHARED) => self.broadcast.replicator.owe_shared_state(player),
            Some(id) if outcome.is_err() || !carried_out => self.editor(now).correct(player, id, spawn),
            _ => {}
        }
    }

    /// Carries out a request that has been checked. It is a player's, or with `None` the rules'.
    pub(super) fn perform(&mut self, now: RoomTime, by: Option<Id>, request: Request) -> Result {
        match (request, by) {
            (Request::Write { update }, _) => {
                self.editor(now).write(by, &update);
                if let Some(port) = self.author.port_mut().filter(|_| by.is_some()) {
                    port.tell_of_write(now, update);
                }
            }
            (Request::Patch { id, patch, .. }, _) => {
                let update = self.editor(now).patch(by, id, patch.clone())?;
                if let Some(port) = self.author.port_mut().filter(|_| by.is_some()) {
                    port.tell_of_patch(now, update, patch);
                }
            }
            (Request::Spawn { id, kind, set, time, options }, _) => {
                self.editor(now).spawn(by, kind, Update { time, ..Update::new(id, set) }, options);
            }
            (Request::Despawn { id }, _) => {
                self.note_despawn(id);
                self.editor(now).despawn(id);
            }
            (Request::Give { id, to }, _) => self.editor(now).give(id, to),
            (Request::Parent { id, parent }, _) => self.editor(now).set_parent(id, parent),
            (Request::Relevancy { id, relevancy }, _) => {
                self.editor(now).describe(id, |meta| meta.options.relevancy = relevancy)
            }
            (Request::Claim { id, epoch, call }, Some(player)) => {
                let payload = self.editor(now).claim(player, id, epoch)?.into();
                self.broadcast.replicator.push(player, &Event::Reply { call, payload, error: None });
            }
            (Request::Send { name, payload, options, call, .. }, _) => {
                let message = messages::compose(&self.state, by, name, payload, &options, call)?;
                messages::route(&self.state, &mut self.broadcast, &message, options.to)?;
            }
            (Request::Packets { to, payload }, Some(from)) => {
                self.broadcast.replicator.deliver_packets(from, &to, &Addressed::read(&to, &payload)?)
            }
            (Request::Reply { to: SHARED, call, payload, error }, None) => {
                self.backend.note_answer(call, error.map_or(Ok(payload), Err))
            }
            (Request::Reply { to, call, payload, error }, _) => {
                self.broadcast.replicator.reply(&self.state, by, to, call, (payload, error))?
            }
            (Request::Close { reason }, None) => self.end(now, &reason),
            (Request::Ready { ready }, Some(id)) => self.state.roster.edit(id, |player| player.ready = ready),
            (Request::Rename { name }, Some(id)) => {
                self.state.roster.edit(id, |player| player.name = display_name(&name))
            }
            (Request::Team { team, player }, _) => {
                self.state.roster.edit(player.or(by).unwrap_or(SHARED), |it| it.team = team.0)
            }
            (Request::Active { active }, Some(id)) => {
                self.state.roster.seat_mut(id).into_iter().for_each(|seat| seat.hidden = !active);
                self.elect(now);
            }
            (Request::Kick { player, reason }, _) => self.kick_player(now, player, &reason)?,
            (Request::Leave {}, Some(id)) => self.leave(now, id),
            (request, _) => {
                if matches!(request, Request::Lobby {}) {
                    self.state.roster.clear_readiness();
                }
                self.state.lobby.perform(now, request, self.state.entities.limits(), &mut self.alarm)?;
            }
        }
        Ok(())
    }

    pub(super) fn receive_record(&mut self, now: RoomTime, connection: ConnId, bytes: &[u8]) -> Result {
        let record = Record::parse(bytes, self.state.limits().nesting)?;
        self.broadcast.plain.mark_changed();
        if !matches!(self.author, Author::Owners) {
            return Ok(());
        }
        let player = match self.broadcast.plain.holder(&record.key) {
            Some((player, holder)) if holder == connection => Some(player),
            // A holder that is lagging makes way.
            Some((_, holder)) if self.connections.silence(now, holder) >= self.state.limits().lagging_after => {
                self.expel(now, holder, Error::new(Code::Replaced, "another connection took over this id"));
                None
            }
            None if record.key.parse().ok().and_then(|id| self.state.roster.seat(Id(id))).is_none() => None,
            _ => return Err(record.taken()),
        };
        if let Some(other) = self.broadcast.plain.crowding(&self.state, connection, &record, player) {
            self.expel(
                now,
                other,
                Error::new(Code::Limit, "too large: the list is full, and these records take more than their share"),
            );
        }
        let mut update = self.broadcast.plain.check(&self.state, connection, &record, player)?;
        let name = record.value.get("name").as_str().map(display_name).unwrap_or_default();
        update.id = player.map_or_else(|| self.seat_plain(now, name.clone(), record.value.get("id")), Ok)?;
        if self.state.roster.player(update.id).is_some_and(|player| player.name != name) {
            self.state.roster.edit(update.id, |player| player.name = name);
            self.publish(now);
        }
        self.broadcast.plain.store(connection, update.id, &record);
        self.editor(now).write(Some(update.id), &update);
        Ok(())
    }

    fn seat_plain(&mut self, now: RoomTime, name: String, alias: &Value) -> Result<Id> {
        admission::check_free_seat(&self.state, self.state.info().max_players)?;
        // A small whole number can be the player's id everywhere, since the room makes none so low.
        let id = alias.as_id().filter(|id| id.0 < PLAYER_IDS.start).unwrap_or(SHARED);
        let player = self.place(Player { id, name, passive: true, alias: alias.clone(), ..Player::default() });
        self.enter(now, player.clone(), Relevancy::Always);
        Ok(player.id)
    }
}
