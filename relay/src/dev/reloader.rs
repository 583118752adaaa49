//! Decides what a save leads to. Rooms take new rules first, and pages reload only when all that they load can run.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::folders::Folders;
use super::pages::Pages;
use super::rules_file::{Loaded, RulesFile};

/// Files count as saved once they have stayed the same for this long: an editor may empty one and then write it.
const SETTLED: Duration = Duration::from_millis(30);
/// A file that never stops changing is waited for so many times.
const WAITS: usize = 10;

/// Between looks at the files, so that a busy neighbour of theirs, such as a log, costs little.
const PAUSE: Duration = Duration::from_millis(10);

/// As a room's rules have, since they are tried here.
const STACK_BYTES: usize = 2 << 20;

/// The way to the thread that reloads.
pub(crate) struct Reloader {
    wake: SyncSender<()>,
    reset: Arc<AtomicBool>,
}

impl Reloader {
    /// Resolves when the rules have been read for the first time, with or without a mistake.
    pub async fn start(games: Vec<RulesFile>, pages: Arc<Pages>) -> io::Result<Self> {
        let ((wake, woken), reset) = (mpsc::sync_channel(1), Arc::new(AtomicBool::new(false)));
        let waker = |wake: SyncSender<()>| move || _ = wake.try_send(());
        let folders = Folders::new(waker(wake.clone()))
            .map_err(|error| io::Error::other(format!("cannot watch files: {error}")))?;
        pages.wake.get_or_init(|| Box::new(waker(wake.clone())));

        let ((loaded, first_load), asked) = (oneshot::channel(), reset.clone());
        thread::Builder::new().name("reloader".into()).stack_size(STACK_BYTES).spawn(move || {
            let mut work = Work { games, pages, owes_reload: false };
            (0..work.games.len()).for_each(|game| work.load_rules(game));
            work.tell_pages();
            let _ = loaded.send(());
            work.run(folders, &woken, &asked);
        })?;
        first_load.await.map_err(io::Error::other)?;
        Ok(Self { wake, reset })
    }

    /// Closes every room, and reloads the pages into new ones.
    pub fn reset(&self) {
        self.reset.store(true, Relaxed);
        let _ = self.wake.try_send(());
    }
}

struct Work {
    games: Vec<RulesFile>,
    pages: Arc<Pages>,
    /// A page that reloaded into a mistake would not join again, and would lose its seat. So this waits for a good save.
    owes_reload: bool,
}

impl Work {
    fn run(&mut self, mut folders: Folders, woken: &Receiver<()>, reset: &AtomicBool) {
        loop {
            let files: Vec<_> = self.games.iter().flat_map(RulesFile::files).chain(self.pages.files()).collect();
            if !folders.cover(&files) {
                woken.recv().expect("`folders` has a sender");
            }
            sleep(PAUSE);
            let (rules_saved, pages_saved) = self.await_saves();
            if reset.swap(false, Relaxed) {
                self.games.iter_mut().for_each(RulesFile::reset);
                self.pages.board.clear_exceptions();
                self.pages.board.take_room_failed();
                // Rules that the old rooms could not take may suit new ones.
                for game in 0..self.games.len() {
                    if rules_saved.contains(&game) || self.games[game].mistake.is_some() {
                        self.load_rules(game);
                    }
                }
                self.owes_reload = true;
            } else if !rules_saved.is_empty() {
                rules_saved.into_iter().for_each(|game| self.load_rules(game));
            } else if pages_saved {
                // It may have been what the page sent that the rules failed on.
                self.pages.board.clear_exceptions();
            }
            self.owes_reload |= pages_saved;
            self.tell_pages();
        }
    }

    /// The games whose rules have changed, and whether a page's files have.
    fn await_saves(&mut self) -> (BTreeSet<usize>, bool) {
        let mut saved = (BTreeSet::new(), false);
        for _ in 0..WAITS {
            let games: Vec<_> = (0..self.games.len()).filter(|&game| self.games[game].has_changed()).collect();
            let pages = self.pages.have_changed();
            if games.is_empty() && !pages {
                break;
            }
            saved.0.extend(games);
            saved.1 |= pages;
            sleep(SETTLED);
        }
        saved
    }

    fn load_rules(&mut self, game: usize) {
        let started = Instant::now();
        let loaded = self.games[game].load();
        match &loaded {
            Ok(Loaded::First(file)) => say(&format!("The rules are {}, and run on the relay.", file.display())),
            Ok(Loaded::Swapped(file)) => {
                say(&format!("Reloaded {} in {} ms.", file.display(), started.elapsed().as_millis()));
            }
            Ok(Loaded::Nothing) | Err(_) => {}
        }
        self.owes_reload |=
            matches!(loaded, Ok(Loaded::First(_))) || (loaded.is_ok() && self.pages.board.take_room_failed());
        self.games[game].mistake = loaded.err();
    }

    fn tell_pages(&mut self) {
        let (board, in_pages) = (&self.pages.board, self.pages.check().err());
        let mistake = self.games.iter().find_map(|game| game.mistake.clone()).or(in_pages);
        if board.set_mistake(mistake.clone()) {
            say(&mistake.as_ref().map_or("The mistake is mended.".into(), |mistake| format!("\n{mistake}\n")));
        }
        if mistake.is_none() && std::mem::take(&mut self.owes_reload) {
            board.reload_pages();
        }
    }
}

/// Nobody reading is no reason to stop.
fn say(text: &str) {
    let _ = writeln!(io::stdout(), "{text}");
}
