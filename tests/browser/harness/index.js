// What a browser test file needs: a relay, Chromium, and a game site on another origin.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, afterEach, before } from "node:test";
import { launchChromium, PATIENCE_MS } from "./chromium.js";
import { unwind } from "./cleanup.js";
import { startProxy } from "./proxy.js";
import { startRelay } from "./relay.js";

export { eventually, launchChromium, PATIENCE_MS, setHidden, until } from "./chromium.js";
export { startProxy } from "./proxy.js";
export { binary, lastingPort, SLOW_RELOADS, startRelay } from "./relay.js";

/** Serves `fixtures/`, and for any other path a page that puts the relay's library in `baton`. */
async function startSite(relayUrl) {
  const page = `<!doctype html><script type="module">
    import * as baton from "${relayUrl}/baton.js";
    Object.assign(globalThis, { baton, seen: [] });
  </script>`;
  const server = createServer(async (request, response) => {
    const fixture = /^\/fixtures\/[\w-]+\.js$/.test(request.url);
    response.setHeader("content-type", fixture ? "text/javascript" : "text/html");
    response.end(fixture ? await readFile(new URL(`..${request.url}`, import.meta.url)) : page);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}

/**
 * Call once at the top of a test file. Pages and proxies are closed after each test, and an
 * uncaught error in a page fails it.
 */
export function useStage(relayArgs = []) {
  const contexts = [];
  const cleanups = [];
  const pageErrors = [];
  const stage = {
    /** Opens `url` in a browser profile of its own. A path is taken to be on the game site. */
    async open(url = "/", contextOptions = {}) {
      const context = await stage.browser.newContext(contextOptions);
      contexts.push(context);
      context.setDefaultTimeout(PATIENCE_MS);
      context.on("weberror", (event) => pageErrors.push(event.error().stack));
      const page = await context.newPage();
      await page.goto(new URL(url, stage.site.url).href);
      return page;
    },
    /** A new page that has joined. */
    async player(name, options) {
      const page = await stage.open();
      await join(page, name, options);
      return page;
    },
    async proxy(relay = stage.relay) {
      const proxy = await startProxy(relay.port);
      cleanups.push(proxy.stop);
      return proxy;
    },
    /** A second relay, for this test alone. */
    async extraRelay(args, options) {
      const relay = await startRelay(args, options);
      cleanups.push(() => relay.stop());
      return relay;
    },
    /** Hands over the uncaught page errors so far, for a test that expects some. */
    takeErrors: () => pageErrors.splice(0),
  };

  before(async () => {
    [stage.relay, stage.browser] = await Promise.all([startRelay(relayArgs), launchChromium()]);
    stage.site = await startSite(stage.relay.url);
  });
  afterEach(async () => {
    // Pages go first: one that is still loading would throw once its relay has stopped.
    cleanups.push(() => Promise.all(contexts.splice(0).map((context) => context.close())));
    await unwind(cleanups);
    assert.deepEqual(stage.takeErrors(), []);
  });
  after(() => Promise.all([stage.browser?.close(), stage.relay?.stop(), stage.site?.stop()]));
  return stage;
}

/** Joins in `page`, leaves the room in its global `room`, and returns the player's id. `rules` is a path. */
export function join(page, name, options = {}) {
  return page.evaluate(
    async ([name, options]) => {
      if (options.rules) options.rules = (await import(options.rules)).default;
      globalThis.room = await baton.join(name, options);
      return room.me?.id;
    },
    [name, options],
  );
}
