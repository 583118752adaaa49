/* global player */

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { atEnd } from "./harness/cleanup.js";
import { binary, eventually, until, useStage } from "./harness/index.js";
import { choose, slideTo } from "./harness/input.js";
import { root, run, scratch } from "./harness/scratch.js";

const stage = useStage();

// Ann walks from x = 0 to 400 in four seconds, with a ball. Bo joins, waves, and leaves before the end.
const SAMPLE = join(root, "tests/recordings/version-1.baton");

const game = (options = "{}", rules = "") => `<!doctype html><script type="module">
  import { join } from "/baton.js";
  ${rules}
  globalThis.seen = [];
  const room = (globalThis.room = await join("whatever the game asks for", ${options}));
  globalThis.player = (name) => room.players.find((player) => player.name === name);
  for (const name of ["wave", "welcome"]) room.onMessage(name, (payload, from) => seen.push([from?.name, payload]));
</script>`;

/** Opens `baton replay`'s page around a small game. */
async function watch(t, file, files = { "index.html": game() }) {
  const relay = await stage.extraRelay(["replay", file, "--web", scratch(t, files)]);
  const page = await stage.open(`${relay.url}/replay`);
  const frame = await eventually(() => page.frames().find((frame) => frame.url().includes("?room=")));
  await until(frame, () => !!globalThis.player);
  const seek = (ms) => slideTo(page.getByRole("slider"), ms);
  return { relay, page, frame, seek, ended: () => page.getByRole("button", { name: "Play" }).waitFor() };
}

const recordings = (folder) =>
  readdirSync(folder)
    .filter((name) => /^20.*\.baton$/.test(name))
    .sort();

async function plainPeer(t, relay, room) {
  const socket = new WebSocket(`${relay.url}/?room=${encodeURIComponent(room)}`);
  atEnd(t, () => socket.terminate());
  await once(socket, "open");
  return {
    place: (record) => (socket.send(JSON.stringify(record)), once(socket, "message")),
    close: () => (socket.close(), once(socket, "close")),
  };
}

test("version 1 plays in a game's page, with pause, seek and speed", async (t) => {
  const { page, frame, seek, ended } = await watch(t, SAMPLE);
  await ended();
  await until(frame, () => player("Ann").view.x === 400 && !player("Bo"));
  assert.deepEqual(await frame.evaluate(() => seen), [["Bo", "hello"]]);

  await seek(2500);
  await until(frame, () => player("Ann").state.x < 400);
  const x = await until(
    frame,
    () => player("Bo") && player("Ann").view.x === player("Ann").state.x && player("Ann").view.x,
  );
  assert.ok(x > 100 && x < 300, `Ann is at ${x}`);
  const still = () => frame.evaluate(() => [room.time, player("Ann").view.x, room.entities.map((e) => e.owner.name)]);
  await sleep(300);
  const before = await still();
  await sleep(500);
  assert.deepEqual(await still(), before);
  assert.deepEqual(before.slice(1), [x, ["Ann"]]);
  assert.ok(Math.abs(before[0] - 2.5) < 0.1, `the time is ${before[0]}`);
  assert.deepEqual(await frame.evaluate(() => [room.me.slot, player("Ann").slot, player("Bo").slot]), [0, 1, 2]);

  // The game's clock is the recording's, so its pace shows the speed on any machine.
  await choose(page.getByLabel("Speed"), "0.25×");
  await page.getByRole("button", { name: "Play" }).click();
  await until(frame, (x) => player("Ann").view.x > x, x);
  const pace = await frame.evaluate(async () => {
    const [time, now] = [room.time, performance.now()];
    await new Promise((resolve) => setTimeout(resolve, 1500));
    return ((room.time - time) * 1000) / (performance.now() - now);
  });
  assert.ok(pace > 0.15 && pace < 0.35, `the pace is ${pace}`);
  await page.getByRole("button", { name: "Pause" }).click();
  await ended();
});

test("a truncated file plays up to the cut", async (t) => {
  const whole = readFileSync(SAMPLE, "utf8");
  const cut = whole.slice(0, whole.indexOf('"x":200') + 5);
  const { relay, page, frame, ended } = await watch(t, join(scratch(t, { "cut.baton": cut }), "cut.baton"));
  await ended();
  await until(frame, () => player("Ann").view.x === 190);
  assert.match(await page.locator("#about").innerText(), /cut short/);
  assert.match(relay.log(), /cut short or damaged at line \d+/);
});

