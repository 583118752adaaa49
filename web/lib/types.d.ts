// Baton's JavaScript library: multiplayer for games with no server code.

/** Joins the room with this name, code or invite link, or opens it. `null` finds any public room. */
export function join<G extends Game = Game>(name?: string | number | null, options?: JoinOptions<G>): Promise<Room<G>>;

/** Waits in a queue, and resolves with a new room once enough players are found and all of them have come. */
export function match<G extends Game = Game>(queue: string, options?: MatchOptions<G>): Promise<Room<G>>;

/** What kind of match a queue makes, and how long it holds out for a good one. */
export interface Queue {
  /** How many a full match has. */
  players: number;
  /** How many teams of one size there are, which are numbered from 1; or their names. */
  teams?: number | readonly (string | number)[];
  /** How many are enough once somebody has waited for `wait`. Without it, a match is always full. */
  minPlayers?: number;
  /** The key of `player.saved` that says how good a player is. It needs rules on the relay. */
  rating?: string;
  /** How far another's rating may be from that of a player who has just come; 100. It doubles with every `wait`. */
  gap?: number;
  /** In seconds; 10 by default. */
  wait?: number;
}

/** The keys of `Queue` count only where the rules do not declare the queue. */
export interface MatchOptions<G extends Game = Game> extends JoinOptions<G>, Partial<Queue> {
  /** A room whose players all call `match` with it. They land in one match, on one team. */
  party?: Room<any>;
  /** Called every second until the match is on. */
  onWaiting?(status: Waiting): void;
}

export interface Waiting {
  /** How many players wait for the same kind of match, this one included. */
  waiting: number;
  /** How long this one has waited. */
  seconds: number;
  /** How many players of its party have yet to call `match`. */
  missing: number;
}

/** The relay's public rooms. */
export function listRooms(options?: { url?: string | URL; game?: string }): Promise<RoomListing[]>;

/** The first entries of a leaderboard that the rules fill with `world.score`. One that nobody is on is empty. */
export function scores(board: string, options?: ScoresOptions): Promise<Score[]>;

export interface ScoresOptions {
  url?: string | URL;
  game?: string;
  /** How many entries, from 1 to 1,000; 10 by default. */
  limit?: number;
  /** An identity. The entries then have its own in their middle, and there are none if it is not on the board. */
  around?: string | null;
}

export interface Score {
  /** From 1. Of two equal values, the earlier ranks first. */
  rank: number;
  identity: string;
  /** The player's name when it last scored. It is the player's own text. */
  name: string;
  value: number;
}

/**
 * Describes a game to the type checker: `join<MyGame>("room")`. Every part is optional.
 *
 *     interface MyGame {
 *       player: { x: number; y: number };
 *       entities: { ball: { x: number; y: number } };
 *       messages: { emote: string };
 *     }
 */
export interface Game {
  /** The fields of an avatar. */
  player?: object;
  /** The fields of each kind of entity. */
  entities?: object;
  /** The fields of the shared state. */
  shared?: object;
  /** The payload of each message. */
  messages?: object;
  /** Each call, as a function from its payload to its answer. */
  calls?: object;
  /** An input command. */
  input?: object;
  /** The room's settings. */
  settings?: object;
  /** The state that only the rules see. */
  state?: object;
  /** A player's saved data. */
  saved?: object;
}

type Loose = Record<string, any>;
type Part<G, K extends keyof Game> = G extends Record<K, infer T> ? T : Loose;
type Key<T> = keyof T & string;
type Kinds<G> = Part<G, "entities">;
type Messages<G> = Part<G, "messages">;
type Calls<G> = Part<G, "calls">;
type Question<F> = 0 extends 1 & F ? any : F extends (payload: infer P) => unknown ? P : never;
type Answer<F> = 0 extends 1 & F ? any : F extends (payload: never) => infer R ? R : never;

/** Some fields to write. `undefined` removes one. */
export type Changes<S> = { [F in keyof S]?: S[F] | undefined };
type Item<L> = 0 extends 1 & L ? any : L extends readonly (infer T)[] ? T : never;
type Patch<T> = 0 extends 1 & T
  ? Loose
  : T extends readonly unknown[]
    ? Record<number, Item<T> | undefined>
    : Changes<T>;

