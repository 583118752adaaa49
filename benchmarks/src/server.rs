//! The servers under test, each a fresh process on loopback.

use std::env::current_exe;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::load::{Load, Protocol};

/// The least that a relay could send of one player's move: two numbers and whose they are.
const FLOOR_BYTES_PER_PLAYER: usize = 12;

const QUIET: [&str; 4] = ["--host", "127.0.0.1", "--log", "warn"];

#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    BatonBinary,
    BatonPlain,
    /// The shooter as linked rules.
    BatonRust,
    Bun,
    /// Messages wait for the next list.
    BunBatching,
    Node,
    Colyseus,
    FloorOnArrival,
    FloorAtTick,
}

impl Server {
    pub fn name(self) -> &'static str {
        match self {
            Self::BatonBinary => "Baton, binary",
            Self::BatonPlain => "Baton, plain",
            Self::BatonRust => "Baton, Rust rules",
            Self::Bun => "Bun",
            Self::BunBatching => "Bun, batching messages",
            Self::Node => "Node ws",
            Self::Colyseus => "Colyseus",
            Self::FloorOnArrival => "Floor",
            Self::FloorAtTick => "Floor, reading at the tick",
        }
    }

    pub fn protocol(self) -> Protocol {
        match self {
            Self::BatonBinary | Self::BatonRust => Protocol::Session,
            Self::BatonPlain | Self::Bun | Self::BunBatching | Self::Node => Protocol::Plain,
            Self::Colyseus => Protocol::Colyseus,
            Self::FloorOnArrival | Self::FloorAtTick => Protocol::Bare,
        }
    }

    /// Starts it on `cores`, and waits until it listens. Only Baton, which is the program `baton`, takes `flags`.
    pub fn start(self, baton: &Path, cores: &str, flags: &[String], load: &Load) -> Result<Running> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", cores]).env("PORT", address.port().to_string()).env("NODE_ENV", "production");
        match self {
            Self::BatonBinary | Self::BatonPlain => command.arg(baton).args(QUIET).args(flags),
            Self::BatonRust => command.arg(baton.with_file_name("baton-shooter")).args(QUIET).args(flags),
            Self::Bun | Self::BunBatching => command
                .arg(peers.join("node_modules/.bin/bun"))
                .arg(peers.join("bun.js"))
                .env("BATCH", if self == Self::BunBatching { "1" } else { "" }),
            Self::Node => command.arg("node").arg(peers.join("node.js")),
            Self::Colyseus if load.steers => command.arg("node").arg(peers.join("colyseus-shooter.js")),
            Self::Colyseus => command.arg("node").arg(peers.join("colyseus.js")),
            Self::FloorOnArrival | Self::FloorAtTick => command
                .arg(current_exe()?)
                .args(["floor", &address.to_string(), &(FLOOR_BYTES_PER_PLAYER * load.players).to_string()])
                .args((self == Self::FloorAtTick).then_some("--at-tick")),
        };
        let mut running =
            Running { child: command.stdout(Stdio::null()).spawn().context("cannot run taskset")?, address };
        for _ in 0..400 {
            if TcpStream::connect(address).is_ok() {
                return Ok(running);
            }
            if let Some(status) = running.child.try_wait()? {
                bail!("{} ended with {status}", self.name());
            }
            sleep(Duration::from_millis(50));
        }
        bail!("{} did not listen within 20 s", self.name())
    }
}

/// A server's process. Dropping it kills it.
pub struct Running {
    child: Child,
    pub address: SocketAddr,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
