//! Takes in what the room sends: the welcome, frames, and the events in them.
//!
//! The two large steps are kept out of line: inside `pump` they would add 800 bytes to a join's download.

use super::connection::Incoming;
use super::events::{ClientEvent, Status};
use super::{Client, Entity, clock};
use crate::channel::Receipts;
use crate::model::value::binary::MAX_LEVELS;
use crate::wire::events::Event;
use crate::wire::frame::Frame;
use crate::wire::{Welcome, echo, packed};
use crate::{Code, Delivery, Error, LocalTime, Message, Request, Result, SHARED, Transport, Value};

/// Unread events and duties at which the client stops reading from the room, which then holds back.
const EVENT_QUEUE: usize = 1 << 16;

impl Client {
    pub(super) fn read(&mut self, now: LocalTime, transport: &mut dyn Transport) {
        loop {
            let unread = self.events.unread() + self.host.waiting_duties();
            if unread >= EVENT_QUEUE && self.status() != Status::Joining && self.connection.is_open() {
                return self.connection.excuse_silence(now);
            }
            match self.connection.poll(now, transport, self.requests.channel.received()) {
                None => return,
                Some(Incoming::Welcome(welcome)) => self.on_welcome(now, welcome, transport.is_lossy()),
                Some(Incoming::Down) => self.on_link_down(),
                Some(Incoming::Frame(bytes)) => {
                    self.stats.frames_in += 1;
                    self.stats.bytes_in += bytes.len() as u64;
                    if let Err(error) = self.on_frame(now, &bytes) {
                        self.connection.fail(now, transport, error);
                        self.on_link_down();
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn on_welcome(&mut self, now: LocalTime, mut welcome: Welcome, lossy: bool) {
        self.play_cues(LocalTime::NEVER);
        self.stats.reconnects += u64::from(self.id() != SHARED);
        self.clock.restart(now, clock::claimed(welcome.time));
        self.calls.number_from(clock::claimed(welcome.time));
        self.interpolator.restart(self.replica.entities_mut().0);
        self.requests.reconnect(now, &welcome, self.connection.hello().encoding, lossy);
        self.inputs.reconnect(welcome.input, welcome.got.is_some());
        if welcome.got.is_some() {
            welcome.spawned = self.welcome.spawned;
            self.outbox.resend(&mut self.requests);
            if !self.replica.is_syncing() {
                self.go_live();
            }
        } else {
            self.start_anew(&welcome);
        }
        self.welcome = welcome;
    }

    /// Forgets all that was under way; the room is about to send everything.
    fn start_anew(&mut self, welcome: &Welcome) {
        self.replica.begin_sync(welcome.id);
        self.outbox.restart();
        self.host.resign();
        self.fail_calls(&Error::new(Code::Restart, "the room restarted before the answer came"));
        if self.connection.is_leaving() {
            self.requests.push(&Request::Leave {});
        }
    }

    fn go_live(&mut self) {
        match self.status() {
            // A game that has given up on its join never gets the room.
            Status::Joining if self.connection.is_leaving() => {}
            Status::Joining => self.events.end_join(Status::Live, &|events| self.replica.introduce(events)),
            _ => self.events.set_status(Status::Live),
        }
    }

    pub(super) fn on_link_down(&mut self) {
        let Some(error) = self.error().filter(|_| self.connection.has_ended()).cloned() else {
            if self.status() == Status::Live {
                self.events.set_status(Status::Reconnecting);
            }
            return;
        };
        self.play_cues(LocalTime::NEVER);
        self.fail_calls(&error);
        if self.status() == Status::Joining {
            return self.events.end_join(Status::Closed, &|_| {});
        }
        if error.code != Code::Left {
            self.events.emit(ClientEvent::Error(error));
        }
        self.events.set_status(Status::Closed);
    }

    #[inline(never)]
    fn on_frame(&mut self, now: LocalTime, bytes: &[u8]) -> Result {
        let channel = &mut self.requests.channel;
        let frame = Frame::decode(channel.encoding(), bytes, MAX_LEVELS, Some(&mut self.slots))?;
        let (number, time) = (frame.header.n, clock::claimed(frame.header.time.unwrap_or(0) as f64));
        let mut receipts = Receipts::default();
        let content = (!frame.is_empty()).then_some(bytes.len() + echo::HIDDEN_BYTES * frame.events.len());
        let newest = channel.receive(now, &frame.header, content, &mut receipts);
        self.outbox.settle(receipts);
        self.clock.observe(now, time, channel.rtt());
        for event in &frame.events {
            self.requests.channel.count_received();
            self.on_event(now, number, event)?;
        }
        if newest {
            let mut updates = frame.updates;
            packed::read((frame.packed, frame.trending), time.millis(), self.replica.shapes(), &mut updates)?;
            for update in updates {
                self.requests.channel.note_fresh(number, &update);
                self.on_update(now, update);
            }
        }
        for event in &frame.loose {
            self.on_event(now, number, event)?;
        }
        Ok(())
    }

    /// Applies an event that came in frame number `frame`.
    fn on_event(&mut self, now: LocalTime, frame: u64, event: &Value) -> Result {
        let Some(event) = Event::read(event)? else { return Ok(()) };
        // The view catches up with a change to the whole room, and nothing ordered comes before a spawn that it followed.
        match &event {
            Event::Room { .. } | Event::Left { .. } => self.play_cues(LocalTime::NEVER),
            Event::Reply { .. } | Event::Message { message: Message { delivery: None, effect: false, .. } } => {
                self.cues.reveal_all(&mut self.replica, &mut self.events);
            }
            _ => {}
        }
        match event {
            Event::Room { info } => {
                if self.info().host == Some(self.id()) && info.host != self.info().host {
                    self.host.resign();
                }
                self.replica.set_info(info, &mut self.events);
                self.end_countdown(now);
            }
            Event::Fields { fields } => {
                for entity in self.replica.entities().filter(|entity| entity.is_local()) {
                    self.outbox.round(entity.id(), fields.kind(entity.kind()));
                }
                self.replica.set_schema(fields, &self.connection.hello().own.fields, &mut self.events);
            }
            Event::Player { player } => self.replica.set_player(player, &mut self.events),
            Event::Left { id, reason } => {
                self.interpolator.forget_player(id);
                self.replica.remove_player(id, reason, &mut self.events);
            }
            Event::Entity { entity } => self.on_sync(now, frame, entity)?,
            Event::Exit { id } => self.remove_entity(id, false),
            Event::Despawn { id } => self.on_despawn(now, id),
            Event::Synced {} => {
                let gone: Vec<_> = self.replica.entities().filter(|entity| entity.stale).map(Entity::id).collect();
                gone.into_iter().for_each(|id| self.remove_entity(id, true));
                self.replica.end_sync(&mut self.events);
                self.events.emit(ClientEvent::Gap);
                self.go_live();
            }
            Event::Message { message } => {
                let sequenced = message.delivery == Some(Delivery::Sequenced);
                if !sequenced || self.requests.channel.in_sequence(frame, message.channel) {
                    match self.predictor.as_mut().filter(|_| message.effect) {
                        Some(predictor) => predictor.keep_effect(message).into_iter().for_each(|it| self.deliver(it)),
                        None => self.deliver(message),
                    }
                }
            }
            Event::Reply { call, payload, error } => self.answer(call, error.map_or(Ok(payload), Err)),
            Event::Error { error } => self.events.emit(ClientEvent::Error(error)),
            Event::Closed { error } => self.connection.expect_close(error),
            Event::Tick { confirmed } => self.on_tick(now, confirmed),
            Event::Duty { duty } => self.host.push(duty),
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, message: Message) {
        message.entity.into_iter().for_each(|id| self.cues.reveal(id, &mut self.replica, &mut self.events));
        match message.entity.map(|id| self.replica.find(id)) {
            // It crossed the despawn or the exit of its entity.
            Some(Err(error)) => drop(self.reply(&message, Err(error))),
            _ => self.events.emit(ClientEvent::Message(message)),
        }
    }

    pub(super) fn answer(&mut self, call: u64, result: Result<Value>) {
        if self.calls.close(call) {
            self.events.emit(ClientEvent::Reply { call, result });
        }
    }

    fn fail_calls(&mut self, error: &Error) {
        while let Some(call) = self.calls.due(LocalTime::NEVER) {
            self.answer(call, Err(error.clone()));
        }
    }

    pub(super) fn end_countdown(&mut self, now: LocalTime) {
        if now >= self.clock.local_time(self.replica.countdown_end()) {
            self.replica.end_countdown(&mut self.events);
        }
    }
}
