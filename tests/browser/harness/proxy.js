// A TCP proxy on loopback that fails the way networks do.

import { once } from "node:events";
import { connect, createServer } from "node:net";

export async function startProxy(targetPort) {
  const sockets = new Set();
  let state = "open";
  let received = Buffer.alloc(0);

  const server = createServer({ noDelay: true }, (client) => {
    if (state === "cut") return client.destroy();
    const relay = connect({ port: targetPort, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [client, relay],
      [relay, client],
    ]) {
      sockets.add(from);
      from.on("data", (bytes) => to.write(bytes));
      from.on("error", () => {});
      from.on("close", () => {
        sockets.delete(from);
        if (state !== "frozen") to.end();
      });
      if (state === "frozen") from.pause();
    }
    if (state === "holding answers") relay.once("data", () => state === "holding answers" && relay.pause());
    relay.on("data", (bytes) => (received = Buffer.concat([received, bytes]).subarray(-(1 << 20))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();

  const proxy = {
    port,
    url: `http://127.0.0.1:${port}`,
    /** The last megabyte that the relay sent through. */
    received: () => received,
    /** Breaks every connection, and refuses new ones until `restore`. */
    cut() {
      state = "cut";
      for (const socket of sockets) socket.destroy();
    },
    /** Stops forwarding, without closing anything, until `restore`. */
    freeze() {
      state = "frozen";
      for (const socket of sockets) socket.pause();
    },
    /** Lets a new WebSocket open and be heard, but passes nothing more to it until `restore`. */
    holdAnswers() {
      state = "holding answers";
    },
    restore() {
      state = "open";
      for (const socket of sockets) socket.resume();
    },
    async stop() {
      proxy.cut();
      await once(server.close(), "close");
    },
  };
  return proxy;
}
