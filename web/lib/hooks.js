// Calls a rules module's hooks for the core, in a browser or in QuickJS.

import { HOOKS, SET } from "./boundary.js";
import { fromCore } from "./errors.js";
import { put, teamOf } from "./fields.js";
import { stepWorld } from "./step-world.js";
import { storable } from "./storable.js";
import { createWorld } from "./world.js";

/** @typedef {import("./boundary-types").Hooks} Hooks */

// Taken before the relay has its slow built-ins look at the clock. In QuickJS, `for…in` costs twice as much.
const { keys } = Object;

/**
 * @template T
 * @param {string} hook
 * @param {T} result
 */
function settled(hook, result) {
  if (typeof result === "object" && result instanceof Promise)
    throw new TypeError(`The rules' \`${hook}\` cannot be async: use world.after.`);
  return result;
}

/**
 * Takes one step of movement at each call.
 * @param {import("./types").Rules<any>} rules
 * @returns {import("./boundary-types").Hooks["move"]}
 */
function mover(rules) {
  /** @type {Record<string, unknown>} */
  const shared = {};
  /** @type {import("./boundary-values").Moved[2]} */
  let effects;
  /** @type {(name: string, payload?: unknown) => void} */
  const effect = (name, payload) => void (effects ??= []).push({ name, payload: storable(payload, [name]) });
  const [first, again] = [false, true].map((replay) => ({ shared, replay, effect }));
  return (state, input, dt, replay, changes) => {
    for (let at = 0; at < changes.length; at += 3) {
      if (changes[at + 1] === SET) put(shared, changes[at], changes[at + 2]);
      else delete shared[changes[at]];
    }
    effects = undefined;
    rules.move?.(state, input, dt, replay ? again : first);
    /** @type {string[] | undefined} */
    let notFinite;
    const names = keys(state);
    for (let at = 0; at < names.length; at++) {
      const name = names[at];
      const value = state[name];
      if (typeof value !== "number") {
        if (value !== undefined) state[name] = storable(value, [name]);
      } else if (value - value !== 0) {
        delete state[name];
        (notFinite ??= []).push(name);
      }
    }
    return notFinite || effects ? [state, notFinite, effects] : [state];
  };
}

/**
 * Asks about every pair of a player and an entity.
 * @param {Record<string, any>} rules
 * @param {import("./types").World} world
 * @returns {ReturnType<Hooks["relevant"]>}
 */
function verdictsOf(rules, world) {
  const players = world.players.slice();
  /** @type {ReturnType<Hooks["relevant"]>} */
  const verdicts = [];
  if (players.length === 0) return verdicts;
  for (const entity of [...players, ...world.entities]) {
    const shown = [];
    /** @type {number[] | null} */
    let undecided = null;
    for (let index = 0; index < players.length; index++) {
      const player = players[index];
      const verdict = rules.relevant(world, player, entity);
      if (verdict === undefined) (undecided ??= []).push(player.id);
      else if (verdict === true || (verdict && settled("relevant", verdict))) shown.push(player.id);
    }
    if (undecided?.length === players.length) verdicts.push(entity.id, null, null);
    else verdicts.push(entity.id, shown, undecided);
  }
  return verdicts;
}

/**
 * @param {Record<string, any>} rules
 * @param {import("./mirror.js").Obey} obey
 * @param {() => void} [begun] is told when the mirror is up to date and the game's own code begins
 * @returns {(hook: number, updates: any[] | null, ...args: unknown[]) => unknown}
 */
export function hooksOf(rules, obey, begun) {
  const { mirror, world } = createWorld(obey);
  const predicted = stepWorld(mirror, world);
  /** @param {number | null | undefined} id */
  const entity = (id) => mirror.entry(id)?.entity ?? null;
  /** @type {(hook: keyof Hooks, ...args: unknown[]) => any} */
  const call = (hook, ...args) => settled(hook, rules[hook](world, ...args));

  /** @type {Hooks} */
  const hooks = {
    move: mover(rules),
    open: () => void call("open"),
    close: () => void call("close"),
    migrate: (from) => void call("migrate", from),
    admit(name, identity, claims, data, spectator) {
      const answer = call("admit", { name, identity, claims, data, spectator });
      return typeof answer === "string" ? storable(answer, []) : answer === false ? "" : null;
    },
    allow(player, command, args) {
      const given = args.map((it) => (it.player ? entity(it.player) : "team" in it ? teamOf(it.team) : it.value));
      return !!call("allow", entity(player), command, ...given);
    },
    join: (player) => void call("join", entity(player)),
    leave: (player, reason) => void call("leave", entity(player), fromCore(reason)),
    away: (player) => void call("away", entity(player)),
    back: (player) => void call("back", entity(player)),
    phase: (phase) => void call("phase", phase),
    input: (player, command) => void settled("input", rules.input(world, entity(player), command)),
    step(dt, tick, inputs) {
      mirror.step = { tick, inputs: new Map() };
      for (let at = 0; at < inputs.length; at += 2) mirror.step.inputs.set(inputs[at], inputs[at + 1]);
      settled("step", rules.step(predicted, dt));
    },
    tick: (dt) => void call("tick", dt),
    timer: (name, payload) => void call("timer", name, payload),
    validate(from, name, payload, on) {
      try {
        return call("validate", entity(from), name, payload, entity(on)) === false ? {} : null;
      } catch (error) {
        mirror.undo();
        return { thrown: storable(String(error), []) };
      }
    },
    message(from, name, payload, on) {
      const answer = call("message", entity(from), name, payload, entity(on));
      return answer === undefined ? null : { value: storable(answer, [name]) };
    },
    backend: (name, payload) => storable(call("backend", name, payload) ?? null, [name]),
    relevant: () => verdictsOf(rules, /** @type {any} */ (world)),
  };
  const numbered = HOOKS.map((name) => /** @type {(...args: any[]) => unknown} */ (hooks[name]));

  // No hook has more arguments, and in QuickJS a list of them would cost as much as a small hook.
  return (number, updates, a, b, c, d, e) => {
    const hook = numbered[number];
    if (hook === hooks.move) {
      begun?.();
      return hook(a, b, c, d, e);
    }
    try {
      mirror.beginHook(updates);
      begun?.();
      const answer = hook(a, b, c, d, e);
      mirror.store(true);
      return answer;
    } finally {
      mirror.endHook();
    }
  };
}
