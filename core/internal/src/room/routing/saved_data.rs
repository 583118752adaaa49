//! How a player's saved data comes into a room and leaves it.
//!
//! The rules first try a visitor out, so that one whom they would refuse is not taken from the room that it is in, and
//! takes nobody's seat. Then the shell is asked for its data, and the real join carries that to the rules.

use std::collections::BTreeSet;

use super::Room;
use crate::model::Meta;
use crate::room::ledger::{Holding, Records, Urgency, Wait};
use crate::rules::duty::{Duty, Papers};
use crate::rules::{Post, Score, check_identity};
use crate::{Code, Error, Fields, Hello, Id, Millis, Player, Result, RoomTime, Update, saved_id};

fn moved() -> Error {
    Error::new(Code::Replaced, "this player's saved data has moved to another room")
}

/// What a shell with a database calls. It stores a [`checkpoint`](Room::checkpoint) and the
/// [records](Room::take_records) of the same moment in one step.
impl Room {
    /// Whether the room has anything for the database.
    pub fn lasts(&self) -> bool {
        let ledger = &self.ledger;
        self.persists() || !ledger.holdings.is_empty() || !ledger.waits.is_empty() || ledger.urgency() > Urgency::None
    }

    /// How soon it should be saved.
    pub fn urgency(&self) -> Urgency {
        self.ledger.urgency()
    }

    /// The identities whose saved data it waits for. With each is whether to ask for it now. Until the room is done with
    /// a player's last visit, what the database has is out of date. And a visitor whose connection is gone, as after
    /// a crash, must not take the data from a room in which that player has since begun to play.
    pub fn wanted_players(&self) -> Vec<(String, bool)> {
        if self.ledger.waits.is_empty() {
            return Vec::new();
        }
        let held = self.held_players();
        let is_connected = |id| self.broadcast.replicator.connection_of(id).is_some();
        let wanted = self.ledger.waits.iter().map(|(&id, Wait { identity, papers })| {
            let is_done = !held.contains(identity) && !self.ledger.has_departed(identity);
            (identity.clone(), is_done && (papers.is_none() || is_connected(id)))
        });
        wanted.collect()
    }

    /// The identities whose saved data it has, and may still change.
    pub fn held_players(&self) -> BTreeSet<String> {
        let on_its_way = self.author.port().into_iter().flat_map(|port| port.waiting()).filter_map(|duty| match duty {
            Duty::Join { player, saved: Some(_), .. } | Duty::Saved { player, saved: Some(_) } => {
                player.identity.clone()
            }
            _ => None,
        });
        self.ledger.holdings.values().map(|holding| holding.identity.clone()).chain(on_its_way).collect()
    }

    /// The identities whose saved data it would like back with its checkpoint.
    pub fn seated_players(&self) -> BTreeSet<String> {
        let seated = self.cast().into_iter().filter(|player| self.loads_for(player));
        seated.filter_map(|player| player.identity).collect()
    }

    /// The saved data that its checkpoint leaves out, for a copy of the room.
    pub fn saved_data(&self) -> Vec<(String, Fields)> {
        let fields = |player| Some(self.state.entities.get(saved_id(player))?.fields().clone());
        self.ledger.holdings.iter().filter_map(|(&id, held)| Some((held.identity.clone(), fields(id)?))).collect()
    }

    /// Gives a waiting player its saved data, or refuses it.
    pub fn supply(&mut self, now: Millis, identity: &str, loaded: Result<Fields>) {
        let now = self.clock(now);
        let id = self.ledger.waits.iter().find(|(_, wait)| wait.identity == identity).map(|(id, _)| *id);
        let Some((id, Wait { papers, .. })) = id.and_then(|id| self.ledger.waits.swap_remove_entry(&id)) else {
            return;
        };
        let Some(player) = self.state.roster.member(id).cloned() else { return };
        match (loaded.map(|loaded| Some(self.ledger.with_defaults(&loaded))), papers) {
            (Ok(saved), Some(papers)) => {
                if let Some(player) = self.find_room_for(now, player) {
                    self.tell_rules(now, Duty::Join { player, papers, opens: false, trial: false, saved });
                }
            }
            (Ok(saved), None) => self.tell_rules(now, Duty::Saved { player, saved }),
            (Err(error), Some(_)) => self.remove_player(now, id, error),
            (Err(error), None) => drop(self.ledger.failures.insert(id, error)),
        }
    }

