import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { DESKTOP, drawnTexts, hold, lacking, PHONE, pixelsOf, plainPeer, rename, visit } from "./harness/demo.js";
import { binary, eventually, until, useStage } from "./harness/index.js";
import { centreOf, touchScreen } from "./harness/input.js";
import { startFirefox, startProgram } from "./harness/programs.js";

const stage = useStage();

const draws = (page, text) => eventually(async () => (await drawnTexts(page)).includes(text), `"${text}" is drawn`);
const put = (page, x, y) => page.evaluate((at) => room.me.teleport(at), { x, y });

/** Waits until the page has drawn the player with this name or id in two places. */
async function seesMove(page, who) {
  const place = (who) => {
    const { x, y } = room.players.find((player) => player.name === who || player.id === who)?.view ?? {};
    return x !== undefined && `${x} ${y}`;
  };
  const first = await until(page, place, who);
  await eventually(async () => ![first, false].includes(await page.evaluate(place, who)), `${who} moves`);
}

test("two pages, a native bot and godot3 see each other move", { skip: lacking("godot3") }, async (t) => {
  const [ann, bo] = [await visit(stage), await visit(stage)];
  await rename(ann, "Ann");
  await rename(bo, "Bo");
  const url = `ws://127.0.0.1:${stage.relay.port}`;
  startProgram(t, binary, ["bots", url, "--players", "1", "--seconds", "120"]);
  await Promise.all([ann, bo].map((page) => seesMove(page, "Bot 1")));

  await Promise.all([put(ann, 100, 50), put(bo, 100, 550)]);
  const cwd = fileURLToPath(new URL("../godot3", import.meta.url));
  const godot = startProgram(t, "godot3-server", ["-s", "plain_client.gd", url, "7", "120"], { cwd });
  await Promise.all([ann, bo].map((page) => seesMove(page, 7)));
  const passed = (name) => room.players.find((player) => player.name === name).view.x > 150;
  await Promise.all([hold(ann, "ArrowRight", bo, passed, "Ann"), hold(bo, "KeyD", ann, passed, "Bo")]);
  const texts = await drawnTexts(ann);
  for (const name of ["Ann", "Bo", "Bot 1", "#7"]) assert.ok(texts.includes(name), `${name} among ${texts}`);

  await ann.evaluate(() => room.me.set({ done: true }));
  await godot.closed;
  const list = JSON.parse(godot.lines().find((line) => line.startsWith("[")));
  assert.equal(list.length, 4);
  for (const y of [50, 550]) assert.ok(list.some((record) => record.y === y && record.x > 150));
});

test("a bare join and plain peers with odd fields share the page's room", async (t) => {
  const page = await visit(stage, "/?room=odd");
  const bare = await stage.player("odd");
  await bare.evaluate(() => {
    room.me.set({ x: -5000.125, y: 1e6 });
    room.spawn("shot", { x: "here", y: null });
    room.send("emote", { not: "text" });
  });
  await until(page, () => room.players.some(({ state }) => state.x === -5000.125 && state.y === 1e6));
  const peer = await plainPeer(t, stage.relay, "odd");
  const places = [
    { x: "1", y: null },
    { x: {}, y: [] },
    { x: 1e308, y: -1e308 },
    {},
    { x: 300, y: 9, hp: -1, aim: "up", name: 5 },
  ];
  places.forEach((place, id) => peer.send({ id, ...place }));
  peer.send({ id: "corner", x: 1024, y: 600, name: "<b>Cy</b>", color: "#123456" });
  peer.send({ id: "origin", x: 0, y: 0, color: "#654321" });
  await draws(page, "<b>Cy</b>");
  await draws(page, "origin");
  for (const color of ["#123456", "#654321"]) await eventually(async () => (await pixelsOf(page, color)) > 200);
});

test("an avatar walks at 300 px/s, and no faster on a diagonal", async () => {
  const page = await visit(stage, "/?room=speed");
  await put(page, 0, 0);
  for (const key of ["ArrowDown", "KeyD"]) await page.keyboard.down(key);
  const speed = await page.evaluate(
    () =>
      new Promise((resolve) => {
        let last;
        room.onFrame((dt) => {
          const { x, y } = room.me.state;
          if (last && dt > 0.005) resolve(Math.hypot(x - last.x, y - last.y) / dt);
          last = { x, y };
        });
      }),
  );
  assert.ok(Math.abs(speed - 300) < 3, `${speed}`);
});

test("a phone gets a sharp canvas, and walks by a drag or to a held finger", async () => {
  const page = await visit(stage, "/?room=phone", PHONE);
  await until(page, () => [...document.querySelectorAll("canvas")].every((it) => it.width === 2 * it.clientWidth));
  await put(page, 100, 100);
  const touch = await touchScreen(page);
  await touch({ x: 100, y: 400 });
  await touch({ x: 170, y: 400 });
  await until(page, () => room.me.state.x > 200);
  await touch();

  await put(page, 450, 250);
  await touch(await centreOf(page.locator("canvas")));
  await until(page, () => Math.hypot(room.me.state.x - 512, room.me.state.y - 300) < 10);
});

