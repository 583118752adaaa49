// Baton's simulator: a real room and real clients on a virtual clock, over seeded bad links.

import type { AnyWorldEntity, Game, JoinOptions, Link, Room, Rules, Seat, World, WorldPlayer } from "./types.js";

/** Opens a room with no relay. The same options and the same commands give the same run. */
export function simulate<G extends Game = Game>(options?: SimulateOptions<G>): Promise<Simulation<G>>;

export interface SimulateOptions<G extends Game = Game> {
  /** The room runs them, as under `baton --game`, and every player predicts with them. */
  rules?: Rules<G>;
  /** Decides ids, `world.random()` and the fate of every packet. 1 by default. */
  seed?: number;
  /** Every player's link. It is perfect by default. */
  link?: Link;
  /** The rules run on a player's machine instead. */
  hosted?: boolean;
}

type ForRelay =
  | "url"
  | "game"
  | "token"
  | "create"
  | "open"
  | "invite"
  | "inviteBase"
  | "resume"
  | "offline"
  | "transport"
  | "signal";

/** As for `join`. A `link` makes this player's worse than the simulation's. */
export interface SimulatedJoinOptions<G extends Game = Game> extends Omit<JoinOptions<G>, ForRelay | "rules"> {
  /** What this player's signed token would say. Its `sub` is the player's `identity`. */
  claims?: Record<string, unknown>;
  /** This page's own rules: the room's by default, and `null` for none. */
  rules?: Rules<G> | null;
}

/** Time passes only while a test waits for it. An exception in the rules rejects what it is waiting for. */
export interface Simulation<G extends Game = Game> {
  /** The room as its authority holds it, with every field. */
  readonly world: SimulatedWorld<G>;
  /** Joins a player, and runs until it has the room or is refused. */
  join(options?: SimulatedJoinOptions<G>): Promise<Room<G>>;
  /** Lets `seconds` pass. */
  advance(seconds: number): Promise<void>;
  /** Runs until `condition` gives something true, and resolves with that. After `seconds`, 60 by default, it rejects. */
  until<T>(condition: () => T, seconds?: number): Promise<Exclude<T, false | null | undefined>>;
  /** Breaks a player's link, and keeps it down. */
  cut(room: Room<G>): void;
  /** Mends it. The player reconnects by itself. */
  restore(room: Room<G>): void;
  /** Reloads a player's page, which then has the room's present rules. Resolves with its new room, in the same seat. */
  reload(room: Room<G>, options?: Omit<SimulatedJoinOptions<G>, "claims">): Promise<Room<G>>;
  /**
   * Restarts the relay, with other `rules` if they are given. Resolves when every player who is not cut off is back or
   * has been closed, and rejects if the rules cannot take the room.
   */
  restart(options?: { rules?: Rules<any> }): Promise<void>;
}

/** An entity that can only be read. Its `state` is a frozen copy of the present one. */
export type SimulatedEntity<E, G extends Game = Game> = E extends { kind: infer K; state: infer S }
  ? {
      readonly id: number;
      readonly kind: K;
      readonly key: string | null;
      readonly state: Readonly<S>;
      readonly owner: SimulatedPlayer<G> | null;
      readonly parent: SimulatedEntity<AnyWorldEntity<G>, G> | SimulatedPlayer<G> | null;
    }
  : never;

export type SimulatedPlayer<G extends Game = Game> = SimulatedEntity<WorldPlayer<G>, G> & Seat;

/** What the rules can read of their `world`. */
export interface SimulatedWorld<G extends Game = Game> extends Pick<
  World<G>,
  "name" | "time" | "phase" | "scene" | "settings"
> {
  readonly players: readonly SimulatedPlayer<G>[];
  readonly entities: readonly SimulatedEntity<AnyWorldEntity<G>, G>[];
  readonly shared: SimulatedEntity<World<G>["shared"], G>;
  readonly state: Readonly<World<G>["state"]>;
  readonly leader: SimulatedPlayer<G> | null;
  entity(id: unknown): SimulatedEntity<AnyWorldEntity<G>, G> | SimulatedPlayer<G> | null;
}

// Keeps the helper type above private.
export {};
