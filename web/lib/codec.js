// The core's binary form of a value (core/internal/src/model/value/binary.rs), in which everything crosses to wasm.

import { put } from "./fields.js";
import { checkBigInt, checkDepth, expectFields, notFiniteError } from "./unsendable.js";

const [NULL, FALSE, TRUE, INT, UINT, F32, F64, TEXT, BYTES, LIST, MAP, DECIMAL] = Array(12).keys();
const SMALL = 128;
const SCALES = [10, 100, 1000, 10000];

const encoder = new TextEncoder();
// A byte-order mark at the start of a game's text is part of that text.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
const float = new DataView(new ArrayBuffer(8));
const floatBytes = new Uint8Array(float.buffer);

/** How many short texts are kept in their encoded form. A replay writes the same few names thousands of times. */
const KEPT_NAMES = 512;
const LONGEST_NAME = 32;
/** @type {Map<string, Uint8Array>} */
const names = new Map();

/** @param {string} text */
function bytesOf(text) {
  let bytes = names.get(text);
  if (bytes) return bytes;
  bytes = encoder.encode(text);
  if (names.size >= KEPT_NAMES) names.clear();
  if (text.length <= LONGEST_NAME) names.set(text, bytes);
  return bytes;
}

/**
 * An error names the path to the part that cannot be sent.
 * @param {unknown} value
 * @param {number} [notFinite] is written for NaN and the infinities, which are otherwise refused
 */
export function encode(value, notFinite) {
  const writer = new Writer(notFinite);
  writer.value(value);
  return writer.bytes.subarray(0, writer.at);
}

/**
 * The same for a list of arguments, whose places an error does not name.
 * @param {unknown[]} values
 * @param {number} [notFinite]
 */
export function encodeArguments(values, notFinite) {
  const writer = new Writer(notFinite);
  writer.byte(LIST);
  writer.varint(values.length);
  for (const value of values) writer.value(value);
  return writer.bytes.subarray(0, writer.at);
}

/** @param {Uint8Array} bytes */
export function decode(bytes) {
  return new Reader(bytes).value();
}

class Writer {
  bytes = new Uint8Array(64);
  at = 0;
  /**
   * The keys and places that lead to the value being written.
   * @type {(string | number)[]}
   */
  path = [];

  /** @param {number} [notFinite] */
  constructor(notFinite) {
    this.notFinite = notFinite;
  }

  /** @param {number} length */
  reserve(length) {
    if (this.at + length <= this.bytes.length) return;
    const old = this.bytes;
    this.bytes = new Uint8Array(2 * (this.at + length));
    this.bytes.set(old);
  }

  /** @param {number} byte */
  byte(byte) {
    this.reserve(1);
    this.bytes[this.at++] = byte;
  }

  /** @param {Uint8Array} bytes */
  raw(bytes) {
    this.reserve(bytes.length);
    // Calling `set` costs more than copying a number or a name.
    if (bytes.length > LONGEST_NAME) this.bytes.set(bytes, this.at);
    else for (let at = 0; at < bytes.length; at++) this.bytes[this.at + at] = bytes[at];
    this.at += bytes.length;
  }

  /** @param {number} n */
  varint(n) {
    for (; n > 127; n = Math.floor(n / 128)) this.byte((n % 128) | 128);
    this.byte(n);
  }

  /**
   * @param {string} text
   * @param {number} factor by which the length is multiplied: 2 in a key
   */
  text(text, factor) {
    const bytes = bytesOf(text);
    this.varint(bytes.length * factor);
    this.raw(bytes);
  }

  /** @param {bigint} big */
  integer(big) {
    checkBigInt(this.path, big);
    this.byte(big < 0n ? INT : UINT);
    for (big = big < 0n ? ~(big << 1n) : big; big > 127n; big >>= 7n) this.byte(Number(big & 127n) | 128);
    this.byte(Number(big));
  }

