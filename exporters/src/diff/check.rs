//! A budget's rules, met or not.

use hexprof_analyzer::budget::{BudgetCheck, RuleOutcome};
use hexprof_model::figures::{counted, or_unknown};

use super::words::{self, clipped};
use crate::document::{Column, Document, Table};

/// The result of `check`: each rule of a budget, and whether the run met it.
pub fn check(check: &BudgetCheck) -> Document {
    let all = counted(check.results.len() as u64, "check");
    let mut page = Document::new();
    page.paragraph(match (&check.refused, check.results.iter().filter(|outcome| !outcome.passed).count()) {
        (Some(reason), _) => format!("No verdict: {reason}."),
        (None, 0) => format!("Within budget: {all} passed."),
        (None, failed) => format!("Over budget: {failed} of {all} failed."),
    });
    let mut table = Table::new([
        Column::words("result"),
        Column::code("rule"),
        Column::words("check"),
        Column::number("limit"),
        Column::number("found"),
        Column::code("detail").foldable(),
    ]);
    check.results.iter().for_each(|outcome| table.row(cells(outcome)));
    page.table(table);
    page
}

fn cells(outcome: &RuleOutcome) -> [String; 6] {
    // Rounding must not make a miss look like a hit.
    let is_near_miss = !outcome.passed
        && outcome.limit.zip(outcome.value).is_some_and(|(limit, value)| (value - limit).abs() < 1.0);
    let limit = outcome.limit.map(|limit| if is_near_miss { limit.to_string() } else { words::times(limit) });
    let found = match outcome.value {
        _ if limit.is_none() => String::new(),
        Some(value) if is_near_miss => format!("{value:.3}"),
        value => or_unknown(value, words::times),
    };
    let detail = if outcome.detail == outcome.rule { String::new() } else { clipped(&outcome.detail) };
    let result = if outcome.passed { "ok" } else { "FAILED" };
    [
        result.to_owned(),
        clipped(&outcome.rule),
        outcome.key.to_owned(),
        limit.unwrap_or_default(),
        found,
        detail,
    ]
}
