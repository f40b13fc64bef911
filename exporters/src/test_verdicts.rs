//! The verdicts of test-backend-ops, as `report` shows them.

use hexprof_model::TestVerdicts;
use hexprof_model::figures::count;

use crate::document::{Column, Document, Table};

const CASES_SHOWN: usize = 10;

/// The counts, and the first cases that failed.
pub(crate) fn document(tests: &TestVerdicts) -> Document {
    let mut page = Document::new();
    page.heading(format!("Tests: {} passed, {} failed", count(tests.passed), count(tests.failed)));
    let shown = &tests.failed_cases[..tests.failed_cases.len().min(CASES_SHOWN)];
    if shown.is_empty() {
        return page;
    }
    let mut table = Table::new([Column::code("failed case"), Column::code("reason").foldable_with_title()]);
    for failed in shown {
        table.row([failed.case.clone(), failed.reason.clone().unwrap_or_default()]);
    }
    page.table(table);
    if tests.failed_cases.len() > shown.len() {
        page.note(format!("The first {} of {}. --format json names more.", shown.len(), count(tests.failed)));
    }
    page
}
