//! How often a group ran in each pass. Most passes are like the one before, so runs of them are one entry.

use std::ops::Range;

/// Some of the passes of one kind.
#[derive(Clone, Debug)]
pub(crate) struct ChosenPasses {
    /// For each pass and for the end, how many passes before it are chosen.
    before: Vec<usize>,
}

impl FromIterator<bool> for ChosenPasses {
    fn from_iter<I: IntoIterator<Item = bool>>(is_chosen: I) -> Self {
        let mut before = vec![0];
        for is_chosen in is_chosen {
            before.push(before[before.len() - 1] + usize::from(is_chosen));
        }
        Self { before }
    }
}

impl ChosenPasses {
    pub(crate) fn count(&self) -> usize {
        self.before[self.before.len() - 1]
    }

    fn count_in(&self, passes: &Range<usize>) -> usize {
        self.before[passes.end] - self.before[passes.start]
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct PassCounts(Vec<EqualPasses>);

/// Passes in a row, in each of which the group ran `count` times.
#[derive(Clone, Debug)]
struct EqualPasses {
    passes: Range<usize>,
    count: u64,
}

impl PassCounts {
    pub(super) fn add(&mut self, pass: usize) {
        match self.0.as_mut_slice() {
            [.., open] if open.passes.start == pass => return open.count += 1,
            [.., earlier, open] if earlier.passes.end == open.passes.start && earlier.count == open.count => {
                earlier.passes.end = open.passes.end;
                self.0.pop();
            }
            _ => {}
        }
        self.0.reserve_exact(usize::from(self.0.is_empty()));
        self.0.push(EqualPasses { passes: pass..pass + 1, count: 1 });
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub(super) fn count_in(&self, passes: &ChosenPasses) -> u64 {
        self.0.iter().map(|equal| passes.count_in(&equal.passes) as u64 * equal.count).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_passes_share_an_entry_and_late_ones_still_count() {
        let mut schedule = PassCounts::default();
        for pass in [0, 0, 1, 1, 2, 2, 3, 3, 5, 3] {
            schedule.add(pass);
        }
        assert_eq!(schedule.0.len(), 3);
        let count =
            |chosen: Range<usize>| schedule.count_in(&(0..6).map(|pass| chosen.contains(&pass)).collect());
        assert_eq!([0..6, 1..3, 3..4, 4..5].map(count), [10, 4, 3, 0]);
    }
}
