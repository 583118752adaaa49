// Starts a client over a transport, and keeps it until its room has closed.

import { gameUrl, linkOptions } from "./address.js";
import { realClock } from "./clock.js";
import { encode } from "./codec.js";
import { command } from "./command.js";
import { Driver } from "./driver.js";
import { Entity, idOf, Player } from "./entity.js";
import { BatonError } from "./errors.js";
import { rememberGuards } from "./invite.js";
import { linkSetter } from "./link.js";
import { throwing } from "./load.js";
import { Messages } from "./messages.js";
import { reportVisibility, watchPage } from "./page.js";
import { Replica } from "./replica.js";
import { Room } from "./room.js";
import { hostRules } from "./rules.js";
import { outlasts } from "./seat.js";
import { noteLeave } from "./turns.js";

/**
 * @typedef {Omit<import("./types").JoinOptions<any>, "rules"> & { rules?: import("./rules.js").Rules, matched?: string }} Options
 * @typedef {import("./wasm.js").Transport & { onEvent?(): void, failure?(): string | undefined, name?(): string }} Transport
 * @typedef {import("./wasm.js").NewSession} NewSession
 * @typedef {object} Place
 * @property {URL} relay
 * @property {string | null} room
 * @property {import("./seat.js").Seat} [seat] there is none offline
 * @property {() => boolean} [isFollowed] whether another join to the same room waits behind this one
 * @property {import("./baton-match.js").Wait} [wait] waits in a queue before the join
 * @property {Simulated} [simulated]
 */

/**
 * What a simulation gives a join in place of a page's own.
 * @typedef {object} Simulated
 * @property {import("./clock.js").Clock} clock
 * @property {string} secret
 * @property {typeof import("./degraded.js").Degraded} Degraded
 * @property {(context: import("./entity.js").Context) => void} onStart
 */

/** The options of `join` that are the page's own, and may hold what cannot be encoded. */
const NOT_SENT = { url: undefined, inviteBase: undefined, signal: undefined, rules: undefined };

/**
 * The relay, the game and the player of each room that is online, so that `match` can take it as a party.
 * @type {WeakMap<object, Options>}
 */
export const joinedWith = new WeakMap();

/**
 * Where there is no browser's guest, one lasts as long as the seat.
 * @type {(options: Options, seat: { secret: string, guest?: string }) => string | undefined}
 */
export const guestOf = ({ guest }, seat) => ((guest ?? true) === true ? (seat.guest ?? seat.secret) : guest === false ? undefined : /** @type {string} */ (guest));

/**
 * The hello of a client that has no options and never connects.
 * @type {(newSession: NewSession, transport: Transport) => Record<string, unknown>}
 */
export function helloOf(newSession, transport) {
  const session = throwing(() => newSession(transport, encode(""), encode({})));
  const hello = command("hello")(session, 0);
  session.free();
  return hello;
}

/** @type {(newSession: NewSession, transport: Transport, place: Place, options: Options) => import("./entity.js").Context} */
function start(newSession, transport, { room, seat, simulated }, { link, ...options }) {
  const secret = (seat ?? simulated)?.secret ?? "the only player's seat";
  const guest = guestOf(options, seat ?? { secret });
  const hello = encode({ ...options, room, guest, ...NOT_SENT });
  const session = throwing(() => newSession(transport, encode(secret), hello));

  /** @type {Replica} */
  const replica = new Replica((data) => new (data.meta.kind === "player" ? Player : Entity)(data, context));
  const driver = new Driver(session, replica, simulated?.clock ?? realClock);
  const setLink = linkSetter(driver, transport, secret, simulated?.Degraded);
  const context = { driver, setLink, messages: new Messages(driver, idOf) };
  setLink(linkOptions(link));
  transport.onEvent = () => driver.wake();
  simulated?.onStart(context);
  driver.pumpSoon();
  return context;
}

/**
 * Resolves when the room's state has arrived.
 * @type {(newSession: NewSession, transport: Transport, place: Place, options: Options) => Promise<Room>}
 */
export async function enter(newSession, transport, place, options) {
  const [{ rules, signal }, { seat }] = [options, place];
  const context = start(newSession, transport, place, options);
  const { driver } = context;
  const { replica } = driver;
  const unwatch = seat && watchPage(driver, seat);
  let [hosting, handedOn] = [false, false];

  const leave = () => {
    noteLeave(driver.stopped);
    if (driver.session) driver.runAndDispatch(command("leave"));
  };
  // Leaving only to come straight back would lose what the player had before the reload.
  const handOn = () => {
    handedOn = true;
    noteLeave(driver.stopped);
    driver.run((session, now) => session.suspend(now));
    replica.setStatus("closed", new BatonError("left", "this player left"));
  };

  signal?.addEventListener("abort", leave);
  await new Promise((resolve, reject) => {
    /** @param {Error} error */
    const cannotHost = (error) => {
      // A room passes over a host that does not run, but a join may be waiting for this one.
      if (replica.status === "joining") leave();
      else replica.queueError(error);
      reject(error);
    };
    driver.onPump = () => {
      if (rules && !hosting && driver.session?.wantsHost()) {
        hosting = true;
        hostRules(driver, rules).catch(cannotHost);
      }
      for (let text; (text = transport.failure?.());) replica.queueError(new BatonError("rules", text));
      if (replica.status === "joining") return;
      if (replica.status !== "closed") return resolve(null);
      driver.stop();
      unwatch?.();
      if (handedOn || outlasts(replica.error?.code)) seat?.release();
      else seat?.forget();
      reject(replica.error);
    };
  }).finally(() => signal?.removeEventListener("abort", leave));

  const resumed = driver.run(command("resumed", !seat || !!seat.earlierRoom));
  const room = new Room(context, {
    resumed,
    offline: !seat && !place.simulated,
    relay: place.relay,
    transport,
    inviteBase: options.inviteBase,
    leave: (keepSeat) => (driver.session && (keepSeat || (resumed && place.isFollowed?.())) ? handOn() : leave()),
  });
  if (seat) {
    seat.joined(room.name, !!replica.info.persist && !options.spectate);
    joinedWith.set(room, { url: place.relay, game: options.game, token: options.token, guest: guestOf(options, seat) ?? false });
    rememberGuards(gameUrl(place.relay, options.game), replica.info);
    // A reloaded page's seat still holds what its predecessor said last.
    reportVisibility(driver);
  }
  driver.startDispatching();
  return room;
}