/** Stops a listener. */
export type Remover = () => void;

export type Status = "live" | "reconnecting" | "closed";
export type Mode = "none" | "dedicated" | "hosted" | "standalone";
export type Phase = "lobby" | "countdown" | "playing";
export type Presence = "live" | "lagging" | "away";
/** This client writes the entity; owns it, with the rules having the last word; or only watches it. */
export type Role = "authority" | "autonomous" | "simulated";
export type Delivery = "reliable" | "unreliable" | "sequenced";

/** More codes may be added. */
export type ErrorCode =
  | "unreachable"
  | "full"
  | "password"
  | "unauthorized"
  | "version"
  | "scene"
  | "locked"
  | "fields"
  | "invalid"
  | "limit"
  | "authority"
  | "missing"
  | "failed"
  | "timeout"
  | "kicked"
  | "expired"
  | "replaced"
  | "closed"
  | "rules"
  | "left"
  | "restart"
  | "refused"
  | (string & {});

export class BatonError extends Error {
  constructor(code: ErrorCode, reason: string);
  readonly code: ErrorCode;
  /** The cause alone, fit to show a player. `message` adds advice for the developer. */
  readonly reason: string;
}

export interface JoinOptions<G extends Game = Game> {
  /** The relay: ws, wss, http or https. By default, where this library came from. */
  url?: string | URL;
  /** Which of the relay's games to join, if it has named ones: `--game NAME=FILE`. */
  game?: string;
  /** The player's display name. */
  name?: string;
  /** The game's version, which must be the room's. */
  version?: string | number;
  /** The scene, which must be the room's if it is given. */
  scene?: string | number;
  /** The room's password. The join that opens a room sets it. */
  password?: string;
  /** A signed token, for a relay with `--auth-secret` or `--auth-keys`. */
  token?: string;
  /** Up to 4 KiB for the rules' `admit`. No other player is sent it. */
  data?: unknown;
  /** The number of seats, if this join opens the room. */
  maxPlayers?: number;
  /** How many ready players a start needs, if this join opens the room. 2 by default. */
  minPlayers?: number;
  /** The first settings, if this join opens the room. */
  settings?: Settings<G>;
  /** Keeps the room out of the list and of quick match. With no name, opens one with a short code. */
  private?: boolean;
  /** Keeps the room, and each identity's seat, while nobody is in it. With no name, opens one with a short code. */
  persist?: boolean;
  /** With no name: opens a new room rather than finding one. */
  create?: boolean;
  /** `false` joins only a room that exists, and otherwise rejects with `missing`. */
  open?: boolean;
  /** With no name: `false` ignores the `?room=` in the page's URL. */
  invite?: boolean;
  /** What `inviteUrl` starts from in place of this page's address, as a game in an iframe needs. */
  inviteBase?: string | URL;
  /**
   * A secret of 16 or more characters, from which the player's `identity` is made in place of the one that the browser
   * keeps. With `false` the player has no identity. A token's `sub` comes before either.
   */
  guest?: string | boolean;
  /** `false` takes a new seat even if this tab or this identity has one. */
  resume?: boolean;
  /** Watches without a seat or an avatar. */
  spectate?: boolean;
  /** Is never host or leader, and never blocks a start: for bots and screens. */
  passive?: boolean;
  /** Field declarations, merged with the room's. */
  fields?: Fields<G>;
  /** Who is sent this player's avatar. */
  relevancy?: Relevancy;
  /** The most bytes a second that this player wants to be sent. */
  budget?: number;
  /** The game's rules: predicted with, and run here if this player is host or offline. */
  rules?: Rules<G>;
  /** Plays alone, with no relay. */
  offline?: boolean;
  /** `"websocket"` stays on that. By default a player moves to WebTransport where the relay has it and UDP gets through. */
  transport?: "websocket" | "webtransport";
  /** Degrades this player's own link. `?lag=150&jitter=30&loss=5%` in the page's URL does the same. */
  link?: Link;
  /** Aborts the join, which then rejects with the signal's reason and holds no seat. After the join it does nothing. */
  signal?: AbortSignal;
}

