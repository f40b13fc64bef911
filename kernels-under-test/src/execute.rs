//! Runs one planned op on the executor.

use fastrand::Rng;
use hexprof_executor::{DdrTensor, Machine, Program};
use hexprof_model::chip::Chip;

use crate::error::require;
use crate::{OpKind, OpSpec, Plan, PlanError, RunError, data};

/// The range of `test-backend-ops`'s inputs to a copy, where a conversion to integers must show.
const LARGEST_COPIED: f32 = 150.0;

/// A run with real arithmetic, and how close it came to the reference.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Checked {
    /// What the kernel's threads did, ready to be timed.
    pub program: Program,
    /// As `test-backend-ops` has it: the squared error over the kernel's own squared output. It is not
    /// finite if a result is not.
    pub nmse: f64,
    /// The largest NMSE that `test-backend-ops` accepts for this op.
    pub threshold: f64,
}

impl Checked {
    /// Whether the error is within the threshold. One that is not finite never is.
    pub fn passed(&self) -> bool {
        self.nmse <= self.threshold
    }
}

impl OpSpec {
    /// Runs the kernel without data, which is quick and gives the same program as [`Self::check`].
    pub fn program(&self, plan: &Plan, chip: &Chip) -> Result<Program, RunError> {
        self.execute(plan, chip, None)
    }

    /// Runs the kernel on seeded inputs, watching for hazards, and compares it with the plain reference.
    pub fn check(&self, plan: &Plan, chip: &Chip, seed: u64) -> Result<Checked, RunError> {
        let largest = match self.kind {
            OpKind::Copy => LARGEST_COPIED,
            OpKind::Conv2d | OpKind::Conv2dDw | OpKind::MulMat => 1.0,
        };
        self.check_with(plan, chip, seed, largest)
    }

    /// `largest` bounds the first input. The others are within 1.
    pub(crate) fn check_with(
        &self,
        plan: &Plan,
        chip: &Chip,
        seed: u64,
        largest: f32,
    ) -> Result<Checked, RunError> {
        let tensors =
            self.inputs.iter().chain(&self.outputs).map(|operand| DdrTensor::zeroed(&operand.tensor));
        let mut tensors: Vec<_> = tensors.collect::<Option<_>>().ok_or(PlanError::TooLarge)?;
        let mut random = Rng::with_seed(seed);
        for (index, input) in tensors[..self.inputs.len()].iter_mut().enumerate() {
            require(data::randomise(input, if index == 0 { largest } else { 1.0 }, &mut random), || {
                format!("there is no arithmetic for {}: it runs only with --timing-only", input.tensor().ty)
            })?;
        }
        let kernels = self.kind.kernels();
        let inputs = tensors[..self.inputs.len()].to_vec();
        let (program, expected) =
            rayon::join(|| self.execute(plan, chip, Some(&mut tensors)), || kernels.reference(self, &inputs));
        let found: Vec<_> = tensors[self.inputs.len()..].iter().flat_map(data::values).collect();
        Ok(Checked { program: program?, nmse: nmse(&found, &expected), threshold: kernels.threshold(self) })
    }

    fn execute(
        &self,
        plan: &Plan,
        chip: &Chip,
        tensors: Option<&mut [DdrTensor]>,
    ) -> Result<Program, RunError> {
        require(plan.kind == self.kind, || format!("the plan is not for a {}", self.op))?;
        let mut machine = Machine::new(chip, &plan.regions, tensors)?;
        self.kind.kernels().run(self, plan, &mut machine)?;
        Ok(machine.finish()?)
    }
}

pub(crate) fn nmse(found: &[f32], expected: &[f32]) -> f64 {
    if found.len() != expected.len() {
        return f64::NAN;
    }
    let mut error = 0.0;
    let mut size = 0.0;
    for (found, expected) in found.iter().zip(expected) {
        let found = f64::from(*found);
        error += (found - f64::from(*expected)).powi(2);
        size += found * found;
    }
    if error == 0.0 { 0.0 } else { error / size }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_is_relative_to_the_kernels_output_and_a_nan_fails() {
        assert!((nmse(&[3.0, 4.0], &[3.0, 3.0]) - 0.04).abs() < 1e-12);
        for found in [&[f32::NAN, 1.0][..], &[f32::INFINITY, 1.0], &[0.0, 0.0], &[1.0]] {
            let checked =
                Checked { program: Program::default(), nmse: nmse(found, &[1.0, 1.0]), threshold: 5e-4 };
            assert!(!checked.passed(), "{found:?}");
        }
    }
}
