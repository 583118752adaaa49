// The relay's /baton.js looks for the relay where it came from. A bundled copy comes from anywhere,
// so this one asks home.js.

import { join as joinAt, listRooms as listRoomsAt, match as matchAt, scores as scoresAt } from "./baton.js";
import { home } from "./home.js";

export * from "./baton.js";

/** @type {typeof joinAt} */
export const join = (name, options) => joinAt(name, { ...options, url: options?.url ?? home() });

/** @type {typeof matchAt} */
export const match = (queue, options) =>
  matchAt(queue, { ...options, url: options?.url ?? (options?.party ? undefined : home()) });

/** @type {typeof listRoomsAt} */
export const listRooms = (options) => listRoomsAt({ ...options, url: options?.url ?? home() });

/** @type {typeof scoresAt} */
export const scores = (board, options) => scoresAt(board, { ...options, url: options?.url ?? home() });
