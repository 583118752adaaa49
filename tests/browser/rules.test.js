// One rules.js in all three modes, and the host's role moving on.

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { test } from "node:test";
import { eventually, join, setHidden, until, useStage } from "./harness/index.js";

const stage = useStage();

const rules = "/fixtures/coins.js";
const rulesFile = fileURLToPath(new URL(`.${rules}`, import.meta.url));

const modes = {
  dedicated: async () => ({ url: (await stage.extraRelay(["--game", rulesFile])).url }),
  hosted: async () => ({}),
  standalone: async () => ({ offline: true }),
};

for (const [mode, prepare] of Object.entries(modes)) {
  test(`the same rules play the same game when ${mode}`, async () => {
    const page = await stage.open();
    await page.evaluate(
      async ([rules, options]) => {
        globalThis.room = await baton.join("coins", { ...options, name: "Ann", rules: (await import(rules)).default });
        room.onMessage("welcome", (text, from) => seen.push([text, from]));
        room.me.onMessage("jumped", (x) => seen.push(["jumped", x]));
      },
      [rules, await prepare()],
    );
    assert.equal(await page.evaluate(() => room.mode), mode);
    await until(page, () => seen.length === 1 && room.me.state.pin >= 1000 && room.shared.state.bell === 2);
    assert.deepEqual(await page.evaluate(() => room.entities.map((entity) => entity.kind)), ["coin"]);
    await assert.rejects(
      page.evaluate(() => room.me.set({ score: 99 })),
      /rules/,
    );

    // A huge vector is cut to length 1, and the step shows before anyone has confirmed it.
    const first = await page.evaluate(() => {
      room.input({ dx: 1e9, dy: NaN });
      return [room.me.state.x, room.me.confirmed.x, room.me.role];
    });
    assert.deepEqual(first, [10, 0, "autonomous"]);
    await until(page, () => room.me.confirmed.x === 300 && room.me.view.x === 300 && room.me.state.score === 1);
    await until(page, () => room.entities.length === 1 && room.entities[0].kind === "trap");

    await page.evaluate(() => void [room.input({ dx: 0 }), room.input({ jump: true }, { once: true })]);
    await until(page, () => room.me.state.jumps === 1);
    assert.deepEqual(await page.evaluate(() => room.call("look")), [[true, 300]]);
    const echoed = await page.evaluate(async () => {
      const answer = await room.call("echo", { big: 2n ** 64n - 1n, bytes: new Uint8Array([7]), text: "ü", n: -0.5 });
      return { ...answer, bytes: answer.bytes instanceof Uint8Array && [...answer.bytes] };
    });
    assert.deepEqual(echoed, { big: 2n ** 64n - 1n, bytes: [7], text: "ü", n: -0.5 });
    await page.evaluate(() => room.send("home"));
    await until(page, () => room.me.view.x === 0);
    assert.deepEqual(await page.evaluate(() => seen), [
      ["hello Ann", null],
      ["jumped", 300],
    ]);

    await page.evaluate(
      () => void [room.on("error", () => {}), room.send("count", { by: 1 }), room.send("count", null)],
    );
    await until(page, () => room.status === "closed");
    assert.equal(await page.evaluate(() => room.error.code), "kicked");
  });
}

test("an exception in a browser's rules names its file and line, and play goes on", async () => {
  for (const options of [{}, { offline: true }]) {
    const page = await stage.player("crash", { rules, ...options });
    await page.evaluate(() => room.on("error", (error) => seen.push(error.message)));
    assert.equal(await page.evaluate(() => room.call("crash", {}).catch((error) => error.code)), "failed");
    assert.match(await until(page, () => seen[0]), /TypeError.*coins\.js:\d+/);
    assert.equal(await page.evaluate(() => room.call("echo", 5)), 5);
  }
});

test("rules relay what they do not handle, hear of absences, and keep a secret from the socket", async () => {
  const relay = await stage.extraRelay(["--game", rulesFile]);
  const proxy = await stage.proxy(relay);
  const ann = await stage.player("relayed", { url: relay.url, name: "Ann" });
  const bo = await stage.player("relayed", { url: proxy.url, name: "Bo" });
  await bo.evaluate(() => room.on("chat", (text, from) => seen.push(`${from.name}: ${text}`)));
  await ann.evaluate(() => room.chat("hi"));
  await until(bo, () => seen[0] === "Ann: hi" && room.me.state.pin && room.players[0].state.x === 0);
  assert.deepEqual(await bo.evaluate(() => [room.host, room.players[0].state.pin]), [null, undefined]);
  proxy.cut();
  await until(ann, async () => (await room.call("log")).includes("away Bo"));
  proxy.restore();
  await until(ann, async () => (await room.call("log")).includes("back Bo"));
  assert.ok(proxy.received().includes("coin") && !proxy.received().includes("hidden-trap"));
  await bo.evaluate(() => room.leave());
  await until(ann, () => room.shared.state.gone === "Bo");
});

