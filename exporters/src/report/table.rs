//! The table of hotspots, with its heading and its notes.

use hexprof_analyzer::hotspots::Sort;
use hexprof_analyzer::views::Ranking;
use hexprof_model::figures::{counted, number};

use super::columns::ColumnId;
use super::width::{Width, cut, is_hidden};
use crate::document::{Document, Table};
use crate::hotspot_columns::cautions;

/// A row for each of the ranking's groups. It is empty if there are none.
pub(crate) fn ranked(ranking: &Ranking, widths: &[Width]) -> Document {
    let mut page = Document::new();
    if !ranking.rows.is_empty() {
        page.heading(heading(ranking)).table(table(ranking, widths)).note(note(ranking));
    }
    page
}

fn heading(ranking: &Ranking) -> String {
    let shown = ranking.rows.len();
    let all = counted(ranking.group_count as u64, "group");
    let extent = if shown < ranking.group_count { format!("{shown} of {all}") } else { all };
    let order = match ranking.order {
        Sort::TotalUsec => String::new(),
        order => format!(", sorted by {}", order.name()),
    };
    format!("Hotspots by {}: {extent}{order}", ranking.grouped_by.join(", "))
}

fn table(ranking: &Ranking, widths: &[Width]) -> Table {
    let widths = &widths.iter().map(|width| width.in_table(ranking)).collect::<Vec<_>>();
    let mut columns = ColumnId::all_of(ranking);
    let leader = columns.first().copied();
    columns.retain(|column| !is_hidden(*column, widths));
    let mut table = Table::new(columns.iter().map(|column| column.layout(ranking, Some(*column) == leader)));
    for group in &ranking.rows {
        table.row(columns.iter().map(|column| cut(column.cell(ranking, *group), *column, widths)));
    }
    table
}

fn note(ranking: &Ranking) -> String {
    let mut notes = Vec::new();
    notes.extend(ranking.metric.is_time().then(|| "Median, p95 and max are of one op, in µs.".to_owned()));
    notes.extend(ranking.roofs.map(|roofs| {
        format!(
            "Roof is the share reached of the memory or the compute roof, and headroom what reaching it would \
             save. Both are inferred, from peaks of {} GB/s ({}) and {} TFLOPS ({}).",
            number(roofs.ddr_gbps.value),
            roofs.ddr_gbps.basis,
            number(roofs.hmx_tflops.value),
            roofs.hmx_tflops.basis,
        )
    }));
    notes.extend(cautions(ranking).into_iter().map(str::to_owned));
    notes.join(" ")
}
