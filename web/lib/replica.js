// The JavaScript copy of what the wasm client holds, kept current from its events.
//
// All waiting events are applied before the game hears of any, so a listener always reads a room
// that is consistent and at least as new as its event.

import { SAVED_KIND, SHARED } from "./boundary.js";
import { decode, encode, Reader } from "./codec.js";
import { attempt, Emitter } from "./emitter.js";
import { fromCore } from "./errors.js";
import { put } from "./fields.js";

/**
 * @typedef {Record<string, any>} Values
 * @typedef {{ kind: string, owner: number | null, role: import("./types").Role, options: Values }} Meta
 * @typedef {import("./wasm.js").Listener} Listener
 */

/** What is known of one entity or player. */
export class EntityData {
  /** @type {Values} */
  state = {};
  /** @type {Values} */
  view = {};
  /**
   * The names of the view's fields, in the order that a frame's changes count them by.
   * @type {string[]}
   */
  viewNames = [];
  /**
   * The roster's entry, for a player.
   * @type {Values | undefined}
   */
  seat;
  visible = false;
  changes = new Emitter();
  /**
   * The `Entity` or `Player` through which the game sees it.
   * @type {any}
   */
  entity;

  /**
   * @param {number} id
   * @param {Meta} meta
   */
  constructor(id, meta) {
    this.id = id;
    this.meta = meta;
  }
}

/**
 * Gives `target` the fields of `source` and no others. Games may hold on to the object.
 * @param {Values} target
 * @param {Values} source
 */
function replaceFields(target, source) {
  for (const key of Object.keys(target)) if (!Object.hasOwn(source, key)) delete target[key];
  for (const key of Object.keys(source)) put(target, key, source[key]);
}

/** @implements {Listener} */
export class Replica {
  /** @type {Values} */
  info = {};
  /** This player's id. */
  me = 0;
  /** @type {import("./types").Status | "joining"} */
  status = "joining";
  /** @type {import("./errors.js").BatonError | null} */
  error = null;
  /** @type {EntityData | undefined} */
  saved;
  events = new Emitter();
  /**
   * Calls to the game that wait until every event has been applied.
   * @type {(() => void)[]}
   */
  queue = [];
  /** @type {(message: Values, from: EntityData | undefined, on: EntityData | undefined) => void} */
  onMessage = () => {};
  /** @type {(call: number, value: unknown, error?: Error) => void} */
  onReply = () => {};
  /** @type {Map<number, EntityData>} */
  #byId = new Map();
  /** @type {{ players: any[], spectators: any[], entities: any[] } | undefined} */
  #lists;
  /**
   * Players who joined in this update. Their avatars get no `enter` of their own.
   * @type {Set<number>}
   */
  #newcomers = new Set();
  #changed = false;
  #makeEntity;

  /** @param {(data: EntityData) => unknown} makeEntity */
  constructor(makeEntity) {
    this.#makeEntity = makeEntity;
  }

  /** Each list is replaced and never changed, so a game may despawn while it loops over one. */
  get lists() {
    if (!this.#lists) {
      // By id, since the order of arrival differs from page to page.
      const all = [...this.#byId.values()].sort((a, b) => a.id - b.id);
      const seated = all.filter((data) => data.seat).sort((a, b) => a.seat?.slot - b.seat?.slot);
      this.#lists = {
        players: seated.filter((data) => !data.seat?.spectator).map((data) => data.entity),
        spectators: seated.filter((data) => data.seat?.spectator).map((data) => data.entity),
        entities: all
          .filter((data) => data.id !== SHARED && data.meta.kind !== "player" && data !== this.saved)
          .map((data) => data.entity),
      };
    }
    return this.#lists;
  }

  /** @param {number | null | undefined} id */
  entity(id) {
    return (id != null && this.#byId.get(id)?.entity) || null;
  }

  /**
   * Applies the client's waiting events.
   * @param {import("./wasm.js").Session} session
   */
  update(session) {
    session.report(this);
    this.#newcomers.clear();
    if (this.#changed) this.#queueEvent("update");
    this.#changed = false;
  }

  /**
   * Applies one frame's views (client-wasm/src/session/views.rs).
   * @param {Uint8Array} bytes
   */
  draw(bytes) {
    for (const reader = new Reader(bytes); !reader.done;) {
      const data = this.#byId.get(reader.value()) ?? { view: {}, viewNames: [] };
      const namesOrCount = reader.value();
      if (typeof namesOrCount === "number") {
        for (let left = namesOrCount; left > 0; left--) put(data.view, data.viewNames[reader.value()], reader.value());
      } else {
        data.viewNames = namesOrCount;
        replaceFields(data.view, Object.fromEntries(data.viewNames.map((name) => [name, reader.value()])));
      }
    }
  }

  /** @type {(status: import("./types").Status, error: import("./errors.js").BatonError | null) => void} */
  setStatus(status, error) {
    if (this.status === "closed") return;
    Object.assign(this, { status, error });
    this.#queueEvent("status", status, error);
  }

  /**
   * Queues an `error` event. With no listener it goes to the console, so that it does not pass unseen.
   * @param {Error} error
   */
  queueError(error) {
    this.queue.push(() => (this.events.has("error") ? this.events.prepare("error", [error])() : console.error(error)));
  }

  /**
   * Queues an event for those who listen now. One who starts later is shown the present instead.
   * @param {keyof import("./types").RoomEvents} name
   * @param {unknown[]} args
   */
  #queueEvent(name, ...args) {
    this.#changed = true;
    if (this.events.has(name)) this.queue.push(this.events.prepare(name, args));
  }

  /** @type {(id: number, meta: Meta) => EntityData} */
  #findOrAdd(id, meta) {
    let data = this.#byId.get(id);
    if (!data) {
      this.#byId.set(id, (data = new EntityData(id, meta)));
      data.entity = this.#makeEntity(data);
      this.#lists = undefined;
    }
    return data;
  }

