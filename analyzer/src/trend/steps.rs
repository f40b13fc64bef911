//! Where a series steps to another level.
//!
//! Runs drift by several percent, and drift moves all ops together. Comparing each op with its own scatter
//! would miss a small step in one op. Dividing the drift out would miss a change that slows every op. So the
//! logarithms are split into what all series have in common and what is each one's own, and steps are looked
//! for in both. A series has a change where either part steps, and its own time moves by the threshold.

use distrs::StudentsT;

use super::view::{Change, median};

/// The chance of a false change in one direction, in each of the two parts.
const TAIL: f64 = 0.0125;
/// The standard deviations that are assumed until the points show their own.
const ASSUMED_DRIFT: f64 = 0.04;
const ASSUMED_OWN_SCATTER: f64 = 0.02;
/// With fewer points, a step would itself make up much of the scatter, so the assumed scatter is used.
const FEWEST_TO_SHOW_SCATTER: usize = 5;
const FREEDOM_OF_ASSUMPTION: f64 = 8.0;
/// A difference between neighbours that is this many times the median one is a step, and not scatter.
const STEP_FACTOR: f64 = 5.0;
/// Neighbouring differences share a point, so each is worth less than a degree of freedom.
const FREEDOM_OF_DIFFERENCE: f64 = 2.0 / 3.0;
/// For [`STEP_FACTOR`], the median difference counts as at least this part of the assumed deviation.
const LEAST_PART_OF_ASSUMED: f64 = 0.5;
/// A step must be at least this many standard errors of one point.
const LEAST_ERRORS: f64 = 2.0;
const MAX_FREEDOM: f64 = 40.0;
const ROUNDING: f64 = 1e-9;

/// One series, as logarithms. `None` where it has no point.
pub(super) struct Levels {
    pub(super) logs: Vec<Option<f64>>,
    /// The standard error of one point, from the scatter of its executions.
    pub(super) error: f64,
}

/// A standard deviation, and the degrees of freedom that it is worth.
#[derive(Clone, Copy)]
struct Scatter {
    deviation: f64,
    freedom: f64,
}

impl Scatter {
    /// From the differences between neighbours. A step changes only one of those.
    fn of(logs: &[Option<f64>], assumed: f64) -> Self {
        let known: Vec<f64> = logs.iter().flatten().copied().collect();
        if known.len() < FEWEST_TO_SHOW_SCATTER {
            return Self { deviation: assumed, freedom: FREEDOM_OF_ASSUMPTION };
        }
        let mut differences: Vec<f64> = known.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let limit =
            STEP_FACTOR * median(differences.clone()).unwrap_or(0.0).max(assumed * LEAST_PART_OF_ASSUMED);
        differences.retain(|difference| *difference <= limit);
        let variance =
            differences.iter().map(|size| size * size / 2.0).sum::<f64>() / differences.len() as f64;
        let freedom = FREEDOM_OF_DIFFERENCE * differences.len() as f64;
        // The assumption weighs as much as one degree of freedom.
        let pooled = (freedom * variance + assumed * assumed) / (freedom + 1.0);
        Self { deviation: pooled.sqrt(), freedom: freedom + 1.0 }
    }

    /// How much a step must lower the sum of squares. The chance that noise does so in any of `places` is [`TAIL`].
    fn penalty(self, places: usize) -> f64 {
        (StudentsT::ppf(1.0 - TAIL / places.max(1) as f64, self.freedom) * self.deviation).powi(2)
    }
}

