//! The times of one node, without its outliers.
//!
//! A mean lets one stall decide a row. A group's median hides a layer that is slow on every pass, and does
//! not add up to a total. So each node, a place in the graph, is averaged on its own, without the executions
//! that are both far above its median and rare.

use hexprof_model::{Cycles, Micros};

const OUTLIER_FACTOR: f64 = 2.5;
/// This many slow executions can always be outliers.
const FEW: f64 = 2.0;
/// Besides those, one execution in this many can be. More are part of the workload.
const RARE: f64 = 10.0;
/// Sizes share a bin if they agree in the exponent and in this many bits of the mantissa.
const BIN_BITS: u32 = 2;
const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
/// About a microsecond.
const CYCLES_IN_SIZE: f64 = 2000.0;

/// How much one execution is assumed to vary, until a node has enough executions to show it. The assumption counts
/// as much as one execution. Without it, two executions that agree by chance would look exact.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Jitter {
    /// As a [`Bin::size`], which counts a microsecond twice.
    size: f64,
    share: f64,
}

impl Jitter {
    /// Ops of 2 to 5 µs scatter by half a microsecond on a v75.
    pub(crate) const OF_OPS: Self = Self { size: 1.0, share: 0.05 };
    /// In seven real profiles, three nodes in four have a standard deviation of at most 45% of their mean.
    pub(super) const OF_NODES: Self = Self { size: 0.0, share: 0.45 };
    /// The executor gives the same time every time.
    pub(super) const NONE: Self = Self { size: 0.0, share: 0.0 };

    /// Of one execution of a node.
    fn variance(self, usual: Bin) -> f64 {
        let scatter = (usual.squared_sizes - usual.size().powi(2) / usual.count).max(0.0);
        let assumed = self.size.powi(2) + (self.share * usual.size() / usual.count).powi(2);
        (scatter / (usual.count - 1.0).max(1.0)).max(assumed / usual.count)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Bin {
    count: f64,
    usec: f64,
    cycles: f64,
    squared_sizes: f64,
}

impl Bin {
    /// Both clocks in one figure, since either can be missing or too coarse.
    fn size(self) -> f64 {
        self.usec + self.cycles / CYCLES_IN_SIZE
    }

    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            usec: self.usec + other.usec,
            cycles: self.cycles + other.cycles,
            squared_sizes: self.squared_sizes + other.squared_sizes,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct KeyedBin {
    key: u16,
    bin: Bin,
}

/// Executions by their size, in rising order. There are four bins for each doubling of the size.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeBins(Vec<KeyedBin>);

impl TimeBins {
    pub(crate) fn add(&mut self, usec: Micros, cycles: Cycles) {
        let mut one = Bin { count: 1.0, usec: usec.0 as f64, cycles: cycles.0 as f64, squared_sizes: 0.0 };
        one.squared_sizes = one.size().powi(2);

        let key = (one.size().to_bits() >> (MANTISSA_BITS - BIN_BITS)) as u16;
        match self.0.binary_search_by_key(&key, |keyed| keyed.key) {
            Ok(index) => self.0[index].bin = self.0[index].bin.plus(one),
            Err(index) => {
                self.0.reserve_exact(1);
                self.0.insert(index, KeyedBin { key, bin: one });
            }
        }
    }

    fn bins(&self) -> impl Iterator<Item = Bin> {
        self.0.iter().map(|keyed| keyed.bin)
    }

    fn all(&self) -> Bin {
        self.bins().fold(Bin::default(), Bin::plus)
    }

    /// The executions without the outliers. Slow ones that are not rare are no outliers.
    fn usual(&self) -> Bin {
        let all = self.all();
        let mut seen = 0.0;
        let middle = self.bins().find(|bin| {
            seen += bin.count;
            2.0 * seen >= all.count
        });
        let limit = middle.map_or(0.0, |bin| OUTLIER_FACTOR * bin.size() / bin.count);
        let usual = self.bins().filter(|bin| bin.size() <= limit * bin.count).fold(Bin::default(), Bin::plus);
        let outliers = all.count - usual.count;
        let are_rare = outliers < usual.count && outliers <= FEW + all.count / RARE;
        if are_rare { usual } else { all }
    }
}

/// One execution of a group, with each outlier counted at its node's usual time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Mean {
    pub(crate) usec: f64,
    pub(crate) cycles: f64,
    /// The standard error, as a share of the mean. It knows nothing of drift between runs.
    pub(crate) error: f64,
    pub(crate) executions: f64,
    pub(super) outliers: f64,
    /// What the outliers took beyond the usual time, all together.
    pub(super) excess_cycles: f64,
}

/// One term of [`Mean::weighted`].
pub(super) struct Weighted {
    pub(super) mean: Mean,
    pub(super) weight: f64,
}

impl Mean {
    /// `times` must hold an execution.
    pub(crate) fn of_node(times: &TimeBins, jitter: Jitter) -> Self {
        Self::of_bins(times.usual(), times.all(), jitter)
    }

    /// For executions that may be of several nodes, where a slow one need not be an outlier.
    pub(super) fn of_mixture(times: &TimeBins, jitter: Jitter) -> Self {
        let all = times.all();
        Self::of_bins(all, all, jitter)
    }

    fn of_bins(usual: Bin, all: Bin, jitter: Jitter) -> Self {
        let cycles = usual.cycles / usual.count;
        let size = usual.size() / usual.count;
        Self {
            usec: usual.usec / usual.count,
            cycles,
            error: if size > 0.0 { (jitter.variance(usual) / usual.count).sqrt() / size } else { 0.0 },
            executions: all.count,
            outliers: all.count - usual.count,
            excess_cycles: all.cycles - all.count * cycles,
        }
    }

    /// Of several nodes, each with its weight.
    pub(super) fn weighted(nodes: impl Iterator<Item = Weighted>) -> Self {
        let mut sum = Self::default();
        let mut weights = 0.0;
        let mut variance = 0.0;
        for Weighted { mean: node, weight } in nodes {
            weights += weight;
            variance += (weight * node.error * node.size()).powi(2);
            sum.usec += weight * node.usec;
            sum.cycles += weight * node.cycles;
            sum.executions += node.executions;
            sum.outliers += node.outliers;
            sum.excess_cycles += node.excess_cycles;
        }
        let error = if sum.size() > 0.0 { variance.sqrt() / sum.size() } else { 0.0 };
        Self { usec: sum.usec / weights, cycles: sum.cycles / weights, error, ..sum }
    }

    /// Both clocks in one figure, since either can be missing or too coarse.
    pub(super) fn size(&self) -> f64 {
        self.usec + self.cycles / CYCLES_IN_SIZE
    }
}

/// A pass's usual wall time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct WallTime {
    pub(crate) usec: f64,
    /// The standard error, as a share of that.
    pub(crate) error: f64,
    /// That of the fastest pass.
    pub(super) fastest_usec: f64,
    /// It rests on when lines reached `hexprof record`.
    pub(super) on_arrival: bool,
}

impl WallTime {
    /// Wall times have too long a tail for a mean. `None` for 0, which only stamps that came in a burst give.
    /// One time is taken to vary by the share `jitter`, until several show their own scatter.
    pub(super) fn median(mut times: Vec<Micros>, jitter: f64) -> Option<Self> {
        /// For normal data, a median's standard error is this factor times the interquartile range, divided by the
        /// square root of the count.
        const ERROR_IN_RANGES: f64 = 0.93;
        times.sort_unstable();
        let last = times.len().checked_sub(1)?;
        let count = times.len() as f64;
        let [fastest_usec, low, usec, high] =
            [0, last / 4, last / 2, last - last / 4].map(|rank| times[rank].0 as f64);
        let error = (ERROR_IN_RANGES * (high - low) / count.sqrt() / usec).max(jitter / count);
        (usec > 0.0).then_some(Self { usec, error, fastest_usec, on_arrival: false })
    }

