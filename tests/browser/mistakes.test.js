// Slips that a newcomer makes. Each must be named, with what to do instead.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { atEnd } from "./harness/cleanup.js";
import { downloadLibrary } from "./harness/download.js";
import { eventually, startRelay } from "./harness/index.js";
import { scratch } from "./harness/scratch.js";

let relay, library, baton;
before(async () => {
  relay = await startRelay();
  library = await downloadLibrary(relay.url);
  baton = await import(library.entry);
});
after(() => Promise.all([relay.stop(), library.remove()]));

async function join(t, options) {
  const room = await baton.join(t.name, { url: relay.url, ...options });
  atEnd(t, () => room.leave());
  return room;
}

test("a misspelt declaration", async (t) => {
  const fields = { player: { hand: { audiance: "owner" } } };
  const refusal = { code: "invalid", message: /fields\.player\.hand has no option "audiance".*audience/ };
  await assert.rejects(join(t, { fields }), refusal);
  await assert.rejects(join(t, { rules: { fields } }), refusal);
  await assert.rejects(join(t, { fields: { x: { min: 0 } } }), /by kind, as in \{ player: \{ x: \{ min/);
});

test("a misspelt option", async (t) => {
  const naming = (key) => ({ code: "invalid", message: new RegExp(`has no option "${key}": it takes`) });
  await assert.rejects(join(t, { maxplayers: 2 }), { message: /join has no option "maxplayers".*maxPlayers/ });
  await assert.rejects(join(t, { link: { latency: 100 } }), naming("latency"));
  await assert.rejects(baton.listRooms({ host: relay.url }), naming("host"));

  const room = await join(t);
  assert.throws(() => room.spawn("trap", {}, { relevance: "owner" }), naming("relevance"));
  assert.deepEqual(room.entities, []);
  assert.throws(() => room.send("whisper", "psst", { target: room.me }), naming("target"));
  assert.throws(() => room.me.send("wave", null, "all"), naming("all"));
  await assert.rejects(room.call("price", null, { timeOut: 1 }), naming("timeOut"));
  assert.throws(() => room.onMessage("won", () => {}, { form: "authority" }), naming("form"));
  assert.throws(() => room.handle("price", () => {}, { form: "authority" }), naming("form"));
  assert.throws(() => room.input({}, { tap: true }), naming("tap"));
  assert.throws(() => room.leave({ keepseat: true }), naming("keepseat"));
  assert.throws(() => room.setLink({ ping: 100 }), naming("ping"));
  assert.throws(() => room.setLink({ lag: "100" }), /lag: expected a finite number/);
});

test("a misspelt option in the rules", async (t) => {
  const rules = {
    message: (world, from, name) =>
      name === "spawn" ? world.spawn("card", {}, { relevance: "owner" }) : world.send("card", 7, { target: from }),
  };
  const room = await join(t, { rules, offline: true });
  const errors = [];
  room.on("error", (error) => errors.push(error.message));
  for (const name of ["spawn", "send"]) room.send(name);
  await eventually(() => /spawn has no option "relevance".*send has no option "target"/.test(errors.join()));
});

test("join takes every option that its types declare", async (t) => {
  const types = await (await fetch(`${relay.url}/baton.d.ts`)).text();
  const declared = /interface JoinOptions.*?\n\}/s.exec(types)[0].match(/(?<=^ {2})\w+(?=\?:)/gm);
  await assert.rejects(join(t, { unknown: 1 }), { message: new RegExp(`\\{ ${declared.join(", ")} \\}`) });
});

test("a hook that starts with on", async (t) => {
  await assert.rejects(join(t, { rules: { onJoin() {} } }), /hook is called `join`/);
});

test("arithmetic on a field that was never set", async (t) => {
  const { me } = await join(t);
  assert.throws(() => me.set({ y: 1, x: me.state.x + 1 }), /x: NaN cannot be sent/);
});

test("a part of a value that cannot be sent", async (t) => {
  const room = await join(t);
  const bag = (item) => ({ bag: { items: [1, { item }] } });
  for (const item of [NaN, new Map(), Promise.resolve(), () => {}, 2n ** 64n, new (class Empty {})()]) {
    assert.throws(() => room.me.set(bag(item)), { code: "invalid", message: /^bag\.items\[1\]\.item: / });
  }
  assert.throws(() => room.send(7), { code: "invalid", message: /name must be text, not number/ });
  assert.deepEqual(room.me.state, {});
});

test("an instance whose data is behind getters", async (t) => {
  class Point {
    #x = 3;
    get x() {
      return this.#x;
    }
  }
  class Vector extends Point {
    y = 4;
    get doubled() {
      return new Vector();
    }
  }
  const { me } = await join(t);
  me.set({ point: new Point(), vector: new Vector() });
  me.set(new Point());
  assert.deepEqual(me.state, { point: { x: 3 }, vector: { x: 3, y: 4 }, x: 3 });
});

test("a write in a room with rules", async (t) => {
  const { me } = await join(t, { rules: {} });
  assert.throws(() => me.set({ x: 1 }), /the rules have authority\. Send them input/);
});

test("rules that assign to an entity and not to its state", async (t) => {
  const folder = scratch(t, { "rules.js": "export default {\n join(world) { world.shared.score = 0; } };" });
  const dedicated = await startRelay(["--game", `${folder}/rules.js`]);
  atEnd(t, () => dedicated.stop());
  const room = await baton.join("slip", { url: dedicated.url });
  room.on("error", () => {});
  await eventually(() => /assign to \.state\.score.*rules\.js:2/.test(dedicated.log())).finally(() => room.leave());
});

test("a receiver that was not found", async (t) => {
  const room = await join(t);
  const nobody = { to: room.players.find((player) => player.name === "Nobody") };
  assert.throws(() => room.send("hand", [7], nobody), { code: "invalid", message: /`to` is undefined/ });
  await assert.rejects(room.call("hand", [7], nobody), { code: "invalid", message: /`to` is undefined/ });
  assert.ok(room.send("hand", [7], {}) && room.send("hand", [7], { to: null }));
});

test("a doubled slash in the relay's address", async (t) => {
  assert.equal((await join(t, { url: `${relay.url}//` })).status, "live");
  await assert.rejects(baton.listRooms({ url: `${relay.url}//127.0.0.1:1` }), {
    message: new RegExp(`${relay.url}/127`),
  });
});

test("an option of the wrong type", async (t) => {
  const refusal = { code: "invalid", message: /^maxPlayers: expected a whole number/ };
  for (const offline of [false, true]) await assert.rejects(join(t, { maxPlayers: "four", offline }), refusal);
});
