// Follows docs/tutorial.md: its files and its commands, taken from the Markdown.

import assert from "node:assert/strict";
import { test } from "node:test";
import { hasColour } from "./harness/canvas.js";
import { eventually, lastingPort, until, useStage } from "./harness/index.js";
import { blocksOf, scratch, writeFiles } from "./harness/scratch.js";

const stage = useStage();
const blocks = blocksOf("docs/tutorial.md");

const [WHITE, RED] = [
  [255, 255, 255],
  [255, 0, 0],
];

/** One step's `game.js`. A line is added, which lets the test see the room and the step. */
const game = (step) => `${blocks[`${step}/game.js`]}Object.assign(globalThis, { room, step: "${step}" });`;

/** The folder as it is at the end. */
function write(t, edit = (code) => code) {
  const files = Object.fromEntries(["index.html", "draw.js", "rules.js"].map((name) => [`tag/${name}`, blocks[name]]));
  return scratch(t, { ...files, "tag/game.js": edit(game("ruled")) });
}

/** Runs one of the commands in `folder`, on a port of the test's choosing. */
function start(folder, command, port) {
  const words = blocks[command].trim().split(" ");
  return stage.extraRelay(words.slice(words.indexOf("baton") + 1), { cwd: folder, port });
}

async function open(url) {
  const page = await stage.open(url);
  await until(page, () => !!globalThis.room);
  return page;
}

const openTwo = async (url) => [await open(url), await open(url)];

/** Ann is "it", catches Bo, and both pages draw that. */
async function playTag(ann, bo) {
  const place = { x: 400, y: 300 };
  await ann.mouse.move(80, 100);
  await bo.mouse.move(place.x, place.y);
  await eventually(async () => (await hasColour(ann, place, WHITE)) && hasColour(bo, { x: 80, y: 100 }, RED));
  await ann.mouse.move(place.x - 15, place.y);
  await until(ann, () => room.shared.state.it !== room.me.id);
  await ann.mouse.move(80, 100);
  // Until she is away, he could catch her again.
  await eventually(() => hasColour(bo, { x: 80, y: 100 }, WHITE));
  for (const page of [ann, bo]) await eventually(() => hasColour(page, place, RED));
  return [ann, bo];
}

test("this file knows every block of the tutorial", () => {
  const known =
    "index.html cursors/game.js serve draw.js trusting/game.js rules.js ruled/game.js faster mistake deploy hosted";
  assert.deepEqual(Object.keys(blocks), known.split(" "));
  assert.equal(blocks["cursors/game.js"].trim().split("\n").length, 5);
});

/** Waits for something in a page that may be reloading. */
const settled = (page, check, arg) => eventually(() => page.evaluate(check, arg).catch(() => false), String(check));

test("1 to 4: one `baton dev` and two windows follow every save", async (t) => {
  const folder = scratch(t, { "tag/index.html": blocks["index.html"], "tag/game.js": game("cursors") });
  const relay = await start(folder, "serve");
  const pages = [await open(relay.url), await open(`${relay.url}/?lag=200&jitter=50`)];
  const save = (files) => writeFiles(`${folder}/tag`, files);
  const everyPage = (check, arg) => Promise.all(pages.map((page) => settled(page, check, arg)));
  /** Either window may have been the first to come back. */
  const itFirst = async () => {
    await everyPage(() => room.players.length === 2 && room.players.some(({ id }) => id === room.shared.state.it));
    return (await pages[0].evaluate(() => room.shared.state.it === room.me.id)) ? pages : pages.toReversed();
  };

  await pages[0].mouse.move(100, 100);
  await pages[1].mouse.move(300, 200);
  await eventually(() => hasColour(pages[0], { x: 305, y: 205 }, WHITE));
  await eventually(() => hasColour(pages[1], { x: 105, y: 105 }, WHITE));

  save({ "draw.js": blocks["draw.js"], "game.js": game("trusting") });
  await everyPage(() => globalThis.step === "trusting");
  await playTag(...(await itFirst()));

  save({ "rules.js": blocks["rules.js"] });
  await everyPage(() => globalThis.room?.mode === "dedicated");
  // Until `game.js` is replaced, it writes what is now the rules' to write.
  save({ "game.js": game("ruled") });
  await everyPage(() => globalThis.step === "ruled");
  for (const error of stage.takeErrors()) assert.match(error, /the rules have authority|the room is closed|reset/);
  const [ann, bo] = await playTag(...(await itFirst()));

  const firstLine = (name) => save({ "rules.js": blocks["rules.js"].replace(/.*\n/, blocks[name]) });
  const seat = () => bo.evaluate(() => [room.me.id, room.shared.state.it, Math.round(room.me.state.x / 20)]);
  const before = await seat();
  firstLine("faster");
  await everyPage(async () => {
    const state = { x: 0 };
    (await import("./rules.js")).default.move(state, { dx: 1 }, 1);
    return state.x === 500 && !!globalThis.room;
  });
  assert.deepEqual(await seat(), before);

  firstLine("mistake");
  await bo.getByRole("alert").getByText("rules.js:1").waitFor();
  await bo.mouse.move(600, 400);
  await eventually(() => hasColour(ann, { x: 600, y: 400 }, RED));
  firstLine("faster");
  await bo.getByRole("alert").waitFor({ state: "hidden" });
});

test("5: hosted tag goes on when the host's window closes", async (t) => {
  const [ann, bo] = await playTag(...(await openTwo((await start(write(t), "hosted")).url)));
  assert.equal(await bo.evaluate(() => room.mode), "hosted");
  await ann.close();
  await bo.mouse.move(600, 400);
  await until(bo, () => room.host === room.me && room.me.confirmed.x > 590);
});

test("5: the deployed game plays on after a restart", async (t) => {
  const folder = write(t);
  const relay = await start(folder, "deploy", await lastingPort());
  const [ann, bo] = await playTag(...(await openTwo(relay.url)));
  await relay.stop();
  await until(bo, () => room.status === "reconnecting");
  await start(folder, "deploy", relay.port);
  await bo.mouse.move(600, 400);
  await eventually(() => hasColour(ann, { x: 600, y: 400 }, RED));
});

test("5: the page can be on another origin than the relay", async (t) => {
  const folder = write(t, (code) => code.replace('"/baton.js"', `"${stage.relay.url}/baton.js"`));
  const site = await start(folder, "hosted");
  await playTag(...(await openTwo(site.url)));
  const listed = (relay) => fetch(`${relay.url}/rooms`).then((response) => response.json());
  assert.deepEqual([(await listed(stage.relay)).length, (await listed(site)).length], [1, 0]);
});
