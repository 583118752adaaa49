// The script's copy of the world. It outlives a hook: the core sends what has changed, and is sent what a hook assigns.
// core/internal/src/script/boundary.rs lists what crosses.

import { COMMANDS, SAVED_KIND, UPDATES, WORLD_STATE } from "./boundary.js";
import { BatonError, fromCore } from "./errors.js";
import { storable } from "./storable.js";
import { TrackedState } from "./tracked.js";

/**
 * @typedef {import("./boundary-types").Commands} Commands
 * @typedef {import("./boundary-types").Updates} Updates
 * @typedef {(request: [command: number, args: unknown[]]) => [outcome: any[], updates: any[] | null]} Obey
 */

/**
 * All that the mirror knows of an entity, a spectator or `world.state`.
 * @typedef {object} Entry
 * @property {string} kind
 * @property {string | null} key
 * @property {number | null} owner
 * @property {number | null} parent
 * @property {boolean} constrained whether a number that is written to it may be rounded or refused
 * @property {TrackedState} state
 * @property {Record<string, any>} seat is empty but for a player
 * @property {{ data: unknown, claims: unknown }} [papers] what a player came with
 * @property {boolean} gone
 * @property {any} entity is what the rules see, the same object from hook to hook
 */

const NO_SEAT = {};

/** @implements {Updates} */
export class Mirror {
  seconds = 0;
  /** @type {Record<string, any>} */
  info = {};
  /**
   * The running hook's own lists, once it has asked for them.
   * @type {any[] | null}
   */
  players = null;
  /** @type {any[] | null} */
  entities = null;
  /**
   * Set while `step` runs. `cause` is the player whose input was read last, until the core has been told.
   * @type {{ tick: number, inputs: Map<number, unknown>, cause?: number } | null}
   */
  step = null;
  /** @type {Map<number, Entry>} */
  #entries = new Map();
  /**
   * In the order of joining.
   * @type {Map<number, Entry>}
   */
  #seats = new Map();
  /**
   * What is gone stays until the next hook, so that an undone despawn brings back the same object in the same place.
   * @type {Entry[]}
   */
  #gone = [];
  /** @type {TrackedState[]} */
  #changed = [];
  /** @type {(number | string)[]} */
  #numbers = [];
  /** @type {Record<"players" | "entities", any[] | null>} */
  #lists = { players: null, entities: null };
  /** @type {Record<"players" | "entities", any[] | null>} */
  #ordered = { players: null, entities: null };
  /** @type {Map<unknown, any> | null} */
  #lent = null;
  /** Set during a crossing. It stays set if an exception cuts that short, which may leave the two sides apart. */
  #apart = false;
  #handlers = UPDATES.map((name) => /** @type {Function} */ (this[name]));
  #obey;
  #makeEntity;

  /**
   * @param {Obey} obey
   * @param {(entry: Entry) => unknown} makeEntity
   */
  constructor(obey, makeEntity) {
    this.#obey = obey;
    this.#makeEntity = makeEntity;
    /** @type {(number: number) => (...args: unknown[]) => unknown} */
    const command =
      (number) =>
      (...args) =>
        this.#ask(number, args);
    this.commands = /** @type {Commands} */ (
      /** @type {unknown} */ (Object.fromEntries(COMMANDS.map((name, number) => [name, command(number)])))
    );
  }

