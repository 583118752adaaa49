// Waiting in a queue. The build joins this file and its imports into /baton-match.js, which the first `match` fetches.
//
// The wait has a WebSocket of its own, which speaks JSON. When it says that a match is found, an ordinary join follows.

import { BatonError } from "./errors.js";
import { checkKeys } from "./fields.js";

/** The relay reports every second, so six without a word mean that the link is dead. */
const SILENCE_MS = 6000;
/** How long a relay that has answered may then be out of reach, as for a first join. */
const PATIENCE_MS = 30_000;
/** The wait before a retry grows from the first to the last, and chance takes up to half off. */
const BACKOFF_MS = [100, 2000];
/** After these, the player is still meant to be waiting. */
const PASSING = ["unreachable", "restart", "timeout"];

/**
 * @typedef {import("./enter.js").Options} Options
 * @typedef {import("./room.js").Room} Room
 * @typedef {object} Turn what a join hands over before it connects
 * @property {typeof WebSocket} WebSocket
 * @property {URL} relay
 * @property {import("./seat.js").Seat} seat
 * @property {string | undefined} guest
 * @property {Record<string, unknown>} hello what its client says of itself, apart from the options
 * @property {() => Promise<Room>} attempt
 * @typedef {(turn: Turn) => Promise<Room>} Wait
 * @typedef {object} Library what this module needs of /baton.js
 * @property {(name: null, options: Options, wait: Wait) => Promise<Room>} start
 * @property {string} OPTIONS those of `join`
 * @property {WeakMap<object, Options>} joinedWith
 */

/**
 * @param {string} name
 * @param {Omit<import("./types").MatchOptions<any>, "rules"> & Pick<Options, "rules">} given
 * @param {Library} library
 */
export function match(name, given, { start, OPTIONS, joinedWith }) {
  if (typeof name !== "string") throw new BatonError("invalid", 'match takes a queue\'s name first: match("duel", options).');
  checkKeys("match", given, `party onWaiting players teams rating gap wait ${OPTIONS}`);
  const { party, onWaiting, players, teams, minPlayers, rating, gap, wait, ...own } = given;
  if (own.offline || (party && !joinedWith.has(party))) {
    throw new BatonError("invalid", own.offline ? "A match cannot be offline." : "`party` is a room on a relay, as `join` gives it.");
  }
  // The relay knows a party's players by their identities, so the match is asked for as the same player.
  const asInParty = party && { name: party.me?.name, ...joinedWith.get(party) };
  const set = Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined));
  /** @type {Options} */
  const options = { ...asInParty, ...set, matched: name, private: true, invite: false, create: false };
  const declared = Object(own.rules).queues?.[name] ?? { players, teams, minPlayers, rating, gap, wait };
  const { game, token, version, scene, settings, spectate } = options;
  const hello = { baton: 1, queue: { ...declared, name }, party: party?.name, game, token, version, scene, settings, spectate };
  return start(null, options, (turn) => {
    // It must meet only players who can host the same rules.
    const { hz, rules, rulesVersion, rulesRoom } = turn.hello;
    return waitAndJoin(turn, { ...hello, hz, rules, rulesVersion, rulesRoom }, onWaiting, options.signal);
  });
}

/**
 * @param {Turn} turn
 * @param {object} hello
 * @param {((status: import("./types").Waiting) => void) | undefined} onWaiting
 * @param {AbortSignal} [signal]
 */
async function waitAndJoin({ WebSocket, relay, seat, guest, attempt }, hello, onWaiting, signal) {
  const [url, greeting] = [`${relay.href.replace("http", "ws")}ws`, JSON.stringify({ ...hello, guest, secret: seat.secret })];
  let [backoff, answeredAt, hasOpened] = [BACKOFF_MS[0], performance.now(), false];
  /** @type {Wire | undefined} */
  let wire;
  const abort = () => wire?.end(signal?.reason);
  // A page that reloads asks again with the same secret, and keeps its place.
  const release = () => seat.release();
  const reclaim = (/** @type {PageTransitionEvent} */ event) => event.persisted && seat.reclaim();
  signal?.addEventListener("abort", abort);
  globalThis.addEventListener?.("pagehide", release);
  globalThis.addEventListener?.("pageshow", reclaim);
  try {
    for (;;) {
      signal?.throwIfAborted();
      wire = new Wire(new WebSocket(url), greeting, (status) => {
        [backoff, answeredAt] = [BACKOFF_MS[0], performance.now()];
        onWaiting?.(status);
      });
      while (await wire.isMatched()) {
        try {
          return await attempt();
        } catch (error) {
          // Unless the match is merely off or its relay is restarting, the next one would fail too.
          if (!(error instanceof BatonError && ["expired", ...PASSING].includes(error.code))) throw error;
          seat.reclaim();
        }
      }
      hasOpened ||= wire.hasOpened;
      const isPassing = wire.error instanceof BatonError && PASSING.includes(wire.error.code);
      if (!isPassing || !hasOpened || performance.now() - answeredAt > PATIENCE_MS) throw wire.error;
      await new Promise((resolve) => setTimeout(resolve, backoff * (1 - Math.random() / 2)));
      backoff = Math.min(backoff * 1.5, BACKOFF_MS[1]);
    }
  } finally {
    wire?.end(null);
    signal?.removeEventListener("abort", abort);
    globalThis.removeEventListener?.("pagehide", release);
    globalThis.removeEventListener?.("pageshow", reclaim);
  }
}

/** One connection to a queue. */
class Wire {
  hasOpened = false;
  /**
   * Why it has ended.
   * @type {unknown}
   */
  error;
  #socket;
  #hasEnded = false;
  #isCalled = false;
  #wake = () => {};
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #silence;

  /**
   * @param {WebSocket} socket
   * @param {string} greeting
   * @param {(status: import("./types").Waiting) => void} onWaiting
   */
  constructor(socket, greeting, onWaiting) {
    this.#socket = socket;
    this.#expectWordWithin(PATIENCE_MS);
    socket.onopen = () => {
      this.hasOpened = true;
      socket.send(greeting);
    };
    socket.onmessage = ({ data }) => {
      if (this.#hasEnded) return;
      this.#expectWordWithin(SILENCE_MS);
      const news = JSON.parse(data);
      if (news.baton) return this.end(new BatonError("version", "This relay has no queues: upgrade it"));
      if (news.op === "waiting") onWaiting(news.status);
      this.#isCalled ||= news.op === "matched";
      this.#wake();
    };
    socket.onclose = ({ code, reason }) => {
      const [, cause, message] = (code === 1012 || code >= 4000) && /^(\w+): (.*)/s.exec(reason) || [];
      this.end(new BatonError(/** @type {any} */ (cause ?? "unreachable"), message ?? "the connection was lost"));
    };
    // Node's own WebSocket reports a failed connection with this event alone.
    socket.onerror = () => this.end(new BatonError("unreachable", "the connection failed"));
  }

  /** @param {number} ms */
  #expectWordWithin(ms) {
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.end(new BatonError("unreachable", "the relay does not answer")), ms);
  }

  /** Waits for the next call to a match, or with `false` for the connection's end. */
  async isMatched() {
    while (!this.#hasEnded && !this.#isCalled) await new Promise((resolve) => (this.#wake = () => resolve(null)));
    this.#isCalled = false;
    return !this.#hasEnded;
  }

  /** @param {unknown} error */
  end(error) {
    if (this.#hasEnded) return;
    [this.#hasEnded, this.error] = [true, error];
    clearTimeout(this.#silence);
    this.#socket.close(1000);
    this.#wake();
  }
}
