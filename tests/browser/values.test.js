// A value has one meaning, and a hook happens whole or not at all, wherever the rules run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "./harness/index.js";
import { MODES, useModes } from "./harness/modes.js";

const enter = useModes(new URL("./fixtures/values.js", import.meta.url));

async function fails(room, name, reason, payload) {
  await assert.rejects(room.call(name, payload), { code: "failed" });
  await eventually(() => reason.test(room.failures()), `${reason} in ${room.failures()}`);
}

for (const mode of MODES) {
  test(`a purchase past the limit on fields takes no gold, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await Promise.all([room.call("give", { gold: 9 }), room.call("fillShared")]);
    await fails(room, "buy", /fields on an entity is limited to 512.*values\.js:\d+/);
    assert.deepEqual([(await room.call("look")).me.gold, room.me.state.gold], [9, 9]);
  });

  test(`a chest that cannot be stored pays nothing, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("keep", { chest: { claimed: false } });
    await fails(room, "chest", /world\.state\.chest\.odds: NaN/);
    assert.deepEqual(await room.call("look"), { me: {}, state: { chest: { claimed: false } }, kinds: [] });
    assert.equal(room.me.state.coins, undefined);
  });

  test(`a hook that throws leaves no trace, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    const heard = [];
    room.onMessage("fanfare", () => heard.push("fanfare"));
    await room.call("give", { gold: 3, bag: { items: ["rope"] } });
    await Promise.all([room.call("keep", { note: 1 }), room.call("spawn", ["first", "second"]), room.call("remember")]);
    const [before, states] = [await room.call("look"), await room.call("states")];
    await fails(room, "everything", /after everything/);
    assert.deepEqual([await room.call("look"), await room.call("same")], [before, [true]]);
    assert.deepEqual(await room.call("states"), states);
    assert.deepEqual([room.me.state, room.entities.map(({ kind }) => kind), heard], [before.me, before.kinds, []]);
  });

  for (const how of ["assignment", "set"]) {
    test(`NaN by ${how} in a tick stops one entity alone, ${mode}`, async (t) => {
      const room = await enter(t, mode);
      await room.call("spawn", ["runner", "runner"]);
      await room.call("poison", how);
      await eventually(() => room.entities[0]?.state.speed === "fast" && /runner\.x: NaN/.test(room.failures()));
      const [stopped, moving] = room.entities.map(({ state }) => state.x);
      await eventually(() => room.entities[1].state.x > moving + 5);
      assert.equal(room.entities[0].state.x, stopped);
      if (how === "assignment") assert.equal((await room.call("states"))[0].steps, stopped);
    });
  }

  test(`a hook's promise goes on after it, without the world, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("promise");
    assert.match(await room.call("promised"), /only while a hook/);
    assert.deepEqual((await room.call("look")).kinds, []);
  });

  test(`a message to a player who is gone reaches nobody, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    const heard = [];
    room.onMessage("secret", (payload) => heard.push(payload));
    await room.call("whisper");
    await eventually(() => heard.length > 0);
    assert.deepEqual(heard, ["kept"]);
  });

  test(`world.state holds any number of keys, up to the room's limit, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("manyKeys");
    assert.equal(Object.keys((await room.call("look")).state).length, 600);
    for (let index = 0; index < 5; index++) await room.call("hoard", index, { timeout: 60_000 });
    await fails(room, "hoard", /state.* is limited/, 5);
  });

  test(`a field of 300 kB is the same for the rules and for players, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("large");
    await eventually(() => room.shared.state.map?.length === 300_000);
    assert.equal(await room.call("largeLength"), 300_000);
  });

  test(`the rules' additions to a field that its owner may write all count, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    room.me.set({ count: 0 });
    await room.call("look");
    for (let count = 1; count <= 60; count++) {
      room.input({ count }, { once: true });
      await room.call("look");
      await eventually(() => room.me.confirmed.count === count);
    }
    assert.deepEqual([room.me.state.count, (await room.call("look")).me.count], [60, 60]);
  });

  test(`getters are read, and one object under two keys is refused, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await Promise.all([room.call("getters"), room.call("frozen"), room.call("keep", { queue: [{ n: 1 }, { n: 2 }] })]);
    await fails(room, "twice", /world\.state\.grid\.rows\[1\]: one object cannot be under two keys/);
    await fails(room, "again", /world\.state\.current: one object cannot be also at world\.state\.queue\[0\]/);
    await room.call("moved");
    const { me, state } = await room.call("look");
    const purse = { gold: 7 };
    assert.deepEqual(me, { purse });
    assert.deepEqual(state, { purse, path: [{ x: 0 }, { x: 0 }], queue: [{ n: 2 }], current: { n: 1, done: true } });
  });

  test(`changes to lists and bytes in place are kept, and rounding shows, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("give", { bytes: new Uint8Array([1, 2]) });
    await Promise.all([room.call("held"), room.call("bytes"), room.call("bytes")]);
    assert.equal(await room.call("rounded"), 0.25);
    const expected = { bytes: new Uint8Array([1, 4]), list: [1, 2], aim: 0.75 };
    assert.deepEqual([(await room.call("look")).me, room.me.state], [expected, expected]);
  });

  test(`a call past a limit throws on its own line, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    const reasons = [/player\.pos\.x: NaN/, /512/, /player\.lookup: a Map/, /512/, /deep/, /maxPlayers/, /team/];
    (await room.call("lines")).forEach((message, index) => assert.match(message, reasons[index]));
    assert.deepEqual(await room.call("look"), { me: {}, state: {}, kinds: [] });
  });

  test(`structuredClone, TextEncoder and TextDecoder are there, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    await room.call("keep", { queue: [1] });
    assert.deepEqual(await room.call("globals"), [1, true, 5, 9, ["ü🎉", "\ufffd"], true]);
  });

  test(`random changes in place give what they give a plain object, ${mode}`, async (t) => {
    const room = await enter(t, mode);
    let model = {};
    for (let seed = 1; seed <= 150; seed++) {
      const shuffled = room.call("shuffle", { seed: seed * 7919, fail: seed % 3 === 0 });
      const [outcome, mirrored] = await Promise.all([shuffled.catch((error) => error.code), room.call("shared")]);
      assert.equal(outcome === "failed", seed % 3 === 0, `seed ${seed}: ${room.failures()}`);
      if (outcome !== "failed") model = outcome;
      assert.deepEqual([mirrored, { ...room.shared.state }], [model, model], `seed ${seed}`);
    }
  });
}