export interface Link {
  /** Added round-trip time in milliseconds. */
  lag?: number;
  /** The most that chance adds to a round trip, in milliseconds. */
  jitter?: number;
  /** The share of packets lost, from 0 to 1. As on any WebSocket, they come late rather than never. */
  loss?: number;
  /** Bytes a second in each direction. */
  bandwidth?: number;
}

/** The game's own settings, and four on which the room acts. */
export type Settings<G extends Game = Game> = Changes<Part<G, "settings">> & {
  locked?: boolean;
  maxPlayers?: number;
  minPlayers?: number;
  /** Seconds from `start()` to `"playing"`. */
  countdown?: number;
};

export interface RoomListing {
  name: string;
  /** Seats taken. */
  players: number;
  spectators: number;
  maxPlayers: number;
  phase: Phase;
  mode: Mode;
  version: string;
  scene: string;
  settings: Loose;
  locked: boolean;
  /** Whether joining needs a password. */
  password: boolean;
}

/** Hints about one field. */
export interface Declaration {
  min?: number;
  max?: number;
  /** Numbers are rounded to a multiple of this. With a range, they take only the bytes they need. */
  step?: number;
  /** How it is drawn between samples. By default `x`, `y` and `z` are linear and all others step. */
  blend?: "step" | "linear" | "angle" | "quaternion";
  /** A full turn of an angle. 2π by default. */
  period?: number;
  /** Who is sent it. */
  audience?: "all" | "owner" | "others" | "rules";
  /** Only its first value counts. */
  initial?: boolean;
  /** Who writes it in a room with rules. */
  writer?: "rules" | "owner";
  /** For `input`: the numbers so marked form one vector, cut to length 1 if it is longer. */
  normalize?: boolean;
}

type Declared<S> = { [F in keyof S]?: Declaration };

/** Declarations by kind and field. */
export type Fields<G extends Game = Game> = { [K in "player" | "shared" | "input"]?: Declared<Part<G, K>> } & {
  [K in keyof Kinds<G>]?: Declared<Kinds<G>[K]>;
};

/** An entity or a player, or its id. */
export type Ref = { readonly id: number | string } | number;

/** Who is sent an entity. Its owner always is. `"team"` is the owner's team. */
export type Relevancy =
  | "always"
  | "owner"
  | "parent"
  | "hidden"
  | "team"
  | { distance: number }
  | { team: string | number }
  | { players: readonly Ref[] }
  | readonly Ref[];

export interface SpawnOptions {
  /** The room has one entity with this key, however many ask. Nobody has authority until it picks. */
  key?: string;
  /** The entity whose owner this one shares, and with which it despawns. */
  parent?: Ref;
  /** Any player may `claim()` it. */
  claimable?: boolean;
  /** Its fate when the owner leaves. By default a keyed entity passes to the host and others despawn. */
  orphan?: "despawn" | "host";
  relevancy?: Relevancy;
  /** Its share of a link that cannot carry everything. 1 by default; avatars have 40. */
  priority?: number;
  /** The most updates a second that any player is sent. */
  rate?: number;
}

export interface SendOptions {
  /** `"others"` if it is left out. `"owner"` is for a message on an entity. `null` is the host, and `undefined` is refused. */
  to?: "others" | "all" | "host" | "owner" | Ref | null;
  /** `"reliable"` by default. */
  delivery?: Delivery;
  /** 0 to 255. A sequenced message makes only those of its own channel stale. */
  channel?: number;
}

export interface CallOptions {
  /** The host by default; on an entity, its owner. */
  to?: "host" | "owner" | Ref | null;
  /** In milliseconds. 10,000 by default. */
  timeout?: number;
}

export interface HandlerOptions {
  /** `"authority"` accepts only the entity's authority, or on the room only the rules or the host. */
  from?: "any" | "authority";
}

/** What rooms and entities have in common. `from` is `null` for the rules. */
export interface Messenger<G extends Game = Game> {
  /** Returns `false`, and sends nothing, when the queue to the room is full. */
  send<N extends Key<Messages<G>>>(name: N, payload?: Messages<G>[N], options?: SendOptions): boolean;
  onMessage<N extends Key<Messages<G>>>(
    name: N,
    listener: (payload: Messages<G>[N], from: Player<G> | null) => void,
    options?: HandlerOptions,
  ): Remover;
  /** Asks one receiver, whose `handle` answers. Rejects with `missing`, `failed` or `timeout`. */
  call<N extends Key<Calls<G>>>(
    name: N,
    payload?: Question<Calls<G>[N]>,
    options?: CallOptions,
  ): Promise<Answer<Calls<G>[N]>>;
  /** Answers calls of this name, in place of any earlier handler. */
  handle<N extends Key<Calls<G>>>(
    name: N,
    handler: (payload: Question<Calls<G>[N]>, from: Player<G>) => Answer<Calls<G>[N]> | Promise<Answer<Calls<G>[N]>>,
    options?: HandlerOptions,
  ): Remover;
}

