import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { button, DESKTOP, drawnTexts, hold, rename, visit } from "./harness/demo.js";
import { eventually, lastingPort, SLOW_RELOADS, until, useStage } from "./harness/index.js";
import { choose, typeInto } from "./harness/input.js";
import { checkpointsIn, scratch } from "./harness/scratch.js";

const stage = useStage(SLOW_RELOADS);

const MARKUP = "<img src=x id=bad>";

async function create(page, { name = "", password = "", hidden = false }) {
  await button(page, "Play the arena").click();
  await typeInto(page.getByLabel("Room name", { exact: true }), name);
  await typeInto(page.getByLabel("Password", { exact: true }).first(), password);
  if (hidden) await page.getByLabel("Private").click();
  await button(page, "Create").click();
  await page.locator("#lobby").waitFor();
}

test("two pages go from the room browser through a round to a rematch", async () => {
  const [ann, bo] = [await visit(stage), await visit(stage)];
  await rename(ann, "Ann");
  await rename(bo, MARKUP);
  await create(ann, { name: "Den", password: "sesame" });
  await choose(ann.getByLabel("Bots"), "None");
  await ann.getByText("Invite a friend, or add bots.").waitFor();

  await button(bo, "Play the arena").click();
  await button(bo, /den/i).click();
  for (const [prompt, password] of [
    ["needs a password", "guess"],
    ["Wrong password", "sesame"],
  ]) {
    await bo.getByText(prompt).waitFor();
    await typeInto(bo.getByLabel("Room password"), password);
    await bo.keyboard.press("Enter");
  }
  await choose(bo.getByLabel("Team"), "Blue");
  await typeInto(bo.getByLabel("Message"), `hello ${MARKUP}`);
  await bo.keyboard.press("Enter");
  await ann.getByRole("log").getByText(`hello ${MARKUP}`).waitFor();
  assert.ok(await button(ann, "Start").isDisabled());
  await button(bo, "I'm ready").press("Space");
  await ann.getByText("✓ Ready").waitFor();
  await button(ann, "Start").press("Enter");

  await until(bo, () => room.phase === "playing" && room.me.state.hp === 100);
  const { id, x } = await bo.evaluate(() => ({ id: room.me.id, x: room.me.state.x }));
  await hold(bo, x < 600 ? "KeyD" : "KeyA", ann, ([id, x]) => Math.abs(room.entity(id).view.x - x) > 20, [id, x]);
  await ann.evaluate((id) => room.on("spawn", ({ kind, state }) => state.by === id && (globalThis.seen = kind)), id);
  await hold(bo, "Space", ann, () => globalThis.seen === "shot");
  assert.ok((await drawnTexts(ann)).includes(MARKUP));

  const standing = await until(bo, () => room.me.confirmed.x === room.me.state.x && room.me.state.x);
  await bo.reload();
  await until(bo, () => globalThis.room?.status === "live");
  assert.deepEqual(await bo.evaluate(() => [room.me.id, room.me.state.x, room.me.team]), [id, standing, "blue"]);

  const invitation = await ann.evaluate(() => room.inviteUrl);
  await button(ann, "Leave").click();
  await bo.getByText("Team blue wins!").waitFor();
  await bo.getByText("Too few fighters were left.").waitFor();
  await ann.goto(invitation);
  await typeInto(ann.getByLabel("Room password"), "sesame");
  await ann.keyboard.press("Enter");
  await ann.locator("#result").getByText(MARKUP).waitFor();
  assert.equal(await ann.locator("#bad").count(), 0);
  for (const page of [ann, bo]) await button(page, /Rematch/).click();
  for (const page of [ann, bo]) await until(page, () => room.phase === "playing" && room.me.state.hp === 100);
});

