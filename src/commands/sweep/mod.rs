//! `hexprof sweep`.

mod checks;
mod plain_variables;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use hexprof_analyzer::diff;
use hexprof_collector::capture::{Destination, Ending, Job};
use hexprof_model::figures::counted;
use hexprof_model::text::printable;
use hexprof_tuner::sweep::{self, Build, PlannedRun, ReplacedCaptures, Schedule, Setting, Variant};

use crate::failure::wrong_usage;
use crate::flags::{FormatFlag, LogFlags, ModeFlags, PROFILE, TargetFlags, ThresholdFlag, warn_of_repeats};
use crate::output::{Caveats, tell};
use crate::test_run::TestRun;
use crate::{capture, compared_runs};

const RUNS_ON_A_DEVICE: u32 = 3;

const EXAMPLES: &str = "Examples:
  hexprof sweep --target adb -o threads --vary NHVX=6,4,2 \\
      -- llama-bench -m model.gguf
  hexprof sweep --target adb -o builds --build old=/data/local/tmp/old \\
      --build new=/data/local/tmp/new --check -- test-backend-ops perf -o CONV_2D
  hexprof bundle builds -o evidence

Run the same command again to resume. --help also lists the --hex-* flags.";

/// Measures settings or builds against each other on a device or the emulator
#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    mut_arg("profile", |flag| flag.help("1 times each op, 2 adds PMU counters, 3 adds trace events [default: 1]")),
    mut_arg("pmu", |flag| flag.help("Count PMU events: 8 ids, or one preset"))
)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Sweep {
    /// The folder for the captures. Runs that it already holds are not repeated
    #[arg(short, long, value_name = "DIR", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// A backend setting or any other variable, and its values; the first is the baseline. An empty value
    /// leaves the default. May be repeated
    #[arg(long, value_name = "NAME=A,B", required_unless_present = "build")]
    vary: Vec<Setting>,
    /// A folder on the target with llama.cpp's bin and lib; the first is the baseline. May be repeated
    #[arg(long, value_name = "[NAME=]DIR", conflicts_with_all = ["target_dir", "install_dir"])]
    build: Vec<Build>,
    /// Runs of each variant, in turns [default: 3, and 1 on the emulator]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: Option<u32>,
    /// First check each variant's results with `test-backend-ops test`, and time only those that pass. OPS is
    /// its -o [default: all ops, or those that the program times if it is test-backend-ops]
    #[arg(long, value_name = "OPS", num_args = 0..=1, default_missing_value = "")]
    check: Option<String>,
    /// Wait between runs, to let the device cool
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    pause: u32,
    #[command(flatten)]
    modes: ModeFlags,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Write .log.zst files
    #[arg(long)]
    compress: bool,
    /// Start afresh, and overwrite this sweep's captures
    #[arg(long)]
    force: bool,
    /// Print each variant's command and run nothing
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
    flags: LogFlags,
    #[command(flatten)]
    target: TargetFlags,
}

impl Sweep {
    pub(crate) fn run(self) -> Result<()> {
        if self.flags.selection.splits_sessions() {
            return Err(wrong_usage(
                "a sweep gives one table: name the sessions instead, as in --device HTP0",
            ));
        }
        let variants =
            sweep::variants(&self.build, &self.vary).map_err(|error| wrong_usage(error.to_string()))?;
        let jobs = self.jobs(&variants, &self.command)?;
        let check_jobs = self.check_jobs(&variants, &jobs)?;
        let Some(folder) = self.output.as_ref().filter(|_| !self.dry_run) else {
            return Ok(check_jobs
                .iter()
                .chain(&jobs)
                .try_for_each(|job| writeln!(io::stdout(), "{}", job.command_line()))?);
        };
        let repeat = self.repeat.unwrap_or(if self.target.is_deterministic() { 1 } else { RUNS_ON_A_DEVICE });
        if let Some(job) = jobs.first() {
            warn_of_repeats(job, repeat);
        }
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let mut schedule = Schedule::new(folder, &variants, jobs);
        schedule.check_jobs = check_jobs;
        schedule.rounds = repeat;
        schedule.compress = self.compress;
        schedule.afresh = self.force;
        let mut runs = schedule.runs()?;
        let replaced = if self.force { ReplacedCaptures::take(&runs)? } else { ReplacedCaptures::default() };
        let measured = self.measure(&mut runs, &variants);
        if let Some(kept) = replaced.settle(&runs)? {
            tell(&format!("the earlier captures are kept in {}", kept.display()));
        }
        let failed = measured?;
        self.report(&runs, &variants)?;
        if !failed.is_empty() {
            bail!(
                "{} failed: {}. Run the same command to try again",
                counted(failed.len() as u64, "variant"),
                failed.join(", ")
            );
        }
        Ok(())
    }

    /// One for each variant.
    fn jobs(&self, variants: &[Variant], command: &[OsString]) -> Result<Vec<Job>> {
        variants.iter().map(|variant| self.job(variant, command)).collect()
    }

