//! What a client does in a room with rules: it gives input, and may predict and host.

use super::Client;
use super::events::{ClientEvent, Status};
use super::greeting::{Greeting, Offer};
use super::inputs::Moment;
use super::predict::Outcome;
use crate::model::note::Confirmed;
use crate::store::Authority;
use crate::{Code, Error, Fields, Hosting, LocalTime, Millis, Mode, Request, Result, Value, Wire};

impl Client {
    /// Predicts with `rules` and offers to host them. Call it before the first `pump`.
    #[cfg(feature = "room")]
    pub fn set_rules(&mut self, rules: impl crate::Rules + Clone + 'static) -> Result {
        let (hz, version, fingerprint) = (rules.hz(), rules.version(), rules.fingerprint());
        self.offer_hosting(Offer { hz, version, fields: rules.fields(), room: rules.room(), fingerprint })?;
        self.predict_with(Box::new(rules.clone()))?;
        self.host_with(Box::new(crate::rules::Runner::new(Box::new(rules))));
        Ok(())
    }

    /// What it will say first, for the queue that it waits in before.
    #[doc(hidden)]
    pub fn hello(&self) -> Fields {
        self.connection.hello().to_fields()
    }

    /// Sets the command that each following tick takes. Numbers that are not finite count as 0.
    pub fn input(&mut self, now: Millis, command: impl Into<Value>) -> Result {
        self.check_input()?;
        self.inputs.hold(&command.into(), self.replica.schema(), self.welcome.nesting)?;
        self.tick_inputs(LocalTime::at(now));
        Ok(())
    }

    /// Adds to the command of the next tick alone, so that a tap is never lost.
    pub fn input_once(&mut self, now: Millis, command: Fields) -> Result {
        self.check_input()?;
        self.inputs.add_once(&command, self.replica.schema(), self.welcome.nesting)?;
        self.tick_inputs(LocalTime::at(now));
        Ok(())
    }

    /// While true, only this player's avatar is predicted and the rest is interpolated: for a device that is too slow.
    pub fn reduce_prediction(&mut self, reduced: bool) {
        self.predictor.iter_mut().for_each(|predictor| predictor.set_alone(reduced));
    }

    /// From now on runs every predicted tick twice. A [`ClientEvent::Error`] names the first field that differs.
    #[cfg(feature = "sim")]
    pub(crate) fn replay_twice(&mut self) {
        self.predictor.iter_mut().for_each(|predictor| predictor.replay_twice());
    }

    fn check_input(&self) -> Result {
        self.check_seat()?;
        let no_rules = || Error::invalid("input needs rules, and this room has none: join with `rules`, or use set");
        if self.replica.authority() == Authority::Rules { Ok(()) } else { Err(no_rules()) }
    }
}

impl Client {
    pub(super) fn on_tick(&mut self, now: LocalTime, confirmed: Confirmed) {
        self.inputs.acknowledge(now, confirmed.input, confirmed.early);
        if self.steps() {
            // The world goes on while the player gives no input, and the link is measured before its first.
            self.inputs.begin();
        }
        let limits = self.field_limits();
        if let Some(predictor) = &mut self.predictor {
            predictor.confirm(confirmed, &self.replica, limits);
        }
    }

    fn steps(&self) -> bool {
        self.predictor.as_ref().is_some_and(|predictor| predictor.steps())
    }

    pub(super) fn takes_ticks(&self) -> bool {
        self.inputs.has_begun() && self.status() == Status::Live && !self.connection.is_leaving()
    }

    pub(super) fn tick_inputs(&mut self, now: LocalTime) {
        if let Some(predictor) = self.predictor.as_mut().filter(|_| self.events.status() == Status::Live) {
            let outcome = predictor.reconcile(now, &self.inputs, &mut self.replica, &mut self.events);
            self.on_forecast(outcome);
        }
        while self.takes_ticks()
            && let Some(span) = self.inputs.poll(self.moment(now))
        {
            let channel = &mut self.requests.channel;
            self.inputs.send(now, channel.is_lossy(), &mut |request| channel.push_loose(request.to_value()));
            if let Some(predictor) = &mut self.predictor {
                let outcome = predictor.advance(span, &self.inputs, &mut self.replica, &mut self.events);
                self.on_forecast(outcome);
            }
        }
    }

