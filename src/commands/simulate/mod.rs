//! Commands that run workloads on the executor.

mod code_demo;
mod demo;
mod demo_story;
pub(super) mod flags;
mod header;
mod sim;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Demo),
    Sim(Box<sim::Sim>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(),
            Self::Sim(command) => command.run(),
        }
    }
}
