// Runs the examples of a guide page, as they stand in its Markdown, in Node against a real relay.

import assert from "node:assert/strict";
import { join as joinPath } from "node:path";
import { after, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import * as standardwebhooks from "standardwebhooks";
import { atEnd } from "../harness/cleanup.js";
import { downloadLibrary } from "../harness/download.js";
import { startProxy, startRelay } from "../harness/index.js";
import { blocksOf, scratch } from "../harness/scratch.js";

export { eventually } from "../harness/index.js";

const AsyncFunction = (async () => {}).constructor;

/** The pages that have tests. */
export const covered = [];

let downloaded;
after(async () => (await downloaded)?.remove());

/** Stands in for a function of the game's, and keeps the arguments of each call in `calls`. */
export function spy() {
  const record = (...args) => void record.calls.push(args);
  return Object.assign(record, { calls: [] });
}

/** Resolves when `to` has all that `from` has sent it reliably, so that what is missing will never come. */
export async function barrier(from, to) {
  const stop = to.handle("barrier", () => null);
  await from.call("barrier", null, { to: to.me.id });
  stop();
}

/** Runs an example with `scope` as its variables, and returns what it declares. */
function evaluate(code, scope, modules) {
  const declared = [...code.matchAll(/^(?:const|let|(?:async )?function) (\w+)/gm)].map((match) => match[1]);
  const body = code
    .replace(/^import (\{.*\}) from (".*");$/gm, "const $1 = modules[$2];")
    .replace(/^import (\w+) from (".*");$/gm, "const $1 = modules[$2].default;");
  const example = new AsyncFunction("modules", ...Object.keys(scope), `"use strict";${body}\nreturn { ${declared} };`);
  return example(modules, ...Object.values(scope));
}

/** What a test gets. `start` is the relay's flags, or makes them. Everything that it opens is closed when the test ends. */
async function setUp(t, blocks, name, start) {
  const { flags, env, backend } = Array.isArray(start) ? { flags: start } : await start(t, blocks);
  const folder = scratch(t, { "rules.js": blocks["rules.js"] ?? "", "package.json": '{ "type": "module" }' });
  const rulesFile = joinPath(folder, "rules.js");
  const relay = await startRelay(
    flags.map((flag) => (flag === "rules.js" ? rulesFile : flag)),
    { env, cwd: folder },
  );
  const [rooms, proxies] = [[], []];
  atEnd(t, () => Promise.all([relay.stop(), ...proxies.map((proxy) => proxy.stop())]));
  atEnd(t, () => Promise.all(rooms.map((room) => room.leave())));
  const library = await import((await (downloaded ??= downloadLibrary(relay.url))).entry);
  const rulesModule = await import(pathToFileURL(rulesFile));

  async function join(room = "guide", options = {}) {
    const joined = await library.join(room, { url: relay.url, ...options });
    joined.on("error", (error) => t.diagnostic(error.message));
    rooms.push(joined);
    return joined;
  }
  async function match(queue, options = {}) {
    const matched = await library.match(queue, { url: relay.url, ...options });
    rooms.push(matched);
    return matched;
  }
  const stage = {
    ran: false,
    url: relay.url,
    backend,
    join,
    match,
    /** Joins one player for each name, in order. */
    async players(...names) {
      const joined = [];
      for (const name of names) joined.push(await join("guide", { name }));
      for (const room of joined.slice(0, -1)) await barrier(joined.at(-1), room);
      return joined;
    },
    /** Runs the example. `options` are added to any join in it. */
    run(scope = {}, options = {}) {
      stage.ran = true;
      const baton = {
        join: (room, own) => join(room, { ...own, ...options }),
        match,
        listRooms: () => library.listRooms({ url: relay.url }),
        scores: (board, own) => library.scores(board, { url: relay.url, ...own }),
      };
      return evaluate(blocks[name], scope, { "/baton.js": baton, "./rules.js": rulesModule, standardwebhooks });
    },
    async proxy() {
      proxies.push(await startProxy(relay.port));
      return proxies.at(-1);
    },
  };
  return stage;
}

/**
 * Declares the tests of `docs/guide/<name>.md`. Each test's title starts with its example's name and
 * a colon. The page fails if an example has no test, apart from those named as tested `elsewhere`.
 */
export function page(name, declare, { elsewhere = [] } = {}) {
  covered.push(name);
  const blocks = blocksOf(`docs/guide/${name}.md`);
  const untested = new Set(Object.keys(blocks).filter((block) => block !== "rules.js" && !elsewhere.includes(block)));
  describe(`guide/${name}.md`, () => {
    declare((title, check, flags = []) => {
      const block = title.split(":")[0];
      untested.delete(block);
      test(title, { timeout: 60_000 }, async (t) => {
        const stage = await setUp(t, blocks, block, flags);
        await check(stage);
        assert.ok(stage.ran && block in blocks, "the test did not run its example");
      });
    });
    test("every example has a test", () => assert.deepEqual([...untested], []));
  });
}
