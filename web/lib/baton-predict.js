// The client for rules that have a `move` or a `step`. The build joins this file and its imports into /baton-predict.js.

import { calleeOf } from "./callee.js";
import { descriptionOf } from "./description.js";
import { loadWasm, once } from "./load.js";
import { init, Session } from "./wasm.js";

/** A device is too slow if the client takes this share of its time, in so many seconds in a row. */
const SLOW_SHARE = 0.4;
const SLOW_SECONDS = 3;
/** It then predicts only its own avatar for this long, and tries again. */
const REDUCED_MS = 60_000;

const load = once(() => loadWasm(init, new URL("./baton-predict.wasm", import.meta.url)));

/** Times the calls that replay, since the core has no clock. */
class TimedSession extends Session {
  #secondBegan = 0;
  #spent = 0;
  #slowSeconds = 0;
  #reducedUntil = 0;

  /** @param {number} now */
  pump(now) {
    this.#timed(() => super.pump(now));
  }

  /** @param {number} now */
  frame(now) {
    return this.#timed(() => super.frame(now));
  }

  /** @type {<T>(call: () => T) => T} */
  #timed(call) {
    const began = performance.now();
    if (began - this.#secondBegan > 1000) {
      this.#slowSeconds = this.#spent > SLOW_SHARE * (began - this.#secondBegan) ? this.#slowSeconds + 1 : 0;
      if (this.#slowSeconds >= SLOW_SECONDS) this.#reducedUntil = began + REDUCED_MS;
      [this.#secondBegan, this.#spent] = [began, 0];
      this.reducePrediction(began < this.#reducedUntil);
    }
    const result = call();
    this.#spent += performance.now() - began;
    return result;
  }
}

/**
 * @param {import("./types").Rules<any>} rules
 * @returns {Promise<import("./wasm.js").NewSession>}
 */
export async function predicting(rules) {
  const description = descriptionOf(rules);
  await load();
  return (...args) => {
    const session = new TimedSession(...args, description);
    session.predictWith(calleeOf(rules), description);
    return session;
  };
}
