// The arena between rounds: the roster, the leader's settings, and the last result.

import { attempt, find, make, nameTag, write } from "./dom.js";
import { showResult } from "./result.js";
import { holdBackTaps } from "./taps.js";

/**
 * @typedef {import("/baton.js").Room} Room
 * @typedef {import("/baton.js").Player} Player
 */

const SEATS = 10;

/** How long a choice may be on its way: more than the 8 s of silence after which the relay gives a link up. */
const CHOICE_MS = 10_000;

const [team, bots, seconds] = ["#team", "#bots", "#seconds"].map((id) => find(id, HTMLSelectElement));
const [ready, start] = ["#ready", "#start"].map((id) => find(id, HTMLButtonElement));
bots.append(...Array.from({ length: SEATS }, (_, count) => new Option(String(count || "None"), String(count))));

/** @param {import("./main.js").Scene} scene */
export function showLobby({ room, signal }) {
  /** Kept and not rebuilt, so that a Kick button keeps the focus. @type {Map<Player, HTMLElement>} */
  const rows = new Map();
  find("#roster").replaceChildren();
  write(find("#lobby-name"), room.name);
  /**
   * Lists that show a fresh choice, each with the timer that ends that. The room's answer to an earlier choice would
   * set such a list back. @type {Map<HTMLSelectElement, ReturnType<typeof setTimeout>>}
   */
  const chosen = new Map();
  const updateResult = showResult(room);
  const update = () => {
    if (signal.aborted) return;
    showPanel(room.phase === "lobby" ? "lobby" : "match");
    updateRoster(room, rows);
    updateLists(room, chosen);
    updateControls(room);
    updateResult();
  };
  for (const event of /** @type {const} */ (["roster", "leader", "phase", "settings"])) room.on(event, update);
  room.on("join", (player) => player.onChange("rematch", update));
  room.shared.onChange("result", update);
  signal.addEventListener("abort", () => showPanel("plaza"));
  update();

  /** @param {HTMLSelectElement} list */
  const forgetChoice = (list) => {
    clearTimeout(chosen.get(list));
    if (chosen.delete(list)) update();
  };
  /** @type {(list: HTMLSelectElement, command: (value: string) => void) => void} */
  const onChoice = (list, command) => {
    list.onchange = () => {
      clearTimeout(chosen.get(list));
      chosen.set(list, setTimeout(forgetChoice, CHOICE_MS, list));
      attempt(() => command(list.value));
    };
  };
  // The room may have refused a choice.
  room.on("error", () => [team, bots, seconds].forEach(forgetChoice));
  onChoice(team, (name) => room.me.setTeam(name || null));
  onChoice(bots, (count) => room.configure({ bots: +count, minPlayers: +count > 0 ? 1 : 2 }));
  onChoice(seconds, (length) => room.configure({ seconds: +length }));
  ready.onclick = () => attempt(() => room.me.setReady(!room.me.ready));
  start.onclick = () =>
    attempt(() => {
      room.me.setReady(true);
      room.start();
    });
}

/** @param {"plaza" | "lobby" | "match"} scene */
function showPanel(scene) {
  if (document.body.dataset.scene === scene) return;
  document.body.dataset.scene = scene;
  find("#lobby").hidden = scene !== "lobby";
  find("#match").hidden = scene !== "match";
  find(scene === "lobby" ? "#lobby" : "#stage").focus();
  if (scene !== "lobby") return;
  find("#lobby").scrollTop = 0;
  holdBackTaps(find("#lobby"));
}

/** @type {(room: Room, rows: Map<Player, HTMLElement>) => void} */
function updateRoster(room, rows) {
  const gone = [...rows].filter(([player]) => !room.players.includes(player));
  for (const [player, row] of gone) {
    rows.delete(player);
    row.remove();
  }
  // The rows below have moved up, each Kick to where another player's was.
  if (gone.length > 0) holdBackTaps(find("#roster"));
  for (const player of room.players) {
    const row = rows.get(player) ?? addRow(room, player);
    rows.set(player, row);
    const [name, notes, mark, kick] = /** @type {HTMLElement[]} */ ([...row.children]);
    const live = player.presence === "live";
    name.replaceWith(nameTag(player));
    write(
      notes,
      [player === room.me && "you", player === room.leader && "leader", player.team].filter(Boolean).join(" · "),
    );
    write(mark, live ? (player.ready ? "✓ Ready" : "Not ready") : player.presence);
    row.className = live ? (player.ready ? "ready" : "") : "absent";
    const mayKick = room.leader === room.me && player !== room.me;
    if (mayKick && kick.hidden) holdBackTaps(kick);
    kick.hidden = !mayKick;
    kick.ariaLabel = `Kick ${player.name}`;
  }
}

/** @type {(room: Room, player: Player) => HTMLElement} */
function addRow(room, player) {
  const kick = Object.assign(make("button", "", "Kick"), { hidden: true });
  kick.onclick = () => {
    attempt(() => room.kick(player, "the leader removed you from the room"));
    find("#lobby").focus({ preventScroll: true });
  };
  return find("#roster").appendChild(
    make("li", "", make("span", ""), make("span", "quiet"), make("span", "mark"), kick),
  );
}

/** @type {(room: Room, chosen: Map<HTMLSelectElement, unknown>) => void} */
function updateLists(room, chosen) {
  if (!chosen.has(team)) team.value = String(room.me?.team ?? "");
  if (!chosen.has(bots)) bots.value = String(room.settings.bots ?? 0);
  if (!chosen.has(seconds)) seconds.value = String(room.settings.seconds);
}

/** @param {Room} room */
function updateControls(room) {
  const leads = room.leader === room.me;
  bots.disabled = seconds.disabled = start.hidden = !leads;
  ready.setAttribute("aria-pressed", String(!!room.me?.ready));
  ready.classList.toggle("primary", !leads);

  // Pressing Start says that the leader is ready.
  const present = room.players.filter((player) => player.presence !== "away");
  const unready = present.filter((player) => !player.ready && player !== room.leader);
  const tooFew = present.length < room.minPlayers;
  start.disabled = tooFew || unready.length > 0;
  let waiting = leads ? "Start when you like, or invite a friend first." : "Waiting for the leader to start.";
  if (unready.length > 0) waiting = `Waiting for ${unready.map((player) => player.name).join(", ")} to get ready.`;
  write(find("#waiting"), tooFew ? "Invite a friend, or add bots." : waiting);
  find("#one-team").hidden = !isOneTeam(room);
}

/** Whether a round would have one team and nobody against it, in which case the rules drop the teams. @param {Room} room */
function isOneTeam({ players, settings }) {
  const hasBots = settings.bots > 0 && players.length < SEATS;
  return !hasBots && players.every(({ team }) => team && team === players[0].team);
}
