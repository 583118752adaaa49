// The games in examples/, each played by two pages.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { test } from "node:test";
import { eventually, until, useStage } from "./harness/index.js";
import { root, scratch } from "./harness/scratch.js";

const stage = useStage();

test("cursors: a cursor follows across window sizes, rings on a click, and leaves", async () => {
  const { url } = await stage.extraRelay(["--web", `${root}examples/cursors`, "--keep-seat-after-close", "0"]);
  const ann = await stage.open(url, { viewport: { width: 400, height: 400 } });
  await ann.locator(".cursor").waitFor({ state: "attached" });
  const bo = await stage.open(url, { viewport: { width: 800, height: 800 } });
  await until(bo, () => document.querySelectorAll(".cursor").length === 2);
  await ann.evaluate(
    () =>
      (Element.prototype.animate = function () {
        this.dataset.rang = "yes";
      }),
  );
  await bo.mouse.click(200, 600);
  const cursor = ann.getByText("Player 2");
  await eventually(async () => {
    const box = await cursor.boundingBox();
    return box?.x === 100 && box.y === 300 && cursor.getAttribute("data-rang");
  });
  await bo.goto("about:blank");
  await cursor.waitFor({ state: "detached" });
});

test("pawn: one player's walk, turn, look, jump and crouch pose its model for the other", async (t) => {
  const folder = scratch(t);
  cpSync(`${root}examples/pawn`, folder, { recursive: true });
  cpSync(`${root}node_modules/three/build`, `${folder}/node_modules/three/build`, { recursive: true });
  const { url } = await stage.extraRelay(["--web", folder]);
  // Without a GPU every pixel is costly.
  const small = { viewport: { width: 200, height: 150 } };
  const [ann, bo] = [await stage.open(url, small), await stage.open(url, small)];
  for (const page of [bo, ann]) {
    await page.evaluate(async () => void (globalThis.scene = await import("/scene.js")));
    await until(
      page,
      () => (globalThis.seen = [...globalThis.scene.pawns].find(([player]) => !player.isLocal)?.[1]) && true,
    );
  }
  const effects = {
    w: () => seen.body.position.z < -1,
    d: () => seen.body.rotation.y > 3 && seen.body.rotation.y < 6,
    r: () => seen.head.rotation.x > 0.3,
    Space: () => seen.body.position.y > 0.3,
    c: () => seen.body.scale.y < 1,
  };
  for (const [key, effect] of Object.entries(effects)) {
    assert.equal(await ann.evaluate(effect), false, key);
    await bo.keyboard.down(key);
    await until(ann, effect);
    await bo.keyboard.up(key);
  }
});

/** Two pages of the ball game, one for each team. Ann's link has the round trip `lag`. */
async function kickOff(lag) {
  const folder = `${root}examples/ball`;
  const relay = await stage.extraRelay(["--web", folder, "--game", `${folder}/rules.js`]);
  const pages = [];
  for (const url of [`${relay.url}/?lag=${lag}`, relay.url]) {
    const page = await stage.open(url, { viewport: { width: 480, height: 360 } });
    await page.evaluate(async () => {
      const { room } = await import("/game.js");
      Object.assign(globalThis, { room, find: (kind) => room.entities.find((entity) => entity.kind === kind) });
    });
    await until(page, () => room.stats.prediction === "world" && room.me.view.side && !!find("ball"));
    pages.push(page);
  }
  return { ann: pages[0], bo: pages[1] };
}

/**
 * In a page: from the next key until `thaw()`, its socket passes nothing either way. A page foresees only so much, so
 * a link that a proxy had frozen beforehand would make the key's arrival a race.
 */
function freezeAtNextKey() {
  const { send } = WebSocket.prototype;
  const [unsent, unheard, listeners] = [[], [], new Map()];
  function holdBack(data) {
    unsent.push(() => send.call(this, data));
    if (listeners.has(this)) return;
    listeners.set(this, this.onmessage);
    this.onmessage = (event) => unheard.push(() => this.onmessage(event));
  }
  addEventListener("keydown", () => (WebSocket.prototype.send = holdBack), { capture: true, once: true });
  globalThis.thaw = () => {
    WebSocket.prototype.send = send;
    for (const [socket, listener] of listeners) socket.onmessage = listener;
    for (const pass of [...unsent, ...unheard]) pass();
  };
}

test("ball: a shot moves the ball before the relay has heard of it, and shoves the rival's page alike", async () => {
  const { ann, bo } = await kickOff(0);
  assert.deepEqual(await Promise.all([ann, bo].map((page) => page.evaluate(() => room.me.view.side))), [
    "left",
    "right",
  ]);
  for (const page of [ann, bo]) {
    await page.evaluate(() => void ((globalThis.hits = 0), room.onMessage("hit", () => globalThis.hits++)));
  }
  await ann.evaluate(freezeAtNextKey);
  await ann.keyboard.press("Space");
  await until(ann, () => find("ball").view.x > 490);
  assert.equal(await bo.evaluate(() => find("ball").state.x), 480);
  await ann.evaluate(() => globalThis.thaw());
  await until(bo, () => room.me.view.x > 725);
  assert.deepEqual(await Promise.all([ann, bo].map((page) => page.evaluate(() => globalThis.hits))), [1, 1]);
});

