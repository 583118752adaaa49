// A small shooter. src/bin/baton-shooter.rs and peers/colyseus-shooter.js are the same game.

const FIELD = 1000;
const [SPEED, BULLET_SPEED] = [200, 400];
const BULLET_SECONDS = 1;
const REACH = 16;

const axis = { min: -FIELD, max: 2 * FIELD, step: 0.0625 };
const hidden = /** @type {const} */ ({ audience: "rules" });
const clamp = (/** @type {number} */ n) => Math.max(0, Math.min(FIELD, n));

/** @type {import("/baton.js").Rules} */
export default {
  hz: 30,
  fields: {
    player: { x: axis, y: axis },
    bullet: { x: axis, y: axis, vx: hidden, vy: hidden, by: hidden, until: hidden },
    input: { dx: { normalize: true }, dy: { normalize: true } },
  },

  join(world, player) {
    player.set({ x: world.random() * FIELD, y: world.random() * FIELD, score: 0 });
  },

  move(state, input, dt) {
    state.x = clamp(state.x + input.dx * SPEED * dt);
    state.y = clamp(state.y + input.dy * SPEED * dt);
  },

  input(world, player, { dx, dy, fire }) {
    if (!fire) return;
    const { x, y } = player.state;
    const until = world.time + BULLET_SECONDS;
    world.spawn("bullet", { x, y, vx: dx * BULLET_SPEED, vy: dy * BULLET_SPEED, by: player.id, until });
  },

  tick(world, dt) {
    for (const bullet of world.entities) {
      const { state } = bullet;
      const x = (state.x += state.vx * dt);
      const y = (state.y += state.vy * dt);
      const hit = world.players.some(
        (player) => Math.hypot(player.state.x - x, player.state.y - y) < REACH && player.id !== state.by,
      );
      if (hit) world.entity(state.by)?.add("score", 1);
      if (hit || world.time > state.until) bullet.despawn();
    }
  },
};
