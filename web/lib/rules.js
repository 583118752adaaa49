// A game's rules on the player's side. Whatever runs them is in modules that load on demand.

import { encode } from "./codec.js";
import { BatonError } from "./errors.js";

/** @typedef {import("./types").Rules<any> | import("./wasm.js").CompiledRules} Rules */

/**
 * @param {Rules} [rules]
 * @returns {rules is import("./wasm.js").CompiledRules}
 */
const isCompiled = (rules) => !!Object(rules).compiled;

/** @type {(file: string) => (cause: unknown) => never} */
export const notLoaded = (file) => (cause) => {
  throw new BatonError("unreachable", `Could not load ${file}, which belongs beside baton.js (${cause}).`);
};

/**
 * @param {Rules} [rules]
 * @returns {Promise<import("./wasm.js").Runner>}
 */
async function runnerOf(rules) {
  if (isCompiled(rules)) return rules;
  return (await import("./baton-host.js").catch(notLoaded("baton-host.js"))).runner(rules);
}

/**
 * What a client that predicts nothing must know of the rules, in order to offer to host them.
 * @param {any} rules
 */
export async function descriptionFor(rules) {
  if (!rules) return encode(null);
  return (await import("./baton-rules.js").catch(notLoaded("baton-rules.js"))).descriptionOf(rules);
}

/**
 * What makes a client that predicts with the rules, if they have anything to predict.
 * @param {Rules} [rules]
 * @returns {Promise<import("./wasm.js").NewSession | undefined>}
 */
export async function predictingClient(rules) {
  if (isCompiled(rules)) return (...args) => rules.session(...args, rules.compiled);
  if (!rules?.move && !rules?.step) return;
  return (await import("./baton-predict.js").catch(notLoaded("baton-predict.js"))).predicting(rules);
}

/**
 * Makes this player able to host. Only hosted rooms need it, and their first join waits for it.
 * @param {import("./driver.js").Driver} driver
 * @param {Rules} rules
 */
export async function hostRules(driver, rules) {
  const engine = (await runnerOf(rules)).hostEngine();
  driver.session?.hostWith(engine);
  driver.pumpSoon();
}

/**
 * @param {string} name
 * @param {Rules} [rules]
 */
export async function offlineChannel(name, rules) {
  return (await runnerOf(rules)).offlineRoom(performance.now(), name, Math.random() * 2 ** 32);
}
