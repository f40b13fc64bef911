//! Fits a chip's constants to logs, and measures the error on shapes that the fit did not see.

use hexprof_model::Warning;
use hexprof_model::chip::{Basis, Chip, Constant, Figure, ModelError};
use hexprof_model::figures::counted;
use rayon::prelude::*;
use serde::Serialize;

use super::choice::ShapeOutcome;
use super::least_squares::{COARSE_NOISE, FitProblem};
use super::observe::{Observation, Observations};
use super::replay::{PlannerVerdict, Replay, ReplayOptions};
use super::roofs;
use super::sample::{FitSample, Obstacle};
use super::select::Fit;

/// Simulated times are exact but for their rounding.
const SIMULATED_NOISE: f64 = 0.001;
/// Up to this product of shapes and steps, each shape is left out by a whole new fit.
const MAX_REFIT_STEPS: u64 = 600_000;
/// With fewer shapes, leaving one out says little.
const FEW_SHAPES: usize = 6;

/// Why logs give no calibration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CalibrateError {
    /// The executor can run none of the ops. The text, which may be empty, gives one op's reason.
    #[error(
        "there is nothing to fit: that takes a MUL_MAT, CONV_2D, CONV_2D_DW, CONT or CPY that the executor can run{0}"
    )]
    NothingToFit(String),
}

/// What a calibration found for one of the chip's constants.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConstantFit {
    /// Which constant it is. That also gives the unit of its values.
    pub name: Constant,
    /// Its value on the chip that the fit started from.
    pub before: f64,
    /// Its value on the fitted chip.
    pub value: f64,
    /// False if the data could not determine it. It then keeps its value.
    pub determined: bool,
    /// The fit wanted it faster than the hardware's peak, though no op came near that, and it was held there.
    pub at_roof: bool,
    /// One standard error, relative, allowing for error in the undetermined constants. `None` for those, and
    /// for a constant that is at its roof or is read straight from the logs.
    pub uncertainty: Option<f64>,
}

/// A chip fitted to logs, with how well it predicts them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Calibration {
    /// The chip with the fitted constants.
    #[serde(skip)]
    pub fitted: Chip,
    /// The name of the chip that it started from.
    pub start: String,
    /// Every constant of the executor's times, whether the logs determine it or not.
    pub constants: Vec<ConstantFit>,
    /// Those that the logs do not determine.
    pub undetermined: Vec<Constant>,
    /// The error of the chip that it started from, on the fitted shapes.
    pub error_before: Option<ModelError>,
    /// `None` with a single shape.
    pub left_out_error: Option<ModelError>,
    /// Whether the fits without each shape were estimated to first order, which large logs need.
    pub left_out_linearised: bool,
    /// The logs on the fitted chip.
    #[serde(flatten)]
    pub replay: Replay,
}

/// A shape that the fit leaves out.
struct Refusal<'a> {
    seen: &'a Observation,
    obstacle: Obstacle,
}

impl Observations {
    /// `source` names the logs in the chip file. `tick` is called now and then.
    pub fn calibrate(
        &self,
        start: &Chip,
        options: ReplayOptions,
        source: &str,
        tick: &(dyn Fn() + Sync),
    ) -> Result<Calibration, CalibrateError> {
        let mut samples = Vec::new();
        let mut refused = Vec::new();
        for ShapeOutcome { seen, result } in self.samples(start, options, tick) {
            match result {
                Ok(sample) => samples.push(sample),
                Err(obstacle) => refused.push(Refusal { seen, obstacle }),
            }
        }
        if samples.is_empty() {
            let example = refused.first().map(|Refusal { seen, obstacle }| {
                format!(". Of {} {}: {obstacle}", seen.shape.op, seen.shape.dims)
            });
            return Err(CalibrateError::NothingToFit(example.unwrap_or_default()));
        }
        let mut clocked = start.clone();
        let read = self.read_directly(&mut clocked, source);
        let mut problem = self.problem(samples.iter().collect(), &clocked);
        problem.tries_other_valleys =
            !self.has_device_ops && samples.iter().any(|sample| sample.seen.traced == 0);
        let fit = Fit::within_roofs(problem.clone(), tick);
        let uncertainties = fit.uncertainties_within(&problem);
        let mut fitted = fitted_chip(&fit, start, &samples, source);
        let steps: u64 = samples.iter().map(|sample| sample.program.steps()).sum();
        let is_full = refused.iter().any(|refusal| matches!(refusal.obstacle, Obstacle::NoRoom));
        let left_out_linearised = is_full || steps * samples.len() as u64 > MAX_REFIT_STEPS;
        let left_out = self.left_out_errors(&samples, &clocked, left_out_linearised, tick);
        fitted.mul_mat_error = mul_mat_error(&samples, &left_out).filter(|_| self.has_device_ops);

        let constants: Vec<_> = Constant::ALL
            .iter()
            .filter(|name| !name.is_roof() && !name.is_emulator_only())
            .map(|&name| {
                let uncertainty = uncertainties.get(&name).copied();
                let at_roof = fit.at_roof.contains(&name);
                let determined = uncertainty.is_some() || read.contains(&name) || at_roof;
                ConstantFit {
                    name,
                    before: start[name],
                    value: fitted[name],
                    determined,
                    at_roof,
                    uncertainty,
                }
            })
            .collect();
        let rows = samples.iter().enumerate().map(|(index, sample)| {
            let mut row = sample.row(&fitted);
            row.left_out_error = left_out.get(index).copied();
            ShapeOutcome { seen: sample.seen, result: Ok(row) }
        });
        let refuted = refuted_warning(&refused);
        let refused = refused.into_iter().map(|it| ShapeOutcome { seen: it.seen, result: Err(it.obstacle) });
        let mut replay = Replay::new(self, &fitted, &rows.chain(refused).collect(), options);
        replay.warnings.extend(refuted);
        if samples.len() < FEW_SHAPES {
            let shapes = counted(samples.len() as u64, "shape");
            let message =
                format!("the fit rests on {shapes}. Add logs with other sizes, of prefill and of decode.");
            replay.warnings.push(Warning::new("few-shapes", message));
        }
        Ok(Calibration {
            start: start.name.clone(),
            undetermined: constants.iter().filter(|fit| !fit.determined).map(|fit| fit.name).collect(),
            error_before: ModelError::of(samples.iter().map(|sample| sample.error(start))),
            left_out_error: ModelError::of(left_out),
            left_out_linearised,
            constants,
            replay,
            fitted,
        })
    }

