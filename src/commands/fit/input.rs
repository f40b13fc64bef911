//! The flags that `replay` and `calibrate` share, and the logs that they read.

use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use hexprof_kernels_under_test::Planner;
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tuner::fit::{Observations, ReplayOptions};

use crate::commands::simulate::flags::ConvFlags;
use crate::failure::wrong_usage;
use crate::log_input::{LogFlags, name_of};
use crate::output::{Caveats, FormatFlag};

#[derive(Args)]
pub(super) struct FitFlags {
    /// The revision of upstream's planners that the device ran: cost or first-fit
    #[arg(long, default_value_t)]
    planner: Planner,
    #[command(flatten)]
    conv: ConvFlags,
    /// Take minutes if need be. By default, of very many shapes only the costliest are run
    #[arg(long)]
    all: bool,
    /// Rows to show in each table; 0 shows all. JSON always has all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 30)]
    top: usize,
    #[command(flatten)]
    pub(super) format: FormatFlag,
    #[command(flatten)]
    pub(super) log: LogFlags,
}

pub(super) struct Input {
    pub(super) observations: Observations,
    pub(super) chip: Chip,
    pub(super) warnings: Vec<Warning>,
    /// Whether the logs are the executor's own.
    pub(super) simulated: bool,
}

impl Input {
    pub(super) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: self.simulated, warnings: &self.warnings }
    }
}

impl FitFlags {
    pub(super) fn options(&self) -> ReplayOptions {
        let mut options = ReplayOptions::default();
        options.planner = self.planner;
        options.conv = self.conv.stated();
        options.all = self.all;
        options
    }

    pub(super) fn top(&self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }

    pub(super) fn read(&self, paths: &[&Path]) -> Result<Input> {
        let (mut observations, mut warnings) = (Observations::default(), Vec::new());
        let (mut chip, mut simulated) = (None::<Chip>, false);
        for (index, path) in paths.iter().enumerate() {
            observations.start_log();
            let mut log = self.log.read(path, |labelled| {
                observations.add(&labelled.batch, labelled.ops().map(|selected| selected.op));
                Ok(())
            })?;
            if let Some((first, other)) =
                chip.as_ref().zip(log.chip.as_ref()).filter(|(a, b)| a.arch != b.arch)
            {
                let (name, first, other) = (name_of(path), first.arch, other.arch);
                bail!(
                    "{name} is from a v{other} chip, and an earlier log from a v{first}: fit each chip on its own"
                );
            }
            if index > 0 && log.simulated != simulated {
                bail!("some of these logs are simulated and some are a device's: fit one kind at a time");
            }
            if paths.len() > 1 {
                log.warnings
                    .iter_mut()
                    .for_each(|warning| warning.message.insert_str(0, &format!("{}: ", name_of(path))));
            }
            warnings.append(&mut log.warnings);
            (chip, simulated) = (chip.or(log.chip), log.simulated);
        }
        Ok(Input { observations, chip: chip.ok_or_else(no_chip)?, warnings, simulated })
    }
}

pub(super) fn no_chip() -> anyhow::Error {
    let presets = Chip::preset_names().collect::<Vec<_>>().join(", ");
    wrong_usage(format!(
        "the log names no chip that has a preset: give --chip with one of {presets}, or a chip file"
    ))
}
