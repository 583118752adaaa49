// The relay's CPU and memory for each player, on WebSocket and on WebTransport. It needs Linux.
//
//   node benchmarks/transport-cost.js [ROOMS]      of 8 bots who move 20 times a second; 50 by default

import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { startRelay } from "./page-time.js";

const PLAYERS = 8;
const SECONDS = 10;
/** For every bot to move to WebTransport, and for a busy relay to settle on its pace. */
const WARM_UP_SECONDS = 8;

const rooms = Number(process.argv[2] ?? 50);
const players = rooms * PLAYERS;

/** The time that all of a process's threads have run. @param {number} pid */
function cpuMicroseconds(pid) {
  const ran = (/** @type {string} */ thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"));
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ran(thread), 0) / 1000;
}

/** Resident memory that is not the program's own file. @param {number} pid */
const memoryKib = (pid) => Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);

/** @param {boolean} datagrams */
async function measure(datagrams) {
  const relay = await startRelay(["--webtransport", "--history", "0", "--log", "warn"]);
  const idle = memoryKib(relay.pid);
  const plan = ["--rooms", rooms, "--players", PLAYERS, "--seconds", WARM_UP_SECONDS + SECONDS + 2, "--json"];
  const flags = [...plan.map(String), ...(datagrams ? ["--datagrams"] : [])];
  const bots = spawn(String(process.env.BATON_BIN), ["bots", relay.url, ...flags], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const report = text(bots.stdout);
  await sleep(WARM_UP_SECONDS * 1000);

  const [before, started] = [cpuMicroseconds(relay.pid), performance.now()];
  await sleep(SECONDS * 1000);
  const cpu = ((cpuMicroseconds(relay.pid) - before) / (performance.now() - started)) * 1000;
  const memory = memoryKib(relay.pid) - idle;
  const metrics = await (await fetch(`${relay.url}/metrics`)).text();
  const moved = Number(/^baton_webtransport_connections (\d+)/m.exec(metrics)?.[1]);
  const { updatesSeen, updatesExpected } = JSON.parse(await report);
  await relay.stop();

  const seen = `${((100 * updatesSeen) / updatesExpected).toFixed(1)}%`;
  const cells = [
    datagrams ? moved : players - moved,
    `${(cpu / players).toFixed(0)} µs`,
    `${(memory / players).toFixed(1)} KiB`,
  ];
  console.log(`| ${datagrams ? "WebTransport" : "WebSocket"} | ${cells.join(" | ")} | ${seen} |`);
  if (cells[0] !== players) {
    console.error("Not every bot was on that transport: the machine is too busy for these figures to count.");
    process.exitCode = 1;
  }
}

console.log("| Transport | Players on it | CPU a second for each | Memory for each | Moves seen |");
console.log("|---|---|---|---|---|");
await measure(false);
await measure(true);