/** What can be done to an entity by whoever has the authority. */
export interface Writable<S> {
  /** Fields that move together, such as `x` and `y`, belong in one call. */
  set(fields: Changes<S>): void;
  /** Like `set`, and nobody draws the entity between its old and its new place. */
  teleport(fields: Changes<S>): void;
  /** Adds to a number, 1 by default. On the shared state the room does the sum, so none is lost. */
  add(field: Key<S>, amount?: number): void;
  /** Appends to a list, and sends only the new items. On the shared state the room appends, so none is lost. */
  push<F extends Key<S>>(field: F, ...items: Item<S[F]>[]): void;
  /** Sets keys of an object or places of a list in the same way. `undefined` removes one, and a list closes the gap. */
  patch<F extends Key<S>>(field: F, changes: Patch<NonNullable<S[F]>>): void;
  /** Hands it and its children to a player, or with `null` to the host. */
  giveTo(player: Ref | null): void;
  setParent(parent: Ref | null): void;
  setRelevancy(relevancy: Relevancy): void;
  /** Despawns it and its children. */
  despawn(): void;
}

export interface Entity<S = Loose, G extends Game = Game, K = string> extends Messenger<G>, Writable<S> {
  /** A number. Only a player on the plain protocol can have chosen a string. */
  readonly id: number;
  readonly kind: K;
  readonly key: string | null;
  /** The newest known values. A field that has not been set yet is `undefined`. */
  readonly state: Readonly<S>;
  /** What to draw now: interpolated for others, predicted for this player. */
  readonly view: Readonly<S>;
  /** The authority's newest values, without this player's predictions. */
  readonly confirmed: Readonly<S>;
  readonly room: Room<G>;
  /** `null` for the relay or the rules. */
  readonly owner: Player<G> | null;
  readonly parent: Entity<Loose, G> | null;
  readonly role: Role;
  /** Whether this client may write it. */
  readonly hasAuthority: boolean;
  /** Whether it belongs to this player. */
  readonly isLocal: boolean;
  /** `false` once it has despawned or left view. */
  readonly visible: boolean;
  /** Fires for anyone's change to `state`. A value that is absent is `undefined`. */
  onChange<F extends Key<S>>(field: F, listener: (value: S[F], old: S[F] | undefined) => void): Remover;
  /** Asks for a claimable entity. Of all who ask at once, exactly one gets `true`. */
  claim(): Promise<boolean>;
  /** Stops or resumes sending this client's writes. Others keep the last values meanwhile. */
  setReplicated(replicated: boolean): void;
}

/** A player's entry in the roster. */
export interface Seat {
  /** From 1; 0 for a spectator. */
  readonly slot: number;
  /** The player's own text: show it as text, never as HTML. */
  readonly name: string;
  readonly team: string | number | null;
  readonly ready: boolean;
  readonly presence: Presence;
  /** The round-trip time to the relay in milliseconds. */
  readonly rtt: number;
  readonly spectator: boolean;
  /** Who this is from visit to visit: the `sub` of a signed token, or else `guest:…`. */
  readonly identity: string | null;
}

export interface Player<G extends Game = Game> extends Entity<Part<G, "player">, G>, Seat {}

/** This client's own player. Its changes to the roster show once the room has confirmed them. */
export interface Me<G extends Game = Game> extends Player<G> {
  /** What the rules have saved for this player, which no other is sent. `null` for a spectator, or if they declare no `saved`. */
  readonly saved: Readonly<Part<G, "saved">> | null;
  setReady(ready?: boolean): void;
  setTeam(team: string | number | null): void;
  setName(name: string): void;
}

