//! Duties on their way to a runner that is busy on another thread.
//!
//! The room bounds the duties that it counts. The others arrive for as long as a tick lasts, so they are bounded here.

use super::duty::Duty;
use super::runner::RunsRules;
use crate::{Id, Map, RoomTime};

/// From this length on, an owner's write joins the last one for its entity, and the room's state replaces the last.
const MERGE_FROM: usize = 256;

/// From this length on, input is dropped. It is four seconds of commands from 256 players at 60 ticks a second.
const MOST: usize = 1 << 16;

/// Duties in the order of their arrival.
#[derive(Default)]
pub struct DutyQueue {
    duties: Vec<(RoomTime, Duty)>,
    /// Where the last write for each entity and count of commits is, and the last state of the room.
    writes: Map<(Id, u64), usize>,
    info: Option<usize>,
}

impl DutyQueue {
    /// Adds a duty that came at `now`.
    pub fn push(&mut self, now: RoomTime, duty: Duty) {
        let end = self.duties.len();
        let earlier = match &duty {
            Duty::Start { .. } | Duty::Stop {} => {
                *self = Self::default();
                None
            }
            Duty::Input { .. } if end >= MOST => return,
            _ if end < MERGE_FROM => None,
            Duty::Write { update, commits } => Some(*self.writes.entry((update.id, *commits)).or_insert(end)),
            Duty::Room { .. } => Some(*self.info.get_or_insert(end)),
            _ => None,
        };
        match (earlier.and_then(|place| self.duties.get_mut(place)), duty) {
            (Some((_, Duty::Write { update: old, .. })), Duty::Write { update, .. }) => {
                old.merge(&update);
                (old.time, old.rest) = (update.time.or(old.time), update.rest);
                old.teleports = update.teleports.or(old.teleports);
            }
            (Some(old), duty) => *old = (now, duty),
            (None, duty) => self.duties.push((now, duty)),
        }
    }

    /// Empties it, and keeps room for as many duties again.
    pub fn take(&mut self) -> Self {
        let duties = Vec::with_capacity(self.duties.len().min(MERGE_FROM));
        std::mem::replace(self, Self { duties, ..Self::default() })
    }

    /// Hands them all to `runner`.
    pub fn hand_to(self, runner: &mut dyn RunsRules) {
        self.duties.into_iter().for_each(|(now, duty)| runner.accept(now, duty));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Fields, Update, fields};

    #[test]
    fn a_flood_of_writes_takes_bounded_room_and_ends_with_the_same_fields() {
        let (mut queue, mut expected) = (DutyQueue::default(), Fields::new());
        for count in 0..10_000 {
            let remove = vec![format!("f{}", (count + 2) % 5).into()];
            let update = Update { remove, ..Update::new(Id(1), fields! { &format!("f{}", count % 5) => count }) };
            update.apply_to(&mut expected);
            queue.push(RoomTime::ZERO, Duty::Write { update, commits: 0 });
        }
        let mut fields = Fields::new();
        for (_, duty) in &queue.duties {
            let Duty::Write { update, .. } = duty else { panic!("only writes were queued") };
            update.apply_to(&mut fields);
        }
        assert_eq!((queue.duties.len(), fields), (MERGE_FROM + 1, expected));
    }
}