  /** @param {any[] | null} updates since the last hook */
  beginHook(updates) {
    // What is assigned between hooks, through a `state` that was kept, is no part of the game.
    const strayed = this.#isUnstored;
    if (strayed) {
      for (const state of this.#changed.splice(0)) state.undo();
      this.#numbers.length = 0;
    }
    this.#apart = true;
    if (updates) this.#apply(updates);
    this.#apart = strayed;
    if (this.#gone.length > 0) this.#forgetGone();
    this.#lent = null;
    this.players = this.entities = null;
  }

  endHook() {
    this.step = null;
    if (this.#isUnstored) this.undo();
    if (this.#apart) this.commands.resend();
  }

  /** Takes back what has been assigned and not stored. The core takes back the rest of a hook that fails. */
  undo() {
    for (const state of this.#changed.splice(0)) state.undo();
    if (this.#numbers.length > 0) this.commands.discard(this.#numbers.splice(0));
  }

  /**
   * Hands the world what the hook has assigned so far.
   * @param {boolean} last whether the hook has ended
   * @param {TrackedState[]} [states] those whose patches must go now, if not all
   */
  store(last, states) {
    if (!this.#isUnstored) return;
    /** @type {(number | unknown[])[]} */
    const patches = [];
    /** @type {Map<unknown, unknown> | undefined} */
    let failures;
    const apart = this.#apart;
    this.#apart = true;
    if (states || this.#changed.length > 0) {
      for (const state of states ?? this.#changed.splice(0)) {
        if (!state.before) continue;
        try {
          if (this.#entries.get(state.id)?.state === state) patches.push(state.id, state.takePatch(last));
          else state.undo();
        } catch (error) {
          (failures ??= new Map()).set(state.id, error);
        }
      }
    }
    this.#apart = apart;
    let numbers = this.#numbers;
    try {
      if (failures) {
        // An entity's assignments are stored together or not at all.
        const [all, failed] = [numbers, failures];
        numbers = all.filter((_, at) => !failed.has(all[at - (at % 3)]));
        this.commands.discard(all.filter((_, at) => failed.has(all[at - (at % 3)])));
      }
      if (numbers.length > 0 || patches.length > 0) this.commands.assigned(numbers, patches);
    } finally {
      // In QuickJS `splice` would cost as much as the hook's own assignments.
      this.#numbers.length = 0;
    }
    failures?.forEach((error, id) => {
      // Saved data is never left out, since the rest of the hook may be the other half of a trade.
      if (this.entry(/** @type {number} */ (id))?.kind === SAVED_KIND) throw error;
      this.refuse(error);
    });
  }

  /**
   * A value cannot be stored. It throws, unless the hook serves everyone.
   * @param {unknown} error
   */
  refuse(error) {
    if (!(error instanceof BatonError)) throw error;
    this.commands.refuse({ code: error.code, message: error.reason });
  }

  /** @param {number | null | undefined} id */
  entry(id) {
    return this.#entries.get(/** @type {number} */ (id));
  }

  /**
   * Gives the running hook a list of its own, which it may sort.
   * @param {"players" | "entities"} which
   */
  list(which) {
    const all = (this.#lists[which] ??= this.#collect(which));
    if (!this.step) return (this[which] = all.slice());
    // The authority and each page learn of entities in an order of their own, and `step` must not depend on that.
    this.#ordered[which] ??= all.slice().sort((a, b) => (a.slot ?? 0) - (b.slot ?? 0) || a.id - b.id);
    return (this[which] = this.#ordered[which].slice());
  }

  /**
   * The hook's own copy of a value that it can only read, so that sorting a list in it leaves no trace.
   * @param {any} value
   */
  lend(value) {
    this.#lent ??= new Map();
    if (!this.#lent.has(value)) this.#lent.set(value, storable(value, []));
    return this.#lent.get(value);
  }

  reset() {
    for (const id of this.#entries.keys()) this.gone(id);
    this.#seats.clear();
  }

  /** @type {Updates["time"]} */
  time(seconds) {
    this.seconds = seconds;
  }

  /** @type {Updates["room"]} */
  room(info) {
    this.info = info;
  }

  /** @type {Updates["entity"]} */
  entity(id, kind, key = null, owner = null, parent = null, constrained = false) {
    let entry = this.#entries.get(id);
    if (entry?.kind !== kind) {
      const unstored = { states: this.#changed, numbers: this.#numbers };
      const state = new TrackedState(
        id,
        id === WORLD_STATE ? "world.state" : kind === SAVED_KIND ? "player.saved" : kind,
        unstored,
      );
      entry = { kind, key, owner, parent, constrained, state, seat: NO_SEAT, gone: true, entity: null };
      entry.entity = this.#makeEntity(entry);
      this.#entries.set(id, entry);
    } else if (entry.gone) {
      entry.state.clear();
    }
    if (entry.gone) this.#relist("entities");
    entry.owner = owner;
    entry.parent = parent;
    entry.constrained = constrained;
    entry.gone = false;
  }

  /** @type {Updates["fields"]} */
  fields(id, patch) {
    this.#entries.get(id)?.state.update(patch);
  }

  /** @type {Updates["numbers"]} */
  numbers(names, rows) {
    const entries = this.#entries;
    const count = names.length;
    for (let at = 0, end = rows.length; at < end;) {
      const { target, before } = /** @type {Entry} */ (entries.get(rows[at++])).state;
      for (let place = 0; place < count; place++) {
        if (before) delete before[names[place]];
        target[names[place]] = rows[at++];
      }
    }
  }

  /** @type {Updates["player"]} */
  player(player) {
    const entry = /** @type {Entry} */ (this.#entries.get(player.id));
    entry.seat = player;
    this.#seats.set(player.id, entry);
    this.#relist("players");
  }

  /** @type {Updates["papers"]} */
  papers(player, data, claims) {
    /** @type {Entry} */ (this.#entries.get(player)).papers = { data, claims };
  }

  /** @type {Updates["gone"]} */
  gone(id) {
    const entry = /** @type {Entry} */ (this.#entries.get(id));
    entry.gone = true;
    this.#gone.push(entry);
    this.#relist(this.#seats.delete(id) ? "players" : "entities");
  }

  get #isUnstored() {
    return this.#numbers.length > 0 || this.#changed.length > 0;
  }

  /**
   * @param {number} number
   * @param {unknown[]} args
   */
  #ask(number, args) {
    const apart = this.#apart;
    this.#apart = true;
    const reply = this.#obey([number, args]);
    if (reply[1]) this.#apply(reply[1]);
    this.#apart = apart;
    if (reply[0].length > 1) throw fromCore(reply[0][1]);
    return reply[0][0];
  }

  /** @param {any[]} updates */
  #apply(updates) {
    for (let at = 0; at < updates.length; at += 2) this.#handlers[updates[at]].apply(this, updates[at + 1]);
  }

  /** @param {"players" | "entities"} which */
  #relist(which) {
    this[which] = this.#lists[which] = this.#ordered[which] = null;
  }

  #forgetGone() {
    for (const entry of this.#gone.splice(0)) {
      if (!entry.gone || this.#entries.get(entry.state.id) !== entry) continue;
      this.#entries.delete(entry.state.id);
      entry.state.release();
      entry.entity = null;
    }
  }

  /** @param {"players" | "entities"} which */
  #collect(which) {
    const entities = [];
    if (which === "players") {
      for (const entry of this.#seats.values()) if (!entry.seat.spectator) entities.push(entry.entity);
    } else {
      for (const entry of this.#entries.values())
        if (!entry.gone && entry.state.id > WORLD_STATE) entities.push(entry.entity);
    }
    return entities;
  }
}
