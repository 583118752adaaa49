// An entity's state in the mirror: ordinary objects and lists, behind proxies that note what a hook changes.
//
// Comparing each state with a copy when a hook ends would need no proxies, but would cost the size of all that the
// hook could reach. Here a write costs one note, and a read runs no code: a proxy has no `get` trap once it is open.

import { INSIDE, REMOVE, SET } from "./boundary.js";
import { put } from "./fields.js";
import { storable } from "./storable.js";
import { pathText, refusal } from "./unsendable.js";

/** @typedef {import("./storable.js").Path} Path */

/**
 * What a hook has assigned and the world has not been handed yet.
 * @typedef {object} Unstored
 * @property {TrackedState[]} states those that have a patch to give
 * @property {(number | string)[]} numbers an id, a field and its new number, for each number that replaced another
 */

// Taken before the relay has its slow built-ins look at the clock.
const { keys } = Object;

/** The length of `numbers` from which changes go into patches, where a field that is assigned again takes no room. */
const MOST_NUMBERS = 3 << 16;

/**
 * What is behind the proxy of each object and list inside a state.
 * @type {WeakMap<object, Tracked>}
 */
const behind = new WeakMap();

/** One object or list. It is its proxy's handler, so `get`, `set` and the next three methods are traps. */
class Tracked {
  /**
   * What each changed key held before, with `undefined` for nothing. A key is also here when only its inside changed.
   * @type {Record<string, any> | null}
   */
  before = null;
  /** @type {ProxyHandler<any>["get"]} */
  get = undefined;

  /**
   * @param {any} target
   * @param {Tracked | null} parent
   * @param {string | number} key under which its parent holds it
   */
  constructor(target, parent, key) {
    this.target = target;
    this.parent = parent;
    this.key = key;
    /** @type {TrackedState} */
    this.root = /** @type {any} */ (parent)?.root ?? parent ?? this;
    this.isList = Array.isArray(target);
    this.proxy = new Proxy(target, this);
    if (!parent) return;
    behind.set(this.proxy, this);
    this.get = this.open;
  }

  /** @type {(target: any, key: any, value: unknown) => boolean} */
  set(target, key, value) {
    if (target[key] === value && value !== undefined) return true;
    if (typeof key === "symbol") return false;
    if (this.isList && key === "length")
      for (let place = Number(value); place < target.length; place++) this.note(place);
    this.note(key);
    if (key !== "__proto__") target[key] = value;
    else put(target, key, value);
    return true;
  }

  /** @type {(target: any, key: any) => boolean} */
  deleteProperty(target, key) {
    this.note(key);
    return delete target[key];
  }

  /** @type {(target: any, key: any, descriptor: PropertyDescriptor) => boolean} */
  defineProperty(target, key, descriptor) {
    return "value" in descriptor && this.set(target, key, descriptor.value);
  }

  /** @returns {never} */
  preventExtensions() {
    throw new TypeError("State cannot be frozen or sealed, since others change it too.");
  }

  /**
   * The `get` trap until the first read, so that a large value needs proxies only for the parts that are used.
   * @type {(target: any, key: any) => unknown}
   */
  open(target, key) {
    this.get = undefined;
    for (const name of this.isList ? target.keys() : Object.keys(target)) {
      const isOwn = typeof target[name] === "object" && !(this.before && name in this.before);
      if (isOwn) this.hold(name, target[name]);
    }
    return this.proxy[key];
  }

  /**
   * The `get` trap beside bytes. No proxy can stand for them, so a hook that reads them is taken to change them.
   * @type {(target: any, key: any) => unknown}
   */
  lendBytes(target, key) {
    const value = target[key];
    if (!(value instanceof Uint8Array) || (this.before && key in this.before)) return value;
    this.set(target, key, value.slice());
    return target[key];
  }

  /** @param {string | number} key */
  note(key) {
    const { target } = this;
    if (!this.before) {
      this.announce();
      this.before = this.isList ? { __proto__: null, length: target.length } : { __proto__: null };
    }
    if (key in this.before) return;
    const old = target[key];
    this.before[key] = typeof old === "number" || Object.hasOwn(target, key) ? old : undefined;
  }

