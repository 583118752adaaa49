//! The [`Room`], and what passes between its parts. Only the files of this folder can reach its fields.
//!
//! `shell.rs` has what every shell calls. `joining.rs`, `serving.rs`, `with_rules.rs`, `commits.rs`, `timers.rs` and
//! `leaving.rs` have what follows from it. Each of the others has both for one feature.

mod commits;
mod errands;
mod joining;
mod leaving;
mod observing;
mod persistence;
mod saved_data;
mod serving;
mod shell;
mod timers;
mod trusted_server;
mod with_rules;

use std::collections::VecDeque;

use crate::model::command::InputCommand;
use crate::room::alarm::Alarm;
use crate::room::backend::Backend;
use crate::room::broadcast::Broadcast;
use crate::room::connections::Connections;
use crate::room::editor::Editor;
use crate::room::ledger::Ledger;
use crate::room::rules_port::RulesPort;
use crate::room::state::State;
use crate::rules::duty::Duty;
use crate::wire::events::Event;
use crate::{Error, Id, Millis, Relevancy, RoomOptions, RoomTime, Wire};

pub use persistence::Waking;

/// Notices that wait to be logged. Beyond it new ones are dropped.
const NOTICES: usize = 256;

/// Something for the log. It holds no secret, but may hold players' own text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// A player took a seat.
    Joined(Id),
    /// A player's seat was freed.
    Left(Id, Error),
    /// The rules failed, or the room refused something that they did.
    Rules(Error),
}

/// Who writes a room.
enum Author {
    /// Each player, what it owns.
    Owners,
    Rules(Box<RulesPort>),
    Recording,
}

impl Author {
    pub fn port(&self) -> Option<&RulesPort> {
        if let Self::Rules(port) = self { Some(port) } else { None }
    }

    pub fn port_mut(&mut self) -> Option<&mut RulesPort> {
        if let Self::Rules(port) = self { Some(port) } else { None }
    }
}

/// A room as its authority holds it.
///
/// A shell feeds it with the `connect` and `handle_*` methods. Then it calls `poll_transmit` until that
/// has nothing, and again by `poll_timeout`. Handling everything that has arrived before polling is
/// what lets a busy room send one frame for many updates.
pub struct Room {
    /// The local time at which room time was 0.
    origin: Millis,
    random: fastrand::Rng,
    state: State,
    author: Author,
    /// What a dedicated room's rules say of every room.
    options: RoomOptions,
    ledger: Ledger,
    backend: Backend,
    broadcast: Broadcast,
    connections: Connections,
    alarm: Alarm,
    notices: VecDeque<Notice>,
    polled_at: RoomTime,
}

/// Telling of changes.
impl Room {
    fn editor(&mut self, now: RoomTime) -> Editor<'_> {
        Editor { now, state: &mut self.state, broadcast: &mut self.broadcast }
    }

    fn notice(&mut self, notice: Notice) {
        if self.notices.len() < NOTICES {
            self.notices.push_back(notice);
        }
    }

    fn tell_rules(&mut self, now: RoomTime, duty: Duty) {
        let cause = self.broadcast.replicator.cause().filter(|&cause| self.state.roster.seat(cause).is_some());
        self.author.port_mut().into_iter().for_each(|port| port.tell(now, duty.clone(), cause));
    }

    /// Tells everyone, the rules too, what has changed in the roster and the lobby, and sends the host its duties.
    fn publish(&mut self, now: RoomTime) {
        while let Some(change) = self.state.roster.poll_change() {
            self.broadcast.player_changed(&self.state, &change);
            self.tell_rules(now, Duty::Player { player: change.after });
        }
        if let Some(info) = self.state.lobby.take_change() {
            self.broadcast.event(&self.state, &Event::Room { info: info.clone() });
            self.tell_rules(now, Duty::Room { info });
        }
        while let Some(duty) = self.author.port_mut().and_then(RulesPort::poll_for_host) {
            let (replicator, event) = (&mut self.broadcast.replicator, Event::Duty { duty: duty.to_value() });
            match (self.state.info().host, duty) {
                (Some(host), Duty::Start { .. }) => replicator.push_weightless(host, &event),
                (Some(host), Duty::Input { command }) if command.tick.is_some() && replicator.is_lossy(host) => {
                    replicator.push(host, &event);
                    self.send_loose_input(host, command.clone());
                    self.author.port_mut().into_iter().for_each(|port| port.repeat(command.clone()));
                }
                (Some(host), _) => replicator.push(host, &event),
                (None, _) => {}
            }
        }
    }

    /// The lane stalls at each loss, so on a lossy link the host is sent input outside it too.
    fn send_loose_input(&mut self, host: Id, command: InputCommand) {
        self.broadcast.replicator.push_loose(host, &Event::Duty { duty: Duty::LooseInput { command }.to_value() });
    }

    /// Gives the roles to those who should have them now, and publishes.
    fn elect(&mut self, now: RoomTime) {
        let (roster, old_host) = (&self.state.roster, self.state.info().host);
        let host = match &self.author {
            Author::Owners => roster.best_host(old_host, |_| true),
            Author::Rules(port) => {
                roster.best_host(old_host, |seat| port.is_hosted() && seat.can_host && seat.away.is_none())
            }
            Author::Recording => return self.publish(now),
        };
        // Entities move first, so that whoever hears of its new role already has what goes with it.
        if self.state.lobby.set_roles(roster.best_leader(now), host) && host != old_host {
            match &mut self.author {
                Author::Rules(port) => {
                    let stop = Event::Duty { duty: Duty::Stop {}.to_value() };
                    old_host.into_iter().for_each(|old| self.broadcast.replicator.push(old, &stop));
                    port.appoint(now, &self.state);
                    self.alarm.set(now);
                    self.broadcast.replicator.flush_soon();
                }
                _ => self.editor(now).move_orphans(),
            }
        }
        self.publish(now);
        // With nobody to run the rules, visitors come in on trust, and whoever hosts next decides.
        let unhosted = host.is_none() && self.author.port().is_some_and(RulesPort::is_hosted);
        let visitor = self.state.roster.visitors().next().filter(|_| unhosted).cloned();
        if let Some(visitor) = visitor {
            self.enter(now, visitor, Relevancy::Always);
            self.elect(now);
        }
    }
}
