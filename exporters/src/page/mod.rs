//! What a bundle holds for people: `report.html`, one offline file, and `summary.md`.

mod account;
mod change;
mod code;
mod hotspots;
mod html;
mod ops;
mod overview;
mod report;
mod roofline;
mod summary;
mod vtcm;

use std::io::{self, Write};

use hexprof_analyzer::diff::Diff;
use hexprof_analyzer::overview::Overview;
use hexprof_analyzer::passes::PassesView;
use hexprof_analyzer::phases::GroupPhases;
use hexprof_analyzer::report::ReportView;
use hexprof_analyzer::tiling::TilingView;
use hexprof_analyzer::views::Outline;
use hexprof_model::Warning;

pub use self::code::{CODE_ROWS, GroupCode};
pub use self::ops::MAX_CARDS;
pub use self::summary::describe;
use crate::document::Document;

/// The name of the page in a bundle.
pub const PAGE_FILE: &str = "report.html";
/// The name of the Perfetto trace in a bundle.
pub const TRACE_FILE: &str = "trace.perfetto-trace";
/// The name of the flamegraph in a bundle.
pub const FLAME_FILE: &str = "flame.svg";

const DIFF_ROWS: usize = 15;

/// The views of one log, all grouped by the default keys.
pub struct Bundle<'a> {
    /// Its hotspots and findings.
    pub report: &'a ReportView,
    /// Where its passes' time went.
    pub passes: &'a PassesView,
    /// What each group's engines did.
    pub phases: &'a [GroupPhases],
    /// How each group was tiled.
    pub tilings: &'a TilingView,
    /// Its comparison with earlier runs.
    pub diff: Option<&'a Diff>,
    /// Whether any of the times are simulated.
    pub simulated: bool,
    /// The warnings about the logs and the comparison.
    pub warnings: &'a [Warning],
    /// The bytes of the Perfetto trace, which the page embeds.
    pub trace: &'a [u8],
    /// What the trace holds, as a sentence.
    pub trace_note: &'a str,
}

impl Bundle<'_> {
    /// The same as [`Page::write`], with nothing but these views.
    pub fn write_page(&self, out: impl Write) -> io::Result<()> {
        Page::of_log(self).write(out)
    }

    /// The same as [`Page::summary`], with nothing but these views.
    pub fn summary(&self, room: usize) -> Document {
        Page::of_log(self).summary(room)
    }
}

/// A bundle's page and summary.
#[non_exhaustive]
pub struct Page<'a> {
    outline: Outline<'a>,
    /// The views that need shapes and start times.
    log: Option<&'a Bundle<'a>>,
    diff: Option<&'a Diff>,
    simulated: bool,
    warnings: &'a [Warning],
    /// The facts that open the page: tests, tokens/s, builds and model.
    pub overview: Option<&'a Overview>,
    /// The code of an emulated capture's hot ops.
    pub code: Option<&'a GroupCode>,
    /// What the engines did in the run before the change. The changed ops' timelines are drawn from it.
    pub earlier_phases: &'a [GroupPhases],
}

impl<'a> Page<'a> {
    /// The page of any input's report.
    pub fn new(outline: Outline<'a>, diff: Option<&'a Diff>, warnings: &'a [Warning]) -> Self {
        Self {
            outline,
            log: None,
            diff,
            simulated: false,
            warnings,
            overview: None,
            code: None,
            earlier_phases: &[],
        }
    }

    /// The page of a log, which also has the trace, the passes, the roofline and the cards of the hot ops.
    pub fn of_log(bundle: &'a Bundle<'a>) -> Self {
        let page = Self::new(bundle.report.outline(), bundle.diff, bundle.warnings);
        Self { log: Some(bundle), simulated: bundle.simulated, ..page }
    }

    /// Tests, tokens/s, builds and model. A comparison names the chip too, since no header follows it.
    fn opening(&self) -> Document {
        let chip = self.log.filter(|_| self.diff.is_some()).map(|log| crate::report::chip(&log.report.chip));
        let mut opening = Document::new();
        if let Some(overview) = self.overview {
            opening.fields(overview::fields(overview, chip));
        }
        opening
    }

    /// Which run the views beside the comparison are of.
    fn run_after(&self) -> &'static str {
        match self.diff {
            Some(diff) if diff.after.runs > 1 => "the median run after the change",
            _ => "the run after the change",
        }
    }
}
