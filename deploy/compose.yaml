# Two relays, Valkey, PostgreSQL and a proxy, on http://localhost:8080.
#   docker compose -f deploy/compose.yaml up --build
name: baton

x-relay: &relay
  build: ..
  restart: unless-stopped
  depends_on: [valkey, postgres]
  mem_limit: 512m
  environment:
    BATON_REDIS: redis://valkey:6379
    BATON_DATABASE: postgres://baton:${POSTGRES_PASSWORD:-baton}@postgres/baton
    BATON_ADDRESS_HEADER: X-Forwarded-For

services:
  relay-a:
    <<: *relay
    # Players' UDP goes straight to the relay that has their WebSocket, so each has a port of its own.
    command: [--advertise, relay-a, --webtransport, "8081"]
    ports: ["8081:8081/udp"]

  relay-b:
    <<: *relay
    command: [--advertise, relay-b, --webtransport, "8082"]
    ports: ["8082:8082/udp"]

  valkey:
    image: valkey/valkey:8-alpine
    restart: unless-stopped
    command: [valkey-server, --maxmemory-policy, noeviction]

  # For a game that saves. It has no published port.
  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: baton
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-baton}
    volumes: ["saved:/var/lib/postgresql/data"]

  proxy:
    image: caddy:2-alpine
    restart: unless-stopped
    ports: ["8080:8080"]
    environment:
      SITE: ":8080"
      RELAYS: relay-a:8080 relay-b:8080
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro"]

volumes:
  saved:
