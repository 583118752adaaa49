//! All that crosses between the core and a script. `web/lib/boundary.js` and its types are generated from this file.
//!
//! After a change here, write them anew with `BATON_WRITE_TYPES=1 cargo test -p baton-internal script::typescript`.

use crate::model::convert::record;
use crate::{Fields, Id, Name, Value};

/// Changes to an object or a list, as `patch.rs` describes them.
pub(super) type Patch = Value;

/// An id and its entity's [`Patch`], and so on for each further entity.
pub(super) type Patches = Value;

/// An id, a field's name and its new number, and so on for each further assignment.
pub(super) type Numbers = Value;

/// For each entity: its id, the players who got `true`, and those who got nothing. Both are `Null` if all got nothing.
pub(super) type Verdicts = Value;

/// What a step of movement did: the state, the fields that became `NaN` or infinite and are left out of it, and the
/// [`Effect`]s.
pub(super) type Moved = Value;

record! {
    pub(super) struct Effect {
        pub name: Name,
        pub payload: Value,
    }
}

record! {
    /// An entity as one player drew it.
    pub(super) struct Rewound {
        pub id: Id,
        pub state: Fields,
    }
}

record! {
    /// Why a message is not valid.
    pub(super) struct Objection {
        /// What `validate` threw, if it did not return `false`.
        pub thrown: Option<String>,
    }
}

record! {
    /// One argument of a player's command: a player, a team, or else a value.
    pub(super) struct Argument {
        pub player: Option<Id>,
        pub team: Option<Name>,
        pub value: Value,
    }
}

record! {
    /// What the rules return for a message, if they return anything.
    pub(super) struct Answer {
        pub value: Value,
    }
}

/// The members of a rules module that the core calls. A request is `[number, updates, arguments…]`, with at most
/// five arguments.
pub(super) mod hooks {
    use super::{Answer, Argument, Moved, Objection, Patch, Verdicts};
    use crate::script::lists::to_script;
    use crate::{Error, Fields, Id, Name, Phase, Value};

    to_script! {
        /// `shared` is what has changed in the shared state since the last step.
        fn r#move(state: Fields, input: Value, dt: f64, replay: bool, shared: Patch) -> Moved;
        fn open();
        fn close();
        /// Answers with the reason to refuse the visitor, if there is one.
        fn admit(name: String, identity: Option<String>, claims: Value, data: Value, spectator: bool) -> Option<String>;
        fn allow(player: Id, command: Name, args: Vec<Argument>) -> bool;
        fn join(player: Id);
        fn leave(player: Id, reason: Error);
        fn away(player: Id);
        fn back(player: Id);
        fn phase(phase: Phase);
        fn input(player: Id, command: Value);
        /// `inputs` has a player and its command, and so on for each further player who has one.
        fn step(dt: f64, tick: f64, inputs: Vec<Value>);
        fn tick(dt: f64);
        fn timer(name: Name, payload: Value);
        fn validate(from: Option<Id>, name: Name, payload: Value, entity: Option<Id>) -> Option<Objection>;
        fn message(from: Option<Id>, name: Name, payload: Value, entity: Option<Id>) -> Option<Answer>;
        /// Asks about every pair of a player and an entity.
        fn relevant() -> Verdicts;
        fn migrate(from: f64);
        fn backend(name: Name, payload: Value) -> Value;
    }
}

/// What keeps the script's mirror like the world. They cross in a flat list: a number, its arguments, and so on.
pub(super) mod updates {
    use super::Patch;
    use crate::script::lists::to_script;
    use crate::{Id, Name, Player, RoomInfo, Value};

    to_script! {
        /// Everything is gone, but for what the next updates bring back.
        fn reset();
        fn time(seconds: f64);
        fn room(info: RoomInfo);
        /// An entity is new, with no fields yet, or its owner or parent has changed.
        /// It is `constrained` if a number that is written to it may be rounded or refused.
        fn entity(id: Id, kind: Name, key: Option<Name>, owner: Option<Id>, parent: Option<Id>, constrained: bool);
        fn fields(id: Id, patch: Patch);
        /// It follows the first `entity` for the player, which a spectator gets too.
        fn player(player: Player);
        /// It follows the first `player`.
        fn papers(player: Id, data: Value, claims: Value);
        fn gone(id: Id);
        /// `rows` has an id and a number for each of the `names`, and so on for each further entity.
        fn numbers(names: Vec<Name>, rows: Vec<Value>);
    }
}

/// What a running hook asks of the world. A request is `[number, arguments]`, and its reply `[outcome, updates]`.
pub(super) mod commands {
    use super::{Numbers, Patch, Patches, Rewound};
    use crate::script::lists::from_script;
    use crate::{Error, FieldPatch, Fields, Id, Keep, Label, Name, Relevancy, SendOptions, SpawnOptions, Value};

    from_script! {
        /// Stores what the hook has assigned, which the mirror holds already. The numbers came first.
        fn assigned(numbers: Numbers, patches: Patches);
        /// Takes back numbers that the mirror holds, and that are not to be stored.
        fn discard(numbers: Numbers);
        /// Writes fields that the mirror does not hold yet.
        fn set(id: Id, patch: Patch, teleport: bool);
        fn add(id: Id, field: Name, amount: f64);
        /// `in_place` if the mirror has no change to that entity which is still to be stored.
        fn patch(id: Id, change: FieldPatch, in_place: bool);
        /// A value cannot be stored. That is an error, unless the hook serves everyone.
        fn refuse(error: Error);
        fn spawn(kind: Name, state: Patch, options: SpawnOptions) -> Id;
        fn despawn(id: Id);
        fn give(id: Id, to: Option<Id>);
        fn set_parent(id: Id, parent: Option<Id>);
        fn set_relevancy(id: Id, relevancy: Relevancy);
        fn send(name: Name, payload: Value, options: SendOptions);
        fn after(seconds: f64, name: Name, payload: Value);
        fn random() -> f64;
        fn effect(name: Name, payload: Value);
        /// In `step`: this player's input is the one that was read last.
        fn blame(player: Id);
        fn as_seen_by(player: Id) -> Vec<Rewound>;
        fn kick(player: Id, reason: String);
        fn close(reason: String);
        fn set_team(player: Id, team: Option<Label>);
        fn start();
        fn return_to_lobby();
        fn change_scene(scene: Label);
        fn configure(settings: Fields);
        fn score(board: Name, player: Id, value: f64, keep: Option<Keep>);
        fn post(name: Name, payload: Value);
        /// The mirror may have missed an update, so the next hook must come with all of the world.
        fn resend();
    }
}
