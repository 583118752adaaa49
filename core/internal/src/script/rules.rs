//! A script as [`Rules`].

use std::cell::RefCell;

use super::boundary::{Argument, Verdicts, hooks};
use super::commands::lend;
use super::engine::{Description, Script, unpack};
use super::lists::Call;
use super::mirror::Mirror;
use super::movement::Mover;
use crate::rules::{Command, Visitor, goes_on};
use crate::{
    Error, Fields, Id, Message, Millis, Name, Queue, Result, RoomOptions, RuleEvent, Rules, Schema, Step, StepWorld,
    Value, Verdict, Wire, World, fields,
};

/// Turns each event into a call of the script's hook for it.
pub struct ScriptedRules<S> {
    description: Description,
    script: S,
    mover: Mover,
    mirror: RefCell<Mirror>,
}

impl<S: Script> ScriptedRules<S> {
    /// The rules of a script that has described itself.
    pub fn new(script: S, description: Description) -> Self {
        Self { description, script, mover: Mover::default(), mirror: RefCell::default() }
    }

    fn has(&self, hook: hooks::Number) -> bool {
        self.description.hooks.contains(&(hook as u32))
    }

    /// Gives `None` if the script has no such hook.
    fn call<T: Wire>(&self, world: &mut World, hook: Call<T>) -> Result<Option<T>> {
        if !self.description.hooks.contains(&hook.number) {
            return Ok(None);
        }
        let mirror = &mut *self.mirror.borrow_mut();
        mirror.catch_up(world);
        let request = hook.request(mirror.take_updates());
        let outcome = lend(world, mirror, || self.script.call(request)).inspect_err(|_| mirror.distrust())?;
        T::from_value(&unpack(&outcome)?).map(Some)
    }

    fn tick(&self, world: &mut World, dt: f64) -> Result {
        if !self.has(hooks::Number::relevant) {
            return self.call(world, hooks::tick(&dt)).map(drop);
        }
        // Each fails alone: a failed tick must not leave what other hooks have spawned in everyone's sight.
        let ticked = world.attempt(|world| self.call(world, hooks::tick(&dt)).map(drop));
        ticked.or_else(|error| world.tolerate(error))?;
        let shown = world.attempt(|world| show(&self.call(world, hooks::relevant())?.unwrap_or_default(), world));
        shown.or_else(|error| world.tolerate(error))
    }
}

fn show(verdicts: &Verdicts, world: &mut World) -> Result {
    for [id, shown, undecided] in verdicts.as_list().unwrap_or_default().as_chunks().0 {
        let (shown, undecided) = (Option::from_value(shown)?, Option::<Vec<Id>>::from_value(undecided)?);
        let undecided = shown.is_some().then(|| undecided.unwrap_or_default());
        world.decide_relevancy(Id::from_value(id)?, shown.unwrap_or_default(), undecided.as_deref())?;
    }
    Ok(())
}

/// A command's arguments, in the order in which a page's method takes them.
fn arguments_of(command: &Command) -> Vec<Argument> {
    let value = |value: Value| Argument { value, ..Argument::default() };
    let of_player = |id: &Id| Argument { player: Some(*id), ..Argument::default() };
    match command {
        Command::SetReady(ready) => vec![value((*ready).into())],
        Command::SetName(name) => vec![value(name.to_value())],
        Command::SetTeam { team, player } => {
            vec![Argument { team: Some(team.clone()), ..Argument::default() }, of_player(player)]
        }
        Command::Start | Command::ReturnToLobby => Vec::new(),
        Command::Configure(settings) => vec![value(settings.to_value())],
        Command::ChangeScene(scene) => vec![value(scene.to_value())],
        Command::Kick { player, reason } => vec![of_player(player), value(reason.to_value())],
        Command::Open { password, private } => {
            vec![value(fields! { "password" => *password, "private" => *private }.into())]
        }
    }
}

impl<S: Script> Rules for ScriptedRules<S> {
    fn hz(&self) -> u32 {
        self.description.hz
    }

    fn version(&self) -> u32 {
        self.description.version
    }

    fn migrate(&self, world: &mut World, from: u32) -> Result {
        self.call(world, hooks::migrate(&from.into())).map(drop)
    }

    fn fields(&self) -> Schema {
        self.description.fields.clone()
    }