    /// Begins to let go of a player's saved data. Its seat ends, unless the room keeps that for its return.
    pub fn release(&mut self, now: Millis, identity: &str) {
        let (now, is_wanted) = (self.clock(now), |player: &&Player| player.identity.as_deref() == Some(identity));
        let Some(player) = self.state.roster.members().find(is_wanted).cloned() else { return };
        if player.spectator || self.ledger.waits.contains_key(&player.id) || !self.held_players().contains(identity) {
            return;
        }
        self.unseat(now, player.id, moved());
        if let Some(holding) = self.ledger.holdings.get_mut(&player.id)
            && self.state.roster.player(player.id).is_some()
            && !std::mem::replace(&mut holding.leaving, true)
        {
            self.tell_rules(now, Duty::Saved { player, saved: None });
        }
    }

    /// All that has been done since the last call.
    pub fn take_records(&mut self, now: Millis) -> Records {
        let mut records = self.ledger.take();
        for (&player, holding) in &mut self.ledger.holdings {
            if let Some(entity) = self.state.entities.get(saved_id(player))
                && std::mem::replace(&mut holding.stored, entity.record.count()) != entity.record.count()
            {
                records.players.push((holding.identity.clone(), entity.fields().clone()));
            }
        }
        self.tell_refusals(self.clock(now));
        records
    }

    /// While it is, `post` fails in the rules.
    pub fn set_outbox_full(&mut self, now: Millis, full: bool) {
        if std::mem::replace(&mut self.ledger.outbox_full, full) != full {
            self.tell_refusals(self.clock(now));
        }
    }
}

/// What the rest of the room calls.
impl Room {
    /// The players as the rules know them.
    fn cast(&self) -> Vec<Player> {
        self.author.port().into_iter().flat_map(|port| port.cast()).map(|(player, _)| player.clone()).collect()
    }

    fn has_saved_data(&self, player: &Player) -> bool {
        self.ledger.defaults.is_some() && !player.spectator
    }

    /// Whether a player's saved data comes from the shell. Any other starts from the defaults, and is not stored.
    fn loads_for(&self, player: &Player) -> bool {
        self.has_saved_data(player) && self.ledger.is_stored() && player.identity.is_some()
    }

    pub(super) fn join_duty(&self, player: Player, papers: Papers, opens: bool) -> Duty {
        let trial = self.loads_for(&player) || self.lacks_seat(&player);
        let saved = self.ledger.defaults.clone().filter(|_| self.has_saved_data(&player) && !trial);
        Duty::Join { player, papers, opens, trial, saved }
    }

    /// The rules would admit this visitor.
    pub(super) fn follow_trial(&mut self, now: RoomTime, id: Id, papers: Papers) {
        // A host can pass one trial any number of times.
        let is_join = |duty: &Duty| matches!(duty, Duty::Join { player, trial: false, .. } if player.id == id);
        let has_followed = self.author.port().is_some_and(|port| port.waiting().any(is_join));
        let Some(player) = self.state.roster.member(id).filter(|_| !has_followed).cloned() else { return };
        if let Some(identity) = player.identity.clone().filter(|_| self.loads_for(&player)) {
            self.ledger.waits.insert(id, Wait { identity, papers: Some(papers) });
        } else if let Some(player) = self.find_room_for(now, player) {
            self.tell_rules(now, self.join_duty(player, papers, false));
        }
    }

    /// Refuses an identity that no database could take as a key.
    pub(super) fn check_can_save(&self, identity: Option<&str>) -> Result {
        identity.filter(|_| self.ledger.defaults.is_some()).map_or(Ok(()), check_identity)
    }

    /// Holds back a player who returns to its seat, until the room has its saved data again.
    pub(super) fn check_saved_data_is_here(&mut self, now: RoomTime, id: Id, hello: &Hello) -> Result {
        let Some(player) = self.state.roster.player(id).filter(|player| self.loads_for(player)) else { return Ok(()) };
        let (identity, holding) = (player.identity.clone().unwrap_or_default(), self.ledger.holdings.get(&id));
        if holding.is_some_and(|holding| !holding.leaving) {
            return Ok(());
        }
        // A forgotten tab that finds its network again must not take the player from where it is playing.
        if hello.resumes() {
            return Err(moved());
        }
        self.ledger.failures.swap_remove(&id).map_or(Ok(()), Err)?;
        if !self.held_players().contains(&identity) {
            self.ledger.waits.insert(id, Wait { identity, papers: None });
        }
        self.expect_back(now, id);
        Err(Error::new(Code::Restart, "this player's saved data is being loaded: join again"))
    }

