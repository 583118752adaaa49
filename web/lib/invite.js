// Invite links, and how they and the tab keep a private room from being opened again as a public one.

import { LINK_KEYS, pageUrl } from "./address.js";
import { recall, remember } from "./storage.js";

/** What keeps strangers out of a room. Each is a key of the room's info and an option of `join`. */
const GUARDS = /** @type {const} */ (["private", "password"]);

/** @typedef {{ name?: string, private?: unknown, password?: unknown }} Guarded */

/**
 * The same text for all the names that the relay takes for one, but for the spellings of a code; see relay/src/names.rs.
 * JavaScript has no case folding. Taking each letter down, up and down again does the same, except to the dotless i.
 * @param {string} name
 */
export const fold = (name) =>
  name
    .replace(/[\ufeff\u200b\u200e\u200f\u2060]/g, "")
    .normalize("NFKD")
    .replace(/[^\u0131]/gu, (letter) => letter.toLowerCase().toUpperCase().toLowerCase())
    .normalize("NFKC")
    .trim()
    .replace(/\s+/g, " ");

/** @type {(info: Guarded) => string} */
const guardsOf = (info) => GUARDS.filter((guard) => info[guard]).join("-");

/** @type {(relay: URL, room: string) => string} */
const storageKey = (relay, room) => `baton.guards.${relay} ${fold(room)}`;

/**
 * The query of `text`, if that is a link.
 * @param {string} text
 */
const queryOf = (text) => new URLSearchParams(/^\s*https?:\/\/[^?]*(\?[^#\s]*)/i.exec(text)?.[1]);

/**
 * The room in an invite link, or else `name` itself.
 * @param {string} name
 */
export function roomIn(name) {
  return queryOf(name).get("room") ?? name;
}

/** The room that this page was invited to, if any. */
export function invitedRoom() {
  return pageUrl()?.searchParams.get("room")?.trim() || null;
}

/**
 * An address for a friend: it names the room and its guards, and does not degrade the friend's link.
 * @param {Guarded} info
 * @param {string | URL} base
 */
export function inviteUrl(info, base) {
  const url = new URL(base);
  for (const key of [...LINK_KEYS, "token", "password", "access"]) url.searchParams.delete(key);
  url.searchParams.set("room", info.name ?? "");
  if (guardsOf(info)) url.searchParams.set("access", guardsOf(info));
  url.hash = "";
  return url.href;
}

/** @type {(relay: URL, info: Guarded) => void} */
export function rememberGuards(relay, info) {
  remember(storageKey(relay, info.name ?? ""), guardsOf(info) || undefined);
}

/**
 * Whether a join would open this room with fewer guards than its invite or this tab knows it to have had.
 * @param {URL} relay
 * @param {string} room
 * @param {string} given what `join` was given as a name, which may be a link
 * @param {Guarded} options
 */
export function wouldExpose(relay, room, given, options) {
  const links = [given, pageUrl()?.href ?? ""].map(queryOf);
  const invites = links.filter((query) => fold(query.get("room") ?? "") === fold(room));
  const known = [recall(storageKey(relay, room)), ...invites.map((query) => query.get("access"))].join();
  return GUARDS.some((guard) => known.includes(guard) && !options[guard]);
}