test("anyone kicks the one ball, and shots and emotes reach the others", async (t) => {
  const [ann, bo] = [await visit(stage, "/?room=ball"), await visit(stage, "/?room=ball")];
  await put(ann, 20, 20);
  await put(bo, 430, 300);
  const balls = () => room.entities.filter((entity) => entity.kind === "ball").map((ball) => ball.state);
  await until(bo, () => room.entities.some((entity) => entity.kind === "ball" && entity.hasAuthority));
  await hold(bo, "ArrowRight", ann, () => room.shared.state.left >= 1);
  assert.equal((await ann.evaluate(balls)).length, 1);

  await put(bo, 20, 580);
  await until(ann, () => room.entities.some(({ kind, state }) => kind === "ball" && state.vx === 0));
  const [resting] = await ann.evaluate(balls);
  (await plainPeer(t, stage.relay, "ball")).send({ id: 1, x: resting.x, y: resting.y - 20 });
  await until(ann, (y) => room.entities.some(({ kind, state }) => kind === "ball" && state.y !== y), resting.y);

  await hold(bo, "Space", ann, () => room.entities.some((entity) => entity.kind === "shot" && !entity.isLocal));
  await until(ann, () => room.entities.every((entity) => entity.kind !== "shot"));
  await bo.keyboard.press("Digit1");
  await draws(ann, "👋");
});

test("the park's objects come and go by distance, and players stay", async () => {
  const [ann, bo] = [await visit(stage, "/?room=park"), await visit(stage, "/?room=park")];
  const annsId = await ann.evaluate(() => room.me.id);
  for (const x of [-1000, 2000]) {
    await put(bo, x, 300);
    const onlyNear = (x) => {
      const park = room.entities.filter((entity) => entity.kind !== "ball");
      return park.length > 5 && park.every(({ state }) => Math.abs(state.x - x) < 1200);
    };
    await until(bo, onlyNear, x);
    assert.ok(await bo.evaluate((id) => room.entity(id).visible, annsId));
  }
});

test("a bad link shows as a mark and a banner, and a departure as a puff", async (t) => {
  const proxy = await stage.proxy();
  const [ann, bo] = [await visit(stage, "/?room=link"), await visit(stage, "/?room=link", DESKTOP, proxy)];
  proxy.freeze();
  await draws(ann, "lagging");
  proxy.cut();
  await bo.getByText("Connection lost").waitFor();
  proxy.restore();
  await bo.getByText("Connection lost").waitFor({ state: "hidden" });

  const peer = await plainPeer(t, stage.relay, "link");
  peer.send({ id: "Cy", x: 100, y: 100 });
  await draws(ann, "Cy");
  const puff = ann.evaluate(
    () =>
      new Promise((resolve) => {
        const context = document.querySelector("canvas").getContext("2d");
        context.fill = () => context.fillStyle === "#eef2ff" && resolve();
      }),
  );
  await draws(ann, "Cy");
  peer.close();
  await puff;
});

test("the URL degrades the link but not the invitation, and a switch marks three positions", async () => {
  const page = await visit(stage, "/?room=slow&lag=300&jitter=20&loss=1", {
    ...DESKTOP,
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await until(page, () => room.stats.rtt >= 300);
  await page.getByRole("button", { name: "Invite" }).click();
  await page.getByText("Link copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), `${stage.relay.url}/?room=slow`);

  const marks = ["#ff4d6d", "#00e5ff", "#c6ff00"];
  for (const color of marks) assert.equal(await pixelsOf(page, color), 0);
  await page.getByRole("button", { name: "Network" }).click();
  for (const color of marks) await eventually(() => pixelsOf(page, color));
  assert.equal(await page.getByLabel("Lag").inputValue(), "300");
});

test("the demo runs in firefox", { skip: lacking("firefox"), timeout: 120_000 }, async (t) => {
  const peer = await plainPeer(t, stage.relay, "firefox");
  peer.send({ id: 1, x: 0, y: 0 });
  startFirefox(t, `${stage.relay.url}/?room=firefox`);
  while (peer.list.length < 2) await new Promise((resolve) => setTimeout(resolve, 100, t.signal.throwIfAborted()));

  // Firefox's page owns the ball, which rolls only while that page runs frame after frame.
  const watcher = await stage.player("firefox");
  await until(watcher, () => room.entities.some((entity) => entity.kind === "ball"));
  peer.send({ id: 1, x: 492, y: 300 });
  await until(watcher, () => room.entities.some(({ kind, state }) => kind === "ball" && state.x > 600));
});
