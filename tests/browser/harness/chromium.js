// The system's Chromium, driven by playwright-core.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

/** Long enough for a loaded machine. No test asserts on how much of it was used. */
export const PATIENCE_MS = Number(process.env.BATON_TEST_PATIENCE_MS ?? 30_000);

function findChromium() {
  const folders = process.env.PATH.split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = process.env.CHROMIUM ?? names.flatMap((n) => folders.map((f) => join(f, n))).find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH: install it, or set CHROMIUM");
  return found;
}

export function launchChromium() {
  return chromium.launch({ executablePath: findChromium(), ignoreDefaultArgs: ["--disable-back-forward-cache"] });
}

/** Waits until `check(arg)` is truthy in the page, and returns that value. */
export function until(page, check, arg) {
  return eventually(() => page.evaluate(check, arg), String(check));
}

/** Waits until `check()` is truthy here in Node, and returns that value. */
export async function eventually(check, what = String(check), patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`still false after ${patienceMs} ms: ${what}`);
    await sleep(25);
  }
}

/**
 * Hides or shows a page. Playwright keeps every page visible, so this does what a browser does to
 * a hidden one: it changes `visibilityState`, stops animation frames and holds timers back.
 */
export function setHidden(page, hidden) {
  return page.evaluate((hidden) => {
    const held = (globalThis.heldCalls ??= []);
    globalThis.realCalls ??= { requestAnimationFrame, setTimeout };
    for (const [name, real] of Object.entries(globalThis.realCalls)) {
      const gate = (fn) => (arg) => (document.hidden ? held.push(() => real(fn)) : fn(arg));
      globalThis[name] = (fn, ms) => real(gate(fn), ms);
    }
    const visibilityState = hidden ? "hidden" : "visible";
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    Object.defineProperty(document, "visibilityState", { value: visibilityState, configurable: true });
    if (!hidden) for (const call of held.splice(0)) call();
    document.dispatchEvent(new Event("visibilitychange"));
    // Frames that were asked for earlier are past the gate, so they get their turn now.
    if (hidden) return new Promise(globalThis.realCalls.requestAnimationFrame).then(() => {});
  }, hidden);
}
