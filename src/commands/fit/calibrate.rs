//! `hexprof calibrate`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use hexprof_exporters::replay::calibration_document;

use super::input::FitFlags;
use crate::log_input::name_of;
use crate::progress::Progress;
use crate::{files, output};

const EXAMPLES: &str = "Examples:
  hexprof calibrate prefill.log decode.log -o my-phone.toml
  hexprof tune resnet-block --chip my-phone.toml";

/// Fits the executor's constants to a device's logs, and writes them as a chip file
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
}

impl Calibrate {
    pub(crate) fn run(self) -> Result<()> {
        files::refuse_second_standard_input(&self.paths)?;
        let logs: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        let inputs: Vec<_> = logs.iter().copied().chain(self.flags.log.chip.path()).collect();
        files::refuse_input_as_output(&self.output, &inputs)?;
        let mut input = self.flags.read(&logs)?;
        let start = if self.from_scratch { input.chip.clone().unfitted() } else { input.chip.clone() };
        let names: Vec<_> =
            logs.iter().map(|path| name_of(path.file_name().map_or(path, Path::new))).collect();
        let source = format!("{}{}", names.join(", "), if input.simulated { " (simulated)" } else { "" });

        let progress = Progress::of_steps("fitting, step", None);
        let ticker = progress.ticker();
        let calibration =
            input.observations.calibrate(&start, self.flags.options(), &source, &|| ticker.advance(1));
        drop(progress);
        let calibration = calibration.inspect_err(|_| output::warn(&input.warnings))?;
        input.warnings.extend_from_slice(&calibration.replay.warnings);
        files::write_whole(&self.output, &inputs, calibration.fitted.to_toml())?;
        if files::is_standard_stream(&self.output) {
            output::warn(&input.warnings);
            return Ok(());
        }
        self.flags
            .format
            .print(&calibration, input.caveats(), || calibration_document(&calibration, self.flags.top()))?;
        output::tell(&format!("Wrote {}. Give it to other commands as --chip.", self.output.display()));
        Ok(())
    }
}
