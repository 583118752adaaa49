export default {
  move(state, input) {
    state.count = input.count ?? 0;
  },
  message(world, from, name, payload) {
    world.send(name, payload);
  },
};
