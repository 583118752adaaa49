// WebTransport as a second way for a WebSocket's messages. The build joins this file and its imports into
// /baton-webtransport.js, which a page loads when the relay says that it has WebTransport.

import { Alarm } from "./alarm.js";
import { Route } from "./route.js";
import { Watch } from "./watch.js";

const HANDSHAKE_MS = 10_000;

/** The wait before another session is tried doubles from the first to the last. */
const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 60_000;

/** Datagrams that the browser keeps while the page is busy: twice the frames that the room sends unanswered. */
const UNREAD_DATAGRAMS = 128;

/**
 * @typedef {import("./route.js").Bytes} Bytes
 * @typedef {{ stream: WritableStreamDefaultWriter, datagrams: WritableStreamDefaultWriter, watch: Watch }} Link
 */

const now = () => Math.floor(performance.now());

/** A failed write shows as the session's end, or as silence. */
const ignore = () => {};

export class TwoWays {
  /** Whether any message has been able to go as a datagram. */
  lossy = false;
  #socket;
  #route;
  #alarm = new Alarm(() => this.#advance());
  /**
   * The session that is open or being opened, and its parts once it is open.
   * @type {WebTransport | undefined}
   */
  #session;
  /** @type {Link | undefined} */
  #link;
  /** When a session that has yet to open is given up, or else when the next is asked for. */
  #deadline = 0;
  #retry = FIRST_RETRY_MS;
  #stopped = false;

  /**
   * Takes over an open socket's messages.
   * @param {WebSocket} socket
   * @param {(message: Bytes) => void} deliver
   */
  constructor(socket, deliver) {
    this.#socket = socket;
    this.#route = new Route({
      deliver,
      offered: (offer) => this.#dial(offer),
      socket: (bytes) => socket.readyState === 1 && socket.send(bytes),
      stream: (bytes) => this.#link?.stream.write(bytes).catch(ignore),
      datagram: (bytes) => {
        this.#link?.datagrams.write(bytes).catch(ignore);
        this.#link?.watch.sentDatagram(now());
      },
    });
    socket.onmessage = ({ data }) => this.#route.readSocket(new Uint8Array(data));
    socket.addEventListener("close", () => this.stop());
    this.#advance();
  }

  get onWebTransport() {
    return this.#route.datagramBytes !== undefined;
  }

  /** @type {(message: Bytes, reliable: boolean) => void} */
  send(message, reliable) {
    this.#link?.watch.expectAnswer(now());
    this.#route.send(message, reliable, now());
    this.#advance();
  }

  /** Puts on the WebSocket whatever may not have arrived, so that its close comes after all that was sent. */
  stop() {
    this.#stopped = true;
    this.#giveUp();
    this.#alarm.cancel();
  }

  /** Takes every step that is due. */
  #advance() {
    if (this.#stopped) return;
    for (let action; (action = this.#link?.watch.poll(now()));) {
      if (action === "probe") this.#route.sendProbe(now());
      else if (action === "use the socket") this.#route.useSocket();
      else if (action === "give up") this.#giveUp();
      else {
        this.#route.useWebTransport(this.#session?.datagrams.maxDatagramSize ?? 0);
        [this.lossy, this.#retry] = [true, FIRST_RETRY_MS];
      }
    }
    if (!this.#link && now() >= this.#deadline) {
      if (this.#session) this.#giveUp();
      else {
        this.#deadline = Infinity;
        this.#route.askForOffer();
      }
    }
    this.#alarm.ringBy(this.#link?.watch.deadline ?? this.#deadline);
  }

  #giveUp() {
    const session = this.#session;
    this.#route.forgetLink();
    this.#session = this.#link = undefined;
    [this.#deadline, this.#retry] = [now() + this.#retry, Math.min(2 * this.#retry, LAST_RETRY_MS)];
    session?.close();
  }

  /**
   * Opens a session, and reads from it until it ends.
   * @param {import("./route.js").Offer} offer
   */
  async #dial({ host, port, hash, ticket }) {
    if (this.#stopped) return;
    // Browsers try only the first address of a name, and for this one that is not the one that a relay binds.
    host ??= new URL(this.#socket.url).hostname.replace(/^localhost$/, "127.0.0.1");
    const trust = hash && { serverCertificateHashes: [{ algorithm: "sha-256", value: new Uint8Array(hash) }] };
    let session;
    try {
      session = this.#session = new WebTransport(`https://${host}:${port}/`, trust);
      session.closed.catch(ignore);
      this.#deadline = now() + HANDSHAKE_MS;
      this.#advance();
      await session.ready;
      const stream = await session.createBidirectionalStream();
      if (session === this.#session) await this.#serve(session, stream, new Uint8Array(ticket));
    } catch {
      // UDP is blocked, the page's security policy forbids it, or the session has ended. The WebSocket goes on.
    }
    if (session !== this.#session) return;
    this.#giveUp();
    this.#advance();
  }

  /** @type {(session: WebTransport, stream: WebTransportBidirectionalStream, ticket: Bytes) => Promise<void>} */
  #serve(session, stream, ticket) {
    // The standard has renamed both, and browsers have one name or the other.
    const datagrams = Object.assign(/** @type {any} */ (session.datagrams), {
      incomingHighWaterMark: UNREAD_DATAGRAMS,
      incomingMaxBufferedDatagrams: UNREAD_DATAGRAMS,
    });
    const writable = datagrams.createWritable?.() ?? datagrams.writable;
    const link = { stream: stream.writable.getWriter(), datagrams: writable.getWriter(), watch: new Watch(now()) };
    link.stream.write(ticket).catch(ignore);
    this.#link = link;
    this.#advance();

    /** @type {(readable: ReadableStream<Bytes>, take: (bytes: Bytes) => void) => Promise<void>} */
    const read = async (readable, take) => {
      for (let reader = readable.getReader(), next; (next = (await reader.read()).value) && link === this.#link;) {
        take(next);
        this.#advance();
      }
    };
    return Promise.race([
      read(datagrams.readable, (bytes) => this.#route.readDatagram(bytes, (echo) => link.watch.heard(now(), echo))),
      read(stream.readable, (bytes) => {
        link.watch.expectAnswer(now());
        this.#route.readStream(bytes);
      }),
    ]);
  }
}