/// The changes of series that have the same points, and so share their drift.
pub(super) fn with_shared_drift(all: &[Levels], threshold: f64) -> Vec<Vec<Change>> {
    let points = all.first().map_or(0, |levels| levels.logs.len());
    let places = points.saturating_sub(1);
    let common = common_part(all, points);
    let common_steps = partition(&common, Scatter::of(&common, ASSUMED_DRIFT).penalty(places));
    let without_common = |levels: &Levels| -> Vec<Option<f64>> {
        levels.logs.iter().zip(&common).map(|(own, common)| Some((*own)? - (*common)?)).collect()
    };
    let own_parts: Vec<_> = all.iter().map(without_common).collect();
    let scatters: Vec<_> = own_parts.iter().map(|logs| Scatter::of(logs, ASSUMED_OWN_SCATTER)).collect();
    let usual = median(scatters.iter().map(|scatter| scatter.deviation).collect()).unwrap_or(0.0);
    let changes = |((levels, own), scatter): ((&Levels, &Vec<Option<f64>>), Scatter)| {
        // No series is taken to be steadier than the usual one, which many series know well.
        let scatter = Scatter {
            deviation: scatter.deviation.max(usual).max(levels.error),
            freedom: (scatter.freedom * (all.len() as f64).sqrt()).min(MAX_FREEDOM),
        };
        let steps = [partition(own, scatter.penalty(places * all.len())), common_steps.clone()].concat();
        large_steps(&levels.logs, steps, threshold.max(LEAST_ERRORS * levels.error))
    };
    all.iter().zip(&own_parts).zip(scatters).map(changes).collect()
}

/// The changes of one among `series` that share no drift.
pub(super) fn alone(levels: &Levels, series: usize, threshold: f64) -> Vec<Change> {
    let mut scatter = Scatter::of(&levels.logs, ASSUMED_OWN_SCATTER);
    scatter.deviation = scatter.deviation.max(levels.error);
    large_steps(&levels.logs, partition(&levels.logs, scatter.penalty(levels.logs.len() * series)), threshold)
}

/// The changes of a series without noise.
pub(super) fn exact(levels: &Levels, threshold: f64) -> Vec<Change> {
    large_steps(&levels.logs, (1..levels.logs.len()).collect(), threshold)
}

/// It follows the median series from each point to the next, so an op that comes or goes does not move it.
fn common_part(all: &[Levels], points: usize) -> Vec<Option<f64>> {
    let mut common = vec![None; points];
    let mut latest: Option<usize> = None;
    let mut level = 0.0;
    for point in (0..points).filter(|point| all.iter().any(|levels| levels.logs[*point].is_some())) {
        let step = |levels: &Levels| Some(levels.logs[point]? - levels.logs[latest?]?);
        level += midpoint(all.iter().filter_map(step).collect());
        common[point] = Some(level);
        latest = Some(point);
    }
    common
}

/// The median. Of an even number of values it is between the middle two: these medians are added up, so always
/// taking the lower one would make a false fall.
fn midpoint(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    values[last / 2].midpoint(values[values.len() / 2])
}

struct BestFit {
    cost: f64,
    /// Where its last level starts.
    last_start: usize,
}

/// The points at which new levels start, in the fit with the least sum of squares plus `penalty` for each.
fn partition(logs: &[Option<f64>], penalty: f64) -> Vec<usize> {
    let known: Vec<f64> = logs.iter().flatten().copied().collect();
    let positions: Vec<usize> = (0..logs.len()).filter(|at| logs[*at].is_some()).collect();
    // The best fit of the first n points, for each n.
    let mut best = vec![BestFit { cost: 0.0, last_start: 0 }];
    for end in 1..=known.len() {
        let mut sum = 0.0;
        let mut squares = 0.0;
        let mut least = BestFit { cost: f64::INFINITY, last_start: 0 };
        for start in (0..end).rev() {
            let log = known[start] - known[end - 1];
            sum += log;
            squares += log * log;
            let cost = best[start].cost + penalty + squares - sum * sum / (end - start) as f64;
            if cost <= least.cost {
                least = BestFit { cost, last_start: start };
            }
        }
        best.push(least);
    }
    let starts =
        std::iter::successors(Some(best[known.len()].last_start), |start| Some(best[*start].last_start));
    starts.take_while(|start| *start > 0).map(|start| positions[start]).collect()
}

