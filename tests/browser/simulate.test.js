// `simulate`, as a game's tests use it: in Node, with no relay.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import ball from "../../examples/ball/rules.js";
import { downloadLibrary } from "./harness/download.js";
import { eventually, startRelay, useStage } from "./harness/index.js";

// The module is alone in its folder, and its relay is gone.
const relay = await startRelay();
const library = await downloadLibrary(relay.url, ["baton-test"]).finally(() => relay.stop());
const { simulate } = await import(library.entry);
after(library.remove);

const stage = useStage();

const BAD = { lag: 150, jitter: 30, loss: 0.05 };

const shop = {
  fields: { player: { pin: { audience: "rules" } } },
  open: (world) => void (world.state.sold = 0),
  admit: (world, { claims }) => (claims?.banned ? "Not you" : true),
  join: (world, player) => player.set({ x: 0, pin: Math.floor(world.random() * 1e9) }),
  move: (state, { dx = 0 }, dt) => void (state.x += dx * 100 * dt),
  message(world, from, name) {
    if (name === "crash") throw new RangeError("out of stock");
    world.spawn("hat", { number: ++world.state.sold }, { parent: from });
    return world.state.sold;
  },
};

test("the seed decides the whole run, on every player's screen", async () => {
  async function play(seed) {
    const [sim, seen] = [await simulate({ rules: ball, seed, link: BAD }), []];
    for (const room of await Promise.all([sim.join(), sim.join()])) {
      room.onFrame(() => {
        room.input({ dx: Math.sin(room.time), dy: Math.cos(room.time * room.me.slot), fire: true });
        seen.push([room.time, ...[...room.players, ...room.entities].map(({ id, view }) => [id, view.x])]);
      });
    }
    await sim.advance(2);
    assert.equal(seen.length, 2 * 2 * 60);
    return JSON.stringify([seen, sim.world.entities.map(({ state }) => state)]);
  }
  const [first, again, other] = await Promise.all([play(7), play(7), play(8)]);
  assert.ok(first === again && first !== other);
});

test("rules can still read and assign to an entity that they have kept past its despawn", async () => {
  let kept;
  const rules = {
    open: (world) => void (kept = world.spawn("shot", { x: 1, trail: [{ x: 0 }] })),
    message(world, from, name) {
      if (name === "end") return kept.despawn() ?? true;
      const before = [kept.state.x, kept.state.trail[0].x];
      kept.state.x = 2;
      kept.state.trail[0].x = 3;
      kept.state.trail = [];
      kept.despawn();
      return [...before, world.entity(kept.id), world.entities.length];
    },
  };
  const sim = await simulate({ rules });
  const ann = await sim.join();
  const answers = [];
  for (const name of ["end", "touch"]) {
    void ann.call(name).then((answer) => answers.push(answer));
    await sim.advance(0.5);
  }
  assert.deepEqual(answers, [true, [1, 0, null, 0]]);
});

for (const hosted of [false, true]) {
  const mode = hosted ? "hosted" : "dedicated";
  test(`a player predicts with step and with move (${mode})`, async () => {
    const sim = await simulate({ rules: ball, hosted, link: { lag: 300 } });
    const [, bo] = [await sim.join(), await sim.join()];
    await sim.advance(2);
    const shot = (world) => world.entities.find(({ kind }) => kind === "shot");
    bo.input({ fire: true }, { once: true });
    await sim.advance(0.1);
    const foreseen = shot(bo);
    assert.deepEqual([bo.mode, bo.stats.prediction, !!foreseen, shot(sim.world)], [mode, "world", true, undefined]);
    assert.equal((await sim.until(() => shot(sim.world))).id, foreseen.id);

    const race = await simulate({ rules: shop, hosted, link: { lag: 300 } });
    const [cy, watcher] = [await race.join(), await race.join({ rules: null })];
    for (const room of [cy, watcher]) room.input({ dx: 1 });
    await race.advance(0.12);
    assert.deepEqual([cy.me.view.x > 0, watcher.me.view.x, race.world.players[0].state.x], [true, 0, 0]);
  });

  test(`an exception in the rules rejects what the test waits for, and play goes on (${mode})`, async () => {
    const sim = await simulate({ rules: shop, hosted, link: BAD });
    const ann = await sim.join();
    ann.send("crash");
    const error = await sim.advance(5).catch((error) => error);
    assert.match(error.message, /RangeError: out of stock.*simulate\.test\.js:\d+/);
    assert.ok(error.code === "rules" && error.cause instanceof RangeError);
    ann.on("error", () => {});
    await sim.advance(6);
    assert.equal(await ann.call("buy"), 1);
    await assert.rejects(ann.call("crash"), /out of stock/);
  });
}

