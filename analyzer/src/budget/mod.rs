//! Whether a run is within a budget.
//!
//! Its figures are those of [`crate::diff`]. What cannot be shown to hold fails: a rule that matches nothing,
//! unless it forbids an op; a limit on a figure that the log does not give; and passes that lost lines.

mod file;
mod rules;

use hexprof_model::Warning;
use serde::Serialize;

pub use self::file::{Budget, BudgetError};
use crate::diff::Run;
use crate::diff::flaws::Flaw;

/// One run held against a [`Budget`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Whether the run met every demand.
    pub passed: bool,
    /// Why the run passes no budget, as a clause.
    pub refused: Option<String>,
    /// One for each thing that a rule demands.
    pub results: Vec<Outcome>,
}

/// One demand of a rule, and whether the run met it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The rule's name, or what it selects.
    pub rule: String,
    /// The budget's key; or `present` for the rule's own ops or passes; or `arithmetic` or `whole_run`.
    pub key: &'static str,
    /// Whether the run met it. A figure that the log does not give fails.
    pub passed: bool,
    /// For a limit on a figure, that limit, in the unit of `key`.
    pub limit: Option<f64>,
    /// The worst figure that the limit applies to. `None` if the log does not give it.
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
        let flaws = run.flaws.iter().filter(|flaw| !flaw.log_warning().is_some_and(|code| self.allows(code)));
        let failed = |flaw: &Flaw| {
            let key = if matches!(flaw, Flaw::SkippedArithmetic(_)) { "arithmetic" } else { "whole_run" };
            Outcome::fact(key, false, flaw.told("the run")).of_rule("the log")
        };
        let mut results: Vec<_> = flaws.map(failed).collect();
        let mut lost = Vec::new();
        let mut is_judged = |phase, tokens| {
            let flaw = rules::too_few_whole(run, phase, tokens);
            lost.extend(flaw.clone().filter(|flaw| !lost.contains(flaw)));
            flaw.is_none()
        };
        let pass_rules: Vec<_> = self.pass.iter().filter(|rule| is_judged(rule.phase, rule.tokens)).collect();
        let op_rules: Vec<_> = self.op.iter().filter(|rule| is_judged(rule.phase, rule.tokens)).collect();
        results.extend(lost.iter().map(failed));
        let refused = results.first().map(|outcome| outcome.detail.clone());
        results.extend(pass_rules.iter().flat_map(|rule| rule.check(run)));
        results.extend(op_rules.iter().flat_map(|rule| rule.check(run)));
        results.extend(self.no_warnings.then(|| self.check_warnings(warnings)));
        Check { passed: results.iter().all(|outcome| outcome.passed), refused, results }
    }

    fn allows(&self, code: &str) -> bool {
        self.allow_warnings.iter().any(|allowed| allowed == code)
    }

    fn check_warnings(&self, warnings: &[Warning]) -> Outcome {
        let codes = warnings.iter().map(|warning| warning.code);
        let codes: Vec<_> = codes.filter(|code| !self.allows(code)).collect();
        Outcome::fact("no_warnings", codes.is_empty(), codes.join(", ")).of_rule("the log")
    }
}
