//! The Rust client, in either encoding and over any transport.

use anyhow::{Context, Result, bail, ensure};
use baton_client::{ClientEvent, Code, Delivery, Entity, Id, Room, SHARED, SendOptions, SpawnOptions, Status, fields};
use fastrand::Rng;

use super::player::{Player, check_same, coordinate};
use crate::ledger::{Ledger, Talker, Topic};
use crate::truth::{Thing, Truth};

const MOST_CRATES: usize = 4;
const LONGEST_TRAIL: usize = 8;
/// Large enough to be sent in parts.
const LONG_MESSAGE: usize = 40_000;

pub struct Session {
    pub room: Room,
    talker: Option<Talker>,
    leaving: bool,
    random: Rng,
}

impl Session {
    pub fn new(room: Room, random: Rng) -> Self {
        Self { room, talker: None, leaving: false, random }
    }

    fn say(&mut self, ledger: &mut Ledger, topic: Topic, padding: usize) -> Result<()> {
        let talker = self.talker.expect("it speaks only once it has joined");
        ledger
            .say(talker, topic, padding, |payload| Ok(self.room.send(topic.name(), payload, SendOptions::default())?))
    }

    /// Does one thing to the entities or the shared state, or none.
    fn meddle(&mut self) -> Result<()> {
        let (room, random) = (&mut self.room, &mut self.random);
        let own = room.entities().filter(|entity| entity.has_authority() && entity.kind() == "crate");
        let crates: Vec<Id> = own.map(|entity| entity.id()).collect();
        let ball = room.entities().find(|entity| entity.kind() == "ball").map(|ball| (ball.id(), ball.has_authority()));
        let x = coordinate(random);
        match (random.u8(..60), random.choice(&crates).copied(), ball) {
            (_, Some(id), _) if crates.len() > MOST_CRATES => room.despawn(id)?,
            (0..2, ..) => drop(room.spawn("crate", fields! { "x" => x, "y" => 0 }, SpawnOptions::default())?),
            (2, Some(id), _) => room.despawn(id)?,
            (3, Some(id), _) => {
                let leader = room.info().leader.filter(|&leader| leader != room.id());
                leader.map(|leader| room.give(id, Some(leader))).transpose()?;
            }
            (4..8, Some(id), _) => room.remove(id, &["label", "trail"])?,
            (8..12, Some(id), _) => room.set(id, fields! { "label" => "#".repeat(random.usize(..200)) })?,
            (12..24, Some(id), _) => room.set(id, fields! { "x" => x })?,
            (24..26, ..) => room.add(SHARED, "score", 1.0)?,
            (26..28, ..) => room.set(SHARED, fields! { "wind" => x })?,
            (28, _, Some((id, false))) => drop(room.claim(id)?),
            (29..45, _, Some((id, true))) => room.set(id, fields! { "x" => x })?,
            (45, _, None) => {
                let mut options = SpawnOptions::default();
                (options.key, options.claimable) = (Some("ball".into()), true);
                room.spawn("ball", fields! { "x" => x }, options)?;
            }
            (46..50, ..) => drop(room.send("spark", x, SendOptions::default().delivered(Delivery::Unreliable))?),
            (50..53, Some(id), _) if room.entity(id).is_some_and(|it| trail_length(it) < LONGEST_TRAIL) => {
                room.push(id, "trail", [x])?;
            }
            (53..56, ..) => {
                let [kept, gone] = [["a", "b"], ["c", "d"]][random.usize(..2)];
                let (kept, gone) = if random.bool() { (kept, gone) } else { (gone, kept) };
                room.patch(SHARED, "votes", fields! { kept => x }, &[gone])?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn trail_length(entity: &Entity) -> usize {
    entity.state().get("trail").and_then(|trail| trail.as_list()).map_or(0, <[_]>::len)
}

impl Player for Session {
    fn is_live(&self) -> bool {
        self.room.status() == Status::Live
    }

    fn talker(&self) -> Option<Talker> {
        self.talker
    }

    fn listen(&mut self, ledger: &mut Ledger) -> Result<()> {
        self.room.update();
        ensure!(self.room.status() != Status::Closed, "it lost its seat: {:?}", self.room.error());
        while let Some(event) = self.room.poll_event() {
            let talker = *self.talker.get_or_insert_with(|| ledger.enter(&Topic::ALL));
            match event {
                ClientEvent::Message(message) => {
                    if let Some(topic) = Topic::ALL.into_iter().find(|topic| *topic.name() == *message.name) {
                        ledger.hear(talker, topic, message.payload.as_bytes().context("a payload is not bytes")?)?;
                    }
                }
                ClientEvent::Gap | ClientEvent::Error(_) => bail!("it was told {event:?}"),
                _ => {}
            }
        }
        Ok(())
    }

    fn act(&mut self, ledger: &mut Ledger) -> Result<()> {
        if self.talker.is_none() {
            return Ok(());
        }
        let (me, x, y) = (self.room.id(), coordinate(&mut self.random), coordinate(&mut self.random));
        self.room.set(me, fields! { "x" => x, "y" => y })?;
        self.meddle()?;
        let padding = self.random.usize(..32);
        match self.random.u16(..1000) {
            0..75 => self.say(ledger, Topic::Data, padding)?,
            75..200 => self.say(ledger, Topic::Bulk, 8 * padding)?,
            200 => self.say(ledger, Topic::Bulk, LONG_MESSAGE)?,
            _ => {}
        }
        self.room.flush();
        Ok(())
    }

    /// A client waits only so long for its last messages, so it first lets the earlier ones through.
    fn leave(&mut self, ledger: &mut Ledger) -> Result<bool> {
        if !self.leaving {
            self.listen(ledger)?;
            if self.is_live() && self.room.stats().queued_bytes == 0 {
                self.say(ledger, Topic::Data, 0)?;
                self.room.leave();
                self.leaving = true;
                self.talker.into_iter().for_each(|talker| ledger.leave(talker));
            }
            return Ok(false);
        }
        self.room.update();
        let end = self.room.error().filter(|_| self.room.status() == Status::Closed);
        ensure!(end.is_none_or(|end| end.code == Code::Left), "its leaving ended with {end:?}");
        Ok(end.is_some())
    }

    fn compare(&self, truth: &Truth) -> Result<()> {
        let room = &self.room;
        let (roles, true_roles) = ((room.info().host, room.info().leader), (truth.host, truth.leader));
        ensure!(roles == true_roles, "its host and leader are {roles:?}, and the room's {true_roles:?}");
        let slots = room.players().map(|player| (player.id, u64::from(player.slot)));
        check_same(&slots.collect(), &truth.seats.iter().map(|(&id, seat)| (id, seat.slot)).collect())?;
        let others = room.players().map(|player| player.id).chain([SHARED]).filter_map(|id| room.entity(id));
        let things = room.entities().chain(others).map(|entity| {
            (entity.id(), Thing { kind: entity.kind().into(), owner: entity.owner(), state: entity.state().clone() })
        });
        check_same(&things.collect(), &truth.entities)
    }
}
