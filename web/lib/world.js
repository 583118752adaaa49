// The `world` that a rules.js sees, in a browser and in the relay's QuickJS alike, so it uses nothing
// but the language. types.d.ts documents each member.

import { REMOVE, SAVED, SAVED_KIND, SET, SHARED, WORLD_STATE } from "./boundary.js";
import {
  checkKeys,
  expectText,
  patchOfChanges,
  relevancyIds,
  sendOptions,
  settingsOf,
  spawnOptions,
  splitFields,
  teamOf,
} from "./fields.js";
import { Mirror } from "./mirror.js";
import { storable } from "./storable.js";
import { singleUse } from "./tracked.js";

/**
 * @typedef {import("./mirror.js").Entry} Entry
 * @typedef {import("./types").World} WorldApi
 * @typedef {import("./types").WorldEntity} EntityApi
 * @typedef {import("./types").WorldPlayer} PlayerApi
 */

/** @param {any} target */
const idOf = (target) => target?.id ?? target;

/** @type {(value: unknown, name: string) => any} */
const argument = (value, name) => storable(value, [name]);

/**
 * A copy of the fields that a game passes, as a patch.
 * @param {Record<string, unknown>} fields
 * @param {string} kind
 */
function patchOf(fields, kind) {
  const patch = [];
  let inspect;
  if (fields?.constructor !== Object) [fields] = splitFields(fields);
  for (const name in fields) {
    const value = fields[name];
    if (Number.isFinite(value)) patch.push(name, SET, value);
    else if (value === undefined) patch.push(name, REMOVE, null);
    else
      patch.push(
        name,
        SET,
        storable(value, [kind, name], typeof value === "object" ? (inspect ??= singleUse()) : undefined),
      );
  }
  return patch;
}

/** @type {(mirror: Mirror, entity: number | undefined, name: string, payload: unknown, options?: import("./types").WorldSendOptions) => void} */
function send(mirror, entity, name, payload, options) {
  const address = argument(sendOptions(options, idOf(options?.to) ?? "all", entity), "options");
  // A player who has left is `null`, and what was meant for one must not go to all.
  if (options && "to" in options && options.to == null) return;
  try {
    payload = argument(payload, name);
  } catch (error) {
    return mirror.refuse(error);
  }
  // A message is seen with its entity and the shared state as they were when it was sent.
  mirror.store(
    false,
    [SHARED, entity].flatMap((id) => mirror.entry(id)?.state ?? []),
  );
  mirror.commands.send(name, payload, address);
}

/**
 * Gives a state these fields and no others.
 * @type {(state: Record<string, unknown>, given: Record<string, unknown>) => void}
 */
function replace(state, given) {
  const [fields] = splitFields(given);
  for (const name of Object.keys(state)) if (!Object.hasOwn(fields, name)) delete state[name];
  Object.assign(state, fields);
}

/** @implements {EntityApi} */
class Entity {
  #mirror;
  #entry;

  // `player.x = 1` would otherwise fail with no word of what to do instead.
  static {
    /** @type {(target: object, name: string | symbol) => never} */
    const set = (_, name) => {
      throw new TypeError(`An entity's fields are in its \`state\`: assign to .state.${String(name)}, or call set.`);
    };
    Object.setPrototypeOf(this.prototype, new Proxy({}, { set }));
  }

  id;
  kind;
  key;
  state;

  /**
   * @param {Mirror} mirror
   * @param {Entry} entry
   */
  constructor(mirror, entry) {
    this.#mirror = mirror;
    this.#entry = entry;
    this.id = entry.state.id;
    this.kind = entry.kind;
    this.key = entry.key;
    this.state = entry.state.proxy;
  }

  get owner() {
    return this.#mirror.entry(this.#entry.owner)?.entity ?? null;
  }

  get parent() {
    return this.#mirror.entry(this.#entry.parent)?.entity ?? null;
  }

  /** @type {EntityApi["set"]} */
  set(fields) {
    const entry = this.#entry;
    // Numbers that nothing can round or refuse need not cross at once.
    const simple = !entry.constrained && !entry.gone && fields?.constructor === Object;
    if (!simple || !entry.state.setNumbers(fields)) this.#write(fields, false);
  }

  /** @type {EntityApi["teleport"]} */
  teleport(fields) {
    this.#write(fields, true);
  }

  /** @type {EntityApi["add"]} */
  add(field, amount = 1) {
    try {
      amount = storable(amount, [this.kind, field]);
    } catch (error) {
      return this.#mirror.refuse(error);
    }
    this.#storeAssigned();
    this.#mirror.commands.add(this.id, field, /** @type {number} */ (amount));
  }

