//! What a game implements, and what it is told of.

use super::FIRST_VERSION;
use super::lobby::{Command, Visitor};
use super::step_world::StepWorld;
use super::world::World;
use crate::model::limits::MAX_HZ;
use crate::{
    Error, Fields, Id, MaybeSend, Message, Millis, Name, Phase, Queue, Result, RoomOptions, Schema, Step, Value,
};

pub(crate) fn check_hz(hz: u32) -> Result {
    let refusal = || Error::invalid(format!("hz is a whole number from 1 to {MAX_HZ}"));
    if (1..=MAX_HZ).contains(&hz) { Ok(()) } else { Err(refusal()) }
}

/// A game's rules. Every method is optional.
///
/// Each call of a hook happens whole or not at all: if it returns an error, all that it did to the world is undone.
/// The error is reported and play goes on, unless it is [`fatal`], which closes a dedicated room.
pub trait Rules: MaybeSend {
    /// Ticks a second, from 1 to [`MAX_HZ`].
    fn hz(&self) -> u32 {
        30
    }

    /// The version of the state that these rules keep. Raise it when rooms that are running need [`migrate`](Self::migrate),
    /// or when clients with the earlier rules must not play on: those are closed with `Code::Version`.
    fn version(&self) -> u32 {
        FIRST_VERSION
    }

    /// Brings a room forward whose state is of the lower version `from`. It runs once, before any other hook, and reads
    /// the values as they were stored. If it fails, the room is refused and its checkpoint is kept.
    fn migrate(&self, _world: &mut World, _from: u32) -> Result {
        Ok(())
    }

    /// Field declarations. In a room with rules these are the only ones.
    fn fields(&self) -> Schema {
        Schema::new()
    }

    /// The furthest back that [`World::as_seen_by`] looks, in milliseconds.
    fn max_rewind(&self) -> Millis {
        500.0
    }

    /// What every room of this game has. A join cannot override it.
    fn room(&self) -> RoomOptions {
        RoomOptions::default()
    }

    /// What a new player's [saved data](World::saved) starts as, and what an older player's gets where it lacks a field.
    /// With `None`, players have none. It takes a dedicated room.
    fn saved(&self) -> Option<Fields> {
        None
    }

    /// The queues in which players can wait for a match. A client cannot add to them or change them.
    fn queues(&self) -> Vec<Queue> {
        Vec::new()
    }

    /// The players' messages that go on to other players when [`message`](Self::message) passes them. `chat` always may.
    fn relay(&self) -> Vec<Name> {
        Vec::new()
    }

    /// The commands that players have as in a room without rules, by [name](Command::name). They always may set
    /// their readiness and their name, and the leader may start.
    fn grants(&self) -> Vec<Name> {
        Vec::new()
    }

    /// Decides every command. By default it goes by [`grants`](Self::grants).
    fn allow(&self, world: &mut World, player: Id, command: &Command) -> Result<bool> {
        Ok(command.is_granted(world.info(), player, &self.grants()))
    }

    /// Decides on a visitor, before anyone has seen it. Give a reason to refuse it. An error refuses it too.
    fn admit(&self, _world: &mut World, _visitor: &Visitor) -> Result<Option<String>> {
        Ok(None)
    }

    /// Tells these rules from others: all who may host a room must have the same. By default it is the type's name.
    fn fingerprint(&self) -> String {
        std::any::type_name::<Self>().to_owned()
    }

    /// Applies one input command to a player's fields. The authority runs it and the owner predicts
    /// with it, so the same arguments must give the same result.
    fn movement(&self, _state: &mut Fields, _input: &Value, _step: &mut Step) -> Result {
        Ok(())
    }

    /// The kinds that [`step`](Self::step) may write, spawn and despawn, at most 64. Every page predicts them.
    fn predict(&self) -> Vec<Name> {
        Vec::new()
    }

    /// Advances the predicted kinds by one tick of `dt` seconds, after every player's `movement` and before
    /// [`RuleEvent::Tick`]. The authority runs it and each page runs it ahead, so the same world must give the same result.
    fn step(&self, _world: &mut StepWorld, _dt: f64) -> Result {
        Ok(())
    }

    /// Acts on something that happened.
    fn on(&self, _world: &mut World, _event: RuleEvent) -> Result {
        Ok(())
    }

    /// Decides on a player's message. Every message in the room comes here first.
    fn message(&self, _world: &mut World, _message: &Message) -> Result<Verdict> {
        Ok(Verdict::Pass)
    }

    /// Answers a message from the game's own server. No player can send one. `None` says that the rules take none.
    fn backend(&self, _world: &mut World, _name: &str, _payload: &Value) -> Result<Option<Value>> {
        Ok(None)
    }
}

/// An error after which the rules cannot go on, such as running out of time or memory.
pub fn fatal(message: impl Into<String>) -> Error {
    Error::new(crate::Code::Closed, message)
}

/// What the rules are told of. Spectators cause no events.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum RuleEvent {
    /// The room has opened. It comes once, however often the host changes.
    Open,
    /// A player took a seat.
    Join(Id),
    /// A player is leaving, for [`World::leave_reason`]. It and its entities are still there, and are cleared away afterwards.
    Leave(Id),
    /// A player's connection is gone, and its seat is kept.
    Away(Id),
    /// An away player is back.
    Back(Id),
    /// One of a player's commands has been through [`Rules::movement`].
    Input {
        /// Whose it is.
        player: Id,
        /// The command, within its declarations.
        command: Value,
    },
    /// A fixed step of `dt` seconds has passed.
    Tick {
        /// The length of the step in seconds.
        dt: f64,
    },
    /// A timer from [`World::after`] is due.
    Timer {
        /// Its name.
        name: Name,
        /// What it was given.
        payload: Value,
    },
    /// The room's phase changed.
    Phase(Phase),
    /// The room is ending: its last player has left, or it was closed. It comes once, and last.
    Close,
}

/// What the rules make of a message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// Send it on untouched, if [`Rules::relay`] lists it. If not, its sender gets an error.
    Pass,
    /// The rules dealt with it. A call gets `Null` as its answer.
    Handled,
    /// The rules dealt with it, and this answers the call.
    Reply(Value),
    /// No honest client sends this: kick the sender, with this reason.
    Invalid(String),
}
