//! What the fuzz targets do with an input. The tests run every file in `seeds/` through the same code,
//! so a finding becomes a test by being copied there.
//!
//! With cargo-fuzz and stable Rust, for the target `room`, `client`, `psnl`, `route`, `checkpoint` or `script`:
//!
//! ```sh
//! mkdir -p fuzz/corpus/room
//! cargo fuzz run -s none --features libfuzzer room fuzz/corpus/room fuzz/seeds/room -- -max_total_time=600 -timeout=10
//! ```

mod checkpoint;
mod client;
mod mutate;
mod psnl;
mod room;
mod route;
mod script;

pub use checkpoint::checkpoint;
pub use client::client;
pub use mutate::Donors;
pub use psnl::psnl;
pub use room::room;
pub use route::route;
pub use script::script;

#[derive(Clone)]
struct NoRules;

impl baton_internal::Rules for NoRules {}

/// The first 40 lines. A line feed is also a tag of the binary encoding, so there it is written as a
/// record separator (30).
fn lines(input: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let line = |line: &[u8]| line.iter().map(|&byte| if byte == 30 { b'\n' } else { byte }).collect();
    input.split(|&byte| byte == b'\n').take(40).map(line)
}

fn seeds(target: &str) -> Vec<Vec<u8>> {
    let folder = std::fs::read_dir(format!("{}/seeds/{target}", env!("CARGO_MANIFEST_DIR")));
    let read = folder.and_then(|files| files.map(|file| std::fs::read(file?.path())).collect());
    read.expect("every target has a folder of seeds")
}

#[cfg(test)]
mod tests {
    fn replay(target: &str, run: fn(&[u8])) {
        let seeds = super::seeds(target);
        assert!(!seeds.is_empty());
        seeds.iter().for_each(|seed| run(seed));
    }

    #[test]
    fn no_seed_harms_a_room_or_its_honest_players() {
        replay("room", super::room);
    }

    #[test]
    fn no_seed_makes_a_client_panic() {
        replay("client", super::client);
    }

    #[test]
    fn no_seed_stops_a_consoles_link() {
        replay("psnl", super::psnl);
    }

    #[test]
    fn no_seed_makes_a_route_lose_or_double_a_message() {
        replay("route", super::route);
    }

    #[test]
    fn no_seed_makes_a_restored_room_panic() {
        replay("checkpoint", super::checkpoint);
    }

    #[test]
    fn no_seed_sets_a_scripts_room_and_its_players_apart() {
        replay("script", super::script);
    }
}