/** Any of the game's entities. Checking `kind` narrows it. */
export type AnyEntity<G extends Game = Game> = { [K in Key<Kinds<G>>]: Entity<Kinds<G>[K], G, K> }[Key<Kinds<G>>];

export interface RoomEvents<G extends Game = Game> {
  /** Also fires, at once, for the players who are already there, `me` included. */
  join: [player: Player<G>];
  leave: [player: Player<G>, reason: BatonError];
  /** A player or a spectator came or went, or its name, team, readiness, presence or rtt changed. */
  roster: [player: Player<G>];
  /** Also fires, at once, for the entities that are already there. */
  spawn: [entity: AnyEntity<G>];
  despawn: [entity: AnyEntity<G>];
  /** An entity or an avatar came into view. */
  enter: [entity: AnyEntity<G> | Player<G>];
  exit: [entity: AnyEntity<G> | Player<G>];
  /** An entity's owner, parent or role changed. */
  owner: [entity: AnyEntity<G>];
  host: [host: Player<G> | null];
  leader: [leader: Player<G> | null];
  phase: [phase: Phase];
  scene: [scene: string];
  /** The settings, the lock or a player limit changed. */
  settings: [settings: Readonly<Settings<G>>];
  chat: [text: string, from: Player<G> | null];
  status: [status: Status, error: BatonError | null];
  /** The room came back from an older checkpoint: recent changes and messages may be lost. */
  gap: [];
  /** The room refused something, the rules failed, or the session ended against the player's will. */
  error: [error: BatonError];
  /** After each batch of changes to the room, its players or any `state`: the time to bring a user interface up to date. */
  update: [];
}

/** Times are in milliseconds, and counts are totals since the join. */
export interface Stats {
  rtt: number;
  jitter: number;
  bytesIn: number;
  bytesOut: number;
  framesIn: number;
  framesOut: number;
  /** Reliable events that the room has not confirmed. */
  queuedBytes: number;
  /** How far in the past the others are drawn. */
  delay: number;
  /** How often prediction was wrong, and how far the last correction moved the entity that was most wrong. */
  corrections: number;
  lastCorrection: number;
  /** The field that was most wrong, the last time that any was. `by` is 0 if it is no number. */
  lastMiss?: { entity: number; kind: string; field: string; by: number };
  /** What is predicted. `"reduced"` is this player's avatar alone, because the device is too slow for more. */
  prediction: "off" | "avatar" | "world" | "reduced";
  reconnects: number;
  /** What carries the game now. It is `undefined` offline and in a simulation. */
  transport?: "websocket" | "webtransport";
}

export interface Room<G extends Game = Game> extends Messenger<G> {
  /** The name or short code that others join by. */
  readonly name: string;
  /** This page's address, or `inviteBase`, with the room in it. */
  readonly inviteUrl: string;
  readonly me: Me<G>;
  /** By slot, `me` included. */
  readonly players: readonly Player<G>[];
  readonly spectators: readonly Player<G>[];
  /** The spawned entities in view, by id: in the same order on every page. */
  readonly entities: readonly AnyEntity<G>[];
  /** State that belongs to the room. Without rules, anyone may write it. */
  readonly shared: Entity<Part<G, "shared">, G>;
  /** Who runs the rules and inherits orphans; `null` for the relay. */
  readonly host: Player<G> | null;
  /** Who may start, kick and change settings. */
  readonly leader: Player<G> | null;
  readonly mode: Mode;
  readonly phase: Phase;
  /** Seconds on the room's clock, which all players share. */
  readonly time: number;
  /** The `time` at which the last countdown ends. */
  readonly startAt: number;
  readonly scene: string;
  /** The queue that made the room, if one did. */
  readonly queue: string | null;
  readonly settings: Readonly<Settings<G>>;
  readonly maxPlayers: number;
  readonly minPlayers: number;
  readonly locked: boolean;
  readonly private: boolean;
  readonly persist: boolean;
  readonly status: Status;
  /** Why the status is not `"live"`. */
  readonly error: BatonError | null;
  /** Whether this join found the seat that the tab had before a reload, or one that the room kept for its identity. */
  readonly resumed: boolean;
  readonly stats: Stats;

