// Colyseus with its default transport: a map of players with two float32 fields, patched every 50 ms.

import { Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const Player = schema({ x: t.float32(), y: t.float32() }, "Player");
const State = schema({ players: t.map(Player) }, "State");

class Game extends Room {
  state = new State();
  patchRate = 50;

  onCreate() {
    this.onMessage("move", (client, { x, y }) => {
      const player = this.state.players.get(client.sessionId);
      if (!player) return;
      player.x = x;
      player.y = y;
    });
    this.onMessage("say", (client, number) => this.broadcast("say", number, { except: client }));
  }

  /** @param {import("@colyseus/core").Client} client */
  onJoin(client) {
    this.state.players.set(client.sessionId, new Player());
  }

  /** @param {import("@colyseus/core").Client} client */
  onLeave(client) {
    this.state.players.delete(client.sessionId);
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("game", Game).filterBy(["room"]);
await server.listen(Number(process.env.PORT), "127.0.0.1");
