//! The report of any input, part by part.

use super::ranking::Ranking;
use crate::nodes::NodeReport;
use crate::report::ReportView;

/// What the terminal, the bundle and the TUI show of a report.
#[derive(Clone)]
#[non_exhaustive]
pub struct Outline<'a> {
    /// What ran, and on what.
    pub background: Background<'a>,
    /// What to look at first, the most important first.
    pub findings: Vec<Advice>,
    /// The hotspots.
    pub hotspots: Ranking<'a>,
}

/// The facts around a report's findings and hotspots. The two kinds of input have none of these in common.
#[derive(Clone, Copy)]
pub enum Background<'a> {
    /// The chip, the sessions, the passes and the verdicts of tests.
    Log(&'a ReportView),
    /// The graph, its latencies, its threads and its op types.
    Graph(&'a NodeReport),
}

/// A finding, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advice {
    /// The evidence, what to try, and what is at stake if that is known.
    pub text: String,
    /// The log's line of the slowest op that it concerns.
    pub line: Option<u64>,
    /// Whether the text has an inferred figure of tokens per second.
    pub has_token_rate: bool,
}