  /** @type {(data: EntityData | undefined, field: string, value: unknown) => void} */
  #setField(data, field, value) {
    if (!data) return;
    this.#changed = true;
    if (data.changes.has(field)) {
      const old = Object.hasOwn(data.state, field) ? data.state[field] : undefined;
      this.queue.push(data.changes.prepare(field, [value, old]));
    }
    if (value === undefined) delete data.state[field];
    else put(data.state, field, value);
  }

  // The client's events, which client-wasm/src/session/events.rs lists.

  /** @type {Listener["room"]} */
  room(me, bytes) {
    const [old, info] = [this.info, decode(bytes)];
    Object.assign(this, { me, info });
    this.#changed = true;
    for (const role of ["host", "leader"]) {
      if (old[role] === info[role] || !this.events.has(role)) continue;
      // A later event of this update may introduce the new holder.
      this.queue.push(() => this.events.prepare(role, [this.entity(info[role])])());
    }
    if (old.scene !== info.scene) this.#queueEvent("scene", info.scene ?? "");
    if (old.phase !== info.phase) this.#queueEvent("phase", info.phase);
    const settings = (/** @type {Values} */ of) => `${encode([of.settings, of.locked, of.maxPlayers, of.minPlayers])}`;
    if (settings(old) !== settings(info)) this.#queueEvent("settings", info.settings ?? {});
  }

  /** @type {Listener["connection"]} */
  connection(status, bytes) {
    const error = decode(bytes);
    this.setStatus(decode(status), error && fromCore(error));
  }

  /** @type {Listener["player"]} */
  player(bytes) {
    const seat = decode(bytes);
    const data = this.#findOrAdd(seat.id, { kind: "player", owner: seat.id, role: "simulated", options: {} });
    const joined = !data.seat;
    data.seat = seat;
    if (joined) {
      this.#lists = undefined;
      this.#newcomers.add(seat.id);
      data.entity.id = seat.alias ?? seat.id;
      if (!seat.spectator) this.#queueEvent("join", data.entity);
    }
    this.#queueEvent("roster", data.entity);
  }

  /** @type {Listener["left"]} */
  left(id, reason) {
    const data = this.#byId.get(id);
    if (!data) return;
    this.#byId.delete(id);
    this.#lists = undefined;
    if (!data.seat?.spectator) this.#queueEvent("leave", data.entity, fromCore(decode(reason)));
    this.#queueEvent("roster", data.entity);
  }

  /** @type {Listener["appeared"]} */
  appeared(id, spawned, metaBytes, stateBytes) {
    const [meta, state] = [decode(metaBytes), decode(stateBytes)];
    const data = Object.assign(this.#findOrAdd(id, meta), { meta, visible: true });
    replaceFields(data.state, {});
    for (const field of Object.keys(state)) this.#setField(data, field, state[field]);
    replaceFields(data.view, state);
    this.#changed = true;
    if (meta.kind === SAVED_KIND) this.saved = data;
    else if (id !== SHARED && !this.#newcomers.has(id)) this.#queueEvent(spawned ? "spawn" : "enter", data.entity);
  }

  /** @type {Listener["disappeared"]} */
  disappeared(id, despawned) {
    const data = this.#byId.get(id);
    if (!data) return;
    data.visible = false;
    this.#changed = true;
    if (!data.seat) {
      this.#byId.delete(id);
      if (data === this.saved) return;
      this.#lists = undefined;
      replaceFields(data.view, data.state);
      return this.#queueEvent(despawned ? "despawn" : "exit", data.entity);
    }
    // A player who leaves in this update keeps its last values; one who is out of sight has none.
    const exit = this.events.prepare("exit", [data.entity]);
    this.queue.push(() => {
      if (this.#byId.get(id) !== data) return;
      exit();
      if (!data.visible) for (const values of [data.state, data.view]) replaceFields(values, {});
    });
  }

  /** @type {Listener["described"]} */
  described(id, meta) {
    const data = this.#byId.get(id);
    if (!data) return;
    data.meta = decode(meta);
    replaceFields(data.view, data.state);
    if (data !== this.saved) this.#queueEvent("owner", data.entity);
  }

  /** @type {Listener["changed"]} */
  changed(id, field, value) {
    this.#setField(this.#byId.get(id), field, decode(value));
  }

  /** @type {Listener["removed"]} */
  removed(id, field) {
    this.#setField(this.#byId.get(id), field, undefined);
  }

  /** @type {Listener["message"]} */
  message(bytes) {
    const message = decode(bytes);
    const [from, on] = [this.#byId.get(message.from), this.#byId.get(message.entity)];
    this.queue.push(() => attempt(this.onMessage, message, from, on));
  }

  /** @type {Listener["answered"]} */
  answered(call, value) {
    this.onReply(call, decode(value));
  }

  /** @type {Listener["rejected"]} */
  rejected(call, error) {
    this.onReply(call, undefined, fromCore(decode(error)));
  }

  /** @type {Listener["failed"]} */
  failed(error) {
    this.queueError(fromCore(decode(error)));
  }

  gap() {
    this.#queueEvent("gap");
  }
}
