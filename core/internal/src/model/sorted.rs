//! A map from ids that is kept in their order.

use crate::Id;

/// What a client keeps by entity. Every player iterates it in the same order, and a few of them take
/// a fraction of the code of as many hash tables, which every join would download. Its values are boxed,
/// so that making room for one among the most entities that a room can have takes microseconds.
pub(crate) struct SortedMap<V> {
    ids: SortedIds,
    values: Vec<Box<V>>,
}

/// The half of a [`SortedMap`] whose code is the same for every type of value.
#[derive(Default)]
struct SortedIds(Vec<Id>);

impl SortedIds {
    #[inline(never)]
    fn search(&self, id: Id) -> Result<usize, usize> {
        self.0.binary_search(&id)
    }

    /// The place of `id`: as an error if it has just been added.
    #[inline(never)]
    fn insert(&mut self, id: Id) -> Result<usize, usize> {
        self.search(id).inspect_err(|&place| self.0.insert(place, id))
    }

    #[inline(never)]
    fn remove(&mut self, id: Id) -> Option<usize> {
        self.search(id).ok().inspect(|&place| _ = self.0.remove(place))
    }
}

impl<V> Default for SortedMap<V> {
    fn default() -> Self {
        Self { ids: SortedIds::default(), values: Vec::new() }
    }
}

impl<V> SortedMap<V> {
    pub fn get(&self, id: Id) -> Option<&V> {
        Some(self.values.get(self.ids.search(id).ok()?)?)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut V> {
        Some(self.values.get_mut(self.ids.search(id).ok()?)?)
    }

    #[inline(never)]
    pub fn get_or_insert_with(&mut self, id: Id, make: impl FnOnce() -> V) -> &mut V {
        match self.ids.insert(id) {
            Ok(place) => &mut self.values[place],
            Err(place) => self.values.insert_mut(place, Box::new(make())),
        }
    }

    #[inline(never)]
    pub fn remove(&mut self, id: Id) -> Option<Box<V>> {
        Some(self.values.remove(self.ids.remove(id)?))
    }

    pub fn ids(&self) -> &[Id] {
        &self.ids.0
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.values.iter().map(|value| &**value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.values.iter_mut().map(|value| &mut **value)
    }
}

/// A few numbers in rising order. The standard library's sort would add kilobytes to the browser's module.
pub(crate) fn in_order(numbers: &[f64]) -> Vec<f64> {
    let mut sorted = Vec::with_capacity(numbers.len());
    for &number in numbers {
        sorted.insert(sorted.partition_point(|&other| other < number), number);
    }
    sorted
}
