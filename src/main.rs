//! The `hexprof` command line: parse, call, print.
//!
//! [`commands`] has one module for each command, and [`flags`] the flags that several of them take. The other
//! modules are work that several commands share.

mod capture;
mod commands;
mod compared_runs;
mod failure;
mod files;
mod flags;
mod help;
mod interrupt;
mod library_call;
mod log_input;
mod logged_ops;
mod output;
mod overwrite;
mod picture_files;
mod progress;
mod scheduler_log;
mod tabulate;
mod test_run;
mod trace_file;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Profiles and traces llama.cpp on Qualcomm's Hexagon NPU, from its GGML_HEXAGON_PROFILE log.
#[derive(Parser)]
#[command(version, max_term_width = help::MAX_COLUMNS)]
#[command(after_help = "Start with `hexprof demo`, which needs no device.
`hexprof help COMMAND` shows the flags and examples of a command.")]
#[command(mut_subcommands(overwrite::with_force_flag))]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let mut grammar = help::with_grouped_commands(Cli::command());
    let matches = grammar.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut grammar).exit());
    output::warn(&flags::unused::of_command_line(&grammar, &matches));
    overwrite::heed_force_flag(&matches);
    cli.command.run().map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
