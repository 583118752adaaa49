// `match` in a page, and the arena's queue.

/* global found */

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import Socket from "ws";
import { atEnd } from "./harness/cleanup.js";
import { button, visit } from "./harness/demo.js";
import { eventually, join, lastingPort, SLOW_RELOADS, until, useStage } from "./harness/index.js";

/** No page is given up on because the machine is busy. */
const PATIENT = ["--match-timeout", "12000", "--lagging-after", "25000", "--away-after", "30000"];

const stage = useStage([...PATIENT, ...SLOW_RELOADS]);

/** Starts a search that leaves its reports in `seen`, and its room or its error in `found`. */
function search(page, queue, options = {}) {
  return page.evaluate(
    ([queue, options]) => {
      globalThis.found = undefined;
      const searching = baton.match(queue, { players: 2, onWaiting: (status) => seen.push(status), ...options });
      searching.then(
        (room) => (globalThis.found = room),
        (error) => (globalThis.found = error),
      );
    },
    [queue, options],
  );
}

test("only a page that matches fetches its code, and a reload keeps first the wait and then the seat", async () => {
  const [ann, bo, fetched] = [await stage.open(), await stage.open(), []];
  ann.on("request", (request) => fetched.push(new URL(request.url()).pathname));
  await join(ann, null, { private: true });
  const identity = await ann.evaluate(() => room.me.identity);
  assert.ok(!fetched.includes("/baton-match.js"));
  await search(ann, "reload");
  await until(ann, () => seen.at(-1)?.seconds >= 1);
  assert.ok(fetched.includes("/baton-match.js"));

  await ann.reload();
  await search(ann, "reload");
  const first = await until(ann, () => seen[0]);
  assert.ok(first.seconds >= 1 && first.waiting === 1, JSON.stringify(first));
  await search(bo, "reload");
  const seat = () => found?.players.length === 2 && [found.name, found.me.id, found.me.identity];
  const before = await until(ann, seat);
  assert.equal(before[2], identity);
  await ann.reload();
  await search(ann, "reload");
  assert.deepEqual(await until(ann, seat), before);
});

test("a page waits on through a match that is called off and a restart, and a closed tab frees its place", async (t) => {
  const relay = await stage.extraRelay(PATIENT, { port: await lastingPort() });
  const [ann, bo, cy] = [await stage.open(), await stage.open(), await stage.open()];
  const ghost = new Socket(`ws://127.0.0.1:${relay.port}/ws`);
  atEnd(t, () => ghost.close());
  const hello = { baton: 1, secret: "the secret of a ghost", queue: { name: "duel", players: 2 } };
  ghost.on("open", () => ghost.send(JSON.stringify(hello)));
  ghost.on("message", (news) => JSON.parse(news).op === "matched" && ghost.close());
  const calledOff = once(ghost, "close");
  await search(ann, "duel", { url: relay.url });
  await calledOff;

  await relay.stop();
  await stage.extraRelay(PATIENT, { port: relay.port });
  const waiting = async (count) =>
    (await (await fetch(`${relay.url}/metrics`)).text()).includes(`baton_waiting_players ${count}`);
  await search(cy, "other", { url: relay.url });
  await eventually(() => waiting(2));
  await cy.close();
  await eventually(() => waiting(1));
  await search(bo, "duel", { url: relay.url });
  assert.equal(await until(ann, () => found?.players.length === 2 && found.name), await until(bo, () => found?.name));
});

test("pages that host rules meet only pages with the same rules", async () => {
  const page = await stage.open();
  const rooms = await page.evaluate(async () => {
    const [first, second] = [
      { version: 2, join() {} },
      { version: 2, leave() {} },
    ];
    const stop = new AbortController();
    await new Promise((onWaiting) =>
      baton.match("duel", { players: 2, rules: second, onWaiting, signal: stop.signal }).catch(() => {}),
    );
    const pair = ["ann", "bo"].map((name) => baton.match("duel", { players: 2, rules: first, guest: name.repeat(8) }));
    const rooms = await Promise.all(pair);
    stop.abort();
    return rooms.map((room) => [room.name, room.mode]);
  });
  assert.deepEqual(rooms, Array(2).fill([rooms[0][0], "hosted"]));
});

