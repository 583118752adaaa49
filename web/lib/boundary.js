// Generated from core/internal/src/script/boundary.rs, where changes belong.
// A function's number is its place in its list.

/** @type {(keyof import("./boundary-types").Hooks)[]} */
// prettier-ignore
export const HOOKS = ["move", "open", "close", "admit", "allow", "join", "leave", "away", "back", "phase", "input", "step", "tick", "timer", "validate", "message", "relevant", "migrate", "backend"];

/** @type {(keyof import("./boundary-types").Updates)[]} */
// prettier-ignore
export const UPDATES = ["reset", "time", "room", "entity", "fields", "player", "papers", "gone", "numbers"];

/** @type {(keyof import("./boundary-types").Commands)[]} */
// prettier-ignore
export const COMMANDS = ["assigned", "discard", "set", "add", "patch", "refuse", "spawn", "despawn", "give", "setParent", "setRelevancy", "send", "after", "random", "effect", "blame", "asSeenBy", "kick", "close", "setTeam", "start", "returnToLobby", "changeScene", "configure", "score", "post", "resend"];

// The commands that `allow` can grant.
export const GRANTS = ["setTeam", "configure", "changeScene", "returnToLobby", "kick", "open"];

// The actions of a patch, which core/internal/src/script/patch.rs describes.
export const SET = 0;
export const REMOVE = 1;
export const INSIDE = 2;

// The ids of the shared state and of `world.state`.
export const SHARED = 0;
export const WORLD_STATE = 4294967296;

// The id of a player's saved data is the player's plus this, and its kind is the next.
export const SAVED = 2147483648;
export const SAVED_KIND = "$saved";
