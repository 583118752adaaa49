// What the browser tests rely on to end: a fault in one of them must fail the run, and never hang it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { eventually } from "../browser/harness/chromium.js";
import { atEnd } from "../browser/harness/cleanup.js";
import { run, scratch } from "../browser/harness/scratch.js";

const harness = new URL("../browser/harness/", import.meta.url);

/** Runs one test that starts a program in a scratch folder and then does `rest`. The run must fail. */
async function failingRun(t, rest) {
  // The program keeps this connection for as long as it lives.
  let ended = false;
  const watcher = createServer((socket) => {
    atEnd(t, () => socket.destroy());
    socket.on("close", () => (ended = true)).resume();
  });
  await once(watcher.listen(0, "127.0.0.1"), "listening");
  atEnd(t, () => watcher.close());
  const script = `net.connect(${watcher.address().port}, "127.0.0.1", () => console.log("up")).resume()`;
  const folder = scratch(t, {
    "a.test.mjs": `
      import { existsSync, writeFileSync } from "node:fs";
      import { test } from "node:test";
      import { setTimeout as sleep } from "node:timers/promises";
      import { atEnd } from "${harness}cleanup.js";
      import { startProgram } from "${harness}programs.js";
      import { scratch } from "${harness}scratch.js";
      test("a", async (t) => {
        const cwd = scratch(t);
        const program = startProgram(t, process.execPath, ["-e", '${script}'], { cwd });
        while (!program.lines()[0]) await sleep(10);
        writeFileSync("cwd", cwd);
        ${rest}
      });`,
  });
  const env = { ...process.env, NODE_TEST_CONTEXT: undefined, TMPDIR: folder };
  const failure = await run(process.execPath, ["--test", "a.test.mjs"], { cwd: folder, env }).catch((e) => e);
  assert.deepEqual([failure.code, failure.killed], [1, false]);
  await eventually(() => ended);
  return { cwd: readFileSync(`${folder}/cwd`, "utf8"), printed: failure.stdout };
}

test("a cleanup that throws fails its test, and the program still stops before its folder goes", async (t) => {
  const { cwd, printed } = await failingRun(
    t,
    `program.closed.then(() => console.log("folder at the stop:", existsSync(cwd)));
    atEnd(t, () => Promise.reject(new Error("a faulty cleanup")));`,
  );
  assert.match(printed, /a faulty cleanup/);
  assert.match(printed, /folder at the stop: true/);
  assert.ok(!existsSync(cwd));
});

test("a file that overruns its limit takes its programs with it", async (t) => {
  await failingRun(t, `process.kill(process.pid, "SIGTERM"); await sleep(60_000);`);
});
