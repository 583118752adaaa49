FROM rust:1.95-slim-trixie AS tools
RUN rustup target add wasm32-unknown-unknown && cargo install --locked cargo-chef@0.1.78
WORKDIR /src

# The recipe holds only the manifests, so the layer that builds the dependencies outlasts any other edit.
FROM tools AS recipe
COPY . .
RUN cargo chef prepare --recipe-path /recipe.json

FROM tools AS build
ENV CARGO_PROFILE_RELEASE_STRIP=true
COPY --from=recipe /recipe.json /recipe.json
RUN cargo chef cook --release --locked --package baton-relay --recipe-path /recipe.json
COPY . .
RUN cargo build --release --locked --package baton-relay && mkdir -p game && mkdir -m 700 /state

# The page and the JS library are inside the binary, so it needs only libc and certificates.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /src/target/release/baton /usr/local/bin/baton
# Your own files, if there is a game/ folder: set BATON_WEB=/game and BATON_GAME=/game/rules.js.
COPY --from=build /src/game /game
# For BATON_STATE=/state: rooms and the SQLite database. A new volume that is mounted here takes this folder's owner.
COPY --from=build --chown=65532:65532 /state /state
# With PORT set, the relay listens on every interface. A platform's own value replaces this one.
ENV PORT=8080
EXPOSE 8080 8080/udp
ENTRYPOINT ["/usr/local/bin/baton"]