  /** The entity or player with this id. */
  entity(id: number | string): AnyEntity<G> | Player<G> | null;
  /** Returns the entity at once, with its final id. */
  spawn<K extends Key<Kinds<G>>>(kind: K, state?: Kinds<G>[K], options?: SpawnOptions): Entity<Kinds<G>[K], G, K>;
  on<E extends keyof RoomEvents>(event: E, listener: (...args: RoomEvents<G>[E]) => void): Remover;
  /** Runs before each repaint, with every `view` moved to the present. `dt` is in seconds. */
  onFrame(listener: (dt: number) => void): Remover;
  /** Sets the command that each following tick takes. With `once`, adds to the next tick alone. */
  input(command: Partial<Part<G, "input">>, options?: { once?: boolean }): void;
  /** Says up to 500 characters to everyone, this player included. */
  chat(text: string): boolean;
  /** Leader only: starts the countdown. Throws unless enough players are there and all are ready. */
  start(): void;
  /** Leader only. Nobody is ready afterwards. */
  returnToLobby(): void;
  /** Leader only. The player is told the reason and cannot resume. */
  kick(player: Ref, reason?: string): void;
  /** Leader only: merges into the settings. `undefined` removes one. */
  configure(settings: Settings<G>): void;
  /** Leader only. Connections, ids and slots stay. */
  changeScene(scene: string | number): void;
  /** Changes the `link` option. */
  setLink(link?: Link): void;
  /**
   * Frees the seat, after the messages already sent. Resolves when the room is closed. With `keepSeat` it goes as a page
   * does that reloads, and the same join within a few seconds gets the seat back.
   */
  leave(options?: { keepSeat?: boolean }): Promise<void>;
}

/** A game's rules: the default export of a rules.js. Every member is optional. */
export interface Rules<G extends Game = Game> {
  /** Ticks a second. 30 by default. */
  hz?: number;
  /**
   * The version of the state that these rules keep: a whole number, 1 by default. A page whose own rules are of
   * another is closed with `version`.
   */
  version?: number;
  /** Brings a room of the lower version `from` forward, before any other hook. If it throws, the room is refused. */
  migrate?(world: World<G>, from: number): void;
  fields?: Fields<G>;
  /** The furthest back that `asSeenBy` looks, in seconds. 0.5 by default. */
  maxRewind?: number;
  /** What every room of this game has. A join cannot override it. */
  room?: RoomOptions<G>;
  /** The queues that `match` can wait in, by name. Under rules on the relay, a page cannot add to them or change them. */
  queues?: Record<string, Queue>;
  /** What `player.saved` starts as, and what it gets for each key that it lacks. The rules must run on the relay. */
  saved?: Part<G, "saved">;
  /** The players' messages that go on to other players. `chat` always may. */
  relay?: readonly (Key<Messages<G>> | Key<Calls<G>>)[];
  /**
   * The commands that players have as in a room without rules, besides `setReady`, `setName` and the leader's `start`.
   * A function decides every command. `player` is `null` for `"open"`, which is asked before there is one.
   */
  allow?: readonly Grant[] | ((world: World<G>, player: WorldPlayer<G>, ...command: Command<G>) => unknown);
  /** Returning text or `false` refuses the visitor, with the code `refused`. */
  admit?(world: World<G>, visitor: Visitor): string | boolean | undefined | void;
  /** Once, when the room opens. */
  open?(world: World<G>): void;
  /** Once, when the room ends. */
  close?(world: World<G>): void;
  join?(world: World<G>, player: WorldPlayer<G>): void;
  /** The player and its entities are still there, and are cleared away afterwards. */
  leave?(world: World<G>, player: WorldPlayer<G>, reason: BatonError): void;
  away?(world: World<G>, player: WorldPlayer<G>): void;
  back?(world: World<G>, player: WorldPlayer<G>): void;
  /** Applies one command. The authority runs it and the owner predicts with it, so it must be pure. */
  move?(state: Part<G, "player">, input: Readonly<Part<G, "input">>, dt: number, step: Step<G>): void;
  /** After `move`, on the authority alone: the place for shots. */
  input?(world: World<G>, player: WorldPlayer<G>, input: Readonly<Part<G, "input">>): void;
  /** The kinds that `step` may write, spawn and despawn, at most 64. Every page predicts them. */
  predict?: readonly (Key<Kinds<G>> | "player")[];
  /** Advances the predicted kinds by one tick. The authority runs it and each page runs it ahead, so it must be pure. */
  step?(world: StepWorld<G>, dt: number): void;
  /** After `step`, on the authority alone. */
  tick?(world: World<G>, dt: number): void;
  /** A timer from `world.after` is due. */
  timer?(world: World<G>, name: string, payload: any): void;
  phase?(world: World<G>, phase: Phase): void;
  /** A message from your own server, through `/api`. No player can send one. What it returns is the answer. */
  backend?(world: World<G>, name: string, payload: any): unknown;
  /** Returning `false` or throwing kicks the sender. */
  validate?(
    world: World<G>,
    from: WorldPlayer<G>,
    name: string,
    payload: any,
    on: WorldEntity<Loose, G> | null,
  ): unknown;
  /**
   * What it returns answers a call, `false` included. A message that `relay` lists goes on to other players if it
   * returns nothing, or `false` for a `send`. For any other `send`, `false` brings the sender an `error`.
   */
  message?(
    world: World<G>,
    from: WorldPlayer<G>,
    name: string,
    payload: any,
    on: WorldEntity<Loose, G> | null,
  ): unknown;
  /** Asked every tick for every pair. Where it returns `undefined`, the entity's own relevancy decides. */
  relevant?(world: World<G>, player: WorldPlayer<G>, entity: WorldEntity<Loose, G>): boolean | undefined;
}

