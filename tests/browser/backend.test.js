// What a game's own server and its pages get from a relay over HTTP: the webhook, `/api` and `/scores`.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { startBackend, WEBHOOK_SECRET } from "./harness/backend.js";
import { atEnd } from "./harness/cleanup.js";
import { downloadLibrary } from "./harness/download.js";
import { eventually, lastingPort, PATIENCE_MS, startRelay } from "./harness/index.js";
import { root, scratch } from "./harness/scratch.js";

const TOKEN = "the admin token";
const SHOP = ["--game", `${root}tests/browser/fixtures/shop.js`];
/** How long a post waits after a crash has cut an attempt off. */
const LEASE_MS = 30_000;
const guest = "the secret of Ann's browser";

let downloaded;
after(async () => (await downloaded)?.remove());

/** A relay in a folder of its own, with the library and a client for its `/api`. */
async function setUp(t, flags, env = { BATON_ADMIN_TOKEN: TOKEN }) {
  const rooms = [];
  const cwd = scratch(t);
  // Saves come only when something asks for one.
  const start = (port) => startRelay([...flags, "--checkpoint-interval", "600000"], { cwd, env, port });
  let relay = await start(await lastingPort());
  atEnd(t, () => relay.stop());
  atEnd(t, () => Promise.all(rooms.map((room) => room.leave())));
  const { url } = relay;
  const baton = await import((await (downloaded ??= downloadLibrary(url))).entry);
  return {
    url,
    cwd,
    log: () => relay.log(),
    scores: (board, options) => baton.scores(board, { url, ...options }),
    async crash() {
      await relay.stop("SIGKILL");
      relay = await start(relay.port);
    },
    async join(name, options) {
      rooms.push(await baton.join(name, { url, ...options }));
      rooms.at(-1).on("error", () => {});
      return rooms.at(-1);
    },
    /** Gives the status and the body. */
    async api(request, body, token = TOKEN) {
      const [method, path] = request.split(" ");
      body = typeof body === "object" ? JSON.stringify(body) : body;
      const response = await fetch(`${url}/api${path}`, {
        method,
        body,
        headers: { authorization: `Bearer ${token}` },
      });
      assert.equal(response.headers.get("access-control-allow-origin"), null);
      return [response.status, response.status === 204 ? null : await response.json()];
    },
  };
}

const refusal = ([status, { code }]) => `${status} ${code}`;
const health = async (url) => (await fetch(`${url}/health`)).json();

test("a post is signed, and is sent under one id through refusals, a redirect and a crash until it is taken", async (t) => {
  const backend = await startBackend(t);
  const address = backend.url.replace("//", "//baton:hunter2@");
  const relay = await setUp(t, [...SHOP, "--webhook", `${address}?key=1`], { BATON_WEBHOOK_SECRET: WEBHOOK_SECRET });
  backend.respond = (response) => response.writeHead(307, { location: "/elsewhere" }).end();
  const room = await relay.join("mine");
  const data = { text: 'ü "\r\n', list: [1, null] };
  await room.call("post", { name: 'a "name"', data });
  await eventually(() => backend.requests.length === 1);
  backend.respond = (response) => response.writeHead(500).end("oops");
  await eventually(async () => (await health(relay.url)).problems?.includes("webhook"));
  await eventually(() => /cannot deliver posts.*307/.test(relay.log()));
  assert.doesNotMatch(relay.log(), /hunter2/);
  await room.leave();
  // A crash in the middle of an attempt holds the post back for its whole lease, so it had better come between two.
  const attempts = backend.requests.length;
  await eventually(() => backend.requests.length > attempts);
  await sleep(400);
  await relay.crash();

  const failed = backend.requests.length;
  backend.respond = (response) => response.writeHead(204).end();
  await eventually(() => backend.requests.length > failed, "it is sent again", LEASE_MS + PATIENCE_MS);
  await (await relay.join("mine")).call("post", { name: "next" });
  await eventually(() => backend.requests.length === failed + 2);
  const posts = backend.requests.map(({ body, headers }) => ({
    id: headers["webhook-id"],
    ...new Webhook(WEBHOOK_SECRET).verify(body, headers),
  }));
  const [first, next] = [posts[0], posts.pop()];
  assert.deepEqual(first, { id: first.id, timestamp: first.timestamp, type: 'a "name"', room: "mine", data });
  assert.ok(Math.abs(Date.parse(first.timestamp) - Date.now()) < 300_000);
  assert.deepEqual(posts, Array(failed + 1).fill(first));
  assert.deepEqual([next.type, next.data, next.id === first.id], ["next", null, false]);
  assert.deepEqual(new Set(backend.requests.map(({ path }) => path)), new Set(["/hooks?key=1"]));
  assert.equal(backend.requests[0].headers.authorization, `Basic ${btoa("baton:hunter2")}`);
});

