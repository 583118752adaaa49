// Chooses the guest that a join plays as. A guest is a secret, which localStorage keeps for one relay.
//
// An identity has one seat in a room, so a browser has as many guests as it has had tabs open at once.
// A page locks the guest that it takes until it closes, and the next page takes the oldest that is free.
// A join also locks its guest's place in its room, so that a second join to that room is another guest.

import { fold } from "./invite.js";
import { held, lock, unlock } from "./locks.js";
import { entriesUnder, recall, remember } from "./storage.js";

/** How many rooms that keep a seat for it a guest remembers. */
const ROOMS = 200;

/** A room that the relay has named, or has yet to name. Quick match lands only in those. */
const RELAY_NAMED = /^([fhklmqrwxz]{4}\d{3})?$/;

/**
 * @typedef {object} Stored
 * @property {number} since
 * @property {string[]} [rooms] the latest rooms with `persist` that it has joined
 */

/**
 * The storage keys of this page's guests.
 * @type {Set<string>}
 */
const ours = new Set();

/** Joins that begin together choose one after another. */
let choosing = Promise.resolve(/** @type {Guest | undefined} */ (undefined));

export const randomSecret = () => btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(18))));

/** @type {(room: string | null) => string} */
const placeIn = (room) => fold(room ?? "").replace(/[ ._-]/g, "");

/** @type {(prefix: string, names: Iterable<string>) => string[]} */
const endings = (prefix, names) => [...names].flatMap((name) => name.split(prefix).slice(1));

// A page that holds a lock is barred from the back/forward cache.
if (globalThis.document) {
  addEventListener("pagehide", () => ours.forEach(unlock));
  addEventListener("pageshow", () =>
    ours.forEach(async (key) => held.has(key) || (await lock(key, true)) || ours.delete(key)),
  );
}

/** One join's use of a guest. */
export class Guest {
  #key;
  #place;
  #placed = false;

  /**
   * @param {string} prefix
   * @param {string} secret
   * @param {string} place
   */
  constructor(prefix, secret, place) {
    this.secret = secret;
    this.#key = prefix + secret;
    this.#place = place;
  }

  /**
   * The first guest that is free to join `room`, or else a new one. If one is `wanted`, that one or nothing.
   * @param {URL} relay
   * @param {string | null} room
   * @param {{ wanted?: string, quickMatch?: boolean, spectate?: boolean }} join
   */
  static take(relay, room, { wanted, quickMatch, spectate }) {
    const [prefix, place] = [`baton.guest.${relay} `, placeIn(room)];
    return (choosing = choosing.then(async () => {
      /** @type {[string, Stored][]} */
      const stored = entriesUnder(prefix, "local").sort(([, a], [, b]) => a.since - b.since);
      const seated = stored.filter(([, { rooms }]) => rooms?.includes?.(place)).map(([secret]) => secret);
      const [inTab, inPage] = [wanted ?? recall(prefix), endings(prefix, ours)];
      const known = [inTab, ...inPage, ...stored.map(([secret]) => secret)].filter(Boolean);
      const all = [...known.filter((secret) => seated.includes(secret)), ...known, randomSecret()];
      for (const secret of new Set(wanted ? [wanted] : all)) {
        const [guest, key, wait] = [new Guest(prefix, secret, place), prefix + secret, secret === inTab];
        if (quickMatch && endings(`${key} `, held.keys()).some((other) => RELAY_NAMED.test(other))) continue;
        if (spectate && !wanted && seated.includes(secret)) continue;
        const owned = ours.has(key) || (await lock(key, wait));
        // The seat that a room keeps for a guest is reached even while another tab is that guest elsewhere.
        if ((owned || seated.includes(secret)) && (await guest.enter(wait))) {
          if (owned) ours.add(key);
          if (owned && !inPage.length) remember(prefix, secret);
          remember(key, recall(key, "local") ?? { since: Date.now() }, "local");
          return guest;
        }
        if (!ours.has(key)) unlock(key);
      }
    }));
  }

  /**
   * Takes the guest's place in the room, if it is free.
   * @param {boolean} wait for the page that this one replaces
   */
  async enter(wait) {
    if (this.#placed) return true;
    const name = `${this.#key} ${this.#place}`;
    this.#placed = !held.has(name);
    return (await lock(name, wait)) || (this.#placed = false);
  }

  /**
   * The join has succeeded.
   * @param {string} name
   * @param {boolean} seatIsKept
   */
  joined(name, seatIsKept) {
    const [place, stored] = [placeIn(name), recall(this.#key, "local")];
    if (place !== this.#place) {
      this.leave();
      this.#place = place;
      void this.enter(true);
    }
    if (!seatIsKept) return;
    const rooms = [...new Set([place].concat(stored?.rooms ?? []))].slice(0, ROOMS);
    remember(this.#key, { ...stored, rooms }, "local");
  }

  leave() {
    if (this.#placed) unlock(`${this.#key} ${this.#place}`);
    this.#placed = false;
  }
}
