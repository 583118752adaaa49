// A game's rules as the wasm module calls them, in a page or in Node.

import { clone } from "./clone.js";
import { decode, encode } from "./codec.js";
import { hooksOf } from "./hooks.js";
import { guard } from "./script.js";
import { obey } from "./wasm.js";

/**
 * Each engine needs one of its own, since it holds that engine's copy of the world.
 * @param {import("./types").Rules<any>} rules
 * @param {(thrown: unknown) => void} [onThrow] is given what a hook throws. The engine gets only its text
 * @returns {import("./wasm.js").Callee}
 */
export function calleeOf(rules, onThrow) {
  const run = hooksOf(rules, (request) => decode(obey(encode(request))));
  /** @param {Uint8Array} request */
  function runHook(request) {
    // The browser's `structuredClone` refuses the proxies that a state is made of, so a hook gets the relay's.
    const original = globalThis.structuredClone;
    globalThis.structuredClone = clone;
    try {
      return run.apply(null, decode(request));
    } catch (thrown) {
      onThrow?.(thrown);
      throw thrown;
    } finally {
      globalThis.structuredClone = original;
    }
  }
  return { call: (request) => guard(() => runHook(request), encode) };
}
