//! The room's side of the rules: duties go out, and commits come back.
//!
//! The port keeps every duty until a commit consumes it, so a new host or a restarted relay starts from the
//! room's own state and the duties that are left, and nothing is lost or done twice.

use std::collections::VecDeque;

use super::bucket::Bucket;
use super::state::State;
use crate::model::command::InputCommand;
use crate::model::limits::{COMMAND_BYTES, INPUT_BACKLOG};
use crate::model::schema::INPUT_ACK;
use crate::rules::RunsRules;
use crate::rules::duty::{Commit, Duty, EntitySnapshot, Papers, Refusals, Snapshot};
use crate::{Error, FieldPatch, Id, Limits, Map, Millis, Player, Result, RoomTime, Update, Value, Wire};

/// A host commits at least four times a second, so this much silence means that its loop has stopped.
const STALL: Millis = 2000.0;

/// Duties of one player's that may wait for the rules at once. It bounds that player's share of a tick.
const DUTIES_EACH: usize = 64;

/// How many commits bring a host on a lossy link another copy of an input, and the most inputs that wait for that.
const REPEATS: u8 = 2;
const MOST_REPEATED: usize = 256;

struct Waiting {
    duty: Duty,
    weight: usize,
    cause: Option<Id>,
    refused: bool,
}

/// What the port keeps for each player.
#[derive(Default)]
struct Account {
    /// How many of the waiting duties it caused, and their weight.
    duties: usize,
    weight: usize,
    /// The number of its last input command, those that a new runner would need, and the bound on their rate.
    last_input: u64,
    inputs: VecDeque<InputCommand>,
    input_rate: Option<Bucket>,
}

#[derive(Default)]
pub(super) struct RulesPort {
    /// The room's own rules. Without them a player hosts, and duties wait in `for_host` to be sent to it.
    runner: Option<Box<dyn RunsRules>>,
    for_host: VecDeque<Duty>,
    /// The inputs that the host was sent lately, and how many more copies of each are due.
    repeated: VecDeque<(InputCommand, u8)>,
    /// Names the current term. A commit from an earlier one is late, and ignored.
    term: u64,
    /// How many commits of this term have been applied.
    commits: u64,
    /// How many duties have been consumed, and those that wait.
    consumed: u64,
    waiting: VecDeque<Waiting>,
    accounts: Map<Id, Account>,
    /// The players as the rules last knew them, and what each came with.
    cast: Map<Id, (Player, Papers)>,
    /// What every host's rules must be, once a host has said.
    fingerprint: Option<u64>,
    /// The rules have been told that the room is ending, and have yet to answer.
    ending: bool,
    refusals: Refusals,
    committed_at: RoomTime,
    appointed_at: RoomTime,
    /// The pieces so far of a commit that comes in parts.
    parts: Vec<u8>,
}

impl RulesPort {
    pub fn is_hosted(&self) -> bool {
        self.runner.is_none()
    }

    /// Has the room's own rules run by `runner` from the next [`appoint`](Self::appoint).
    pub fn set_runner(&mut self, runner: Box<dyn RunsRules>) {
        self.runner = Some(runner);
    }

    pub fn wrap_runner(&mut self, wrap: impl FnOnce(Box<dyn RunsRules>) -> Box<dyn RunsRules>) {
        self.runner = self.runner.take().map(wrap);
    }

    /// Starts a new term: whoever runs the rules now gets the room's state and the duties that are left.
    pub fn appoint(&mut self, now: RoomTime, state: &State) {
        self.appointed_at = now;
        self.restart(now, state);
    }

    /// The same for a host whose commit was refused. That buys it no time before it counts as stalled.
    pub fn restart(&mut self, now: RoomTime, state: &State) {
        (self.term, self.commits, self.parts) = (self.term + 1, 0, Vec::new());
        self.for_host.clear();
        self.hand_over(now, Duty::Start { snapshot: self.snapshot(now, state) });
        self.waiting().cloned().collect::<Vec<_>>().into_iter().for_each(|duty| self.hand_over(now, duty));
    }

