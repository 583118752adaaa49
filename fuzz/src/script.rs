//! All that a game's script can say to the core, without an engine.

use std::sync::{Arc, Mutex};

use baton_internal::script::{Description, Script, ScriptedRules, obey, unpack};
use baton_internal::sim::{Network, Probe, Sim};
use baton_internal::{Id, Result, Room, RoomConfig, SHARED, SendOptions, Status, Value, fields};

/// The lines that no hook has used yet.
#[derive(Default)]
struct Lines {
    waiting: Vec<Value>,
    player: Id,
    spawned: Id,
    obeyed: usize,
}

struct Puppet(Arc<Mutex<Lines>>);

impl Script for Puppet {
    fn call(&self, request: Value) -> Result<Value> {
        let (lines, hook) = (&mut *self.0.lock().expect("no call has panicked"), request.as_list().map(|it| &it[0]));
        while let Some(at) = lines.waiting.iter().position(|line| Some(line.get("hook")) == hook) {
            let text = lines.waiting.remove(at).to_json();
            let text = text.replace(r#""@p""#, &lines.player.to_string());
            let line = Value::from_json(text.replace(r#""@e""#, &lines.spawned.to_string()))?;
            if line.get("command").is_null() {
                return Ok(line.get("outcome").clone());
            }
            if let Some(Ok(answer)) = obey(line.get("command")).as_list().map(|reply| unpack(&reply[0])) {
                lines.spawned = answer.as_id().unwrap_or(lines.spawned);
                lines.obeyed += 1;
            }
        }
        Ok(Value::Null)
    }
}

/// Each line is an object with the number of a `hook`, and a `command` that the hook gives or else the `outcome` that
/// ends it, as `core/internal/src/script/boundary.rs` has them. `"@p"` stands for a player's id, and `"@e"` for that of
/// the last entity spawned.
///
/// Whatever the script says, a player who still has its seat holds what the room holds, and the room's
/// checkpoint opens.
pub fn script(input: &[u8]) {
    commands_obeyed(input);
}

fn commands_obeyed(input: &[u8]) -> usize {
    let waiting: Vec<_> = crate::lines(input).filter_map(|line| Value::from_json(line).ok()).collect();
    let hooks = waiting.iter().filter_map(|line| line.get("hook").as_u64()?.try_into().ok()).collect();
    let predict = vec!["player".into(), "shot".into()];
    let description = Description { hz: 20, version: 1, max_rewind: 500.0, hooks, predict, ..Description::default() };
    let (lines, mut sim) = (Arc::<Mutex<Lines>>::default(), Sim::new(Network::default(), 1));
    let rules = ScriptedRules::new(Puppet(lines.clone()), description);
    *sim.room_mut() = Room::new(0.0, "fuzz", RoomConfig::default(), Some(Box::new(rules)), 1);

    let first = sim.join("first");
    *lines.lock().expect("no call has panicked") = Lines { waiting, player: sim.id(first), ..Lines::default() };
    let second = sim.add(Default::default());
    for step in 0..3 {
        // Either may be refused, depending on what the script has done.
        sim.act(first, |client, now| {
            client.input(now, fields! { "dx" => step }).ok();
            client.send("a", step, SendOptions::default()).ok();
        });
        sim.run(100.0);
    }
    sim.act(second, |client, now| client.leave(now));
    sim.run(200.0);
    let obeyed = {
        let mut lines = lines.lock().expect("no call has panicked");
        lines.waiting.clear();
        lines.obeyed
    };
    sim.run(300.0);

    let (client, room) = (sim.client(first), sim.room());
    if client.status() == Status::Live {
        assert_eq!(Some(client.shared()), room.entity(SHARED).map(|shared| shared.state).as_ref());
        for id in room.seen_by(client.id()) {
            let held = client.entity(id).map(|entity| (entity.kind().into(), entity.owner()));
            assert_eq!(held, room.entity(id).map(|entity| (entity.kind, entity.owner)), "entity {id}");
        }
    }
    let now = sim.now();
    crate::checkpoint::check_comes_back(sim.room_mut(), now, true);
    obeyed
}

#[cfg(test)]
mod tests {
    /// Commands and hooks go by number, so the seed is stale once those change.
    #[test]
    fn every_command_of_the_first_seed_is_obeyed() {
        let seed = include_str!("../seeds/script/entities");
        assert_eq!(super::commands_obeyed(seed.as_bytes()), seed.matches("command").count());
    }
}