    /// Empty without `--check`.
    fn check_jobs(&self, variants: &[Variant], timed: &[Job]) -> Result<Vec<Job>> {
        let Some(ops) = &self.check else { return Ok(Vec::new()) };
        let is_backend_ops = timed.iter().any(|job| job.backend_ops_arguments().is_some());
        self.jobs(variants, &checks::command(&self.command, is_backend_ops, ops))
    }

    fn job(&self, variant: &Variant, command: &[OsString]) -> Result<Job> {
        let [mode] = &self.modes.modes(&self.target)?[..] else {
            return Err(wrong_usage("a sweep compares runs of one mode: give one --profile or --pmu"));
        };
        if variant.variables.iter().any(|(name, _)| name == PROFILE) {
            return Err(wrong_usage("a sweep compares runs of one mode: set it with --profile, not --vary"));
        }
        let varied = variant.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut job = self.target.job(command, &varied.chain([mode.setting()]).collect::<Vec<_>>())?;
        job.folder = variant.folder.clone().or(job.folder);
        self.target.set_chip(&mut job, &self.flags.chip)?;
        Ok(job)
    }

    /// Records the runs that are not whole. A variant whose program fails gets no more turns. Returns their names.
    fn measure<'a>(&self, runs: &mut [PlannedRun], variants: &'a [Variant]) -> Result<Vec<&'a str>> {
        let all = runs.len();
        let mut whole = runs.iter().filter(|run| run.is_whole).count();
        if whole > 0 && !self.quiet {
            tell(&format!("resuming: {whole} of {all} runs are there"));
        }
        let mut failed = Vec::new();
        let mut pause = Duration::ZERO;
        for (index, run) in runs.iter_mut().enumerate().filter(|(_, run)| !run.is_whole) {
            let name = variants[run.variant].name.as_str();
            if failed.contains(&name) {
                continue;
            }
            std::thread::sleep(std::mem::replace(&mut pause, Duration::from_secs(self.pause.into())));
            if !self.quiet {
                tell(&printable(&format!(
                    "run {} of {all}: {name}{}",
                    index + 1,
                    if run.is_check { ", checks" } else { "" }
                )));
            }
            let stopped = || {
                format!(
                    "the sweep stopped at {name}, with {whole} of {all} runs kept; the same command resumes it"
                )
            };
            if self.record(run).with_context(stopped)? && run.is_check {
                run.is_whole = checks::passed(&run.path, name, self.quiet)?;
            }
            if run.is_whole {
                whole += 1;
            } else {
                failed.push(name);
            }
        }
        Ok(failed)
    }

    /// False if the program failed. Any other trouble would meet the next run too, and is an error.
    fn record(&self, run: &mut PlannedRun) -> Result<bool> {
        run.set_aside()?;
        let outcome = capture::run(run.job(), &Destination::new(run.path.clone(), false)?, self.quiet, true)?;
        let verdict = capture::judge(&outcome);
        if verdict.is_err() || !self.quiet {
            capture::summarise(&run.path, &outcome);
        }
        match verdict {
            Ok(()) => run.is_whole = true,
            Err(error)
                if matches!(
                    outcome.ending,
                    Ending::Exited(_) | Ending::Signalled(_) | Ending::NpuStopped(_)
                ) =>
            {
                tell(&format!("warning: {error}"));
            }
            Err(error) => return Err(error),
        }
        Ok(run.is_whole)
    }

    fn report(&self, runs: &[PlannedRun], variants: &[Variant]) -> Result<()> {
        let captures: Vec<_> = runs.iter().filter(|run| run.is_whole).map(|run| &*run.path).collect();
        let mut warnings = plain_variables::warnings(variants, &captures);
        let mut measured = Vec::new();
        let mut verdicts = Vec::new();
        for (index, variant) in variants.iter().enumerate() {
            let own = || runs.iter().filter(|run| run.variant == index);
            let check = own().find(|run| run.is_check);
            let tests =
                check.filter(|run| run.path.is_file()).map(|run| TestRun::read(&run.path)).transpose()?;
            verdicts.push(tests.and_then(|tests| tests.verdicts()));
            // Runs from before it failed its checks do not count either.
            let whole =
                own().filter(|run| run.is_whole && !run.is_check && check.is_none_or(|check| check.is_whole));
            let paths: Vec<_> = whole.map(|run| &run.path).collect();
            measured.push((
                variant.name.clone(),
                compared_runs::read_all(&variant.name, &paths, &self.flags, &mut warnings)?,
            ));
        }
        let mut sweep = diff::Sweep::new(&measured, self.threshold.options())?;
        sweep.variants.iter_mut().zip(verdicts).for_each(|(variant, tests)| variant.tests = tests);
        warnings.extend(sweep.warnings.iter().cloned());
        let simulated = measured.iter().flat_map(|(_, runs)| runs).any(diff::Run::is_simulated);
        self.format.print(&sweep, Caveats { simulated, warnings: &warnings }, || {
            let mut page = hexprof_exporters::diff::sweep(&sweep);
            if self.command.iter().any(|word| word == "--test-file") {
                page.append(hexprof_exporters::diff::rules(&sweep.by_shape));
            }
            page
        })
    }
}
