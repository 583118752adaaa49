// Where the relay is, and what the page's own URL asks for.

import { BatonError } from "./errors.js";
import { checkKeys } from "./fields.js";

export const LINK_KEYS = /** @type {const} */ (["lag", "jitter", "loss", "bandwidth"]);

/** The page's URL, or in Node nothing. */
export function pageUrl() {
  return globalThis.location ? new URL(location.href) : undefined;
}

/**
 * The relay's root as an http or https URL that ends in a slash.
 * @param {string | URL} [given] with a ws, wss, http or https scheme, or as `host:port`
 */
export function relayUrl(given) {
  const served = /^http/.test(import.meta.url);
  let text = String(given ?? (served ? import.meta.url.replace(/[^/]*$/, "") : "http://localhost:9001")).trim();
  if (!/^(\w+:\/\/|[/.])/.test(text)) text = `${pageUrl()?.protocol === "https:" ? "https" : "http"}://${text}`;
  let url;
  try {
    url = new URL(text.replace(/^ws/i, "http"), pageUrl());
  } catch {
    // Refused below, like any other scheme.
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new BatonError("invalid", `"${given}" is not a relay's address, such as wss://relay.example`);
  }
  return new URL(url.origin + url.pathname.replace(/\/+/g, "/").replace(/(\/ws)?\/?$/, "/"));
}

/**
 * The relay's root with a game as its fragment. The browser keeps seats and guests under this.
 * @type {(relay: URL, game?: string) => URL}
 */
export const gameUrl = (relay, game) => (game ? new URL(`#${game}`.replace(/\s/g, "").toLowerCase(), relay) : relay);

/**
 * The `inviteBase` option as a whole address.
 * @param {string | URL} given
 */
export function inviteBaseUrl(given) {
  try {
    return new URL(given, pageUrl());
  } catch {
    throw new BatonError("invalid", `inviteBase: "${given}" is not an address, such as https://game.example/play`);
  }
}

/** @param {unknown} link */
export function checkLink(link) {
  checkKeys("link", link, LINK_KEYS.join(" "));
  const wrong = LINK_KEYS.find((key) => !Number.isFinite(Object(link)[key] ?? 0));
  if (wrong) throw new BatonError("invalid", `link: ${wrong}: expected a finite number`);
}

/**
 * The game's `link` option, under what the page's URL says: `?lag=150&jitter=30&loss=5%`.
 * @param {import("./types").Link} [link]
 */
export function linkOptions(link) {
  const merged = { ...link };
  for (const key of LINK_KEYS) {
    const text = pageUrl()?.searchParams.get(key) ?? "";
    const number = parseFloat(text);
    const percent = key === "loss" && (number >= 1 || text.includes("%"));
    if (number >= 0 && number < Infinity) merged[key] = percent ? number / 100 : number;
  }
  return merged;
}

/**
 * Says in plain words why no connection opened, since a browser reports every cause alike.
 * @param {URL} relay
 */
export async function diagnose(relay) {
  const local = /^(localhost|127\.[\d.]+|\[::1\])$/.test(relay.hostname);
  if (pageUrl()?.protocol === "https:" && relay.protocol === "http:" && !local) {
    return `This page is https, so the browser refuses ws://${relay.host}. Give the relay TLS and use a wss:// url.`;
  }
  try {
    await fetch(new URL("health", relay), { mode: "no-cors", signal: AbortSignal.timeout(3000) });
    return `${relay} answers HTTP but opens no WebSocket at /ws. Check that it is a Baton relay, and that any proxy passes Upgrade requests on.`;
  } catch {
    if (globalThis.navigator?.onLine === false) return "This device is offline.";
    return `Nothing answers at ${relay}. Start the relay, or correct the scheme, host and port in join's \`url\`.`;
  }
}
