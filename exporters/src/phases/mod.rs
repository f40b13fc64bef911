//! The results of `phases`.

mod detail;
mod each;
pub(crate) mod identity;
mod shares;
mod timeline;

use std::fmt::Write;

use hexprof_analyzer::phases::{GroupPhases, PhasesView};
use hexprof_model::figures::{count, counted, duration};

pub use self::detail::op_document;
pub use self::each::{OpRows, OpsJson};
use self::shares::{LEGEND, cells, columns};
use crate::document::{Column, Document, Table};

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
