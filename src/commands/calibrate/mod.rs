//! `hexprof calibrate`.

mod emulated;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hexprof_exporters::document::Document;
use hexprof_exporters::replay::{calibration_document, emulator_fit_document};
use hexprof_model::chip::{Chip, Constant};
use hexprof_tuner::fit::Observations;
use serde::Serialize;

use self::emulated::EmulatorFitFlags;
use crate::capture::DeviceOps;
use crate::flags::fit::{FitFlags, Logs};
use crate::log_input::name_of;
use crate::progress::Progress;
use crate::{files, output};

const EXAMPLES: &str = "Examples:
  hexprof calibrate prefill.log decode.log -o my-phone.toml
  hexprof calibrate phone.log --target emulator --install-dir pkg-linux -o my-phone.toml
  hexprof tune resnet-block --chip my-phone.toml";

/// Fits the executor or the emulator to a device's logs, and writes a chip file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Calibrate {
    /// Logs of one device, or - for standard input
    #[arg(value_name = "LOG", required = true)]
    paths: Vec<PathBuf>,
    /// The chip file to write. With -, it is printed in place of the result
    #[arg(short, long, value_name = "CHIP")]
    output: PathBuf,
    /// Start from the published and assumed constants, not from those of an earlier fit
    #[arg(long)]
    from_scratch: bool,
    #[command(flatten)]
    flags: FitFlags,
    #[command(flatten)]
    emulator: EmulatorFitFlags,
}

/// Whose constants a fit changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FitOf {
    Executor,
    Emulator,
}

impl FitOf {
    fn may_change(self, constant: Constant) -> bool {
        constant.is_emulator_only() == (self == Self::Emulator)
    }
}

impl Calibrate {
    pub(crate) fn run(self) -> Result<()> {
        files::refuse_second_standard_input(&self.paths)?;
        let paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        files::refuse_input_as_output(&self.output, &self.inputs())?;
        if self.emulator.are_given()? { self.fit_emulator(&paths) } else { self.fit_executor(&paths) }
    }

    fn fit_executor(&self, paths: &[&Path]) -> Result<()> {
        let mut observations = Observations::default();
        let mut logs = self.flags.read(paths, &mut observations)?;
        let start = self.start(&logs.chip, FitOf::Executor);
        let progress = Progress::of_steps("fitting, step", None);
        let ticker = progress.ticker();
        let calibration =
            observations.calibrate(&start, self.flags.options(), &self.source(&logs), &|| ticker.advance(1));
        drop(progress);
        let calibration = calibration.inspect_err(|_| output::warn(&logs.warnings))?;
        logs.warnings.extend_from_slice(&calibration.replay.warnings);
        let document = || calibration_document(&calibration, self.flags.top());
        self.write(&calibration.fitted, &calibration, &logs, document)
    }

    fn fit_emulator(&self, paths: &[&Path]) -> Result<()> {
        let mut measured = DeviceOps::default();
        let mut logs = self.flags.read_each(paths, |labelled, starts_log| {
            if starts_log {
                measured.start_log();
            }
            measured.add(labelled);
        })?;
        let start = self.start(&logs.chip, FitOf::Emulator);
        let fit = self.emulator.fit(&measured, &start, &self.source(&logs), &self.flags, &mut logs.warnings);
        let fit = fit.inspect_err(|_| output::warn(&logs.warnings))?;
        logs.warnings.extend(fit.warnings());
        self.write(&fit.fitted, &fit, &logs, || emulator_fit_document(&fit, self.flags.top()))
    }

    fn inputs(&self) -> Vec<&Path> {
        self.paths.iter().map(PathBuf::as_path).chain(self.flags.log.chip.path()).collect()
    }

    /// `--from-scratch` resets only the constants that this fit may change.
    fn start(&self, chip: &Chip, fit: FitOf) -> Chip {
        if !self.from_scratch {
            return chip.clone();
        }
        let mut start = chip.clone().unfitted();
        for &kept in Constant::ALL.iter().filter(|constant| !fit.may_change(**constant)) {
            *start.figure_mut(kept) = chip.figure(kept).clone();
        }
        // That error is the executor's.
        start.mul_mat_error = chip.mul_mat_error.filter(|_| fit == FitOf::Emulator);
        start
    }

    /// How the chip file names the logs.
    fn source(&self, logs: &Logs) -> String {
        let name = |path: &PathBuf| name_of(path.file_name().map_or(path, Path::new));
        let names: Vec<_> = self.paths.iter().map(name).collect();
        format!("{}{}", names.join(", "), if logs.simulated { " (simulated)" } else { "" })
    }

    fn write(
        &self,
        fitted: &Chip,
        view: &impl Serialize,
        logs: &Logs,
        document: impl FnOnce() -> Document,
    ) -> Result<()> {
        files::write_whole(&self.output, &self.inputs(), fitted.to_toml())?;
        if files::is_standard_stream(&self.output) {
            output::warn(&logs.warnings);
            return Ok(());
        }
        self.flags.format.print(view, logs.caveats(), document)?;
        output::tell(&format!("Wrote {}. Give it to other commands as --chip.", self.output.display()));
        Ok(())
    }
}