    /// The room as the rules last knew it.
    pub fn snapshot(&self, now: RoomTime, state: &State) -> Snapshot {
        let entities = state.entities.top_down().map(|entity| EntitySnapshot {
            meta: entity.meta.clone(),
            update: Update { remove: Vec::new(), ..entity.record.since(entity.id, 0, &|_| true) },
        });
        Snapshot {
            term: self.term,
            consumed: self.consumed,
            tick: state.tick,
            idle: now - self.committed_at,
            info: state.info().clone(),
            schema: state.entities.schema().clone(),
            players: self.cast().map(|(player, _)| player.clone()).collect(),
            papers: self.cast().map(|(_, papers)| papers.clone()).collect(),
            entities: entities.collect(),
            inputs: self.accounts.values().flat_map(|account| account.inputs.iter().cloned()).collect(),
            refusals: self.refusals.clone(),
            ..Snapshot::with_limits(state.limits())
        }
    }

    /// Gives the rules a duty. If a player's request caused it, it counts against that player until it is consumed.
    pub fn tell(&mut self, now: RoomTime, duty: Duty, cause: Option<Id>) {
        self.ending |= duty == Duty::Close {};
        if let Duty::Leave { player, .. } = &duty {
            self.accounts.swap_remove(&player.id);
        }
        if duty.is_counted() {
            self.keep(duty.clone(), cause);
        }
        self.hand_over(now, duty);
    }

    fn keep(&mut self, duty: Duty, cause: Option<Id>) {
        let weight = cause.map_or(0, |_| duty.to_value().weight());
        if let Some(account) = cause.map(|cause| self.accounts.entry(cause).or_default()) {
            (account.duties, account.weight) = (account.duties + 1, account.weight + weight);
        }
        self.waiting.push_back(Waiting { duty, weight, cause, refused: false });
    }

    fn hand_over(&mut self, now: RoomTime, duty: Duty) {
        match &mut self.runner {
            Some(runner) => runner.accept(now, duty),
            None => self.for_host.push_back(duty),
        }
    }

    pub fn set_refusals(&mut self, now: RoomTime, refusals: Refusals) {
        if self.refusals != refusals {
            self.refusals.clone_from(&refusals);
            self.hand_over(now, Duty::Refusals { refusals });
        }
    }

    /// Replaces each waiting duty with its new form, for the next term.
    pub fn rewrite_waiting(&mut self, duties: &[Duty]) {
        self.waiting.iter_mut().zip(duties).for_each(|(waiting, duty)| waiting.duty.clone_from(duty));
    }

    pub fn tell_of_write(&mut self, now: RoomTime, update: Update) {
        self.hand_over(now, Duty::Write { update, commits: self.commits });
    }

    /// `update` is what the patch amounts to. That costs nothing to hand to rules in this process.
    pub fn tell_of_patch(&mut self, now: RoomTime, update: Update, patch: FieldPatch) {
        match self.runner {
            Some(_) => self.tell_of_write(now, update),
            None => self.hand_over(now, Duty::Patch { id: update.id, patch, commits: self.commits }),
        }
    }

    pub fn input(&mut self, now: RoomTime, state: &State, command: InputCommand) -> Result {
        let once = if command.once.is_empty() { 0 } else { Value::from(command.once.clone()).weight() };
        if command.command.weight() + once > COMMAND_BYTES {
            return Err(Error::limit("an input command in bytes", COMMAND_BYTES));
        }
        let hz = f64::from(state.info().hz);
        let backlog = hz * INPUT_BACKLOG / 1000.0;
        let account = self.accounts.entry(command.player).or_default();
        // Commands for a tick may be lost and are repeated, so one that has overtaken another comes again after it.
        let is_next =
            command.seq > account.last_input && (command.tick.is_none() || command.seq - 1 == account.last_input);
        // The rules would drop a flood anyway; dropping it here spares the host's link.
        if !is_next || !account.input_rate.get_or_insert_with(|| Bucket::new(now, 2.0 * hz, backlog)).take_one(now) {
            return Ok(());
        }
        account.last_input = command.seq;
        let applied = state.entities.get(command.player).and_then(|avatar| avatar.fields().get(INPUT_ACK)?.as_u64());
        let inputs = &mut account.inputs;
        while inputs.front().is_some_and(|first| Some(first.seq) <= applied) || inputs.len() as f64 >= backlog {
            inputs.pop_front();
        }
        inputs.push_back(command.clone());
        self.hand_over(now, Duty::Input { command });
        Ok(())
    }

