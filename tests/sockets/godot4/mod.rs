//! The Godot 4 addon in real, headless Godot. The scripts in `tests/godot4` hold Godot's half of each test.

mod engine;
mod examples;
mod matching;
mod multiplayer_peer;
mod prediction;
mod room;
