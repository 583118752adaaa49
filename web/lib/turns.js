// Orders the joins and leaves of one page, so that a player who comes again never meets itself.
//
// A component may join, leave as soon as it has its room, and join again, all before the relay has
// answered once. Run side by side, those two joins would need two seats.

/** @typedef {{ followed: boolean, ended?: Promise<void> }} Turn */

/**
 * The last join that has begun, for each room that was asked for.
 * @type {Map<unknown, Turn>}
 */
const lastJoins = new Map();

/** @type {Set<Promise<void>>} */
const leaves = new Set();

/**
 * Runs `join` once the earlier joins to the same room have had their turn, and every leave has ended.
 * @template T
 * @param {unknown} key names the room
 * @param {(isFollowed: () => boolean) => Promise<T>} join can ask whether another waits behind it
 */
export function inTurn(key, join) {
  // Without a page there are no components, and many bots may join at once.
  const earlier = globalThis.document && lastJoins.get(key);
  if (earlier) earlier.followed = true;
  /** @type {Turn} */
  const turn = { followed: false };
  const joining = Promise.resolve(earlier?.ended)
    .then(() => Promise.all(leaves))
    .then(() => join(() => turn.followed));
  // The turn lasts until the code that awaited the join has run.
  turn.ended = Promise.allSettled([joining])
    .then(() => new Promise((resolve) => setTimeout(resolve)))
    .then(() => {
      turn.followed = false;
      if (lastJoins.get(key) === turn) lastJoins.delete(key);
    });
  lastJoins.set(key, turn);
  return joining;
}

/**
 * Makes later joins wait until a seat has been given up.
 * @param {Promise<void>} left
 */
export function noteLeave(left) {
  leaves.add(left);
  void left.then(() => leaves.delete(left));
}
