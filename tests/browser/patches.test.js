// `push` and `patch`, in pages and in rules.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { eventually, until, useStage } from "./harness/index.js";
import { MODES, useModes } from "./harness/modes.js";

const stage = useStage();
const enter = useModes(new URL("./fixtures/ledger.js", import.meta.url));

test("two pages that append to one long list at once lose nothing, and send only what they add", async (t) => {
  const pages = [await stage.player("strokes", { link: { lag: 100 } }), await stage.player("strokes")];
  await pages[0].evaluate(() =>
    room.shared.set({ strokes: Array.from({ length: 5000 }, (_, n) => ({ line: [n, n] })) }),
  );
  for (const page of pages) await until(page, () => room.shared.confirmed.strokes);
  const bytes = () => Promise.all(pages.map((page) => page.evaluate(() => room.stats.bytesIn + room.stats.bytesOut)));
  const before = await bytes();
  const draw = () => {
    room.shared.onChange("strokes", (now, old) => seen.push(now.length - old.length));
    for (let n = 0; n < 5; n++) room.shared.push("strokes", { by: room.me.slot, n });
    return room.shared.state.strokes.at(-1).n;
  };
  assert.deepEqual(await Promise.all(pages.map((page) => page.evaluate(draw))), [4, 4]);
  const added = () => room.shared.confirmed.strokes.length === 5010 && room.shared.state.strokes.slice(5000);
  const [anns, bos] = await Promise.all(pages.map((page) => until(page, added)));
  assert.deepEqual(anns, bos);
  assert.deepEqual(
    [1, 2].map((slot) =>
      anns
        .filter(({ by }) => by === slot)
        .map(({ n }) => n)
        .join(""),
    ),
    ["01234", "01234"],
  );
  const spent = (await bytes()).map((total, at) => total - before[at]);
  t.diagnostic(`bytes for ten strokes, both ways: ${spent}`);
  assert.ok(Math.max(...spent) < 5000, `${spent}`);
  assert.equal(await pages[1].evaluate(() => seen.reduce((sum, more) => sum + more)), 10);
});

test("an entity's own patches reach others' state and view, and a slip is named", async () => {
  const [ann, bo] = [await stage.player("bags"), await stage.player("bags")];
  await until(ann, () => room.players.length === 2);
  const refusals = await ann.evaluate(() => {
    room.me.patch("bag", { rope: 1, lamp: null, ["__proto__"]: "data" });
    room.me.patch("bag", { rope: undefined });
    room.me.push("trail", [0, 0], new Uint8Array([7]));
    room.me.push("trail");
    const slips = [
      () => room.me.push("bag", 1),
      () => room.me.push("trail", 1, NaN),
      () => room.me.patch("trail", { last: 1 }),
      () => room.me.patch("trail", [1]),
      () => room.players[1].push("trail", 1),
    ];
    return slips.map((slip) => {
      try {
        slip();
      } catch (error) {
        return error.message;
      }
    });
  });
  const reasons = [
    /bag: only a list/,
    /NaN cannot be sent/,
    /trail: the list has no place "last"/,
    /as an object/,
    /authority/,
  ];
  reasons.forEach((reason, at) => assert.match(refusals[at], reason));
  const drawn = await until(bo, () => room.players[0].view.trail && JSON.stringify(room.players[0].view));
  assert.equal(drawn, '{"bag":{"lamp":null,"__proto__":"data"},"trail":[[0,0],{"0":7}]}');
});

for (const mode of MODES) {
  test(`rules read back what they push and patch, and so do players, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    const log = ["changed", ...Array.from({ length: 98 }, (_, n) => ({ n: n + 2 })), { by: 1, seen: true }, "second"];
    const expected = { log, owners: { b: 2, c: { deep: [1] } }, fresh: [1, 2] };
    assert.deepEqual(await room.call("edit", { by: 1 }), expected);
    await assert.rejects(room.call("fail"), { code: "failed" });
    await eventually(() => /owners: only a list can be pushed to/.test(room.failures()));
    assert.deepEqual(await room.call("look"), expected);
    assert.ok(isDeepStrictEqual(room.shared.state, expected));
  });
}
