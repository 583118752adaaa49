// `--game`: what a faulty rules file can and cannot do to the relay.

import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { atEnd } from "./harness/cleanup.js";
import { downloadLibrary } from "./harness/download.js";
import { eventually, lastingPort, startRelay } from "./harness/index.js";
import { scratch } from "./harness/scratch.js";

const LINES = [
  "export default {",
  "  message(world, from, name, payload) {",
  "    world.shared.add('asked'); if (name === 'asked') return world.shared.state.asked;",
  "    if (name === 'throw') throw new Error('oops');",
  "    if (name === 'loop') return loop();",
  "    if (name === 'hoard') for (const all = []; ; ) all.push(new Uint8Array(1 << 20));",
  "    if (name === 'recurse') return (function down() { return down() + 1; })();",
  "    if (name === 'blow up') { let a = []; for (let i = 0; i < 60; i++) a = [a, a]; return a; }",
  "    if (name === 'sort') for (const a = new Float64Array(1e5).map(Math.random); ; ) try { a.toSorted(); } catch {}",
  "    if (name === 'match') for (const text = 'a'.repeat(1e6); ; ) /b+c/.test(text);",
  "    if (name === 'wait') return wait(); if (name === 'await') (async () => { for (;;) await 0; })();",
  "    if (name === 'globals') return [typeof require, typeof fetch, typeof process, typeof std, typeof os];",
  "    if (name === 'count') return (globalThis.count = (globalThis.count ?? 0) + 1);",
  "    if (name === 'log') console.log(payload, { n: 1n });",
  "    if (name === 'cut') return [payload.slice(0, 1), new Float32Array([0.5]), new Uint8Array([1, 2]).buffer];",
  "    return payload;",
  "  }, close: () => console.log('the end'),",
  "};",
  "function loop() { try { for (;;) {} } catch { return 'caught'; } }",
  "function wait() {",
  "  console.log('waiting for a pause');",
  "  for (let last = Date.now(), now, spent = 0; spent < 200; spent += now - last, last = now)",
  "    if ((now = Date.now()) - last > 500) return 'was paused';",
  "  return 'ended before the pause';",
  "}",
];

const file = { after };
const folder = scratch(file);
let relay, library, baton;
atEnd(file, () => Promise.all([relay?.stop(), library?.remove()]));

async function rulesFile(name, text) {
  await writeFile(`${folder}/${name}`, text);
  return ["--game", `${folder}/${name}`];
}

before(async () => {
  // As Notepad saves it.
  relay = await startRelay(await rulesFile("rules.js", `\ufeff${LINES.join("\r\n")}`));
  library = await downloadLibrary(relay.url);
  baton = await import(library.entry);
});

async function enter(t, name) {
  const room = await baton.join(name, { url: relay.url });
  room.on("error", () => {});
  atEnd(t, () => room.leave());
  return room;
}

const logged = (pattern) => eventually(() => pattern.test(relay.log()), `${pattern} in\n${relay.log()}`);

test("an exception is logged with file and line, and the room plays on", async (t) => {
  const room = await enter(t, "throw");
  await assert.rejects(room.call("throw"), { code: "failed" });
  await logged(/oops.*rules\.js:4/);
  await assert.rejects(room.call("recurse"), { code: "failed" });
  assert.equal(await room.call("echo", 1), 1);
});

const ask = (room, name) => room.call(name, null, { timeout: 60_000 });

for (const [name, line] of [
  ["loop", /without a break.*rules\.js:19/],
  ["hoard", /more than 128 MiB.*rules\.js:6/],
  ["await", /without a break.*rules\.js:11/],
  ["blow up", /more than 128 MiB|without a break/],
  ["sort", /without a break.*rules\.js:9/],
  ["match", /without a break.*rules\.js:10/],
]) {
  test(`"${name}" is stopped and undone, and both its own room and others play on`, async (t) => {
    const [room, other] = [await enter(t, name), await enter(t, `beside ${name}`)];
    await room.call("echo", 1);
    const stopped = assert.rejects(ask(room, name), { code: "failed" });
    assert.equal(await other.call("echo", 2), 2);
    await stopped;
    await logged(new RegExp(`(?=.*room="?${name})(?=.*(${line.source}))`));
    assert.deepEqual([await room.call("asked"), room.shared.state.asked], [2, 2]);
  });
}

