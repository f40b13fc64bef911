//! Unions of intervals. Each thread's spans are already in order, so merging does the work of a sort.

use std::ops::Range;

/// Disjoint intervals in rising order.
#[derive(Clone, Debug, Default)]
pub(super) struct Cover(Vec<Range<u64>>);

impl Cover {
    /// `start` must be no earlier than the last one's.
    #[inline]
    pub(super) fn push(&mut self, start: u64, end: u64) {
        match self.0.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ if start < end => self.0.push(start..end),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn length(&self) -> u64 {
        self.0.iter().map(|interval| interval.end - interval.start).sum()
    }

    /// Adds the intervals of `other`. `spare` is only working memory, which saves an allocation.
    pub(super) fn absorb(&mut self, other: &Self, spare: &mut Self) {
        if other.0.is_empty() {
            return;
        }
        spare.clear();
        let mut rest = &other.0[..];
        for &Range { start, end } in &self.0 {
            while let [first, later @ ..] = rest
                && first.start < start
            {
                spare.push(first.start, first.end);
                rest = later;
            }
            spare.push(start, end);
        }
        for &Range { start, end } in rest {
            spare.push(start, end);
        }
        std::mem::swap(self, spare);
    }

    pub(super) fn intervals(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().cloned()
    }

    /// What it leaves open of `0..end`.
    pub(super) fn gaps(&self, end: u64) -> impl Iterator<Item = Range<u64>> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|interval| interval.end));
        let ends = self.0.iter().map(|interval| interval.start).chain([end]);
        starts.zip(ends).map(move |(from, to)| from..to.min(end)).filter(|gap| !gap.is_empty())
    }
}

/// A cover that is built one thread at a time.
#[derive(Clone, Debug, Default)]
pub(super) struct Union {
    pub(super) all: Cover,
    pub(super) thread: Cover,
}

impl Union {
    /// Returns the length of that thread's own part.
    pub(super) fn finish_thread(&mut self, spare: &mut Cover) -> u64 {
        let length = self.thread.length();
        self.all.absorb(&self.thread, spare);
        self.thread.clear();
        length
    }
}
