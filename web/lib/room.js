// The room as a game sees it. types.d.ts documents each member.

import { checkLink, pageUrl } from "./address.js";
import { SHARED } from "./boundary.js";
import { command } from "./command.js";
import { attempt, Emitter } from "./emitter.js";
import { idOf } from "./entity.js";
import { checkKeys, expectText, settingsOf, spawnOptions } from "./fields.js";
import { inviteUrl } from "./invite.js";

const EVENTS =
  "join leave roster spawn despawn enter exit owner host leader phase scene settings chat status gap error update";

/** The most characters of a chat line that are sent or shown. */
const CHAT_LENGTH = 500;

/** The longest step that `onFrame` reports, so that nothing leaps when a hidden tab returns. */
const LONGEST_FRAME_SECONDS = 0.25;

/** Up to this, a step back of the clock is a better estimate, and `time` waits it out. A longer one is real. */
const SMALL_STEP_BACK_MS = 250;

/** @param {string} text */
const chatLine = (text) => [...text.trim().slice(0, 2 * CHAT_LENGTH)].slice(0, CHAT_LENGTH).join("");

/** @typedef {import("./types").Room} Api */

/** @implements {Api} */
export class Room {
  #driver;
  #replica;
  #messages;
  #setLink;
  #join;
  #me;
  #frames = new Emitter();
  #animating = false;
  #lastFrame = 0;
  #time = 0;
  #stats;
  #leaving = false;

  /**
   * @param {import("./entity.js").Context} context
   * @param {{ resumed: boolean, offline: boolean, relay: URL, transport: { name?(): string }, inviteBase?: string | URL, leave(keepSeat?: boolean): void }} join
   */
  constructor({ driver, messages, setLink }, join) {
    driver.room = this;
    this.#join = join;
    this.#driver = driver;
    this.#replica = driver.replica;
    this.#messages = messages;
    this.#setLink = setLink;
    this.#me = driver.replica.entity(driver.replica.me);
    this.#stats = driver.run(command("stats"));
    this.resumed = join.resumed;
  }

  get name() {
    return this.#replica.info.name;
  }

  get me() {
    return this.#me;
  }

  get players() {
    return this.#replica.lists.players;
  }

  get spectators() {
    return this.#replica.lists.spectators;
  }

  get entities() {
    return this.#replica.lists.entities;
  }

  get shared() {
    return this.#replica.entity(SHARED);
  }

  get host() {
    return this.#replica.entity(this.#replica.info.host);
  }

  get leader() {
    return this.#replica.entity(this.#replica.info.leader);
  }

  get mode() {
    // To the core, an offline room with no rules is like any other with none.
    return this.#join.offline ? "standalone" : this.#replica.info.mode;
  }

  get phase() {
    return this.#replica.info.phase;
  }

  get startAt() {
    return this.#replica.info.startAt / 1000;
  }

  get scene() {
    return this.#replica.info.scene ?? "";
  }

  get queue() {
    return this.#replica.info.queue ?? null;
  }

  get settings() {
    return this.#replica.info.settings ?? {};
  }

  get maxPlayers() {
    return this.#replica.info.maxPlayers;
  }

  get minPlayers() {
    return this.#replica.info.minPlayers;
  }

  get locked() {
    return !!this.#replica.info.locked;
  }

  get persist() {
    return !!this.#replica.info.persist;
  }

  get private() {
    return !!this.#replica.info.private;
  }

