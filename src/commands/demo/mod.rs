//! `hexprof demo`.

mod code;
mod story;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
use hexprof_model::chip::Chip;

use crate::commands::{flame, report, trace, tui};
use crate::files::OutputFile;
use crate::flags::{FormatFlag, default_chip};
use crate::output;
use crate::progress::Progress;

const WORKLOAD: &str = "speech-encoder";
const LIVE_WORKLOAD: &str = "speech-llm";
const LIVE_REPEATS: u32 = 20;
const LIVE_BYTES_PER_SECOND: f64 = 6e6;

/// A tour that needs no device: simulates a speech encoder, and shows its report, trace and flamegraph
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof demo
  hexprof demo --code
  hexprof demo --tui")]
pub(crate) struct Demo {
    /// The folder for the logs, the trace and the flamegraph
    #[arg(short, long, value_name = "DIR", default_value = "hexprof-demo")]
    output: PathBuf,
    /// Watch the executor run a speech encoder and a language model in the terminal, and write nothing
    #[arg(long, conflicts_with_all = ["output", "format"])]
    tui: bool,
    /// Run our own C kernels on the emulator, and show their hottest functions and lines
    #[arg(long, conflicts_with = "tui")]
    code: bool,
    #[command(flatten)]
    format: FormatFlag,
}

impl Demo {
    pub(super) fn run(self) -> Result<()> {
        if self.tui {
            return show_live();
        }
        std::fs::create_dir_all(&self.output).with_context(|| {
            format!("cannot make the folder {}: choose another with -o", self.output.display())
        })?;
        if self.code {
            return code::run(&self.output, self.format);
        }
        let workload = Workload::built_in(WORKLOAD).context("no such workload")?;
        let chip = default_chip()?;
        let log = self.output.join(format!("{WORKLOAD}.log"));
        let fixed = self.output.join(format!("{WORKLOAD}-fixed.log"));
        simulate(&story::before(workload.clone()), &chip, &log)?;
        simulate(&story::after(workload), &chip, &fixed)?;
        report::print_summary(&log, self.format)?;
        output::tell(&format!("\nwrote {} (simulated): every op's result was checked", log.display()));
        trace::write_whole(&log, &log.with_extension("perfetto-trace"))?;
        flame::write_whole(&log, &log.with_extension("svg"))?;
        output::tell(&format!("wrote {} (simulated): the same encoder, mended", fixed.display()));
        let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
        output::tell(&story::next_steps(&quoted(&log), &quoted(&fixed)));
        Ok(())
    }
}

fn show_live() -> Result<()> {
    tui::session::require_terminal()?;
    let mut workload = Workload::built_in(LIVE_WORKLOAD).context("no such workload")?;
    let chip = default_chip()?;
    workload.repeat = LIVE_REPEATS;
    let (reader, writer) = io::pipe()?;
    // Never joined: it ends with the program, or when the pipe closes.
    let executor = thread::spawn(move || -> Result<()> {
        let mut options = RunOptions::default();
        options.seed = None;
        let simulation = Simulation::plan(&workload, &chip, &PlanOptions::for_chip(&chip))?;
        simulation.run(&options, Some(&mut BufWriter::new(Paced(writer))), || {})?;
        Ok(())
    });
    tui::session::show_live(LIVE_WORKLOAD, reader)?;
    executor.is_finished().then(|| executor.join().ok()).flatten().unwrap_or(Ok(()))
}

/// Slows the log to a pace that can be watched.
struct Paced<W>(W);

impl<W: Write> Write for Paced<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        thread::sleep(Duration::from_secs_f64(written as f64 / LIVE_BYTES_PER_SECOND));
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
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
