//! Everything an operator can set. Each field is a flag of the `baton` command.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use baton_internal::{Limits, RoomConfig, Secret};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Command, FromArgMatches};

use crate::flag_parsers::{address, between, duration, header_name, positive, secret, web_folder};

/// A relay's settings. Start from [`Config::default`] and change what you need.
#[derive(Args, Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Port to listen on; 0 picks a free one. $PORT replaces the default
    #[arg(long, value_name = "N", default_value_t = 9001)]
    pub port: u16,

    /// Address that every listener binds. The default is 0.0.0.0 when $PORT is set
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into(), value_parser = address)]
    pub host: IpAddr,

    /// Average gap between state frames to a busy peer
    #[arg(long, value_name = "MS", default_value_t = 16, value_parser = between::<u32>(0, 1000))]
    pub send_interval: u32,

    /// Run the rules in this JavaScript or TypeScript file, with what it imports, in every room. Repeat it as NAME=FILE
    /// for several games, or as NAME= for one without rules
    #[arg(id = "game", long = "game", value_name = "[NAME=]FILE")]
    pub games: Vec<String>,

    /// The rules of the game without a name, as a `--game FILE` among [`games`](Self::games) gives them.
    #[cfg(feature = "script")]
    #[arg(skip)]
    pub game: Option<PathBuf>,

    /// Serve your game's files from this folder, in place of the demo
    #[arg(long, value_name = "DIR", value_parser = web_folder)]
    pub web: Option<PathBuf>,

    /// Also take sessions over ENet, on this UDP port [default port: 9999]
    #[cfg(feature = "enet")]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "9999")]
    pub enet: Option<u16>,

    /// Also take PlayStations: raw on this TCP port, and PCSX-Redux on the next [default port: 6699]
    #[cfg(feature = "psnl")]
    #[arg(long, value_name = "PORT", num_args = 0..=1, default_missing_value = "6699")]
    pub psnl: Option<u16>,

    /// Move players to WebTransport where that works, on this UDP port [default port: the number of --port]
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "PORT", num_args = 0..=1, default_missing_value = "on",
        value_parser = crate::webtransport_flags::port)]
    pub webtransport: Option<crate::webtransport_flags::WebTransportPort>,

    /// Address or name that the UDP port binds, if it is not --host
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "HOST")]
    pub webtransport_host: Option<String>,

    /// Where players reach the UDP port, if not at their WebSocket's host and the port's own number
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "HOST[:PORT]",
        value_parser = crate::webtransport_flags::address)]
    pub webtransport_address: Option<(Option<String>, Option<u16>)>,

    /// A PEM certificate chain, in place of the relay's own certificate
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "FILE")]
    pub webtransport_cert: Option<PathBuf>,

    /// Its private key, if that is in another file
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "FILE")]
    pub webtransport_key: Option<PathBuf>,

    /// How often the certificate is made anew, or its files are read again; at most 1d
    #[cfg(feature = "webtransport")]
    #[arg(long, help_heading = WEBTRANSPORT, value_name = "TIME", default_value = "1h",
        value_parser = crate::webtransport_flags::renewal)]
    pub webtransport_renew: Duration,

    /// Admit only players with a JWT signed with this secret of at least 32 characters
    #[arg(long, value_name = "SECRET", value_parser = secret)]
    pub auth_secret: Option<Secret>,

    /// Admit only players with a JWT signed by a key in this JSON Web Key Set
    #[arg(long, value_name = "FILE|URL", value_parser = NonEmptyStringValueParser::new())]
    pub auth_keys: Option<String>,

    /// The `aud` that a token must have. Without it, a token must have none. Repeat it or use commas
    #[arg(long, value_name = "AUDIENCE", value_delimiter = ',')]
    pub auth_audience: Vec<String>,

    /// The `iss` that a token must have. Repeat it or use commas
    #[arg(long, value_name = "ISSUER", value_delimiter = ',')]
    pub auth_issuer: Vec<String>,

    /// Admit browsers only from these pages and the relay's own, such as https://*.example.com. Repeat it or use commas
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    pub allow_origin: Vec<String>,

    /// Open /inspect and /api to whoever has this token. Without it the inspector works only on loopback
    #[arg(long, help_heading = INSPECTOR, value_name = "TOKEN", value_parser = secret)]
    pub admin_token: Option<Secret>,

    /// Record every room to a file in this folder, for `baton replay`
    #[arg(long, help_heading = INSPECTOR, value_name = "DIR")]
    pub record: Option<PathBuf>,

    /// Size of all recordings in that folder. The oldest are deleted to stay within it
    #[arg(long, help_heading = INSPECTOR, value_name = "BYTES", default_value_t = 1 << 30,
        value_parser = between::<u64>(16 << 10, 1 << 60))]
    pub max_record_bytes: u64,

    /// How far back the inspector can scrub; 0 keeps nothing
    #[arg(long, help_heading = INSPECTOR, value_name = "SECONDS", default_value_t = 300)]
    pub history: u32,

    /// Rooms at a time that keep a history from their start. Others start theirs when first inspected
    #[arg(long, help_heading = INSPECTOR, value_name = "N", default_value_t = 4,
        value_parser = between::<usize>(0, 1000))]
    pub history_rooms: usize,

    /// Memory for all rooms' histories together
    #[arg(long, help_heading = INSPECTOR, value_name = "BYTES", default_value_t = 64 << 20,
        value_parser = positive::<usize>())]
    pub max_history_bytes: usize,

    /// Keep rooms in this folder, so that they survive a restart
    #[arg(long, help_heading = RESTARTS, value_name = "DIR")]
    pub state: Option<PathBuf>,

    /// Keep rooms in Redis or Valkey, and act as one with every relay that uses it
    #[cfg(feature = "redis")]
    #[arg(long, help_heading = RESTARTS, value_name = "URL", value_parser = secret)]
    pub redis: Option<Secret>,

    /// What every key and channel in Redis starts with
    #[cfg(feature = "redis")]
    #[arg(long, help_heading = RESTARTS, value_name = "PREFIX", default_value = "baton:")]
    pub redis_prefix: String,

    /// Accept any certificate from a rediss:// server, such as Heroku's self-signed one
    #[cfg(feature = "redis")]
    #[arg(long, help_heading = RESTARTS)]
    pub redis_insecure: bool,

    /// Private address at which other relays reach this one directly, rather than through Redis
    #[cfg(feature = "redis")]
    #[arg(long, help_heading = RESTARTS, value_name = "HOST[:PORT]")]
    pub advertise: Option<String>,

    /// How long a relay that has gone silent keeps its rooms. Give every relay the same
    #[cfg(feature = "redis")]
    #[arg(long, help_heading = RESTARTS, value_name = "MS", default_value_t = 4000,
        value_parser = between::<u32>(500, 60_000))]
    pub lease: u32,

    /// Time between a room's checkpoints: about what a crash can lose
    #[arg(long, help_heading = RESTARTS, value_name = "MS", default_value_t = 5000,
        value_parser = between::<u32>(50, 3_600_000))]
    pub checkpoint_interval: u32,

    /// How long a checkpoint waits for somebody to come back
    #[arg(long, help_heading = RESTARTS, value_name = "MS", default_value_t = 600_000, value_parser = positive::<u32>())]
    pub keep_checkpoint: u32,

    /// Keep saved data, scores and sleeping rooms at this postgres: or sqlite: URL [default: a SQLite file under --state]
    #[cfg(feature = "database")]
    #[arg(long, help_heading = LASTING, value_name = "URL", value_parser = secret)]
    pub database: Option<Secret>,

    /// How long a room that persists, and each seat in it, waits for somebody to come back, such as 12h or 90d
    #[arg(long, help_heading = LASTING, value_name = "TIME", default_value = "30d", value_parser = duration)]
    pub keep_room: Duration,

    /// Rooms that persist, asleep or awake
    #[arg(long, help_heading = LASTING, value_name = "N", default_value_t = 1_000_000, value_parser = positive::<u32>())]
    pub max_sleeping_rooms: u32,

    /// Their size in all
    #[arg(long, help_heading = LASTING, value_name = "BYTES", default_value_t = 4 << 30,
        value_parser = between::<u64>(1, 1 << 60))]
    pub max_sleeping_bytes: u64,

    /// Those of them that were opened from one public address
    #[arg(long, help_heading = LASTING, value_name = "N", default_value_t = 256, value_parser = positive::<u32>())]
    pub max_address_sleeping_rooms: u32,

    /// The size of those
    #[arg(long, help_heading = LASTING, value_name = "BYTES", default_value_t = 64 << 20,
        value_parser = between::<u64>(1, 1 << 60))]
    pub max_address_sleeping_bytes: u64,

    /// Deliver what the rules post to this URL, at least once
    #[cfg(feature = "database")]
    #[arg(long, help_heading = LASTING, value_name = "URL", value_parser = secret)]
    pub webhook: Option<Secret>,

    /// Sign each post with this secret, as Standard Webhooks says
    #[cfg(feature = "database")]
    #[arg(long, help_heading = LASTING, value_name = "SECRET", value_parser = secret)]
    pub webhook_secret: Option<Secret>,

    /// Posts that wait for your server, above which `world.post` throws
    #[arg(long, help_heading = LASTING, value_name = "N", default_value_t = 100_000, value_parser = positive::<u32>())]
    pub max_posts: u32,

    /// Set where `$PORT` is. A database is then kept only where a flag says.
    #[arg(skip)]
    pub(crate) disk_may_be_wiped: bool,

    /// Where a developer's `.baton` folder is, if not in the working folder.
    #[arg(skip)]
    #[cfg_attr(not(feature = "database"), allow(dead_code))]
    pub(crate) home: PathBuf,

    /// Header in which your proxy gives the client's address, such as X-Forwarded-For
    #[arg(long, value_name = "NAME", value_parser = header_name)]
    pub address_header: Option<String>,

    /// Connections from one public address, and seats held from it
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 256, value_parser = positive::<usize>())]
    pub max_address_connections: usize,

    /// Resident memory at which joins are refused [default: 80% of the container's limit]
    #[arg(long, help_heading = LIMITS, value_name = "MIB", value_parser = positive::<u64>())]
    pub max_memory: Option<u64>,

    /// Size of one message from a peer
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", default_value_t = core().message_bytes,
        value_parser = between::<usize>(1024, 64 << 20))]
    pub max_message_bytes: usize,

    /// Levels of nesting in a value
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().nesting,
        value_parser = between::<usize>(1, 64))]
    pub max_nesting: usize,

    /// Messages a second from one peer
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().messages_per_second,
        value_parser = positive::<u32>())]
    pub max_message_rate: u32,

    /// Bytes of work a second that one player may cause, above which its requests wait
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", default_value_t = core().work_bytes_per_second,
        value_parser = positive::<usize>())]
    pub max_work_rate: usize,

    /// Fields per entity
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().fields,
        value_parser = positive::<usize>())]
    pub max_fields: usize,

    /// Entities per room
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().entities,
        value_parser = positive::<usize>())]
    pub max_entities: usize,

    /// State per room
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", default_value_t = core().state_bytes,
        value_parser = positive::<usize>())]
    pub max_state_bytes: usize,

    /// Players in a room that asks for no number of its own
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().players,
        value_parser = positive::<u32>())]
    pub default_players: u32,

    /// The most players that a room may ask for
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().max_players,
        value_parser = positive::<u32>())]
    pub max_players: u32,

    /// Spectators per room, plain connections without a player included
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().spectators,
        value_parser = positive::<usize>())]
    pub max_spectators: usize,

    /// Rooms on this relay
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 10_000, value_parser = positive::<usize>())]
    pub max_rooms: usize,

    /// Connections to this relay
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 20_000,
        value_parser = between::<usize>(1, 1 << 24))]
    pub max_connections: usize,

    /// Reliable events waiting for one peer
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", default_value_t = core().backlog_bytes,
        value_parser = positive::<usize>())]
    pub max_backlog_bytes: usize,

    /// How long a peer may leave a full backlog unread before it loses its seat
    #[arg(long, help_heading = LIMITS, value_name = "MS", default_value_t = core().backlog_time as u32)]
    pub max_backlog_time: u32,

    /// Size of a plain list. Godot takes no more than the default
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", default_value_t = core().list_bytes,
        value_parser = positive::<usize>())]
    pub max_list_bytes: usize,

    /// Ids per plain connection
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = core().plain_ids,
        value_parser = positive::<usize>())]
    pub max_plain_ids: usize,

    /// Bytes a second to each session peer [default: what its link takes]
    #[arg(long, help_heading = LIMITS, value_name = "BYTES", value_parser = positive::<u32>())]
    pub max_peer_bandwidth: Option<u32>,

    /// Wrong passwords a minute, per room and address
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 10, value_parser = positive::<u32>())]
    pub max_password_guesses: u32,

    /// Different room codes that one public address may try in a minute
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 60, value_parser = positive::<usize>())]
    pub max_code_guesses: usize,

    /// Players from one public address who wait in a game's queues
    #[arg(long, help_heading = LIMITS, value_name = "N", default_value_t = 64, value_parser = positive::<usize>())]
    pub max_address_waiting: usize,

    /// Time for a matched player to join, after which the others go back to the head of their queue
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = 5000, value_parser = between::<u32>(100, 12_000))]
    pub match_timeout: u32,

    /// Time for a connection to send its HTTP request, and then its hello
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = 10_000, value_parser = positive::<u32>())]
    pub handshake_timeout: u32,

    /// Silence after which a peer is pinged
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = core().ping_after as u32,
        value_parser = positive::<u32>())]
    pub ping_after: u32,

    /// Silence after which a player is lagging
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = core().lagging_after as u32,
        value_parser = positive::<u32>())]
    pub lagging_after: u32,

    /// Silence after which a player is away and its connection is closed
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = core().away_after as u32,
        value_parser = positive::<u32>())]
    pub away_after: u32,

    /// How long an away player keeps its seat
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = core().seat_kept as u32)]
    pub keep_seat: u32,

    /// The same after a clean close: enough for a page to reload
    #[arg(long, help_heading = SILENCE, value_name = "MS", default_value_t = core().seat_kept_after_close as u32)]
    pub keep_seat_after_close: u32,
}

