// Baton's JavaScript library. The build joins this file and its imports into /baton.js.

import { BatonError } from "./errors.js";
import { join, match } from "./join.js";
import { listRooms, scores } from "./lists.js";

export { BatonError, join, listRooms, match, scores };
