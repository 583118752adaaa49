// The WebSocket behind the core's Transport trait (client-wasm/src/session/transport.rs).

import { BatonError } from "./errors.js";
import { Polled } from "./wasm.js";

/** The close code of a connection that ended without one. */
const ABNORMAL = 1006;

/**
 * The platform's WebSocket or, in a Node that has none, the `ws` package's.
 * @param {string} name is a parameter so that bundlers leave it alone: the minifier would fill a constant in
 * @returns {Promise<typeof WebSocket>}
 */
export async function findWebSocket(name = "ws") {
  try {
    return globalThis.WebSocket ?? (await import(/* @vite-ignore */ /* webpackIgnore: true */ name)).default;
  } catch {
    throw new BatonError("unreachable", "There is no WebSocket here. Use Node 22 or later, or `npm install ws`.");
  }
}

/**
 * @typedef {import("./wasm.js").Transport} Transport
 * @typedef {{ kind: Polled, data: string | ArrayBuffer | Uint8Array, code?: number }} SocketEvent
 */

/** @implements {Transport} */
export class Socket {
  /** Whether any connection has opened. */
  opened = false;
  /** Called when `poll` has something. */
  onEvent = () => {};
  #WebSocket;
  #relay;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {SocketEvent[]} */
  #events = [];
  /** @type {SocketEvent | undefined} */
  #polled;
  #takesWebTransport;
  /**
   * Stands between the client and the WebSocket, once the relay has said that it has WebTransport.
   * @type {import("./baton-webtransport.js").TwoWays | undefined}
   */
  #ways;

  /**
   * @param {typeof WebSocket} constructor
   * @param {URL} relay
   * @param {string} [transport] the join's option
   */
  constructor(constructor, relay, transport) {
    this.#takesWebTransport = transport !== "websocket" && "WebTransport" in globalThis;
    this.#WebSocket = constructor;
    this.#relay = relay;
  }

  /**
   * @param {number} _now
   * @param {string} [room]
   */
  connect(_now, room) {
    this.close(0, 1000);
    let query = room === undefined ? "" : `?room=${encodeURIComponent(room)}`;
    if (this.#takesWebTransport) query += `${query ? "&" : "?"}webtransport`;
    let socket;
    try {
      socket = this.#socket = new this.#WebSocket(`${this.#relay.href.replace("http", "ws")}ws${query}`);
    } catch (error) {
      this.#events.push({ kind: Polled.Closed, data: String(error) });
      return;
    }
    /** @type {(kind: Polled, data: SocketEvent["data"], code?: number) => void} */
    const add = (kind, data, code) => {
      if (socket !== this.#socket) return;
      this.opened ||= kind === Polled.Open;
      this.#events.push({ kind, data, code });
      this.onEvent();
    };
    socket.binaryType = "arraybuffer";
    socket.onopen = () => add(Polled.Open, "");
    socket.onmessage = ({ data }) => {
      if (data !== "webtransport") return add(Polled.Message, data);
      // If the file is missing, the game plays on as it is.
      import("./baton-webtransport.js").then(
        ({ TwoWays }) =>
          socket.readyState === 1 && (this.#ways = new TwoWays(socket, (data) => add(Polled.Message, data))),
        () => {},
      );
    };
    socket.onclose = (event) => add(Polled.Closed, event.reason || "the connection was lost", event.code);
    // Node's own WebSocket reports a failed connection with this event alone.
    socket.onerror = () => add(Polled.Closed, "the connection failed");
  }

  /**
   * @param {number} _now
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {boolean} reliable
   */
  send(_now, bytes, reliable) {
    if (this.#ways) this.#ways.send(bytes, reliable);
    else if (this.#socket?.readyState === 1) this.#socket.send(bytes);
  }

  /**
   * @param {number} _now
   * @param {number} code
   */
  close(_now, code) {
    const socket = this.#socket;
    this.#ways?.stop();
    this.#socket = this.#ways = undefined;
    this.#events = [];
    socket?.close(code);
  }

  poll() {
    this.#polled = this.#events.shift();
    return this.#polled?.kind ?? Polled.Nothing;
  }

  take() {
    const data = this.#polled?.data ?? "";
    return typeof data === "string" ? new TextEncoder().encode(data) : new Uint8Array(data);
  }

  code() {
    return this.#polled?.code ?? ABNORMAL;
  }

  timeout() {
    return Infinity;
  }

  lossy() {
    return !!this.#ways?.lossy;
  }

  name() {
    return this.#ways?.onWebTransport ? "webtransport" : "websocket";
  }
}
