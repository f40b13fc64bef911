//! `hexprof replay --target emulator`: a log's ops on the user's own build.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, value_parser};
use hexprof_exporters::replay::emulated_document;
use hexprof_model::figures::counted;
use hexprof_model::text::printable;
use hexprof_tuner::trial::{CaseTimes, EmulatedReplay};
use serde::Serialize;

use crate::capture::{CaseMode, DeviceOps, TargetRunner, is_emulated, judge, read_times};
use crate::files;
use crate::flags::fit::{FitFlags, no_chip};
use crate::flags::{HeaderFlag, TargetFlags};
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
        is_emulated(
            &self.target,
            "to run the ops on that build, add --target emulator",
            "replay runs on the executor, or with --target emulator. For a device, use repro",
        )
    }

    pub(super) fn replay(&self, path: &Path, flags: &FitFlags) -> Result<()> {
        let header = self.header.find(self.target.package())?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let capture = self.output.clone().unwrap_or_else(|| scratch.path().join("emulated.log"));
        let inputs = [Some(path), header.path.as_deref(), flags.log.chip.path()];
        files::refuse_input_as_output(&capture, &inputs.into_iter().flatten().collect::<Vec<_>>())?;

        let mut measured = DeviceOps::default();
        let log = flags.log.read(path, |labelled| {
            measured.add(&labelled);
            Ok(())
        })?;
        let chip = log.chip.ok_or_else(no_chip)?;
        let mut warnings = log.warnings;
        let conv = flags.options().conv;
        let cases = measured.cases(conv, &header, self.shapes as usize, Some(path), &mut warnings);
        let cases = cases.inspect_err(|_| output::warn(&warnings))?;

        let file = cases.file();
        let runner = TargetRunner { target: &self.target, chip: &chip, profile_mode: self.profile };
        output::tell(&format!(
            "emulating {} on {}",
            counted(file.lines().count() as u64, "case"),
            printable(&chip.name)
        ));
        let outcome = runner.run_cases(&file, CaseMode::Test, &[], &capture)?;
        if outcome.counts.ops == 0 {
            output::warn(&warnings);
            return judge(&outcome)
                .context("the build ran none of the cases on the NPU. Are the op numbers its own?");
        }
        let mut emulated = CaseTimes::default();
        let run = read_times(&capture, &mut emulated)?;
        warnings.extend(run.warnings.into_iter().map(|mut warning| {
            warning.message.insert_str(0, "in the emulated run: ");
            warning
        }));
        let replay = EmulatedReplay::new(&cases, &measured.times, measured.usec, &emulated);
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
