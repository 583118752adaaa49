// Other programs that run beside a test.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { atEnd } from "./cleanup.js";
import { scratch } from "./scratch.js";

// Node's runner ends a file that overruns its limit with this signal, which by itself would skip the handlers below.
process.once("SIGTERM", () => process.exit(1));

/** Spawns a program that does not outlive this process. `closed` gives its exit code once its output has ended. */
export function spawnChild(program, args, options) {
  const child = spawn(program, args, options);
  const orphaned = () => child.kill("SIGKILL");
  process.once("exit", orphaned);
  const closed = once(child, "close").finally(() => process.off("exit", orphaned));
  return { child, closed: closed.then(([code]) => code) };
}

/** Runs a program until it ends or test `t` does. `closed` and `stop` give its exit code. */
export function startProgram(t, program, args, options) {
  const { child, closed } = spawnChild(program, args, { stdio: ["pipe", "pipe", "inherit"], ...options });
  let printed = "";
  child.stdout.setEncoding("utf8").on("data", (chunk) => (printed += chunk));
  /** @param {NodeJS.Signals} signal */
  const stop = (signal = "SIGTERM") => (child.kill(signal), closed);
  atEnd(t, () => stop("SIGKILL"));
  return { closed, stop, lines: () => printed.split("\n").slice(0, -1) };
}

/** Shows `url` in a new profile of the system's Firefox until test `t` ends. */
export function startFirefox(t, url) {
  // With no names resolved, Firefox reaches nothing but the relay.
  const profile = scratch(t, { "user.js": 'user_pref("network.dns.disabled", true);\n' });
  startProgram(t, process.env.FIREFOX ?? "firefox-esr", ["--headless", "--no-remote", "--profile", profile, url], {
    env: { ...process.env, HOME: profile },
    stdio: ["ignore", "pipe", "ignore"],
  });
}
