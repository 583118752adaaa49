//! A league's seasons. In each, the members play in their lobbies, queue, and play in their matches.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use tokio::time::sleep;

use super::heckler;
use super::member::Member;
use crate::players::check_same;
use crate::support::PATIENCE;

const GAME: &str = "league";
/// A slow machine is not to count as a player who does not come.
pub const FLAGS: [&str; 4] =
    ["--game", concat!("league=", env!("CARGO_MANIFEST_DIR"), "/soak/league/rules.js"), "--match-timeout", "12000"];

/// Each has two members. The others meet in the last lobby, and queue alone.
pub const PARTIES: usize = 2;
const LOBBIES: [&str; PARTIES + 1] = ["first party", "second party", "square"];
const MEMBERS: usize = 8;
/// As `rules.js` has them.
const MATCH_SIZE: usize = 4;
const GOLD_EACH: f64 = 100.0;

const FRAME: Duration = Duration::from_millis(50);
const PLAY_MS: std::ops::Range<u64> = 2000..7000;

fn lobby_of(member: usize) -> &'static str {
    LOBBIES[PARTIES.min(member / 2)]
}

struct League<'a> {
    url: &'a str,
    members: Vec<Member>,
    matches_each: u32,
    heckles: u32,
    random: Rng,
}

/// Plays seasons on the relay or the cluster at `url` until `end`.
pub async fn play(place: &str, url: &str, end: Instant, mut random: Rng) -> Result<()> {
    let members = (0..MEMBERS).map(|number| Member::new(url, GAME, lobby_of(number), number, random.fork()));
    let mut league = League { url, members: members.collect::<Result<_>>()?, matches_each: 0, heckles: 0, random };
    while Instant::now() < end {
        let season = league.matches_each + 1;
        league.play_season().await.with_context(|| format!("in season {season} on {place}"))?;
    }
    let League { members, matches_each, heckles, .. } = league;
    let sum = |count: fn(&Member) -> u32| members.iter().map(count).sum::<u32>();
    let (trades, frames_ahead) = (sum(|member| member.trades), sum(|member| member.frames_ahead));
    println!("{place}: {matches_each} seasons, {trades} trades, {frames_ahead} frames predicted, {heckles} heckles");
    ensure!(trades > 0 && frames_ahead > 0 && heckles > 0, "the league on {place} has left something untried");
    Ok(())
}

impl League<'_> {
    async fn play_season(&mut self) -> Result<()> {
        self.until(Self::check_arrived).await.context("on the way to the lobbies")?;
        self.play_heckled().await.context("in the lobbies")?;
        self.audit().await.context("in the lobbies")?;

        let mut order: Vec<_> = (0..MEMBERS).collect();
        self.random.shuffle(&mut order);
        for number in order {
            self.members[number].seek(self.url, GAME, number < 2 * PARTIES)?;
            for _ in 0..self.random.u8(..8) {
                self.frame(false).await?;
            }
        }
        self.until(Self::check_arrived).await.context("in the queue")?;
        self.matches_each += 1;
        self.play_for_a_while().await.context("in the matches")?;
        self.audit().await.context("in the matches")?;
        self.check_matches()?;

        let mut members = self.members.iter_mut().enumerate();
        members.try_for_each(|(number, member)| member.go_to(self.url, GAME, lobby_of(number)))
    }

    async fn frame(&mut self, acting: bool) -> Result<()> {
        for member in &mut self.members {
            let outcome = member.listen().and_then(|()| if acting { member.act() } else { Ok(()) });
            outcome.with_context(|| member.name.clone())?;
        }
        sleep(FRAME).await;
        Ok(())
    }

    async fn until(&mut self, check: fn(&Self) -> Result<()>) -> Result<()> {
        let started = Instant::now();
        while let Err(fault) = check(self) {
            ensure!(started.elapsed() < 2 * PATIENCE, fault.context(format!("after {:?}", 2 * PATIENCE)));
            self.frame(false).await?;
        }
        Ok(())
    }

    async fn play_for_a_while(&mut self) -> Result<()> {
        let end = Instant::now() + Duration::from_millis(self.random.u64(PLAY_MS));
        while Instant::now() < end {
            self.frame(true).await?;
        }
        Ok(())
    }

    async fn play_heckled(&mut self) -> Result<()> {
        let (url, mut random, mut heckles) = (self.url, self.random.fork(), 0);
        let heckle = async {
            loop {
                let lobby = LOBBIES[random.usize(..LOBBIES.len())];
                heckles += u32::from(heckler::visit(url, GAME, lobby, &mut random).await.is_some());
                sleep(FRAME).await;
            }
        };
        tokio::select! {
            played = self.play_for_a_while() => played?,
            () = heckle => {}
        }
        self.heckles += heckles;
        Ok(())
    }

    async fn audit(&mut self) -> Result<()> {
        self.members.iter_mut().try_for_each(Member::stand_still)?;
        self.until(|league| league.check_books().and_then(|()| league.check_pictures())).await
    }

    fn check_arrived(&self) -> Result<()> {
        let late = self.members.iter().filter(|member| !member.has_arrived());
        let late: Vec<_> = late.map(|member| (&member.name, member.room.status())).collect();
        ensure!(late.is_empty(), "these have not arrived, or still have their last seat: {late:?}");
        Ok(())
    }

    fn beside<'a>(&'a self, member: &'a Member) -> impl Iterator<Item = &'a Member> {
        self.members.iter().filter(move |other| other.room.info().name == member.room.info().name)
    }

    /// No coin is made or lost, and each trade and each match counts once.
    fn check_books(&self) -> Result<()> {
        for member in &self.members {
            for (field, made) in [("trades", member.trades), ("matches", self.matches_each)] {
                let saved = member.saved(field)?;
                ensure!(saved == f64::from(made), "{} has {saved} {field} saved, and made {made}", member.name);
            }
        }
        let gold = self.members.iter().map(Member::gold).sum::<Result<f64>>()?;
        ensure!(gold == GOLD_EACH * MEMBERS as f64, "the members have {gold} gold");
        Ok(())
    }

    /// All in one room see the same, whether they predict or not, and see nobody but each other.
    fn check_pictures(&self) -> Result<()> {
        for member in &self.members {
            let picture = member.still_picture().with_context(|| member.name.clone())?;
            ensure!(picture.len() == self.beside(member).count(), "{} sees {picture:?}", member.name);
            for other in self.beside(member) {
                let compared = check_same(&other.still_picture()?, &picture);
                compared.with_context(|| format!("{} differs from {}", other.name, member.name))?;
            }
        }
        Ok(())
    }

    /// Every match and every team is full, and each party is one team.
    fn check_matches(&self) -> Result<()> {
        let side = |member: &Member| {
            let room = &member.room;
            (room.info().name.clone(), room.player(room.id()).map(|me| me.team.clone()))
        };
        let sides: Vec<_> = self.members.iter().map(side).collect();
        for (member, own) in self.members.iter().zip(&sides) {
            let sizes = (self.beside(member).count(), sides.iter().filter(|side| *side == own).count());
            ensure!(sizes == (MATCH_SIZE, MATCH_SIZE / 2), "the matches are uneven: {sides:?}");
        }
        ensure!(sides.chunks(2).take(PARTIES).all(|party| party[0] == party[1]), "a party is split: {sides:?}");
        Ok(())
    }
}