  /** @param {any} value */
  value(value) {
    if (typeof value !== "number" && typeof value !== "string" && typeof value?.toJSON === "function") value = value.toJSON();
    if (value == null) return this.byte(NULL);
    switch (typeof value) {
      case "boolean":
        return this.byte(value ? TRUE : FALSE);
      case "number": {
        const number = Number.isFinite(value) ? value : this.notFinite;
        if (number === undefined) throw notFiniteError(this.path, value);
        float.setFloat64(0, number, true);
        this.byte(F64);
        return this.raw(floatBytes);
      }
      case "bigint":
        return this.integer(value);
      case "string":
        this.byte(TEXT);
        return this.text(value, 1);
    }
    checkDepth(this.path);
    if (value instanceof DataView) value = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    if (value instanceof ArrayBuffer) value = new Uint8Array(value);
    if (value instanceof Uint8Array) {
      this.byte(BYTES);
      this.varint(value.length);
      this.raw(value);
    } else if (Array.isArray(value) || ArrayBuffer.isView(value)) {
      const items = /** @type {unknown[]} */ (value);
      this.byte(LIST);
      this.varint(items.length);
      for (let place = 0; place < items.length; place++) this.part(place, items[place]);
    } else {
      this.object(value);
    }
  }

  /** @param {object} object */
  object(object) {
    const entries = Object.entries(expectFields(this.path, object)).filter((entry) => entry[1] !== undefined);
    this.byte(MAP);
    this.varint(entries.length);
    for (const [key, item] of entries) {
      this.text(key, 2);
      this.part(key, item);
    }
  }

  /** @type {(step: string | number, value: unknown) => void} */
  part(step, value) {
    this.path.push(step);
    this.value(value);
    this.path.pop();
  }
}

/** Reads values that follow one another. The bytes come from the wasm module, so they are well formed. */
export class Reader {
  #at = 0;
  #bytes;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  get done() {
    return this.#at >= this.#bytes.length;
  }

  /** @returns {any} */
  value() {
    const tag = this.#bytes[this.#at++];
    if (tag >= SMALL) return tag - SMALL;
    switch (tag) {
      case NULL:
        return null;
      case FALSE:
      case TRUE:
        return tag === TRUE;
      case INT:
      case UINT:
        return this.#integer(tag === INT);
      case F32:
        return this.#float(4).getFloat32(0, true);
      case F64:
        return this.#float(8).getFloat64(0, true);
      case TEXT:
        return this.#text(this.#varint());
      case BYTES: {
        const length = this.#varint();
        return this.#bytes.slice(this.#at, (this.#at += length));
      }
      case LIST: {
        const list = [];
        for (let left = this.#varint(); left > 0; left--) list.push(this.value());
        return list;
      }
      case MAP: {
        const object = {};
        for (let left = this.#varint(); left > 0; left--) put(object, this.#text(this.#varint() / 2), this.value());
        return object;
      }
      default:
        return Number(this.#integer(true)) / SCALES[tag - DECIMAL];
    }
  }

  /**
   * Copying a few bytes is cheaper than making a `DataView` for each reader.
   * @param {number} length
   */
  #float(length) {
    for (let i = 0; i < length; i++) floatBytes[i] = this.#bytes[this.#at++];
    return float;
  }

  #varint() {
    for (let n = 0, scale = 1; ; scale *= 128) {
      const byte = this.#bytes[this.#at++];
      n += (byte & 127) * scale;
      if (byte < 128) return n;
    }
  }

  /**
   * A number where that is exact, and beyond 2^53 a BigInt.
   * @param {boolean} zigzag
   */
  #integer(zigzag) {
    const start = this.#at;
    const n = this.#varint();
    if (zigzag && n < 2 ** 53) return n % 2 ? -(n + 1) / 2 : n / 2;
    let big = this.#bytes.subarray(start, this.#at).reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 127), 0n);
    if (zigzag) big = big & 1n ? ~(big >> 1n) : big >> 1n;
    return big >= -(2n ** 53n) && big <= 2n ** 53n ? Number(big) : big;
  }

  /** @param {number} length */
  #text(length) {
    return decoder.decode(this.#bytes.subarray(this.#at, (this.#at += length)));
  }
}
