// Entities and players as a game sees them. types.d.ts documents each member.

import { SHARED } from "./boundary.js";
import { command } from "./command.js";
import { BatonError } from "./errors.js";
import { expectText, patchOfChanges, relevancyIds, splitFields, teamOf } from "./fields.js";

/**
 * @typedef {import("./replica.js").EntityData} EntityData
 * @typedef {Parameters<Context["driver"]["run"]>[0]} Command
 * @typedef {import("./types").Entity} EntityApi
 * @typedef {import("./types").Me} MeApi
 */

/**
 * @typedef {object} Context
 * @property {import("./driver.js").Driver} driver
 * @property {import("./messages.js").Messages} messages
 * @property {(link: import("./types").Link) => void} setLink
 */

/** @type {WeakMap<object, EntityData>} */
const dataByEntity = new WeakMap();

/**
 * The core's id for an entity or a player, which for a plain peer is not the `id` that it chose.
 * Anything else is returned as it is, for the core to judge.
 * @param {any} target
 */
export function idOf(target) {
  return dataByEntity.get(target)?.id ?? target?.id ?? target;
}

/** @implements {EntityApi} */
export class Entity {
  #data;
  #driver;
  #messages;

  /**
   * @param {EntityData} data
   * @param {Context} context
   */
  constructor(data, { driver, messages }) {
    dataByEntity.set(this, data);
    this.#data = data;
    this.#driver = driver;
    this.#messages = messages;
    /** @type {any} */
    this.id = data.id;
    this.kind = data.meta.kind;
    this.state = data.state;
  }

  get view() {
    if (this.hasAuthority || this.#data.id === SHARED) return this.#data.state;
    this.#driver.refreshViews();
    return this.#data.view;
  }

  get confirmed() {
    const { session } = this.#driver;
    return (this.visible && session && command("confirmed", this.#data.id)(session, 0)) || this.state;
  }

  get room() {
    return this.#driver.room;
  }

  get owner() {
    return this.#driver.replica.entity(this.#data.meta.owner);
  }

  get parent() {
    return this.#driver.replica.entity(this.#data.meta.options.parent);
  }

  get key() {
    return this.#data.meta.options.key ?? null;
  }

  get role() {
    return this.#data.meta.role;
  }

  get hasAuthority() {
    return this.role === "authority";
  }

  get isLocal() {
    return this.#data.meta.owner === this.#driver.replica.me;
  }

  get visible() {
    return this.#data.visible;
  }

  /** @param {Command} command */
  #run(command) {
    if (!this.hasAuthority && this.isLocal) this.#driver.expireViews();
    this.#driver.runAndDispatch(command);
  }

  /** @type {(fields: Record<string, unknown>, teleport: boolean) => void} */
  #write(fields, teleport) {
    const [set, remove] = splitFields(fields);
    this.#run(command("write", this.#data.id, set, remove, teleport));
  }

  /** @type {EntityApi["set"]} */
  set(fields) {
    this.#write(fields, false);
  }

  /** @type {EntityApi["teleport"]} */
  teleport(fields) {
    this.#write(fields, true);
  }

  /** @type {EntityApi["add"]} */
  add(field, amount = 1) {
    this.#run(command("add", this.#data.id, expectText("a field's name", field), amount));
  }

  /** @type {EntityApi["push"]} */
  push(field, ...push) {
    this.#patch(field, { push });
  }

  /** @type {EntityApi["patch"]} */
  patch(field, changes) {
    this.#patch(field, patchOfChanges(changes));
  }

  /** @type {(field: string, change: object) => void} */
  #patch(field, change) {
    this.#run(command("patch", this.#data.id, { field: expectText("a field's name", field), ...change }));
  }

  /** @type {EntityApi["onChange"]} */
  onChange(field, listener) {
    return this.#data.changes.on(field, listener);
  }

  /** @type {EntityApi["send"]} */
  send(name, payload, options) {
    return this.#messages.send(this.#data, name, payload, options);
  }

  /** @type {EntityApi["onMessage"]} */
  onMessage(name, listener, options) {
    return this.#messages.listen(this.#data, name, listener, options);
  }

  /** @type {EntityApi["call"]} */
  call(name, payload, options) {
    return this.#messages.call(this.#data, name, payload, options);
  }

  /** @type {EntityApi["handle"]} */
  handle(name, handler, options) {
    return this.#messages.handle(this.#data, name, handler, options);
  }

  async claim() {
    return !!(await this.#messages.request(command("claim", this.#data.id)));
  }

  /** @type {EntityApi["giveTo"]} */
  giveTo(player) {
    if (player === undefined) throw new BatonError("invalid", "giveTo takes a player, or null for the host");
    this.#run(command("give", this.#data.id, idOf(player)));
  }

  /** @type {EntityApi["setParent"]} */
  setParent(parent) {
    this.#run(command("setParent", this.#data.id, idOf(parent)));
  }

  /** @type {EntityApi["setRelevancy"]} */
  setRelevancy(relevancy) {
    this.#run(command("setRelevancy", this.#data.id, relevancyIds(relevancy, idOf)));
  }

  /** @type {EntityApi["setReplicated"]} */
  setReplicated(replicated) {
    this.#run(command("setReplicated", this.#data.id, !!replicated));
  }

  despawn() {
    this.#run(command("despawn", this.#data.id));
  }
}

/** @implements {MeApi} */
export class Player extends Entity {
  #data;
  #driver;

  /**
   * @param {EntityData} data
   * @param {Context} context
   */
  constructor(data, context) {
    super(data, context);
    this.#data = data;
    this.#driver = context.driver;
  }

  get slot() {
    return this.#data.seat?.slot ?? 0;
  }

  get name() {
    return this.#data.seat?.name ?? "";
  }

  get team() {
    return teamOf(this.#data.seat?.team);
  }

  get ready() {
    return !!this.#data.seat?.ready;
  }

  get presence() {
    return this.#data.seat?.presence ?? "live";
  }

  get rtt() {
    return this.#data.seat?.rtt ?? 0;
  }

  get spectator() {
    return !!this.#data.seat?.spectator;
  }

  get identity() {
    return this.#data.seat?.identity ?? null;
  }

  get saved() {
    return (this.isLocal && this.#driver.replica.saved?.state) || /** @type {any} */ (null);
  }

  /** @param {Command} command */
  #runAsMe(command) {
    if (!this.isLocal)
      throw new BatonError("authority", `Only ${this.name || "that player"} can change this: use room.me.`);
    this.#driver.runAndDispatch(command);
  }

  setReady(ready = true) {
    this.#runAsMe(command("setReady", !!ready));
  }

  /** @type {MeApi["setTeam"]} */
  setTeam(team) {
    this.#runAsMe(command("setTeam", team));
  }

  /** @type {MeApi["setName"]} */
  setName(name) {
    this.#runAsMe(command("setName", expectText("a name", name)));
  }
}