test("a trap that only the rules may see is not sent in the tick that spawns it", async () => {
  const relay = await stage.extraRelay(["--game", rulesFile]);
  const proxy = await stage.proxy(relay);
  const page = await stage.player("first", { url: proxy.url });
  await until(page, () => room.shared.state.bell === 2);
  assert.ok(!proxy.received().includes("hidden-trap"));
});

const departures = {
  leaves: (page) => page.evaluate(() => room.leave()),
  "hides its tab": (page) => setHidden(page, true),
  stalls: async (page) => {
    // The browser still answers pings while the page's script stands at a breakpoint.
    const debug = await page.context().newCDPSession(page);
    await debug.send("Debugger.enable");
    await debug.send("Debugger.pause");
    return () => debug.send("Debugger.resume");
  },
  reloads: (page) => page.reload().then(() => {}),
};

for (const [how, depart] of Object.entries(departures)) {
  test(`a host that ${how} is replaced, and no state, input or request is lost`, async (t) => {
    const ann = await stage.player(how, { rules, name: "Ann" });
    const bo = await stage.player(how, { rules, name: "Bo" });
    await bo.evaluate(() => {
      room.on("host", (host) => seen.push({ mine: host === room.me && room.host === room.me, at: Date.now() }));
      globalThis.sent = 0;
      globalThis.timer = setInterval(() => {
        globalThis.sent += Number(room.send("count", { by: 1 }));
        room.input({ jump: true }, { once: true });
      }, 100);
      globalThis.jumps = 0;
      room.me.onMessage("jumped", () => globalThis.jumps++);
    });
    await until(bo, () => room.shared.state.count > 3 && room.host.name === "Ann");

    const leftAt = Date.now();
    const comeBack = await depart(ann);
    const { mine, at } = await until(bo, () => seen[0]);
    assert.ok(mine);
    t.diagnostic(`replaced after ${at - leftAt} ms`);
    await comeBack?.();

    const sentBefore = await bo.evaluate(() => globalThis.sent);
    await until(bo, (before) => room.shared.state.count > before + 5, sentBefore);
    await bo.evaluate(() => clearInterval(globalThis.timer));
    await until(bo, () => room.shared.state.count === globalThis.sent);
    await until(bo, () => room.me.confirmed.jumps === globalThis.jumps);
    assert.equal((await bo.evaluate(() => room.call("log"))).filter((line) => line === "open").length, 1);
  });
}

test("rules that predict nothing are checked by a script that no other join fetches", async () => {
  const page = await stage.open();
  const fetched = [];
  page.on("request", (request) => fetched.push(new URL(request.url()).pathname));
  await join(page, "unruled");
  assert.ok(!fetched.includes("/baton-rules.js"));
  const refusal = await page.evaluate(() => baton.join("ruled", { rules: { hz: 0 } }).catch(({ code, reason }) => [code, reason]));
  assert.deepEqual(refusal, ["invalid", "The rules' `hz` is a whole number from 1 to 240."]);
  assert.ok(fetched.includes("/baton-rules.js") && !fetched.includes("/baton-predict.js"));
});

test("only a player who predicts, or may host, fetches the module for that", async () => {
  const relay = await stage.extraRelay(["--game", rulesFile]);
  const page = await stage.open();
  const fetched = [];
  page.on("request", (request) => request.url().endsWith(".wasm") && fetched.push(new URL(request.url()).pathname));
  await join(page, "light", { url: relay.url });
  await until(page, () => room.shared.state.bell === 2);
  assert.deepEqual(fetched, ["/baton.wasm"]);
  await join(page, "predicted", { url: relay.url, rules });
  await until(page, () => room.shared.state.bell === 2);
  assert.deepEqual(fetched, ["/baton.wasm", "/baton-predict.wasm"]);
  await join(page, "hosted", { rules });
  await eventually(() => fetched.includes("/baton-host.wasm"));
});
