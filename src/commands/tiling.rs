//! `hexprof tiling`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::tiling::{Chooser, TilingOptions, Tilings};
use hexprof_exporters::phases::Extent;
use hexprof_exporters::tiling::document;
use hexprof_kernels_under_test::Settings;
use hexprof_model::Warning;

use crate::failure::wrong_usage;
use crate::flags::{ConvFlags, FormatFlag, LogFlags, unused};
use crate::log_input::Split;
use crate::output::BySession;

/// How each op was cut into tiles and laid out in VTCM, and what each tile cost
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof tiling run.log --chip v79
  hexprof tiling run.log --filter CONV_2D --stride 1 --pad 1 --set rb=2,ct=16")]
pub(crate) struct Tiling {
    /// The log, best of GGML_HEXAGON_PROFILE=3, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    conv: ConvFlags,
    /// State your build's tiling parameters or path, as ct=16 or path=tiled,rb=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Settings>,
    /// List this many groups; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    top: usize,
    /// Draw and explain the first N groups
    #[arg(long, value_name = "N", default_value_t = 3)]
    details: usize,
    /// Show N tiles of each, the first and the last; JSON has them all
    #[arg(long, value_name = "N", default_value_t = 10)]
    tiles: usize,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Tiling {
    pub(crate) fn run(self) -> Result<()> {
        let start = |_: Option<&str>| Ok(Tilings::default());
        let Split { folds, mut log } = self.flags.read_split(&self.log, start, |fold, labelled| {
            fold.add(labelled);
            Ok(())
        })?;
        let mut options = TilingOptions::new(log.chip.as_ref());
        options.conv = self.conv.stated();
        for settings in &self.set {
            options.settings.merge(settings);
        }
        let views = folds.into_iter().map(|(session, fold)| match fold.view(&options) {
            Ok(view) => Ok((session, view)),
            Err(error) => Err(wrong_usage(error.to_string())),
        });
        let views = views.collect::<Result<BySession<_>>>()?;
        if log.chip.is_none() && log.runs.iter().all(|run| run.vtcm_bytes.is_none()) {
            log.warnings
                .push(Warning::new("no-chip", "the log names no chip, so no planner can run. Add --chip."));
        }
        let rows = || views.values().flat_map(|view| &view.ops);
        if rows().all(|row| row.tiling.candidates.is_none()) {
            log.warnings.extend(unused::of_convolutions(options.conv));
        }
        let mut checks = rows().flat_map(|row| &row.tiling.checks);
        if !self.set.is_empty() && checks.all(|check| check.chooser != Chooser::User) {
            log.warnings.push(unused::warning("--set", "no op here has such a tiling"));
        }
        let extent = Extent::new(self.top, self.details, self.format.drawing_width());
        self.format.print_split(&views, log.caveats(), |view| document(view, extent, self.tiles))
    }
}
