//! Shell completions and man pages, from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use crate::{Cli, files, output};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Prints a shell's completion script
    #[command(after_help = "Examples:
  hexprof completions bash > ~/.local/share/bash-completion/completions/hexprof
  hexprof completions powershell >> $PROFILE")]
    Completions { shell: Shell },
    /// Prints the man page, or writes one for each command
    #[command(after_help = "Examples:
  hexprof man | man -l -
  hexprof man -o ~/.local/share/man/man1")]
    Man {
        /// The folder for hexprof.1, hexprof-report.1 and the rest
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        // The generators panic on a closed pipe, so they write to memory.
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut Cli::command(), "hexprof", &mut text);
            }
            Self::Man { output: None } => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
            Self::Man { output: Some(folder) } => {
                std::fs::create_dir_all(&folder)
                    .with_context(|| format!("cannot write to {}", folder.display()))?;
                write_man_pages(&folder)?;
                output::tell(&format!("wrote the man pages to {}", folder.display()));
            }
        }
        io::stdout().write_all(&text).context("cannot write to standard output")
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
