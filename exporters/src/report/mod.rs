//! The result of `report`: a header, the findings and the table of hotspots.
//!
//! It presents an [`Outline`], which any input has. The functions that take a [`ReportView`] are shorthands for a log.

mod background;
mod columns;
mod graph;
mod header;
mod table;
mod width;

use hexprof_analyzer::report::ReportView;
use hexprof_analyzer::views::{Advice, Outline};

pub use self::background::brief;
pub(crate) use self::background::{opening, tables};
pub(crate) use self::header::chip;
pub use self::header::header;
use self::table::ranked;
pub use self::width::Width;
use self::width::fitting;
use crate::document::Document;

const FINDINGS_SHOWN: usize = 4;

/// The whole report of any input, with the table's columns cut to `widths`.
pub fn whole(outline: &Outline, widths: &[Width]) -> Document {
    with_findings(outline, FINDINGS_SHOWN, widths)
}

/// Like [`whole`], for a terminal of `room` columns. Where leaving out or cutting the lesser columns gives
/// each group one line, it does that, and says so.
pub fn whole_within(outline: &Outline, widths: &[Width], room: usize) -> Document {
    let Some(fitted) = fitting(&outline.hotspots, widths, room) else { return whole(outline, widths) };
    let mut page = whole(outline, &fitted.limits);
    if fitted.gives_up_any {
        page.note("Some columns are cut or left out to fit this terminal. --format markdown has them whole.");
    }
    page
}

/// Like [`whole`], with the first `most` findings.
pub(crate) fn with_findings(outline: &Outline, most: usize, widths: &[Width]) -> Document {
    let mut page = opening(outline.background);
    page.append(listed(&outline.findings, most));
    page.append(tables(outline.background));
    page.append(ranked(&outline.hotspots, widths));
    page
}

/// A list of the first `most` findings. It is empty if there are none.
pub(crate) fn listed(findings: &[Advice], most: usize) -> Document {
    let mut page = Document::new();
    if !findings.is_empty() {
        let more = findings.len().checked_sub(most).filter(|more| *more > 0);
        page.heading(
            more.map_or("Findings".to_owned(), |more| format!("Findings ({more} more with --format json)")),
        );
        let shown = &findings[..most.min(findings.len())];
        page.list(shown.iter().map(|finding| finding.text.clone()));
        if shown.iter().any(|finding| finding.has_token_rate) {
            page.note("What is at stake is inferred. Tokens/s are those of a run without profiling.");
        }
    }
    page
}

/// The whole report of a log, with the table's columns cut to `widths`.
pub fn document(view: &ReportView, widths: &[Width]) -> Document {
    whole(&view.outline(), widths)
}

/// A list of a log's first `most` findings. It is empty if there are none.
pub fn findings(view: &ReportView, most: usize) -> Document {
    listed(&view.outline().findings, most)
}

/// A row for each of a log's groups. It is empty if there are none.
pub fn hotspots(view: &ReportView, widths: &[Width]) -> Document {
    ranked(&view.outline().hotspots, widths)
}
