use foldhash::HashMap;

/// Exact quantiles, in memory that grows with the distinct values and not with the samples.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram(HashMap<u64, u64>);

impl Histogram {
    #[inline]
    pub(crate) fn add(&mut self, value: u64) {
        *self.0.entry(value).or_default() += 1;
    }

    /// By nearest rank, for each percentage. 0 if there are no samples.
    pub(crate) fn percentiles<const N: usize>(&self, percents: [u64; N]) -> [u64; N] {
        let mut counts: Vec<(u64, u64)> = self.0.iter().map(|(value, count)| (*value, *count)).collect();
        counts.sort_unstable();
        let total: u64 = counts.iter().map(|(_, count)| count).sum();
        percents.map(|percent| {
            let (rank, mut seen) = ((total * percent).div_ceil(100), 0);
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
