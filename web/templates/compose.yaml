# `docker compose up --build` serves the game on port 8080. Rooms are kept in a volume, so they outlast a deploy.
services:
  game:
    build: .
    restart: unless-stopped
    ports: ["8080:8080", "8080:8080/udp"]
    environment:
      BATON_WEBTRANSPORT: "on"
    volumes: ["rooms:/state"]

volumes:
  rooms:
