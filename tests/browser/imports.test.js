// A game as a project: TypeScript, imports and packages, in `--game` and in the scripts under `--web`.

import assert from "node:assert/strict";
import { cpSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { atEnd } from "./harness/cleanup.js";
import { eventually, startRelay, until, useStage } from "./harness/index.js";
import { root, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();

const PAGE = {
  "index.html": '<!doctype html><script type="module" src="game.ts"></script>',
  "game.ts": `import { join, type Room } from "/baton.js";
    import rules from "./rules";
    const room: Room = await join("table", { rules, offline: location.search === "?offline" });
    room.on("error", () => {});
    Object.assign(globalThis, { room });`,
};

/** A folder with the page, these files, and the published packages that are named. */
function project(t, files, packages = []) {
  const folder = scratch(t, { ...PAGE, ...files });
  for (const name of packages)
    cpSync(`${root}node_modules/${name}`, `${folder}/node_modules/${name}`, { recursive: true });
  return folder;
}

const serve = (folder) => stage.extraRelay(["--web", ".", "--game", "rules.ts"], { cwd: folder });

async function open(url) {
  const page = await stage.open(url);
  await until(page, () => !!globalThis.room);
  return page;
}

const call = (page, name, payload) => page.evaluate(([name, payload]) => room.call(name, payload), [name, payload]);

/** Runs `check` on a page whose rules run on the relay, and on one that runs them itself. */
async function inBothEngines(folder, check) {
  const { url } = await serve(folder);
  for (const [query, mode] of Object.entries({ "": "dedicated", "?offline": "standalone" })) {
    const page = await open(`${url}/${query}`);
    assert.equal(await page.evaluate(() => room.mode), mode);
    await check(page);
  }
}

test("published packages play by the same rules on the relay and in a page: chess.js, and SAT as CommonJS", async (t) => {
  const rules = `import { Chess, type Square } from "chess.js";
    import { Circle, Vector, testCircleCircle } from "sat";
    import type { Rules } from "/baton.js";
    export default {
      message(world, from, name, payload) {
        if (name === "touch") return testCircleCircle(new Circle(new Vector(0, 0), 5), new Circle(new Vector(payload, 0), 5));
        const board = new Chess(world.shared.state.fen);
        if (!board.moves().includes(payload as Square)) return "illegal";
        board.move(payload);
        world.shared.set({ fen: board.fen() });
        return board.isCheckmate() ? "mate" : "ok";
      },
    } satisfies Rules;`;
  await inBothEngines(project(t, { "rules.ts": rules }, ["chess.js", "sat"]), async (page) => {
    const answers = [];
    for (const move of ["f3", "e5", "Qh5", "g4", "Qh4#"]) answers.push(await call(page, "move", move));
    assert.deepEqual(answers, ["ok", "ok", "illegal", "ok", "mate"]);
    assert.deepEqual([await call(page, "touch", 9), await call(page, "touch", 11)], [true, false]);
  });
});

test("every way of importing gives the same on the relay and in a page", async (t) => {
  const folder = project(t, {
    "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./src/*"] } } } // with a comment',
    "rules.ts": `import { Suit, Card } from "./src/cards.js";
      import { twice } from "./src";
      import { aliased } from "@/the alias";
      import map, { width } from "./map.json";
      import typed from "./typed.json" with { type: "json" };
      import old, { sum } from "old";
      import * as all from "old";
      import compiled from "compiled";
      import { viaNode, again } from "wrapped";
      import { where } from "@scope/dual";
      const { late } = await import("./src/late");
      const facts = { card: new Card(Suit.Hearts).suit, twice: twice(2), aliased, map, width, typed, sum: sum(1, 2),
        same: old.sum === all.sum && all.default === old && again.sum === sum, old: old.facts(), compiled, viaNode, where, late };
      export default { message: () => facts };`,
    "src/cards.ts": `\ufeffexport enum Suit { Clubs, Hearts = "♥" }\r
      export class Card { constructor(readonly suit: Suit) {} }`,
    "src/index.ts": 'export * from "./plain.js"; export const two = 2;',
    "src/plain.js": 'import { two } from "./index"; export const twice = (n) => two * n;',
    "src/the alias.ts": "export const aliased = true;",
    "src/late.ts": 'export const late: string = "late";',
    "map.json": '\ufeff{ "width": 3, "name": "ø" }',
    "typed.json": "[1]",
    "node_modules/old/package.json": '{ "main": "lib/main", "browser": { "crypto": false } }',
    "node_modules/old/lib/main.js": `#!/usr/bin/env node
      exports.early = "early"
      const circle = require("./circle"), crypto = require("crypto")
      let fs; try { fs = require("fs") } catch { fs = "none" }
      exports.sum = (a, b) => a + b
      exports.never = () => require("./explodes")
      exports.facts = () => [circle, crypto, fs, require("../package.json").main, process.env.NODE_ENV, require("@scope/dual").where]`,
    "node_modules/old/lib/circle.js": 'module.exports = require("./main").early;',
    "node_modules/old/lib/explodes.js": 'module.exports = 1; throw new Error("run too early");',
    "node_modules/compiled/index.js": 'exports.__esModule = true; exports.default = "the default";',
    "node_modules/wrapped/index.mjs":
      'import all from "compiled"; export const viaNode = all.default; export * as again from "old";',
    "node_modules/.pnpm/dual/node_modules/@scope/dual/package.json":
      '{ "exports": { "node": "./node.js", "default": "./any.js" } }',
    "node_modules/.pnpm/dual/node_modules/@scope/dual/any.js": 'export const where = "anywhere";',
  });
  mkdirSync(`${folder}/node_modules/@scope`);
  symlinkSync("../.pnpm/dual/node_modules/@scope/dual", `${folder}/node_modules/@scope/dual`);
  await inBothEngines(folder, async (page) => {
    assert.deepEqual(await call(page, "facts"), {
      card: "♥",
      twice: 4,
      aliased: true,
      map: { width: 3, name: "ø" },
      width: 3,
      typed: [1],
      sum: 3,
      same: true,
      old: ["early", {}, "none", "lib/main", "production", "anywhere"],
      compiled: "the default",
      viaNode: "the default",
      where: "anywhere",
      late: "late",
    });
  });
});

