//! Commands that look for a better tiling and take it to a device.

mod repro;
mod search;
mod trials;

use std::path::Path;

use anyhow::Result;
use clap::Subcommand;
use hexprof_tuner::search::LoggedOps;

use crate::log_input::{Log, LogFlags};

#[derive(Subcommand)]
pub(crate) enum Command {
    Tune(Box<search::Tune>),
    Repro(Box<repro::Repro>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Tune(command) => command.run(),
            Self::Repro(command) => command.run(),
        }
    }
}

fn read_ops(flags: &LogFlags, path: &Path) -> Result<(LoggedOps, Log)> {
    let mut ops = LoggedOps::default();
    let log = flags.read(path, |labelled| {
        labelled.ops().for_each(|selected| ops.add(selected.batch, selected.op));
        Ok(())
    })?;
    Ok((ops, log))
}
