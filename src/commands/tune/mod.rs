//! `hexprof tune`.

mod trials;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{ArgGroup, Args, value_parser};
use hexprof_analyzer::Selection;
use hexprof_collector::capture::Target;
use hexprof_exporters::tuning;
use hexprof_kernels_under_test::c_kernels::KNOB_HEADER;
use hexprof_kernels_under_test::{PlanOptions, RunOptions, Simulation, Workload};
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tuner::search::{self, SearchOptions, Subjects, Tuning};
use hexprof_tuner::trial::{TrialOutcome, TriedOp};
use serde::Serialize;

use self::trials::{Searched, TrialFlags};
use crate::failure::wrong_usage;
use crate::files::{self, OutputFile};
use crate::flags::{
    DEFAULT_CHIP, FormatFlag, LogFlags, OpFlags, PlanFlags, Planning, classified, default_chip, unused,
    workloads_help,
};
use crate::log_input;
use crate::logged_ops::{self, OpsOfLog};
use crate::output::{self, Caveats};
use crate::progress::Progress;

const EXAMPLES: &str =
    "  hexprof tune 'CONV_2D 3:3:512:512 x 64:64:512:1' --pad 1 --planner first-fit -o tuned
  hexprof tune resnet-block --vtcm 2M --threads 4
  hexprof tune --from run.log --filter CONV_2D --svg heat.svg
  hexprof tune --from run.log --filter CONV_2D --target emulator --install-dir pkg-linux";
const OPS_OF_A_LOG: u32 = 3;
const LOG_NAMES: [&str; 2] = ["default.log", "best.log"];
const HEAT_MAP_NAME: &str = "heat-map.svg";

/// Searches the tilings of a workload's ops, or of a log's hottest, on the executor
#[derive(Args)]
#[command(after_help = workloads_help(EXAMPLES))]
#[command(group = ArgGroup::new("source").required(true).args(["workload", "log", "knob_header"]))]
// Here `--from` names the log, so the selection flag of that name gives way.
#[command(mut_arg("from", |arg| arg.long("from-line")))]
pub(crate) struct Tune {
    /// A built-in name, a TOML file, a test-backend-ops case file, or one op as the log writes it
    workload: Option<String>,
    /// Tune the hottest ops of this log
    #[arg(long = "from", value_name = "LOG")]
    log: Option<PathBuf>,
    /// Tune the N costliest ops [default: all of a workload, 3 of a log]
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// List the N fastest tilings of each
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    candidates: u32,
    /// Cut an op's search short after this much work; 1 is a second or two
    #[arg(long, value_name = "N", default_value_t = SearchOptions::USUAL_EFFORT, value_parser = value_parser!(u64).range(1..))]
    effort: u64,
    /// Never cut a search short
    #[arg(long, conflicts_with = "effort")]
    exhaustive: bool,
    /// Do not check the best tiling with real arithmetic
    #[arg(long)]
    timing_only: bool,
    /// Write default.log, best.log and heat-map.svg into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the heat map as SVG
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print hexprof_knob.h, which makes your planner's parameters settable for --target
    #[arg(long)]
    knob_header: bool,
    #[command(flatten)]
    op: OpFlags,
    #[command(flatten)]
    plan: PlanFlags,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
    #[command(flatten)]
    trials: TrialFlags,
}

#[derive(Serialize)]
struct View<'a> {
    #[serde(flatten)]
    tuning: &'a Tuning,
    /// Empty without `--target`.
    trials: &'a [TriedOp],
}

/// What to tune, and within what.
struct Task {
    subjects: Subjects,
    chip: Chip,
    plan: PlanOptions,
    warnings: Vec<Warning>,
}

/// The files that the results go to.
#[derive(Default)]
struct Outputs {
    /// For the default tilings, then for the best. Empty without `-o`.
    logs: Vec<OutputFile>,
    /// One for `-o`, and one for `--svg`.
    heat_maps: Vec<OutputFile>,
}