export interface RoomOptions<G extends Game = Game> {
  maxPlayers?: number;
  minPlayers?: number;
  /** The first settings. */
  settings?: Settings<G>;
  /** The first scene. */
  scene?: string | number;
  /** The `version` that a join must give. */
  version?: string | number;
  /** Keeps each room, and each identity's seat, while nobody is in it. */
  persist?: boolean;
}

/** What a board keeps of a player's scores. With `"lowest"`, low values rank first. */
export type Keep = "highest" | "lowest" | "sum" | "last";

/** A command that players have only if the rules grant it. `"open"` is a password or privacy on a chosen name. */
export type Grant = "setTeam" | "configure" | "changeScene" | "returnToLobby" | "kick" | "open";

/** What a player asks of the room, with its arguments. */
export type Command<G extends Game = Game> =
  | [command: "setReady", ready: boolean]
  | [command: "setName", name: string]
  | [command: "setTeam", team: string | number | null, player: WorldPlayer<G> | null]
  | [command: "start" | "returnToLobby"]
  | [command: "configure", settings: Loose]
  | [command: "changeScene", scene: string]
  | [command: "kick", player: WorldPlayer<G> | null, reason: string]
  | [command: "open", how: { password: boolean; private: boolean }];

/** Who asks to come in. */
export interface Visitor extends Papers, Pick<Seat, "name" | "identity" | "spectator"> {}

/** What a player came with. No other player is sent it. */
interface Papers {
  /** The `data` of its join, or `null`. It is the player's own word. */
  readonly data: any;
  /** All that its signed token says, or `null`. */
  readonly claims: Loose | null;
}

export interface Step<G extends Game = Game> {
  readonly shared: Readonly<Part<G, "shared">>;
  /** True when the owner runs this command again after a correction. */
  readonly replay: boolean;
  /** Fires a message on the avatar, once everywhere: at once for its owner. */
  effect(name: string, payload?: unknown): void;
}

/** The room as `step` sees it. On a page it holds only what that player is sent. */
export interface StepWorld<G extends Game = Game> extends Pick<World<G>, "entity" | "spawn" | "time"> {
  /** By slot. */
  readonly players: readonly StepPlayer<G>[];
  /** Those of every kind, by id. Only the predicted kinds can be changed. */
  readonly entities: readonly AnyWorldEntity<G>[];
  readonly shared: { readonly state: Readonly<Part<G, "shared">> };
  /** The number of this tick, counted from room time 0. */
  readonly tick: number;
  /** Fires a message once for every player: when its page foresees it, or else when the authority tells of it. */
  effect<N extends Key<Messages<G>>>(name: N, payload?: Messages<G>[N]): void;
  /** From 0 up to 1, the same on every page. Players can foresee it, unlike the other hooks' `random`. */
  random(): number;
}