    /// Lines arrive in bursts, so the time of a single pass means nothing and the mean is used. The sum can be
    /// wrong by as much as the longest gap.
    /// `None` if that error could be most of the sum.
    pub(super) fn on_arrival(times: &[Micros]) -> Option<Self> {
        const MAX_ERROR: f64 = 0.5;
        let sum = times.iter().copied().sum::<Micros>().0 as f64;
        let error = times.iter().max()?.0 as f64 / sum;
        let usec = sum / times.len() as f64;
        (error <= MAX_ERROR).then_some(Self { usec, error, fastest_usec: usec, on_arrival: true })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_mean(nodes: &[&[u64]], usec: f64, outliers: f64) {
        let times = |samples: &&[u64]| {
            let mut times = TimeBins::default();
            samples.iter().for_each(|usec| times.add(Micros(*usec), Cycles(usec * 1000)));
            Weighted { mean: Mean::of_node(&times, Jitter::NONE), weight: samples.len() as f64 }
        };
        let mean = Mean::weighted(nodes.iter().map(times));
        assert_eq!((mean.usec, mean.outliers), (usec, outliers));
    }

    #[test]
    fn passes_that_arrive_in_bursts_still_have_their_mean_wall_time() {
        let wall = |gaps: &[u64]| {
            WallTime::on_arrival(&gaps.iter().copied().map(Micros).collect::<Vec<_>>()).map(|wall| wall.usec)
        };
        assert_eq!(wall(&[0, 0, 0, 1000].repeat(5)), Some(250.0));
        assert_eq!([wall(&[0, 0, 0, 1000]), wall(&[0, 0]), wall(&[])], [None; 3]);
    }

    #[test]
    fn only_a_rare_stall_is_an_outlier() {
        assert_mean(&[&[90, 500, 110]], 100.0, 1.0);
        assert_mean(&[&[100, 500]], 300.0, 0.0);
        assert_mean(&[&[100, 100, 100, 500].repeat(10)], 200.0, 0.0);
        assert_mean(&[&[100; 4], &[100; 4], &[100; 4], &[500; 4]], 200.0, 0.0);
        assert_mean(&[&[0, 0, 0]], 0.0, 0.0);
    }
}
