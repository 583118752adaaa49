// A UDP proxy on loopback, which can stop carrying either direction.

import { createSocket } from "node:dgram";
import { once } from "node:events";

/** Set its `target` to the relay's UDP port. `up` and `down` say whether each direction works. */
export async function startUdpProxy() {
  const front = createSocket("udp4").bind(0, "127.0.0.1");
  await once(front, "listening");
  const backs = new Map();
  const proxy = {
    port: front.address().port,
    target: 0,
    up: true,
    down: true,
    /** How many datagrams it has dropped. */
    dropped: 0,
    stop: () => [front, ...backs.values()].forEach((socket) => socket.close()),
  };
  front.on("message", (datagram, player) => {
    if (!proxy.up) return void proxy.dropped++;
    if (!backs.has(player.port)) {
      const back = createSocket("udp4").bind(0, "127.0.0.1");
      back.on("message", (answer) => {
        if (!proxy.down) return void proxy.dropped++;
        front.send(answer, player.port, player.address);
      });
      backs.set(player.port, back);
    }
    backs.get(player.port).send(datagram, proxy.target, "127.0.0.1");
  });
  return proxy;
}
