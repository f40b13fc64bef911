//! The interactive view.

mod export;
mod last_words;
mod reading;
mod session;
mod tui;

use anyhow::Result;
use clap::Subcommand;

pub(crate) use self::session::{require_terminal, show_live};

#[derive(Subcommand)]
pub(crate) enum Command {
    Tui(Box<tui::Tui>),
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Tui(command) => command.run(),
        }
    }
}
