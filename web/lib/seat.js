// The secret that holds a player's seat, kept in sessionStorage so that a reload keeps the seat.
//
// Duplicating a tab copies that storage, so a stored secret must not be taken while a live join has
// it. Where the browser has no Web Locks to say so exactly, a secret is taken only if its page has
// marked it `leftAt`, which a copy made earlier lacks.

import { Guest, randomSecret } from "./guest.js";
import { fold } from "./invite.js";
import { held, lock, unlock } from "./locks.js";
import { entriesUnder, remember } from "./storage.js";

const PREFIX = "baton.seat.";

/** Twice as long as the relay keeps the seat of a page that closed. */
const RELOAD_MS = 10_000;

/**
 * @typedef {Omit<import("./types").JoinOptions<any>, "rules"> & { matched?: string }} Options
 * @typedef {object} Stored
 * @property {string} relay
 * @property {string} asked what the join asked for
 * @property {string} [player] the display name, which with `order` tells a page's several players apart
 * @property {number} order counts the seats that this tab has taken
 * @property {string} [room] the room that it is in, once a game has been given it
 * @property {string} [guest] the secret of the browser's guest whose seat it is
 * @property {number} [leftAt] when its page let go of it
 */

/** @type {() => [string, Stored][]} */
const storedSeats = () => entriesUnder(PREFIX);

/**
 * Whether a seat is still there after an error with this code: for a newer page, or in a checkpoint for better rules.
 * @param {unknown} code
 */
export const outlasts = (code) => code === "version" || code === "rules";

/**
 * The room that a token leads to, if it names one. A token that cannot be read is the relay's to refuse.
 * @param {string} token
 */
function roomOfToken(token = "") {
  try {
    const bytes = atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"));
    const { room } = JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
    return typeof room === "string" ? room : null;
  } catch {
    return null;
  }
}

export class Seat {
  #stored;
  /** @type {Guest | undefined} */
  #guest;

  /**
   * @param {string} secret
   * @param {Stored} stored
   */
  constructor(secret, stored) {
    this.secret = secret;
    this.#stored = stored;
    /** The room in which a game played in this seat before, if one did. */
    this.earlierRoom = stored.room;
  }

  /**
   * The seat that this tab had before a reload, or else a new one.
   * @param {URL} url
   * @param {string | null} name
   * @param {Options} options
   */
  static async take(url, name, options) {
    // A seat is of no use to another guest.
    const given = (options.guest ?? true) === true ? "" : ` ${options.guest}`;
    const relay = `${url}${options.spectate ? " spectator" : ""}${given}`;
    const asked = JSON.stringify([name, options.matched ?? options.create, options.private, options.version, options.scene]);
    const player = options.name;
    // Of several seats in one room, a join gets that of its own name, and otherwise the first that was taken.
    const isOthers = (/** @type {Stored} */ stored) => Number(stored.player !== player);
    const seats = storedSeats().sort(([, a], [, b]) => isOthers(a) - isOthers(b) || a.order - b.order);
    for (const [secret, stored] of options.resume === false ? [] : seats) {
      const reloaded = Date.now() - (stored.leftAt ?? 0) < RELOAD_MS;
      const same = stored.asked === asked;
      const fits = name === null ? same && reloaded : same || fold(stored.room ?? "") === fold(name);
      if (!fits || stored.relay !== relay || held.has(PREFIX + secret)) continue;
      const seat = new Seat(secret, { ...stored, player });
      const free = (await lock(PREFIX + secret, reloaded)) && (navigator.locks || stored.leftAt);
      if (free && (await seat.#takeGuest(url, name, options))) return seat.#save();
      seat.forget();
    }
    const order = Math.max(0, ...storedSeats().map(([, stored]) => stored.order || 0)) + 1;
    const seat = new Seat(randomSecret(), { relay, asked, player, order });
    await lock(PREFIX + seat.secret);
    await seat.#takeGuest(url, name, options);
    // Saved before it is used, so that a reload in the middle of the join leaves no second player behind.
    return seat.#save();
  }

  /**
   * Chooses the guest, unless the game has. False if the one that this seat belongs to is in use.
   * @param {URL} url
   * @param {string | null} name
   * @param {Options} options
   */
  async #takeGuest(url, name, { guest, spectate, ...options }) {
    // Without a page, as when one process runs many bots, every join is a new guest.
    if ((guest ?? true) !== true || !globalThis.document) return true;
    const room = name ?? this.earlierRoom ?? roomOfToken(options.token);
    const quickMatch = room === null && !(options.create || options.private || options.password || options.persist);
    this.#guest = await Guest.take(url, room, { wanted: this.#stored.guest, quickMatch, spectate });
    this.#stored.guest = this.#guest?.secret;
    return !!this.#guest;
  }

  get guest() {
    return this.#stored.guest;
  }

  #unlock() {
    unlock(PREFIX + this.secret);
    this.#guest?.leave();
  }

  /** @param {number} [leftAt] */
  #save(leftAt) {
    remember(PREFIX + this.secret, { ...this.#stored, leftAt });
    return this;
  }

  /**
   * The join has succeeded.
   * @param {string} room
   * @param {boolean} isKept for the player's identity, once the page has gone
   */
  joined(room, isKept) {
    this.#stored.room = room;
    this.#guest?.joined(room, isKept);
    this.#save();
  }

  /** Leaves the seat to a later join. A lock that a page kept would bar it from the back/forward cache. */
  release() {
    this.#save(Date.now());
    this.#unlock();
  }

  /** The page is back from that cache. */
  reclaim() {
    this.#save();
    void lock(PREFIX + this.secret, true);
    void this.#guest?.enter(true);
  }

  /** The seat is gone for good, or is another tab's. */
  forget() {
    remember(PREFIX + this.secret, undefined);
    this.#unlock();
  }
}