test("a request that the server never answers holds up no other post", async (t) => {
  const backend = await startBackend(t);
  const relay = await setUp(t, [...SHOP, "--webhook", backend.url, "--webhook-secret", WEBHOOK_SECRET]);
  backend.respond = (response, { body }) => body.includes("stuck") || response.end();
  const room = await relay.join("mine");
  await Promise.all(["stuck", ...Array(40).keys()].map((data) => room.call("post", { name: "n", data })));
  await eventually(() => new Set(backend.requests.map(({ body }) => JSON.parse(body).data)).size === 41);
});

test("a webhook needs an address and a good secret, and a relay that has none says so when the rules post", async (t) => {
  const url = "http://127.0.0.1:1/";
  for (const [flags, words] of [
    [["--webhook", url], /needs --webhook-secret/],
    [["--webhook-secret", WEBHOOK_SECRET], /needs --webhook/],
    [["--webhook", url, "--webhook-secret", "whsec_c2hvcnQ="], /at least 24 bytes in base64/],
    [["--webhook", url, "--webhook-secret", "long enough, but by no means base64!"], /at least 24 bytes in base64/],
    [["--webhook", "game.example/hooks", "--webhook-secret", WEBHOOK_SECRET], /takes a URL/],
  ]) {
    await assert.rejects(startRelay(flags, { cwd: scratch(t) }), words);
  }
  const relay = await setUp(t, SHOP);
  await (await relay.join("mine")).call("post", { name: "early" });
  await eventually(() => /no --webhook/.test(relay.log()));
});

test("/api is shut without the admin token, and reading stores nothing", async (t) => {
  const [guarded, bare] = [await setUp(t, []), await setUp(t, [], {})];
  for (const request of [
    "GET /rooms",
    "POST /rooms",
    "DELETE /rooms/a",
    "POST /rooms/a/messages",
    "PUT /players/a/ban",
  ]) {
    assert.equal(refusal(await guarded.api(request, undefined, "a guess")), "401 unauthorized");
    assert.match((await bare.api(request))[1].message, /--admin-token/);
  }
  const reader = await setUp(t, []);
  const nobody = { identity: "a/b ü", saved: null, savedAt: null, room: null, scores: {}, ban: null };
  assert.deepEqual(await reader.api(`GET /players/${encodeURIComponent(nobody.identity)}`), [200, nobody]);
  assert.deepEqual([await reader.api("GET /rooms?asleep=true"), await reader.scores("none")], [[200, []], []]);
  assert.equal(refusal(await reader.api("GET /rooms/absent")), "404 missing");
  assert.deepEqual([await reader.api("GET /rooms"), readdirSync(reader.cwd)], [[200, []], []]);
});

test("a backend opens a room ahead of its players, reads it and closes it", async (t) => {
  const { api, join } = await setUp(t, []);
  const [status, { name }] = await api("POST /rooms", { maxPlayers: 1, settings: { map: "dust" }, password: "tea" });
  assert.equal(status, 201);
  assert.notEqual((await join(null)).name, name);
  await assert.rejects(join(name), { code: "password" });
  const room = await join(name, { name: "Ann", password: "tea", maxPlayers: 9 });
  assert.deepEqual([room.maxPlayers, room.settings, room.private], [1, { map: "dust" }, true]);

  const [, rooms] = await api("GET /rooms");
  assert.deepEqual(rooms.map((listed) => listed.private).sort(), [false, true]);
  const [, { roster }] = await api(`GET /rooms/${name.toLowerCase()}`);
  const { id, identity } = room.me;
  assert.deepEqual(roster, [
    { id, slot: 1, name: "Ann", identity, presence: "live", spectator: false, passive: false },
  ]);
  for (const [body, expected] of [
    [{ name }, "409 taken"],
    [{ maxplayers: 2 }, "400 invalid"],
    [{ maxPlayers: "two" }, "400 invalid"],
    [{ name: " " }, "400 invalid"],
    ["[]", "400 invalid"],
    ["{", "400 invalid"],
    [{ name: "x".repeat(70_000) }, "400 invalid"],
  ]) {
    assert.equal(refusal(await api("POST /rooms", body)), expected, JSON.stringify(body).slice(0, 40));
  }
  assert.equal((await api("POST /rooms", '\ufeff{"name": "Saved By Notepad"}\r\n'))[1].name, "saved by notepad");
  assert.equal(refusal(await api(`POST /rooms/${name}/messages`, { name: "hello" })), "409 authority");

  assert.deepEqual(await api(`DELETE /rooms/${name}?reason=Time%20is%20up`), [204, null]);
  await eventually(() => room.error?.code === "closed" && room.error.reason.includes("Time is up"));
  assert.equal(refusal(await api(`DELETE /rooms/${name}`)), "404 missing");
});