/** Lines that leave nothing behind, so that the code's own line numbers are not the author's. */
const TYPES = "interface A {\n  a: number;\n}\n\ntype B = A;\n";

test("exceptions and logged errors name the author's own files and lines", async (t) => {
  const folder = project(
    t,
    {
      "rules.ts": `${TYPES}import { Chess } from "chess.js";
        import { fail } from "./lib/rules";
        export default {
          message(world: A, from: B, name: string) {
            if (name === "own") fail();
            if (name === "package") new Chess().move("Ke9");
            console.log(new Error("logged"));
          },
        };`,
      "lib/rules.ts": `${TYPES}\n\n\n\n\nexport function fail(): never {\n  throw new Error("oops");\n}`,
    },
    ["chess.js"],
  );
  const relay = await serve(folder);
  const page = await open(relay.url);
  for (const [name, line] of [
    ["own", /oops at fail \(lib\/rules\.ts:12:\d+\) at message \(rules\.ts:10:\d+\)/],
    ["package", /Invalid move: Ke9 at move \(node_modules\/chess\.js\/\S+\) at message \(rules\.ts:11:\d+\)/],
    ["log", /logged\\n +at message \(rules\.ts:12:\d+\)"/],
  ]) {
    await call(page, name).catch(() => {});
    await eventually(() => line.test(relay.log())).catch(() => assert.match(relay.log(), line));
  }
});

test("what cannot work on the relay stops the start, with the importing line", async (t) => {
  const folder = scratch(t, {
    "map.json": '{\n  "a": 1,\n}',
    "hero.png": "",
    "util.ts": "export const a = 1;",
    "broken.ts": `${TYPES}let = = 1;`,
    "old.cjs": 'exports.later = () =>\n  require("fs");',
    "node_modules/server/index.js": '\nimport net from "net"; export default net;',
    "node_modules/oldserver/index.js": '\n\nmodule.exports = require("fs");',
  });
  for (const [line, reason] of [
    ['import fs from "node:fs"; fs;', /"node:fs" \(it is part of Node.* at rules\.ts:6:16\n\n +import fs from/],
    ['import "path";', /"path" \(it is part of Node.*rules\.ts:6/],
    ['const later = () => import("node:fs");', /"node:fs".*rules\.ts:6/],
    ['import "left-pad";', /"left-pad" \(no such package.*rules\.ts:6/],
    ['import "./nothing.js";', /no such file.*rules\.ts:6/],
    ['import "https://example.invalid/a.js";', /only files.*rules\.ts:6/],
    ['import "./hero.png";', /hero\.png is not JavaScript.*rules\.ts:6/],
    ['import { b } from "./util"; b;', /util\.ts has no export `b`.*rules\.ts:6/],
    ['import "./map.json";', /SyntaxError.*map\.json:3/],
    ['import "./broken";', /SyntaxError.*broken\.ts:6/],
    ['import "./old.cjs";', /"fs" \(it is part of Node.*old\.cjs:2/],
    ['import "server";', /"net" \(it is part of Node.*server\/index\.js:2[^]*rules\.ts:6/],
    ['import "oldserver";', /"fs" \(it is part of Node.*oldserver\/index\.js:3/],
    ['export * from "oldserver";', /name each.*rules\.ts:6/],
    ["(undefined as any).a;", /TypeError.*rules\.ts:6/],
  ]) {
    writeFiles(folder, { "rules.ts": `${TYPES}${line}\nexport default {};` });
    await assert.rejects(stage.extraRelay(["--game", "rules.ts"], { cwd: folder }), reason);
  }
});

test("running rules read no file: not by a computed import, and not their own", async (t) => {
  const folder = project(t, {
    "secret.js": "export default 'secret';",
    "value.js": "export default 'as at the start';",
    "rules.ts": `import value from "./value.js";
      const names = ["./secret.js", "secret.js", "node:fs", "baton-sandbox.js", "qjs:std"];
      const tries = await Promise.allSettled(names.map((name) => import(name)));
      export default { message: () => [value, ...tries.map(({ status }) => status)] };`,
  });
  const relay = await serve(folder);
  writeFiles(folder, { "value.js": "export default 'changed';" });
  const page = await stage.player("late", { url: relay.url });
  assert.deepEqual(await call(page, "ask"), ["as at the start", ...Array(5).fill("rejected")]);
});

test("--web serves TypeScript stripped, with a source map, and notices each change", async (t) => {
  const source = 'import { b } from "./b";\nexport const a: number = b;';
  const folder = scratch(t, { "a.ts": source, "b.js": "export const b = 1;" });
  const { url } = await stage.extraRelay(["--web", folder]);
  const get = (path, headers) => fetch(new URL(path, url), { headers, cache: "force-cache" });
  const first = await get("/a.ts?v=2");
  const [code, asCached] = [await first.text(), { "if-none-match": first.headers.get("etag") }];
  assert.equal(first.headers.get("content-type"), "text/javascript; charset=utf-8");
  assert.match(code, /from "\.\/b\.js";\nexport const a = b;/);
  assert.deepEqual((await (await get(/sourceMappingURL=(.*)/.exec(code)[1])).json()).sourcesContent, [source]);
  assert.equal((await get("/a.ts", asCached)).status, 304);

  renameSync(`${folder}/b.js`, `${folder}/b.ts`);
  assert.match(await (await get("/a.ts", asCached)).text(), /from "\.\/b\.ts"/);
  writeFiles(folder, { "a.ts": "\nlet = = 1;" });
  const broken = await get("/a.ts");
  assert.deepEqual([broken.status, /SyntaxError.*a\.ts:2/.test(await broken.text())], [500, true]);
});

test("--web leaves alone what a browser can load by itself, and gives away nothing private", async (t) => {
  const untouched = {
    "mapped.js": 'import "three"; import "three/addons/a.js"; import "./lib/global.js?v=1"; import "./baton.js";',
    "lib/global.js": 'if (typeof module === "object") module.exports = require("three"); else self.lib = 1;',
    "broken.js": "let = = 1;",
    "types.d.ts": "export type A = 1;",
    "video.ts": Buffer.from([0x47, 0x40, 0x11, 0x10, 0xff]),
    "climbs.js": 'import "../secret.js";',
  };
  const site = {
    ...untouched,
    "index.html": '<script type="importmap">{ "imports": { "three": "/a.js", "three/": "/a/" } }</script>',
    "node_modules/three/index.js": "export default 1;",
    "node_modules/three/addons/a.js": "export default 1;",
    ".hidden.json": '"SECRET"',
    ".pnpm/a.js": '"SECRET"',
  };
  const files = Object.fromEntries(Object.entries(site).map(([name, content]) => [`site/${name}`, content]));
  const folder = scratch(t, { ...files, "secret.js": 'module.exports = "SECRET";' });
  symlinkSync("../secret.js", `${folder}/site/link.js`);
  const relay = await startRelay(["--web", `${folder}/site`]);
  atEnd(t, () => relay.stop());
  for (const [name, content] of Object.entries(untouched)) {
    assert.deepEqual(
      Buffer.from(await (await fetch(`${relay.url}/${name}`)).arrayBuffer()),
      Buffer.from(content),
      name,
    );
  }
  for (const path of [
    ".hidden.json?baton-require",
    "link.js?baton-require",
    ".pnpm/a.js",
    "baton-dev.js",
    "baton-dev",
  ]) {
    assert.equal((await fetch(`${relay.url}/${path}`)).status, 404, path);
  }
  assert.equal(await (await fetch(relay.url)).text(), site["index.html"]);
});
