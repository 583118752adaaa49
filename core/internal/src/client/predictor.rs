//! Shows what is predicted: the forecast as entities' state, and a view that travels through each tick.
//!
//! The rules themselves run in a [`Forecaster`]. This side tells it what the authority has confirmed.

use super::easing::{Easing, jumps, nudge, turns};
use super::entity::Entity;
use super::events::{Events, Miss, Prediction};
use super::inputs::{Inputs, Span};
use super::predict::{Outcome, Predict};
use super::replica::Replica;
use crate::model::blend;
use crate::model::command::{period, ticks};
use crate::model::note::Confirmed;
use crate::model::schema::Kind;
use crate::model::time::LocalClock;
use crate::rules::forecast::{Confirmation, Forecast, Question, Setting, Sighting};
use crate::rules::forecaster::Forecaster;
use crate::store::FieldLimits;
use crate::{Fields, Id, IdSet, LocalTime, Map, Message, Millis, Name, Rules, SHARED, Update};

/// A smaller error is no wrong guess. Engines differ in the last bits of such functions as `Math.sin`.
const NOISE: f64 = 1e-6;

/// For how long a guess that has come and gone is remembered, so that the authority's word of it is not news.
const MEMORY: Millis = 1000.0;

/// How many ticks of one entity may be replayed in a second: about 40 ms of a laptop's time in a browser. A larger
/// replay lets confirmed ticks gather first, for no longer than the second limit.
const REPLAYED_PER_SECOND: f64 = 10_000.0;
const LONGEST_GATHERING: Millis = 150.0;

/// How one predicted entity is drawn.
#[derive(Default)]
struct Path {
    /// Where the view was at the start of the tick. It reaches the predicted state at its end.
    from: Fields,
    easing: Easing<LocalClock>,
    teleports: u32,
    /// The last tick at which it was foreseen, and whether that tick despawned it.
    tick: u64,
    ends: bool,
    /// Until the authority has confirmed it: the earliest tick at which it was guessed to spawn.
    born: Option<u64>,
}

pub(super) struct Predictor {
    forecaster: Forecaster,
    /// Whether the rules have a `step`, and so need every entity in view.
    steps: bool,
    /// What the rules have yet to be told.
    question: Question,
    changed: IdSet,
    shared_changed: bool,
    effects: Vec<Message>,
    /// What they have been told.
    setting: Setting,
    shared: Fields,
    confirmed: Option<u64>,
    was_alone: bool,
    /// The earliest time for the next replay.
    replay_at: LocalTime,

    paths: Map<Id, Path>,
    span: Span,
}

impl Predictor {
    pub fn new(rules: Box<dyn Rules>) -> Self {
        let (question, changed, shared_changed, effects, setting, shared, paths, span) = Default::default();
        Self {
            steps: !rules.predict().is_empty(),
            forecaster: Forecaster::new(rules),
            question,
            changed,
            shared_changed,
            effects,
            setting,
            shared,
            confirmed: None,
            was_alone: false,
            replay_at: LocalTime::LONG_AGO,
            paths,
            span,
        }
    }
}

impl Predict for Predictor {
    fn set_alone(&mut self, alone: bool) {
        self.question.alone = alone && self.steps;
    }

    #[cfg(feature = "sim")]
    fn replay_twice(&mut self) {
        self.question.twice = true;
    }

    fn steps(&self) -> bool {
        self.steps
    }

    fn prediction(&self) -> Prediction {
        match (self.paths.is_empty(), self.question.alone, self.steps) {
            (true, ..) => Prediction::Off,
            (_, true, _) => Prediction::Reduced,
            (_, _, true) => Prediction::World,
            _ => Prediction::Avatar,
        }
    }

    fn note_change(&mut self, id: Id, me: Id) {
        self.shared_changed |= id == SHARED;
        if id != SHARED && (id == me || self.has_world()) {
            self.changed.insert(id);
        }
    }

    fn note_write(&mut self, update: &Update) {
        if self.paths.contains_key(&update.id) {
            self.question.writes.push(Update { teleports: None, ..update.clone() });
        }
    }

    fn keep_effect(&mut self, effect: Message) -> Option<Message> {
        if !self.has_world() {
            return Some(effect);
        }
        self.effects.push(effect);
        None
    }

