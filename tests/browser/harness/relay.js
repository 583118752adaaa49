// Runs the built `baton` binary on a free loopback port.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { spawnChild } from "./programs.js";
import { root } from "./scratch.js";

export const binary = process.env.BATON_BIN ?? `${process.env.CARGO_TARGET_DIR ?? `${root}target`}/debug/baton`;

/** Flags that keep a page's seat through a reload, however long a loaded machine takes over it. */
export const SLOW_RELOADS = ["--keep-seat-after-close", "60000"];

const givenPorts = new Set();

/** A port below those that the system hands out, so that it stays free while its server restarts. */
export async function lastingPort() {
  const port = 12_000 + Math.floor(Math.random() * 20_000);
  if (givenPorts.has(port)) return lastingPort();
  givenPorts.add(port);
  const server = createServer().listen(port, "127.0.0.1");
  const free = await once(server, "listening").catch(() => false);
  if (free) await once(server.close(), "close");
  return free ? port : lastingPort();
}

/** Resolves once the relay listens. Rejects with its output if it exits first. */
export async function startRelay(args = [], { port = 0, env = {}, cwd = process.cwd() } = {}) {
  if (!existsSync(binary)) throw new Error(`${binary} is missing: run \`cargo build\`, or set BATON_BIN`);
  const { child, closed } = spawnChild(binary, [...args, "--host", "127.0.0.1", "--port", String(port)], {
    cwd,
    env: { ...process.env, NO_COLOR: "1", ...env },
    stdio: ["pipe", "pipe", "pipe"],
  });
  let log = "";
  const listening = new Promise((resolve) => {
    const read = (chunk) => {
      log += chunk;
      const printed = /http:\/\/(?:127\.0\.0\.1|localhost):(\d+)/.exec(log);
      if (printed) resolve(Number(printed[1]));
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
  });
  const failed = closed.then((code) => Promise.reject(new Error(`baton exited with ${code}:\n${log}`)));
  const bound = await Promise.race([listening, failed]);
  return {
    port: bound,
    pid: child.pid,
    url: `http://127.0.0.1:${bound}`,
    log: () => log,
    press: (key) => child.stdin.write(key),
    /** @param {NodeJS.Signals} signal */
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await closed;
    },
  };
}
