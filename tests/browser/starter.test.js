// `baton new`, and the game that it writes.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { hasColour } from "./harness/canvas.js";
import { binary, eventually, lastingPort, SLOW_RELOADS, until, useStage } from "./harness/index.js";
import { editFile, root, run, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();

const SECOND_PLAYER = [237, 94, 156];

async function newGame(t) {
  const folder = `${scratch(t)}/games/my game`;
  const { stdout } = await run(binary, ["new", folder]);
  assert.ok(stdout.includes(`baton dev '${folder}'`), stdout);
  return folder;
}

/** Two pages that have found each other with no click. */
async function openTwo(flags) {
  const { url } = await stage.extraRelay(flags);
  const ann = await stage.open(url);
  await ann.getByText("1 playing").waitFor();
  const bo = await stage.open(url);
  for (const page of [ann, bo]) await page.getByText("2 playing").waitFor();
  await until(ann, () => room.players[1].state.x !== undefined);
  return [ann, bo];
}

/** Bo walks by keyboard, and Ann's canvas shows where he stops. */
async function walk(ann, bo) {
  const start = await ann.evaluate(() => room.players[1].state.x);
  const key = start < 400 ? "ArrowRight" : "a";
  await bo.keyboard.down(key);
  await until(ann, (start) => Math.abs(room.players[1].view.x - start) > 40, start);
  await bo.keyboard.up(key);
  await eventually(async () => hasColour(ann, await bo.evaluate(() => room.me.state), SECOND_PLAYER));
}

for (const mode of ["hosted", "dedicated"]) {
  test(`two players meet, walk and score (${mode})`, async (t) => {
    const folder = await newGame(t);
    const [ann, bo] = await openTwo([
      "--web",
      folder,
      ...SLOW_RELOADS,
      ...(mode === "dedicated" ? ["--game", `${folder}/rules.js`] : []),
    ]);
    assert.equal(await bo.evaluate(() => room.mode), mode);
    await bo.getByText(mode === "hosted" ? "in one player's browser" : "run on the relay").waitFor();
    await walk(ann, bo);

    const [score, coin] = await bo.evaluate(() => [room.me.state.score, room.entities[0].state]);
    const box = await bo.locator("canvas").boundingBox();
    await bo.mouse.move(box.x + (coin.x * box.width) / 800, box.y + (coin.y * box.width) / 800);
    await bo.mouse.down();
    await until(ann, (score) => room.players[1].state.score > score, score);
    await bo.mouse.up();

    await bo.reload();
    assert.equal(await until(bo, () => globalThis.room?.me.slot), 2);
    assert.ok((await bo.evaluate(() => room.me.state.score)) > score);
  });
}

test("under `baton dev`, a save of the rules changes the game and keeps the room and the score", async (t) => {
  const folder = await newGame(t);
  const [ann] = await openTwo(["dev", folder, ...SLOW_RELOADS]);
  const seat = () => ann.evaluate(() => [room.name, room.me.id]);
  const before = await seat();
  const scoreReaches = (least) =>
    eventually(() => ann.evaluate((least) => globalThis.room?.me.state.score >= least, least).catch(() => false));
  for (const [from, to] of [
    ["REACH = 24", "REACH = 2400"],
    ["REACH = 2400", "REACH = 0"],
  ]) {
    const reloaded = ann.waitForEvent("load");
    editFile(folder, "rules.js", from, to);
    await reloaded;
    await scoreReaches(100);
  }
  assert.deepEqual(await seat(), before);
});

test("a reload after an edit of the rules plays by the new ones", async (t) => {
  const folder = await newGame(t);
  const pages = await openTwo(["--web", folder]);
  writeFiles(folder, { "rules.js": readFileSync(`${folder}/rules.js`, "utf8").replace("i < 5", "i < 9") });
  for (const page of pages) {
    await page.reload();
    await until(page, () => globalThis.room?.entities.length === 9);
  }
  await pages[0].getByText("2 playing").waitFor();
});

async function reloadAndMeet(pages) {
  for (const page of pages) await page.reload();
  for (const page of pages) await page.getByText("2 playing").waitFor();
  assert.equal(new Set(await Promise.all(pages.map((page) => page.evaluate(() => room.name)))).size, 1);
}

for (const first of ["inviter", "guest"]) {
  test(`an invited tab plays on after an edit or a restart, when the ${first} reloads first`, async (t) => {
    const folder = await newGame(t);
    const relay = await stage.extraRelay(["--web", folder], { port: await lastingPort() });
    const ann = await stage.open(relay.url);
    await ann.getByText("1 playing").waitFor();
    const invite = async () => {
      const [bo] = await Promise.all([ann.context().waitForEvent("page"), ann.getByText("Invite a friend").click()]);
      await bo.getByText("2 playing").waitFor();
      return [bo, first === "inviter" ? [ann, bo] : [bo, ann]];
    };
    let [bo, pages] = await invite();
    // A player who is not the host fetches this after its join.
    await until(bo, () => performance.getEntriesByName(`${location.origin}/baton-host.wasm`).length);
    await relay.stop();
    await stage.extraRelay(["--web", folder], { port: relay.port });
    for (const page of pages) await page.getByText("Reload to play again").waitFor();
    await reloadAndMeet(pages);

    await bo.evaluate(() => room.leave());
    [bo, pages] = await invite();
    editFile(folder, "rules.js", "i < 5", "i < 9");
    await reloadAndMeet(pages);
    await until(bo, () => room.entities.length === 9);
  });
}

test("a reload runs the new code after rules are taken out, fields are edited, and rules are put back", async (t) => {
  const folder = await newGame(t);
  const pages = await openTwo(["--web", folder]);
  const afterEdit = async (from, to) => {
    editFile(folder, "game.js", from, to);
    await reloadAndMeet(pages);
    return pages[1].evaluate(() => [room.mode, room.me.state.x]);
  };
  const field = (max) => `fields: { player: { x: { min: 0, max: ${max} } } }`;
  assert.deepEqual(await afterEdit("{ rules }", `{ ${field(100)} }`), ["none", 100]);
  await pages[1].getByText("There are no rules").waitFor();
  assert.deepEqual(await afterEdit(field(100), field(200)), ["none", 200]);
  assert.equal((await afterEdit(field(200), "rules"))[0], "hosted");
});

test("a mistake in the game shows on its page", async (t) => {
  const folder = await newGame(t);
  const { url } = await stage.extraRelay(["--web", folder]);
  for (const [name, from, to, shown] of [
    ["game.js", "function draw() {", "function draw( {", /SyntaxError[^]*game\.js, line \d+/],
    ["rules.js", "open(world) {", "open(world {", /SyntaxError[^]*rules\.js, line \d+/],
    ["game.js", '"./rules.js"', '"./rulez.js"', /is missing/],
    ["game.js", "{ rules }", "{ rules, nmae: 1 }", /nmae/],
    ["rules.js", "finder = world", "finder = wrold", /wrold is not defined/],
  ]) {
    editFile(folder, name, from, to);
    const page = await stage.open(url);
    await page.getByRole("alert").getByText(shown).waitFor();
    await page.close();
    editFile(folder, name, to, from);
  }
  stage.takeErrors();
});

test("the rules are optional", async (t) => {
  const folder = await newGame(t);
  const game = readFileSync(`${folder}/game.js`, "utf8");
  writeFiles(folder, { "game.js": game.replace(/import rules.*/, "").replace("{ rules }", "{}") });
  rmSync(`${folder}/rules.js`);
  const [ann, bo] = await openTwo(["--web", folder]);
  assert.equal(await bo.evaluate(() => room.mode), "none");
  await walk(ann, bo);
});

test("an editor finds the types, and they hold", async (t) => {
  const folder = await newGame(t);
  await run(`${root}node_modules/.bin/tsc`, ["--project", `${folder}/jsconfig.json`, "--checkJs", "--strict"]);
});

test("new keeps other files, and overwrites none", async (t) => {
  const folder = scratch(t, { "a/notes.txt": "mine", "b/rules.js": "mine", c: "mine" });
  await run(binary, ["new", "."], { cwd: `${folder}/a` });
  assert.ok(["notes.txt", "index.html"].every((name) => readdirSync(`${folder}/a`).includes(name)));
  await assert.rejects(run(binary, ["new", `${folder}/b`]), { code: 1, stderr: /rules\.js already exists/ });
  assert.deepEqual([readdirSync(`${folder}/b`), readFileSync(`${folder}/b/rules.js`, "utf8")], [["rules.js"], "mine"]);
  await assert.rejects(run(binary, ["new", `${folder}/c`]), { code: 1, stderr: /cannot make the folder/ });
});
