//! `hexprof calibrate --target emulator`: the emulator's constants, fitted through the user's own build.

use std::ffi::OsString;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_model::chip::Chip;
use hexprof_model::{RunInfo, Warning};
use hexprof_tuner::emulator_fit::{EmulatorFit, EmulatorFitError, fit_emulator};
use hexprof_tuner::trial::CaseTimes;

use crate::capture::{CaseMode, DeviceOps, TargetRunner, is_emulated, judge, read_times};
use crate::flags::fit::FitFlags;
use crate::flags::{HeaderFlag, TargetFlags};
use crate::progress::Progress;

/// Trace events would add their own cost to the times.
const PROFILE_MODE: u8 = RunInfo::TIMES_MODE;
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

impl EmulatorFitFlags {
    /// Whether the fit is for the emulator, and not for the executor.
    pub(super) fn are_given(&self) -> Result<bool> {
        is_emulated(
            &self.target,
            "to fit through that build, add --target emulator",
            "calibrate reads a device's logs, and runs only --target emulator",
        )
    }

    /// `source` names the logs in the chip file.
    pub(super) fn fit(
        &self,
        measured: &DeviceOps,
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
            let runner = TargetRunner { target: &target, chip, profile_mode: PROFILE_MODE };
            let outcome = match &cases {
                Some(cases) => runner.run_cases(cases, CaseMode::Test, &[], &capture)?,
                None => runner.run_program(&self.command, &capture)?,
            };
            // Only a run that ended well has times to fit to.
            judge(&outcome).context(
                "an emulated run failed. To see its output, run it with `record --target emulator`",
            )?;
            let mut times = CaseTimes::default();
            read_times(&capture, &mut times)?;
            Ok(times)
        };
        fit_emulator(&measured.times, start, source, &mut emulate).map_err(|error| match error {
            EmulatorFitError::Run(error) => error,
            other => anyhow::anyhow!("{other}"),
        })
    }

    /// The text of a case file.
    fn cases(&self, measured: &DeviceOps, flags: &FitFlags, warnings: &mut Vec<Warning>) -> Result<String> {
        let header = self.header.find(self.target.package())?;
        Ok(measured.cases(flags.options().conv, &header, MAX_CASES, None, warnings)?.file())
    }
}
