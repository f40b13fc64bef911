//! `hexprof record`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hexprof_collector::capture::Destination;

use crate::capture;
use crate::commands::report::print_summary;
use crate::failure::wrong_usage;
use crate::flags::{ChipFlag, Format, FormatFlag, ModeFlags, TargetFlags, modes, warn_of_repeats};
use crate::output::tell;

const EXAMPLES: &str = "Examples:
  hexprof record --target adb -o run.log -- llama-bench -m model.gguf
  hexprof record --target linux:me@board --pmu hmx,dma --profile 3 -o run.log.zst \\
      -- test-backend-ops perf -o CONV_2D
  hexprof record --target emulator --chip v75 --install-dir pkg-linux -o emu.log \\
      -- test-backend-ops test -o MUL_MAT

--help also lists the --hex-* flags.";

/// Runs a program here, over adb, over SSH or on the emulator, and captures its profile
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("devices", |devices| devices.alias("device")))]
pub(crate) struct Record {
    /// The capture; .zst and .gz compress. Several runs add their mode and number to the name
    #[arg(short, long, value_name = "LOG", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Overwrite existing captures
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    modes: ModeFlags,
    /// Run this many times, which gives `diff` its samples
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
    #[command(flatten)]
    chip: ChipFlag,
    /// Print the command and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Show neither the program's output nor progress
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    format: FormatFlag,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    target: TargetFlags,
}

impl Record {
    pub(crate) fn run(self) -> Result<()> {
        let output = self.output.as_deref().unwrap_or(Path::new("run.log"));
        if crate::files::is_standard_stream(output) {
            return Err(wrong_usage("standard output carries the program's own output: name a file with -o"));
        }
        let modes = self.modes.modes(&self.target)?;
        let mut jobs = Vec::new();
        for modes::ModeRun { mode, path } in modes::plan(output, &modes, self.repeat) {
            let mut job = self.target.job(&self.command, &[mode.setting()])?;
            self.target.set_chip(&mut job, &self.chip)?;
            job.reads_input = true;
            jobs.push((job, path));
        }
        if self.dry_run {
            return Ok(jobs
                .iter()
                .try_for_each(|(job, _)| writeln!(io::stdout(), "{}", job.command_line()))?);
        }
        if let Some((job, _)) = jobs.first() {
            warn_of_repeats(job, self.repeat);
        }
        // No run starts unless every name is free.
        let destinations = jobs.iter().map(|(_, path)| Destination::new(path.clone(), self.force));
        let destinations = destinations.collect::<Result<Vec<_>, _>>()?;
        for (index, ((job, path), destination)) in jobs.iter().zip(&destinations).enumerate() {
            if jobs.len() > 1 && !self.quiet {
                tell(&format!("run {} of {}: {}", index + 1, jobs.len(), path.display()));
            }
            let outcome = capture::run(job, destination, self.quiet, self.format.format != Format::Text)?;
            capture::summarise(path, &outcome);
            let verdict = capture::judge(&outcome);
            let is_last = verdict.is_err() || index + 1 == jobs.len();
            // A pipe or a device cannot be read back.
            let can_report = is_last && outcome.counts.ops > 0 && path.is_file();
            let reported = if can_report { print_summary(path, self.format) } else { Ok(()) };
            verdict.and(reported)?;
        }
        Ok(())
    }
}
