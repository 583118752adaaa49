export default {
  hz: 30,
  fields: { player: { x: { min: -1000, max: 1000, step: 0.25 } } },
  join(world, player) {
    player.set({ x: 0, y: 0 });
  },
  move(state, input, dt) {
    state.x = Math.min(state.x + (input.move?.x ?? 0) * 200 * dt, 100);
  },
  message(world, from) {
    from.set({ y: 50 });
  },
};
