// Every kind of player in one room.

import assert from "node:assert/strict";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import WebSocket from "ws";
import { atEnd } from "./harness/cleanup.js";
import { binary, eventually, until, useStage } from "./harness/index.js";
import { startProgram } from "./harness/programs.js";
import { run } from "./harness/scratch.js";

const stage = useStage(["--enet", "0", "--psnl", "0"]);
const skip = (process.env.BATON_TEST_SKIP ?? "").includes("godot4") || (!process.env.GODOT4 && "$GODOT4 is not set");
const project = fileURLToPath(new URL("../godot4", import.meta.url));
const SCENE = "everyone/hall";

/** Of `[who, x]` pairs, those who were seen in more than one place. An x of 0 is a console's "not yet known". */
function movers(sightings) {
  const first = new Map();
  const placed = sightings.filter(([, x]) => x);
  const moved = placed.filter(([who, x]) => (first.has(who) ? first.get(who) !== x : !first.set(who, x)));
  return new Set(moved.map(([who]) => who));
}

test(
  "Chromium, Rust on ENet, godot4, a plain client and a bridged console see each other move",
  { skip },
  async (t) => {
    await run(process.env.GODOT4, ["--headless", "--path", project, "--import"]);
    const printed = () => /ENet: (\S+)\nPSNL: (\S+)/.exec(stage.relay.log());
    const [, enet, psnl] = await eventually(printed);

    const playstation = startProgram(t, binary, ["console", "--pty", "--json", "--scene", SCENE]).lines;
    startProgram(t, binary, ["bridge", await eventually(() => playstation()[0]), psnl]);
    const reports = () =>
      playstation()
        .slice(1)
        .map((line) => JSON.parse(line));
    await eventually(() => reports().some((report) => report.slot === 1));

    const page = await stage.player(null, { scene: SCENE, name: "Chromium" });
    const name = await page.evaluate(() => {
      room.onFrame(() => {
        room.me.set({ x: 100 + 50 * Math.sin(room.time), y: 100 });
        seen.push(...room.players.map((player) => [player.id, player.view.x]));
      });
      return room.name;
    });
    const rust = startProgram(t, join(dirname(binary), "examples", "watcher"), [enet, name]);
    const mover = ["--headless", "--path", project, "-s", "mover.gd", "--", enet, name, "4"];
    const godot = startProgram(t, process.env.GODOT4, mover);

    const plain = new WebSocket(`${stage.relay.url}/?room=${name}`);
    const listed = [];
    plain.on("message", (list) => listed.push(...JSON.parse(list).map((record) => [record.id, record.x])));
    await once(plain, "open");
    const walk = setInterval(() => plain.send(JSON.stringify({ id: 7, x: 800 + (Date.now() % 97), y: 400 })), 50);
    atEnd(t, () => (clearInterval(walk), plain.terminate()));

    await until(page, () => room.players.length === 5);
    const players = await page.evaluate(() => room.players.map(({ id, slot, name }) => ({ id, slot, name })));
    assert.deepEqual(players.map((it) => (it.id === 7 ? "plain" : it.name)).sort(), [
      "Chromium",
      "Godot",
      "PlayStation",
      "Rust",
      "plain",
    ]);
    const slotted = () =>
      reports().flatMap(({ avatars }) => Object.entries(avatars).map(([slot, { x }]) => [+slot, x]));
    const hasAll = (seen, key, own) => players.every((player) => own(player) || seen.has(player[key]));
    const named = (name) => (player) => player.name === name;
    const count = (program) => program.lines().filter((line) => line.startsWith("moved ")).length;
    await eventually(async () => hasAll(movers(await page.evaluate(() => seen)), "id", named("Chromium")));
    await eventually(() => hasAll(movers(listed), "id", (player) => player.id === 7));
    await eventually(() => hasAll(movers(slotted()), "slot", named("PlayStation")));
    await eventually(() => count(rust) === 4);
    await eventually(() => count(godot) === 4);
  },
);
