//! Fits the emulator's own constants to a device's logs, through the build that made them.
//!
//! The goal is an honest error for a kernel that no fit has seen. Leaving out one shape would not give it: the
//! other shapes of that op run the same code. So each whole kind of op is left out in turn, and is then emulated
//! on a chip that was fitted to the other kinds alone.
//!
//! A shape's time is the mean. One shape often has a quick role and a slow one, and a median jumps between them.

mod slopes;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;

use hexprof_model::chip::{Basis, Chip, Constant, Figure};
use hexprof_model::figures::counted;

use self::slopes::{ConstantSlopes, FitGoal, Slopes, cost, set_cost};
use self::view::kind_of;
pub use self::view::{Accuracy, EmulatorFit, FittedConstant, FittedKind, FittedShape, NEAR_ERROR};
use crate::fit::{MEAN_ROUNDING_USEC, calibrated_name, rounded};
use crate::trial::{CaseTimes, ShapeTimes};

/// Slopes are taken at the start, and again where the first fit ends.
const ROUNDS: usize = 2;
/// A slope is taken over a step this wide, since the order of threads makes a time jitter.
const PROBE_FACTOR: f64 = 1.5;
/// A constant that makes less of every shape's time than this is not fitted.
const LEAST_SHARE: f64 = 0.02;
/// The executor's constants that the emulator's bus and HMX use too.
const SHARED: [Constant; 6] = [
    Constant::DdrBandwidth,
    Constant::DmaDescriptor,
    Constant::DmaRow,
    Constant::HmxTile,
    Constant::HmxStore,
    Constant::HvxDdrBandwidth,
];

/// Why there is no fit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmulatorFitError<E> {
    /// The two runs have nothing in common.
    #[error(
        "the emulated run has no op with the dims, types and strides of one in the log: run the same model with \
         the same prompt and batch sizes"
    )]
    NoCommonShape,
    /// The program did other work in a later run.
    #[error("one run of the program had {0}, and a later one did not: make it do the same work each time")]
    Unsteady(String),
    /// What the caller's run gave.
    #[error(transparent)]
    Run(E),
}

/// Runs the user's build on an emulated chip, and gives the times of its ops.
pub type Emulate<'a, E> = &'a mut dyn FnMut(&Chip) -> Result<CaseTimes, E>;

/// The shapes that both the device and the emulator ran, and the way to run them again.
struct CommonShapes<'a, E> {
    shapes: Vec<&'a ShapeTimes>,
    emulate: Emulate<'a, E>,
}

/// Fits the constants that only the emulator uses. `source` names the logs in the chip file.
///
/// It calls `emulate` some dozens of times.
pub fn fit_emulator<'a, E>(
    logged: &'a CaseTimes,
    start: &Chip,
    source: &str,
    emulate: Emulate<'a, E>,
) -> Result<EmulatorFit, EmulatorFitError<E>> {
    let all_shapes = logged.by_cost();
    let clocked = with_clock_of(&all_shapes, start, source);
    let first_run = emulate(&clocked).map_err(EmulatorFitError::Run)?;
    let mut shapes = all_shapes.clone();
    shapes.retain(|times| first_run.get(&times.key).is_some() && times.mean_cycles() > 0.0);
    if shapes.is_empty() {
        return Err(EmulatorFitError::NoCommonShape);
    }
    let mut common = CommonShapes { shapes, emulate };
    let measured: Vec<_> = common.shapes.iter().map(|times| Some(times.mean_cycles())).collect();
    let cycles_before = common.cycles_in(&first_run)?;

    // A cost of 0 is the user's choice, and no factor could move it.
    let mut own: Vec<_> = Constant::ALL.iter().copied().filter(|name| name.is_emulator_only()).collect();
    own.retain(|&constant| clocked[constant] > 0.0);
    let mut free = own.clone();
    let mut fitted = clocked.clone();
    let mut cycles = cycles_before.clone();
    let mut slopes = Slopes { chip: clocked.clone(), cycles: cycles.clone(), by_constant: Vec::new() };
    let mut largest_shares = BTreeMap::new();
    for _ in 0..ROUNDS {
        slopes = Slopes { chip: fitted, cycles, by_constant: Vec::new() };
        common.add_slopes(&mut slopes, &free)?;
        largest_shares.extend(free.iter().map(|&name| (name, slopes.largest_share(name))));
        free.retain(|&constant| slopes.largest_share(constant) >= LEAST_SHARE);
        fitted = slopes.fit(&FitGoal { measured: &measured, free: &free, prior: &clocked });
        let fitted_to = format!("{source}: {} on the emulator", counted(measured.len() as u64, "shape"));
        for &constant in &free {
            *fitted.figure_mut(constant) = Figure::new(rounded(fitted[constant]), Basis::Fitted, &fitted_to);
        }
        cycles = common.cycles_on(&fitted)?;
    }
    let left_out = common.left_out_cycles(slopes, &clocked, &free)?;

    let rows = common.rows(&first_run, &cycles_before, &cycles, &left_out, fitted[Constant::Clock]);
    let constant = |(name, largest_share)| FittedConstant {
        name,
        before: start[name],
        value: fitted[name],
        largest_share,
        determined: free.contains(&name),
    };
    let constants = largest_shares.into_iter().map(constant).collect();
    fitted.name = calibrated_name(start);
    let op_usec = all_shapes.iter().map(|times| times.total_usec).sum();
    EmulatorFit::new(start, fitted, constants, op_usec, rows).ok_or(EmulatorFitError::NoCommonShape)
}