test("the fifth overrun within a minute closes the room", async (t) => {
  const room = await enter(t, "again");
  for (let count = 1; count < 5; count++) await assert.rejects(ask(room, "loop"), { code: "failed" });
  await assert.rejects(ask(room, "loop"), { code: "rules" });
  assert.equal(room.status, "closed");
  await logged(/overrun 5 times/);
});

test("a hook in a paused process has spent nothing", async (t) => {
  const room = await enter(t, "paused");
  const pauses = () => relay.log().split("waiting for a pause").length;
  // On a busy machine the hook may end before the signal comes.
  await eventually(async () => {
    const [before, waited] = [pauses(), ask(room, "wait")];
    await eventually(() => pauses() > before);
    process.kill(relay.pid, "SIGSTOP");
    await sleep(600).finally(() => process.kill(relay.pid, "SIGCONT"));
    return (await waited) === "was paused";
  });
});

test("a tick that is running at SIGTERM holds nothing up, and happens once", async (t) => {
  const slow = "for (const until = Date.now() + 100; Date.now() < until; );";
  const text = `export default { message(world) { console.log("slow"); ${slow} return ++world.state.count; },
    open(world) { world.state.count = 0; } };`;
  const args = [...(await rulesFile("slow.js", text)), "--state", `${folder}/state`];
  let slowed = await startRelay(args, { port: await lastingPort() });
  atEnd(t, () => slowed.stop());
  const room = await baton.join("restarted", { url: slowed.url });
  atEnd(t, () => room.leave());
  room.on("error", () => {});
  assert.equal(await ask(room, "count"), 1);
  const counts = Array.from({ length: 30 }, () => ask(room, "count"));
  const begun = () => slowed.log().match(/line="slow"/g).length;
  await eventually(() => begun() > 2);
  await slowed.stop();
  assert.ok(begun() < 31, "the relay waited for the tick");
  slowed = await startRelay(args, { port: slowed.port });
  assert.deepEqual(
    await Promise.all(counts),
    counts.map((_, index) => index + 2),
  );
});

test("`close` runs when the last player has left", async (t) => {
  await (await enter(t, "emptied")).leave();
  await logged(/room="?emptied.*the end/);
});

test("rules reach no file or network, and rooms share no variable", async (t) => {
  const [one, two] = [await enter(t, "one"), await enter(t, "two")];
  assert.deepEqual(await one.call("globals"), Array(5).fill("undefined"));
  assert.deepEqual([await one.call("count"), await one.call("count"), await two.call("count")], [1, 2, 1]);
});

test("values convert as in a browser, and a log line names its room and stays one line", async (t) => {
  const room = await enter(t, "values");
  assert.deepEqual(await room.call("cut", "🎉"), ["\ufffd", [0.5], new Uint8Array([1, 2])]);
  const odd = JSON.parse('{"__proto__": {"admin": true}, "toJSON": 1}');
  assert.deepEqual(await room.call("echo", odd), odd);
  await room.call("log", "two\nlines");
  await room.call("log", "long".repeat(50_000));
  await logged(/"(long){2048}…"/);
  await logged(/room="?values.*two\\nlines \{\\"n\\":\\"1\\"\}/);
});

test("a file that cannot run stops start-up with the reason", async () => {
  const cases = [
    ["export default {\n  tick(world) {\n    let = = 1;\n  },\n};", /SyntaxError.*bad\.js:3/],
    ["export const rules = {};", /export default/],
    ["export default { hz: 0 };", /`hz`/],
    ["export default { version: 0 };", /`version`/],
    ["export default { tick: 5 };", /`tick` must be a function/],
    ["export default { fields: { player: { x: { blend: 'wobbly' } } } };", /blend/],
    ["for (;;) {}", /without a break/],
  ];
  for (const [text, reason] of cases) await assert.rejects(startRelay(await rulesFile("bad.js", text)), reason);
  await assert.rejects(startRelay(["--game", `${folder}/absent.js`]), /cannot run .*absent\.js/);
});
