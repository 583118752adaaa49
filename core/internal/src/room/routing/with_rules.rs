//! Giving a room its rules, asking them, and running its own.

use super::{Author, Notice, Room};
use crate::model::command::InputCommand;
use crate::room::admission;
use crate::room::lobby::{Lobby, Stage};
use crate::room::messages;
use crate::room::rules_port::RulesPort;
use crate::rules::duty::{Duty, Papers, Snapshot};
use crate::rules::migration::migrate;
use crate::rules::{FIRST_VERSION, Rules, Runner, check_hz};
use crate::{Code, Error, Id, Mode, Request, Result, RoomTime, Schema, Target, Value};

impl Room {
    pub(super) fn adopt_rules(&mut self, now: RoomTime, (mode, hz): (Mode, u32), schema: Schema) {
        self.state.lobby.edit(|info| (info.mode, info.hz) = (mode, hz));
        self.editor(now).declare(schema);
        self.author = Author::Rules(Box::default());
        // Spectators may have come before the first player.
        for player in self.state.roster.players().cloned().collect::<Vec<_>>() {
            self.tell_rules(
                now,
                Duty::Join {
                    papers: Papers { player: player.id, ..Papers::default() },
                    player,
                    opens: false,
                    trial: false,
                    saved: None,
                },
            );
        }
        self.state.add_rules_entities(now, self.random.u64(..));
    }

    /// Makes `rules` the room's own, from the state that it has. An error leaves the room as it was.
    pub(super) fn run_with(&mut self, now: RoomTime, rules: Box<dyn Rules>) -> Result {
        let (hz, options, limits) = (rules.hz(), rules.room(), self.state.limits());
        Lobby::new("", limits).info().with_options(&options, limits).map_err(|error| error.within("room"))?;
        check_hz(hz)?;
        let (schema, from, to) = (Schema::new().merged(&rules.fields())?, self.state.rules_version(), rules.version());
        if to < FIRST_VERSION {
            return Err(Error::invalid(format!("the rules' version is a whole number from {FIRST_VERSION} up")));
        }
        let saved = rules.saved();
        if let Some(defaults) = &saved {
            self.ledger.lack("`saved`").map_or(Ok(()), Err)?;
            Value::from(defaults.clone()).check(limits.nesting).map_err(|error| error.within("saved"))?;
        }
        let Author::Rules(port) = &mut self.author else { return Ok(()) };
        // Declaring rounds and clamps what is stored, so `migrate` takes its copy first.
        let migration = migrate(&*rules, now, from, || Snapshot {
            schema: schema.clone(),
            refusals: self.ledger.refusals(),
            ..port.snapshot(now, &self.state)
        })?;

        port.set_runner(Box::new(Runner::new(rules)));
        if from != to {
            let predicting = self.state.roster.seats().filter(|(_, seat)| seat.can_host).map(|(id, _)| id);
            for id in predicting.collect::<Vec<_>>() {
                let Some(connection) = self.broadcast.replicator.connection_of(id) else {
                    continue;
                };
                self.hang_up(now, connection, admission::other_rules_version(to, from), false);
                self.state.roster.keep_seat(now, id, self.state.limits().seat_kept, &mut self.alarm);
            }
        }
        self.options = options;
        // Players must not see old values under the new declarations, by which a secret may be one no longer.
        let touched = self.editor(now).begin_declaring(schema);
        migration.into_iter().for_each(|commit| self.apply_commit(now, commit));
        self.editor(now).finish_declaring(touched);
        if hz != self.state.info().hz {
            // Ticks are counted from room time 0, so the last one's number means nothing at another rate.
            self.state.tick = 0;
            self.state.lobby.edit(|info| info.hz = hz);
        }
        self.ledger.defaults = saved;
        self.fit_saved_data(now);
        self.tell_refusals(now);
        self.author.port_mut().into_iter().for_each(|port| port.appoint(now, &self.state));
        self.alarm.set(now);
        Ok(())
    }

    /// Whether somebody is running the room's rules.
    pub(super) fn runs_rules(&self) -> bool {
        self.author.port().is_some_and(|port| !port.is_hosted() || self.state.info().host.is_some())
    }

    /// Whether the rules have been told that the room is ending, and have yet to answer.
    pub fn is_ending(&self) -> bool {
        self.author.port().is_some_and(RulesPort::is_ending)
    }

    pub(super) fn fail(&mut self, now: RoomTime, error: Error) {
        self.author.port_mut().into_iter().for_each(RulesPort::finish);
        self.notice(Notice::Rules(error));
        // One that was closed for good stays so, or it would be kept for better rules.
        if self.state.lobby.is_closed_for_good() {
            return;
        }
        // The log has the details; players need not see the rules' file names.
        self.shut(now, &Error::new(Code::Rules, "the room's rules failed: see the relay's log"));
    }

    pub(super) fn ask_rules(&mut self, now: RoomTime, player: Id, request: Request) -> Result {
        let Some(port) = self.author.port_mut() else { return Ok(()) };
        match request {
            Request::Input { seq, command, seen, tick, once, paced } => {
                port.input(now, &self.state, InputCommand { player, seq, command, seen, tick, once, paced })?
            }
            Request::Send { name, payload, options, call, seen } => {
                let message = messages::compose(&self.state, Some(player), name, payload, &options, call)?;
                self.broadcast.tap.iter_mut().for_each(|tap| tap.message(&self.state, &message, Target::Host));
                port.tell(now, Duty::Message { message, to: options.to, seen }, Some(player));
            }
            // A commit from a host that has been replaced is late, which is normal.
            Request::Commit { commit } if self.state.info().host == Some(player) => {
                port.take_repeats().into_iter().for_each(|command| self.send_loose_input(player, command));
                self.receive_commit(now, &commit)?
            }
            Request::Commit { .. } => {}
            command => port.tell(now, Duty::Command { player, request: Some(command) }, Some(player)),
        }
        Ok(())
    }

    /// Runs the room's own rules, if they are due.
    pub(super) fn run_rules(&mut self, now: RoomTime) {
        while now >= self.rules_at()
            && let Some(outcome) = self.author.port_mut().and_then(|port| port.poll_runner(now))
        {
            match outcome {
                Ok(commit) => self.apply_commit(now, commit),
                Err(error) if error.code == Code::Closed => self.fail(now, error),
                Err(error) => self.notice(Notice::Rules(error)),
            }
        }
    }

    pub(super) fn rules_at(&self) -> RoomTime {
        let running =
            (self.state.lobby.closed().is_none() || self.is_ending()) && self.state.lobby.stage() > Stage::Unused;
        self.author.port().filter(|_| running).map_or(RoomTime::NEVER, RulesPort::due_at)
    }
}
