//! `hexprof replay --target emulator`: a log's ops on the user's own build.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::{Args, value_parser};
use hexprof_collector::capture::Target;
use hexprof_exporters::replay::emulated_document;
use hexprof_model::Micros;
use hexprof_model::figures::counted;
use hexprof_model::text::printable;
use hexprof_tuner::search::{LoggedOps, Reproduction};
use hexprof_tuner::trial::{CaseTimes, EmulatedReplay};
use serde::Serialize;

use crate::capture::{CaseMode, CaseRunner, judge};
use crate::failure::wrong_usage;
use crate::files;
use crate::flags::fit::{FitFlags, no_chip};
use crate::flags::{HeaderFlag, LogFlags, TargetFlags};
use crate::log_input::name_of;
use crate::output::{self, Caveats};

#[derive(Args)]
#[command(next_help_heading = "On your own build")]
#[command(mut_arg("target", |flag| flag.help("`emulator` runs the ops on your build, through its test-backend-ops")))]
pub(super) struct EmulatedFlags {
    /// Keep the capture, for `hexprof code`
    #[arg(short, long, value_name = "LOG", requires = "target")]
    output: Option<PathBuf>,
    /// Run only the N costliest shapes
    #[arg(long, value_name = "N", default_value_t = 40, value_parser = value_parser!(u32).range(1..), requires = "target")]
    shapes: u32,
    /// The capture's profile mode. 3 adds trace events, whose cost a mode 1 log does not have
    #[arg(long, value_name = "MODE", default_value_t = 1, value_parser = value_parser!(u8).range(1..=3), requires = "target")]
    profile: u8,
    #[command(flatten)]
    header: HeaderFlag,
    #[command(flatten)]
    target: TargetFlags,
}

#[derive(Serialize)]
struct View<'a> {
    chip: &'a str,
    capture: Option<&'a Path>,
    #[serde(flatten)]
    replay: &'a EmulatedReplay,
}

impl EmulatedFlags {
    /// Whether the ops go to the emulator, and not to the executor.
    pub(super) fn are_given(&self) -> Result<bool> {
        match self.target.stated() {
            Some(Target::Emulator) => Ok(true),
            None if self.target.package().is_none() => Ok(false),
            None => Err(wrong_usage("to run the ops on that build, add --target emulator")),
            Some(_) => Err(wrong_usage(
                "replay runs on the executor, or with --target emulator. For a device, use repro",
            )),
        }
    }

    pub(super) fn replay(&self, path: &Path, flags: &FitFlags) -> Result<()> {
        let header = self.header.find(self.target.package())?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let capture = self.output.clone().unwrap_or_else(|| scratch.path().join("emulated.log"));
        let inputs = [Some(path), header.path.as_deref(), flags.log.chip.path()];
        files::refuse_input_as_output(&capture, &inputs.into_iter().flatten().collect::<Vec<_>>())?;

        let mut ops = LoggedOps::default();
        let mut measured = CaseTimes::default();
        let mut op_usec = Micros(0);
        let log = flags.log.read(path, |labelled| {
            for selected in labelled.ops() {
                ops.add(selected.batch, selected.op);
                measured.add(selected.op);
                op_usec += selected.op.usec;
            }
            Ok(())
        })?;
        let chip = log.chip.ok_or_else(no_chip)?;
        let cases = Reproduction::new(&ops, flags.options().conv, &header.numbers, self.shapes as usize);
        let mut warnings = [log.warnings, cases.warnings.clone()].concat();
        warnings.extend(header.warning());
        if cases.cases.is_empty() {
            output::warn(&warnings);
            bail!("no selected op of {} can be written as a case: `hexprof repro` says why", name_of(path));
        }

        let file = cases.file();
        let runner =
            CaseRunner { target: &self.target, chip: &chip, profile_mode: self.profile, cases: &file };
        output::tell(&format!(
            "emulating {} on {}",
            counted(file.lines().count() as u64, "case"),
            printable(&chip.name)
        ));
        let outcome = runner.run(CaseMode::Test, &[], &capture)?;
        if outcome.counts.ops == 0 {
            output::warn(&warnings);
            return judge(&outcome)
                .context("the build ran none of the cases on the NPU. Are the op numbers its own?");
        }
        let mut emulated = CaseTimes::default();
        let run = LogFlags::default().read(&capture, |labelled| {
            labelled.ops().for_each(|selected| emulated.add(selected.op));
            Ok(())
        })?;
        warnings.extend(run.warnings.into_iter().map(|mut warning| {
            warning.message.insert_str(0, "in the emulated run: ");
            warning
        }));
        let replay = EmulatedReplay::new(&cases, &measured, op_usec, &emulated);
        let view = View { chip: &chip.name, capture: self.output.as_deref(), replay: &replay };
        let caveats = Caveats { simulated: log.simulated, warnings: &warnings };
        flags.format.print(&view, caveats, || emulated_document(&replay, &chip.name, flags.top()))?;
        if let Some(capture) = self.output.as_deref().map(Path::to_string_lossy) {
            let command = format!("hexprof code {}", shell_words::quote(&capture));
            output::tell(&printable(&format!("wrote {capture}. For its hot functions and lines: {command}")));
        }
        judge(&outcome)
    }
}
