//! Whether a change is more than noise.
//!
//! All samples of a run share that run's drift. So a whole run counts as one sample, and an interval is Student's,
//! over the logarithms of the runs' figures.
//!
//! Among fifty such intervals, one misses zero by chance. Bonferroni's correction would prevent that false alarm,
//! but with three runs a side it would also hide a 25% slowdown.
//!
//! So the spread is split in two. Drift moves all rows together, so it is only one chance for a false alarm. The
//! rest of the spread is a chance for each row, and all rows together help to estimate it (Smyth's moderated
//! variance).

use distrs::StudentsT;
use serde::Serialize;

pub(super) const CONFIDENCE: f64 = 0.95;
/// The chance of a false alarm in one direction.
const TAIL: f64 = (1.0 - CONFIDENCE) / 2.0;
pub(super) const ONE_RUN_THRESHOLD: f64 = 0.10;
pub(super) const REPEATS_THRESHOLD: f64 = 0.02;
/// Drift gets only this part of the chance of a false alarm. Even drift within its margin can push the noisiest
/// row beyond that row's margin.
const DRIFT_PART: f64 = 0.75;
/// Stands in for the degrees of freedom of a variance that is as good as known.
const MANY: f64 = 40.0;
/// An undecided change is `same` only up to this part of the threshold, or of [`ONE_RUN_THRESHOLD`] if that is larger.
const SAME_CHANGE_FACTOR: f64 = 0.5;
/// Half of its interval may then be this many times as large.
const SAME_INTERVAL_FACTOR: f64 = 2.0;

/// What the after side is, compared with the before side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It takes less, beyond both the noise and the threshold.
    Faster,
    /// It takes more, beyond both the noise and the threshold.
    Slower,
    /// The change is small, and the runs agree well enough to say so.
    Same,
    /// The runs cannot tell whether it changed.
    Unclear,
    /// Only the after side has it.
    Added,
    /// Only the before side has it.
    Removed,
}

impl Verdict {
    /// Its word in tables and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::Same => "same",
            Self::Unclear => "unclear",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }

    /// Whether it is `faster` or `slower`.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Faster | Self::Slower)
    }
}

/// How much a figure changed, and how sure that is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// 0.25 for 25% more.
    pub change: Option<f64>,
    /// From the spread between runs, so `None` with one run a side.
    pub interval: Option<[f64; 2]>,
    /// What follows from the change, the interval and the threshold.
    pub verdict: Verdict,
}

/// One figure in every run.
pub(super) struct RunValues {
    /// `None` for a run that lacks it.
    pub(super) sides: [Vec<Option<f64>>; 2],
    /// The standard error of the change, from the scatter within runs.
    pub(super) error_within: f64,
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values {
        sum += value;
        count += 1.0;
    }
    (count > 0.0).then(|| sum / count)
}

/// How a series varies between runs.
struct RunScatter {
    /// The logarithm of after over before.
    shift: f64,
    /// For each run of both sides, its logarithm less the mean of its side.
    residuals: Vec<Option<f64>>,
    freedom: f64,
    /// Turns a run's standard deviation into the standard error of `shift`.
    scale: f64,
}

impl RunScatter {
    fn of(series: &RunValues) -> Option<Self> {
        let mut spread = Self { shift: 0.0, residuals: Vec::new(), freedom: 0.0, scale: 0.0 };
        for (side, sign) in series.sides.iter().zip([-1.0, 1.0]) {
            let logs = side.iter().map(|value| value.filter(|value| *value > 0.0).map(f64::ln));
            let centre = mean(logs.clone().flatten())?;
            let runs = logs.clone().flatten().count() as f64;
            spread.shift += sign * mean(side.iter().flatten().copied())?.ln();
            spread.residuals.extend(logs.map(|log| Some(log? - centre)));
            spread.freedom += runs - 1.0;
            spread.scale = spread.scale.hypot(runs.sqrt().recip());
        }
        Some(spread)
    }

    fn variance_around(&self, centre: impl Fn(usize) -> f64) -> f64 {
        let squares =
            self.residuals.iter().enumerate().filter_map(|(run, own)| Some(((*own)? - centre(run)).powi(2)));
        squares.sum::<f64>() / self.freedom
    }

    /// How far `shift` strays with the chance `tail`, if runs have this variance.
    fn margin(&self, variance: f64, freedom: f64, tail: f64) -> f64 {
        StudentsT::ppf(1.0 - tail, freedom) * variance.sqrt() * self.scale
    }
}

/// An estimate of a variance, and the degrees of freedom that it is worth.
#[derive(Clone, Copy, Default)]
struct Variance {
    value: f64,
    freedom: f64,
}

/// What all the series of one comparison tell of its noise.
struct Noise {
    /// Of each run.
    drift: Vec<f64>,
    /// That of the usual series, beyond the drift.
    usual: Variance,
    series: f64,
    tail: f64,
}

impl Noise {
    fn of(spreads: &[&RunScatter], tail: f64) -> Self {
        let runs = spreads.first().map_or(0, |spread| spread.residuals.len());
        let drift_of =
            |run: usize| midmean(spreads.iter().filter_map(|spread| spread.residuals[run]).collect());
        let drift: Vec<f64> = (0..runs).map(drift_of).collect();
        let repeated = spreads.iter().filter(|spread| spread.freedom > 0.0);
        let variances: Vec<_> = repeated
            .map(|own| Variance { value: own.variance_around(|run| drift[run]), freedom: own.freedom })
            .collect();
        let usual = usual(&variances).unwrap_or_default();
        Self { drift, usual, series: spreads.len() as f64, tail }
    }

