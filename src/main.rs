//! The `hexprof` command line: parse, call, print.

mod chip_flag;
mod commands;
mod failure;
mod files;
mod interrupt;
mod log_input;
mod output;
mod overwrite;
mod progress;
mod selection_flags;
mod trace_file;
mod unused_flags;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

/// Profiles and traces llama.cpp on Qualcomm's Hexagon NPU, from its GGML_HEXAGON_PROFILE log.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Start with `hexprof demo`, which needs no device.")]
#[command(mut_subcommands(overwrite::with_force_flag))]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let mut grammar = Cli::command();
    let matches = grammar.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut grammar).exit());
    output::warn(&unused_flags::of_command_line(&grammar, &matches));
    overwrite::heed_force_flag(&matches);
    cli.command.run().map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