    /// The number of a player's last input command, and the commands that a new runner would need.
    pub fn inputs_of(&self, player: Id) -> (u64, Vec<InputCommand>) {
        self.accounts
            .get(&player)
            .map(|account| (account.last_input, account.inputs.clone().into()))
            .unwrap_or_default()
    }

    /// Whether a player has `times` its share of duties waiting, or more.
    pub fn is_over_share(&self, player: Id, times: usize, limits: &Limits) -> bool {
        let over = |account: &Account| {
            account.duties >= times * DUTIES_EACH || account.weight >= times * limits.backlog_bytes / 4
        };
        self.accounts.get(&player).is_some_and(over)
    }

    /// Whether the rules have dealt with a player's join.
    pub fn knows(&self, player: Id) -> bool {
        self.cast.contains_key(&player)
    }

    /// Whether these are the papers that the rules will have of their player, once they have dealt with all that waits.
    pub fn has_papers(&self, papers: &Papers) -> bool {
        self.cast.get(&papers.player).is_some_and(|known| known.1 == *papers)
            && !self.waiting().any(|duty| matches!(duty, Duty::Return { player, .. } if player.id == papers.player))
    }

    pub fn poll_for_host(&mut self) -> Option<Duty> {
        self.for_host.pop_front()
    }

    /// Has an input that is on its way to the host repeated with the next commits.
    pub fn repeat(&mut self, command: InputCommand) {
        self.repeated.drain(..self.repeated.len().saturating_sub(MOST_REPEATED - 1));
        self.repeated.push_back((command, REPEATS));
    }

    /// The copies that are due with a commit, oldest first.
    pub fn take_repeats(&mut self) -> Vec<InputCommand> {
        let due = self.repeated.iter().map(|(command, _)| command.clone()).collect();
        self.repeated.retain_mut(|(_, left)| {
            *left -= 1;
            *left > 0
        });
        due
    }

    /// When the room's own rules have something to commit.
    pub fn due_at(&self) -> RoomTime {
        self.runner.as_ref().map_or(RoomTime::NEVER, |runner| runner.due_at())
    }

    pub fn poll_runner(&mut self, now: RoomTime) -> Option<Result<Commit>> {
        self.runner.as_mut()?.poll(now)
    }

    /// When a host that commits nothing more counts as stalled.
    pub fn stalls_at(&self) -> RoomTime {
        self.committed_at.max(self.appointed_at) + STALL
    }

    /// Reads a message from the host. `None` if it is late, or only part of a commit.
    pub fn read_commit(&mut self, message: &Value, limits: &Limits) -> Result<Option<Commit>> {
        let commit = Commit::from_value(message)?;
        let Some(part) = commit.part.as_bytes().filter(|_| commit.term == self.term) else {
            return Ok(Some(commit).filter(|commit| commit.term == self.term));
        };
        // No value takes more than three times its weight.
        let most = 3 * Commit::most_weight(limits);
        if self.parts.len() + part.len() > most {
            return Err(Error::limit("the size of one tick's commit in bytes", most));
        }
        self.parts.extend_from_slice(part);
        if commit.more {
            return Ok(None);
        }
        Commit::from_value(&Value::decode(&std::mem::take(&mut self.parts))?).map(Some)
    }

    /// The duty with this number, if it still waits.
    pub fn duty(&self, number: u64) -> Option<&Duty> {
        self.waiting.get(self.place(number)?).map(|waiting| &waiting.duty)
    }

    /// The same, for one that the rules have turned down.
    pub fn refuse(&mut self, number: u64) -> Option<Duty> {
        let waiting = self.place(number).and_then(|place| self.waiting.get_mut(place))?;
        waiting.refused = true;
        Some(waiting.duty.clone())
    }

    fn place(&self, number: u64) -> Option<usize> {
        usize::try_from(number.checked_sub(self.consumed)?).ok()
    }

    pub fn fingerprint(&self) -> Option<u64> {
        self.fingerprint
    }

    /// Takes the first fingerprint that it is offered.
    pub fn offer_fingerprint(&mut self, fingerprint: Option<u64>) {
        self.fingerprint = self.fingerprint.or(fingerprint);
    }

    pub fn set_fingerprint(&mut self, fingerprint: Option<u64>) {
        self.fingerprint = fingerprint;
    }

