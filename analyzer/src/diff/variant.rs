//! One side of a sweep.

use hexprof_model::TestVerdicts;
use serde::Serialize;

use super::view::Diff;

/// One setting or build that a sweep tried.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Variant {
    /// Such as `KNOB_CT=16`.
    pub name: String,
    /// How many runs of it there are.
    pub runs: usize,
    /// `None` for the baseline, and without runs.
    pub diff: Option<Diff>,
    /// The verdicts of its checks, which the caller fills in.
    pub tests: Option<TestVerdicts>,
}
