//! A log's ops beside the same ops on the emulator.

use hexprof_model::Micros;
use serde::Serialize;

use super::times::{CaseKey, CaseTimes, ShapeTimes};
use crate::search::{LeftOut, ReproducedOp, Reproduction};

const NOT_RUN: &str = "the build did not run its case on the NPU";

/// What `replay --target emulator` found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EmulatedReplay {
    /// The costliest first.
    pub rows: Vec<EmulatedOp>,
    /// The median size of the rows' errors, without the rows that ran in parts.
    pub median_error: Option<f64>,
    /// Of the log's selected ops.
    pub op_usec: Micros,
    /// The share of `op_usec` that is in no row.
    pub not_replayed_share: Option<f64>,
    /// The ops that have no case, or whose case did not run.
    pub skipped: Vec<LeftOut>,
    /// The share of `op_usec` in the cheap shapes beyond the limit on their number.
    pub beyond_limit_share: Option<f64>,
}

/// One shape of the log.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct EmulatedOp {
    /// Its name in the log.
    pub op: String,
    /// As the log prints them.
    pub dims: String,
    /// As the log prints them.
    pub types: Option<String>,
    /// Its executions in the log.
    pub count: u64,
    /// Their time there.
    pub total_usec: Micros,
    /// The log's median.
    pub measured_usec: u64,
    /// The emulated time. For a fused op it is the sum of its parts.
    pub predicted_usec: u64,
    /// Predicted over measured time, less 1. `None` if the log's time is 0.
    pub error: Option<f64>,
    /// Whether it is fused, and its parts ran one by one. That is other work, so the error says little.
    pub in_parts: bool,
    /// Whether both runs print a path or a plan, and not the same one. The builds or chips then differ.
    pub other_plan: bool,
    /// The params that the log does not give, with the values that ran.
    pub assumed: Vec<String>,
}

impl EmulatedReplay {
    /// `logged` has the log from which `cases` was made, with `op_usec` in all. `emulated` has their run.
    pub fn new(cases: &Reproduction, logged: &CaseTimes, op_usec: Micros, emulated: &CaseTimes) -> Self {
        let mut rows = Vec::new();
        let mut skipped = cases.left_out.clone();
        for op in &cases.cases {
            match row(op, logged, emulated) {
                Some(row) => rows.push(row),
                None => LeftOut::add_to(&mut skipped, &op.op, NOT_RUN.to_owned(), op.count, op.total_usec),
            }
        }
        skipped.sort_by_key(|op| std::cmp::Reverse(op.total_usec));
        let whole = rows.iter().filter(|row| !row.in_parts);
        let mut errors: Vec<f64> = whole.filter_map(|row| row.error).map(f64::abs).collect();
        errors.sort_by(f64::total_cmp);
        let replayed: f64 = rows.iter().map(|row| row.total_usec.0 as f64).sum();
        let explained = replayed + skipped.iter().map(|op| op.total_usec.0 as f64).sum::<f64>();
        let share_outside = |part: f64| (op_usec.0 > 0).then(|| (1.0 - part / op_usec.0 as f64).max(0.0));
        Self {
            median_error: errors.get(errors.len().saturating_sub(1) / 2).copied(),
            op_usec,
            not_replayed_share: share_outside(replayed),
            beyond_limit_share: share_outside(explained),
            rows,
            skipped,
        }
    }
}

fn row(op: &ReproducedOp, logged: &CaseTimes, emulated: &CaseTimes) -> Option<EmulatedOp> {
    let measured = logged.get(&op.key)?;
    let parts = op.parts.iter().map(|part| emulated.get(&CaseKey::of_case(part)));
    let parts: Vec<&ShapeTimes> = parts.collect::<Option<_>>()?;
    let measured_usec = measured.median_usec();
    let predicted_usec = parts.iter().map(|part| part.median_usec()).sum::<u64>();
    let differs = |part: &ShapeTimes| !part.kernel.is_empty() && part.kernel != measured.kernel;
    let conv = op.conv.filter(|_| !op.other_conv.is_empty()).map(|conv| conv.to_string());
    Some(EmulatedOp {
        op: op.op.clone(),
        dims: op.dims.clone(),
        types: op.types.clone(),
        count: op.count,
        total_usec: op.total_usec,
        measured_usec,
        predicted_usec,
        error: (measured_usec > 0).then(|| predicted_usec as f64 / measured_usec as f64 - 1.0),
        in_parts: parts.len() > 1,
        other_plan: matches!(parts[..], [whole] if !measured.kernel.is_empty() && differs(whole)),
        assumed: conv.into_iter().chain(op.assumed.iter().cloned()).collect(),
    })
}