test("a mistake in a call is named", async () => {
  const page = await stage.open();
  for (const [options, code, words] of [
    [{ player: 2 }, "invalid", /match has no option "player"/],
    [{ players: null }, "invalid", /the queue duel: it needs players/],
    [{ party: {} }, "invalid", /`party` is a room/],
    [{ offline: true }, "invalid", /offline/],
    [{ url: `${stage.site.url}/nothing` }, "unreachable", /opens no WebSocket/],
  ]) {
    await search(page, "duel", options);
    const error = await until(page, () => found && [found.code, found.message]);
    assert.equal(error[0], code);
    assert.match(error[1], words);
  }
});

test("in the arena a lobby queues together and goes back, and Play finds a match", async (t) => {
  async function open() {
    const page = await visit(stage, "/?room=friends&game=arena", { viewport: { width: 320, height: 400 } });
    await page.evaluate(() => {
      // Pages draw in software, so they do it seldom. And nobody else is coming, so the queue need not hold out.
      globalThis.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 250);
      const { send } = WebSocket.prototype;
      WebSocket.prototype.send = function (data) {
        send.call(this, typeof data === "string" ? data.replace(/"wait":\d+/, '"wait":0') : data);
      };
    });
    return page;
  }
  const [ann, bo] = [await open(), await open()];
  // No match is made while this friend, who never queues, is in the lobby.
  const idler = new Socket(`ws://127.0.0.1:${stage.relay.port}/ws`);
  atEnd(t, () => idler.close());
  await once(idler, "open");
  const version = await ann.evaluate(async () => (await import("/demo/baton-demo.js")).arenaVersion());
  idler.send(JSON.stringify({ baton: 1, room: "friends", guest: "the secret of an idler", version }));
  await until(ann, () => room.players.length === 3);

  await button(ann, "Queue together").click();
  await bo.getByText("Waiting for 1 friend from your lobby").waitFor();
  await ann.keyboard.press("Escape");
  await bo.locator("#queue").waitFor({ state: "hidden" });

  idler.send(JSON.stringify({ n: 1, events: [{ op: "leave" }] }));
  await until(ann, () => room.players.length === 2);
  await button(ann, "Queue together").click();
  const started = () =>
    room.queue === "arena" && room.phase !== "lobby" && [room.name, room.me.team, room.players.length];
  const [anns, bos] = await Promise.all([ann, bo].map((page) => until(page, started)));
  assert.deepEqual([bos, anns.slice(1)], [anns, ["red", 2]]);

  const id = await ann.evaluate(() => room.me.id);
  await bo.getByRole("button", { name: "Leave" }).click();
  await until(bo, () => room.name === "friends" && room.status === "live" && room.phase === "lobby");
  await bo.getByRole("button", { name: "Leave" }).click();
  await bo.locator("#browse").click();
  await button(bo, "Play").click();
  assert.notEqual((await until(bo, started))[0], anns[0]);
  await bo.close();
  await ann.reload();
  assert.equal(await until(ann, () => globalThis.room?.queue && room.me.id), id);
});

test("a page that has finished loading while it waits is the same guest in its next match", async () => {
  const [ann, bo, identities] = [await stage.open(), await stage.open(), []];
  for (let round = 0; round < 2; round++) {
    await ann.evaluate(() => (seen.length = 0));
    await search(ann, "loading");
    await until(ann, () => seen.length > 0);
    await ann.evaluate(() => dispatchEvent(new PageTransitionEvent("pageshow")));
    await search(bo, "loading");
    identities.push(await until(ann, () => found?.me.identity));
    await until(bo, () => !!found);
    for (const page of [ann, bo]) await page.evaluate(() => found.leave());
  }
  assert.equal(identities[1], identities[0]);
});
