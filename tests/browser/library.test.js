// How the library is delivered: headers, size, and use from Node.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { downloadLibrary } from "./harness/download.js";
import { join, useStage } from "./harness/index.js";
import { root } from "./harness/scratch.js";

const stage = useStage();

const BUDGET_BYTES = 91_000;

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
  const [packed, plain] = [await get("br, GZIP"), await get("gzip;q=0")];
  assert.deepEqual(
    [packed, plain].map((response) => response.headers.get("content-encoding")),
    ["gzip", null],
  );
  assert.equal(await packed.text(), await plain.text());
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
    const bytes = Number((await request.response()).headers()["content-length"]);
    t.diagnostic(`${new URL(request.url()).pathname}: ${bytes} bytes`);
    total += bytes;
  }
  assert.equal(requests.length, 2);
  assert.ok(total <= BUDGET_BYTES, `${total} bytes`);
});

test("no wasm module names a folder of the machine that built it", async () => {
  for (const name of ["baton.wasm", "baton-predict.wasm", "baton-host.wasm", "baton-test.wasm", "demo/baton-demo.wasm"]) {
    const bytes = Buffer.from(await (await fetch(`${stage.relay.url}/${name}`)).arrayBuffer());
    assert.ok(bytes.includes("src/"), `${name} has panic locations`);
    const folders = [homedir(), root, process.env.CARGO_HOME, process.env.RUSTUP_HOME].filter(Boolean);
    for (const folder of folders) assert.ok(!bytes.includes(resolve(folder) + sep), `${name} names ${folder}`);
  }
});

test("it runs in Node, which exits once every room is left", async (t) => {
  const library = await downloadLibrary(stage.relay.url);
  t.after(library.remove);
  const script = `
    import { join } from "${library.entry}";
    const url = "${stage.relay.url}";
    const [ann, bo, alone] = [await join("node", { url }), await join("node", { url }), await join("x", { offline: true })];
    ann.me.set({ x: 4, y: 2 });
    await new Promise((resolve) => bo.onFrame(() => bo.players[0].view.x === 4 && resolve()));
    console.log(bo.players.length, alone.mode);
    await Promise.all([ann.leave(), bo.leave(), alone.leave()]);`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], {
    timeout: 60_000,
  });
  assert.equal(stdout, "2 standalone\n");
});
