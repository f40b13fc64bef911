//! Reads the distinct ops of a log, for `tune` and `repro`.

use std::path::Path;

use anyhow::Result;
use hexprof_tuner::search::LoggedOps;

use crate::flags::LogFlags;
use crate::log_input::Log;

pub(crate) fn read(flags: &LogFlags, path: &Path) -> Result<(LoggedOps, Log)> {
    let mut ops = LoggedOps::default();
    let log = flags.read(path, |labelled| {
        labelled.ops().for_each(|selected| ops.add(selected.batch, selected.op));
        Ok(())
    })?;
    Ok((ops, log))
}