  /** @type {EntityApi["push"]} */
  push(field, ...push) {
    this.#patch(field, { push });
  }

  /** @type {EntityApi["patch"]} */
  patch(field, changes) {
    this.#patch(field, patchOfChanges(changes));
  }

  /** @type {EntityApi["send"]} */
  send(name, payload, options) {
    send(this.#mirror, this.id, name, payload, options);
  }

  /** @type {EntityApi["giveTo"]} */
  giveTo(player) {
    this.#mirror.commands.give(this.id, idOf(player));
  }

  /** @type {EntityApi["setParent"]} */
  setParent(parent) {
    this.#mirror.commands.setParent(this.id, idOf(parent));
  }

  /** @type {EntityApi["setRelevancy"]} */
  setRelevancy(relevancy) {
    this.#mirror.commands.setRelevancy(this.id, argument(relevancyIds(relevancy, idOf), "relevancy"));
  }

  despawn() {
    // Two shots may hit the same thing in one tick.
    if (this.#entry.gone) return;
    this.#storeAssigned();
    this.#mirror.commands.despawn(this.id);
  }

  /** What is stored or sent for an entity. `world.entity(id)` finds it again. */
  toJSON() {
    return { id: this.id, kind: this.kind };
  }

  /** @type {(fields: Record<string, unknown>, teleport: boolean) => void} */
  #write(fields, teleport) {
    let patch;
    try {
      patch = patchOf(fields, this.kind);
    } catch (error) {
      return this.#mirror.refuse(error);
    }
    this.#storeAssigned();
    this.#mirror.commands.set(this.id, patch, teleport);
  }

  /** @type {(field: string, change: { push?: unknown[], set?: object, remove?: string[] }) => void} */
  #patch(field, { push, set, remove }) {
    const path = [this.kind, expectText("a field's name", field)];
    let change;
    try {
      change = { field, push: storable(push, path), set: storable(set, path), remove: storable(remove, path) };
    } catch (error) {
      return this.#mirror.refuse(error);
    }
    this.#storeAssigned();
    this.#mirror.commands.patch(this.id, change, !this.#entry.state.before);
  }

  /** Keeps assignments and calls in their order. */
  #storeAssigned() {
    this.#mirror.store(false, [this.#entry.state]);
  }
}

/** @implements {PlayerApi} */
class Player extends Entity {
  #mirror;
  #entry;

  /**
   * @param {Mirror} mirror
   * @param {Entry} entry
   */
  constructor(mirror, entry) {
    super(mirror, entry);
    this.#mirror = mirror;
    this.#entry = entry;
  }

  get slot() {
    return this.#entry.seat.slot ?? 0;
  }

  get name() {
    return this.#entry.seat.name ?? "";
  }

  get team() {
    return teamOf(this.#entry.seat.team);
  }

  get ready() {
    return !!this.#entry.seat.ready;
  }

  get presence() {
    return this.#entry.gone ? "away" : this.#entry.seat.presence;
  }

  get rtt() {
    return this.#entry.seat.rtt ?? 0;
  }

  get spectator() {
    return !!this.#entry.seat.spectator;
  }

  get identity() {
    return this.#entry.seat.identity ?? null;
  }

  get data() {
    return this.#paper("data");
  }

  get claims() {
    return this.#paper("claims");
  }

  get saved() {
    this.#checkNotInStep("saved");
    const entry = this.#mirror.entry(SAVED + this.id);
    return entry && !entry.gone ? entry.state.proxy : null;
  }

  set saved(given) {
    if (!this.saved) throw new TypeError("player.saved is null: the rules declare no `saved`, or another room has it.");
    replace(this.saved, given);
  }

  /** @param {string} name */
  #checkNotInStep(name) {
    if (this.#mirror.step)
      throw new TypeError(`step has no player.${name}, since pages run it too and are not sent that.`);
  }

  /** @param {"data" | "claims"} name */
  #paper(name) {
    this.#checkNotInStep(name);
    return this.#mirror.lend(this.#entry.papers?.[name]);
  }

  get input() {
    const { step } = this.#mirror;
    if (!step) throw new TypeError("player.input is for step. Elsewhere, the rules' `input` hook gets each command.");
    step.cause = this.id;
    return step.inputs.get(this.id) ?? {};
  }

  /** @type {PlayerApi["setTeam"]} */
  setTeam(team) {
    this.#mirror.commands.setTeam(this.id, team);
  }
}