    /// The shift that, with the chance `tail`, any of the series reaches although nothing changed.
    fn margin(&self, spread: &RunScatter, error_within: f64) -> f64 {
        let freedom = spread.freedom;
        let each = self.tail / self.series;
        if freedom == 0.0 {
            return StudentsT::ppf(1.0 - each, MANY) * error_within;
        }
        let drift = self.drift.iter().map(|run| run * run).sum::<f64>() / freedom;
        let common = spread.margin(drift, freedom, DRIFT_PART * self.tail);
        let own = spread.variance_around(|run| self.drift[run]);
        let pooled = freedom + self.usual.freedom;
        let moderated = (own * freedom + self.usual.value * self.usual.freedom) / pooled;
        // A steady op among noisy ones gets a narrower margin from its own variance alone. The narrower of the two
        // margins is used, so each gets half of the chance.
        let half_chance = each / 2.0;
        common.hypot(spread.margin(moderated, pooled, half_chance).min(spread.margin(
            own,
            freedom,
            half_chance,
        )))
    }
}

/// The mean of the middle half.
fn midmean(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let quarter = values.len() / 4;
    mean(values[quarter..values.len() - quarter].iter().copied()).unwrap_or(0.0)
}

/// Fits a prior to the variances, by the moments of their logarithms. The more
/// they differ beyond chance, the fewer degrees of freedom the prior is worth.
fn usual(variances: &[Variance]) -> Option<Variance> {
    const LEAST_VARIANCE: f64 = 1e-8;
    // The first terms of the expansions of ln(x) - digamma(x) and trigamma(x), at x = freedom / 2.
    let bias = |freedom: f64| 1.0 / freedom + 1.0 / (3.0 * freedom * freedom);
    let chance = |freedom: f64| 2.0 / freedom + 2.0 / freedom.powi(2) + 4.0 / (3.0 * freedom.powi(3));
    let logs =
        variances.iter().map(|variance| variance.value.max(LEAST_VARIANCE).ln() + bias(variance.freedom));
    let centre = mean(logs.clone())?;
    let others = variances.len().checked_sub(1).filter(|others| *others > 0)?;
    let scatter = logs.map(|log| (log - centre).powi(2)).sum::<f64>() / others as f64;
    let excess = scatter - mean(variances.iter().map(|variance| chance(variance.freedom)))?;
    let freedom = (1.0 + 2.0 / excess.max(f64::EPSILON)).min(MANY).min(2.0 * others as f64);
    Some(Variance { value: (centre - bias(freedom)).exp(), freedom })
}

/// No change under `threshold` is decided. `comparisons` like this one share the chance of a false alarm.
pub(super) fn judge(all: &[RunValues], threshold: f64, comparisons: usize) -> Vec<Estimate> {
    let spreads: Vec<_> = all.iter().map(RunScatter::of).collect();
    let noise = Noise::of(&spreads.iter().flatten().collect::<Vec<_>>(), TAIL / comparisons.max(1) as f64);
    let estimate = |(series, spread): (&RunValues, &Option<RunScatter>)| match spread {
        Some(spread) => estimate(spread, noise.margin(spread, series.error_within), threshold),
        None if series.sides.iter().flatten().all(|value| *value == Some(0.0)) => {
            Estimate { change: None, interval: None, verdict: Verdict::Same }
        }
        None => Estimate { change: None, interval: None, verdict: Verdict::Unclear },
    };
    all.iter().zip(&spreads).map(estimate).collect()
}

fn estimate(spread: &RunScatter, margin: f64, threshold: f64) -> Estimate {
    const ROUNDING: f64 = 1e-9;
    let shift = spread.shift;
    let change = spread.shift.exp_m1();
    let half =
        (spread.freedom > 0.0).then(|| spread.margin(spread.variance_around(|_| 0.0), spread.freedom, TAIL));
    let stands_out = change.abs() + ROUNDING >= threshold && shift.abs() > half.unwrap_or(0.0) + ROUNDING;
    let band = threshold.max(ONE_RUN_THRESHOLD);
    let verdict = match stands_out && shift.abs() > margin {
        true if shift > 0.0 => Verdict::Slower,
        true => Verdict::Faster,
        false
            if stands_out
                || change.abs() > band * SAME_CHANGE_FACTOR
                || half > Some(SAME_INTERVAL_FACTOR * band) =>
        {
            Verdict::Unclear
        }
        false => Verdict::Same,
    };
    let interval = half.map(|half| [(shift - half).exp_m1(), (shift + half).exp_m1().min(f64::MAX)]);
    Estimate { change: Some(change), interval, verdict }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(before: &[f64], after: &[f64], threshold: f64) -> Estimate {
        let sides = [before, after].map(|side| side.iter().copied().map(Some).collect());
        judge(&[RunValues { sides, error_within: 0.0 }], threshold, 1)[0]
    }

    #[test]
    fn the_interval_is_students() {
        // The logarithms have a standard deviation of 0.1, and t is 2.7764 at four degrees of freedom.
        let runs = |centre: f64| [-0.1, 0.0, 0.1].map(|log: f64| centre * log.exp());
        let [low, high] = judged(&runs(100.0), &runs(200.0), 0.0).interval.unwrap();
        let half = 2.7764 * 0.1 * (2.0_f64 / 3.0).sqrt();
        assert!((low + 1.0 - 2.0 / half.exp()).abs() < 1e-4 && (high + 1.0 - 2.0 * half.exp()).abs() < 1e-4);
    }

    #[test]
    fn one_run_a_side_needs_the_threshold() {
        let verdicts = [89.0, 91.0, 100.0, 104.0, 109.9, 110.0]
            .map(|after| judged(&[100.0], &[after], 0.1).verdict.name());
        assert_eq!(verdicts, ["faster", "unclear", "same", "same", "unclear", "slower"]);
        assert_eq!(judged(&[100.0], &[100.0], 0.0).verdict, Verdict::Same);
    }
}
