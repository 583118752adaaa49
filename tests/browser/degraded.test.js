// The `link` option's bad network, on a clock of the test's own.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Degraded } from "../../web/lib/degraded.js";

const [NOTHING, MESSAGE] = [0, 2];

/** Sends `count` numbered messages at time 0 to a peer that echoes, and lists when each came back. */
function echoes(link, { count = 200, reliable = true, bytes = 2, seed = "a" } = {}) {
  const [waiting, back] = [[], []];
  const echo = {
    send: (_now, message) => waiting.push(message),
    poll: () => (waiting.length ? MESSAGE : NOTHING),
    take: () => waiting.shift(),
    code: () => 0,
    timeout: () => Infinity,
  };
  const degraded = new Degraded(echo, link, seed);
  for (let number = 0; number < count; number++) degraded.send(0, new Uint8Array(bytes).fill(number), reliable);
  for (let now = 0; now < Infinity; now = degraded.timeout()) {
    while (degraded.poll(now) === MESSAGE) back.push({ number: degraded.take()[0], at: now });
  }
  return back;
}

test("lag is a round trip, and bandwidth counts headers", () => {
  assert.deepEqual(echoes({}, { count: 1 }), [{ number: 0, at: 0 }]);
  assert.deepEqual(echoes({ lag: 150 }, { count: 1 }), [{ number: 0, at: 150 }]);
  const times = echoes({ bandwidth: 1000 }, { count: 3, bytes: 52 }).map(({ at }) => at);
  assert.deepEqual(times, [200, 300, 400]);
});

test("reliable messages all come, in order, and the others may be lost or overtaken", () => {
  const link = { lag: 100, jitter: 50, loss: 0.25 };
  const numbers = (reliable) => echoes(link, { reliable }).map(({ number }) => number);
  assert.deepEqual(numbers(true), [...Array(200).keys()]);
  const some = numbers(false);
  assert.ok(some.length > 125 && some.length < 175, `${some.length} of 200`);
  assert.ok(some.some((number, place) => number < some[place - 1]));
});

test("a seed gives one run", () => {
  const run = (seed) => echoes({ jitter: 50, loss: 0.1 }, { seed, reliable: false });
  assert.deepEqual(run("a"), run("a"));
  assert.notDeepEqual(run("a"), run("b"));
});
