//! The flags that `replay` and `calibrate` share, and the logs that they read.

use std::path::Path;

use anyhow::{Result, bail};
use clap::Args;
use hexprof_analyzer::Labelled;
use hexprof_kernels_under_test::Planner;
use hexprof_model::Warning;
use hexprof_model::chip::Chip;
use hexprof_tuner::fit::{Observations, ReplayOptions};

use crate::failure::wrong_usage;
use crate::flags::{ConvFlags, FormatFlag, LogFlags};
use crate::log_input::name_of;
use crate::output::Caveats;

#[derive(Args)]
pub(crate) struct FitFlags {
    /// The revision of upstream's planners that the device ran: cost, first-fit or august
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
    pub(crate) format: FormatFlag,
    #[command(flatten)]
    pub(crate) log: LogFlags,
}

/// What holds for all the logs together.
pub(crate) struct Logs {
    pub(crate) chip: Chip,
    pub(crate) warnings: Vec<Warning>,
    /// Whether a simulation wrote them.
    pub(crate) simulated: bool,
}

impl Logs {
    pub(crate) fn caveats(&self) -> Caveats<'_> {
        Caveats { simulated: self.simulated, warnings: &self.warnings }
    }
}

impl FitFlags {
    pub(crate) fn options(&self) -> ReplayOptions {
        let mut options = ReplayOptions::default();
        options.planner = self.planner;
        options.conv = self.conv.stated();
        options.all = self.all;
        options
    }

    pub(crate) fn top(&self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }

    /// Adds the selected ops of each log to `observations`.
    pub(crate) fn read(&self, paths: &[&Path], observations: &mut Observations) -> Result<Logs> {
        self.read_each(paths, |labelled, starts_log| {
            if starts_log {
                observations.start_log();
            }
            observations.add(&labelled.batch, labelled.ops().map(|selected| selected.op));
        })
    }

    /// Hands on each batch, and whether it is the first of its log.
    pub(crate) fn read_each(&self, paths: &[&Path], mut take: impl FnMut(&Labelled, bool)) -> Result<Logs> {
        let mut warnings = Vec::new();
        let mut chip = None::<Chip>;
        let mut simulated = false;
        for (index, path) in paths.iter().enumerate() {
            let name = name_of(path);
            let mut starts_log = true;
            let mut log = self.log.read(path, |labelled| {
                take(&labelled, std::mem::take(&mut starts_log));
                Ok(())
            })?;
            if let Some((first, other)) =
                chip.as_ref().zip(log.chip.as_ref()).filter(|(a, b)| a.arch != b.arch)
            {
                bail!(
                    "{name} is from a v{} chip, and an earlier log from a v{}: fit each chip on its own",
                    other.arch,
                    first.arch
                );
            }
            if index > 0 && log.simulated != simulated {
                bail!("some of these logs are simulated and some are a device's: fit one kind at a time");
            }
            if paths.len() > 1 {
                log.warnings
                    .iter_mut()
                    .for_each(|warning| warning.message.insert_str(0, &format!("{name}: ")));
            }
            warnings.append(&mut log.warnings);
            chip = chip.or(log.chip);
            simulated = log.simulated;
        }
        Ok(Logs { chip: chip.ok_or_else(no_chip)?, warnings, simulated })
    }
}

/// The error where neither `--chip` nor a log gives the chip.
pub(crate) fn no_chip() -> anyhow::Error {
    let presets = Chip::preset_names().collect::<Vec<_>>().join(", ");
    wrong_usage(format!(
        "the log names no chip that has a preset: give --chip with one of {presets}, or a chip file"
    ))
}
