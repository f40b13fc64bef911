//! Unions of intervals. Each thread's spans are already in order, so merging does the work of a sort.

/// Disjoint intervals in rising order.
#[derive(Clone, Debug, Default)]
pub(super) struct Cover(Vec<(u64, u64)>);

impl Cover {
    /// `start` must be no earlier than the last one's.
    #[inline]
    pub(super) fn push(&mut self, start: u64, end: u64) {
        match self.0.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ if start < end => self.0.push((start, end)),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn length(&self) -> u64 {
        self.0.iter().map(|(start, end)| end - start).sum()
    }

    /// `spare` lends its memory.
    pub(super) fn absorb(&mut self, other: &Self, spare: &mut Self) {
        if other.0.is_empty() {
            return;
        }
        spare.clear();
        let mut rest = &other.0[..];
        for &(start, end) in &self.0 {
            while let [first, later @ ..] = rest
                && first.0 < start
            {
                spare.push(first.0, first.1);
                rest = later;
            }
            spare.push(start, end);
        }
        for &(start, end) in rest {
            spare.push(start, end);
        }
        std::mem::swap(self, spare);
    }

    pub(super) fn intervals(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().copied()
    }

    /// What it leaves open of `0..end`.
    pub(super) fn gaps(&self, end: u64) -> impl Iterator<Item = (u64, u64)> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|interval| interval.1));
        let ends = self.0.iter().map(|interval| interval.0).chain([end]);
        starts.zip(ends.map(move |time| time.min(end))).filter(|(start, end)| start < end)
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
