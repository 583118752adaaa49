// Undoes what a test has set up.

const pending = new WeakMap();

/**
 * Runs `cleanup` when test `t` ends. The latest runs first, so a program stops before its folder goes, and each runs
 * whatever the others throw. Node's `t.after` does neither, and a program that it leaves running hangs the run.
 */
export function atEnd(t, cleanup) {
  if (!pending.has(t)) {
    pending.set(t, []);
    // eslint-disable-next-line no-restricted-properties
    t.after(() => unwind(pending.get(t)));
  }
  pending.get(t).push(cleanup);
}

/** Empties a list of cleanups from its end, and then rejects if one of them did. */
export async function unwind(cleanups) {
  if (cleanups.length === 0) return;
  try {
    await cleanups.pop()();
  } finally {
    await unwind(cleanups);
  }
}
