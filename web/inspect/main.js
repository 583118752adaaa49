// The inspector: what is chosen, and the loops that keep it on screen.

import { close, kick, save } from "./actions.js";
import { get, Refused } from "./api.js";
import { byId, notify, sleep, tags, write } from "./dom.js";
import { showEntities } from "./entities.js";
import { showEvents } from "./events.js";
import { counted, rate } from "./format.js";
import { WorldMap } from "./map.js";
import { showPlayers } from "./players.js";
import { Rates } from "./rates.js";
import { showRooms, titleOf } from "./rooms.js";
import { Timeline } from "./timeline.js";
import { showTraffic } from "./traffic.js";

/** @typedef {import("./rooms.js").Choice} Choice */
/** @typedef {import("./types").Survey} Survey */

/**
 * The room on screen. `past` is unset while it is live; its time was `at` when the page's was `since`.
 * @type {{ choice: Choice, entity?: number, viewer?: number, survey?: Survey, gone?: boolean,
 *   past?: { at: number, since: number, paused: boolean } } | undefined}
 */
let view;
let speed = 1;
let noticeUntil = 0;

const rates = new Rates();
const map = new WorldMap(select);
const timeline = new Timeline((order) => {
  if (!view?.survey?.kept) return;
  speed = order.speed ?? speed;
  if (!view.past && order.speed) return;
  const [start, end] = view.survey.kept;
  const at = view.choice.ended ? Math.min(pastTime() ?? end, end) : (pastTime() ?? view.survey.time);
  const again = order.paused === false && view.choice.ended && at >= end;
  view.past = {
    at: again ? start : (order.seek ?? at),
    since: performance.now(),
    paused: order.paused ?? view.past?.paused ?? true,
  };
  refreshRoom();
});

function pastTime() {
  const past = view?.past;
  return past && past.at + (past.paused ? 0 : (performance.now() - past.since) * speed);
}

/** A room that has ended opens at its end. @param {Choice} choice */
function choose(choice) {
  view = { choice, past: choice.ended ? { at: Number.MAX_SAFE_INTEGER, since: 0, paused: true } : undefined };
  history.replaceState(null, "", `#${encodeURIComponent(choice.room)}${choice.game ? `&game=${choice.game}` : ""}`);
  document.title = `${titleOf(choice)} · Baton inspector`;
  rates.clear();
  map.reset();
  timeline.graph([]);
  refreshRoom();
  refreshRooms();
}

/** @param {number} [id] */
function select(id) {
  if (view) view.entity = id;
  if (id !== undefined) openTab("entities-tab");
  refreshRoom();
}

/** @param {number} [id] */
function seeAs(id) {
  if (view) view.viewer = id;
  refreshRoom();
}

/** @param {string | null} id */
function openTab(id) {
  for (const tab of byId("tabs").children) {
    const panel = byId(tab.getAttribute("aria-controls") ?? "");
    panel.hidden = panel.id !== id;
    tab.ariaSelected = String(!panel.hidden);
  }
}

/** @param {unknown} news a text, or what went wrong */
function tell(news) {
  notify(
    news instanceof TypeError ? "The relay does not answer." : news instanceof Error ? news.message : String(news),
  );
  noticeUntil = performance.now() + (typeof news === "string" ? 20_000 : 2000);
}

/**
 * Runs `step` again and again while the page is visible, and leaves a slow relay most of its time.
 * @param {number} interval
 * @param {() => Promise<void>} step
 * @returns {() => void} asks for a step now
 */
function repeat(interval, step) {
  let [wanted, wake] = [false, () => {}];
  (async () => {
    for (;;) {
      const started = performance.now();
      wanted = false;
      if (!document.hidden) await step().catch(tell);
      const pause = Math.min(2000, Math.max(interval, 2 * (performance.now() - started)));
      if (!wanted) await Promise.race([sleep(pause), new Promise((resolve) => (wake = () => resolve(null)))]);
    }
  })();
  return () => {
    wanted = true;
    wake();
  };
}

