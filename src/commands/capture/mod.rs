//! Commands that run a program on a device.

mod console;
mod flags;
mod record;
mod runs;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Record(Box<record::Record>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Record(command) => command.run(),
        }
    }
}
