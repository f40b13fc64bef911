//! `hexprof check`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use hexprof_analyzer::budget::Budget;

use crate::flags::{FormatFlag, LogFlags};
use crate::log_input::{PROFILE, name_of};
use crate::output::Caveats;
use crate::{compared_runs, files};

const EXAMPLE: &str = r#"It exits with status 3 if a rule is not met or matches nothing, or if the run
failed. A budget:
  format = 1
  no_warnings = true

  [[pass]]
  phase = "decode"
  max_op_usec = 40000

  [[op]]
  op = "MUL_MAT*"
  dims = "* x *:512"
  kernel = "hmx-*"
  max_usec = 2500

Example:
  hexprof check run.log --budget budget.toml"#;

/// Whether a run is within a budget, as a gate for CI
#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Check {
    #[arg(help = format!("The log or {}, or - for standard input", *PROFILE))]
    log: PathBuf,
    /// The rules, in TOML
    #[arg(short, long, value_name = "FILE")]
    budget: PathBuf,
    #[command(flatten)]
    format: FormatFlag,
    #[command(flatten)]
    flags: LogFlags,
}

impl Check {
    pub(crate) fn run(self) -> Result<()> {
        let budget = Budget::from_toml(&files::read_text(&self.budget)?)
            .with_context(|| format!("cannot use {} as a budget", self.budget.display()))?;
        let compared_runs::WarnedRun { run, warnings } = compared_runs::read(&self.log, &self.flags)?;
        let check = budget.check(&run, &warnings);
        let caveats = Caveats { simulated: run.is_simulated(), warnings: &warnings };
        let printed = self.format.print(&check, caveats, || hexprof_exporters::diff::check(&check));
        let miss = if check.refused.is_some() { "cannot be held against" } else { "is not within" };
        crate::failure::gate(
            printed,
            (!check.passed).then(|| format!("{} {miss} its budget", name_of(&self.log))),
        )
    }
}
