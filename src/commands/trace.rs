//! `hexprof trace`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;

use crate::flags::LogFlags;
use crate::log_input::Split;
use crate::trace_file::TraceFile;
use crate::{output, picture_files};

/// A trace for ui.perfetto.dev
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof trace run.log -o run.perfetto-trace.gz
  hexprof trace after.log --base before.log --filter CONV_2D -o both.perfetto-trace")]
pub(crate) struct Trace {
    /// The log, or - for standard input
    log: PathBuf,
    /// The trace, or - for standard output. A name that ends in .json gives Chrome's format; .gz compresses
    #[arg(short, long, value_name = "FILE", default_value = "optrace.perfetto-trace")]
    output: PathBuf,
    /// An earlier log to show beside it, from the same start
    #[arg(long, value_name = "LOG")]
    base: Option<PathBuf>,
    #[command(flatten)]
    flags: LogFlags,
}

impl Trace {
    pub(crate) fn run(self) -> Result<()> {
        let inputs = picture_files::inputs(&self.log, self.base.as_deref(), &self.output, &self.flags)?;
        let chip = self.flags.chip.load()?;
        let Some(base) = &self.base else {
            let start = |session: Option<&str>| {
                Ok(TraceFile::create(&picture_files::path_for(&self.output, session), &inputs)?
                    .on_chip(chip.clone()))
            };
            let Split { folds: traces, log } =
                self.flags
                    .read_split(&self.log, start, |trace, labelled| Ok(trace.writer().add(labelled)?))?;
            output::warn(&log.warnings);
            return traces.into_values().try_for_each(|trace| finish(trace, log.simulated));
        };
        let mut trace = TraceFile::create(&self.output, &inputs)?.on_chip(chip);
        let mut simulated = false;
        for (label, path) in [("before", base), ("after", &self.log)] {
            trace.writer().begin_log(label)?;
            let log = self.flags.read(path, |labelled| Ok(trace.writer().add(&labelled)?))?;
            picture_files::warn_of(path, &log.warnings);
            simulated |= log.simulated;
        }
        finish(trace, simulated)
    }
}

/// The trace of a whole log.
pub(crate) fn write_whole(log: &Path, output: &Path) -> Result<()> {
    Trace { log: log.into(), output: output.into(), base: None, flags: LogFlags::default() }.run()
}

fn finish(trace: TraceFile, simulated: bool) -> Result<()> {
    picture_files::announce(&trace.finish()?, simulated, "open it at https://ui.perfetto.dev");
    Ok(())
}
