//! Carries out errands. Each is answered once what it has caused is saved.

use baton_internal::{Code, Error, Millis, Room, Value, Wire, fields};

use super::errand::{Errand, Reply};
use super::joining::Refusal;
use super::keeper::Keeper;
use super::listing::Listing;

/// Errands that may wait in one room.
const WAITING: usize = 256;

fn rules_failed() -> Error {
    Error::new(Code::Rules, "the room's rules have failed: see the relay's log")
}

enum Stage {
    /// For the rules' answer to the call with this number.
    Asked(u64),
    /// For the rules to have heard of it.
    Done(Value),
    /// For the save with this number.
    Saving(Value, i64),
}

/// One room's errands that are under way.
#[derive(Default)]
pub(super) struct Errands(Vec<(Stage, Reply)>);

impl Errands {
    pub fn start(&mut self, room: &mut Room, now: Millis, errand: Errand, reply: Reply) {
        let missing = Error::new(Code::Missing, format!("there is no room {}", room.info().name));
        let stage = match errand {
            Errand::Evict { identity, reason } if room.evict(now, &identity, &reason) => Ok(Stage::Done(Value::Null)),
            Errand::Evict { .. } | Errand::List => return drop(reply.send(Ok(Value::Null))),
            _ if self.0.len() >= WAITING => Err(Error::new(Code::Limit, "too many requests wait for this room")),
            Errand::Open { options } => room.reserve(now, &options).map(|()| Stage::Done(describe(room))),
            Errand::Read | Errand::Message { .. } if room.has_failed() => Err(rules_failed()),
            _ if (room.is_empty() || room.is_closing()) && !room.has_failed() => Err(missing),
            Errand::Read => return drop(reply.send(Ok(describe(room)))),
            Errand::KeepOpen { .. } => {
                room.keep_open(now, Errand::KEPT_OPEN.as_millis() as Millis);
                return drop(reply.send(Ok(Value::Null)));
            }
            Errand::Close { reason } => {
                let reason = if reason.is_empty() { "closed by the game's server" } else { &reason };
                room.close(now, &Error::new(Code::Closed, reason));
                Ok(Stage::Done(Value::Null))
            }
            Errand::Message { name, payload } => room.call_rules(now, name, payload).map(Stage::Asked),
        };
        match stage {
            Ok(stage) => self.0.push((stage, reply)),
            Err(error) => drop(reply.send(Err(Refusal::Denied(error)))),
        }
    }

    fn take_answers(&mut self, room: &mut Room) {
        while let Some((call, answer)) = room.poll_answer() {
            let place = self.0.iter().position(|(stage, _)| matches!(stage, Stage::Asked(asked) if *asked == call));
            match (place, answer) {
                (Some(place), Ok(answer)) => self.0[place].0 = Stage::Saving(answer, 0),
                (Some(place), Err(error)) => drop(self.0.swap_remove(place).1.send(Err(Refusal::Denied(error)))),
                (None, _) => {}
            }
        }
    }

    /// Answers those that are finished. A room that has nothing in the database has no save to wait for.
    pub fn tend(&mut self, room: &mut Room, keeper: Option<&mut Keeper>) {
        if self.0.is_empty() || room.has_failed() {
            return;
        }
        self.take_answers(room);
        let mut keeper = keeper.filter(|keeper| keeper.standing().is_some());
        for (stage, reply) in std::mem::take(&mut self.0) {
            let (answer, mut save) = match stage {
                Stage::Done(answer) if room.has_told_rules() => (answer, 0),
                Stage::Saving(answer, save) => (answer, save),
                waiting => {
                    self.0.push((waiting, reply));
                    continue;
                }
            };
            if save == 0 {
                save = keeper.as_mut().map_or(0, |keeper| keeper.save_soon());
            }
            if keeper.as_ref().is_none_or(|keeper| keeper.has_saved(save)) {
                let _ = reply.send(Ok(answer));
            } else if !reply.is_closed() {
                self.0.push((Stage::Saving(answer, save), reply));
            }
        }
    }

    /// The room has been saved for the last time. If it has failed, it has lost all that came after its `earlier_saves`.
    pub fn finish(mut self, room: &mut Room, earlier_saves: i64) {
        self.take_answers(room);
        for (stage, reply) in self.0 {
            let _ = reply.send(match stage {
                Stage::Saving(answer, save) if (1..=earlier_saves).contains(&save) => Ok(answer),
                _ if room.has_failed() => Err(Refusal::Denied(rules_failed())),
                Stage::Done(answer) | Stage::Saving(answer, _) => Ok(answer),
                Stage::Asked(_) => continue,
            });
        }
    }
}

fn describe(room: &Room) -> Value {
    let roster = room.players().map(|player| {
        fields! {
            "id" => player.id,
            "slot" => player.slot,
            "name" => player.name.as_str(),
            "identity" => player.identity.to_value(),
            "presence" => player.presence.to_value(),
            "spectator" => player.spectator,
            "passive" => player.passive,
        }
    });
    Listing::of(room).describe_fully().with("roster", Value::list(roster)).into()
}
