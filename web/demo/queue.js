// Waiting for a match, alone or with the whole lobby.

import { match } from "/baton.js";
import { arenaRules, arenaVersion } from "./baton-demo.js";
import { find, write } from "./dom.js";
import { nickname } from "./nickname.js";

/** Bots fill the teams up, so after a short wait one player is enough. */
const QUEUE = { players: 10, teams: ["red", "blue"], minPlayers: 1, wait: 5 };

const dialog = find("#queue", HTMLDialogElement);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Resolves with the match's room, or with nothing if the player gives up.
 * @param {import("/baton.js").Room} [party]
 */
export async function findMatch(party) {
  const [status, stop] = [find("#queue-status"), new AbortController()];
  write(status, "Joining the queue…");
  write(find("#queue-time"), "");
  dialog.onclose = () => {
    // The event may be an earlier search's, since it comes a moment after the dialog has closed.
    if (!dialog.open) stop.abort();
  };
  dialog.showModal();
  try {
    return await match("arena", {
      ...QUEUE,
      name: nickname(),
      token: new URL(location.href).searchParams.get("token") ?? undefined,
      version: arenaVersion(),
      rules: arenaRules(),
      resume: false,
      party,
      signal: stop.signal,
      onWaiting({ waiting, seconds, missing }) {
        write(status, missing ? `Waiting for ${counted(missing, "friend")} from your lobby` : `${counted(waiting, "player")} waiting`);
        write(find("#queue-time"), `${seconds} s`);
      },
    });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    dialog.close();
  }
}

/**
 * Has the lobby's button queue this player with the others. The leader's press, or its giving up, counts for all.
 * @param {import("./main.js").Scene} scene
 * @param {(party: import("/baton.js").Room) => Promise<boolean>} play resolves with whether a match was found
 */
export function offerPartyQueue({ room }, play) {
  /** @param {boolean} on */
  const tell = (on) => room.status === "live" && room.leader === room.me && room.send("queue", on);
  find("#together").onclick = async () => {
    tell(true);
    if (!(await play(room))) tell(false);
  };
  room.onMessage("queue", (on, from) => {
    if (from !== room.leader || on === dialog.open) return;
    if (on) void play(room);
    else dialog.close();
  });
}
