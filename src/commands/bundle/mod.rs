//! `hexprof bundle`.

mod archive;
mod code;
mod comparison;
mod inputs;
mod shown;
mod side;
mod source;
mod swap;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use self::comparison::Comparison;
use self::inputs::InputFlags;
use self::shown::Shown;
use self::side::BundleSide;
use crate::failure::wrong_usage;
use crate::files;
use crate::flags::{LogFlags, ThresholdFlag};

const TRACE_LIMITS_MB: RangeInclusive<f64> = 0.01..=300.0;
const BYTES_PER_MB: f64 = 1e6;

/// Everything that a pull request needs: a summary, a page, a trace, a flamegraph and their zip
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof bundle run.log -o evidence
  hexprof bundle after.log --base before.log --filter CONV_2D -o evidence
  hexprof bundle --before old-*.log --after new-*.log --tests tests.log -o evidence
  hexprof bundle sweep-folder -o evidence")]
pub(crate) struct Bundle {
    /// The folder, which is made if it is not there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Past this size the trace keeps only some passes. The default keeps the zip within GitHub's 25 MB
    #[arg(long, value_name = "MB", default_value = "24", value_parser = megabytes)]
    trace_limit: usize,
    #[command(flatten)]
    code: code::CodeFlags,
    #[command(flatten)]
    flags: LogFlags,
}

fn megabytes(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<f64>().ok().filter(|size| TRACE_LIMITS_MB.contains(size));
    size.map(|size| (size * BYTES_PER_MB) as usize).ok_or("write a number of megabytes from 0.01 to 300")
}

impl Bundle {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = self.inputs.resolve()?;
        if inputs.before.is_none() && self.threshold.options().threshold.is_some() {
            return Err(wrong_usage("--threshold is for a comparison: add --base, or drop it"));
        }
        let mut paths = inputs.paths();
        paths.extend(self.flags.chip.path());
        files::refuse_second_standard_input(&paths)?;
        archive::check_folder(&self.output, &paths)?;
        let before = inputs
            .before
            .as_ref()
            .map(|files| BundleSide::read(files, Some("before"), &self.flags))
            .transpose()?;
        let after = BundleSide::read(&inputs.after, before.is_some().then_some("after"), &self.flags)?;
        let comparison = Comparison::new(before.as_ref(), &after, self.threshold.options())?;
        let base = before.as_ref().map(|side| &side.source);
        let chip = if after.uses_chip { self.flags.chip.load()? } else { None };
        let shown = Shown::read(base, &after.source, chip.as_ref(), self.trace_limit)?;
        shown.contents(comparison, &self.code)?.write(&self.output)
    }
}