test("an exception in any hook, or only in a page's prediction, is not lost", async () => {
  const boom = () => assert.fail("boom");
  for (const hook of ["open", "admit", "join", "tick"]) {
    const sim = await simulate({ rules: { [hook]: boom } });
    await assert.rejects(sim.join(), /boom/, hook);
  }
  const sim = await simulate({ rules: shop });
  (await sim.join({ rules: { ...shop, move: boom } })).input({ dx: 1 });
  await assert.rejects(sim.advance(1), /boom/);
  await assert.rejects(simulate({ rules: { room: { maxPlayers: 0 } } }), /maxPlayers/);
});

test("the world has what no player is sent, stays current and cannot be changed", async () => {
  const sim = await simulate({ rules: shop });
  const ann = await sim.join({ name: "Ann", claims: { sub: "a1" } });
  const { world } = sim;
  const [player] = world.players;
  const earlier = player.state;
  assert.deepEqual(
    [player.name, player.identity, world.leader, world.entity(ann.me.id)],
    ["Ann", "a1", player, player],
  );
  assert.deepEqual([earlier.pin > 0, ann.me.state.pin], [true, undefined]);
  ann.input({ dx: 1 });
  await ann.call("buy");
  const time = world.time;
  await sim.advance(1.5);
  assert.ok(Math.abs(world.time - time - 1.5) < 1e-9 && player.state.x > 140 && earlier.x === 0);
  assert.deepEqual(world.state, { sold: 1 });
  assert.deepEqual(
    world.entities.map(({ kind, state, parent, owner }) => [kind, state, parent, owner]),
    [["hat", { number: 1 }, player, player]],
  );
  assert.throws(() => (player.state.x = 0), TypeError);
  assert.throws(() => (world.state = {}), TypeError);
  await assert.rejects(sim.join({ claims: { banned: true } }), { code: "refused", reason: "Not you" });

  await ann.leave();
  assert.deepEqual([world.players, player.name], [[], "Ann"]);
  assert.equal(await (await sim.join()).call("buy"), 1);
});

test("without rules, owners write and exactly one claim wins", async () => {
  const sim = await simulate({ link: BAD });
  const rooms = [await sim.join(), await sim.join(), await sim.join()];
  const { id } = rooms[0].spawn("crown", { x: 1 }, { claimable: true });
  await sim.until(() => rooms.every((room) => room.entity(id)));
  const won = await Promise.all(rooms.slice(1).map((room) => room.entity(id).claim()));
  assert.deepEqual([rooms[0].mode, won.toSorted()], ["none", [false, true]]);
  assert.equal(sim.world.entity(id).owner.slot, 2 + won.indexOf(true));
});

test("a cut player comes back with nothing lost, unless it stays away too long", async () => {
  const sim = await simulate({ rules: shop, link: BAD });
  const [ann, bo] = [await sim.join(), await sim.join()];
  for (const room of [ann, bo]) sim.cut(room);
  ann.send("buy");
  await sim.advance(20);
  assert.deepEqual([ann.status, sim.world.players[0].presence, sim.world.state.sold], ["reconnecting", "away", 0]);
  sim.restore(ann);
  await sim.until(() => ann.entities.length === 1);
  bo.on("error", () => {});
  await sim.advance(100);
  assert.deepEqual([ann.status, ann.players.length, bo.error.code], ["live", 1, "expired"]);
});

test("a restart keeps the room, and migrates it or waits for better rules", async () => {
  const sim = await simulate({ rules: shop, link: BAD });
  const [ann, watcher] = [await sim.join(), await sim.join({ rules: null })];
  await ann.call("buy");
  await sim.restart();
  assert.deepEqual([ann.status, ann.stats.reconnects, await ann.call("buy")], ["live", 1, 2]);

  const migrate = (world, from) => void (world.state.sold += 100 * from);
  const broken = (world) => (migrate(world, 1), world.missing());
  await assert.rejects(sim.restart({ rules: { ...shop, version: 2, migrate: broken } }), /1 to 2: TypeError/);
  ann.on("error", () => {});
  await sim.restart({ rules: { ...shop, version: 2, migrate } });
  assert.deepEqual([ann.error.code, watcher.status, sim.world.state.sold], ["version", "live", 102]);
  await assert.rejects(sim.join({ rules: shop }), { code: "version" });
  const reloaded = await sim.reload(ann);
  assert.deepEqual([reloaded.resumed, reloaded.me.id, await reloaded.call("buy")], [true, ann.me.id, 103]);
});

test("time stands still between waits, whatever bots and fake timers do", async (t) => {
  t.mock.timers.enable();
  const sim = await simulate({ rules: { message: () => true }, link: BAD });
  const ann = await sim.join();
  let answers = 0;
  ann.onFrame(() => void ann.call("a").then(() => answers++));
  void (async () => {
    while (await ann.call("b"));
  })();
  await sim.advance(2);
  t.mock.timers.reset();
  const { time } = sim.world;
  await new Promise((resolve) => setTimeout(resolve, 50));
  assert.ok(sim.world.time === time && answers > 60);
});