/// `start` at the clock that the ops ran at.
fn with_clock_of(shapes: &[&ShapeTimes], start: &Chip, source: &str) -> Chip {
    let cycles: f64 = shapes.iter().map(|times| times.mean_cycles() * times.count as f64).sum();
    let usec: f64 =
        shapes.iter().map(|times| times.total_usec.0 as f64 + times.count as f64 * MEAN_ROUNDING_USEC).sum();
    let mhz = rounded(cycles / usec);
    let mut chip = start.clone();
    if Constant::Clock.range().contains(&mhz) {
        *chip.figure_mut(Constant::Clock) = Figure::new(mhz, Basis::Measured, source);
    }
    chip
}

impl<E> CommonShapes<'_, E> {
    fn cycles_on(&mut self, chip: &Chip) -> Result<Vec<f64>, EmulatorFitError<E>> {
        let run = (self.emulate)(chip).map_err(EmulatorFitError::Run)?;
        self.cycles_in(&run)
    }

    fn cycles_in(&self, run: &CaseTimes) -> Result<Vec<f64>, EmulatorFitError<E>> {
        let cycles = |logged: &&ShapeTimes| match run.get(&logged.key) {
            Some(emulated) => Ok(emulated.mean_cycles().max(1.0)),
            None => Err(EmulatorFitError::Unsteady(format!("{} {}", logged.op, logged.dims))),
        };
        self.shapes.iter().map(cycles).collect()
    }

    /// The slices hold each shape's cycles: on the starting chip, on the fitted one, and with its kind left out.
    fn rows(
        &self,
        first_run: &CaseTimes,
        before: &[f64],
        after: &[f64],
        left_out: &[Option<f64>],
        mhz: f64,
    ) -> Vec<FittedShape> {
        let row = |(index, times): (usize, &&ShapeTimes)| {
            let error = |cycles: f64| cycles / times.mean_cycles() - 1.0;
            let plan = first_run.get(&times.key).map_or("", |emulated| &emulated.kernel);
            FittedShape {
                op: times.op.clone(),
                dims: times.dims.clone(),
                count: times.count,
                total_usec: times.total_usec,
                measured_usec: times.mean_cycles() / mhz,
                predicted_usec: after[index] / mhz,
                error_before: error(before[index]),
                error: error(after[index]),
                left_out_error: left_out[index].map(error),
                other_plan: !plan.is_empty() && !times.kernel.is_empty() && plan != times.kernel,
            }
        };
        self.shapes.iter().enumerate().map(row).collect()
    }

    fn add_slopes(&mut self, slopes: &mut Slopes, constants: &[Constant]) -> Result<(), EmulatorFitError<E>> {
        for &constant in constants {
            let mut probed = slopes.chip.clone();
            set_cost(&mut probed, constant, cost(&slopes.chip, constant) * PROBE_FACTOR);
            let step = cost(&probed, constant) - cost(&slopes.chip, constant);
            if step > 0.0 {
                let cycles = self.cycles_on(&probed)?;
                let rises = cycles.iter().zip(&slopes.cycles).map(|(probed, base)| (probed - base) / step);
                slopes.by_constant.push(ConstantSlopes { constant, by_shape: rises.collect() });
            }
        }
        Ok(())
    }

    /// Each shape's cycles on a chip that was fitted without its kind.
    ///
    /// An earlier fit may have seen that kind. So these start from the unfitted constants, and fit again
    /// those of the executor that the emulator shares.
    fn left_out_cycles(
        &mut self,
        mut slopes: Slopes,
        start: &Chip,
        own: &[Constant],
    ) -> Result<Vec<Option<f64>>, EmulatorFitError<E>> {
        let kinds: Vec<_> = self.shapes.iter().map(|times| kind_of(&times.op)).collect();
        let mut left_out = vec![None; kinds.len()];
        if kinds.iter().all(|kind| *kind == kinds[0]) {
            return Ok(left_out);
        }
        let shared: Vec<_> =
            SHARED.into_iter().filter(|&name| start.figure(name).basis == Basis::Fitted).collect();
        self.add_slopes(&mut slopes, &shared)?;
        let free = [own, &shared].concat();
        let prior = start.clone().unfitted();
        while let Some(first) = left_out.iter().position(Option::is_none) {
            let is_left_out = |index: usize| kinds[index] == kinds[first];
            let others = self.shapes.iter().enumerate();
            let others = others.map(|(index, times)| (!is_left_out(index)).then(|| times.mean_cycles()));
            let chip =
                slopes.fit(&FitGoal { measured: &others.collect::<Vec<_>>(), free: &free, prior: &prior });
            for (index, cycles) in self.cycles_on(&chip)?.into_iter().enumerate() {
                if is_left_out(index) {
                    left_out[index] = Some(cycles);
                }
            }
        }
        Ok(left_out)
    }
}
