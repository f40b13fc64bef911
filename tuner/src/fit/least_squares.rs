//! Fits constants by damped Gauss-Newton steps on their logarithms.
//!
//! A dozen op times cannot pin down twenty constants, so each is also drawn towards its starting value,
//! the harder if that was measured. An op's time is the longest of several chains, and a constant off the
//! longest has no slope at all; so slopes are first taken over wide steps, and a finished descent tries jumps.

use hexprof_model::chip::{Basis, Chip, Constant};
use rayon::prelude::*;

use super::sample::Sample;

const MAX_STEPS: usize = 25;
/// One step changes no constant by more than a factor of e.
const LONGEST_STEP: f64 = 1.0;
const JUMPS: [f64; 4] = [-1.4, -0.5, 0.5, 1.4];
const RIVALS: [Constant; 3] = [Constant::HmxTile, Constant::HvxDequantise, Constant::DmaRow];
/// The noise of the first descent, and the least of a device's times.
pub(super) const COARSE_NOISE: f64 = 0.03;

/// A residual with its slope by each free constant.
pub(super) type Equation = (f64, Vec<f64>);

#[derive(Clone)]
pub(super) struct Problem<'a> {
    pub(super) samples: Vec<&'a Sample<'a>>,
    pub(super) start: Chip,
    pub(super) free: Vec<Constant>,
    /// The relative error that a time is expected to have.
    pub(super) noise: f64,
    /// Several times slower.
    pub(super) tries_other_valleys: bool,
}

/// The normal equations at a point: the curvature, and the downhill direction.
pub(super) struct Normal {
    /// The inverse of the curvature, which is how unsure the constants are.
    pub(super) covariance: Vec<Vec<f64>>,
    pub(super) step: Vec<f64>,
}

impl Problem<'_> {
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
        if self.start.figure(constant).basis == Basis::Measured { 0.2 } else { 0.7 }
    }

    fn residuals(&self, point: &[f64]) -> Vec<Vec<f64>> {
        let chip = self.chip_at(point);
        self.samples.par_iter().map(|sample| sample.residuals(&chip)).collect()
    }

    /// Squares of small residuals, but only the size of large ones: one op that the model misses must not
    /// bend every constant.
    fn loss(&self, point: &[f64]) -> f64 {
        let misfit =
            self.residuals(point).concat().into_iter().map(|residual| 8.0 * (self.stretch(residual) - 1.0));
        misfit
            .chain(
                self.free.iter().zip(point).map(|(constant, shift)| (shift / self.spread(*constant)).powi(2)),
            )
            .sum()
    }

    fn stretch(&self, residual: f64) -> f64 {
        (residual / (2.0 * self.noise)).hypot(1.0)
    }

    /// Each sample's equations, with slopes taken over `width` either way.
    pub(super) fn linearise(&self, point: &[f64], width: f64) -> Vec<Vec<Equation>> {
        let unsloped =
            |residuals: Vec<f64>| residuals.into_iter().map(|residual| (residual, Vec::new())).collect();
        let mut equations: Vec<Vec<Equation>> = self.residuals(point).into_iter().map(unsloped).collect();
        for index in 0..point.len() {
            let [above, below] = [width, -width].map(|by| self.residuals(&moved(point, index, by)).concat());
            for (equation, (above, below)) in equations.iter_mut().flatten().zip(above.iter().zip(below)) {
                equation.1.push((above - below) / (2.0 * width));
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
        let mut curvature = vec![vec![0.0; size]; size];
        let mut downhill = vec![0.0; size];
        for (residual, slopes) in equations {
            let weight = 1.0 / (self.noise.powi(2) * self.stretch(*residual));
            for (row, slope) in slopes.iter().enumerate() {
                downhill[row] -= weight * slope * residual;
                curvature[row].iter_mut().zip(slopes).for_each(|(sum, other)| *sum += weight * slope * other);
            }
        }
        for (index, &constant) in self.free.iter().enumerate() {
            let pull = self.spread(constant).powi(-2);
            downhill[index] -= pull * point[index];
            curvature[index][index] += pull + damping / self.noise.powi(2);
        }
        let covariance = invert(curvature);
        let step = covariance.iter().map(|row| row.iter().zip(&downhill).map(|(a, b)| a * b).sum()).collect();
        Normal { covariance, step }
    }

    /// The best point that it finds from the starting values.
    pub(super) fn solve(&self, tick: &(dyn Fn() + Sync)) -> Vec<f64> {
        let mut point = vec![0.0; self.free.len()];
        // Exact data make narrow valleys, which are easier to follow from a looser fit.
        let noises = std::iter::successors(Some(COARSE_NOISE), |noise| {
            (*noise > self.noise).then(|| self.noise.max(noise / 6.0))
        });
        for noise in noises {
            let stage = Self { noise, ..self.clone() };
            point = stage.descend(point, 0.3, tick);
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
        for (index, by) in rivals.flat_map(|index| [(index, 0.5), (index, -0.5)]) {
            let mut pinned = self.clone();
            let constant = pinned.free.remove(index);
            let mut point = moved(&best, index, by);
            *pinned.start.figure_mut(constant) = self.chip_at(&point).figure(constant).clone();
            let shift = point.remove(index);
            pinned.noise *= 5.0;
            point = pinned.descend(vec![0.0; point.len()], 0.1, tick);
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
            let tried = [0.0, 1e-4, 1e-3, 1e-2, 0.1, 1.0].into_iter().map(|damping| {
                let next = stepped(&point, &self.normal(&point, equations.iter().flatten(), damping).step);
                (self.loss(&next), next)
            });
            let Some((lower, next)) = tried.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < loss)
            else {
                break;
            };
            let is_settled = loss - lower < 0.02 + 0.002 * loss;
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

pub(super) fn stepped(point: &[f64], step: &[f64]) -> Vec<f64> {
    let longest = step.iter().fold(LONGEST_STEP, |longest, step| longest.max(step.abs()));
    point.iter().zip(step).map(|(at, step)| at + step * LONGEST_STEP / longest).collect()
}

/// Gauss-Jordan in place. A positive definite matrix needs no pivoting.
fn invert(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for pivot in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[pivot]);
        let scale = std::mem::replace(&mut pivot_row[pivot], 1.0);
        for value in &mut pivot_row {
            *value /= scale;
        }
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&pivot_row).for_each(|(value, above)| *value -= factor * above);
        }
        matrix[pivot] = pivot_row;
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_is_inverted() {
        let inverse = invert(vec![vec![2.0, -1.0, 0.0], vec![-1.0, 2.0, -1.0], vec![0.0, -1.0, 2.0]]);
        let quarters = [3.0, 2.0, 1.0, 2.0, 4.0, 2.0, 1.0, 2.0, 3.0];
        assert!(
            inverse
                .concat()
                .iter()
                .zip(quarters)
                .all(|(found, quarters)| (4.0 * found - quarters).abs() < 1e-12)
        );
    }
}
