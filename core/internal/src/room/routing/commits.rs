//! Carrying out what the rules did in one tick.

use super::{Notice, Room};
use crate::model::command::ticks;
use crate::room::messages;
use crate::room::rehearsal::{Cast, rehearse};
use crate::room::replicate::clamp_time;
use crate::room::requests;
use crate::room::state::State;
use crate::rules::duty::{Commit, Duty};
use crate::{Code, Error, Id, Relevancy, Request, Result, RoomTime, Value};

impl Room {
    pub(super) fn receive_commit(&mut self, now: RoomTime, message: &Value) -> Result {
        let Some(port) = self.author.port_mut() else { return Ok(()) };
        let State { entities, roster, .. } = &mut self.state;
        let checked = port.read_commit(message, entities.limits()).and_then(|mut commit| {
            let requests = commit.as_mut().map_or(&mut [][..], |commit| &mut commit.requests);
            rehearse(entities.store_mut(), requests, &Cast { roster, port }).map(|()| commit)
        });
        let commit = checked.map_err(|error| {
            // The host's copy now differs from the room's, so it starts again from the room's.
            port.restart(now, &self.state);
            Error { code: Code::Rules, ..error }.within("the room refused the rules")
        });
        if let Some(commit) = commit.inspect_err(|error| self.notice(Notice::Rules(error.clone())))? {
            // What the rules send is not the host's doing.
            let host = self.broadcast.replicator.set_cause(None);
            self.apply_commit(now, commit);
            self.broadcast.replicator.set_cause(host);
        }
        Ok(())
    }

    pub(super) fn apply_commit(&mut self, now: RoomTime, commit: Commit) {
        // A host's clock may be a little ahead. It cannot make its successor wait.
        self.state.tick = commit.tick.min(ticks(now.millis() + 250.0, self.state.info().hz));
        self.broadcast.replicator.note_tick();
        self.note_records(now, commit.scores, commit.posts);
        // What ends a seat can unseat the host, and its successor must start from the whole of this tick.
        let (mut last, mut refused) = (Vec::new(), Vec::new());
        for mut request in commit.requests {
            if let Some(time) = request.time_mut() {
                *time = time.map(|time| clamp_time(now, time));
            }
            match request {
                Request::Kick { .. } | Request::Close { .. } => last.push(request),
                Request::Pass { duty } => last.extend(self.pass(now, duty)),
                Request::Refuse { duty, error } => refused.extend(self.turn_down(duty, error)),
                // Nothing of a commit is refused. A message can only find that its receiver has left.
                request => _ = self.perform(now, None, request),
            }
            self.publish(now);
        }
        if self.author.port_mut().is_some_and(|port| port.finish_commit(now, commit.consumed)) {
            // Joins that waited for the rules can finish, and players whom their duties held back can go on.
            self.broadcast.replicator.flush_soon();
            self.broadcast.replicator.held().first().into_iter().for_each(|_| self.alarm.set(now));
            refused.into_iter().for_each(|(id, reason)| self.remove_player(now, id, reason));
            self.elect(now);
        }
        last.sort_by_key(|request| matches!(request, Request::Close { .. }));
        last.into_iter().for_each(|request| _ = self.perform(now, None, request));
    }

    /// Does what the rules have let through. The port has kept it, so a host cannot alter it. A kick is returned, for later.
    fn pass(&mut self, now: RoomTime, duty: u64) -> Option<Request> {
        let (player, call, outcome) = match self.author.port()?.duty(duty)?.clone() {
            Duty::Join { player, papers, opens, trial, saved } => {
                self.state.lobby.set_provisional(self.state.lobby.is_provisional() && !opens);
                if trial {
                    self.follow_trial(now, player.id, papers);
                    return None;
                }
                saved.into_iter().for_each(|saved| self.hold(now, &player, saved));
                if self.state.roster.is_visitor(player.id) {
                    self.enter(now, player, Relevancy::Always);
                } else if !player.spectator && self.state.entities.get(player.id).is_none() {
                    // It has left already. The rules hear of that next, and clear this away.
                    self.editor(now).spawn_avatar(player.id, Relevancy::Hidden);
                }
                return None;
            }
            Duty::Return { player, .. } => {
                self.state.roster.edit(player.id, |seated| seated.name = player.name);
                return None;
            }
            Duty::Saved { player, saved } => {
                self.hold(now, &player, saved?);
                return None;
            }
            Duty::Command { request: kick @ Some(Request::Kick { .. }), .. } => return kick,
            Duty::Command { player, request: Some(request) } => {
                let checked = requests::check_command(&self.state, player, &request);
                (player, None, checked.and_then(|()| self.perform(now, Some(player), request)))
            }
            Duty::Message { message, to, .. } => {
                let cause = self.broadcast.replicator.set_cause(message.from);
                let routed = messages::route(&self.state, &mut self.broadcast, &message, to);
                self.broadcast.replicator.set_cause(cause);
                (message.from?, message.call, routed)
            }
            _ => return None,
        };
        outcome.unwrap_or_else(|error| self.broadcast.replicator.refuse(player, call, error, false));
        None
    }

    /// Tells a player why the rules have turned it down. One that they did not admit is returned, to be removed.
    fn turn_down(&mut self, duty: u64, error: Error) -> Option<(Id, Error)> {
        match self.author.port_mut()?.refuse(duty)? {
            Duty::Join { player, opens, .. } => {
                if opens {
                    self.state.lobby.revoke();
                }
                let code = if error.code == Code::Authority { error.code } else { Code::Refused };
                return Some((player.id, Error { code, ..error }));
            }
            Duty::Command { player, .. } => self.broadcast.replicator.refuse(player, None, error, false),
            Duty::Message { message, .. } => {
                self.broadcast.replicator.refuse(message.from?, message.call, error, false)
            }
            _ => {}
        }
        None
    }
}
