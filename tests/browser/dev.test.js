// `baton dev`: what a save does to running rooms and open pages.

import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { renameSync, rmSync } from "node:fs";
import { test } from "node:test";
import WebSocket from "ws";
import { binary, eventually, SLOW_RELOADS, until, useStage } from "./harness/index.js";
import { startProgram } from "./harness/programs.js";
import { editFile, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();

const RULES = `import type { Rules } from "/baton.js";
import { PRIZE } from "./src/prize";

export default {
  hz: 60,
  open(world) { world.state.opened = (world.state.opened ?? 0) + 1; },
  join(world, player) { player.set({ score: 0, x: 0 }); },
  move(state, input, dt) { state.x += (input.dx ?? 0) * dt; state.prize = PRIZE; },
  message(world, from, name, payload) {
    if (name === "win") from.add("score", PRIZE);
    if (name === "log") console.log(payload);
    if (name === "throw") throw new Error(payload);
    return { prize: PRIZE, score: from.state.score, opened: world.state.opened };
  },
} satisfies Rules;`;

const game = (predicts) => `import { join } from "/baton.js";
import { label } from "./src/label";
${predicts ? 'import rules from "./rules";' : "const rules = undefined;"}
const room = await join(null, { rules });
room.on("error", () => {});
sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1;
Object.assign(globalThis, { room, rules, label, loads: Number(sessionStorage.loads) });`;

/** Starts `baton dev` in a new project. A file that is `undefined` is left out. */
async function develop(t, { predicts = false, files = {}, flags = [] } = {}) {
  const all = {
    "index.html": '<!doctype html><title>One</title><script type="module" src="game.ts"></script>',
    "game.ts": game(predicts),
    "rules.ts": RULES,
    "src/prize.ts": "export const PRIZE: number = 1;",
    "src/label.ts": 'export const label: string = "first";',
    ...files,
  };
  const folder = scratch(t, Object.fromEntries(Object.entries(all).filter(([, text]) => text !== undefined)));
  const relay = await stage.extraRelay(["dev", ...SLOW_RELOADS, ...flags], { cwd: folder });
  return {
    folder,
    relay,
    async open() {
      const page = await stage.open(relay.url);
      await loaded(page, 1);
      return page;
    },
    edit: (name, from, to) => editFile(folder, name, from, to),
    printed: (pattern) => eventually(() => pattern.test(relay.log())).catch(() => assert.match(relay.log(), pattern)),
  };
}

/** Waits for something in a page that may be reloading. */
const settled = (page, check, arg) => eventually(() => page.evaluate(check, arg).catch(() => false), String(check));
const loaded = (page, count) => settled(page, (count) => globalThis.loads === count, count);
const call = (page, name, payload) => page.evaluate(([name, payload]) => room.call(name, payload), [name, payload]);
const seat = (page) => page.evaluate(() => [room.name, room.me.id, room.me.state.score]);
const prizeIs = (page, prize) => settled(page, async (prize) => (await room.call("ask")).prize === prize, prize);
const alert = (page) => page.getByRole("alert");

test("saved rules go into running rooms, however they are saved, and a page without them does not reload", async (t) => {
  const { folder, open, edit } = await develop(t);
  const [ann, bo] = [await open(), await open()];
  await call(ann, "win");
  const saves = [
    () => writeFiles(folder, { "src/prize.ts": "export const PRIZE: number = 2;" }),
    // As editors do that never leave half a file.
    () => {
      writeFiles(folder, { "src/.prize.tmp": "export const PRIZE = 3;" });
      renameSync(`${folder}/src/.prize.tmp`, `${folder}/src/prize.ts`);
    },
    // As Vim does.
    () => {
      renameSync(`${folder}/src/prize.ts`, `${folder}/src/prize.ts~`);
      writeFiles(folder, { "src/prize.ts": "export const PRIZE = 4;" });
    },
    () =>
      edit("rules.ts", '"./src/prize"', '"./other/prize"') ??
      writeFiles(folder, { "other/prize.js": "export const PRIZE = 5;" }),
    // As a checkout does.
    () => {
      rmSync(`${folder}/other`, { recursive: true });
      writeFiles(folder, { "other/prize.js": "export const PRIZE = 6;" });
    },
    () => writeFiles(folder, { "other/prize.js": "export const PRIZE = 7;" }),
  ];
  for (const [index, save] of saves.entries()) {
    save();
    await prizeIs(bo, index + 2);
  }
  assert.deepEqual(await call(ann, "win"), { prize: 7, score: 8, opened: 1 });
  assert.deepEqual(await ann.evaluate(() => [globalThis.loads, room.players.length]), [1, 2]);
  const late = await stage.player("another room", { url: ann.url() });
  assert.equal((await call(late, "ask")).prize, 7);
});

test("a page that predicts reloads into its seat with the new rules, at a new rate too", async (t) => {
  const { open, edit } = await develop(t, { predicts: true });
  const [ann, bo] = [await open(), await open()];
  await call(ann, "win");
  await until(ann, () => room.me.state.score === 1);
  const before = await seat(ann);
  const walk = async () => {
    const from = await ann.evaluate(() => (room.input({ dx: 10 }), room.me.confirmed.x));
    await until(bo, (from) => room.players[0].state.x > from + 2, from);
  };
  await walk();
  edit("src/prize.ts", "1", "10");
  edit("rules.ts", "hz: 60", "hz: 10");
  for (const page of [ann, bo]) await settled(page, () => globalThis.rules?.hz === 10);
  await walk();
  assert.deepEqual(await seat(ann), before);
  assert.deepEqual(await ann.evaluate(() => [room.me.state.prize, room.me.confirmed.prize]), [10, 10]);
});

test("a saved page file reloads the pages into their seats, and another file does not", async (t) => {
  const { folder, open, edit, printed } = await develop(t);
  const [ann, bo] = [await open(), await open()];
  await call(bo, "win");
  await until(bo, () => room.me.state.score === 1);
  const before = [await seat(ann), await seat(bo)];

  writeFiles(folder, { "notes.txt": "", ".game.ts.swp": "", "src/unused.ts": "let = = 1" });
  edit("src/prize.ts", "1", "2");
  await printed(/Reloaded rules\.ts/);
  await call(ann, "log", "after the swap");
  await ann.getByText("after the swap").waitFor();
  assert.equal(await ann.evaluate(() => globalThis.loads), 1);

  edit("src/label.ts", "first", "second");
  for (const page of [ann, bo]) await settled(page, () => globalThis.label === "second");
  edit("index.html", "One", "Two");
  for (const page of [ann, bo]) await settled(page, () => document.title === "Two" && !!globalThis.room);
  assert.deepEqual([await seat(ann), await seat(bo)], before);
});

test("a broken save shows its line and leaves the game running, until the next good one", async (t) => {
  const { open, edit, printed } = await develop(t, { predicts: true });
  const ann = await open();
  await call(ann, "win");
  await until(ann, () => room.me.state.score === 1);
  const before = await seat(ann);
  let loads = 1;
  for (const [name, from, to, shown] of [
    ["rules.ts", "hz: 60,", "hz: 60 60,", /SyntaxError.*rules\.ts:5:\d+\s+hz: 60 60,/],
    ["src/prize.ts", "export", 'import "node:fs";\nexport', /"node:fs".*src\/prize\.ts:1/],
    ["src/prize.ts", "= 1", "=\n  missing.value", /missing is not defined.*src\/prize\.ts:2/],
    ["rules.ts", "hz: 60,", "hz: 60, room: { maxPlayers: 1e6 },", /room.*players/i],
    ["rules.ts", "hz: 60,", "hz: 60, tick() { for (;;); },", /without a break.*rules\.ts:5/],
    ["rules.ts", "hz: 60,", 'hz: 60, version: 2, migrate() { throw new Error("no way"); },', /no way.*rules\.ts:5/],
    ["src/label.ts", "export", "\n\nexport export", /SyntaxError.*src\/label\.ts:3/],
    ["game.ts", "./src/label", "./src/lable", /no such file.*game\.ts:2/],
    ["game.ts", "./src/label", "labels", /no such package.*game\.ts:2/],
  ]) {
    edit(name, from, to);
    await alert(ann).getByText(shown).waitFor();
    await printed(shown);
    assert.deepEqual([(await call(ann, "ask")).prize, await ann.evaluate(() => globalThis.loads)], [1, loads]);
    edit(name, to, from);
    await loaded(ann, ++loads);
    assert.deepEqual([await alert(ann).count(), await seat(ann)], [0, before]);
  }
});

test("a broken script holds no page back once nothing imports it", async (t) => {
  const { open, edit } = await develop(t);
  const ann = await open();
  edit("src/label.ts", "export", "export export");
  await alert(ann).waitFor();
  edit("game.ts", 'import { label } from "./src/label"', 'const label = "inline"');
  await settled(ann, () => globalThis.label === "inline");
});

test("a new version migrates the running room, and its pages come back to their seats", async (t) => {
  const { open, edit } = await develop(t, { predicts: true });
  const ann = await open();
  const [name, id] = await seat(ann);
  edit("rules.ts", "hz: 60,", 'version: 2, migrate(world) { for (const p of world.players) p.add("score", 100); },');
  await loaded(ann, 2);
  assert.deepEqual(await seat(ann), [name, id, 100]);
});

test("the rules' exceptions and log show in the terminal and over the page, as text", async (t) => {
  const { open, edit, printed } = await develop(t);
  const ann = await open();
  const inConsole = ann.waitForEvent("console", (line) => line.text().includes("<b>hello</b>"));
  await call(ann, "log", "<b>hello</b>");
  await Promise.all([ann.getByRole("log").getByText("<b>hello</b>").waitFor(), printed(/<b>hello<\/b>/), inConsole]);

  await assert.rejects(call(ann, "throw", "<i>oops</i>"));
  const shown = /<i>oops<\/i>\s+at message \(rules\.ts:12/;
  await Promise.all([alert(ann).getByText(shown).waitFor(), printed(shown)]);
  edit("src/prize.ts", "1", "2");
  await alert(ann).waitFor({ state: "hidden" });

  await assert.rejects(call(ann, "throw", "the page's fault"));
  await alert(ann).waitFor();
  edit("src/label.ts", "first", "second");
  await loaded(ann, 2);
  await call(ann, "log", "reloaded");
  await ann.getByText("reloaded").waitFor();
  assert.equal(await alert(ann).count(), 0);
});

test("a package that only some page's import map knows is no mistake", async (t) => {
  const page = `<script type="importmap">{ "imports": { "labels": "./src/label.ts" } }</script>
    <script type="module" src="game.ts"></script>`;
  const files = { "other.html": page, "game.ts": game(false).replace("./src/label", "labels") };
  const { relay, edit } = await develop(t, { files });
  const ann = await stage.open(`${relay.url}/other.html`);
  await loaded(ann, 1);
  edit("src/label.ts", "first", "second");
  await settled(ann, () => globalThis.label === "second");
});

test("r resets the rooms, stored ones too, and the inspector is where it says", async (t) => {
  const { open, relay, printed } = await develop(t, { flags: ["--state", "rooms", "--checkpoint-interval", "50"] });
  const [ann, bo] = [await open(), await open()];
  await call(ann, "win");
  relay.press("r");
  for (const page of [ann, bo]) await loaded(page, 2);
  await until(ann, () => room.players.length === 2);
  assert.deepEqual(await call(ann, "ask"), { prize: 1, score: 0, opened: 1 });
  await printed(/Resetting the rooms/);
  assert.equal((await fetch(/inspector is at (\S+)/.exec(relay.log())[1])).status, 200);
});

test("rules may come, be broken from the start, lack a package, and go", async (t) => {
  const { folder, open, relay } = await develop(t, { files: { "rules.ts": undefined } });
  const ann = await open();
  const modeIs = (mode) => settled(ann, (mode) => globalThis.room?.mode === mode && room.status === "live", mode);
  await modeIs("none");
  writeFiles(folder, { "rules.js": 'import prize from "prizes";\nexport default { message: () => ({ prize }) };' });
  await alert(ann).getByText("no such package").waitFor();
  writeFiles(folder, { "node_modules/prizes/index.js": "module.exports = 9;" });
  await modeIs("dedicated");

  rmSync(`${folder}/rules.js`);
  await alert(ann).getByText("rules.js is gone").waitFor();
  await prizeIs(ann, 9);
  relay.press("r");
  await modeIs("none");
});

test("it starts with broken rules, and a page that was opened on them recovers", async (t) => {
  const { relay, edit } = await develop(t, { predicts: true, files: { "rules.ts": RULES.replace("60", "60 60") } });
  const ann = await stage.open(relay.url);
  await alert(ann).getByText("rules.ts:5").waitFor();
  edit("rules.ts", "60 60", "60");
  await loaded(ann, 1);
  assert.equal(await ann.evaluate(() => room.mode), "dedicated");
});

test("what worked under dev deploys as it is", async (t) => {
  const { folder, relay } = await develop(t, { predicts: true });
  await relay.stop();
  const { url } = await stage.extraRelay(["--web", ".", "--game", "rules.ts"], { cwd: folder });
  const ann = await stage.open(url);
  await loaded(ann, 1);
  assert.deepEqual([(await call(ann, "win")).score, await ann.locator("baton-dev").count()], [1, 0]);
});

test("another site's page is told nothing", async (t) => {
  const { relay } = await develop(t);
  const [error] = await once(new WebSocket(`${relay.url}/baton-dev`, { origin: "https://other.example" }), "error");
  assert.match(error.message, /403/);
  // The same site, once it has pointed its name at this machine.
  const headers = { host: `other.example:${relay.port}`, origin: `http://other.example:${relay.port}` };
  for (const path of ["/baton-dev", "/index.html"]) {
    const [response] = await once(get(relay.url + path, { headers }), "response");
    assert.equal(response.resume().statusCode, 403);
  }
});

test("it listens on loopback even where $PORT is set", async (t) => {
  const dev = startProgram(t, binary, ["dev", "--port", "0"], { cwd: scratch(t), env: { ...process.env, PORT: "0" } });
  assert.match(await eventually(() => dev.lines()[0]), /Open http:\/\/127\.0\.0\.1:/);
});

test("each of several games reloads by itself, and a single game answers to any name", async (t) => {
  const rules = (answer) => `export default { message: () => ${answer} };`;
  const files = { "go.js": rules(1), "chess.js": rules(2) };
  const several = await develop(t, { files, flags: ["--game", "go=go.js", "--game", "chess=chess.js"] });
  const page = await stage.open();
  const ask = (url, game) =>
    page.evaluate(
      async ([url, game]) => {
        const room = await baton.join("main", { url, game });
        return room.call("ask").finally(() => room.leave());
      },
      [url, game],
    );
  several.edit("go.js", "1", "3");
  await eventually(async () => (await ask(several.relay.url, "go")) === 3);
  assert.equal(await ask(several.relay.url, "chess"), 2);
  assert.doesNotMatch(several.relay.log(), /Reloaded chess/);
  assert.equal((await ask((await develop(t)).relay.url, "chess")).prize, 1);

  await page.evaluate(
    (url) => Promise.all(["go", "chess"].map((game) => baton.join("main", { url, game }))),
    several.relay.url,
  );
  const inspector = await stage.open(`${several.relay.url}/inspect#main&game=go`);
  await inspector.locator("#room-name").getByText("go › main").waitFor();
  await inspector.locator("#rooms").getByText("chess › main").click();
  await inspector.locator("#room-name").getByText("chess › main").waitFor();
});
