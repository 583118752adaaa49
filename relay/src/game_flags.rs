//! What the `--game` flags say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::names::GameName;

/// Each game's rules file, if it has one. The game without a name is always there.
pub(crate) fn read(config: &Config) -> Result<BTreeMap<GameName, Option<PathBuf>>, String> {
    let mut games = BTreeMap::new();
    #[cfg(feature = "script")]
    games.extend(config.game.clone().map(|file| (GameName::default(), Some(file))));
    for flag in &config.games {
        for (name, file) in games_in(flag)? {
            if games.insert(name.clone(), file).is_some() {
                return Err(name.named().map_or_else(
                    || "several games need names: give each as --game NAME=FILE".into(),
                    |name| format!("--game names {name} twice"),
                ));
            }
        }
    }
    games.entry(GameName::default()).or_default();
    Ok(games)
}

/// A variable cannot be repeated, so one value may list several games with commas.
fn games_in(flag: &str) -> Result<Vec<(GameName, Option<PathBuf>)>, String> {
    if !flag.contains('=') || Path::new(flag).is_file() {
        return Ok(vec![(GameName::default(), Some(flag.into()))]);
    }
    let listed = flag.split(',').map(crate::trim).filter(|part| !part.is_empty());
    let parts = if listed.clone().all(|part| part.contains('=')) { listed.collect() } else { vec![flag] };
    let game = |(name, file): (&str, &str)| {
        let name = GameName::parse(name).map_err(|error| format!("--game {flag}: {}", error.message))?;
        Ok((name, Some(crate::trim(file)).filter(|file| !file.is_empty()).map(PathBuf::from)))
    };
    parts.into_iter().filter_map(|part| part.split_once('=')).map(game).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn games(flags: &[&str]) -> Result<String, String> {
        let games = read(&Config { games: flags.iter().map(|&flag| flag.into()).collect(), ..Config::default() })?;
        let show = |(name, file): (GameName, Option<PathBuf>)| {
            format!("[{}:{}]", name.as_str(), file.unwrap_or_default().display())
        };
        Ok(games.into_iter().map(show).collect())
    }

    #[test]
    fn games_are_read_as_people_type_them() {
        assert_eq!(games(&[]).unwrap(), "[:]");
        assert_eq!(games(&["a,b.js"]).unwrap(), "[:a,b.js]");
        assert_eq!(games(&["rules.js", "Go=x,y.js"]).unwrap(), "[:rules.js][go:x,y.js]");
        assert_eq!(games(&["go = go.js, draw=,"]).unwrap(), "[:][draw:][go:go.js]");
    }

    #[test]
    fn a_mistake_is_named() {
        assert!(games(&["a.js", "b.js"]).unwrap_err().contains("need names"));
        assert!(games(&["go=a.js", "GO=b.js"]).unwrap_err().contains("go twice"));
        assert!(games(&["my game=a.js"]).unwrap_err().contains("a game's name"));
    }
}
