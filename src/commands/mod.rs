//! A file for each command, in a folder for each family.

mod capture;
mod fit;
mod simulate;
mod tune;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Capture(capture::Command),
    #[command(flatten)]
    Simulate(simulate::Command),
    #[command(flatten)]
    Tune(tune::Command),
    #[command(flatten)]
    Fit(fit::Command),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Capture(command) => command.run(),
            Self::Simulate(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Fit(command) => command.run(),
        }
    }
}
