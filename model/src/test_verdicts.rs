//! What test-backend-ops says of its cases.

use serde::Serialize;

/// How many of test-backend-ops's cases passed and failed. Cases that the backend does not support are in
/// neither count.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TestVerdicts {
    /// Cases whose result matched the CPU's.
    pub passed: u64,
    /// Cases whose result did not.
    pub failed: u64,
    /// The first failed cases that the log names, up to [`Self::NAMED_CASES_LIMIT`] for each run.
    pub failed_cases: Vec<FailedCase>,
}

/// A case whose result was wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct FailedCase {
    /// As test-backend-ops names it: `ADD(type=f32,ne=[8,1,1,1])`.
    pub case: String,
    /// What it printed about the failure, such as `ERR = 0.9 > 0.0005`.
    pub reason: Option<String>,
}

impl TestVerdicts {
    /// Later failures are only counted.
    pub const NAMED_CASES_LIMIT: usize = 256;
}