const INSPECTOR: &str = "Inspector and recorder";
const LASTING: &str = "Saved data and rooms that sleep";
const LIMITS: &str = "Limits";
const RESTARTS: &str = "Restarts and many relays";
const SILENCE: &str = "Silence";
#[cfg(feature = "webtransport")]
const WEBTRANSPORT: &str = "WebTransport";

impl Default for Config {
    /// The flags' defaults. The environment is not read.
    fn default() -> Self {
        let matches = Self::augment_args(Command::new("baton")).get_matches_from(["baton"]);
        Self::from_arg_matches(&matches).expect("every flag has a default")
    }
}

impl Config {
    /// How long a checkpoint lasts after its last write. That of a live room must see the next one.
    pub(crate) fn checkpoint_lifetime(&self) -> Duration {
        Duration::from_millis(u64::from(self.keep_checkpoint).max(2 * u64::from(self.checkpoint_interval)))
    }

    /// Whether only this machine reaches the relay. One that has been told of a proxy is not local, wherever it listens.
    pub(crate) fn is_local(&self) -> bool {
        self.host.to_canonical().is_loopback() && self.address_header.is_none()
    }

    pub(crate) fn is_in_cluster(&self) -> bool {
        #[cfg(feature = "redis")]
        return self.redis.is_some();
        #[cfg(not(feature = "redis"))]
        false
    }

