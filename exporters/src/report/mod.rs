//! The result of `report`: a header, the findings and the table of hotspots.

mod columns;
mod header;
mod table;
mod width;

use hexprof_analyzer::Finding;
use hexprof_analyzer::report::ReportView;

pub(crate) use self::header::chip;
pub use self::header::header;
pub use self::table::hotspots;
pub use self::width::Width;
use self::width::{fitting, line_width};
use crate::document::Document;

const FINDINGS_SHOWN: usize = 4;

/// The whole report, with the table's columns cut to `widths`.
pub fn document(view: &ReportView, widths: &[Width]) -> Document {
    let mut page = header(view);
    page.append(findings(view, FINDINGS_SHOWN)).append(hotspots(view, widths));
    page
}

/// Like [`document`], for a terminal of `room` columns. Where leaving out or cutting the lesser columns gives
/// each group one line, it does that, and says so.
pub fn document_within(view: &ReportView, widths: &[Width], room: usize) -> Document {
    let Some(limits) = fitting(view, widths, room) else { return document(view, widths) };
    let mut page = document(view, &limits);
    if line_width(view, &limits) < line_width(view, widths) {
        page.note("Some columns are cut or left out to fit this terminal. --format markdown has them whole.");
    }
    page
}

/// A list of the first `most` findings. It is empty if there are none.
pub fn findings(view: &ReportView, most: usize) -> Document {
    let mut page = Document::new();
    if !view.findings.is_empty() {
        let more = view.findings.len().checked_sub(most).filter(|more| *more > 0);
        page.heading(
            more.map_or("Findings".to_owned(), |more| format!("Findings ({more} more with --format json)")),
        );
        let shown = &view.findings[..most.min(view.findings.len())];
        page.list(shown.iter().map(Finding::text));
        if shown.iter().flat_map(|finding| &finding.stakes).any(|stake| stake.tokens_per_second.is_some()) {
            page.note("What is at stake is inferred. Tokens/s are those of a run without profiling.");
        }
    }
    page
}
