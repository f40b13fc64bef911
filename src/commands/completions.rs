//! `hexprof completions`. The scripts come from the same definitions as `--help`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;

/// Prints a shell's completion script
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof completions bash > ~/.local/share/bash-completion/completions/hexprof
  hexprof completions powershell >> $PROFILE")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<()> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hexprof", &mut script);
        io::stdout().write_all(&script).context("cannot write to standard output")
    }
}
