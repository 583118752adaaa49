// Which way each message goes, and how none is lost or doubled when that changes.
// client-native/transports/src/webtransport/route.rs is the same for the relay, and draws the bytes.

const CONTROL = 0xfd;
const OFFER = 0;
const ON_SOCKET = 1;
const ON_WEBTRANSPORT = 2;

const HEADER_BYTES = 8;

/**
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {{ host?: string, port: number, hash?: number[], ticket: number[] }} Offer
 *
 * @typedef {object} Ends
 * @property {(bytes: Bytes) => void} socket
 * @property {(bytes: Bytes) => void} stream
 * @property {(bytes: Bytes) => void} datagram
 * @property {(message: Bytes) => void} deliver takes each of the session's messages
 * @property {(offer: Offer) => void} offered
 */

/** @type {(bytes: Bytes, offset: number) => number} */
const numberAt = (bytes, offset) => new DataView(bytes.buffer, bytes.byteOffset).getUint32(offset, true);

/** Numbers wrap around. @type {(a: number, b: number) => boolean} */
const isBefore = (a, b) => ((a - b) | 0) < 0;

/** @type {(first: number, second: number, message: Bytes) => Bytes} */
function withHeader(first, second, message) {
  const bytes = new Uint8Array(HEADER_BYTES + message.length);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, first, true);
  view.setUint32(4, second, true);
  bytes.set(message, HEADER_BYTES);
  return bytes;
}

/** The client's end. Its first call must be `askForOffer`, from which its messages are numbered. */
export class Route {
  /**
   * While this end uses WebTransport: the size of the largest datagram.
   * @type {number | undefined}
   */
  datagramBytes;
  #ends;
  #sent = 0;
  /**
   * The last messages sent, which went on the stream and may have to go again.
   * @type {Bytes[]}
   */
  #unconfirmed = [];
  /** The relay's messages are numbered from its first offer on. */
  #isNumbered = false;
  #received = 0;
  #socketNext = 0;
  /** What has come on the stream. A message waits here for its end, and for earlier ones on the WebSocket. */
  #unread = new Uint8Array();

  /** @param {Ends} ends */
  constructor(ends) {
    this.#ends = ends;
  }

  /** @type {(message: Bytes, reliable: boolean, stamp: number) => void} */
  send(message, reliable, stamp) {
    if (!reliable && HEADER_BYTES + message.length <= (this.datagramBytes ?? 0)) {
      return this.#ends.datagram(withHeader(this.#received, stamp, message));
    }
    const number = this.#sent++;
    if (this.datagramBytes === undefined) return this.#ends.socket(message);
    this.#unconfirmed.push(message);
    this.#ends.stream(withHeader(number, message.length, message));
  }

  /** @param {number} stamp */
  sendProbe(stamp) {
    this.#ends.datagram(withHeader(this.#received, stamp, new Uint8Array()));
  }

  askForOffer() {
    this.#ends.socket(Uint8Array.of(CONTROL, OFFER));
  }

  /** @param {number} datagramBytes */
  useWebTransport(datagramBytes) {
    this.datagramBytes = datagramBytes;
    this.#ends.socket(Uint8Array.of(CONTROL, ON_WEBTRANSPORT));
  }

  /** Goes on with whatever the stream may not have delivered. */
  useSocket() {
    if (this.datagramBytes === undefined) return;
    this.datagramBytes = undefined;
    const first = this.#sent - this.#unconfirmed.length;
    this.#ends.socket(Uint8Array.of(CONTROL, ON_SOCKET, first, first >> 8, first >> 16, first >> 24));
    for (const message of this.#unconfirmed.splice(0)) this.#ends.socket(message);
  }

  forgetLink() {
    this.useSocket();
    this.#unread = new Uint8Array();
  }

  /** @param {Bytes} message */
  readSocket(message) {
    if (message[0] !== CONTROL) {
      if (!this.#isNumbered) return this.#ends.deliver(message);
      this.#deliver(this.#socketNext++, message);
      return this.readStream(new Uint8Array());
    }
    this.#isNumbered = true;
    if (message[1] === OFFER) this.#ends.offered(JSON.parse(new TextDecoder().decode(message.subarray(2))));
    else if (message[1] === ON_SOCKET) this.#socketNext = numberAt(message, 2);
  }

  /** @param {Bytes} chunk */
  readStream(chunk) {
    if (chunk.length) {
      const joined = new Uint8Array(this.#unread.length + chunk.length);
      joined.set(this.#unread);
      joined.set(chunk, this.#unread.length);
      this.#unread = joined;
    }
    while (this.#unread.length >= HEADER_BYTES) {
      const [unread, number, end] = [this.#unread, numberAt(this.#unread, 0), HEADER_BYTES + numberAt(this.#unread, 4)];
      if (unread.length < end || isBefore(this.#received, number)) return;
      this.#unread = unread.subarray(end);
      this.#deliver(number, unread.subarray(HEADER_BYTES, end));
    }
  }

  /**
   * @param {Bytes} datagram
   * @param {(stamp: number) => void} heard
   */
  readDatagram(datagram, heard) {
    const confirmed = (numberAt(datagram, 0) - this.#sent + this.#unconfirmed.length) | 0;
    this.#unconfirmed.splice(0, confirmed);
    heard(numberAt(datagram, 4));
    if (datagram.length > HEADER_BYTES) this.#ends.deliver(datagram.subarray(HEADER_BYTES));
  }

  /** @type {(number: number, message: Bytes) => void} */
  #deliver(number, message) {
    if (isBefore(number, this.#received)) return;
    this.#received++;
    this.#ends.deliver(message);
  }
}
