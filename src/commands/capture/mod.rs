//! Commands that run a program on a device.

mod cases;
mod checks;
mod console;
mod emulator;
mod flags;
mod plain_variables;
mod record;
mod replaced;
mod runs;
mod slot;
mod sweep;
pub(crate) mod sweep_folder;

use anyhow::Result;
use clap::Subcommand;

pub(crate) use self::cases::{CaseMode, CaseRunner, capture_program};
pub(crate) use self::emulator::warn_of_repeats;
pub(crate) use self::flags::TargetFlags;
pub(crate) use self::record::judge;
pub(crate) use self::runs::ModeFlags;

#[derive(Subcommand)]
pub(crate) enum Command {
    Record(Box<record::Record>),
    Sweep(Box<sweep::Sweep>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Record(command) => command.run(),
            Self::Sweep(command) => command.run(),
        }
    }
}