/** @param {Survey} survey @param {NonNullable<typeof view>} shown */
function showRoom(survey, { choice, viewer, past }) {
  const { info, players, kept, time } = survey;
  [byId("empty").hidden, byId("room").hidden, byId("side").hidden] = [true, false, false];
  rates.add(survey);
  write(byId("room-name"), titleOf(choice));
  const sent = rates.of("out");
  tags(byId("tags"), [
    choice.ended ? ["ended", "ended"] : past && ["in the past", "past"],
    [info.phase, info.phase],
    [info.mode === "none" ? "no rules" : info.mode],
    [counted(players.length, "player")],
    info.scene && [`scene ${info.scene}`],
    info.version && [`version ${info.version}`],
    info.private && ["private"],
    info.password && ["password"],
    info.locked && ["locked"],
    sent !== undefined && [`${rate(sent)} sent`],
  ]);
  byId("close", HTMLButtonElement).disabled = !!past;
  byId("live").hidden = !!choice.ended;
  byId("live").ariaPressed = String(!past);
  byId("no-history").hidden = !!kept;
  if (kept)
    timeline.show({ start: kept[0], end: Math.max(kept[1], time), position: time, paused: !!past?.paused, speed });

  map.show(survey, viewer);
  showPlayers(
    { survey, rates, viewer, live: !past },
    { select, seeAs, kick: (player) => act((room) => kick(room, player)) },
  );
  if (!byId("entities-tab").hidden) showEntities(survey, rates, select);
  if (!byId("traffic-tab").hidden) showTraffic(survey, rates);
  if (!byId("events-tab").hidden) showEvents(survey);
}

const refreshRoom = repeat(100, async () => {
  const shown = view;
  if (!shown || shown.gone) return;
  const [{ choice, entity, viewer, past }, at] = [shown, pastTime()];
  /** @type {Survey} */
  let survey;
  try {
    survey = await get("room", { ...choice, entity, player: viewer, at });
  } catch (error) {
    if (!(error instanceof Refused && error.status === 404)) throw error;
    // A history can run out of memory while its room lives on.
    if (past && !choice.ended) shown.past = undefined;
    else shown.gone = true;
    return;
  }
  if (shown !== view || (past && !shown.past) || (shown.past && !past)) return;
  shown.survey = survey;
  if (past && past === shown.past && !past.paused && survey.kept && survey.time >= survey.kept[1]) {
    shown.past = choice.ended ? { ...past, at: survey.time, paused: true } : undefined;
  }
  showRoom(survey, { ...shown, past });
});

const refreshRooms = repeat(1000, async () => {
  const search = byId("find-room", HTMLInputElement).value;
  /** @type {import("./types").Overview} */
  const overview = await get("rooms", { room: search });
  if (performance.now() > noticeUntil) notify("");
  if (!view || view.gone) {
    const linked = new URLSearchParams(`room=${location.hash.slice(1)}`);
    const name = view?.choice.room ?? linked.get("room");
    const game = view ? view.choice.game : (linked.get("game") ?? undefined);
    const [open, ended] = [overview.rooms, overview.ended].map((rooms) =>
      rooms.findIndex((room) => room.name === name && (room.game ?? undefined) === game),
    );
    if (open >= 0 && name) choose({ room: name, game });
    else if (ended >= 0 && name) choose({ room: name, game, ended: overview.ended[ended].id });
    else if (overview.rooms.length) choose({ room: overview.rooms[0].name, game: overview.rooms[0].game });
    else {
      write(
        byId("empty-title"),
        view ? "That room has closed" : search ? "No open room has that name" : "No room is open",
      );
      [byId("empty").hidden, byId("room").hidden, byId("side").hidden] = [false, true, true];
    }
  }
  showRooms(overview, view?.choice, choose);
  const shown = view;
  if (!shown?.survey?.kept || shown.gone) return;
  const kept = await get("history", shown.choice).catch(() => undefined);
  if (kept && shown === view) timeline.graph(kept.activity);
});

/** @param {(choice: Choice) => Promise<unknown>} action */
function act(action) {
  if (view) action(view.choice).then(refreshRoom, tell);
}

byId("close").onclick = () => act(close);
byId("save").onclick = () => act(async (choice) => tell(await save(choice)));
byId("live").onclick = () => {
  if (view) view.past = undefined;
  refreshRoom();
};
byId("deselect").onclick = () => select();
byId("viewer").onchange = () => seeAs(Number(byId("viewer", HTMLSelectElement).value) || undefined);
byId("find-room").oninput = refreshRooms;
byId("tabs").onclick = ({ target }) => {
  if (target instanceof HTMLButtonElement) openTab(target.getAttribute("aria-controls"));
  refreshRoom();
};
openTab("entities-tab");
