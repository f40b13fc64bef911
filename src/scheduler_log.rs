//! The second file of `report` and `passes`: a run with `GGML_SCHED_DEBUG=2`, which names the CPU's ops.
//!
//! It is a run of its own because that output slows the host, and would spoil the profile's wall times.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_model::GraphSplit;

use crate::files;
use crate::flags::LogFlags;
use crate::log_input::{Log, name_of};

#[derive(Args, Default)]
pub(crate) struct SchedulerLog {
    /// A log of the same model with `GGML_SCHED_DEBUG=2`, to name the ops that run on the CPU
    scheduler_log: Option<PathBuf>,
}

/// The graph's splits, if a scheduler's log was given.
pub(crate) struct Schedule(Option<Vec<GraphSplit>>);

impl SchedulerLog {
    /// `profile` is the first file.
    pub(crate) fn read(&self, profile: &Path) -> Result<Schedule> {
        let Some(path) = &self.scheduler_log else { return Ok(Schedule(None)) };
        files::refuse_second_standard_input(&[profile, path])?;
        let log = LogFlags::default().read_any(path, &mut |_| Ok(()))?;
        let splits = log.runs.iter().rev().map(|run| &run.splits).find(|splits| !splits.is_empty());
        let splits = splits.with_context(|| {
            format!(
                "{} has none of the scheduler's lines. The second file is a run with GGML_SCHED_DEBUG=2 and -v. To \
                 compare two profiles, use `hexprof diff`.",
                name_of(path)
            )
        })?;
        Ok(Schedule(Some(splits.clone())))
    }
}

impl Schedule {
    pub(crate) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    /// It takes the place of any splits that the profile has.
    pub(crate) fn add_to(self, log: &mut Log) {
        if let Some((splits, run)) = self.0.zip(log.runs.last_mut()) {
            Arc::make_mut(run).splits = splits;
        }
    }
}
