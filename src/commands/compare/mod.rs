//! Commands that judge a run against others, or against a budget.

mod check;
mod diff;
pub(crate) mod runs;
pub(crate) mod test_run;
mod trend;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Diff(diff::Diff),
    Check(check::Check),
    Trend(trend::Trend),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Diff(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Trend(command) => command.run(),
        }
    }
}

/// A closed pipe counts as success, so it must not get ahead of a gate that was not met.
fn gate(printed: Result<()>, miss: Option<String>) -> Result<()> {
    match miss {
        Some(message) if printed.as_ref().err().is_none_or(crate::failure::is_closed_pipe) => {
            Err(crate::failure::gate_not_met(message))
        }
        _ => printed,
    }
}