for (const mode of ["hosted", "dedicated"]) {
  test(`--record keeps a ${mode} match, which plays with no rules running`, async (t) => {
    const [folder, rules] = [scratch(t), join(root, "tests/browser/fixtures/coins.js")];
    const relay = await stage.extraRelay(["--record", folder, ...(mode === "dedicated" ? ["--game", rules] : [])]);
    const options = { name: "Ann", url: relay.url, rules: "/fixtures/coins.js", version: "3", password: "open-sesame" };
    const ann = await stage.player(null, { ...options, create: true });
    await ann.evaluate(() => room.input({ dx: 1 }));
    await until(ann, () => room.me.state.score === 1);
    await relay.stop();

    const [name] = recordings(folder);
    assert.doesNotMatch(readFileSync(join(folder, name), "utf8"), /open-sesame|"random"/);
    const files = {
      "index.html": game("{ rules }", `import rules from "./rules.js";`),
      "rules.js": readFileSync(rules),
    };
    const { frame, seek, ended } = await watch(t, join(folder, name), files);
    await frame.evaluate(() => room.input({ dx: 1 }));
    await ended();
    await until(frame, () => player("Ann").state.score === 1 && player("Ann").view.x >= 100);
    const facts = () => [room.mode, room.status, player("Ann").state.pin, seen.length];
    assert.deepEqual(await frame.evaluate(facts), ["dedicated", "live", undefined, 0]);
    await seek(0);
    await until(frame, () => !player("Ann")?.state.score);
  });
}

test("a room's name is only text in its file's name", async (t) => {
  const outer = scratch(t);
  const folder = join(outer, "new folder");
  const relay = await stage.extraRelay(["--record", folder]);
  for (const room of ["../escape", "/escape?"]) await (await plainPeer(t, relay, room)).place({ id: 1, x: 1, y: 2 });
  await relay.stop();
  assert.deepEqual(readdirSync(outer), ["new folder"]);
  const rooms = recordings(folder).map((name) => {
    assert.match(name, /^[\dT-]+Z-escape(_2)?\.baton$/);
    return JSON.parse(readFileSync(join(folder, name), "utf8").split("\n")[0]).room;
  });
  assert.deepEqual(rooms.sort(), ["../escape", "/escape?"]);
});

test("the folder stays within its limit, and only the oldest recordings make way", async (t) => {
  const old = "2001-01-01T00-00-00Z-old.baton";
  const folder = scratch(t, { [old]: "x".repeat(50_000), "keeper.baton": "mine", "notes.txt": "mine" });
  const relay = await stage.extraRelay(["--record", folder, "--max-record-bytes", "60000"]);
  const has = (text) => recordings(folder).some((name) => readFileSync(join(folder, name), "utf8").includes(text));
  for (let match = 0; match < 6; match++) {
    const peer = await plainPeer(t, relay, `match ${match}`);
    await peer.place({ id: 1, essay: `essay ${match}`.padEnd(20_000) });
    await peer.close();
    // A file may be deleted between being listed and being read.
    await eventually(() =>
      Promise.resolve(`essay ${match}`)
        .then(has)
        .catch(() => false),
    );
    assert.ok(recordings(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0) <= 60_000);
  }
  const names = readdirSync(folder).map((name) => name.replace(/^.*Z-/, ""));
  assert.deepEqual(names.sort(), ["keeper.baton", "match-4.baton", "match-5.baton", "notes.txt"]);

  // A match that does not fit is not recorded, and its players notice nothing.
  const peers = await Promise.all([1, 2, 3, 4].map((n) => plainPeer(t, relay, `crowd ${n}`)));
  for (const peer of peers) await peer.place({ id: 1, essay: "".padEnd(30_000) });
  await eventually(() => /cannot record; play goes on/.test(relay.log()));
  for (const peer of peers) await peer.place({ id: 1 });
});

test("what cannot be read or written is refused in one line", async (t) => {
  const folder = scratch(t, { "notes.txt": "hello", "new.baton": '{"format":"baton-recording","version":2}\n' });
  const refusal = (...args) => run(binary, [...args, "--port", "0"], { cwd: folder }).catch((error) => error.stderr);
  assert.match(await refusal("replay", "missing.baton"), /^baton: cannot replay missing.baton: No such file.*\n$/);
  assert.match(await refusal("replay", "notes.txt"), /not a Baton recording/);
  assert.match(await refusal("replay", "new.baton"), /version 2.*upgrade Baton/);
  assert.match(await refusal("--record", "notes.txt"), /^baton: cannot record to notes.txt: .*\n$/);
});

test("without --web it plays in the demo", async () => {
  const relay = await stage.extraRelay(["replay", SAMPLE]);
  const page = await stage.open(`${relay.url}/replay`);
  const frame = await eventually(() => page.frames().find((frame) => frame.url().includes("?room=")));
  await until(frame, () => globalThis.room?.players.find((player) => player.name === "Ann")?.view.x === 400);
});