  /**
   * Puts a stored value in its place, without noting a change.
   * @param {any} key
   * @param {unknown} value `undefined` removes the key
   */
  hold(key, value) {
    if (value === undefined) return void delete this.target[key];
    if (value instanceof Uint8Array) this.get ??= this.lendBytes;
    else if (typeof value === "object" && value && !behind.has(value)) value = new Tracked(value, this, key).proxy;
    put(this.target, key, value);
  }

  /** @param {any[]} patch from the world, to this object or list */
  holdAll(patch) {
    for (let at = 0; at < patch.length; at += 3)
      this.hold(patch[at], patch[at + 1] === SET ? patch[at + 2] : undefined);
  }

  /** Says that this is about to differ from what is stored. */
  announce() {
    this.parent?.note(this.key);
    this.root.changedParts.push(this);
  }

  /**
   * The path from the whole state, if every step of it still leads here.
   * @returns {Path | null}
   */
  place() {
    const { parent, key, proxy } = this;
    if (!parent) return [this.root.name];
    const replaced = parent.before && key in parent.before && parent.before[key] !== proxy;
    const above = parent.target[key] === proxy && !replaced ? parent.place() : null;
    return above && [...above, parent.isList ? Number(key) : key];
  }

  /**
   * What has changed, as a patch.
   * @param {Path} path
   * @returns {unknown[]}
   */
  patch(path) {
    const { target } = this;
    const before = /** @type {Record<string, any>} */ (this.before);
    /** @type {unknown[]} */
    const patch = [];
    if (!this.isList) {
      for (const key in before) this.patchKey(patch, key, path);
      return patch;
    }
    const kept = Math.min(before.length, target.length);
    for (const key in before) if (Number(key) < kept) this.patchKey(patch, Number(key), path);
    for (let place = kept; place < target.length; place++) this.patchKey(patch, place, path);
    if (kept < before.length) patch.push(kept, REMOVE, null);
    return patch;
  }

  /** @type {(patch: unknown[], key: string | number, path: Path) => void} */
  patchKey(patch, key, path) {
    const old = this.before?.[key];
    const value = Object.hasOwn(this.target, key) ? this.target[key] : undefined;
    path.push(key);
    if (value === undefined && !this.isList) {
      delete this.target[key];
      if (old !== undefined) patch.push(key, REMOVE, null);
    } else if (Number.isFinite(value)) {
      if (value !== old) patch.push(key, SET, value);
    } else if (value !== old || value === undefined) {
      patch.push(key, SET, this.root.copyFor(this, key, value, path));
    } else if (behind.get(value)?.before) {
      patch.push(key, INSIDE, behind.get(value)?.patch(path));
    }
    path.pop();
  }

  revert() {
    const { before } = this;
    this.before = null;
    for (const key in before) this.hold(key, before[key]);
  }
}

/** All the fields of one entity, or `world.state`. */
export class TrackedState extends Tracked {
  /** @type {Tracked[]} */
  changedParts = [];
  /**
   * While a patch is made: the objects that it has met, and where each of its copies is to go.
   * @type {{ inspect: import("./storable.js").Inspector, copies: [Tracked, string | number, unknown][] } | null}
   */
  copying = null;

  /**
   * @param {number} id
   * @param {string} name begins the path in an error
   * @param {Unstored} unstored
   */
  constructor(id, name, unstored) {
    super({}, null, "");
    this.id = id;
    this.name = name;
    this.states = unstored.states;
    this.numbers = unstored.numbers;
  }

  /**
   * Nearly every assignment puts one number in the place of another. That is only listed, in the form that crosses.
   * @type {(target: any, key: any, value: any) => boolean}
   */
  set(target, key, value) {
    const { numbers } = this;
    const isFinite = typeof value === "number" && value - value === 0;
    if (!isFinite || typeof target[key] !== "number" || this.before || numbers.length >= MOST_NUMBERS) {
      return super.set(target, key, value);
    }
    numbers.push(this.id, key, value);
    target[key] = value;
    return true;
  }

