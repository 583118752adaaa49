// Joining, moving, values and refusals, through /baton.js on another origin.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import WebSocket from "ws";
import { atEnd } from "./harness/cleanup.js";
import { eventually, join, setHidden, until, useStage } from "./harness/index.js";

const stage = useStage();

const refusal = (page, name, options) =>
  page.evaluate(
    ([name, options]) =>
      baton.join(name, options).then(
        () => ({ code: "joined" }),
        (e) => ({ code: e.code, message: e.message }),
      ),
    [name, options],
  );

test("a moving player is drawn between its samples, and exactly where it stops", async () => {
  const ann = await stage.player("move", { name: "Ann" });
  await ann.evaluate(() => room.me.set({ x: 0, y: 5 }));
  const bo = await stage.player("move");
  await bo.evaluate(() => room.onFrame(() => seen.push(room.players[0].view.x)));
  await ann.evaluate(async () => {
    for (let x = 10; x <= 300; x += 10) {
      room.me.set({ x });
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  });
  await until(bo, () => seen.slice(-20).every((x) => x === 300));
  assert.ok(await bo.evaluate(() => seen.some((x) => x % 10 !== 0)));
  const drawn = await bo.evaluate(() => [room.players[0].name, room.players[0].state, room.players[0].view]);
  assert.deepEqual(drawn, ["Ann", { x: 300, y: 5 }, { x: 300, y: 5 }]);
});

test("no frame is drawn between the two places of a teleport", async () => {
  const ann = await stage.player("teleport");
  await ann.evaluate(() => room.me.set({ x: 0, y: 0 }));
  const bo = await stage.player("teleport");
  await bo.evaluate(() => room.onFrame(() => seen.push(room.players[0].view.x)));
  await until(bo, () => seen.includes(0));
  await ann.evaluate(() => {
    room.me.set({ x: 5 });
    room.me.teleport({ x: 1000 });
    room.me.set({ x: 1005 });
  });
  await until(bo, () => seen.includes(1005));
  assert.deepEqual(await bo.evaluate(() => seen.filter((x) => x > 100 && x < 1000)), []);
});

test("every kind of value arrives exactly", async () => {
  const [ann, bo] = [await stage.player("values"), await stage.player("values")];
  const values = {
    big: [2n ** 53n + 1n, -(2n ** 63n), 2n ** 63n - 1n, 2n ** 64n - 1n],
    numbers: [0, -1, 127, 128, 0.1, -2.25, 1e-7, 1e300, Math.PI, 2 ** 53, -(2 ** 53), 2 ** 53 - 1, 1 - 2 ** 53],
    text: ["", "\ufeffü🎉", "a long line of plain text that is over the short limit", "\0"],
    nested: { ключ: [null, true, false, { deep: [] }] },
  };
  await ann.evaluate((values) => room.me.set({ ...values, bytes: new Uint8Array([0, 255]) }), values);
  await until(bo, () => room.players[0].state.bytes instanceof Uint8Array);
  const state = await bo.evaluate(() => ({ ...room.players[0].state, bytes: [...room.players[0].state.bytes] }));
  assert.deepEqual(state, { ...values, bytes: [0, 255] });

  await ann.evaluate(() => room.me.set({ big: undefined }));
  await until(bo, () => !("big" in room.players[0].state) && !("big" in room.players[0].view));
});

test("what cannot be sent is refused to the sender alone", async () => {
  const [ann, bo] = [await stage.player("refused"), await stage.player("refused")];
  const codes = await ann.evaluate(() => {
    const loop = {};
    loop.loop = loop;
    return [NaN, Infinity, 2n ** 64n, () => {}, new Map(), loop, "x".repeat(300_000)].map((x) => {
      try {
        room.me.set({ x });
      } catch (error) {
        return error.code;
      }
    });
  });
  assert.deepEqual(codes, ["invalid", "invalid", "invalid", "invalid", "invalid", "limit", "limit"]);
  await ann.evaluate(() => room.me.set({ x: "left" }));
  await until(bo, () => room.players[0].view.x === "left");
});

test("a plain peer is a player with the id that it chose, and its field names stay data", async (t) => {
  const page = await stage.player("plain");
  await page.evaluate(() => room.me.set({ x: 1, y: 2 }));
  const plain = new WebSocket(`${stage.relay.url}/?room=plain`);
  atEnd(t, () => plain.terminate());
  let list = [];
  plain.on("message", (text) => (list = JSON.parse(text)));
  await once(plain, "open");
  plain.send('{"id": "seven", "x": 3, "y": 4, "__proto__": {"admin": true}}');
  await until(page, () => room.entity("seven")?.view.x === 3);
  assert.equal(await page.evaluate(() => room.entity("seven").state.admin), undefined);
  await eventually(() => list.some((record) => record.x === 1 && record.y === 2));
});

test("a hidden tab keeps up with no frames or timers, and returns to the present", async () => {
  const { url } = await stage.extraRelay("--ping-after 200 --lagging-after 1000 --away-after 2000".split(" "));
  const [ann, bo] = [await stage.player("hidden", { url }), await stage.player("hidden", { url })];
  await ann.evaluate(() => {
    room.onMessage("count", (n) => seen.push(n));
    room.on("status", (status) => seen.push(status));
    room.onFrame(() => (globalThis.firstDrawn ??= room.players[1]?.view.x));
  });
  await setHidden(ann, true);
  // Longer than the relay waits before it calls a silent player away.
  await bo.evaluate(async () => {
    room.on("roster", (player) => seen.push(player.presence));
    for (let n = 1; n <= 50; n++) {
      room.me.set({ x: n, y: 0 });
      room.send("count", n);
      await new Promise((resolve) => setTimeout(resolve, 50));
    }
  });
  await until(ann, () => seen.includes(50));
  assert.deepEqual(
    await ann.evaluate(() => seen),
    Array.from({ length: 50 }, (_, i) => i + 1),
  );
  assert.ok(!(await bo.evaluate(() => seen.includes("away"))));
  await setHidden(ann, false);
  assert.ok((await until(ann, () => globalThis.firstDrawn)) > 30);
});

test("each join in a page is a player of its own, and leave frees the seat", async () => {
  const page = await stage.player("twins");
  await page.evaluate(async () => {
    room.on("leave", (player, reason) => seen.push([player.slot, player.state.x, reason.code]));
    globalThis.twin = await baton.join("twins");
    globalThis.twin.me.set({ x: 9 });
    await globalThis.twin.leave();
  });
  assert.deepEqual(await until(page, () => seen[0]), [2, 9, "left"]);
  assert.deepEqual(await page.evaluate(() => [globalThis.twin.status, room.players.length]), ["closed", 1]);
  await assert.rejects(
    page.evaluate(() => globalThis.twin.me.set({ x: 1 })),
    /room is closed/,
  );
});

test("a refusal has a code and says what to do", async () => {
  const fields = { player: { x: { min: 0, max: 10 } } };
  const terms = { version: 2, scene: "cave", password: "sesame" };
  const owner = await stage.player("terms", { ...terms, maxPlayers: 2, fields });
  const page = await stage.open();
  const cases = {
    password: { password: "guess" },
    version: { version: 3 },
    scene: { scene: "beach" },
    fields: { fields: { player: { x: { min: 0, max: 20 } } } },
    invalid: { maxPlayers: "many" },
  };
  for (const [code, change] of Object.entries(cases)) {
    assert.equal((await refusal(page, "terms", { ...terms, ...change })).code, code);
  }
  await owner.evaluate(() => room.configure({ locked: true }));
  await until(owner, () => room.locked);
  assert.equal((await refusal(page, "terms", terms)).code, "locked");
  await owner.evaluate(() => room.configure({ locked: false }));
  await until(owner, () => !room.locked);
  await join(page, "terms", terms);
  const full = await refusal(page, "terms", terms);
  assert.equal(full.code, "full");
  assert.match(full.message, /spectate: true/);
  await join(page, "terms", { ...terms, spectate: true });
  assert.deepEqual(await page.evaluate(() => [room.players.length, room.me.spectator]), [2, true]);
});

test("a link that never comes up is diagnosed in plain words", async (t) => {
  const page = await stage.open();
  const proxy = await stage.proxy();
  proxy.cut();
  const nothing = await refusal(page, "x", { url: proxy.url });
  assert.equal(nothing.code, "unreachable");
  assert.match(nothing.message, /Nothing answers at/);

  const website = createServer((_, response) => response.end("hello"));
  await once(website.listen(0, "127.0.0.1"), "listening");
  atEnd(t, () => website.close().closeAllConnections());
  assert.match(
    (await refusal(page, "x", { url: `127.0.0.1:${website.address().port}` })).message,
    /opens no WebSocket/,
  );
  assert.equal((await refusal(page, "x", { url: "ftp://127.0.0.1" })).code, "invalid");
});

test("the link option and the page's URL add lag, which the stats show", async () => {
  const byOption = await stage.player("lag", { link: { lag: 200 } });
  const byUrl = await stage.open("/?lag=200&jitter=10&loss=1%");
  await join(byUrl, "lag");
  for (const page of [byOption, byUrl]) {
    await page.evaluate(() => void setInterval(() => room.me.set({ x: Math.random() }), 50));
    await until(page, () => room.stats.rtt >= 200 && room.stats.bytesIn > 0 && room.stats.framesOut > 0);
  }
  assert.equal(await byUrl.evaluate(() => new URL(room.inviteUrl).search), "?room=lag");
});

test("a listener that throws is reported, and the next one still runs", async () => {
  const page = await stage.player("throwing");
  await page.evaluate(() => {
    room.onMessage("ping", () => {
      throw new Error("the game's own bug");
    });
    room.onMessage("ping", () => seen.push("second"));
    room.send("ping", null, { to: "all" });
  });
  await until(page, () => seen.length === 1);
  assert.match(await eventually(() => stage.takeErrors()[0]), /the game's own bug/);
});
