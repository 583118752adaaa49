// What the relay runs in QuickJS beside a `--game` file.

import { hooksOf } from "./hooks.js";
import { installGlobals } from "./sandbox-globals.js";
import { watchBuiltIns } from "./sandbox-watch.js";
import { describe, failure, guard } from "./script.js";
import { storable } from "./storable.js";

/** The places in a stack trace that an error names. */
const FRAMES = 4;

/**
 * Prepares the sandbox, before the game's file runs.
 * @param {import("./sandbox-globals.js").Natives & { isOverdue(): boolean }} natives
 */
export function prepare(natives) {
  installGlobals(natives);
  // Enough to reach from the depths of a package to the game's own line.
  Object.assign(Error, { stackTraceLimit: 50 });
  watchBuiltIns(natives.isOverdue);
}

/** @param {unknown[]} outcome */
const unchanged = (outcome) => outcome;

/**
 * The functions through which the relay reaches the rules.
 * @param {import("./types").Rules<any>} rules
 * @param {import("./mirror.js").Obey} obey
 * @param {() => void} startClock
 */
export function connect(rules, obey, startClock) {
  const run = hooksOf(rules, obey, startClock);
  return {
    describe: () => guard(() => storable(describe(rules), []), unchanged),
    /** @type {typeof run} */
    call(hook, updates, a, b, c, d, e) {
      try {
        const answer = run(hook, updates, a, b, c, d, e);
        return answer === undefined ? null : [answer];
      } catch (error) {
        return failure(error, FRAMES);
      }
    },
  };
}
