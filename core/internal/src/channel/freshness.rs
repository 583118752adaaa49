//! On a lossy link, frames overtake each other. This keeps an older one from undoing a newer one.

use crate::model::sorted::SortedMap;
use crate::{Id, Name, Update};

#[derive(Default)]
pub(super) struct Freshness {
    /// The frame in which each field last came outside the lane. The empty name stands for the entity's motion.
    fields: SortedMap<Vec<(Name, u64)>>,
    /// The frame of the newest sequenced message on each of the game's channels.
    sequenced: Vec<u64>,
}

impl Freshness {
    pub fn note(&mut self, frame: u64, update: &Update) {
        let marks = self.fields.get_or_insert_with(update.id, Default::default);
        marks.retain(|(name, _)| !update.has(name) && !name.is_empty());
        update.names().for_each(|name| marks.push((name.clone(), frame)));
        marks.push((Name::default(), frame));
        // Names come and go; marks this old cannot matter to a frame that is still under way.
        marks.drain(..marks.len().saturating_sub(1024));
    }

    pub fn drop_stale(&self, frame: u64, update: &mut Update) -> bool {
        let Some(marks) = self.fields.get(update.id) else { return false };
        let id = update.id;
        update.omit(&|field| self.is_overtaken(frame, id, field));
        marks.last().is_some_and(|(_, newest)| *newest > frame)
    }

    pub fn is_overtaken(&self, frame: u64, id: Id, field: &Name) -> bool {
        self.fields.get(id).is_some_and(|marks| marks.iter().any(|(name, newest)| name == field && *newest > frame))
    }

    pub fn forget(&mut self, id: Id) {
        self.fields.remove(id);
    }

    pub fn in_sequence(&mut self, frame: u64, channel: u8) -> bool {
        let channel = usize::from(channel);
        self.sequenced.resize(self.sequenced.len().max(channel + 1), 0);
        self.sequenced[channel] = self.sequenced[channel].max(frame);
        self.sequenced[channel] == frame
    }
}
