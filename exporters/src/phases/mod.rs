//! The results of `phases`.

mod detail;
mod each;
pub(crate) mod identity;
mod timeline;

use std::fmt::Write;

use hexprof_analyzer::phases::{GroupPhases, Limit, PhasesView, Profile};
use hexprof_model::Cycles;
use hexprof_model::figures::{UNKNOWN, count, counted, duration, or_unknown};

pub use self::detail::op_document;
pub use self::each::{OpRows, OpsJson};
use crate::document::{Column, Document, Table};

/// What the columns of both tables mean.
const LEGEND: &str = "Percent of the op's cycles in which HMX works, any HVX thread works, both do, a DMA \
    transfer is in flight, a thread may be waiting for one (inferred, an upper bound), and no event says what \
    happens (untraced, not idle). The limit is inferred. ? is unknown; + is a lower bound, where events were lost.";

/// How much of a view to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// How many groups the table lists.
    pub listed: usize,
    /// How many groups get a section of their own.
    pub detailed: usize,
    /// The columns that a drawing may fill.
    pub width: usize,
}

impl Extent {
    /// An extent with these three fields.
    pub fn new(listed: usize, detailed: usize, width: usize) -> Self {
        Self { listed, detailed, width }
    }
}

/// The result of `phases`: a table of groups, then a section for each of the first groups that were traced.
pub fn document(view: &PhasesView, extent: Extent) -> Document {
    let listed = &view.groups[..extent.listed.min(view.groups.len())];
    let mut page = Document::new();
    page.heading("Engine phases").table(table(listed)).note(LEGEND);
    if listed.len() < view.groups.len() {
        page.note(format!("{} more; --top shows them.", count((view.groups.len() - listed.len()) as u64)));
    }
    let traced = (1..).zip(&view.groups).filter(|(_, group)| group.profile.split.is_some());
    for (place, group) in traced.take(extent.detailed) {
        let identity = &group.identity;
        page.heading(format!("{place}. {} {}", identity::label(identity), identity::details(identity)));
        let typical = group.typical.as_ref().map(|typical| (typical.batch(), typical.op()));
        page.append(op_document(&group.profile, typical, extent.width)).note(provenance(group));
    }
    page
}

fn provenance(group: &GroupPhases) -> String {
    let drawn = group.typical_line.map(|line| format!("line {}", count(line)));
    let mut note = match (group.analysed, drawn) {
        (1, Some(line)) => format!("This is the op on {line}."),
        (ops, Some(line)) => {
            format!(
                "Figures are of {}; the timeline and bubbles are of a typical one, on {line}.",
                counted(ops, "op")
            )
        }
        (ops, None) => {
            format!("Figures are of {}. For a timeline, select them with --filter.", counted(ops, "op"))
        }
    };
    if group.incomplete > 0 {
        let effect =
            if group.profile.are_lower_bounds { "so figures are lower bounds" } else { "and is left out" };
        let _ = write!(note, " Of the group, {} lost events, {effect}.", counted(group.incomplete, "op"));
    }
    note
}

fn table(groups: &[GroupPhases]) -> Table {
    let own = [Column::number("#"), Column::code("group"), Column::number("count"), Column::number("total")];
    let mut table = Table::new(own.into_iter().chain(columns()).chain([Column::code("details").foldable()]));
    for (place, GroupPhases { identity, count: ops, total_usec, profile, .. }) in (1..).zip(groups) {
        let own = [count(place), identity::label(identity), count(*ops), duration(total_usec.0 as f64)];
        table.row(own.into_iter().chain(cells(profile)).chain([identity::details(identity)]));
    }
    table
}

fn columns() -> impl Iterator<Item = Column> {
    let shares = ["HMX", "HVX", "both", "DMA", "wait", "untraced"].map(Column::number);
    shares.into_iter().chain([Column::words("limit")])
}

fn cells(profile: &Profile) -> impl Iterator<Item = String> {
    let share = |cycles: Option<Cycles>| {
        let mark = if profile.are_lower_bounds { "+" } else { "" };
        or_unknown(profile.share(cycles), |share| format!("{:.0}{mark}", share * 100.0))
    };
    let figures = [
        profile.hmx_cycles,
        profile.hvx_cycles,
        profile.overlap_cycles,
        profile.dma_in_flight_cycles,
        profile.dma_wait_cycles,
        profile.untraced_cycles,
    ];
    let limit = profile.verdict.limit;
    let limit = if limit == Limit::NotEnoughData { UNKNOWN } else { limit.name() };
    figures.map(share).into_iter().chain([limit.to_owned()])
}
