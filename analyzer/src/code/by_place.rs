//! Sums by place, made without comparing names.

use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::code::Place;

/// A value for each place, in order of appearance. Two equal places of different sessions or runs are two
/// entries, which the views then merge by name.
#[derive(Clone, Debug)]
pub(super) struct ByPlace<T, K = ()> {
    indices: HashMap<Addresses<K>, usize>,
    places: Vec<Place>,
    /// Parallel to `places`.
    values: Vec<T>,
}

/// Stands for a place by the addresses of its parts, which [`ByPlace::places`] keeps alive.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Addresses<K> {
    callers: usize,
    site: usize,
    kind: K,
}

impl<T, K> Default for ByPlace<T, K> {
    fn default() -> Self {
        Self { indices: HashMap::default(), places: Vec::new(), values: Vec::new() }
    }
}

impl<T: Default, K: std::hash::Hash + Eq> ByPlace<T, K> {
    pub(super) fn entry(&mut self, place: &Place, kind: K) -> &mut T {
        let key = Addresses {
            callers: Arc::as_ptr(&place.callers).addr(),
            site: Arc::as_ptr(&place.site).addr(),
            kind,
        };
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.places.push(place.clone());
            self.values.push(T::default());
            self.values.len() - 1
        });
        &mut self.values[index]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Place, &T)> {
        self.places.iter().zip(&self.values)
    }
}
