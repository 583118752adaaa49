//! Everything that the client tells its page: the methods of `web/lib/replica.js` that it calls.

use baton_internal::{Client, ClientEvent, Entity, Id, Name, Player, SHARED, Status, Value, Wire, fields};
use wasm_bindgen::prelude::*;

use super::convert::{from_id, write};
use super::interface::{Bytes, HeldText, interface};
use super::views::Views;

interface! {
    /// Takes in the client's events. No method may throw, or call back into the session.
    Listener as "Listener" {
        /// The room's own state changed. `me` is this player's id.
        fn room(me: f64, info: Bytes);
        /// The status changed. `error` says why, unless it is live.
        fn connection(status: Bytes, error: Bytes);
        /// A player joined, or its details changed.
        fn player(player: Bytes);
        fn left(id: f64, reason: Bytes);
        /// An entity was spawned, or else came into view.
        fn appeared(id: f64, spawned: bool, meta: Bytes, state: Bytes);
        /// An entity was despawned, or else left view.
        fn disappeared(id: f64, despawned: bool);
        /// An entity's owner, parent or role changed.
        fn described(id: f64, meta: Bytes);
        fn changed(id: f64, field: HeldText, value: Bytes);
        fn removed(id: f64, field: HeldText);
        fn message(message: Bytes);
        fn answered(call: f64, value: Bytes);
        fn rejected(call: f64, error: Bytes);
        /// The room refused a request, or the rules failed.
        fn failed(error: Bytes);
        /// The room came back from an older checkpoint.
        fn gap();
    }
}

/// How many field names are kept as JavaScript strings: more than a game changes all the time.
const HELD_NAMES: usize = 64;

/// Turns the client's events into calls of a [`Listener`].
#[derive(Default)]
pub(super) struct Reporter {
    /// Whether the room's first description has been reported.
    introduced: bool,
    /// Recent field names. Making a string for each change would cost more than the rest of it.
    names: Vec<(Name, JsValue)>,
}

impl Reporter {
    pub fn report(&mut self, client: &mut Client, views: &mut Views, to: &Listener) {
        let events: Vec<_> = std::iter::from_fn(|| client.poll_event()).collect();
        if !self.introduced && !events.is_empty() {
            self.introduced = true;
            report_room(client, to);
            report_entity(client.entity(SHARED), true, to);
        }
        for (index, event) in events.iter().enumerate() {
            self.report_event(client, event, &events[index + 1..], to);
            match event {
                // A frame may have drawn a predicted spawn before JavaScript knew of it.
                ClientEvent::Spawn(id) | ClientEvent::Enter(id) | ClientEvent::Owner(id) => views.forget(*id),
                ClientEvent::Despawn(entity) | ClientEvent::Exit(entity) => views.forget(entity.id()),
                _ => {}
            }
        }
    }

    fn report_event(&mut self, client: &Client, event: &ClientEvent, later: &[ClientEvent], to: &Listener) {
        match event {
            ClientEvent::Change { id, field, new, .. } => match new {
                Some(value) => to.changed(from_id(*id), self.name(field), &write(value)),
                None => to.removed(from_id(*id), self.name(field)),
            },
            ClientEvent::Spawn(id) => report_entity(entity(client, *id, later), true, to),
            ClientEvent::Enter(id) => report_entity(entity(client, *id, later), false, to),
            ClientEvent::Despawn(entity) => to.disappeared(from_id(entity.id()), true),
            ClientEvent::Exit(entity) => to.disappeared(from_id(entity.id()), false),
            ClientEvent::Owner(id) => {
                if let Some(entity) = client.entity(*id) {
                    to.described(from_id(*id), &meta(entity));
                }
            }
            ClientEvent::Join(id) | ClientEvent::Player(id) => {
                if let Some(player) = player(client, *id, later) {
                    to.player(&write(player));
                }
            }
            ClientEvent::Leave { player, reason } => to.left(from_id(player.id), &write(reason)),
            ClientEvent::Room => report_room(client, to),
            ClientEvent::Status(status) => {
                let error = client.error().filter(|_| *status != Status::Live).cloned();
                to.connection(&write(status), &write(&error));
            }
            ClientEvent::Message(message) => to.message(&write(message)),
            ClientEvent::Reply { call, result: Ok(value) } => to.answered(*call as f64, &write(value)),
            ClientEvent::Reply { call, result: Err(error) } => to.rejected(*call as f64, &write(error)),
            ClientEvent::Error(error) => to.failed(&write(error)),
            ClientEvent::Gap => to.gap(),
            // JavaScript finds a new host, leader, phase or scene by comparing the room's info.
            _ => {}
        }
    }

    fn name(&mut self, field: &Name) -> &JsValue {
        let index = self.names.iter().position(|(name, _)| name == field).unwrap_or_else(|| {
            if self.names.len() == HELD_NAMES {
                self.names.clear();
            }
            self.names.push((field.clone(), JsValue::from_str(field)));
            self.names.len() - 1
        });
        &self.names[index].1
    }
}

fn report_room(client: &Client, to: &Listener) {
    to.room(from_id(client.id()), &write(client.info()));
}

fn report_entity(entity: Option<&Entity>, spawned: bool, to: &Listener) {
    if let Some(entity) = entity {
        to.appeared(from_id(entity.id()), spawned, &meta(entity), &write(entity.state()));
    }
}

fn meta(entity: &Entity) -> Vec<u8> {
    write(&fields! {
        "kind" => Value::from(entity.kind()),
        "owner" => entity.owner().to_value(),
        "role" => entity.role().to_value(),
        "options" => entity.options().to_value(),
    })
}

/// The entity of an event. If it has gone since, a later event carries it.
fn entity<'a>(client: &'a Client, id: Id, later: &'a [ClientEvent]) -> Option<&'a Entity> {
    client.entity(id).or_else(|| {
        later.iter().find_map(|event| match event {
            ClientEvent::Despawn(entity) | ClientEvent::Exit(entity) if entity.id() == id => Some(&**entity),
            _ => None,
        })
    })
}

/// The player of an event. If it has left since, a later event carries it.
fn player<'a>(client: &'a Client, id: Id, later: &'a [ClientEvent]) -> Option<&'a Player> {
    client.player(id).or_else(|| {
        later.iter().find_map(|event| match event {
            ClientEvent::Leave { player, .. } if player.id == id => Some(player),
            _ => None,
        })
    })
}
