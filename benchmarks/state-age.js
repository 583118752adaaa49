// How old the newest state is in Chromium, on WebSocket and on WebTransport, over one link that really loses packets.
//
//   node benchmarks/state-age.js [SECONDS]      for each rate of loss; 60 by default
//
// It needs Linux, root, and Debian's iproute2, nftables, vdeplug and vde-wirefilter. The relay and four players are in one network
// namespace, and two pages in another. The pages play in the same room at the same time, one on each transport.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { downloadLibrary, launchChromium, until } from "./page-time.js";

const ROUND_TRIP_MS = 100;
const LOSS_PERCENTS = [0, 2, 5];
const TRANSPORTS = ["websocket", "webtransport"];
const MOVERS = 4;
const MOVE_MS = 16;
const WARM_UP_MS = 2000;

const ADDRESSES = { relay: "10.77.0.1", pages: "10.77.0.2" };
const RELAY = `http://${ADDRESSES.relay}:9001`;

/** @type {(line: string) => void} */
const run = (line) => void execFileSync(line.split(" ")[0], line.split(" ").slice(1), { stdio: "inherit" });

/** Makes the two namespaces and the link, runs each part in its own, and removes them. @param {string} seconds */
async function conduct(seconds) {
  const sides = /** @type {const} */ (["relay", "pages"]);
  const space = (/** @type {string} */ side) => `baton-${side}-${process.pid}`;
  /** @type {import("node:child_process").ChildProcess[]} */
  const children = [];
  /** @type {(side: string, ...command: string[]) => import("node:child_process").ChildProcess} */
  const start = (side, ...command) => {
    const child = spawn("ip", ["netns", "exec", space(side), ...command], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    children.push(child);
    return child;
  };
  /** @type {(child: any) => Promise<unknown>} */
  const firstLine = (child) => once(createInterface(child.stdout), "line", { signal: AbortSignal.timeout(30_000) });

  process.on("SIGINT", () => process.exit(130)).on("SIGTERM", () => process.exit(143));
  process.on("exit", () => {
    // The plugs end with the filter, whose pipes they read.
    for (const child of children) child.kill();
    for (const side of sides) run(`ip netns delete ${space(side)}`);
  });
  for (const side of sides) {
    run(`ip netns add ${space(side)}`);
    run(`ip -n ${space(side)} tuntap add wire mode tap`);
    run(`ip -n ${space(side)} address add ${ADDRESSES[side]}/24 dev wire`);
    for (const device of ["lo", "wire"]) run(`ip -n ${space(side)} link set ${device} up`);
  }
  const plug = (/** @type {string} */ side) => ["ip", "netns", "exec", space(side), "vde_plug", "tap://wire"];
  start("relay", "dpipe", ...plug("relay"), "=", "wirefilter", "-d", String(ROUND_TRIP_MS / 2), "=", ...plug("pages"));

  const self = [process.execPath, fileURLToPath(import.meta.url)];
  const flags = ["--host", ADDRESSES.relay, "--port", "9001", "--webtransport", "--log", "warn"];
  await firstLine(start("relay", String(process.env.BATON_BIN), ...flags));
  await firstLine(start("relay", ...self, "movers"));
  const pages = start("pages", ...self, "pages", seconds);
  pages.stdout?.pipe(process.stdout);
  process.exit((await once(pages, "close"))[0] ?? 1);
}

/** Walks, and writes the time into each step. All namespaces share the machine's clock. @type {(room: any, ms: number) => void} */
function walk(room, ms) {
  setInterval(() => room.me.set({ x: 300 * Math.cos(room.time), y: 300 * Math.sin(room.time), at: Date.now() }), ms);
}

async function movers() {
  const library = await downloadLibrary(RELAY, ["baton"]);
  const { join } = await import(library.entry);
  for (let count = 0; count < MOVERS; count++) walk(await join("age", { url: RELAY, name: "mover" }), MOVE_MS);
  await library.remove();
  console.log("The movers have joined.");
}

/** Runs in a page. Notes, at each frame, the age of its newest state of each mover, and whether that is drawn moving. */
async function play([relay, transport]) {
  const room = await (await import(`${relay}/baton.js`)).join("age", { transport });
  const frames = [];
  const drawn = new Map();
  room.onFrame(() => {
    const [now, movers] = [Date.now(), room.players.filter(({ name }) => name === "mover")];
    for (const { id, view } of movers) {
      const place = `${view.x} ${view.y}`;
      if (drawn.get(id)?.place !== place) drawn.set(id, { place, since: now });
    }
    const [ages, still] = [
      movers.map(({ state }) => now - state.at),
      movers.map(({ id }) => now - drawn.get(id).since),
    ];
    frames.push({ ages, still, transport: room.stats.transport });
  });
  Object.assign(globalThis, { room, records: frames });
}

/** Treats each IP packet that crosses the link, in either direction, by an nftables rule. @param {string} rule */
function filter(rule) {
  // Not on the way out, where the sender would be told.
  const input = `flush ruleset
    table ip loss { chain arrivals { type filter hook input priority 0; iif wire ${rule}; }; }`;
  for (const side of Object.keys(ADDRESSES)) {
    execFileSync("ip", ["netns", "exec", `baton-${side}-${process.ppid}`, "nft", "-f", "-"], { input });
  }
}

/** @param {number} seconds */
async function measure(seconds) {
  // Only a secure page has WebTransport, and one from loopback counts as secure.
  const site = createServer((_, response) => response.setHeader("content-type", "text/html").end());
  await once(site.listen(8000, "127.0.0.1"), "listening");
  const browser = await launchChromium();
  const pages = [];
  for (const transport of TRANSPORTS) {
    const page = await browser.newPage({ viewport: { width: 64, height: 64 } });
    await page.goto("http://127.0.0.1:8000");
    await page.evaluate(play, [RELAY, transport]);
    await page.evaluate(`(${walk})(room, ${MOVE_MS})`);
    await until(page, `room.stats.transport === "${transport}"`);
    pages.push(page);
  }

  const take = () => Promise.all(pages.map((page) => page.evaluate("[records.splice(0), room.stats.rtt]")));
  console.log("| Loss each way | Transport | Time on it | Round trip | Age: median | 99th percentile | Ratio |");
  console.log("|---|---|---|---|---|---|---|");
  for (const percent of LOSS_PERCENTS) {
    filter(percent ? `numgen random mod 100 < ${percent} drop` : "accept");
    await sleep(WARM_UP_MS);
    await take();
    await sleep(seconds * 1000);
    let first;
    for (const [index, [frames, rtt]] of (await take()).entries()) {
      const ages = frames.flatMap((frame) => frame.ages).sort((a, b) => a - b);
      const [median, high] = [0.5, 0.99].map((share) => ages[Math.floor(share * ages.length)]);
      const share = frames.filter((frame) => frame.transport === TRANSPORTS[index]).length / frames.length;
      const times = [Math.round(rtt), median, high].map((ms) => `${ms} ms`);
      const cells = [`${percent}%`, TRANSPORTS[index], `${Math.round(100 * share)}%`, ...times];
      console.log(`| ${cells.join(" | ")} | ${(high / (first ??= high)).toFixed(2)} |`);
    }
  }

  filter("accept");
  await sleep(WARM_UP_MS);
  console.log("\n| With no loss | Oldest state | Longest that a mover was drawn standing still |\n|---|---|---|");
  for (const [event, rule, transport] of [
    ["UDP is cut", "ip protocol udp drop", "websocket"],
    ["UDP is back", "accept", "webtransport"],
  ]) {
    await take();
    filter(rule);
    await until(pages[1], `room.stats.transport === "${transport}"`);
    await sleep(WARM_UP_MS);
    const [, [frames]] = await take();
    const [oldest, still] = ["ages", "still"].map((key) => Math.max(...frames.flatMap((frame) => frame[key])));
    console.log(`| ${event} | ${oldest} ms | ${still} ms |`);
  }
  await browser.close();
  site.close();
}

const [part = "60", seconds] = process.argv.slice(2);
if (part === "movers") await movers();
else if (part === "pages") await measure(Number(seconds));
else if (Number(part) > 0) await conduct(part);
else throw new Error("Usage: node benchmarks/state-age.js [SECONDS]");
