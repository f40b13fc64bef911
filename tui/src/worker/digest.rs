//! The analyzer's results for a whole log, or for a profile of nodes, in the one form that the views show.

use hexprof_analyzer::hotspots::Grouper;
use hexprof_analyzer::pmu;
use hexprof_analyzer::stacks::{Frame, Stack};
use hexprof_analyzer::views::{Advice, CostMetric, Outline};
use hexprof_exporters::document::Document;
use hexprof_exporters::report;
use hexprof_model::Warning;

use super::anchor::Anchor;
use super::listing::HotspotList;
use super::offer::Offer;

/// A node's name can have any number of parts, and trees are walked by recursion, so deeper frames are left out.
const MAX_DEPTH: usize = 64;

/// All that the views show of the whole input.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct Digest {
    pub(crate) has_ops: bool,
    pub(crate) offer: Offer,
    /// What the listing and the flamegraph count.
    pub(crate) metric: CostMetric,
    pub(crate) simulated: bool,
    pub(crate) traced: bool,
    pub(crate) has_code: bool,
    pub(crate) progress: Option<f64>,
    /// `None` while more may come.
    pub(crate) ending: Option<Result<(), String>>,
    /// How a captured program ended, as its capture says.
    pub(crate) program_ending: Option<String>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) summary: Document,
    pub(crate) series: PassSeries,
    pub(crate) findings: Vec<Advice>,
    pub(crate) listing: HotspotList,
    pub(crate) members: Members,
    pub(crate) flame: Frame,
    pub(crate) pmu: Option<PmuPage>,
}

/// The counters of all groups, and the page that lists the costliest.
pub(crate) struct PmuPage {
    pub(crate) view: pmu::View,
    pub(crate) page: Document,
}

impl Digest {
    /// All that follows from an input's report and its stacks.
    pub(super) fn new(outline: Outline, mut stacks: Vec<Stack>) -> Self {
        for stack in &mut stacks {
            stack.frames.truncate(MAX_DEPTH);
        }
        Self {
            metric: outline.hotspots.metric,
            summary: report::brief(outline.background),
            listing: HotspotList::new(&outline.hotspots),
            findings: outline.findings,
            flame: Frame::root(&stacks),
            ..Self::default()
        }
    }
}

/// Tells the number of the group that something selected is in.
pub(crate) enum Members {
    Ops(Box<Grouper>),
    /// By the node's number.
    Nodes(Vec<usize>),
}

impl Default for Members {
    fn default() -> Self {
        Self::Ops(Box::default())
    }
}

/// A bar for each pass or inference, in microseconds.
#[derive(Default)]
pub(crate) struct PassSeries {
    pub(crate) title: String,
    pub(crate) remark: String,
    pub(crate) points: Vec<PassBar>,
}

#[derive(Clone, Copy)]
pub(crate) struct PassBar {
    pub(crate) number: u32,
    /// The part of `whole` that the NPU spent in ops.
    pub(crate) busy: u64,
    /// Wall time.
    pub(crate) whole: Option<u64>,
    pub(crate) anchor: Option<Anchor>,
}

impl PassBar {
    pub(crate) fn height(&self) -> u64 {
        self.busy.max(self.whole.unwrap_or(0))
    }
}
