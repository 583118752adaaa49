// The demo by keyboard alone and by touch alone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { button, hold, PHONE, visit } from "./harness/demo.js";
import { eventually, until, useStage } from "./harness/index.js";
import { centreOf, choose, tabAndPress, tabTo, touchScreen, typeInto } from "./harness/input.js";

const stage = useStage();

const focused = (page) => page.evaluate(() => document.activeElement.id);

test("the name field takes typing, and gives the keys back on Tab, Enter or a click", async () => {
  const page = await visit(stage, "/?room=names");
  const field = page.getByLabel("Your name");
  const place = () => page.evaluate(() => [room.me.state.x, room.me.state.y]);
  const start = await place();
  await typeInto(field, "was dn 1");
  await page.keyboard.press("Tab");
  await until(page, () => room.me.name === "was dn 1");
  assert.deepEqual([await focused(page), await place()], ["show-network", start]);
  assert.ok(await page.locator("#network").isHidden());

  for (const [name, finish] of [
    ["Ann", () => page.keyboard.press("Enter")],
    ["Bo", () => page.mouse.click(500, 350)],
  ]) {
    await typeInto(field, name);
    await finish();
    await until(page, (name) => room.me.name === name, name);
    await hold(page, "KeyD", page, (x) => room.me.state.x > x, (await place())[0]);
  }
});

test("the whole lobby works by keyboard alone", async () => {
  const [ann, bo] = [await visit(stage), await visit(stage)];
  const enter = async (field, text) => {
    await tabTo(field);
    await field.page().keyboard.type(text);
  };
  await enter(bo.getByLabel("Your name"), "Bo");
  await tabAndPress(button(ann, "Play the arena"));
  await ann.keyboard.press("Escape");
  await ann.keyboard.press("Enter");
  await enter(ann.getByLabel("Room name", { exact: true }), "Keys");
  await enter(ann.getByLabel("Password", { exact: true }).first(), "sesame");
  await tabAndPress(ann.getByLabel("Private"), "Space");
  await tabAndPress(button(ann, "Create"));
  await until(ann, () => room.private);
  await choose(ann.getByLabel("Team"), "Red");
  await choose(ann.getByLabel("Bots"), "None");
  await choose(ann.getByLabel("Round"), "0:30");

  await tabAndPress(button(bo, "Play the arena"));
  await enter(bo.getByLabel("Room name, code or link"), "keys\n");
  await enter(bo.getByLabel("Room password"), "sesame\n");
  await choose(bo.getByLabel("Team"), "Blue");
  await enter(bo.getByLabel("Message"), "wasd and n\n");
  await ann.getByRole("log").getByText("wasd and n").waitFor();
  await tabAndPress(button(bo, "I'm ready"), "Space");
  await ann.getByText("✓ Ready").waitFor();
  const lobby = () => [room.settings.bots, room.settings.seconds, ...room.players.map((player) => player.team)];
  assert.deepEqual(await bo.evaluate(lobby), [0, 30, "red", "blue"]);

  await ann.evaluate(() => room.configure({ seconds: 1, countdown: 0 }));
  await tabAndPress(button(ann, "Start"));
  await tabAndPress(button(bo, /Rematch/));
  await button(ann, "Rematch: 1 of 2").waitFor();
  await tabAndPress(button(ann, "Kick Bo"));
  await bo.getByText("Kicked.").waitFor();
  assert.equal(await focused(ann), "lobby");
  await tabAndPress(button(ann, "Leave"));
  await until(ann, () => room.name === "plaza");
});

test("a match is played by touch alone", async () => {
  const page = await visit(stage, "/", PHONE);
  const touch = await touchScreen(page);
  for (const name of ["Arena", "Quick match"]) await button(page, name).tap();
  await page.locator("#lobby").waitFor();
  await page.evaluate(() => {
    room.configure({ seconds: 600, countdown: 0 });
    room.on("spawn", ({ kind, state }) => state.by === room.me.id && (globalThis.seen = kind));
    // What the page asks of the rules. Whether there is a wound to heal or a medkit at hand is up to chance.
    const input = room.input.bind(room);
    room.input = (command, options) => ((globalThis.healed ||= command.heal), input(command, options));
  });
  await button(page, "Start").tap();
  await until(page, () => room.phase === "playing" && room.me.state.hp > 0);

  // One thumb steers toward the middle while the other presses. A knockout may swallow a press, so each is repeated.
  const { x } = await page.evaluate(() => room.me.state);
  const way = x < 600 ? 1 : -1;
  const thumb = { x: 150 + 50 * way, y: 400 };
  await touch({ x: 150, y: 400 });
  await touch(thumb);
  await until(page, ([x, way]) => (room.me.confirmed.x - x) * way > 30, [x, way]);
  await touch();
  for (const [name, happened] of [
    ["Shoot", () => globalThis.seen === "shot"],
    [/Dash/, () => room.me.confirmed.dash > 0],
    [/Heal/, () => globalThis.healed],
  ]) {
    await eventually(async () => {
      await touch({ x: 150, y: 400 });
      await touch(thumb);
      await touch(thumb, await centreOf(button(page, name)));
      await touch();
      return page.evaluate(happened);
    }, `${name} works`);
  }

  await page.evaluate(() => (room.returnToLobby(), room.configure({ seconds: 1 })));
  await button(page, "Start").tap();
  await page.getByText("Time is up.").waitFor();
  await page.evaluate(() => room.configure({ seconds: 600 }));
  await button(page, "Rematch").tap();
  await until(page, () => room.phase === "playing");
  await button(page, "Leave").tap();
  await until(page, () => room.name === "plaza");
});

test("a thumb that is still on Shoot presses nothing in the lobby that opens under it", async () => {
  const ann = await visit(stage, "/?room=thumb&game=arena", PHONE);
  const bo = await visit(stage, "/?room=thumb&game=arena");
  const touch = await touchScreen(ann);
  await ann.evaluate(() => room.configure({ seconds: 600, countdown: 0 }));
  await button(bo, "I'm ready").click();
  const kick = await centreOf(button(ann, /Kick/));
  await button(ann, "Start").tap();
  await until(ann, () => room.phase === "playing");

  // The thumb stays down while the round ends, and a second one then hammers where Kick has appeared.
  const shoot = await centreOf(button(ann, "Shoot"));
  await ann.evaluate(() => {
    globalThis.seen = [];
    document.querySelector("#lobby").addEventListener("click", ({ target }) => seen.push(target.textContent));
  });
  await touch(shoot);
  await ann.evaluate(() => room.returnToLobby());
  await ann.locator("#lobby").waitFor();
  // After this long, only the thumb and its taps hold the lobby back.
  await sleep(600);
  // The page's clock stands still for the taps, so that a stall of the machine is no pause between them.
  await ann.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  await Promise.all([touch(), ...[1, 2, 3].flatMap(() => [touch(kick), touch()])]);
  await ann.evaluate(() => delete performance.now);
  await until(ann, () => !document.querySelector("[style*=pointer-events]"));
  assert.deepEqual(await ann.evaluate(() => [seen, room.players.length]), [[], 2]);

  await touch(kick);
  await touch();
  await bo.getByText("Kicked.").waitFor();
});
