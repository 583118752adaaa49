// The globals that rules have in a browser and that QuickJS lacks.

import { clone } from "./clone.js";
import { clipped, jsonOf } from "./script.js";

/**
 * What the relay does for them.
 * @typedef {object} Natives
 * @property {(line: string) => void} log
 * @property {(text: string) => Uint8Array} toUtf8
 * @property {(bytes: Uint8Array, fatal: boolean) => string} fromUtf8
 */

/** @param {Natives} natives */
export function installGlobals({ log, toUtf8, fromUtf8 }) {
  /** @param {unknown} item */
  const show = (item) => {
    if (item instanceof Error)
      return `${item}\n${item.stack ?? ""}`.replace(/\n +at .*(baton-sandbox\.js|\(native\)).*/g, "").trim();
    return typeof item === "object" ? jsonOf(item) : String(item);
  };
  /** @param {unknown[]} items */
  const write = (...items) => log(clipped(items.map(show).join(" ")));

  class TextEncoder {
    encoding = "utf-8";

    encode(text = "") {
      return toUtf8(/** @type {any} */ (String(text)).toWellFormed());
    }
  }

  class TextDecoder {
    encoding = "utf-8";

    constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
      if (!/^\s*utf-?8\s*$/i.test(label)) throw new RangeError("On the relay, TextDecoder reads only UTF-8.");
      this.fatal = fatal;
      this.ignoreBOM = ignoreBOM;
    }

    /** @param {ArrayBuffer | ArrayBufferView} input */
    decode(input = new ArrayBuffer(0), { stream = false } = {}) {
      if (stream) throw new RangeError("On the relay, TextDecoder reads only whole texts.");
      const view = ArrayBuffer.isView(input) ? input : new DataView(input);
      const text = fromUtf8(new Uint8Array(view.buffer, view.byteOffset, view.byteLength), this.fatal);
      return this.ignoreBOM ? text : text.replace(/^\ufeff/, "");
    }
  }

  const console = { log: write, debug: write, info: write, warn: write, error: write };
  Object.assign(globalThis, { console, structuredClone: clone, TextEncoder, TextDecoder });
}