    /// Whether anybody at all can open the inspector.
    pub(crate) fn has_inspector(&self) -> bool {
        self.admin_token.is_some() || self.is_local()
    }

    pub(crate) fn room(&self) -> RoomConfig {
        let mut room = RoomConfig::default();
        (room.limits, room.send_interval) = (self.room_limits(), self.send_interval.into());
        room
    }

    fn room_limits(&self) -> Limits {
        let mut limits = core();
        let is_stored = self.state.is_some() || self.is_in_cluster();
        limits.checkpoint_kept = is_stored.then(|| self.checkpoint_lifetime().as_secs_f64() * 1000.0);
        limits.room_kept = self.keep_room.as_millis() as f64;
        limits.message_bytes = self.max_message_bytes;
        limits.nesting = self.max_nesting;
        limits.messages_per_second = self.max_message_rate;
        limits.work_bytes_per_second = self.max_work_rate;
        limits.fields = self.max_fields;
        limits.entities = self.max_entities;
        limits.state_bytes = self.max_state_bytes;
        limits.players = self.default_players.min(self.max_players);
        limits.max_players = self.max_players;
        limits.spectators = self.max_spectators;
        limits.backlog_bytes = self.max_backlog_bytes;
        limits.backlog_time = self.max_backlog_time.into();
        limits.list_bytes = self.max_list_bytes;
        limits.plain_ids = self.max_plain_ids;
        limits.peer_bytes_per_second = self.max_peer_bandwidth;
        limits.ping_after = self.ping_after.into();
        limits.lagging_after = self.lagging_after.into();
        limits.away_after = self.away_after.into();
        limits.seat_kept = self.keep_seat.into();
        limits.seat_kept_after_close = self.keep_seat_after_close.into();
        limits
    }
}

fn core() -> Limits {
    Limits::default()
}
