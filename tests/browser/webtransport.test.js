// Pages on WebTransport. tests/sockets/webtransport.rs has the relay's limits and settings.
/* global talk */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { atEnd } from "./harness/cleanup.js";
import { lacking } from "./harness/demo.js";
import { eventually, join, lastingPort, setHidden, until, useStage } from "./harness/index.js";
import { startFirefox } from "./harness/programs.js";
import { scratch } from "./harness/scratch.js";
import { startUdpProxy } from "./harness/udp-proxy.js";

const stage = useStage(["--webtransport"]);

const udpPort = async (relay) => Number((await eventually(() => /WebTransport: UDP \S+:(\d+)/.exec(relay.log())))[1]);
const on = (page, transport) => until(page, (transport) => room.stats.transport === transport, transport);

async function metric(relay, name) {
  const text = await (await fetch(`${relay.url}/metrics`)).text();
  return Number(new RegExp(`^${name} (.*)`, "m").exec(text)[1]);
}

/** A relay whose UDP port pages reach through a proxy. */
async function proxiedRelay(t, flags = []) {
  const udp = await startUdpProxy();
  atEnd(t, udp.stop);
  const relay = await stage.extraRelay(["--webtransport", "--webtransport-address", `:${udp.port}`, ...flags]);
  udp.target = await udpPort(relay);
  return { relay, udp };
}

/** In a page: walks and counts aloud, and notes what it hears and every upset. */
function startTalking() {
  const talk = (globalThis.talk = { said: 0, heard: [], upsets: [], wentBack: 0 });
  talk.timer = setInterval(() => {
    room.me.set({ x: ++talk.said });
    room.send("count", talk.said);
  }, 20);
  room.onMessage("count", (number) => talk.heard.push(number));
  for (const event of ["status", "leave", "gap", "error"]) room.on(event, () => talk.upsets.push(event));
  let drawn = 0;
  room.onFrame(() => {
    const x = room.players.find((player) => player !== room.me)?.state.x ?? 0;
    [talk.wentBack, drawn] = [talk.wentBack + (x < drawn), x];
  });
}

async function talkers(name, ...options) {
  const pages = [];
  for (const each of options) pages.push(await stage.player(name, each));
  for (const page of pages) await page.evaluate(startTalking);
  return pages;
}

/** Waits until each has heard all that the other has said by now and a little more, once and in order. */
async function assertAllHeard([ann, bo], upsets = []) {
  for (const [page, other] of [
    [ann, bo],
    [bo, ann],
  ]) {
    await until(page, (said) => talk.heard.at(-1) > said + 3, await other.evaluate(() => talk.said));
    const { heard, ...rest } = await page.evaluate(() => talk);
    assert.deepEqual(
      heard,
      heard.map((_, index) => heard[0] + index),
    );
    assert.deepEqual([[...new Set(rest.upsets)], rest.wentBack], [upsets, 0]);
  }
}

test("a page moves to WebTransport and plays there, and a value far larger than a datagram comes that way too", async () => {
  const tcp = await stage.proxy();
  const pages = await talkers("moves", { url: tcp.url }, { transport: "websocket" });
  await on(pages[0], "webtransport");
  await eventually(async () => (await metric(stage.relay, "baton_webtransport_connections")) === 1);
  // A machine that stalls can put a page back on WebSocket for a moment, so a picture may need another try.
  let tries = 0;
  await eventually(async () => {
    const stroke = `stroke ${++tries};`.padEnd(10);
    await pages[1].evaluate((stroke) => room.me.set({ picture: stroke.repeat(20_000) }), stroke);
    await until(pages[0], (stroke) => room.players[1].state.picture === stroke.repeat(20_000), stroke);
    return !tcp.received().includes(stroke);
  });
  await assertAllHeard(pages);
  assert.equal(await pages[1].evaluate(() => room.stats.transport), "websocket");

  await pages[0].evaluate(
    async (relay) => void (await import(`${relay}/baton-overlay.js`)).overlay(room),
    stage.relay.url,
  );
  await pages[0].getByText("Network: live on WebTransport").waitFor();
  await pages[0].evaluate(() => (clearInterval(talk.timer), room.leave()));
  await until(pages[1], () => room.players.length === 1);
});

for (const [what, cut, hidden] of [
  ["UDP is cut in mid-match", { up: false, down: false }],
  ["UDP stops reaching the relay", { up: false }],
  ["UDP stops reaching a hidden tab", { down: false }, true],
]) {
  test(`when ${what}, the page goes back and returns with nothing lost and no change of status`, async (t) => {
    const { relay, udp } = await proxiedRelay(t);
    const pages = await talkers("cut", { url: relay.url }, { url: relay.url, transport: "websocket" });
    await on(pages[0], "webtransport");
    if (hidden) await setHidden(pages[0], true);
    Object.assign(udp, cut);
    await on(pages[0], "websocket");
    await until(pages[1], (said) => talk.heard.at(-1) > said, await pages[0].evaluate(() => talk.said));
    Object.assign(udp, { up: true, down: true });
    await on(pages[0], "webtransport");
    if (hidden) await setHidden(pages[0], false);
    await assertAllHeard(pages);
    assert.equal(await pages[0].evaluate(() => room.stats.reconnects), 0);
  });
}

