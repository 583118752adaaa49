// Tells the client what happens to its page.

import { command } from "./command.js";

/** @typedef {import("./driver.js").Driver} Driver */

/** @type {(driver: Driver, command: Parameters<Driver["run"]>[0]) => void} */
function tell(driver, command) {
  try {
    driver.runAndDispatch(command);
  } catch {
    // The player is joining or leaving, or its queue to the room is full. None is the game's doing.
  }
}

/**
 * Says whether the page is visible, which decides who hosts.
 * @param {Driver} driver
 */
export function reportVisibility(driver) {
  if (globalThis.document) tell(driver, command("setActive", !document.hidden));
}

/**
 * @param {Driver} driver
 * @param {import("./seat.js").Seat} seat
 * @returns {() => void} stops watching
 */
export function watchPage(driver, seat) {
  if (!globalThis.document) return () => {};
  const stop = new AbortController();
  let gone = false;
  /** @type {(target: EventTarget, event: string, listener: () => void) => void} */
  const on = (target, event, listener) => target.addEventListener(event, listener, { signal: stop.signal });
  const reconnect = () => gone || tell(driver, command("wake"));

  on(document, "visibilitychange", () => {
    reportVisibility(driver);
    if (!document.hidden) reconnect();
  });
  on(window, "online", reconnect);
  // A socket that goes into the back/forward cache comes out dead but looking open.
  on(window, "pagehide", () => {
    gone = true;
    tell(driver, (session, now) => session.suspend(now));
    seat.release();
  });
  on(window, "pageshow", () => {
    if (!gone) return;
    gone = false;
    seat.reclaim();
    reconnect();
  });
  return () => stop.abort();
}
