//! `hexprof passes`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::passes::{self, Assumption, Assumptions};
use hexprof_exporters::passes::document;

use crate::failure::wrong_usage;
use crate::flags::{FormatFlag, LogFlags};
use crate::output::BySession;
use crate::scheduler_log::SchedulerLog;

/// Where each token's time went
#[derive(Args)]
#[command(after_help = "Examples:
  hexprof passes run.log
  hexprof passes run.log sched.log
  hexprof passes run.log --assume FLASH_ATTN_EXT=2x --assume ffn_down=roof
  hexprof passes run.log --phase decode --format json")]
pub(crate) struct Passes {
    /// The log, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    scheduler_log: SchedulerLog,
    /// Give the times that would follow if an op or a role were faster, as `MUL_MAT=1.5x`, or ran at its roof, as
    /// `MUL_MAT=roof`; may be repeated
    #[arg(long, value_name = "OP=SPEED", value_delimiter = ',')]
    assume: Vec<Assumption>,
    /// List at most N passes, the first and the last ones; JSON has them all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 24)]
    top: usize,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

struct Folds {
    passes: passes::Passes,
    assumptions: Assumptions,
}

impl Passes {
    pub(crate) fn run(self) -> Result<()> {
        let schedule = self.scheduler_log.read(&self.log)?;
        let start =
            || Folds { passes: passes::Passes::detailed(), assumptions: Assumptions::new(&self.assume) };
        let mut folds = BySession::new();
        let by_session = self.flags.selection.splits_sessions();
        let mut log = self.flags.read_any(&self.log, &mut |labelled| {
            let session = by_session.then(|| labelled.batch.session.name.to_string());
            let Folds { passes, assumptions } = folds.entry(session).or_insert_with(start);
            passes.add(&labelled);
            assumptions.add(&labelled);
            Ok(())
        })?;
        // The scheduler's splits are worth listing even from a run that was not profiled.
        if schedule.is_given() || log.runs.iter().all(|run| run.splits.is_empty()) {
            log = log.with_ops(&self.log)?;
        }
        schedule.add_to(&mut log);
        if log.chip.is_none() && self.assume.iter().any(Assumption::needs_roofs) {
            return Err(wrong_usage(
                "--assume OP=roof needs the chip's peaks, and the log names no chip: add --chip",
            ));
        }
        if folds.is_empty() {
            folds.insert(None, start());
        }
        let mut views = BySession::new();
        for (session, Folds { passes, assumptions }) in folds {
            let mut view = passes.finish(&log.runs);
            log.warnings.extend(assumptions.apply(&mut view, log.chip.as_ref()));
            views.insert(session, view);
        }
        self.format.print_split(&views, log.caveats(), |view| document(view, self.top))
    }
}
