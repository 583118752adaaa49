// Saved data and rooms that persist, as a page and its rules see them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, lastingPort, until, useStage } from "./harness/index.js";
import { scratch } from "./harness/scratch.js";

const stage = useStage();

const RULES = `export default {
  room: { persist: true },
  saved: { gold: 0, bag: [] },
  message(world, from, name) {
    if (name === "peek") return world.entity(from.id + 2 ** 31);
    if (name === "forget") return void (from.saved = { gold: -1 });
    from.saved.gold += 5;
    from.saved.bag.push({ name });
    world.score("rich", from, from.saved.gold, name === "typo" ? { keep: "most" } : undefined);
    return true;
  },
};`;

test("a page reads its own saved data, and has it and its seat again after a restart", async (t) => {
  const folder = scratch(t, { "rules.js": RULES });
  const start = (port) =>
    stage.extraRelay(["--game", "rules.js", "--keep-seat-after-close", "0"], { cwd: folder, port });
  const relay = await start(await lastingPort());
  const [annOptions, boOptions] = ["ann", "bo"].map((name) => ({ url: relay.url, guest: name.repeat(10) }));
  const [ann, bo] = [await stage.player("inn", annOptions), await stage.player("inn", boOptions)];

  const seen = await ann.evaluate(async () => {
    const [saved, spawned] = [room.me.saved, []];
    room.on("spawn", (entity) => spawned.push(entity.kind));
    await room.call("sword");
    const typo = await room.call("typo").catch((error) => error.code);
    return {
      typo,
      peek: await room.call("peek"),
      spawned,
      entities: room.entities.length,
      same: saved === room.me.saved,
    };
  });
  assert.deepEqual(seen, { typo: "failed", peek: null, spawned: [], entities: 0, same: true });
  const id = await until(ann, () => room.me.saved.gold === 5 && room.me.id);
  assert.deepEqual(await bo.evaluate(() => room.players.map((player) => player.saved)), [null, { gold: 0, bag: [] }]);
  await bo.evaluate(() => room.call("forget"));
  await until(bo, () => JSON.stringify(room.me.saved) === '{"gold":-1}');
  assert.match(relay.log(), /\.baton.baton\.db/);

  await Promise.all([ann, bo].map((page) => page.evaluate(() => room.leave())));
  await relay.stop();
  await start(relay.port);
  const back = await stage.player("inn", annOptions);
  assert.deepEqual(await back.evaluate(() => [room.me.id, room.me.saved, room.persist, room.players[1].presence]), [
    id,
    { gold: 5, bag: [{ name: "sword" }] },
    true,
    "away",
  ]);
});

const SHOP = `export default {
  saved: { gold: 10 },
  message(world, from, name) {
    if (name === "papers") return from.data;
    if (name === "ticks") return world.state.ticks ?? 0;
    world.state.goods = name;
    return true;
  },
  tick(world) {
    const [{ goods }, [buyer, seller]] = [world.state, world.players];
    if (!goods) return;
    world.state.ticks = (world.state.ticks ?? 0) + 1;
    seller.saved.gold += 1;
    buyer.saved.goods = goods === "large" ? "#".repeat(300000) : new Map();
  },
};`;

test("a trade in a tick is undone whole if saved data cannot take its part, and a return brings new data", async (t) => {
  const relay = await stage.extraRelay(["--game", "rules.js"], { cwd: scratch(t, { "rules.js": SHOP }) });
  const options = { url: relay.url, guest: "ann".repeat(10) };
  const ann = await stage.player("shop", { ...options, data: "elf" });
  const bo = await stage.player("shop", { url: relay.url });
  for (const [goods, refusal] of [
    ["large", /saved data in bytes/],
    ["odd", /Map/],
  ]) {
    await bo.evaluate((goods) => room.call(goods), goods);
    await eventually(() => refusal.test(relay.log()));
    assert.deepEqual(await bo.evaluate(async () => [await room.call("ticks"), room.me.saved.gold]), [0, 10]);
  }

  await ann.evaluate(() => room.on("error", () => {}));
  const back = await stage.player("shop", { ...options, data: "orc" });
  assert.deepEqual(await back.evaluate(async () => [room.resumed, await room.call("papers")]), [true, "orc"]);
});
