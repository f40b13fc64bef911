//! What a search found. Times and occupancy are simulated; everything in a plan is exact.

use hexprof_kernels_under_test::{ConvParams, PlanSummary, Settings};
use hexprof_model::{Cycles, Micros};
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tuning {
    pub workload: String,
    pub chip: String,
    /// The budget.
    pub hvx_threads: u32,
    pub vtcm_bytes: u64,
    /// The executor's median error on a device's MUL_MATs, as a fraction. `None` if it is unknown.
    pub mul_mat_error: Option<f64>,
    /// Those of the first op.
    pub candidates: Vec<Candidate>,
    /// The costliest first.
    pub ops: Vec<TunedOp>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TunedOp {
    pub op: String,
    pub dims: String,
    pub types: String,
    pub strides: String,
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
    pub verdict: Verdict,
    /// Where the gain comes from, why it is a tie, or why there is no verdict.
    pub reason: String,
    pub default: Candidate,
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
    pub coverage: Coverage,
    /// The fastest first. The default is always among them.
    pub candidates: Vec<Candidate>,
    /// By rising VTCM, the runs that are clearly faster than every smaller one.
    pub tradeoff: Vec<Candidate>,
    pub heat_map: HeatMap,
    #[serde(skip)]
    pub(super) best_settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The best tiling beats the default by more than the model can be wrong.
    Better,
    Tie,
    /// Nothing ran faster than the default.
    Default,
    /// The executor is too far from the op's measured time to rank its tilings. It is `null` in JSON.
    #[serde(untagged)]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    #[serde(flatten)]
    pub plan: PlanSummary,
    /// Rounded down, as in a log.
    pub usec: Micros,
    pub cycles: Cycles,
    /// The share of its time in which HMX is busy. `None` if it does not use HMX.
    pub hmx_occupancy: Option<f64>,
    pub default: bool,
    /// Whether it ties with the best. `None` for the best itself, and where it was not judged.
    pub tie: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Value {
    pub name: &'static str,
    pub meaning: &'static str,
    pub value: u64,
    /// `None` if the default takes another path.
    pub default: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    pub nmse: f64,
    pub threshold: f64,
    pub passed: bool,
}

/// How much of the space the search saw.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    pub paths: Vec<&'static str>,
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
    pub path: &'static str,
    pub rows: Axis,
    pub columns: Axis,
    /// Row by row. `None` where nothing fits.
    pub usec: Vec<Vec<Option<f64>>>,
    /// A row and a column.
    pub best: (usize, usize),
    pub default: Option<(usize, usize)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Axis {
    pub name: &'static str,
    pub meaning: &'static str,
    pub values: Vec<u64>,
}
