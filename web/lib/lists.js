// `listRooms` and `scores`: what a page reads from a relay without joining.

import { relayUrl } from "./address.js";
import { BatonError } from "./errors.js";
import { checkKeys, expectText } from "./fields.js";

/** @type {(what: string, path: string, options?: { url?: string | URL }) => Promise<any[]>} */
async function fetchList(what, path, options) {
  const relay = relayUrl(options?.url);
  const asked = Object.entries({ ...options, url: undefined }).filter(([, value]) => value !== undefined);
  const answer = await fetch(new URL(`${path}?${new URLSearchParams(/** @type {any} */ (asked))}`, relay))
    .then((response) => response.json())
    .catch(() => null);
  if (Array.isArray(answer)) return answer;
  const otherwise = `No ${what} came from ${relay}. Start the relay, or correct \`url\`.`;
  throw answer?.code ? new BatonError(answer.code, answer.message) : new BatonError("unreachable", otherwise);
}

/** @type {typeof import("./types").listRooms} */
export async function listRooms(options) {
  checkKeys("listRooms", options, "url game");
  return fetchList("room list", "rooms", options);
}

/** @type {typeof import("./types").scores} */
export async function scores(board, options) {
  checkKeys("scores", options, "url game limit around");
  // A player with no identity is on no board.
  if (options?.around === null) return [];
  return fetchList("scores", `scores/${encodeURIComponent(expectText("a board's name", board))}`, options);
}