test("ball: under lag, a rival's move is named as a miss, a dribble scores, and a dash shoves", async () => {
  const { ann, bo } = await kickOff(150);
  await bo.keyboard.down("w");
  await ann.getByText(/^Last miss: \w+ of player \d+, by [\d.]+$/).waitFor();
  await until(bo, () => room.me.view.y < 100);

  await ann.keyboard.down("ArrowRight");
  for (const page of [ann, bo]) await page.getByRole("status").getByText("1 : 0").waitFor();
  await ann.keyboard.up("ArrowRight");

  // Both run into the top right corner, where Bo, who comes second, pushes Ann against the wall.
  for (const key of ["d", "w"]) await ann.keyboard.down(key);
  await until(ann, () => room.me.view.x > 930 && room.me.view.y < 30);
  for (const key of ["d", "w"]) await ann.keyboard.up(key);
  await until(ann, () => room.me.confirmed.vx === 0 && room.me.confirmed.vy === 0);
  await ann.evaluate(() => room.me.onChange("vx", () => (globalThis.shoved = true)));
  await bo.keyboard.up("w");
  await bo.keyboard.down("d");
  // A dash shows for only a second, so it is repeated until it is seen.
  await eventually(async () => {
    await bo.keyboard.press("e");
    return ann.evaluate(() => room.players[1].confirmed.winded > 0);
  });
  await until(ann, () => globalThis.shoved);
});

function cardsRelay() {
  const folder = `${root}examples/cards`;
  return stage.extraRelay(["--web", folder, "--game", `${folder}/rules.js`, "--keep-seat-after-close", "0"]);
}

async function sitDown({ url }) {
  const page = await stage.open(url);
  await page.getByText("(you)").waitFor();
  return page;
}

const getReady = (page) => page.getByRole("button", { name: "Ready" }).click();
const isDealt = (page) => page.locator("#hand button").first().waitFor();

/** Players who have each pressed Ready, with the hands they were dealt. */
async function dealCards(count) {
  const relay = await cardsRelay();
  const pages = [];
  while (pages.length < count) pages.push(await sitDown(relay));
  for (const page of pages) await getReady(page);
  const hand = () => [...document.querySelectorAll("#hand button")].map((card) => Number(card.textContent));
  for (const page of pages) await isDealt(page);
  return { pages, hands: await Promise.all(pages.map((page) => page.evaluate(hand))) };
}

const playLowest = (page) => page.locator("#hand button").first().click();

test("cards: a game is played to its winner, and no hand is sent to another player", async () => {
  const { pages, hands } = await dealCards(2);
  assert.equal(new Set(hands.flat()).size, 10);

  const snoop = await pages[0].evaluate(async () => {
    const room = await (await import("/baton.js")).join(null, { version: "high card 1" });
    const found = [room.players.slice(0, 2).map((player) => player.state), await room.call("play", 1)];
    await room.leave();
    return found;
  });
  assert.deepEqual(snoop, [Array(2).fill({ cards: 5, tricks: 0 }), { refused: "It is not your turn." }]);

  const playAll = async (page, hand) => {
    for (const card of hand) {
      const button = page.getByRole("button", { name: String(card), exact: true });
      await button.click();
      await button.waitFor({ state: "detached" });
    }
  };
  await Promise.all(pages.map((page, i) => playAll(page, hands[i])));
  const firstWins = hands[0].filter((card, i) => card > hands[1][i]).length > 2;
  for (const page of pages) await page.getByText(`Player ${firstWins ? 1 : 2} won.`).waitFor();
});

test("cards: the turn passes on when its player leaves", async () => {
  const { pages } = await dealCards(2);
  await playLowest(pages[0]);
  await pages[1].getByText("Your turn.").waitFor();
  await pages[1].goto("about:blank");
  await pages[0].getByText("Player 1 won.").waitFor();
});

test("cards: the lobby says what it waits for, and deals whoever comes and goes", async () => {
  const relay = await cardsRelay();
  const proxy = await stage.proxy(relay);
  const leader = await sitDown(proxy);
  await leader.getByText("Waiting for a second player").waitFor();
  const [ann, bo, cy] = [await sitDown(relay), await sitDown(relay), await sitDown(relay)];
  for (const page of [ann, bo]) await getReady(page);
  await ann.getByText("Waiting for Player 1 and Player 4 to get ready.").waitFor();
  proxy.cut();
  await ann.getByText("Waiting for Player 4 to get ready.").waitFor();
  await cy.goto("about:blank");

  // One of the two goes as the game begins, and the other then plays a newcomer.
  await ann.getByText(/Dealing|Your turn/).waitFor();
  await bo.goto("about:blank");
  await ann.getByText("Waiting for a second player").waitFor();
  const dee = await sitDown(relay);
  await getReady(dee);
  // Ann is still ready if Bo went before the game began.
  const unready = ann.getByText("Waiting for Player 2 to get ready.");
  await unready.or(ann.locator("#hand button").first()).waitFor();
  if (await unready.isVisible()) await getReady(ann);
  await isDealt(ann);
  await isDealt(dee);
  await dee.getByText("Waiting for Player 2 to play.").waitFor();
});

test("an example that cannot join says why", async () => {
  for (const name of ["cards", "cursors"]) {
    const { url } = await stage.extraRelay(["--web", `${root}examples/${name}`, "--auth-secret", "s".repeat(32)]);
    await (await stage.open(url)).getByRole("alert").getByText(/token/).waitFor();
  }
  stage.takeErrors();
});
