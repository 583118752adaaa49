// A game's own server, on loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { atEnd } from "./cleanup.js";

export const WEBHOOK_SECRET = `whsec_${btoa("a secret that only these tests know")}`;

/** It keeps every request, and answers with `respond`, which a test may replace. */
export async function startBackend(t) {
  const backend = { requests: [], respond: (response) => response.end() };
  const server = createServer(async (request, response) => {
    const seen = { path: request.url, headers: request.headers, body: await text(request) };
    backend.requests.push(seen);
    backend.respond(response, seen);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(t, () => server.close().closeAllConnections());
  return Object.assign(backend, { url: `http://127.0.0.1:${server.address().port}/hooks` });
}
