//! `baton replay FILE`: its arguments.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use clap::Args;
use tracing::warn;

use crate::config::Config;
use crate::recording::{self, Playback};

#[derive(Args)]
pub(crate) struct Replay {
    /// A file from --record or from the inspector's Save button
    file: PathBuf,

    /// Show it in your game's page, from this folder, in place of the demo
    #[arg(long, value_name = "DIR", value_parser = crate::flag_parsers::web_folder)]
    web: Option<PathBuf>,

    /// Port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = Config::default().port)]
    port: u16,

    /// Address to listen on. Whoever reaches it can watch and use the controls
    #[arg(long, value_name = "ADDR", default_value_t = Ipv4Addr::LOCALHOST.into(),
        value_parser = crate::flag_parsers::address)]
    host: IpAddr,
}

impl Replay {
    /// Reads the file, and gives the settings of the relay that plays it.
    pub fn load(self) -> Result<(Config, Playback), String> {
        let failed = |error: &dyn std::error::Error| format!("cannot replay {}: {error}", self.file.display());
        let bytes = std::fs::read(&self.file).map_err(|error| failed(&error))?;
        let recording = recording::read(bytes.into()).map_err(|error| failed(&error))?;
        if let Some(line) = recording.cut {
            warn!("the recording is cut short or damaged at line {line}, and plays up to there");
        }
        let config = Config { web: self.web, port: self.port, host: self.host, history: 0, ..Config::default() };
        Ok((config, Playback::new(recording)))
    }
}
