//! The figures of a row or a total, and what decides its verdict.

use serde::Serialize;

use super::amount::{AFTER, Amount, Amounts, BEFORE, TINY_USEC};
use super::statistics::{Estimate, RunValues, Verdict};

/// The clock has changed only if it moved by more than this share. The power governor's steps are larger.
const CLOCK_JITTER: f64 = 0.01;
/// A change in time is put down to the clock if cycles explain less than this part of it.
const LEAST_PART_OF_CYCLES: f64 = 0.5;
/// Counts in a pass that differ by no more than this share are taken as equal.
const COUNT_TOLERANCE: f64 = 0.005;

/// Which figure a change is worked out from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// Microseconds, which is the usual case.
    Time,
    /// For ops too short for whole microseconds, and for a profile of nodes.
    Cycles,
}

/// Means over each side's runs, for one pass or whatever else the section's [`super::Per`] says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// The before side's op time. `None` for a profile of nodes, whose cycles are summed over threads.
    pub before_usec: Option<f64>,
    /// The op time of the after side.
    pub after_usec: Option<f64>,
    /// The before side's ops in cycles of the core clock.
    pub before_cycles: f64,
    /// The same for the after side.
    pub after_cycles: f64,
    /// How many executions the before side's figures are of. 0 for an op that is new.
    pub before_count: f64,
    /// The same for the after side. 0 for an op that is gone.
    pub after_count: f64,
    /// What the estimate is of.
    pub measure: Measure,
    /// The change, its interval and its verdict.
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The change in cycles: 0.25 for 25% more. `None` unless both sides have cycles.
    pub cycles_change: Option<f64>,
    /// The before side's core clock, from the ops that are long enough to show it.
    pub before_mhz: Option<f64>,
    /// The same for the after side.
    pub after_mhz: Option<f64>,
    /// The change in that clock: 0.25 for 25% faster.
    pub clock_change: Option<f64>,
    /// Whether that is more than the rounding of microseconds can explain.
    pub clock_moved: bool,
    /// The time changed beyond noise, but more through the clock than through cycles, so it is `unclear`.
    pub by_clock: bool,
}

impl Figures {
    pub(super) fn new(amounts: &Amounts, measure: Measure, estimate: Estimate, has_times: bool) -> Self {
        let [before, after] = [BEFORE, AFTER].map(|side| amounts.mean(side));
        let mhz = |side: Amount| (side.long_cycles > 0.0).then(|| side.long_cycles / side.long_usec);
        let clock_change = mhz(before).zip(mhz(after)).map(|(before, after)| after / before - 1.0);
        let rounding = (before.count / before.usec).max(after.count / after.usec).min(1.0 / TINY_USEC);
        let mut figures = Self {
            before_usec: has_times.then_some(before.usec),
            after_usec: has_times.then_some(after.usec),
            before_cycles: before.cycles,
            after_cycles: after.cycles,
            before_count: before.count,
            after_count: after.count,
            measure,
            estimate,
            cycles_change: (before.cycles > 0.0 && after.cycles > 0.0)
                .then(|| after.cycles / before.cycles - 1.0),
            before_mhz: mhz(before),
            after_mhz: mhz(after),
            clock_change,
            clock_moved: clock_change.is_some_and(|change| change.abs() > CLOCK_JITTER + rounding),
            by_clock: false,
        };
        let changes = estimate.change.zip(figures.cycles_change).filter(|_| estimate.verdict.is_decided());
        figures.by_clock =
            changes.is_some_and(|(whole, cycles)| cycles.ln_1p() / whole.ln_1p() < LEAST_PART_OF_CYCLES);
        figures.estimate.verdict = match estimate.verdict {
            _ if before.count == 0.0 => Verdict::Added,
            _ if after.count == 0.0 => Verdict::Removed,
            // A profile lists a node that was folded into another with no cycles.
            _ if !has_times && before.cycles == 0.0 && after.cycles > 0.0 => Verdict::Added,
            _ if !has_times && after.cycles == 0.0 && before.cycles > 0.0 => Verdict::Removed,
            _ if figures.by_clock => Verdict::Unclear,
            verdict => verdict,
        };
        figures
    }

    /// Before and after, in microseconds; for a profile of nodes in cycles.
    pub fn sides(&self) -> [f64; 2] {
        [self.before_usec.unwrap_or(self.before_cycles), self.after_usec.unwrap_or(self.after_cycles)]
    }

    /// After less before, in the unit of [`Self::sides`].
    pub fn delta(&self) -> f64 {
        self.sides()[AFTER] - self.sides()[BEFORE]
    }

    /// Whether both sides ran it, but not equally often.
    pub fn changed_count(&self) -> bool {
        self.before_count > 0.0
            && self.after_count > 0.0
            && (self.after_count / self.before_count - 1.0).abs() > COUNT_TOLERANCE
    }
}

/// With `is_exact` a change of any size counts, also one that whole microseconds cannot show.
pub(super) fn measure(amounts: &Amounts, is_exact: bool) -> Measure {
    let sides = [BEFORE, AFTER].map(|side| amounts.mean(side));
    let [before, after] = sides;
    let is_lost_in_rounding = is_exact
        && (after.usec - before.usec).abs() <= before.count + after.count
        && (after.cycles - before.cycles).abs() > 0.0;
    let is_tiny = sides.iter().any(|side| side.long_cycles < side.cycles / 2.0);
    let has_cycles = sides.iter().all(|side| side.cycles > 0.0 || side.usec == 0.0);
    if (is_tiny || is_lost_in_rounding) && has_cycles { Measure::Cycles } else { Measure::Time }
}

pub(super) fn series(amounts: &Amounts, is_exact: bool) -> RunValues {
    let measure = measure(amounts, is_exact);
    let value = |amount: Amount| if measure == Measure::Cycles { amount.cycles } else { amount.usec };
    let error = |side: Amount| if side.cycles > 0.0 { side.variance.sqrt() / side.cycles } else { 0.0 };
    RunValues {
        sides: amounts.0.each_ref().map(|runs| runs.iter().map(|amount| amount.map(value)).collect()),
        error_within: if is_exact {
            0.0
        } else {
            error(amounts.mean(BEFORE)).hypot(error(amounts.mean(AFTER)))
        },
    }
}
