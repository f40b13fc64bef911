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
    Many(Box<HashMap<u64, u64>>),
}

impl Histogram {
    #[inline]
    pub(crate) fn add(&mut self, value: u64) {
        if let Counts::Many(counts) = &mut self.0
            && let Some(count) = counts.get_mut(&value)
        {
            *count += 1;
        } else {
            self.add_new(value);
        }
    }

    #[inline(never)]
    fn add_new(&mut self, value: u64) {
        match &mut self.0 {
            Counts::Empty => self.0 = Counts::One(value),
            Counts::One(first) => {
                self.0 = Counts::Many(Box::new([(*first, 1)].into_iter().collect()));
                self.add(value);
            }
            Counts::Many(counts) => *counts.entry(value).or_default() += 1,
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
                Counts::Many(many) => counts.extend(many.iter().map(|(value, count)| (*value, *count))),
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
}
