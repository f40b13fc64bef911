//! Tells the constants that the data determine from those that they do not.
//!
//! Two constants that always act together fit equally well in any mix. Keeping the mix that the solver
//! happened on would pass a guess off as a finding, so one goes back to its starting value.

use std::collections::BTreeMap;

use hexprof_model::chip::{Chip, Constant};

use super::least_squares::{Equation, FitProblem, stepped};
use super::roofs::{self, RateLimit};

/// A constant is determined if the data leave it at most this share of its starting spread.
const DETERMINED: f64 = 0.5;
/// So is one that the data push this many standard errors from its starting value, however unsure its size.
const MOVED: f64 = 3.0;

/// A finished fit. The problem's free constants are the determined ones.
pub(super) struct Fit<'a> {
    pub(super) problem: FitProblem<'a>,
    /// Rates that the problem holds at the hardware's peak.
    pub(super) at_roof: Vec<Constant>,
    point: Vec<f64>,
    equations: Vec<Vec<Equation>>,
}

impl<'a> Fit<'a> {
    /// A rate that comes out beyond its roof is only making up for an assumed cost. It is held at the
    /// roof, and the fit starts again, so that the cost gives way instead.
    pub(super) fn within_roofs(mut problem: FitProblem<'a>, tick: &(dyn Fn() + Sync)) -> Self {
        let mut at_roof = Vec::new();
        loop {
            let fit = Self::of(problem.clone(), tick);
            let Some(RateLimit { rate, limit }) = roofs::broken(&fit.problem, &fit.chip()) else {
                return Self { at_roof, ..fit };
            };
            problem.start.figure_mut(rate).value = limit;
            problem.free.retain(|constant| *constant != rate);
            at_roof.push(rate);
        }
    }

    fn of(problem: FitProblem<'a>, tick: &(dyn Fn() + Sync)) -> Self {
        let point = problem.solve(tick);
        let mut fit =
            Self { equations: problem.linearise(&point, problem.noise), problem, point, at_roof: Vec::new() };
        while let Some(weakest) = fit.weakest() {
            fit.hold(weakest);
        }
        fit.point = fit.problem.refine(fit.point, tick);
        fit.equations = fit.problem.linearise(&fit.point, fit.problem.noise);
        fit
    }

    pub(super) fn chip(&self) -> Chip {
        self.problem.chip_at(&self.point)
    }

    /// Each determined constant, with the standard error of its logarithm while all of `whole`'s are unsure.
    /// One that stands in for a constant that was put back is far less sure than it seems on its own.
    pub(super) fn uncertainties_within(&self, whole: &FitProblem) -> BTreeMap<Constant, f64> {
        let around = FitProblem { start: self.chip(), ..whole.clone() };
        let point = vec![0.0; around.free.len()];
        let equations = around.linearise(&point, around.noise);
        let all = Fit { problem: around, at_roof: Vec::new(), point, equations }.uncertainties();
        let all = whole.free.iter().copied().zip(all);
        all.filter(|(constant, _)| self.problem.free.contains(constant)).collect()
    }

    /// The standard error of each free constant's logarithm.
    fn uncertainties(&self) -> Vec<f64> {
        let covariance = self.problem.normal(&self.point, self.equations.iter().flatten(), 0.0).covariance;
        covariance.diagonal().iter().map(|variance| variance.sqrt()).collect()
    }

    /// To first order, the chip that a fit without this sample would give.
    pub(super) fn chip_without(&self, sample: usize) -> Chip {
        let others =
            self.equations.iter().enumerate().filter(|(index, _)| *index != sample).flat_map(|(_, own)| own);
        self.problem.chip_at(&stepped(&self.point, &self.problem.normal(&self.point, others, 0.0).step))
    }

    /// Of the undetermined constants, the one whose return to its starting value costs the least.
    fn weakest(&self) -> Option<usize> {
        let judged = self.uncertainties().into_iter().enumerate().filter_map(|(index, error)| {
            let constant = self.problem.free[index];
            let moved = self.point[index].abs() / error;
            (error > DETERMINED * self.problem.spread(constant) && moved < MOVED).then_some((index, moved))
        });
        judged.min_by(|a, b| a.1.total_cmp(&b.1)).map(|weakest| weakest.0)
    }

    /// Puts a constant back, and lets the others make up for it.
    fn hold(&mut self, index: usize) {
        let covariance = self.problem.normal(&self.point, self.equations.iter().flatten(), 0.0).covariance;
        let shift = covariance.column(index) * (-self.point[index] / covariance[(index, index)]);
        for equation in self.equations.iter_mut().flatten() {
            equation.residual += equation.slopes.dot(&shift);
            equation.slopes = equation.slopes.clone().remove_row(index);
        }
        self.point.iter_mut().zip(shift.iter()).for_each(|(at, shift)| *at += shift);
        self.point.remove(index);
        self.problem.free.remove(index);
    }
}
