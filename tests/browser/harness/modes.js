// Runs a rules file in each of the three modes, with the library in this process.

import { after, before } from "node:test";
import { fileURLToPath } from "node:url";
import { atEnd } from "./cleanup.js";
import { downloadLibrary } from "./download.js";
import { startRelay } from "./relay.js";

export const MODES = ["dedicated", "hosted", "standalone"];

/** Call once at the top of a test file, with the URL of a rules file. */
export function useModes(file) {
  let dedicated, bare, library, baton, rules;
  before(async () => {
    [dedicated, bare] = await Promise.all([startRelay(["--game", fileURLToPath(file)]), startRelay()]);
    library = await downloadLibrary(bare.url);
    [baton, { default: rules }] = await Promise.all([import(library.entry), import(file)]);
  });
  after(() => Promise.all([dedicated?.stop(), bare?.stop(), library?.remove()]));

  /** Joins the test's own room. `room.failures()` is the text of what has gone wrong there so far. */
  return async function enter(t, mode, options = {}) {
    const where = { dedicated: { url: dedicated.url }, hosted: { url: bare.url }, standalone: { offline: true } }[mode];
    const name = t.name.replace(/\W+/g, "-").slice(-60).toLowerCase();
    const room = await baton.join(name, { ...where, rules, ...options });
    atEnd(t, () => room.leave());
    const errors = [];
    room.on("error", (error) => errors.push(error.message));
    const logged = () =>
      dedicated
        .log()
        .split("\n")
        .filter((line) => mode === "dedicated" && line.includes(name));
    return Object.assign(room, { failures: () => [...errors, ...logged()].join("\n") });
  };
}
