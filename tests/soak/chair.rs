//! One player's visit: it joins, plays through mishaps, and leaves or is lost.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::ledger::Ledger;
use crate::path::Path;
use crate::players::{self, Player};
use crate::protocol::Protocol;
use crate::support::PATIENCE;
use crate::tally::{Deed, Tally};
use crate::venue::Venue;

const BETWEEN_MISHAPS_MS: Range<u64> = 2000..10_000;
/// Short of the 8 s after which the relay gives up on a connection.
const SLOW_MS: Range<u64> = 500..5000;
/// To either side of the times at which the client and the relay notice.
const SILENCE_MS: Range<u64> = 500..10_000;
/// Until the relay has given up by itself, which takes longest with a console: 20 s.
const VANISHED_MS: Range<u64> = 21_000..22_000;

/// What the room is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Weather {
    /// Players act, and mishaps begin.
    Storm,
    /// Players act, and mishaps run their course.
    Clearing,
    /// Players only listen.
    Still,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Joining,
    Playing,
    ReadingSlowly,
    /// Its link is down, and it will resume.
    CutOff,
    /// Its link is down for good.
    Lost,
    Leaving,
    Gone,
}

pub struct Chair {
    pub protocol: Protocol,
    pub player: Box<dyn Player>,
    path: Path,
    stage: Stage,
    /// When the stage ends, or must have.
    until: Instant,
    random: Rng,
}

impl Chair {
    pub async fn take(venue: &Venue, protocol: Protocol, room: &str, mut random: Rng) -> Result<Self> {
        let path = Path::to(venue, protocol).await;
        let player = players::connect(protocol, path.address(), room, random.fork()).await?;
        Ok(Self { protocol, player, path, stage: Stage::Joining, until: Instant::now() + PATIENCE, random })
    }

    pub fn is_settled(&self) -> bool {
        self.stage == Stage::Playing && self.player.is_live()
    }

    pub fn is_empty(&self) -> bool {
        self.stage == Stage::Gone
    }

    pub fn frame(&mut self, weather: Weather, ledger: &mut Ledger, tally: &Tally) -> Result<()> {
        // Over UDP, a slow reader is a game that has stalled.
        let stalled =
            self.stage == Stage::ReadingSlowly && matches!(self.protocol, Protocol::Enet | Protocol::WebTransport);
        if !stalled && !matches!(self.stage, Stage::Leaving | Stage::Lost) {
            self.player.listen(ledger)?;
            if weather != Weather::Still {
                self.player.act(ledger)?;
            }
        }
        let due = Instant::now() >= self.until;
        match self.stage {
            Stage::Joining if self.player.is_live() => {
                tally.add(self.protocol, Deed::Join);
                self.enter(Stage::Playing, BETWEEN_MISHAPS_MS);
            }
            Stage::Leaving if self.player.leave(ledger)? => {
                tally.add(self.protocol, Deed::Leave);
                self.stage = Stage::Gone;
            }
            Stage::Joining | Stage::Leaving => ensure!(!due, "it is still {:?} after {PATIENCE:?}", self.stage),
            Stage::Playing if !self.player.is_live() => {
                ensure!(self.until.elapsed() < PATIENCE, "it has not resumed after {PATIENCE:?}");
            }
            Stage::Playing if due && weather == Weather::Storm => self.begin_mishap(ledger, tally),
            // Without a mishap to come, this only keeps the time at which it was last well.
            Stage::Playing if due => self.until = Instant::now(),
            Stage::ReadingSlowly if due => {
                self.path.clog(false);
                self.enter(Stage::Playing, BETWEEN_MISHAPS_MS);
            }
            Stage::CutOff if due => {
                self.path.restore();
                self.enter(Stage::Playing, BETWEEN_MISHAPS_MS);
            }
            Stage::Lost if due => self.stage = Stage::Gone,
            _ => {}
        }
        Ok(())
    }

    fn begin_mishap(&mut self, ledger: &mut Ledger, tally: &Tally) {
        match self.random.u8(..20) {
            0..6 => (self.stage, self.until) = (Stage::Leaving, Instant::now() + PATIENCE),
            6..12 => {
                tally.add(self.protocol, Deed::SlowRead);
                self.path.clog(true);
                self.enter(Stage::ReadingSlowly, SLOW_MS);
            }
            failure => {
                tally.add(self.protocol, Deed::LinkFailure);
                self.path.silence();
                let (lasts, for_good) = match failure {
                    12..16 => (50..300, false),
                    16..19 => (SILENCE_MS, false),
                    _ => (VANISHED_MS, true),
                };
                if for_good || !self.protocol.resumes() {
                    self.player.talker().into_iter().for_each(|talker| ledger.lose(talker));
                    self.enter(Stage::Lost, lasts);
                } else {
                    self.enter(Stage::CutOff, lasts);
                }
            }
        }
    }

    fn enter(&mut self, stage: Stage, for_ms: Range<u64>) {
        (self.stage, self.until) = (stage, Instant::now() + Duration::from_millis(self.random.u64(for_ms)));
    }
}