  /**
   * Assigns `fields` if they are all such numbers, and says whether they were.
   * @param {Record<string, any>} fields
   */
  setNumbers(fields) {
    const { target, numbers, id } = this;
    if (this.before || numbers.length >= MOST_NUMBERS) return false;
    const names = keys(fields);
    // In QuickJS, starting a `for…of` costs more than a few turns of these loops.
    for (let at = 0; at < names.length; at++) {
      const value = fields[names[at]];
      if (typeof value !== "number" || value - value !== 0 || typeof target[names[at]] !== "number") return false;
    }
    for (let at = 0; at < names.length; at++) {
      const name = names[at];
      numbers.push(id, name, (target[name] = fields[name]));
    }
    return true;
  }

  announce() {
    this.states.push(this);
  }

  /**
   * Takes in a patch from the world.
   * @param {any[]} patch
   */
  update(patch) {
    for (let at = 0; at < patch.length; at += 3) {
      const name = patch[at];
      const value = patch[at + 2];
      if (this.before) delete this.before[name];
      if (typeof value === "number" && name !== "__proto__") this.target[name] = value;
      else if (patch[at + 1] === INSIDE) behind.get(this.target[name])?.holdAll(value);
      else this.hold(name, patch[at + 1] === SET ? value : undefined);
    }
  }

  /**
   * Returns the changes as a patch, and counts them as stored. If one cannot be stored, it undoes them all and throws.
   * @param {boolean} last whether the hook has ended
   */
  takePatch(last) {
    let patch;
    try {
      patch = this.patch([this.name]);
    } catch (error) {
      this.undo();
      throw error;
    }
    const { copying } = this;
    this.before = this.copying = null;
    if (this.changedParts.length > 0) for (const part of this.changedParts.splice(0)) part.before = null;
    if (!copying) return patch;
    const assigned = copying.copies.map(([part, key]) => part.target[key]);
    for (const [part, key, copy] of copying.copies) part.hold(key, copy);
    // The hook may still change an object that it has assigned, so that stays in place until the hook ends.
    if (last) return patch;
    copying.copies.forEach(([part, key], index) => {
      if (typeof assigned[index] === "object") part.set(part.target, key, assigned[index]);
    });
    return patch;
  }

  /** Takes back the changes that are not stored yet. */
  undo() {
    this.copying = null;
    for (const part of this.changedParts.splice(0)) part.revert();
    this.revert();
  }

  /**
   * Ends its references to itself, once its entity is gone for good. QuickJS then frees it at once, and not when its
   * memory has grown by half. A game that has kept the proxy can still use that.
   */
  release() {
    this.proxy = this.root = /** @type {any} */ (null);
  }

  /** Empties it, for an entity that the world is about to describe anew. */
  clear() {
    this.undo();
    for (const name of Object.keys(this.target)) delete this.target[name];
  }

  /** @type {(part: Tracked, key: string | number, value: unknown, path: Path) => unknown} */
  copyFor(part, key, value, path) {
    this.copying ??= { inspect: singleUse(this), copies: [] };
    const copy = storable(value, path, this.copying.inspect);
    this.copying.copies.push([part, key, copy]);
    return copy;
  }
}

/**
 * Refuses an object that would be under two keys. It would be stored as two, and a change to one would miss the other.
 * @param {TrackedState} [state] whose present objects count too
 * @returns {import("./storable.js").Inspector}
 */
export function singleUse(state) {
  const met = new Set();
  return (object, path) => {
    const part = behind.get(object);
    const other = part && part.root === state ? part.place() : null;
    if (other || (met.has(object) && !Object.isFrozen(object))) {
      const where = other ? `also at ${pathText(other)}` : "under two keys";
      throw refusal(path, `one object cannot be ${where}: use a copy, such as structuredClone makes`);
    }
    met.add(object);
    return part?.target ?? object;
  };
}