    /// Sets the constants that the logs state outright, and returns them.
    fn read_directly(&self, chip: &mut Chip, source: &str) -> Vec<Constant> {
        let overhead = self.overheads.median().zip(self.mhz()).map(|(median, mhz)| median.usec * mhz);
        let mut read = Vec::new();
        for (constant, value) in [(Constant::Clock, self.mhz()), (Constant::BatchFixed, overhead)] {
            if let Some(value) = value.map(rounded).filter(|value| constant.range().contains(value)) {
                let basis = if self.has_device_ops { Basis::Measured } else { Basis::Fitted };
                *chip.figure_mut(constant) = Figure::new(value, basis, source);
                read.push(constant);
            }
        }
        read
    }

    fn problem<'a>(&self, samples: Vec<&'a FitSample<'a>>, start: &Chip) -> FitProblem<'a> {
        let is_free = |constant: &Constant| {
            !constant.is_roof()
                && !constant.is_emulator_only()
                && !matches!(constant, Constant::Clock | Constant::BatchFixed)
        };
        let noise = if self.has_device_ops { COARSE_NOISE } else { SIMULATED_NOISE };
        FitProblem {
            samples,
            start: start.clone(),
            free: Constant::ALL.iter().copied().filter(is_free).collect(),
            noise,
            tries_other_valleys: false,
        }
    }

    /// These fits start from unfitted constants, since an earlier fit may have seen the very shape that is
    /// left out. A preset has, for the log that it was fitted to.
    fn left_out_errors(
        &self,
        samples: &[FitSample],
        start: &Chip,
        linearised: bool,
        tick: &(dyn Fn() + Sync),
    ) -> Vec<f64> {
        if samples.len() < 2 {
            return Vec::new();
        }
        let mut unfitted = start.clone().unfitted();
        *unfitted.figure_mut(Constant::Clock) = start.figure(Constant::Clock).clone();
        let all = self.problem(samples.iter().collect(), &unfitted);
        let whole = linearised.then(|| Fit::within_roofs(all.clone(), tick));
        let without = |index: usize| {
            let mut others = all.clone();
            others.samples.remove(index);
            whole
                .as_ref()
                .map_or_else(|| Fit::within_roofs(others, tick).chip(), |whole| whole.chip_without(index))
        };
        samples.par_iter().enumerate().map(|(index, sample)| sample.error(&without(index))).collect()
    }
}

fn refuted_warning(refused: &[Refusal]) -> Option<Warning> {
    let shapes =
        refused.iter().filter(|refusal| matches!(refusal.obstacle, Obstacle::Refuted(_))).count() as u64;
    let message = format!(
        "the fit leaves out {} whose events refute the planner's tiling. Check --planner, --stride and --pad; \
         `hexprof tiling` shows what ran.",
        counted(shapes, "shape")
    );
    (shapes > 0).then(|| Warning::new("ops-left-out", message))
}

/// The fit's values, each with its provenance.
fn fitted_chip(fit: &Fit, start: &Chip, samples: &[FitSample], source: &str) -> Chip {
    let refuted = samples.iter().filter(|sample| sample.verdict == PlannerVerdict::Refuted).count();
    let caveat =
        if refuted > 0 { format!(", {refuted} through a plan that the log refutes") } else { String::new() };
    let source = format!("{source}: {}{caveat}", counted(samples.len() as u64, "shape"));
    let mut chip = fit.chip();
    for &constant in fit.problem.free.iter().chain(&fit.at_roof) {
        *chip.figure_mut(constant) = Figure::new(rounded(chip[constant]), Basis::Fitted, &source);
    }
    // A rate that began at its roof and stays there has not been fitted.
    for &rate in fit.at_roof.iter().filter(|&&rate| roofs::is_same(fit.problem.start[rate], start[rate])) {
        *chip.figure_mut(rate) = start.figure(rate).clone();
    }
    roofs::raise(&mut chip, &source);
    chip.name = calibrated_name(&chip);
    chip
}

/// The error that a chip file states, if enough shapes bear it out.
fn mul_mat_error(samples: &[FitSample], left_out: &[f64]) -> Option<ModelError> {
    let of_mul_mats = samples.iter().zip(left_out).filter(|(sample, _)| sample.plan.kind.has_stated_error());
    let errors: Vec<_> = of_mul_mats.map(|(_, error)| rounded(*error)).collect();
    let is_enough = errors.len() >= FEW_SHAPES;
    ModelError::of(errors).filter(|error| is_enough && ModelError::RANGE.contains(&error.worst))
}

/// The name of a chip that was fitted from `start`. It does not grow with each further fit.
pub(crate) fn calibrated_name(start: &Chip) -> String {
    const SUFFIX: &str = "-calibrated";
    format!("{}{SUFFIX}", start.name.trim_end_matches(SUFFIX))
}

/// To four significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
