//! What a search found. Times and occupancy are simulated; everything in a plan is exact.

use hexprof_kernels_under_test::{ConvParams, PlanSummary, Settings};
use hexprof_model::{Cycles, Micros};
use serde::Serialize;

/// The best tilings that a search found for a workload's ops.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The workload's name.
    pub workload: String,
    /// The name of the chip that gave the times.
    pub chip: String,
    /// The budget.
    pub hvx_threads: u32,
    /// The VTCM that a tiling could use.
    pub vtcm_bytes: u64,
    /// The executor's median error on a device's MUL_MATs, as a fraction. `None` if it is unknown.
    pub mul_mat_error: Option<f64>,
    /// Those of the first op.
    pub candidates: Vec<Candidate>,
    /// The costliest first.
    pub ops: Vec<TunedOp>,
}

/// One distinct op, with its default tiling and the best that was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TunedOp {
    /// Its name in a log, such as `CONV_2D`.
    pub op: String,
    /// The operands' dims, as a log prints them.
    pub dims: String,
    /// The operands' types, as a log prints them.
    pub types: String,
    /// The operands' strides in bytes, as a log prints them.
    pub strides: String,
    /// The stride, padding and dilation. `None` unless the op is a convolution.
    pub conv: Option<ConvParams>,
    /// How often the workload or the log has it.
    pub count: u64,
    /// Its mean time in the log that it came from.
    pub logged_usec: Option<f64>,
    /// The executor's time for the tiling that the log ran.
    pub replayed_usec: Option<f64>,
    /// `replayed_usec` over the measured time, less 1.
    pub replay_error: Option<f64>,
    /// Whether the best tiling is worth trying.
    pub verdict: TuningVerdict,
    /// Where the gain comes from, why it is a tie, or why there is no verdict.
    pub reason: String,
    /// The tiling that the planner, the workload or the log gives.
    pub default: Candidate,
    /// The fastest tiling that ran. It may be the default.
    pub best: Candidate,
    /// The best tiling's parameters, as values for the backend's planner. Empty for a tie and without a verdict.
    pub values: Vec<Value>,
    /// What the backend calls them, and where it chooses them. `None` where we have not read its planner.
    pub upstream: Option<crate::trial::UpstreamNames>,
    /// The arguments of `hexprof tiling` that look for the best tiling in a device's log. `None` for a copy,
    /// whose events do not show its tiling.
    pub confirm: Option<Vec<String>>,
    /// The best tiling's run with real arithmetic. `None` if that was skipped.
    pub check: Option<Check>,
    /// How sure it is that no faster tiling exists.
    pub coverage: Coverage,
    /// The fastest first. The default is always among them.
    pub candidates: Vec<Candidate>,
    /// By rising VTCM, the runs that are clearly faster than every smaller one.
    pub tradeoff: Vec<Candidate>,
    /// How the time varies with the two main parameters.
    pub heat_map: HeatMap,
    #[serde(skip)]
    pub(super) best_settings: Settings,
}

/// How the best tiling compares with the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TuningVerdict {
    /// The best tiling beats the default by more than the model can be wrong.
    Better,
    /// The best tiling ran faster, but by no more than the model can be wrong.
    Tie,
    /// Nothing ran faster than the default.
    Default,
    /// The executor is too far from the op's measured time to rank its tilings. It is `null` in JSON.
    #[serde(untagged)]
    Unknown,
}

/// One tiling that ran on the executor.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The tiling, and its exact totals.
    #[serde(flatten)]
    pub plan: PlanSummary,
    /// Rounded down, as in a log.
    pub usec: Micros,
    /// Its simulated time, in core cycles.
    pub cycles: Cycles,
    /// The share of its time in which HMX is busy. `None` if it does not use HMX.
    pub hmx_occupancy: Option<f64>,
    /// Whether this is the tiling that the search set out to beat.
    pub default: bool,
    /// Whether it ties with the best. `None` for the best itself, and where it was not judged.
    pub tie: Option<bool>,
}

/// One parameter of the best tiling, beside the default's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// The key that `--set` takes, such as `ct`.
    pub name: &'static str,
    /// Such as "pixel tiles per chunk".
    pub meaning: &'static str,
    /// Its value in the best tiling.
    pub value: u64,
    /// `None` if the default takes another path.
    pub default: Option<u64>,
}

/// How close a tiling's result came to the plain reference.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The normalised mean squared error, as `test-backend-ops` has it.
    pub nmse: f64,
    /// The largest NMSE that `test-backend-ops` accepts for this op.
    pub threshold: f64,
    /// Whether the error is within the threshold.
    pub passed: bool,
}

/// How much of the space the search saw.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The kernel paths that were searched.
    pub paths: Vec<&'static str>,
    /// How many tilings ran on the executor.
    pub run: u64,
    /// Whether each legal tiling has run, or has a bound that shows it to be no faster than the best.
    pub complete: bool,
    /// The largest fraction of the best's time that any legal tiling could save, by exact bounds. `None` if
    /// there were too many to bound.
    pub gap: Option<f64>,
}

/// The best time found for each pair of values of the two main parameters, on the best tiling's path.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HeatMap {
    /// The kernel path that all its cells take.
    pub path: &'static str,
    /// The parameter that changes from row to row.
    pub rows: Axis,
    /// The parameter that changes from column to column.
    pub columns: Axis,
    /// Row by row. `None` where nothing fits.
    pub usec: Vec<Vec<Option<f64>>>,
    /// A row and a column.
    pub best: (usize, usize),
    /// The default tiling's row and column. `None` if it has no cell here.
    pub default: Option<(usize, usize)>,
}

/// The values of one parameter along a side of a [`HeatMap`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Axis {
    /// The key that `--set` takes, such as `ct`.
    pub name: &'static str,
    /// Such as "pixel tiles per chunk".
    pub meaning: &'static str,
    /// One for each row or column.
    pub values: Vec<u64>,
}
