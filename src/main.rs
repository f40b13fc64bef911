//! The `hexprof` command line: parse, call, print.

mod chip_flag;
mod commands;
mod failure;
mod files;
mod interrupt;
mod log_input;
mod output;
mod progress;
mod selection_flags;
mod trace_file;

use std::process::ExitCode;

use clap::Parser;

/// Profiles and traces llama.cpp on Qualcomm's Hexagon NPU, from its GGML_HEXAGON_PROFILE log.
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = "Start with `hexprof demo`, which needs no device.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
