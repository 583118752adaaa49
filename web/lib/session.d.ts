// Generated from client-wasm/src/session, where changes belong. After `cargo build`, write it anew with
// BATON_WRITE_TYPES=1 node --test tests/browser/session-types.test.js

type f64 = number;
type u16 = number;
type bool = boolean;
type Option<T> = T | undefined;
type Text = string;
type HeldText = string;
type Bytes = Uint8Array<ArrayBuffer>;
type OwnedBytes = Uint8Array<any>;
type u64 = number;
type Id = number;
type Name = string;
type Names = string[];
type Value = any;
type Label = unknown;
type Target = unknown;
type Fields = Record<string, unknown>;
type FieldPatch = object;
type Failure = object;
type Message = object;
type Relevancy = unknown;
type SendOptions = object;
type SpawnOptions = object;
type Stats = any;

/** What `Session.command` takes and answers. */
export interface Commands {
    /** What the client will say first. */
    hello(): Fields;
    stats(): Stats;
    /** Whether the game finds a player that it has set up: by this seat's secret if it has `played` with that, or by identity. */
    resumed(played: bool): bool;
    setActive(active: bool): void;
    wake(): void;
    leave(): void;
    spawn(kind: Name, state: Fields, options: SpawnOptions): Id;
    despawn(id: Id): void;
    /** Sets the fields in `set`, and removes those that `remove` lists. */
    write(id: Id, set: Fields, remove: Names, teleport: bool): void;
    add(id: Id, field: Name, amount: f64): void;
    /** `patch` has a `field`, and `push` or `set` and `remove`. */
    patch(id: Id, patch: FieldPatch): void;
    /** The authority's newest values, or `null` for an entity that is out of view. */
    confirmed(id: Id): Value;
    /** Answers with the number of the call that the room answers. */
    claim(id: Id): u64;
    give(id: Id, player: Option<Target>): void;
    setParent(id: Id, parent: Option<Target>): void;
    setRelevancy(id: Id, relevancy: Relevancy): void;
    setReplicated(id: Id, replicated: bool): void;
    /** Answers false if the queue to the room is full. */
    send(name: Name, payload: Value, options: SendOptions): bool;
    /** Answers with the call's number. */
    call(name: Name, payload: Value, options: SendOptions, timeout: f64): u64;
    /** Answers a call with `value`, unless there is an `error`. */
    reply(to: Message, value: Value, error: Option<Failure>): void;
    setReady(ready: bool): void;
    setTeam(team: Label): void;
    setName(name: Name): void;
    start(): void;
    returnToLobby(): void;
    changeScene(scene: Label): void;
    configure(settings: Fields): void;
    kick(player: Target, reason: Name): void;
    input(command: Value): void;
    inputOnce(command: Fields): void;
}

/** Runs the rules for a hosting player. Its times are room time. */
export interface Engine {
    /** Takes one piece of work from the room. */
    duty(now: f64, duty: OwnedBytes): void;
    /** The outcome of a tick, if one is due. */
    commit(now: f64): Option<OwnedBytes>;
    /** When the next tick is due. */
    timeout(): f64;
}

/** Takes in the client's events. No method may throw, or call back into the session. */
export interface Listener {
    /** The room's own state changed. `me` is this player's id. */
    room(me: f64, info: Bytes): void;
    /** The status changed. `error` says why, unless it is live. */
    connection(status: Bytes, error: Bytes): void;
    /** A player joined, or its details changed. */
    player(player: Bytes): void;
    left(id: f64, reason: Bytes): void;
    /** An entity was spawned, or else came into view. */
    appeared(id: f64, spawned: bool, meta: Bytes, state: Bytes): void;
    /** An entity was despawned, or else left view. */
    disappeared(id: f64, despawned: bool): void;
    /** An entity's owner, parent or role changed. */
    described(id: f64, meta: Bytes): void;
    changed(id: f64, field: HeldText, value: Bytes): void;
    removed(id: f64, field: HeldText): void;
    message(message: Bytes): void;
    answered(call: f64, value: Bytes): void;
    rejected(call: f64, error: Bytes): void;
    /** The room refused a request, or the rules failed. */
    failed(error: Bytes): void;
    /** The room came back from an older checkpoint. */
    gap(): void;
}

/**
 * What a transport's `poll` found, as it crosses between JavaScript and either module.
 */
export enum Polled {
    /**
     * Nothing has happened.
     */
    Nothing = 0,
    /**
     * The connection is open.
     */
    Open = 1,
    /**
     * A message arrived, which `take` returns.
     */
    Message = 2,
    /**
     * The connection ended with `code`, for the reason that `take` returns.
     */
    Closed = 3,
}

/**
 * One player's client. A `Uint8Array` holds one value in the form of codec.js, and so does a thrown error.
 */
export class Session {
    free(): void;
    /**
     * Takes a list of the name of one of the `Commands` and its arguments, and returns its answer.
     */
    command(now: number, command: Uint8Array | number[]): Uint8Array;
    /**
     * Moves the views to `now`, and returns what has changed in them; see views.rs.
     */
    frame(now: number): Uint8Array;
    hostWith(engine: Engine): void;
    /**
     * `rules` is their description, or `null`.
     */
    constructor(transport: Transport, secret: Uint8Array | number[], options: Uint8Array | number[], rules: Uint8Array | number[]);
    /**
     * Only in baton-predict.wasm. `rules` is the script's description.
     */
    predictWith(script: any, rules: Uint8Array | number[]): void;
    /**
     * Reads and sends what is due.
     */
    pump(now: number): void;
    /**
     * Only in baton-predict.wasm.
     */
    reducePrediction(reduced: boolean): void;
    /**
     * Hands over the events since the last report.
     */
    report(listener: Listener): void;
    suspend(now: number): void;
    /**
     * Room time in milliseconds.
     */
    time(now: number): number;
    /**
     * When to pump if nothing else happens.
     */
    timeout(): number;
    /**
     * Goes on over a transport that stands in front of the present one.
     */
    useTransport(transport: Transport): void;
    wantsHost(): boolean;
}

/** A connection that can be opened again and again: a WebSocket, or the offline room. */
export interface Transport {
    connect(now: f64, room: Option<Text>): void;
    send(now: f64, message: OwnedBytes, reliable: bool): void;
    close(now: f64, code: u16): void;
    poll(now: f64): Polled;
    /** The message or the close reason that `poll` announced. */
    take(): OwnedBytes;
    /** The close code that `poll` announced. */
    code(): u16;
    /** When `poll` will have something even if nothing arrives. */
    timeout(): f64;
    /** Whether a message that is not `reliable` may be lost on this connection. */
    lossy(): bool;
}
