// What `simulate` gives a test: the library's own rooms, joined to the core's simulator. test-types.d.ts documents it.

import { checkLink, relayUrl } from "./address.js";
import { calleeOf } from "./callee.js";
import { decode, encode } from "./codec.js";
import { Degraded } from "./degraded.js";
import { descriptionOf } from "./description.js";
import { enter } from "./enter.js";
import { BatonError } from "./errors.js";
import { checkFields, checkKeys } from "./fields.js";
import { throwing } from "./load.js";
import { simulatedWorld } from "./simulated-world.js";
import { VirtualClock } from "./virtual-clock.js";
import { host, Session, Simulator } from "./wasm.js";

const JOIN_OPTIONS =
  "name version scene password data claims guest maxPlayers minPlayers settings private persist spectate passive " +
  "fields relevancy budget rules link";

/** How long `until` waits, and a restart for its players. */
const PATIENCE_SECONDS = 60;

/**
 * @typedef {import("./types").Rules<any>} Rules
 * @typedef {import("./types").Room} Room
 * @typedef {import("./test-types").SimulatedJoinOptions<any>} Options
 *
 * @typedef {object} Machine one player's, through all its reloads
 * @property {number} link
 * @property {Options} options
 * @property {boolean} isCut
 * @property {import("./enter.js").Transport} [transport]
 * @property {Room} [room]
 */

/** @type {(what: string, seconds: number) => number} */
function milliseconds(what, seconds) {
  if (Number.isFinite(seconds) && seconds >= 0) return seconds * 1000;
  throw new BatonError("invalid", `${what} takes a number of seconds, not ${seconds}`);
}

/**
 * Stands in for an object whose methods need no `this`, without keeping it alive.
 * @type {<T extends object>(object: T) => T}
 */
function weakly(object) {
  /** @type {WeakRef<any>} */
  const reference = new WeakRef(object);
  return new Proxy(/** @type {any} */ ({}), {
    get: (_, name) => reference.deref()[name],
    set: (_, name, value) => Reflect.set(reference.deref(), name, value),
  });
}

export class Simulation {
  #relay;
  #clock;
  #settings;
  /** @type {Machine[]} */
  #machines = [];
  /** @type {WeakMap<object, Machine>} */
  #machineOfRoom = new WeakMap();
  /** @type {import("./simulated-world.js").Snapshot | undefined} */
  #snapshot;
  /**
   * What a hook threw last. The core reports only its text.
   * @type {unknown}
   */
  #thrown;
  /**
   * What wasm calls. It is kept alive here, because the collector cannot see a circle that leads through wasm.
   * @type {object[]}
   */
  #lent = [];

