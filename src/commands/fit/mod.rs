//! Commands that hold the executor against a device's log.

mod calibrate;
mod emulated;
mod emulator_fit;
mod input;
mod replay;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Replay(Box<replay::Replay>),
    Calibrate(Box<calibrate::Calibrate>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Replay(command) => command.run(),
            Self::Calibrate(command) => command.run(),
        }
    }
}
