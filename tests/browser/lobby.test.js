// Finding a game, the lobby, and keeping a seat through cuts, reloads and copies of a tab.

import assert from "node:assert/strict";
import { test } from "node:test";
import { join, lastingPort, SLOW_RELOADS, until, useStage } from "./harness/index.js";

const stage = useStage(SLOW_RELOADS);

const roster = () => room.players.map((player) => `${player.slot} ${player.name} ${player.presence}`);

test("lobby, start, cut, resume, reload and kick, through a proxy", async () => {
  const proxy = await stage.proxy();
  const ann = await stage.player(null, { name: "Ann", private: true });
  const bo = await stage.open(await ann.evaluate(() => room.inviteUrl));
  const asBo = { name: "Bo", url: proxy.url };
  const id = await join(bo, null, asBo);

  await ann.evaluate(() => {
    room.on("chat", (text, from) => seen.push(`${from.name}: ${text}`));
    room.me.setReady(true);
    room.configure({ map: "docks" });
  });
  await until(ann, () => room.players.length === 2);
  await assert.rejects(
    ann.evaluate(() => room.start()),
    /ready/,
  );
  await assert.rejects(
    bo.evaluate(() => room.start()),
    /leader/,
  );
  await bo.evaluate(() => {
    room.on("phase", (phase) => seen.push(phase));
    room.on("status", (status) => seen.push(status));
    room.chat("  <b>hi</b> ");
    room.me.setTeam("red");
    room.me.setReady(true);
    room.me.set({ x: 1, y: 1 });
    room.spawn("pet", { tricks: 3 });
  });
  await until(ann, () => room.players.every((player) => player.ready) && room.players[1].team === "red");
  await ann.evaluate(() => room.start());
  await until(bo, () => room.phase === "playing" && room.settings.map === "docks");

  proxy.cut();
  await until(bo, () => room.status === "reconnecting");
  await until(ann, () => room.players[1].presence === "away");
  await bo.evaluate(() => {
    room.on("chat", (text, from) => from !== room.me && seen.push(text));
    for (const text of ["one", "two", "three"]) room.chat(text);
    for (let x = 1; x <= 100; x++) room.me.set({ x });
  });
  await ann.evaluate(() => {
    room.chat("are you there?");
    room.players[1].onChange("x", (x) => (globalThis.moves ??= []).push(x));
  });
  proxy.restore();
  await until(ann, () => room.players[1].state.x === 100 && seen.length === 5);
  await until(bo, () => seen.length === 5);
  assert.deepEqual(await ann.evaluate(() => [seen, globalThis.moves]), [
    ["Bo: <b>hi</b>", "Ann: are you there?", "Bo: one", "Bo: two", "Bo: three"],
    [100],
  ]);
  assert.deepEqual(await bo.evaluate(() => seen), ["countdown", "playing", "reconnecting", "live", "are you there?"]);

  await bo.reload();
  assert.equal(await join(bo, null, asBo), id);
  const kept = () => [room.resumed, room.phase, room.me.team, room.me.state.x, room.entities[0].hasAuthority];
  assert.deepEqual(await bo.evaluate(kept), [true, "playing", "red", 100, true]);
  await until(ann, () => room.players[1].presence === "live");
  assert.deepEqual(await ann.evaluate(roster), ["1 Ann live", "2 Bo live"]);

  await bo.evaluate(() => room.on("error", (error) => seen.push([error.code, error.reason])));
  await ann.evaluate(() => room.kick(room.players[1], "too good"));
  await until(bo, () => room.status === "closed");
  assert.deepEqual(await bo.evaluate(() => seen), [["kicked", "too good"]]);
  await until(ann, () => room.players.length === 1 && room.entities.length === 0);
});

test("quick match fills a public room, which is listed, and a reload returns to it", async () => {
  const options = { version: "quick", maxPlayers: 2, settings: { map: "docks" } };
  const pages = [
    await stage.player(null, options),
    await stage.player(null, options),
    await stage.player(null, options),
  ];
  const names = await Promise.all(pages.map((page) => page.evaluate(() => room.name)));
  assert.equal(names[0], names[1]);
  assert.notEqual(names[0], names[2]);
  const find = async (name) => (await baton.listRooms()).find((listed) => listed.name === name && listed.players === 2);
  assert.equal((await until(pages[0], find, names[0])).settings.map, "docks");

  const id = await pages[1].evaluate(() => room.me.id);
  await pages[1].reload();
  assert.equal(await join(pages[1], null, options), id);
  await join(pages[0], ` ${names[2].toLowerCase()} `, options);
  assert.equal(await pages[0].evaluate(() => room.name), names[2]);
});

