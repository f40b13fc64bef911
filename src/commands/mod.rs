//! A file for each command, in a folder for each family.

mod capture;
mod code;
mod compare;
mod explain;
mod explore;
mod fit;
mod inspect;
mod manual;
mod run;
mod share;
mod simulate;
mod tune;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    #[command(flatten)]
    Capture(capture::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Explain(explain::Command),
    Code(code::Code),
    #[command(flatten)]
    Explore(explore::Command),
    #[command(flatten)]
    Compare(compare::Command),
    #[command(flatten)]
    Share(share::Command),
    #[command(flatten)]
    Simulate(simulate::Command),
    Run(run::Run),
    #[command(flatten)]
    Tune(tune::Command),
    #[command(flatten)]
    Fit(fit::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Inspect(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Code(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Share(command) => command.run(),
            Self::Explore(command) => command.run(),
            Self::Capture(command) => command.run(),
            Self::Simulate(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Tune(command) => command.run(),
            Self::Fit(command) => command.run(),
            Self::Manual(command) => command.run(),
        }
    }
}