    /// Puts a player's saved data in the store, as the database has it.
    pub(super) fn hold(&mut self, now: RoomTime, player: &Player, fields: Fields) {
        let id = saved_id(player.id);
        let is_new = self.state.entities.get(id).is_none();
        if is_new {
            self.state.entities.insert(now, id, Meta::saved(player.id), Some(player.id));
        }
        self.state.entities.write(now, &Update { rest: true, ..Update::new(id, fields) }, None);
        self.broadcast.described(&self.state, id, is_new);
        self.ledger.waits.swap_remove(&player.id);
        if let Some((identity, entity)) =
            player.identity.clone().filter(|_| self.ledger.is_stored()).zip(self.state.entities.get(id))
        {
            self.ledger.holdings.insert(player.id, Holding { identity, stored: entity.record.count(), leaving: false });
        }
    }

    /// Call it before an entity is despawned.
    pub(super) fn note_despawn(&mut self, id: Id) {
        if let Some(entity) = self.state.entities.get(id).filter(|_| id.is_saved()) {
            self.ledger.depart(entity.meta.owner.unwrap_or_default(), entity.fields(), entity.record.count());
        }
    }

    pub(super) fn note_records(&mut self, now: RoomTime, scores: Vec<Score>, posts: Vec<Post>) {
        let is_trusted = self.author.port().is_some_and(|port| !port.is_hosted());
        if is_trusted && self.ledger.is_stored() && scores.len() + posts.len() > 0 {
            self.ledger.add(scores, posts);
            self.tell_refusals(now);
        }
    }

    pub(super) fn tell_refusals(&mut self, now: RoomTime) {
        if let Some(port) = self.author.port_mut().filter(|port| !port.is_hosted()) {
            port.set_refusals(now, self.ledger.refusals());
        }
    }

    /// A checkpoint has none of the saved data that the database has. This puts back what was `loaded` with it.
    pub(super) fn restore_saved_data(&mut self, now: RoomTime, loaded: &[(String, Fields)]) {
        for player in self.cast().into_iter().filter(|player| player.identity.is_some() && !player.spectator) {
            match loaded.iter().find(|(identity, _)| Some(identity) == player.identity.as_ref()) {
                Some((_, fields)) => self.hold(now, &player, fields.clone()),
                None if self.ledger.is_stored() => self.editor(now).despawn(saved_id(player.id)),
                None => {}
            }
        }
    }

    /// Brings the players in line with the defaults of rules that are about to start.
    pub(super) fn fit_saved_data(&mut self, now: RoomTime) {
        let mut waiting = self.author.port().into_iter().flat_map(|port| port.waiting()).cloned().collect::<Vec<_>>();
        for duty in &mut waiting {
            if let Duty::Join { player, papers, opens, saved: None, .. } = duty {
                *duty = self.join_duty(player.clone(), papers.clone(), *opens);
            }
        }
        self.author.port_mut().into_iter().for_each(|port| port.rewrite_waiting(&waiting));
        for player in self.cast().into_iter().filter(|player| !player.spectator) {
            let id = saved_id(player.id);
            match (self.state.entities.get(id), self.ledger.defaults.clone()) {
                (Some(entity), Some(mut missing)) => {
                    missing.retain(|name, _| entity.fields().get(name).is_none());
                    self.editor(now).write(None, &Update { rest: true, ..Update::new(id, missing) });
                }
                (Some(_), None) => {
                    self.note_despawn(id);
                    self.editor(now).despawn(id);
                }
                (None, Some(_)) if self.loads_for(&player) => {
                    let reason = "the room does not have this player's saved data: join again";
                    self.unseat(now, player.id, Error::new(Code::Replaced, reason));
                }
                (None, Some(defaults)) => self.hold(now, &player, defaults),
                (None, None) => {}
            }
        }
    }
}
