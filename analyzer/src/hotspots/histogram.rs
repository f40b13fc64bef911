//! The distribution of one group's times.

use foldhash::HashMap;

/// Exact quantiles, in memory that grows with the distinct values and not with the samples.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram(Counts);

/// A log can have a million shapes that ran once each, and those get no table.
#[derive(Clone, Debug, Default)]
enum Counts {
    #[default]
    Empty,
    One(u64),
    Many(Box<CountTable>),
}

/// Values below this can get a place in an array, which is quicker than a hash.
const MAX_DENSE: u64 = 1 << 14;

/// How often each value came. A value's count is the sum of its counts in both parts.
#[derive(Clone, Debug, Default)]
struct CountTable {
    /// By value. It grows only as far as there were samples, so a rare shape has none.
    dense: Vec<u64>,
    sparse: HashMap<u64, u64>,
    sparse_samples: u64,
}

impl CountTable {
    fn add_sparse(&mut self, value: u64) {
        *self.sparse.entry(value).or_default() += 1;
        self.sparse_samples += 1;
        if value < self.sparse_samples.min(MAX_DENSE) {
            self.dense.resize(value as usize + 1, 0);
        }
    }
}

impl Histogram {
    #[inline]
    pub(crate) fn add(&mut self, value: u64) {
        if let Counts::Many(table) = &mut self.0
            && let Some(count) = usize::try_from(value).ok().and_then(|place| table.dense.get_mut(place))
        {
            *count += 1;
        } else {
            self.add_slowly(value);
        }
    }

    #[inline(never)]
    fn add_slowly(&mut self, value: u64) {
        match &mut self.0 {
            Counts::Empty => self.0 = Counts::One(value),
            Counts::One(first) => {
                let first = *first;
                self.0 = Counts::Many(Box::default());
                self.add(first);
                self.add(value);
            }
            Counts::Many(table) => table.add_sparse(value),
        }
    }

    /// By nearest rank, for each percentage. 0 if there are no samples.
    pub(crate) fn percentiles<const N: usize>(&self, percents: [u64; N]) -> [u64; N] {
        Self::percentiles_of([self], percents)
    }

    /// Of all their samples together.
    pub(super) fn percentiles_of<'a, const N: usize>(
        histograms: impl IntoIterator<Item = &'a Self>,
        percents: [u64; N],
    ) -> [u64; N] {
        let mut counts: Vec<(u64, u64)> = Vec::new();
        for histogram in histograms {
            match &histogram.0 {
                Counts::Empty => {}
                Counts::One(value) => counts.push((*value, 1)),
                Counts::Many(table) => {
                    counts.extend((0..).zip(table.dense.iter().copied()).filter(|(_, count)| *count > 0));
                    counts.extend(table.sparse.iter().map(|(value, count)| (*value, *count)));
                }
            }
        }
        counts.sort_unstable();
        let total: u64 = counts.iter().map(|(_, count)| count).sum();
        percents.map(|percent| {
            let rank = (total * percent).div_ceil(100);
            let mut seen = 0;
            let reached = counts.iter().find(|(_, count)| {
                seen += count;
                seen >= rank
            });
            reached.map_or(0, |(value, _)| *value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_a_sample_and_never_a_mean_of_two() {
        let mut histogram = Histogram::default();
        (1..=20).for_each(|value| histogram.add(value * 10));
        assert_eq!(histogram.percentiles([50, 95, 100]), [100, 190, 200]);
    }

    #[test]
    fn percentiles_are_those_of_the_sorted_samples() {
        let mut samples: Vec<u64> = (0..50_000_u64).map(|at| at * 7919 % 20_011 / (1 + at % 5)).collect();
        let mut histogram = Histogram::default();
        for value in &samples {
            histogram.add(*value);
        }
        samples.sort_unstable();
        let percents = [1, 50, 95, 100];
        assert_eq!(
            histogram.percentiles(percents),
            percents.map(|percent| samples[percent as usize * 500 - 1])
        );
    }
}
