//! The table of hotspots, with its heading and its notes.

use hexprof_analyzer::hotspots::Sort;
use hexprof_analyzer::report::ReportView;
use hexprof_model::figures::{counted, number};

use super::columns::ColumnId;
use super::width::{Width, cut, is_hidden};
use crate::document::{Document, Table};
use crate::hotspot_columns::bounds_note;

/// A row for each of the view's groups. It is empty if there are none.
pub fn hotspots(view: &ReportView, widths: &[Width]) -> Document {
    let mut page = Document::new();
    if view.groups.is_empty() {
        return page;
    }
    let keys = view.by.iter().map(|key| key.name()).collect::<Vec<_>>().join(", ");
    let shown = view.groups.len();
    let all = view.group_count;
    let extent = if shown < all {
        format!("{shown} of {}", counted(all as u64, "group"))
    } else {
        counted(all as u64, "group")
    };
    let order =
        if view.order == Sort::default() { String::new() } else { format!(", sorted by {}", view.sort) };
    page.heading(format!("Hotspots by {keys}: {extent}{order}")).table(table(view, widths));
    let mut notes = vec!["Median, p95 and max are of one op, in µs.".to_owned()];
    notes.extend(view.chip.roofs.as_ref().map(|roofs| {
        format!(
            "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would \
             save. Both are inferred, from peaks of {} GB/s ({}) and {} TFLOPS ({}).",
            number(roofs.ddr_gbps.value),
            roofs.ddr_gbps.basis,
            number(roofs.hmx_tflops.value),
            roofs.hmx_tflops.basis,
        )
    }));
    notes.extend(bounds_note(&view.groups).map(str::to_owned));
    page.note(notes.join(" "));
    page
}

fn table(view: &ReportView, widths: &[Width]) -> Table {
    let mut columns = ColumnId::all_of(view);
    let leader = columns.first().copied();
    columns.retain(|column| !is_hidden(*column, widths));
    let mut table = Table::new(columns.iter().map(|column| column.layout(view, Some(*column) == leader)));
    for group in &view.groups {
        table.row(columns.iter().map(|column| cut(column.cell(view, group), *column, widths)));
    }
    table
}
