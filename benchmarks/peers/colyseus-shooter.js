// The game of rules/shooter.js as a Colyseus room: inputs queue up, and a fixed step applies them.

import { Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const HZ = 30;
const FIELD = 1000;
const [SPEED, BULLET_SPEED] = [200, 400];
const BULLET_SECONDS = 1;
const REACH = 16;

const axis = () => t.quantized({ min: -FIELD, max: 2 * FIELD });
const Player = schema({ x: axis(), y: axis(), score: t.uint16() }, "Player");
const Bullet = schema({ x: axis(), y: axis() }, "Bullet");
const State = schema({ players: t.map(Player), bullets: t.map(Bullet) }, "State");

const clamp = (/** @type {number} */ n) => Math.max(0, Math.min(FIELD, n));

class Shooter extends Room {
  state = new State();
  /** @type {{ by: string, dx: number, dy: number, fire: boolean }[]} */
  queue = [];
  /**
   * What players are not sent of each bullet.
   * @type {Map<string, { vx: number, vy: number, by: string, until: number }>}
   */
  flights = new Map();
  fired = 0;
  time = 0;

  onCreate() {
    this.onMessage("input", (client, { dx, dy, fire }) => this.queue.push({ by: client.sessionId, dx, dy, fire }));
    this.setFixedTimestep(({ dt }) => {
      this.time += dt;
      this.steer(dt);
      this.fly(dt);
      this.broadcastPatch();
    }, HZ);
    // On a timer of its own, a patch would hold each step's result back.
    this.patchRate = null;
  }

  /** @param {number} dt */
  steer(dt) {
    for (const { by, dx, dy, fire } of this.queue.splice(0)) {
      const player = this.state.players.get(by);
      if (!player) continue;
      const scale = 1 / Math.max(1, Math.hypot(dx, dy));
      player.x = clamp(player.x + dx * scale * SPEED * dt);
      player.y = clamp(player.y + dy * scale * SPEED * dt);
      if (!fire) continue;
      const [id, speed] = [String(this.fired++), scale * BULLET_SPEED];
      this.state.bullets.set(id, new Bullet({ x: player.x, y: player.y }));
      this.flights.set(id, { vx: dx * speed, vy: dy * speed, by, until: this.time + BULLET_SECONDS });
    }
  }

  /** @param {number} dt */
  fly(dt) {
    for (const [id, { vx, vy, by, until }] of this.flights) {
      const bullet = this.state.bullets.get(id);
      if (!bullet) continue;
      const x = (bullet.x += vx * dt);
      const y = (bullet.y += vy * dt);
      let hit = false;
      this.state.players.forEach((player, key) => {
        hit ||= Math.hypot(player.x - x, player.y - y) < REACH && key !== by;
      });
      const shooter = hit ? this.state.players.get(by) : undefined;
      if (shooter) shooter.score++;
      if (!hit && this.time <= until) continue;
      this.state.bullets.delete(id);
      this.flights.delete(id);
    }
  }

  /** @param {import("@colyseus/core").Client} client */
  onJoin(client) {
    const [x, y] = [Math.random() * FIELD, Math.random() * FIELD];
    this.state.players.set(client.sessionId, new Player({ x, y, score: 0 }));
  }

  /** @param {import("@colyseus/core").Client} client */
  onLeave(client) {
    this.state.players.delete(client.sessionId);
  }
}

const server = new Server({ transport: new WebSocketTransport(), greet: false });
server.define("game", Shooter).filterBy(["room"]);
await server.listen(Number(process.env.PORT), "127.0.0.1");
