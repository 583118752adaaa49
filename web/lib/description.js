// A game's rules as the wasm modules take them.

import { encode } from "./codec.js";
import { BatonError } from "./errors.js";
import { describe } from "./script.js";

/**
 * Checks the rules, and returns the bytes of what the core must know of them, or of `null` if there are none.
 * @param {import("./types").Rules<any> | null} [rules]
 */
export function descriptionOf(rules) {
  try {
    return encode(rules && describe(rules));
  } catch (error) {
    throw new BatonError("invalid", /** @type {Error} */ (error).message);
  }
}
