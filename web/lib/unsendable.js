// The errors for a part of a value that Baton cannot carry, from a page (codec.js) or from rules (storable.js).

import { BatonError } from "./errors.js";
import { fieldsOf } from "./fields.js";

/** Above any room's limit, so that the room's refusal names its own. */
const LEVELS = 96;

/** How much of a long path an error names. */
const STEPS_NAMED = 8;

/** @typedef {(string | number)[]} Path the keys and places that lead to a value */

/** @type {(path: Path) => string} */
export function pathText(path) {
  const steps = path.slice(0, STEPS_NAMED).map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").replace(/^\./, "") + (path.length > STEPS_NAMED ? "…" : "");
}

/** @type {(path: Path, reason: string, code?: string) => BatonError} */
export function refusal(path, reason, code = "invalid") {
  return new BatonError(code, path.length > 0 ? `${pathText(path)}: ${reason}` : reason);
}

/** @type {(path: Path, number: number) => BatonError} */
export const notFiniteError = (path, number) => refusal(path, `${number} cannot be sent`);

/** @type {(path: Path, big: bigint) => void} */
export function checkBigInt(path, big) {
  if (big < -(2n ** 63n) || big >= 2n ** 64n) throw refusal(path, `${big} does not fit in 64 bits`);
}

/** @param {Path} path leads to a list or an object */
export function checkDepth(path) {
  if (path.length >= LEVELS) throw refusal(path, "too deep: the value is nested without end, or nearly", "limit");
}

/** @type {(path: Path, object: object) => Record<string, unknown>} */
export function expectFields(path, object) {
  const fields = fieldsOf(object);
  if (fields) return fields;
  throw refusal(path, `a ${object.constructor.name} cannot be sent: use JSON values, BigInt or Uint8Array`);
}
