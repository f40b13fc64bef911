//! `hexprof tune --target`: the executor's most promising tilings, on the user's own kernel.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use clap::{Args, value_parser};
use hexprof_collector::capture::{self, Ending, Target};
use hexprof_model::chip::Chip;
use hexprof_model::text::printable;
use hexprof_model::{TestVerdicts, Warning};
use hexprof_tuner::search::{SearchOptions, Subjects, Tuning};
use hexprof_tuner::trial::{Attempt, KnobLine, Trial, TrialOutcome, TriedOp};

use crate::capture::{CaseMode, TargetRunner, judge, read_times};
use crate::failure::wrong_usage;
use crate::files;
use crate::flags::{HeaderFlag, TargetFlags, classified};
use crate::output::tell;

#[derive(Args)]
#[command(next_help_heading = "On your own build")]
#[command(mut_arg("target", |flag| flag.help(
    "Then try the most promising tilings through your planner's knobs: emulator, local, or a device as `record` \
     takes it"
)))]
pub(super) struct TrialFlags {
    /// Try this many tilings of each op beside the default
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..), requires = "target")]
    tries: u32,
    /// The profile mode of those runs
    #[arg(long, value_name = "MODE", default_value_t = 1, value_parser = value_parser!(u8).range(1..=3), requires = "target")]
    profile: u8,
    #[command(flatten)]
    target: TargetFlags,
}

/// A finished search.
pub(super) struct Searched<'a> {
    pub(super) tuning: &'a Tuning,
    pub(super) subjects: &'a Subjects,
    pub(super) chip: &'a Chip,
    pub(super) options: &'a SearchOptions,
}

impl TrialFlags {
    /// `None` if no tiling is to be tried.
    pub(super) fn target(&self) -> Result<Option<&Target>> {
        if self.target.stated().is_none() && self.target.package().is_some() {
            return Err(wrong_usage("to try tilings on that build, add --target emulator or --target local"));
        }
        Ok(self.target.stated())
    }

    /// Nothing without a target. Keeps each run's capture in `folder`, if there is one.
    pub(super) fn run(
        &self,
        searched: &Searched,
        header: &HeaderFlag,
        folder: Option<&Path>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<TriedOp>> {
        if self.target.stated().is_none() {
            return Ok(Vec::new());
        }
        let Searched { tuning, subjects, chip, options } = *searched;
        let is_emulated = self.target.stated() == Some(&Target::Emulator);
        let header = header.find(self.target.package())?;
        warnings.extend(header.warning());
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut tried = Vec::new();
        for (number, op) in (1..).zip(&tuning.ops) {
            let Some(trial) = Trial::new(op, subjects, chip, options).map_err(classified)? else {
                let message = format!("{} {} was not tried: a case cannot be a fused op.", op.op, op.dims);
                warnings.push(Warning::new("ops-left-out", message));
                continue;
            };
            let cases = trial.file(&header.numbers).map_err(|why| anyhow!("cannot try {}: {why}", op.op))?;
            let runner = TargetRunner { target: &self.target, chip, profile_mode: self.profile };
            tried.push(trial.run(self.tries as usize, is_emulated, |label, variables| {
                tell(&printable(&format!("trying {} {}: {label}", op.op, op.dims)));
                let log = folder.unwrap_or(scratch.path()).join(format!("op{number}-{label}.log"));
                files::refuse_input_as_output(&log, &[])?;
                attempt(&runner, &cases, variables, &log, is_emulated)
            })?);
        }
        Ok(tried)
    }
}

/// One run tells whether the result is right. On a device it is too short and too cold to time, so `perf` follows.
fn attempt(
    runner: &TargetRunner,
    cases: &str,
    variables: &[(String, String)],
    log: &Path,
    is_emulated: bool,
) -> Result<Attempt> {
    let tested = read(&runner.run_cases(cases, CaseMode::Test, variables, log)?, log, CaseMode::Test)?;
    if is_emulated || tested.outcome != TrialOutcome::Right {
        return Ok(tested);
    }
    read(&runner.run_cases(cases, CaseMode::Perf, variables, log)?, log, CaseMode::Perf)
}

fn read(run: &capture::Outcome, log: &Path, mode: CaseMode) -> Result<Attempt> {
    // A bad tiling may crash the program. Any other trouble would meet the next run too.
    if !matches!(run.ending, Ending::Exited(_) | Ending::Signalled(_) | Ending::NpuStopped(_)) {
        judge(run)?;
    }
    let ended_well = run.ending == Ending::Exited(0);
    let mut attempt = Attempt::new(if ended_well { TrialOutcome::Refused } else { TrialOutcome::Crashed });
    for line in BufReader::new(std::fs::File::open(log)?).split(b'\n') {
        attempt.knobs.extend(KnobLine::parse(&String::from_utf8_lossy(&line?)));
    }
    if run.counts.ops > 0 {
        let capture = read_times(log, &mut attempt.times)?;
        let verdicts = TestVerdicts::of_runs(&capture.runs).unwrap_or_default();
        if verdicts.failed > 0 {
            attempt.outcome = TrialOutcome::Wrong;
        } else if ended_well && (verdicts.passed > 0 || matches!(mode, CaseMode::Perf)) {
            attempt.outcome = TrialOutcome::Right;
        }
    }
    if run.counts.hazards > 0 && attempt.outcome != TrialOutcome::Wrong {
        attempt.outcome = TrialOutcome::Hazard;
    }
    Ok(attempt)
}
