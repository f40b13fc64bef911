//! What a fit of the emulator found.

use hexprof_model::chip::{Chip, Constant, ModelError};
use hexprof_model::figures::percent;
use hexprof_model::{Micros, Warning};
use serde::Serialize;

use crate::fit::POOR_MATCH;

/// An op is well predicted if its error is at most this.
pub const NEAR_ERROR: f64 = 0.2;

/// With fewer shapes than constants, many sets of constants give the same times.
const FEW_SHAPES: usize = 16;

/// The result of [`super::fit_emulator`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EmulatorFit {
    /// The starting chip, with the fitted constants.
    #[serde(skip)]
    pub fitted: Chip,
    /// The name of the chip that it started from.
    pub start: String,
    /// The emulator's own constants.
    pub constants: Vec<FittedConstant>,
    /// The time of the logs' selected ops.
    pub op_usec: Micros,
    /// The share of `op_usec` whose shapes the emulated run had too.
    pub emulated_share: f64,
    /// With the starting chip.
    pub before: Accuracy,
    /// With the fitted chip.
    pub after: Accuracy,
    /// Each kind of op on a chip that was fitted to the other kinds. `None` with a single kind.
    pub left_out: Option<Accuracy>,
    /// The costliest first.
    pub kinds: Vec<FittedKind>,
    /// The costliest first.
    pub rows: Vec<FittedShape>,
}

/// One constant, before and after.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FittedConstant {
    /// Its key in a chip file.
    pub name: Constant,
    /// Its value in the starting chip.
    pub before: f64,
    /// Its value in the fitted chip.
    pub value: f64,
    /// The largest share of any shape's time that is due to it.
    pub largest_share: f64,
    /// False if no shape depends on it enough. It then keeps its value.
    pub determined: bool,
}

/// How near emulated times are to a device's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// Each shape counts once.
    #[serde(flatten)]
    pub error: ModelError,
    /// The share of these shapes' op time that is within [`NEAR_ERROR`].
    pub near_share: f64,
}

impl Accuracy {
    /// `None` unless `error` gives each of the rows one.
    pub(super) fn of<'a>(
        rows: impl IntoIterator<Item = &'a FittedShape>,
        error: fn(&FittedShape) -> Option<f64>,
    ) -> Option<Self> {
        let mut errors = Vec::new();
        let mut near_usec = 0.0;
        let mut all_usec = 0.0;
        for row in rows {
            let error = error(row)?;
            errors.push(error);
            all_usec += row.total_usec.0 as f64;
            near_usec += if error.abs() <= NEAR_ERROR { row.total_usec.0 as f64 } else { 0.0 };
        }
        Some(Self { error: ModelError::of(errors)?, near_share: near_usec / all_usec.max(1.0) })
    }
}

/// All shapes of one kind of op. A fused op is of the kind of its first part.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FittedKind {
    /// Such as `MUL_MAT`.
    pub kind: String,
    /// The number of its shapes.
    pub shapes: usize,
    /// Their time in the logs.
    pub total_usec: Micros,
    /// With the fitted chip.
    pub after: Accuracy,
    /// On a chip that was fitted to the other kinds.
    pub left_out: Option<Accuracy>,
}

/// One shape that both the device and the emulator ran. An error is emulated over measured time, less 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FittedShape {
    /// Its name in the log.
    pub op: String,
    /// As the log prints them.
    pub dims: String,
    /// Its executions in the logs.
    pub count: u64,
    /// Their time there.
    pub total_usec: Micros,
    /// The mean of their cycles, at the fitted clock.
    pub measured_usec: f64,
    /// Simulated, on the fitted chip.
    pub predicted_usec: f64,
    /// With the starting chip.
    pub error_before: f64,
    /// With the fitted chip.
    pub error: f64,
    /// On a chip that was fitted to the other kinds of op.
    pub left_out_error: Option<f64>,
    /// Whether both runs print a path or a plan, and not the same one.
    pub other_plan: bool,
}

impl FittedShape {
    pub(super) fn kind(&self) -> &str {
        kind_of(&self.op)
    }
}

pub(super) fn kind_of(op: &str) -> &str {
    op.split('+').next().unwrap_or(op)
}

impl EmulatorFit {
    /// Reasons not to trust the fitted chip.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.after.error.median > POOR_MATCH {
            let message = format!(
                "the median error is still {}, so do not use this chip file. Check that the build has the \
                 source and the settings of the one that made the log.",
                percent(self.after.error.median)
            );
            warnings.push(Warning::new("poor-match", message));
        }
        if self.rows.len() < FEW_SHAPES {
            let message = "there are fewer shapes than constants, so one constant may stand in for another. Add \
                           logs with other ops and sizes, of prefill and of decode.";
            warnings.push(Warning::new("few-shapes", message));
        }
        warnings
    }

    /// `None` without rows.
    pub(super) fn new(
        start: &Chip,
        fitted: Chip,
        constants: Vec<FittedConstant>,
        op_usec: Micros,
        rows: Vec<FittedShape>,
    ) -> Option<Self> {
        let mut kinds: Vec<FittedKind> = Vec::new();
        for kind in rows.iter().map(FittedShape::kind) {
            if kinds.iter().all(|known| known.kind != kind) {
                let own = || rows.iter().filter(|row| row.kind() == kind);
                kinds.push(FittedKind {
                    kind: kind.to_owned(),
                    shapes: own().count(),
                    total_usec: own().map(|row| row.total_usec).sum(),
                    after: Accuracy::of(own(), |row| Some(row.error))?,
                    left_out: Accuracy::of(own(), |row| row.left_out_error),
                });
            }
        }
        kinds.sort_by_key(|kind| std::cmp::Reverse(kind.total_usec));
        let emulated_usec: f64 = rows.iter().map(|row| row.total_usec.0 as f64).sum();
        Some(Self {
            fitted,
            start: start.name.clone(),
            constants,
            op_usec,
            emulated_share: emulated_usec / (op_usec.0 as f64).max(1.0),
            before: Accuracy::of(&rows, |row| Some(row.error_before))?,
            after: Accuracy::of(&rows, |row| Some(row.error))?,
            left_out: Accuracy::of(&rows, |row| row.left_out_error),
            kinds,
            rows,
        })
    }
}
