//! The options that every part takes.

use std::env::current_exe;
use std::path::PathBuf;

use anyhow::Result;
use clap::value_parser;

#[derive(clap::Args)]
pub struct Options {
    /// How often to repeat each trial. The tables give medians
    #[arg(long, global = true, default_value_t = 3, value_parser = value_parser!(u32).range(1..=25))]
    pub rounds: u32,

    /// How long to measure each trial, after its warm-up
    #[arg(long, global = true, default_value_t = 5, value_parser = value_parser!(u64).range(1..=60))]
    pub seconds: u64,

    /// How long each server plays before it is measured, so that a JIT compiler has done its work
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 4, value_parser = value_parser!(u64).range(1..=60))]
    pub warm_up: u64,

    /// Play `games` in this many rooms, in place of each one's own number
    #[arg(long, global = true, value_name = "COUNT", value_parser = value_parser!(u16).range(1..=1000))]
    pub rooms: Option<u16>,

    /// Run only the trials whose title has all of these words, such as "256 baton". Commas separate alternatives
    #[arg(long, global = true, value_name = "WORDS", default_value = "")]
    pub only: String,

    /// A relay to measure in place of this checkout's. `games` and `rules` take several, and compare them
    #[arg(long, global = true, value_name = "FILE")]
    baton: Vec<PathBuf>,

    /// Where to draw the comparison
    #[arg(long, global = true, value_name = "FILE.svg", default_value = "target/performance.svg")]
    pub chart: PathBuf,
}

impl Options {
    /// The relays to measure: at least one.
    pub fn batons(&self) -> Result<Vec<PathBuf>> {
        Ok(if self.baton.is_empty() { vec![current_exe()?.with_file_name("baton")] } else { self.baton.clone() })
    }

    pub fn wants(&self, title: &str) -> bool {
        let title = title.to_lowercase();
        self.only.to_lowercase().split(',').any(|words| words.split_whitespace().all(|word| title.contains(word)))
    }
}
