//! How often a group ran in each pass. Most passes are like the one before, so runs of them are one entry.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(super) struct Schedule(Vec<(Range<usize>, u64)>);

impl Schedule {
    pub(super) fn add(&mut self, pass: usize) {
        match self.0.as_mut_slice() {
            [.., (open, count)] if open.start == pass => return *count += 1,
            [.., (earlier, usual), (open, count)] if earlier.end == open.start && usual == count => {
                earlier.end = open.end;
                self.0.pop();
            }
            _ => {}
        }
        self.0.push((pass..pass + 1, 1));
    }

    pub(super) fn count_in(&self, passes: &Range<usize>) -> u64 {
        let shared = |span: &Range<usize>| (span.start.max(passes.start)..span.end.min(passes.end)).len();
        self.0.iter().map(|(span, count)| shared(span) as u64 * count).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_passes_share_an_entry_and_late_ones_still_count() {
        let mut schedule = Schedule::default();
        for pass in [0, 0, 1, 1, 2, 2, 3, 3, 5, 3] {
            schedule.add(pass);
        }
        assert_eq!(schedule.0.len(), 3);
        assert_eq!([0..9, 1..3, 3..4, 4..5].map(|passes| schedule.count_in(&passes)), [10, 4, 3, 0]);
    }
}
