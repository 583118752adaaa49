//! One room, played in rounds. Each ends with every replica compared with the room itself.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use baton_client::Join;
use fastrand::Rng;
use tokio::time::sleep;

use crate::chair::{Chair, Weather};
use crate::ledger::Ledger;
use crate::players::{Player, Session};
use crate::protocol::Protocol;
use crate::support::PATIENCE;
use crate::tally::Deed;
use crate::truth::Truth;
use crate::vandal::Vandal;
use crate::venue::Venue;

const FRAME: Duration = Duration::from_millis(50);
/// A console goes to another room if the first ten slots are taken, so it waits while this many seats are.
const CROWDED: usize = 8;

pub struct Table<'a> {
    venue: &'a Venue,
    /// Consoles find the room by its scene, and the others by its code.
    scene: &'a str,
    code: String,
    /// It is there throughout, on a link that never fails. As the first it leads, so no vandal may kick or lock.
    resident: Session,
    chairs: Vec<Chair>,
    ledger: Ledger,
    random: Rng,
}

impl<'a> Table<'a> {
    pub async fn open(venue: &'a Venue, scene: &'a str, mut random: Rng) -> Result<Self> {
        // Quick match, and so a console, comes only to a room that is named by a code.
        let join = Join::create().scene(scene).no_webtransport();
        let resident = Session::new(venue.relay.try_join(join).await?, random.fork());
        let code = resident.room.info().name.clone();
        Ok(Self { venue, scene, code, resident, chairs: Vec::new(), ledger: Ledger::default(), random })
    }

    /// No mishap begins after `end`.
    pub async fn play_round(&mut self, end: Instant) -> Result<()> {
        let storm_ends = end.min(Instant::now() + Duration::from_secs(self.random.u64(20..60)));
        let code = self.code.clone();
        let mut vandal = Vandal::new(self.venue, &code, self.scene, self.random.fork());
        let storm = async {
            loop {
                self.frame(if Instant::now() < storm_ends { Weather::Storm } else { Weather::Clearing }).await?;
            }
        };
        tokio::select! {
            done = vandal.haunt(storm_ends) => done?,
            failure = storm => return failure,
        }
        let clearing = Instant::now();
        while let Err(unsettled) = self.check_settled() {
            ensure!(clearing.elapsed() < 2 * PATIENCE, unsettled);
            self.frame(Weather::Clearing).await?;
        }
        self.audit().await
    }

    async fn frame(&mut self, weather: Weather) -> Result<()> {
        self.fill_chairs().await?;
        self.resident.listen(&mut self.ledger).context("the resident")?;
        ensure!(self.resident.room.stats().reconnects == 0, "the resident lost its connection");
        if weather != Weather::Still {
            self.resident.act(&mut self.ledger).context("the resident")?;
        }
        for chair in &mut self.chairs {
            let outcome = chair.frame(weather, &mut self.ledger, &self.venue.tally);
            outcome.with_context(|| format!("the {:?} player", chair.protocol))?;
        }
        self.chairs.retain(|chair| !chair.is_empty());
        sleep(FRAME).await;
        Ok(())
    }

    /// One newcomer a frame.
    async fn fill_chairs(&mut self) -> Result<()> {
        let is_free = |protocol: &Protocol| self.chairs.iter().all(|chair| chair.protocol != *protocol);
        let may_join = |protocol: &Protocol| *protocol != Protocol::Psnl || self.seats() < CROWDED;
        if let Some(protocol) = Protocol::ALL.into_iter().filter(is_free).find(may_join) {
            let room = if protocol == Protocol::Psnl { self.scene } else { &self.code };
            self.chairs.push(Chair::take(self.venue, protocol, room, self.random.fork()).await?);
        }
        Ok(())
    }

    fn seats(&self) -> usize {
        self.resident.room.players().count()
    }

    /// Every chair has a player who is well, and the seats of all others have been freed.
    fn check_settled(&self) -> Result<()> {
        let (settled, wanted) = (self.chairs.iter().filter(|chair| chair.is_settled()).count(), Protocol::ALL.len());
        ensure!(settled == wanted, "only {settled} of {wanted} players have settled");
        let seats: Vec<_> = self.resident.room.players().collect();
        ensure!(seats.len() == 1 + wanted, "the room does not have exactly these players' seats: {seats:?}");
        Ok(())
    }

    /// State is eventual, so the replicas have some time to agree with the room once nobody acts.
    async fn audit(&mut self) -> Result<()> {
        let started = Instant::now();
        loop {
            for _ in 0..10 {
                self.frame(Weather::Still).await?;
            }
            let truth = Truth::of(&self.venue.relay, &self.code).await?;
            let Err(difference) = self.compare(&truth) else { break };
            ensure!(started.elapsed() < PATIENCE, difference.context(format!("after {PATIENCE:?} of stillness")));
        }
        self.chairs.iter().for_each(|chair| self.venue.tally.add(chair.protocol, Deed::Audit));
        self.ledger.forget_departed();
        Ok(())
    }

    fn compare(&self, truth: &Truth) -> Result<()> {
        let compare = |player: &dyn Player| {
            player.talker().map(|talker| self.ledger.check_heard_all(talker)).transpose()?;
            player.compare(truth)
        };
        self.check_settled()?;
        compare(&self.resident).context("the resident")?;
        for chair in &self.chairs {
            compare(&*chair.player).with_context(|| format!("the {:?} player", chair.protocol))?;
        }
        Ok(())
    }
}
