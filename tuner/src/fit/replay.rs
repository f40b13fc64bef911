//! The executor's times beside a log's.

use std::cmp::Reverse;

use hexprof_kernels_under_test::{OpKind, Planner, StatedConv};
use hexprof_model::chip::{Chip, Constant, ModelError};
use hexprof_model::figures::{counted, number, percent};
use hexprof_model::{Micros, Warning};
use serde::Serialize;

use super::POOR_MATCH;
use super::choice::{self, Outcomes, ShapeOutcome};
use super::observe::{Observations, SkipCause, SkipTotal};

/// A log's clock may be this far from the chip's before that explains errors.
const CLOCK_TOLERANCE: f64 = 0.1;

/// What a device's log leaves out. A simulated log's own plans take precedence.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The revision of upstream's planners that the device ran.
    pub planner: Planner,
    /// What the user states of the convolutions' stride, padding and dilation.
    pub conv: StatedConv,
    /// Take minutes if need be. Otherwise a log with very many shapes has only its costliest ones run.
    pub all: bool,
}

/// Whether the events, and the VTCM size that the log prints, are those of the plan that was replayed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PlannerVerdict {
    /// All that the log shows agrees with the plan.
    Confirmed,
    /// The device ran another tiling.
    Refuted,
    /// The log has nothing to check the plan against.
    Unchecked,
}

/// One distinct op. An error is predicted over measured time, less 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Its name in the log, such as `MUL_MAT`.
    pub op: String,
    /// The operands' dims, as the log prints them.
    pub dims: String,
    /// The operands' types, as the log prints them.
    pub types: String,
    /// The path that was replayed, and with `params` its whole tiling.
    pub kernel: &'static str,
    /// The path and the tiling parameters, as `--set` takes them.
    pub params: String,
    /// The log names no path, so the planner chose it.
    pub kernel_inferred: bool,
    /// A convolution's stride, padding and dilation, and whether others would fit the log too.
    pub conv: Option<String>,
    /// The log allows several strides, paddings or dilations, and `conv` is the most usual.
    pub conv_inferred: bool,
    /// Whether the log bears out the plan that was replayed.
    pub planner: PlannerVerdict,
    /// How the events differ from the plan, as a clause.
    pub refutation: Option<String>,
    /// How often the log has the op.
    pub count: u64,
    /// The logged time of all those executions.
    pub total_usec: Micros,
    /// The median, in the log's whole microseconds.
    pub measured_usec: u64,
    /// With the fraction that the cycle counts give. Errors are against this.
    pub measured_exact_usec: f64,
    /// The executor's time for one execution.
    pub predicted_usec: f64,
    /// Predicted over measured time, less 1.
    pub error: f64,
    /// In a calibration, the error of a fit that did not see this op.
    pub left_out_error: Option<f64>,
    /// Empty without events.
    pub phases: Vec<PhaseRow>,
}

/// The mean time of one execution in one kind of span, summed over the threads.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PhaseRow {
    /// The name of the trace event, such as `HMX_COMP`.
    pub phase: String,
    /// From the log's events. It is 0 if the log has none of this kind.
    pub measured_usec: f64,
    /// From the executor. It is 0 if the executor has none of this kind.
    pub predicted_usec: f64,
    /// `None` unless both have the phase.
    pub error: Option<f64>,
}

/// Executions that were not replayed, for one reason.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Their name in the log.
    pub op: String,
    /// Why they were not replayed, as a clause.
    pub reason: String,
    /// How many executions there were.
    pub count: u64,
    /// The logged time of all of them.
    pub total_usec: Micros,
    /// Of all op time.
    pub share: Option<f64>,
}

/// The executor's time for each distinct op of a log, beside the measured one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The name of the chip that gave the predicted times.
    pub chip: String,
    /// The costliest first.
    pub rows: Vec<Row>,
    /// The median and the worst of the rows' errors. `None` without rows.
    pub error: Option<ModelError>,
    /// The logged time of all selected ops, replayed or not.
    pub op_usec: Micros,
    /// The share of `op_usec` in `skipped`.
    pub not_replayed_share: Option<f64>,
    /// What was not replayed, the costliest first.
    pub skipped: Vec<Skipped>,
    /// What the user should know before trusting the figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Observations {
    /// Runs each distinct op on `chip`, with the threads and VTCM that its log states. `tick` is called
    /// once for each.
    pub fn replay(&self, chip: &Chip, options: ReplayOptions, tick: &(dyn Fn() + Sync)) -> Replay {
        Replay::new(self, chip, &self.rows(chip, options, tick), options)
    }
}

