//! `hexprof sim`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::{Args, value_parser};
use hexprof_executor::Mode;
use hexprof_kernels_under_test::{RunOptions, Simulation, Workload};
use hexprof_model::pmu;

use crate::failure::wrong_usage;
use crate::files::{self, OutputFile};
use crate::flags::{ChipFlag, FormatFlag, OpFlags, PlanFlags, classified, default_chip, workloads_help};
use crate::output::{self, Caveats};
use crate::progress::Progress;

const EXAMPLES: &str = "  hexprof sim speech-encoder -o speech.log
  hexprof sim 'CONV_2D 3:3:64:64 x 56:56:64:1' --types 'f16 x f32' --pad 1 --chip v81 --set ct=26
  hexprof sim 'CONT 512:512' --layout transposed --set path=elements --timing-only

Without --chip, the chip is v79.";

/// Runs a workload on the executor, checks its results, and writes the log that a device would
#[derive(Args)]
#[command(after_help = workloads_help(EXAMPLES))]
pub(crate) struct Sim {
    /// A built-in name, a TOML file, a test-backend-ops case file, or one op as the log writes it
    workload: String,
    /// Write the log. With `-` it goes to standard output, in place of the results
    #[arg(short, long, value_name = "LOG")]
    output: Option<PathBuf>,
    /// The log's profile mode: 1 times, 2 with PMU counters, 3 with trace events [default: 3]
    #[arg(long, alias = "profile", value_name = "N", value_parser = value_parser!(u8).range(1..=3))]
    mode: Option<u8>,
    /// Mode 2 with these counters: a preset's name, or 8 event ids
    #[arg(long, value_name = "EVENTS", value_parser = pmu::parse_ids)]
    pmu: Option<pmu::Ids>,
    /// Skip the arithmetic and the check. The log is the same
    #[arg(long)]
    timing_only: bool,
    /// The seed of the inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Put the workload into the log this many times
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Workload::MAX_REPEATS)))]
    repeat: Option<u32>,
    #[command(flatten)]
    op: OpFlags,
    #[command(flatten)]
    chip: ChipFlag,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    format: FormatFlag,
}

impl Sim {
    pub(super) fn run(self) -> Result<()> {
        let options = self.run_options()?;
        let mut workload = self.op.workload(&self.workload)?;
        workload.repeat = self.repeat.unwrap_or(workload.repeat);
        let planning = self.plan.apply(self.chip.load()?.map_or_else(default_chip, Ok)?)?;
        let simulation =
            Simulation::plan(&workload, &planning.chip, &planning.options).map_err(classified)?;

        let inputs: Vec<_> = [Some(Path::new(&self.workload)), self.chip.path(), self.op.header()]
            .into_iter()
            .flatten()
            .collect();
        let mut log = self.output.as_deref().map(|path| OutputFile::create(path, &inputs)).transpose()?;
        let progress = Progress::of_steps("running", Some(simulation.distinct_ops() as u64));
        let out = log.as_mut().map(|log| log as &mut dyn Write);
        let result = simulation.run(&options, out, || progress.ticker().advance(1)).map_err(classified)?;
        drop(progress);
        log.map(OutputFile::finish).transpose()?;

        if self.output.as_deref().is_some_and(files::is_standard_stream) {
            output::warn(&workload.warnings);
        } else {
            let caveats = Caveats { simulated: true, warnings: &workload.warnings };
            self.format.print(&result, caveats, || hexprof_exporters::simulation::document(&result))?;
        }
        if let Some(wrong) = result.ops.iter().find(|op| op.passed == Some(false)) {
            let (nmse, threshold) = wrong.nmse.zip(wrong.threshold).unwrap_or_default();
            bail!(
                "{} {} is wrong: its NMSE is {nmse:.1e}, and the limit is {threshold:e}",
                wrong.op,
                wrong.dims
            );
        }
        Ok(())
    }

    fn run_options(&self) -> Result<RunOptions> {
        let mut options = RunOptions::default();
        options.seed = (!self.timing_only).then_some(self.seed);
        options.log.pmu_ids = self.pmu.unwrap_or(options.log.pmu_ids);
        options.log.mode = match (self.mode, self.pmu) {
            (Some(2), _) | (None, Some(_)) => Mode::Counters,
            (Some(_), Some(_)) => return Err(wrong_usage("only mode 2 has counters: drop --mode or --pmu")),
            (Some(1), None) => Mode::Times,
            _ => Mode::Trace,
        };
        Ok(options)
    }
}