test("what a message did is stored by the time that it is answered, in a room that sleeps too", async (t) => {
  const { api, join, crash, url } = await setUp(t, SHOP);
  const send = (room, name, payload) => api(`POST /rooms/${room}/messages`, { name, payload });
  assert.equal((await api("POST /rooms", { name: "den", persist: true }))[0], 201);
  await eventually(async () => (await health(url)).rooms === 0);
  assert.deepEqual(await send("den", "first"), [200, { answer: 1 }]);
  await eventually(async () => (await api("GET /rooms?asleep=true"))[1][0]?.name === "den");
  assert.deepEqual(await api("GET /rooms?asleep=true&after=den"), [200, []]);

  const { me } = await join("mine");
  assert.equal(refusal(await send("mine", "throw", 1000)), "500 failed");
  assert.deepEqual(await send("mine", "purchase", 100), [200, { answer: 1 }]);
  await crash();
  assert.deepEqual((await api(`GET /players/${me.identity}`))[1].saved, { gold: 100 });
  assert.deepEqual(await send("den", "second"), [200, { answer: 2 }]);
  assert.equal(refusal(await send("absent", "first")), "404 missing");

  assert.deepEqual(await api("DELETE /rooms/den"), [204, null]);
  await crash();
  assert.equal(refusal(await send("den", "third")), "404 missing");
});

test("a player's data is exported, and deleted even while it plays", async (t) => {
  const { api, join, scores } = await setUp(t, SHOP);
  const [ann, bo] = [await join("mine", { guest, name: "Ann" }), await join("mine", { name: "Bo" })];
  const { identity } = ann.me;
  await bo.call("score", { board: "gold", value: 9 });
  await ann.call("score", { board: "gold", value: 7.5 });
  const exported = await eventually(async () => {
    const [, player] = await api(`GET /players/${identity}`);
    return player.scores.gold && player;
  });
  const entry = { rank: 2, identity, name: "Ann", value: 7.5 };
  const { savedAt } = exported;
  assert.deepEqual(exported, {
    identity,
    saved: { gold: 7.5 },
    savedAt,
    room: "mine",
    scores: { gold: entry },
    ban: null,
  });

  await ann.call("score", { board: "late", value: 8 });
  assert.deepEqual(await api(`DELETE /players/${identity}`), [204, null]);
  await eventually(() => ann.error?.code === "kicked");
  await bo.call("score", { board: "gold", value: 10 });
  await eventually(async () => (await scores("gold"))[0].value === 10);
  const [, left] = await api(`GET /players/${identity}`);
  assert.deepEqual([left.saved, left.scores, (await scores("gold")).length], [null, {}, 1]);
  assert.deepEqual((await join("mine", { guest })).me.saved, { gold: 0 });
});

test("a ban ends every seat, outlasts a crash, and ends when it is lifted or its time is up", async (t) => {
  const { api, join, crash } = await setUp(t, []);
  const seats = [await join("one", { guest }), await join("two", { guest, spectate: true })];
  const [other, path] = [await join("one"), `/players/${seats[0].me.identity}/ban`];
  assert.deepEqual(await api(`PUT ${path}`, { reason: "Cheating" }), [200, { reason: "Cheating", endsAt: null }]);
  for (const room of seats) await eventually(() => room.error?.code === "kicked" && /Cheating/.test(room.error.reason));
  await assert.rejects(join("three", { guest }), { code: "refused", message: /banned: Cheating/ });
  assert.deepEqual(await api(`DELETE ${path}`), [204, null]);
  assert.equal((await join("one", { guest })).players.length, 2);
  assert.equal(other.status, "live");

  await api(`PUT ${path}`);
  await crash();
  await assert.rejects(join("one", { guest }), { code: "refused" });
  assert.equal(refusal(await api(`PUT ${path}`, { seconds: -1 })), "400 invalid");
  assert.ok(Date.parse((await api(`PUT ${path}`, { seconds: 0.2 }))[1].endsAt));
  await eventually(() => join("one", { guest }).catch(() => false));
});

test("a board is read from its top or around a player, by any page that may join", async (t) => {
  const { join, scores, url } = await setUp(t, [...SHOP, "--allow-origin", "https://game.example"]);
  const [board, identities] = ["lap/1 ü?", []];
  for (let n = 0; n < 12; n++) {
    const room = await join("race", { name: `P${n}` });
    await room.call("score", { board, value: Math.floor(n / 2) });
    identities.push(room.me.identity);
  }
  const names = async (options) => (await scores(board, options)).map(({ rank, name }) => `${rank} ${name}`);
  await eventually(async () => (await names({ limit: 1000 })).length === 12);
  assert.deepEqual((await scores(board))[0], { rank: 1, identity: identities[10], name: "P10", value: 5 });
  assert.equal((await names()).length, 10);
  assert.deepEqual(await names({ around: identities[4], limit: 3 }), ["6 P7", "7 P4", "8 P5"]);
  assert.deepEqual([await names({ around: "a stranger" }), await names({ around: null })], [[], []]);
  for (const options of [{ limit: 0 }, { limit: 1.5 }, { limit: 1001 }, { top: 3 }]) {
    await assert.rejects(scores(board, options), { code: "invalid" });
  }
  const from = (origin) => fetch(`${url}/scores/any`, { headers: { origin } });
  assert.equal((await from("https://game.example")).headers.get("access-control-allow-origin"), "*");
  assert.equal((await from("https://other.example")).status, 403);
});
