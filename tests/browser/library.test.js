// How the library is delivered: headers, size, and use from Node.

import assert from "node:assert/strict";
import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import { test } from "node:test";
import { atEnd } from "./harness/cleanup.js";
import { downloadLibrary } from "./harness/download.js";
import { eventually, join, useStage } from "./harness/index.js";
import { root, run } from "./harness/scratch.js";

const stage = useStage();

const BUDGET_BYTES = 90_000;

test("the library's files are typed, open to any origin, and revalidated", async () => {
  const types = { "baton.js": /javascript/, "baton.wasm": /^application\/wasm$/, "baton.d.ts": /typescript/ };
  for (const [name, type] of Object.entries(types)) {
    const url = `${stage.relay.url}/${name}`;
    const { headers } = await fetch(url, { method: "HEAD" });
    assert.match(headers.get("content-type"), type);
    assert.equal(headers.get("access-control-allow-origin"), "*");
    assert.equal((await fetch(url, { headers: { "if-none-match": headers.get("etag") } })).status, 304);
  }
  const get = (coding) => fetch(`${stage.relay.url}/baton.js`, { headers: { "accept-encoding": coding } });
  const answers = await Promise.all(["gzip, deflate, br", "br;q=0, GZIP", "gzip;q=0"].map(get));
  assert.deepEqual(
    answers.map((response) => response.headers.get("content-encoding")),
    ["br", "gzip", null],
  );
  assert.equal(new Set(await Promise.all(answers.map((response) => response.text()))).size, 1);
});

const skip = process.env.BATON_WASM !== "release" && "build the relay and run the tests with BATON_WASM=release";

test("all that an online join fetches fits the budget", { skip }, async (t) => {
  const page = await stage.open("about:blank");
  const requests = [];
  page.on("request", (request) => request.url().startsWith(stage.relay.url) && requests.push(request));
  await page.goto(stage.site.url);
  await join(page, "size");
  let total = 0;
  for (const request of requests) {
    // A browser asks for brotli only over https and from localhost, so the budget is for gzip.
    const { headers } = await fetch(request.url(), { method: "HEAD", headers: { "accept-encoding": "gzip" } });
    const bytes = Number(headers.get("content-length"));
    assert.ok(bytes > 0);
    t.diagnostic(`${new URL(request.url()).pathname}: ${bytes} bytes`);
    total += bytes;
  }
  assert.equal(requests.length, 2);
  assert.ok(total <= BUDGET_BYTES, `${total} bytes`);
});

test("no wasm module names a folder of the machine that built it", async () => {
  for (const name of [
    "baton.wasm",
    "baton-predict.wasm",
    "baton-host.wasm",
    "baton-test.wasm",
    "demo/baton-demo.wasm",
  ]) {
    const bytes = Buffer.from(await (await fetch(`${stage.relay.url}/${name}`)).arrayBuffer());
    assert.ok(bytes.includes("src/"), `${name} has panic locations`);
    const folders = [homedir(), root, process.env.CARGO_HOME, process.env.RUSTUP_HOME].filter(Boolean);
    for (const folder of folders) assert.ok(!bytes.includes(resolve(folder) + sep), `${name} names ${folder}`);
  }
});

test("it runs in Node, which exits once every room is left", async (t) => {
  const library = await downloadLibrary(stage.relay.url);
  atEnd(t, library.remove);
  const script = `
    import { join } from "${library.entry}";
    const url = "${stage.relay.url}";
    const [ann, bo, alone] = [await join("node", { url }), await join("node", { url }), await join("x", { offline: true })];
    ann.me.set({ x: 4, y: 2 });
    await new Promise((resolve) => bo.onFrame(() => bo.players[0].view.x === 4 && resolve()));
    console.log(bo.players.length, alone.mode);
    await Promise.all([ann.leave(), bo.leave(), alone.leave()]);`;
  const { stdout } = await run(process.execPath, ["--input-type=module", "-e", script], { timeout: 60_000 });
  assert.equal(stdout, "2 standalone\n");
});

test("a bad link's code is fetched when one is first asked for", async () => {
  const [page, fetched] = [await stage.open(), []];
  page.on("request", (request) => fetched.push(new URL(request.url()).pathname));
  await join(page, "link");
  await page.evaluate(() => room.setLink({}));
  assert.ok(!fetched.includes("/baton-link.js"));
  await page.evaluate(() => {
    room.handle("echo", () => true);
    room.setLink({ lag: 300 });
    globalThis.trip = async (began = performance.now()) => (await room.call("echo")) && performance.now() - began;
  });
  await eventually(async () => (await page.evaluate(() => globalThis.trip())) >= 550);
  assert.ok(fetched.includes("/baton-link.js"));
});

test("the library names no package that a game's bundler would look for", async () => {
  const text = await (await fetch(`${stage.relay.url}/baton.js`)).text();
  const named = [...text.replace(/\/\*[^]*?\*\//g, "").matchAll(/\bimport\(\s*["`](.*?)["`]/g)].map(([, name]) => name);
  assert.ok(named.length > 0 && named.every((name) => name.startsWith("./")), `${named}`);
});
