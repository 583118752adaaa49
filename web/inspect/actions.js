// Kick, close and save.

import { get, request } from "./api.js";
import { byId, make, write } from "./dom.js";
import { nameOf } from "./format.js";

/** @typedef {import("./rooms.js").Choice} Choice */

/**
 * @param {string} question
 * @param {string} verb
 * @returns {Promise<string | undefined>} the reason given, or nothing if the user thought better of it
 */
function confirm(question, verb) {
  const [dialog, reason] = [byId("confirm", HTMLDialogElement), byId("reason", HTMLInputElement)];
  write(byId("confirm-title"), question);
  write(byId("confirm-yes"), verb);
  [reason.value, dialog.returnValue] = ["", ""];
  dialog.showModal();
  return new Promise(
    (resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes" ? reason.value : undefined)),
  );
}

/** @param {Choice} choice @param {import("./types").Player} player */
export async function kick({ room, game }, player) {
  const reason = await confirm(`Kick ${nameOf(player)}?`, "Kick");
  if (reason !== undefined) await request("kick", { room, game, player: player.id, reason }, "POST");
}

/** @param {Choice} choice */
export async function close({ room, game }) {
  const reason = await confirm(`Close ${room} and disconnect everyone in it?`, "Close room");
  if (reason !== undefined) await request("close", { room, game, reason }, "POST");
}

/** @param {Choice} choice @returns {Promise<string>} how to watch it */
export async function save(choice) {
  const [{ file, web }, recording] = await Promise.all([get("history", choice), request("recording", choice)]);
  const href = URL.createObjectURL(await recording.blob());
  make("a", { href, download: file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return web
    ? `Saved. Watch it with: baton replay ${file} --web ${web}`
    : `Saved. Watch it in the demo with: baton replay ${file} (for your own game's page, add --web and its folder)`;
}
