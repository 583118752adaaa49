use super::index::Index;
use super::{Name, Value, shared_name};

/// Named values in the order first written: an entity's state, or a set of changes to it.
#[derive(Default)]
pub struct Fields {
    entries: Vec<(Name, Value)>,
    index: Index,
}

/// Builds [`Fields`]: `fields! { "x" => 1.5, "label" => "door" }`.
#[macro_export]
macro_rules! fields {
    () => { $crate::Fields::new() };
    ($($name:expr => $value:expr),+ $(,)?) => { $crate::Fields::new()$(.with($name, $value))+ };
}

impl Fields {
    /// No fields.
    pub const fn new() -> Self {
        Self::listed(Vec::new())
    }

    /// These entries as they are. A repeated name stays repeated, and applying them in order lets the last one win.
    pub(crate) const fn listed(entries: Vec<(Name, Value)>) -> Self {
        Self { entries, index: Index::NONE }
    }

    /// These fields and one more.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.set(name, value);
        self
    }

    /// A field's value.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).map(|place| &self.entries[place].1)
    }

    /// A field's number, or 0 if it is missing or holds something else.
    pub fn number(&self, name: &str) -> f64 {
        self.get(name).and_then(Value::as_f64).unwrap_or(0.0)
    }

    /// Writes a field and returns its old value.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Option<Value> {
        self.set_value(name, value.into())
    }

    fn set_value(&mut self, name: &str, value: Value) -> Option<Value> {
        let Some(place) = self.position(name) else {
            self.push(shared_name(name), value);
            return None;
        };
        Some(std::mem::replace(self.value_at(place), value))
    }

    /// Like [`set`](Self::set), sharing the name's text.
    pub(crate) fn put(&mut self, name: &Name, value: Value) -> Option<Value> {
        let Some(place) = self.position(name) else {
            self.push(name.clone(), value);
            return None;
        };
        Some(std::mem::replace(self.value_at(place), value))
    }

    /// Removes a field and returns its value.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.position(name).map(|place| self.remove_at(place))
    }

    /// Every field, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Value)> {
        self.entries.iter().map(|(name, value)| (name, value))
    }

    /// How many fields there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&Name, &mut Value)> {
        self.entries.iter_mut().map(|(name, value)| (&*name, value))
    }

    pub(crate) fn into_entries(self) -> Vec<(Name, Value)> {
        self.entries
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&Name, &mut Value) -> bool) {
        self.retain_by(&mut keep);
    }

    /// One copy of the loop for all callers.
    fn retain_by(&mut self, keep: &mut dyn FnMut(&Name, &mut Value) -> bool) {
        self.entries.retain_mut(|(name, value)| keep(name, value));
        self.index = Index::NONE;
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.index.find(&self.entries, name)
    }

    pub(crate) fn value_at(&mut self, place: usize) -> &mut Value {
        &mut self.entries[place].1
    }

    /// Adds a field that is not there yet.
    pub(crate) fn push(&mut self, name: Name, value: Value) {
        self.entries.push((name, value));
        self.index.note_insert(&self.entries, self.entries.len() - 1);
    }

    pub(crate) fn insert_at(&mut self, place: usize, name: Name, value: Value) {
        self.entries.insert(place, (name, value));
        self.index.note_insert(&self.entries, place);
    }

    pub(crate) fn remove_at(&mut self, place: usize) -> Value {
        let (name, value) = self.entries.remove(place);
        self.index.note_removal(&self.entries, place, &name);
        value
    }
}

impl Clone for Fields {
    fn clone(&self) -> Self {
        Self { entries: self.entries.clone(), index: self.index.clone() }
    }

    /// Keeps the memory, for views that are drawn anew every frame.
    fn clone_from(&mut self, source: &Self) {
        self.entries.clone_from(&source.entries);
        self.index = Index::NONE;
    }
}

impl std::fmt::Debug for Fields {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

/// Order does not matter.
impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(name, value)| other.get(name) == Some(value))
    }
}

impl FromIterator<(Name, Value)> for Fields {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(entries: I) -> Self {
        let mut fields = Self::new();
        for (name, value) in entries {
            fields.put(&name, value);
        }
        fields
    }
}

impl From<Fields> for Value {
    #[inline(never)]
    fn from(fields: Fields) -> Self {
        Self::Map(fields.entries.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::value::index::UNINDEXED;

    #[test]
    fn many_fields_behave_as_a_list_does() {
        let (mut random, mut fields, mut list) = (fastrand::Rng::with_seed(1), Fields::new(), Vec::new());
        for step in 0..5000 {
            let name = format!("f{}", random.usize(..3 * UNINDEXED));
            let place = list.iter().position(|(other, _)| *other == name);
            assert_eq!(fields.get(&name), place.map(|place| &list[place].1));
            match (place, random.bool()) {
                (Some(place), true) => assert_eq!(fields.remove(&name), Some(list.remove(place).1)),
                (Some(place), false) => {
                    assert_eq!(fields.set(&name, step), Some(std::mem::replace(&mut list[place].1, step.into())));
                }
                (None, _) => {
                    assert_eq!(fields.set(&name, step), None);
                    list.push((name, Value::from(step)));
                }
            }
        }
        assert!(fields.len() > UNINDEXED);
        assert!(fields.iter().map(|(name, _)| &**name).eq(list.iter().map(|(name, _)| name.as_str())));
    }
}
