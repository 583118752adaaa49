// `baton --web DIR`, over plain HTTP so that no client tidies a path first.

import assert from "node:assert/strict";
import { on, once } from "node:events";
import { renameSync, symlinkSync, utimesSync } from "node:fs";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import WebSocket from "ws";
import { atEnd } from "./harness/cleanup.js";
import { startRelay } from "./harness/index.js";
import { scratch, writeFiles } from "./harness/scratch.js";

/** Serves `site/` of a new folder with these files. */
async function serve(t, files, flags = []) {
  const folder = scratch(t, files);
  const relay = await startRelay(["--web", `${folder}/site`, ...flags], { cwd: folder });
  atEnd(t, () => relay.stop());
  async function get(path, headers = {}, method = "GET") {
    const [response] = await once(
      request({ host: "127.0.0.1", port: relay.port, path, headers, method }).end(),
      "response",
    );
    const body = await buffer(response);
    return { status: response.statusCode, headers: response.headers, body, text: String(body) };
  }
  return { folder, relay, get };
}

test("files get their types", async (t) => {
  const types = {
    "index.html": "text/html; charset=utf-8",
    "a.js": "text/javascript; charset=utf-8",
    "a.mjs": "text/javascript; charset=utf-8",
    "a.css": "text/css; charset=utf-8",
    "a.json": "application/json",
    "a.wasm": "application/wasm",
    "a.svg": "image/svg+xml",
    "art/Héros 1+2.PNG": "image/png",
    "a.glb": "model/gltf-binary",
    "a.ogg": "audio/ogg",
    level: "application/octet-stream",
  };
  const { get } = await serve(t, Object.fromEntries(Object.keys(types).map((name) => [`site/${name}`, name])));
  for (const [name, type] of Object.entries(types)) {
    const { status, headers, text } = await get(`/${encodeURI(name)}?v=2`);
    assert.deepEqual([status, headers["content-type"], text], [200, type, name]);
  }
  assert.equal((await get("/a.js", {}, "HEAD")).headers["content-length"], "4");
  assert.equal((await get("/a.js", {}, "POST")).status, 405);
});

test("a folder is its index.html, and is never listed", async (t) => {
  const { get } = await serve(t, { "site/index.html": "home", "site/two/index.html": "two", "site/art/a.png": "" });
  assert.deepEqual([(await get("/")).text, (await get("/two/")).text], ["home", "two"]);
  assert.equal((await get("/two?room=a")).headers.location, "./two/?room=a");
  assert.equal((await get("//two")).headers.location, "./two/");
  for (const path of ["/art/", "/missing.js", "/index.html/", "/demo/index.html"]) {
    assert.equal((await get(path)).status, 404, path);
  }
});

test("the relay's own routes are still there", async (t) => {
  const { get, relay } = await serve(t, { "site/index.html": "home", "site/health": "mine", "site/baton.js": "mine" });
  assert.equal(JSON.parse((await get("/health")).text).status, "ok");
  assert.match((await get("/baton.js")).text, /export ?\{[^}]*\bjoin\b/);
  const plain = new WebSocket(relay.url);
  await once(plain, "open");
  plain.send('{"id":1,"x":2,"y":3}');
  for await (const [list] of on(plain, "message", { signal: AbortSignal.timeout(30_000) })) {
    if (String(list) === '[{"id":1,"x":2,"y":3}]') break;
  }
  plain.terminate();
});

test("text is compressed, pictures are not, and ranges work", async (t) => {
  const text = "const a = 1;\n".repeat(2000);
  const { get } = await serve(t, { "site/a.js": text, "site/a.wasm": text, "site/a.png": text, "site/a.mp3": text });
  const gzip = { "accept-encoding": "gzip" };
  for (const path of ["/a.js", "/a.wasm"]) {
    const { headers, body } = await get(path, gzip);
    assert.match(headers.vary, /accept-encoding/i);
    assert.ok(body.length < text.length / 10);
    assert.equal(String(gunzipSync(body)), text);
  }
  for (const plain of [await get("/a.js"), await get("/a.png", gzip), await get("/a.mp3", gzip)])
    assert.equal(plain.text, text);
  const part = await get("/a.js", { ...gzip, range: "bytes=6-105" });
  assert.deepEqual([part.status, part.text], [206, text.slice(6, 106)]);
});

