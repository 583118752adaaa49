// A room that only ticks, and a queue whose players are too far apart in rating to meet.
/** @type {import("/baton.js").Rules} */
export default {
  hz: 30,
  saved: { elo: 0 },
  queues: { ranked: { players: 8, teams: 2, rating: "elo", wait: 3600 } },
  tick(world) {
    world.shared.add("ticks");
  },
};
