//! Fits constants by damped Gauss-Newton steps on their logarithms.
//!
//! A dozen op times cannot pin down twenty constants, so each is also drawn towards its starting value,
//! the harder if that was measured. An op's time is the longest of several chains, and a constant off the
//! longest has no slope at all; so slopes are first taken over wide steps, and a finished descent tries jumps.

use hexprof_model::chip::{Basis, Chip, Constant};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::sample::FitSample;

const MAX_STEPS: usize = 25;
/// One step changes no constant by more than a factor of e.
const LONGEST_STEP: f64 = 1.0;
/// The changes of one logarithm that a finished descent tries.
const JUMPS: [f64; 4] = [-1.4, -0.5, 0.5, 1.4];
/// The constants that can each explain the time of an op that has no events.
const RIVALS: [Constant; 3] = [Constant::HmxTile, Constant::HvxDequantise, Constant::DmaRow];
/// The noise of the first descent, and the least of a device's times.
pub(super) const COARSE_NOISE: f64 = 0.03;

/// Each stage of a fit to exact times expects this many times less noise than the stage before.
const NOISE_RATIO: f64 = 6.0;
/// How far a measured constant is thought to be from its starting value, as a logarithm.
const MEASURED_SPREAD: f64 = 0.2;
/// The same for any other constant.
const GUESSED_SPREAD: f64 = 0.7;
/// Residuals count by their square up to about this many times the noise, and beyond that by their size.
const OUTLIER_NOISES: f64 = 2.0;
/// The first descent of a stage takes its slopes over this change of a logarithm, either way.
const WIDE_SLOPE: f64 = 0.3;
/// A step is tried with each of these dampings, and the best is taken.
const DAMPINGS: [f64; 6] = [0.0, 1e-4, 1e-3, 1e-2, 0.1, 1.0];
/// A descent ends when a step lowers the loss by less than this, plus [`SETTLED_SHARE`] of the loss.
const SETTLED_LOSS: f64 = 0.02;
const SETTLED_SHARE: f64 = 0.002;
/// To look for another valley, a rival's logarithm is moved this far and held there. The other constants then
/// descend with more noise and with slopes of the given width.
const ESCAPE_SHIFT: f64 = 0.5;
const ESCAPE_NOISE_RATIO: f64 = 5.0;
const ESCAPE_SLOPE: f64 = 0.1;

/// One measured time, to first order in the free constants.
pub(super) struct Equation {
    /// The logarithm of predicted over measured time.
    pub(super) residual: f64,
    /// How the residual grows with the logarithm of each free constant.
    pub(super) slopes: DVector<f64>,
}

#[derive(Clone)]
pub(super) struct FitProblem<'a> {
    pub(super) samples: Vec<&'a FitSample<'a>>,
    pub(super) start: Chip,
    pub(super) free: Vec<Constant>,
    /// The relative error that a time is expected to have.
    pub(super) noise: f64,
    /// Several times slower.
    pub(super) tries_other_valleys: bool,
}

/// The solution of the normal equations at a point.
pub(super) struct Normal {
    /// The inverse of the curvature, which is how unsure the constants are.
    pub(super) covariance: DMatrix<f64>,
    /// The change of the point that would reach the lowest loss if the times were linear.
    pub(super) step: DVector<f64>,
}

