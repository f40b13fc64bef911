//! Reads the distinct ops of a log, for `tune` and `repro`.

use std::path::Path;

use anyhow::Result;
use hexprof_tuner::search::LoggedOps;

use crate::flags::LogFlags;
use crate::log_input::Log;

/// A log's selected ops, and what else is known of it.
pub(crate) struct OpsOfLog {
    pub(crate) ops: LoggedOps,
    pub(crate) log: Log,
}

/// Gathers the ops that `flags` select.
pub(crate) fn read(flags: &LogFlags, path: &Path) -> Result<OpsOfLog> {
    let mut ops = LoggedOps::default();
    let log = flags.read(path, |labelled| {
        labelled.ops().for_each(|selected| ops.add(selected.batch, selected.op));
        Ok(())
    })?;
    Ok(OpsOfLog { ops, log })
}
