// Hosting and offline play. The build joins this file and its imports into /baton-host.js.

import { calleeOf } from "./callee.js";
import { descriptionOf } from "./description.js";
import { loadWasm, once, throwing } from "./load.js";
import { host, init, offline } from "./wasm.js";

const load = once(() => loadWasm(init, new URL("./baton-host.wasm", import.meta.url)));

/**
 * @param {import("./types").Rules<any>} [rules]
 * @returns {Promise<import("./wasm.js").Runner>}
 */
export async function runner(rules) {
  const description = descriptionOf(rules);
  await load();
  const callee = calleeOf(rules ?? {});
  return {
    hostEngine: () => throwing(() => host(callee, description)),
    offlineRoom: (now, name, seed) => throwing(() => offline(now, name, seed, rules && callee, description)),
  };
}
