/* global log */
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { test } from "node:test";
import { hold, lacking, visit } from "./harness/demo.js";
import { binary, eventually, lastingPort, until, useStage } from "./harness/index.js";
import { startProgram } from "./harness/programs.js";
import { scratch } from "./harness/scratch.js";

const stage = useStage();

function listens(port) {
  return eventually(async () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(socket.destroy.bind(socket, undefined), () => false);
  });
}

/** Runs the project's own `deploy/nginx.conf`, on other ports. */
async function startNginx(t, relays) {
  const [folder, port] = [scratch(t), await lastingPort()];
  const site = (await readFile(new URL("../../deploy/nginx.conf", import.meta.url), "utf8"))
    .replace("listen 80;", `listen 127.0.0.1:${port};`)
    .replace(":9001 ", `:${relays[0]} `)
    .replace(":9002 ", `:${relays[1]} `);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  await writeFile(`${folder}/nginx.conf`, site.replace("\nhttp {", `\nhttp { ${paths.join(" ")}`));
  const foreground = "daemon off; master_process off; pid pid;";
  startProgram(t, "nginx", ["-p", folder, "-e", "errors", "-g", foreground, "-c", "nginx.conf"]);
  await listens(port);
  return { url: `http://127.0.0.1:${port}` };
}

/** In a page: counts aloud, and notes what it hears and anything that it loses. */
function watch() {
  const log = (globalThis.log = { said: 0, heard: [], lost: [], pause: 0 });
  let downSince;
  setInterval(() => room.send("chat", ++log.said), 200);
  room.onMessage("chat", (number) => log.heard.push(number));
  for (const event of ["leave", "gap", "error"]) room.on(event, () => log.lost.push(event));
  room.on("status", (status) => {
    if (status === "live") log.pause = Math.max(log.pause, performance.now() - downSince);
    else downSince = performance.now();
  });
}

const skip = lacking("redis") || lacking("nginx");

test("an arena match and 200 bots play through a rolling restart on redis and nginx", { skip }, async (t) => {
  const [store, ...ports] = [await lastingPort(), await lastingPort(), await lastingPort()];
  startProgram(t, "redis-server", ["--bind", "127.0.0.1", "--port", String(store), "--save", "", "--dir", scratch(t)]);
  const flags = ["--redis", `redis://127.0.0.1:${store}`, "--advertise", "127.0.0.1"];
  const relays = await Promise.all(ports.map((port) => stage.extraRelay(flags, { port })));
  const nginx = await startNginx(t, ports);

  const small = { viewport: { width: 480, height: 360 } };
  const open = () => visit(stage, "/?room=final&game=arena", small, nginx);
  const pages = [await open(), await open()];
  const [ann, bo] = pages;
  await ann.evaluate(() => room.configure({ seconds: 600, countdown: 0, bots: 0 }));
  for (const page of pages) await page.evaluate(() => room.me.setReady(true));
  await until(ann, () => room.players.length === 2 && room.players.every((player) => player.ready));
  await ann.evaluate(() => room.start());
  for (const page of pages) await until(page, () => room.phase === "playing" && room.me.state.hp > 0);
  for (const page of pages) await page.evaluate(watch);
  const seats = () => Promise.all(pages.map((page) => page.evaluate(() => room.players.map((player) => player.id))));
  const before = await seats();
  await until(bo, () => log.heard.length > 0);

  const bots = startProgram(t, binary, ["bots", nginx.url, "--rooms", "25", "--players", "8", "--rate", "5", "--json"]);
  const players = async () => (await (await fetch(`${nginx.url}/rooms`)).json()).map((room) => room.players);
  const allSeated = () => eventually(async () => (await players()).reduce((sum, count) => sum + count, 0) === 202);
  await allSeated();

  for (const relay of relays) {
    await relay.stop();
    await stage.extraRelay(flags, { port: relay.port });
    await allSeated();
    const { id, x } = await until(bo, () => room.status === "live" && { id: room.me.id, x: room.me.confirmed.x });
    await hold(bo, x < 600 ? "KeyD" : "KeyA", ann, ([id, x]) => Math.abs(room.entity(id).state.x - x) > 5, [id, x]);
  }

  for (const [page, other] of [pages, [bo, ann]]) {
    await until(page, (said) => log.heard.at(-1) >= said, await other.evaluate(() => log.said));
    const { heard, lost, pause } = await page.evaluate(() => log);
    assert.deepEqual([heard, lost], [heard.map((_, index) => heard[0] + index), []]);
    assert.ok(await page.evaluate(() => room.phase === "playing" && room.stats.reconnects > 0));
    t.diagnostic(`this page's longest pause was ${Math.round(pause)} ms`);
  }
  assert.deepEqual(await seats(), before);
  assert.equal(await bots.stop(), 0, "a bot lost its seat");
});