test("a private room is joined by its code as typed, and the leader can kick", async () => {
  const [ann, bo] = [await visit(stage), await visit(stage)];
  await rename(bo, "Bo");
  await create(ann, { hidden: true });
  const code = await ann.locator("#lobby-name").textContent();
  const listed = await (await fetch(`${stage.relay.url}/rooms`)).json();
  assert.ok(listed.every((room) => room.name !== code));

  await button(bo, "Play the arena").press("Enter");
  await typeInto(bo.getByLabel("Room name, code or link"), ` ${code.toLowerCase()} `);
  await bo.keyboard.press("Enter");
  await bo.locator("#lobby").waitFor();
  assert.equal(await button(bo, /Kick/).count(), 0);
  await button(ann, "Kick Bo").click();
  await bo.getByText("Kicked.").waitFor();
  await until(bo, () => room.name === "plaza" && room.status === "live");
});

test("a mistyped name or a broken link is explained, and opens no room", async () => {
  const [ann, bo] = [await visit(stage, "/?room=hall&game=arena"), await visit(stage)];
  const askFor = async (text) => {
    await typeInto(bo.getByLabel("Room name, code or link"), text);
    await bo.keyboard.press("Enter");
  };
  await button(bo, "Play the arena").click();
  for (const [text, answer] of [
    ["hal", /^No such room/],
    ["http://[", /^That names no room/],
    [`${stage.relay.url}/?room=hallo&game=arena`, /^No such room/],
    [`${stage.relay.url}/?ro`, /^That names no room/],
    ["%E0%A4%A", /^No such room/],
    ["  ", /^That names no room/],
  ]) {
    await askFor(text);
    await bo.locator("#rooms-error").getByText(answer).waitFor();
  }
  const listed = await (await fetch(`${stage.relay.url}/rooms`)).json();
  assert.deepEqual(listed.filter(({ name }) => /^hal/i.test(name)).length, 1);

  await askFor(`come to ${(await ann.evaluate(() => room.inviteUrl)).replace("http://", "")} now`);
  await until(bo, () => room.name === "hall");
});

test("a list does not jump back when the room answers an earlier choice", async () => {
  const page = await visit(stage, "/?room=choices&game=arena&lag=600", { viewport: { width: 320, height: 400 } });
  const bots = page.getByLabel("Bots");
  await until(page, () => room.settings.bots === 3);
  await bots.evaluate((list) => {
    globalThis.seen = [list.value];
    const note = () => seen.at(-1) !== list.value && seen.push(list.value);
    list.addEventListener("change", note);
    room.on("settings", note);
  });
  await choose(bots, "None");
  await until(page, () => room.settings.bots === 0);
  assert.deepEqual(await page.evaluate(() => seen), ["3", "2", "1", "0"]);
});

/** Two pages in the lobby of a new arena with no bots, whose rounds last `seconds`. */
async function pair(name, seconds, relay = stage.relay) {
  const open = () => visit(stage, `/?room=${name}&game=arena`, DESKTOP, relay);
  const [ann, bo] = [await open(), await open()];
  await ann.evaluate((seconds) => room.configure({ seconds, countdown: 0, bots: 0, minPlayers: 2 }), seconds);
  return [ann, bo];
}

async function start(ann, bo) {
  await button(bo, "I'm ready").click();
  await button(ann, "Start").click();
}

test("a vote for a rematch can be taken back", async () => {
  const [ann, bo] = await pair("votes", 1);
  await start(ann, bo);
  await button(bo, "Rematch").click();
  await button(ann, "Rematch: 1 of 2").waitFor();
  await button(bo, "Rematch: 1 of 2").click();
  await button(ann, "Rematch").click();
  await until(bo, () => room.players[0].state.rematch);
  await button(bo, "Rematch: 1 of 2").waitFor();
  const votes = () => [room.phase, ...room.players.map((player) => !!player.state.rematch)];
  assert.deepEqual(await bo.evaluate(votes), ["lobby", true, false]);
});

