//! One player of a league, who is the same guest from room to room.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use baton_client::{ClientEvent, Code, Encoding, Id, Join, Room, Search, SendOptions, Status, fields};
use fastrand::Rng;

use super::twin::Twin;

pub struct Member {
    pub name: String,
    number: usize,
    pub room: Room,
    /// The seat that it has kept, which the relay must take from it.
    left_behind: Option<Room>,
    search: Option<Search>,
    dx: i32,
    pub trades: u32,
    /// Frames in which it saw its avatar ahead of the room's word.
    pub frames_ahead: u32,
    random: Rng,
}

/// Between them, members have every mix of prediction, encoding and transport.
fn equip(join: Join, game: &str, number: usize) -> Join {
    let join = join.game(game).name(&name(number)).guest(&format!("{:-<16}", name(number)));
    let join = if number & 1 == 0 { join.rules(Twin) } else { join };
    let join = if number & 2 == 0 { join.no_webtransport() } else { join };
    join.encoding(if number & 4 == 0 { Encoding::Binary } else { Encoding::Json })
}

fn name(number: usize) -> String {
    format!("member {number}")
}

impl Member {
    pub fn new(url: &str, game: &str, room: &str, number: usize, random: Rng) -> Result<Self> {
        let room = equip(Join::room(room), game, number).connect(url)?;
        let (left_behind, search, dx, trades, frames_ahead) = Default::default();
        Ok(Self { name: name(number), number, room, left_behind, search, dx, trades, frames_ahead, random })
    }

    pub fn go_to(&mut self, url: &str, game: &str, room: &str) -> Result<()> {
        self.enter(equip(Join::room(room), game, self.number).connect(url)?);
        Ok(())
    }

    pub fn seek(&mut self, url: &str, game: &str, in_party: bool) -> Result<()> {
        let join = if in_party { Join::party(&self.room) } else { Join::default() };
        self.search = Some(equip(join, game, self.number).find_match(url, "doubles")?);
        Ok(())
    }

    fn enter(&mut self, room: Room) {
        let old = std::mem::replace(&mut self.room, room);
        self.left_behind = self.random.bool().then_some(old);
    }

    pub fn has_arrived(&self) -> bool {
        self.search.is_none() && self.left_behind.is_none() && self.room.status() == Status::Live
    }

    pub fn listen(&mut self) -> Result<()> {
        self.left_behind.iter_mut().for_each(Room::update);
        self.left_behind.take_if(|room| room.status() == Status::Closed);
        self.room.update();
        if let Some(search) = &mut self.search {
            // Its match takes its saved data, and so its seat here.
            if let Some(room) = search.update().context("its search failed")? {
                self.search = None;
                self.enter(room);
            }
            return Ok(());
        }
        ensure!(self.room.status() != Status::Closed, "it lost its seat: {:?}", self.room.error());
        while let Some(event) = self.room.poll_event() {
            match event {
                // A developer's relay tells everyone of a hook that threw.
                ClientEvent::Error(error) if error.code == Code::Rules && error.message.contains("robbery") => {}
                ClientEvent::Gap | ClientEvent::Error(_) => bail!("it was told {event:?}"),
                _ => {}
            }
        }
        let is_ahead = |me: &baton_client::Entity| me.state().get("x") != me.confirmed().get("x");
        self.frames_ahead += u32::from(self.room.me().is_some_and(is_ahead));
        Ok(())
    }

    pub fn act(&mut self) -> Result<()> {
        if self.random.u8(..10) == 0 {
            self.dx = self.random.i32(-1..=1);
        }
        // A command that changes every frame, as a stick's does.
        self.room.input(fields! { "dx" => self.dx, "aim" => self.random.u32(..360) })?;
        if self.random.u8(..20) == 0 {
            self.room.input_once(fields! { "fire" => true })?;
        }
        if self.random.u8(..8) == 0 {
            self.trades += u32::from(self.room.send("trade", (), SendOptions::default())?);
        }
        self.room.flush();
        Ok(())
    }

    pub fn stand_still(&mut self) -> Result<()> {
        Ok(self.room.input(fields! { "dx" => 0 })?)
    }

    pub fn saved(&self, field: &str) -> Result<f64> {
        Ok(self.room.saved().context("it has no saved data")?.number(field))
    }

    /// What it has saved, and what it has staked in this room.
    pub fn gold(&self) -> Result<f64> {
        Ok(self.saved("gold")? + self.room.me().context("it has no avatar")?.state().number("stake"))
    }

    /// Each player's name, place and stake, once nothing moves and prediction agrees with the room.
    pub fn still_picture(&self) -> Result<BTreeMap<Id, (String, f64, f64)>> {
        ensure!(self.room.entities().count() == 0, "it sees a shot that should be gone");
        let row = |player: &baton_client::Player| {
            let avatar = self.room.entity(player.id).with_context(|| format!("{} has no avatar", player.name))?;
            let [x, confirmed, drawn] = [avatar.state(), avatar.confirmed(), avatar.view()].map(|it| it.number("x"));
            let agree = x == confirmed && (drawn - x).abs() < 0.5;
            ensure!(agree, "it has {} at {x}, drawn at {drawn}, and confirmed at {confirmed}", player.name);
            Ok((player.id, (player.name.clone(), x, avatar.state().number("stake"))))
        };
        self.room.players().map(row).collect()
    }
}
