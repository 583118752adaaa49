// Who gets which seat when a page joins, leaves, reloads and comes back.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, join, lastingPort, SLOW_RELOADS, until, useStage } from "./harness/index.js";

const stage = useStage(SLOW_RELOADS);

const outcome = (page, name, options) =>
  page.evaluate(
    ([name, options]) =>
      baton.join(name, options).then(
        (joined) => ((globalThis.room = joined).private ? "private" : "public"),
        (error) => error.code,
      ),
    [name, options],
  );

/** Two ways in which a component undoes its effect before it runs the effect again. */
const REMOUNTS = {
  leaves: async (name) => {
    void baton.join(name).then((first) => first.leave());
    globalThis.room = await baton.join(name);
  },
  aborts: async (name) => {
    const first = new AbortController();
    baton.join(name, { signal: first.signal }).catch((error) => seen.push(error.name));
    first.abort();
    globalThis.room = await baton.join(name);
  },
};

for (const [how, remount] of Object.entries(REMOUNTS)) {
  test(`a component that ${how} at once and joins again has one seat, which a reload keeps`, async () => {
    const [ann, bo] = [await stage.player(how, { maxPlayers: 2 }), await stage.open("/?lag=60")];
    await bo.evaluate(remount, how);
    const id = await bo.evaluate(() => (room.me.set({ gold: 7 }), room.me.id));
    assert.deepEqual(await bo.evaluate(() => [room.players.length, room.resumed]), [2, false]);
    await until(ann, () => room.players[1]?.state.gold === 7);

    await bo.reload();
    await bo.evaluate(remount, how);
    const kept = await bo.evaluate(() => [room.me.id, room.resumed, room.me.state.gold, room.players.length]);
    assert.deepEqual(kept, [id, true, 7, 2]);
  });
}

test("a join that follows a leave at once finds the seat free", async () => {
  await stage.player("again", { maxPlayers: 2 });
  const page = await stage.player("again", { link: { lag: 300 } });
  await page.evaluate(async () => {
    void room.leave();
    globalThis.room = await baton.join("again");
  });
  assert.equal(await page.evaluate(() => room.players.length), 2);
});

test("a join that is aborted after the room has seated it rejects at once, and gives the seat up", async () => {
  const [ann, bo] = [await stage.player("abort"), await stage.open()];
  await ann.evaluate(() => room.on("leave", (_, reason) => seen.push(reason.code)));
  const proxy = await stage.proxy();
  proxy.holdAnswers();
  await bo.evaluate((url) => {
    globalThis.stop = new AbortController();
    baton.join("abort", { signal: globalThis.stop.signal, url }).catch((reason) => seen.push(reason));
  }, proxy.url);
  await until(ann, () => room.players.length === 2);
  await bo.evaluate(() => globalThis.stop.abort("changed my mind"));
  assert.deepEqual(await bo.evaluate(() => seen), ["changed my mind"]);
  proxy.restore();
  assert.equal(await until(ann, () => seen[0]), "left");
});

test("a signal that aborts after the join does nothing", async () => {
  const page = await stage.open();
  const answer = await page.evaluate(async () => {
    const late = new AbortController();
    const room = await baton.join("late", { signal: late.signal });
    late.abort();
    room.handle("ping", () => "pong");
    return room.call("ping", null, { to: room.me });
  });
  assert.equal(answer, "pong");
});

test("two joins in one page stay the same two players through reloads in any order", async () => {
  const [watcher, page] = [await stage.player("couch", { spectate: true }), await stage.open()];
  const joinAll = (names) =>
    page.evaluate(async (names) => {
      const rooms = await Promise.all(names.map((name) => baton.join("couch", { name })));
      return rooms.map((room) => room.me.id);
    }, names);
  const [ann, bo] = await joinAll(["Ann", "Bo"]);
  assert.notEqual(ann, bo);
  for (let round = 0; round < 2; round++) {
    await page.reload();
    assert.deepEqual(await joinAll(["Bo", "Ann"]), [bo, ann]);
    // With names that no seat has, they go by the order in which the seats were taken.
    await page.reload();
    assert.deepEqual(await joinAll([`one ${round}`, `two ${round}`]), [ann, bo]);
    // This page is reloaded in the middle of its joins.
    await page.reload();
    await page.evaluate(() => ["Ann", "Bo"].forEach((name) => void baton.join("couch", { name, link: { lag: 400 } })));
    await page.reload();
    assert.deepEqual(await joinAll(["Ann", "Bo"]), [ann, bo]);
  }
  assert.deepEqual(await watcher.evaluate(() => room.players.map((player) => player.id)), [ann, bo]);
});

