//! What ops take in a pass, in each run.

use super::times::Mean;

/// Below this, rounding to whole microseconds can move an op's time by 5%.
pub(crate) const TINY_USEC: f64 = 20.0;

// The index of each side, in every array that has an entry for both.
pub(super) const BEFORE: usize = 0;
pub(super) const AFTER: usize = 1;

pub(super) fn other_side(side: usize) -> usize {
    if side == BEFORE { AFTER } else { BEFORE }
}

/// Counts are means over passes, so they can differ by a rounding error.
pub(super) const COUNT_ROUNDING: f64 = 1e-9;

/// What some ops of one run take in a pass.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    pub(super) count: f64,
    pub(super) usec: f64,
    pub(super) cycles: f64,
    /// The part of those two that ops took which are not tiny.
    pub(super) long_usec: f64,
    pub(super) long_cycles: f64,
    /// Of `cycles`, from the scatter within the run.
    pub(super) variance: f64,
}

impl Amount {
    pub(super) fn of_one(mean: &Mean) -> Self {
        let Mean { usec, cycles, error, .. } = *mean;
        let if_long = |figure: f64| if usec < TINY_USEC { 0.0 } else { figure };
        Self {
            count: 1.0,
            usec,
            cycles,
            long_usec: if_long(usec),
            long_cycles: if_long(cycles),
            variance: (error * cycles).powi(2),
        }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self::default().plus(self, factor)
    }

    /// What is left when `part` of it is taken away.
    pub(super) fn without(self, part: Self) -> Self {
        let is_long = self.long_usec > 0.0;
        let usec = (self.usec - part.usec).max(0.0);
        let cycles = (self.cycles - part.cycles).max(0.0);
        Self {
            count: self.count - part.count,
            usec,
            cycles,
            long_usec: if is_long { usec } else { 0.0 },
            long_cycles: if is_long { cycles } else { 0.0 },
            variance: (self.variance - part.variance).max(0.0),
        }
    }

    pub(super) fn plus(self, other: Self, factor: f64) -> Self {
        Self {
            count: self.count + factor * other.count,
            usec: self.usec + factor * other.usec,
            cycles: self.cycles + factor * other.cycles,
            long_usec: self.long_usec + factor * other.long_usec,
            long_cycles: self.long_cycles + factor * other.long_cycles,
            variance: self.variance + factor * factor * other.variance,
        }
    }
}

/// For each side, each run's amount; `None` for a run without such passes.
#[derive(Clone, Debug, Default)]
pub(super) struct Amounts(pub(super) [Vec<Option<Amount>>; 2]);

/// Some executions, as shares of the whole count and of the whole time.
#[derive(Clone, Copy)]
pub(super) struct Portion {
    pub(super) of_count: f64,
    pub(super) of_time: f64,
}

impl Portion {
    pub(super) const ALL: Self = Self { of_count: 1.0, of_time: 1.0 };
}

impl Amounts {
    pub(super) fn mean(&self, side: usize) -> Amount {
        let runs = self.0[side].iter().flatten();
        let share = 1.0 / runs.clone().count() as f64;
        runs.fold(Amount::default(), |mean, amount| mean.plus(*amount, share))
    }

    /// Of the run that has the most; `None` if no run has any.
    pub(super) fn highest_count(&self) -> Option<f64> {
        let counts = self.0.iter().flatten().flatten().map(|amount| amount.count);
        counts.filter(|count| *count > 0.0).reduce(f64::max)
    }

    /// Moves a portion of one side's executions to `other`.
    pub(super) fn give(&mut self, side: usize, other: &mut Self, Portion { of_count, of_time }: Portion) {
        let part = |amount: Amount, count: f64, time: f64| Amount {
            count: amount.count * count,
            ..amount.times(time)
        };
        for (own, other) in self.0[side].iter_mut().flatten().zip(other.0[side].iter_mut().flatten()) {
            *other = other.plus(part(*own, of_count, of_time), 1.0);
            *own = part(*own, 1.0 - of_count, 1.0 - of_time);
        }
    }

    pub(super) fn sum<'a>(blank: &Self, parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut sum = blank.clone();
        for part in parts {
            for (sum, part) in sum.0.iter_mut().flatten().zip(part.0.iter().flatten()) {
                *sum = sum.zip(*part).map(|(sum, part)| sum.plus(part, 1.0));
            }
        }
        sum
    }
}
