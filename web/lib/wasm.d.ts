// What wasm-bindgen generates from client-wasm/src, as far as the library uses it.
// Unless it says otherwise, a Uint8Array holds one value in the form of codec.js.

import type { Engine, Polled, Session, Transport } from "./session.js";

/** In baton.wasm and baton-predict.wasm. */
export * from "./session.js";

/** Makes a client, in whichever module has been loaded for it. */
export type NewSession = (transport: Transport, secret: Uint8Array, options: Uint8Array) => Session;

export function init(options: { module_or_path: Response | BufferSource }): Promise<unknown>;

/** A room in this page. */
export interface OfflineRoom extends Transport {
  /** The next error in the rules. */
  failure(): string | undefined;
}

/** The core's `Script`: a function from a value to `[result]` or `[null, error]`. */
export interface Callee {
  call(bytes: Uint8Array): Uint8Array;
}

/** What a player needs in order to run a room's rules. */
export interface Runner {
  hostEngine(): Engine;
  offlineRoom(now: number, name: string, seed: number): OfflineRoom;
}

/** The demo's rules, which are Rust and pass for `Rules`; see host/compiled.rs. */
export interface CompiledRules extends Runner {
  compiled: Uint8Array;
  session(...args: ConstructorParameters<typeof Session>): Session;
}

/** In baton-host.wasm. */
export function host(rules: Callee, description: Uint8Array): Engine;
export function offline(
  now: number,
  name: string,
  seed: number,
  rules: Callee | undefined,
  description: Uint8Array,
): OfflineRoom;

/** In baton-host.wasm and baton-predict.wasm. */
export function obey(bytes: Uint8Array): Uint8Array;

/** In baton-test.wasm, with all of the above; see simulator.rs. */
export class Simulator {
  constructor(seed: number);
  isVacant(): boolean;
  open(now: number, rules: Callee | undefined, description: Uint8Array): void;
  restart(now: number, rules: Callee | undefined, description: Uint8Array): void;
  addLink(network: Uint8Array, claims: Uint8Array): number;
  cut(link: number, now: number): void;
  restore(link: number, now: number): void;
  run(now: number, links: number): Uint32Array;
  timeout(): number;
  failure(): string | undefined;
  world(now: number): Uint8Array;
  connect(link: number, now: number): void;
  send(link: number, now: number, message: Uint8Array): void;
  close(link: number, now: number, code: number): void;
  poll(link: number, now: number): Polled;
  code(): number;
  take(): Uint8Array;
}
