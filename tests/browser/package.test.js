// What scripts/release packs: the archive, and the npm package as a new project installs it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { createServer } from "vite";
import { atEnd } from "./harness/cleanup.js";
import { binary, eventually, until, useStage } from "./harness/index.js";
import { blocksOf, root, run, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();
const readme = blocksOf("package/README.md");
const [dist, app] = [scratch({ after }), scratch({ after }, { "package.json": '{ "type": "module" }' })];
const packed = (ending) => `${dist}/${readdirSync(dist).find((name) => name.endsWith(ending))}`;

/** The README's code, aimed at this test's relay. */
const aimed = (code) => code.replaceAll("localhost:9001", `127.0.0.1:${stage.relay.port}`);

before(async () => {
  await run(`${root}scripts/release`, [dist], { env: { ...process.env, BATON_BIN: binary } });
  await run("npm", ["install", "--prefer-offline", "--no-audit", "--no-fund", packed(".tgz")], { cwd: app });
});

test("the archive holds a binary that runs, and the sums are right", async (t) => {
  const folder = scratch(t);
  await run("tar", ["-xzf", packed(".tar.gz"), "--strip-components=1", "-C", folder]);
  assert.deepEqual(readdirSync(folder).sort(), ["LICENSE", "README.md", "baton", "docs", "examples"]);
  await run("./baton", ["new", "game"], { cwd: folder });
  assert.ok(readdirSync(`${folder}/game`).includes("index.html"));
  const sums = [".tar.gz", ".tgz"].map((ending) =>
    createHash("sha256")
      .update(readFileSync(packed(ending)))
      .digest("hex"),
  );
  assert.deepEqual(readFileSync(`${dist}/SHA256SUMS`, "utf8").match(/^\w+/gm), sums);
});

test("the README's TypeScript compiles and runs in Node, and mistakes do not compile", async () => {
  const mistakes = `
    import { overlay } from "baton-client/overlay";
    const same: typeof room = await overlay(Promise.resolve(room));
    export function mistakes() {
      // @ts-expect-error a field that the game does not have
      same.me.set({ z: 1 });
      // @ts-expect-error the wrong type
      room.me.set({ x: "1" });
      // @ts-expect-error not a room
      overlay("cursors");
    }
    const rules = { join: (_, player) => player.set({ x: 3 }) } satisfies import("baton-client").Rules<Game>;
    const alone = await join<Game>("alone", { offline: true, rules });
    await new Promise<void>((done) => alone.onFrame(() => alone.me.state.x === 3 && done()));
    await Promise.all([room.leave(), alone.leave()]);`;
  writeFiles(app, { "game.ts": aimed(readme.game) + mistakes });
  for (const [module, resolution] of [
    ["esnext", "bundler"],
    ["nodenext", "nodenext"],
  ]) {
    const flags = ["--strict", "--target", "es2022", "--module", module, "--moduleResolution", resolution];
    await run(`${root}node_modules/.bin/tsc`, [...flags, "game.ts"], { cwd: app });
  }
  assert.equal((await run(process.execPath, ["game.js"], { cwd: app })).stdout, "[ 10 ]\n");
});

test("the guide's tests pass under node --test, in a project without React", async () => {
  const blocks = blocksOf("docs/guide/testing.md");
  writeFiles(app, blocks);
  const tests = Object.keys(blocks).filter((name) => name.endsWith(".test.js"));
  // With this variable, which the present run has set, they would report to it in binary.
  const options = { cwd: app, env: { ...process.env, NODE_TEST_CONTEXT: undefined } };
  assert.match((await run(process.execPath, ["--test", ...tests], options)).stdout, /pass 4\n. fail 0/);
  assert.ok(!readdirSync(`${app}/node_modules`).includes("react"));

  writeFiles(app, { "rules.js": blocks["rules.js"].replace("from.add(", "form.add(") });
  const failure = { code: 1, stdout: /The rules failed: ReferenceError: form is not defined.*rules\.js:11/ };
  await assert.rejects(run(process.execPath, ["--test", "rules.test.js"], options), failure);
});

function writeViteApp(url) {
  writeFiles(app, {
    "index.html": '<!doctype html><script type="module" src="/main.js"></script>',
    "main.js": `
      import { join } from "baton-client";
      import { overlay } from "baton-client/overlay";
      const rules = { join: (world, player) => player.set({ x: 10 * player.slot }) };
      globalThis.room = await overlay(join("vite", { rules, url: ${JSON.stringify(url)} }));`,
  });
}

/** Hosted rules need all four of the library's files. */
async function twoPlay(url) {
  for (const page of [await stage.open(url), await stage.open(url)]) {
    await until(page, () => globalThis.room?.players.map((player) => player.state.x).join() === "10,20");
    await page.getByText("Network: live").waitFor();
  }
}

test("it works in Vite's development server", async (t) => {
  writeViteApp(stage.relay.url);
  const vite = await createServer({ root: app, logLevel: "error", server: { host: "127.0.0.1", port: 0 } });
  atEnd(t, () => vite.close());
  const [url] = (await vite.listen()).resolvedUrls.local;
  await twoPlay(url);

  // The default address is only noted: whatever is on that port is not this test's.
  writeFiles(app, { "default.html": '<script type="module">import { join } from "baton-client"; join("a");</script>' });
  const page = await stage.open("about:blank");
  const asked = [];
  await page.routeWebSocket(/\/ws\?/, (socket) => asked.push(socket.url()));
  await page.goto(`${url}default.html`);
  assert.equal(await eventually(() => asked[0]), "ws://127.0.0.1:9001/ws?room=a&webtransport");
});

test("Vite's build works under --web", async () => {
  writeViteApp();
  await run(`${root}node_modules/.bin/vite`, ["build"], { cwd: app, env: { ...process.env, NODE_ENV: "production" } });
  assert.ok(readdirSync(`${app}/dist/assets`).some((name) => name.endsWith(".wasm")));
  await twoPlay((await stage.extraRelay(["--web", `${app}/dist`])).url);
});
