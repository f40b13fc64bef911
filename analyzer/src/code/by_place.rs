//! Sums by place, made without comparing names.

use std::sync::Arc;

use foldhash::HashMap;
use hexprof_model::code::Place;

/// A value for each place, in order of appearance. Two equal places of different sessions or runs are two
/// entries, which the views then merge by name.
#[derive(Clone, Debug)]
pub(super) struct ByPlace<T, K = ()> {
    /// By the addresses of the place's parts, which `entries` keeps alive.
    indices: HashMap<(usize, usize, K), usize>,
    entries: Vec<(Place, T)>,
}

impl<T, K> Default for ByPlace<T, K> {
    fn default() -> Self {
        Self { indices: HashMap::default(), entries: Vec::new() }
    }
}

impl<T: Default, K: std::hash::Hash + Eq> ByPlace<T, K> {
    pub(super) fn entry(&mut self, place: &Place, kind: K) -> &mut T {
        let key = (Arc::as_ptr(&place.callers).addr(), Arc::as_ptr(&place.site).addr(), kind);
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.entries.push((place.clone(), T::default()));
            self.entries.len() - 1
        });
        &mut self.entries[index].1
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Place, &T)> {
        self.entries.iter().map(|(place, value)| (place, value))
    }
}
