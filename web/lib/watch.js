// When a page uses a WebTransport session, and when it leaves it.
// client-native/transports/src/webtransport/watch.rs is the same for native clients, and explains each number.

const PROBE_MS = 60;
const SLOW_PROBE_MS = 250;
const SILENCE_MS = 200;
const DEAD_MS = 5000;
const FIRST_HOLD_MS = 1000;
const LONGEST_HOLD_MS = 30_000;
const KEEP_ALIVE_MS = 15_000;

export class Watch {
  /**
   * While the session is in use: since when, and when that is next said again.
   * @type {{ since: number, repeatAt: number } | undefined}
   */
  #used;
  #hold = FIRST_HOLD_MS;
  #heldUntil;
  /** The newest stamp that has come back, and the time up to which one must. */
  #answered;
  #wanted;
  #rtt = 0;
  /** How long an answer is overdue. Time in which the page did not run is left out. */
  #silence = 0;
  #polledAt;
  #sentAt;

  /** @param {number} now in whole milliseconds, like every time here */
  constructor(now) {
    this.#heldUntil = this.#polledAt = now;
    this.#answered = this.#wanted = this.#sentAt = now - SLOW_PROBE_MS;
  }

  get #isWaiting() {
    return this.#wanted > this.#answered;
  }

  /**
   * Notes that the session has carried something, of which the relay should hear in a datagram.
   * @param {number} now
   */
  expectAnswer(now) {
    if (this.#used && !this.#isWaiting) [this.#silence, this.#polledAt] = [-this.#rtt - PROBE_MS, now];
    this.#wanted = now;
  }

  /** @param {number} now */
  sentDatagram(now) {
    this.#sentAt = now;
  }

  /** Takes the stamp in one of the relay's datagrams. @type {(now: number, echo: number) => void} */
  heard(now, echo) {
    const age = (now - echo) >>> 0;
    if (now - age <= this.#answered) return;
    [this.#answered, this.#rtt] = [now - age, Math.min(age, DEAD_MS)];
    [this.#silence, this.#polledAt] = [Math.min(this.#silence, 0), now];
  }

  /**
   * What is due. Call it until it gives nothing.
   * @param {number} now
   * @returns {"probe" | "use WebTransport" | "use the socket" | "give up" | undefined}
   */
  poll(now) {
    const [used, passed] = [this.#used, now - this.#polledAt];
    this.#polledAt = now;
    if (!used) {
      this.#silence += Math.min(passed, SLOW_PROBE_MS);
      if (this.#answered >= this.#heldUntil) {
        this.#used = { since: now, repeatAt: now + KEEP_ALIVE_MS };
        this.#wanted = this.#answered;
        return "use WebTransport";
      }
      if (this.#silence > DEAD_MS) return "give up";
    } else {
      if (this.#isWaiting) this.#silence += Math.min(passed, PROBE_MS);
      if (this.#silence > SILENCE_MS) {
        const hold = now - used.since > LONGEST_HOLD_MS ? FIRST_HOLD_MS : this.#hold;
        [this.#used, this.#heldUntil, this.#hold] = [undefined, now + hold, Math.min(2 * hold, LONGEST_HOLD_MS)];
        return "use the socket";
      }
      if (now >= used.repeatAt) {
        used.repeatAt = now + KEEP_ALIVE_MS;
        return "use WebTransport";
      }
    }
    if (now < this.deadline) return undefined;
    this.#sentAt = now;
    return "probe";
  }

  /** When to poll if nothing else happens. */
  get deadline() {
    if (!this.#used) return this.#sentAt + SLOW_PROBE_MS;
    return this.#isWaiting ? this.#sentAt + PROBE_MS : this.#used.repeatAt;
  }
}
