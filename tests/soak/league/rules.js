// Players walk, shoot and pass gold around. `twin.rs` has the same `step`, to predict with.
const place = { min: 0, max: 1000, step: 1 };

export default {
  fields: { player: { x: place }, shot: { x: place } },
  predict: ["player", "shot"],
  saved: { gold: 100, trades: 0, matches: 0 },
  queues: { doubles: { players: 4, teams: 2 } },

  join(world, player) {
    player.set({ x: 500, stake: 0 });
    if (world.queue) player.saved.matches += 1;
  },
  // What a player has staked is in the room alone until now.
  leave(world, { saved, state }) {
    saved.gold += state.stake;
  },
  step(world) {
    for (const { state, input } of world.players) {
      state.x = Math.min(1000, Math.max(0, state.x + 3 * (Math.sign(input.dx) || 0)));
      if (input.fire === true) world.spawn("shot", { x: 0 });
    }
    for (const shot of world.entities.filter((entity) => entity.kind === "shot")) {
      if (shot.state.x >= 900) shot.despawn();
      else shot.state.x += 50;
    }
  },
  message(world, from, name) {
    const others = world.players.filter((player) => player.name !== "heckler");
    const to = others[Math.floor(world.random() * others.length)];
    if (name === "rob" && to) {
      to.saved.gold -= 1;
      throw new Error("a robbery is undone");
    }
    if (name !== "trade" || from.name === "heckler") return;
    if (from.saved.gold >= 2) {
      from.saved.gold -= 2;
      to.saved.gold += 1;
      from.state.stake += 1;
    }
    from.saved.trades += 1;
    world.score("trades", from, 1, { keep: "sum" });
  },
};
