// Deploys of rules with another `version`, on a real relay: the examples of docs/guide/upgrades.md, and the starter.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { binary, eventually, join, lastingPort, until, useStage } from "./harness/index.js";
import { blocksOf, run, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();
const blocks = blocksOf("docs/guide/upgrades.md");

const FIRST = "export default { join: (world, player) => player.set({ gold: 7 }) };";

/** A relay on `folder`. `deploy` stops it, writes some files and starts it again. */
async function serve(folder, rules = "rules.js") {
  const start = (port) => stage.extraRelay(["--web", ".", "--game", rules, "--state", ".rooms"], { cwd: folder, port });
  let relay = await start(await lastingPort());
  return {
    url: relay.url,
    log: () => relay.log(),
    async deploy(files) {
      await relay.stop();
      writeFiles(folder, files);
      relay = await start(relay.port);
    },
  };
}

const PAGE = `<script type="module">${blocks.reload}globalThis.room = room;</script>`;

/** Reads a page that may be in the middle of a reload. */
const after = (page, check) => eventually(() => page.evaluate(check).catch(() => false), String(check));

test("a deploy migrates the room, and an open page reloads into its seat", async (t) => {
  const relay = await serve(scratch(t, { "index.html": PAGE, "rules.js": FIRST }));
  const [ann, watcher] = [await stage.open(relay.url), await stage.player("market", { url: relay.url })];
  const id = await until(ann, () => globalThis.room?.me.id);
  await relay.deploy({ "rules.js": blocks["rules.js"] });

  const reloaded = () => globalThis.room?.resumed && [room.me.id, room.me.state];
  assert.deepEqual(await after(ann, reloaded), [id, { purse: 700 }]);
  await until(watcher, () => room.status === "live" && room.me.state.purse === 700 && room.players.length === 2);
});

test("rules that cannot take a room leave its checkpoint for better ones", async (t) => {
  const folder = scratch(t, { "rules.js": FIRST.replace("{", "{ version: 2,").replace("gold", "purse") });
  const relay = await serve(folder);
  const ann = await stage.player("market", { url: relay.url });
  await ann.evaluate(() => void room.on("error", ({ code }) => seen.push(code)));
  const saved = () => readdirSync(`${folder}/.rooms`).map((name) => [name, readFileSync(`${folder}/.rooms/${name}`)]);
  const broken = blocks["rules.js"].replace("*= 100;", "*= 100;\n      state.purse.cents.round();");
  let checkpoint;
  for (const [rules, logged] of [
    [broken, /cannot go from version 2 to 3: TypeError.*rules\.js:11/],
    [FIRST, /cannot go from version 2 to 1: it is newer than the rules/],
  ]) {
    await relay.deploy({ "rules.js": rules });
    checkpoint ??= saved();
    assert.equal(await until(ann, () => seen[0]), "rules");
    await assert.rejects(join(ann, "market", { url: relay.url }), /the room's rules failed/);
    await eventually(() => logged.test(relay.log()));
  }
  await relay.deploy({ "rules.js": blocks["rules.js"] });
  assert.deepEqual(saved(), checkpoint);
  await join(ann, "market", { url: relay.url });
  assert.deepEqual(await ann.evaluate(() => [room.resumed, room.me.state]), [true, { purse: 700 }]);
});

test("the starter reloads itself for a new version, and only once if its own files are late", async (t) => {
  const folder = scratch(t);
  await run(binary, ["new", folder]);
  const original = readFileSync(`${folder}/rules.js`, "utf8");
  const upgrade = "migrate(world) { for (const { state } of world.players) state.score += 1000; },";
  const of = (version) => original.replace("export default {", `export default { version: ${version}, ${upgrade}`);
  writeFiles(folder, { "relay.js": original });
  const relay = await serve(folder, "relay.js");
  const ann = await stage.open(relay.url);
  const id = await until(ann, () => globalThis.room?.me.id);
  let loads = 0;
  ann.on("load", () => loads++);

  await relay.deploy({ "rules.js": of(2), "relay.js": of(2) });
  assert.equal(await after(ann, () => globalThis.room?.me.state.score >= 1000 && room.me.id), id);

  await relay.deploy({ "relay.js": of(3) });
  await ann.getByRole("alert").getByText("rules are of version 3, and this player's of version 2").waitFor();
  await ann.getByText("Could not join").waitFor();
  assert.equal(loads, 2);
  stage.takeErrors();
});
