// What the tests of the demo's page share.

import { once } from "node:events";
import WebSocket from "ws";
import { until } from "./chromium.js";
import { atEnd } from "./cleanup.js";
import { typeInto } from "./input.js";

export const DESKTOP = { viewport: { width: 1000, height: 700 } };
export const PHONE = { viewport: { width: 390, height: 664 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };

/** Why a test that needs `program` is skipped, if `scripts/test` could not install that. */
export const lacking = (program) => process.env.BATON_TEST_SKIP?.includes(program) && `needs ${program}`;

export const button = (page, name) => page.getByRole("button", { name, exact: typeof name === "string" });

/** Opens the demo and waits until it is in a room. */
export async function visit(stage, path = "/", device = DESKTOP, server = stage.relay) {
  const page = await stage.open(new URL(path, server.url).href, device);
  await until(page, () => globalThis.room?.status === "live");
  return page;
}

export async function rename(page, name) {
  await typeInto(page.getByLabel("Your name"), name);
  await page.keyboard.press("Enter");
  await until(page, (name) => room.me.name === name, name);
}

/** Holds a key until `check(arg)` is true in `watcher`. */
export async function hold(page, key, watcher, check, arg) {
  await page.keyboard.down(key);
  await until(watcher, check, arg);
  await page.keyboard.up(key);
}

/** A client of the plain protocol, with the last list it received in `list`. */
export async function plainPeer(t, relay, name) {
  const socket = new WebSocket(`ws://127.0.0.1:${relay.port}/?room=${name}`);
  const peer = { list: [], send: (record) => socket.send(JSON.stringify(record)), close: () => socket.close() };
  socket.on("message", (text) => (peer.list = JSON.parse(text)));
  atEnd(t, peer.close);
  await once(socket, "open");
  return peer;
}

/** The texts that the page's canvas draws in its next frames. */
export function drawnTexts(page) {
  return page.evaluate(async () => {
    const [context, texts] = [document.querySelector("canvas").getContext("2d"), []];
    context.fillText = (text) => texts.push(text);
    for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    delete context.fillText;
    return texts;
  });
}

/** How many of the canvas's pixels have exactly this `#rrggbb`. */
export function pixelsOf(page, color) {
  return page.evaluate((color) => {
    const canvas = document.querySelector("canvas");
    const pixels = new DataView(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    const wanted = parseInt(`${color.slice(1)}ff`, 16);
    let count = 0;
    for (let at = 0; at < pixels.byteLength; at += 4) count += pixels.getUint32(at) === wanted;
    return count;
  }, color);
}