    fn moment(&self, now: LocalTime) -> Moment {
        let (channel, info) = (&self.requests.channel, self.info());
        // Either may have met a stall, which says nothing of the usual way.
        let own = channel.rtt().unwrap_or(f64::MAX).min(self.connection.handshake());
        let host = info.host.filter(|_| info.mode == crate::Mode::Hosted).and_then(|host| self.player(host));
        let onward = host.map_or(0.0, |host| if host.rtt == 0 { own } else { host.rtt.into() });
        let transit = own + onward / 2.0 + (2.0 * channel.jitter()).min(own / 2.0);
        let room_time = crate::RoomTime::at(now.millis() - self.clock.least_lateness());
        Moment { now, room_time, may_wait: !self.steps(), hz: info.hz, transit, seen: self.seen() }
    }

    fn on_forecast(&mut self, Outcome { switched, correction, miss, effects, errors }: Outcome) {
        for id in switched {
            self.cues.reveal(id, &mut self.replica, &mut self.events);
            self.interpolator.forget(id);
            if let Some((entity, _)) = self.replica.entity_mut(id).filter(|(entity, _)| entity.confirmed.is_none()) {
                self.interpolator.snap(entity);
            }
        }
        if correction > 0.0 {
            (self.stats.corrections, self.stats.last_correction) = (self.stats.corrections + 1, correction);
        }
        self.stats.last_miss = miss.or(self.stats.last_miss.take());
        effects.into_iter().for_each(|effect| self.deliver(effect));
        errors.into_iter().for_each(|error| self.report_rules(error));
    }

    pub(super) fn run_host(&mut self, now: LocalTime) {
        let now = self.clock.room_time(now);
        self.host.catch_up(now);
        while !self.requests.is_backed_up()
            && let Some(outcome) = self.host.poll(now)
        {
            match outcome.and_then(|commit| self.requests.check_size(&commit).map(|()| commit)) {
                Ok(commit) => _ = self.requests.push(&Request::Commit { commit }),
                Err(error) => self.report_rules(error),
            }
        }
    }

    fn report_rules(&mut self, error: Error) {
        self.events.emit(ClientEvent::Error(Error { code: Code::Rules, ..error }));
    }

    /// The room time at which this client draws what the rules move, for their lag compensation.
    pub(super) fn seen(&self) -> Option<Millis> {
        let time = self.interpolator.rules_time().filter(|_| self.replica.authority() == Authority::Rules)?;
        Some(time.millis().round()).filter(|time| *time > 0.0)
    }
}

/// Gives a client rules that live outside it: in a script, or in another wasm module.
pub trait ForeignRules {
    /// Predicts this player's avatar, and the kinds that `rules` list. Call it before the first `pump`.
    #[cfg(feature = "room")]
    fn predict_with(&mut self, rules: Box<dyn crate::Rules>) -> Result;

    /// Tells the room that this client can run these rules; a room that it opens is then hosted.
    /// Call it before the first `pump`.
    fn offer_hosting(&mut self, offer: Offer) -> Result;

    /// Supplies what runs the rules. It may come late: see [`wants_host`](Self::wants_host).
    fn host_with(&mut self, hosting: Box<dyn Hosting>);

    /// Whether the room is hosted and [`host_with`](Self::host_with) has yet to be called.
    fn wants_host(&self) -> bool;
}

impl ForeignRules for Client {
    #[cfg(feature = "room")]
    fn predict_with(&mut self, rules: Box<dyn crate::Rules>) -> Result {
        let (kinds, most) = (rules.predict(), crate::model::limits::PREDICTED_KINDS);
        if kinds.len() > most {
            return Err(Error::limit("the number of predicted kinds", most));
        }
        self.predictor = Some(Box::new(super::predictor::Predictor::new(rules)));
        self.connection.hello_mut().claim.predict = Some(kinds);
        Ok(())
    }

    fn offer_hosting(&mut self, Offer { hz, version, fields, room, fingerprint }: Offer) -> Result {
        let Greeting { claim, own, .. } = self.connection.hello_mut();
        own.fields = fields.merged(&own.fields)?;
        // Rules of another version are other rules, whatever their fingerprint.
        let rules = crate::keyed_id(&fingerprint).0 ^ u64::from(version ^ crate::rules::FIRST_VERSION);
        (claim.hz, claim.rules, claim.rules_version, claim.rules_room) = (Some(hz), Some(rules), Some(version), room);
        Ok(())
    }

    fn host_with(&mut self, hosting: Box<dyn Hosting>) {
        self.host.set_rules(hosting);
    }

    fn wants_host(&self) -> bool {
        !self.host.has_rules() && self.connection.hello().claim.hz.is_some() && self.info().mode == Mode::Hosted
    }
}
