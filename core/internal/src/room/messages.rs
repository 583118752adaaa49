//! Who is sent a message.

use super::broadcast::Broadcast;
use super::state::State;
use crate::model::check_name;
use crate::store::Authority;
use crate::{Code, Delivery, Error, Id, Message, Name, Result, SHARED, SendOptions, Target, Value};

/// A message as its receivers will have it. `from` is `None` for the rules.
pub(super) fn compose(
    state: &State,
    from: Option<Id>,
    name: Name,
    payload: Value,
    options: &SendOptions,
    call: Option<u64>,
) -> Result<Message> {
    check_name("a message name", &name)?;
    if call.is_some() {
        options.to.check_for_call()?;
    }
    let authority = match (from, options.entity.filter(|&id| id != SHARED)) {
        (None, _) => true,
        (Some(player), Some(id)) => state.rights(state.find_for(player, id)?).is_held_by(player),
        (Some(player), None) => state.authority() == Authority::Owners && state.info().host == Some(player),
    };
    let delivery = Some(options.delivery).filter(|&delivery| delivery != Delivery::Reliable);
    let effect = options.effect && from.is_none();
    Ok(Message {
        name,
        payload,
        from,
        authority,
        entity: options.entity,
        delivery,
        channel: options.channel,
        call,
        effect,
    })
}

pub(super) fn route(state: &State, broadcast: &mut Broadcast, message: &Message, to: Target) -> Result {
    broadcast.tap.iter_mut().for_each(|tap| tap.message(state, message, to));
    let owner = message.entity.map(|id| state.entities.find(id)).transpose()?.and_then(|entity| entity.meta.owner);
    let receiver = match to {
        Target::Host => state.info().host,
        Target::Owner => owner.or(state.info().host),
        Target::Player(player) => Some(player),
        Target::Others | Target::All => {
            // A sender has run its own copy. For the rules, "others" are all but the player whose avatar it is on.
            let skipped = message.from.or(owner.filter(|_| to == Target::Others && message.entity == owner));
            broadcast.replicator.deliver_to_all(state, message, skipped);
            return Ok(());
        }
    };
    if receiver.is_some_and(|receiver| broadcast.replicator.deliver(state, message, receiver)) {
        return Ok(());
    }
    Err(Error::new(Code::Missing, format!("nobody is there to handle \"{}\"", message.name)))
}