impl Tune {
    pub(super) fn run(self) -> Result<()> {
        if self.knob_header {
            return Ok(io::stdout().write_all(KNOB_HEADER.as_bytes())?);
        }
        let target = self.trials.target()?;
        let Task { subjects, chip, plan, mut warnings } = match &self.log {
            Some(log) => self.task_of_log(log)?,
            None => self.task_of_workload(self.workload.as_deref().unwrap_or_default())?,
        };
        let mut options = SearchOptions::new(plan);
        options.effort = (!self.exhaustive).then_some(self.effort);
        options.ops = self.top.map_or(usize::MAX, |top| top as usize);
        options.candidates = self.candidates as usize;
        options.seed = options.seed.filter(|_| !self.timing_only);
        // A path that cannot be written should fail before the search, not after it.
        let outputs = self.create_outputs()?;

        let progress = Progress::of_steps("running tilings:", None);
        let ticker = progress.ticker();
        let (result, tuned) =
            search::tune(&subjects, &chip, &options, &|| ticker.advance(1)).map_err(classified)?;
        drop(progress);

        for (file, workload) in outputs.logs.into_iter().zip([&subjects.workload, &tuned]) {
            write_log(file, workload, &chip, &options.plan)?;
        }
        for mut file in outputs.heat_maps {
            file.write_all(tuning::svg(&result).as_bytes())?;
            file.finish()?;
        }
        let searched = Searched { tuning: &result, subjects: &subjects, chip: &chip, options: &options };
        let trials = self.trials.run(&searched, &self.op.header, self.output.as_deref(), &mut warnings)?;
        let view = View { tuning: &result, trials: &trials };
        self.format.print(&view, Caveats { simulated: true, warnings: &warnings }, || {
            let mut page = tuning::document(&result);
            if let Some(target) = target {
                page.append(tuning::trials_document(
                    &trials,
                    &target.to_string(),
                    *target == Target::Emulator,
                ));
            }
            page
        })?;
        if let Some(folder) = &self.output {
            output::tell(&format!(
                "wrote {}, {HEAT_MAP_NAME} into {}",
                LOG_NAMES.join(", "),
                folder.display()
            ));
        }
        if let Some(op) = result.ops.iter().find(|op| op.check.is_some_and(|check| !check.passed)) {
            bail!("the best tiling of {} {} gives a wrong result: do not use it", op.op, op.dims);
        }
        if let Some(op) = trials.iter().find(|op| op.rows[0].outcome != TrialOutcome::Right) {
            bail!("your build gave no right result for {} {} with its default tiling", op.op, op.dims);
        }
        Ok(())
    }

    fn task_of_workload(&self, name: &str) -> Result<Task> {
        if selects_ops(&self.flags.selection.selection()) {
            return Err(wrong_usage(
                "the flags that select ops apply to a log: add --from LOG, or use --top",
            ));
        }
        let workload = self.op.workload(name)?;
        let Planning { chip, options: plan } =
            self.plan.apply(self.flags.chip.load()?.map_or_else(default_chip, Ok)?)?;
        Ok(Task {
            warnings: workload.warnings.clone(),
            subjects: Subjects::of_workload(workload),
            chip,
            plan,
        })
    }

    fn task_of_log(&self, path: &Path) -> Result<Task> {
        if self.op.describes_an_op() {
            return Err(wrong_usage(
                "a log gives its ops' types and layouts: drop --types, --layout and --strides",
            ));
        }
        let OpsOfLog { ops, log } = logged_ops::read(&self.flags, path)?;
        let name = log_input::name_of(path);
        let mut warnings = log.warnings;
        if log.chip.is_none() {
            let message =
                format!("the log names no chip that has a preset, so {DEFAULT_CHIP} is assumed: use --chip.");
            warnings.push(Warning::new("chip-assumed", message));
        }
        let device = log.chip.map_or_else(default_chip, Ok)?;
        let Planning { chip, options: plan } = self.plan.apply(device.clone())?;
        let max_ops = self.top.unwrap_or(OPS_OF_A_LOG) as usize;
        let subjects =
            Subjects::of_log(&name, &ops, self.op.conv.stated(), &plan, max_ops).measured_on(device);
        if !subjects.workload.ops().any(|(op, _)| op.kind.is_convolution()) {
            warnings.extend(unused::of_convolutions(self.op.conv.stated()));
        }
        warnings.extend(subjects.workload.warnings.clone());
        if subjects.workload.ops().next().is_none() {
            output::warn(&warnings);
            bail!(
                "no selected op of {name} can be tuned: that takes a CONV_2D, CONV_2D_DW, MUL_MAT, CONT or CPY"
            );
        }
        Ok(Task { subjects, chip, plan, warnings })
    }

    fn create_outputs(&self) -> Result<Outputs> {
        if [&self.output, &self.svg].into_iter().flatten().any(|path| files::is_standard_stream(path)) {
            return Err(wrong_usage(
                "the results go to standard output: name a folder for -o and a file for --svg",
            ));
        }
        let inputs = [
            self.workload.as_deref().map(Path::new),
            self.log.as_deref(),
            self.flags.chip.path(),
            self.op.header(),
        ];
        let inputs: Vec<_> = inputs.into_iter().flatten().collect();
        let create = |path: &Path| OutputFile::create(path, &inputs);
        let mut outputs = Outputs::default();
        if let Some(folder) = &self.output {
            std::fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            for name in LOG_NAMES {
                outputs.logs.push(create(&folder.join(name))?);
            }
            outputs.heat_maps.push(create(&folder.join(HEAT_MAP_NAME))?);
        }
        if let Some(path) = &self.svg {
            outputs.heat_maps.push(create(path)?);
        }
        Ok(outputs)
    }
}

fn selects_ops(selection: &Selection) -> bool {
    let Selection { filter, devices, phases, passes, from_marker, to_marker, head, tail, .. } = selection;
    let has_lists = !(devices.is_empty() && phases.is_empty() && passes.is_empty());
    has_lists || filter.is_some() || from_marker.or(*to_marker).is_some() || head.or(*tail).is_some()
}

fn write_log(mut file: OutputFile, workload: &Workload, chip: &Chip, plan: &PlanOptions) -> Result<()> {
    let mut options = RunOptions::default();
    options.seed = None;
    let simulation = Simulation::plan(workload, chip, plan).map_err(classified)?;
    simulation.run(&options, Some(&mut file), || ()).map_err(classified)?;
    file.finish()
}