impl Replay {
    pub(super) fn new(
        all: &Observations,
        chip: &Chip,
        outcomes: &Outcomes<Row>,
        options: ReplayOptions,
    ) -> Self {
        let mut reasons = all.foreign.clone();
        let mut rows = Vec::new();
        for ShapeOutcome { seen, result } in outcomes {
            match result {
                Ok(row) => rows.push(row.clone()),
                Err(reason) => {
                    let cause = SkipCause { op: seen.shape.op.clone(), reason: reason.to_string().into() };
                    reasons.entry(cause).or_default().add(seen.times.count(), seen.total);
                }
            }
        }
        rows.sort_by_key(|row| Reverse(row.total_usec));
        let skipped_usec: Micros = reasons.values().map(|total| total.usec).sum();
        let op_usec = skipped_usec + rows.iter().map(|row| row.total_usec).sum();
        let share = |part: Micros| (op_usec.0 > 0).then(|| part.0 as f64 / op_usec.0 as f64);
        let skip = |(cause, total): (SkipCause, SkipTotal)| Skipped {
            op: cause.op,
            reason: cause.reason.into_owned(),
            count: total.count,
            total_usec: total.usec,
            share: share(total.usec),
        };
        let mut skipped: Vec<_> = reasons.into_iter().map(skip).collect();
        skipped.sort_by_key(|skipped| Reverse(skipped.total_usec));
        Self {
            chip: chip.name.clone(),
            error: ModelError::of(rows.iter().map(|row| row.error)),
            warnings: choice::warning(outcomes, op_usec, options)
                .into_iter()
                .chain(warnings(all, chip, &rows))
                .collect(),
            not_replayed_share: share(skipped_usec),
            rows,
            op_usec,
            skipped,
        }
    }

    /// Whether any row is a CONV_2D or CONV_2D_DW.
    pub fn has_convolutions(&self) -> bool {
        self.rows.iter().any(|row| OpKind::of(&row.op).is_some_and(OpKind::is_convolution))
    }
}

fn warnings(all: &Observations, chip: &Chip, rows: &[Row]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let among = |holds: fn(&Row) -> bool| rows.iter().filter(|row| holds(row)).count() as u64;
    let refuted = among(|row| row.planner == PlannerVerdict::Refuted);
    if refuted > 0 {
        let evidence = rows.iter().find_map(|row| row.refutation.as_ref()).map_or_else(
            || "prints another VTCM size than the planner gives".to_owned(),
            |difference| format!("refutes the planner ({difference})"),
        );
        let message = format!(
            "for {} the log {evidence}, so the device ran another tiling \
             than the executor. Its build has another planner, or another VTCM size or thread count.",
            counted(refuted, "shape")
        );
        warnings.push(Warning::new("planner-refuted", message));
    }
    let inferred = among(|row| row.conv_inferred);
    if inferred > 0 {
        let message = format!(
            "the log leaves the params of {} open, and the most usual ones that fit were taken. State them \
             with --stride, --pad and --dilation.",
            counted(inferred, "convolution")
        );
        warnings.push(Warning::new("conv-params-inferred", message));
    }
    if let Some(error) = ModelError::of(rows.iter().map(|row| row.error)).filter(|e| e.median > POOR_MATCH) {
        let message = format!(
            "the median error is {}, so do not rely on this chip's times for that device. Check --chip and \
             --planner; a build with other kernels than the executor's cannot be matched.",
            percent(error.median)
        );
        warnings.push(Warning::new("poor-match", message));
    }
    let clock = chip[Constant::Clock];
    if let Some(mhz) = all.mhz().filter(|mhz| !rows.is_empty() && (mhz / clock - 1.0).abs() > CLOCK_TOLERANCE)
    {
        let mhz = number(mhz);
        let clock = number(clock);
        let message = format!(
            "the log ran at {mhz} MHz, and the chip has {clock}. `hexprof calibrate` fits it to this device."
        );
        warnings.push(Warning::new("other-clock", message));
    }
    warnings
}