test("mistakes are named", async () => {
  await assert.rejects(simulate({ rule: shop }), /no option "rule"/);
  await assert.rejects(simulate({ seed: "seven" }), /`seed` is a whole number/);
  await assert.rejects(simulate({ link: { ping: 5 } }), /no option "ping"/);
  await assert.rejects(simulate({ rules: { version: "1.2" } }), /`version` is a whole number/);
  const sim = await simulate();
  await assert.rejects(sim.join("Ann"), /no option "Ann"/);
  await assert.rejects(sim.advance(), /takes a number of seconds/);
  await assert.rejects(
    sim.until(() => sim.world.players.length, 2),
    /still false after 2 s: .*players\.length/,
  );
  await assert.rejects(
    sim.until(() => sim.world.players[0].name),
    TypeError,
  );
  assert.throws(() => sim.cut(sim.world.players[0]), /Pass a room/);
});

test("it runs in a page too, where its errors are the library's", async () => {
  const page = await stage.open();
  const outcome = await page.evaluate(async (url) => {
    const sim = await (await import(`${url}/baton-test.js`)).simulate({ rules: { room: { maxPlayers: 1 } } });
    const [ann, refusal] = [await sim.join(), await sim.join().catch((error) => error)];
    await sim.advance(30);
    return [Math.round(ann.time), refusal instanceof baton.BatonError, refusal.code, sessionStorage.length];
  }, stage.relay.url);
  assert.deepEqual(outcome, [30, true, "full", 0]);
});

test("saved data starts from its defaults, and scores and posts go nowhere", async () => {
  const rules = {
    saved: { gold: 1 },
    join(world, player) {
      player.saved.gold += 1;
      world.score("rich", player, player.saved.gold);
      world.post("joined");
    },
  };
  const sim = await simulate({ rules });
  const ann = await sim.join({ name: "Ann" });
  assert.deepEqual([ann.me.saved, sim.world.players[0].saved, sim.world.entities], [{ gold: 2 }, { gold: 2 }, []]);
});

test("a player who is leaving can be called, with a handler or without", async () => {
  const sim = await simulate({ link: { lag: 100 } });
  const [ann, bo] = [await sim.join(), await sim.join()];
  bo.handle("bye", () => void bo.leave());
  const options = { to: ann.players[1], timeout: 1000 };
  const answers = await Promise.allSettled(["bye", "unhandled"].map((name) => ann.call(name, null, options)));
  await sim.until(() => bo.status === "closed");
  assert.deepEqual(answers.map(({ status }) => status), ["rejected", "rejected"]);
});

test("a call that is open at a reload is rejected", async () => {
  const sim = await simulate({ link: { lag: 100 } });
  const [ann, bo] = [await sim.join(), await sim.join()];
  ann.handle("think", () => new Promise(() => {}));
  let outcome;
  const stop = bo.onFrame(() => {
    stop();
    bo.call("think").catch((error) => (outcome = error.code));
  });
  await sim.advance(0.5);
  await sim.reload(bo);
  assert.equal(outcome, "left");
});

test("a simulation that the test has let go of is collected", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  async function play(hosted) {
    const sim = await simulate({ rules: { ...shop, tick: () => void sim.world }, hosted, link: BAD });
    await sim.join({ link: { lag: 10 } });
    await sim.advance(0.2);
    return new WeakRef(sim);
  }
  const references = [await play(false), await play(true)];
  await eventually(() => (collect(), references.every((reference) => !reference.deref())));
});

test("a set that writes and removes happens whole or not at all", async () => {
  const sim = await simulate();
  const ann = await sim.join({ fields: { player: { born: { initial: true } } } });
  ann.me.set({ born: 1 });
  assert.throws(() => ann.me.set({ age: 2, born: undefined }), /initial-only/);
  assert.deepEqual(ann.me.state, { born: 1 });

  // At the limit of 512 fields, in a write that takes several messages too.
  const full = ann.spawn("full", Object.fromEntries(Array.from({ length: 512 }, (_, n) => [`f${n}`, n])));
  const long = "x".repeat(150_000);
  for (const swap of [{ a: 1, f0: undefined }, { b: long, c: long, f1: undefined, f2: undefined }]) {
    full.set(swap);
    await sim.advance(1);
    assert.deepEqual(sim.world.entity(full.id).state, full.state);
  }
  assert.deepEqual([full.state.c, "f2" in full.state], [long, false]);
});

test("only an id finds an entity", async () => {
  const room = await (await simulate()).join();
  assert.deepEqual([room.entity(room.me.id), room.entity(`${room.me.id}`)], [room.me, room.me]);
  for (const id of [null, undefined, "", false, [], `${room.me.id}.0`]) assert.ok(room.entity(id) === null, `${id}`);
});

test("a guest's secret gives the same identity in any simulation", async () => {
  const identity = async (seed, guest) => (await (await simulate({ seed })).join({ guest })).me.identity;
  const [first, again] = [await identity(1, "a secret of my own"), await identity(2, "a secret of my own")];
  assert.deepEqual([first, await identity(1, false)], [again, null]);
  assert.match(first, /^guest:/);
});