test("teams have totals and a winner, and a team with nobody to play is told so", async () => {
  const [ann, bo] = await pair("sides", 1);
  for (const page of [ann, bo]) await choose(page.getByLabel("Team"), "Red");
  await bo.getByText("With no other team").waitFor();
  await start(ann, bo);
  await bo.getByText("There is no other team").waitFor();
  await bo.getByText("Time is up.").waitFor();
  assert.equal(await bo.locator("#result .team").count(), 0);

  await ann.evaluate(() => room.configure({ bots: 5, seconds: 3 }));
  await bo.getByText("With no other team").waitFor({ state: "hidden" });
  // The scores are on screen only while the short round lasts.
  await bo.locator("#scores").evaluate((scores) => {
    const note = () => (globalThis.shown ||= scores.checkVisibility() && scores.innerText.includes("Team blue"));
    new MutationObserver(note).observe(scores, { childList: true });
  });
  await start(ann, bo);
  await until(bo, () => globalThis.shown);
  await bo.locator("#result .team").first().waitFor();
  const { rows } = await bo.evaluate(() => room.shared.state.result);
  const total = (team) => rows.reduce((sum, row) => sum + (row.team === team ? row.score : 0), 0);
  for (const team of ["red", "blue"]) {
    const cell = bo.locator("#result .team", { hasText: team }).locator("td").last();
    assert.equal(await cell.innerText(), String(total(team)));
  }
  const [red, blue] = [total("red"), total("blue")];
  const headline = red === blue ? "A draw" : `Team ${red > blue ? "red" : "blue"} wins!`;
  assert.equal(await bo.locator("#result h2").innerText(), headline);
});

test("the chat is still there after a reload, and not in the next room", async () => {
  const [ann, bo] = await pair("talk", 90);
  await rename(ann, "Ann");
  await typeInto(ann.getByLabel("Message"), `${MARKUP}\n`);
  await bo.getByRole("log").getByText(MARKUP).waitFor();
  await bo.reload();
  await bo.getByRole("log").getByText(`Ann${MARKUP}`).waitFor();
  assert.equal(await bo.locator("#chat-log li").count(), 1);
  await bo.goto(`${stage.relay.url}/?room=quiet&game=arena`);
  await bo.locator("#lobby").waitFor();
  assert.equal(await bo.locator("#chat-log li").count(), 0);
});

const secondsIn = (text) => text.split(":").reduce((minutes, seconds) => minutes * 60 + Number(seconds));
const clock = async (page) => secondsIn(await page.locator("#clock").innerText());

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`the round's clock goes on after a ${signal} and a restart with --state`, async (t) => {
    const folder = scratch(t);
    const flags = ["--state", folder];
    const relay = await stage.extraRelay(flags, { port: await lastingPort() });
    const [ann, bo] = await pair("clock", 180, relay);
    await start(ann, bo);
    await bo.evaluate(() => {
      globalThis.seen = [];
      const note = () => seen.push({ text: document.querySelector("#clock").textContent, at: Date.now() });
      room.onFrame(() => room.status === "live" && note());
    });
    await eventually(() => checkpointsIn(folder).some((bytes) => bytes.includes("endsAt")));
    await until(bo, () => seen.at(-1)?.text.startsWith("2:"));
    await relay.stop(signal);
    const downAt = Date.now();
    await until(bo, () => room.status === "reconnecting");
    const last = await bo.evaluate(() => seen.splice(0).at(-1));
    const stoppedAt = secondsIn(last.text);
    // No time passes in a room while its relay is down.
    await sleep(4000);
    assert.equal(await clock(bo), stoppedAt);
    const downFor = Date.now() - downAt;
    await stage.extraRelay(flags, { port: relay.port });
    const first = await until(bo, () => seen[0]);
    const ranFor = (first.at - Math.min(last.at, downAt) - downFor) / 1000;
    assert.ok(stoppedAt - secondsIn(first.text) <= Math.ceil(ranFor) + 1, `${last.text} to ${first.text} in ${ranFor} s`);
    await eventually(async () => (await clock(bo)) < stoppedAt - 2);
  });
}