    fn confirm(&mut self, confirmed: Confirmed, replica: &Replica, limits: FieldLimits) {
        if self.confirmed.replace(confirmed.tick).is_none() {
            let ids =
                replica.entities().map(Entity::id).filter(|&id| id != SHARED && (self.steps || id == replica.me()));
            self.changed.extend(ids);
        }
        let mut confirmation =
            Confirmation { confirmed, effects: std::mem::take(&mut self.effects), ..Default::default() };
        for id in self.changed.drain(..) {
            match replica.entity(id).filter(|entity| !entity.guessed && !entity.despawned) {
                Some(entity) => {
                    if let Some(path) = self.paths.get_mut(&id)
                        && let Some(born) = path.born.take().filter(|_| entity.vanished)
                    {
                        // A late command moves a shell's whole life to later ticks, its end too.
                        path.tick += confirmation.confirmed.tick.saturating_sub(born);
                    }
                    let update =
                        Update { teleports: Some(entity.teleports), ..Update::new(id, entity.confirmed().clone()) };
                    confirmation.entities.push(Sighting {
                        update,
                        meta: Some(entity.meta().clone()),
                        ..Default::default()
                    });
                }
                None => confirmation.gone.push(id),
            }
        }
        let (me, info, schema) = (replica.me(), replica.info(), replica.schema());
        let players = || replica.players().iter().filter(|player| self.steps || player.id == me);
        let told = &self.setting;
        if (told.me, &told.info, &told.schema) != (me, info, schema) || !players().eq(&told.players) {
            let (info, schema, players) = (info.clone(), schema.clone(), players().cloned().collect());
            self.setting = Setting { me, info, schema, players, limits };
            confirmation.setting = Some(self.setting.clone());
        }
        self.question.confirmations.push(confirmation);
    }

    fn reconcile(&mut self, now: LocalTime, inputs: &Inputs, replica: &mut Replica, events: &mut Events) -> Outcome {
        let (shared, question) = (replica.shared().state(), &mut self.question);
        if self.confirmed.is_some() && std::mem::take(&mut self.shared_changed) && *shared != self.shared {
            question.writes.push(Update::between(SHARED, &self.shared, shared.clone()));
            self.shared.clone_from(shared);
        }
        let is_due = !question.confirmations.is_empty() && now >= self.replay_at;
        if !is_due && question.writes.is_empty() && question.alone == self.was_alone {
            return Outcome::default();
        }
        let replayed = inputs.tick().saturating_sub(self.confirmed.unwrap_or(0)) as f64 * self.paths.len() as f64;
        // A replay that is cheap enough for every tick does not wait, however the confirmations bunch.
        let wait = (1000.0 * replayed / REPLAYED_PER_SECOND).min(LONGEST_GATHERING);
        self.replay_at = if wait > period(replica.info().hz) { now + wait } else { now };
        self.was_alone = question.alone;
        let next = Question { alone: question.alone, twice: question.twice, ..Question::default() };
        let question = std::mem::replace(question, next);
        self.ask(question, (now, false), inputs, replica, events)
    }

    fn advance(&mut self, span: Span, inputs: &Inputs, replica: &mut Replica, events: &mut Events) -> Outcome {
        for (&id, path) in &mut self.paths {
            if let Some(entity) = replica.entity(id) {
                path.from = along(path, self.span, span.0, entity, replica.schema().kind(entity.kind()));
            }
        }
        self.span = span;
        let question = Question { alone: self.was_alone, twice: self.question.twice, ..Question::default() };
        self.ask(question, (span.0, true), inputs, replica, events)
    }

    fn draw(&mut self, now: LocalTime, replica: &mut Replica) {
        for (&id, path) in &mut self.paths {
            let Some((entity, schema)) = replica.entity_mut(id).filter(|(entity, _)| !entity.vanished) else {
                continue;
            };
            let mut view = along(path, self.span, now, entity, schema.kind(entity.kind()));
            path.easing.apply(now, &mut view);
            entity.redraw |= view != entity.drawn;
            entity.drawn = view;
        }
    }
}

impl Predictor {
    /// Whether the forecaster has been given every entity in view, and needs their changes.
    fn has_world(&self) -> bool {
        self.steps && self.confirmed.is_some()
    }

    fn ask(
        &mut self,
        question: Question,
        (now, onward): (LocalTime, bool),
        inputs: &Inputs,
        replica: &mut Replica,
        events: &mut Events,
    ) -> Outcome {
        let Some(confirmed) = self.confirmed else { return Outcome::default() };
        let (tick, alone) = (inputs.tick(), question.alone);
        let question = Question { tick, commands: inputs.pending().cloned().collect(), ..question };
        let Forecast { entities, effects, errors } = self.forecaster.answer(question);
        let mut outcome = Outcome { effects, errors, ..Outcome::default() };
        let foreseen: IdSet = entities.iter().map(|sighting| sighting.update.id).collect();
        for sighting in entities {
            self.show(sighting, (now, tick, onward), replica, events, &mut outcome);
        }
        let forget_before = confirmed.saturating_sub(ticks(MEMORY, replica.info().hz));
        self.paths.retain(|&id, path| {
            let Some(&Entity { guessed, vanished, .. }) = replica.entity(id) else { return false };
            // It stays at its end for one more tick, so that a frame draws it there.
            if foreseen.contains(&id) || (path.ends && tick <= path.tick + 1) {
                return true;
            }
            let recent = path.tick >= forget_before;
            // When only the avatar is predicted, a spawn or a despawn that has been shown waits for the authority's word.
            let kept = if alone { recent && (guessed || vanished) } else { recent || !guessed };
            if !kept {
                replica.stop_predicting(id, events);
                outcome.switched.push(id);
            } else if !alone {
                replica.set_vanished(id, true, events);
            }
            kept
        });
        outcome
    }

