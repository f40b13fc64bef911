//! A budget's rules, met or not.

use hexprof_analyzer::budget::{Check, Outcome};
use hexprof_model::figures::{UNKNOWN, counted};

use super::words::{self, clipped};
use crate::document::{Column, Document, Table};

/// The result of `check`: each rule of a budget, and whether the run met it.
pub fn check(check: &Check) -> Document {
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

fn cells(outcome: &Outcome) -> [String; 6] {
    let (limit, found) = match (outcome.limit, outcome.value) {
        (None, _) => Default::default(),
        (Some(limit), None) => (words::times(limit), UNKNOWN.to_owned()),
        // Rounding must not make a miss look like a hit.
        (Some(limit), Some(value)) if !outcome.passed && (value - limit).abs() < 1.0 => {
            (limit.to_string(), format!("{value:.3}"))
        }
        (Some(limit), Some(value)) => (words::times(limit), words::times(value)),
    };
    let detail = if outcome.detail == outcome.rule { String::new() } else { clipped(&outcome.detail) };
    let result = if outcome.passed { "ok" } else { "FAILED" };
    [result.to_owned(), clipped(&outcome.rule), outcome.key.to_owned(), limit, found, detail]
}
