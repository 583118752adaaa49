// What a rules.js says of itself, and how its code is called. It runs in browsers and in the relay's
// QuickJS, so it uses nothing but the language. The other end is core/internal/src/script/.

import { GRANTS, HOOKS } from "./boundary.js";
import { checkFields, checkKeys } from "./fields.js";

const DEFAULT_HZ = 30;
const DEFAULT_REWIND_SECONDS = 0.5;
const MOST_PREDICTED = 64;
const LINE_LENGTH = 8192;

/**
 * What the core must know of a rules module before it runs.
 * @param {any} rules
 */
export function describe(rules) {
  if (typeof rules !== "object" || !rules || "default" in rules) {
    throw new TypeError("The rules must be an object, the default export of their file: export default { … }");
  }
  const hooks = HOOKS.filter((name) => rules[name] !== undefined && !(name === "allow" && Array.isArray(rules.allow)));
  const wrong = hooks.find((name) => typeof rules[name] !== "function");
  if (wrong) throw new TypeError(`The rules' \`${wrong}\` must be a function${wrong === "allow" ? " or a list" : ""}.`);
  const { hz = DEFAULT_HZ, fields = {}, maxRewind = DEFAULT_REWIND_SECONDS } = rules;
  if (!Number.isInteger(hz) || hz < 1 || hz > 240)
    throw new TypeError("The rules' `hz` is a whole number from 1 to 240.");
  if (!(maxRewind >= 0 && maxRewind <= 5)) throw new TypeError("The rules' `maxRewind` is from 0 to 5 seconds.");
  const { version = 1 } = rules;
  if (typeof version !== "number" || version >>> 0 !== version || version < 1)
    throw new TypeError("The rules' `version` is a whole number from 1 up.");
  checkFields(fields);
  // Other members may be the game's helpers, but `onJoin` is a hook that would never be called.
  const misnamed = HOOKS.find((hook) => !rules[hook] && rules[`on${hook[0].toUpperCase()}${hook.slice(1)}`]);
  if (misnamed) throw new TypeError(`The rules' hook is called \`${misnamed}\`, with no "on".`);
  const { room = {}, relay = [], allow } = rules;
  checkKeys("the rules' room", room, "maxPlayers minPlayers settings scene version persist");
  const { saved } = rules;
  if (saved !== undefined && saved?.constructor !== Object) {
    throw new TypeError("The rules' `saved` is an object of what a new player starts with, such as { gold: 0 }.");
  }
  const { queues = {} } = rules;
  if (queues?.constructor !== Object) throw new TypeError("The rules' `queues` is an object, such as { duel: { players: 2 } }.");
  if (!Array.isArray(relay) || relay.some((name) => typeof name !== "string")) {
    throw new TypeError("The rules' `relay` is a list of the names of messages.");
  }
  const grants = Array.isArray(allow) ? allow : [];
  const unknown = grants.find((name) => !GRANTS.includes(name));
  if (unknown) throw new TypeError(`The rules' \`allow\` has no "${unknown}": it takes ${GRANTS.join(", ")}.`);
  const { predict = [] } = rules;
  if (!Array.isArray(predict) || predict.length > MOST_PREDICTED || predict.some((kind) => typeof kind !== "string")) {
    throw new TypeError(
      `The rules' \`predict\` is a list of up to ${MOST_PREDICTED} kinds, such as ["player", "ball"].`,
    );
  }
  if (predict.length > 0 !== hooks.includes("step")) {
    throw new TypeError("The rules' `step` and `predict` go together: `predict` lists the kinds that `step` changes.");
  }
  const declared = { hz, fields, maxRewind: maxRewind * 1000, room, saved, relay, grants, predict };
  // The text of the hooks is all that can be seen of the code. Line ends differ between checkouts of one file.
  const fingerprint = [jsonOf(declared), ...hooks.map((name) => rules[name])].join().replace(/\s+/g, " ");
  return { ...declared, version, queues, hooks: hooks.map((name) => HOOKS.indexOf(name)), fingerprint };
}

/**
 * Runs a game's code, and packs `[result]`, or `[null, error]` with the file and line it came from.
 * @template T
 * @param {() => unknown} run
 * @param {(outcome: unknown[]) => T} pack
 */
export function guard(run, pack) {
  try {
    return pack([run()]);
  } catch (error) {
    return pack(failure(error, 1));
  }
}

/**
 * The outcome of code that threw.
 * @param {unknown} error
 * @param {number} depth how many places of the stack to name. Of a package's, only the one that threw counts
 */
export function failure(error, depth) {
  const frames = String(/** @type {Error} */ (error)?.stack ?? "").split("\n");
  const places = frames
    .filter((line) => /:\d+/.test(line) && /^\s+at |@/.test(line) && !/\bbaton(-\w+)?\.js/.test(line))
    .filter((line, index) => !index || !line.includes("node_modules"))
    .map((line) => line.trim());
  return [null, { code: "rules", message: [clipped(`${error}`), ...places.slice(0, depth)].join(" ") }];
}

/**
 * As much of a text as goes in a log. A player may have had a say in it.
 * @param {string} text
 */
export function clipped(text) {
  return text.length > LINE_LENGTH ? `${text.slice(0, LINE_LENGTH)}…` : text;
}

/**
 * A value as JSON, which has no form of its own for a `BigInt`.
 * @param {unknown} value
 */
export function jsonOf(value) {
  return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? `${part}` : part));
}
