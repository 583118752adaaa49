//! This player's ticks, and its input for each.
//!
//! Ticks are taken ahead of the room's, by as much as a command needs to reach the rules. A tick is taken at the start
//! of its interval and the view travels to its result. A changed command takes the next tick early, so it shows on the
//! next frame and the view never has to turn back. The rules hold a command until the next, so only changes are sent.
//!
//! On a link that stalls, getting every change there in time takes a long lead. Rules without a `step` can wait for a
//! late command instead, so there the commands are paced: every tick has one, and the lead stays short.

use super::lead::Lead;
use crate::model::command::{InputCommand, period, ticks, time_of};
use crate::model::limits::{COMMAND_BYTES, INPUT_BACKLOG};
use crate::{Error, Fields, LocalTime, Millis, Request, Result, RoomTime, Schema, Value, Wire};

/// Ticks that are later than this were missed while the game was not running, and are skipped.
const CATCH_UP: Millis = 250.0;

/// An unchanged command is given anew this often. It shows that the player is still there, and measures the way.
const REFRESH: Millis = 200.0;

/// On a link that loses nothing, a command is repeated only after this long: the room may have dropped it as a flood.
const REPEAT: Millis = 1000.0;

/// The most commands that one frame repeats.
const MOST_REPEATED: usize = 32;

/// Ticks make up for being early or late over about this long, running at most a tenth faster or slower.
const STEERING: Millis = 2000.0;
const MOST_STEERING: f64 = 0.1;

/// Where a late command can be waited for, ticks keep to a speed that nobody notices.
const MOST_PACED_STEERING: f64 = 0.015;

/// Ticks that are this much too late, or too early, jump to where they belong.
const TOO_LATE: Millis = 400.0;
const TOO_EARLY: Millis = 1000.0;

/// One of this player's ticks: when it was taken, and when the next is due.
pub(super) type Span = (LocalTime, LocalTime);

/// How things stand when a tick may be due.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub now: LocalTime,
    /// The room's time as its fastest frames bring it, which is behind by their way.
    pub room_time: RoomTime,
    /// Whether the rules may be able to wait for a late command.
    pub may_wait: bool,
    pub hz: u32,
    /// How much later than that a command should reach the rules, going by round trips.
    pub transit: Millis,
    /// The room time at which the others are drawn.
    pub seen: Option<Millis>,
}

struct Pending {
    command: InputCommand,
    /// How long before its tick it was given.
    lead: Millis,
    sent_at: LocalTime,
}

#[derive(Default)]
pub(super) struct Inputs {
    /// What each tick takes; `None` until the first input.
    held: Option<Value>,
    /// What the next tick alone takes besides.
    once: Fields,
    changed: bool,
    /// The number of the last command, and when it was given.
    seq: u64,
    given_at: LocalTime,
    /// The commands that the rules have not applied, oldest first.
    pending: Vec<Pending>,
    /// The last tick taken; 0 before the first.
    tick: u64,
    due_at: LocalTime,
    lead: Lead,
}

impl Inputs {
    /// Begins a new connection, to a room that has the commands up to number `seq`. If the session `goes_on`, the
    /// others are sent again.
    pub fn reconnect(&mut self, seq: u64, goes_on: bool) {
        if !goes_on {
            // The room's clock may be another, so the ticks start anew too.
            (self.pending, self.due_at) = (Vec::new(), LocalTime::LONG_AGO);
        }
        // A room that is back from a checkpoint may lack some that it had applied, so the rest are numbered anew.
        self.seq = seq;
        for pending in self.pending.iter_mut().filter(|pending| pending.command.seq > seq) {
            self.seq += 1;
            (pending.command.seq, pending.sent_at) = (self.seq, LocalTime::LONG_AGO);
        }
        self.given_at = LocalTime::LONG_AGO;
    }

    pub fn hold(&mut self, command: &Value, schema: &Schema, nesting: usize) -> Result {
        let command = Some(checked(command, schema, nesting)?);
        self.changed |= self.held != command;
        self.held = command;
        Ok(())
    }

    pub fn add_once(&mut self, command: &Fields, schema: &Schema, nesting: usize) -> Result {
        let mut once = self.once.clone();
        command.iter().for_each(|(name, value)| drop(once.put(name, value.clone())));
        let once = checked(&once.into(), schema, nesting)?;
        (self.once, self.changed) = (Fields::from_value(&once)?, true);
        if matches!(self.held, None | Some(Value::Null)) {
            self.held = Some(Fields::new().into());
        }
        Ok(())
    }

    /// Starts to take ticks. Until the game gives a command, each is `Null`, which moves nothing.
    pub fn begin(&mut self) {
        self.held.get_or_insert(Value::Null);
    }

    pub fn has_begun(&self) -> bool {
        self.held.is_some()
    }

    pub fn tick(&self) -> u64 {
        self.tick
    }

    pub fn deadline(&self) -> LocalTime {
        self.due_at
    }

    pub fn pending(&self) -> impl Iterator<Item = &InputCommand> {
        self.pending.iter().map(|pending| &pending.command)
    }

