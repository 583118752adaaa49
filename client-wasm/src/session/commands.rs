//! Everything that a page can ask of its client.
//!
//! All commands cross through one function. One export for each would take a twentieth of what a join downloads.

use baton_internal::client::Internals;
use baton_internal::{
    Client, Error, Fault, FieldPatch, Fields, Id, Label, Message, Millis, Name, Relevancy, Result, SendOptions,
    SpawnOptions, Stats, Value, Wire,
};
use wasm_bindgen::prelude::*;

/// What TypeScript makes of the types below. The core checks what is `unknown` there.
#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "type u64 = number;
type Id = number;
type Name = string;
type Names = string[];
type Value = any;
type Label = unknown;
type Target = unknown;
type Fields = Record<string, unknown>;
type FieldPatch = object;
type Failure = object;
type Message = object;
type Relevancy = unknown;
type SendOptions = object;
type SpawnOptions = object;
type Stats = any;";

type Names = Vec<Name>;
type Failure = Error;
/// An entity or a player that the game has named.
type Target = Id;

/// Declares [`perform`], and the TypeScript interface that says what it takes.
macro_rules! commands {
    (
        |$client:ident, $now:ident|
        $($(#[doc = $doc:literal])* $name:literal($($argument:ident: $type:ty),*) $(-> $answer:ty)? = $body:expr;)*
    ) => {
        /// Carries out a list of a command's name and its arguments.
        pub(super) fn perform($client: &mut Client, $now: Millis, command: &[Value]) -> Result<Value> {
            let (mut arguments, mut answer) = (Arguments { rest: command, fault: Fault::default() }, Value::Null);
            let outcome = match &*arguments.take::<Name>() {
                $($name => {
                    $(let $argument: $type = arguments.take();)*
                    if arguments.fault.is_noted() {
                        Ok(())
                    } else {
                        $body$(.map(|result: $answer| answer = result.to_value()))?
                    }
                })*
                _ => unreachable!("TypeScript holds the library to the list"),
            };
            arguments.fault.check().and(outcome).map(|()| answer)
        }

        #[wasm_bindgen(typescript_custom_section)]
        const COMMANDS: &str = concat!(
            "/** What `Session.command` takes and answers. */\nexport interface Commands {\n",
            $(
                $("    /**", $doc, " */\n",)*
                "    ", $name, "(", $(stringify!($argument), ": ", stringify!($type), ", ",)* "): ",
                super::interface::returned!($($answer)?), ";\n",
            )*
            "}",
        );
    };
}

commands! {
    |client, now|

    /// What the client will say first.
    "hello"() -> Fields = Ok(client.hello());
    "stats"() -> Stats = Ok(client.stats());
    /// Whether the game finds a player that it has set up: by this seat's secret if it has `played` with that, or by identity.
    "resumed"(played: bool) -> bool = Ok(client.inherited() || played && client.resumed());
    "setActive"(active: bool) = client.set_active(active);
    "wake"() = {
        client.wake();
        Ok(())
    };
    "leave"() = {
        client.leave(now);
        Ok(())
    };

    "spawn"(kind: Name, state: Fields, options: SpawnOptions) -> Id = client.spawn(now, &kind, state, options);
    "despawn"(id: Id) = client.despawn(id);
    /// Sets the fields in `set`, and removes those that `remove` lists.
    "write"(id: Id, set: Fields, remove: Names, teleport: bool) = client.change(now, id, set, remove, teleport);
    "add"(id: Id, field: Name, amount: f64) = client.add(now, id, &field, amount);
    /// `patch` has a `field`, and `push` or `set` and `remove`.
    "patch"(id: Id, patch: FieldPatch) = client.apply_patch(now, id, patch);
    /// The authority's newest values, or `null` for an entity that is out of view.
    "confirmed"(id: Id) -> Value = Ok(client.entity(id).map_or(Value::Null, |entity| entity.confirmed().to_value()));
    /// Answers with the number of the call that the room answers.
    "claim"(id: Id) -> u64 = client.claim(now, id);
    "give"(id: Id, player: Option<Target>) = client.give(id, player);
    "setParent"(id: Id, parent: Option<Target>) = client.set_parent(id, parent);
    "setRelevancy"(id: Id, relevancy: Relevancy) = client.set_relevancy(id, relevancy);
    "setReplicated"(id: Id, replicated: bool) = client.set_replicated(id, replicated);

    /// Answers false if the queue to the room is full.
    "send"(name: Name, payload: Value, options: SendOptions) -> bool = client.send(&name, payload, options);
    /// Answers with the call's number.
    "call"(name: Name, payload: Value, options: SendOptions, timeout: f64) -> u64 =
        client.call(now, &name, payload, options, timeout);
    /// Answers a call with `value`, unless there is an `error`.
    "reply"(to: Message, value: Value, error: Option<Failure>) = client.reply(&to, error.map_or(Ok(value), Err));

    "setReady"(ready: bool) = client.set_ready(ready);
    "setTeam"(team: Label) = client.set_team(team.as_str());
    "setName"(name: Name) = client.set_name(&name);
    "start"() = client.start();
    "returnToLobby"() = client.return_to_lobby();
    "changeScene"(scene: Label) = client.change_scene(scene.as_str());
    "configure"(settings: Fields) = client.configure(settings);
    "kick"(player: Target, reason: Name) = client.kick(player, &reason);

    "input"(command: Value) = client.input(now, command);
    "inputOnce"(command: Fields) = client.input_once(now, command);
}

struct Arguments<'a> {
    rest: &'a [Value],
    fault: Fault,
}

impl Arguments<'_> {
    #[inline(never)]
    fn take<T: Wire + Default>(&mut self) -> T {
        self.rest.split_off_first().and_then(|value| T::parse(value, &mut self.fault)).unwrap_or_default()
    }
}
