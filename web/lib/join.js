// `join` and `match`: from what a game asks for to a room on a relay, or in this page.

import { checkLink, diagnose, gameUrl, inviteBaseUrl, relayUrl } from "./address.js";
import { enter, guestOf, helloOf, joinedWith } from "./enter.js";
import { BatonError } from "./errors.js";
import { checkFields, checkKeys } from "./fields.js";
import { fold, invitedRoom, roomIn, wouldExpose } from "./invite.js";
import { prepareLink } from "./link.js";
import { loadWasm, once } from "./load.js";
import { descriptionFor, notLoaded, offlineChannel, predictingClient } from "./rules.js";
import { outlasts, Seat } from "./seat.js";
import { findWebSocket, Socket } from "./socket.js";
import { inTurn } from "./turns.js";
import { init, Session } from "./wasm.js";

/**
 * @typedef {import("./enter.js").Options} Options
 * @typedef {import("./enter.js").Place} Place
 * @typedef {import("./room.js").Room} Room
 */

const OPTIONS =
  "url game name version scene password token data maxPlayers minPlayers settings private persist create open invite " +
  "inviteBase guest resume spectate passive fields relevancy budget rules offline transport link signal";

const loadClient = once(() => loadWasm(init, new URL("./baton.wasm", import.meta.url)));

/** @type {(options: Options) => Promise<import("./wasm.js").NewSession>} */
async function clientFor({ rules }) {
  const predicting = await predictingClient(rules);
  if (predicting) return predicting;
  const [description] = await Promise.all([descriptionFor(rules), loadClient()]);
  return (...args) => new Session(...args, description);
}

/**
 * @param {string | number | null} [name]
 * @param {Options} [options]
 * @returns {Promise<Room>}
 */
export async function join(name = null, options = {}) {
  if (typeof name === "object" && name) {
    throw new BatonError("invalid", "join takes a room's name first: join(null, options) finds any room.");
  }
  checkKeys("join", options, OPTIONS);
  return start(name, options);
}

/** @type {(queue: string, options?: Parameters<typeof import("./baton-match.js").match>[1]) => Promise<Room>} */
export async function match(queue, options = {}) {
  const module = await import("./baton-match.js").catch(notLoaded("baton-match.js"));
  return module.match(queue, options, { start, OPTIONS, joinedWith });
}

/** @type {(name: string | number | null, options: Options, wait?: Place["wait"]) => Promise<Room>} */
function start(name, options, wait) {
  checkLink(options.link);
  checkFields(options.fields);
  if (!/^web(socket|transport)$/.test(options.transport ?? "websocket")) {
    throw new BatonError("invalid", 'transport must be "websocket" or "webtransport".');
  }
  options.signal?.throwIfAborted();
  const invited = options.create || options.invite === false ? null : invitedRoom();
  const room = name === null ? invited : roomIn(String(name));
  const relay = relayUrl(options.url);
  options = { ...options, inviteBase: options.inviteBase && inviteBaseUrl(options.inviteBase) };
  if (options.offline) return unlessAborted(joinOffline({ relay, room }, options), options.signal);

  const game = gameUrl(relay, options.game);
  if (room !== null && !options.create && wouldExpose(game, room, String(name), options)) options.open ??= false;
  const joining = inTurn(wait ?? `${game} ${fold(room ?? "")}`, (isFollowed) =>
    joinOnline({ relay, room, isFollowed, wait }, options),
  );
  return unlessAborted(joining, options.signal);
}

/**
 * Rejects as soon as the signal aborts, while the join winds itself up.
 * @type {(joining: Promise<Room>, signal?: AbortSignal) => Promise<Room>}
 */
function unlessAborted(joining, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    joining
      .then((room) => (signal?.aborted ? room.leave() : resolve(room)), reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** @type {(place: Place, options: Options) => Promise<Room>} */
async function joinOffline(place, options) {
  const channel = offlineChannel(place.room ?? "offline", options.rules);
  const [transport, newSession] = await Promise.all([channel, clientFor(options), prepareLink(options.link)]);
  return enter(newSession, transport, place, options);
}

/** @type {(place: Place, options: Options) => Promise<Room>} */
async function joinOnline(place, options) {
  const [WebSocket, newSession] = await Promise.all([findWebSocket(), clientFor(options), prepareLink(options.link)]);
  options.signal?.throwIfAborted();
  const seat = await Seat.take(gameUrl(place.relay, options.game), place.room, options);
  const socket = new Socket(WebSocket, place.relay, options.transport);
  try {
    options.signal?.throwIfAborted();
    const room = place.room ?? seat.earlierRoom ?? null;
    const attempt = () => enter(newSession, socket, { ...place, room, seat }, options);
    if (room !== null || !place.wait) return await attempt();
    const [guest, hello] = [guestOf(options, seat), helloOf(newSession, socket)];
    return await place.wait({ WebSocket, relay: place.relay, seat, guest, hello, attempt });
  } catch (error) {
    const code = error instanceof BatonError && error.code;
    // Unless the relay has had its last word, it may still hold the seat from before the reload.
    const kept = code === "unreachable" || !socket.opened || (outlasts(code) && place.room !== null);
    if (seat.earlierRoom && kept) seat.release();
    else seat.forget();
    if (!code || options.signal?.aborted) throw error;
    if (code === "unreachable") throw socket.opened ? error : new BatonError(code, await diagnose(place.relay));
    // The room that the relay chose before the reload will not have this player back.
    if (place.room === null && seat.earlierRoom) return joinOnline(place, { ...options, resume: false });
    throw error;
  }
}
