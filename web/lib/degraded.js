// Makes a transport as bad as the `link` option says, to see how a game feels on it.
//
// It is core/internal/src/transport/pipe.rs over again, at a quarter of the download, and apart from the wasm that every join fetches.

/** What TCP, IP and WebSocket headers add to each message, roughly. */
const OVERHEAD_BYTES = 48;

/** @type {import("./wasm.js").Polled.Nothing} */
const NOTHING = 0;

/**
 * @typedef {import("./types").Link} Link
 * @typedef {import("./wasm.js").Transport} Transport
 * @typedef {{ bytes: Uint8Array<any>, reliable: boolean, kind?: import("./wasm.js").Polled, code?: number }} Packet
 */

/**
 * Numbers from 0 to 1 that follow from a text, so that a simulation's seed gives the same run.
 * @param {string} seed
 */
function randomFrom(seed) {
  let state = 1;
  const next = (salt = 0) => (state = (state * 48271 + salt) % 2147483647 || 1) / 2147483647;
  for (const letter of seed) next(letter.charCodeAt(0));
  return next;
}

/** One direction. */
class Pipe {
  /**
   * In order of arrival.
   * @type {[number, Packet][]}
   */
  #queue = [];
  /** When the wire has carried all that it was given. */
  #freeAt = 0;
  #orderedAt = 0;

  /** @type {(now: number, packet: Packet, link: Link, random: () => number) => void} */
  push(now, packet, link, random) {
    const { bandwidth } = link;
    const [lag, jitter, loss] = [link.lag ?? 0, link.jitter ?? 0, link.loss ?? 0];
    const wireTime = bandwidth == null ? 0 : ((packet.bytes.length + OVERHEAD_BYTES) * 1000) / Math.max(bandwidth, 1);
    this.#freeAt = Math.max(this.#freeAt, now) + wireTime;
    let arrival = this.#freeAt + Math.max(lag + jitter * random(), 0) / 2;
    while (random() < Math.min(loss, 0.9)) {
      if (!packet.reliable) return;
      // The sender learns of the gap a round trip after its next packet, taken to leave 50 ms later.
      arrival += 50 + 1.25 * Math.max(lag, 0);
    }
    if (packet.reliable) arrival = this.#orderedAt = Math.max(arrival, this.#orderedAt);
    let place = this.#queue.length;
    while (place > 0 && this.#queue[place - 1][0] > arrival) place--;
    this.#queue.splice(place, 0, [arrival, packet]);
  }

  get nextAt() {
    return this.#queue.length ? this.#queue[0][0] : Infinity;
  }

  /** @param {number} now */
  pop(now) {
    return this.nextAt <= now ? this.#queue.shift()?.[1] : undefined;
  }
}

/** @implements {Transport} */
export class Degraded {
  #inner;
  #random;
  #up = new Pipe();
  #down = new Pipe();
  /** @type {Packet | undefined} */
  #polled;

  /**
   * @param {Transport} inner
   * @param {Link} link which may be replaced at any time
   * @param {string} seed decides which packets are late or lost
   */
  constructor(inner, link, seed) {
    this.link = link;
    this.#inner = inner;
    this.#random = randomFrom(seed);
  }

  /** @type {(now: number, until?: number) => void} */
  #release(now, until = now) {
    for (let packet; (packet = this.#up.pop(until));) this.#inner.send(now, packet.bytes, packet.reliable);
  }

  /** @type {Transport["connect"]} */
  connect(now, room) {
    [this.#up, this.#down] = [new Pipe(), new Pipe()];
    this.#inner.connect(now, room);
  }

  /** @type {Transport["send"]} */
  send(now, bytes, reliable) {
    this.#up.push(now, { bytes, reliable }, this.link, this.#random);
    this.#release(now);
  }

  /** @type {Transport["close"]} */
  close(now, code) {
    this.#release(now, Infinity);
    this.#down = new Pipe();
    this.#inner.close(now, code);
  }

  /** @type {Transport["poll"]} */
  poll(now) {
    this.#release(now);
    const inner = this.#inner;
    // What arrives does not say which channel it took, so all of it is delayed and none is dropped.
    for (let kind; (kind = inner.poll(now)) !== NOTHING;) {
      this.#down.push(now, { kind, bytes: inner.take(), code: inner.code(), reliable: true }, this.link, this.#random);
    }
    this.#polled = this.#down.pop(now);
    return this.#polled?.kind ?? NOTHING;
  }

  take() {
    return this.#polled?.bytes ?? new Uint8Array();
  }

  code() {
    return this.#polled?.code ?? 0;
  }

  timeout() {
    return Math.min(this.#up.nextAt, this.#down.nextAt, this.#inner.timeout());
  }

  lossy() {
    return this.#inner.lossy();
  }
}
