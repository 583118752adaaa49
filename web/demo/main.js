// The demo's page: always in one room, which is a plaza or an arena.

import { showArena } from "./arena.js";
import init, { Renderer } from "./baton-demo.js";
import { Controls } from "./controls.js";
import { attempt, explain, find, toast } from "./dom.js";
import { showNetwork } from "./network.js";
import { onRename } from "./nickname.js";
import { showPlaza } from "./plaza.js";
import { findMatch, offerPartyQueue } from "./queue.js";
import { offerRooms } from "./rooms.js";
import { banner, showConnection, showStatus } from "./status.js";
import { addressed, addressOf, isArena, PLAZA, travel } from "./travel.js";

/**
 * One stay in one room. `signal` aborts when it ends.
 * @typedef {{ room: import("/baton.js").Room, renderer: Renderer, controls: Controls, signal: AbortSignal }} Scene
 * @typedef {import("./travel.js").Target} Target
 */

const RETRY_MS = 3000;

await init({ module_or_path: "/demo/baton-demo.wasm" }).catch((error) => {
  banner("The game could not be loaded.", () => location.reload());
  throw error;
});
const stage = find("#stage", HTMLCanvasElement);
const renderer = new Renderer(stage);
const controls = new Controls(stage, renderer);
new ResizeObserver(() => (renderer.bars = parseFloat(getComputedStyle(stage).getPropertyValue("--bars")))).observe(
  stage,
);

/** @type {import("/baton.js").Room | undefined} */
let room;
let stay = new AbortController();
/** Where Leave leads: the lobby that queued together, or else the plaza. */
let home = PLAZA;

/**
 * Joins before it leaves, so a refusal finds the player where it was.
 * @param {Target} target
 */
async function go(target, newPage = true) {
  if (room?.status !== "closed" && room?.name === target.name && !target.options?.create) return;
  settle(await travel(target), newPage);
}

/** @param {import("/baton.js").Room} [party] */
async function play(party) {
  find("#rooms", HTMLDialogElement).close();
  const next = await findMatch(party).catch((error) => toast(explain(error)));
  if (!next) return false;
  settle(next);
  if (party) home = { name: party.name, arena: true, options: { open: false } };
  return true;
}

/** @param {import("/baton.js").Room} next */
function settle(next, newPage = true) {
  home = PLAZA;
  stay.abort();
  void room?.leave();
  [room, stay] = [next, new AbortController()];
  // For visitors who open the console.
  Object.assign(globalThis, { room });
  history[newPage ? "pushState" : "replaceState"](null, "", addressOf(next));
  document.title = `${next.name} · Baton`;
  find("#rooms", HTMLDialogElement).close();
  stage.focus();

  const scene = { room: next, renderer, controls, signal: stay.signal };
  next.on("leave", (player) => renderer.puff(player));
  next.on("error", (error) => next.status !== "closed" && toast(explain(error)));
  next.on("status", (status, error) => status === "closed" && !scene.signal.aborted && recover(next, error));
  showStatus(scene);
  showNetwork(scene);
  (isArena(next) ? showArena : showPlaza)(scene);
  if (isArena(next)) offerPartyQueue(scene, play);
}

/**
 * Goes to a room that no form chose, and ends up somewhere whatever the answer.
 * @param {Target} target
 */
async function arrive(target) {
  try {
    await go(target, false);
  } catch (error) {
    if (/** @type {import("/baton.js").BatonError} */ (error).code === "unreachable") {
      stranded("The relay cannot be reached. Trying again…");
      const waitingIn = room;
      setTimeout(() => room === waitingIn && arrive(target), RETRY_MS);
    } else if (target.name === PLAZA.name) {
      stranded(explain(error), () => arrive(PLAZA));
    } else {
      toast(`Could not join ${target.name}. ${explain(error)}`);
      await arrive(PLAZA);
    }
  }
}

/** @type {(text: string, retry?: () => void) => void} */
function stranded(text, retry) {
  showConnection("closed", "Offline");
  banner(text, retry);
}

/** @type {(closed: import("/baton.js").Room, error: import("/baton.js").BatonError | null) => void} */
function recover(closed, error) {
  stay.abort();
  const here = { name: closed.name, arena: isArena(closed) };
  if (error?.code === "kicked" && here.arena) {
    toast(`Kicked. ${explain(error)}`);
    void arrive(PLAZA);
  } else if (["expired", "timeout", "unreachable"].includes(error?.code ?? "")) {
    if (here.arena) toast("Your seat was gone, so you have a new one.");
    void arrive(here);
  } else {
    stranded(explain(error ?? "the room has closed"), () => arrive(here));
  }
}

/** A room drives its own frames. Without one, the empty plaza stands behind the banner. */
function drawVacancy() {
  if (!room || room.status === "closed") renderer.drawPlaza(undefined, 0.25);
  setTimeout(drawVacancy, 250);
}

drawVacancy();
offerRooms(go);
onRename((name) => attempt(() => room?.me.setName(name)));
find("#play").onclick = () => play();
find("#leave").onclick = () =>
  go(home)
    .catch(() => go(PLAZA))
    .catch((error) => toast(explain(error)));
addEventListener("popstate", () => arrive(addressed()));
await arrive(addressed());
