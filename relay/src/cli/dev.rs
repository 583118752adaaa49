//! `baton dev [DIR]`: its arguments and its wiring.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;

use super::Outcome;
use super::keyboard::Keyboard;
use super::logging::{Log, LogFlags};
use super::signals::stop_signal;
use crate::config::Config;
use crate::dev::{Pages, Reloader, RulesFile};
use crate::http::Site;
use crate::server::Server;
use crate::{MakeRules, game_flags};

#[derive(Args)]
#[command(mut_arg("port", |arg| arg.help("Port to listen on; 0 picks a free one")))]
#[command(mut_arg("host", |arg| arg.help("Address to listen on. 0.0.0.0 lets in a phone on the same network")))]
#[command(mut_arg("game", |arg| arg.help("The rules, if they are not DIR/rules.ts or DIR/rules.js. Repeat it as NAME=FILE for several games")))]
#[command(mut_arg("web", |arg| arg.help("The folder to serve, if it is not DIR")))]
pub(crate) struct Dev {
    /// The game's folder
    #[arg(default_value = ".", value_parser = crate::flag_parsers::web_folder)]
    dir: PathBuf,

    #[command(flatten)]
    pub log: LogFlags,

    #[command(flatten)]
    config: Config,
}

impl Dev {
    /// Rules that are `linked` stay as they are, and only pages are reloaded.
    #[tokio::main]
    pub(super) async fn run(self, linked: Option<MakeRules>, log: &Log) -> Outcome {
        let Self { dir, mut config, .. } = self;
        let stop = stop_signal()?;
        let mut candidates = Vec::new();
        let games = game_flags::read(&config)?;
        let is_single = games.len() == 1;
        // The reloader reads the rules, so the relay is told only the games' names.
        config.games = games.keys().map(|game| format!("{}=", game.as_str())).collect();
        for (game, file) in games {
            match file {
                _ if linked.is_some() && game.named().is_none() => candidates.push((game, Vec::new())),
                Some(file) if !file.is_file() => return Err(format!("there is no file {}", file.display()).into()),
                Some(file) => candidates.push((game, vec![file])),
                None if is_single => candidates.push((game, vec![dir.join("rules.ts"), dir.join("rules.js")])),
                None => candidates.push((game, Vec::new())),
            }
        }
        config.home.clone_from(&dir);
        config.web.get_or_insert(dir);
        // Pages are told the port, so any free one will do.
        #[cfg(feature = "webtransport")]
        config.webtransport.get_or_insert(crate::webtransport_flags::WebTransportPort::Number(0));
        let pages = Arc::new(Pages::new(Site::new(&config).expect("there is a folder to serve")));
        let (room, has_inspector, local) = (config.room(), config.has_inspector(), config.is_local());

        let mut server = Server::bind(config)?;
        if let Some(rules) = linked {
            server = server.with_rules(rules);
        }
        server.takes_any_game = is_single;
        server.dropped_lines = Some(log.dropped_lines());
        (server.pages, server.on_failure) = (Some(pages.clone().router(local)), pages.board.on_failure());
        let (url, gateways) = (server.url(), server.gateways.banner());
        let inspector = match has_inspector {
            true => format!("The inspector is at {url}/inspect"),
            false => "The inspector is closed, since others can reach this relay. --admin-token opens it.".into(),
        };
        let (admitter, serve) = server.start(stop)?;

        let rooms = admitter.placement.rooms.clone();
        let watch = |(game, files)| RulesFile::new(game, files, rooms.clone(), room.clone(), pages.board.clone());
        let rules = candidates.into_iter().map(watch).collect();
        let reloader = Reloader::start(rules, pages).await?;
        let banner = format!("Baton is running. Open {url}{gateways}\n{inspector}\nPress r to reset the rooms.");
        let _keyboard = Keyboard::listen(move |key| {
            if key.eq_ignore_ascii_case(&b'r') {
                reloader.reset();
                let _ = writeln!(io::stdout(), "Resetting the rooms. {inspector}");
            }
        })?;
        let _ = writeln!(io::stdout(), "{banner}");
        Ok(serve.await?)
    }
}
