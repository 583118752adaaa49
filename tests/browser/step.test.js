// `predict` and `step` in a page, wherever the rules run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { until, useStage } from "./harness/index.js";
import { MODES } from "./harness/modes.js";

const stage = useStage();
const rules = "/fixtures/tanks.js";

/** A page that has joined, and notes in `seen` what happens to shells, and the effects and errors that it gets. */
async function tank(name, options) {
  const page = await stage.player(name, { rules, ...options });
  await page.evaluate(() => {
    globalThis.errors = [];
    room.on("spawn", (shell) => seen.push(`spawn ${(globalThis.shell = shell).state.shot}`));
    room.on("despawn", (gone) => seen.push(`despawn ${gone === globalThis.shell}`));
    room.onMessage("bang", ({ shot }) => seen.push(`bang ${shot}`));
    room.on("error", (error) => globalThis.errors.push(error.message));
  });
  await until(page, () => room.stats.prediction === "world");
  return page;
}

for (const mode of MODES) {
  test(`a shell flies at once for its shooter, and once for everyone, ${mode}`, async () => {
    const game = fileURLToPath(new URL(`.${rules}`, import.meta.url));
    const { url } = mode === "dedicated" ? await stage.extraRelay(["--game", game]) : stage.relay;
    const options = mode === "standalone" ? { offline: true } : { url, link: { lag: 150 } };
    const others = mode === "standalone" ? [] : [await tank(`tanks-${mode}`, options)];
    const shooter = await tank(`tanks-${mode}`, options);

    const atOnce = await shooter.evaluate(() => {
      // A tick is taken at most one period early, and the next may be due a tenth of a period later than that.
      for (const end = performance.now() + 11; performance.now() < end;);
      room.input({ fire: 1 }, { once: true });
      return [room.stats.prediction, ...room.entities.map(({ kind, state }) => [kind, state.x > 0])];
    });
    assert.deepEqual(atOnce, ["world", ["shell", true]]);
    for (const page of [shooter, ...others]) await until(page, () => seen.length >= 3);

    // Each of these fails its tick, and says why.
    await shooter.evaluate(() => room.input({ peek: true }, { once: true }));
    await until(shooter, () => globalThis.errors.some((error) => /step has no world\.state.*tanks\.js/.test(error)));
    await shooter.evaluate(() => room.input({ kick: true }, { once: true }));
    await until(shooter, () => globalThis.errors.some((error) => /do this in tick/.test(error)));

    // A fortieth of a pixel a tick, which rounding alone would lose.
    await shooter.evaluate(() => room.input({ dx: 0.25 }));
    await until(shooter, () => room.me.confirmed.x >= 0.25);
    for (const page of [shooter, ...others]) {
      const outcome = await page.evaluate(() => [room.stats.prediction, ...seen.toSorted()]);
      assert.deepEqual(outcome, ["world", "bang 1", "despawn true", "spawn 1"]);
    }
  });
}

test("a page that is too slow for the world predicts its avatar alone, and says so", async () => {
  const game = fileURLToPath(new URL(`.${rules}`, import.meta.url));
  const { url } = await stage.extraRelay(["--game", game]);
  const page = await stage.open();
  await page.evaluate(async (url) => {
    const { default: rules } = await import("/fixtures/tanks.js");
    const step = (world, dt) => {
      for (const end = performance.now() + 25; performance.now() < end;);
      rules.step(world, dt);
    };
    globalThis.room = await baton.join("slow", { url, link: { lag: 150 }, rules: { ...rules, step } });
    await room.call("drones", 1);
  }, url);
  await until(page, () => room.stats.prediction === "reduced");
  await until(page, () => room.entities[0].view.x < room.entities[0].confirmed.x);
});

test("a spawn that a frame predicts before the next pump is drawn in motion", async () => {
  const page = await stage.open();
  await page.evaluate(async () => {
    const rules = {
      predict: ["player", "shot"],
      step(world) {
        for (const shot of world.entities) shot.state.x += 1;
        // Not in the first tick, which `input` may take itself.
        for (const { input, state } of world.players) {
          if (input.fire && (state.held = (state.held ?? 0) + 1) === 2) world.spawn("shot", { x: 0 });
        }
      },
    };
    globalThis.room = await baton.join("frame first", { rules, offline: true });
    room.onFrame(() => {});
  });
  await until(page, () => room.stats.prediction === "world" && room.time > 0.5);
  await page.evaluate(async () => {
    room.input({ fire: true });
    await Promise.resolve();
    // No timer can ring meanwhile, so it is the read of a view that takes the tick.
    for (const end = performance.now() + 150; performance.now() < end;);
    return room.me.view;
  });
  await until(page, () => room.entities[0]?.view.x > 15);
  assert.deepEqual(await page.evaluate(() => Object.keys(room.entities[0].view)), ["x"]);
});
