//! The flags of `baton bots`.

use std::time::Duration;

use clap::value_parser;

/// What the bots do.
#[derive(clap::Args, Clone)]
pub struct Plan {
    /// The relay
    #[arg(default_value = "ws://127.0.0.1:9001")]
    pub(crate) url: String,

    /// How many rooms to fill
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = value_parser!(u32).range(1..=100_000))]
    pub(crate) rooms: u32,

    /// Bots in each room
    #[arg(long, value_name = "P", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) players: u32,

    /// How long to measure once all have joined [default: until Ctrl-C]
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub(crate) seconds: Option<Duration>,

    /// The room's name, or with several rooms what their names start with [default: plaza, or bots]
    #[arg(long, value_name = "NAME")]
    pub(crate) room: Option<String>,

    /// Moves a second from each bot
    #[arg(long, value_name = "HZ", default_value_t = 20, value_parser = value_parser!(u32).range(1..=1000))]
    pub(crate) rate: u32,

    /// The rooms' password
    #[arg(long)]
    pub(crate) password: Option<String>,

    /// A signed token, for a relay that requires one
    #[arg(long)]
    pub(crate) token: Option<String>,

    /// Move to WebTransport where the relay offers it, as pages do
    #[arg(long)]
    pub(crate) datagrams: bool,

    /// Print the result as one line of JSON
    #[arg(long)]
    pub json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number")
}

impl Plan {
    pub(crate) fn room_name(&self, index: u32) -> String {
        match self.rooms {
            1 => self.room.as_deref().unwrap_or("plaza").to_owned(),
            _ => format!("{}-{}", self.room.as_deref().unwrap_or("bots"), index + 1),
        }
    }
}
