// Bun's own WebSocket server, publishing each room's list every 50 ms: the fastest peer known.
// A message is published as it comes, or with BATCH set, goes out with the next list.

/* global Bun */

/** @type {Map<string, Map<unknown, { id: number }>>} */
const rooms = new Map();

const BATCH = !!process.env.BATCH;
/** @type {Map<string, unknown[]>} */
const said = new Map();

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: process.env.PORT,
  fetch(request, server) {
    server.upgrade(request, { data: { room: new URL(request.url).searchParams.get("room") ?? "" } });
  },
  websocket: {
    data: /** @type {{ room: string }} */ ({}),
    open(socket) {
      if (!rooms.has(socket.data.room)) rooms.set(socket.data.room, new Map());
      socket.subscribe(socket.data.room);
    },
    message(socket, text) {
      const { room } = socket.data;
      const message = JSON.parse(String(text));
      if (message.say === undefined) rooms.get(room)?.set(socket, message);
      else if (BATCH) said.set(room, [...(said.get(room) ?? []), message]);
      else socket.publish(room, text);
    },
    close(socket) {
      rooms.get(socket.data.room)?.delete(socket);
    },
  },
});

setInterval(() => {
  for (const [name, players] of rooms) {
    server.publish(name, JSON.stringify([...players.values(), ...(said.get(name) ?? [])]));
  }
  said.clear();
}, 50);