    pub fn is_ending(&self) -> bool {
        self.ending
    }

    /// The rules have had their last word, or never will.
    pub fn finish(&mut self) {
        self.ending = false;
    }

    /// Notes that a commit has been applied, and forgets the first `consumed` duties. Returns whether there were any.
    pub fn finish_commit(&mut self, now: RoomTime, consumed: u64) -> bool {
        (self.committed_at, self.commits) = (now, self.commits + 1);
        let before = self.consumed;
        while self.consumed < consumed
            && let Some(Waiting { duty, weight, cause, refused }) = self.waiting.pop_front()
        {
            self.consumed += 1;
            if let Some(account) = cause.and_then(|cause| self.accounts.get_mut(&cause)) {
                (account.duties, account.weight) =
                    (account.duties.saturating_sub(1), account.weight.saturating_sub(weight));
            }
            match duty {
                Duty::Join { player, papers, trial: false, .. } if !refused => {
                    drop(self.cast.insert(player.id, (player, papers)))
                }
                Duty::Player { player } => {
                    self.cast.get_mut(&player.id).into_iter().for_each(|known| known.0 = player.clone())
                }
                Duty::Return { player, papers } => {
                    if let Some((_, known)) = self.cast.get_mut(&player.id) {
                        *known = if refused { Papers { data: known.data.clone(), ..papers } } else { papers };
                    }
                }
                Duty::Leave { player, .. } => drop(self.cast.shift_remove(&player.id)),
                _ => {}
            }
        }
        self.consumed > before
    }

    pub fn waiting(&self) -> impl ExactSizeIterator<Item = &Duty> {
        self.waiting.iter().map(|waiting| &waiting.duty)
    }

    pub fn cast(&self) -> impl Iterator<Item = &(Player, Papers)> {
        self.cast.values()
    }

    /// The current term, and how many duties have been consumed.
    pub fn progress(&self) -> (u64, u64) {
        (self.term, self.consumed)
    }

    /// Goes on from a checkpoint, with what [`progress`](Self::progress), [`cast`](Self::cast) and [`waiting`](Self::waiting) gave.
    pub fn restore(&mut self, now: RoomTime, progress: (u64, u64), cast: Vec<(Player, Papers)>, waiting: Vec<Duty>) {
        ((self.term, self.consumed), self.committed_at) = (progress, now);
        self.cast = cast.into_iter().map(|member| (member.0.id, member)).collect();
        waiting.into_iter().for_each(|duty| self.keep(duty, None));
    }

    pub fn restore_inputs(&mut self, player: Id, last_input: u64, inputs: Vec<InputCommand>) {
        self.accounts.insert(player, Account { last_input, inputs: inputs.into(), ..Account::default() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Request;

    #[test]
    fn a_new_host_gets_the_duties_that_no_commit_has_consumed() {
        let (mut port, state, now) = (RulesPort::default(), State::new("a", Limits::default()), RoomTime::ZERO);
        let player = |id| Player { id: Id(id), ..Player::default() };
        let join =
            |id| Duty::Join { player: player(id), papers: Papers::default(), opens: false, trial: false, saved: None };
        [1, 2].into_iter().for_each(|id| port.tell(now, join(id), None));
        port.finish_commit(now, 1);
        port.appoint(now, &state);
        let Some(Duty::Start { snapshot }) = port.poll_for_host() else { panic!("a term begins with a snapshot") };
        assert_eq!((snapshot.consumed, snapshot.players.len()), (1, 1));
        assert_eq!([port.poll_for_host(), port.poll_for_host()], [Some(join(2)), None]);
    }

    #[test]
    fn a_large_commit_comes_whole_or_not_at_all() {
        let (mut port, limits) = (RulesPort::default(), Limits::default());
        let update = Update::new(Id(1), crate::fields! { "map" => "#".repeat(300_000) });
        let commit = Commit { requests: vec![Request::Write { update }], ..Commit::default() };
        let mut read: Vec<_> =
            commit.clone().into_parts().iter().rev().map(|part| port.read_commit(part, &limits).unwrap()).collect();
        assert_eq!(read.pop(), Some(Some(commit)));
        assert!(read.len() > 1 && read.iter().all(Option::is_none));
    }
}
