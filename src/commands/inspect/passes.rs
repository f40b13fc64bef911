use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::passes;
use hexprof_exporters::passes::document;

use crate::log_input::LogFlags;
use crate::output::FormatFlag;

/// Where each token's time went
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof passes run.log
  hexprof passes run.log --phase decode --format json")]
pub(crate) struct Passes {
    /// The log, or - for standard input
    log: PathBuf,
    /// List at most N passes, the first and the last ones; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 24)]
    top: usize,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Passes {
    pub(crate) fn run(self) -> Result<()> {
        let mut folds = std::collections::BTreeMap::new();
        let by_session = self.flags.selection.splits_sessions();
        let mut log = self.flags.read_any(&self.log, &mut |labelled| {
            let session = by_session.then(|| labelled.batch.session.name.to_string());
            folds.entry(session).or_insert_with(passes::Passes::detailed).add(&labelled);
            Ok(())
        })?;
        // The scheduler's splits are worth listing even from a run that was not profiled.
        if log.runs.iter().all(|run| run.splits.is_empty()) {
            log = log.with_ops(&self.log)?;
        }
        if folds.is_empty() {
            folds.insert(None, passes::Passes::detailed());
        }
        let views: Vec<_> =
            folds.into_iter().map(|(session, fold)| (session, fold.finish(&log.runs))).collect();
        self.format.print_split(&views, log.caveats(), |view| document(view, self.top))
    }
}
