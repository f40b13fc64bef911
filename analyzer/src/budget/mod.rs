//! Whether a run is within a budget.
//!
//! Its figures are those of [`crate::diff`]. What cannot be shown to hold fails: a rule that matches nothing,
//! and a limit on a figure that the log does not give.

mod file;
mod rules;

use hexprof_model::Warning;
use serde::Serialize;

pub use self::file::{Budget, BudgetError};
use crate::diff::Run;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    pub passed: bool,
    /// One for each thing that a rule demands.
    pub results: Vec<Outcome>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The rule's name, or what it selects.
    pub rule: String,
    /// The budget's key; or `present` for the rule's own ops or passes, or `arithmetic`.
    pub key: &'static str,
    pub passed: bool,
    /// For a limit on a figure: the limit, and the worst figure, if the log gives it.
    pub limit: Option<f64>,
    pub value: Option<f64>,
    /// Where that figure is from, or else what was found.
    pub detail: String,
}

impl Outcome {
    fn fact(key: &'static str, passed: bool, detail: String) -> Self {
        Self { key, passed, detail, ..Self::default() }
    }

    fn of_rule(self, rule: &str) -> Self {
        Self { rule: rule.to_owned(), ..self }
    }
}

impl Budget {
    /// `warnings` are those of the run's log.
    pub fn check(&self, run: &Run, warnings: &[Warning]) -> Check {
        let skipped = run.skipped_arithmetic().map(|setting| {
            let detail = format!("{setting} skipped it, so the times mean nothing");
            Outcome::fact("arithmetic", false, detail).of_rule("the log")
        });
        let mut results = Vec::from_iter(skipped);
        results.extend(self.pass.iter().flat_map(|rule| rule.check(run)));
        results.extend(self.op.iter().flat_map(|rule| rule.check(run)));
        results.extend(self.no_warnings.then(|| self.check_warnings(warnings)));
        Check { passed: results.iter().all(|outcome| outcome.passed), results }
    }

    fn check_warnings(&self, warnings: &[Warning]) -> Outcome {
        let codes = warnings.iter().map(|warning| warning.code);
        let codes: Vec<_> =
            codes.filter(|code| !self.allow_warnings.iter().any(|allowed| allowed == code)).collect();
        Outcome::fact("no_warnings", codes.is_empty(), codes.join(", ")).of_rule("the log")
    }
}
