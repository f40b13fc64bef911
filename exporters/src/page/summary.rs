//! `summary.md`: the text of a pull request's comment.

use std::collections::BTreeSet;

use hexprof_analyzer::excerpt::Excerpt;
use hexprof_model::figures::counted;

use super::{DIFF_ROWS, FLAME_FILE, PAGE_FILE, Page, TRACE_FILE};
use crate::diff;
use crate::document::Document;
use crate::report::{self, Width};

const GROUPS_SHOWN: usize = 10;
const FINDINGS_SHOWN: usize = 5;

impl Page<'_> {
    /// The text for a pull request, shortened to fit in `room` bytes of Markdown.
    pub fn summary(&self, room: usize) -> Document {
        // Only absurdly long names make the first one too large.
        let mut sizes = std::iter::successors(Some(DIFF_ROWS), |rows| (*rows > 0).then_some(rows / 2));
        let fitting =
            sizes.find_map(|rows| Some(self.with_rows(rows)).filter(|page| page.to_markdown().len() <= room));
        fitting.unwrap_or_else(|| self.with_rows(0))
    }

    /// With fewer rows than the usual, it also goes without the profile and the details.
    fn with_rows(&self, rows: usize) -> Document {
        let is_full = rows == DIFF_ROWS;
        let mut page = Document::new();
        if let Some(diff) = self.diff {
            page.paragraph(diff::headline(diff));
        }
        page.append(self.opening());
        if let Some(tests) = self.overview.and_then(|overview| overview.after.tests.as_ref())
            && tests.failed > 0
            && is_full
            && !self.profile_has_tests()
        {
            page.append(crate::test_verdicts::document(tests));
        }
        match self.diff {
            Some(diff) if diff.refused.is_none() => {
                let listings = diff::changes(diff, rows);
                for listing in &listings {
                    page.append(listing.document(diff));
                }
                if is_full {
                    let shown: Vec<_> =
                        listings.iter().flat_map(|listing| listing.rows.iter().copied()).collect();
                    page.append(diff::explanation(diff, &shown)).append(self.findings_left());
                }
            }
            None if is_full => {
                page.append(self.profile());
            }
            _ => {}
        }
        page.note(match self.log {
            Some(log) => format!(
                "The bundle holds {PAGE_FILE} (open it in a browser), {FLAME_FILE} and {TRACE_FILE} (for Perfetto). {}",
                log.trace_note
            ),
            None => format!("The bundle holds {PAGE_FILE} (open it in a browser) and {FLAME_FILE}."),
        });
        page
    }

    /// A log's own header lists its failed cases.
    fn profile_has_tests(&self) -> bool {
        self.diff.is_none() && self.log.is_some_and(|log| log.report.tests.is_some())
    }

    fn findings_left(&self) -> Document {
        let mut page = Document::new();
        if !self.outline.findings.is_empty() {
            let findings = report::listed(&self.outline.findings, FINDINGS_SHOWN);
            page.details(format!("Findings in {}", self.run_after()), findings);
        }
        page
    }

    fn profile(&self) -> Document {
        let mut top = self.outline.clone();
        top.hotspots.rows.truncate(GROUPS_SHOWN);
        let mut page = report::with_findings(&top, FINDINGS_SHOWN, &Width::for_comment(&top.hotspots));
        if let Some(log) = self.log {
            page.details("Time by phase", crate::passes::account(log.passes));
        }
        page
    }
}

/// What a trace holds of a log, as the object of a sentence.
pub fn describe(excerpt: &Excerpt) -> String {
    match excerpt {
        Excerpt::Passes { kept, of } => {
            let phases: Vec<_> =
                kept.iter().map(|(phase, passes)| format!("{phase} {}", ranges(passes))).collect();
            let count: usize = kept.values().map(BTreeSet::len).sum();
            format!("{count} of {} ({})", counted(*of as u64, "pass"), phases.join("; "))
        }
        Excerpt::Start { pass, phase, .. } => {
            format!("only the ops that fit from the start of pass {pass} ({phase}), since no whole pass does")
        }
        _ => "every pass".to_owned(),
    }
}

/// As `--pass` takes them.
fn ranges(passes: &BTreeSet<u32>) -> String {
    let passes: Vec<u32> = passes.iter().copied().collect();
    let runs = passes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(",")
}