/// Drops the smallest step until all that are left reach the threshold.
fn large_steps(logs: &[Option<f64>], mut steps: Vec<usize>, threshold: f64) -> Vec<Change> {
    let first = logs.iter().position(Option::is_some);
    let next_known = |step: &usize| (*step..logs.len()).find(|at| logs[*at].is_some());
    steps = steps.iter().filter_map(next_known).filter(|at| Some(*at) != first).collect();
    steps.sort_unstable();
    steps.dedup();
    loop {
        let borders = [&[0], &steps[..], &[logs.len()]].concat();
        let level = |ends: &[usize]| {
            let known = logs[ends[0]..ends[1]].iter().flatten();
            known.clone().sum::<f64>() / known.count() as f64
        };
        let levels: Vec<f64> = borders.windows(2).map(level).collect();
        let change = |(at, pair): (&usize, &[f64])| Change { at: *at, ratio: (pair[1] - pair[0]).exp() };
        let changes: Vec<Change> = steps.iter().zip(levels.windows(2)).map(change).collect();
        let size = |change: &Change| change.fraction().abs();
        let smallest = changes.iter().min_by(|a, b| size(a).total_cmp(&size(b)));
        match smallest.filter(|change| size(change) < threshold.max(ROUNDING)) {
            Some(change) => steps.retain(|at| *at != change.at),
            None => return changes,
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const TRIALS: usize = 400;
    const OPS: usize = 20;
    const RUNS: usize = 10;

    fn normal(rng: &mut Rng) -> f64 {
        (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
    }

    /// With 4% of drift for all ops, and 1.5% for each. `factor` takes an op and a run.
    fn found(rng: &mut Rng, factor: impl Fn(usize, usize) -> f64) -> Vec<Vec<usize>> {
        let drift: Vec<f64> = (0..RUNS).map(|_| 0.04 * normal(rng)).collect();
        let levels = |op| Levels {
            logs: (0..RUNS)
                .map(|run| Some(factor(op, run).ln() + drift[run] + 0.015 * normal(rng)))
                .collect(),
            error: 0.0,
        };
        let all: Vec<Levels> = (0..OPS).map(levels).collect();
        let places = |changes: Vec<Change>| changes.iter().map(|change| change.at).collect();
        with_shared_drift(&all, 0.05).into_iter().map(places).collect()
    }

    fn rate(name: &str, mut holds: impl FnMut(&mut Rng) -> bool) -> f64 {
        let rng = &mut Rng::with_seed(1);
        let rate = (0..TRIALS).filter(|_| holds(rng)).count() as f64 / TRIALS as f64;
        println!("{name}: {rate:.3}");
        rate
    }

    #[test]
    fn drift_is_no_change() {
        assert!(
            rate("false alarms", |rng| found(rng, |_, _| 1.0).iter().any(|steps| !steps.is_empty())) < 0.05
        );
    }

    #[test]
    fn a_step_is_found_at_its_run() {
        let one_op = |op, run| if op == 0 && run >= 6 { 1.15 } else { 1.0 };
        assert!(rate("one op, 15%", |rng| found(rng, one_op)[0] == [6]) > 0.9);
        let last_run = |op, run| if op == 0 && run == RUNS - 1 { 1.3 } else { 1.0 };
        assert!(rate("the last run, 30%", |rng| found(rng, last_run)[0] == [RUNS - 1]) > 0.9);
        let all_ops = |_, run| if run >= 6 { 1.3 } else { 1.0 };
        assert!(rate("all ops, 30%", |rng| found(rng, all_ops)[0] == [6]) > 0.85);
    }

    #[test]
    fn a_step_in_a_gap_is_at_the_next_point() {
        let logs = [None, Some(1.0_f64), None, Some(2.0), Some(2.0)].map(|usec| usec.map(f64::ln)).to_vec();
        assert_eq!(exact(&Levels { logs, error: 0.0 }, 0.0), [Change { at: 3, ratio: 2.0 }]);
    }
}
