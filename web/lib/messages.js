// Messages, and calls that wait for an answer.

import { command } from "./command.js";
import { Emitter } from "./emitter.js";
import { BatonError } from "./errors.js";
import { checkKeys, expectText, sendOptions } from "./fields.js";

const CALL_TIMEOUT_MS = 10_000;

/**
 * @typedef {import("./replica.js").EntityData} EntityData
 * @typedef {import("./types").HandlerOptions} HandlerOptions
 */

/** The listeners and call handlers of the room, or of one entity. */
class Receiver {
  listeners = new Emitter();
  /** @type {Map<string, { handler: Function, trusting: boolean }>} */
  handlers = new Map();
}

/** @param {HandlerOptions} [options] */
function trustsAnyone(options) {
  checkKeys("a handler", options, "from");
  const { from = "any" } = options ?? {};
  if (from !== "any" && from !== "authority") throw new BatonError("invalid", '`from` is "any" or "authority"');
  return from === "any";
}

/**
 * A search that found nobody must not turn a private message into one for the default receivers.
 * @param {object | undefined} options
 */
function checkReceiver(options) {
  const given = Object(options);
  if ("to" in given && given.to === undefined) {
    throw new BatonError("invalid", "`to` is undefined: name a receiver, or leave `to` out");
  }
}

export class Messages {
  /** @type {WeakMap<object, Receiver>} */
  #receivers = new WeakMap();
  /** @type {Map<number, { resolve: (value: any) => void, reject: (error: unknown) => void }>} */
  #open = new Map();
  #driver;
  #idOf;

  /**
   * @param {import("./driver.js").Driver} driver
   * @param {(target: unknown) => unknown} idOf
   */
  constructor(driver, idOf) {
    this.#driver = driver;
    this.#idOf = idOf;
    driver.replica.onMessage = (message, from, on) => this.#receive(message, from, on);
    driver.replica.onReply = (call, value, error) => {
      const open = this.#open.get(call);
      this.#open.delete(call);
      if (error) open?.reject(error);
      else open?.resolve(value);
    };
    // A page that hands its seat on frees the client with calls still open.
    void driver.stopped.then(() => this.#open.forEach(({ reject }) => reject(driver.replica.error)));
  }

  /** @param {EntityData | undefined} on the entity, or nothing for the room */
  #receiver(on) {
    const receiver = this.#receivers.get(on ?? this) ?? new Receiver();
    this.#receivers.set(on ?? this, receiver);
    return receiver;
  }

  /** @type {(on: EntityData | undefined, name: string, payload: unknown, options?: import("./types").SendOptions) => boolean} */
  send(on, name, payload, options) {
    checkReceiver(options);
    // `room.host` and `entity.owner` are null where that is the relay.
    const to = options?.to === null ? "host" : this.#idOf(options?.to);
    const how = sendOptions(options, to, on?.id);
    return this.#driver.runAndDispatch(command("send", expectText("a message's name", name), payload, how));
  }

  /** @type {(on: EntityData | undefined, name: string, payload: unknown, options?: import("./types").CallOptions) => Promise<any>} */
  call(on, name, payload, options) {
    return this.request((session, now) => {
      checkKeys("call", options, "to timeout");
      checkReceiver(options);
      const { to = on ? "owner" : "host", timeout = CALL_TIMEOUT_MS } = options ?? {};
      const how = { to: this.#idOf(to ?? "host"), entity: on?.id };
      return command("call", expectText("a call's name", name), payload, how, timeout)(session, now);
    });
  }

  /**
   * Gives a command that the room answers later.
   * @param {(session: import("./wasm.js").Session, now: number) => number} command returns the call's number
   * @returns {Promise<any>}
   */
  request(command) {
    return new Promise((resolve, reject) => this.#open.set(this.#driver.run(command), { resolve, reject }));
  }

  /** @type {(on: EntityData | undefined, name: string, listener: Function, options?: HandlerOptions) => () => void} */
  listen(on, name, listener, options) {
    const trusting = trustsAnyone(options);
    /** @type {(payload: unknown, from: unknown, authority: boolean) => void} */
    const guarded = (payload, from, authority) => (trusting || authority) && listener(payload, from);
    return this.#receiver(on).listeners.on(name, typeof listener === "function" ? guarded : listener);
  }

  /** @type {(on: EntityData | undefined, name: string, handler: Function, options?: HandlerOptions) => () => void} */
  handle(on, name, handler, options) {
    const { handlers } = this.#receiver(on);
    const entry = { handler, trusting: trustsAnyone(options) };
    handlers.set(name, entry);
    return () => void (handlers.get(name) === entry && handlers.delete(name));
  }

  /** @type {(message: Record<string, any>, from: EntityData | undefined, on: EntityData | undefined) => void} */
  #receive(message, from, on) {
    const { name = "", payload = null, authority } = message;
    const receiver = on || message.entity === undefined ? this.#receiver(on) : new Receiver();
    // Only the rules are `null`: a sender who has left meanwhile must not pass for them.
    const sender = from?.entity ?? (message.from === undefined ? null : { id: message.from, name: "" });
    if (message.call === undefined) return receiver.listeners.prepare(name, [payload, sender, authority])();

    const to = { from: message.from, call: message.call, entity: message.entity };
    /** @type {(value: unknown, error?: object) => void} */
    const reply = (value, error) => this.#driver.run(command("reply", to, value, error));
    /** @type {(code: string, text: string) => void} */
    const refuse = (code, text) => {
      try {
        reply(null, { code, message: text });
      } catch {
        // This player is leaving, or its queue to the room is full. The caller has its timeout.
      }
    };
    const entry = receiver.handlers.get(name);
    if (!entry) return refuse("missing", `the receiver has no handler for "${name}"`);
    if (!entry.trusting && !authority) return refuse("authority", `only the authority may call "${name}"`);
    new Promise((resolve) => resolve(entry.handler(payload, sender)))
      .then(reply)
      .catch((error) => refuse("failed", String(error?.message ?? error).slice(0, 1000)));
  }
}