test("a cached file is revalidated, and an edit or a rollback shows at once", async (t) => {
  const { get, folder } = await serve(t, { "site/a.js": "1".repeat(100) });
  const gzip = { "accept-encoding": "gzip" };
  const asBrowser = ({ headers }) => ({
    ...gzip,
    "if-none-match": headers.etag,
    "if-modified-since": headers["last-modified"],
  });
  utimesSync(`${folder}/site/a.js`, 2000.1, 2000.1);
  const first = await get("/a.js", gzip);
  assert.equal(first.headers["cache-control"], "no-cache");
  assert.equal((await get("/a.js", asBrowser(first))).status, 304);
  for (const time of [2000.2, 1000]) {
    writeFiles(folder, { "site/a.js": "2".repeat(100) });
    utimesSync(`${folder}/site/a.js`, time, time);
    assert.equal((await get("/a.js", asBrowser(first))).status, 200);
  }
});

test("nothing outside the folder or hidden in it is served, by any spelling or link", async (t) => {
  const secrets = ["secret.txt", "site2/index.html", "site/.env", "site/.git/config", "site/art/.notes"];
  const { get, folder } = await serve(t, {
    "site/art/a.txt": "public",
    ...Object.fromEntries(secrets.map((name) => [name, "SECRET"])),
  });
  const links = {
    out: "../secret.txt",
    up: "..",
    next: "../site2",
    env: ".env",
    git: ".git",
    "art/index.html": "../../secret.txt",
  };
  for (const [link, target] of Object.entries({ ...links, loop: "loop", alias: "art", ".alias": "art" })) {
    symlinkSync(target, `${folder}/site/${link}`);
  }
  const climbing = [
    "/../secret.txt",
    "/%2e%2e/secret.txt",
    "/art/..%2f..%2fsecret.txt",
    "/..%5csecret.txt",
    `/${folder}/secret.txt`,
  ];
  const hidden = ["/.env", "/%2eenv", "/.git/config", "/art/.notes", "/art%2f.notes", "/.alias/a.txt"];
  const linked = ["/out", "/up/secret.txt", "/next", "/next/", "/env", "/git/config", "/art/", "/loop"];
  for (const path of [...climbing, ...hidden, ...linked, "/art/a.txt%00", "/%ff", `/${"a".repeat(5000)}`]) {
    const { status, text } = await get(path);
    assert.deepEqual([status, text], [404, "Not found.\n"], path);
  }
  assert.equal((await get("/alias/a.txt")).text, "public");
});

test("what the relay stores is not served, even from inside the folder", async (t) => {
  const files = { "site/rooms/a.txt": "SECRET", "site/rooms2/a.txt": "public" };
  for (const flag of ["--state", "--record"]) {
    const { get, folder } = await serve(t, files, [flag, "site/rooms"]);
    symlinkSync("rooms", `${folder}/site/alias`);
    const answers = await Promise.all(["/rooms/a.txt", "/alias/a.txt", "/rooms2/a.txt"].map((path) => get(path)));
    assert.deepEqual(
      answers.map(({ status }) => status),
      [404, 404, 200],
      flag,
    );
  }
});

test("the folder may itself be a link into a hidden one, and be replaced while it is served", async (t) => {
  const { get, folder } = await serve(t, { "site/index.html": "old", ".builds/2/index.html": "new" });
  renameSync(`${folder}/site`, `${folder}/old`);
  assert.match((await get("/")).text, /has no index\.html/);
  symlinkSync(".builds/2", `${folder}/site`);
  assert.equal((await get("/")).text, "new");
});

test("a wrong --web stops the start and says why", async (t) => {
  const folder = scratch(t, { "index.html": "" });
  await assert.rejects(startRelay(["--web", `${folder}/typo`]), /no such folder; `baton new/);
  await assert.rejects(startRelay(["--web", `${folder}/index.html`]), /give the folder that holds index\.html/);
});

test("a database in the folder is not served", async (t) => {
  const files = { "site/game.db": "", "site/game.db-wal": "", "site/other.db": "" };
  const { get } = await serve(t, files, ["--database", "sqlite:site/game.db"]);
  const statuses = Object.keys(files).map(async (name) => (await get(name.replace("site", ""))).status);
  assert.deepEqual(await Promise.all(statuses), [404, 404, 200]);
});