impl FitProblem<'_> {
    /// A point holds the logarithm of each free constant over its starting value.
    pub(super) fn chip_at(&self, point: &[f64]) -> Chip {
        let mut chip = self.start.clone();
        for (&constant, shift) in self.free.iter().zip(point) {
            let range = constant.range();
            chip.figure_mut(constant).value =
                (self.start[constant] * shift.exp()).clamp(*range.start(), *range.end());
        }
        chip
    }

    /// How far a constant is thought to be from its starting value, as a logarithm.
    pub(super) fn spread(&self, constant: Constant) -> f64 {
        if self.start.figure(constant).basis == Basis::Measured { MEASURED_SPREAD } else { GUESSED_SPREAD }
    }

    fn residuals(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let chip = self.chip_at(point);
        self.samples.par_iter().map(|sample| sample.residuals(&chip)).collect()
    }

    /// Squares of small residuals, but only the size of large ones: one op that the model misses must not
    /// bend every constant.
    fn loss(&self, point: &[f64]) -> f64 {
        // At this scale a small residual costs its square over that of the noise.
        let scale = 2.0 * OUTLIER_NOISES * OUTLIER_NOISES;
        let misfit =
            self.residuals(point).concat().into_iter().map(|residual| scale * (self.stretch(residual) - 1.0));
        misfit
            .chain(
                self.free.iter().zip(point).map(|(constant, shift)| (shift / self.spread(*constant)).powi(2)),
            )
            .sum()
    }

    fn stretch(&self, residual: f64) -> f64 {
        (residual / (OUTLIER_NOISES * self.noise)).hypot(1.0)
    }

    /// Each sample's equations, with slopes taken over `width` either way.
    pub(super) fn linearise(&self, point: &[f64], width: f64) -> Vec<Vec<Equation>> {
        let flat = |residual| Equation { residual, slopes: DVector::zeros(point.len()) };
        let unsloped = |residuals: Vec<f64>| residuals.into_iter().map(flat).collect();
        let mut equations: Vec<Vec<Equation>> = self.residuals(point).into_iter().map(unsloped).collect();
        for index in 0..point.len() {
            let [above, below] = [width, -width].map(|by| self.residuals(&moved(point, index, by)).concat());
            for (equation, (above, below)) in equations.iter_mut().flatten().zip(above.iter().zip(below)) {
                equation.slopes[index] = (above - below) / (2.0 * width);
            }
        }
        equations
    }

    pub(super) fn normal<'e>(
        &self,
        point: &[f64],
        equations: impl Iterator<Item = &'e Equation>,
        damping: f64,
    ) -> Normal {
        let size = point.len();
        let mut curvature = DMatrix::<f64>::zeros(size, size);
        let mut downhill = DVector::<f64>::zeros(size);
        for Equation { residual, slopes } in equations {
            let weight = 1.0 / (self.noise.powi(2) * self.stretch(*residual));
            // In BLAS's names: downhill -= weight * residual * slopes, and curvature += weight * slopes * slopesᵀ.
            downhill.axpy(-weight * residual, slopes, 1.0);
            curvature.ger(weight, slopes, slopes, 1.0);
        }
        for (index, &constant) in self.free.iter().enumerate() {
            let pull = self.spread(constant).powi(-2);
            downhill[index] -= pull * point[index];
            curvature[(index, index)] += pull + damping / self.noise.powi(2);
        }
        let Some(factors) = curvature.cholesky() else {
            // The pulls make it positive definite unless a time is not finite. Such data teach nothing.
            let variances = DVector::from_iterator(size, self.free.iter().map(|it| self.spread(*it).powi(2)));
            return Normal { covariance: DMatrix::from_diagonal(&variances), step: DVector::zeros(size) };
        };
        Normal { covariance: factors.inverse(), step: factors.solve(&downhill) }
    }

    /// The best point that it finds from the starting values.
    pub(super) fn solve(&self, tick: &(dyn Fn() + Sync)) -> Vec<f64> {
        let mut point = vec![0.0; self.free.len()];
        // Exact data make narrow valleys, which are easier to follow from a looser fit.
        let noises = std::iter::successors(Some(COARSE_NOISE), |noise| {
            (*noise > self.noise).then(|| self.noise.max(noise / NOISE_RATIO))
        });
        for noise in noises {
            let stage = Self { noise, ..self.clone() };
            point = stage.descend(point, WIDE_SLOPE, tick);
            point = stage.refine(point, tick);
            if let Some(jumped) = stage.jump(&point) {
                point = stage.refine(jumped, tick);
            }
        }
        self.escape(point, tick)
    }

    /// Without events, an op's time can be put down to DMA, to HMX or to the HVX work beside it, and each
    /// story is a valley of its own. Exact times can tell them apart, so the fit tries each rate elsewhere.
    fn escape(&self, mut best: Vec<f64>, tick: &(dyn Fn() + Sync)) -> Vec<f64> {
        if !self.tries_other_valleys {
            return best;
        }
        let mut lowest = self.loss(&best);
        let rivals = (0..best.len()).filter(|&index| RIVALS.contains(&self.free[index]));
        for (index, by) in rivals.flat_map(|index| [(index, ESCAPE_SHIFT), (index, -ESCAPE_SHIFT)]) {
            let mut pinned = self.clone();
            let constant = pinned.free.remove(index);
            let mut point = moved(&best, index, by);
            *pinned.start.figure_mut(constant) = self.chip_at(&point).figure(constant).clone();
            let shift = point.remove(index);
            pinned.noise *= ESCAPE_NOISE_RATIO;
            point = pinned.descend(vec![0.0; point.len()], ESCAPE_SLOPE, tick);
            point.insert(index, shift);
            point = self.refine(Self { noise: pinned.noise, ..self.clone() }.refine(point, tick), tick);
            let loss = self.loss(&point);
            if loss < lowest {
                lowest = loss;
                best = point;
            }
        }
        best
    }

    pub(super) fn refine(&self, point: Vec<f64>, tick: &(dyn Fn() + Sync)) -> Vec<f64> {
        self.descend(point, self.noise, tick)
    }

    fn descend(&self, mut point: Vec<f64>, width: f64, tick: &(dyn Fn() + Sync)) -> Vec<f64> {
        let mut loss = self.loss(&point);
        for _ in 0..MAX_STEPS {
            tick();
            let equations = self.linearise(&point, width);
            let tried = DAMPINGS.into_iter().map(|damping| {
                let next = stepped(&point, &self.normal(&point, equations.iter().flatten(), damping).step);
                (self.loss(&next), next)
            });
            let Some((lower, next)) = tried.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < loss)
            else {
                break;
            };
            let is_settled = loss - lower < SETTLED_LOSS + SETTLED_SHARE * loss;
            loss = lower;
            point = next;
            if is_settled {
                break;
            }
        }
        point
    }

    /// The best change of one constant by a large factor, if any beats `point`.
    fn jump(&self, point: &[f64]) -> Option<Vec<f64>> {
        let jumps = (0..point.len()).flat_map(|index| JUMPS.map(|by| moved(point, index, by)));
        let (loss, best) = jumps.map(|next| (self.loss(&next), next)).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (loss < self.loss(point)).then_some(best)
    }
}

