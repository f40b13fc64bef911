//! `hexprof demo`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
use hexprof_model::chip::Chip;

use super::flags::default_chip;
use crate::commands::inspect::{flame, report, trace};
use crate::files::OutputFile;
use crate::output::{self, FormatFlag};
use crate::progress::Progress;

const WORKLOAD: &str = "speech-encoder";

/// A tour that needs no device: simulates a speech encoder, and shows its report, trace and flamegraph
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof demo
  hexprof demo -o tour")]
pub(crate) struct Demo {
    /// The folder for the log, the trace and the flamegraph
    #[arg(short, long, value_name = "DIR", default_value = "hexprof-demo")]
    output: PathBuf,
    #[command(flatten)]
    format: FormatFlag,
}

impl Demo {
    pub(super) fn run(self) -> Result<()> {
        let (workload, chip) = (Workload::built_in(WORKLOAD).context("no such workload")?, default_chip()?);
        std::fs::create_dir_all(&self.output).with_context(|| {
            format!("cannot make the folder {}: choose another with -o", self.output.display())
        })?;
        let [log, trace, flame] = ["log", "perfetto-trace", "svg"]
            .map(|extension| self.output.join(WORKLOAD).with_extension(extension));
        simulate(&workload, &chip, &log)?;
        report::print_summary(&log, self.format)?;
        output::tell(&format!("\nwrote {} (simulated): every op's result was checked", log.display()));
        trace::write_whole(&log, &trace)?;
        flame::write_whole(&log, &flame)?;
        output::tell(&next_steps(&log));
        Ok(())
    }
}

fn simulate(workload: &Workload, chip: &Chip, path: &Path) -> Result<()> {
    let simulation = Simulation::plan(workload, chip, &PlanOptions::for_chip(chip))?;
    let progress = Progress::of_steps("simulating", Some(simulation.distinct_ops() as u64));
    let mut log = OutputFile::create(path, &[])?;
    let out: &mut dyn Write = &mut log;
    let result = simulation.run(&RunOptions::default(), Some(out), || progress.ticker().advance(1))?;
    let all_passed = result.ops.iter().all(|op| op.passed == Some(true));
    ensure!(all_passed, "a kernel gave a wrong result: `hexprof sim {WORKLOAD}` shows which");
    log.finish()
}

fn next_steps(log: &Path) -> String {
    let log = log.to_string_lossy();
    let log = shell_words::quote(&log);
    format!(
        "
Try next:
  hexprof tui {log}          explore it all
  hexprof phases {log}       what limits each op
  hexprof tiling {log}       how each op was tiled
  hexprof tune --from {log}  find better tilings
With a device:
  hexprof record --target adb -o run.log -- llama-bench -m model.gguf"
    )
}
