//! `hexprof calibrate --target emulator`: the emulator's constants, fitted through the user's own build.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, bail};
use clap::Args;
use hexprof_collector::capture::{Outcome, Target};
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tuner::emulator_fit::{EmulatorFit, EmulatorFitError, fit_emulator};
use hexprof_tuner::search::{LoggedOps, Reproduction};
use hexprof_tuner::trial::CaseTimes;

use crate::capture::{CaseMode, CaseRunner, capture_program, judge};
use crate::failure::wrong_usage;
use crate::flags::fit::{FitFlags, Logs};
use crate::flags::{HeaderFlag, LogFlags, TargetFlags};
use crate::progress::Progress;

/// Trace events would add their own cost to the times.
const PROFILE_MODE: u8 = 1;
/// Each case runs some dozens of times.
const MAX_CASES: usize = 60;

#[derive(Args)]
#[command(next_help_heading = "For the emulator")]
#[command(mut_arg("target", |flag| flag.help("`emulator` fits the emulator's constants, through your build")))]
pub(super) struct EmulatorFitFlags {
    /// A program of your build that runs the log's ops [default: test-backend-ops, on a case for each]
    #[arg(last = true, value_name = "PROGRAM", requires = "target")]
    command: Vec<OsString>,
    #[command(flatten)]
    header: HeaderFlag,
    #[command(flatten)]
    target: TargetFlags,
}

/// The ops of a device's logs.
#[derive(Default)]
pub(super) struct Measured {
    ops: LoggedOps,
    times: CaseTimes,
}

impl Measured {
    /// Adds the selected ops of each log.
    pub(super) fn read(&mut self, paths: &[&Path], flags: &FitFlags) -> Result<Logs> {
        let Self { ops, times } = self;
        flags.read_each(paths, |labelled, starts_log| {
            if starts_log {
                ops.start_log();
                times.start_log();
            }
            for selected in labelled.ops() {
                ops.add(selected.batch, selected.op);
                times.add(selected.op);
            }
        })
    }
}

impl EmulatorFitFlags {
    /// Whether the fit is for the emulator, and not for the executor.
    pub(super) fn are_given(&self) -> Result<bool> {
        match self.target.stated() {
            Some(Target::Emulator) => Ok(true),
            None if self.target.package().is_none() => Ok(false),
            None => Err(wrong_usage("to fit through that build, add --target emulator")),
            Some(_) => Err(wrong_usage("calibrate reads a device's logs, and runs only --target emulator")),
        }
    }

    /// `source` names the logs in the chip file.
    pub(super) fn fit(
        &self,
        measured: &Measured,
        start: &Chip,
        source: &str,
        flags: &FitFlags,
        warnings: &mut Vec<Warning>,
    ) -> Result<EmulatorFit> {
        let cases = self.command.is_empty().then(|| self.cases(measured, flags, warnings)).transpose()?;
        let target = self.target.clone().without_hazards();
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let capture = scratch.path().join("emulated.log");
        let progress = Progress::of_steps("fitting, emulated run", None);
        let ticker = progress.ticker();
        let mut emulate = |chip: &Chip| {
            ticker.advance(1);
            let outcome = match &cases {
                Some(cases) => {
                    let runner = CaseRunner { target: &target, chip, profile_mode: PROFILE_MODE, cases };
                    runner.run(CaseMode::Test, &[], &capture)?
                }
                None => capture_program(&target, chip, PROFILE_MODE, &self.command, &capture)?,
            };
            times_of(&outcome, &capture)
        };
        fit_emulator(&measured.times, start, source, &mut emulate).map_err(|error| match error {
            EmulatorFitError::Run(error) => error,
            other => anyhow::anyhow!("{other}"),
        })
    }

    /// The text of a case file.
    fn cases(&self, measured: &Measured, flags: &FitFlags, warnings: &mut Vec<Warning>) -> Result<String> {
        let header = self.header.find(self.target.package())?;
        let cases = Reproduction::new(&measured.ops, flags.options().conv, &header.numbers, MAX_CASES);
        warnings.extend(cases.warnings.iter().cloned().chain(header.warning()));
        if cases.cases.is_empty() {
            bail!("no selected op can be written as a case: `hexprof repro` says why");
        }
        Ok(cases.file())
    }
}

/// Only a run that ended well has times to fit to.
fn times_of(outcome: &Outcome, capture: &Path) -> Result<CaseTimes> {
    judge(outcome)
        .context("an emulated run failed. To see its output, run it with `record --target emulator`")?;
    let mut times = CaseTimes::default();
    LogFlags::default().read(capture, |labelled| {
        labelled.ops().for_each(|selected| times.add(selected.op));
        Ok(())
    })?;
    Ok(times)
}
