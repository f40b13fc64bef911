//! `hexprof diff`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use hexprof_analyzer::diff::{self, Verdict};
use hexprof_exporters::diff::{COMMENT_LIMIT, comment, document};
use hexprof_exporters::document::Document;
use hexprof_model::figures::counted;

use crate::failure::wrong_usage;
use crate::flags::{Format, FormatFlag, LogFlags, ThresholdFlag};
use crate::log_input::PROFILE;
use crate::output::Caveats;
use crate::{compared_runs, files};

const ROWS_SHOWN: usize = 15;

/// Whether a change is beyond noise, op by op
#[derive(Args)]
#[command(
    override_usage = "hexprof diff [OPTIONS] <BEFORE> <AFTER>
       hexprof diff [OPTIONS] --before <LOG>... --after <LOG>...",
    after_help = "Examples:
  hexprof diff before.log after.log --format markdown
  hexprof diff --before old-*.log --after new-*.log --fail-on-regression"
)]
pub(crate) struct Diff {
    #[arg(value_name = "BEFORE", requires = "second", conflicts_with_all = ["before", "after"], help = format!("The log or {} from before the change, or - for standard input", *PROFILE))]
    first: Option<PathBuf>,
    /// The one from after it
    #[arg(value_name = "AFTER")]
    second: Option<PathBuf>,
    /// Several runs from before the change, which give intervals
    #[arg(long, value_name = "LOG", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,
    /// Several runs from after it
    #[arg(long, value_name = "LOG", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,
    #[command(flatten)]
    threshold: ThresholdFlag,
    /// Exit with status 3 if an op or a pass is slower, or if there can be no verdict
    #[arg(long)]
    fail_on_regression: bool,
    /// Show at most N rows for each kind of pass [default: 15; JSON has all]
    #[arg(short = 'n', long, value_name = "N")]
    top: Option<usize>,
    /// Also show the rows that did not change
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Diff {
    pub(crate) fn run(mut self) -> Result<()> {
        self.before.extend(self.first.take());
        self.after.extend(self.second.take());
        self.check_paths()?;
        let mut warnings = Vec::new();
        let before = compared_runs::read_all("before", &self.before, &self.flags, &mut warnings)?;
        let after = compared_runs::read_all("after", &self.after, &self.flags, &mut warnings)?;
        let diff = diff::compare(&before, &after, self.threshold.options())?;
        warnings.extend(diff.warnings.iter().cloned());
        let caveats =
            Caveats { simulated: diff.before.simulated || diff.after.simulated, warnings: &warnings };
        let top = self.top.unwrap_or(if self.all { usize::MAX } else { ROWS_SHOWN });
        let printed = self.format.print(&diff, caveats, || match self.format.format {
            Format::Markdown => {
                // Two blank lines part the caveats from the body.
                let room = COMMENT_LIMIT.saturating_sub(caveats.markdown(Document::new()).len() + 2);
                comment(&diff, top, self.all, room)
            }
            _ => document(&diff, top, self.all),
        });
        crate::failure::gate(printed, regression(&diff).filter(|_| self.fail_on_regression))
    }

    fn check_paths(&self) -> Result<()> {
        if self.before.is_empty() {
            return Err(wrong_usage("name two logs, or several with --before and --after"));
        }
        files::refuse_second_standard_input(&[&self.before[..], &self.after].concat())?;
        compared_runs::refuse_twice(&self.before)?;
        compared_runs::refuse_twice(&self.after)
    }
}

fn regression(diff: &diff::Diff) -> Option<String> {
    if diff.refused.is_some() {
        return Some("there is no verdict, so a regression cannot be ruled out".to_owned());
    }
    diff.regressed.then(|| match diff.rows.iter().filter(|row| row.verdict() == Verdict::Slower).count() {
        0 => "regression: a pass takes more op time".to_owned(),
        rows => format!("regression: {} slower", counted(rows as u64, "row")),
    })
}
