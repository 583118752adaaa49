// What the relay answers the inspector and the replay page. Times are milliseconds of room time.

export interface Listing {
  game?: string;
  name: string;
  players: number;
  spectators: number;
  mode: string;
  phase: string;
  scene: string;
}

export interface Overview {
  rooms: Listing[];
  ended: { id: number; game: string | null; name: string; length: number }[];
  roomCount: number;
  connections: number;
  counters: [string, number][];
}

/** Totals since the room was first looked at. `in` is what the relay received. */
export interface Flow {
  in: number;
  out: number;
  framesIn: number;
  framesOut: number;
}

export interface Player {
  id: number;
  slot: number;
  name?: string;
  team?: string;
  ready?: boolean;
  spectator?: boolean;
  identity?: string;
  alias?: string | number;
  presence: string;
  rtt: number;
  protocol: string;
  queued: number;
  traffic: Flow | null;
}

export interface Entity {
  id: number;
  kind: string;
  owner?: number;
  parent?: number;
  key?: string;
  x?: number;
  y?: number;
  z?: number;
  reach?: number;
  unseen?: boolean;
  preview?: string;
}

export interface Details {
  id: number;
  kind: string;
  owner: number | null;
  options: Record<string, unknown>;
  fields: { name: string; value: string; declared: Record<string, unknown>; unseen: boolean }[];
  seenBy: number[];
}

export interface Line {
  time: number;
  what: string;
  who: string;
  subject: string;
  to: string | null;
  detail: string | null;
}

export interface Survey {
  time: number;
  info: {
    name: string;
    mode: string;
    phase: string;
    host?: number;
    leader?: number;
    version?: string;
    scene?: string;
    maxPlayers: number;
    locked?: boolean;
    private?: boolean;
    password?: boolean;
    settings?: Record<string, unknown>;
  };
  players: Player[];
  entities: Entity[];
  entityCount: number;
  selected: Details | null;
  /** A row with an empty kind is a message. */
  traffic: (Flow & { rows: { kind: string; name: string; bytes: number; times: number }[] }) | null;
  log: Line[];
  kept: [number, number] | null;
}

export interface ReplayStatus {
  room: string;
  started: string;
  cut: boolean;
  length: number;
  activity: number[];
  position: number;
  paused: boolean;
  speed: number;
}