/** @implements {WorldApi} */
class World {
  #mirror;

  /** @param {Mirror} mirror */
  constructor(mirror) {
    this.#mirror = mirror;
  }

  get players() {
    return this.#mirror.players ?? this.#mirror.list("players");
  }

  get entities() {
    return this.#mirror.entities ?? this.#mirror.list("entities");
  }

  get shared() {
    return this.#mirror.entry(SHARED)?.entity;
  }

  get state() {
    return this.#mirror.entry(WORLD_STATE)?.state.proxy;
  }

  set state(given) {
    replace(this.state, given);
  }

  get time() {
    return this.#mirror.seconds;
  }

  get name() {
    return this.#mirror.info.name;
  }

  get phase() {
    return this.#mirror.info.phase;
  }

  get scene() {
    return this.#mirror.info.scene ?? "";
  }

  get maxPlayers() {
    return this.#mirror.info.maxPlayers;
  }

  get queue() {
    return this.#mirror.info.queue ?? null;
  }

  get settings() {
    return this.#mirror.lend(this.#mirror.info.settings) ?? {};
  }

  get leader() {
    return this.entity(this.#mirror.info.leader);
  }

  /** @type {(id: any) => any} */
  entity(id) {
    // The id may come from a player's message.
    const entry = id === WORLD_STATE ? undefined : this.#mirror.entry(id);
    return entry && !entry.gone && !entry.seat.spectator && entry.kind !== SAVED_KIND ? entry.entity : null;
  }

  /** @type {WorldApi["spawn"]} */
  spawn(kind, state, options) {
    const how = options ? argument(spawnOptions(options, idOf), "options") : {};
    /** @type {unknown[]} */
    let patch = [];
    try {
      patch = patchOf(state ?? {}, kind);
    } catch (error) {
      this.#mirror.refuse(error);
    }
    // What was assigned to an earlier entity with this key must not reach the new one.
    if (how.key) this.#mirror.store(false, []);
    return this.#mirror.entry(this.#mirror.commands.spawn(kind, patch, how))?.entity;
  }

  /** @type {WorldApi["send"]} */
  send(name, payload, options) {
    send(this.#mirror, undefined, name, payload, options);
  }

  /** @type {WorldApi["kick"]} */
  kick(player, reason = "") {
    this.#mirror.commands.kick(idOf(player), reason);
  }

  close(reason = "") {
    this.#mirror.commands.close(reason);
  }

  random() {
    return this.#mirror.commands.random();
  }

  /** @type {WorldApi["after"]} */
  after(seconds, name, payload) {
    if (typeof name !== "string")
      throw new TypeError("world.after takes a name, which comes back to the `timer` hook.");
    this.#mirror.commands.after(argument(seconds, "seconds"), name, argument(payload, name));
  }

  /** @type {WorldApi["score"]} */
  score(board, player, value, options) {
    checkKeys("world.score", options, "keep");
    if (typeof board !== "string" || !Number.isFinite(value))
      throw new TypeError("world.score takes a board's name, a player and a finite number.");
    this.#mirror.commands.score(board, idOf(player), value, options?.keep);
  }

  /** @type {WorldApi["post"]} */
  post(name, payload) {
    if (typeof name !== "string") throw new TypeError("world.post takes a name, and then what to send.");
    this.#mirror.commands.post(name, argument(payload, name));
  }

  /** @type {WorldApi["asSeenBy"]} */
  asSeenBy(player) {
    this.#mirror.store(false);
    const seen = this.#mirror.commands.asSeenBy(idOf(player)).map(({ id, state = {} }) => {
      const current = this.entity(id);
      return { id, kind: current.kind, state, current };
    });
    return { players: seen.filter((e) => e.kind === "player"), entities: seen.filter((e) => e.kind !== "player") };
  }

  start() {
    this.#mirror.commands.start();
  }

  returnToLobby() {
    this.#mirror.commands.returnToLobby();
  }

  /** @type {WorldApi["changeScene"]} */
  changeScene(scene) {
    this.#mirror.commands.changeScene(scene);
  }

  /** @type {WorldApi["configure"]} */
  configure(settings) {
    this.#mirror.commands.configure(argument(settingsOf(settings), "settings"));
  }
}

/** @param {import("./mirror.js").Obey} obey */
export function createWorld(obey) {
  /** @type {Mirror} */
  const mirror = new Mirror(obey, (entry) =>
    Object.freeze(new (entry.kind === "player" ? Player : Entity)(mirror, entry)),
  );
  return { mirror, world: new World(mirror) };
}
