//! The facts around a report's findings and hotspots. Only these differ with the kind of input.

use hexprof_analyzer::views::Background;

use super::{graph, header};
use crate::document::Document;

/// The fields above the findings.
pub(crate) fn opening(background: Background) -> Document {
    match background {
        Background::Log(view) => header::header(view),
        Background::Graph(report) => graph::header(report),
    }
}

/// The few fields that open a screen.
pub fn brief(background: Background) -> Document {
    match background {
        Background::Log(view) => header::header(view),
        Background::Graph(report) => graph::brief(report),
    }
}

/// The tables between the findings and the hotspots.
pub(crate) fn tables(background: Background) -> Document {
    match background {
        Background::Log(_) => Document::new(),
        Background::Graph(report) => graph::tables(report),
    }
}
