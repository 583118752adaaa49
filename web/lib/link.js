// The `link` option. What makes a link bad is fetched only by a page that asks for one.

import { linkOptions } from "./address.js";
import { notLoaded } from "./rules.js";

/** @typedef {import("./types").Link} Link */

/** @type {typeof import("./degraded.js").Degraded | undefined} */
let Loaded;

async function load() {
  Loaded ??= (await import("./baton-link.js").catch(notLoaded("baton-link.js"))).Degraded;
}

/** @param {Link} link */
const isGiven = (link) => Object.keys(link).length > 0;

/**
 * Fetches what a join needs for its link to be bad from the first message on.
 * @param {Link} [link]
 */
export const prepareLink = (link) => isGiven(linkOptions(link)) && load();

/**
 * @param {import("./driver.js").Driver} driver
 * @param {import("./wasm.js").Transport} transport
 * @param {string} seed
 * @returns {(link: Link) => void}
 */
export function linkSetter(driver, transport, seed, Degraded = Loaded) {
  /** @type {import("./degraded.js").Degraded | undefined} */
  let degraded;
  /** @type {Link} */
  let latest;
  function apply() {
    Degraded ??= Loaded;
    if (!Degraded) return void load().then(apply, (error) => driver.replica.queueError(error));
    degraded ??= new Degraded(transport, latest, seed);
    degraded.link = latest;
    driver.session?.useTransport(degraded);
  }
  return (link) => {
    latest = link;
    if (degraded || isGiven(link)) apply();
  };
}
