//! Commands that say why an op is slow.

pub(crate) mod phases;
mod pmu;
mod tiling;

use anyhow::Result;
use clap::Subcommand;

use crate::output::{self, Format, FormatFlag};

#[derive(Subcommand)]
pub(crate) enum Command {
    Phases(phases::Phases),
    Tiling(tiling::Tiling),
    Pmu(pmu::Pmu),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Phases(command) => command.run(),
            Self::Tiling(command) => command.run(),
            Self::Pmu(command) => command.run(),
        }
    }
}

/// Markdown is read elsewhere than in this terminal.
fn drawing_width(format: FormatFlag) -> usize {
    if format.format == Format::Text { output::width() } else { 80 }
}