test("a reload in the middle of a first join leaves no second player, and is not told that it resumed", async () => {
  const [ann, bo] = [await stage.player("hasty", { maxPlayers: 2 }), await stage.open()];
  const proxy = await stage.proxy();
  proxy.holdAnswers();
  await bo.evaluate((url) => void baton.join("hasty", { url }), proxy.url);
  const id = await until(ann, () => room.players[1]?.id);
  await bo.reload();
  proxy.restore();
  assert.equal(await join(bo, "hasty", { url: proxy.url }), id);
  assert.equal(await bo.evaluate(() => room.resumed), false);
});

test("a reload while the relay is out of reach keeps the seat for a later join", async () => {
  const proxy = await stage.proxy();
  const page = await stage.open();
  const id = await join(page, "tunnel", { url: proxy.url });
  proxy.cut();
  await page.reload();
  assert.equal(await outcome(page, "tunnel", { url: proxy.url }), "unreachable");
  proxy.restore();
  assert.equal(await join(page, "tunnel", { url: proxy.url }), id);
});

test("`open: false` joins only a room that exists", async () => {
  const page = await stage.open();
  assert.equal(await outcome(page, "shy", { open: false }), "missing");
  await stage.player("shy");
  assert.equal(await outcome(page, "shy", { open: false }), "public");
});

test("a private room that has ended is not reopened as a public one, by a reload or by its invite", async () => {
  const guards = { private: true, password: "tea" };
  const first = await stage.extraRelay([], { port: await lastingPort() });
  const { url, port } = first;
  const ann = await stage.player("den", { url, ...guards });
  const invite = await ann.evaluate(() => room.inviteUrl);
  const bo = await stage.open(invite);
  assert.equal(await outcome(bo, null, { url, password: "tea" }), "private");
  await first.stop("SIGKILL");
  await stage.extraRelay([], { port });
  await until(ann, () => room.status === "closed");

  // By the tab's memory, by the page's address, and by a pasted link.
  for (let reloads = 0; reloads < 2; reloads++) {
    await ann.reload();
    assert.equal(await outcome(ann, "DEN", { url }), "missing");
  }
  assert.equal(await outcome(await stage.open(invite), null, { url, password: "tea" }), "missing");
  assert.equal(await outcome(await stage.open(), invite, { url, private: true }), "missing");
  assert.equal(await outcome(ann, "den", { url, ...guards }), "private");
  assert.equal(await outcome(await stage.open(invite), null, { url, password: "tea" }), "private");
});

test("a game in a frame gives its invitations their own address", async () => {
  const page = await stage.player("framed", { inviteBase: "https://games.example/tag?lang=sv#top" });
  assert.equal(await page.evaluate(() => room.inviteUrl), "https://games.example/tag?lang=sv&room=framed");
  assert.equal(await outcome(page, "framed", { inviteBase: "https://" }), "invalid");
});

test("every page lists the entities in one order", async () => {
  const pages = [await stage.player("order", { link: { lag: 200 } }), await stage.player("order")];
  await Promise.all(pages.map((page) => page.evaluate(() => void [1, 2, 3].map(() => room.spawn("box")))));
  pages.push(await stage.player("order"));
  const listed = (page) => until(page, () => room.entities.length === 6 && room.entities.map((entity) => entity.id));
  const [first, ...others] = await Promise.all(pages.map(listed));
  assert.deepEqual(others, [first, first]);
});

test("a private room stays private under a name that the relay spells otherwise", async () => {
  const [page, stranger, name] = [await stage.open(), await stage.open(), "Straße ΟΔΟΣ hid\u200bden"];
  assert.equal(await outcome(page, name, { private: true }), "private");
  await page.evaluate(() => room.leave());
  // A wrong password takes no seat, which would keep the room open.
  await eventually(async () => (await outcome(stranger, name, { open: false, password: "any" })) === "missing");
  assert.equal(await outcome(page, name, {}), "missing");
});
