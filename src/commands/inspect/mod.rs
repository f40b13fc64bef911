//! Commands that show what is hot in a log.

mod passes;
pub(crate) mod report;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Report(report::Report),
    Passes(passes::Passes),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Report(command) => command.run(),
            Self::Passes(command) => command.run(),
        }
    }
}

/// `--by op,op` means `--by op`.
fn without_repeats<T: Copy + PartialEq>(keys: &[T]) -> Vec<T> {
    keys.iter()
        .enumerate()
        .filter(|(index, key)| !keys[..*index].contains(key))
        .map(|(_, key)| *key)
        .collect()
}
