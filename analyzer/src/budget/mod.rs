//! Whether a run is within a budget.
//!
//! Its figures are those of [`crate::diff`]. A demand fails unless the log shows that it holds. So these fail too:
//! a rule that matches nothing (unless it forbids an op), a limit on a figure that the log does not give, and a
//! rule whose passes lost lines.

mod file;
mod outcome;
mod rules;

use hexprof_model::Warning;
use serde::Serialize;

pub use self::file::{Budget, BudgetError};
pub use self::outcome::RuleOutcome;
/// The earlier name of [`RuleOutcome`].
pub use self::outcome::RuleOutcome as Outcome;
use crate::diff::Run;
use crate::diff::flaws::Flaw;

/// How one run fares under a [`Budget`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BudgetCheck {
    /// Whether the run met every demand.
    pub passed: bool,
    /// Why the run passes no budget, as a clause.
    pub refused: Option<String>,
    /// One for each thing that a rule demands.
    pub results: Vec<RuleOutcome>,
}

/// The earlier name of [`BudgetCheck`].
pub use BudgetCheck as Check;

impl Budget {
    /// `warnings` are those of the run's log.
    pub fn check(&self, run: &Run, warnings: &[Warning]) -> BudgetCheck {
        let flaws = run.flaws.iter().filter(|flaw| !flaw.log_warning().is_some_and(|code| self.allows(code)));
        let failed = |flaw: &Flaw| {
            let key = if matches!(flaw, Flaw::SkippedArithmetic(_)) { "arithmetic" } else { "whole_run" };
            RuleOutcome::fact(key, false, flaw.told("the run")).of_rule("the log")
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
        BudgetCheck { passed: results.iter().all(|outcome| outcome.passed), refused, results }
    }

    fn allows(&self, code: &str) -> bool {
        self.allow_warnings.iter().any(|allowed| allowed == code)
    }

    fn check_warnings(&self, warnings: &[Warning]) -> RuleOutcome {
        let codes = warnings.iter().map(|warning| warning.code);
        let codes: Vec<_> = codes.filter(|code| !self.allows(code)).collect();
        RuleOutcome::fact("no_warnings", codes.is_empty(), codes.join(", ")).of_rule("the log")
    }
}
