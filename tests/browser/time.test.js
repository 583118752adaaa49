// The room's clock and the library's timers, when a tab is hidden or a clock jumps.

import assert from "node:assert/strict";
import { test } from "node:test";
import { join, lastingPort, setHidden, until, useStage } from "./harness/index.js";
import { scratch } from "./harness/scratch.js";

const stage = useStage();

test("a host whose tab is hidden, with nobody to take over, runs every tick", async () => {
  const page = await stage.open();
  await page.evaluate(async () => {
    const tick = (world) => seen.push(world.time);
    globalThis.room = await baton.join("unseen", { rules: { hz: 20, tick } });
  });
  await setHidden(page, true);
  await page.evaluate(() => void (seen.length = 0));
  // Woken only by the room's heartbeat, a host skips two ticks in three. A stall of the machine skips some too, so
  // any 60 ticks in a row will do.
  await until(page, () => seen.some((time, at) => at >= 60 && 60 / 20 / (time - seen[at - 60]) > 0.8));
});

test("a link that drops while the tab is hidden is made anew without the page's timers", async () => {
  const proxy = await stage.proxy();
  const page = await stage.player("hidden drop", { url: proxy.url });
  await setHidden(page, true);
  proxy.cut();
  await until(page, () => room.status === "reconnecting");
  proxy.restore();
  await until(page, () => room.status === "live");
});

test("room.time goes back with a room that goes back to its checkpoint", async (t) => {
  const flags = ["--state", scratch(t, {}), "--checkpoint-interval", "60000"];
  const relay = await stage.extraRelay(flags, { port: await lastingPort() });
  const page = await stage.open();
  await join(page, "rewound", { url: relay.url });
  const before = await until(page, () => room.time > 5 && room.time);
  await relay.stop("SIGKILL");
  await page.evaluate(() => room.on("gap", () => seen.push(room.time)));
  await stage.extraRelay(flags, { port: relay.port });
  const [after] = await until(page, () => seen.length > 0 && seen);
  assert.ok(after < before, `${after} after ${before}`);
});
