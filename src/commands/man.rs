//! `hexprof man`. The pages come from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use crate::{Cli, files, output};

/// Prints the man page, or writes one for each command
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof man | man -l -
  hexprof man -o ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// The folder for hexprof.1, hexprof-report.1 and the rest
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub(crate) fn run(self) -> Result<()> {
        let Some(folder) = self.output else {
            // The generator panics on a closed pipe, so it writes to memory.
            let mut text = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut text)?;
            return io::stdout().write_all(&text).context("cannot write to standard output");
        };
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        write_man_pages(&folder)?;
        output::tell(&format!("wrote the man pages to {}", folder.display()));
        Ok(())
    }
}

fn write_man_pages(folder: &Path) -> Result<()> {
    let mut hexprof = Cli::command().disable_help_subcommand(true);
    hexprof.build();
    for command in hexprof.get_subcommands().filter(|command| !command.is_hide_set()).chain([&hexprof]) {
        let page = clap_mangen::Man::new(command.clone());
        let mut text = Vec::new();
        page.render(&mut text)?;
        files::write_whole(&folder.join(page.get_filename()), &[], text)?;
    }
    Ok(())
}