test("on a simulated bad link, where the move comes before the welcome, lost writes are sent again", async () => {
  const [far, near] = [await stage.player("bad", { link: { lag: 800 } }), await stage.player("bad")];
  const names = [..."abcdefghijklmnop"];
  await far.evaluate((names) => room.me.set(Object.fromEntries(names.map((name) => [name, 0]))), names);
  await on(far, "webtransport");
  await far.evaluate(() => room.setLink({ lag: 50, loss: 0.4 }));
  await until(near, () => room.players[0].state.p === 0);
  for (const name of names) {
    await far.evaluate((name) => (room.me.set({ [name]: 1 }), new Promise((done) => setTimeout(done, 20))), name);
  }
  await until(near, (names) => names.every((name) => room.players[0].state[name] === 1), names);
});

test("a host keeps its role through both moves, and its input reaches the rules", async (t) => {
  const { relay, udp } = await proxiedRelay(t);
  udp.up = false;
  const options = { url: relay.url, rules: "/fixtures/coins.js" };
  const host = await stage.player("hosted", options);
  const guest = await stage.player("hosted", { ...options, transport: "websocket" });
  const pages = [host, guest];
  for (const page of pages) await page.evaluate(() => void room.on("host", () => seen.push("host")));
  for (const transport of ["webtransport", "websocket"]) {
    udp.up = transport === "webtransport";
    await on(host, transport);
    const [dx, x] = udp.up ? [1, 300] : [-1, 0];
    await host.evaluate((dx) => room.input({ dx }), dx);
    await until(guest, (x) => room.players[0].state.x === x, x);
  }
  assert.deepEqual(await Promise.all(pages.map((page) => page.evaluate(() => seen))), [[], []]);
});

test("a network that blocks UDP and a browser that lacks WebTransport play as before", async (t) => {
  const { relay, udp } = await proxiedRelay(t);
  udp.up = false;
  const [blocked, old] = [await stage.open(), await stage.open()];
  const fetched = [];
  old.on("request", (request) => fetched.push(request.url()));
  await old.evaluate(() => delete globalThis.WebTransport);
  for (const page of [blocked, old]) await join(page, "blocked", { url: relay.url });
  for (const page of [blocked, old]) await page.evaluate(startTalking);
  await eventually(() => udp.dropped > 0);
  await assertAllHeard([blocked, old]);
  for (const page of [blocked, old]) assert.equal(await page.evaluate(() => room.stats.transport), "websocket");
  assert.ok(!fetched.some((url) => url.includes("baton-webtransport")));
});

test("pages play through a new certificate, and through a restart that brings another", async (t) => {
  const flags = ["--webtransport", "--webtransport-renew", "1s", "--state", scratch(t)];
  const relay = await stage.extraRelay(flags, { port: await lastingPort() });
  const url = `http://localhost:${relay.port}`;
  const ann = await stage.player("renewed", { url });
  await on(ann, "webtransport");
  const renewals = () => relay.log().split("renewed the WebTransport certificate").length;
  const before = renewals();
  await eventually(() => renewals() > before);
  const pages = [ann, await stage.player("renewed", { url })];
  for (const page of pages) await page.evaluate(startTalking);
  for (const page of pages) await on(page, "webtransport");
  await assertAllHeard(pages);

  await relay.stop();
  await stage.extraRelay(flags, { port: relay.port });
  for (const page of pages) await until(page, () => room.stats.reconnects > 0 && room.stats.transport !== "websocket");
  await assertAllHeard(pages, ["status"]);
});

test("its code is not fetched from a relay that does not offer it, and a mistyped option is refused", async () => {
  const [relay, page, fetched] = [await stage.extraRelay([]), await stage.open(), []];
  page.on("request", (request) => fetched.push(request.url()));
  await join(page, "plain", { url: relay.url });
  await until(page, () => room.stats.framesIn > 1);
  assert.ok(!fetched.some((url) => url.includes("baton-webtransport")));
  await assert.rejects(join(page, "plain", { transport: "udp" }), /transport must be/);
});

const slowToStart = { skip: lacking("firefox"), timeout: 120_000 };

test("firefox plays on WebTransport, and goes back when UDP is cut", slowToStart, async (t) => {
  const script = `import { join } from "/baton.js";
    globalThis.room = await join("firefox");
    (${startTalking})();
    setInterval(() => room.me.set({ on: room.stats.transport, talk: { ...talk, heard: [...talk.heard] } }), 100);`;
  const folder = scratch(t, { "index.html": `<!doctype html><script type="module">${script}</script>` });
  const { relay, udp } = await proxiedRelay(t, ["--web", folder]);
  const watcher = await stage.player("firefox", { url: relay.url, transport: "websocket" });
  await watcher.evaluate(startTalking);
  startFirefox(t, relay.url);

  while (await watcher.evaluate(() => room.players.length < 2)) await sleep(100, null, { signal: t.signal });
  for (const transport of ["webtransport", "websocket"]) {
    await until(watcher, (transport) => room.players[1]?.state.on === transport, transport);
    const said = await watcher.evaluate(() => talk.said);
    await until(watcher, (said) => room.players[1].state.talk.heard.at(-1) > said, said);
    udp.up = udp.down = false;
  }
  for (const { heard, upsets } of await watcher.evaluate(() => [talk, room.players[1].state.talk])) {
    assert.deepEqual([heard, upsets], [heard.map((_, index) => heard[0] + index), []]);
  }
});
