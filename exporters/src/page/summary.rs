//! `summary.md`: the text of a pull request's comment.

use std::collections::BTreeSet;

use hexprof_analyzer::excerpt::Excerpt;
use hexprof_model::figures::counted;

use super::{Bundle, DIFF_ROWS, FLAME_FILE, PAGE_FILE, TRACE_FILE};
use crate::document::Document;
use crate::report::{self, Width};

const GROUPS_SHOWN: usize = 10;
const FINDINGS_SHOWN: usize = 5;
const WIDTHS: [&str; 7] =
    ["op:60", "dims:120", "dtypes:60", "kernel:40", "p95-usec:0", "max-usec:0", "vtcm:0"];

impl Bundle<'_> {
    /// In at most `room` bytes of Markdown.
    pub fn summary(&self, room: usize) -> Document {
        let mut files = Document::new();
        files.note(format!(
            "The bundle holds {PAGE_FILE} (open it in a browser), {FLAME_FILE} and {TRACE_FILE} (for Perfetto). {}",
            self.trace_note
        ));
        let mut rest = Document::new();
        match self.diff {
            Some(_) => rest.details("The run after the change", self.profile()),
            None => rest.append(self.profile()),
        };
        rest.append(files.clone());
        // Only a log with absurdly long names gets here.
        let rest = if rest.to_markdown().len() > room / 2 { files } else { rest };
        let room = room.saturating_sub(rest.to_markdown().len() + 1);
        let mut page =
            self.diff.map_or_else(Document::new, |diff| crate::diff::comment(diff, DIFF_ROWS, false, room));
        page.append(rest);
        page
    }

    fn profile(&self) -> Document {
        let widths: Vec<Width> = WIDTHS.iter().filter_map(|width| width.parse().ok()).collect();
        let mut top = self.report.clone();
        top.groups.truncate(GROUPS_SHOWN);
        let mut page = report::header(&top);
        page.append(report::findings(&top, FINDINGS_SHOWN)).append(report::hotspots(&top, &widths));
        page.details("Time by phase", crate::passes::account(self.passes));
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
