//! Whether a run met one demand of a budget.

use serde::Serialize;

/// One demand of a rule, and whether the run met it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuleOutcome {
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

impl RuleOutcome {
    pub(super) fn fact(key: &'static str, passed: bool, detail: String) -> Self {
        Self { key, passed, detail, ..Self::default() }
    }

    pub(super) fn of_rule(self, rule: &str) -> Self {
        Self { rule: rule.to_owned(), ..self }
    }
}