  get status() {
    return /** @type {import("./types").Status} */ (this.#replica.status);
  }

  get error() {
    return this.#replica.error;
  }

  get stats() {
    if (this.#driver.session) this.#stats = command("stats")(this.#driver.session, 0);
    this.#stats.transport = this.#join.transport.name?.();
    return this.#stats;
  }

  get time() {
    const time = this.#driver.session?.time(this.#driver.clock.now());
    const smallStep = this.#replica.info.playback ? 0 : SMALL_STEP_BACK_MS;
    if (time !== undefined && (time > this.#time || this.#time - time > smallStep)) this.#time = time;
    return this.#time / 1000;
  }

  get inviteUrl() {
    return inviteUrl(this.#replica.info, this.#join.inviteBase ?? pageUrl() ?? this.#join.relay);
  }

  /** @type {Api["entity"]} */
  entity(id) {
    // A page's keys and attributes hold an id as text. A plain peer's own id may be any text, and hides no other.
    const number = typeof id === "string" && /^(0|[1-9]\d*)$/.test(id) ? Number(id) : id;
    return this.#replica.entity(/** @type {number} */ (number)) ?? this.players.find((player) => player.id === id) ?? null;
  }

  /** @type {Api["spawn"]} */
  spawn(kind, state, options) {
    // Nothing is dispatched yet: the listeners run after the caller has its entity.
    const id = this.#driver.run(command("spawn", expectText("a kind", kind), state ?? {}, spawnOptions(options, idOf)));
    return this.#replica.entity(id);
  }

  /** @type {Api["send"]} */
  send(name, payload, options) {
    return this.#messages.send(undefined, name, payload, options);
  }

  /** @type {Api["onMessage"]} */
  onMessage(name, listener, options) {
    return this.#messages.listen(undefined, name, listener, options);
  }

  /** @type {Api["call"]} */
  call(name, payload, options) {
    return this.#messages.call(undefined, name, payload, options);
  }

  /** @type {Api["handle"]} */
  handle(name, handler, options) {
    return this.#messages.handle(undefined, name, handler, options);
  }

  /** @type {Api["chat"]} */
  chat(text) {
    const line = chatLine(String(text));
    return line !== "" && this.send("chat", line, { to: "all" });
  }

  /**
   * @param {string} event
   * @param {(...args: any[]) => void} listener
   */
  on(event, listener) {
    if (!EVENTS.split(" ").includes(event)) {
      throw new TypeError(`There is no "${event}" event. For messages use onMessage. Events: ${EVENTS}.`);
    }
    if (event === "chat") {
      return this.onMessage("chat", (text, from) => typeof text === "string" && listener(chatLine(text), from));
    }
    const remove = this.#replica.events.on(event, listener);
    const present = event === "join" ? this.players : event === "spawn" ? this.entities : [];
    for (const entity of present) attempt(listener, entity);
    return remove;
  }

  /** @type {Api["onFrame"]} */
  onFrame(listener) {
    const remove = this.#frames.on("frame", listener);
    if (!this.#animating) this.#driver.clock.nextFrame((time) => this.#frame(time, time));
    this.#animating = true;
    return remove;
  }

  /** @type {(time: number, last?: number) => void} */
  #frame(time, last = this.#lastFrame) {
    this.#animating = this.#frames.has("frame") && this.status !== "closed" && !this.#leaving;
    if (!this.#animating) return;
    this.#driver.clock.nextFrame((next) => this.#frame(next));
    this.#lastFrame = time;
    this.#driver.refreshViews(time);
    this.#frames.prepare("frame", [Math.min((time - last) / 1000, LONGEST_FRAME_SECONDS)])();
  }

  /** @type {Api["input"]} */
  input(input, options) {
    checkKeys("input", options, "once");
    this.#driver.runAndDispatch(command(options?.once ? "inputOnce" : "input", input));
  }

  start() {
    this.#driver.runAndDispatch(command("start"));
  }

  returnToLobby() {
    this.#driver.runAndDispatch(command("returnToLobby"));
  }

  /** @type {Api["kick"]} */
  kick(player, reason = "") {
    this.#driver.runAndDispatch(command("kick", idOf(player), expectText("a reason", reason)));
  }

  /** @type {Api["configure"]} */
  configure(settings) {
    this.#driver.runAndDispatch(command("configure", settingsOf(settings)));
  }

  /** @type {Api["changeScene"]} */
  changeScene(scene) {
    this.#driver.runAndDispatch(command("changeScene", scene));
  }

  /** @type {Api["setLink"]} */
  setLink(link) {
    checkLink(link);
    this.#driver.run(() => this.#setLink({ ...link }));
  }

  /** @type {Api["leave"]} */
  leave(options) {
    // As a listener it is handed an event.
    if (options?.constructor === Object) checkKeys("leave", options, "keepSeat");
    if (!this.#leaving) {
      this.#leaving = true;
      this.#join.leave(options?.keepSeat);
    }
    return this.#driver.stopped;
  }
}