    fn max_rewind(&self) -> Millis {
        self.description.max_rewind
    }

    fn room(&self) -> RoomOptions {
        self.description.room.clone()
    }

    fn saved(&self) -> Option<Fields> {
        self.description.saved.clone()
    }

    /// One that cannot be read has stopped the relay from starting.
    fn queues(&self) -> Vec<Queue> {
        self.description.queues.iter().filter_map(|(name, keys)| Queue::declared(name, keys).ok()).collect()
    }

    fn relay(&self) -> Vec<Name> {
        self.description.relay.clone()
    }

    fn grants(&self) -> Vec<Name> {
        self.description.grants.clone()
    }

    fn fingerprint(&self) -> String {
        self.description.fingerprint.clone()
    }

    fn allow(&self, world: &mut World, player: Id, command: &Command) -> Result<bool> {
        let allowed = self.call(world, hooks::allow(&player, &command.name().into(), &arguments_of(command)))?;
        Ok(allowed.unwrap_or_else(|| command.is_granted(world.info(), player, &self.description.grants)))
    }

    fn admit(&self, world: &mut World, visitor: &Visitor) -> Result<Option<String>> {
        let Visitor { name, identity, claims, data, spectator } = visitor;
        Ok(self.call(world, hooks::admit(name, identity, claims, data, spectator))?.flatten())
    }

    fn movement(&self, state: &mut Fields, input: &Value, step: &mut Step) -> Result {
        if self.has(hooks::Number::r#move) { self.mover.step(&self.script, state, input, step) } else { Ok(()) }
    }

    fn predict(&self) -> Vec<Name> {
        self.description.predict.clone()
    }

    fn step(&self, world: &mut StepWorld, dt: f64) -> Result {
        let inputs = world.inputs().flat_map(|(player, command)| [player.to_value(), command.clone()]).collect();
        let hook = hooks::step(&dt, &(world.tick() as f64), &inputs);
        self.call(world.0, hook).map(drop)
    }

    fn on(&self, world: &mut World, event: RuleEvent) -> Result {
        let hook = match &event {
            RuleEvent::Open => hooks::open(),
            RuleEvent::Close => hooks::close(),
            RuleEvent::Join(player) => hooks::join(player),
            RuleEvent::Leave(player) => hooks::leave(player, &world.leave_reason().cloned().unwrap_or_default()),
            RuleEvent::Away(player) => hooks::away(player),
            RuleEvent::Back(player) => hooks::back(player),
            RuleEvent::Input { player, command } => hooks::input(player, command),
            RuleEvent::Timer { name, payload } => hooks::timer(name, payload),
            RuleEvent::Phase(phase) => hooks::phase(phase),
            RuleEvent::Tick { dt } => return self.tick(world, *dt),
        };
        self.call(world, hook).map(drop)
    }

    fn backend(&self, world: &mut World, name: &str, payload: &Value) -> Result<Option<Value>> {
        self.call(world, hooks::backend(&name.into(), payload))
    }

    fn message(&self, world: &mut World, message: &Message) -> Result<Verdict> {
        let Message { from, name, payload, entity, .. } = message;
        let mut reason = None;
        let validated = world.attempt(|world| {
            let Some(objection) = self.call(world, hooks::validate(from, name, payload, entity))?.flatten() else {
                return Ok(());
            };
            let thrown = objection.thrown.as_ref().map(|thrown| format!(": {thrown}")).unwrap_or_default();
            reason = Some(format!("invalid message \"{name}\"{thrown}"));
            // Like any hook that throws, it is undone.
            objection.thrown.map_or(Ok(()), |thrown| Err(Error::invalid(thrown)))
        });
        if let Some(reason) = reason {
            return Ok(Verdict::Invalid(reason));
        }
        validated?;
        let answer = self.call(world, hooks::message(from, name, payload, entity))?;
        Ok(match answer.map(|answer| answer.map(|answer| answer.value)) {
            Some(Some(Value::Bool(false))) if message.call.is_none() => Verdict::Pass,
            Some(Some(value)) => Verdict::Reply(value),
            // A hook that returns nothing has taken the message, unless that is one for other players too.
            Some(None) if !goes_on(name, &self.description.relay) => Verdict::Handled,
            _ => Verdict::Pass,
        })
    }
}
