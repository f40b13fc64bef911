//! A run of test-backend-ops that checks a build, beside the runs that time it.

use std::path::Path;

use anyhow::Result;
use hexprof_analyzer::diff::{Run, Sampler};
use hexprof_model::TestVerdicts;

use crate::flags::LogFlags;
use crate::log_input::Log;

/// The log of `test-backend-ops test`, read.
pub(crate) struct TestRun {
    pub(crate) log: Log,
    /// Only how it failed, if it did.
    pub(crate) run: Run,
}

impl TestRun {
    /// The log needs no profile lines.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let log = LogFlags::default().read_any(path, &mut |_| Ok(()))?;
        let run = Sampler::default().finish(&log.runs).warned_of(&log.warnings);
        Ok(Self { log, run })
    }

    pub(crate) fn verdicts(&self) -> Option<TestVerdicts> {
        TestVerdicts::of_runs(&self.log.runs)
    }

    /// Whether it checked the build, and found nothing wrong.
    pub(crate) fn passed(&self) -> bool {
        hexprof_tuner::sweep::passed_checks(&self.log.runs, &self.log.warnings)
    }
}
