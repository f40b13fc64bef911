//! Commands that hand a log's data to other people and tools.

mod bundle;
mod export;
pub(crate) mod qnn_report;
mod query;
mod tabulate;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    Bundle(bundle::Bundle),
    Export(export::Export),
    Query(query::Query),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Bundle(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Query(command) => command.run(),
        }
    }
}
