// Generated from core/internal/src/script/boundary.rs, where changes belong.

import type { bool, f64, Id, Name, String, Label, Option, Vec, Value, Fields, Patch, FieldPatch, Numbers, Patches, Verdicts, Error, Phase, Keep, Relevancy, SpawnOptions, SendOptions, RoomInfo, Player, Moved, Rewound, Objection, Argument, Answer } from "./boundary-values";

export interface Hooks {
  /** `shared` is what has changed in the shared state since the last step. */
  move(state: Fields, input: Value, dt: f64, replay: bool, shared: Patch): Moved;
  open(): void;
  close(): void;
  /** Answers with the reason to refuse the visitor, if there is one. */
  admit(name: String, identity: Option<String>, claims: Value, data: Value, spectator: bool): Option<String>;
  allow(player: Id, command: Name, args: Vec<Argument>): bool;
  join(player: Id): void;
  leave(player: Id, reason: Error): void;
  away(player: Id): void;
  back(player: Id): void;
  phase(phase: Phase): void;
  input(player: Id, command: Value): void;
  /** `inputs` has a player and its command, and so on for each further player who has one. */
  step(dt: f64, tick: f64, inputs: Vec<Value>): void;
  tick(dt: f64): void;
  timer(name: Name, payload: Value): void;
  validate(from: Option<Id>, name: Name, payload: Value, entity: Option<Id>): Option<Objection>;
  message(from: Option<Id>, name: Name, payload: Value, entity: Option<Id>): Option<Answer>;
  /** Asks about every pair of a player and an entity. */
  relevant(): Verdicts;
  migrate(from: f64): void;
  backend(name: Name, payload: Value): Value;
}

export interface Updates {
  /** Everything is gone, but for what the next updates bring back. */
  reset(): void;
  time(seconds: f64): void;
  room(info: RoomInfo): void;
  /** An entity is new, with no fields yet, or its owner or parent has changed. */
  /** It is `constrained` if a number that is written to it may be rounded or refused. */
  entity(id: Id, kind: Name, key: Option<Name>, owner: Option<Id>, parent: Option<Id>, constrained: bool): void;
  fields(id: Id, patch: Patch): void;
  /** It follows the first `entity` for the player, which a spectator gets too. */
  player(player: Player): void;
  /** It follows the first `player`. */
  papers(player: Id, data: Value, claims: Value): void;
  gone(id: Id): void;
  /** `rows` has an id and a number for each of the `names`, and so on for each further entity. */
  numbers(names: Vec<Name>, rows: Vec<Value>): void;
}

export interface Commands {
  /** Stores what the hook has assigned, which the mirror holds already. The numbers came first. */
  assigned(numbers: Numbers, patches: Patches): void;
  /** Takes back numbers that the mirror holds, and that are not to be stored. */
  discard(numbers: Numbers): void;
  /** Writes fields that the mirror does not hold yet. */
  set(id: Id, patch: Patch, teleport: bool): void;
  add(id: Id, field: Name, amount: f64): void;
  /** `in_place` if the mirror has no change to that entity which is still to be stored. */
  patch(id: Id, change: FieldPatch, in_place: bool): void;
  /** A value cannot be stored. That is an error, unless the hook serves everyone. */
  refuse(error: Error): void;
  spawn(kind: Name, state: Patch, options: SpawnOptions): Id;
  despawn(id: Id): void;
  give(id: Id, to: Option<Id>): void;
  setParent(id: Id, parent: Option<Id>): void;
  setRelevancy(id: Id, relevancy: Relevancy): void;
  send(name: Name, payload: Value, options: SendOptions): void;
  after(seconds: f64, name: Name, payload: Value): void;
  random(): f64;
  effect(name: Name, payload: Value): void;
  /** In `step`: this player's input is the one that was read last. */
  blame(player: Id): void;
  asSeenBy(player: Id): Vec<Rewound>;
  kick(player: Id, reason: String): void;
  close(reason: String): void;
  setTeam(player: Id, team: Option<Label>): void;
  start(): void;
  returnToLobby(): void;
  changeScene(scene: Label): void;
  configure(settings: Fields): void;
  score(board: Name, player: Id, value: f64, keep: Option<Keep>): void;
  post(name: Name, payload: Value): void;
  /** The mirror may have missed an update, so the next hook must come with all of the world. */
  resend(): void;
}
