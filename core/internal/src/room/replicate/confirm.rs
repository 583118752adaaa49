//! Confirms ticks to a client that predicts.
//!
//! Updates come entity by entity, and may be late, lost or left for the next frame. A replay needs all that it
//! predicts as of one tick, so those entities go in the lane instead, with a `tick` event behind them. A late
//! packet then delays only the confirmation, which the client is ahead of anyway.

use super::holdings::{Holdings, Occasion, Outlet};
use crate::channel::Queued;
use crate::model::command::period;
use crate::model::limits::PREDICTED_KINDS;
use crate::model::note::{Confirmed, Note, Noted};
use crate::model::schema::{INPUT_ACK, NOTE};
use crate::room::entities::Entity;
use crate::wire::events::Event;
use crate::{INPUT_KIND, Id, Millis, Name, Value, Wire};

/// A client that predicts nothing only steers its input by ticks, and keeps the slowest of each 150 ms. So it is told of
/// one in this time, and of any whose command came this much later than the last that it heard of.
const REPORT_INTERVAL: Millis = 170.0;
const LATER: Millis = 10.0;

#[derive(Default)]
pub(super) struct Confirmer {
    /// The kinds that the client predicts besides its own avatar; `None` if it predicts nothing.
    kinds: Option<Vec<Name>>,
    /// The last tick that it was told of, and its avatar's change count then.
    told: Option<(u64, u64)>,
    /// How early its command was then.
    early: Millis,
    /// A tick has been committed since.
    owed: bool,
}

impl Confirmer {
    pub fn new(kinds: Option<&[Name]>) -> Self {
        Self { kinds: kinds.map(|kinds| kinds.iter().take(PREDICTED_KINDS).cloned().collect()), ..Self::default() }
    }

    fn predicts_others(&self) -> bool {
        self.kinds.as_ref().is_some_and(|kinds| !kinds.is_empty())
    }

    /// Notes that a tick has been committed, and says whether the client must hear of it even if nothing changed.
    pub fn owe(&mut self) -> bool {
        self.owed = self.predicts_others();
        self.owed
    }

    pub fn is_owed(&self) -> bool {
        self.owed
    }

    /// Puts the newest tick in the lane, if that is news.
    pub fn confirm(&mut self, holdings: &mut Holdings, out: &mut Outlet) {
        let (state, viewer) = (out.state, out.session.player());
        self.owed = false;
        let Some(avatar) = state.entities.get(viewer) else { return };
        let (others, count) = (self.predicts_others(), avatar.record.count());
        let is_news = self.told.is_none_or(|told| if others { told.0 != state.tick } else { told.1 != count });
        if !is_news || state.tick == 0 {
            return;
        }
        let early = avatar.fields().get(NOTE).and_then(|note| note.get("early").as_f64());
        let is_recent = |(tick, _)| state.tick.abs_diff(tick) as f64 * period(state.info().hz) < REPORT_INTERVAL;
        let is_known = |early| early > self.early - LATER && self.told.is_some_and(is_recent);
        // On a lossy link a client repeats each command until it hears that it was applied.
        if self.kinds.is_none() && early.is_none_or(|early| is_known(early) && !out.session.channel().is_lossy()) {
            return;
        }
        (self.told, self.early) = (Some((state.tick, count)), early.unwrap_or(0.0));
        let kinds = self.kinds.as_deref().unwrap_or_default();
        let held = others.then(|| holdings.ids()).into_iter().flatten().filter(|&id| id != viewer);
        let is_predicted =
            |id: &Id| state.entities.get(*id).is_some_and(|it| id.is_player() || kinds.contains(&it.meta.kind));
        let mut notes = Vec::new();
        for id in held.filter(is_predicted).chain(self.kinds.as_ref().map(|_| viewer)).collect::<Vec<_>>() {
            // Another's avatar may be wanted for its input alone.
            if state.entities.get(id).is_some_and(|it| id == viewer || kinds.contains(&it.meta.kind)) {
                holdings.sync(out, id, Occasion::Flush);
            }
            let Some((known, entity)) = holdings.known.get_mut(&id).zip(state.entities.get(id)) else { continue };
            if let Some(note) = note_since(entity, std::mem::replace(&mut known.noted, entity.record.count())) {
                let (owner, kind) = (entity.meta.owner == Some(viewer), state.entities.kind(entity));
                let shows = |field: &str| state.shows(entity, kind, field, owner);
                let note = note.shown(owner, state.entities.schema().kind(INPUT_KIND), shows);
                notes.push(Noted { id, note });
            }
        }
        let input = avatar.fields().get(INPUT_ACK).and_then(Value::as_u64).unwrap_or(0);
        let notes = if notes.is_empty() { Value::Null } else { notes.to_value() };
        let confirmed = Confirmed { tick: state.tick, input, early, notes };
        out.session.push_weightless(Queued::new(&Event::Tick { confirmed }.to_value()));
    }
}

fn note_since(entity: &Entity, count: u64) -> Option<Note> {
    let (_, note, _) = entity.record.changes().find(|(name, _, changed)| *changed > count && ***name == *NOTE)?;
    Note::from_value(note).ok()
}
