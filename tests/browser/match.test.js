// `match` in a page, and the arena's queue.

/* global found */

import assert from "node:assert/strict";
import { test } from "node:test";
import WebSocket from "ws";
import { button, visit } from "./harness/demo.js";
import { eventually, join, until, useStage } from "./harness/index.js";

const stage = useStage(["--match-timeout", "3000"]);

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

test("a page waits on through a no-show and a restart, and a closed tab frees its place", async (t) => {
  const relay = await stage.extraRelay(["--match-timeout", "1500"]);
  const [ann, bo, cy] = [await stage.open(), await stage.open(), await stage.open()];
  const ghost = new WebSocket(`ws://127.0.0.1:${relay.port}/ws`);
  t.after(() => ghost.close());
  const hello = { baton: 1, secret: "the secret of a ghost", queue: { name: "duel", players: 2 } };
  ghost.on("open", () => ghost.send(JSON.stringify(hello)));
  const expired = new Promise((resolve) => ghost.on("close", resolve));
  await search(ann, "duel", { url: relay.url });
  assert.equal(await expired, 4011);

  await relay.stop();
  await stage.extraRelay([], { port: relay.port });
  const waiting = async (count) => (await (await fetch(`${relay.url}/metrics`)).text()).includes(`baton_waiting_players ${count}`);
  await search(cy, "other", { url: relay.url });
  await eventually(() => waiting(2));
  await cy.close();
  await eventually(() => waiting(1));
  await search(bo, "duel", { url: relay.url });
  assert.equal(await until(ann, () => found?.players.length === 2 && found.name), await until(bo, () => found?.name));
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

test("in the arena a lobby queues together, meets a stranger who pressed Play, and goes back", async () => {
  // Three pages draw in software, so they are small.
  const open = (path) => visit(stage, path, { viewport: { width: 320, height: 400 } });
  const [ann, bo, cy] = [await open("/?room=friends&game=arena"), await open("/?room=friends&game=arena"), await open("/")];
  await button(ann, "Queue together").click();
  await bo.locator("#queue").getByText("2 players waiting").waitFor();
  await ann.keyboard.press("Escape");
  await bo.locator("#queue").waitFor({ state: "hidden" });

  await button(bo, "Queue together").click();
  await bo.getByText("Waiting for 1 friend from your lobby").waitFor();
  await button(cy, /arena/i).click();
  await Promise.all([button(cy, "Play").click(), button(ann, "Queue together").click()]);
  const fighting = () => room.queue === "arena" && room.phase === "playing" && [room.name, room.me.state.team];
  const [anns, bos, cys] = await Promise.all([ann, bo, cy].map((page) => until(page, fighting)));
  assert.deepEqual(anns, bos);
  assert.deepEqual([cys[0], [anns[1], cys[1]].sort()], [anns[0], ["blue", "red"]]);

  await cy.close();
  const id = await ann.evaluate(() => room.me.id);
  await bo.getByRole("button", { name: "Leave" }).click();
  await until(bo, () => room.name === "friends" && room.status === "live" && room.phase === "lobby");
  await ann.reload();
  assert.equal(await until(ann, () => globalThis.room?.queue && room.me.id), id);
});
