//! Tells the constants that the data determine from those that they do not.
//!
//! Two constants that always act together fit equally well in any mix. Keeping the mix that the solver
//! happened on would pass a guess off as a finding, so one goes back to its starting value.

use hexprof_model::chip::{Chip, Constant};

use super::least_squares::{Equation, Problem, stepped};
use super::roofs;

/// A constant is determined if the data leave it at most this share of its starting spread.
const DETERMINED: f64 = 0.5;
/// So is one that the data push this many standard errors from its starting value, however unsure its size.
const MOVED: f64 = 3.0;

/// A finished fit. The problem's free constants are the determined ones.
pub(super) struct Fit<'a> {
    pub(super) problem: Problem<'a>,
    /// Rates that the problem holds at the hardware's peak.
    pub(super) at_roof: Vec<Constant>,
    point: Vec<f64>,
    equations: Vec<Vec<Equation>>,
}

impl<'a> Fit<'a> {
    /// A rate that comes out beyond its roof is only making up for an assumed cost. It is held at the
    /// roof, and the fit starts again, so that the cost gives way instead.
    pub(super) fn within_roofs(mut problem: Problem<'a>, tick: &(dyn Fn() + Sync)) -> Self {
        let mut at_roof = Vec::new();
        loop {
            let fit = Self::of(problem.clone(), tick);
            let Some((rate, limit)) = roofs::broken(&fit.problem, &fit.chip()) else {
                return Self { at_roof, ..fit };
            };
            problem.start.figure_mut(rate).value = limit;
            problem.free.retain(|constant| *constant != rate);
            at_roof.push(rate);
        }
    }

    fn of(problem: Problem<'a>, tick: &(dyn Fn() + Sync)) -> Self {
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
    pub(super) fn uncertainties_within(&self, whole: &Problem) -> Vec<(Constant, f64)> {
        let around = Problem { start: self.chip(), ..whole.clone() };
        let point = vec![0.0; around.free.len()];
        let equations = around.linearise(&point, around.noise);
        let all = Fit { problem: around, at_roof: Vec::new(), point, equations }.uncertainties();
        all.into_iter().filter(|(constant, _)| self.problem.free.contains(constant)).collect()
    }

    /// Each free constant, with the standard error of its logarithm.
    fn uncertainties(&self) -> Vec<(Constant, f64)> {
        let covariance = self.problem.normal(&self.point, self.equations.iter().flatten(), 0.0).covariance;
        self.problem
            .free
            .iter()
            .enumerate()
            .map(|(index, constant)| (*constant, covariance[(index, index)].sqrt()))
            .collect()
    }

    /// To first order, the chip that a fit without this sample would give.
    pub(super) fn chip_without(&self, sample: usize) -> Chip {
        let others =
            self.equations.iter().enumerate().filter(|(index, _)| *index != sample).flat_map(|(_, own)| own);
        self.problem.chip_at(&stepped(&self.point, &self.problem.normal(&self.point, others, 0.0).step))
    }

    /// Of the undetermined constants, the one whose return to its starting value costs the least.
    fn weakest(&self) -> Option<usize> {
        let judged = self.uncertainties().into_iter().enumerate().filter_map(|(index, (constant, error))| {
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