    /// The rules have applied the commands up to number `seq`, which came `early` by this much.
    pub fn acknowledge(&mut self, now: LocalTime, seq: u64, early: Option<Millis>) {
        while self.pending.first().is_some_and(|pending| pending.command.seq <= seq) {
            let applied = self.pending.remove(0);
            if let Some(early) = early.filter(|_| applied.command.seq == seq) {
                self.lead.observe(now, applied.lead - early);
            }
        }
    }

    /// Takes the next tick if it is due. Call it until `None`.
    pub fn poll(&mut self, Moment { now, room_time, may_wait, hz, transit, seen }: Moment) -> Option<Span> {
        let period = period(hz);
        if self.due_at - now > if self.changed { period } else { 0.0 } {
            return None;
        }
        let (learning, waited_for) = (self.lead.is_learning(), may_wait && self.lead.has_stalled());
        let paced = waited_for || (may_wait && learning);
        let ahead = room_time + if waited_for { self.lead.usual(transit) } else { self.lead.safe(transit, period) };
        let lateness = |tick: u64, due_at: LocalTime| (ahead - time_of(tick, hz)) + (due_at - now);
        let late = lateness(self.tick + 1, self.due_at);
        if self.tick == 0 || now - self.due_at > CATCH_UP || !(-TOO_EARLY..TOO_LATE).contains(&late) {
            (self.tick, self.due_at) = (ticks(ahead.millis(), hz), now);
        }
        let most = if may_wait { MOST_PACED_STEERING } else { MOST_STEERING };
        let haste = (lateness(self.tick + 1, self.due_at) / STEERING).clamp(-most, most);
        let taken_at = self.due_at.min(now);
        (self.tick, self.due_at) = (self.tick + 1, self.due_at + period * (1.0 - haste));
        let is_due =
            std::mem::take(&mut self.changed) || paced || learning || now - self.given_at > REFRESH - period / 2.0;
        // A room that applies nothing is not owed ever more commands. A tap waits for its turn.
        let has_room = self.pending.len() < ticks(INPUT_BACKLOG, hz) as usize;
        if let Some(held) = self.held.clone().filter(|_| is_due && has_room) {
            (self.seq, self.given_at) = (self.seq + 1, now);
            let (seq, tick, once) = (self.seq, Some(self.tick), std::mem::take(&mut self.once));
            let command = InputCommand { seq, command: held, seen, tick, once, paced, ..InputCommand::default() };
            self.pending.push(Pending {
                command,
                lead: time_of(self.tick, hz) - room_time,
                sent_at: LocalTime::LONG_AGO,
            });
        }
        Some((taken_at, self.due_at))
    }

    /// Gives `send` what goes with a tick. The room takes commands only in order, so on a `lossy` link each goes with all
    /// before it.
    pub fn send(&mut self, now: LocalTime, lossy: bool, send: &mut dyn FnMut(&Request)) {
        let repeats = lossy || self.pending.first().is_some_and(|first| now - first.sent_at >= REPEAT);
        for pending in self.pending.iter_mut().take(if lossy { MOST_REPEATED } else { usize::MAX }) {
            if repeats || pending.sent_at == LocalTime::LONG_AGO {
                pending.sent_at = now;
                let InputCommand { seq, command, seen, tick, once, paced, .. } = pending.command.clone();
                send(&Request::Input { seq, command, seen, tick, once, paced });
            }
        }
    }
}

fn checked(command: &Value, schema: &Schema, nesting: usize) -> Result<Value> {
    let command = schema.clamp_input(command);
    command.check(nesting)?;
    // A held command and a tap travel together.
    let most = COMMAND_BYTES / 2;
    if command.weight() > most { Err(Error::limit("an input command in bytes", most)) } else { Ok(command) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields;

    #[test]
    fn a_change_takes_one_tick_early_and_what_is_unchanged_is_seldom_sent() {
        let (mut inputs, schema) = (Inputs::default(), Schema::new());
        let poll = |inputs: &mut Inputs, now: Millis| {
            let (room_time, now) = (RoomTime::at(now + 1000.0), LocalTime::at(now));
            inputs.poll(Moment { now, room_time, may_wait: false, hz: 50, transit: 40.0, seen: None })?;
            let mut sent = 0;
            inputs.send(now, false, &mut |_| sent += 1);
            Some(sent)
        };
        (0..10).for_each(|interval| inputs.lead.observe(LocalTime::at(f64::from(interval - 10) * 200.0), 40.0));
        inputs.hold(&fields! { "dx" => 1 }.into(), &schema, 8).unwrap();
        assert_eq!([poll(&mut inputs, 0.0), poll(&mut inputs, 10.0)], [Some(1), None]);
        inputs.add_once(&fields! { "fire" => true }, &schema, 8).unwrap();
        assert_eq!(poll(&mut inputs, 10.0), Some(1));
        assert_eq!(inputs.pending().map(|command| command.once.len()).collect::<Vec<_>>(), [0, 1]);
        let sent: Vec<_> = (11..900).filter_map(|now| poll(&mut inputs, now.into())).collect();
        assert_eq!((sent.len(), sent.iter().sum::<usize>()), (43, 4));
    }
}
