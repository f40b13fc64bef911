//! Commands that run workloads on the executor.

pub(super) mod flags;
mod sim;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Sim(Box<sim::Sim>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Sim(command) => command.run(),
        }
    }
}