fn moved(point: &[f64], index: usize, by: f64) -> Vec<f64> {
    let mut next = point.to_vec();
    next[index] += by;
    next
}

/// `point` after `step`, which is shortened if it would change a constant too much.
pub(super) fn stepped(point: &[f64], step: &DVector<f64>) -> Vec<f64> {
    let longest = step.iter().fold(LONGEST_STEP, |longest, step| longest.max(step.abs()));
    point.iter().zip(step.iter()).map(|(at, step)| at + step * LONGEST_STEP / longest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(free: Vec<Constant>) -> FitProblem<'static> {
        let start = Chip::preset("v75").unwrap();
        FitProblem { samples: Vec::new(), start, free, noise: 1e-4, tries_other_valleys: false }
    }

    fn equation(residual: f64, slopes: &[f64]) -> Equation {
        Equation { residual, slopes: DVector::from_row_slice(slopes) }
    }

    #[test]
    fn a_step_solves_exact_equations() {
        // x + y = 0.3 and x - y = 0.1.
        let equations = [equation(-0.3, &[1.0, 1.0]), equation(-0.1, &[1.0, -1.0])];
        let step = problem(RIVALS[..2].to_vec()).normal(&[0.0; 2], equations.iter(), 0.0).step;
        assert!((step[0] - 0.2).abs() < 1e-3 && (step[1] - 0.1).abs() < 1e-3, "{step:?}");
    }

    #[test]
    fn nothing_moves_without_free_constants_or_finite_times() {
        assert!(problem(Vec::new()).normal(&[], [equation(0.1, &[])].iter(), 0.0).step.is_empty());
        let equations = [equation(f64::NAN, &[f64::NAN])];
        let step = problem(RIVALS[..1].to_vec()).normal(&[0.0], equations.iter(), 0.0).step;
        assert_eq!(step, DVector::zeros(1));
    }
}
