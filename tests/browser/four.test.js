// The example that is played over days by link. With BATON_SCREENSHOTS=DIR it leaves pictures there.

import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, lastingPort, useStage } from "./harness/index.js";
import { root, scratch } from "./harness/scratch.js";

const stage = useStage();

/** A relay for a copy of the example, in which a move may take `seconds`. It can be started again. */
function game(t, seconds) {
  const folder = scratch(t);
  cpSync(`${root}examples/four`, `${folder}/four`, { recursive: true });
  const rules = `${folder}/four/rules.js`;
  if (seconds) writeFileSync(rules, readFileSync(rules, "utf8").replace("3 * 24 * 3600", seconds));
  const flags = ["--web", "four", "--game", "four/rules.js", "--keep-seat-after-close", "0"];
  return (port) => stage.extraRelay(flags, { port, cwd: folder });
}

/** A browser that keeps its storage. Each call of the result opens a tab in it. */
async function person(viewport = { width: 900, height: 620 }) {
  const context = (await stage.open("about:blank", { viewport })).context();
  return async (url) => {
    const page = await context.newPage();
    await page.goto(url);
    await page.getByRole("button", { name: "Column 7" }).waitFor();
    return page;
  };
}

const says = (page, text) => page.getByRole("status").getByText(text).waitFor();
const asleep = ({ url }) => eventually(async () => (await (await fetch(`${url}/health`)).json()).rooms === 0);
const discs = (page) => page.locator("#grid .slot1, #grid .slot2").count();

async function picture(page, name) {
  if (process.env.BATON_SCREENSHOTS)
    await page.screenshot({ path: `${process.env.BATON_SCREENSHOTS}/${name}.png`, fullPage: true });
}

async function call(page, name) {
  await page.getByLabel("Your name").pressSequentially(name);
  await page.keyboard.press("Enter");
  await page.getByText(`${name} (you)`).waitFor();
}

async function drop(page, column) {
  await says(page, "Your move");
  const before = await discs(page);
  await page.getByRole("button", { name: `Column ${column}` }).click();
  await eventually(async () => (await discs(page)) > before);
}

test("two who are never there at once play a game through a restart, and the winner leads the board", async (t) => {
  const start = game(t);
  let relay = await start(await lastingPort());
  const [ann, bo, cy] = [await person(), await person({ width: 375, height: 667 }), await person()];

  let page = await ann(relay.url);
  await call(page, "<b>Ann</b>");
  await drop(page, 4);
  await says(page, "Waiting for a friend");
  await picture(page, "invite");
  const link = await page.getByLabel("Send this link").inputValue();
  await page.goto("about:blank");
  await asleep(relay);

  page = await bo(link);
  await page.getByText("<b>Ann</b> (away)").waitFor();
  await says(page, "Your move (3 days left).");
  await call(page, "Bo");
  await drop(page, 4);
  await picture(page, "phone");
  await page.goto("about:blank");
  await asleep(relay);
  await relay.stop("SIGKILL");
  relay = await start(relay.port);

  // Ann has another game open, and a stranger who has the link only watches.
  const another = await ann(relay.url);
  const [anns, watcher] = [await ann(link), await cy(link)];
  await anns.getByText("<b>Ann</b> (you)").waitFor();
  await says(watcher, "Waiting for <b>Ann</b>");
  const bos = await bo(link);
  for (const [player, column] of [
    [anns, 3],
    [bos, 3],
    [anns, 5],
    [bos, 2],
  ])
    await drop(player, column);
  await says(anns, "Your move");
  await anns.getByRole("button", { name: "Column 5" }).focus();
  await anns.keyboard.press("Tab");
  await anns.keyboard.press("Enter");
  await says(anns, "You win.");
  for (const other of [bos, watcher]) await says(other, "<b>Ann</b> wins.");
  assert.equal(await watcher.locator("#grid .marked").count(), 4);
  for (const each of [anns, bos, another]) await each.getByRole("row", { name: "1 <b>Ann</b> 1" }).waitFor();
  assert.deepEqual([await anns.locator("tr.own").count(), await bos.locator("tr.own").count()], [1, 0]);
  await picture(anns, "won");

  await bos.getByRole("button", { name: "Play again" }).click();
  await says(anns, "Waiting for Bo");
  assert.equal(await discs(anns), 0);
});

test("a turn runs out while the room sleeps", async (t) => {
  const relay = await game(t, 6)();
  const [ann, bo] = [await person(), await person()];
  const anns = await ann(relay.url);
  const link = anns.url();
  await anns.goto("about:blank");
  await (await bo(link)).goto("about:blank");
  await eventually(async () => (await (await fetch(`${relay.url}/scores/wins`)).json()).length === 1);
  await says(await bo(link), "You win on time.");
  await says(await ann(link), "Yellow wins on time.");
});
