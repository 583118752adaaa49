// The list of rooms, and the relay's counters.

import { byId, list, make, write } from "./dom.js";
import { clock, counted } from "./format.js";

/** @typedef {{ room: string, game?: string, ended?: number }} Choice */

/** @param {Choice} choice */
export const titleOf = ({ room, game }) => (game ? `${game} › ${room}` : room);

/**
 * @param {import("./types").Overview} overview
 * @param {Choice | undefined} current
 * @param {(choice: Choice) => void} choose
 */
export function showRooms({ rooms, ended, roomCount, connections, counters }, current, choose) {
  write(byId("totals"), `${counted(roomCount, "room")} · ${counted(connections, "connection")}`);

  /** @type {(parent: string, rows: (Choice & { figure: string, about: string })[]) => void} */
  const show = (parent, rows) =>
    list(
      byId(parent),
      rows,
      (row) => row.ended ?? `${row.game}\n${row.room}`,
      ({ room, game, ended }) => {
        const [figure, about] = [make("span"), make("span")];
        const onclick = () => choose({ room, game, ended });
        const title = titleOf({ room, game });
        const button = make("button", { className: "row", title, onclick }, make("b", {}, title), figure, about);
        return [
          button,
          (row) => {
            write(figure, row.figure);
            write(about, row.about);
            button.ariaCurrent = String(room === current?.room && game === current.game && ended === current.ended);
          },
        ];
      },
    );
  show(
    "rooms",
    rooms.map(({ name, game, players, spectators, mode, phase, scene }) => ({
      room: name,
      game,
      figure: spectators ? `${players} + ${spectators}` : String(players),
      about: [phase, mode !== "none" && mode, scene].filter(Boolean).join(" · "),
    })),
  );
  show(
    "ended",
    ended.map(({ id, game, name, length }) => ({ room: name, game: game ?? undefined, ended: id, figure: clock(length), about: "" })),
  );
  byId("ended-title").hidden = !ended.length;

  byId("counters-title").hidden = !counters.length;
  list(
    byId("counters"),
    counters,
    ([name]) => name,
    ([name]) => {
      const figure = make("td", { className: "number" });
      const row = make("tr", {}, make("td", { className: "quiet" }, name), figure);
      return [row, ([, count]) => write(figure, count.toLocaleString("en"))];
    },
  );
}