    fn show(
        &mut self,
        Sighting { update, meta, origin, ends }: Sighting,
        (now, tick, onward): (LocalTime, u64, bool),
        replica: &mut Replica,
        events: &mut Events,
        outcome: &mut Outcome,
    ) {
        let (id, state, teleports) = (update.id, update.set, update.teleports.unwrap_or(0));
        if replica.entity(id).is_none() {
            // One that has just been despawned is still in the forecast until that tick has been replayed from.
            let is_gone =
                self.changed.contains(&id) || self.question.confirmations.iter().any(|it| it.gone.contains(&id));
            let Some(meta) = meta.filter(|_| !is_gone) else { return };
            replica.insert_guess(id, meta);
        }
        let Some((entity, schema)) = replica.entity_mut(id).filter(|(entity, _)| !entity.despawned) else { return };
        let (kind, begins) = (schema.kind(entity.kind()), entity.confirmed.is_none());
        let path = self.paths.entry(id).or_default();
        if begins {
            entity.confirmed = Some(entity.state.clone());
            let born = if origin.is_some() { Some(tick) } else { self.confirmed }.filter(|_| entity.guessed);
            *path = Path { from: entity.state.clone(), teleports: entity.teleports, born, ..Path::default() };
            outcome.switched.push(id);
        }
        // One whose end has been shown comes back only when the authority has it alive after that, or when it is spawned anew.
        let outlived = !entity.guessed && self.confirmed >= Some(path.tick);
        if entity.vanished && !(begins || outlived || (onward && origin.is_some())) {
            return;
        }
        (path.tick, path.ends) = (tick, ends);
        if std::mem::replace(&mut path.teleports, teleports) != teleports || entity.vanished {
            path.from = origin.filter(|_| onward && entity.vanished).unwrap_or_else(|| state.clone());
            path.easing = Easing::default();
            entity.drawn.clone_from(&path.from);
        } else if !onward || (begins && id != self.setting.me) {
            let jumps: Vec<_> = jumps(&entity.state, &state, kind).chain(turns(&entity.state, &state, kind)).collect();
            let error = path.easing.absorb_jumps(now, &jumps);
            // The whole tick under way moves to the corrected path; the easing hides the step.
            for (name, jump) in jumps.into_iter().filter(|(_, jump)| *jump != 0.0) {
                nudge(&mut path.from, name, -jump);
            }
            if !begins && (outcome.miss.is_none() || error > outcome.correction) {
                outcome.correction = if error > NOISE { error } else { 0.0 };
                outcome.miss = miss(entity, &state).or(outcome.miss.take());
            }
        }
        if ends {
            // No time is left for easing, so the view makes up the difference on its way to the end.
            std::mem::take(&mut path.easing).apply(now, &mut path.from);
        }
        replica.replace(id, state, events);
        replica.set_vanished(id, false, events);
    }
}

/// Where an entity is on its way through the current tick.
fn along(path: &Path, (start, end): Span, now: LocalTime, entity: &Entity, kind: Kind) -> Fields {
    let mut view = entity.state.clone();
    if now < end && start < end {
        blend::toward(&mut view, &path.from, ((end - now) / (end - start)).min(1.0), kind);
    }
    view
}

/// The field in which an entity's guessed state is furthest from the `truth`. One that is no number counts as 0 away.
fn miss(entity: &Entity, truth: &Fields) -> Option<Miss> {
    let gap = |(name, value): (&Name, &crate::Value)| {
        let guess = entity.state.get(name);
        let by = guess.and_then(|guess| Some((guess.as_f64()? - value.as_f64()?).abs()));
        by.map_or(guess != Some(value), |by| by > NOISE).then(|| (name.clone(), by.unwrap_or(0.0)))
    };
    let (field, by) = truth.iter().filter_map(gap).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Miss { entity: entity.id(), kind: entity.meta().kind.clone(), field, by })
}