  /** @param {{ rules?: Rules, seed: number, link?: import("./types").Link, hosted: boolean }} settings */
  constructor(settings) {
    this.#settings = settings;
    this.#relay = new Simulator(settings.seed);
    this.#clock = new VirtualClock({ timeout: () => this.#relay.timeout(), run: (now) => this.#runRelay(now) });
    this.world = simulatedWorld(() => (this.#snapshot ??= decode(this.#relay.world(this.#clock.now()))));
    this.#startRoom("open");
  }

  /** @param {Options} options */
  async join(options = {}) {
    checkKeys("sim.join", options, JOIN_OPTIONS);
    const link = throwing(() => this.#relay.addLink(encode(this.#settings.link ?? {}), encode(options.claims)));
    this.#machines[link] = { link, options, isCut: false };
    return this.#clock.runFor(this.#enter(this.#machines[link]));
  }

  /** @type {(room: Room, options?: Options) => Promise<Room>} */
  async reload(room, options) {
    checkKeys("sim.reload", options, JOIN_OPTIONS.replace(" claims", ""));
    const machine = this.#machineOf(room);
    machine.options = { ...machine.options, ...options };
    await machine.room?.leave({ keepSeat: true });
    return this.#clock.runFor(this.#enter(machine));
  }

  /** @param {number} seconds */
  async advance(seconds) {
    await this.#clock.run(milliseconds("sim.advance", seconds), () => false);
  }

  /** @param {() => unknown} condition */
  async until(condition, seconds = PATIENCE_SECONDS) {
    let result;
    await this.#clock.run(milliseconds("sim.until", seconds), () => (result = condition()));
    if (!result) throw new BatonError("timeout", `This was still false after ${seconds} s: ${condition}`);
    return result;
  }

  /** @param {Room} room */
  cut(room) {
    const machine = this.#machineOf(room);
    machine.isCut = true;
    this.#relay.cut(machine.link, this.#clock.now());
  }

  /** @param {Room} room */
  restore(room) {
    const machine = this.#machineOf(room);
    machine.isCut = false;
    this.#relay.restore(machine.link, this.#clock.now());
  }

  /** @param {{ rules?: Rules }} [options] */
  async restart(options) {
    checkKeys("sim.restart", options, "rules");
    const rooms = this.#machines.flatMap(({ room, isCut }) => (room && !isCut ? [room] : []));
    const reconnects = rooms.map((room) => room.stats.reconnects);
    this.#startRoom("restart", options?.rules);
    /** @type {(room: Room, index: number) => boolean} */
    const isSettled = ({ status, stats }, index) =>
      status === "closed" || (status === "live" && stats.reconnects > reconnects[index]);
    await this.#clock.run(PATIENCE_SECONDS * 1000, () => rooms.every(isSettled));
  }

  /** @param {Room} room */
  #machineOf(room) {
    const machine = this.#machineOfRoom.get(room);
    if (!machine) throw new BatonError("invalid", "Pass a room that this simulation's `join` has resolved with.");
    return machine;
  }

  /** @param {"open" | "restart"} how */
  #startRoom(how, rules = this.#settings.rules) {
    const description = descriptionOf(rules);
    const callee = rules && !this.#settings.hosted ? this.#calleeOf(rules) : undefined;
    [this.#settings.rules, this.#snapshot] = [rules, undefined];
    try {
      throwing(() => this.#relay[how](this.#clock.now(), callee, description));
    } catch (error) {
      throw error instanceof BatonError ? this.#rulesError(error.reason) : error;
    }
  }

  /** @param {number} now */
  #runRelay(now) {
    const woken = this.#relay.run(now, this.#machines.length);
    this.#snapshot = undefined;
    for (let text; (text = this.#relay.failure());) this.#clock.fail(this.#rulesError(text));
    for (const link of woken) this.#machines[link].transport?.onEvent?.();
  }

  /** @type {<T extends object>(object: T) => T} */
  #lend(object) {
    this.#lent.push(object);
    return weakly(object);
  }

  /** @param {Rules} rules */
  #calleeOf(rules) {
    return this.#lend(calleeOf(rules, (thrown) => (this.#thrown = thrown)));
  }

  /** @param {string} text */
  #rulesError(text) {
    const error = new BatonError("rules", `The rules failed: ${text}`);
    // A test runner shows the cause with its lines of source.
    if (this.#thrown instanceof Error && text.includes(String(this.#thrown))) error.cause = this.#thrown;
    return error;
  }

  /** @param {Machine} machine */
  async #enter(machine) {
    const { claims, rules = this.#settings.rules, ...options } = machine.options;
    checkLink(options.link);
    checkFields(options.fields);
    const description = descriptionOf(rules);
    /** @type {import("./wasm.js").NewSession} */
    const newSession = (...args) => {
      // A page's predicts less on a slow device. This one does not, so the speed of the computer changes no run.
      const session = new Session(...args, description);
      if (rules?.move || rules?.step) session.predictWith(this.#calleeOf(rules), description);
      return session;
    };
    const simulated = {
      clock: this.#clock,
      Degraded,
      secret: `the seat of player ${machine.link} under the seed ${this.#settings.seed}`,
      onStart: (/** @type {import("./entity.js").Context} */ context) => this.#watch(context),
    };
    const place = { relay: relayUrl(), room: "sim", simulated };
    const joining = { ...options, rules: rules ? this.#compiled(rules) : undefined };
    machine.transport = this.#transport(machine.link);
    const room = await enter(newSession, this.#lend(machine.transport), place, joining);
    const leave = room.leave.bind(room);
    room.leave = (how) => this.#clock.runForAnswer(leave(how));
    this.#machineOfRoom.set((machine.room = room), machine);
    return room;
  }

  /**
   * Rules that this module's own wasm hosts, so that a player needs no baton-host.js.
   * @param {Rules} rules
   */
  #compiled(rules) {
    const compiled = descriptionOf(rules);
    return /** @type {import("./wasm.js").CompiledRules} */ ({
      compiled,
      hostEngine: () => throwing(() => host(this.#calleeOf(rules), compiled)),
    });
  }

  /**
   * Has the clock run for a player's calls, and the test fail for the rules on its machine.
   * @param {import("./entity.js").Context} context
   */
  #watch({ driver: { replica }, messages }) {
    const [request, queueError] = [messages.request.bind(messages), replica.queueError.bind(replica)];
    messages.request = (command) => this.#clock.runForAnswer(request(command));
    replica.queueError = (error) => {
      if (!(error instanceof BatonError && error.code === "rules")) return queueError(error);
      const failure = this.#rulesError(error.reason);
      // A room that closes for its rules tells every player, and the test has had the cause.
      replica.queue.push(() => replica.status === "closed" || this.#clock.fail(failure));
    };
  }

  /**
   * @param {number} link
   * @returns {import("./enter.js").Transport}
   */
  #transport(link) {
    const relay = this.#relay;
    return {
      connect: (now) => {
        if (relay.isVacant()) this.#startRoom("open");
        relay.connect(link, now);
      },
      send: (now, message) => relay.send(link, now, message),
      close: (now, code) => relay.close(link, now, code),
      poll: (now) => relay.poll(link, now),
      take: () => relay.take(),
      code: () => relay.code(),
      timeout: () => Infinity,
      lossy: () => false,
    };
  }
}
