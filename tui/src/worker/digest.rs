//! The analyzer's results for a whole log, or for a profile of nodes, in the one form that the views show.

use hexprof_analyzer::hotspots::Grouper;
use hexprof_analyzer::pmu;
use hexprof_analyzer::stacks::Frame;
use hexprof_exporters::document::Document;
use hexprof_model::Warning;
use hexprof_model::figures::{count, duration};
use hexprof_model::nodes::Runtime;

use super::anchor::Anchor;
use super::listing::Listing;

/// All that the views show of the whole input.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct Digest {
    pub(crate) has_ops: bool,
    /// The runtime that wrote a profile of nodes. `None` for a log.
    pub(crate) runtime: Option<&'static Runtime>,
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
    pub(crate) series: Series,
    pub(crate) findings: Vec<FindingLine>,
    pub(crate) listing: Listing,
    pub(crate) members: Members,
    pub(crate) flame: Branch,
    pub(crate) flame_unit: Unit,
    pub(crate) pmu: Option<PmuPage>,
}

/// The counters of all groups, and the page that lists the costliest.
pub(crate) struct PmuPage {
    pub(crate) view: pmu::View,
    pub(crate) page: Document,
}

impl Digest {
    /// A profile of nodes has no start times, and nothing inside a node.
    pub(crate) fn is_of_nodes(&self) -> bool {
        self.runtime.is_some()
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unit {
    #[default]
    Micros,
    /// Summed over threads.
    BusyCycles,
}

impl Unit {
    pub(crate) fn spell(self, amount: u64) -> String {
        match self {
            Self::Micros => duration(amount as f64),
            Self::BusyCycles => format!("{} cycles", count(amount)),
        }
    }
}

/// A finding, with the op that shows it.
pub(crate) struct FindingLine {
    pub(crate) text: String,
    pub(crate) anchor: Option<Anchor>,
}

/// A bar for each pass or inference, in microseconds.
#[derive(Default)]
pub(crate) struct Series {
    pub(crate) title: String,
    pub(crate) remark: String,
    pub(crate) points: Vec<Point>,
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) number: u32,
    /// The part of `whole` that the NPU spent in ops.
    pub(crate) busy: u64,
    /// Wall time.
    pub(crate) whole: Option<u64>,
    pub(crate) anchor: Option<Anchor>,
}

impl Point {
    pub(crate) fn height(&self) -> u64 {
        self.busy.max(self.whole.unwrap_or(0))
    }
}

/// A frame of the flamegraph.
#[derive(Default)]
pub(crate) struct Branch {
    pub(crate) name: String,
    pub(crate) weight: u64,
    /// The slowest op, or the costliest node, under it.
    pub(crate) anchor: Option<Anchor>,
    /// The heaviest first.
    pub(crate) children: Vec<Branch>,
}

impl From<Frame> for Branch {
    fn from(frame: Frame) -> Self {
        let children = frame.children.into_iter().map(Self::from).collect();
        Self { name: frame.name, weight: frame.weight, anchor: frame.slowest_line.map(Anchor), children }
    }
}
