// Queues of each kind. A player sets its own rating with a message, which no real game would allow.
export default {
  room: { maxPlayers: 3 },
  saved: { elo: 1000 },
  queues: {
    duel: { players: 2 },
    doubles: { players: 4, teams: 2 },
    ranked: { players: 2, rating: "elo", wait: 3600 },
    widening: { players: 2, rating: "elo", gap: 500, wait: 0.5 },
    crowd: { players: 8, teams: ["red", "blue"], minPlayers: 2, wait: 0.5 },
  },
  open(world) {
    world.shared.set({ queue: world.queue });
  },
  join(world, player) {
    player.set({ teamAtJoin: player.team });
  },
  message(world, from, name, elo) {
    from.saved.elo = elo;
    world.score("elo", from, elo);
  },
};