test("a scene change and the return to the lobby keep id and slot, and the leader's role moves on", async () => {
  const [ann, bo] = [await stage.player("scenes", { minPlayers: 1 }), await stage.player("scenes", { name: "Bo" })];
  await bo.evaluate(() => {
    for (const event of ["scene", "phase"]) room.on(event, (value) => seen.push(value));
    room.on("leader", (leader) => seen.push(leader.name));
    room.me.setReady();
  });
  await until(ann, () => room.players[1]?.ready);
  await ann.evaluate(() => void [room.me.setReady(), room.changeScene("cave"), room.start()]);
  await until(bo, () => room.phase === "playing");
  await ann.evaluate(() => room.returnToLobby());
  await until(bo, () => room.phase === "lobby" && !room.me.ready);
  await ann.evaluate(() => room.leave());
  await until(bo, () => room.leader === room.me && room.me.slot === 2);
  assert.deepEqual(await bo.evaluate(() => seen), ["cave", "countdown", "playing", "lobby", "Bo"]);
});

for (const locks of [true, false]) {
  test(`a duplicated tab is a second player, and a reloaded one is not, ${locks ? "with" : "without"} Web Locks`, async () => {
    const name = `duplicate ${locks}`;
    const ann = await stage.open();
    if (!locks) await ann.context().addInitScript(() => delete Navigator.prototype.locks);
    await ann.reload();
    const id = await join(ann, name, { name: "Ann" });

    // A window that a page opens gets a copy of its session storage, as a duplicated tab does.
    const [copy] = await Promise.all([ann.waitForEvent("popup"), ann.evaluate(() => void open(location.href))]);
    await copy.waitForFunction(() => globalThis.baton);
    assert.match(await copy.evaluate(() => Object.keys(sessionStorage).join()), /baton\.seat\./);
    const copyId = await join(copy, name, { name: "Copy" });
    assert.notEqual(copyId, id);

    await Promise.all([ann.reload(), copy.reload()]);
    assert.deepEqual([await join(ann, name, { name: "Ann" }), await join(copy, name, { name: "Copy" })], [id, copyId]);
    assert.deepEqual(await copy.evaluate(roster), ["1 Ann live", "2 Copy live"]);
  });
}

test("a page that comes back from the back/forward cache plays on in its seat", async () => {
  const [ann, bo] = [await stage.player("bfcache", { name: "Ann" }), await stage.player("bfcache", { name: "Bo" })];
  await bo.evaluate(() => {
    room.onMessage("note", (text) => seen.push(text));
    addEventListener("pageshow", (event) => seen.push(event.persisted ? "cached" : "loaded"));
  });
  // Playwright loses track of a restored page, so this one reports through the room.
  await bo.evaluate(() => room.onMessage("note", () => room.me.set({ seen })));
  await bo.goto(`${stage.site.url}/elsewhere`);
  await until(ann, () => room.players[1].presence === "away");
  await ann.evaluate(() => room.send("note", "missed you"));
  await bo.evaluate(() => void setTimeout(() => history.back()));
  assert.deepEqual(await until(ann, () => room.players[1].state.seen), ["cached", "missed you"]);
  assert.deepEqual(await ann.evaluate(roster), ["1 Ann live", "2 Bo live"]);
});

test("a closed tab leaves no ghost", async () => {
  const { url } = await stage.extraRelay();
  const [ann, bo] = [await stage.player("ghost", { url }), await stage.player("ghost", { url })];
  await until(ann, () => room.players.length === 2);
  await bo.close();
  await until(ann, () => room.players.length === 1);
});

test("a proxy that goes silent makes a player lag, and the link is made anew", async () => {
  const proxy = await stage.proxy();
  const [ann, bo] = [await stage.player("silent"), await stage.player("silent", { url: proxy.url })];
  proxy.freeze();
  await until(ann, () => room.players[1]?.presence === "lagging");
  await until(bo, () => room.status === "reconnecting");
  proxy.restore();
  await until(bo, () => room.status === "live" && room.stats.reconnects > 0);
  await until(ann, () => room.players.length === 2 && room.players[1].presence === "live");
});

test("when the seat is gone, the game is told, and so is an open call", async () => {
  const relay = await stage.extraRelay([], { port: await lastingPort() });
  const page = await stage.player("gone", { url: relay.url });
  await page.evaluate(() => room.on("error", (error) => seen.push(error.code)));
  await relay.stop("SIGKILL");
  await until(page, () => room.status === "reconnecting");
  await page.evaluate(
    () => void room.call("anyone", null, { timeout: 60_000 }).catch((error) => seen.push(error.code)),
  );
  await stage.extraRelay([], { port: relay.port });
  await until(page, () => room.status === "closed" && seen.length === 2);
  assert.deepEqual(await page.evaluate(() => seen), ["expired", "expired"]);
});
