// The commands of the wasm client, which client-wasm/src/session/commands.rs lists.

import { decode, encodeArguments } from "./codec.js";

/** @typedef {import("./wasm.js").Commands} Commands */

/**
 * A command, for `Driver.run`.
 * @template {keyof Commands} Name
 * @param {Name} name
 * @param {Parameters<Commands[Name]>} args
 * @returns {(session: import("./wasm.js").Session, now: number) => ReturnType<Commands[Name]>}
 */
export function command(name, ...args) {
  // Normalising a zero vector gives NaN, which in an input means "none".
  const notFinite = name === "input" || name === "inputOnce" ? 0 : undefined;
  const bytes = encodeArguments([name, ...args], notFinite);
  return (session, now) => decode(session.command(now, bytes));
}
