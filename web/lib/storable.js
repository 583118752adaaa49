// Copies a game's value into the plain form in which the world stores it, so that the mirror holds just what a new
// host would be given. It agrees with codec.js, through which a page's own values go.

import { put } from "./fields.js";
import { checkBigInt, checkDepth, expectFields, notFiniteError } from "./unsendable.js";

/** Beyond this a whole number stays a `BigInt`. */
const EXACT = 2n ** 53n;

/** @typedef {import("./unsendable.js").Path} Path */

/**
 * Is shown each object before it is copied, and returns the one to copy. It may throw a `refusal`.
 * @typedef {(object: object, path: Path) => any} Inspector
 */

/**
 * An error names the path to the part that cannot be stored.
 * @param {any} value
 * @param {Path} path
 * @param {Inspector} [inspect]
 * @returns {any}
 */
export function storable(value, path, inspect) {
  switch (typeof value) {
    case "number":
      if (Number.isFinite(value)) return value;
      throw notFiniteError(path, value);
    case "boolean":
      return value;
    case "string":
      // Cutting a string can leave half of a character, which UTF-8 has no form for.
      return /** @type {any} */ (value).toWellFormed?.() ?? value;
    case "bigint":
      checkBigInt(path, value);
      return value < -EXACT || value > EXACT ? value : Number(value);
  }
  if (value == null) return null;
  checkDepth(path);
  if (typeof value.toJSON === "function") {
    value = value.toJSON();
    if (typeof value !== "object" || !value) return storable(value, path);
  }
  return copyObject(inspect ? inspect(value, path) : value, path, inspect);
}

/** @type {(object: any, path: Path, inspect?: Inspector) => unknown} */
function copyObject(object, path, inspect) {
  const depth = path.length;
  const isList = Array.isArray(object);
  if (!isList) {
    if (object instanceof Uint8Array) return new Uint8Array(object);
    if (object instanceof ArrayBuffer) return new Uint8Array(object.slice(0));
    if (object instanceof DataView) return new Uint8Array(object.buffer, object.byteOffset, object.byteLength).slice();
  }
  /** @type {any} */
  let copy;
  if (isList || ArrayBuffer.isView(object)) {
    const items = /** @type {unknown[]} */ (object);
    copy = [];
    for (let place = 0; place < items.length; place++) {
      path[depth] = place;
      copy.push(storable(items[place], path, inspect));
    }
  } else {
    const fields = expectFields(path, object);
    copy = {};
    for (const key of Object.keys(fields)) {
      const item = fields[key];
      path[depth] = key;
      if (item !== undefined) put(copy, key, storable(item, path, inspect));
    }
  }
  path.length = depth;
  return copy;
}
