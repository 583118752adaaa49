//! Puts a player's join, command or message to the rules, and turns their word into a request of the commit.

use super::duty::Papers;
use super::hooks::{Rules, Verdict};
use super::lobby::{Command, Visitor};
use super::world::World;
use crate::model::error::{REASON_BYTES, clip, reason_or};
use crate::{Code, Error, Id, Message, Name, Player, Request, Result, Value};

/// What the rules make of a duty that a player caused.
pub(super) enum Decision {
    /// The room is to do as the player asked.
    Pass,
    /// The player is to be told why not.
    Refuse(Error),
    /// The rules have dealt with it.
    Done,
}

impl Decision {
    pub fn into_request(self, duty: u64) -> Option<Request> {
        match self {
            Self::Pass => Some(Request::Pass { duty }),
            Self::Refuse(error) => Some(Request::Refuse { duty, error }),
            Self::Done => None,
        }
    }
}

/// `opens` says that the join gives its password or privacy to a room whose name the player chose.
pub(super) fn admit(
    rules: &dyn Rules,
    world: &mut World,
    player: &Player,
    papers: &Papers,
    opens: bool,
) -> Result<Decision> {
    if let Some(Err(error)) = rules.saved().map(|_| world.check_dedicated("`saved`", None)) {
        return Ok(Decision::Refuse(error));
    }
    let (password, private) = (world.info().password, world.info().private);
    if opens
        && let Decision::Refuse(mut error) = command(rules, world, player.id, &Command::Open { password, private })?
    {
        if world.info().persist && rules.room().persist.is_none() || !password && !private {
            error.message =
                "the rules do not let a join ask for persist: set it in their `room`, or `allow` open".into();
        }
        return Ok(Decision::Refuse(error));
    }
    let refusal = rules.admit(world, &Visitor::new(player, papers.claims.clone(), papers.data.clone()))?;
    Ok(refusal.map_or(Decision::Pass, |reason| {
        Decision::Refuse(Error::new(Code::Refused, reason_or(&reason, "the rules did not admit this player")))
    }))
}

/// The same, but if the rules would admit the player, all that they did is undone.
pub(super) fn try_out(
    rules: &dyn Rules,
    world: &mut World,
    player: &Player,
    papers: &Papers,
    opens: bool,
) -> Result<Decision> {
    let admit = |world: &mut World| admit(rules, world, player, papers, opens);
    world.attempt_unless(admit, |decision| matches!(decision, Decision::Pass))
}

pub(super) fn command(rules: &dyn Rules, world: &mut World, player: Id, command: &Command) -> Result<Decision> {
    if rules.allow(world, player, command)? {
        return Ok(Decision::Pass);
    }
    let (name, grant) = (command.name(), [command.name().into()]);
    let advice = match command.is_granted(world.info(), player, &grant) {
        true => format!("to grant it, add \"{name}\" to their `allow`"),
        false => "unless their `allow` says otherwise, it is the leader's".to_owned(),
    };
    Ok(Decision::Refuse(Error::new(Code::Authority, format!("the rules do not allow {name}: {advice}"))))
}

pub(super) fn message(rules: &dyn Rules, world: &mut World, sender: Id, message: &Message) -> Result<Decision> {
    if let Some(missing) = message.entity.filter(|&id| world.entity(id).is_none()) {
        return Ok(Decision::Refuse(Error::no_entity(missing)));
    }
    let name = &message.name;
    let payload = match rules.message(world, message)? {
        Verdict::Pass if goes_on(name, &rules.relay()) => return Ok(Decision::Pass),
        Verdict::Pass => {
            let advice = "to send it on to other players, list it in their `relay`";
            let error = Error::new(Code::Authority, format!("the rules did not take \"{name}\": {advice}"));
            return Ok(Decision::Refuse(error));
        }
        Verdict::Invalid(reason) => {
            world.journal.push_own(Request::Kick { player: sender, reason: clip(&reason, REASON_BYTES).into() });
            return Ok(Decision::Done);
        }
        Verdict::Handled => Value::Null,
        Verdict::Reply(payload) => payload,
    };
    payload.check(world.store.limits().nesting)?;
    if let Some(call) = message.call {
        world.journal(Request::Reply { to: sender, call, payload, error: None })?;
    }
    Ok(Decision::Done)
}

/// Whether a player's message may reach other players, under rules that `relay` these.
pub(crate) fn goes_on(name: &Name, relay: &[Name]) -> bool {
    &**name == "chat" || relay.contains(name)
}