export interface StepPlayer<G extends Game = Game> extends WorldEntity<Part<G, "player">, G>, Seat {
  /** Its command for this tick; `{}` until the first. On a page, another player's is the last one known. */
  readonly input: Readonly<Partial<Part<G, "input">>>;
}

export interface WorldSendOptions extends Omit<SendOptions, "to"> {
  /** `"all"` if it is left out. `null` and `undefined` are nobody. On an avatar, `"others"` leaves out its player. */
  to?: "all" | "others" | "owner" | Ref | null;
}

/** An entity as the rules see it. */
export interface WorldEntity<S = Loose, G extends Game = Game, K = string> extends Writable<S> {
  readonly id: number;
  readonly kind: K;
  readonly key: string | null;
  /** Every field. What a hook assigns to it is written when the hook ends. */
  readonly state: S;
  readonly owner: WorldPlayer<G> | null;
  readonly parent: WorldEntity<Loose, G> | null;
  send<N extends Key<Messages<G>>>(name: N, payload?: Messages<G>[N], options?: WorldSendOptions): void;
}

export interface WorldPlayer<G extends Game = Game> extends WorldEntity<Part<G, "player">, G>, Seat, Papers {
  /**
   * A plain object that follows the player's identity from room to room, and that its owner can read. It is `null` for a
   * spectator, and in a room that persists for an away player whose data another room has.
   */
  saved: Part<G, "saved">;
  setTeam(team: string | number | null): void;
}

export type AnyWorldEntity<G extends Game = Game> = {
  [K in Key<Kinds<G>>]: WorldEntity<Kinds<G>[K], G, K>;
}[Key<Kinds<G>>];

/** An entity as one player was drawing it. */
export interface Seen<E extends { kind: unknown; state: unknown }> {
  readonly id: number;
  readonly kind: E["kind"];
  readonly state: Readonly<E["state"]>;
  /** The entity as it is now, to write to. */
  readonly current: E;
}

/** The room as the rules see it. What they ask of the lobby shows from the next tick. */
export interface World<G extends Game = Game> {
  readonly name: string;
  readonly players: readonly WorldPlayer<G>[];
  readonly entities: readonly AnyWorldEntity<G>[];
  readonly shared: WorldEntity<Part<G, "shared">, G>;
  /** A plain object that no player is sent. Unlike module variables, it survives a new host or a restart. */
  state: Part<G, "state">;
  /** Seconds on the room's clock. It stands still within a tick. */
  readonly time: number;
  readonly phase: Phase;
  readonly scene: string;
  /** The queue that made the room, if one did. */
  readonly queue: string | null;
  /** How many seats the room has. In a queue's room, that is how many players were matched. */
  readonly maxPlayers: number;
  readonly settings: Readonly<Settings<G>>;
  readonly leader: WorldPlayer<G> | null;

  entity(id: unknown): AnyWorldEntity<G> | WorldPlayer<G> | null;
  spawn<K extends Key<Kinds<G>>>(kind: K, state?: Kinds<G>[K], options?: SpawnOptions): WorldEntity<Kinds<G>[K], G, K>;
  send<N extends Key<Messages<G>>>(name: N, payload?: Messages<G>[N], options?: WorldSendOptions): void;
  kick(player: Ref, reason?: string): void;
  /** Ends the room at the end of this tick. Every player is told the reason. */
  close(reason?: string): void;
  /** From 0 up to 1, from the room's seed. */
  random(): number;
  /** Calls the `timer` hook at the first tick after `seconds`. */
  after(seconds: number, name: string, payload?: unknown): void;
  /** Enters a result on a leaderboard, which keeps the highest by default. A player with no identity is on none. */
  score(board: string, player: Ref, value: number, options?: { keep?: Keep }): void;
  /** Sends your own server up to 64 KiB, at least once, when this tick has been saved. */
  post(name: string, payload?: unknown): void;
  /** Everything where that player was drawing it when it sent its latest command or message. */
  asSeenBy(player: Ref): { players: Seen<WorldPlayer<G>>[]; entities: Seen<AnyWorldEntity<G>>[] };
  /** Starts the countdown, whoever is ready. */
  start(): void;
  returnToLobby(): void;
  changeScene(scene: string | number): void;
  configure(settings: Settings<G>): void;
}

// Keeps the helper types above private.
export {};
