// Compiled by `npm run lint` and never run. Each expected error is a mistake that the types must catch.

import { join, type Rules } from "/baton.js";

interface Tag {
  player: { x: number; it: boolean };
  entities: { ball: { x: number }; door: { open: boolean } };
  shared: { round: number };
  messages: { emote: string };
  calls: { buy: (item: string) => number };
  input: { dx: number };
  state: { secret: number };
}

const rules: Rules<Tag> = {
  fields: { player: { x: { min: 0 } }, door: { open: { initial: true } } },
  move(state, input, dt) {
    state.x += input.dx * dt;
  },
  join(world, player) {
    world.state.secret = world.asSeenBy(player).players[0].state.x;
    // @ts-expect-error: no such field
    player.set({ y: 1 });
  },
};

const room = await join<Tag>("tag", { rules });
room.me.set({ x: 1, it: undefined });
room.onMessage("emote", (text, from) => text.toUpperCase() + from?.name);
room.on("leave", (player, reason) => player.view.x + reason.code);
for (const entity of room.entities) if (entity.kind === "door") entity.set({ open: !entity.state.open });
(await room.call("buy", "hat")).toFixed();

// @ts-expect-error: x is a number
room.me.set({ x: "left" });
// @ts-expect-error: state is written with set
room.me.state.x = 1;
// @ts-expect-error: no such kind
room.spawn("window");
// @ts-expect-error: an emote is text
room.send("emote", 1);
// @ts-expect-error: no such event
room.on("joined", () => {});
// @ts-expect-error: only `me` has it
room.players[0].setReady(true);
// @ts-expect-error: it may be null
room.me.saved.gold;

const untyped = await join("anything", { fields: { ship: { aim: { blend: "angle" } } } });
untyped.spawn("ship", { aim: 1 }).set({ anything: [1] });
untyped.onMessage("any", (payload) => payload.deep.field);
untyped.handle("any", (payload) => payload.deep);
(await untyped.call("any", 1)).field;
untyped.shared.push("any", 1, "two");
untyped.shared.patch("any", { key: undefined });

const { shared } = await join<{ shared: { moves?: number[]; names: Record<string, string> } }>("lists");
shared.push("moves", 1, 2);
shared.patch("moves", { 0: undefined, 1: 5 });
shared.patch("names", { ann: "Ann", bo: undefined });
// @ts-expect-error: a move is a number
shared.push("moves", "e4");
// @ts-expect-error: it is no list
shared.push("names", "Cy");
